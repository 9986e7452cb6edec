//! The values that options can take.

use std::str::FromStr;

use resdag_core::{Allowed, Parameter};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

pub(crate) const FORGETTING: Parameter = Parameter::new(
    "forgetting",
    1.0,
    Allowed::PositiveShare,
    "the weight that a row keeps with each later row",
);
pub(crate) const DELTA: Parameter = Parameter::new(
    "delta",
    0.01,
    Allowed::Positive,
    "the penalty on the weights at the start",
);
pub(crate) const LEARNING_RATE: Parameter = Parameter::new(
    "learning_rate",
    0.0,
    Allowed::NonNegative,
    "the size of a step; 0 takes 0.5 / (features + 1)",
);

resdag_core::choice! {
    /// How readouts are fitted.
    #[non_exhaustive]
    pub enum Learning {
        /// Ridge regression on all rows at once.
        #[default]
        Ridge,
        /// Recursive least squares, row by row.
        Rls,
        /// Least mean squares, row by row.
        Lms,
        /// Recursive least squares while the model is fed its own output (Sussillo and Abbott 2009).
        Force,
    }
}

impl Learning {
    /// Its options.
    #[doc(hidden)]
    pub fn parameters(self) -> &'static [Parameter] {
        match self {
            Self::Ridge => &[],
            Self::Rls | Self::Force => &[FORGETTING, DELTA],
            Self::Lms => &[LEARNING_RATE],
        }
    }
}

resdag_core::choice! {
    /// What the readout sees of a whole sequence.
    pub enum Pooling {
        /// The reservoir's last output.
        Last,
        /// Its mean output.
        Mean,
        /// Both.
        #[default]
        Both,
    }
}

resdag_core::choice! {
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
        /// `[u, h]` with each entry of `h` to the power `exponent`.
        Power,
    }
}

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
        /// Their mean.
        #[default]
        Mean,
        /// Their median, which ignores a member that strays.
        Median,
    }
}

resdag_core::choice! {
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
        let invalid = |_| {
            crate::Error::invalid(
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
