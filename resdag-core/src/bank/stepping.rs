//! A bank as a cell, which takes one row at a time and gives the features of the rows so far.

use super::Scales;
use super::group::Presence;
use super::pool::{self, FEATURES_PER_OUTPUT, LAST};
use super::scale::{PADDING, Scale};
use crate::kernels::Tally;
use crate::{Cell, Real, Step, Team};

impl<T: Real> Scale<T> {
    /// Its part of a bank's state: the totals, and then the cell's state in each phase.
    fn stored_width(&self) -> usize {
        FEATURES_PER_OUTPUT * self.outputs() + self.dilation * self.cell.state_width()
    }

    fn scratch_width(&self) -> usize {
        self.cell.state_width() + self.outputs() + PADDING + self.cell.scratch_width()
    }

    /// Takes the step at `row`, and returns the totals.
    fn advance<'a>(
        &self,
        row: usize,
        input: &[T],
        stored: &'a mut [f64],
        scratch: &mut [T],
    ) -> &'a [f64] {
        let outputs = self.outputs();
        let (totals, phases) = stored.split_at_mut(FEATURES_PER_OUTPUT * outputs);
        let (state, scratch) = scratch.split_at_mut(self.cell.state_width());
        let (block, scratch) = scratch.split_at_mut(outputs + PADDING);
        let phase = &mut phases[row % self.dilation * state.len()..][..state.len()];
        for (slot, &value) in state.iter_mut().zip(&*phase) {
            *slot = T::narrow(value);
        }
        self.cell.step_batch(Step {
            lanes: 1,
            input,
            state,
            output: &mut block[..outputs],
            scratch,
            team: Team::alone(),
        });
        for (slot, value) in phase.iter_mut().zip(&*state) {
            *slot = value.widen();
        }

        if row == 0 {
            pool::clear(totals);
        }
        self.dispatcher.run(&mut Tally {
            block,
            stride: block.len(),
            times: &[T::narrow(row as f64)],
            thresholds: &self.thresholds,
            totals,
        });
        for (slot, value) in totals[LAST * outputs..].iter_mut().zip(&*block) {
            *slot = value.widen();
        }
        totals
    }
}

/// The state is the number of rows so far, the last of them, and each scale's part.
impl<T: Real> Cell<f64> for Scales<T> {
    fn input_width(&self) -> usize {
        self.change_gains.len()
    }

    fn state_width(&self) -> usize {
        1 + self.input_width() + self.scales.iter().map(Scale::stored_width).sum::<usize>()
    }

    fn output_width(&self) -> usize {
        FEATURES_PER_OUTPUT * self.outputs
    }

    fn scratch_width(&self) -> usize {
        let of_a_scale = self.scales.iter().map(Scale::scratch_width).max();
        let for_a_batch = self.input_width() + self.state_width() + self.output_width();
        for_a_batch + 2 * self.input_width() + of_a_scale.unwrap_or(0)
    }

    fn step(&self, step: Step<'_, f64>) {
        let inputs = self.input_width();
        let (count, state) = step.state.split_at_mut(1);
        let (before, mut stored) = state.split_at_mut(inputs);
        let row = count[0] as usize;
        count[0] += 1.0;

        let scratch: &mut [T] = bytemuck::cast_slice_mut(step.scratch);
        let (values, scratch) = scratch.split_at_mut(inputs);
        let (changes, scratch) = scratch.split_at_mut(inputs);
        for (column, &value) in step.input.iter().enumerate() {
            let change = if row == 0 {
                0.0
            } else {
                value - before[column]
            };
            values[column] = T::narrow(value);
            changes[column] = T::narrow(change * self.change_gains[column]);
        }
        before.copy_from_slice(step.input);

        let presence = [Presence {
            count: count[0],
            sum_of_times: count[0] * (count[0] - 1.0) / 2.0,
        }];
        let mut first_output = 0;
        for scale in &self.scales {
            let (own, later) = stored.split_at_mut(scale.stored_width());
            let input = if scale.reads_changes {
                &*changes
            } else {
                &*values
            };
            let totals = scale.advance(row, input, own, scratch);
            for (kind, features) in step.output.chunks_exact_mut(self.outputs).enumerate() {
                for output in 0..scale.outputs() {
                    let slot = &mut features[first_output + output..];
                    pool::write_features(totals, kind, output, &presence, slot);
                }
            }
            first_output += scale.outputs();
            stored = later;
        }
        self.limit(step.output, 1);
    }

    fn precision(&self) -> f64 {
        T::PRECISION
    }
}
