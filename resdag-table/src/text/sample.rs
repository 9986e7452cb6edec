//! A text's first rows, and the delimiter that splits them.

use resdag::Decimal;

use super::cell::{is_missing, number_in, number_with_unit};
use super::rows::Rows;
use crate::Reader;
use crate::time::looks_like_time;

const SAMPLE_ROWS: usize = 200;
/// A wide table's sample ends after this many cells, if it has a few rows by then.
const SAMPLE_CELLS: usize = 20_000;
const FEW_ROWS: usize = 8;
/// A delimiter that most rows have comes within this many bytes.
const SAMPLE_BYTES: usize = 1 << 18;
/// Stands for a table of one column, since no text has it.
pub(super) const NO_DELIMITER: u8 = 0;
pub(super) const DELIMITERS: [(&str, u8); 5] = [
    ("comma", b','),
    ("semicolon", b';'),
    ("tab", b'\t'),
    ("space", b' '),
    ("bar", b'|'),
];

/// The delimiter that the user means by a word or a mark.
pub(crate) fn delimiter_named(text: &str) -> Option<u8> {
    match text.as_bytes() {
        br"\t" => Some(b'\t'),
        [b'"' | b'\n' | b'\r'] => None,
        &[mark] if !mark.is_ascii_alphanumeric() => Some(mark),
        _ => DELIMITERS
            .iter()
            .find(|(name, _)| *name == text)
            .map(|&(_, mark)| mark),
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Missing,
    Number,
    Time,
    Word,
}

impl Kind {
    pub(super) fn of(cell: &str) -> Self {
        let marks = [Decimal::Point, Decimal::Comma];
        if is_missing(cell) {
            Self::Missing
        } else if marks.iter().any(|&mark| number_in(cell, mark).is_some()) {
            Self::Number
        } else if looks_like_time(cell) {
            Self::Time
        } else if marks
            .iter()
            .any(|&mark| number_with_unit(cell, mark).is_some())
        {
            Self::Number
        } else {
            Self::Word
        }
    }

    pub(super) fn is_value(self) -> bool {
        matches!(self, Self::Number | Self::Time)
    }
}

pub(super) struct SampleCell {
    pub text: String,
    pub kind: Kind,
}

pub(super) type Row = [SampleCell];

/// The first rows, split one way.
pub(super) struct Sample {
    pub delimiter: u8,
    pub rows: Vec<Vec<SampleCell>>,
}

impl Sample {
    pub(super) fn new(text: &str, delimiter: u8, reader: &Reader) -> csv::Result<Self> {
        let cell = |text: &str| SampleCell {
            text: text.into(),
            kind: match text {
                _ if reader.is_declared_missing(text) => Kind::Missing,
                _ => Kind::of(text),
            },
        };
        let mut all = Rows::new(text, delimiter, reader);
        let mut rows = Vec::new();
        let mut cells = 0;
        while rows.len() < SAMPLE_ROWS
            && (cells < SAMPLE_CELLS || rows.len() < FEW_ROWS)
            && all.advance()?
        {
            rows.push(Vec::from_iter(all.cells().map(cell)));
            cells += all.cells().count();
        }
        Ok(Self { delimiter, rows })
    }

    /// The rows that are most likely to be data.
    pub(super) fn body(&self) -> &[Vec<SampleCell>] {
        &self.rows[self.rows.len() / 2..]
    }

    fn words(&self) -> impl Iterator<Item = &SampleCell> {
        let cells = self.body().iter().flatten();
        cells.filter(|cell| cell.kind == Kind::Word)
    }

    /// Whether most rows have several cells, and some cells are numbers or times.
    fn is_split(&self) -> bool {
        let is_indent = |cell: &&SampleCell| cell.text.is_empty() && self.delimiter == b'\t';
        let splits = |row: &&Vec<SampleCell>| row.iter().skip_while(is_indent).count() > 1;
        2 * self.body().iter().filter(splits).count() >= self.body().len().max(1)
    }

    fn has_values(&self) -> bool {
        self.body()
            .iter()
            .flatten()
            .any(|cell| cell.kind.is_value())
    }

    /// Whether the commas of what looks like two columns are the decimal marks of one.
    fn has_decimal_commas(&self, reader: &Reader) -> bool {
        let is_one_number = |row: &Vec<SampleCell>| {
            let parts = Vec::from_iter(row.iter().map(|cell| cell.text.as_str()));
            number_in(&parts.join(","), Decimal::Comma).is_some()
        };
        let fractions = || {
            self.body()
                .iter()
                .map(|row| row.get(1).map_or("", |cell| &cell.text))
        };
        let is_likely = match self.rows.iter().rfind(|row| row[0].kind == Kind::Word) {
            Some(header) => header.len() == 1 && header[0].text.split_whitespace().count() < 4,
            // Leading zeros are no column's, unless they pad it to two digits.
            None => {
                fractions().any(|digits| digits.len() > 1 && digits.starts_with('0'))
                    && fractions().any(|digits| digits.len() != 2)
            }
        };
        let is_said = reader.decimal.map(|decimal| decimal == Decimal::Comma);
        is_said.unwrap_or(is_likely) && self.body().iter().all(is_one_number)
    }

    /// Splits at the first of tabs, semicolons, bars, commas and spaces that most rows have.
    pub(super) fn choose(text: &str, reader: &Reader) -> csv::Result<Self> {
        let split_at = |delimiter: u8| Self::new(text, delimiter, reader);
        if let Some(delimiter) = reader.delimiter {
            return split_at(delimiter);
        }
        for delimiter in *b"\t;|" {
            if text
                .bytes()
                .take(SAMPLE_BYTES)
                .any(|byte| byte == delimiter)
            {
                let sample = split_at(delimiter)?;
                if sample.is_split() && sample.has_values() {
                    return Ok(sample);
                }
            }
        }
        let commas = split_at(b',')?;
        let spaces = split_at(b' ')?;
        // In `1,5 2,5` the commas are decimal marks, which leave no comma in any word.
        let are_spaces_better = spaces.is_split()
            && spaces.words().count() < commas.words().count()
            && !spaces.words().any(|word| word.text.contains(','));
        if commas.is_split() && !are_spaces_better {
            let is_one_column = commas.has_decimal_commas(reader);
            return if is_one_column {
                split_at(NO_DELIMITER)
            } else {
                Ok(commas)
            };
        }
        let whole = split_at(NO_DELIMITER)?;
        let are_units_apart = whole.words().count() == 0 && spaces.words().count() > 0;
        Ok(if spaces.is_split() && !are_units_apart {
            spaces
        } else {
            whole
        })
    }
}
