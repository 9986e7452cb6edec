//! A table that arrives row by row.

use std::io::{BufRead, BufReader, Read};

use resdag::Columns;

use super::Layout;
use super::cell::{is_missing, number_in, truth};
use super::comments::is_comment;
use super::rows::Rows;
use crate::error::Cause;
use crate::select::{Need, Pick};
use crate::{Error, Reader, Result, Table, counted};

/// The most lines before the first row of numbers.
const MOST_PREAMBLE: u64 = 200;

/// Gives the columns that a model reads of each row of a stream, as soon as its line has ended.
pub struct ArrivingTable {
    /// The table as far as its first row of numbers, which shows how it is written.
    head: Table,
    layout: Layout,
    rows: Rows<'static, Box<dyn Read>>,
    picks: Vec<Pick>,
    row: Vec<f64>,
    is_first: bool,
    lines_before: u64,
}

impl Reader {
    /// Waits for the first row of a stream of text, which messages call `label`.
    ///
    /// # Errors
    /// If no row of numbers comes, or the table lacks one of the model's columns.
    pub fn arriving(
        &self,
        label: &str,
        stream: impl Read + 'static,
        model: &Columns,
        with_targets: bool,
    ) -> Result<ArrivingTable> {
        let mut bytes = Vec::new();
        let mut stream = BufReader::new(stream);
        for lines in 1..=MOST_PREAMBLE {
            let read = stream.read_until(b'\n', &mut bytes);
            if read.map_err(|cause| unreadable(label, cause.into()))? == 0 {
                break;
            }
            let has_numbers = |table: &Table| (0..table.width()).any(|at| table.is_numeric(at));
            let Some(head) = self.decode_table(label, &bytes).ok().filter(has_numbers) else {
                continue;
            };
            let Some(layout) = head.layout.clone() else {
                continue;
            };
            let need = if with_targets {
                Need::All
            } else {
                Need::Inputs
            };
            let picks = head.picks_for(model, need)?;
            head.check(&picks)?;
            let first_rows = head.picked(&picks)?;
            return Ok(ArrivingTable {
                row: first_rows.rows().next_back().unwrap_or_default().to_vec(),
                rows: Rows::of_stream(Box::new(stream), layout.delimiter, self),
                head,
                layout,
                picks,
                is_first: true,
                lines_before: lines,
            });
        }
        let fault = format!("it has no row of numbers in its first {MOST_PREAMBLE} lines");
        Err(unreadable(label, fault.into()))
    }
}

fn unreadable(label: &str, cause: Cause) -> Error {
    Error::Unreadable {
        table: label.into(),
        cause,
    }
}

impl ArrivingTable {
    /// The model's columns of the next row, with NaN for what is missing. `None` at the end.
    ///
    /// # Errors
    /// If the row has a word for a number, or the wrong number of cells.
    pub fn next_row(&mut self) -> Result<Option<&[f64]>> {
        if std::mem::take(&mut self.is_first) {
            return Ok(Some(&self.row));
        }
        loop {
            match self.rows.advance() {
                Ok(false) => return Ok(None),
                Ok(true) => {}
                Err(error) if matches!(error.kind(), csv::ErrorKind::Utf8 { .. }) => {
                    return Err(self.fault("it is not UTF-8".into()));
                }
                Err(error) => return Err(unreadable(&self.head.label, error.into())),
            }
            let cells = Vec::from_iter(self.rows.cells());
            if is_comment(cells[0], cells.len(), &self.layout) {
                continue;
            }
            let width = self.layout.width;
            if cells.iter().skip(width).any(|cell| !cell.is_empty()) {
                let columns = counted(width, "column");
                return Err(self.fault(format!("there are more cells than the {columns}")));
            }
            for place in 0..self.picks.len() {
                self.row[place] = self.value(&self.picks[place], &cells)?;
            }
            self.head.reader.mark_missing(&mut self.row);
            return Ok(Some(&self.row));
        }
    }

    fn value(&self, pick: &Pick, cells: &[&str]) -> Result<f64> {
        let column = pick.column + 1;
        let Some(&cell) = cells.get(pick.column) else {
            return Err(self.fault(format!("column {column} is not there")));
        };
        if let Some(level) = &pick.level {
            return Ok((cell == level).into());
        }
        let decimal = self.layout.decimal;
        let is_gap = || is_missing(cell) || self.head.reader.is_declared_missing(cell);
        let is_flag = !self.head.is_numeric(pick.column);
        number_in(cell, decimal)
            .or_else(|| is_gap().then_some(f64::NAN))
            .or_else(|| truth(cell).filter(|_| is_flag))
            .ok_or_else(|| {
                self.fault(format!(
                    "expected a number in column {column}, found {cell:?}"
                ))
            })
    }

    fn fault(&self, fault: String) -> Error {
        let line = self.lines_before + self.rows.line();
        Error::at(format!("{}, line {line}", self.head.label), fault)
    }
}
