use std::sync::Arc;

use super::{Cell, Step};

/// The patches of one cell that advance together, as its lanes.
const BATCH: usize = 16;

/// Cells side by side, each on some entries of one input. Their outputs follow one another.
pub struct Patches {
    /// Each cell with the first of its patches and their number.
    groups: Vec<(Arc<dyn Cell<f64>>, usize, usize)>,
    /// The entries that each patch reads.
    entries: Vec<Vec<usize>>,
    input_width: usize,
    /// Of one patch's input, state and output.
    widths: [usize; 3],
    /// The scratch of one group.
    room: usize,
}

impl Patches {
    /// One cell for all patches, or one for each, of equal widths. Panics if an entry is not below `input_width`, or
    /// a patch does not have one for each input of its cell.
    pub fn new(cells: &[Arc<dyn Cell<f64>>], entries: Vec<Vec<usize>>, input_width: usize) -> Self {
        let widths = [
            cells[0].input_width(),
            cells[0].state_width(),
            cells[0].output_width(),
        ];
        assert!(
            entries
                .iter()
                .all(|own| own.len() == widths[0] && own.iter().all(|&entry| entry < input_width))
        );
        // Few patches make smaller batches, so that two threads have one each.
        let size = if cells.len() > 1 {
            1
        } else if entries.len() > BATCH {
            BATCH
        } else {
            BATCH / 2
        };
        let group = |first: usize| {
            (
                cells[first % cells.len()].clone(),
                first,
                size.min(entries.len() - first),
            )
        };
        let room = widths
            .into_iter()
            .chain([cells[0].scratch_width()])
            .map(|width| (width * size).next_multiple_of(8))
            .sum();
        Self {
            groups: (0..entries.len()).step_by(size).map(group).collect(),
            entries,
            input_width,
            widths,
            room,
        }
    }

    /// A group's input, state and output, and the rest of its room.
    fn buffers<'a>(
        &self,
        mut room: &'a mut [f64],
        lanes: usize,
    ) -> ([&'a mut [f64]; 3], &'a mut [f64]) {
        let buffers = self.widths.map(|width| {
            let (own, rest) =
                std::mem::take(&mut room).split_at_mut((width * lanes).next_multiple_of(8));
            room = rest;
            &mut own[..width * lanes]
        });
        (buffers, room)
    }
}

impl Cell<f64> for Patches {
    fn input_width(&self) -> usize {
        self.input_width
    }

    fn state_width(&self) -> usize {
        self.entries.len() * self.widths[1]
    }

    fn output_width(&self) -> usize {
        self.entries.len() * self.widths[2]
    }

    fn scratch_width(&self) -> usize {
        self.groups.len() * self.room
    }

    fn step(&self, step: Step<'_, f64>) {
        self.step_batch(step);
    }

    fn step_batch(
        &self,
        Step {
            lanes,
            input,
            state,
            output,
            scratch,
            team,
        }: Step<'_, f64>,
    ) {
        let room = self.room * lanes;
        let [_, state_width, output_width] = self.widths;
        let state_of = |first: usize, count: usize| {
            first * state_width * lanes..(first + count) * state_width * lanes
        };
        let scratch = &mut scratch[..self.groups.len() * room];
        let before = &*state;
        // A thread may write only to its groups' room, so each steps a copy of its state there.
        team.split_rows(
            scratch,
            room,
            1,
            || self.cost(lanes),
            |groups, rooms| {
                for ((cell, first, count), room) in
                    self.groups[groups].iter().zip(rooms.chunks_exact_mut(room))
                {
                    let ([own_input, state, output], scratch) = self.buffers(room, count * lanes);
                    for (index, slots) in own_input.chunks_exact_mut(count * lanes).enumerate() {
                        for (slots, entries) in
                            slots.chunks_exact_mut(lanes).zip(&self.entries[*first..])
                        {
                            super::copy_values(slots, &input[entries[index] * lanes..][..lanes]);
                        }
                    }
                    state.copy_from_slice(&before[state_of(*first, *count)]);
                    cell.step_batch(Step {
                        lanes: count * lanes,
                        input: own_input,
                        state,
                        output,
                        scratch,
                        team: crate::Team::alone(),
                    });
                }
            },
        );
        for (&(_, first, count), room) in self.groups.iter().zip(scratch.chunks_exact_mut(room)) {
            let ([_, own_state, own_output], _) = self.buffers(room, count * lanes);
            state[state_of(first, count)].copy_from_slice(own_state);
            for (index, values) in own_output.chunks_exact(count * lanes).enumerate() {
                for (patch, values) in (first..).zip(values.chunks_exact(lanes)) {
                    super::copy_values(
                        &mut output[(patch * output_width + index) * lanes..][..lanes],
                        values,
                    );
                }
            }
        }
    }

    fn memory(&self) -> Option<usize> {
        self.groups
            .first()
            .map_or(Some(0), |group| group.0.memory())
    }

    fn precision(&self) -> f64 {
        self.groups
            .first()
            .map_or(f64::EPSILON, |group| group.0.precision())
    }

    fn cost(&self, lanes: usize) -> usize {
        self.groups
            .iter()
            .map(|(cell, _, count)| cell.cost(count * lanes))
            .sum()
    }
}
