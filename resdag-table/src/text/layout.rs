//! Finds, from a text's first rows, its header, its width and where its data starts.

use std::collections::BTreeSet;

use resdag::Decimal;

use super::Meaning;
use super::cell::number;
use super::decimal::decimal_mark;
use super::sample::{DELIMITERS, Kind, NO_DELIMITER, Row, Sample, SampleCell};
use crate::Reader;
use crate::error::Cause;

/// How a text is written.
#[derive(Clone)]
pub(crate) struct Layout {
    pub(super) delimiter: u8,
    pub(super) decimal: Decimal,
    pub(super) header: Option<Vec<String>>,
    /// The rows above the data, the header among them.
    pub(super) preamble: usize,
    pub(super) width: usize,
    /// A row may leave out the cells after these, which seldom hold a number.
    pub(super) least_width: usize,
    /// Whether the first of several columns is text, or the series column.
    pub(super) starts_with_names: bool,
    pattern: Pattern,
}

/// What each column of the data holds.
#[derive(Clone)]
struct Pattern {
    kinds: Vec<Kind>,
    /// The columns of numbers and times.
    value_columns: Vec<usize>,
}

impl Pattern {
    fn of(sample: &Sample) -> Self {
        let usual_in = |column: usize| {
            let cells = || sample.body().iter().filter_map(|row| row.get(column));
            let count = |kind: &Kind| cells().filter(|cell| cell.kind == *kind).count();
            let kinds = [Kind::Word, Kind::Time, Kind::Number].into_iter();
            let usual = kinds.filter(|kind| count(kind) > 0).max_by_key(count);
            usual.unwrap_or(Kind::Missing)
        };
        let width = sample.body().iter().map(Vec::len).max().unwrap_or(0);
        let kinds = Vec::from_iter((0..width).map(usual_in));
        let value_columns = (0..width).filter(|&column| kinds[column].is_value());
        Self {
            value_columns: value_columns.collect(),
            kinds,
        }
    }

    /// For each column of values in which the row is not blank, whether it has the usual kind.
    fn matches<'a>(&'a self, row: &'a Row) -> impl Iterator<Item = bool> + 'a {
        let columns = self.value_columns.iter().take_while(|&&at| at < row.len());
        let known = columns.filter(|&&at| row[at].kind != Kind::Missing);
        known.map(|&at| row[at].kind == self.kinds[at])
    }

    fn values_in(&self, row: &Row) -> usize {
        self.matches(row).filter(|&is_usual| is_usual).count()
    }

    /// Whether the row is data, perhaps with a stray word after its first value.
    fn fits(&self, row: &Row) -> bool {
        let values = self.values_in(row);
        let wanted = self.value_columns.len();
        let is_clean = row.len() >= self.kinds.len() && values == self.matches(row).count();
        let starts_well = self.matches(row).next() == Some(true);
        values > 0 && is_clean || starts_well && 2 * row.len() > wanted && 2 * values >= wanted
    }

    /// Whether the row has a name for most columns. A title has only its first cell.
    fn is_named_by(&self, row: &Row) -> bool {
        let names = row.iter().filter(|cell| !cell.text.is_empty()).count();
        let is_title = filled_width(row) == 1;
        2 * names >= self.value_columns.len() + usize::from(is_title) && !is_blank(row)
    }

    /// Whether the row has its words where the data does, such as a series' name, and no values.
    fn lacks_only_values(&self, row: &Row) -> bool {
        let is_usual = |(cell, &kind): (&SampleCell, &Kind)| match kind.is_value() {
            true => cell.kind == Kind::Missing,
            false => cell.kind == kind,
        };
        row.len() == self.kinds.len()
            && filled_width(row) > 1
            && row.iter().zip(&self.kinds).all(is_usual)
    }

    fn has_only_words(&self, row: &Row) -> bool {
        let is_word = |&at: &usize| row.get(at).is_some_and(|cell| cell.kind == Kind::Word);
        self.value_columns.iter().all(is_word)
    }

    /// Whether the first row names its columns by counting, as pandas does from 0 and a wide table
    /// does by years.
    fn starts_with_numbering(&self, rows: &[Vec<SampleCell>]) -> bool {
        let [first, data @ ..] = rows else {
            return false;
        };
        let has_index = first[0].text.is_empty();
        let columns = match self.kinds.first() {
            Some(Kind::Word | Kind::Time) => usize::from(first[0].kind != Kind::Time),
            _ => usize::from(has_index),
        }..first.len();
        let start = first
            .get(columns.start)
            .map(|cell| cell.text.parse::<u16>());
        let Some(Ok(start)) = start else {
            return false;
        };
        let mut names = first[columns.clone()].iter().zip(u32::from(start)..);
        if !names.all(|(cell, number)| cell.text == number.to_string()) {
            return false;
        }
        let is_far_from_the_rest = |column: usize| {
            let values = || data.iter().filter_map(|row| number(&row.get(column)?.text));
            let low = values().fold(f64::INFINITY, f64::min);
            let high = values().fold(f64::NEG_INFINITY, f64::max);
            let name = number(&first[column].text).unwrap_or_default();
            high > low && (low - name).max(name - high) > high - low
        };
        let are_far = || columns.clone().all(is_far_from_the_rest);
        let is_fractions = |row: &Vec<SampleCell>| row.iter().all(|cell| cell.text.contains('.'));
        match start {
            0 => {
                has_index || first.len() > 1 && data.first().is_some_and(is_fractions) || are_far()
            }
            1800..2200 => columns.len() > 1 && are_far(),
            _ => false,
        }
    }

    /// The first row of data, not counting rows of missing values.
    fn first_data_row(&self, rows: &[Vec<SampleCell>]) -> usize {
        let is_numbered = self.starts_with_numbering(rows);
        let mut candidates = usize::from(is_numbered)..rows.len();
        let fitting = candidates.find(|&row| self.fits(&rows[row])).unwrap_or(1);
        // Below a row of names alone, a row with some numbers is data with a stray word.
        let may_be_names = |row: &Row| self.values_in(row) == 0 && !self.lacks_only_values(row);
        let names = (0..fitting).rfind(|&row| may_be_names(&rows[row]));
        if let Some(names) = names.filter(|&row| self.has_only_words(&rows[row])) {
            return names + 1;
        }
        // No header has two rows that are mostly values.
        let is_mostly_values =
            |&row: &usize| 2 * self.values_in(&rows[row]) > self.value_columns.len();
        let with_values = (0..fitting).rev().take_while(is_mostly_values).count();
        if with_values > 1 {
            return fitting - with_values;
        }
        let starts_with_damage = fitting == 1
            && !is_numbered
            && self.values_in(&rows[0]) > 0
            && is_damaged_number(&rows[0][0].text);
        if starts_with_damage { 0 } else { fitting }
    }

    /// The last of the rows that names the columns, or the one before if that has their units.
    fn header_among<'a>(&self, rows: &'a [Vec<SampleCell>]) -> Option<&'a Row> {
        let last = rows.iter().rposition(|row| self.is_named_by(row))?;
        let above = rows[..last].last().filter(|above| {
            self.is_named_by(above)
                && above.len() == rows[last].len()
                && looks_like_units(&rows[last], above)
        });
        Some(above.unwrap_or(&rows[last]))
    }

    /// R leaves the column of row names out of the header; and a date's time may be split off by
    /// its space.
    fn has_row_names(&self, data: &[Vec<SampleCell>]) -> bool {
        let mut numbered = data.iter().zip(1..);
        matches!(self.kinds[..], [Kind::Word | Kind::Time, Kind::Time, ..])
            || numbered.all(|(row, number)| row[0].text == number.to_string())
    }
}

fn filled_width(row: &Row) -> usize {
    let last = row.iter().rposition(|cell| !cell.text.is_empty());
    last.map_or(0, |last| last + 1)
}

fn is_blank(row: &Row) -> bool {
    row.iter().all(|cell| cell.kind == Kind::Missing)
}

/// Whether a word is more likely a number gone wrong than a name.
fn is_damaged_number(cell: &str) -> bool {
    cell.parse::<f64>().is_ok()
        || cell.starts_with('#')
        || cell.chars().filter(|c| c.is_numeric()).count() > 2
}

fn looks_like_units(row: &Row, above: &Row) -> bool {
    let is_unit = |SampleCell { text, .. }: &SampleCell| {
        text.starts_with(['(', '[', '°', '%'])
            || text == "-"
            || text.to_lowercase().starts_with("yyyy")
    };
    let distinct = |row: &Row| {
        let texts = row.iter().map(|cell| &cell.text);
        BTreeSet::from_iter(texts.filter(|text| !text.is_empty())).len()
    };
    row.iter().any(is_unit) || distinct(row) < distinct(above)
}

impl Layout {
    /// `comment` is the last comment above the first row, which may hold the names.
    pub(super) fn find(text: &str, comment: &str, reader: &Reader) -> Result<Self, Cause> {
        let sample = Sample::choose(text, reader)?;
        let Sample {
            delimiter,
            ref rows,
        } = sample;
        if rows.is_empty() {
            return Err("it has no rows".into());
        }
        let pattern = Pattern::of(&sample);
        let above = &rows[..pattern.first_data_row(rows)];
        // Rows of missing values between the header and the first number are data.
        let preamble = above.iter().rposition(|row| !is_blank(row));
        let preamble = preamble.map_or(0, |row| row + 1);
        let data = &rows[preamble..];

        let commented = Sample::new(comment, delimiter, reader)?.rows.pop();
        let commented = commented.filter(|names| {
            ![b' ', NO_DELIMITER].contains(&delimiter)
                && names.len() == pattern.kinds.len()
                && !pattern.fits(names)
        });
        let header_row = pattern.header_among(above).or(commented.as_deref());

        let rows_as_wide =
            |row: &&Vec<SampleCell>| data.iter().filter(|own| own.len() == row.len()).count();
        let usual_width = data
            .iter()
            .rev()
            .max_by_key(rows_as_wide)
            .map_or(0, Vec::len);
        let widest = data.iter().map(|row| filled_width(row)).max();
        let data_width = widest.unwrap_or(0).min(usual_width);
        let mut width = usual_width.max(1);
        let header = header_row.map(|row| {
            let lacks_first = row.len() + 1 == data_width && pattern.has_row_names(data);
            let first = lacks_first.then(String::new).into_iter();
            let names = Vec::from_iter(first.chain(row.iter().map(|cell| cell.text.clone())));
            width = filled_width(row).max(data_width.min(names.len())).max(1);
            names
        });
        let least_width = match pattern.value_columns.last() {
            _ if delimiter == b' ' => width,
            Some(last) => width.min(last + 1),
            None => 1,
        };
        let first_name = header.iter().flatten().next().cloned().unwrap_or_default();
        let is_first_a_name = pattern.kinds.first() == Some(&Kind::Word)
            || reader.meanings(&[first_name]) != [Meaning::Value];
        Ok(Self {
            starts_with_names: width > 1 && is_first_a_name,
            delimiter,
            decimal: decimal_mark(text, delimiter, preamble, reader)?,
            header,
            preamble,
            width,
            least_width,
            pattern,
        })
    }

    /// Whether a line has the cells of a row, and no word where those have their first value after
    /// the `skipped` cells.
    pub(super) fn has_shape_of(&self, line: &str, skipped: usize) -> bool {
        let cells = line.split(char::from(self.delimiter));
        let cells = Vec::from_iter(cells.filter(|cell| self.delimiter != b' ' || !cell.is_empty()));
        let is_whole = cells.len() >= self.width.max(2);
        // Delimiters inside quotes move the cells after them.
        if line.matches('"').count() > 1 {
            return is_whole;
        }
        let mut columns = self.pattern.value_columns.iter();
        let first_value = columns
            .find(|&&at| at >= skipped)
            .and_then(|&at| cells.get(at));
        match first_value.map(|cell| Kind::of(cell.trim())) {
            None | Some(Kind::Word) => false,
            Some(Kind::Missing) => is_whole,
            Some(_) => cells.len() >= self.least_width,
        }
    }

    pub(super) fn describe(&self) -> String {
        let named = DELIMITERS.iter().find(|&&(_, mark)| mark == self.delimiter);
        let delimiter = match named {
            Some((name, _)) => format!("separated by {name}s"),
            None if self.delimiter == NO_DELIMITER => "in one column".into(),
            None => format!("separated by {:?}", char::from(self.delimiter)),
        };
        let decimal = match self.decimal {
            Decimal::Comma => ", with decimal commas",
            Decimal::Point => "",
        };
        let with = if self.header.is_some() {
            "with"
        } else {
            "without"
        };
        format!("text {delimiter}{decimal}, {with} a header")
    }
}
