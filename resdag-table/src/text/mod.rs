//! Delimited text.

mod cell;
mod comments;
mod decimal;
mod feed;
mod layout;
mod pieces;
mod rows;
mod sample;
mod words;

use std::borrow::Cow;

use resdag::Series;

pub use cell::number;
use comments::Uncommented;
pub use feed::{ArrivingRow, ArrivingTable};
pub(crate) use layout::Layout;
pub(crate) use sample::delimiter_named;
pub(crate) use words::{Meaning, Words};

use crate::error::Cause;
use crate::write::FORMULA_STARTS;
use crate::{Notice, Reader, Table, counted};

/// UTF-8, or UTF-16 after its byte-order mark. The flag says whether any bytes were neither, and
/// were replaced.
pub fn decode(bytes: &[u8]) -> (Cow<'_, str>, bool) {
    let (text, _, is_lossy) = encoding_rs::UTF_8.decode(bytes);
    (text, is_lossy)
}

/// A header's cell without the apostrophe that keeps a spreadsheet from taking it for a formula.
fn name_in(cell: &str) -> &str {
    let guarded = cell.strip_prefix('\'');
    guarded
        .filter(|rest| rest.starts_with(FORMULA_STARTS))
        .unwrap_or(cell)
}

impl Reader {
    pub(crate) fn decode_table(&self, label: &str, bytes: &[u8]) -> Result<Table, Cause> {
        let (text, is_lossy) = decode(bytes);
        if rows::count(&text, 0) > 0 {
            return Err("it is neither text nor a format that resdag knows; save it as CSV".into());
        }
        let mut table = self.split_table(label, &text)?;
        if is_lossy {
            table.notices.push(Notice::Warning(format!(
                "{label} is not UTF-8, so its letters beyond ASCII are shown as \u{fffd}"
            )));
        }
        Ok(table)
    }

    pub(crate) fn split_table(&self, label: &str, text: &str) -> Result<Table, Cause> {
        let Uncommented {
            text,
            layout,
            likely_rows,
        } = comments::uncomment(text, self)?;
        let width = layout.width;
        let most_rows = rows::count(&text, b'\n').min(text.len() / layout.least_width) + 1;
        // The cells, a copy of those that are used, and the words.
        self.engine.check_memory(
            format_args!("{most_rows} rows of {width} columns"),
            24.0 * most_rows as f64 * width as f64,
        )?;

        let header = layout.header.as_deref().unwrap_or_default();
        let mut names = Series::new(Vec::new(), width)?.names();
        for (name, cell) in names.iter_mut().zip(header) {
            if !cell.is_empty() {
                *name = name_in(cell).into();
            } else if header.contains(name) {
                name.insert_str(0, "unnamed ");
            }
        }
        let meanings = self.meanings(&names);
        let mut cells = pieces::read(&text, &layout, &meanings, self)?;
        let contents = words::settle(cells.words, &mut cells.values, &meanings, layout.decimal);
        self.mark_missing(&mut cells.values);

        let numbers = Series::shared(cells.values, width)?;
        let mut table = Table::new(self, label, &layout.describe(), numbers);
        table.contents = contents;
        table.names = names;
        table.has_names = layout.header.is_some();
        table.unnamed_index = header.first().filter(|name| name.is_empty()).map(|_| 0);
        table.index = Vec::from_iter(table.unnamed_index);
        table.lines = cells.lines.into();
        table.empty_line = cells.empty_line;
        table.layout = Some(layout);
        if likely_rows > 0 {
            table.notices.push(Notice::Warning(format!(
                "{label}: passed over {} with # in front; put a name such as #1 in quotes",
                counted(likely_rows, "row")
            )));
        }
        Ok(table)
    }
}
