//! The search for the ridge penalty α: which penalties are tried, and which of them wins.
//!
//! Each kind of examples says only how well each penalty does on those that it holds out.

use resdag_core::readout::Solver;
use serde::{Deserialize, Serialize};

use crate::base::{Error, Result};
use crate::score::{HoldOut, Misses};

/// The penalty of an automatic ridge when there are too few rows to hold any out.
pub(super) const UNVALIDATED_PENALTY: f64 = 1e-6;
/// Up to this many features, a search can afford QR, which reaches smaller penalties than Cholesky.
const MOST_FEATURES_FOR_QR: usize = 1_100;

/// The trial of penalties on held-out rows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Validation {
    /// The rows held out.
    pub rows: usize,
    /// The forecasts made with each penalty; 0 for an open-loop model, which is judged on every
    /// held-out row.
    pub origins: usize,
    /// The length of those forecasts.
    pub horizon: usize,
    /// The penalties that were judged on all of those, largest first.
    pub candidates: Vec<Candidate>,
}

/// A penalty and how it did.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Candidate {
    /// The penalty.
    pub ridge: f64,
    /// The typical error on held-out rows: of forecasts in standard deviations of the data, or of
    /// open-loop estimates in scaled units.
    pub error: f64,
}

/// The penalties to try. The more that each costs, the fewer there are.
#[derive(Clone, Copy)]
pub(crate) enum PenaltyGrid {
    /// The user's own penalty.
    Only(f64),
    /// The grid for one readout on this many features, whose penalties all share one pass over the
    /// rows.
    Fine { features: usize },
    /// Every other penalty of the fine grid, for one of the many models of a contest.
    Coarse { features: usize },
    /// The coarse grid, for a model much like one that did best with this penalty.
    Near(f64),
    /// The grid for a model in which each penalty costs a whole fit, or forecasts of a whole field.
    Costly,
    /// The grid for whole sequences, which are too few for a tiny penalty.
    LeaveOneOut,
    /// The grid for the thousands of features of a bank, each of which has a mean square near 1.
    Bank,
}

impl PenaltyGrid {
    /// The penalties, largest first.
    pub(super) fn penalties(self) -> Vec<f64> {
        match self {
            Self::Only(alpha) => vec![alpha],
            Self::Fine { features } | Self::Coarse { features }
                if features > MOST_FEATURES_FOR_QR =>
            {
                let mut penalties = powers_of_ten(4, -26, 2);
                penalties.retain(|&alpha| alpha >= Solver::LEAST_CHOLESKY_ALPHA);
                penalties
            }
            Self::Fine { .. } => powers_of_ten(4, -26, 1),
            Self::Coarse { .. } | Self::Near(_) => powers_of_ten(4, -26, 2),
            Self::Costly => powers_of_ten(2, -10, 2),
            Self::LeaveOneOut => powers_of_ten(4, -8, 1),
            Self::Bank => {
                let decades = powers_of_ten(5, 0, 1).into_iter();
                decades.flat_map(|alpha| [3.0 * alpha, alpha]).collect()
            }
        }
    }
}

/// Powers of ten from the highest exponent down to the lowest, each rounded as it would be if
/// typed.
fn powers_of_ten(highest: i32, lowest: i32, decades_apart: usize) -> Vec<f64> {
    let exponents = (lowest..=highest).rev().step_by(decades_apart);
    exponents
        .filter_map(|exponent| format!("1e{exponent}").parse().ok())
        .collect()
}

/// How a model did on held-out examples with one penalty.
#[derive(Clone)]
pub(crate) struct Score {
    pub ridge: f64,
    pub error: f64,
    /// The misses of the forecasts. A model that does not forecast has none.
    pub misses: Misses,
    /// After smoothing, the log evidence for each fitted measurement, in the data's units.
    pub evidence: Option<f64>,
}

/// The examples on which penalties are compared.
#[derive(Clone, Copy)]
pub(super) enum HeldOut<'a> {
    /// The last rows of series.
    Rows(&'a HoldOut),
    /// Each of this many sequences in turn.
    Sequences(usize),
}

pub(super) struct PenaltySearch {
    pub best: Score,
    pub validation: Validation,
}

/// The position of the best of these errors, whose penalties must fall. If `prefers_larger`, it is
/// the first that is good enough, since the smallest penalties are the likeliest to turn unstable.
pub(super) fn best_of(errors: &[f64], prefers_larger: bool) -> Option<usize> {
    let errors = errors.iter().map(|&error| comparable(error));
    let least = errors.clone().fold(f64::MAX, f64::min);
    let allowed = match prefers_larger {
        true => about_as_good_as(least),
        false => least,
    };
    errors.into_iter().position(|error| error <= allowed)
}

fn comparable(error: f64) -> f64 {
    if error.is_finite() { error } else { f64::MAX }
}

impl HeldOut<'_> {
    /// Nothing is known of the scale of the user's own metric, and sequences are not fed back.
    pub(super) fn prefers_larger_penalties(self) -> bool {
        matches!(self, Self::Rows(hold_out) if !hold_out.has_own_metric())
    }
}

/// Picks the best of the scores, whose penalties must fall.
pub(super) fn choose(mut scores: Vec<Score>, held_out: HeldOut<'_>) -> Result<PenaltySearch> {
    for score in &mut scores {
        score.error = comparable(score.error);
    }
    let candidates = Vec::from_iter(scores.iter().map(|score| Candidate {
        ridge: score.ridge,
        error: score.error,
    }));
    let validation = match held_out {
        HeldOut::Rows(hold_out) => Validation {
            rows: hold_out.rows,
            origins: hold_out.origins.len(),
            horizon: hold_out.horizon,
            candidates,
        },
        HeldOut::Sequences(rows) => Validation {
            rows,
            origins: 0,
            horizon: 0,
            candidates,
        },
    };
    let errors = Vec::from_iter(scores.iter().map(|score| score.error));
    let best = best_of(&errors, held_out.prefers_larger_penalties()).ok_or(Error::Overflow)?;
    Ok(PenaltySearch {
        best: scores.swap_remove(best),
        validation,
    })
}

/// The largest error that does about as well as `least`. The smaller the error, the less a factor
/// on it costs in valid time, so the larger the factor may be.
fn about_as_good_as(least: f64) -> f64 {
    const ALLOWANCE_PER_SQUARED_LOG: f64 = 0.004;
    const LARGEST_FACTOR: f64 = 1.5;
    least * (1.0 + ALLOWANCE_PER_SQUARED_LOG * least.ln().powi(2)).min(LARGEST_FACTOR)
}
