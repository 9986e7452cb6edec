//! Scores all the penalties of a graph's one readout from a single pass over the series.

use resdag_core::Engine;
use resdag_core::readout::{Accumulator, Readout, Solver};

use super::penalty::{self, HeldOut, PenaltyGrid, PenaltySearch, Score};
use super::pipeline::Regression;
use super::steps::StepRegression;
use crate::base::{Error, Result};
use crate::data::Rows;
use crate::graph::{Graph, ReadoutNode, readout_arrays};
use crate::run::Start;
use crate::score::{HoldOut, Misses};

/// The summaries of the steps that a search has run through.
pub(super) struct Summaries {
    before_last_fold: Accumulator,
    folds: Vec<Accumulator>,
}

impl Summaries {
    /// One summary of all the steps, so that the final fit needs no further pass.
    pub(super) fn into_whole(mut self, engine: &Engine) -> Result<Accumulator> {
        if let Some(last_fold) = self.folds.pop() {
            self.before_last_fold.merge(last_fold, engine)?;
        }
        Ok(self.before_last_fold)
    }
}

pub(super) struct FoldSearch {
    pub search: PenaltySearch,
    pub summaries: Summaries,
}

/// One penalty's readout for each fold, fitted to the steps before that fold.
struct FoldReadouts {
    ridge: f64,
    readouts: Vec<Readout>,
}

/// The readouts of the penalties that this solver can be trusted with in every fold.
fn solve_folds(
    regression: &StepRegression<'_>,
    folds: usize,
    solver: Solver,
    penalties: &[f64],
) -> Result<(Vec<FoldReadouts>, Summaries)> {
    let engine = regression.engine();
    let mut summaries = regression.accumulate_folds(solver, folds)?;
    let mut earlier_steps = summaries.remove(0);
    let mut solved = Vec::from_iter(penalties.iter().map(|&ridge| FoldReadouts {
        ridge,
        readouts: Vec::new(),
    }));
    for fold in 0..folds {
        if fold > 0 {
            earlier_steps.merge(summaries[fold - 1].clone(), engine)?;
        }
        let readouts = earlier_steps
            .solve_each(penalties, engine)
            .map_err(Error::from_run)?;
        for (penalty, trusted) in solved.iter_mut().zip(readouts) {
            penalty.readouts.extend(trusted);
        }
    }
    solved.retain(|penalty| penalty.readouts.len() == folds);
    Ok((
        solved,
        Summaries {
            before_last_fold: earlier_steps,
            folds: summaries,
        },
    ))
}

/// The root-mean-square error of an open-loop model's readouts, each on its own fold.
fn open_loop_error(readouts: &[Readout], folds: &[Accumulator]) -> Result<f64> {
    let mut squares = 0.0;
    for (readout, fold) in readouts.iter().zip(folds) {
        squares += fold.mean_squared_error(readout)? * fold.weight();
    }
    let weight: f64 = folds.iter().map(Accumulator::weight).sum();
    Ok((squares / weight).sqrt())
}

/// Finds the best penalty of the grid for `readout`, which must not affect its own features.
pub(super) fn search_on_folds(
    graph: &Graph,
    readout: ReadoutNode<'_>,
    rows: &Rows<'_>,
    hold_out: &HoldOut,
    grid: PenaltyGrid,
) -> Result<FoldSearch> {
    let engine = graph.engine();
    let regression = StepRegression::new(graph, readout, rows, Some(hold_out), engine)?;
    let starts = hold_out.starts(&graph.cell_for(&readout.node.spec.inputs)?, rows, engine)?;
    let starts_in = |fold: usize| -> &[Start] {
        let up_to =
            |fold: usize| starts.partition_point(|start| hold_out.fold_of(start.place) <= fold);
        &starts[up_to(fold - 1)..up_to(fold)]
    };

    let penalties = grid.penalties();
    let solve = |solver| solve_folds(&regression, hold_out.folds(), solver, &penalties);
    let (mut solved, mut summaries) = solve(Solver::for_alpha(penalties[penalties.len() - 1]))?;
    if solved.is_empty() {
        (solved, summaries) = solve(Solver::Qr)?;
    }
    let score = |FoldReadouts { ridge, readouts }, engine: &Engine| {
        let mut misses = Misses::new();
        if starts.is_empty() {
            let error = if hold_out.has_own_metric() {
                let fitted = graph.with_arrays(readout.index, readout_arrays(&readouts[0])?)?;
                hold_out.judge(&fitted.running_on(engine), rows)?.0
            } else {
                open_loop_error(&readouts, &summaries.folds)?
            };
            return Ok(Score {
                evidence: None,
                ridge,
                error,
                misses,
            });
        }
        for (fold, weights) in (1..).zip(&readouts) {
            let fitted = graph.with_arrays(readout.index, readout_arrays(weights)?)?;
            misses.extend(hold_out.misses(&fitted, rows, starts_in(fold), engine)?);
        }
        Ok(Score {
            evidence: None,
            ridge,
            error: hold_out.error(&misses),
            misses,
        })
    };
    let scores = engine
        .map(solved, score)
        .into_iter()
        .collect::<Result<_>>()?;
    let search = penalty::choose(scores, HeldOut::Rows(hold_out))?;
    Ok(FoldSearch { search, summaries })
}
