//! Fits one model whose options are settled, but perhaps for its penalty.

use resdag_core::readout::{Accumulator, Readout, Solver};

use super::collect::Problem;
use super::hold_out::HoldOut;
use super::{FitReport, Validation, ridge_search, staged};
use crate::config::{Blueprint, Purpose, Wired, refuse};
use crate::encoding::{Encoding, Rows};
use crate::graph::{ACCUMULATOR, Graph, NodeKind, readout_arrays};
use crate::{Config, Engine, Error, EspOptions, Model, Reservoir, Result, Ridge, Series, Warning};

/// The penalty of an automatic ridge when there are too few rows to hold any out.
pub(super) const UNVALIDATED_RIDGE: f64 = 1e-6;

/// A model whose readouts are still zero, with its data.
pub(super) struct Unfitted<'a> {
    pub config: Config,
    pub nodes: Vec<Wired>,
    pub reservoir: Reservoir,
    series: &'a [Series],
    pub washout: usize,
    /// The inputs of the widest readout.
    features: usize,
    /// The position of the last readout.
    readout: usize,
}

/// A graph with its readouts, and how the last of them was fitted.
pub(super) struct Fitted {
    pub graph: Graph,
    pub rows: usize,
    pub ridge: f64,
    pub solver: Solver,
    pub validation: Option<Validation>,
    /// Whether the fit has shown that the reservoir forgets its start.
    pub is_forgetful: bool,
}

impl<'a> Unfitted<'a> {
    pub(super) fn new(config: &Config, series: &'a [Series], engine: &Engine) -> Result<Self> {
        let blueprint = Blueprint::new(config, Purpose::Fit)?;
        let encoding = Encoding::fit(&blueprint.config, series, engine.ranks())?;
        let washout = blueprint.washout(series.iter().map(Series::len).min().unwrap_or(0));
        encoding.check_lengths(series, washout)?;

        // Before the weights are drawn, so that a model too large to fit is refused at once.
        let (nodes, config) = (blueprint.wire(&encoding)?, blueprint.config);
        let readouts = || {
            nodes
                .iter()
                .enumerate()
                .filter(|(_, node)| node.spec.kind == NodeKind::Readout)
        };
        let features = readouts()
            .map(|(_, node)| node.widths[0])
            .max()
            .unwrap_or(0);
        let copies = match (config.ridge, config.learning) {
            (_, Some(crate::Learning::Lms)) => 0.0,
            (Some(Ridge::Fixed(_)), _) if config.keep_accumulator != Some(true) => 1.0,
            _ => 3.0,
        };
        let bytes = copies * Accumulator::bytes(features, encoding.output_scaler().len());
        engine.check_memory(
            format_args!("fitting a readout on {features} features"),
            bytes,
        )?;
        let readout = readouts().next_back().map_or(0, |(index, _)| index);
        Ok(Self {
            reservoir: Reservoir::build(&config, &nodes, encoding, series, engine)?,
            config,
            nodes,
            series,
            washout,
            features,
            readout,
        })
    }

    /// The steps that have a truth.
    pub(super) fn rows(&self) -> Result<Rows<'_>> {
        let encoding = &self.reservoir.encoding;
        Ok(encoding
            .rows(self.series, true)?
            .leaving_off(encoding.rows_without_truth()))
    }

    pub(super) fn problem_of<'b>(&'b self, graph: &'b Graph, node: usize) -> Result<Problem<'b>> {
        let Config {
            training_noise,
            seed,
            ..
        } = self.config;
        let options = Config {
            training_noise,
            seed,
            no_intercept: self.nodes[node].options.no_intercept,
            ..Config::default()
        };
        Problem::new(graph, node, self.rows()?, self.washout, &options)
    }

    /// That of the last readout.
    pub(super) fn problem(&self) -> Result<Problem<'_>> {
        self.problem_of(&self.reservoir.graph, self.readout)
    }

    /// The whole graph, with this as its last readout.
    pub(super) fn with(&self, readout: &Readout) -> Result<Graph> {
        self.reservoir
            .graph
            .with_arrays(self.readout, readout_arrays(readout)?)
    }

    /// Whether there is one readout, which reads the last of the state and leaves it alone. Then all its penalties
    /// share one pass over the data.
    fn ends_in_one_readout(&self) -> Result<bool> {
        let graph = &self.reservoir.graph;
        let has_delay = self
            .nodes
            .iter()
            .any(|node| matches!(node.spec.kind, NodeKind::Delay { .. }));
        let features = graph.cell_for(&self.nodes[self.readout].spec.inputs)?;
        Ok(graph.readouts().len() == 1
            && !has_delay
            && features.state_width() == graph.cell()?.state_width())
    }

    fn fit_one_readout(&self) -> Result<Fitted> {
        let (problem, ridge) = (
            self.problem()?,
            self.nodes[self.readout].options.ridge.unwrap_or_default(),
        );
        let warm_up = [
            self.washout,
            problem.features.memory().unwrap_or(self.washout),
        ];
        let hold_out = (ridge == Ridge::Auto)
            .then(|| {
                HoldOut::new(
                    &problem.rows,
                    warm_up,
                    self.config.horizon,
                    false,
                    problem.engine.ranks(),
                )
            })
            .transpose()?;
        let (alpha, collected, validation) = if let Some(hold_out) = hold_out.flatten() {
            let mut search =
                ridge_search::run(self, &hold_out, &ridge_search::penalties(self.features, 1))?;
            search.training.merge(search.last_fold, problem.engine)?;
            (
                search.best.ridge,
                Some(search.training),
                Some(search.validation),
            )
        } else {
            (
                if let Ridge::Fixed(alpha) = ridge {
                    alpha
                } else {
                    UNVALIDATED_RIDGE
                },
                None,
                None,
            )
        };
        // What is kept must serve at any later condition of the data.
        let is_kept = self.config.keep_accumulator == Some(true);
        let accumulator =
            match collected.filter(|collected| !is_kept || collected.solver() == Solver::Qr) {
                Some(collected) => collected,
                None => problem.accumulate(if is_kept {
                    Solver::Qr
                } else {
                    Solver::for_alpha(alpha)
                })?,
            };
        let kept = is_kept.then(|| accumulator.to_values());
        let (readout, rows, solver) =
            problem.solve(accumulator, alpha, |solver| problem.accumulate(solver))?;
        let arrays = kept
            .into_iter()
            .fold(readout_arrays(&readout)?, |arrays, kept| {
                arrays.with(ACCUMULATOR, kept)
            });
        let graph = self.reservoir.graph.with_arrays(self.readout, arrays)?;
        Ok(Fitted {
            graph,
            rows,
            ridge: alpha,
            solver,
            validation,
            is_forgetful: problem.is_forgetful.into_inner(),
        })
    }
}

pub(super) fn fit(config: &Config, series: &[Series], engine: &Engine) -> Result<Model> {
    let unfitted = Unfitted::new(config, series, engine)?;
    let Fitted {
        graph,
        rows,
        ridge,
        solver,
        validation,
        is_forgetful,
    } = if config.learns_online() {
        let graph = unfitted.reservoir.graph.clone();
        Fitted {
            graph,
            rows: 0,
            ridge: 0.0,
            solver: Solver::Cholesky,
            validation: None,
            is_forgetful: false,
        }
    } else if unfitted.ends_in_one_readout()? {
        unfitted.fit_one_readout()?
    } else {
        refuse(
            config,
            &["keep_accumulator"],
            "to a graph with delays, or whose readouts feed other nodes",
        )?;
        staged::fit(&unfitted)?
    };
    let (washout, memory) = (unfitted.washout, graph.cell()?.memory());
    let mut reservoir = Reservoir {
        graph,
        ..unfitted.reservoir
    };
    if !is_forgetful && reservoir.cell().is_ok_and(|cell| cell.memory().is_none()) {
        reservoir.warnings.extend(lost_esp(&reservoir, series)?);
    }
    if config.pad_history == Some(true) {
        reservoir.encoding.padded_history = Some(washout.max(memory.unwrap_or(0)) + 1);
    }

    let mut config = Config {
        washout: Some(washout),
        ..unfitted.config
    };
    let report = FitReport {
        series: if config.learns_online() {
            0
        } else {
            series.len()
        },
        rows,
        features: unfitted.features,
        washout,
        ridge,
        solver,
        supplied_weights: config.take_weights(),
        validation,
        selection: None,
        members: Vec::new(),
    };
    let model = Model::new(reservoir, config, report)?;
    if model.config().learns_online() {
        model.learnt_from(series)
    } else {
        Ok(model)
    }
}

/// A warning if two runs over the end of the longest series have stopped drawing together.
fn lost_esp(reservoir: &Reservoir, series: &[Series]) -> Result<Option<Warning>> {
    const ROWS: std::ops::Range<usize> = 100..1_000;
    let Some(longest) = series
        .iter()
        .max_by_key(|series| series.len())
        .filter(|series| series.len() >= ROWS.start)
    else {
        return Ok(None);
    };
    let options = EspOptions {
        iterations: 1,
        relative: true,
        ..EspOptions::default()
    };
    let distances = match reservoir.esp(
        &longest.slice(longest.len().saturating_sub(ROWS.end)..),
        &options,
    ) {
        Err(Error::NoValues { .. }) => return Ok(None),
        esp => esp?.history.swap_remove(0),
    };
    let quarter = distances.len() / 4;
    let (earlier, distance) = (
        distances.columns(quarter, quarter).mean(),
        distances.columns(3 * quarter, quarter).mean(),
    );
    Ok((distance > 1e-3 && distance > 0.5 * earlier).then_some(Warning::LostEsp { distance }))
}
