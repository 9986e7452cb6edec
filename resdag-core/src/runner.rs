use std::sync::Arc;

use nalgebra::{DMatrix, DMatrixView};

use crate::cell::write_lane;
use crate::kernels::{Buffer, zeroed};
use crate::random::Stream;
use crate::{Cell, Error, Real, Result, Step, Team};

/// A cell with the state of one or more independent sequences, its lanes.
///
/// The buffers are interleaved as in [`Step`]; with one lane they are plain vectors. Methods that
/// take a lane panic if there is no such lane.
#[derive(Clone)]
pub struct Runner<T: Real> {
    cell: Arc<dyn Cell<T>>,
    lanes: usize,
    input: Buffer<T>,
    state: Buffer<T>,
    output: Buffer<T>,
    scratch: Buffer<T>,
}

impl<T: Real> Runner<T> {
    /// `lanes` sequences, and at least one, each at the zero state.
    pub fn new(cell: Arc<dyn Cell<T>>, lanes: usize) -> Self {
        let lanes = lanes.max(1);
        let widths = [
            cell.input_width(),
            cell.state_width(),
            cell.output_width(),
            cell.scratch_width(),
        ];
        let [input, state, output, scratch] = widths.map(|width| zeroed(width * lanes));
        Self {
            cell,
            lanes,
            input,
            state,
            output,
            scratch,
        }
    }

    /// The cell.
    pub fn cell(&self) -> &dyn Cell<T> {
        &*self.cell
    }

    /// The number of sequences.
    pub fn lanes(&self) -> usize {
        self.lanes
    }

    /// The input of the last step.
    pub fn input(&self) -> &[T] {
        &self.input
    }

    /// The output of the last step.
    pub fn output(&self) -> &[T] {
        &self.output
    }

    /// The input of the next [`advance`](Self::advance), and the output of the last step.
    #[inline]
    pub fn input_and_output(&mut self) -> (&mut [T], &[T]) {
        (&mut self.input, &self.output)
    }

    /// Takes one step on the input in place.
    #[inline]
    pub fn advance(&mut self, team: Team<'_>) {
        self.advance_by(team, |cell, step| cell.step_batch(step));
    }

    /// Takes one [tangent step](Cell::step_tangent) on the input in place.
    pub fn advance_tangent(&mut self, team: Team<'_>) {
        self.advance_by(team, |cell, step| cell.step_tangent(step));
    }

    #[inline(always)]
    fn advance_by(&mut self, team: Team<'_>, take: impl FnOnce(&dyn Cell<T>, Step<'_, T>)) {
        let step = Step {
            lanes: self.lanes,
            input: &self.input,
            state: &mut self.state,
            output: &mut self.output,
            scratch: &mut self.scratch,
            team,
        };
        take(&*self.cell, step);
    }

    /// The input of the next step and the state before it, interleaved.
    pub fn input_and_state(&mut self) -> (&mut [T], &mut [T]) {
        (&mut self.input, &mut self.state)
    }

    /// Takes one step on `input` and returns the output. It does not allocate.
    ///
    /// # Errors
    /// If `input` does not hold one input for each lane.
    pub fn step(&mut self, input: &[T]) -> Result<&[T]> {
        Error::check_size("values in the input", self.input.len(), input.len())?;
        self.input.copy_from_slice(input);
        self.advance(Team::alone());
        Ok(&self.output)
    }

    /// Takes one step for each column of `inputs`, and returns the outputs as columns.
    ///
    /// # Errors
    /// If a column does not hold one input for each lane.
    pub fn run(&mut self, inputs: DMatrixView<'_, T>) -> Result<DMatrix<T>> {
        Error::check_size("values in the input", self.input.len(), inputs.nrows())?;
        let inputs = inputs.into_owned();
        let mut outputs = DMatrix::zeros(self.output.len(), inputs.ncols());
        let Self {
            cell,
            lanes,
            state,
            scratch,
            ..
        } = self;
        let input = inputs.as_slice();
        let output = outputs.as_mut_slice();
        let team = Team::alone();
        cell.step_block(
            inputs.ncols(),
            Step {
                lanes: *lanes,
                input,
                state,
                output,
                scratch,
                team,
            },
        );
        Ok(outputs)
    }

    /// A copy of one lane's state.
    pub fn state(&self, lane: usize) -> Vec<T> {
        self.state
            .chunks_exact(self.lanes)
            .map(|slots| slots[lane])
            .collect()
    }

    /// Replaces one lane's state.
    ///
    /// # Errors
    /// If `state` has the wrong length or is not finite.
    pub fn set_state(&mut self, lane: usize, state: &[T]) -> Result<()> {
        Error::check_size("values in the state", self.cell.state_width(), state.len())?;
        Error::check_finite("the state", state)?;
        write_lane(&mut self.state, self.lanes, lane, state);
        Ok(())
    }

    /// Sets one lane's state to zero.
    pub fn reset(&mut self, lane: usize) {
        self.state
            .chunks_exact_mut(self.lanes)
            .for_each(|slots| slots[lane] = T::zero());
    }

    /// Draws one lane's state from N(0, 1).
    pub fn randomize(&mut self, lane: usize, stream: &mut Stream) {
        self.state
            .chunks_exact_mut(self.lanes)
            .for_each(|slots| slots[lane] = T::narrow(stream.normal()));
    }
}
