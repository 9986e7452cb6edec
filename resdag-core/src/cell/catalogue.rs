//! The kinds of cell. A new one is a file with a [`Design`], and an entry here.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{
    Activation, Cell, EsnSpec, EsnWeights, SinglePrecision, cornn, eusn, gated, legendre, lif,
    residual,
};
use crate::random::Stream;
use crate::{Arrays, Engine, Error, Parameter, Parameters, Real, Result, Warning};

macro_rules! catalogue {
    ($($(#[$doc:meta])+ $kind:ident = $design:ty,)+) => {
        crate::choice! {
            /// The kind of reservoir.
            #[non_exhaustive]
            pub enum CellKind {
                /// A leaky echo state network.
                #[default]
                Esn,
                /// A next-generation reservoir: delayed inputs and their monomials.
                Ngrc,
                $($(#[$doc])+ $kind,)+
            }
        }

        impl CellKind {
            /// `None` for the ESN and the NG-RC, which have types of their own.
            fn entry(self) -> Option<Entry> {
                match self {
                    Self::Esn | Self::Ngrc => None,
                    $(Self::$kind => Some(Entry::of::<$design>()),)+
                }
            }
        }
    };
}

catalogue! {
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
}

/// What a kind of cell takes, and how it is drawn and built.
pub(super) trait Design {
    const TRAITS: Traits;

    fn output_width(spec: &CellSpec, _inputs: usize) -> Result<usize> {
        Ok(spec.base.units)
    }

    /// By default, an ESN's weights.
    fn draw(drawing: &CellDrawing<'_>) -> Result<(Arrays, Option<Warning>)> {
        drawing
            .base(&drawing.spec.base)
            .map(|(weights, warning)| (weights.into(), warning))
    }

    /// The arrays may come from a file, so their shapes must be checked.
    fn build<T: Real>(parts: &Parts<'_>) -> Result<impl Cell<T> + use<Self, T>>;
}

/// The options of a kind of cell.
#[derive(Clone, Copy, Debug)]
pub struct Traits {
    /// Its own.
    pub parameters: &'static [Parameter],
    /// Those of an ESN that it does not have.
    pub lacks: &'static [&'static str],
    /// Its default activation.
    pub activation: Activation,
    /// Whether presets rescale its recurrent matrix.
    pub is_rescaled: bool,
}

impl Traits {
    /// An ESN's options but for the leak, and these.
    pub(super) const fn with(parameters: &'static [Parameter]) -> Self {
        Self {
            parameters,
            lacks: &["leak_rate"],
            activation: Activation::Tanh,
            is_rescaled: true,
        }
    }
}

type Built = Result<Arc<dyn Cell<f64>>>;
type DrawnArrays = Result<(Arrays, Option<Warning>)>;

struct Entry {
    traits: Traits,
    output_width: fn(&CellSpec, usize) -> Result<usize>,
    draw: fn(&CellDrawing<'_>) -> DrawnArrays,
    build: fn(&Parts<'_>, bool) -> Built,
}

impl Entry {
    fn of<D: Design + 'static>() -> Self {
        let build = |parts: &Parts<'_>, is_single: bool| -> Built {
            Ok(if is_single {
                Arc::new(SinglePrecision(D::build::<f32>(parts)?))
            } else {
                Arc::new(D::build::<f64>(parts)?)
            })
        };
        Self {
            traits: D::TRAITS,
            output_width: D::output_width,
            draw: D::draw,
            build,
        }
    }
}

impl CellKind {
    /// Its options. `None` for the ESN and the NG-RC.
    #[doc(hidden)]
    pub fn traits(self) -> Option<Traits> {
        self.entry().map(|entry| entry.traits)
    }
}

/// A cell of the catalogue, without its weights.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CellSpec {
    /// Any kind but the ESN and the NG-RC.
    pub kind: CellKind,
    /// The options that it shares with an ESN.
    pub base: EsnSpec,
    /// Its own options.
    pub parameters: Parameters,
}

/// What a draw depends on.
pub(super) struct CellDrawing<'a> {
    pub spec: &'a CellSpec,
    /// Of the feedback and the driver.
    pub widths: [usize; 2],
    seed: u64,
    index: u64,
    pub engine: &'a Engine,
}

impl CellDrawing<'_> {
    pub(super) fn base(&self, base: &EsnSpec) -> Result<(EsnWeights, Option<Warning>)> {
        base.draw(
            self.widths[0],
            self.widths[1],
            self.seed,
            self.index,
            self.engine,
        )
    }

    /// The stream of the array of this name.
    pub(super) fn stream(&self, name: &str) -> Stream {
        Stream::new(self.seed, name, self.index)
    }
}

/// What a cell is built from.
pub(super) struct Parts<'a> {
    pub spec: &'a CellSpec,
    pub arrays: &'a Arrays,
    /// Of the feedback and the driver.
    pub widths: [usize; 2],
    pub engine: &'a Engine,
}

impl Parts<'_> {
    pub(super) fn base(&self) -> Result<EsnWeights> {
        EsnWeights::from_arrays(self.arrays, self.spec.base.units, self.widths)
    }

    pub(super) fn number<T: Real>(&self, parameter: &Parameter) -> Result<T> {
        self.spec.parameters.get(parameter).map(T::narrow)
    }

    /// A further units × units matrix.
    pub(super) fn square(&self, name: &'static str) -> Result<&Arc<crate::Weights>> {
        self.arrays.matrix_of_shape(name, [self.spec.base.units; 2])
    }
}

impl CellSpec {
    fn entry(&self) -> Result<Entry> {
        self.kind
            .entry()
            .ok_or_else(|| Error::invalid("kind", self.kind, "use EsnSpec or NgrcSpec for that"))
    }

    /// The width of its output, for this many inputs.
    ///
    /// # Errors
    /// If an option is out of range.
    pub fn output_width(&self, inputs: usize) -> Result<usize> {
        (self.entry()?.output_width)(self, inputs)
    }

    /// Draws the weights for a feedback and a driver of these widths, as [`EsnSpec::draw`] does.
    ///
    /// # Errors
    /// As [`EsnSpec::draw`].
    pub fn draw(&self, widths: [usize; 2], seed: u64, index: u64, engine: &Engine) -> DrawnArrays {
        (self.entry()?.draw)(&CellDrawing {
            spec: self,
            widths,
            seed,
            index,
            engine,
        })
    }

    /// The cell on these weights, computing in `f32` if `is_single`.
    ///
    /// # Errors
    /// If an option is out of range, or an array is missing or of the wrong shape.
    pub fn build(
        &self,
        arrays: &Arrays,
        widths: [usize; 2],
        is_single: bool,
        engine: &Engine,
    ) -> Built {
        (self.entry()?.build)(
            &Parts {
                spec: self,
                arrays,
                widths,
                engine,
            },
            is_single,
        )
    }
}
