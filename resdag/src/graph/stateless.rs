//! Cells that have neither state nor weights.

use resdag_core::{Cell, Step};

use crate::{Code, RowFn};

/// A map between interleaved buffers.
pub(super) struct Stateless<F> {
    /// Of the input and the output.
    pub widths: [usize; 2],
    /// Takes the lanes, the input and the output.
    pub apply: F,
}

impl<F: Fn(usize, &[f64], &mut [f64]) + Send + Sync> Cell<f64> for Stateless<F> {
    fn input_width(&self) -> usize {
        self.widths[0]
    }

    fn state_width(&self) -> usize {
        0
    }

    fn output_width(&self) -> usize {
        self.widths[1]
    }

    fn scratch_width(&self) -> usize {
        0
    }

    fn step(&self, step: Step<'_, f64>) {
        self.step_batch(step);
    }

    fn step_batch(&self, step: Step<'_, f64>) {
        (self.apply)(step.lanes, step.input, step.output);
    }

    fn cost(&self, lanes: usize) -> usize {
        8 * lanes * self.widths[0].max(self.widths[1])
    }
}

/// The sum of the two halves of the input.
pub(super) fn add(width: usize) -> impl Cell<f64> {
    let apply = |_, input: &[f64], output: &mut [f64]| {
        let (first, second) = input.split_at(output.len());
        output
            .iter_mut()
            .zip(first.iter().zip(second))
            .for_each(|(sum, (a, b))| *sum = a + b);
    };
    Stateless {
        widths: [2 * width, width],
        apply,
    }
}

/// The given entries, which must be below `width`.
pub(super) fn select(width: usize, entries: Vec<usize>) -> impl Cell<f64> {
    let widths = [width, entries.len()];
    let apply = move |lanes: usize, input: &[f64], output: &mut [f64]| {
        for (slots, entry) in output.chunks_exact_mut(lanes).zip(&entries) {
            resdag_core::cell::copy_values(slots, &input[entry * lanes..][..lanes]);
        }
    };
    Stateless { widths, apply }
}

/// The user's function, which sees one lane at a time.
pub(crate) struct Function {
    pub widths: [usize; 2],
    pub function: Code<RowFn>,
}

impl Cell<f64> for Function {
    fn input_width(&self) -> usize {
        self.widths[0]
    }

    fn state_width(&self) -> usize {
        0
    }

    fn output_width(&self) -> usize {
        self.widths[1]
    }

    fn step(&self, step: Step<'_, f64>) {
        (self.function)(step.input, step.output);
    }
}
