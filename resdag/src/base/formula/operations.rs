//! The functions, operators and constants of formulas.

use std::f64::consts::{E, LOG2_E, LOG10_E, PI, TAU};

/// A function of one number, which formulas name in lower case.
#[derive(
    Clone, Copy, Debug, PartialEq, strum::EnumString, strum::IntoStaticStr, strum::VariantArray,
)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Function {
    Abs,
    Signum,
    Sin,
    Cos,
    Tan,
    Asin,
    Acos,
    Atan,
    Sinh,
    Cosh,
    Tanh,
    Asinh,
    Acosh,
    Atanh,
    Floor,
    Round,
    Ceil,
    Trunc,
    Fract,
    Exp,
    Sqrt,
    Cbrt,
    Ln,
    Log2,
    Log10,
    Log,
}

impl Function {
    pub(super) fn apply(self, x: f64) -> f64 {
        match self {
            Self::Abs => x.abs(),
            Self::Signum => x.signum(),
            Self::Sin => x.sin(),
            Self::Cos => x.cos(),
            Self::Tan => x.tan(),
            Self::Asin => x.asin(),
            Self::Acos => x.acos(),
            Self::Atan => x.atan(),
            Self::Sinh => x.sinh(),
            Self::Cosh => x.cosh(),
            Self::Tanh => x.tanh(),
            Self::Asinh => x.asinh(),
            Self::Acosh => x.acosh(),
            Self::Atanh => x.atanh(),
            Self::Floor => x.floor(),
            Self::Round => x.round(),
            Self::Ceil => x.ceil(),
            Self::Trunc => x.trunc(),
            Self::Fract => x.fract(),
            Self::Exp => x.exp(),
            Self::Sqrt => x.sqrt(),
            Self::Cbrt => x.cbrt(),
            Self::Log2 => x.log2(),
            Self::Log10 => x.log10(),
            Self::Ln | Self::Log => x.ln(),
        }
    }

    pub(super) fn slope(self, x: f64) -> f64 {
        match self {
            Self::Abs => x.signum(),
            Self::Signum | Self::Floor | Self::Round | Self::Ceil | Self::Trunc => 0.0,
            Self::Sin => x.cos(),
            Self::Cos => -x.sin(),
            Self::Tan => x.cos().powi(-2),
            Self::Asin => (1.0 - x * x).sqrt().recip(),
            Self::Acos => -(1.0 - x * x).sqrt().recip(),
            Self::Atan => (1.0 + x * x).recip(),
            Self::Sinh => x.cosh(),
            Self::Cosh => x.sinh(),
            Self::Tanh => x.cosh().powi(-2),
            Self::Asinh => (x * x + 1.0).sqrt().recip(),
            Self::Acosh => (x * x - 1.0).sqrt().recip(),
            Self::Atanh => (1.0 - x * x).recip(),
            Self::Fract => 1.0,
            Self::Exp => x.exp(),
            Self::Sqrt => 0.5 / x.sqrt(),
            Self::Cbrt => x.cbrt().powi(-2) / 3.0,
            Self::Log2 => LOG2_E / x,
            Self::Log10 => LOG10_E / x,
            Self::Ln | Self::Log => x.recip(),
        }
    }
}

/// A function of two numbers. Formulas put a sign between its arguments, and a name before them.
#[derive(
    Clone, Copy, Debug, PartialEq, strum::EnumString, strum::IntoStaticStr, strum::VariantArray,
)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Operator {
    #[strum(serialize = "+")]
    Plus,
    #[strum(serialize = "-")]
    Minus,
    #[strum(serialize = "*")]
    Times,
    #[strum(serialize = "/")]
    Over,
    #[strum(serialize = "^")]
    Power,
    Min,
    Max,
    Atan2,
}

impl Operator {
    pub(super) fn apply(self, left: f64, right: f64) -> f64 {
        match self {
            Self::Plus => left + right,
            Self::Minus => left - right,
            Self::Times => left * right,
            Self::Over => left / right,
            Self::Power => left.powf(right),
            Self::Min => left.min(right),
            Self::Max => left.max(right),
            Self::Atan2 => left.atan2(right),
        }
    }

    /// The derivatives by the left and by the right argument.
    pub(super) fn slopes(self, left: f64, right: f64) -> [f64; 2] {
        match self {
            Self::Plus => [1.0, 1.0],
            Self::Minus => [1.0, -1.0],
            Self::Times => [right, left],
            Self::Over => [right.recip(), -left / (right * right)],
            Self::Power => [right * left.powf(right - 1.0), left.ln() * left.powf(right)],
            Self::Min => [left <= right, left > right].map(f64::from),
            Self::Max => [left >= right, left < right].map(f64::from),
            Self::Atan2 => [right, -left].map(|own| own / (left * left + right * right)),
        }
    }
}

pub(super) fn constant(name: &str) -> Option<f64> {
    match name {
        "e" | "E" => Some(E),
        "PI" => Some(PI),
        "TAU" => Some(TAU),
        _ => None,
    }
}
