//! The user's function of many rows at once, as a cell.

use resdag_core::nalgebra::DMatrixView;
use resdag_core::{Cell, Step};

use crate::base::{BatchFn, Result};
use crate::plan::BatchFunction;

/// The time of one call, in dense multiply-adds. It is high, so that sweeps make few and wide calls.
pub(super) const CALL_COST: usize = 200_000;

/// Applies the function to interleaved rows, which are the columns of a matrix of lanes × entries. A
/// result of the wrong shape becomes NaN, which ends the run.
pub(super) fn apply(function: &BatchFn, lanes: usize, input: &[f64], output: &mut [f64]) {
    let result = function(DMatrixView::from_slice(input, lanes, input.len() / lanes));
    if result.shape() == (lanes, output.len() / lanes) {
        output.copy_from_slice(result.as_slice());
    } else {
        output.fill(f64::NAN);
    }
}

struct BatchCell {
    plan: BatchFunction,
    input_width: usize,
    output_width: usize,
}

pub(super) fn cell(plan: &BatchFunction, input_width: usize) -> Result<impl Cell<f64> + use<>> {
    Ok(BatchCell {
        plan: plan.clone(),
        input_width,
        output_width: plan.output_width(input_width)?,
    })
}

impl Cell<f64> for BatchCell {
    fn input_width(&self) -> usize {
        self.input_width
    }

    fn state_width(&self) -> usize {
        self.plan.units.unwrap_or(0)
    }

    fn output_width(&self) -> usize {
        self.output_width
    }

    fn step(&self, step: Step<'_, f64>) {
        self.step_batch(step);
    }

    fn step_batch(&self, step: Step<'_, f64>) {
        let state_len = step.state.len();
        let joined = &mut step.scratch[..state_len + step.input.len()];
        joined[..state_len].copy_from_slice(step.state);
        joined[state_len..].copy_from_slice(step.input);
        apply(&*self.plan.function, step.lanes, joined, step.output);
        step.state.copy_from_slice(&step.output[..state_len]);
    }

    fn cost(&self, lanes: usize) -> usize {
        CALL_COST + 100 * lanes * (self.input_width + self.output_width)
    }
}
