//! Chooses the ridge penalty on held-out rows.

use resdag_core::readout::{Accumulator, Readout, Solver};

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

/// Ten to a power, rounded as it would be if typed.
pub(super) fn power_of_ten(exponent: i32) -> f64 {
    format!("1e{exponent}").parse().unwrap_or(1.0)
}

/// The penalties to try, largest first and `decades` apart.
pub(super) fn penalties(features: usize, decades: usize) -> Vec<f64> {
    let powers = (SMALLEST_EXPONENT..=LARGEST_EXPONENT).rev().map(power_of_ten);
    if features <= MOST_FEATURES_FOR_SVD {
        powers.step_by(decades).collect()
    } else {
        // Each costs the Cholesky solver a factorisation.
        powers.step_by(2).filter(|&alpha| alpha >= Solver::LEAST_CHOLESKY_ALPHA).collect()
    }
}

pub(super) struct Search {
    pub best: Candidate,
    /// Of the best; empty for an open-loop model.
    pub misses: Misses,
    pub validation: Validation,
    pub training: Accumulator,
    pub held_out: Accumulator,
}

/// `alphas` must fall, and not be empty.
pub(super) fn run(unfitted: &Unfitted<'_>, hold_out: &HoldOut, alphas: &[f64]) -> Result<Search> {
    let problem = unfitted.problem()?;
    let (engine, rows) = (problem.engine, &problem.rows);
    let solve_with = |solver| -> Result<_> {
        let mut parts = problem.collect(solver, 2, &|place| usize::from(hold_out.holds(place)))?;
        let readouts = parts[0].solve_each(alphas, engine).map_err(Error::from_run)?;
        let trials: Vec<(f64, Readout)> = alphas.iter().zip(readouts).filter_map(|(&a, r)| Some((a, r?))).collect();
        Ok((trials, parts.swap_remove(1), parts.swap_remove(0)))
    };
    let (trials, held_out, training) = match solve_with(Solver::for_alpha(alphas[alphas.len() - 1]))? {
        (trials, ..) if trials.is_empty() => solve_with(Solver::Qr)?,
        solved => solved,
    };

    let starts = starts_at(&problem.features, rows, &hold_out.origins, engine)?;
    let outcomes = engine.map(trials, |(ridge, readout), engine| {
        let (error, misses) = if starts.is_empty() {
            (held_out.mean_squared_error(&readout)?.sqrt(), Misses::new())
        } else {
            let misses = hold_out.misses(&unfitted.with(&readout)?, rows, &starts, engine)?;
            (hold_out.error(&misses), misses)
        };
        Ok((Candidate { ridge, error: if error.is_finite() { error } else { f64::MAX } }, misses))
    });
    let (candidates, mut misses): (Vec<_>, Vec<_>) = outcomes.into_iter().collect::<Result<_>>()?;
    let index = best(&candidates);
    let (best, misses) = (candidates[index], misses.swap_remove(index));
    let validation = Validation { rows: held_out.rows(), origins: starts.len(), horizon: hold_out.horizon, candidates };
    Ok(Search { best, misses, validation, training, held_out })
}

/// The largest penalty that does about as well as the best, since the smallest are the likeliest to turn unstable in
/// the final fit. The smaller the error, the less a factor on it costs in valid time, so the more is allowed.
fn best(candidates: &[Candidate]) -> usize {
    let least = candidates.iter().map(|candidate| candidate.error).fold(f64::MAX, f64::min);
    let allowed = least * (1.0 + 0.004 * least.ln().powi(2)).min(1.5);
    candidates.iter().position(|candidate| candidate.error <= allowed).unwrap_or(0)
}
