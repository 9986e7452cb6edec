//! The values of options that a plan holds as they are.

use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::base::{Error, Result};

resdag_core::choice! {
    /// What the readout of a forecasting model is fitted to.
    pub enum Learn {
        /// The next row.
        #[default]
        Value,
        /// The change to the next row, which suits smooth, finely sampled series.
        Increment,
    }
}

resdag_core::choice! {
    /// The arithmetic of the cells. Readouts are always fitted and applied in `f64`.
    pub enum Precision {
        /// Double precision.
        #[default]
        F64,
        /// Single precision.
        F32,
    }
}

resdag_core::choice! {
    /// How an ensemble joins its members' outputs.
    pub enum Combine {
        /// The mean of the outputs.
        #[default]
        Mean,
        /// The median of the outputs, which ignores a member that strays.
        Median,
    }
}

resdag_core::choice! {
    /// What the members of an ensemble are fed in a forecast.
    pub enum EnsembleFeedback {
        /// Each member is fed its own output.
        #[default]
        Independent,
        /// All members are fed the joint output.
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
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let invalid = |_| {
            Error::invalid(
                "ridge",
                format_args!("{text:?}"),
                format!("use {RIDGE_VALUES}"),
            )
        };
        if text == "auto" {
            Ok(Self::Auto)
        } else {
            text.parse().map(Self::Fixed).map_err(invalid)
        }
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
