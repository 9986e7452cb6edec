//! The kinds of cell. A new one is a file with a [`CatalogueEntry`], and a line in the list here.

use std::sync::Arc;

use super::{
    Activation, Cell, EsnSpec, EsnWeights, InputWidths, NgrcSpec, SinglePrecision, cornn, esn,
    eusn, filters, gated, legendre, lif, ngrc, residual,
};
use crate::random::{Stream, WeightSeed};
use crate::{Arrays, Engine, Error, Parameter, Parameters, Real, Result, Warning, Weights};

macro_rules! catalogue {
    ($($(#[$meta:meta])+ $kind:ident = $entry:ty,)+) => {
        crate::choice! {
            /// The kind of reservoir.
            #[non_exhaustive]
            pub enum CellKind {
                $($(#[$meta])+ $kind,)+
            }
        }

        impl CellKind {
            /// The options that this kind of cell takes.
            pub fn options(self) -> CellOptions {
                match self {
                    $(Self::$kind => <$entry>::OPTIONS,)+
                }
            }
        }

        impl CellSpec {
            /// The width of the cell's output, for this many inputs.
            ///
            /// # Errors
            /// If an option is out of range.
            pub fn output_width(&self, inputs: usize) -> Result<usize> {
                match self.kind {
                    $(CellKind::$kind => <$entry>::output_width(self, inputs),)+
                }
            }

            /// Draws the cell's weights.
            ///
            /// # Errors
            /// As [`EsnSpec::draw`].
            pub fn draw(
                &self,
                widths: InputWidths,
                seed: WeightSeed,
                engine: &Engine,
            ) -> Result<DrawnArrays> {
                let context = DrawContext { spec: self, widths, seed, engine };
                match self.kind {
                    $(CellKind::$kind => <$entry>::draw(&context),)+
                }
            }

            /// The cell on these weights, computing in `f32` if `is_single`.
            ///
            /// # Errors
            /// If an option is out of range, or an array is missing or of the wrong shape.
            pub fn build(
                &self,
                arrays: &Arrays,
                widths: InputWidths,
                is_single: bool,
                engine: &Engine,
            ) -> Result<Arc<dyn Cell<f64>>> {
                let context = BuildContext { spec: self, arrays, widths, engine };
                match self.kind {
                    $(CellKind::$kind => build::<$entry>(&context, is_single),)+
                }
            }

            /// As [`build`](Self::build), for a caller whose buffers have the cell's own precision.
            pub(crate) fn build_in<T: Real>(
                &self,
                arrays: &Arrays,
                widths: InputWidths,
                engine: &Engine,
            ) -> Result<Box<dyn Cell<T>>> {
                let context = BuildContext { spec: self, arrays, widths, engine };
                match self.kind {
                    $(CellKind::$kind => Ok(Box::new(<$entry>::build::<T>(&context)?)),)+
                }
            }
        }
    };
}

catalogue! {
    /// A leaky echo state network.
    #[default]
    Esn = esn::Esn,
    /// A next-generation reservoir: delayed inputs and their monomials.
    Ngrc = ngrc::Ngrc,
    /// The edge-of-stability network (Ceni and Gallicchio 2023): `h ← (1 − β)·O·h + β·f(W·h + p)`.
    Es2n = residual::Es2n,
    /// The residual network (Ceni and Gallicchio 2024): `h ← α·O·h + β·f(W·h + p)`.
    Resesn = residual::Resesn,
    /// The Euler state network (Gallicchio 2022): `h ← h + ε·f((W − Wᵀ − γ)·h + p)`.
    Eusn = eusn::Eusn,
    /// Coupled oscillators (Rusch and Mishra 2021).
    Cornn = cornn::Cornn,
    /// A light gated recurrent unit (Ravanelli et al. 2018).
    Gated = gated::Gated,
    /// The Legendre delay network (Voelker et al. 2019): a linear memory of a window of each input.
    Legendre = legendre::Legendre,
    /// Leaky integrate-and-fire neurons (Maass et al. 2002).
    Lif = lif::Lif,
    /// Random filters on the last nine inputs, with weights that sum to zero (Dempster et al. 2021).
    Filters = filters::Filters,
}

/// What a kind of cell takes, and how it is drawn and built.
pub(super) trait CatalogueEntry {
    const OPTIONS: CellOptions;

    /// By default, a cell gives one value for each unit.
    fn output_width(spec: &CellSpec, _inputs: usize) -> Result<usize> {
        Ok(spec.units()?.units)
    }

    /// By default, a cell has the weights of an ESN.
    fn draw(context: &DrawContext<'_>) -> Result<DrawnArrays> {
        let (weights, warning) = context.draw_units(context.spec.units()?)?;
        Ok((weights.into(), warning))
    }

    /// The arrays may come from a file, so their shapes must be checked.
    fn build<T: Real>(context: &BuildContext<'_>) -> Result<impl Cell<T> + use<Self, T>>;
}

fn build<E: CatalogueEntry + 'static>(
    context: &BuildContext<'_>,
    is_single: bool,
) -> Result<Arc<dyn Cell<f64>>> {
    Ok(if is_single {
        Arc::new(SinglePrecision(E::build::<f32>(context)?))
    } else {
        Arc::new(E::build::<f64>(context)?)
    })
}

/// A cell's weights, and what its user should know about them.
pub type DrawnArrays = (Arrays, Option<Warning>);

/// The options that a kind of cell takes.
#[derive(Clone, Copy, Debug)]
pub struct CellOptions {
    /// The options that it has in common with other kinds.
    pub common: CommonOptions,
    /// The options that only this kind has.
    pub parameters: &'static [Parameter],
}

/// The sets of options that several kinds of cell may share.
#[derive(Clone, Copy, Debug)]
pub enum CommonOptions {
    /// The options of an [`EsnSpec`], for a cell made of units with random weights.
    Units(UnitOptions),
    /// The options of an [`NgrcSpec`].
    Taps,
    /// The cell has only parameters of its own.
    None,
}

/// Which of an [`EsnSpec`]'s options a cell made of units has.
#[derive(Clone, Copy, Debug)]
pub struct UnitOptions {
    /// Whether the update is the leaky one. Only such a cell has a leak rate, supplied weights and
    /// plasticity.
    pub is_leaky: bool,
    /// The default activation, or `None` if the user cannot choose one.
    pub activation: Option<Activation>,
    /// Whether the recurrent matrix is rescaled when no spectral radius is given.
    pub is_rescaled: bool,
}

impl UnitOptions {
    /// Rescaled tanh units without a leak.
    pub(super) const USUAL: Self = Self {
        is_leaky: false,
        activation: Some(Activation::Tanh),
        is_rescaled: true,
    };

    /// The options of a cell with these units and these parameters of its own.
    pub(super) const fn with(self, parameters: &'static [Parameter]) -> CellOptions {
        CellOptions {
            common: CommonOptions::Units(self),
            parameters,
        }
    }
}

/// A cell of the catalogue, without its weights.
#[derive(Clone, Debug, PartialEq)]
pub struct CellSpec {
    /// The kind of cell.
    pub kind: CellKind,
    /// The values of the kind's [`CommonOptions`].
    pub common: CommonSpec,
    /// The values of the kind's own parameters.
    pub parameters: Parameters,
}

/// The values of a cell's [`CommonOptions`].
#[derive(Clone, Debug, PartialEq)]
pub enum CommonSpec {
    /// The cell's units, and how their weights are drawn.
    Units(EsnSpec),
    /// The cell's taps and monomials.
    Taps(NgrcSpec),
    /// The cell has only parameters of its own.
    None,
}

impl CellSpec {
    /// The cell's options if it is a leaky echo state network.
    pub fn as_esn(&self) -> Option<&EsnSpec> {
        self.units().ok().filter(|_| self.kind == CellKind::Esn)
    }

    /// The cell's options if it is a next-generation reservoir.
    pub fn as_ngrc(&self) -> Option<&NgrcSpec> {
        match &self.common {
            CommonSpec::Taps(taps) => Some(taps),
            _ => None,
        }
    }

    pub(super) fn units(&self) -> Result<&EsnSpec> {
        match &self.common {
            CommonSpec::Units(units) => Ok(units),
            _ => Err(Error::invalid("units", "missing", "this cell needs them")),
        }
    }

    pub(super) fn taps(&self) -> Result<&NgrcSpec> {
        self.as_ngrc()
            .ok_or_else(|| Error::invalid("delays", "missing", "this cell needs them"))
    }
}

/// Everything that the draw of a cell's weights depends on.
pub(super) struct DrawContext<'a> {
    pub spec: &'a CellSpec,
    pub widths: InputWidths,
    seed: WeightSeed,
    pub engine: &'a Engine,
}

impl DrawContext<'_> {
    /// Draws the weights that an ESN of these units would have.
    pub(super) fn draw_units(&self, units: &EsnSpec) -> Result<(EsnWeights, Option<Warning>)> {
        let InputWidths { feedback, driver } = self.widths;
        let WeightSeed { seed, reservoir } = self.seed;
        units.draw(feedback, driver, seed, reservoir, self.engine)
    }

    /// The random stream of the array of this name.
    pub(super) fn stream(&self, name: &str) -> Stream {
        self.seed.stream(name)
    }
}

/// Everything that a cell is built from.
pub(super) struct BuildContext<'a> {
    pub spec: &'a CellSpec,
    pub arrays: &'a Arrays,
    pub widths: InputWidths,
    pub engine: &'a Engine,
}

impl BuildContext<'_> {
    /// The arrays that the cell has in common with an ESN.
    pub(super) fn unit_weights(&self) -> Result<EsnWeights> {
        EsnWeights::from_arrays(self.arrays, self.spec.units()?.units, self.widths)
    }

    pub(super) fn number<T: Real>(&self, parameter: &Parameter) -> Result<T> {
        self.spec.parameters.get(parameter).map(T::narrow)
    }

    /// The units × units matrix of this name.
    pub(super) fn square(&self, name: &'static str) -> Result<&Arc<Weights>> {
        let units = self.spec.units()?.units;
        self.arrays.matrix_of_shape(name, units, units)
    }
}
