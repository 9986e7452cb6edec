//! Matrices with fewer rows than a vector holds, such as most readouts: one dot product for each row.

use pulp::Simd;

use super::operator::{Layout, line};
use super::strip::{self, STRIP, multiply_strip};
use super::{Buffer, Product, Vector, zeroed};
use crate::Weights;

pub(super) struct Thin {
    columns: usize,
    /// The distance between rows: whole cache lines.
    stride: usize,
    /// Row after row, padded to whole strips.
    values: Buffer<f64>,
}

impl Thin {
    pub(super) fn new(weights: &Weights) -> Self {
        let stride = weights.columns().next_multiple_of(line::<f64>());
        let mut values = zeroed(weights.rows().next_multiple_of(STRIP) * stride);
        for row in 0..weights.rows() {
            weights.row(row).for_each(|(column, value)| values[row * stride + column] = value);
        }
        Self { columns: weights.columns(), stride, values }
    }

    /// Takes `ROWS` dot products together, so that their additions overlap. Returns the rows covered.
    #[inline(always)]
    fn dots<S: Simd, const ROWS: usize>(
        &self,
        simd: S,
        row: usize,
        product: &mut Product<'_, f64>,
        scale: f64,
    ) -> usize {
        let width = Vector::<f64, S>::WIDTH;
        let values = &self.values[row * self.stride..][..ROWS * self.stride];
        let mut sums = [Vector::constant(simd, 0.0); ROWS];
        for (chunk, x) in product.x[..self.columns].chunks(width).enumerate() {
            let x = Vector::load(simd, x);
            for (r, sum) in sums.iter_mut().enumerate() {
                // SAFETY: a row's stride covers its columns in whole vectors.
                let weights = unsafe { Vector::read(simd, values.as_ptr().add(r * self.stride + chunk * width)) };
                *sum = weights.mul_add(x, *sum);
            }
        }
        for (r, sum) in sums.into_iter().enumerate() {
            product.out[row + r] = product.bias.unwrap_or(product.out)[row + r] + scale * sum.total();
        }
        ROWS
    }
}

impl Layout<f64> for Thin {
    fn cost(&self, lanes: usize) -> usize {
        if lanes == 1 { self.values.len() } else { strip::cost::<f64>(self.values.len(), lanes) }
    }

    #[inline(always)]
    unsafe fn single<S: Simd>(&self, simd: S, product: &mut Product<'_, f64>, scale: f64) {
        let mut row = 0;
        while row < product.rows.end {
            row += match product.rows.end - row {
                1 => self.dots::<S, 1>(simd, row, product, scale),
                2 => self.dots::<S, 2>(simd, row, product, scale),
                3 => self.dots::<S, 3>(simd, row, product, scale),
                _ => self.dots::<S, 4>(simd, row, product, scale),
            };
        }
    }

    #[inline(always)]
    unsafe fn batch<S: Simd>(&self, simd: S, product: &mut Product<'_, f64>, scale: f64) {
        for first_row in product.rows.clone().step_by(STRIP) {
            let values = &self.values[first_row * self.stride..][..STRIP * self.stride];
            let rows = std::array::from_fn(|r| first_row + r);
            // SAFETY: `k` stays below the columns and `r` within the strip; the caller vouches for `x`.
            unsafe {
                let entry = |k: usize, r: usize| (*values.get_unchecked(r * self.stride + k), k);
                multiply_strip(simd, product, scale, rows, self.columns, entry);
            }
        }
    }
}
