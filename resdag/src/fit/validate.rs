//! Chooses the ridge penalty on held-out rows.
//!
//! A forecasting model is judged in closed loop, because the penalty that predicts one step best is often too small
//! to keep a forecast stable.

use resdag_core::readout::{Accumulator, Readout, Solver};
use resdag_core::sweep::{Feed, Place};

use super::collect::Problem;
use super::{Candidate, Unfitted, Validation};
use crate::model::{Start, closed_loop};
use crate::{Engine, Error, Result};

/// One row in this many is held out, at the end of each series.
const HELD_OUT_ONE_IN: usize = 5;
const ORIGINS: usize = 32;
const DEFAULT_HORIZON: usize = 100;
const LONGEST_HORIZON: usize = 200;
/// Errors count up to this many standard deviations, so that one runaway forecast is bad but not everything.
const WORST_ERROR: f64 = 10.0;
/// The penalties are the powers of ten between these.
const LARGEST_EXPONENT: i32 = 4;
const SMALLEST_EXPONENT: i32 = -16;

pub(super) struct HoldOut {
    /// The first held-out step of each series.
    splits: Vec<usize>,
    origins: Vec<Place>,
    horizon: usize,
}

impl HoldOut {
    /// `None` if no series has a row to spare.
    pub(super) fn new(problem: &Problem<'_>, horizon: Option<usize>) -> Option<Self> {
        let lengths = problem.rows.lengths();
        let held = |length: usize| {
            let fitted = length - problem.washout;
            (fitted / HELD_OUT_ONE_IN).max(1).min(fitted - 1)
        };
        let most_held = lengths.iter().map(|&length| held(length)).max().filter(|&most| most > 0)?;
        let splits: Vec<usize> = lengths.iter().map(|&length| length - held(length)).collect();
        if problem.rows.encoding().is_open_loop() {
            return Some(Self { splits, origins: Vec::new(), horizon: 0 });
        }

        let horizon = horizon.unwrap_or(DEFAULT_HORIZON).clamp(1, LONGEST_HORIZON).min(most_held.div_ceil(2));
        // Origins leave room for a whole forecast where they can, and each series has its share of them.
        let room = |series: usize| held(lengths[series]).saturating_sub(horizon - 1).max(held(lengths[series]).min(1));
        let total: usize = (0..lengths.len()).map(room).sum();
        let mut origins = Vec::new();
        for (series, &split) in splits.iter().enumerate() {
            let count = (ORIGINS * room(series)).div_ceil(total).min(room(series));
            origins.extend((0..count).map(|index| Place { series, row: split + index * room(series) / count }));
        }
        let origins = origins.iter().step_by(origins.len().div_ceil(2 * ORIGINS)).copied().collect();
        Some(Self { splits, origins, horizon })
    }

    /// The best penalty, and an accumulator of all rows, held-out ones included.
    pub(super) fn choose(
        &self,
        problem: &Problem<'_>,
        unfitted: &Unfitted<'_>,
        solver: Solver,
    ) -> Result<(f64, Accumulator, Validation)> {
        let engine = problem.engine;
        let is_held_out = |place: Place| usize::from(place.row >= self.splits[place.series]);
        let (mut parts, starts) = problem.collect(solver, 2, &is_held_out, &self.origins)?;
        let (held_out, mut training) = (parts.swap_remove(1), parts.swap_remove(0));

        // Each penalty costs the Cholesky solver a factorisation, so it tries every other one.
        let powers = (SMALLEST_EXPONENT..=LARGEST_EXPONENT).rev().filter_map(|power| format!("1e{power}").parse().ok());
        let alphas: Vec<f64> = match solver {
            Solver::Qr => powers.collect(),
            Solver::Cholesky => powers.step_by(2).filter(|&alpha| alpha >= Solver::LEAST_CHOLESKY_ALPHA).collect(),
        };
        let readouts = training.solve_each(&alphas, engine).map_err(Error::from_run)?;
        let trials: Vec<(f64, Readout)> = alphas.into_iter().zip(readouts).filter_map(|(a, r)| Some((a, r?))).collect();
        if trials.is_empty() {
            return self.choose(problem, unfitted, Solver::Qr);
        }
        let spreads = problem.rows.feedback_spreads();
        let candidates = engine.map(trials, |(ridge, readout), engine| {
            let error = match self.horizon {
                0 => held_out.mean_squared_error(&readout)?.sqrt(),
                _ => self.forecast_error(problem, &unfitted.with(&readout)?, &starts, &spreads, engine)?,
            };
            Ok(Candidate { ridge, error: if error.is_finite() { error } else { f64::MAX } })
        });
        let candidates = candidates.into_iter().collect::<Result<Vec<_>>>()?;

        let (alpha, rows) = (best(&candidates), held_out.rows());
        training.merge(held_out, engine)?;
        Ok((alpha, training, Validation { rows, origins: self.origins.len(), horizon: self.horizon, candidates }))
    }

    /// The mean, over the origins, of each forecast's root-mean-square error.
    fn forecast_error(
        &self,
        problem: &Problem<'_>,
        graph: &crate::graph::Graph,
        starts: &[Start],
        spreads: &[f64],
        engine: &Engine,
    ) -> Result<f64> {
        let (lanes, mut truth) = (starts.len(), vec![0.0; spreads.len()]);
        let mut sums = vec![(0.0, 0.0); lanes];
        closed_loop(&graph.cell()?, problem.rows, starts, self.horizon, engine, |step, outputs| {
            for (lane, (start, (squares, count))) in starts.iter().zip(&mut sums).enumerate() {
                if problem.rows.write_truth(Place { row: start.place.row + step, ..start.place }, &mut truth, 1) {
                    for (column, (truth, spread)) in truth.iter().zip(spreads).enumerate() {
                        // `min` turns NaN into the worst error too.
                        *squares += ((outputs[column * lanes + lane] - truth) / spread).abs().min(WORST_ERROR).powi(2);
                        *count += 1.0;
                    }
                }
            }
            true
        })?;
        Ok(sums.iter().map(|(squares, count)| (squares / count).sqrt()).sum::<f64>() / lanes as f64)
    }
}

/// The penalty with the least error after smoothing over its neighbours, so that a lucky one at the edge of
/// instability does not win. Ties go to the larger penalty.
fn best(candidates: &[Candidate]) -> f64 {
    let log_error = |index: usize| candidates[index.min(candidates.len() - 1)].error.max(f64::MIN_POSITIVE).ln();
    let smoothed = |index: usize| log_error(index.saturating_sub(1)) + 4.0 * log_error(index) + log_error(index + 1);
    let index = (0..candidates.len()).min_by(|&a, &b| smoothed(a).total_cmp(&smoothed(b)));
    candidates[index.unwrap_or(0)].ridge
}
