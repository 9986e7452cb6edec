//! Writes CSV.

use std::io::{self, Write};

use resdag::Series;

use super::Timeline;
use super::long::SeriesKey;

/// A spreadsheet takes a cell that starts with one of these for a formula, unless an apostrophe
/// comes first.
pub const FORMULA_STARTS: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];

/// The times of a table's rows.
pub struct TimeLabels<'a> {
    pub timeline: &'a Timeline,
    /// For each row of the table, its row in the timeline.
    pub rows: Vec<usize>,
}

/// The rows of one series, and what comes before their values.
pub struct Block<'a> {
    pub series: &'a Series,
    /// The series' key, if it is one of a long table's.
    pub key: Option<&'a SeriesKey>,
    pub times: Option<TimeLabels<'a>>,
}

impl<'a> From<&'a Series> for Block<'a> {
    fn from(series: &'a Series) -> Self {
        Self {
            series,
            key: None,
            times: None,
        }
    }
}

/// A cell that every reader takes for this text.
pub fn text_cell(text: &str) -> String {
    let is_formula = text.starts_with(FORMULA_STARTS) && !text.parse().is_ok_and(f64::is_finite);
    let text = if is_formula {
        format!("'{text}")
    } else {
        text.into()
    };
    if text.is_empty() || text.contains([',', '"', '\n', '\r', '#']) {
        format!("\"{}\"", text.replace('"', "\"\""))
    } else {
        text
    }
}

/// Appends the values, with the fewest digits that read back exactly, and ends the line.
pub fn push_values(line: &mut String, values: &[f64]) {
    let mut digits = ryu::Buffer::new();
    for &value in values {
        line.push_str(digits.format(value));
        line.push(',');
    }
    line.pop();
    line.push('\n');
}

pub fn header(names: impl IntoIterator<Item = String>) -> String {
    Vec::from_iter(names.into_iter().map(|name| text_cell(&name))).join(",") + "\n"
}

/// Writes a header and the blocks' rows.
pub fn write_csv(out: &mut dyn Write, blocks: &[Block<'_>]) -> io::Result<()> {
    let Some(first) = blocks.first() else {
        return Ok(());
    };
    let time_name = blocks
        .iter()
        .find_map(|block| Some(block.times.as_ref()?.timeline.name.clone()));
    let key_name = first.key.map(|key| key.column.clone());
    out.write_all(
        header(
            key_name
                .into_iter()
                .chain(time_name.clone())
                .chain(first.series.names()),
        )
        .as_bytes(),
    )?;

    let mut line = String::new();
    for Block { series, key, times } in blocks {
        let start = key
            .map(|key| text_cell(&key.cell) + ",")
            .unwrap_or_default();
        for (index, row) in series.rows().enumerate() {
            line.clone_from(&start);
            line.extend(
                times
                    .iter()
                    .map(|times| times.timeline.label(times.rows[index])),
            );
            line.extend(time_name.as_ref().map(|_| ','));
            push_values(&mut line, row);
            out.write_all(line.as_bytes())?;
        }
    }
    Ok(())
}
