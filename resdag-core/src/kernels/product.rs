//! The arguments of a product, and how its sums reach the output.

use std::marker::PhantomData;
use std::ops::Range;

use pulp::Simd;

use super::Vector;
use crate::Real;

/// The values of `T` in a cache line.
pub(super) const fn line<T>() -> usize {
    64 / size_of::<T>()
}

/// The rows in a panel. Every layout is made of whole panels, and threads share a product out by
/// panels.
pub(crate) const fn panel<T>() -> usize {
    8 * line::<T>()
}

/// The arguments of `out = base + W · x`, for some rows of `W`.
pub(crate) struct Product<'a, T> {
    /// Starts at a panel, and ends at one or at the last row.
    pub rows: Range<usize>,
    pub lanes: usize,
    pub x: &'a [T],
    /// One base value for each of `rows`. Without it, the product is added to `out`.
    pub bias: Option<&'a [T]>,
    pub out: &'a mut [T],
}

/// A [`Product`] whose sizes have been checked against a matrix, in a form that stays in registers.
#[derive(Clone, Copy)]
pub(super) struct Checked<'a, T> {
    first_row: usize,
    row_count: usize,
    pub lanes: usize,
    /// `lanes` values for each of the matrix's columns.
    pub x: &'a [T],
    /// The bias, or else `out`.
    base: *const T,
    has_bias: bool,
    out: *mut T,
    scale: T,
    borrow: PhantomData<&'a mut [T]>,
}

impl<'a, T: Real> Checked<'a, T> {
    /// Panics if the product does not fit a matrix of this shape.
    #[inline(always)]
    pub(super) fn new(
        product: &'a mut Product<'_, T>,
        (rows, columns): (usize, usize),
        scale: T,
    ) -> Self {
        let Product {
            rows: ref range,
            lanes,
            x,
            bias,
            ref mut out,
        } = *product;
        assert!(range.start.is_multiple_of(panel::<T>()) && range.end <= rows);
        assert!(
            columns.checked_mul(lanes) == Some(x.len())
                && range.len().checked_mul(lanes) == Some(out.len())
        );
        assert!(lanes > 0 && bias.is_none_or(|bias| bias.len() == range.len()));
        let first_row = range.start;
        let row_count = range.len();
        let out = out.as_mut_ptr();
        let base = bias.map_or(out.cast_const(), <[T]>::as_ptr);
        Self {
            first_row,
            row_count,
            lanes,
            x,
            base,
            has_bias: bias.is_some(),
            out,
            scale,
            borrow: PhantomData,
        }
    }

    #[inline(always)]
    pub(super) fn rows(self) -> Range<usize> {
        self.first_row..self.first_row + self.row_count
    }

    /// With one lane, finishes the sums of the rows from `row` on. Padding rows are dropped.
    #[inline(always)]
    pub(super) fn put_rows<S: Simd, const N: usize>(
        self,
        simd: S,
        row: usize,
        sums: Vector<T, S, N>,
    ) {
        let offset = row.wrapping_sub(self.first_row);
        if offset < self.row_count {
            let count = self.row_count - offset;
            // SAFETY: both buffers hold at least `row_count` values, and the read ends before the
            // write begins.
            unsafe {
                let base = Vector::load(
                    simd,
                    std::slice::from_raw_parts(self.base.add(offset), count),
                );
                let results = sums.mul_add(Vector::splat(simd, self.scale), base);
                results.store(std::slice::from_raw_parts_mut(self.out.add(offset), count));
            }
        }
    }

    /// Finishes one row's sums for `count` lanes from `lane` on. Padding rows are dropped.
    ///
    /// # Safety
    /// There must be that many lanes.
    #[inline(always)]
    pub(super) unsafe fn put_lanes<S: Simd, const N: usize>(
        self,
        simd: S,
        row: usize,
        (lane, count): (usize, usize),
        sums: Vector<T, S, N>,
    ) {
        let offset = row.wrapping_sub(self.first_row);
        if offset < self.row_count {
            // SAFETY: `out` holds `lanes` values and the bias one for each row; the caller vouches
            // for the lanes.
            unsafe {
                let slots =
                    std::slice::from_raw_parts_mut(self.out.add(offset * self.lanes + lane), count);
                let base = if self.has_bias {
                    Vector::splat(simd, *self.base.add(offset))
                } else {
                    Vector::load(simd, slots)
                };
                sums.mul_add(Vector::splat(simd, self.scale), base)
                    .store(slots);
            }
        }
    }
}
