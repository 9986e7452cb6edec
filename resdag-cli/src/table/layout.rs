//! Finds, from a text's first rows, how it is delimited, its decimal mark, its header and where its
//! data starts.

use anyhow::{Result, bail, ensure};

use super::cell::{Evidence, evidence, is_missing, number};
use super::options::{Decimal, ReadOptions};
use super::rows::Rows;
use super::time::looks_like_time;

const SAMPLE_ROWS: usize = 200;
const SAMPLE_CELLS: usize = 20_000;
/// The cells that must show the decimal mark before the rest are not asked.
const VOTES: usize = 100;
/// Stands for a file of one column, since no text has it.
const NO_DELIMITER: u8 = 0;

pub struct Layout {
    pub delimiter: u8,
    pub decimal: Decimal,
    pub header: Option<Vec<String>>,
    /// The rows above the data, the header among them.
    pub preamble: usize,
    pub width: usize,
    /// A row may leave out the cells after these, which seldom hold a number.
    pub least_width: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Missing,
    Number,
    Time,
    Word,
}

fn kind(cell: &str, options: &ReadOptions) -> Kind {
    if is_missing(cell) || options.missing.iter().any(|code| code == cell) {
        Kind::Missing
    } else if number(cell).is_some() {
        Kind::Number
    } else if looks_like_time(cell) {
        Kind::Time
    } else if Decimal::Point
        .number_with_unit(cell)
        .or(Decimal::Comma.number_with_unit(cell))
        .is_some()
    {
        Kind::Number
    } else {
        Kind::Word
    }
}

/// The first rows, split one way.
struct Sample {
    delimiter: u8,
    rows: Vec<Vec<String>>,
}

fn most_common<T: PartialEq + Copy>(items: impl Iterator<Item = T> + Clone) -> Option<T> {
    items
        .clone()
        .max_by_key(|&item| items.clone().filter(|&other| other == item).count())
}

fn filled_width(row: &[String]) -> usize {
    row.iter()
        .rposition(|cell| !cell.is_empty())
        .map_or(0, |last| last + 1)
}

impl Sample {
    fn new(text: &str, delimiter: u8) -> Result<Self> {
        let mut reader = Rows::new(text, delimiter);
        let mut rows = Vec::new();
        let mut cells = 0;
        while rows.len() < SAMPLE_ROWS
            && (cells < SAMPLE_CELLS || rows.len() < 8)
            && reader.advance()?
        {
            rows.push(Vec::from_iter(reader.cells().map(str::to_owned)));
            cells += reader.cells().count();
        }
        Ok(Self { delimiter, rows })
    }

    /// The rows that are most likely to be data.
    fn body(&self) -> impl Iterator<Item = &Vec<String>> + Clone {
        self.rows[self.rows.len() / 2..].iter()
    }

    fn is_split(&self) -> bool {
        let splits = |row: &&Vec<String>| {
            row.iter()
                .skip_while(|cell| cell.is_empty() && self.delimiter == b'\t')
                .count()
                > 1
        };
        2 * self.body().filter(splits).count() >= self.body().count().max(1)
    }

    fn words(&self, options: &ReadOptions) -> usize {
        self.body()
            .flatten()
            .filter(|cell| kind(cell, options) == Kind::Word)
            .count()
    }

    /// Whether the commas of what looks like two columns are the decimal marks of one.
    fn has_decimal_commas(&self, options: &ReadOptions) -> bool {
        let is_one_number = |row: &Vec<String>| Decimal::Comma.number(&row.join(",")).is_some();
        let has_padding = self.body().any(|row| {
            row.get(1)
                .is_some_and(|cell| cell.len() > 1 && cell.starts_with('0'))
        });
        let last_text = self
            .rows
            .iter()
            .rfind(|row| kind(&row[0], options) == Kind::Word);
        let is_likely = match last_text {
            Some(header) => header.len() == 1 && header[0].split_whitespace().count() < 4,
            None => has_padding && self.body().any(|row| row.len() == 1 || row[1].len() != 2),
        };
        self.body().all(is_one_number)
            && options
                .decimal
                .map_or(is_likely, |decimal| decimal == Decimal::Comma)
    }

    fn choose(text: &str, options: &ReadOptions) -> Result<Self> {
        for delimiter in *b"\t;|" {
            let sample = Self::new(text, delimiter)?;
            if sample.is_split() {
                return Ok(sample);
            }
        }
        let [commas, spaces, whole] =
            [b',', b' ', NO_DELIMITER].map(|delimiter| Self::new(text, delimiter));
        let commas = commas?;
        let spaces = spaces?;
        let whole = whole?;
        Ok(
            if commas.is_split()
                && !(spaces.is_split() && spaces.words(options) < commas.words(options))
            {
                if commas.has_decimal_commas(options) {
                    whole
                } else {
                    commas
                }
            } else if spaces.is_split() && (whole.words(options) > 0 || spaces.words(options) == 0)
            {
                spaces
            } else {
                whole
            },
        )
    }
}

/// What each column of the data holds.
struct Pattern<'a> {
    kinds: Vec<Kind>,
    options: &'a ReadOptions,
}

impl<'a> Pattern<'a> {
    fn new(sample: &Sample, options: &'a ReadOptions) -> Self {
        let of_column = |column: usize| {
            let kinds = Vec::from_iter(
                sample
                    .body()
                    .filter_map(|row| Some(kind(row.get(column)?, options))),
            );
            let count = |wanted: &Kind| kinds.iter().filter(|&kind| kind == wanted).count();
            let usual = [Kind::Word, Kind::Time, Kind::Number]
                .into_iter()
                .filter(|kind| count(kind) > 0)
                .max_by_key(count);
            usual.unwrap_or(Kind::Missing)
        };
        let width = sample.body().map(Vec::len).max().unwrap_or(0);
        Self {
            kinds: (0..width).map(of_column).collect(),
            options,
        }
    }

    /// For each column of numbers or times, what this row has there, and what the data has.
    fn compare<'b>(&'b self, row: &'b [String]) -> impl Iterator<Item = (Kind, Kind)> + Clone + 'b {
        let usual = self
            .kinds
            .iter()
            .enumerate()
            .filter(|(_, kind)| matches!(kind, Kind::Number | Kind::Time));
        usual.map(|(column, &usual)| {
            (
                row.get(column)
                    .map_or(Kind::Missing, |cell| kind(cell, self.options)),
                usual,
            )
        })
    }

    /// Whether the row is data, perhaps with a stray word after its first value.
    fn fits(&self, row: &[String]) -> bool {
        let mut known = self.compare(row).filter(|&(own, _)| own != Kind::Missing);
        let matches = known.clone().filter(|(own, usual)| own == usual).count();
        let is_whole = 2 * row.len() > self.compare(row).count();
        is_whole
            && known.next().is_some_and(|(own, usual)| own == usual)
            && 2 * matches >= self.compare(row).count()
            || row.len() >= self.kinds.len()
                && matches > 0
                && self
                    .compare(row)
                    .all(|(own, usual)| own == usual || own == Kind::Missing)
    }

    /// Whether the row has a name for most columns.
    fn is_named_by(&self, row: &[String]) -> bool {
        let names = row.iter().filter(|cell| !cell.is_empty()).count();
        let is_sparse = 2 * names
            < self.compare(row).count() + usize::from(names == 1 && filled_width(row) == 1);
        !is_sparse && row.iter().any(|cell| !is_missing(cell))
    }
}

/// pandas names unnamed columns 0, 1, 2 and so on, after an empty name for its index.
fn is_numbering(row: &[String], next: Option<&Vec<String>>) -> bool {
    let names = &row[usize::from(row[0].is_empty())..];
    let is_index = names.len() < row.len();
    let has_fractions = next.is_some_and(|next| next.iter().all(|cell| cell.contains('.')));
    (is_index || has_fractions)
        && row.len() > 1
        && names
            .iter()
            .zip(0..)
            .all(|(name, number)| *name == number.to_string())
}

/// Whether a word is more likely a number gone wrong than a name.
fn is_damaged_number(cell: &str) -> bool {
    cell.parse::<f64>().is_ok()
        || cell.starts_with('#')
        || cell.chars().filter(|c| c.is_numeric()).count() > 2
}

fn looks_like_units(row: &[String], above: &[String]) -> bool {
    let is_unit = |cell: &String| {
        cell.starts_with(['(', '[', '°', '%'])
            || cell == "-"
            || cell.to_lowercase().starts_with("yyyy")
    };
    let distinct = |row: &[String]| {
        std::collections::BTreeSet::from_iter(row.iter().filter(|cell| !cell.is_empty())).len()
    };
    row.iter().any(is_unit) || distinct(row) < distinct(above)
}

impl Layout {
    /// `comment` is the last comment above the first row, which may hold the names.
    pub fn find(text: &str, comment: &str, options: &ReadOptions) -> Result<Self> {
        let sample = Sample::choose(text, options)?;
        let delimiter = sample.delimiter;
        let rows = &sample.rows;
        let pattern = Pattern::new(&sample, options);
        ensure!(!rows.is_empty(), "it has no rows");
        let is_numbered = is_numbering(&rows[0], rows.get(1));
        let first_data = (usize::from(is_numbered)..rows.len())
            .find(|&row| pattern.fits(&rows[row]))
            .unwrap_or(1);
        // Below a row of names alone, a row with some numbers is data with a stray word.
        let has_values = |row: usize| pattern.compare(&rows[row]).any(|(own, usual)| own == usual);
        let names_only = (0..first_data).rfind(|&row| !has_values(row));
        let is_header = |&row: &usize| {
            pattern
                .compare(&rows[row])
                .all(|(own, _)| own == Kind::Word)
        };
        let starts_with_damage =
            first_data == 1 && !is_numbered && has_values(0) && is_damaged_number(&rows[0][0]);
        let first_data = names_only
            .filter(is_header)
            .map_or(if starts_with_damage { 0 } else { first_data }, |row| {
                row + 1
            });
        let mut header_row = (0..first_data).rfind(|&row| pattern.is_named_by(&rows[row]));
        // Rows of missing values between the header and the first number are data.
        let is_blank =
            |row: &Vec<String>| row.iter().all(|cell| kind(cell, options) == Kind::Missing);
        let preamble = (0..first_data)
            .rfind(|&row| !is_blank(&rows[row]))
            .map_or(0, |row| row + 1);
        if let Some(row @ 1..) = header_row
            && pattern.is_named_by(&rows[row - 1])
            && rows[row - 1].len() == rows[row].len()
            && looks_like_units(&rows[row], &rows[row - 1])
        {
            header_row = Some(row - 1);
        }

        let data = &rows[preamble.min(rows.len())..];
        let mut header = header_row.map(|row| rows[row].clone());
        if header.is_none() && ![b' ', NO_DELIMITER].contains(&delimiter) {
            let names = Sample::new(comment, delimiter)?.rows.pop();
            header =
                names.filter(|names| names.len() == pattern.kinds.len() && !pattern.fits(names));
        }
        let usual_width = most_common(data.iter().rev().map(Vec::len)).unwrap_or(0);
        let data_width = data
            .iter()
            .map(|row| filled_width(row))
            .max()
            .unwrap_or(0)
            .min(usual_width);
        if let Some(names) = &mut header
            && names.len() + 1 == data_width
            && has_row_names(data, &pattern)
        {
            names.insert(0, String::new());
        }
        let width = header
            .as_deref()
            .map_or(usual_width, filled_width)
            .max(data_width.min(header.as_ref().map_or(0, Vec::len)))
            .max(1);
        let decimal = match options.decimal {
            Some(decimal) => decimal,
            None => decimal_mark(text, delimiter, preamble)?,
        };
        let last_value = pattern
            .kinds
            .iter()
            .rposition(|kind| matches!(kind, Kind::Number | Kind::Time));
        let least_width = if delimiter == b' ' {
            width
        } else {
            last_value.map_or(1, |last| last + 1).min(width)
        };
        Ok(Self {
            delimiter,
            decimal,
            header,
            preamble,
            width,
            least_width,
        })
    }

    pub fn describe(&self) -> String {
        let delimiter = match self.delimiter {
            b'\t' => "separated by tabs",
            b';' => "separated by semicolons",
            b'|' => "separated by bars",
            b',' => "separated by commas",
            b' ' => "separated by spaces",
            _ => "in one column",
        };
        let decimal = if self.decimal == Decimal::Comma {
            ", with decimal commas"
        } else {
            ""
        };
        format!(
            "text {delimiter}{decimal}, {} header",
            if self.header.is_some() {
                "with a"
            } else {
                "without a"
            }
        )
    }
}

/// R leaves the column of row names out of the header; and a date's time may be split off by its
/// space.
fn has_row_names(data: &[Vec<String>], pattern: &Pattern<'_>) -> bool {
    let counts = data
        .iter()
        .zip(1..)
        .all(|(row, number)| row[0] == number.to_string());
    counts
        || pattern
            .kinds
            .first()
            .is_some_and(|kind| matches!(kind, Kind::Word | Kind::Time))
            && pattern.kinds.get(1) == Some(&Kind::Time)
}

fn decimal_mark(text: &str, delimiter: u8, preamble: usize) -> Result<Decimal> {
    let has_no_comma = if delimiter == b',' {
        !text.contains('"')
    } else {
        !text.contains(',')
    };
    // Where commas are free to be decimal marks, points may group thousands.
    if has_no_comma && (delimiter != b';' || !text.contains('.')) {
        return Ok(Decimal::Point);
    }
    let mut rows = Rows::new(text, delimiter);
    let mut for_point = 0;
    let mut for_comma = 0;
    let mut unsure = None;
    let mut has_hundreds = Vec::new();
    for _ in 0..preamble {
        rows.advance()?;
    }
    while for_point + for_comma < VOTES && rows.advance()? {
        for (column, cell) in rows.cells().enumerate() {
            has_hundreds.resize(has_hundreds.len().max(column + 1), false);
            match evidence(cell) {
                Evidence::For(Decimal::Point) => for_point += 1,
                Evidence::For(Decimal::Comma) => for_comma += 1,
                Evidence::Either(mark) => {
                    _ = unsure.get_or_insert_with(|| (mark, rows.line(), column, cell.to_owned()))
                }
                Evidence::Nothing => {
                    has_hundreds[column] |=
                        cell.len() == 3 && cell.bytes().all(|byte| byte.is_ascii_digit())
                }
            }
        }
    }
    match unsure {
        _ if for_comma > for_point => Ok(Decimal::Comma),
        _ if for_point > 0 => Ok(Decimal::Point),
        None => Ok(Decimal::Point),
        Some((Decimal::Point, ..)) if delimiter != b';' => Ok(Decimal::Point),
        Some((_, _, column, _)) if delimiter == b',' && has_hundreds[column] => Ok(Decimal::Point),
        Some((mark, _, column, _)) if delimiter == b';' && !has_hundreds[column] => Ok(mark),
        Some((_, line, _, cell)) => {
            bail!(
                "the mark in {cell:?}, in line {line}, may be a decimal mark or group thousands; \
                 give --decimal point or --decimal comma"
            )
        }
    }
}
