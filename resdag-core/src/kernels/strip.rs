//! The batch product that all layouts share: a strip of rows against many lanes, with the lanes in the vectors.

use pulp::Simd;

use super::operator::line;
use super::{Product, Vector};
use crate::Real;

/// The rows in a strip.
pub(super) const STRIP: usize = 4;

/// The time of a batch product over `entries` weights, in dense multiply-adds.
pub(super) fn cost<T>(entries: usize, lanes: usize) -> usize {
    entries * (2 + 8 * lanes.div_ceil(line::<T>()))
}

/// Multiplies the strip whose rows are `rows`. `entry(k, r)` gives the weight and column of the k-th of the `depth`
/// entries in the strip's row r.
///
/// # Safety
/// `product.x` must hold `product.lanes` values for every column that `entry` gives.
#[inline(always)]
pub(super) unsafe fn multiply_strip<T: Real, S: Simd>(
    simd: S,
    product: &mut Product<'_, T>,
    scale: T,
    rows: [usize; STRIP],
    depth: usize,
    entry: impl Fn(usize, usize) -> (T, usize) + Copy,
) {
    let width = Vector::<T, S>::WIDTH;
    let mut lane = 0;
    while lane < product.lanes {
        let tile = Tile { scale, rows, depth, entry, lane };
        // SAFETY: each arm takes no more lanes than are left, and the caller vouches for the columns.
        lane += unsafe {
            match (product.lanes - lane) / width {
                4.. if S::REGISTER_COUNT >= 32 => tile.multiply::<S, 4, false>(simd, product),
                2.. => tile.multiply::<S, 2, false>(simd, product),
                1 => tile.multiply::<S, 1, false>(simd, product),
                0 => tile.multiply::<S, 1, true>(simd, product),
            }
        };
    }
}

struct Tile<T, E> {
    scale: T,
    rows: [usize; STRIP],
    depth: usize,
    entry: E,
    lane: usize,
}

impl<T: Real, E: Fn(usize, usize) -> (T, usize)> Tile<T, E> {
    /// Returns the lanes covered.
    ///
    /// # Safety
    /// As [`multiply_strip`]; and unless `PARTIAL`, `VECTORS` whole vectors of lanes must be left.
    #[inline(always)]
    unsafe fn multiply<S: Simd, const VECTORS: usize, const PARTIAL: bool>(
        self,
        simd: S,
        product: &mut Product<'_, T>,
    ) -> usize {
        let width = Vector::<T, S>::WIDTH;
        let (lanes, x) = (product.lanes, product.x);
        let mut sums = [[Vector::constant(simd, 0.0); VECTORS]; STRIP];
        for k in 0..self.depth {
            for (r, sums) in sums.iter_mut().enumerate() {
                let (weight, column) = (self.entry)(k, r);
                let weight = Vector::splat(simd, weight);
                for (v, sum) in sums.iter_mut().enumerate() {
                    let first = column * lanes + self.lane + v * width;
                    // SAFETY: the values read lie among this column's lanes.
                    let x = unsafe {
                        if PARTIAL {
                            Vector::load(simd, x.get_unchecked(first..first + (lanes - self.lane) % width))
                        } else {
                            Vector::read(simd, x.as_ptr().add(first))
                        }
                    };
                    *sum = weight.mul_add(x, *sum);
                }
            }
        }
        for (row, sums) in self.rows.into_iter().zip(sums) {
            for (v, sum) in sums.into_iter().enumerate() {
                product.put_lanes(simd, row, self.lane + v * width, sum, self.scale);
            }
        }
        VECTORS * width
    }
}
