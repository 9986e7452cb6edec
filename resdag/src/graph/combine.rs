use resdag_core::{Cell, Step};

use crate::plan::Combine;

/// The mean or median of an ensemble's outputs.
pub(super) struct Combiner {
    pub width: usize,
    pub members: usize,
    pub combine: Combine,
}

impl Cell<f64> for Combiner {
    fn input_width(&self) -> usize {
        self.members * self.width
    }

    fn state_width(&self) -> usize {
        0
    }

    fn output_width(&self) -> usize {
        self.width
    }

    fn scratch_width(&self) -> usize {
        self.members
    }

    fn step(&self, step: Step<'_, f64>) {
        self.step_batch(step);
    }

    fn step_batch(
        &self,
        Step {
            input,
            output,
            scratch,
            ..
        }: Step<'_, f64>,
    ) {
        let len = output.len();
        let values = &mut scratch[..self.members];
        for (index, joined) in output.iter_mut().enumerate() {
            values
                .iter_mut()
                .enumerate()
                .for_each(|(member, value)| *value = input[member * len + index]);
            *joined = match self.combine {
                Combine::Mean => values.iter().sum::<f64>() / self.members as f64,
                Combine::Median => {
                    values.sort_unstable_by(f64::total_cmp);
                    values[(self.members - 1) / 2].midpoint(values[self.members / 2])
                }
            };
        }
    }

    /// A median changes as the members in the middle do.
    fn step_tangent(&self, step: Step<'_, f64>) {
        if self.combine == Combine::Mean {
            return self.step_batch(step);
        }
        let len = step.output.len();
        let mut ranked = Vec::from_iter(step.input.chunks_exact(len));
        for point in (0..len).step_by(step.lanes) {
            ranked.sort_unstable_by(|a, b| a[point].total_cmp(&b[point]));
            for at in point..point + step.lanes {
                step.output[at] =
                    ranked[(self.members - 1) / 2][at].midpoint(ranked[self.members / 2][at]);
            }
        }
    }

    fn cost(&self, lanes: usize) -> usize {
        8 * lanes * self.input_width()
    }
}
