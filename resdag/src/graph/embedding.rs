//! Input weights for taps, drawn for their differences.
//!
//! The taps of a finely sampled signal are all but equal, so units with ordinary weights would see
//! its position and nothing of its velocity.

use resdag_core::Weights;
use resdag_core::nalgebra::DMatrix;
use resdag_core::sweep::{Feed, Place};

use crate::base::Result;
use crate::data::Rows;

/// The sizes of the differences are measured on about this many evenly spaced windows.
const MOST_WINDOWS: usize = 20_000;

/// The matrix from taps, newest first, to each column's differences of rising order.
fn differences(taps: usize, width: usize) -> DMatrix<f64> {
    let mut signed_binomials = DMatrix::zeros(taps, taps);
    signed_binomials.column_mut(0).fill(1.0);
    for order in 1..taps {
        for lag in 1..=order {
            signed_binomials[(order, lag)] =
                signed_binomials[(order - 1, lag)] - signed_binomials[(order - 1, lag - 1)];
        }
    }
    signed_binomials.kronecker(&DMatrix::identity(width, width))
}

/// Weights on taps that act as `drawn` would on their differences, each at the size of the rows.
pub(super) fn on_differences(drawn: &Weights, taps: usize, rows: &Rows<'_>) -> Result<Weights> {
    let width = rows.encoding().input_width();
    let spacing = rows
        .lengths()
        .iter()
        .sum::<usize>()
        .div_ceil(MOST_WINDOWS)
        .max(1);
    let mut windows = Vec::new();
    for (series, length) in rows.lengths().into_iter().enumerate() {
        for newest in (taps - 1..length).step_by(spacing) {
            for row in (newest + 1 - taps..=newest).rev() {
                let start = windows.len();
                windows.resize(start + width, 0.0);
                rows.write(Place { series, row }, &mut windows[start..], 1);
            }
        }
    }
    let mut map = differences(taps, width);
    let seen = &map * DMatrix::from_vec(taps * width, windows.len() / (taps * width), windows);
    for entry in width..taps * width {
        // A constant column has no differences.
        let factor = seen.row(entry % width).norm() / seen.row(entry).norm();
        map.row_mut(entry)
            .scale_mut(if factor < 1e12 { factor } else { 0.0 });
    }
    Ok(Weights::from_matrix(
        (drawn.to_matrix::<f64>() * map).as_view(),
    )?)
}
