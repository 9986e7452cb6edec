//! Writes CSV.

use std::io::{self, Write};

use resdag::Series;

use super::Timeline;

/// A spreadsheet takes a cell that starts with one of these for a formula, unless an apostrophe comes first.
pub const FORMULA_STARTS: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];

/// The times of a table's rows.
pub struct TimeLabels<'a> {
    pub timeline: &'a Timeline,
    /// For each row of the table, its row in the timeline.
    pub rows: Vec<usize>,
}

/// Writes a header and the rows, with the fewest digits that read back exactly.
pub fn write_csv(out: &mut dyn Write, series: &Series, times: Option<&TimeLabels<'_>>) -> io::Result<()> {
    let as_text = |name: String| if name.starts_with(FORMULA_STARTS) { format!("'{name}") } else { name };
    let mut header = csv::WriterBuilder::new().comment(Some(b'#')).from_writer(Vec::new());
    let time_name = times.map(|times| times.timeline.name.clone());
    header.write_record(time_name.into_iter().chain(series.names()).map(as_text))?;
    header.flush()?;
    out.write_all(header.get_ref())?;

    let (mut digits, mut line) = (ryu::Buffer::new(), String::new());
    for (index, row) in series.rows().enumerate() {
        line.clear();
        if let Some(TimeLabels { timeline, rows }) = times {
            line.push_str(&timeline.label(rows[index]));
            line.push(',');
        }
        for &value in row {
            line.push_str(digits.format(value));
            line.push(',');
        }
        line.pop();
        line.push('\n');
        out.write_all(line.as_bytes())?;
    }
    Ok(())
}
