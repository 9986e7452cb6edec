//! From the running totals of some outputs to their features.

use super::group::Presence;
use crate::kernels::{HIGHEST, LOWEST, SUM, THRESHOLDS, TIMES};

/// The row of the totals with each output's last value. The kernel keeps those before it.
pub(super) const LAST: usize = SUM + 1;
/// Each row of the totals becomes one feature.
pub(super) const FEATURES_PER_OUTPUT: usize = LAST + 1;

/// Makes these the totals of no steps.
pub(super) fn clear(totals: &mut [f64]) {
    let width = totals.len() / FEATURES_PER_OUTPUT;
    totals.fill(0.0);
    totals[HIGHEST * width..][..width].fill(f64::NEG_INFINITY);
    totals[LOWEST * width..][..width].fill(f64::INFINITY);
}

/// Writes the feature that `row` of the totals gives for one output, in each lane.
#[inline]
pub(super) fn write_features(
    totals: &[f64],
    row: usize,
    output: usize,
    lanes: &[Presence],
    features: &mut [f64],
) {
    let width = totals.len() / FEATURES_PER_OUTPUT;
    let of_row = |row: usize| &totals[row * width + output * lanes.len()..][..lanes.len()];
    let slots = features.iter_mut().zip(of_row(row)).zip(lanes);
    match row {
        0..THRESHOLDS | SUM => {
            slots.for_each(|((feature, total), lane)| *feature = total / lane.count);
        }
        TIMES => {
            for (((feature, times), lane), steps_above) in slots.zip(of_row(0)) {
                let middle = lane.sum_of_times / lane.count;
                *feature = (times - steps_above * middle) / (lane.count * (2.0 * middle + 1.0));
            }
        }
        _ => slots.for_each(|((feature, &total), _)| *feature = total),
    }
}
