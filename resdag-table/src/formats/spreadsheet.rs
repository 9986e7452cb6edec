//! Excel's workbooks. A sheet is read as the text that it would be saved as, so that titles, units
//! and missing values mean the same in both.

use std::io::Cursor;

use calamine::{DataRef, ExcelDateTime, Reader as _, SheetType, SheetVisible, Xlsx};
use resdag::Decimal;
use zip::ZipArchive;

use crate::{Cause, Reader, Table};

type Workbook<'a> = Xlsx<Cursor<&'a [u8]>>;

/// A cell that is not empty.
struct Filled {
    row: u32,
    column: u32,
    text: String,
    has_decimals: bool,
}

fn time_text(time: &ExcelDateTime) -> String {
    let (year, month, day, hour, minute, second, millisecond) = time.to_ymd_hms_milli();
    let date = format!("{year:04}-{month:02}-{day:02}");
    let clock = format!("{hour:02}:{minute:02}:{second:02}.{millisecond:03}");
    // A spreadsheet counts days, so a time of day alone is a fraction of the first.
    match time.as_f64() {
        days if time.is_duration() => (days * 86_400_000.0).round().to_string() + "e-3",
        days if days < 1.0 => clock,
        days if days.fract() == 0.0 => date,
        _ => format!("{date} {clock}"),
    }
}

fn text_of(value: &DataRef<'_>) -> String {
    match value {
        DataRef::Empty => String::new(),
        DataRef::Int(number) => number.to_string(),
        DataRef::Float(number) => number.to_string(),
        DataRef::Bool(truth) => truth.to_string(),
        DataRef::DateTime(time) => time_text(time),
        DataRef::Error(error) => error.to_string(),
        DataRef::SharedString(text) => text.to_string(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            text.clone()
        }
    }
}

/// Cells in the order of their rows as lines with tabs, so that a line's number is its row's.
fn lines_of(cells: &[Filled], first_column: u32, width: usize) -> String {
    let mut text = String::new();
    let mut lines = 0;
    for row in cells.chunk_by(|a, b| a.row == b.row) {
        let blank = match width {
            1 => "\"\"\n".into(),
            _ => "\t".repeat(width - 1) + "\n",
        };
        text.extend((lines..row[0].row).map(|_| blank.as_str()));
        let mut tabs = 0;
        for cell in row {
            let column = (cell.column - first_column) as usize;
            text.extend((tabs..column).map(|_| '\t'));
            tabs = column;
            let flat = cell.text.replace(['\t', '\r', '\n'], " ");
            // Quotes keep text that starts with `#` from being a comment, unless it stands alone.
            if flat.contains('"') || flat.starts_with('#') && row.len() > 1 {
                text += &format!("\"{}\"", flat.replace('"', "\"\""));
            } else {
                text += &flat;
            }
        }
        text.extend((tabs + 1..width).map(|_| '\t'));
        text.push('\n');
        lines = row[0].row.saturating_add(1);
    }
    text
}

impl Reader {
    fn filled_cells(&self, workbook: &mut Workbook<'_>, sheet: &str) -> Result<Vec<Filled>, Cause> {
        let mut cells = workbook.worksheet_cells_reader(sheet)?;
        let mut filled = Vec::new();
        let mut bytes = 0;
        while let Some(cell) = cells.next_cell()? {
            let text = text_of(cell.get_value());
            if text.is_empty() {
                continue;
            }
            // Many cells can share one long text.
            bytes += 4 * text.len() + 2 * size_of::<Filled>();
            self.engine.check_memory("the sheet", bytes as f64)?;
            let (row, column) = cell.get_position();
            filled.push(Filled {
                row,
                column,
                text,
                has_decimals: matches!(cell.get_value(), DataRef::Float(number) if number.fract() != 0.0),
            });
        }
        filled.sort_by_key(|cell| (cell.row, cell.column));
        filled.dedup_by_key(|cell| (cell.row, cell.column));
        Ok(filled)
    }

    /// The sheet that the options name, or else the first that is visible and not empty.
    pub(super) fn parse_spreadsheet(&self, label: &str, bytes: &[u8]) -> Result<Table, Cause> {
        let unpacked = ZipArchive::new(Cursor::new(bytes))?.decompressed_size();
        self.engine
            .check_memory("the workbook", unpacked.unwrap_or_default() as f64)?;
        let mut workbook = Workbook::new(Cursor::new(bytes)).map_err(|error| {
            format!(
                "it is an archive, but no .xlsx workbook ({error}); unpack it, or save it as CSV"
            )
        })?;
        let all = workbook.sheets_metadata().iter();
        let sheets = Vec::from_iter(
            all.filter(|sheet| sheet.typ == SheetType::WorkSheet)
                .cloned(),
        );
        let names = Vec::from_iter(sheets.iter().map(|sheet| sheet.name.as_str()));
        let candidates = match &self.sheet {
            None => {
                let visible = sheets
                    .iter()
                    .filter(|sheet| sheet.visible == SheetVisible::Visible);
                Vec::from_iter(visible.map(|sheet| sheet.name.as_str()))
            }
            Some(wanted) => {
                let named = names
                    .iter()
                    .find(|name| name.to_lowercase() == wanted.to_lowercase());
                let numbered = || names.get(wanted.parse::<usize>().ok()?.checked_sub(1)?);
                let lacking = || {
                    format!(
                        "it has no sheet {wanted:?}; its sheets are {}",
                        names.join(", ")
                    )
                };
                vec![*named.or_else(numbered).ok_or_else(lacking)?]
            }
        };
        for sheet in candidates {
            let cells = self.filled_cells(&mut workbook, sheet)?;
            if !cells.is_empty() {
                let label = match names.len() {
                    1 => label.into(),
                    _ => format!("{label}, sheet {sheet}"),
                };
                let mut table = self.sheet_as_table(&label, &cells)?;
                table.format = format!("the sheet {sheet:?} of a workbook");
                return Ok(table);
            }
        }
        Err("it has no rows".into())
    }

    fn sheet_as_table(&self, label: &str, cells: &[Filled]) -> Result<Table, Cause> {
        let columns = || cells.iter().map(|cell| cell.column);
        let first_column = columns().min().unwrap_or_default();
        let width = (columns().max().unwrap_or_default() - first_column) as usize + 1;
        let rows = f64::from(cells[cells.len() - 1].row) + 1.0;
        let what = format_args!("{rows} rows of {width} columns");
        self.engine.check_memory(what, 4.0 * rows * width as f64)?;
        let mut as_text = self.clone();
        as_text.delimiter = Some(b'\t');
        if cells.iter().any(|cell| cell.has_decimals) {
            as_text.decimal = Some(Decimal::Point);
        }
        as_text.split_table(label, &lines_of(cells, first_column, width))
    }
}
