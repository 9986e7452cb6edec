//! The trainer that fits a readout by ridge regression.

use resdag_core::readout::{Accumulator, Solver};

use super::pipeline::{Regression, Size, Solution};
use crate::base::{Error, Result};

/// The solver to try first. Hundreds of features nearly always have combinations that hardly vary,
/// so there a penalty near the rounding of their products would cost a pass in vain.
fn first_solver(size: Size, alpha: f64) -> Solver {
    const MANY_FEATURES: usize = 200;
    const USUAL_VARIANCE: f64 = 0.1;
    let least = Solver::safe_cholesky_alpha(size.features, USUAL_VARIANCE * size.rows as f64);
    match size.features >= MANY_FEATURES && alpha < least {
        true => Solver::Qr,
        false => Solver::for_alpha(alpha),
    }
}

/// The readout for this penalty. If the normal equations cannot be trusted, the rows are summarised
/// again for QR, so that the penalty never has to change.
pub(super) fn solve(
    regression: &dyn Regression,
    alpha: f64,
    keeps_accumulator: bool,
    collected: Option<Accumulator>,
) -> Result<Solution> {
    // A summary that is kept must serve however ill-conditioned later rows make it, and only QR's
    // does.
    let accumulator = match collected {
        Some(collected) if !keeps_accumulator || collected.solver() == Solver::Qr => collected,
        _ if keeps_accumulator => regression.accumulate(Solver::Qr)?,
        _ => regression.accumulate(first_solver(regression.size(), alpha))?,
    };
    let kept = keeps_accumulator.then(|| accumulator.to_values());
    let rows = accumulator.rows();
    let mut solver = accumulator.solver();
    let mut readout = accumulator.solve(alpha, regression.engine());
    if let Err(resdag_core::Error::IllConditioned { .. }) = readout {
        solver = Solver::Qr;
        readout = regression
            .accumulate(solver)?
            .solve(alpha, regression.engine());
    }
    Ok(Solution {
        readout: readout.map_err(Error::from_run)?,
        kept,
        noise: None,
        rows,
        solver,
    })
}
