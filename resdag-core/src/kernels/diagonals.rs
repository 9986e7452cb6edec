//! Square matrices whose entries lie on a few wrapped diagonals, which need no column indices.

use pulp::Simd;

use super::operator::MatrixLayout;
use super::product::{Checked, panel};
use super::strip::{self, STRIP, Strip, inlined, multiply_strips};
use super::{Buffer, Vector, zeroed};
use crate::{Real, Weights};

/// The time of an entry, in dense multiply-adds: its input is loaded as well as its weight.
const ENTRY_COST: usize = 2;

/// The registers of rows that advance together.
const REGISTERS: usize = 8;

#[inline(always)]
fn wrapped(index: usize, size: usize) -> usize {
    if index >= size { index - size } else { index }
}

/// The offsets (column − row, wrapped) of the occupied diagonals, if this layout would cost no more
/// than `budget`.
pub(super) fn offsets_within(weights: &Weights, budget: usize) -> Option<Vec<usize>> {
    let size = weights.rows();
    if size != weights.columns() {
        return None;
    }
    let mut occupied = vec![false; size];
    let mut count = 0;
    for row in 0..size {
        for (column, _) in weights.row(row) {
            count += usize::from(!std::mem::replace(
                &mut occupied[wrapped(column + size - row, size)],
                true,
            ));
        }
        if count * size * ENTRY_COST > budget {
            return None;
        }
    }
    Some((0..size).filter(|&offset| occupied[offset]).collect())
}

pub(super) struct Diagonals<W> {
    size: usize,
    /// All below `size`.
    offsets: Vec<usize>,
    /// Panel after panel, and within a panel diagonal after diagonal. The last panel is padded.
    values: Buffer<W>,
}

impl<W: Real> Diagonals<W> {
    pub(super) fn new<T>(weights: &Weights, offsets: Vec<usize>) -> Self {
        let size = weights.rows();
        let height = panel::<T>();
        let mut values = zeroed(size.next_multiple_of(height) * offsets.len());
        for row in 0..size {
            for (column, value) in weights.row(row) {
                let diagonal =
                    offsets.partition_point(|&offset| offset < wrapped(column + size - row, size));
                values[(row / height * offsets.len() + diagonal) * height + row % height] =
                    W::narrow(value);
            }
        }
        Self {
            size,
            offsets,
            values,
        }
    }

    /// The weights of the panel that holds `row`.
    #[inline(always)]
    fn panel<T>(&self, row: usize) -> &[W] {
        let len = panel::<T>() * self.offsets.len();
        &self.values[row / panel::<T>() * len..][..len]
    }
}

impl<T: Real, W: Real> MatrixLayout<T> for Diagonals<W> {
    fn cost(&self, lanes: usize) -> usize {
        if lanes == 1 {
            self.values.len() * ENTRY_COST
        } else {
            strip::cost::<T>(self.values.len(), lanes)
        }
    }

    #[inline(always)]
    unsafe fn single<S: Simd>(&self, simd: S, product: Checked<'_, T>) {
        let span = Vector::<T, S, REGISTERS>::WIDTH;
        let x = product.x;
        // The end of `x` followed by its start, for the reads that cross from one to the other.
        let mut seam = [T::zero(); 2 * panel::<f32>()];
        let seam_start = self.size.saturating_sub(span);
        let tail = &x[seam_start..];
        let head = &x[..span.min(self.size)];
        seam[..tail.len()].copy_from_slice(tail);
        seam[tail.len()..][..head.len()].copy_from_slice(head);
        for row in product.rows().step_by(span) {
            let mut sums = Vector::<T, S, REGISTERS>::constant(simd, 0.0);
            for (&offset, values) in self
                .offsets
                .iter()
                .zip(self.panel::<T>(row).chunks_exact(panel::<T>()))
            {
                let first = wrapped(row + offset, self.size);
                // SAFETY: a span from before `seam_start` lies within `x`, and one from the last
                // `span` places within the seam. A panel is a whole number of spans.
                sums = unsafe {
                    let x = if first < seam_start {
                        x.as_ptr().add(first)
                    } else {
                        seam.as_ptr().add(first - seam_start)
                    };
                    Vector::read(simd, values.as_ptr().add(row % panel::<T>()))
                        .mul_add(Vector::read(simd, x), sums)
                };
            }
            product.put_rows(simd, row, sums);
        }
    }

    #[inline(always)]
    unsafe fn batch<S: Simd>(&self, simd: S, product: Checked<'_, T>) {
        let size = self.size;
        let offsets = &self.offsets[..];
        let strip = inlined(
            #[inline(always)]
            |first_row: usize| {
                let values = self.panel::<T>(first_row);
                let rows: [usize; STRIP] = std::array::from_fn(|r| first_row + r);
                let real_rows = rows.map(|row| row.min(size - 1));
                // SAFETY: `k` stays below the number of diagonals, and the strip within its panel.
                let entry = move |k: usize, r: usize| unsafe {
                    let weight =
                        values.get_unchecked(k * panel::<T>() + first_row % panel::<T>() + r);
                    (
                        weight,
                        wrapped(real_rows[r] + offsets.get_unchecked(k), size),
                    )
                };
                Strip {
                    rows,
                    depth: offsets.len(),
                    entry,
                }
            },
        );
        // SAFETY: a row and an offset are both below the size, so their wrapped sum is a column.
        unsafe { multiply_strips(simd, product, product.rows(), strip) };
    }
}
