//! `v ← v + dt·(tanh(W·h + W_v·v + p) − γ·h − ε·v)`, then `h ← h + dt·v`. The state is `[h, v]`.

use std::sync::Arc;

use super::catalogue::{
    BuildContext, CatalogueEntry, CellOptions, DrawContext, DrawnArrays, UnitOptions,
};
use super::drive::{Batch, Drive, Matrix, driven_cell};
use super::{Activation, Cell, Step};
use crate::{Allowed, Arrays, Parameter, Real, Result};

const TIME_STEP: Parameter = Parameter::new(
    "time_step",
    0.1,
    Allowed::Positive,
    "the cell's time for each row",
);
const GAMMA: Parameter = Parameter::new("gamma", 1.0, Allowed::NonNegative, "the stiffness");
const EPSILON: Parameter = Parameter::new("epsilon", 1.0, Allowed::NonNegative, "the damping");

pub(super) struct Cornn;

impl CatalogueEntry for Cornn {
    const OPTIONS: CellOptions = UnitOptions {
        activation: None,
        is_rescaled: false,
        ..UnitOptions::USUAL
    }
    .with(&[TIME_STEP, GAMMA, EPSILON]);

    fn draw(context: &DrawContext<'_>) -> Result<DrawnArrays> {
        let base = context.spec.units()?;
        let (mut weights, warning) = context.draw_units(base)?;
        let size = (base.units as f64).sqrt().recip();
        if base.spectral_radius.is_none() {
            Arc::make_mut(&mut weights.recurrent).scale_by(size)?;
        }
        let mut stream = context.stream("weight_hv");
        let velocity = base
            .topology
            .draw(base.units, &mut stream, context.engine)?;
        let arrays = Arrays::from(weights).with("weight_hv", velocity.weights.scaled(size)?);
        Ok((arrays, warning))
    }

    fn build<T: Real>(context: &BuildContext<'_>) -> Result<impl Cell<T> + use<T>> {
        Ok(Oscillators {
            drive: Drive::new(&context.unit_weights()?, context.engine),
            velocity: Matrix::new(context.square("weight_hv")?, context.engine),
            dt: context.number(&TIME_STEP)?,
            gamma: context.number(&GAMMA)?,
            epsilon: context.number(&EPSILON)?,
        })
    }
}

struct Oscillators<T> {
    drive: Drive<T>,
    velocity: Matrix<T>,
    dt: T,
    gamma: T,
    epsilon: T,
}

impl<T: Real> Oscillators<T> {
    fn advance(&self, batch: Batch<'_>, step: Step<'_, T>) {
        let Step {
            input,
            state,
            output,
            ..
        } = step;
        let (positions, velocities) = state.split_at_mut(output.len());
        self.drive.sums(batch, positions, input, output);
        self.velocity.multiply(batch, velocities, None, output);
        self.drive
            .activate(batch, Activation::Tanh, positions, output);
        for ((force, h), v) in output.iter_mut().zip(positions).zip(velocities) {
            *v += self.dt * (*force - self.gamma * *h - self.epsilon * *v);
            *h += self.dt * *v;
            *force = *h;
        }
    }
}

impl<T: Real> Cell<T> for Oscillators<T> {
    driven_cell!(cell: state 2, scratch 0);

    fn cost(&self, lanes: usize) -> usize {
        self.drive.cost(lanes) + self.velocity.cost(lanes)
    }
}
