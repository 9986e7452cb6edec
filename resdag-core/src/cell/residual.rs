//! `h ← α·O·h + β·f(W·h + p)` with a random orthogonal `O`. ES2N is the case α = 1 − β.

use super::catalogue::{
    BuildContext, CatalogueEntry, CellOptions, DrawContext, DrawnArrays, UnitOptions,
};
use super::drive::{Batch, Drive, Matrix, driven_cell};
use super::{Activation, Cell, Step};
use crate::{Allowed, Arrays, Parameter, Real, Result, Topology, Weights};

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

impl CatalogueEntry for Es2n {
    const OPTIONS: CellOptions = UnitOptions::USUAL.with(&[MIXING_BETA]);

    fn draw(context: &DrawContext<'_>) -> Result<DrawnArrays> {
        Resesn::draw(context)
    }

    fn build<T: Real>(context: &BuildContext<'_>) -> Result<impl Cell<T> + use<T>> {
        let beta = context.number(&MIXING_BETA)?;
        Residual::new(context, 1.0 - beta, beta)
    }
}

impl CatalogueEntry for Resesn {
    const OPTIONS: CellOptions = UnitOptions::USUAL.with(&[ALPHA, BETA]);

    fn draw(context: &DrawContext<'_>) -> Result<DrawnArrays> {
        let skip = Topology::Orthogonal.draw(
            context.spec.units()?.units,
            &mut context.stream("skip_matrix"),
            context.engine,
        )?;
        let (weights, warning) = context.draw_units(context.spec.units()?)?;
        Ok((
            Arrays::from(weights).with("skip_matrix", skip.weights),
            warning,
        ))
    }

    fn build<T: Real>(context: &BuildContext<'_>) -> Result<impl Cell<T> + use<T>> {
        Residual::new(context, context.number(&ALPHA)?, context.number(&BETA)?)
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
    fn new(context: &BuildContext<'_>, alpha: f64, beta: f64) -> Result<Self> {
        let skip = Matrix::new(
            &Weights::clone(context.square("skip_matrix")?).scaled(alpha)?,
            context.engine,
        );
        let drive = Drive::new(&context.unit_weights()?, context.engine);
        let activation = context.spec.units()?.activation;
        Ok(Self {
            drive,
            skip,
            beta: T::narrow(beta),
            activation,
        })
    }
}

impl<T: Real> Residual<T> {
    fn advance(&self, batch: Batch<'_>, step: Step<'_, T>) {
        let Step {
            input,
            state,
            output,
            ..
        } = step;
        self.drive.sums(batch, state, input, output);
        self.drive.activate(batch, self.activation, state, output);
        output.iter_mut().for_each(|value| *value *= self.beta);
        self.skip.multiply(batch, state, None, output);
        state.copy_from_slice(output);
    }
}

impl<T: Real> Cell<T> for Residual<T> {
    driven_cell!(cell: state 1, scratch 0);

    fn cost(&self, lanes: usize) -> usize {
        self.drive.cost(lanes) + self.skip.cost(lanes)
    }
}
