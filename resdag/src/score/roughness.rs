//! A quick guess at whether rows are free of noise.

use resdag_core::sweep::{Feed, Place};

use crate::data::Rows;

/// Differences of this order leave almost nothing of a smooth curve, and multiply white noise by
/// the root of 16 choose 8.
const ORDER: usize = 8;
const GAIN_OF_NOISE: f64 = 113.4;
/// Smooth rows have less noise than this, in scaled units.
const LEAST_NOISE: f64 = 3e-4;
const MOST_ROWS: usize = 256;

/// Whether the last truths of the longest series mostly lie on smooth curves. Those of a map do not,
/// however clean they are.
pub(super) fn are_smooth(rows: &Rows<'_>) -> bool {
    let width = rows.encoding().output_scaler().len();
    let lengths = rows.lengths().into_iter().enumerate();
    let Some((series, steps)) = lengths.max_by_key(|&(_, steps)| steps) else {
        return false;
    };
    let count = steps.min(MOST_ROWS);
    let mut values = vec![f64::NAN; count * width];
    for (row, truth) in (steps - count..).zip(values.chunks_exact_mut(width)) {
        rows.write_truth(Place { series, row }, truth, 1);
    }
    for _ in 0..ORDER {
        let later = values.iter().skip(width);
        values = later.zip(&values).map(|(next, own)| next - own).collect();
    }
    values.retain(|value| !value.is_nan());
    let is_small = |value: &&f64| value.abs() < GAIN_OF_NOISE * LEAST_NOISE;
    2 * values.iter().filter(is_small).count() > values.len()
}
