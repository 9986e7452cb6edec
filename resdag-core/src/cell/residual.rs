//! `h ← α·O·h + β·f(W·h + p)` with a random orthogonal `O`. ES2N is the case α = 1 − β.

use super::catalogue::{CellDrawing, Design, Parts, Traits};
use super::drive::{Drive, Matrix, driven_cell};
use super::{Activation, Cell, Step};
use crate::{Allowed, Arrays, Parameter, Real, Result, Topology, Warning, Weights};

const ALPHA: Parameter = Parameter::new(
    "alpha",
    0.5,
    Allowed::Finite,
    "the weight of the orthogonal path",
);
const BETA: Parameter = Parameter::new(
    "beta",
    0.9,
    Allowed::Finite,
    "the weight of the nonlinear path",
);
const MIXING_BETA: Parameter = Parameter {
    allowed: Allowed::PositiveShare,
    ..BETA
};

pub(super) struct Es2n;
pub(super) struct Resesn;

impl Design for Es2n {
    const TRAITS: Traits = Traits::with(&[MIXING_BETA]);

    fn draw(drawing: &CellDrawing<'_>) -> Result<(Arrays, Option<Warning>)> {
        Resesn::draw(drawing)
    }

    fn build<T: Real>(parts: &Parts<'_>) -> Result<impl Cell<T> + use<T>> {
        let beta = parts.number(&MIXING_BETA)?;
        Residual::new(parts, 1.0 - beta, beta)
    }
}

impl Design for Resesn {
    const TRAITS: Traits = Traits::with(&[ALPHA, BETA]);

    fn draw(drawing: &CellDrawing<'_>) -> Result<(Arrays, Option<Warning>)> {
        let skip = Topology::Orthogonal.draw(
            drawing.spec.base.units,
            &mut drawing.stream("skip_matrix"),
            drawing.engine,
        )?;
        let (weights, warning) = drawing.base(&drawing.spec.base)?;
        Ok((
            Arrays::from(weights).with("skip_matrix", skip.weights),
            warning,
        ))
    }

    fn build<T: Real>(parts: &Parts<'_>) -> Result<impl Cell<T> + use<T>> {
        Residual::new(parts, parts.number(&ALPHA)?, parts.number(&BETA)?)
    }
}

struct Residual<T> {
    drive: Drive<T>,
    /// α·O.
    skip: Matrix<T>,
    beta: T,
    activation: Activation,
}

impl<T: Real> Residual<T> {
    fn new(parts: &Parts<'_>, alpha: f64, beta: f64) -> Result<Self> {
        let skip = Matrix::new(
            &Weights::clone(parts.square("skip_matrix")?).scaled(alpha)?,
            parts.engine,
        );
        let (drive, activation) = (
            Drive::new(&parts.base()?, parts.engine),
            parts.spec.base.activation,
        );
        Ok(Self {
            drive,
            skip,
            beta: T::narrow(beta),
            activation,
        })
    }
}

impl<T: Real> Cell<T> for Residual<T> {
    driven_cell!(cell: state 1, scratch 0);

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
        self.drive.sums((lanes, team), state, input, output);
        self.drive.activate(self.activation, state, output);
        output.iter_mut().for_each(|value| *value *= self.beta);
        self.skip.multiply((lanes, team), state, None, output);
        state.copy_from_slice(output);
    }

    fn cost(&self, lanes: usize) -> usize {
        self.drive.cost(lanes) + self.skip.cost(lanes)
    }
}
