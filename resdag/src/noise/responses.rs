//! How a model's output responds to each of the last rows that it was given.

use std::sync::Arc;

use resdag_core::{Cell, Runner, Team};

/// Runs a cell with a direction for each column of each of the last few rows. The directions of the
/// oldest row are used again for the newest.
pub(super) struct Responses {
    runner: Runner<f64>,
    lags: usize,
    steps: usize,
    pub output: Vec<f64>,
    /// For each output, its derivative by each column of each of those rows, newest first.
    pub jacobian: Vec<f64>,
}

impl Responses {
    pub(super) fn new(cell: &Arc<dyn Cell<f64>>, lags: usize) -> Self {
        let width = cell.output_width();
        Self {
            runner: Runner::new(cell.clone(), 1 + lags * width),
            lags,
            steps: 0,
            output: vec![0.0; width],
            jacobian: vec![0.0; width * lags * width],
        }
    }

    pub(super) fn step(&mut self, values: impl Iterator<Item = f64>) {
        let width = self.output.len();
        let lanes = self.runner.lanes();
        let first_lane = |lag: usize| 1 + (self.steps + self.lags - lag) % self.lags * width;
        let (input, state) = self.runner.input_and_state();
        input.fill(0.0);
        (input.iter_mut().step_by(lanes).zip(values)).for_each(|(slot, value)| *slot = value);
        for column in 0..width {
            input[column * lanes + first_lane(0) + column] = 1.0;
        }
        let newest = first_lane(0)..first_lane(0) + width;
        state
            .chunks_exact_mut(lanes)
            .for_each(|slots| slots[newest.clone()].fill(0.0));
        self.runner.advance_tangent(Team::alone());

        for (column, slots) in self.runner.output().chunks_exact(lanes).enumerate() {
            self.output[column] = slots[0];
            for lag in 0..self.lags {
                let own = &mut self.jacobian[(column * self.lags + lag) * width..][..width];
                own.copy_from_slice(&slots[first_lane(lag)..][..width]);
            }
        }
        self.steps += 1;
    }
}
