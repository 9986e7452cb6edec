//! Tables in and out. A file is first read whole, and judged only once it is known which columns
//! are used.

mod cell;
mod codes;
mod feed;
mod layout;
mod long;
mod mapped;
mod options;
mod rows;
mod select;
mod summary;
mod text;
mod time;
mod write;

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use resdag::{Engine, Series};

pub use cell::number;
pub use feed::ArrivingTable;
pub use mapped::map;
pub use options::{ColumnOptions, ReadOptions};
pub use select::{Data, for_fitting, for_model, future_for_model, targets_for_model};
pub use summary::{Summary, listed};
use text::Text;
pub use time::Timeline;
pub use write::{Block, TimeLabels, header, push_values, write_csv};

use crate::output::say;
use crate::{npy, text_file};

/// A file as read, before any columns are chosen.
pub struct Table {
    label: String,
    /// The cells in the file's order, with NaN where a cell is not a number.
    cells: Series,
    /// `None` for `.npy`, where every column is data.
    text: Option<Text>,
    options: ReadOptions,
}

/// The name by which messages call a file, and its bytes. `-` is standard input.
pub fn read_bytes(path: &Path, engine: &Engine) -> Result<(String, Vec<u8>)> {
    let is_stdin = path == Path::new("-");
    let label = if is_stdin {
        "standard input".to_owned()
    } else {
        path.display().to_string()
    };
    let read = || -> Result<Vec<u8>> {
        ensure!(
            !is_stdin || engine.ranks().size() == 1,
            "only one rank has it; give a file"
        );
        if !is_stdin {
            engine.check_memory("the file", path.metadata()?.len() as f64)?;
            return Ok(std::fs::read(path)?);
        }
        let mut bytes = Vec::new();
        std::io::stdin().read_to_end(&mut bytes)?;
        Ok(bytes)
    };
    let bytes = read().with_context(|| format!("cannot read {label}"))?;
    Ok((label, bytes))
}

impl Table {
    /// Reads `.npy` or delimited text from a file, or from standard input for `-`.
    pub fn read(path: &Path, options: &ReadOptions, engine: &Engine) -> Result<Self> {
        let (label, bytes) = read_bytes(path, engine)?;
        Self::parse(label, &bytes, options, engine)
    }

    pub fn parse(
        label: String,
        bytes: &[u8],
        options: &ReadOptions,
        engine: &Engine,
    ) -> Result<Self> {
        let parse = || -> Result<(Series, Option<Text>)> {
            if bytes.starts_with(npy::MAGIC) {
                let npy::Array { shape, mut values } = npy::read(bytes, engine)?;
                ensure!(!values.is_empty(), "its array is empty");
                codes::blank(&mut values, &options.missing);
                return Ok((
                    Series::shared(values, shape.get(1).copied().unwrap_or(1))?,
                    None,
                ));
            }
            let (text, is_lossy) = text_file::decode(bytes);
            ensure!(
                !text.contains('\0'),
                "it is neither .npy nor text; save or unpack it as CSV"
            );
            if is_lossy {
                say(format_args!(
                    "warning: {label} is not UTF-8, so its letters beyond ASCII are shown as \u{fffd}"
                ));
            }
            text::parse(&text, options, engine).map(|(cells, text)| (cells, Some(text)))
        };
        let (cells, text) = parse().with_context(|| format!("cannot read {label}"))?;
        Ok(Self {
            label,
            cells,
            text,
            options: options.clone(),
        })
    }

    pub fn rows(&self) -> usize {
        self.cells.len()
    }

    fn value(&self, row: usize, column: usize) -> f64 {
        self.cells.values()[row * self.cells.width() + column]
    }

    fn is_numeric(&self, column: usize) -> bool {
        self.text
            .as_ref()
            .is_none_or(|text| text.columns[column].is_numeric)
    }

    /// The cells of a column that are neither numbers nor missing, each with its row.
    fn words(&self, column: usize) -> impl Iterator<Item = (usize, &str)> {
        self.text
            .iter()
            .flat_map(move |text| text.columns[column].words())
    }

    /// Where a row is in the file.
    fn line(&self, row: usize) -> String {
        self.text.as_ref().map_or_else(
            || format!("row {}", row + 1),
            |text| format!("line {}", text.lines[row]),
        )
    }

    /// Where a cell is, to start a message.
    fn place(&self, row: usize, column: usize) -> String {
        format!(
            "{}, {}, column {} ({})",
            self.label,
            self.line(row),
            column + 1,
            self.cells.names()[column]
        )
    }
}
