//! Cells that only remember.

use resdag_core::{Cell, Step};

/// Gives out its state, which the executor sets to another node's output at the end of each step.
pub(super) struct Delay(pub usize);

/// The mean of all its inputs so far. The state is that mean, and their number.
pub(super) struct RunningMean(pub usize);

macro_rules! widths {
    ($cell:ident: $input:expr, $state:expr) => {
        fn input_width(&self) -> usize {
            let $cell = self;
            $input
        }

        fn state_width(&self) -> usize {
            let $cell = self;
            $state
        }

        fn output_width(&self) -> usize {
            self.0
        }

        fn scratch_width(&self) -> usize {
            0
        }

        fn step(&self, step: Step<'_, f64>) {
            self.step_batch(step);
        }

        fn cost(&self, lanes: usize) -> usize {
            8 * lanes * self.0
        }
    };
}

impl Cell<f64> for Delay {
    widths!(_delay: 0, _delay.0);

    fn step_batch(&self, step: Step<'_, f64>) {
        step.output.copy_from_slice(step.state);
    }
}

impl Cell<f64> for RunningMean {
    widths!(mean: mean.0, mean.0 + 1);

    fn step_batch(
        &self,
        Step {
            lanes,
            input,
            state,
            output,
            ..
        }: Step<'_, f64>,
    ) {
        let (means, counts) = state.split_at_mut(input.len());
        counts.iter_mut().for_each(|count| *count += 1.0);
        for (means, values) in means.chunks_exact_mut(lanes).zip(input.chunks_exact(lanes)) {
            means
                .iter_mut()
                .zip(values)
                .zip(&*counts)
                .for_each(|((mean, value), count)| *mean += (value - *mean) / count);
        }
        output.copy_from_slice(means);
    }
}
