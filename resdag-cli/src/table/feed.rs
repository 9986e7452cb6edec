//! A table that arrives row by row.

use std::io::{BufRead, BufReader, Read};

use anyhow::{Context, Result, bail};
use resdag::{Columns, Engine, Series};

use super::options::Decimal;
use super::rows::Rows;
use super::select::columns_for_model;
use super::{ColumnOptions, Table, cell, codes};

/// The most lines before the first row of numbers.
const MOST_PREAMBLE: usize = 200;

pub struct ArrivingTable {
    /// The table as far as its first row of numbers, which shows how it is written.
    head: Table,
    rows: Rows<'static, Box<dyn Read>>,
    decimal: Decimal,
    /// For each column of the table, where it goes in a row.
    places: Vec<Option<usize>>,
    row: Vec<f64>,
    is_first: bool,
    lines_before: u64,
}

impl ArrivingTable {
    /// Waits for the first row of standard input. `None` if the input ends before one.
    pub fn open(
        stdin: impl Read + 'static,
        model: &Columns,
        with_targets: bool,
        options: &ColumnOptions,
        engine: &Engine,
    ) -> Result<Option<Self>> {
        let mut bytes = Vec::new();
        let mut stdin = BufReader::new(stdin);
        for lines in 1..=MOST_PREAMBLE {
            if stdin
                .read_until(b'\n', &mut bytes)
                .context("cannot read standard input")?
                == 0
            {
                return Ok(None);
            }
            let has_numbers =
                |table: &Table| (0..table.cells.width()).any(|column| table.is_numeric(column));
            let head = Table::parse("standard input".into(), &bytes, &options.reading, engine)
                .ok()
                .filter(has_numbers);
            let Some(head) = head else { continue };
            let Some(text) = head.text.as_ref().map(|text| text.outline()) else {
                continue;
            };

            let (columns, names) = columns_for_model(&head, model, options, with_targets)?;
            let mut header = Series::new(Vec::new(), columns.len())?.with_label(&head.label);
            if let Some(names) = names {
                header = header.with_names(names)?;
            }
            let positions = model.positions_in(&header, with_targets)?;
            let mut places = vec![None; head.cells.width()];
            for (place, &position) in positions.iter().enumerate() {
                places[columns[position]] = Some(place);
            }
            head.check(&columns)?;
            let rows = Rows::of_stream(Box::new(stdin) as Box<dyn Read>, text.delimiter);
            let row = vec![f64::NAN; positions.len()];
            return Ok(Some(Self {
                head,
                rows,
                decimal: text.decimal,
                places,
                row,
                is_first: true,
                lines_before: lines as u64,
            }));
        }
        bail!("standard input has no row of numbers in its first {MOST_PREAMBLE} lines")
    }

    /// The model's columns of the next row, with NaN for what is missing.
    pub fn next_row(&mut self) -> Result<Option<&[f64]>> {
        let missing = &self.head.options.missing;
        if std::mem::take(&mut self.is_first) {
            let last = self.head.cells.rows().next_back().unwrap_or_default();
            self.places.iter().zip(last).for_each(|(place, &value)| {
                place.iter().for_each(|&place| self.row[place] = value)
            });
            return Ok(Some(&self.row));
        }
        if !self.rows.advance()? {
            return Ok(None);
        }
        let line = self.lines_before + self.rows.line();
        let mut cells = self.rows.cells();
        for (column, place) in self.places.iter().enumerate() {
            match (cells.next(), place) {
                (_, None) => {}
                (None, Some(_)) => bail!(
                    "standard input, line {line}: column {} is not there",
                    column + 1
                ),
                (Some(text), &Some(place)) => {
                    let is_missing =
                        || cell::is_missing(text) || missing.iter().any(|code| code == text);
                    let value = self
                        .decimal
                        .number(text)
                        .or_else(|| is_missing().then_some(f64::NAN));
                    self.row[place] = value.with_context(|| {
                        format!("standard input, line {line}, column {}: expected a number, found {text:?}", column + 1)
                    })?;
                }
            }
        }
        if cells.any(|cell| !cell.is_empty()) {
            bail!(
                "standard input, line {line}: there are more cells than the {} columns",
                self.places.len()
            );
        }
        codes::blank(&mut self.row, missing);
        Ok(Some(&self.row))
    }
}
