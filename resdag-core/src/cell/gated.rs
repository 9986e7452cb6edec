//! `z = sigmoid(W_z·h + p − b + b_z)`, then `h ← z·h + (1 − z)·f(W·h + p)`.

use super::catalogue::{CellDrawing, Design, Parts, Traits};
use super::drive::{Drive, driven_cell};
use super::{Activation, Cell, EsnWeights, Step};
use crate::{Allowed, Arrays, Parameter, Real, Result, Warning};

const GATE_BIAS: Parameter = Parameter::new(
    "gate_bias",
    2.0,
    Allowed::Finite,
    "the gate's bias; more keeps the state longer",
);

pub(super) struct Gated;

impl Design for Gated {
    const TRAITS: Traits = Traits {
        activation: Activation::Relu,
        ..Traits::with(&[GATE_BIAS])
    };

    fn draw(drawing: &CellDrawing<'_>) -> Result<(Arrays, Option<Warning>)> {
        let base = &drawing.spec.base;
        let (weights, warning) = drawing.base(base)?;
        let gate = base
            .topology
            .draw(base.units, &mut drawing.stream("weight_hz"), drawing.engine)?
            .weights;
        let arrays = Arrays::from(weights).with(
            "weight_hz",
            gate.scaled((base.units as f64).sqrt().recip())?,
        );
        Ok((
            arrays.with(
                "bias_z",
                vec![drawing.spec.parameters.get(&GATE_BIAS)?; base.units],
            ),
            warning,
        ))
    }

    fn build<T: Real>(parts: &Parts<'_>) -> Result<impl Cell<T> + use<T>> {
        let weights = parts.base()?;
        let gate = EsnWeights {
            recurrent: parts.square("weight_hz")?.clone(),
            bias: parts.arrays.vector("bias_z")?.into(),
            ..weights.clone()
        };
        gate.validate()?;
        let [drive, gate] = [weights, gate].map(|weights| Drive::new(&weights, parts.engine));
        Ok(GatedUnits {
            drive,
            gate,
            activation: parts.spec.base.activation,
        })
    }
}

struct GatedUnits<T> {
    drive: Drive<T>,
    gate: Drive<T>,
    activation: Activation,
}

impl<T: Real> Cell<T> for GatedUnits<T> {
    driven_cell!(cell: state 1, scratch 1);

    fn step_batch(
        &self,
        Step {
            lanes,
            input,
            state,
            output,
            scratch,
            team,
        }: Step<'_, T>,
    ) {
        let kept = &mut scratch[..output.len()];
        self.gate.sums((lanes, team), state, input, kept);
        self.gate.activate(Activation::Sigmoid, state, kept);
        self.drive.sums((lanes, team), state, input, output);
        self.drive.activate(self.activation, state, output);
        for ((value, h), &z) in output.iter_mut().zip(state).zip(&*kept) {
            *value += z * (*h - *value);
            *h = *value;
        }
    }

    fn cost(&self, lanes: usize) -> usize {
        self.drive.cost(lanes) + self.gate.cost(lanes)
    }
}
