//! Square matrices whose entries lie on a few wrapped diagonals, which need no column indices.

use pulp::Simd;

use super::operator::{Layout, panel};
use super::strip::{self, STRIP, multiply_strip};
use super::{Buffer, Product, Vector, zeroed};
use crate::{Real, Weights};

/// The time of an entry, in dense multiply-adds: its input is loaded as well as its weight.
const ENTRY_COST: usize = 2;

/// The vectors of rows that advance together.
const VECTORS: usize = 8;

#[inline(always)]
fn wrapped(index: usize, size: usize) -> usize {
    if index >= size { index - size } else { index }
}

/// The offsets (column − row, wrapped) of the occupied diagonals, if this layout would cost no more than `budget`.
pub(super) fn offsets_within(weights: &Weights, budget: usize) -> Option<Vec<usize>> {
    let size = weights.rows();
    if size != weights.columns() {
        return None;
    }
    let (mut occupied, mut count) = (vec![false; size], 0);
    for row in 0..size {
        for (column, _) in weights.row(row) {
            count += usize::from(!std::mem::replace(&mut occupied[wrapped(column + size - row, size)], true));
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
        let (size, height) = (weights.rows(), panel::<T>());
        let mut values = zeroed(size.next_multiple_of(height) * offsets.len());
        for row in 0..size {
            for (column, value) in weights.row(row) {
                let diagonal = offsets.partition_point(|&offset| offset < wrapped(column + size - row, size));
                values[(row / height * offsets.len() + diagonal) * height + row % height] = W::narrow(value);
            }
        }
        Self { size, offsets, values }
    }

    /// The weights of the panel that holds `row`.
    #[inline(always)]
    fn panel<T>(&self, row: usize) -> &[W] {
        let len = panel::<T>() * self.offsets.len();
        &self.values[row / panel::<T>() * len..][..len]
    }
}

impl<T: Real, W: Real> Layout<T> for Diagonals<W> {
    fn cost(&self, lanes: usize) -> usize {
        if lanes == 1 { self.values.len() * ENTRY_COST } else { strip::cost::<T>(self.values.len(), lanes) }
    }

    #[inline(always)]
    unsafe fn single<S: Simd>(&self, simd: S, product: &mut Product<'_, T>, scale: T) {
        let (width, x) = (Vector::<T, S>::WIDTH, product.x);
        let span = VECTORS * width;
        // The end of `x` followed by its start, for the reads that cross from one to the other.
        let mut seam = [T::zero(); 2 * panel::<f32>()];
        let seam_start = self.size.saturating_sub(span);
        let (tail, head) = (&x[seam_start..], &x[..span.min(self.size)]);
        seam[..tail.len()].copy_from_slice(tail);
        seam[tail.len()..][..head.len()].copy_from_slice(head);
        for row in product.rows.clone().step_by(span) {
            let mut sums = [Vector::constant(simd, 0.0); VECTORS];
            for (&offset, values) in self.offsets.iter().zip(self.panel::<T>(row).chunks_exact(panel::<T>())) {
                let first = wrapped(row + offset, self.size);
                let x = &(if first < seam_start { &x[first..] } else { &seam[first - seam_start..] })[..span];
                let values = &values[row % panel::<T>()..][..span];
                for (v, sum) in sums.iter_mut().enumerate() {
                    // SAFETY: both slices hold `VECTORS` vectors.
                    *sum = unsafe {
                        let weights = Vector::read(simd, values.as_ptr().add(v * width));
                        weights.mul_add(Vector::read(simd, x.as_ptr().add(v * width)), *sum)
                    };
                }
            }
            for (v, sum) in sums.into_iter().enumerate() {
                product.put_rows(simd, row + v * width, sum, scale);
            }
        }
    }

    #[inline(always)]
    unsafe fn batch<S: Simd>(&self, simd: S, product: &mut Product<'_, T>, scale: T) {
        for first_row in product.rows.clone().step_by(STRIP) {
            let values = &self.panel::<T>(first_row)[..];
            let rows: [usize; STRIP] = std::array::from_fn(|r| first_row + r);
            let real_rows = rows.map(|row| row.min(self.size - 1));
            // SAFETY: `k` stays below the number of diagonals and the strip within its panel. A row and an offset are
            // both below the size, so their wrapped sum is a column; the caller vouches for `x`.
            unsafe {
                let entry = |k: usize, r: usize| {
                    let weight = values.get_unchecked(k * panel::<T>() + first_row % panel::<T>() + r);
                    (T::narrow(weight.widen()), wrapped(real_rows[r] + self.offsets.get_unchecked(k), self.size))
                };
                multiply_strip(simd, product, scale, rows, self.offsets.len(), entry);
            }
        }
    }
}
