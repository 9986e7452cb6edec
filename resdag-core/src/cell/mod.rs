//! The [`Cell`] trait and the built-in cells.

mod catalogue;
mod cornn;
mod drive;
pub(crate) mod esn;
mod eusn;
mod filters;
mod gated;
mod legendre;
mod lif;
mod linear;
mod ngrc;
mod patches;
mod residual;
mod single_precision;
mod tangent;

pub use catalogue::{
    CellKind, CellOptions, CellSpec, CommonOptions, CommonSpec, DrawnArrays, UnitOptions,
};
pub use esn::Plasticity;
pub use esn::{
    Activation, EsnCell, EsnSpec, EsnWeights, InputWeights, LeakRate, PartialWeights,
    relaxation_time,
};
pub use filters::{FILTER_TAPS, FILTERS};
pub use linear::LinearCell;
pub use ngrc::{NgrcCell, NgrcSpec};
pub use patches::Patches;
pub use single_precision::SinglePrecision;
pub use tangent::by_differences;

use crate::{Real, Team};

/// The widths of a reservoir's two inputs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct InputWidths {
    /// The values that a forecast feeds back, which come first in an input row.
    pub feedback: usize,
    /// The values that are known in advance.
    pub driver: usize,
}

impl InputWidths {
    /// The values in a whole input row.
    #[inline]
    pub fn total(self) -> usize {
        self.feedback.saturating_add(self.driver)
    }
}

/// The buffers of one step of a [`Cell`].
///
/// Each holds `lanes` independent vectors, interleaved: entry `i` of lane `l` is at
/// `i * lanes + l`.
pub struct Step<'a, T> {
    /// The number of sequences that advance together.
    pub lanes: usize,
    /// This step's input.
    pub input: &'a [T],
    /// The state before the step, to be replaced by the state after it.
    pub state: &'a mut [T],
    /// Receives this step's output.
    pub output: &'a mut [T],
    /// At least [`Cell::scratch_width`] values for each lane. They carry nothing between steps.
    pub scratch: &'a mut [T],
    /// Threads that the step may use.
    pub team: Team<'a>,
}

/// A rule that turns an input and a state into an output and the next state.
///
/// A cell is immutable: its state lives in a [`Runner`](crate::Runner), starts at zero, and may be
/// empty. No step allocates. A step may panic if its buffers do not have the stated widths; a
/// runner's always do.
///
/// ```
/// use resdag_core::{Cell, Runner, Step};
///
/// struct RunningSum;
///
/// impl Cell<f64> for RunningSum {
///     fn input_width(&self) -> usize { 1 }
///     fn state_width(&self) -> usize { 1 }
///     fn output_width(&self) -> usize { 1 }
///     fn step(&self, step: Step<'_, f64>) {
///         step.state[0] += step.input[0];
///         step.output[0] = step.state[0];
///     }
/// }
///
/// let mut two_sums = Runner::new(std::sync::Arc::new(RunningSum), 2);
/// two_sums.step(&[1.0, 10.0])?;
/// assert_eq!(two_sums.step(&[2.0, 20.0])?, [3.0, 30.0]);
/// # Ok::<(), resdag_core::Error>(())
/// ```
pub trait Cell<T: Real>: Send + Sync {
    /// The values in one input.
    fn input_width(&self) -> usize;

    /// The values in one state.
    fn state_width(&self) -> usize;

    /// The values in one output.
    fn output_width(&self) -> usize;

    /// The scratch values needed for each lane. The default is what the default
    /// [`step_batch`](Self::step_batch) needs; a cell that keeps that method adds its own need on
    /// top.
    fn scratch_width(&self) -> usize {
        self.input_width() + self.state_width() + self.output_width()
    }

    /// Advances one lane by one step.
    fn step(&self, step: Step<'_, T>);

    /// Advances any number of lanes by one step. The default takes them in turn.
    fn step_batch(&self, step: Step<'_, T>) {
        let Step { lanes, team, .. } = step;
        if lanes == 1 {
            return self.step(step);
        }
        let (input, scratch) = step.scratch.split_at_mut(self.input_width());
        let (state, scratch) = scratch.split_at_mut(self.state_width());
        let (output, scratch) = scratch.split_at_mut(self.output_width());
        for lane in 0..lanes {
            read_lane(step.input, lanes, lane, input);
            read_lane(step.state, lanes, lane, state);
            self.step(Step {
                lanes: 1,
                input,
                state,
                output,
                scratch,
                team,
            });
            write_lane(step.state, lanes, lane, state);
            write_lane(step.output, lanes, lane, output);
        }
    }

    /// Advances lane 0, and the derivative of that step along each other lane.
    ///
    /// The other lanes' input and state are directions of change. Their output and next state
    /// become the rates at which lane 0's would change. Every built-in cell is exact. The default
    /// is [`by_differences`], which allocates.
    fn step_tangent(&self, step: Step<'_, T>) {
        by_differences(self, step);
    }

    /// Advances by a block of `steps` steps, whose inputs and outputs lie one after another in
    /// `block`.
    fn step_block(&self, steps: usize, block: Step<'_, T>) {
        let Step {
            lanes,
            state,
            scratch,
            team,
            ..
        } = block;
        let input_len = self.input_width() * lanes;
        let output_len = self.output_width() * lanes;
        for index in 0..steps {
            let input = &block.input[index * input_len..][..input_len];
            let output = &mut block.output[index * output_len..][..output_len];
            self.step_batch(Step {
                lanes,
                input,
                state,
                output,
                scratch,
                team,
            });
        }
    }

    /// The number of past inputs that fix the state exactly, if there is such a number.
    fn memory(&self) -> Option<usize> {
        (self.state_width() == 0).then_some(0)
    }

    /// The relative rounding error of the cell's arithmetic.
    fn precision(&self) -> f64 {
        T::PRECISION
    }

    /// Roughly how long a step of `lanes` lanes takes, in the multiply-adds of a dense
    /// matrix-vector product. It guides the number of lanes and threads.
    fn cost(&self, lanes: usize) -> usize {
        100 * lanes * (self.input_width() + self.output_width())
    }
}

/// As `copy_from_slice`, but quicker for the few values that a small model passes from one step to
/// the next.
#[inline(always)]
pub fn copy_values<T: Copy>(to: &mut [T], from: &[T]) {
    const FEW: usize = 8;
    if from.len() > FEW || from.len() != to.len() {
        return to.copy_from_slice(from);
    }
    // A wide load of values that were just stored one by one has to wait for them to reach the
    // cache.
    for index in 0..FEW {
        if let (Some(to), Some(from)) = (to.get_mut(index), from.get(index)) {
            *to = *from;
        }
    }
}

/// Copies one lane out of an interleaved buffer.
#[inline]
pub fn read_lane<T: Copy>(buffer: &[T], lanes: usize, lane: usize, values: &mut [T]) {
    values
        .iter_mut()
        .zip(buffer.chunks_exact(lanes))
        .for_each(|(value, slots)| *value = slots[lane]);
}

/// Copies one lane into an interleaved buffer.
#[inline]
pub fn write_lane<T: Copy>(buffer: &mut [T], lanes: usize, lane: usize, values: &[T]) {
    values
        .iter()
        .zip(buffer.chunks_exact_mut(lanes))
        .for_each(|(value, slots)| slots[lane] = *value);
}
