//! The trainer that sets a readout so that it repeats an earlier row.

use resdag_core::nalgebra::{DMatrix, DVector};
use resdag_core::readout::Readout;

use super::pipeline::{Size, Solution};
use crate::plan::{Baseline, Learn};

pub(super) fn zeros(size: Size) -> Readout {
    Readout {
        coefficients: DMatrix::zeros(size.features, size.outputs),
        intercept: DVector::zeros(size.outputs),
    }
}

/// The readout on the baseline's taps. Each tap holds the feedback and then the drivers, and the
/// oldest comes last.
pub(super) fn solve(baseline: Baseline, size: Size) -> Solution {
    let mut readout = zeros(size);
    if baseline.learn() == Learn::Value {
        let oldest_tap = size.features - size.features / baseline.taps().delays;
        for column in 0..size.outputs {
            readout.coefficients[(oldest_tap + column, column)] = 1.0;
        }
    }
    Solution::unsolved(readout, size.rows)
}
