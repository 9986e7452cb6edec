//! Fits one model whose options are settled, but perhaps for its penalty.

use resdag_core::readout::{Accumulator, Readout, Solver};

use super::collect::Problem;
use super::hold_out::HoldOut;
use super::{FitReport, ridge_search};
use crate::config::{Blueprint, Purpose};
use crate::encoding::{Encoding, label};
use crate::graph::{Graph, NodeKind, readout_arrays};
use crate::{Config, Engine, Error, EspOptions, Learn, Model, Reservoir, Result, Ridge, Series, Warning};

/// The penalty of an automatic ridge when there are too few rows to hold any out.
const UNVALIDATED_RIDGE: f64 = 1e-6;

/// A model that lacks only its readout, with its data.
pub(super) struct Unfitted<'a> {
    blueprint: Blueprint,
    reservoir: Reservoir,
    series: &'a [Series],
    washout: usize,
}

impl<'a> Unfitted<'a> {
    pub(super) fn new(config: &Config, series: &'a [Series], engine: &Engine) -> Result<Self> {
        let blueprint = Blueprint::new(config, Purpose::Fit)?;
        let encoding = Encoding::fit(&blueprint.config, series)?;
        let washout = blueprint.washout(series.iter().map(Series::len).min().unwrap_or(0));
        let needed = washout.saturating_add(encoding.rows_without_truth() + 1);
        if let Some(index) = series.iter().position(|series| series.len() < needed) {
            let purpose = format!("fitting with a washout of {washout}");
            return Err(Error::TooShort { series: label(series, index), rows: series[index].len(), needed, purpose });
        }

        // Before the weights are drawn, so that a model too large to fit is refused at once.
        let features = blueprint.features(&encoding)?;
        let copies = if blueprint.config.ridge == Some(Ridge::Auto) { 3.0 } else { 1.0 };
        let bytes = copies * Accumulator::bytes(features, encoding.output_scaler().len());
        engine.check_memory(format_args!("fitting a readout on {features} features"), bytes)?;
        Ok(Self { reservoir: Reservoir::build(&blueprint, encoding, engine)?, blueprint, series, washout })
    }

    pub(super) fn problem(&self) -> Result<Problem<'_>> {
        let (Reservoir { encoding, graph, .. }, config) = (&self.reservoir, &self.blueprint.config);
        let features = graph.cell_for(&self.blueprint.nodes[graph.nodes().len()].inputs)?;
        let rows = encoding.rows(self.series, true)?.leaving_off(encoding.rows_without_truth());
        let usable =
            rows.has_gaps().then(|| rows.usable_steps(self.washout, features.memory().unwrap_or(self.washout)));
        if usable.as_ref().is_some_and(|usable| !usable.iter().flatten().any(|&is_usable| is_usable)) {
            return Err(Error::NoCompleteRows { column: rows.sparsest_column() });
        }
        Ok(Problem {
            features,
            rows,
            usable,
            washout: self.washout,
            is_increment: config.learn == Some(Learn::Increment),
            has_intercept: config.no_intercept != Some(true),
            noise: config.training_noise.filter(|&deviation| deviation > 0.0),
            seed: config.seed.unwrap_or_default(),
            is_forgetful: false.into(),
            engine: graph.engine(),
        })
    }

    /// The whole graph, with this readout.
    pub(super) fn with(&self, readout: &Readout) -> Result<Graph> {
        let mut graph = self.reservoir.graph.clone();
        for spec in &self.blueprint.nodes[graph.nodes().len()..] {
            let arrays = if spec.kind == NodeKind::Readout { readout_arrays(readout)? } else { Default::default() };
            graph.push(spec.clone(), arrays)?;
        }
        Ok(graph)
    }
}

pub(super) fn fit(config: &Config, series: &[Series], engine: &Engine) -> Result<Model> {
    let unfitted = Unfitted::new(config, series, engine)?;
    let (problem, washout) = (unfitted.problem()?, unfitted.washout);
    let features = problem.features.output_width();
    let ridge = config.ridge.unwrap_or_default();
    let memory = problem.features.memory().unwrap_or(washout);
    let hold_out =
        (ridge == Ridge::Auto).then(|| HoldOut::new(&problem.rows, [washout, memory], config.horizon, false));
    let (alpha, accumulator, validation) = if let Some(hold_out) = hold_out.flatten() {
        let mut search = ridge_search::run(&unfitted, &hold_out, &ridge_search::penalties(features, 1))?;
        search.training.merge(search.last_fold, engine)?;
        (search.best.ridge, search.training, Some(search.validation))
    } else {
        let alpha = if let Ridge::Fixed(alpha) = ridge { alpha } else { UNVALIDATED_RIDGE };
        (alpha, problem.accumulate(Solver::for_alpha(alpha))?, None)
    };

    let (rows, solver) = (accumulator.rows(), accumulator.solver());
    let (readout, solver) = match accumulator.solve(alpha, engine) {
        Err(resdag_core::Error::IllConditioned { .. }) => {
            (problem.accumulate(Solver::Qr)?.solve(alpha, engine), Solver::Qr)
        }
        outcome => (outcome, solver),
    };
    let graph = unfitted.with(&readout.map_err(Error::from_run)?)?;
    let is_forgetful = problem.is_forgetful.into_inner() || problem.features.memory().is_some();
    let mut reservoir = Reservoir { graph, ..unfitted.reservoir };
    if !is_forgetful {
        reservoir.warnings.extend(lost_esp(&reservoir, series)?);
    }

    if config.pad_history == Some(true) {
        reservoir.encoding.padded_history = Some(washout.max(memory) + 1);
    }

    let mut config = Config { washout: Some(washout), ..unfitted.blueprint.config };
    let report = FitReport {
        series: series.len(),
        rows,
        features,
        washout,
        ridge: alpha,
        solver,
        supplied_weights: config.weights.take().is_some(),
        validation,
        selection: None,
        members: Vec::new(),
    };
    Model::new(reservoir, config, report)
}

/// A warning if two runs over the end of the longest series have stopped drawing together.
fn lost_esp(reservoir: &Reservoir, series: &[Series]) -> Result<Option<Warning>> {
    const ROWS: std::ops::Range<usize> = 100..1_000;
    let Some(longest) = series.iter().max_by_key(|series| series.len()).filter(|series| series.len() >= ROWS.start)
    else {
        return Ok(None);
    };
    let options = EspOptions { iterations: 1, relative: true, ..EspOptions::default() };
    let distances = match reservoir.esp(&longest.slice(longest.len().saturating_sub(ROWS.end)..), &options) {
        Err(Error::NoValues { .. }) => return Ok(None),
        esp => esp?.history.swap_remove(0),
    };
    let quarter = distances.len() / 4;
    let (earlier, distance) =
        (distances.columns(quarter, quarter).mean(), distances.columns(3 * quarter, quarter).mean());
    Ok((distance > 1e-3 && distance > 0.5 * earlier).then_some(Warning::LostEsp { distance }))
}
