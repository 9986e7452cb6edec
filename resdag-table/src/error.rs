//! Refusals, and what is noticed without one.

use std::fmt;

/// A result whose error is this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why some bytes are not in the format that they seem to be in.
pub type Cause = Box<dyn std::error::Error + Send + Sync>;

/// Why a table was refused.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file that cannot be opened, or is no table.
    #[error("cannot read {table}: {cause}")]
    Unreadable {
        /// The file.
        table: String,
        /// What is wrong with the file.
        cause: Cause,
    },
    /// Cells that make no series, or could make several.
    #[error("{place}: {fault}")]
    Content {
        /// The table, and the line and the column if the fault has one.
        place: String,
        /// What is wrong there, and what would mend it.
        fault: String,
    },
    /// Options that are wrong as given.
    #[error("{0}")]
    Usage(String),
    /// A column that is not there, too little memory, or a fit that failed.
    #[error(transparent)]
    Library(#[from] resdag::Error),
}

impl Error {
    pub(crate) fn at(place: impl Into<String>, fault: impl Into<String>) -> Self {
        Self::Content {
            place: place.into(),
            fault: fault.into(),
        }
    }
}

impl From<resdag::core::Error> for Error {
    fn from(error: resdag::core::Error) -> Self {
        Self::Library(error.into())
    }
}

/// Something that the user may want to know of how a table was read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Notice {
    /// What was used and skipped.
    Outline(String),
    /// Something that was changed, or taken on trust.
    Warning(String),
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Outline(text) => f.write_str(text),
            Self::Warning(text) => write!(f, "warning: {text}"),
        }
    }
}
