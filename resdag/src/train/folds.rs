//! Judges the penalties of a graph's one readout, from a single pass over the series.

use resdag_core::Engine;
use resdag_core::readout::{Accumulator, Readout, Solver};

use super::penalty::{self, HeldOut, PenaltyGrid, PenaltySearch, Score};
use super::race::{Extent, Race};
use super::steps::StepRegression;
use crate::base::{Error, Result};
use crate::data::Rows;
use crate::graph::{Graph, ReadoutNode, readout_arrays};
use crate::run::Start;
use crate::score::{HoldOut, Misses};

/// The forecasts of the last fold that make a sample.
const SAMPLED_FORECASTS: usize = 8;

/// A search for the penalty of `readout`, which must not affect its own features.
#[derive(Clone, Copy)]
pub(super) struct FoldSearch<'a> {
    pub graph: &'a Graph,
    pub readout: ReadoutNode<'a>,
    pub rows: &'a Rows<'a>,
    pub hold_out: &'a HoldOut,
}

impl<'a> FoldSearch<'a> {
    /// How the best penalty of the grid does.
    pub(super) fn best(self, grid: PenaltyGrid) -> Result<Score> {
        let is_open_loop = self.hold_out.origins.is_empty();
        Ok(self.run(grid, is_open_loop)?.0.best)
    }

    /// The search, and one summary of all the steps, so that the final fit needs no further pass.
    pub(super) fn with_summary(self, grid: PenaltyGrid) -> Result<(PenaltySearch, Accumulator)> {
        let (search, mut folds) = self.run(grid, true)?;
        let last = self.hold_out.folds() - 1;
        let mut whole = folds.steps_before.swap_remove(last);
        whole.merge(folds.own_steps.swap_remove(last), self.graph.engine())?;
        Ok((search, whole))
    }

    /// The normal equations take half the time of QR, so they go first where they may be enough.
    fn run(self, grid: PenaltyGrid, needs_last_fold: bool) -> Result<(PenaltySearch, Folds<'a>)> {
        /// A model that is like one with a smaller penalty will need QR.
        const LEAST_HINT_FOR_CHOLESKY: f64 = 1e-6;
        let penalties = grid.penalties();
        let has_tiny_penalties = Solver::for_alpha(penalties[penalties.len() - 1]) == Solver::Qr;
        let (hint, expects_a_tiny_one) = match grid {
            PenaltyGrid::Only(_) => (None, true),
            PenaltyGrid::Near(hint) => (Some(hint), hint < LEAST_HINT_FOR_CHOLESKY),
            _ => (None, self.hold_out.is_smooth),
        };
        let choose = |scores| penalty::choose(scores, HeldOut::Rows(self.hold_out));
        if !(has_tiny_penalties && expects_a_tiny_one) {
            let mut folds = Folds::collect(self, Solver::Cholesky, needs_last_fold)?;
            if !(has_tiny_penalties && folds.gain_from_tiny_penalties()?) {
                let scores = folds.race(&penalties, hint)?;
                if let Some(least_trusted) = scores.last().map(|score| score.ridge) {
                    let search = choose(scores)?;
                    if !has_tiny_penalties || search.best.ridge > least_trusted {
                        return Ok((search, folds));
                    }
                }
            }
        }
        let mut folds = Folds::collect(self, Solver::Qr, needs_last_fold)?;
        Ok((choose(folds.race(&penalties, hint)?)?, folds))
    }
}

/// What one pass has gathered of each fold, from 0.
struct Folds<'a> {
    search: FoldSearch<'a>,
    /// The summary of all the steps before the fold.
    steps_before: Vec<Accumulator>,
    /// The summary of the fold's own steps. The last fold may have none.
    own_steps: Vec<Accumulator>,
    /// The starts of the fold's forecasts.
    starts: Vec<Vec<Start>>,
    /// The penalties that have been solved for the fold, with their readouts if those are trusted.
    solved: Vec<Vec<(f64, Option<Readout>)>>,
}

impl<'a> Folds<'a> {
    fn collect(search: FoldSearch<'a>, solver: Solver, needs_last_fold: bool) -> Result<Self> {
        let FoldSearch {
            graph,
            readout,
            rows,
            hold_out,
        } = search;
        let engine = graph.engine();
        let count = hold_out.folds();
        let regression = StepRegression::new(graph, readout, rows, Some(hold_out), engine)?;
        let summarised = if needs_last_fold { count } else { count - 1 };
        let cell = graph.cell_for(&readout.node.spec.inputs)?;
        let (mut own_steps, all_starts) =
            regression.accumulate_with_starts(solver, summarised, &cell, &hold_out.origins)?;

        let mut steps_before = vec![own_steps.remove(0)];
        for fold in 0..count - 1 {
            let mut so_far = steps_before[fold].clone();
            so_far.merge(own_steps[fold].clone(), engine)?;
            steps_before.push(so_far);
        }
        let mut starts = vec![Vec::new(); count];
        for start in all_starts {
            starts[hold_out.fold_of(start.place) - 1].push(start);
        }
        Ok(Self {
            search,
            steps_before,
            own_steps,
            starts,
            solved: vec![Vec::new(); count],
        })
    }

    /// Whether the fitted steps are still matched ever better as the penalty nears the least that
    /// the normal equations can take. On noisy rows they are not.
    fn gain_from_tiny_penalties(&self) -> Result<bool> {
        const PENALTIES: [f64; 2] = [1e-4, 1e-7];
        const STILL_FALLING: f64 = 0.8;
        /// The normal equations cannot show a smaller mean square.
        const ROUNDING: f64 = 1e-12;
        let steps = &self.steps_before[self.steps_before.len() - 1];
        let readouts = steps.solve_each(&PENALTIES, self.search.graph.engine());
        let [Some(larger), Some(smaller)] = &readouts.map_err(Error::from_run)?[..] else {
            return Ok(true);
        };
        let left = steps.mean_squared_error(smaller)?;
        Ok(left < ROUNDING.max(STILL_FALLING * steps.mean_squared_error(larger)?))
    }

    fn race(&mut self, penalties: &[f64], hint: Option<f64>) -> Result<Vec<Score>> {
        let least = self.steps_before[self.steps_before.len() - 1].least_useful_alpha();
        let useful = penalties.partition_point(|&alpha| alpha >= least).max(1);
        let race = Race {
            penalties: &penalties[..useful],
            prefers_larger: HeldOut::Rows(self.search.hold_out).prefers_larger_penalties(),
            judge: &mut |penalties, extent| self.judge(penalties, extent),
        };
        race.run(hint)
    }

    fn judge(&mut self, penalties: &[f64], mut extent: Extent) -> Result<Vec<Option<Score>>> {
        // The user's metric is of all the forecasts.
        if self.search.hold_out.has_own_metric() {
            extent = Extent::All;
        }
        let count = self.starts.len();
        let folds = match extent {
            Extent::Sample if self.starts[count - 1].is_empty() => 0..count,
            Extent::Sample => count - 1..count,
            Extent::All => 0..count,
        };
        for fold in folds.clone() {
            self.solve(fold, penalties)?;
        }
        let score = |&ridge: &f64, engine: &Engine| {
            let fits = folds
                .clone()
                .map(|fold| Some((fold, self.readout(fold, ridge)?)));
            let fits: Option<Vec<_>> = fits.collect();
            fits.map(|fits| self.score(ridge, &fits, extent, engine))
                .transpose()
        };
        let engine = self.search.graph.engine();
        let scores = engine.map(penalties.iter().collect(), score);
        scores.into_iter().collect()
    }

    /// Fits the steps before a fold with each of these penalties that is new.
    fn solve(&mut self, fold: usize, penalties: &[f64]) -> Result<()> {
        let solved = &mut self.solved[fold];
        let mut new = penalties.to_vec();
        new.retain(|&alpha| solved.iter().all(|own| own.0 != alpha));
        let readouts = self.steps_before[fold].solve_each(&new, self.search.graph.engine());
        solved.extend(new.into_iter().zip(readouts.map_err(Error::from_run)?));
        Ok(())
    }

    fn readout(&self, fold: usize, ridge: f64) -> Option<&Readout> {
        let (_, readout) = self.solved[fold].iter().find(|own| own.0 == ridge)?;
        readout.as_ref()
    }

    /// The score of one penalty's readouts, each on its own fold.
    fn score(
        &self,
        ridge: f64,
        fits: &[(usize, &Readout)],
        extent: Extent,
        engine: &Engine,
    ) -> Result<Score> {
        let FoldSearch {
            graph,
            readout,
            rows,
            hold_out,
        } = self.search;
        let fitted = |weights| graph.with_arrays(readout.index, readout_arrays(weights)?);
        let mut misses = Misses::new();
        let error = if !hold_out.origins.is_empty() {
            for &(fold, weights) in fits {
                let all = &self.starts[fold];
                let starts = match extent {
                    Extent::Sample => &sample_of(all),
                    Extent::All => all,
                };
                misses.extend(hold_out.misses(&fitted(weights)?, rows, starts, engine)?);
            }
            hold_out.error(&misses)
        } else if hold_out.has_own_metric() {
            hold_out
                .judge(&fitted(fits[0].1)?.running_on(engine), rows)?
                .0
        } else {
            self.open_loop_error(fits)?
        };
        Ok(Score {
            evidence: None,
            ridge,
            error,
            misses,
        })
    }

    /// The root-mean-square error of an open-loop model's readouts.
    fn open_loop_error(&self, fits: &[(usize, &Readout)]) -> Result<f64> {
        let mut squares = 0.0;
        let mut weight = 0.0;
        for &(fold, readout) in fits {
            let steps = &self.own_steps[fold];
            squares += steps.mean_squared_error(readout)? * steps.weight();
            weight += steps.weight();
        }
        Ok((squares / weight).sqrt())
    }
}

/// Evenly spaced starts.
fn sample_of(starts: &[Start]) -> Vec<Start> {
    let count = SAMPLED_FORECASTS.min(starts.len());
    let spaced = (0..count).map(|index| starts[index * starts.len() / count].clone());
    spaced.collect()
}
