//! Forecasts that learn nothing, which any model should beat.

use resdag_core::cell::NgrcSpec;

use super::Learn;

/// A forecast that repeats earlier rows.
///
/// As a model it is some taps and a readout whose weights are set and not fitted. So it steps,
/// streams and saves like any other model, and can go on to learn online.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Baseline {
    /// Repeats the last row.
    LastValue,
    /// Repeats the last `period` rows.
    LastSeason { period: usize },
}

impl Baseline {
    /// The number of rows that it repeats.
    pub(crate) fn period(self) -> usize {
        match self {
            Self::LastValue => 1,
            Self::LastSeason { period } => period,
        }
    }

    /// The row that stands for the one at `lead`, from 0, in a forecast after the first `origin`
    /// rows.
    pub(crate) fn repeated_row(self, origin: usize, lead: usize) -> usize {
        origin - self.period() + lead % self.period()
    }

    /// Taps whose oldest is the row to repeat.
    pub(crate) fn taps(self) -> NgrcSpec {
        NgrcSpec {
            delays: self.period().min(2),
            stride: (self.period() - 1).max(1),
            degree: 1,
            cumulative: true,
            include_constant: false,
            include_linear: true,
        }
    }

    /// The last value is a change of zero, which keeps all its bits in either precision.
    pub(crate) fn learn(self) -> Learn {
        match self {
            Self::LastValue => Learn::Increment,
            Self::LastSeason { .. } => Learn::Value,
        }
    }
}
