//! The products that the cells of the catalogue are made of.

use super::tangent::add_to_point;
use super::{Activation, EsnWeights, Step};
use crate::kernels::{Activate, Dispatcher, LeakRates, Operator, Product, pack, panel};
use crate::{Engine, Real, Team, Weights};

/// What the lanes of a step are, and who works on them.
#[derive(Clone, Copy)]
pub(super) struct Batch<'a> {
    pub lanes: usize,
    pub team: Team<'a>,
    /// Whether the lanes after the first are directions, as in a tangent step.
    pub is_tangent: bool,
}

impl<'a> Batch<'a> {
    pub(super) fn of<T>(step: &Step<'a, T>, is_tangent: bool) -> Self {
        Self {
            lanes: step.lanes,
            team: step.team,
            is_tangent,
        }
    }
}

/// A packed matrix whose products a team shares.
pub(super) struct Matrix<T>(Box<dyn Operator<T>>);

impl<T: Real> Matrix<T> {
    pub(super) fn new(weights: &Weights, engine: &Engine) -> Self {
        Self(pack(weights, engine.simd()))
    }

    /// `out = bias + W · x`, or without a bias, `out += W · x`.
    pub(super) fn multiply(
        &self,
        Batch { lanes, team, .. }: Batch<'_>,
        x: &[T],
        bias: Option<&[T]>,
        out: &mut [T],
    ) {
        let rows = |rows: std::ops::Range<usize>, out: &mut [T]| {
            self.0.multiply(&mut Product {
                bias: bias.map(|bias| &bias[rows.clone()]),
                rows,
                lanes,
                x,
                out,
            });
        };
        team.split_rows(out, lanes, panel::<T>(), || self.cost(lanes), rows);
    }

    pub(super) fn cost(&self, lanes: usize) -> usize {
        self.0.cost(lanes)
    }
}

/// The sums `W · h + W_fb · u + W_in · d + b` that reach a layer of units.
pub(super) struct Drive<T> {
    recurrent: Matrix<T>,
    inputs: Vec<(usize, Matrix<T>)>,
    bias: Vec<T>,
    pub dispatcher: Dispatcher,
}

impl<T: Real> Drive<T> {
    pub(super) fn new(weights: &EsnWeights, engine: &Engine) -> Self {
        let inputs = [&weights.feedback].into_iter().chain(&weights.driver);
        Self {
            recurrent: Matrix::new(&weights.recurrent, engine),
            inputs: inputs
                .map(|input| (input.columns(), Matrix::new(input, engine)))
                .collect(),
            bias: weights.bias.iter().map(|&bias| T::narrow(bias)).collect(),
            dispatcher: Dispatcher::new(engine.simd()),
        }
    }

    pub(super) fn units(&self) -> usize {
        self.bias.len()
    }

    pub(super) fn input_width(&self) -> usize {
        self.inputs.iter().map(|input| input.0).sum()
    }

    pub(super) fn sums(&self, batch: Batch<'_>, state: &[T], mut input: &[T], out: &mut [T]) {
        if batch.is_tangent {
            out.fill(T::zero());
            add_to_point(out, batch.lanes, &self.bias);
        }
        let bias = (!batch.is_tangent).then_some(&self.bias[..]);
        self.recurrent.multiply(batch, state, bias, out);
        for (width, matrix) in &self.inputs {
            let (own, rest) = input.split_at(width * batch.lanes);
            matrix.multiply(batch, own, None, out);
            input = rest;
        }
    }

    /// Applies an activation in place. `any` must be as long as `values`.
    pub(super) fn activate(
        &self,
        batch: Batch<'_>,
        activation: Activation,
        any: &[T],
        values: &mut [T],
    ) {
        if batch.is_tangent {
            return activation.apply_tangent(values, batch.lanes, self.dispatcher);
        }
        self.dispatcher.run(&mut Activate {
            activation,
            leak: LeakRates::None,
            lanes: 1,
            previous: any,
            values,
        });
    }

    /// The cost of a step, including the work on each unit.
    pub(super) fn cost(&self, lanes: usize) -> usize {
        let inputs: usize = self.inputs.iter().map(|input| input.1.cost(lanes)).sum();
        self.recurrent.cost(lanes) + inputs + 32 * self.units() * lanes
    }
}

/// The methods of [`Cell`](super::Cell) for one with a `drive`, that has this many values of state
/// and of scratch for each unit, and whose method `advance` takes a [`Batch`].
macro_rules! driven_cell {
    ($cell:ident: state $state:expr, scratch $scratch:expr) => {
        fn input_width(&self) -> usize {
            self.drive.input_width()
        }

        fn state_width(&self) -> usize {
            let $cell = self;
            ($state) * $cell.drive.units()
        }

        fn output_width(&self) -> usize {
            self.drive.units()
        }

        fn scratch_width(&self) -> usize {
            $scratch * self.drive.units()
        }

        fn step(&self, step: Step<'_, T>) {
            self.step_batch(step);
        }

        fn step_batch(&self, step: Step<'_, T>) {
            self.advance(Batch::of(&step, false), step);
        }

        fn step_tangent(&self, step: Step<'_, T>) {
            self.advance(Batch::of(&step, true), step);
        }
    };
}
pub(super) use driven_cell;
