//! Splits text into rows and cells.

use std::io::{Cursor, Read, SeekFrom};

use crate::Reader;

/// The rows of a text that are not blank, nor a rule of dashes.
pub(super) struct Rows<'a, R = &'a [u8]> {
    /// The whole text, or nothing for a stream.
    text: &'a str,
    reader: csv::Reader<R>,
    record: csv::StringRecord,
    is_padded: bool,
    /// Whether the user marks missing values with the dashes that rules are made of.
    keeps_dashes: bool,
    /// The first line with several cells that are all empty.
    pub empty_line: Option<u64>,
}

/// Some whole lines of a text.
#[derive(Clone, Copy)]
pub(super) struct Lines<'a> {
    pub text: &'a str,
    /// How many lines come before these.
    pub before: u64,
}

/// Whether a byte is one that blank rows and rules are made of.
fn is_filler(byte: u8) -> bool {
    matches!(
        byte,
        b'-' | b'=' | b'+' | b'|' | b':' | b' ' | b'\t' | b'\r'
    )
}

fn is_rule(cell: &str) -> bool {
    cell.contains("---") || cell.contains("===")
}

impl<'a> Rows<'a> {
    pub(super) fn new(text: &'a str, delimiter: u8, reader: &Reader) -> Self {
        Self {
            text,
            ..Self::with_ends(text.as_bytes(), delimiter, csv::Terminator::CRLF, reader)
        }
    }

    /// The text after this row.
    pub(super) fn rest(&self) -> Lines<'a> {
        let position = self.reader.position();
        Lines {
            text: &self.text[position.byte() as usize..],
            before: position.line() - 1,
        }
    }

    /// This row as it is written.
    pub(super) fn source(&self) -> &'a str {
        let start = self.record.position().map_or(0, csv::Position::byte);
        let end = self.reader.position().byte();
        self.text[start as usize..end as usize].trim_matches(['\r', '\n'])
    }
}

impl Rows<'_, Cursor<Vec<u8>>> {
    /// Rows that are given line by line, so that a stray quote cannot reach into the next.
    pub(super) fn of_single_lines(delimiter: u8, reader: &Reader) -> Self {
        Self::with_ends(
            Cursor::default(),
            delimiter,
            csv::Terminator::Any(b'\n'),
            reader,
        )
    }

    /// Moves to the row of this line, if it has one.
    pub(super) fn take_line(&mut self, line: &[u8]) -> csv::Result<bool> {
        line.clone_into(self.reader.get_mut().get_mut());
        self.reader
            .seek_raw(SeekFrom::Start(0), csv::Position::new())?;
        self.advance()
    }
}

impl<R: Read> Rows<'_, R> {
    fn with_ends(source: R, delimiter: u8, ends: csv::Terminator, reader: &Reader) -> Self {
        let mut builder = csv::ReaderBuilder::new();
        builder.delimiter(delimiter).terminator(ends);
        Self {
            text: "",
            reader: builder
                .has_headers(false)
                .flexible(true)
                .from_reader(source),
            record: csv::StringRecord::new(),
            is_padded: delimiter == b' ',
            keeps_dashes: reader.missing.iter().any(|code| is_rule(code)),
            empty_line: None,
        }
    }

    /// Moves to the next row, if there is one.
    pub(super) fn advance(&mut self) -> csv::Result<bool> {
        while self.reader.read_record(&mut self.record)? {
            let all = self.record.as_slice();
            // A lone `""` is how a table of one column leaves a value out.
            let is_quoted_gap = all.is_empty() && self.record.len() == 1;
            if is_quoted_gap || !all.bytes().all(is_filler) {
                return Ok(true);
            }
            if !all.trim().is_empty() {
                if self.keeps_dashes || !self.record.iter().any(is_rule) {
                    return Ok(true);
                }
            } else if self.record.len() > 1 && !self.is_padded && self.empty_line.is_none() {
                self.empty_line = Some(self.line());
            }
        }
        Ok(false)
    }

    pub(super) fn skip(&mut self, rows: usize) -> csv::Result<()> {
        (0..rows).try_for_each(|_| self.advance().map(drop))
    }

    #[inline]
    pub(super) fn cells(&self) -> impl Iterator<Item = &str> {
        let keeps_empty = !self.is_padded || self.record.len() == 1;
        let kept = self.record.iter();
        let kept = kept.filter(move |cell| keeps_empty || !cell.is_empty());
        kept.map(|cell| {
            let is_tight = |byte: Option<&u8>| byte.is_none_or(u8::is_ascii_graphic);
            if is_tight(cell.as_bytes().first()) && is_tight(cell.as_bytes().last()) {
                cell
            } else {
                unquoted(cell.trim())
            }
        })
    }

    /// The cells, end to end.
    pub(super) fn content(&self) -> &str {
        self.record.as_slice()
    }

    /// The line on which the row ends.
    pub(super) fn line(&self) -> u64 {
        // The reader has passed the row's line ending only where that is a lone line feed.
        let end = self.reader.position();
        let read = self.text.as_bytes().get(..end.byte() as usize);
        end.line() - u64::from(read.is_none_or(|read| read.ends_with(b"\n")))
    }
}

/// The reader leaves the quotes of a cell that follow a space.
fn unquoted(cell: &str) -> &str {
    cell.strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'))
        .unwrap_or(cell)
}

pub(super) fn count(text: &str, byte: u8) -> usize {
    // Sums that fit in a byte vectorise.
    let in_chunk = |chunk: &[u8]| chunk.iter().map(|&own| u8::from(own == byte)).sum::<u8>();
    let chunks = text.as_bytes().chunks(255);
    chunks.map(|chunk| usize::from(in_chunk(chunk))).sum()
}
