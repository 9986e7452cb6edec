//! A table's time: which columns hold it, and what they say.

mod columns;
mod finder;
mod forms;
mod read;
mod stamp;

pub(crate) use columns::TimeColumns;
pub(crate) use finder::{SURE_TIME_NAMES, Search};
pub(crate) use forms::looks_like_time;
pub use stamp::{Detail, Stamp};

/// The time of each of some rows.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Times {
    Numbers(Vec<f64>),
    Stamps(Vec<Stamp>),
}

impl Times {
    pub(crate) fn len(&self) -> usize {
        match self {
            Self::Numbers(numbers) => numbers.len(),
            Self::Stamps(stamps) => stamps.len(),
        }
    }

    pub(crate) fn of_rows(&self, rows: &[usize]) -> Self {
        match self {
            Self::Numbers(all) => Self::Numbers(rows.iter().map(|&row| all[row]).collect()),
            Self::Stamps(all) => Self::Stamps(rows.iter().map(|&row| all[row]).collect()),
        }
    }
}
