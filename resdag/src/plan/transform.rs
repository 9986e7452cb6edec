//! Fixed maps of a vector's entries, which give a readout nonlinear features.

use resdag_core::{Allowed, Parameter};

pub(crate) const EXPONENT: Parameter =
    Parameter::new("exponent", 3.0, Allowed::Finite, "the power");
pub(crate) const KEEP_SIGN: Parameter = Parameter::new(
    "keep_sign",
    0.0,
    Allowed::Flag,
    "takes the power of the size, and keeps the sign",
);
pub(crate) const PADDING: Parameter =
    Parameter::new("padding", 1.0, Allowed::Finite, "the constant");
pub(crate) const SHARE: Parameter = Parameter::new(
    "share",
    0.5,
    Allowed::Share,
    "the share of the entries that is squared",
);

resdag_core::choice! {
    /// A map of a vector `x`, whose entries count from 0.
    #[non_exhaustive]
    pub enum Transform {
        /// The inputs side by side.
        #[default]
        Concatenate,
        /// `[x, padding]`.
        Pad,
        /// Each entry to the power `exponent`.
        Power,
        /// Even entries squared (Pathak et al. 2018).
        Nlat1,
        /// Each even entry from 2 on replaced by the product of the two before it (Chattopadhyay et
        /// al. 2020).
        Nlat2,
        /// Each inner even entry replaced by the product of its neighbours (Chattopadhyay et al.
        /// 2020).
        Nlat3,
        /// `[x, x²]` (Herteux and Räth 2020).
        ExtendedSquare,
        /// The first `share` of the entries squared (Barbosa et al. 2021).
        PartialSquare,
    }
}

impl Transform {
    /// The options that only this transform has.
    pub(crate) fn parameters(self) -> &'static [Parameter] {
        match self {
            Self::Pad => &[PADDING],
            Self::Power => &[EXPONENT, KEEP_SIGN],
            Self::PartialSquare => &[SHARE],
            _ => &[],
        }
    }

    pub(crate) fn output_width(self, input_width: usize) -> usize {
        match self {
            Self::Pad => input_width.saturating_add(1),
            Self::ExtendedSquare => input_width.saturating_mul(2),
            _ => input_width,
        }
    }
}
