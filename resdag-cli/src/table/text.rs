//! Delimited text.

use std::io::{self, Write};

use anyhow::{Result, ensure};
use resdag::Series;

use super::Notes;

/// A spreadsheet takes a cell that starts with one of these for a formula, unless an apostrophe comes first.
const FORMULA_STARTS: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];

fn number(cell: &str) -> Option<f64> {
    cell.parse().ok().filter(|value: &f64| value.is_finite())
}

/// Whether a cell is neither a number nor a usual way to leave one out.
fn is_word(cell: &str) -> bool {
    cell.parse::<f64>().is_err() && !["", "NA"].contains(&cell)
}

/// Calls `visit` with the line number and the cells of each row, until it returns false.
fn for_each_row(text: &str, mut visit: impl FnMut(u64, &mut dyn Iterator<Item = &str>) -> Result<bool>) -> Result<()> {
    let mut lines = (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty() && !line.starts_with('#'));
    // From a row of data if there is one, because names may hold any of these.
    let sample = lines.clone().take(2).last().map_or("", |(_, line)| line);
    let Some(delimiter) = [b'\t', b';', b','].into_iter().find(|byte| sample.as_bytes().contains(byte)) else {
        let is_one_column = sample.split_whitespace().count() == 1;
        for (number, line) in &mut lines {
            let cells = line.trim().splitn(if is_one_column { 1 } else { usize::MAX }, char::is_whitespace);
            if !visit(number, &mut cells.filter(|cell| !cell.is_empty()).map(|cell| cell.trim_matches('"')))? {
                break;
            }
        }
        return Ok(());
    };
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(delimiter).has_headers(false).flexible(true).comment(Some(b'#'));
    let (mut reader, mut record) = (builder.from_reader(text.as_bytes()), csv::StringRecord::new());
    while reader.read_record(&mut record)? {
        // The reader has passed the row's line ending only where that is a lone line feed.
        let end = reader.position();
        let line = end.line() - u64::from(text.as_bytes()[end.byte() as usize - 1] == b'\n');
        if !visit(line, &mut record.iter().map(str::trim))? {
            break;
        }
    }
    Ok(())
}

/// Comma-, semicolon-, tab- or space-separated values, with or without a header, and with `#` comments.
pub(super) fn parse(text: &str) -> Result<(Series, Vec<Notes>)> {
    let text = text.trim_start_matches('\u{feff}');
    let mut first_rows: Vec<Vec<String>> = Vec::new();
    for_each_row(text, |_, cells| {
        first_rows.push(cells.map(str::to_owned).collect());
        Ok(first_rows.len() < 2)
    })?;
    ensure!(!first_rows.is_empty(), "it has no rows");
    let (first, second) = (&first_rows[0], &first_rows[first_rows.len() - 1]);
    let has_header = first.iter().zip(second).any(|(name, cell)| is_word(name) && !is_word(cell))
        || first.iter().all(|name| is_word(name));

    let (width, mut is_header) = (first.len(), has_header);
    let (mut values, mut notes) = (Vec::new(), vec![Notes::default(); width]);
    for_each_row(text, |line, cells| {
        if std::mem::take(&mut is_header) {
            return Ok(true);
        }
        let before = values.len();
        for (notes, cell) in notes.iter_mut().zip(&mut *cells) {
            let value = number(cell);
            match value {
                Some(_) => notes.has_numbers = true,
                None => _ = notes.first_fault.get_or_insert_with(|| (line, cell.to_owned())),
            }
            values.push(value.unwrap_or(f64::NAN));
        }
        let found = values.len() - before + cells.count();
        ensure!(found == width, "the first row has {width} cells, but line {line} has {found}");
        Ok(true)
    })?;
    ensure!(!values.is_empty(), "it has a header but no rows");

    let series = Series::new(values, width)?;
    if !has_header {
        return Ok((series, notes));
    }
    let name = |(cell, made_up): (&String, String)| match cell.strip_prefix('\'') {
        Some(rest) if rest.starts_with(FORMULA_STARTS) => rest.to_owned(),
        _ if cell.is_empty() => made_up,
        _ => cell.clone(),
    };
    let names: Vec<String> = first.iter().zip(series.names()).map(name).collect();
    Ok((series.with_names(names)?, notes))
}

/// Writes a header and the rows, with the fewest digits that read back exactly.
pub fn write_csv(out: &mut dyn Write, series: &Series) -> io::Result<()> {
    let as_text = |name: String| if name.starts_with(FORMULA_STARTS) { format!("'{name}") } else { name };
    let mut header = csv::WriterBuilder::new().comment(Some(b'#')).from_writer(Vec::new());
    header.write_record(series.names().into_iter().map(as_text))?;
    header.flush()?;
    out.write_all(header.get_ref())?;

    let (mut digits, mut line) = (ryu::Buffer::new(), String::new());
    for row in series.rows() {
        line.clear();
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
