//! Counts and sums over a block of a cell's outputs, while that block is still in the cache.

use pulp::Simd;

use super::{Kernel, Vector};
use crate::Real;

/// The thresholds of each output. The first rows of the totals count the steps above each.
pub(crate) const THRESHOLDS: usize = 6;
/// The row of the totals with the sum of the times of the steps above the first threshold.
pub(crate) const TIMES: usize = THRESHOLDS;
pub(crate) const HIGHEST: usize = TIMES + 1;
pub(crate) const LOWEST: usize = HIGHEST + 1;
pub(crate) const SUM: usize = LOWEST + 1;

/// Adds some steps to running totals. An output that is NaN is passed over.
pub(crate) struct Tally<'a, T> {
    /// The outputs of each step, `stride` apart, which leaves room to read a whole vector at the end.
    pub block: &'a [T],
    pub stride: usize,
    /// The time of each step.
    pub times: &'a [T],
    /// A row for each threshold, with a value for each output.
    pub thresholds: &'a [T],
    /// Rows like those of the thresholds.
    pub totals: &'a mut [f64],
}

impl<T: Real> Kernel for Tally<'_, T> {
    #[inline(always)]
    fn run<S: Simd>(&mut self, simd: S) {
        let width = self.thresholds.len() / THRESHOLDS;
        let vector = Vector::<T, S>::WIDTH;
        let zero = Vector::<T, S>::constant(simd, 0.0);
        let below_all = Vector::constant(simd, f64::NEG_INFINITY);
        for first in (0..width).step_by(vector) {
            let mut thresholds = [zero; THRESHOLDS];
            for (row, threshold) in thresholds.iter_mut().enumerate() {
                *threshold = Vector::load(simd, &self.thresholds[row * width + first..]);
            }
            let mut counts = [zero; THRESHOLDS];
            let mut times = zero;
            let mut sum = zero;
            let mut highest = below_all;
            let mut lowest = zero - below_all;
            for (outputs, &time) in self.block.chunks_exact(self.stride).zip(self.times) {
                let value = Vector::load(simd, &outputs[first..first + vector]);
                for (count, &threshold) in counts.iter_mut().zip(&thresholds) {
                    *count = count.counting(value.is_above(threshold));
                }
                times = times + Vector::splat(simd, time).only_in(value.is_above(thresholds[0]));
                sum = sum + value.only_in(value.is_above(below_all));
                highest = highest.at_least(value);
                lowest = lowest.at_most(value);
            }

            for (row, count) in counts.iter().enumerate() {
                self.merge(row, first, count.slots(), |total, part| {
                    total + f64::from(part.bits_as_count())
                });
            }
            self.merge(TIMES, first, times.slots(), |total, part| {
                total + part.widen()
            });
            self.merge(SUM, first, sum.slots(), |total, part| total + part.widen());
            self.merge(HIGHEST, first, highest.slots(), |total, part| {
                total.max(part.widen())
            });
            self.merge(LOWEST, first, lowest.slots(), |total, part| {
                total.min(part.widen())
            });
        }
    }
}

impl<T: Real> Tally<'_, T> {
    /// Joins one vector's results to a row of the totals, from the output `first` on.
    #[inline(always)]
    fn merge(&mut self, row: usize, first: usize, parts: &[T], join: impl Fn(f64, T) -> f64) {
        let width = self.thresholds.len() / THRESHOLDS;
        let totals = &mut self.totals[row * width..][first..width];
        for (total, &part) in totals.iter_mut().zip(parts) {
            *total = join(*total, part);
        }
    }
}
