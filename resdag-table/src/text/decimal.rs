//! Finds a text's decimal mark.

use resdag::Decimal;

use super::cell::number_with_unit;
use super::rows::{Rows, count};
use crate::Reader;
use crate::error::Cause;

/// The cells that must show the decimal mark before the rest are not asked.
const VOTES: usize = 100;

/// A cell such as 1,234, whose mark may also group thousands.
struct Doubtful {
    cell: String,
    line: u64,
    column: usize,
}

/// The decimal mark of the rows that come after `preamble` others.
pub(super) fn decimal_mark(
    text: &str,
    delimiter: u8,
    preamble: usize,
    reader: &Reader,
) -> Result<Decimal, Cause> {
    if let Some(decimal) = reader.decimal {
        return Ok(decimal);
    }
    let has_comma_in_a_cell = count(text, if delimiter == b',' { b'"' } else { b',' }) > 0;
    // Where commas are free to be decimal marks, points may group thousands.
    if !has_comma_in_a_cell && (delimiter != b';' || !text.contains('.')) {
        return Ok(Decimal::Point);
    }
    let mut rows = Rows::new(text, delimiter, reader);
    rows.skip(preamble)?;
    let mut for_point = 0;
    let mut for_comma = 0;
    let mut doubtful = None;
    // Three digits without a mark show that a column's marks may group thousands.
    let mut has_hundreds = Vec::new();
    while for_point + for_comma < VOTES && rows.advance()? {
        for (column, cell) in rows.cells().enumerate() {
            has_hundreds.resize(has_hundreds.len().max(column + 1), false);
            if !cell.contains(['.', ',']) {
                has_hundreds[column] |= cell.len() == 3 && cell.bytes().all(|b| b.is_ascii_digit());
                continue;
            }
            let suits = |decimal| number_with_unit(cell, decimal).is_some();
            match (suits(Decimal::Point), suits(Decimal::Comma)) {
                (true, false) => for_point += 1,
                (false, true) => for_comma += 1,
                (true, true) if doubtful.is_none() => {
                    doubtful = Some(Doubtful {
                        cell: cell.into(),
                        line: rows.line(),
                        column,
                    });
                }
                _ => {}
            }
        }
    }
    if for_comma > for_point {
        return Ok(Decimal::Comma);
    }
    let Some(Doubtful { cell, line, column }) = doubtful.filter(|_| for_point == 0) else {
        return Ok(Decimal::Point);
    };
    match (delimiter, cell.contains('.'), has_hundreds[column]) {
        (b';', true, false) => Ok(Decimal::Point),
        (b';', false, false) => Ok(Decimal::Comma),
        (b',', false, true) => Ok(Decimal::Point),
        (_, true, _) if delimiter != b';' => Ok(Decimal::Point),
        _ => Err(format!(
            "the mark in {cell:?}, in line {line}, may be a decimal mark or group thousands; \
             give {} or {}",
            reader.spell("decimal", &["point"]),
            reader.spell("decimal", &["comma"])
        )
        .into()),
    }
}
