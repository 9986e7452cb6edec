//! Sparse matrices, in slices of rows whose entries are interleaved.
//!
//! A slice is padded to its longest row, so the rows of each panel are sorted by length first.

use std::cmp::Reverse;

use pulp::Simd;

use super::operator::MatrixLayout;
use super::product::{Checked, line, panel};
use super::strip::{self, Strip, inlined, multiply_strips};
use super::{Buffer, Vector, zeroed};
use crate::{Real, Weights};

/// The time of a sparse entry, in dense multiply-adds.
const ENTRY_COST: usize = 6;

/// The most rows in a slice and in a panel, for either precision.
const MAX_SLICE: usize = line::<f32>();
const MAX_PANEL: usize = panel::<f32>();

/// A column number, as short as the matrix allows.
pub(super) trait Column: Copy + Default + Send + Sync + 'static {
    fn new(column: usize) -> Self;
    fn get(self) -> usize;
}

macro_rules! impl_column {
    ($($integer:ty),+) => {$(
        impl Column for $integer {
            fn new(column: usize) -> Self {
                column as Self
            }

            #[inline(always)]
            fn get(self) -> usize {
                self as usize
            }
        }
    )+};
}

impl_column!(u16, u32);

pub(super) struct Sparse<W, C> {
    /// The row in each slot of each slice, counted from the start of its panel. Slots are padded to
    /// whole panels.
    row_in_slot: Vec<u8>,
    /// Slice `s` owns entries `starts[s]..starts[s + 1]`: first one of each of its rows, then a
    /// second, and so on.
    starts: Vec<usize>,
    /// All below the matrix's number of columns. Padding has column 0 and weight 0.
    columns: Vec<C>,
    values: Buffer<W>,
}

fn sort_longest_first(rows: &mut [usize], lengths: &[usize]) {
    rows.sort_by_key(|&row| Reverse(lengths[row]));
}

impl<W: Real, C: Column> Sparse<W, C> {
    pub(super) fn new<T>(weights: &Weights) -> Self {
        let height = line::<T>();
        let slots = weights.rows().next_multiple_of(panel::<T>());
        let mut lengths: Vec<usize> = (0..weights.rows())
            .map(|row| weights.row(row).count())
            .collect();
        lengths.resize(slots, 0);
        let mut order: Vec<usize> = (0..slots).collect();
        for rows in order.chunks_mut(panel::<T>()) {
            sort_longest_first(rows, &lengths);
        }
        let mut starts = vec![0];
        for (slice, rows) in order.chunks(height).enumerate() {
            starts.push(starts[slice] + lengths[rows[0]] * height);
        }
        let entries = starts[slots / height];
        let mut columns = vec![C::default(); entries];
        let mut values = zeroed(entries);
        for (slot, &row) in order
            .iter()
            .enumerate()
            .filter(|&(_, &row)| row < weights.rows())
        {
            let first = starts[slot / height] + slot % height;
            weights
                .row(row)
                .enumerate()
                .for_each(|(k, (column, value))| {
                    columns[first + k * height] = C::new(column);
                    values[first + k * height] = W::narrow(value);
                });
        }
        let row_in_slot = order.iter().map(|row| (row % panel::<T>()) as u8).collect();
        Self {
            row_in_slot,
            starts,
            columns,
            values,
        }
    }

    /// The columns and weights of the slice that holds `slot`.
    #[inline(always)]
    fn slice<T>(&self, slot: usize) -> (&[C], &[W]) {
        let slice = slot / line::<T>();
        let entries = self.starts[slice]..self.starts[slice + 1];
        (&self.columns[entries.clone()], &self.values[entries])
    }
}

impl<T: Real, W: Real, C: Column> MatrixLayout<T> for Sparse<W, C> {
    fn cost(&self, lanes: usize) -> usize {
        if lanes == 1 {
            self.values.len() * ENTRY_COST
        } else {
            strip::cost::<T>(self.values.len(), lanes)
        }
    }

    #[inline(always)]
    unsafe fn single<S: Simd>(&self, simd: S, product: Checked<'_, T>) {
        let height = line::<T>();
        let width = Vector::<T, S>::WIDTH;
        let x = product.x;
        let mut in_row_order = [T::zero(); MAX_PANEL];
        for first_row in product.rows().step_by(panel::<T>()) {
            for first_slot in (first_row..first_row + panel::<T>()).step_by(height) {
                let (columns, values) = self.slice::<T>(first_slot);
                let mut sums = [Vector::<T, S>::constant(simd, 0.0); MAX_SLICE];
                for (columns, values) in columns
                    .chunks_exact(height)
                    .zip(values.chunks_exact(height))
                {
                    for (v, sum) in sums[..height / width].iter_mut().enumerate() {
                        // SAFETY: `Weights` checked every column, and the caller vouches for `x`.
                        let x = Vector::from_fn(simd, |r| unsafe {
                            *x.get_unchecked(columns[v * width + r].get())
                        });
                        // SAFETY: `values` holds `height` weights, a whole number of registers.
                        *sum = unsafe { Vector::read(simd, values.as_ptr().add(v * width)) }
                            .mul_add(x, *sum);
                    }
                }
                for (r, &row) in self.row_in_slot[first_slot..][..height].iter().enumerate() {
                    in_row_order[usize::from(row) % MAX_PANEL] = sums[r / width].slots()[r % width];
                }
            }
            for offset in (0..panel::<T>()).step_by(Vector::<T, S, 4>::WIDTH) {
                product.put_rows(
                    simd,
                    first_row + offset,
                    Vector::<T, S, 4>::load(simd, &in_row_order[offset..]),
                );
            }
        }
    }

    #[inline(always)]
    unsafe fn batch<S: Simd>(&self, simd: S, product: Checked<'_, T>) {
        let strip = inlined(
            #[inline(always)]
            |first_slot: usize| {
                let (columns, values) = self.slice::<T>(first_slot);
                let first_row = first_slot - first_slot % panel::<T>();
                let entry = move |k: usize, r: usize| {
                    let index = k * line::<T>() + first_slot % line::<T>() + r;
                    // SAFETY: `k` stays below the slice's depth, and the strip within its height.
                    // The volatile read keeps the compiler from taking the columns through a vector
                    // register, which is slower.
                    unsafe {
                        (
                            values.get_unchecked(index),
                            columns.as_ptr().add(index).read_volatile().get(),
                        )
                    }
                };
                let rows = std::array::from_fn(|r| {
                    first_row + usize::from(self.row_in_slot[first_slot + r])
                });
                Strip {
                    rows,
                    depth: values.len() / line::<T>(),
                    entry,
                }
            },
        );
        let slots = product.rows().start..product.rows().end.next_multiple_of(panel::<T>());
        // SAFETY: `Weights` checked every column.
        unsafe { multiply_strips(simd, product, slots, strip) };
    }
}
