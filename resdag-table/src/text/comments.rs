//! Tells comments from the rows that start with `#`.

use std::borrow::Cow;

use super::Layout;
use super::rows::count;
use crate::Reader;
use crate::error::Cause;

/// A spreadsheet's errors also start with the sign of a comment.
const ERRORS: [&str; 7] = ["N/A", "DIV/0", "VALUE!", "REF!", "NUM!", "NAME?", "NULL!"];

/// The text after the `#` that starts a line.
fn comment_in(line: &str) -> Option<&str> {
    let rest = line.trim_start().strip_prefix('#');
    rest.filter(|rest| !ERRORS.iter().any(|name| rest.starts_with(name)))
}

/// Whether a line starts with something like `#1`, which may be the name of a series.
fn may_be_a_name(line: &str) -> bool {
    comment_in(line).is_some_and(|rest| rest.starts_with(|c: char| !c.is_whitespace()))
}

/// Whether a row of a stream is a comment.
pub(super) fn is_comment(first_cell: &str, cells: usize, layout: &Layout) -> bool {
    let is_row = may_be_a_name(first_cell) && layout.starts_with_names && cells == layout.width;
    comment_in(first_cell).is_some() && !is_row
}

struct Stripped<'a> {
    /// The text with its comments emptied, and every line ended by a line feed.
    text: String,
    /// The last comment before the first row.
    heading: &'a str,
    /// Whether any line that starts with `#` was kept as a row.
    has_kept: bool,
}

/// `is_row` decides on each line that may start with a name, and is below the first row.
fn strip<'a>(text: &'a str, mut is_row: impl FnMut(&str) -> bool) -> Stripped<'a> {
    let mut stripped = Stripped {
        text: String::with_capacity(text.len()),
        heading: "",
        has_kept: false,
    };
    let mut has_rows = false;
    for line in text.lines().flat_map(|line| line.split('\r')) {
        match comment_in(line) {
            Some(comment) if !has_rows => stripped.heading = comment,
            Some(_) if !may_be_a_name(line) || !is_row(line) => {}
            comment => {
                stripped.has_kept |= comment.is_some();
                has_rows |= !line.trim().is_empty();
                stripped.text.push_str(line);
            }
        }
        stripped.text.push('\n');
    }
    stripped
}

/// A text without its comments.
pub(super) struct Uncommented<'a> {
    pub text: Cow<'a, str>,
    pub layout: Layout,
    /// The comments that have the shape of a row.
    pub likely_rows: usize,
}

/// A line such as `#1,10` is a row if it has the table's shape, and its first column holds names.
pub(super) fn uncomment<'a>(text: &'a str, reader: &Reader) -> Result<Uncommented<'a>, Cause> {
    let are_lines_plain = || text.split('\r').skip(1).all(|rest| rest.starts_with('\n'));
    if count(text, b'#') == 0 && (count(text, b'\r') == 0 || are_lines_plain()) {
        return Ok(Uncommented {
            text: text.into(),
            layout: Layout::find(text, "", reader)?,
            likely_rows: 0,
        });
    }
    let mut stripped = strip(text, |line| line.contains(|c: char| c.is_ascii_digit()));
    let mut likely_rows = 0;
    if stripped.has_kept {
        let trial = Layout::find(&stripped.text, stripped.heading, reader).ok();
        stripped = strip(text, |line| {
            let fitting = trial.as_ref().filter(|own| own.has_shape_of(line, 1));
            likely_rows += usize::from(fitting.is_some_and(|own| !own.starts_with_names));
            fitting.is_some_and(|own| own.starts_with_names)
        });
    }
    Ok(Uncommented {
        layout: Layout::find(&stripped.text, stripped.heading, reader)?,
        text: stripped.text.into(),
        likely_rows,
    })
}
