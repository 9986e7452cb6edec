//! What a readout is fitted to, and how.

use resdag_core::random::Stream;
use resdag_core::sweep::Place;
use resdag_core::{Allowed, Arrays, Parameter, Parameters};

use super::{Baseline, Learn, Ridge};
use crate::base::{Error, Result};

pub(crate) const FORGETTING: Parameter = Parameter::new(
    "forgetting",
    1.0,
    Allowed::PositiveShare,
    "the weight that a row keeps with each later row",
);
pub(crate) const DELTA: Parameter = Parameter::new(
    "delta",
    0.01,
    Allowed::Positive,
    "the penalty on the weights at the start",
);
pub(crate) const LEARNING_RATE: Parameter = Parameter::new(
    "learning_rate",
    0.0,
    Allowed::NonNegative,
    "the size of a step; 0 takes 0.5 / (features + 1)",
);

/// A fitted readout keeps its plan, so that it can go on learning in the same way.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ReadoutPlan {
    /// The model's outputs that it gives, from 0.
    pub columns: Vec<usize>,
    pub learn: Learn,
    pub has_intercept: bool,
    /// The first rows of each series, which it does not learn from.
    pub washout: usize,
    /// Gaussian noise on the scaled feedback.
    pub noise: Option<Noise>,
    /// Uniform noise on the units of each ESN.
    pub state_noise: Option<Noise>,
    pub trainer: Trainer,
    /// The weights of [`Trainer::Supplied`].
    pub supplied: Option<Arrays>,
}

/// Noise that is added while a readout is fitted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Noise {
    pub deviation: f64,
    pub seed: u64,
}

impl Noise {
    /// The random numbers of one step. They follow from its place alone.
    pub(crate) fn stream(self, purpose: &str, place: Place) -> Stream {
        /// A stream's number has the row in this many low bits, and the series above them.
        const ROW_BITS: u32 = 40;
        let number = ((place.series as u64) << ROW_BITS) + place.row as u64;
        Stream::new(self.seed, purpose, number)
    }
}

/// How a readout gets its weights.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Trainer {
    /// Ridge regression on all rows at once.
    Ridge {
        /// Fitting replaces an automatic penalty by the one that it chose.
        penalty: Ridge,
        /// Whether the model keeps its summary of the rows, so that more can be added.
        keeps_accumulator: bool,
    },
    /// The weights are estimated together with the clean path.
    Smoothing {
        /// The rows before the present one that the graph reads.
        memory: usize,
    },
    /// Least squares on a few of the features, which are chosen on held-out rows.
    Sparse,
    /// Learning row by row.
    Online(OnlineRule),
    /// Weights that are set so as to repeat earlier rows.
    Baseline(Baseline),
    /// The user's weights, which stay as they are.
    Supplied,
}

impl Trainer {
    pub(crate) fn penalty(self) -> Option<Ridge> {
        match self {
            Self::Ridge { penalty, .. } => Some(penalty),
            _ => None,
        }
    }

    pub(crate) fn fixed_penalty(self) -> Option<f64> {
        match self.penalty()? {
            Ridge::Fixed(alpha) => Some(alpha),
            Ridge::Auto => None,
        }
    }

    /// The trainer with `alpha` in place of an automatic penalty.
    pub(crate) fn settled(mut self, alpha: f64) -> Self {
        if let Self::Ridge {
            penalty: penalty @ Ridge::Auto,
            ..
        } = &mut self
        {
            *penalty = Ridge::Fixed(alpha);
        }
        self
    }

    pub(crate) fn keeps_accumulator(self) -> bool {
        matches!(
            self,
            Self::Ridge {
                keeps_accumulator: true,
                ..
            }
        )
    }

    /// The graph's memory, if the readout is fitted by smoothing.
    pub(crate) fn smoothed_memory(self) -> Option<usize> {
        match self {
            Self::Smoothing { memory } => Some(memory),
            _ => None,
        }
    }

    /// Whether each row counts by its weight, or no row counts at all.
    pub(crate) fn takes_row_weights(self) -> bool {
        let is_plain_ridge = self.penalty().is_some() && !self.keeps_accumulator();
        is_plain_ridge || matches!(self, Self::Sparse | Self::Baseline(_))
    }

    pub(crate) fn is_online(self) -> bool {
        matches!(self, Self::Online(_))
    }
}

/// A rule that changes a readout's weights after each row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum OnlineRule {
    /// Recursive least squares.
    Rls {
        forgetting: f64,
        delta: f64,
        /// Whether the model is fed its own corrected output while it is fitted, as in FORCE
        /// training.
        is_free_running: bool,
    },
    /// Least mean squares. A rate of 0 follows from the number of features.
    Lms { rate: f64 },
}

impl OnlineRule {
    /// The options that change this rule.
    pub(crate) fn parameters(self) -> &'static [Parameter] {
        match self {
            Self::Rls { .. } => &[FORGETTING, DELTA],
            Self::Lms { .. } => &[LEARNING_RATE],
        }
    }

    /// The rule with those of its options that `changes` sets. It fails if any value is out of
    /// range.
    pub(crate) fn with(self, changes: &Parameters) -> Result<Self> {
        let changed = |parameter: Parameter, own: f64| {
            let setting = changes.0.get(parameter.name).cloned();
            parameter.read(&setting.unwrap_or(own.into()))
        };
        Ok(match self {
            Self::Rls {
                forgetting,
                delta,
                is_free_running,
            } => Self::Rls {
                forgetting: changed(FORGETTING, forgetting)?,
                delta: changed(DELTA, delta)?,
                is_free_running,
            },
            Self::Lms { rate } => Self::Lms {
                rate: changed(LEARNING_RATE, rate)?,
            },
        })
    }
}

/// Checks that a filter can afford the covariance of this many columns over a model's memory.
pub(crate) fn check_window(columns: usize, memory: usize) -> Result<()> {
    const MOST_VALUES: usize = 64;
    let values = columns.saturating_mul(memory.saturating_add(1));
    if values > MOST_VALUES {
        let reason = format!(
            "where a step reads {values} values of the feedback; smoothing takes {MOST_VALUES}"
        );
        return Err(Error::inapplicable("learning", reason));
    }
    Ok(())
}
