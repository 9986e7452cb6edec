//! `v ← v + dt·(tanh(W·h + W_v·v + p) − γ·h − ε·v)`, then `h ← h + dt·v`. The state is `[h, v]`.

use std::sync::Arc;

use super::catalogue::{CellDrawing, Design, Parts, Traits};
use super::drive::{Drive, Matrix, driven_cell};
use super::{Activation, Cell, Step};
use crate::{Allowed, Arrays, Parameter, Real, Result, Warning};

const TIME_STEP: Parameter = Parameter::new(
    "time_step",
    0.1,
    Allowed::Positive,
    "the cell's time for each row",
);
const GAMMA: Parameter = Parameter::new("gamma", 1.0, Allowed::NonNegative, "the stiffness");
const EPSILON: Parameter = Parameter::new("epsilon", 1.0, Allowed::NonNegative, "the damping");

pub(super) struct Cornn;

impl Design for Cornn {
    const TRAITS: Traits = Traits {
        lacks: &["leak_rate", "activation"],
        is_rescaled: false,
        ..Traits::with(&[TIME_STEP, GAMMA, EPSILON])
    };

    fn draw(drawing: &CellDrawing<'_>) -> Result<(Arrays, Option<Warning>)> {
        let base = &drawing.spec.base;
        let ((mut weights, warning), size) =
            (drawing.base(base)?, (base.units as f64).sqrt().recip());
        if base.spectral_radius.is_none() {
            Arc::make_mut(&mut weights.recurrent).scale_by(size)?;
        }
        let velocity = base
            .topology
            .draw(base.units, &mut drawing.stream("weight_hv"), drawing.engine)?
            .weights;
        Ok((
            Arrays::from(weights).with("weight_hv", velocity.scaled(size)?),
            warning,
        ))
    }

    fn build<T: Real>(parts: &Parts<'_>) -> Result<impl Cell<T> + use<T>> {
        let (drive, velocity) = (
            Drive::new(&parts.base()?, parts.engine),
            Matrix::new(parts.square("weight_hv")?, parts.engine),
        );
        Ok(Oscillators {
            drive,
            velocity,
            dt: parts.number(&TIME_STEP)?,
            gamma: parts.number(&GAMMA)?,
            epsilon: parts.number(&EPSILON)?,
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

impl<T: Real> Cell<T> for Oscillators<T> {
    driven_cell!(cell: state 2, scratch 0);

    fn step_batch(
        &self,
        Step {
            lanes,
            input,
            state,
            output,
            team,
            ..
        }: Step<'_, T>,
    ) {
        let (positions, velocities) = state.split_at_mut(output.len());
        self.drive.sums((lanes, team), positions, input, output);
        self.velocity
            .multiply((lanes, team), velocities, None, output);
        self.drive.activate(Activation::Tanh, positions, output);
        for ((force, h), v) in output.iter_mut().zip(positions).zip(velocities) {
            *v += self.dt * (*force - self.gamma * *h - self.epsilon * *v);
            *h += self.dt * *v;
            *force = *h;
        }
    }

    fn cost(&self, lanes: usize) -> usize {
        self.drive.cost(lanes) + self.velocity.cost(lanes)
    }
}
