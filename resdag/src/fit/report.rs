//! What a model remembers of how it was fitted.

use resdag_core::readout::Solver;
use serde::{Deserialize, Serialize};

use crate::Config;

/// How a model was fitted. The fields that describe a readout are a graph's last one's, and an ensemble's first member's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct FitReport {
    /// The number of separate series.
    pub series: usize,
    /// The rows that the readout was fitted to.
    pub rows: usize,
    /// The readout's inputs.
    pub features: usize,
    /// The first rows of each series, which were run but not fitted.
    pub washout: usize,
    /// The penalty used; 0 for online learning.
    pub ridge: f64,
    /// The solver used. It means nothing for online learning.
    pub solver: Solver,
    /// Whether the user supplied the reservoir's weights.
    pub supplied_weights: bool,
    /// How the penalty was chosen, if only that was.
    pub validation: Option<Validation>,
    /// How the model was chosen, if it was.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub selection: Option<Selection>,
    /// The report of each member of an ensemble.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub members: Vec<FitReport>,
}

/// The trial of penalties on held-out rows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Validation {
    /// The rows held out.
    pub rows: usize,
    /// The forecasts made with each penalty; 0 for an open-loop model, which is judged on every held-out row.
    pub origins: usize,
    /// The length of those forecasts.
    pub horizon: usize,
    /// The penalties tried, largest first.
    pub candidates: Vec<Candidate>,
}

/// A penalty and how it did.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Candidate {
    /// The penalty.
    pub ridge: f64,
    /// The typical error on held-out rows: of forecasts in standard deviations of the data, or of open-loop
    /// estimates in scaled units.
    pub error: f64,
}

/// The trial of whole models on held-out rows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Selection {
    /// The forecasts made with each model; 0 for an open-loop one.
    pub origins: usize,
    /// The length of those forecasts.
    pub horizon: usize,
    /// The models tried, best first.
    pub trials: Vec<Trial>,
}

/// A model that was tried.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Trial {
    /// Its options, with its best penalty.
    pub config: Config,
    /// As [`Candidate::error`].
    pub error: f64,
    /// Whether it is the final model or one of its members.
    pub is_chosen: bool,
}
