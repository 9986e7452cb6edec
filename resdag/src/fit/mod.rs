//! Fitting: sweep the series into ridge accumulators, choose α if asked to, and solve.

mod collect;
mod validate;

use resdag_core::readout::{Accumulator, Readout, Solver};
use serde::{Deserialize, Serialize};

use crate::config::{Blueprint, Purpose};
use crate::encoding::{Encoding, label};
use crate::graph::{self, Graph, NodeKind, NodeSpec, readout_arrays};
use crate::{Config, Engine, Error, Learn, Model, Reservoir, Result, Ridge, Series};
use collect::Problem;
use validate::HoldOut;

/// The penalty of an automatic ridge when there are too few rows to hold any out.
const UNVALIDATED_RIDGE: f64 = 1e-6;
/// Up to this many features, one SVD for all penalties is affordable, and reaches smaller ones than Cholesky.
const MOST_FEATURES_FOR_SVD: usize = 1_100;

/// How a model was fitted.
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
    /// The penalty used.
    pub ridge: f64,
    /// The solver used.
    pub solver: Solver,
    /// Whether the user supplied the reservoir's weights.
    pub supplied_weights: bool,
    /// How the penalty was chosen, if it was.
    pub validation: Option<Validation>,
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
    /// The root-mean-square error on held-out rows: of forecasts in standard deviations of the data, or of open-loop
    /// estimates in scaled units.
    pub error: f64,
}

/// A built reservoir, and the nodes from the readout on.
struct Unfitted<'a> {
    graph: &'a Graph,
    rest: &'a [NodeSpec],
}

impl Unfitted<'_> {
    fn with(&self, readout: &Readout) -> Result<Graph> {
        let mut graph = self.graph.clone();
        for spec in self.rest {
            let arrays = if spec.kind == NodeKind::Readout { readout_arrays(readout)? } else { Default::default() };
            graph.push(spec.clone(), arrays)?;
        }
        Ok(graph)
    }
}

pub(crate) fn fit(config: &Config, series: &[Series], engine: &Engine) -> Result<Model> {
    let blueprint = Blueprint::new(config, Purpose::Fit)?;
    let encoding = Encoding::fit(&blueprint.config, series)?;
    let washout = blueprint.washout(series.iter().map(Series::len).min().unwrap_or(0));
    // The last row of a series has no next row to predict.
    let left_off = usize::from(!encoding.is_open_loop());
    check_lengths(series, washout, left_off)?;

    // Before the weights are drawn, so that a model too large to fit is refused at once.
    let readout_index = blueprint.nodes.iter().take_while(|spec| spec.kind != NodeKind::Readout).count();
    let outputs = encoding.output_scaler().len();
    let features = graph::input_widths(&blueprint.nodes, encoding.widths(), outputs)?[readout_index];
    let ridge = blueprint.config.ridge.unwrap_or_default();
    let copies = if ridge == Ridge::Auto { 3.0 } else { 1.0 };
    engine.check_memory(
        format_args!("fitting a readout on {features} features"),
        copies * Accumulator::bytes(features, outputs),
    )?;

    let mut reservoir = Reservoir::build(&blueprint, encoding, engine)?;
    let unfitted = Unfitted { graph: &reservoir.graph, rest: &blueprint.nodes[readout_index..] };
    let rows = reservoir.encoding.rows(series, true)?.leaving_off(left_off);
    let problem = Problem {
        features: reservoir.graph.cell_for(&unfitted.rest[0].inputs)?,
        rows: &rows,
        washout,
        is_increment: blueprint.config.learn == Some(Learn::Increment),
        engine,
    };
    let hold_out = (ridge == Ridge::Auto).then(|| HoldOut::new(&problem, blueprint.config.horizon)).flatten();
    let (alpha, accumulator, validation) = match hold_out {
        Some(hold_out) => {
            let solver = if features <= MOST_FEATURES_FOR_SVD { Solver::Qr } else { Solver::Cholesky };
            let (alpha, accumulator, validation) = hold_out.choose(&problem, &unfitted, solver)?;
            (alpha, accumulator, Some(validation))
        }
        None => {
            let alpha = if let Ridge::Fixed(alpha) = ridge { alpha } else { UNVALIDATED_RIDGE };
            (alpha, problem.accumulate(Solver::for_alpha(alpha))?, None)
        }
    };

    let (fitted_rows, solver) = (accumulator.rows(), accumulator.solver());
    let (readout, solver) = match accumulator.solve(alpha, engine) {
        Err(resdag_core::Error::IllConditioned { .. }) => {
            (problem.accumulate(Solver::Qr)?.solve(alpha, engine), Solver::Qr)
        }
        outcome => (outcome, solver),
    };
    reservoir.graph = unfitted.with(&readout.map_err(Error::from_run)?)?;

    let mut config = blueprint.config;
    config.washout = Some(washout);
    let supplied_weights = config.weights.take().is_some();
    let report = FitReport {
        series: series.len(),
        rows: fitted_rows,
        features,
        washout,
        ridge: alpha,
        solver,
        supplied_weights,
        validation,
    };
    Model::new(reservoir, config, report)
}

fn check_lengths(series: &[Series], washout: usize, left_off: usize) -> Result<()> {
    let needed = washout.saturating_add(left_off + 1);
    match series.iter().position(|series| series.len() < needed) {
        Some(index) => Err(Error::TooShort {
            series: label(series, index),
            rows: series[index].len(),
            needed,
            purpose: format!("fitting with a washout of {washout}"),
        }),
        None => Ok(()),
    }
}
