use std::path::PathBuf;

use super::{BackendKind, Series};

/// A result whose error is this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

const CURE_FOR_NO_MPI: &str = if cfg!(feature = "mpi") {
    "use the launcher of the MPI that it was built with"
} else {
    "build with `--features mpi`"
};

fn plural(count: usize) -> &'static str {
    if count == 1 { "" } else { "s" }
}

/// Why a request was refused or failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An option out of range, sizes that disagree, too little memory, or a numerical failure.
    #[error(transparent)]
    Core(#[from] resdag_core::Error),
    /// An option that would have no effect.
    #[error("{option} does not apply {reason}")]
    Inapplicable {
        /// The option's name.
        option: &'static str,
        /// Why not.
        reason: String,
    },
    /// A fault in one node of a graph.
    #[error("node {name:?}: {cause}")]
    Node {
        /// The node.
        name: String,
        /// What is wrong with the node.
        cause: Box<Error>,
    },
    /// A model that holds the user's code.
    #[error(
        "the model cannot be saved, because node {node:?} is code, and a file holds only weights and formulas"
    )]
    Unsavable {
        /// The node.
        node: String,
    },
    /// A trial log that a search cannot go on from, or write to.
    #[error("cannot use the trial log {}: {reason}", path.display())]
    TrialLog {
        /// The file.
        path: PathBuf,
        /// Why not.
        reason: String,
    },
    /// TOML that does not describe a model or a search space.
    #[error("{}", .0.to_string().trim_end())]
    Toml(Box<toml::de::Error>),
    /// A column that a series does not have.
    #[error("{series} has no column {column}; its columns are {}", available.join(", "))]
    MissingColumn {
        /// The series.
        series: String,
        /// The name or number looked for.
        column: String,
        /// The names that it has.
        available: Vec<String>,
    },
    /// A name that several columns share.
    #[error("{series} has several columns named {name:?}; give the column's number instead")]
    AmbiguousColumn {
        /// The series.
        series: String,
        /// The name.
        name: String,
    },
    /// A series that cannot be matched to a model by position.
    #[error("{series} has {found} column{}, but the model takes {expected}", plural(*found))]
    Width {
        /// The series.
        series: String,
        /// The columns needed.
        expected: usize,
        /// The columns that it has.
        found: usize,
    },
    /// A series with too few rows.
    #[error("{series} has {rows} row{}, but {purpose} needs at least {needed}", plural(*rows))]
    TooShort {
        /// The series.
        series: String,
        /// The rows that it has.
        rows: usize,
        /// The rows needed.
        needed: usize,
        /// What needs them.
        purpose: String,
    },
    /// A column whose values are all missing.
    #[error("{series} has no value in column {column}; leave that column out")]
    NoValues {
        /// The series.
        series: String,
        /// The column's name.
        column: String,
    },
    /// Missing values that leave nothing to fit.
    #[error(
        "no row can be fitted, because it or the next has a missing value; column {column} has the most"
    )]
    NoCompleteRows {
        /// The name of the column with the fewest values.
        column: String,
    },
    /// An infinity in a column that is used, or a missing future driver.
    #[error(
        "{series} has {value} in row {row} of column {column}, where a finite number is needed"
    )]
    NotFinite {
        /// The series.
        series: String,
        /// The row, from 1.
        row: usize,
        /// The column's name.
        column: String,
        /// The value.
        value: f64,
    },
    /// States that grow past the largest float on given data.
    #[error(
        "the cell's output overflows on this data; lower spectral_radius or degree, use a bounded activation, \
         or scale the data"
    )]
    Overflow,
    /// A forecast that grew past the largest float.
    #[error(
        "the forecast{} diverged at step {step}; try a larger ridge or a shorter horizon",
        rows.label().map(|series| format!(" of {series}")).unwrap_or_default()
    )]
    Diverged {
        /// The first step that is not finite, from 1.
        step: usize,
        /// The rows before it.
        rows: Box<Series>,
    },
    /// A long run that no longer resembles the data, so that a measure of it would mislead.
    #[error("the model's run leaves the attractor: at step {step} it {how}")]
    LeftAttractor {
        /// The step, from 1.
        step: usize,
        /// What the run does.
        how: &'static str,
    },
    /// A backend that this build lacks.
    #[error("this build has no {0} backend; build with `--features {0}`")]
    BackendMissing(BackendKind),
    /// Several ranks that cannot talk to each other.
    #[error(
        "this is one of {ranks} ranks, which would each do all the work and write the same files; {}",
        CURE_FOR_NO_MPI
    )]
    NoMpi {
        /// The number that the launcher started.
        ranks: usize,
    },
    /// Bytes that are not a whole, consistent model.
    #[error("not a valid resdag model file: {reason}")]
    ModelFile {
        /// What is wrong.
        reason: String,
    },
    /// A model file from a later release.
    #[error(
        "the model file has format version {found}, which is newer than this release; upgrade resdag"
    )]
    NewerFormat {
        /// The file's version.
        found: u64,
    },
    /// A file that could not be read or written.
    #[error("cannot {action} {}: {cause}", path.display())]
    Io {
        /// "read" or "write".
        action: &'static str,
        /// The file.
        path: PathBuf,
        /// The system's error.
        cause: std::io::Error,
    },
}

impl Error {
    pub(crate) fn invalid(
        field: &'static str,
        value: impl std::fmt::Display,
        cure: impl Into<String>,
    ) -> Self {
        resdag_core::Error::invalid(field, value, cure).into()
    }

    /// An [`Error::Inapplicable`]. The reason follows the words "does not apply".
    pub(crate) fn inapplicable(option: &'static str, reason: impl Into<String>) -> Self {
        Self::Inapplicable {
            option,
            reason: reason.into(),
        }
    }

    /// Names the node at fault, unless one is named already.
    pub(crate) fn in_node(self, name: &str) -> Self {
        if matches!(self, Self::Node { .. }) {
            self
        } else {
            Self::Node {
                name: name.into(),
                cause: Box::new(self),
            }
        }
    }

    /// The error of a cell that ran on finite inputs, so that a value that is not finite is an
    /// overflow.
    pub(crate) fn from_run(error: resdag_core::Error) -> Self {
        match error {
            resdag_core::Error::NotFinite { .. } => Self::Overflow,
            other => other.into(),
        }
    }
}

// A derived conversion would make the cause a source too, and a report would then give it twice.
impl From<Box<toml::de::Error>> for Error {
    fn from(cause: Box<toml::de::Error>) -> Self {
        Self::Toml(cause)
    }
}
