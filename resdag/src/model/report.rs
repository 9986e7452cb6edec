//! What a model remembers of how it was fitted.

use resdag_core::readout::Solver;
use serde::{Deserialize, Serialize};

use crate::options::Trial;
use crate::train::{FitFacts, Validation};

/// How a model was fitted. The fields that describe a readout are those of a graph's last readout.
/// An ensemble has the fields of its first member.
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
    /// The penalty used; 0 for online learning and for a baseline.
    pub ridge: f64,
    /// The solver used. It means nothing for online learning or a baseline.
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

impl FitReport {
    /// The report of cells that were not fitted to anything.
    pub(crate) fn of_no_fit() -> Self {
        let facts = FitFacts {
            series: 0,
            rows: 0,
            features: 0,
            washout: 0,
            ridge: 0.0,
            solver: Solver::Cholesky,
            has_supplied_weights: false,
            validation: None,
        };
        Self::new(facts, Vec::new())
    }

    pub(super) fn new(facts: FitFacts, members: Vec<FitFacts>) -> Self {
        Self {
            series: facts.series,
            rows: facts.rows,
            features: facts.features,
            washout: facts.washout,
            ridge: facts.ridge,
            solver: facts.solver,
            supplied_weights: facts.has_supplied_weights,
            validation: facts.validation,
            selection: None,
            members: members
                .into_iter()
                .map(|member| Self::new(member, Vec::new()))
                .collect(),
        }
    }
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
