use std::fmt::Display;

use serde::{Deserialize, Serialize};

/// A result whose error is this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a numerical operation was refused or failed.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The engine's [`Monitor`](crate::Monitor) stopped the work.
    #[error("interrupted")]
    Interrupted,
    /// A failure in another process of the job.
    #[error("rank {rank}: {message}")]
    Rank {
        /// The rank of the process that failed.
        rank: usize,
        /// What it said.
        message: String,
    },
    /// An option has a value outside its range.
    #[error("{field} is {value}; {cure}")]
    Invalid {
        /// The option's name.
        field: &'static str,
        /// The value given.
        value: String,
        /// What to give instead.
        cure: String,
    },
    /// Two sizes that must agree do not.
    #[error("{what}: expected {expected}, found {found}")]
    Size {
        /// What was counted.
        what: String,
        /// The size needed.
        expected: usize,
        /// The size given.
        found: usize,
    },
    /// An array holds NaN or an infinity.
    #[error("{what} holds NaN or an infinity")]
    NotFinite {
        /// The array.
        what: String,
    },
    /// A request cannot fit in memory.
    #[error("{what} would need {} of memory, more than this process can have", readable_bytes(*bytes))]
    Memory {
        /// The request.
        what: String,
        /// An estimate of its need.
        bytes: f64,
    },
    /// A Cholesky factorisation met a pivot that is not positive.
    #[error("the matrix is not positive definite")]
    NotPositiveDefinite,
    /// An iterative factorisation gave up.
    #[error("the {method} did not converge")]
    NoConvergence {
        /// The factorisation.
        method: &'static str,
    },
    /// The spectral radius cannot be had to eight digits.
    #[error(
        "the spectral radius of a connected block of {units} units cannot be found to 8 digits, because {cause}; \
         use another seed or topology, or supply weights that are already scaled"
    )]
    SpectralRadius {
        /// The size of the block.
        units: usize,
        /// What makes it hard.
        cause: &'static str,
    },
    /// The normal equations are too ill-conditioned at this penalty.
    #[error(
        "ridge is {alpha:e}, too small for the Cholesky solver on these features; use the QR solver"
    )]
    IllConditioned {
        /// The penalty.
        alpha: f64,
    },
}

impl Error {
    /// An [`Error::Invalid`].
    pub fn invalid(field: &'static str, value: impl Display, cure: impl Into<String>) -> Self {
        Self::Invalid {
            field,
            value: value.to_string(),
            cure: cure.into(),
        }
    }

    /// Fails with [`Error::Size`] unless the two sizes are equal.
    pub fn check_size(what: impl Display, expected: usize, found: usize) -> Result<()> {
        if expected == found {
            Ok(())
        } else {
            Err(Self::Size {
                what: what.to_string(),
                expected,
                found,
            })
        }
    }

    /// Fails with [`Error::Invalid`] unless `value` is finite and 0 or more.
    pub fn check_non_negative(field: &'static str, value: f64) -> Result<()> {
        if value.is_finite() && value >= 0.0 {
            Ok(())
        } else {
            Err(Self::invalid(
                field,
                value,
                "use a finite value of 0 or more",
            ))
        }
    }

    /// Fails with [`Error::Invalid`] if `count` is 0.
    pub fn check_positive(field: &'static str, count: usize) -> Result<()> {
        if count > 0 {
            Ok(())
        } else {
            Err(Self::invalid(field, count, "use 1 or more"))
        }
    }

    /// Fails with [`Error::NotFinite`] unless every value is finite.
    pub fn check_finite<'a, T: crate::Real>(
        what: impl Display,
        values: impl IntoIterator<Item = &'a T>,
    ) -> Result<()> {
        // No early exit, so that the loop vectorises.
        let finite = values
            .into_iter()
            .fold(true, |finite, value| finite & value.is_finite());
        if finite {
            Ok(())
        } else {
            Err(Self::NotFinite {
                what: what.to_string(),
            })
        }
    }
}

fn readable_bytes(bytes: f64) -> String {
    match bytes {
        ..1e9 => format!("{:.0} MB", bytes / 1e6),
        ..1e12 => format!("{:.1} GB", bytes / 1e9),
        ..1e16 => format!("{:.1} TB", bytes / 1e12),
        _ => format!("{bytes:.1e} bytes"),
    }
}

/// Something about a cell that its user should know, although the cell works as specified.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Warning {
    /// The recurrent matrix has no radius to rescale.
    #[error(
        "the recurrent matrix is nilpotent or nearly so (spectral radius {radius:e}), so it is left unscaled \
         instead of being brought to {target}"
    )]
    Unscaled {
        /// The radius measured.
        radius: f64,
        /// The radius asked for.
        target: f64,
    },
    /// Runs from different states do not draw together on the training data.
    #[error(
        "the reservoir lacks the echo state property on this data: runs from different states stay {distance:.1e} \
         apart, so results depend on where the history starts; lower spectral_radius, or raise input_scaling or leak_rate"
    )]
    LostEsp {
        /// The distance at the end, relative to the size of the state.
        distance: f64,
    },
    /// An NG-RC cell has more than 10,000 features.
    #[error(
        "the NG-RC cell has {features} features, more than 10,000; lower delays or degree to save time and memory"
    )]
    ManyFeatures {
        /// The cell's output width.
        features: usize,
    },
    /// A model file of release 0.2.0 was fitted to another formula than its user wrote.
    #[error(
        "release 0.2.0 misread the equation {written:?} as {computed:?}; this model was fitted to \
         that and keeps it, so fit it again to use your equation"
    )]
    MisreadEquation {
        /// The equation that the user gave.
        written: String,
        /// The equation that the model computes.
        computed: String,
    },
}

impl Warning {
    /// Whether fitting could not give this warning, so that a program should show it on loading a
    /// model.
    pub fn arises_on_loading(&self) -> bool {
        matches!(self, Self::MisreadEquation { .. })
    }
}
