//! Splits text into rows and cells.

use std::borrow::Cow;
use std::io::Read;

use anyhow::Result;

/// Smaller pieces are not worth a thread.
const LEAST_PIECE: usize = 1 << 18;

/// The rows of a text that are not blank, nor a rule of dashes.
pub struct Rows<'a, R = &'a [u8]> {
    text: &'a str,
    reader: csv::Reader<R>,
    record: csv::StringRecord,
    is_padded: bool,
}

impl<'a> Rows<'a> {
    pub fn new(text: &'a str, delimiter: u8) -> Self {
        let mut builder = csv::ReaderBuilder::new();
        let reader = builder
            .delimiter(delimiter)
            .has_headers(false)
            .flexible(true)
            .from_reader(text.as_bytes());
        Self {
            text,
            reader,
            record: csv::StringRecord::new(),
            is_padded: delimiter == b' ',
        }
    }

    /// The text after this row, and the lines before that.
    pub fn rest(&self) -> (&'a str, u64) {
        (
            &self.text[self.reader.position().byte() as usize..],
            self.reader.position().line() - 1,
        )
    }
}

impl<R: Read> Rows<'_, R> {
    /// Rows that are returned as soon as their line ends. Lines end in line feeds.
    pub fn of_stream(stream: R, delimiter: u8) -> Self {
        let mut builder = csv::ReaderBuilder::new();
        builder
            .delimiter(delimiter)
            .has_headers(false)
            .flexible(true)
            .terminator(csv::Terminator::Any(b'\n'));
        Self {
            text: "",
            reader: builder.from_reader(stream),
            record: csv::StringRecord::new(),
            is_padded: delimiter == b' ',
        }
    }

    /// Moves to the next row, if there is one.
    pub fn advance(&mut self) -> Result<bool> {
        while self.reader.read_record(&mut self.record)? {
            let all = self.record.as_slice();
            // A lone `""` is how a file of one column leaves a value out.
            let is_quoted_gap = all.is_empty() && self.record.len() == 1;
            let is_rule = || all.contains("---") || all.contains("===") || all.trim().is_empty();
            if self.text.is_empty() && is_comment(all) {
                continue;
            }
            if is_quoted_gap || !(all.bytes().all(|byte| b"-=+|: \t".contains(&byte)) && is_rule())
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    #[inline]
    pub fn cells(&self) -> impl Iterator<Item = &str> {
        let keeps_empty = !self.is_padded || self.record.len() == 1;
        self.record
            .iter()
            .filter(move |cell| keeps_empty || !cell.is_empty())
            .map(|cell| {
                let is_tight = |byte: Option<&u8>| byte.is_none_or(|byte| byte.is_ascii_graphic());
                if is_tight(cell.as_bytes().first()) && is_tight(cell.as_bytes().last()) {
                    cell
                } else {
                    unquoted(cell.trim())
                }
            })
    }

    /// The line on which the row ends.
    pub fn line(&self) -> u64 {
        // The reader has passed the row's line ending only where that is a lone line feed.
        let end = self.reader.position();
        end.line()
            - u64::from(
                self.text
                    .as_bytes()
                    .get(..end.byte() as usize)
                    .is_none_or(|read| read.ends_with(b"\n")),
            )
    }
}

/// The reader leaves the quotes of a cell that follow a space.
fn unquoted(cell: &str) -> &str {
    cell.strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'))
        .unwrap_or(cell)
}

fn is_comment(line: &str) -> bool {
    // A spreadsheet's errors also start with this sign.
    let errors = ["N/A", "DIV/0", "VALUE!", "REF!", "NUM!", "NAME?", "NULL!"];
    line.trim_start()
        .strip_prefix('#')
        .is_some_and(|rest| !errors.iter().any(|name| rest.starts_with(name)))
}

/// The text with its comments emptied and every line ended by a line feed, and the last comment
/// before its first row.
pub fn without_comments(text: &str) -> (Cow<'_, str>, &str) {
    let has_lone_returns =
        text.contains('\r') && text.split('\r').skip(1).any(|rest| !rest.starts_with('\n'));
    if !has_lone_returns && !text.contains('#') {
        return (text.into(), "");
    }
    let mut kept = String::with_capacity(text.len());
    let mut last = "";
    let mut has_rows = false;
    for line in text.lines().flat_map(|line| line.split('\r')) {
        match line
            .trim_start()
            .strip_prefix('#')
            .filter(|_| is_comment(line))
        {
            Some(comment) if !has_rows => last = comment,
            Some(_) => {}
            None => {
                has_rows |= !line.trim().is_empty();
                kept.push_str(line);
            }
        }
        kept.push('\n');
    }
    (kept.into(), last)
}

pub fn count(text: &str, byte: u8) -> usize {
    // Sums that fit in a byte vectorise.
    text.as_bytes()
        .chunks(255)
        .map(|chunk| usize::from(chunk.iter().map(|&own| u8::from(own == byte)).sum::<u8>()))
        .sum()
}

/// Up to `most` runs of whole rows, each with the lines before it.
pub fn pieces((mut text, mut lines): (&str, u64), most: usize) -> Vec<(&str, u64)> {
    let length = text.len().div_ceil(most).max(LEAST_PIECE);
    let mut pieces = Vec::new();
    while let Some(end) = text
        .as_bytes()
        .iter()
        .skip(length)
        .position(|&byte| byte == b'\n')
    {
        let (piece, rest) = text.split_at(length + end + 1);
        if !count(piece, b'"').is_multiple_of(2) {
            break;
        }
        pieces.push((piece, lines));
        (text, lines) = (rest, lines + count(piece, b'\n') as u64);
    }
    pieces.push((text, lines));
    pieces
}
