use std::ops::Range;
use std::sync::Arc;

use super::{Cell, Step};

/// The patches of one cell that advance together, as its lanes.
const BATCH: usize = 16;
/// Each buffer starts on a multiple of this many values, which is a cache line.
const ALIGNMENT: usize = 8;

/// Cells side by side, each on some entries of one input. Their outputs follow one another.
pub struct Patches {
    groups: Vec<Group>,
    /// The entries that each patch reads.
    entries: Vec<Vec<usize>>,
    input_width: usize,
    patch: PatchWidths,
    /// The scratch that each group needs for one lane.
    room: usize,
}

/// Neighbouring patches that share a cell.
struct Group {
    cell: Arc<dyn Cell<f64>>,
    patches: Range<usize>,
}

/// The numbers of values that one patch reads, keeps and gives.
struct PatchWidths {
    input: usize,
    state: usize,
    output: usize,
}

/// The parts of a group's room.
struct Buffers<'a> {
    input: &'a mut [f64],
    state: &'a mut [f64],
    output: &'a mut [f64],
    scratch: &'a mut [f64],
}

impl Patches {
    /// One cell for all patches, or one for each, of equal widths. Panics if an entry is not below
    /// `input_width`, or a patch does not have one for each input of its cell.
    pub fn new(cells: &[Arc<dyn Cell<f64>>], entries: Vec<Vec<usize>>, input_width: usize) -> Self {
        let patch = PatchWidths {
            input: cells[0].input_width(),
            state: cells[0].state_width(),
            output: cells[0].output_width(),
        };
        assert!(entries.iter().all(|own| own.len() == patch.input));
        assert!(entries.iter().flatten().all(|&entry| entry < input_width));
        // Few patches make smaller batches, so that two threads have one each.
        let size = if cells.len() > 1 {
            1
        } else if entries.len() > BATCH {
            BATCH
        } else {
            BATCH / 2
        };
        let group = |first: usize| Group {
            cell: cells[first % cells.len()].clone(),
            patches: first..entries.len().min(first + size),
        };
        let room = [
            patch.input,
            patch.state,
            patch.output,
            cells[0].scratch_width(),
        ]
        .into_iter()
        .map(|width| (width * size).next_multiple_of(ALIGNMENT))
        .sum();
        Self {
            groups: (0..entries.len()).step_by(size).map(group).collect(),
            entries,
            input_width,
            patch,
            room,
        }
    }

    /// Cuts a group's room into the buffers of a step, in which each of its patches has `lanes`
    /// lanes.
    fn buffers<'a>(&self, mut room: &'a mut [f64], group: &Group, lanes: usize) -> Buffers<'a> {
        let mut take = |width: usize| {
            let length = width * group.patches.len() * lanes;
            let (own, rest) =
                std::mem::take(&mut room).split_at_mut(length.next_multiple_of(ALIGNMENT));
            room = rest;
            &mut own[..length]
        };
        Buffers {
            input: take(self.patch.input),
            state: take(self.patch.state),
            output: take(self.patch.output),
            scratch: room,
        }
    }

    /// Where a group's state lies within the state of all patches.
    fn state_of(&self, group: &Group, lanes: usize) -> Range<usize> {
        let per_patch = self.patch.state * lanes;
        group.patches.start * per_patch..group.patches.end * per_patch
    }

    /// Steps a copy of a group's state in its room, since a thread may write nowhere else.
    fn step_group(
        &self,
        group: &Group,
        room: &mut [f64],
        input: &[f64],
        state: &[f64],
        lanes: usize,
    ) {
        let own = self.buffers(room, group, lanes);
        let own_lanes = group.patches.len() * lanes;
        let entries = &self.entries[group.patches.clone()];
        for (index, slots) in own.input.chunks_exact_mut(own_lanes).enumerate() {
            for (slots, entries) in slots.chunks_exact_mut(lanes).zip(entries) {
                super::copy_values(slots, &input[entries[index] * lanes..][..lanes]);
            }
        }
        own.state
            .copy_from_slice(&state[self.state_of(group, lanes)]);
        group.cell.step_batch(Step {
            lanes: own_lanes,
            input: own.input,
            state: own.state,
            output: own.output,
            scratch: own.scratch,
            team: crate::Team::alone(),
        });
    }
}

impl Cell<f64> for Patches {
    fn input_width(&self) -> usize {
        self.input_width
    }

    fn state_width(&self) -> usize {
        self.entries.len() * self.patch.state
    }

    fn output_width(&self) -> usize {
        self.entries.len() * self.patch.output
    }

    fn scratch_width(&self) -> usize {
        self.groups.len() * self.room
    }

    fn step(&self, step: Step<'_, f64>) {
        self.step_batch(step);
    }

    fn step_batch(&self, step: Step<'_, f64>) {
        let Step {
            lanes,
            input,
            state,
            output,
            scratch,
            team,
        } = step;
        let room = self.room * lanes;
        let scratch = &mut scratch[..self.groups.len() * room];
        let before = &*state;
        let step_groups = |groups: Range<usize>, rooms: &mut [f64]| {
            for (group, room) in self.groups[groups].iter().zip(rooms.chunks_exact_mut(room)) {
                self.step_group(group, room, input, before, lanes);
            }
        };
        team.split_rows(scratch, room, 1, || self.cost(lanes), step_groups);

        for (group, room) in self.groups.iter().zip(scratch.chunks_exact_mut(room)) {
            let own = self.buffers(room, group, lanes);
            state[self.state_of(group, lanes)].copy_from_slice(own.state);
            let own_lanes = group.patches.len() * lanes;
            for (index, values) in own.output.chunks_exact(own_lanes).enumerate() {
                for (patch, values) in group.patches.clone().zip(values.chunks_exact(lanes)) {
                    let start = (patch * self.patch.output + index) * lanes;
                    super::copy_values(&mut output[start..][..lanes], values);
                }
            }
        }
    }

    /// Each patch takes its own step, since lanes of several patches have no one point.
    fn step_tangent(&self, step: Step<'_, f64>) {
        let Step { lanes, team, .. } = step;
        for group in &self.groups {
            let states = &mut step.state[self.state_of(group, lanes)];
            let own = self.buffers(step.scratch, group, lanes);
            let input = &mut own.input[..self.patch.input * lanes];
            let state = &mut own.state[..self.patch.state * lanes];
            for (place, patch) in group.patches.clone().enumerate() {
                let in_group = |entry: usize| (entry * group.patches.len() + place) * lanes;
                for (slots, entry) in input.chunks_exact_mut(lanes).zip(&self.entries[patch]) {
                    slots.copy_from_slice(&step.input[entry * lanes..][..lanes]);
                }
                for (entry, slots) in state.chunks_exact_mut(lanes).enumerate() {
                    slots.copy_from_slice(&states[in_group(entry)..][..lanes]);
                }
                let length = self.patch.output * lanes;
                let output = &mut step.output[patch * length..][..length];
                group.cell.step_tangent(Step {
                    lanes,
                    input,
                    state,
                    output,
                    scratch: own.scratch,
                    team,
                });
                for (entry, values) in state.chunks_exact(lanes).enumerate() {
                    states[in_group(entry)..][..lanes].copy_from_slice(values);
                }
            }
        }
    }

    fn memory(&self) -> Option<usize> {
        self.groups
            .first()
            .map_or(Some(0), |group| group.cell.memory())
    }

    fn precision(&self) -> f64 {
        self.groups
            .first()
            .map_or(f64::EPSILON, |group| group.cell.precision())
    }

    fn cost(&self, lanes: usize) -> usize {
        self.groups
            .iter()
            .map(|group| group.cell.cost(group.patches.len() * lanes))
            .sum()
    }
}
