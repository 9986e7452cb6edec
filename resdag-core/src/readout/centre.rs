//! Centres a block of rows on the way into an accumulator.

use nalgebra::DMatrixViewMut;
use pulp::Simd;

use crate::kernels::{Kernel, Vector};

/// Updates the running means, and shifts a block so that its products are exactly what it adds to
/// the centred ones.
pub(super) struct Centre<'a> {
    pub block: DMatrixViewMut<'a, f64>,
    /// The weight of each row, or none if all have 1.
    pub weights: &'a [f64],
    pub mean: &'a mut [f64],
    /// The block's part of the weight of all rows so far.
    pub share: f64,
}

/// The sum of a column's differences from its first value, which is exactly zero for a constant
/// column. With `weights`, it is a weighted sum.
#[inline(always)]
fn sum_of_differences<S: Simd>(simd: S, column: &[f64], weights: &[f64]) -> f64 {
    let width = Vector::<f64, S, 2>::WIDTH;
    let first = Vector::<f64, S, 2>::splat(simd, column[0]);
    let mut sums = Vector::constant(simd, 0.0);
    if !weights.is_empty() {
        // A last chunk that is short is padded with weights of zero.
        for (chunk, weights) in column.chunks(width).zip(weights.chunks(width)) {
            sums = (Vector::load(simd, chunk) - first).mul_add(Vector::load(simd, weights), sums);
        }
        return sums.total();
    }
    let chunks = column.chunks_exact(width);
    let tail: f64 = chunks
        .remainder()
        .iter()
        .map(|value| value - column[0])
        .sum();
    for chunk in chunks {
        sums = sums + (Vector::load(simd, chunk) - first);
    }
    sums.total() + tail
}

impl Kernel for Centre<'_> {
    #[inline(always)]
    fn run<S: Simd>(&mut self, simd: S) {
        let weight = match self.weights {
            [] => self.block.nrows() as f64,
            weights => weights.iter().sum(),
        };
        // Leaving this much of the gap between the two means in the rows adds the between-means
        // term of the merge.
        let kept_gap = (1.0 - self.share).sqrt();
        for (mut column, mean) in self.block.column_iter_mut().zip(self.mean.iter_mut()) {
            let column = column.as_mut_slice();
            let block_mean = column[0] + sum_of_differences(simd, column, self.weights) / weight;
            let gap = block_mean - *mean;
            let shift = block_mean - kept_gap * gap;
            *mean += self.share * gap;
            column.iter_mut().for_each(|value| *value -= shift);
        }
    }
}
