//! `h ← h + ε·f((W − Wᵀ − γ)·h + p)`. `weight_hh` is `W`, and the spectral radius is that of
//! `W − Wᵀ`.

use std::sync::Arc;

use super::catalogue::{
    BuildContext, CatalogueEntry, CellOptions, DrawContext, DrawnArrays, UnitOptions,
};
use super::drive::{Batch, Drive, driven_cell};
use super::{Activation, Cell, EsnSpec, EsnWeights, Step};
use crate::{Allowed, Parameter, Real, Result, Weights};

const EPSILON: Parameter = Parameter::new(
    "epsilon",
    0.01,
    Allowed::Positive,
    "the size of the Euler step",
);
const GAMMA: Parameter = Parameter::new("gamma", 0.01, Allowed::NonNegative, "the diffusion");

pub(super) struct Eusn;

/// The weights with `W − Wᵀ` for `W`.
fn antisymmetric(weights: EsnWeights) -> Result<EsnWeights> {
    let matrix = &*weights.recurrent;
    let units = weights.units();
    let entries = (0..units).flat_map(|row| {
        matrix
            .row(row)
            .map(move |(column, value)| (row, column, value))
    });
    let both =
        entries.flat_map(|(row, column, value)| [(row, column, value), (column, row, -value)]);
    let difference = if matrix.pattern().is_some() {
        Weights::from_triplets(units, units, both)?
    } else {
        let mut values = vec![0.0; units * units];
        both.for_each(|(row, column, value)| values[row * units + column] += value);
        Weights::dense(units, units, values)?
    };
    Ok(EsnWeights {
        recurrent: Arc::new(difference.scaled(matrix.scale())?),
        ..weights
    })
}

impl CatalogueEntry for Eusn {
    const OPTIONS: CellOptions = UnitOptions::USUAL.with(&[EPSILON, GAMMA]);

    fn draw(context: &DrawContext<'_>) -> Result<DrawnArrays> {
        let (mut weights, _) = context.draw_units(&EsnSpec {
            spectral_radius: None,
            ..context.spec.units()?.clone()
        })?;
        let Some(target) = context.spec.units()?.spectral_radius else {
            return Ok((weights.into(), None));
        };
        let mut acting = antisymmetric(weights.clone())?;
        let before = acting.recurrent.scale();
        let warning = acting.rescale(target, context.engine)?;
        if warning.is_none() {
            Arc::make_mut(&mut weights.recurrent).scale_by(acting.recurrent.scale() / before)?;
        }
        Ok((weights.into(), warning))
    }

    fn build<T: Real>(context: &BuildContext<'_>) -> Result<impl Cell<T> + use<T>> {
        let drive = Drive::new(&antisymmetric(context.unit_weights()?)?, context.engine);
        let activation = context.spec.units()?.activation;
        Ok(Euler {
            drive,
            epsilon: context.number(&EPSILON)?,
            gamma: context.number(&GAMMA)?,
            activation,
        })
    }
}

struct Euler<T> {
    drive: Drive<T>,
    epsilon: T,
    gamma: T,
    activation: Activation,
}

impl<T: Real> Euler<T> {
    fn advance(&self, batch: Batch<'_>, step: Step<'_, T>) {
        let Step {
            input,
            state,
            output,
            ..
        } = step;
        self.drive.sums(batch, state, input, output);
        output
            .iter_mut()
            .zip(&*state)
            .for_each(|(sum, &h)| *sum -= self.gamma * h);
        self.drive.activate(batch, self.activation, state, output);
        for (value, h) in output.iter_mut().zip(state) {
            *h += self.epsilon * *value;
            *value = *h;
        }
    }
}

impl<T: Real> Cell<T> for Euler<T> {
    driven_cell!(cell: state 1, scratch 0);

    fn cost(&self, lanes: usize) -> usize {
        self.drive.cost(lanes)
    }
}
