//! A few sequences side by side, as the lanes of a batch.

use super::Sequences;
use crate::Real;

/// The sequences in a full group: a cache line of single-precision values.
pub(super) const LANES: usize = 16;

/// The rows of some sequences, interleaved. A sequence that has ended reads zeros.
pub(super) struct Group<T> {
    values: Vec<T>,
    changes: Vec<T>,
    /// The first lanes, which hold the sequences. Any others repeat the last, to fill a vector.
    pub sequences: usize,
    /// The values in one row of all the lanes.
    row_width: usize,
    /// For each row, a bit for each lane in which it is missing or past the end.
    pub absent: Vec<u32>,
    /// For each row, a bit for each lane whose last row it is.
    pub ending: Vec<u32>,
    /// For each lane, the rows that are present.
    pub presence: Vec<Presence>,
}

/// The rows of a sequence that are present.
#[derive(Clone, Copy, Default)]
pub(super) struct Presence {
    pub count: f64,
    /// The sum of their numbers, from 0.
    pub sum_of_times: f64,
}

/// The lanes whose bits are set.
pub(super) fn lanes_in(mut bits: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (bits != 0).then(|| bits.trailing_zeros() as usize)?;
        bits &= bits - 1;
        Some(lane)
    })
}

impl<T: Real> Group<T> {
    /// Reads up to [`LANES`] sequences. There is a gain for the change of each of their columns.
    pub(super) fn read(sequences: &dyn Sequences, chosen: &[usize], change_gains: &[f64]) -> Self {
        let sequences_given = chosen.len();
        let lanes = match sequences_given {
            1 => 1,
            several => several.next_multiple_of(LANES / 2),
        };
        let chosen = Vec::from_iter((0..lanes).map(|lane| chosen[lane.min(sequences_given - 1)]));
        let lengths = Vec::from_iter(chosen.iter().map(|&sequence| sequences.rows(sequence)));
        let longest = lengths.iter().copied().max().unwrap_or(0);
        let row_width = change_gains.len() * lanes;
        let mut group = Self {
            values: vec![T::zero(); longest * row_width],
            changes: vec![T::zero(); longest * row_width],
            sequences: sequences_given,
            row_width,
            absent: vec![0; longest],
            ending: vec![0; longest],
            presence: vec![Presence::default(); lanes],
        };
        let mut values = vec![0.0; change_gains.len()];
        let mut before = values.clone();
        for (lane, (&sequence, length)) in chosen.iter().zip(lengths).enumerate() {
            for row in 0..length {
                if sequences.write(sequence, row, &mut values) {
                    group.presence[lane].count += 1.0;
                    group.presence[lane].sum_of_times += row as f64;
                } else {
                    group.absent[row] |= 1 << lane;
                }
                for (column, (&value, gain)) in values.iter().zip(change_gains).enumerate() {
                    let slot = row * row_width + column * lanes + lane;
                    group.values[slot] = T::narrow(value);
                    if row > 0 {
                        group.changes[slot] = T::narrow((value - before[column]) * gain);
                    }
                }
                std::mem::swap(&mut values, &mut before);
            }
            group.ending[length - 1] |= 1 << lane;
            for bits in &mut group.absent[length..] {
                *bits |= 1 << lane;
            }
        }
        group
    }

    pub(super) fn lanes(&self) -> usize {
        self.presence.len()
    }

    /// The rows of the longest sequence.
    pub(super) fn rows(&self) -> usize {
        self.absent.len()
    }

    /// One row of all the lanes, or its changes.
    pub(super) fn input(&self, row: usize, of_changes: bool) -> &[T] {
        let all = if of_changes {
            &self.changes
        } else {
            &self.values
        };
        &all[row * self.row_width..][..self.row_width]
    }
}
