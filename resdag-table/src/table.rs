//! A table as read, before any of its columns are chosen.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use jiff::tz::TimeZone;
use resdag::{Column, Series};

use crate::reader::Wanted;
use crate::text::{Layout, Words};
use crate::{Notice, Reader, Result, Stamp};

/// The cells of a file or a frame, in their own order.
pub struct Table {
    pub(crate) reader: Reader,
    /// What messages call the table.
    pub(crate) label: String,
    /// The table's format, in words.
    pub(crate) format: String,
    /// The numbers, with NaN in every other cell.
    pub(crate) cells: Series,
    /// What each column holds beside numbers. An array, whose columns are all data, has none.
    pub(crate) contents: Vec<Content>,
    /// Each column's name, which is made up if it has none.
    pub(crate) names: Vec<String>,
    pub(crate) has_names: bool,
    /// The columns that label the rows, as pandas' index does.
    pub(crate) index: Vec<usize>,
    /// An index column without a name of its own.
    pub(crate) unnamed_index: Option<usize>,
    /// Whether the index is known to be one, and so is never data.
    pub(crate) is_frame: bool,
    /// The last columns before a frame's index, if they were given as the targets of the others.
    pub(crate) own_targets: Vec<usize>,
    /// The zone that a frame gives its times.
    pub(crate) zone: Option<TimeZone>,
    /// More times of a frame's calendar, if it comes with any.
    pub(crate) usual_times: Vec<Stamp>,
    /// How a text is written.
    pub(crate) layout: Option<Layout>,
    /// The line of each row of a text.
    pub(crate) lines: Arc<Vec<u64>>,
    /// The first line between two rows that has only empty cells.
    pub(crate) empty_line: Option<u64>,
    /// Whether the cells are a file that is mapped into memory, and that ranks share.
    pub(crate) is_mapped: bool,
    pub(crate) notices: Vec<Notice>,
    /// The column of each name, or `None` if several have it.
    by_name: OnceLock<HashMap<String, Option<usize>>>,
}

#[derive(Clone, Default)]
pub(crate) struct Content {
    /// Whether the column is data unless it is given another role.
    pub is_numeric: bool,
    pub words: Words,
    /// One for each row, if the column came as times and not as text.
    pub stamps: Vec<Option<Stamp>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Cell<'a> {
    Empty,
    /// The bits of an `f64`, which unlike the number can be hashed.
    Number(u64),
    Word(&'a str),
    Stamp(Stamp),
}

impl<'a> Cell<'a> {
    pub(crate) fn number(self) -> Option<f64> {
        match self {
            Self::Number(bits) => Some(f64::from_bits(bits)),
            _ => None,
        }
    }

    pub(crate) fn text(self) -> Cow<'a, str> {
        match self {
            Self::Empty => "".into(),
            Self::Number(bits) => f64::from_bits(bits).to_string().into(),
            Self::Word(word) => word.into(),
            Self::Stamp(stamp) => stamp.to_string().into(),
        }
    }

    /// As much of the text as a message shows.
    pub(crate) fn excerpt(self) -> String {
        excerpt(&self.text())
    }
}

/// As much of a text as a message shows.
pub(crate) fn excerpt(text: &str) -> String {
    const SHOWN_LETTERS: usize = 40;
    text.chars().take(SHOWN_LETTERS).collect()
}

impl Table {
    /// A table of numbers alone, under their names if they have any.
    pub(crate) fn new(reader: &Reader, label: &str, format: &str, cells: Series) -> Self {
        Self {
            reader: reader.clone(),
            label: label.into(),
            format: format.into(),
            contents: Vec::new(),
            names: cells.names(),
            has_names: cells.has_names(),
            cells,
            index: Vec::new(),
            unnamed_index: None,
            is_frame: false,
            own_targets: Vec::new(),
            zone: None,
            usual_times: Vec::new(),
            layout: None,
            lines: Arc::default(),
            empty_line: None,
            is_mapped: false,
            notices: Vec::new(),
            by_name: OnceLock::new(),
        }
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.cells.len()
    }

    pub(crate) fn width(&self) -> usize {
        self.cells.width()
    }

    /// All rows, or of a mapped file this rank's, since it should read no others.
    pub(crate) fn rows_to_check(&self) -> Range<usize> {
        let ranks = self.reader.engine.ranks();
        match self.is_mapped {
            true => ranks.share_of(ranks.rank(), self.rows()),
            false => 0..self.rows(),
        }
    }

    pub(crate) fn is_array(&self) -> bool {
        self.contents.is_empty()
    }

    /// Whether it is an array that no option reads a time or a series from.
    pub(crate) fn is_plain(&self) -> bool {
        let reader = &self.reader;
        let options = [
            &reader.time_columns,
            &reader.series_columns,
            &reader.label_column,
        ];
        self.is_array() && options.iter().all(|wanted| wanted.columns.is_empty())
    }

    /// Every column, those of the index first.
    pub(crate) fn index_first(&self) -> impl Iterator<Item = usize> {
        let others = (0..self.width()).filter(|column| !self.index.contains(column));
        self.index.iter().copied().chain(others)
    }

    pub(crate) fn is_frame_index(&self, column: usize) -> bool {
        self.is_frame && self.index.contains(&column)
    }

    pub(crate) fn is_numeric(&self, column: usize) -> bool {
        self.contents.get(column).is_none_or(|own| own.is_numeric)
    }

    /// Whether the column is true and false, which are 1 and 0.
    pub(crate) fn is_flag(&self, column: usize) -> bool {
        !self.is_numeric(column)
            && self.words(column).next().is_none()
            && self.cells.column(column).any(|value| !value.is_nan())
    }

    pub(crate) fn value(&self, row: usize, column: usize) -> f64 {
        self.cells.values()[row * self.width() + column]
    }

    /// The cells of a column that are text and not missing, each with its row.
    pub(crate) fn words(&self, column: usize) -> impl Iterator<Item = (usize, &str)> + Clone {
        let content = self.contents.get(column).into_iter();
        content.flat_map(|content| content.words.iter())
    }

    pub(crate) fn stamps(&self, column: usize) -> &[Option<Stamp>] {
        self.contents.get(column).map_or(&[], |own| &own.stamps)
    }

    pub(crate) fn has_stamps(&self, column: usize) -> bool {
        !self.stamps(column).is_empty()
    }

    pub(crate) fn cell(&self, row: usize, column: usize) -> Cell<'_> {
        if let Some(content) = self.contents.get(column) {
            if let Some(word) = content.words.get(row) {
                return Cell::Word(word);
            }
            if let Some(&Some(stamp)) = content.stamps.get(row) {
                return Cell::Stamp(stamp);
            }
        }
        match self.value(row, column) {
            value if value.is_nan() => Cell::Empty,
            value => Cell::Number(value.to_bits()),
        }
    }

    /// Where a row is.
    pub(crate) fn line(&self, row: usize) -> String {
        match self.lines.get(row) {
            Some(line) => format!("line {line}"),
            None => format!("row {}", row + 1),
        }
    }

    /// Where a cell is, to start a message.
    pub(crate) fn place(&self, row: usize, column: usize) -> String {
        let column = if self.is_frame_index(column) {
            "the index".into()
        } else {
            format!("column {} ({})", column + 1, self.names[column])
        };
        format!("{}, {}, {column}", self.label, self.line(row))
    }

    pub(crate) fn names_at(&self, columns: &[usize]) -> Vec<String> {
        let names = columns.iter().map(|&column| self.names[column].clone());
        names.collect()
    }

    /// A name may differ in case if that leaves no doubt, and a number beyond the last column is a
    /// name.
    pub(crate) fn find(&self, column: &Column) -> Result<usize> {
        let by_name = self.by_name.get_or_init(|| {
            let mut columns = HashMap::new();
            for (column, name) in self.names.iter().enumerate() {
                let entry = columns.entry(name.clone());
                entry.and_modify(|own| *own = None).or_insert(Some(column));
            }
            columns
        });
        let loose_name = match column {
            Column::Name(name) if let Some(&Some(found)) = by_name.get(name) => return Ok(found),
            Column::Name(name) => name.to_lowercase(),
            Column::Number(number) => number.to_string(),
        };
        let found = column.find(&self.names, &self.label).or_else(|error| {
            let names = Vec::from_iter(self.names.iter().map(|name| name.to_lowercase()));
            Column::Name(loose_name).find(&names, "").map_err(|_| error)
        });
        Ok(found?)
    }

    pub(crate) fn find_all(&self, columns: &[Column]) -> Result<Vec<usize>> {
        columns.iter().map(|column| self.find(column)).collect()
    }

    /// The columns of an option. There are none if one that is only remembered is not there.
    pub(crate) fn find_wanted(&self, wanted: &Wanted) -> Result<Vec<usize>> {
        match self.find_all(&wanted.columns) {
            Err(_) if wanted.is_remembered => Ok(Vec::new()),
            found => found,
        }
    }
}
