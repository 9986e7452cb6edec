//! The values of options that only select other things, and so do not appear in a plan.

use resdag_core::Parameter;

use crate::plan::{DELTA, FORGETTING, LEARNING_RATE};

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
        /// Recursive least squares while the model is fed its own output (Sussillo and Abbott
        /// 2009).
        Force,
        /// Estimates the clean path and the readout together, for a system that is seen through
        /// noise. Forecasts then start from the estimated state.
        Smoothing,
        /// Least squares on few terms, as many as held-out rows support. Without a `cell`, those are
        /// monomials in the data's own units.
        Sparse,
    }
}

impl Learning {
    /// The options that only this kind of learning has.
    pub(super) fn parameters(self) -> &'static [Parameter] {
        match self {
            Self::Ridge | Self::Smoothing | Self::Sparse => &[],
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
        /// The reservoir's mean output.
        Mean,
        /// The last output and the mean output.
        #[default]
        Both,
        /// Small cells at many dilations, and the share of rows at which each output is above each
        /// of some thresholds, with its extremes, timing, mean and last value.
        Shares,
    }
}

resdag_core::choice! {
    /// What an echo state network's readout sees. `u` is the feedback; drivers reach only the
    /// reservoir.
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
    /// A forecast that learns nothing.
    #[non_exhaustive]
    pub enum BaselineKind {
        /// Repeats the last row.
        #[default]
        LastValue,
        /// Repeats the last `period` rows.
        LastSeason,
    }
}
