//! Chooses the ridge penalty on held-out rows.

use resdag_core::readout::{Accumulator, Readout, Solver};

use super::collect::Problem;
use super::hold_out::{HoldOut, Misses};
use super::single::Unfitted;
use super::{Candidate, Validation};
use crate::model::starts_at;
use crate::{Error, Result};

/// The penalties are powers of ten between these.
const LARGEST_EXPONENT: i32 = 4;
const SMALLEST_EXPONENT: i32 = -26;
/// Up to this many features, one SVD for all penalties is affordable, and reaches smaller ones than Cholesky.
const MOST_FEATURES_FOR_SVD: usize = 1_100;

/// The few that are tried where each costs a whole fit, or forecasts of a whole field.
pub(super) const COSTLY_PENALTIES: [f64; 7] = [1e2, 1.0, 1e-2, 1e-4, 1e-6, 1e-8, 1e-10];

/// Ten to a power, rounded as it would be if typed.
pub(super) fn power_of_ten(exponent: i32) -> f64 {
    format!("1e{exponent}").parse().unwrap_or(1.0)
}

/// The penalties to try, largest first and `decades` apart.
pub(super) fn penalties(features: usize, decades: usize) -> Vec<f64> {
    let powers = (SMALLEST_EXPONENT..=LARGEST_EXPONENT)
        .rev()
        .map(power_of_ten);
    if features <= MOST_FEATURES_FOR_SVD {
        powers.step_by(decades).collect()
    } else {
        // Each costs the Cholesky solver a factorisation.
        powers
            .step_by(2)
            .filter(|&alpha| alpha >= Solver::LEAST_CHOLESKY_ALPHA)
            .collect()
    }
}

pub(super) struct Search {
    pub best: Candidate,
    /// Of the best; empty for an open-loop model.
    pub misses: Misses,
    pub validation: Validation,
    /// The rows before the last fold.
    pub training: Accumulator,
    pub last_fold: Accumulator,
}

/// `alphas` must fall, and not be empty.
pub(super) fn run(unfitted: &Unfitted<'_>, hold_out: &HoldOut, alphas: &[f64]) -> Result<Search> {
    let problem = unfitted.problem()?;
    let (engine, rows) = (problem.engine, &problem.rows);
    let mut starts = starts_at(&problem.features, rows, &hold_out.origins, engine)?;
    starts.sort_by_key(|start| hold_out.part(start.place));
    let (folds, training, mut held_out) = match solve_folds(
        &problem,
        hold_out,
        Solver::for_alpha(alphas[alphas.len() - 1]),
        alphas,
    )? {
        (folds, ..) if folds.iter().all(Option::is_none) => {
            solve_folds(&problem, hold_out, Solver::Qr, alphas)?
        }
        solved => solved,
    };

    let held_rows: usize = held_out.iter().map(Accumulator::rows).sum();
    let trials = alphas
        .iter()
        .zip(folds)
        .filter_map(|(&ridge, readouts)| Some((ridge, readouts?)));
    let outcomes = engine.map(trials.collect(), |(ridge, readouts), engine| {
        let (mut squares, mut misses) = (0.0, Misses::new());
        for (fold, (readout, held_out)) in (1..).zip(readouts.iter().zip(&held_out)) {
            if starts.is_empty() {
                squares += held_out.mean_squared_error(readout)? * held_out.rows() as f64;
            } else {
                let up_to =
                    |fold| starts.partition_point(|start| hold_out.part(start.place) <= fold);
                misses.extend(hold_out.misses(
                    &unfitted.with(readout)?,
                    rows,
                    &starts[up_to(fold - 1)..up_to(fold)],
                    engine,
                )?);
            }
        }
        let error = if starts.is_empty() {
            (squares / held_rows as f64).sqrt()
        } else {
            hold_out.error(&misses)
        };
        Ok((
            Candidate {
                ridge,
                error: if error.is_finite() { error } else { f64::MAX },
            },
            misses,
        ))
    });
    let (candidates, mut misses): (Vec<_>, Vec<_>) = outcomes.into_iter().collect::<Result<_>>()?;
    let index = best(&candidates);
    let (best, misses) = (candidates[index], misses.swap_remove(index));
    let validation = Validation {
        rows: held_rows,
        origins: starts.len(),
        horizon: hold_out.horizon,
        candidates,
    };
    Ok(Search {
        best,
        misses,
        validation,
        training,
        last_fold: held_out.swap_remove(held_out.len() - 1),
    })
}

/// For each penalty its readout for each fold, unless one cannot be trusted; the rows before the last fold; and the
/// rows of each fold.
type Solved = (Vec<Option<Vec<Readout>>>, Accumulator, Vec<Accumulator>);

fn solve_folds(
    problem: &Problem<'_>,
    hold_out: &HoldOut,
    solver: Solver,
    alphas: &[f64],
) -> Result<Solved> {
    let mut folds = problem.collect(solver, hold_out.folds() + 1, &|place| hold_out.part(place))?;
    let (mut training, mut solved) = (folds.remove(0), vec![Some(Vec::new()); alphas.len()]);
    for fold in 0..folds.len() {
        if fold > 0 {
            training.merge(folds[fold - 1].clone(), problem.engine)?;
        }
        let readouts = training
            .solve_each(alphas, problem.engine)
            .map_err(Error::from_run)?;
        for (earlier, readout) in solved.iter_mut().zip(readouts) {
            *earlier = earlier
                .take()
                .zip(readout)
                .map(|(earlier, readout)| [earlier, vec![readout]].concat());
        }
    }
    Ok((solved, training, folds))
}

/// The largest penalty that does about as well as the best, since the smallest are the likeliest to turn unstable in
/// the final fit. The smaller the error, the less a factor on it costs in valid time, so the more is allowed.
pub(super) fn best(candidates: &[Candidate]) -> usize {
    let least = candidates
        .iter()
        .map(|candidate| candidate.error)
        .fold(f64::MAX, f64::min);
    let allowed = least * (1.0 + 0.004 * least.ln().powi(2)).min(1.5);
    candidates
        .iter()
        .position(|candidate| candidate.error <= allowed)
        .unwrap_or(0)
}
