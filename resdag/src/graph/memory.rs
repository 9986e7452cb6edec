//! Cells that only remember.

use resdag_core::{Cell, Step};

/// Gives out its state, which the executor sets to another node's output at the end of each step.
pub(super) struct Delay {
    pub width: usize,
}

impl Cell<f64> for Delay {
    fn input_width(&self) -> usize {
        0
    }

    fn state_width(&self) -> usize {
        self.width
    }

    fn output_width(&self) -> usize {
        self.width
    }

    fn scratch_width(&self) -> usize {
        0
    }

    fn step(&self, step: Step<'_, f64>) {
        self.step_batch(step);
    }

    fn step_batch(&self, step: Step<'_, f64>) {
        step.output.copy_from_slice(step.state);
    }

    fn step_tangent(&self, step: Step<'_, f64>) {
        self.step_batch(step);
    }

    fn cost(&self, lanes: usize) -> usize {
        8 * lanes * self.width
    }
}

/// The mean of all its inputs so far. The state is that mean, followed by the number of inputs.
pub(super) struct RunningMean {
    pub width: usize,
}

impl Cell<f64> for RunningMean {
    fn input_width(&self) -> usize {
        self.width
    }

    fn state_width(&self) -> usize {
        self.width + 1
    }

    fn output_width(&self) -> usize {
        self.width
    }

    fn scratch_width(&self) -> usize {
        0
    }

    fn step(&self, step: Step<'_, f64>) {
        self.step_batch(step);
    }

    fn step_batch(&self, step: Step<'_, f64>) {
        let (means, counts) = step.state.split_at_mut(step.input.len());
        counts.iter_mut().for_each(|count| *count += 1.0);
        let entries = means
            .chunks_exact_mut(step.lanes)
            .zip(step.input.chunks_exact(step.lanes));
        for (means, values) in entries {
            for ((mean, value), count) in means.iter_mut().zip(values).zip(&*counts) {
                *mean += (value - *mean) / count;
            }
        }
        step.output.copy_from_slice(means);
    }

    fn step_tangent(&self, step: Step<'_, f64>) {
        let (means, counts) = step.state.split_at_mut(step.input.len());
        counts[0] += 1.0;
        for point in (0..means.len()).step_by(step.lanes) {
            let change = (step.input[point] - means[point]) / counts[0];
            for (at, along_count) in (point..).zip(&*counts).skip(1) {
                means[at] += (step.input[at] - means[at] - change * along_count) / counts[0];
            }
            means[point] += change;
        }
        step.output.copy_from_slice(means);
    }

    fn cost(&self, lanes: usize) -> usize {
        8 * lanes * self.width
    }
}
