//! Tables as time series: the one reader and the one calendar of resdag's command line, its Python
//! package and Rust programs.
//!
//! ```
//! use resdag::{BackendKind, Config};
//! use resdag_table::{Reader, Training};
//!
//! let text = "day,sales\n2024-01-04,4\n2024-01-05,5\n2024-01-08,6\n2024-01-09,7\n2024-01-11,9\n2024-01-12,10\n";
//! let engine = BackendKind::default().engine()?;
//! let config = Config::default();
//! let table = Reader::new(&config, &engine)?.parse("sales.csv", text.as_bytes())?;
//! let training = Training::new(&[table], &config)?;
//!
//! // The weekend is closed, and the Wednesday is a missing value.
//! let history = &training.data.members[0];
//! assert_eq!(history.series.len(), 7);
//! assert_eq!(history.timeline.as_ref().unwrap().label(7), "2024-01-15");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A [`Reader`] gives a [`Table`] of a file or a [`Frame`]. A table is judged only once it is known
//! which of its columns are used: by [`Training::new`] for a fit, or by [`Table::for_model`]. Each
//! gives a [`Dataset`], with a [`Timeline`] for each series. Nothing is printed: what was noticed
//! comes back as [`Notice`]s.
//!
//! The `xlsx` feature (default) reads spreadsheets, and the `parquet` feature Parquet files.

mod calendar;
mod codes;
mod error;
mod formats;
mod reader;
mod select;
mod summary;
mod table;
mod text;
mod time;
mod write;

pub use calendar::{Moment, Timeline};
pub use error::{Cause, Error, Notice, Result};
pub use formats::{Frame, npy};
pub use reader::{Reader, Spelling};
pub use select::{Data, Dataset, Following, Key, Placed, Targets, Training, indicator_parts};
pub use summary::{Summary, listed};
pub use table::Table;
pub use text::{ArrivingRow, ArrivingTable, decode, number};
pub use time::{Detail, Stamp};
pub use write::{Block, TableFormat, TextColumn, TimeLabels, WARM_UP, push_new_name};

/// Such as "1 row" and "2 rows".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
