//! Tables in and out.

mod select;
mod text;

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use resdag::Series;

pub use select::{for_fitting, for_model, future_for_model, targets_for_model};
pub use text::write_csv;

use crate::npy;

/// What was found in a column beside its numbers.
#[derive(Clone, Default)]
struct Notes {
    has_numbers: bool,
    /// The line and text of the first cell that is not a finite number.
    first_fault: Option<(u64, String)>,
}

/// A file as read, before any columns are chosen.
pub struct Table {
    label: String,
    /// NaN where a cell is not a number.
    series: Series,
    /// `None` for `.npy`, where every column is data.
    notes: Option<Vec<Notes>>,
}

impl Table {
    pub fn rows(&self) -> usize {
        self.series.len()
    }

    /// Reads `.npy` or delimited text from a file, or from standard input for `-`.
    pub fn read(path: &Path) -> Result<Self> {
        let is_stdin = path == Path::new("-");
        let label = if is_stdin { "standard input".to_owned() } else { path.display().to_string() };
        let read = || -> Result<(Series, Option<Vec<Notes>>)> {
            let mut bytes = Vec::new();
            if is_stdin {
                std::io::stdin().read_to_end(&mut bytes)?;
            } else {
                bytes = std::fs::read(path)?;
            }
            if !bytes.starts_with(npy::MAGIC) {
                let text = std::str::from_utf8(&bytes).context("it is neither .npy nor UTF-8 text")?;
                return text::parse(text).map(|(series, notes)| (series, Some(notes)));
            }
            let npy::Array { shape, values } = npy::read(&bytes)?;
            ensure!(!values.is_empty(), "its array is empty");
            Ok((Series::new(values, shape.get(1).copied().unwrap_or(1))?, None))
        };
        let (series, notes) = read().with_context(|| format!("cannot read {label}"))?;
        Ok(Self { label, series, notes })
    }
}
