//! `z = sigmoid(W_z·h + p − b + b_z)`, then `h ← z·h + (1 − z)·f(W·h + p)`.

use super::catalogue::{
    BuildContext, CatalogueEntry, CellOptions, DrawContext, DrawnArrays, UnitOptions,
};
use super::drive::{Batch, Drive, driven_cell};
use super::{Activation, Cell, EsnWeights, Step};
use crate::{Allowed, Arrays, Parameter, Real, Result};

const GATE_BIAS: Parameter = Parameter::new(
    "gate_bias",
    2.0,
    Allowed::Finite,
    "the gate's bias; more keeps the state longer",
);

pub(super) struct Gated;

impl CatalogueEntry for Gated {
    const OPTIONS: CellOptions = UnitOptions {
        activation: Some(Activation::Relu),
        ..UnitOptions::USUAL
    }
    .with(&[GATE_BIAS]);

    fn draw(context: &DrawContext<'_>) -> Result<DrawnArrays> {
        let base = context.spec.units()?;
        let (weights, warning) = context.draw_units(base)?;
        let gate = base
            .topology
            .draw(base.units, &mut context.stream("weight_hz"), context.engine)?
            .weights;
        let arrays = Arrays::from(weights).with(
            "weight_hz",
            gate.scaled((base.units as f64).sqrt().recip())?,
        );
        Ok((
            arrays.with(
                "bias_z",
                vec![context.spec.parameters.get(&GATE_BIAS)?; base.units],
            ),
            warning,
        ))
    }

    fn build<T: Real>(context: &BuildContext<'_>) -> Result<impl Cell<T> + use<T>> {
        let weights = context.unit_weights()?;
        let gate = EsnWeights {
            recurrent: context.square("weight_hz")?.clone(),
            bias: context.arrays.vector("bias_z")?.into(),
            ..weights.clone()
        };
        gate.validate()?;
        let [drive, gate] = [weights, gate].map(|weights| Drive::new(&weights, context.engine));
        Ok(GatedUnits {
            drive,
            gate,
            activation: context.spec.units()?.activation,
        })
    }
}

struct GatedUnits<T> {
    drive: Drive<T>,
    gate: Drive<T>,
    activation: Activation,
}

impl<T: Real> GatedUnits<T> {
    fn advance(&self, batch: Batch<'_>, step: Step<'_, T>) {
        let Step {
            input,
            state,
            output,
            scratch,
            ..
        } = step;
        let kept = &mut scratch[..output.len()];
        self.gate.sums(batch, state, input, kept);
        self.gate.activate(batch, Activation::Sigmoid, state, kept);
        self.drive.sums(batch, state, input, output);
        self.drive.activate(batch, self.activation, state, output);
        if batch.is_tangent {
            let lanes = batch.lanes;
            for point in (0..output.len()).step_by(lanes) {
                let gap = state[point] - output[point];
                for at in point + 1..point + lanes {
                    output[at] += kept[point] * (state[at] - output[at]) + kept[at] * gap;
                }
                output[point] += kept[point] * gap;
            }
            return state.copy_from_slice(output);
        }
        for ((value, h), &z) in output.iter_mut().zip(state).zip(&*kept) {
            *value += z * (*h - *value);
            *h = *value;
        }
    }
}

impl<T: Real> Cell<T> for GatedUnits<T> {
    driven_cell!(cell: state 1, scratch 1);

    fn cost(&self, lanes: usize) -> usize {
        self.drive.cost(lanes) + self.gate.cost(lanes)
    }
}
