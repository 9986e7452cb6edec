//! Dense matrices, in panels whose columns are contiguous.

use pulp::Simd;

use super::memory::prefetch;
use super::operator::MatrixLayout;
use super::product::{Checked, line, panel};
use super::strip::{self, Strip, multiply_strips};
use super::{Buffer, Vector, zeroed};
use crate::{Real, Weights};

/// From this many columns on, the long tile loop of a batch repays turning its sums around.
const MANY_COLUMNS: usize = 96;

pub(super) struct Dense<W> {
    /// Padded to whole cache lines of the arithmetic type.
    rows: usize,
    columns: usize,
    values: Buffer<W>,
}

/// A panel's `height × columns` weights, column after column.
#[derive(Clone, Copy)]
struct Panel<'a, W> {
    first_row: usize,
    height: usize,
    columns: usize,
    values: &'a [W],
}

impl<W: Real> Dense<W> {
    pub(super) fn new<T>(weights: &Weights) -> Self {
        let rows = weights.rows().next_multiple_of(line::<T>());
        let columns = weights.columns();
        let mut values = zeroed(rows * columns);
        for row in 0..weights.rows() {
            let first_row = row - row % panel::<T>();
            let height = panel::<T>().min(rows - first_row);
            let slots = &mut values[first_row * columns..];
            weights.row(row).for_each(|(column, value)| {
                slots[column * height + row - first_row] = W::narrow(value)
            });
        }
        Self {
            rows,
            columns,
            values,
        }
    }

    #[inline(always)]
    fn panel<T>(&self, first_row: usize) -> Panel<'_, W> {
        let height = panel::<T>().min(self.rows - first_row);
        let columns = self.columns;
        Panel {
            first_row,
            height,
            columns,
            values: &self.values[first_row * columns..][..height * columns],
        }
    }
}

impl<W: Real> Panel<'_, W> {
    /// The sums of one vector of rows from `offset` on, for `LANES` lanes from `lane` on.
    ///
    /// # Safety
    /// Those rows must lie within the panel, and `x` must hold `lanes ≥ lane + LANES` values for
    /// each column.
    #[inline(always)]
    unsafe fn sums<T: Real, S: Simd, const N: usize, const LANES: usize>(
        self,
        simd: S,
        offset: usize,
        x: &[T],
        (lane, lanes): (usize, usize),
    ) -> [Vector<T, S, N>; LANES] {
        let mut sums = [Vector::constant(simd, 0.0); LANES];
        // A batch passes over a panel several times, and only the first would wait for memory. So
        // each pass fetches a part of the next panel.
        let pass = offset / Vector::<T, S, N>::WIDTH * lanes.div_ceil(4) + lane / 4;
        let ahead = self
            .values
            .as_ptr_range()
            .end
            .wrapping_add(pass * self.columns * line::<W>());
        let fetches = lanes > 1 && pass * line::<W>() < self.height;
        let (ahead, stride) = if fetches {
            (ahead, line::<W>())
        } else {
            (self.values.as_ptr(), 0)
        };
        for column in 0..self.columns {
            if LANES > 1 {
                prefetch(ahead.wrapping_add(column * stride));
            }
            // SAFETY: the caller keeps the rows within the panel.
            let weights = unsafe {
                Vector::read(
                    simd,
                    self.values.as_ptr().add(column * self.height + offset),
                )
            };
            for (l, sum) in sums.iter_mut().enumerate() {
                // SAFETY: the caller vouches for `x`.
                let x = unsafe { *x.get_unchecked(column * lanes + lane + l) };
                *sum = weights.mul_add(Vector::splat(simd, x), *sum);
            }
        }
        sums
    }

    /// Returns the rows covered.
    ///
    /// # Safety
    /// As [`Self::sums`], for one lane.
    #[inline(always)]
    unsafe fn single<T: Real, S: Simd, const N: usize>(
        self,
        simd: S,
        offset: usize,
        product: Checked<'_, T>,
    ) -> usize {
        // SAFETY: passed on to the caller.
        let [sums] = unsafe { self.sums::<T, S, N, 1>(simd, offset, product.x, (0, 1)) };
        product.put_rows(simd, self.first_row + offset, sums);
        Vector::<T, S, N>::WIDTH
    }

    /// Multiplies with the rows in the vectors, which converts each weight once for four lanes.
    /// Returns the rows covered.
    ///
    /// # Safety
    /// As [`Self::sums`], for all the product's lanes.
    #[inline(always)]
    unsafe fn batch<T: Real, S: Simd, const N: usize>(
        self,
        simd: S,
        offset: usize,
        product: Checked<'_, T>,
    ) -> usize {
        let x = product.x;
        let lanes = product.lanes;
        let width = Vector::<T, S>::WIDTH;
        // The sums of one register of lanes, which are turned around on their way out.
        let mut held = [Vector::<T, S, N>::constant(simd, 0.0); line::<f32>()];
        for first_lane in (0..lanes).step_by(width.max(4)) {
            let mut done = 0;
            let count = width.max(4).min(lanes - first_lane);
            while done < count {
                let at = (first_lane + done, lanes);
                let mut hold = |sums: &[Vector<T, S, N>]| {
                    held[done..done + sums.len()].copy_from_slice(sums);
                    sums.len()
                };
                // SAFETY: each arm takes no more lanes than are left; the rest is passed on to the
                // caller.
                done += unsafe {
                    match count - done {
                        1 => hold(&self.sums::<T, S, N, 1>(simd, offset, x, at)),
                        2 => hold(&self.sums::<T, S, N, 2>(simd, offset, x, at)),
                        3 => hold(&self.sums::<T, S, N, 3>(simd, offset, x, at)),
                        _ => hold(&self.sums::<T, S, N, 4>(simd, offset, x, at)),
                    }
                };
            }
            for lane in (0..count).step_by(width) {
                let held = &held[lane..][..width];
                let lanes = (first_lane + lane, width.min(count - lane));
                for r in 0..Vector::<T, S, N>::WIDTH {
                    let sums = Vector::<T, S>::from_fn(simd, |l| held[l].slots()[r]);
                    // SAFETY: these lanes are among the `count` that are left.
                    unsafe { product.put_lanes(simd, self.first_row + offset + r, lanes, sums) };
                }
            }
        }
        Vector::<T, S, N>::WIDTH
    }
}

impl<T: Real, W: Real> MatrixLayout<T> for Dense<W> {
    fn cost(&self, lanes: usize) -> usize {
        let entries = self.rows * self.columns;
        match lanes {
            1 => entries,
            _ if self.columns < MANY_COLUMNS => strip::cost::<T>(entries, lanes),
            _ => entries * lanes.max(3) / 2 + 16 * self.rows * lanes,
        }
    }

    #[inline(always)]
    unsafe fn single<S: Simd>(&self, simd: S, product: Checked<'_, T>) {
        for first_row in product.rows().step_by(panel::<T>()) {
            let panel = self.panel::<T>(first_row);
            let mut offset = 0;
            while offset < panel.height {
                // SAFETY: the height is a whole number of registers, and each arm takes no more
                // than are left.
                offset += unsafe {
                    match (panel.height - offset) / Vector::<T, S>::WIDTH {
                        1 => panel.single::<T, S, 1>(simd, offset, product),
                        2 => panel.single::<T, S, 2>(simd, offset, product),
                        3 => panel.single::<T, S, 3>(simd, offset, product),
                        4 => panel.single::<T, S, 4>(simd, offset, product),
                        5 => panel.single::<T, S, 5>(simd, offset, product),
                        6 => panel.single::<T, S, 6>(simd, offset, product),
                        7 => panel.single::<T, S, 7>(simd, offset, product),
                        _ => panel.single::<T, S, 8>(simd, offset, product),
                    }
                };
            }
        }
    }

    #[inline(always)]
    unsafe fn batch<S: Simd>(&self, simd: S, product: Checked<'_, T>) {
        for first_row in product.rows().step_by(panel::<T>()) {
            let panel = self.panel::<T>(first_row);
            if self.columns < MANY_COLUMNS {
                let strip = |offset: usize| Strip {
                    rows: std::array::from_fn(|r| first_row + offset + r),
                    depth: panel.columns,
                    entry: move |k, r| {
                        let index = k * panel.height + offset + r;
                        // SAFETY: `k` stays below the columns, and the height is a whole number of
                        // strips.
                        (unsafe { panel.values.get_unchecked(index) }, k)
                    },
                };
                // SAFETY: every column is one of the matrix's.
                unsafe { multiply_strips(simd, product, 0..panel.height, strip) };
                continue;
            }
            let mut offset = 0;
            while offset < panel.height {
                // SAFETY: the height is a whole number of registers, and each arm takes no more
                // than are left.
                offset += unsafe {
                    match (panel.height - offset) / Vector::<T, S>::WIDTH {
                        4.. if S::REGISTER_COUNT >= 32 => {
                            panel.batch::<T, S, 4>(simd, offset, product)
                        }
                        2.. => panel.batch::<T, S, 2>(simd, offset, product),
                        _ => panel.batch::<T, S, 1>(simd, offset, product),
                    }
                };
            }
        }
    }
}
