//! Reads the cells of delimited text.

use anyhow::{Result, bail, ensure};
use resdag::{Column, Engine, Series};

use super::cell::is_missing;
use super::codes;
use super::layout::Layout;
use super::options::{Decimal, ReadOptions};
use super::rows::{Rows, count, pieces, without_comments};
use super::write::FORMULA_STARTS;

/// A column is text if it has more words than this for each number.
const MOST_WORDS_PER_NUMBER: usize = 10;

/// What a text file has beside its numbers.
#[derive(Clone, Default)]
pub struct Text {
    pub columns: Vec<Notes>,
    /// The line of each row.
    pub lines: Vec<u64>,
    pub description: String,
    /// Whether the header leaves the first column without a name.
    pub has_index: bool,
    pub delimiter: u8,
    pub decimal: Decimal,
}

impl Text {
    /// How the text is written, without what it holds for each row.
    pub fn outline(&self) -> Self {
        Self {
            columns: Vec::new(),
            lines: Vec::new(),
            description: self.description.clone(),
            ..*self
        }
    }
}

#[derive(Clone, Default)]
pub struct Notes {
    pub is_numeric: bool,
    /// The cells that are neither numbers nor missing, end to end.
    text: String,
    /// The row of each, and its end in `text`.
    ends: Vec<(usize, usize)>,
}

impl Notes {
    pub fn new(is_numeric: bool) -> Self {
        Self {
            is_numeric,
            ..Self::default()
        }
    }

    pub fn push(&mut self, row: usize, word: &str) {
        self.text.push_str(word);
        self.ends.push((row, self.text.len()));
    }

    pub fn words(&self) -> impl Iterator<Item = (usize, &str)> {
        self.ends.iter().scan(0, |start, &(row, end)| {
            Some((row, &self.text[std::mem::replace(start, end)..end]))
        })
    }

    /// Decides whether the column is numeric, and reads it if its cells are numbers with one unit.
    fn settle(&mut self, values: &mut [f64], width: usize, decimal: Decimal) {
        let quantities = || {
            self.words()
                .map(|(row, word)| Some((row, decimal.number_with_unit(word)?)))
        };
        let has_units = 2 * quantities().take(20).flatten().count() > self.ends.len().min(20);
        let least = self.ends.len().div_ceil(MOST_WORDS_PER_NUMBER).max(1);
        let plain = values
            .iter()
            .step_by(width)
            .filter(|value| !value.is_nan())
            .take(least)
            .count();
        let read: Option<Vec<_>> = (has_units && plain == 0)
            .then(|| quantities().collect())
            .flatten();
        self.is_numeric = has_units || plain == least;
        if let Some(read) =
            read.filter(|read| read.iter().all(|(_, (_, unit))| *unit == read[0].1.1))
        {
            read.iter()
                .for_each(|&(row, (value, _))| values[row * width] = value);
            self.ends.clear();
        }
    }
}

/// The cells of a run of rows.
#[derive(Default)]
struct Piece {
    values: Vec<f64>,
    lines: Vec<u64>,
    columns: Vec<Notes>,
}

impl Piece {
    fn read(
        (text, lines_before): (&str, u64),
        layout: &Layout,
        is_text: &[bool],
        options: &ReadOptions,
    ) -> Result<Self> {
        let &Layout {
            decimal,
            width,
            least_width,
            ..
        } = layout;
        let mut rows = Rows::new(text, layout.delimiter);
        let mut values = Vec::new();
        let mut lines = Vec::new();
        let mut columns = vec![Notes::default(); width];
        while rows.advance()? {
            let start = values.len();
            let mut cells = rows.cells();
            for ((notes, &is_text), cell) in columns.iter_mut().zip(is_text).zip(&mut cells) {
                let value = if is_text { None } else { decimal.number(cell) };
                if value.is_none()
                    && !is_missing(cell)
                    && !options.missing.iter().any(|code| code == cell)
                {
                    notes.push(lines.len(), cell);
                }
                values.push(value.unwrap_or(f64::NAN));
            }
            let beyond = cells
                .enumerate()
                .filter(|(_, cell)| !cell.is_empty())
                .last()
                .map_or(0, |(last, _)| last + 1);
            let found = values.len() - start + beyond;
            let line = lines_before + rows.line();
            if !(least_width..=width).contains(&found) {
                let shown =
                    String::from_iter(Vec::from_iter(rows.cells()).join(" ").chars().take(40));
                let cells = if found == 1 { "cell" } else { "cells" };
                bail!(
                    "line {line} ({shown:?}) has {found} {cells}, but the table has {width} columns"
                );
            }
            values.resize(start + width, f64::NAN);
            lines.push(line);
        }
        Ok(Self {
            values,
            lines,
            columns,
        })
    }

    fn followed_by(mut self, later: Self) -> Self {
        for (own, later) in self.columns.iter_mut().zip(later.columns) {
            own.ends.extend(
                later
                    .ends
                    .iter()
                    .map(|(row, end)| (row + self.lines.len(), end + own.text.len())),
            );
            own.text.push_str(&later.text);
        }
        self.values.extend(later.values);
        self.lines.extend(later.lines);
        self
    }
}

pub(super) fn parse(text: &str, options: &ReadOptions, engine: &Engine) -> Result<(Series, Text)> {
    let (text, comment) = without_comments(text);
    let layout = Layout::find(&text, comment, options)?;
    let Layout {
        decimal,
        width,
        least_width,
        ..
    } = layout;
    let most_rows = count(&text, b'\n').min(text.len() / least_width) + 1;
    // The cells, a copy of those that are used, and the words.
    engine.check_memory(
        format_args!("{most_rows} rows of {width} columns"),
        24.0 * most_rows as f64 * width as f64,
    )?;

    let mut rows = Rows::new(&text, layout.delimiter);
    for _ in 0..layout.preamble {
        rows.advance()?;
    }
    let is_named = |column: usize, wanted: &Column| match wanted {
        Column::Number(number) => *number == column + 1,
        Column::Name(name) => layout.header.iter().any(|names| {
            names
                .get(column)
                .is_some_and(|own| own.eq_ignore_ascii_case(name))
        }),
    };
    let is_text = Vec::from_iter((0..width).map(|column| {
        options
            .identity_columns()
            .any(|wanted| is_named(column, wanted))
    }));
    let read = engine.map(pieces(rows.rest(), engine.threads()), |piece, _| {
        Piece::read(piece, &layout, &is_text, options)
    });
    let Piece {
        mut values,
        lines,
        mut columns,
    } = read
        .into_iter()
        .collect::<Result<Vec<_>>>()?
        .into_iter()
        .reduce(Piece::followed_by)
        .unwrap_or_default();
    ensure!(!lines.is_empty(), "it has a header but no rows");
    let last_words = columns.iter().filter_map(|notes| {
        notes
            .words()
            .last()
            .filter(|word| word.0 + 1 == lines.len())
    });
    if let Some(breaks @ 1..) = last_words
        .map(|(_, word)| word.matches('\n').count() as u64)
        .max()
    {
        let line = lines[lines.len() - 1].saturating_sub(breaks) + 1;
        ensure!(
            count(&text, b'"').is_multiple_of(2),
            "a quote near line {line} is never closed"
        );
    }

    for (column, notes) in columns
        .iter_mut()
        .enumerate()
        .filter(|(column, _)| !is_text[*column])
    {
        notes.settle(&mut values[column..], width, decimal);
    }
    codes::blank(&mut values, &options.missing);
    let has_index = layout
        .header
        .as_ref()
        .is_some_and(|names| names[0].is_empty());
    let cells = Series::new(values, width)?;
    let text = Text {
        columns,
        lines,
        description: layout.describe(),
        has_index,
        delimiter: layout.delimiter,
        decimal,
    };
    let Some(header) = layout.header else {
        return Ok((cells, text));
    };
    let name = |(cell, made_up): (String, String)| match cell.strip_prefix('\'') {
        Some(rest) if rest.starts_with(FORMULA_STARTS) => rest.to_owned(),
        _ if cell.is_empty() => made_up,
        _ => cell,
    };
    let names: Vec<String> = header.into_iter().zip(cells.names()).map(name).collect();
    Ok((cells.with_names(names)?, text))
}
