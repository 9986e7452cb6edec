//! Reads the cells of a text, in pieces that threads share.

use super::rows::{Lines, Rows, count};
use super::{Layout, Meaning, Words};
use crate::error::Cause;
use crate::{Reader, counted};

/// Smaller pieces are not worth a thread.
const LEAST_PIECE: usize = 1 << 18;

/// The cells of a run of rows.
#[derive(Default)]
pub(super) struct Piece {
    /// Row after row, with NaN for what is no number.
    pub values: Vec<f64>,
    /// For each column.
    pub words: Vec<Words>,
    /// The line of each row.
    pub lines: Vec<u64>,
    /// The first line among the rows that has only empty cells.
    pub empty_line: Option<u64>,
    /// Whether the text ends inside quotes.
    is_open: bool,
}

impl Piece {
    fn read(
        lines: Lines<'_>,
        layout: &Layout,
        meanings: &[Meaning],
        reader: &Reader,
    ) -> Result<Self, Cause> {
        let width = layout.width;
        let has_quotes = count(lines.text, b'"') > 0;
        let mut rows = Rows::new(lines.text, layout.delimiter, reader);
        let mut piece = Self {
            words: vec![Words::default(); width],
            ..Self::default()
        };
        while rows.advance()? {
            let row = piece.lines.len();
            let line = lines.before + rows.line();
            if has_quotes && rows.content().contains('\n') {
                refuse_swallowed_rows(rows.source(), line, layout)?;
            }
            piece.is_open = has_quotes && rows.content().ends_with('\n');
            let mut cells = rows.cells();
            for ((words, &meaning), cell) in piece.words.iter_mut().zip(meanings).zip(&mut cells) {
                let value = reader.read_cell(cell, row, meaning, layout.decimal, words);
                piece.values.push(value);
            }
            let surplus = cells.zip(1..).filter(|(cell, _)| !cell.is_empty()).last();
            let found = piece.values.len() - row * width + surplus.map_or(0, |(_, count)| count);
            if !(layout.least_width..=width).contains(&found) {
                let shown = String::from_iter(rows.source().chars().take(40));
                let found = counted(found, "cell");
                let width = counted(width, "column");
                return Err(format!(
                    "line {line} ({shown:?}) has {found}, but the table has {width}"
                )
                .into());
            }
            piece.values.resize((row + 1) * width, f64::NAN);
            piece.lines.push(line);
        }
        piece.empty_line = rows.empty_line.map(|line| lines.before + line);
        Ok(piece)
    }

    fn followed_by(mut self, later: Self) -> Self {
        for (own, later) in self.words.iter_mut().zip(&later.words) {
            own.append(later, self.lines.len());
        }
        self.values.extend(later.values);
        self.lines.extend(later.lines);
        self.empty_line = self.empty_line.or(later.empty_line);
        self
    }
}

/// Fails if the quotes of a row that has several lines take in what looks like another row.
fn refuse_swallowed_rows(source: &str, last_line: u64, layout: &Layout) -> Result<(), Cause> {
    let lines = Vec::from_iter(source.lines());
    // The text of a real cell may end in the cells that follow it, but its first line lacks them.
    let rows = lines.iter().filter(|line| layout.has_shape_of(line, 0));
    if rows.count() < 2 {
        return Ok(());
    }
    let line = (last_line + 1).saturating_sub(lines.len() as u64);
    Err(format!(
        "a quote in line {line} takes in the rows after it; remove it, or write it as \"\"\"\""
    )
    .into())
}

/// Up to `most` runs of whole lines.
fn split(mut rest: Lines<'_>, most: usize) -> Vec<Lines<'_>> {
    let length = rest.text.len().div_ceil(most).max(LEAST_PIECE);
    let mut pieces = Vec::new();
    while let Some(end) = rest
        .text
        .bytes()
        .skip(length)
        .position(|byte| byte == b'\n')
    {
        let (text, after) = rest.text.split_at(length + end + 1);
        pieces.push(Lines { text, ..rest });
        rest = Lines {
            text: after,
            before: rest.before + count(text, b'\n') as u64,
        };
    }
    pieces.push(rest);
    pieces
}

/// The cells of the rows after the preamble.
pub(super) fn read(
    text: &str,
    layout: &Layout,
    meanings: &[Meaning],
    reader: &Reader,
) -> Result<Piece, Cause> {
    let mut rows = Rows::new(text, layout.delimiter, reader);
    rows.skip(layout.preamble)?;
    let read = |lines| Piece::read(lines, layout, meanings, reader);
    let engine = &reader.engine;
    let mut pieces = engine.map(split(rows.rest(), engine.threads()), |lines, _| read(lines));
    let is_doubtful =
        |piece: &Result<Piece, Cause>| piece.as_ref().ok().is_none_or(|own| own.is_open);
    // A cut inside quotes spoils the pieces on both sides of it.
    if pieces.len() > 1 && pieces.iter().any(is_doubtful) && text.contains('"') {
        pieces.clear();
        pieces.push(read(rows.rest()));
    }
    let pieces = pieces.into_iter().collect::<Result<Vec<_>, _>>()?;
    let mut whole = pieces
        .into_iter()
        .reduce(Piece::followed_by)
        .unwrap_or_default();
    let (Some(first), Some(last)) = (whole.lines.first(), whole.lines.last()) else {
        return Err("it has a header but no rows".into());
    };
    whole.empty_line = whole.empty_line.filter(|line| first < line && line < last);
    Ok(whole)
}
