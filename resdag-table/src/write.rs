//! Writes tables.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;
use resdag::Series;

use crate::{Key, Timeline, npy};

/// A spreadsheet takes a cell that starts with one of these for a formula, unless an apostrophe
/// comes first.
pub(crate) const FORMULA_STARTS: [char; 6] = ['=', '+', '-', '@', '\t', '\r'];

/// The name of the column that marks the rows of a warm-up.
pub const WARM_UP: &str = "warm_up";

/// Adds a column's name to a header, with underscores after it if the data already has that name.
pub fn push_new_name(header: &mut Vec<String>, name: &str) {
    let mut name = name.to_owned();
    while header.contains(&name) {
        name.push('_');
    }
    header.push(name);
}

/// The times of a block's rows.
pub struct TimeLabels<'a> {
    /// The timeline that has them.
    pub timeline: &'a Timeline,
    /// For each row of the block, its row in the timeline.
    pub rows: Vec<usize>,
}

/// A column of text in a block.
pub struct TextColumn<'a> {
    /// Its header.
    pub name: &'a str,
    /// A cell for each row of the block.
    pub cells: Vec<&'a str>,
}

/// The rows of one series, and what comes before their values.
pub struct Block<'a> {
    /// The values.
    pub series: &'a Series,
    /// The series' key, if it is one of a long table's.
    pub key: Option<&'a Key>,
    /// The time of each row.
    pub times: Option<TimeLabels<'a>>,
    /// Text for each row, such as its class.
    pub text: Option<TextColumn<'a>>,
    /// How many of the first rows are a warm-up. If this is given, a last column marks them.
    pub warm_up: Option<usize>,
}

impl<'a> From<&'a Series> for Block<'a> {
    fn from(series: &'a Series) -> Self {
        Self {
            series,
            key: None,
            times: None,
            text: None,
            warm_up: None,
        }
    }
}

/// How a table is written. The default is CSV.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TableFormat {
    has_tabs: bool,
    is_array: bool,
    is_packed: bool,
}

impl TableFormat {
    /// The suffixes of the formats that tables are written in.
    pub const SUFFIXES: [&str; 4] = ["csv", "tsv", "npy", "gz"];

    /// The format that a file's name asks for: `.npy`, `.tsv` or else CSV, and gzip after `.gz`.
    pub fn of(path: &Path) -> Self {
        let name = path.to_string_lossy().to_lowercase();
        let unpacked = name.strip_suffix(".gz").unwrap_or(&name);
        Self {
            has_tabs: unpacked.ends_with(".tsv"),
            is_array: unpacked.ends_with(".npy"),
            is_packed: unpacked.len() < name.len(),
        }
    }

    /// Whether it holds numbers alone.
    pub fn is_array(self) -> bool {
        self.is_array
    }

    fn delimiter(self) -> char {
        if self.has_tabs { '\t' } else { ',' }
    }

    /// Appends a cell that every reader takes for this text, and the delimiter.
    pub fn push_text(self, line: &mut String, text: &str) {
        let is_formula =
            text.starts_with(FORMULA_STARTS) && !text.parse().is_ok_and(f64::is_finite);
        let guard = if is_formula { "'" } else { "" };
        if text.is_empty() || text.contains([self.delimiter(), '"', '\n', '\r', '#']) {
            line.extend(["\"", guard, &text.replace('"', "\"\""), "\""]);
        } else {
            line.extend([guard, text]);
        }
        line.push(self.delimiter());
    }

    /// A line of text cells.
    pub fn line(self, cells: impl IntoIterator<Item = impl AsRef<str>>) -> String {
        let mut line = String::new();
        for cell in cells {
            self.push_text(&mut line, cell.as_ref());
        }
        line.pop();
        line + "\n"
    }

    /// Appends the values, with the fewest digits that read back exactly, and ends the line.
    pub fn push_values(self, line: &mut String, values: &[f64]) {
        let mut digits = ryu::Buffer::new();
        for &value in values {
            line.push_str(digits.format(value));
            line.push(self.delimiter());
        }
        line.pop();
        line.push('\n');
    }

    /// Adds 1 or 0 to a line that has ended.
    pub fn push_mark(self, line: &mut String, is_marked: bool) {
        line.pop();
        line.extend([self.delimiter(), if is_marked { '1' } else { '0' }, '\n']);
    }

    /// Passes on what `write` writes, through gzip if the format asks for it.
    ///
    /// # Errors
    /// Those of `write` and `out`.
    pub fn pack(
        self,
        out: &mut dyn Write,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<()> {
        if !self.is_packed {
            return write(out);
        }
        let mut packer = BufWriter::new(GzEncoder::new(out, Compression::fast()));
        write(&mut packer)?;
        packer.into_inner()?.finish().map(drop)
    }

    /// Writes a header and the blocks' rows, or as an array, their values alone.
    ///
    /// # Errors
    /// Those of `out`.
    pub fn write(self, out: &mut dyn Write, blocks: &[Block<'_>]) -> io::Result<()> {
        let Some(first) = blocks.first() else {
            return Ok(());
        };
        if !self.is_array {
            return self.pack(out, |out| self.write_text(out, first, blocks));
        }
        let rows = blocks.iter().map(|block| block.series.len()).sum();
        let values = blocks.iter().flat_map(|block| block.series.values());
        self.pack(out, |out| {
            npy::write(out, &[rows, first.series.width()], values)
        })
    }

    fn write_text(
        self,
        out: &mut dyn Write,
        first: &Block<'_>,
        blocks: &[Block<'_>],
    ) -> io::Result<()> {
        let key_names = first.key.iter().flat_map(|key| key.columns.iter());
        let time_name = blocks
            .iter()
            .find_map(|block| Some(&block.times.as_ref()?.timeline.name));
        let text_name = first.text.as_ref().map(|text| text.name.to_owned());
        let names = first.series.names();
        let header = key_names.chain(time_name).chain(&text_name).chain(&names);
        let mut header = Vec::from_iter(header.cloned());
        if first.warm_up.is_some() {
            push_new_name(&mut header, WARM_UP);
        }
        out.write_all(self.line(header).as_bytes())?;

        let mut line = String::new();
        for Block {
            series,
            key,
            times,
            text,
            warm_up,
        } in blocks
        {
            let mut start = String::new();
            for cell in key.iter().flat_map(|key| &key.cells) {
                self.push_text(&mut start, cell);
            }
            for (index, row) in series.rows().enumerate() {
                line.clone_from(&start);
                if let Some(TimeLabels { timeline, rows }) = times {
                    line += &timeline.label(rows[index]);
                }
                line.extend(time_name.map(|_| self.delimiter()));
                if let Some(text) = text {
                    self.push_text(&mut line, text.cells[index]);
                }
                self.push_values(&mut line, row);
                if let Some(rows) = *warm_up {
                    self.push_mark(&mut line, index < rows);
                }
                out.write_all(line.as_bytes())?;
            }
        }
        Ok(())
    }
}
