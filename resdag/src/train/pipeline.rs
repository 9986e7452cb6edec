//! The steps that fit any graph's readouts, whatever their examples and trainers.

use resdag_core::readout::{Accumulator, Readout, Solver};
use resdag_core::{Arrays, Engine, Warning};

use super::penalty::{PenaltySearch, UNVALIDATED_PENALTY};
use super::{FitFacts, Fitted, baseline, ridge};
use crate::base::{Error, Result};
use crate::graph::{ACCUMULATOR, Graph, ReadoutNode, readout_arrays, with_noise};
use crate::noise::Levels;
use crate::plan::{GraphPlan, Trainer};

/// What a graph's readouts learn from.
pub(super) trait Examples {
    /// Tries penalties on held-out examples. `None` if there are too few to hold any out.
    fn search_penalty(&mut self, graph: &Graph) -> Result<Option<PenaltySearch>>;

    /// Sets up the regression of one readout, and passes it to [`solve`].
    fn solve(
        &mut self,
        graph: &Graph,
        readout: ReadoutNode<'_>,
        trainer: Trainer,
    ) -> Result<Solution>;

    /// The graph with the solved arrays of the readout at `index`.
    fn install(&self, mut graph: Graph, index: usize, arrays: Arrays) -> Result<Graph> {
        graph.set_arrays(index, arrays)?;
        Ok(graph)
    }
}

/// The features and targets of one readout, as a trainer sees them.
pub(super) trait Regression {
    fn size(&self) -> Size;

    /// Runs through all the rows, and summarises them for this solver.
    fn accumulate(&self, solver: Solver) -> Result<Accumulator>;

    fn engine(&self) -> &Engine;
}

#[derive(Clone, Copy)]
pub(super) struct Size {
    pub rows: usize,
    pub features: usize,
    pub outputs: usize,
}

/// A readout's weights, and how they were found.
pub(super) struct Solution {
    pub readout: Readout,
    /// The summary of the rows, if the model is to keep it.
    pub kept: Option<Vec<f64>>,
    /// The noise in the rows, if the trainer has estimated it.
    pub noise: Option<Levels>,
    pub rows: usize,
    pub solver: Solver,
}

impl Solution {
    /// Weights that no solver found, for which a report's solver means nothing.
    pub(super) fn unsolved(readout: Readout, rows: usize) -> Self {
        Self {
            readout,
            kept: None,
            noise: None,
            rows,
            solver: Solver::Cholesky,
        }
    }

    pub(super) fn into_arrays(self) -> Result<Arrays> {
        let mut arrays = readout_arrays(&self.readout)?;
        if let Some(levels) = self.noise {
            arrays = with_noise(arrays, levels);
        }
        Ok(match self.kept {
            Some(kept) => arrays.with(ACCUMULATOR, kept),
            None => arrays,
        })
    }
}

/// Hands a regression to its trainer. `collected` is a summary of all its rows, if one is already
/// at hand.
pub(super) fn solve(
    trainer: Trainer,
    regression: &dyn Regression,
    collected: Option<Accumulator>,
) -> Result<Solution> {
    match trainer {
        Trainer::Ridge {
            keeps_accumulator, ..
        } => {
            let alpha = trainer.fixed_penalty().unwrap_or(UNVALIDATED_PENALTY);
            ridge::solve(regression, alpha, keeps_accumulator, collected)
        }
        Trainer::Baseline(kind) => Ok(baseline::solve(kind, regression.size())),
        Trainer::Smoothing { .. } | Trainer::Sparse => Err(Error::inapplicable(
            "learning",
            "to rows that are not one path in time",
        )),
        Trainer::Supplied => Err(Error::inapplicable("a fit", "to a supplied readout")),
        // Online readouts start from zero, and then learn together in one pass over the rows.
        Trainer::Online(_) => Ok(Solution::unsolved(baseline::zeros(regression.size()), 0)),
    }
}

/// A graph with all its readouts solved, and how the last of them was.
pub(super) struct Solved {
    pub graph: Graph,
    rows: usize,
    ridge: f64,
    solver: Solver,
}

/// Solves the readouts in running order, so that each sees those before it. `alpha` is the penalty
/// of every readout that has none of its own.
pub(super) fn solve_in_order(
    graph: Graph,
    examples: &mut dyn Examples,
    alpha: f64,
) -> Result<Solved> {
    let unsolved = graph.clone();
    let mut solved = Solved {
        graph,
        rows: 0,
        ridge: 0.0,
        solver: Solver::Cholesky,
    };
    let needs_solving = |readout: &ReadoutNode<'_>| readout.plan.trainer != Trainer::Supplied;
    for readout in unsolved.readouts().filter(needs_solving) {
        let trainer = readout.plan.trainer.settled(alpha);
        let solution = examples.solve(&solved.graph, readout, trainer)?;
        solved.graph.set_trainer(readout.index, trainer);
        solved = Solved {
            rows: solution.rows,
            ridge: trainer.fixed_penalty().unwrap_or(0.0),
            solver: solution.solver,
            graph: examples.install(solved.graph, readout.index, solution.into_arrays()?)?,
        };
    }
    Ok(solved)
}

/// Fits the readouts of a graph that was drawn from `plan`, to examples from this many series.
pub(super) fn fit_readouts(
    plan: &GraphPlan,
    graph: Graph,
    warnings: Vec<Warning>,
    examples: &mut dyn Examples,
    series: usize,
) -> Result<Fitted> {
    let search = if plan.has_automatic_penalty() {
        examples.search_penalty(&graph)?
    } else {
        None
    };
    let alpha = search
        .as_ref()
        .map_or(UNVALIDATED_PENALTY, |search| search.best.ridge);
    let warm_up = plan.washout.max(graph.cell()?.memory().unwrap_or(0));
    let Solved {
        graph,
        rows,
        ridge,
        solver,
    } = solve_in_order(graph, examples, alpha)?;
    let facts = FitFacts {
        series,
        rows,
        features: plan.features(),
        washout: plan.washout,
        ridge,
        solver,
        has_supplied_weights: plan.has_supplied_weights(),
        validation: search.map(|search| search.validation),
    };
    Ok(Fitted {
        graph,
        warnings,
        warm_up,
        facts,
        members: Vec::new(),
        calibration: None,
    })
}
