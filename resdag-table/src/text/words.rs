//! The cells that are not numbers, and what they make of their column.

use resdag::{Column, Decimal};

use super::cell::{is_missing, number_in, number_with_unit, truth};
use crate::Reader;
use crate::reader::Wanted;
use crate::table::Content;

/// A column is text if it has more words than this for each number.
const MOST_WORDS_PER_NUMBER: usize = 10;
/// Whether a column's words are numbers with units is judged by this many.
const SAMPLE: usize = 20;

/// Some cells of a column, in the order of their rows.
#[derive(Clone, Default)]
pub(crate) struct Words {
    /// The words, end to end.
    text: String,
    /// The row of each word, and its end in `text`.
    ends: Vec<(usize, usize)>,
}

impl Words {
    pub(crate) fn push(&mut self, row: usize, word: &str) {
        self.text.push_str(word);
        self.ends.push((row, self.text.len()));
    }

    /// Adds the words of rows that come after `rows_before` others.
    pub(super) fn append(&mut self, later: &Self, rows_before: usize) {
        let moved = |&(row, end): &(usize, usize)| (rows_before + row, self.text.len() + end);
        self.ends.extend(later.ends.iter().map(moved));
        self.text.push_str(&later.text);
    }

    fn at(&self, index: usize) -> (usize, &str) {
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before].1);
        let (row, end) = self.ends[index];
        (row, &self.text[start..end])
    }

    pub(crate) fn iter(&self) -> impl ExactSizeIterator<Item = (usize, &str)> + Clone {
        (0..self.ends.len()).map(|index| self.at(index))
    }

    pub(crate) fn get(&self, row: usize) -> Option<&str> {
        let index = match self.ends.get(row) {
            // A column of text has a word in every row.
            Some(&(own, _)) if own == row => row,
            _ => self.ends.binary_search_by_key(&row, |&(own, _)| own).ok()?,
        };
        Some(self.at(index).1)
    }
}

/// How the text of a column's cells is taken.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Meaning {
    /// As a number where it is one.
    Value,
    /// As the name of a series, even `007` or `NA`.
    Key,
    /// As the name of a class, unless it is missing.
    Label,
}

impl Reader {
    pub(crate) fn meanings(&self, names: &[String]) -> Vec<Meaning> {
        let meaning = |(column, name): (usize, &String)| {
            let is_in = |wanted: &Wanted| {
                wanted.columns.iter().any(|own| match own {
                    Column::Number(number) => *number == column + 1,
                    Column::Name(own) => own.eq_ignore_ascii_case(name),
                })
            };
            if is_in(&self.series_columns) {
                Meaning::Key
            } else if is_in(&self.label_column) {
                Meaning::Label
            } else {
                Meaning::Value
            }
        };
        names.iter().enumerate().map(meaning).collect()
    }

    /// The number in a cell, or NaN. A cell that is neither that nor missing goes into `words`.
    #[inline]
    pub(crate) fn read_cell(
        &self,
        cell: &str,
        row: usize,
        meaning: Meaning,
        decimal: Decimal,
        words: &mut Words,
    ) -> f64 {
        let is_word = match meaning {
            Meaning::Value if let Some(number) = number_in(cell, decimal) => return number,
            Meaning::Key => !cell.is_empty(),
            // "None" is a common class, as of faults or symptoms.
            Meaning::Label if cell.eq_ignore_ascii_case("none") => !self.is_declared_missing(cell),
            _ => !is_missing(cell) && !self.is_declared_missing(cell),
        };
        if is_word {
            words.push(row, cell);
        }
        f64::NAN
    }
}

/// Decides which columns are numeric. `values` has a row of cells for each row, and gains the
/// words that turn out to be numbers.
pub(crate) fn settle(
    words: Vec<Words>,
    values: &mut [f64],
    meanings: &[Meaning],
    decimal: Decimal,
) -> Vec<Content> {
    let mut contents = Vec::new();
    for (column, words) in words.into_iter().enumerate() {
        let mut content = Content {
            words,
            ..Content::default()
        };
        if meanings[column] == Meaning::Value {
            content.settle(values, column, meanings.len(), decimal);
        }
        contents.push(content);
    }
    contents
}

impl Content {
    /// Decides whether this column of `values` is numeric. Its words become values if they are all
    /// true or false, or all numbers with one unit.
    pub(crate) fn settle(
        &mut self,
        values: &mut [f64],
        column: usize,
        width: usize,
        decimal: Decimal,
    ) {
        let words = || self.words.iter().map(|(_, word)| word);
        let quantities = || words().map(|word| number_with_unit(word, decimal));
        let has_units = 2 * quantities().take(SAMPLE).flatten().count() > words().len().min(SAMPLE);
        let enough = words().len().div_ceil(MOST_WORDS_PER_NUMBER).max(1);
        let cells = values.iter().skip(column).step_by(width);
        let numbers = cells.filter(|value| !value.is_nan()).take(enough).count();
        self.is_numeric = has_units || numbers == enough;
        if numbers > 0 {
            return;
        }
        let read: Option<Vec<f64>> = if has_units {
            let unit = quantities().flatten().next().map(|(_, unit)| unit);
            let with_that_unit = |(value, own): (f64, String)| (Some(own) == unit).then_some(value);
            quantities()
                .map(|quantity| with_that_unit(quantity?))
                .collect()
        } else {
            words().map(truth).collect()
        };
        if let Some(read) = read {
            for ((row, _), value) in self.words.iter().zip(read) {
                values[row * width + column] = value;
            }
            self.words = Words::default();
        }
    }
}
