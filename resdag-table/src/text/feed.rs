//! A table that arrives row by row.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use resdag::Columns;

use super::Layout;
use super::cell::{is_missing, number_in, truth};
use super::comments::is_comment;
use super::rows::Rows;
use crate::error::Cause;
use crate::select::{Need, Pick};
use crate::table::excerpt;
use crate::time::{SURE_TIME_NAMES, looks_like_time};
use crate::{Error, Reader, Result, Table, counted};

/// The most lines before the first row of numbers.
const MOST_PREAMBLE: u64 = 200;
/// The rest of a longer line is dropped, so that memory stays bounded.
const LONGEST_LINE: u64 = 1 << 24;

/// The lines of a stream, each as soon as it has ended.
struct ArrivingLines {
    stream: BufReader<Box<dyn Read>>,
    line: Vec<u8>,
    /// The number of that line, from 1.
    number: u64,
    is_cut_off: bool,
}

impl ArrivingLines {
    fn advance(&mut self) -> io::Result<bool> {
        self.line.clear();
        self.number += 1;
        let length = (&mut self.stream)
            .take(LONGEST_LINE)
            .read_until(b'\n', &mut self.line)?;
        self.is_cut_off = length as u64 == LONGEST_LINE && !self.line.ends_with(b"\n");
        if self.is_cut_off {
            self.stream.skip_until(b'\n')?;
        }
        Ok(length > 0)
    }
}

/// One row of a stream.
#[derive(Default)]
pub struct ArrivingRow {
    /// The model's columns, with NaN for what is missing or could not be read.
    pub values: Vec<f64>,
    /// The cells of the time, as they were written.
    pub time: Vec<String>,
    /// Why some or all of the values could not be read.
    pub fault: Option<String>,
    /// The number of the row's line, from 1.
    pub line: u64,
}

/// Gives the columns that a model reads of each row of a stream, as soon as its line has ended.
pub struct ArrivingTable {
    /// The table as far as its first row of numbers, which shows how it is written.
    head: Table,
    layout: Layout,
    lines: ArrivingLines,
    rows: Rows<'static, Cursor<Vec<u8>>>,
    picks: Vec<Pick>,
    time_columns: Vec<usize>,
    /// The columns that tell series apart, and their cells in the first sound row.
    key_columns: Vec<usize>,
    first_key: Option<Vec<String>>,
    row: ArrivingRow,
    is_first: bool,
}

impl Table {
    /// The columns of a table of one row that are named as its time, or look it.
    fn time_in_first_row(&self, picks: &[Pick]) -> Result<Vec<usize>> {
        let told = self.find_wanted(&self.reader.time_columns)?;
        if !told.is_empty() || self.reader.ignores_time {
            return Ok(told);
        }
        let is_time = |&column: &usize| {
            let is_date = self.words(column).any(|(_, word)| looks_like_time(word));
            picks.iter().all(|pick| pick.column != column)
                && (is_date || self.is_named(column, &SURE_TIME_NAMES))
        };
        Ok((0..self.width()).filter(is_time).collect())
    }
}

impl Reader {
    /// Waits for the first row of a stream of text, which messages call `label`. The rows have any
    /// targets of the model if the stream does, and it must if it `needs_targets`.
    ///
    /// # Errors
    /// If no row of numbers comes, or the table lacks one of the model's columns.
    pub fn arriving(
        &self,
        label: &str,
        stream: impl Read + 'static,
        model: &Columns,
        needs_targets: bool,
    ) -> Result<ArrivingTable> {
        let mut bytes = Vec::new();
        let mut lines = ArrivingLines {
            stream: BufReader::new(Box::new(stream)),
            line: Vec::new(),
            number: 0,
            is_cut_off: false,
        };
        while lines.number < MOST_PREAMBLE
            && lines
                .advance()
                .map_err(|cause| unreadable(label, cause.into()))?
        {
            if lines.is_cut_off {
                let fault = format!(
                    "its line {} is longer than {LONGEST_LINE} bytes",
                    lines.number
                );
                return Err(unreadable(label, fault.into()));
            }
            if lines.line.trim_ascii().contains(&b'\r') {
                let fault = "its lines end in a carriage return alone; a stream needs line feeds";
                return Err(unreadable(label, fault.into()));
            }
            bytes.extend_from_slice(&lines.line);
            let has_numbers = |table: &Table| (0..table.width()).any(|at| table.is_numeric(at));
            let Some(head) = self.decode_table(label, &bytes).ok().filter(has_numbers) else {
                continue;
            };
            let Some(layout) = head.layout.clone() else {
                continue;
            };
            let picks = match needs_targets {
                true => head.picks_for(model, Need::All)?,
                false => {
                    let mut picks = head.picks_for(model, Need::Inputs)?;
                    picks.extend(head.picks_for(model, Need::Targets).unwrap_or_default());
                    picks
                }
            };
            return Ok(ArrivingTable {
                rows: Rows::of_single_lines(layout.delimiter, self),
                time_columns: head.time_in_first_row(&picks)?,
                key_columns: head.find_wanted(&self.series_columns)?,
                first_key: None,
                row: ArrivingRow::default(),
                is_first: true,
                head,
                layout,
                lines,
                picks,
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
    /// The names of the columns that hold the time.
    pub fn time_names(&self) -> Vec<String> {
        self.head.names_at(&self.time_columns)
    }

    /// The next row, or `None` at the end. A garbled row comes with its fault.
    ///
    /// # Errors
    /// If the stream cannot be read, or the row is of another series than those before it.
    pub fn next_row(&mut self) -> Result<Option<&ArrivingRow>> {
        loop {
            let has_line = match std::mem::take(&mut self.is_first) {
                true => Ok(true),
                false => self.lines.advance(),
            };
            if !has_line.map_err(|cause| unreadable(&self.head.label, cause.into()))? {
                return Ok(None);
            }
            if self.read_line() {
                self.check_series()?;
                return Ok(Some(&self.row));
            }
        }
    }

    /// A stream has one state, which the rows of several series would mix up.
    fn check_series(&mut self) -> Result<()> {
        if self.key_columns.is_empty() || self.row.fault.is_some() {
            return Ok(());
        }
        let cell_at = |&column: &usize| self.rows.cells().nth(column).unwrap_or("").to_owned();
        let key = Vec::from_iter(self.key_columns.iter().map(cell_at));
        // A row that stands for an absent one need not name its series.
        if key.iter().all(String::is_empty) {
            return Ok(());
        }
        let first = self.first_key.get_or_insert_with(|| key.clone());
        if key == *first {
            return Ok(());
        }
        let fault = format!(
            "the series {:?} follows {:?}, but a stream takes one series; give each a stream of its own, or use predict",
            excerpt(&key.join(", ")),
            excerpt(&first.join(", ")),
        );
        Err(Error::at(
            format!("{}, line {}", self.head.label, self.row.line),
            fault,
        ))
    }

    /// Reads the present line into the row, and returns whether it is one.
    fn read_line(&mut self) -> bool {
        let mut row = std::mem::take(&mut self.row);
        row.line = self.lines.number;
        row.values.clear();
        row.values.resize(self.picks.len(), f64::NAN);
        row.time.resize(self.time_columns.len(), String::new());
        row.time.iter_mut().for_each(String::clear);
        // Bytes that are not UTF-8 spoil only their own cell.
        let text = String::from_utf8_lossy(&self.lines.line);
        let has_cells = self
            .rows
            .take_line(text.trim_start_matches('\u{feff}').as_bytes());
        let cells = Vec::from_iter(self.rows.cells());
        let is_header = || cells.iter().eq(self.head.names.iter());
        let is_row = has_cells.unwrap_or(false)
            && !is_comment(cells[0], cells.len(), &self.layout)
            && !is_header();
        if is_row {
            row.fault = self.read_cells(&cells, &mut row).err();
            self.head.reader.mark_missing(&mut row.values);
        }
        self.row = row;
        is_row
    }

    /// Reads what it can, and returns the first fault.
    fn read_cells(&self, cells: &[&str], row: &mut ArrivingRow) -> Result<(), String> {
        if self.lines.is_cut_off {
            return Err(format!("it is longer than {LONGEST_LINE} bytes"));
        }
        for (text, &column) in row.time.iter_mut().zip(&self.time_columns) {
            text.push_str(cells.get(column).unwrap_or(&""));
        }
        // With cells lost or added, none can be trusted to be in its column.
        let width = self.layout.width;
        let has_more = cells.iter().skip(width).any(|cell| !cell.is_empty());
        if has_more || self.picks.iter().any(|pick| pick.column >= cells.len()) {
            return Err(format!(
                "it has {}, and not {width}",
                counted(cells.len(), "cell")
            ));
        }
        let mut outcome = Ok(());
        for (slot, pick) in row.values.iter_mut().zip(&self.picks) {
            let cell = cells[pick.column];
            match self.value(pick, cell) {
                Some(value) => *slot = value,
                None => {
                    let shown = excerpt(cell);
                    let column = pick.column + 1;
                    outcome = outcome.and(Err(format!(
                        "expected a number in column {column}, found {shown:?}"
                    )));
                }
            }
        }
        outcome
    }

    fn value(&self, pick: &Pick, cell: &str) -> Option<f64> {
        if let Some(level) = &pick.level {
            return Some((cell == level).into());
        }
        let is_gap = || is_missing(cell) || self.head.reader.is_declared_missing(cell);
        let is_flag = !self.head.is_numeric(pick.column);
        number_in(cell, self.layout.decimal)
            .filter(|value| !value.is_infinite())
            .or_else(|| is_gap().then_some(f64::NAN))
            .or_else(|| truth(cell).filter(|_| is_flag))
    }
}
