//! Matrices with fewer rows than a vector holds, such as most readouts: one dot product for each
//! row.

use pulp::{Scalar, Simd};

use super::operator::MatrixLayout;
use super::product::{Checked, line};
use super::strip::{self, STRIP, Strip, multiply_strips};
use super::{Buffer, Vector, zeroed};
use crate::Weights;

pub(super) struct Thin {
    columns: usize,
    /// The distance between rows: whole pairs of cache lines.
    stride: usize,
    /// Row after row, padded to whole strips.
    values: Buffer<f64>,
}

impl Thin {
    pub(super) fn new(weights: &Weights) -> Self {
        let stride = weights.columns().next_multiple_of(2 * line::<f64>());
        let mut values = zeroed(weights.rows().next_multiple_of(STRIP) * stride);
        for row in 0..weights.rows() {
            weights
                .row(row)
                .for_each(|(column, value)| values[row * stride + column] = value);
        }
        Self {
            columns: weights.columns(),
            stride,
            values,
        }
    }

    /// Takes `ROWS` dot products together, so that their additions overlap.
    #[inline(always)]
    fn dots<S: Simd, const ROWS: usize>(
        &self,
        simd: S,
        row: usize,
        x: &[f64],
        results: &mut [f64],
    ) {
        let values = &self.values[row * self.stride..][..ROWS * self.stride];
        let mut sums = [Vector::<f64, S, 2>::constant(simd, 0.0); ROWS];
        let mut at = 0;
        while at < self.columns {
            let x = Vector::load(simd, &x[at..]);
            for (r, sum) in sums.iter_mut().enumerate() {
                // SAFETY: a row's stride covers its columns in whole vectors.
                *sum = unsafe { Vector::read(simd, values.as_ptr().add(r * self.stride + at)) }
                    .mul_add(x, *sum);
            }
            at += Vector::<f64, S, 2>::WIDTH;
        }
        for r in 0..ROWS {
            results[row + r] = sums[r].total();
        }
    }
}

impl MatrixLayout<f64> for Thin {
    fn cost(&self, lanes: usize) -> usize {
        if lanes == 1 {
            self.values.len()
        } else {
            strip::cost::<f64>(self.values.len(), lanes)
        }
    }

    #[inline(always)]
    unsafe fn single<S: Simd>(&self, simd: S, product: Checked<'_, f64>) {
        let mut sums = [0.0; line::<f64>()];
        for row in product.rows().step_by(4) {
            match product.rows().end - row {
                1 => self.dots::<S, 1>(simd, row, product.x, &mut sums),
                2 => self.dots::<S, 2>(simd, row, product.x, &mut sums),
                3 => self.dots::<S, 3>(simd, row, product.x, &mut sums),
                _ => self.dots::<S, 4>(simd, row, product.x, &mut sums),
            }
        }
        // One at a time: the next load would have to wait for a partial vector store.
        for row in product.rows() {
            product.put_rows(Scalar, row, Vector::<f64, Scalar>::splat(Scalar, sums[row]));
        }
    }

    #[inline(always)]
    unsafe fn batch<S: Simd>(&self, simd: S, product: Checked<'_, f64>) {
        let strip = |first_row: usize| {
            let values = &self.values[first_row * self.stride..][..STRIP * self.stride];
            // SAFETY: `k` stays below the columns, and `r` within the strip.
            let entry = move |k, r| (unsafe { values.get_unchecked(r * self.stride + k) }, k);
            Strip {
                rows: std::array::from_fn(|r| first_row + r),
                depth: self.columns,
                entry,
            }
        };
        // SAFETY: every column is one of the matrix's.
        unsafe { multiply_strips(simd, product, product.rows(), strip) };
    }
}
