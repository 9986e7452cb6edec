//! The batch product that all layouts share: strips of rows against many lanes, with the lanes in
//! the vectors.

use std::ops::Range;

use pulp::Simd;

use super::Vector;
use super::product::{Checked, line};
use crate::Real;

/// The rows in a strip.
pub(super) const STRIP: usize = 4;

/// A few rows with `depth` entries each. `entry(k, r)` gives the weight and column of the k-th in
/// the strip's row r.
pub(super) struct Strip<E> {
    pub rows: [usize; STRIP],
    pub depth: usize,
    pub entry: E,
}

/// Lets a closure carry `#[inline(always)]`, which Rust allows only on an argument.
pub(super) fn inlined<F>(closure: F) -> F {
    closure
}

/// The time of a batch product over `entries` weights, in dense multiply-adds.
pub(super) fn cost<T>(entries: usize, lanes: usize) -> usize {
    entries * (3 + 7 * lanes.div_ceil(line::<T>()))
}

/// Multiplies the strips that start at every fourth of `slots`.
///
/// # Safety
/// Every column that a strip gives must be one of the matrix that the product was checked against.
#[inline(always)]
pub(super) unsafe fn multiply_strips<
    'w,
    T: Real,
    W: Real,
    S: Simd,
    E: Fn(usize, usize) -> (&'w W, usize),
>(
    simd: S,
    product: Checked<'_, T>,
    slots: Range<usize>,
    strip: impl Fn(usize) -> Strip<E> + Copy,
) {
    let lanes = product.lanes;
    let width = Vector::<T, S>::WIDTH;
    let mut lane = 0;
    while lane < lanes {
        let slots = slots.clone();
        let next = |count| Lanes {
            first: lane,
            count,
            all: lanes,
        };
        // Known at compile time, the usual numbers of lanes save a multiplication for each entry.
        let exactly = |count| Lanes {
            first: 0,
            count,
            all: count,
        };
        let left = lanes - lane;
        // SAFETY: each arm takes no more lanes than are left, and the caller vouches for the
        // columns.
        lane += unsafe {
            match left / width {
                _ if lanes == width => {
                    pass::<T, W, S, E, 1>(simd, product, slots, strip, exactly(width))
                }
                _ if lanes == 2 * width => {
                    pass::<T, W, S, E, 2>(simd, product, slots, strip, exactly(2 * width))
                }
                4.. if S::REGISTER_COUNT >= 32 => {
                    pass::<T, W, S, E, 4>(simd, product, slots, strip, next(4 * width))
                }
                2.. => pass::<T, W, S, E, 2>(simd, product, slots, strip, next(2 * width)),
                1 if left > width => pass::<T, W, S, E, 2>(simd, product, slots, strip, next(left)),
                _ => pass::<T, W, S, E, 1>(simd, product, slots, strip, next(left)),
            }
        };
    }
}

/// The `count` lanes from `first` on, among `all` of a product's lanes.
struct Lanes {
    first: usize,
    count: usize,
    all: usize,
}

/// Multiplies some of the lanes, and returns their count.
///
/// # Safety
/// As [`multiply_strips`], and those lanes must be the product's.
#[inline(always)]
unsafe fn pass<
    'w,
    T: Real,
    W: Real,
    S: Simd,
    E: Fn(usize, usize) -> (&'w W, usize),
    const N: usize,
>(
    simd: S,
    product: Checked<'_, T>,
    slots: Range<usize>,
    strip: impl Fn(usize) -> Strip<E>,
    Lanes { first, count, all }: Lanes,
) -> usize {
    for slot in slots.step_by(STRIP) {
        let Strip { rows, depth, entry } = strip(slot);
        let mut sums = [Vector::<T, S, N>::constant(simd, 0.0); STRIP];
        for k in 0..depth {
            for (r, sum) in sums.iter_mut().enumerate() {
                let (weight, column) = entry(k, r);
                // SAFETY: the values read lie among this column's lanes.
                let x = unsafe {
                    std::slice::from_raw_parts(product.x.as_ptr().add(column * all + first), count)
                };
                *sum = Vector::splat_from(simd, weight).mul_add(Vector::load(simd, x), *sum);
            }
        }
        for r in 0..STRIP {
            // SAFETY: the caller vouches for the lanes.
            unsafe { product.put_lanes(simd, rows[r], (first, count), sums[r]) };
        }
    }
    count
}
