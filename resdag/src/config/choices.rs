//! The values that options can take.

use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

crate::choice! {
    /// The kind of reservoir.
    #[non_exhaustive]
    pub enum CellKind {
        /// A leaky echo state network.
        #[default]
        Esn,
        /// A next-generation reservoir: delayed inputs and their monomials.
        Ngrc,
    }
}

crate::choice! {
    /// How an echo state network's units are linked; see [`Topology`](resdag_core::Topology).
    #[non_exhaustive]
    pub enum TopologyKind {
        /// Every unit feeds every unit.
        #[default]
        Dense,
        /// Each link is present with probability `density`.
        #[serde(alias = "erdos_renyi")]
        ErdosRenyi,
        /// Random weights on a few wrapped diagonals: the fastest random topology.
        Diagonals,
        /// One cycle through all units.
        Ring,
        /// One path through all units.
        #[serde(alias = "delay_line")]
        DelayLine,
        /// No links.
        Zero,
    }
}

crate::choice! {
    /// What an echo state network's readout sees. `u` is the feedback; drivers reach only the reservoir.
    #[non_exhaustive]
    pub enum ReadoutInput {
        /// The state `h`.
        State,
        /// `[u, h]`.
        #[default]
        #[serde(alias = "input_state")]
        InputState,
        /// `[u, h]` with h₀, h₂, … squared (Pathak et al. 2018).
        Ott,
    }
}

crate::choice! {
    /// What the readout of a forecasting model is fitted to.
    pub enum Learn {
        /// The next row.
        #[default]
        Value,
        /// The change to the next row, which suits smooth, finely sampled series.
        Increment,
    }
}

crate::choice! {
    /// The arithmetic of the cells. Readouts are always fitted and applied in `f64`.
    pub enum Precision {
        /// Double precision.
        #[default]
        F64,
        /// Single precision.
        F32,
    }
}

crate::choice! {
    /// How an ensemble joins its members' outputs.
    pub enum Combine {
        /// Their mean.
        #[default]
        Mean,
        /// Their median, which ignores a member that strays.
        Median,
    }
}

crate::choice! {
    /// What the members of an ensemble are fed in a forecast.
    pub enum EnsembleFeedback {
        /// Each its own output.
        #[default]
        Independent,
        /// All the joint output.
        Joint,
    }
}

/// The ridge penalty α in `‖X·W + c − Y‖² + α‖W‖²`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Ridge {
    /// The value that does best on the last quarter of each series when fitted to the rest.
    #[default]
    Auto,
    /// This value, which may be 0.
    Fixed(f64),
}

const RIDGE_VALUES: &str = "a number or \"auto\"";

impl From<f64> for Ridge {
    fn from(alpha: f64) -> Self {
        Self::Fixed(alpha)
    }
}

impl FromStr for Ridge {
    type Err = crate::Error;

    fn from_str(text: &str) -> crate::Result<Self> {
        let invalid = |_| crate::Error::invalid("ridge", format_args!("{text:?}"), format!("use {RIDGE_VALUES}"));
        if text == "auto" { Ok(Self::Auto) } else { text.parse().map(Self::Fixed).map_err(invalid) }
    }
}

impl Serialize for Ridge {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match *self {
            Self::Auto => serializer.serialize_str("auto"),
            Self::Fixed(alpha) => serializer.serialize_f64(alpha),
        }
    }
}

impl<'de> Deserialize<'de> for Ridge {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged, expecting = "ridge must be a number or \"auto\"")]
        enum Written {
            Number(f64),
            Word(String),
        }

        match Written::deserialize(deserializer)? {
            Written::Number(alpha) => Ok(Self::Fixed(alpha)),
            Written::Word(word) => word.parse().map_err(de::Error::custom),
        }
    }
}
