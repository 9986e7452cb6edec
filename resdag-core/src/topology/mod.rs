//! The shapes of recurrent matrices. A new one is a file with a `draw` function, and an entry
//! below.

mod antisymmetric;
mod barabasi_albert;
mod block_diagonal;
mod context;
mod cycle_jumps;
mod delay_line;
mod delay_line_feedback;
mod dense;
mod diagonals;
mod erdos_renyi;
mod fixed_in_degree;
mod orthogonal;
mod ring;
mod watts_strogatz;
mod zero;

use context::{DrawContext, Drawn};
use serde::{Deserialize, Serialize};

use crate::Allowed::{Count, Finite, Positive, PositiveShare, Share};
use crate::random::Stream;
use crate::{Engine, Parameter, Parameters, Result};

/// Each entry gives its file, its options with their defaults, and the bytes that it needs for each
/// unit, as drawn and as packed for the kernels together.
macro_rules! topologies {
    ($units:ident; $(
        $(#[doc = $doc:literal])+ $([$attribute:meta])? $name:ident in $module:ident
        $({ $(#[doc = $help:literal] $field:ident: $type:ty = $default:expr, $allowed:expr;)+ })? needs $bytes:expr,
    )+) => {
        /// How the units of a reservoir are linked. Random weights are U(−1, 1). A sparse shape is
        /// built and stored in time and memory proportional to its links.
        #[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
        #[serde(rename_all = "kebab-case", deny_unknown_fields)]
        #[non_exhaustive]
        pub enum Topology {
            $($(#[doc = $doc])+ $name $({ $(#[doc = $help] $field: $type,)+ })?,)+
        }

        crate::choice! {
            /// A [`Topology`] without its options.
            #[non_exhaustive]
            pub enum TopologyKind {
                $($(#[doc = $doc])+ $(#[$attribute])? $name,)+
            }
        }

        impl TopologyKind {
            /// The options of this kind of topology.
            pub fn parameters(self) -> &'static [Parameter] {
                match self {
                    $(Self::$name => const { &[$($(Parameter::new(stringify!($field), $default, $allowed, $help),)+)?] },)+
                }
            }

            /// The topology with these options, and the defaults of the others.
            ///
            /// # Errors
            /// Names an option that is out of range.
            pub fn with(self, parameters: &Parameters) -> Result<Topology> {
                Ok(match self {
                    $(Self::$name => Topology::$name $({
                        $($field: parameters.get(&Parameter::new(stringify!($field), $default, $allowed, ""))? as $type,)+
                    })?,)+
                })
            }
        }

        impl Topology {
            pub(crate) fn validate(self) -> Result<()> {
                match self {
                    $(Self::$name $({ $($field,)+ })? => {
                        $($(Parameter::new(stringify!($field), 0.0, $allowed, "").read(&($field as f64).into())?;)+)?
                    })+
                }
                Ok(())
            }

            /// About how many bytes the matrix of so many units takes, with the kernels' copy of it.
            pub fn bytes(self, units: usize) -> f64 {
                let $units = units as f64;
                match self {
                    $(#[allow(unused_variables)] Self::$name $({ $($field,)+ })? => $units * ($bytes + 60.0),)+
                }
            }

            /// Draws a `units × units` matrix.
            pub(crate) fn draw(self, units: usize, stream: &mut Stream, engine: &Engine) -> Result<Drawn> {
                self.validate()?;
                engine.check_memory(format_args!("the weights of {units} units"), self.bytes(units))?;
                match self {
                    $(Self::$name $({ $($field,)+ })? => {
                        $module::draw(DrawContext { units, stream, engine }, $($($field,)+)?)
                    })+
                }
            }
        }
    };
}

topologies! { units;
    /// Every unit feeds every unit.
    [default] Dense in dense needs 8.0 * units,
    /// Each link, self-links included, is present with probability `density`.
    [serde(alias = "erdos_renyi")] ErdosRenyi in erdos_renyi {
        /// the share of links that exist
        density: f64 = 0.1, PositiveShare;
    } needs 20.0 * density * units,
    /// Random weights on `density × units` randomly chosen wrapped diagonals, and at least one. It
    /// is the fastest random topology, because it needs no indices.
    Diagonals in diagonals {
        /// the share of links that exist
        density: f64 = 0.1, PositiveShare;
    } needs 20.0 * density * units,
    /// Unit i feeds unit i + 1, and the last feeds the first, all with one weight.
    Ring in ring {
        /// the weight before any rescaling
        link_weight: f64 = 1.0, Finite;
    } needs 0.0,
    /// Unit i feeds unit i + 1. The matrix is nilpotent, so it is never rescaled.
    [serde(alias = "delay_line")] DelayLine in delay_line {
        /// the weight of every link
        link_weight: f64 = 0.1, Finite;
    } needs 0.0,
    /// No links.
    Zero in zero needs 0.0,
    /// Each unit is fed by the same number of random units.
    FixedInDegree in fixed_in_degree {
        /// the links into each unit
        links: usize = 10.0, Count(1, u32::MAX);
    } needs 80.0 * links as f64,
    /// A small world (Watts and Strogatz 1998): a ring of neighbours, some of whose links are
    /// moved. It is symmetric.
    WattsStrogatz in watts_strogatz {
        /// the neighbours of each unit in the ring, rounded up to even
        links: usize = 6.0, Count(1, u32::MAX);
        /// the chance that a link's far end moves to a random unit
        rewiring: f64 = 0.1, Share;
    } needs 120.0 * links as f64,
    /// A scale-free graph (Barabási and Albert 1999): each new unit joins well-linked earlier ones.
    /// It is symmetric.
    BarabasiAlbert in barabasi_albert {
        /// the links that each new unit makes
        links: usize = 1.0, Count(1, u32::MAX);
    } needs 160.0 * links as f64,
    /// A ring with two-way links between the multiples of `jump` (Rodan and Tiňo 2012).
    CycleJumps in cycle_jumps {
        /// the weight of the ring, before any rescaling
        link_weight: f64 = 0.1, Finite;
        /// the weight of the jumps, before any rescaling
        jump_weight: f64 = 0.1, Positive;
        /// the units between the ends of a jump
        jump: usize = 3.0, Count(2, u32::MAX);
    } needs 120.0,
    /// A delay line whose units also feed the one before (Rodan and Tiňo 2011).
    DelayLineFeedback in delay_line_feedback {
        /// the weight forwards, before any rescaling
        link_weight: f64 = 0.1, Finite;
        /// the weight backwards, before any rescaling
        back_weight: f64 = 0.1, Finite;
    } needs 120.0,
    /// A random orthogonal matrix, of Haar's distribution.
    Orthogonal in orthogonal needs 28.0 * units,
    /// `G − Gᵀ` for a standard normal `G`.
    Antisymmetric in antisymmetric needs 8.0 * units,
    /// Separate groups of units, each fully linked. The last may be smaller.
    BlockDiagonal in block_diagonal {
        /// the units in a group
        block_size: usize = 10.0, Count(1, u32::MAX);
    } needs 80.0 * units.min(block_size as f64),
}
