//! Nodes that have neither state nor weights.

use resdag_core::{Cell, Step};

use crate::Combine;

/// A stateless map between interleaved buffers.
trait Transform: Send + Sync {
    /// Of the input and the output.
    fn widths(&self) -> (usize, usize);
    fn apply(&self, lanes: usize, input: &[f64], output: &mut [f64]);
}

macro_rules! impl_cell {
    ($($transform:ty),+) => {$(
        impl Cell<f64> for $transform {
            fn input_width(&self) -> usize {
                self.widths().0
            }

            fn state_width(&self) -> usize {
                0
            }

            fn output_width(&self) -> usize {
                self.widths().1
            }

            fn scratch_width(&self) -> usize {
                0
            }

            fn step(&self, step: Step<'_, f64>) {
                self.step_batch(step);
            }

            fn step_batch(&self, step: Step<'_, f64>) {
                self.apply(step.lanes, step.input, step.output);
            }

            fn cost(&self, lanes: usize) -> usize {
                8 * lanes * self.widths().0
            }
        }
    )+};
}

impl_cell!(SquareEven, Add, Joined);

pub(super) struct SquareEven {
    pub width: usize,
}

impl Transform for SquareEven {
    fn widths(&self) -> (usize, usize) {
        (self.width, self.width)
    }

    fn apply(&self, lanes: usize, input: &[f64], output: &mut [f64]) {
        output.copy_from_slice(input);
        if lanes == 1 {
            output.iter_mut().step_by(2).for_each(|value| *value *= *value);
        } else {
            output.chunks_mut(lanes).step_by(2).flatten().for_each(|value| *value *= *value);
        }
    }
}

pub(super) struct Add {
    pub width: usize,
}

impl Transform for Add {
    fn widths(&self) -> (usize, usize) {
        (2 * self.width, self.width)
    }

    fn apply(&self, _: usize, input: &[f64], output: &mut [f64]) {
        let (first, second) = input.split_at(output.len());
        output.iter_mut().zip(first.iter().zip(second)).for_each(|(sum, (a, b))| *sum = a + b);
    }
}

/// The mean or median of its members' outputs.
pub(super) struct Joined {
    pub width: usize,
    pub members: usize,
    pub combine: Combine,
}

impl Transform for Joined {
    fn widths(&self) -> (usize, usize) {
        (self.members * self.width, self.width)
    }

    fn apply(&self, _: usize, input: &[f64], output: &mut [f64]) {
        let len = output.len();
        for (index, joined) in output.iter_mut().enumerate() {
            let values = input[index..].iter().step_by(len).copied();
            // By counting, which needs no buffer and is quick for a few members.
            let ranked = |rank: usize| {
                let reaches =
                    |value: &f64| values.clone().filter(|other| other.total_cmp(value).is_le()).count() > rank;
                values.clone().filter(reaches).min_by(f64::total_cmp).unwrap_or(f64::NAN)
            };
            *joined = match self.combine {
                Combine::Mean => values.clone().sum::<f64>() / self.members as f64,
                Combine::Median => ranked((self.members - 1) / 2).midpoint(ranked(self.members / 2)),
            };
        }
    }
}
