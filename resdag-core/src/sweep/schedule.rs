//! Where to cut. A schedule depends on sizes alone, never on a clock, so results repeat.

use std::ops::Range;

use super::Place;
use crate::{Cell, Team};

/// The batch sizes to choose from.
const LANES: [usize; 5] = [1, 4, 8, 16, 32];
/// The time of a step beside the cell's own, and of waking other threads, in dense multiply-adds.
const STEP_OVERHEAD: usize = 1_000;
const WAKE_UP: f64 = 2e6;
/// The most values in a batch of states; beyond it they fall out of the cache.
const MAX_BATCH_VALUES: usize = 1 << 20;

/// The series laid end to end.
#[derive(Clone)]
pub(super) struct JoinedSeries {
    /// Where each series starts, and where the last ends.
    starts: Vec<usize>,
}

impl JoinedSeries {
    pub(super) fn new(lengths: &[usize]) -> Self {
        let ends = lengths.iter().scan(0, |end, length| {
            *end += length;
            Some(*end)
        });
        Self {
            starts: std::iter::once(0).chain(ends).collect(),
        }
    }

    pub(super) fn len(&self) -> usize {
        self.starts[self.starts.len() - 1]
    }

    pub(super) fn place(&self, position: usize) -> Place {
        let series = self.starts.partition_point(|&start| start <= position) - 1;
        Place {
            series,
            row: position - self.starts[series],
        }
    }

    #[inline]
    pub(super) fn after(&self, place: Place) -> Place {
        let next = self.starts[place.series] + place.row + 1;
        if next < self.starts[place.series + 1] {
            Place {
                row: place.row + 1,
                ..place
            }
        } else {
            self.place(next)
        }
    }
}

/// The work of one lane.
#[derive(Clone, Debug)]
pub(super) struct Piece {
    /// Where the lane starts from the zero state.
    pub start: usize,
    /// The rows whose outputs count.
    pub rows: Range<usize>,
    /// Whether the state at the first of `rows` rests on the cell having forgotten the start.
    pub is_guess: bool,
}

pub(super) struct Schedule {
    pub pieces: Vec<Piece>,
    lanes: usize,
    /// `None` starts every piece at the start of its series.
    pub overlap: Option<usize>,
    /// The estimated time of the sweep, in dense multiply-adds.
    pub time: f64,
}

impl Schedule {
    pub(super) fn fastest(
        cell: &dyn Cell<f64>,
        joined: &JoinedSeries,
        overlap: Option<usize>,
        max_groups: usize,
        threads: usize,
    ) -> Self {
        let is_exact = overlap.is_some() && overlap >= cell.memory() && cell.memory().is_some();
        let schedule = |groups: usize, lanes: usize| {
            let (mut pieces, steps) =
                shortest_cut(joined, groups * lanes, overlap.unwrap_or(usize::MAX));
            pieces
                .iter_mut()
                .for_each(|piece| piece.is_guess &= !is_exact);
            let cost = cell.cost(lanes);
            let team = Team::size_for(threads / groups, cost) as f64;
            // The members of a team wait for each other and trade states, and one of them feeds and
            // observes alone.
            let efficiency = if lanes == 1 { 0.7 } else { 0.4 };
            let step = cost as f64 / (1.0 + efficiency * (team - 1.0)) + STEP_OVERHEAD as f64;
            Self {
                pieces,
                lanes,
                overlap,
                time: steps as f64 * step + if groups > 1 { WAKE_UP } else { 0.0 },
            }
        };
        let width = cell.state_width() + cell.output_width();
        let batches = LANES
            .into_iter()
            .filter(|lanes| *lanes == 1 || lanes * width <= MAX_BATCH_VALUES);
        let others = batches.flat_map(|lanes| {
            [1, max_groups.clamp(1, threads)].map(|groups| schedule(groups, lanes))
        });
        others.fold(schedule(1, 1), |best, other| {
            if other.time < best.time { other } else { best }
        })
    }

    /// The pieces of each thread.
    pub(super) fn groups(&self) -> impl Iterator<Item = &[Piece]> {
        self.pieces.chunks(self.lanes)
    }

    /// The rows of each thread.
    pub(super) fn spans(&self) -> impl Iterator<Item = Range<usize>> {
        self.groups()
            .map(|pieces| pieces[0].rows.start..pieces[pieces.len() - 1].rows.end)
    }
}

/// At most `count` pieces that cover the joined series in the fewest steps, and that number of
/// steps.
fn shortest_cut(joined: &JoinedSeries, count: usize, overlap: usize) -> (Vec<Piece>, usize) {
    let cut = |steps: usize| {
        let mut pieces = Vec::new();
        let mut first = 0;
        while first < joined.len() {
            let row = joined.place(first).row;
            let start = first - row.min(overlap);
            let end = joined.len().min(start + steps);
            if end <= first || pieces.len() == count {
                return None;
            }
            pieces.push(Piece {
                start,
                rows: first..end,
                is_guess: row > overlap,
            });
            first = end;
        }
        Some(pieces)
    };
    let mut too_few = 0;
    let mut enough = joined.len();
    while enough - too_few > 1 {
        let steps = too_few.midpoint(enough);
        if cut(steps).is_some() {
            enough = steps
        } else {
            too_few = steps
        }
    }
    (cut(enough).unwrap_or_default(), enough)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Stream;

    #[test]
    fn pieces_cover_every_row_once_and_warm_up_within_their_series() {
        let mut stream = Stream::new(0, "test", 0);
        for _ in 0..500 {
            let lengths: Vec<usize> = (0..stream.below(6))
                .map(|_| stream.below(3) * stream.below(200))
                .collect();
            let count = 1 + stream.below(20);
            let overlap = [0, 7, 50, usize::MAX][stream.below(4)];
            let joined = JoinedSeries::new(&lengths);
            let (pieces, steps) = shortest_cut(&joined, count, overlap);
            assert!(pieces.len() <= count);
            assert!(
                pieces
                    .iter()
                    .flat_map(|piece| piece.rows.clone())
                    .eq(0..joined.len())
            );
            for piece in pieces {
                let start = joined.place(piece.start);
                let first = joined.place(piece.rows.start);
                assert!(start.series == first.series && piece.rows.end - piece.start <= steps);
                assert_eq!(piece.is_guess, start.row > 0);
                assert!(!piece.is_guess || first.row - start.row == overlap);
            }
        }
    }
}
