//! Cells that have neither state nor weights.

use resdag_core::{Cell, Step};

use crate::base::{Code, RowFn};

/// A map between interleaved buffers.
pub(super) struct Stateless<F, D> {
    input_width: usize,
    output_width: usize,
    /// The map, which takes the number of lanes, the input and the output.
    apply: F,
    /// What turns the map's output into that of a tangent step. It takes the same.
    differentiate: D,
}

/// A map between interleaved buffers, as a function.
pub(super) trait Map: Fn(usize, &[f64], &mut [f64]) + Send + Sync {}

impl<F: Fn(usize, &[f64], &mut [f64]) + Send + Sync> Map for F {}

impl<F: Map, D: Map> Stateless<F, D> {
    pub(super) fn new(input_width: usize, output_width: usize, apply: F, differentiate: D) -> Self {
        Self {
            input_width,
            output_width,
            apply,
            differentiate,
        }
    }
}

/// A linear map is its own derivative.
fn linear(input_width: usize, output_width: usize, apply: impl Map) -> impl Cell<f64> {
    Stateless::new(
        input_width,
        output_width,
        apply,
        |_, _: &[f64], _: &mut [f64]| (),
    )
}

impl<F: Map, D: Map> Cell<f64> for Stateless<F, D> {
    fn input_width(&self) -> usize {
        self.input_width
    }

    fn state_width(&self) -> usize {
        0
    }

    fn output_width(&self) -> usize {
        self.output_width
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

    fn step_tangent(&self, step: Step<'_, f64>) {
        (self.apply)(step.lanes, step.input, step.output);
        (self.differentiate)(step.lanes, step.input, step.output);
    }

    fn cost(&self, lanes: usize) -> usize {
        8 * lanes * self.input_width.max(self.output_width)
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
    linear(2 * width, width, apply)
}

/// The given entries, which must be below `width`.
pub(super) fn select(width: usize, entries: Vec<usize>) -> impl Cell<f64> {
    let output_width = entries.len();
    let apply = move |lanes: usize, input: &[f64], output: &mut [f64]| {
        for (slots, entry) in output.chunks_exact_mut(lanes).zip(&entries) {
            resdag_core::cell::copy_values(slots, &input[entry * lanes..][..lanes]);
        }
    };
    linear(width, output_width, apply)
}

/// The user's function, which sees one lane at a time.
pub(crate) struct Function {
    pub input_width: usize,
    pub output_width: usize,
    pub function: Code<RowFn>,
}

impl Cell<f64> for Function {
    fn input_width(&self) -> usize {
        self.input_width
    }

    fn state_width(&self) -> usize {
        0
    }

    fn output_width(&self) -> usize {
        self.output_width
    }

    fn step(&self, step: Step<'_, f64>) {
        (self.function)(step.input, step.output);
    }
}
