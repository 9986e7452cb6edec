//! Single sparse products on AVX-512, without gathers.
//!
//! One instruction can pick any values out of two registers. So a register of rows slides a window
//! of two registers along `x`, and at each stop every row takes its next entry if that lies in the
//! window. From a density of a few percent, enough rows do so to beat loading their values one by
//! one. Each row is summed in the usual order.

use std::arch::x86_64::__m512i;

use bytemuck::cast;
use pulp::x86::V4;

use super::product::{Checked, line};
use super::{Buffer, Operator, Product, Vector, zeroed};
use crate::{Real, SimdLevel, Weights};

/// The rows that advance together, in as many registers as `T` has bytes. Each then has one byte of
/// a register of picks.
const ROWS: usize = 64;
/// The time of a round, in dense multiply-adds.
const ROUND_COST: usize = 112;
/// Below this density the layout never wins, so it is not even built.
const LEAST_DENSITY: f64 = 0.025;

/// One stop of the windows of all the registers.
#[derive(Clone, Copy)]
#[repr(C)]
struct Round {
    /// Byte `s` of slot `r` says where in its window row `r` of register `s` finds its value.
    picks: [u8; ROWS],
    /// Where each register's window starts in `x`. It ends within `x`.
    starts: [u16; 8],
}

struct Windows<T, W> {
    simd: V4,
    /// Block `b` of rows owns `rounds[first_round[b]..first_round[b + 1]]`.
    first_round: Vec<usize>,
    rounds: Vec<Round>,
    /// [`ROWS`] for each round; zero for a row that takes nothing.
    values: Buffer<W>,
    shape: (usize, usize),
    scale: T,
    /// The same matrix in a layout that can multiply batches.
    general: Box<dyn Operator<T>>,
}

/// `general`, with single products taken over by windows if that is faster.
pub(super) fn over<T: Real, W: Real>(
    general: Box<dyn Operator<T>>,
    weights: &Weights,
    level: SimdLevel,
) -> Box<dyn Operator<T>> {
    let shape @ (rows, columns) = (weights.rows(), weights.columns());
    let suits = (2 * line::<T>()..1 << u16::BITS).contains(&columns)
        && weights.non_zeros() as f64 >= LEAST_DENSITY * (rows * columns) as f64;
    let Some(simd) = V4::try_new().filter(|_| suits && level == SimdLevel::Avx512) else {
        return general;
    };

    let mut first_round = vec![0];
    let mut rounds = Vec::new();
    let mut all_values = Vec::new();
    for first_row in (0..rows).step_by(ROWS) {
        schedule::<T, W>(weights, first_row, &mut rounds, &mut all_values);
        first_round.push(rounds.len());
    }
    if rounds.len() * ROUND_COST >= general.cost(1) {
        return general;
    }
    let mut values = zeroed(all_values.len() * ROWS);
    values.copy_from_slice(all_values.as_flattened());
    Box::new(Windows::<T, W> {
        simd,
        first_round,
        rounds,
        values,
        shape,
        scale: T::narrow(weights.scale()),
        general,
    })
}

/// Appends the rounds of one block of rows.
fn schedule<T, W: Real>(
    weights: &Weights,
    first_row: usize,
    rounds: &mut Vec<Round>,
    values: &mut Vec<[W; ROWS]>,
) {
    const END: u32 = u32::MAX;
    // The rows' entries end to end, each row closed by a column that no window reaches.
    let mut entries = Vec::new();
    let mut next = [0; ROWS];
    for (row, next) in (first_row..).zip(&mut next) {
        *next = entries.len();
        if row < weights.rows() {
            weights
                .row(row)
                .for_each(|(column, value)| entries.push((column as u32, W::narrow(value))));
        }
        entries.push((END, W::zero()));
    }
    let width = line::<T>();
    let last_start = (weights.columns() - 2 * line::<T>()) as u32;
    loop {
        let mut round = Round {
            picks: [0; ROWS],
            starts: [0; 8],
        };
        let mut taken = [W::zero(); ROWS];
        let mut is_done = true;
        for (register, next) in next.chunks_exact_mut(width).enumerate() {
            let leftmost = next.iter().map(|&at| entries[at].0).min().unwrap_or(END);
            // Aligned, because a load that straddles two cache lines costs more than the shorter
            // reach.
            let start = (leftmost / width as u32 * width as u32).min(last_start);
            is_done &= leftmost == END;
            round.starts[register] = start as u16;
            for (slot, at) in next.iter_mut().enumerate() {
                let (column, value) = entries[*at];
                let is_within = column - start < 2 * width as u32;
                round.picks[slot * size_of::<T>() + register] = (column - start) as u8;
                taken[register * width + slot] =
                    std::hint::select_unpredictable(is_within, value, W::zero());
                *at += usize::from(is_within);
            }
        }
        if is_done {
            return;
        }
        rounds.push(round);
        values.push(taken);
    }
}

impl<T: Real, W: Real> Windows<T, W> {
    /// `N` must be the size of `T`.
    #[inline(always)]
    fn single<const N: usize>(&self, product: &mut Product<'_, T>) {
        let simd = self.simd;
        let avx = self.simd.avx512f;
        let product = Checked::new(product, self.shape, self.scale);
        for first_row in product.rows().step_by(ROWS) {
            let own = self.first_round[first_row / ROWS]..self.first_round[first_row / ROWS + 1];
            let values = &self.values.as_chunks::<ROWS>().0[own.clone()];
            let mut sums = Vector::<T, V4, N>::constant(simd, 0.0);
            for (round, values) in self.rounds[own].iter().zip(values) {
                let mut picks: __m512i = cast(round.picks);
                let mut picked = [picks; N];
                for (picked, &start) in picked.iter_mut().zip(&round.starts) {
                    let window = product
                        .x
                        .as_ptr()
                        .wrapping_add(start.into())
                        .cast::<__m512i>();
                    // SAFETY: every window ends within the matrix's columns, and `x` was checked to
                    // hold as many.
                    let (low, high) =
                        unsafe { (window.read_unaligned(), window.add(1).read_unaligned()) };
                    // Only the lowest bits of each slot count.
                    *picked = if N == 8 {
                        avx._mm512_permutex2var_epi64(low, picks, high)
                    } else {
                        avx._mm512_permutex2var_epi32(low, picks, high)
                    };
                    picks = avx._mm512_srli_epi64::<8>(picks);
                }
                // SAFETY: the vector holds `ROWS` values.
                sums = unsafe { Vector::read(simd, values.as_ptr()) }
                    .mul_add(Vector::from_registers(simd, picked), sums);
            }
            product.put_rows(simd, first_row, sums);
        }
    }
}

impl<T: Real, W: Real> Operator<T> for Windows<T, W> {
    fn multiply(&self, product: &mut Product<'_, T>) {
        if product.lanes != 1 {
            return self.general.multiply(product);
        }
        self.simd.vectorize(
            #[inline(always)]
            || {
                if size_of::<T>() == 8 {
                    self.single::<8>(product)
                } else {
                    self.single::<4>(product)
                }
            },
        );
    }

    fn cost(&self, lanes: usize) -> usize {
        if lanes == 1 {
            self.rounds.len() * ROUND_COST
        } else {
            self.general.cost(lanes)
        }
    }
}
