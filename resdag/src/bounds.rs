//! Keeps a forecast from running away.

use serde::{Deserialize, Serialize};

use crate::scaler::Range;

/// The room on each side of a column's range, in ranges: at least, for each range that it grew by, and at most.
const LEAST_ROOM: f64 = 0.15;
const ROOM_FOR_GROWTH: f64 = 6.0;
const MOST_ROOM: f64 = 3.0;

/// The range of a column in the training data, and how far beyond it a forecast may go.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Bounds {
    low: f64,
    high: f64,
    /// In ranges.
    room: f64,
}

impl Bounds {
    /// An attractor's first half covers nearly all its range and needs little room; a trend's does not.
    pub(crate) fn new(Range([low, high]): Range, Range([early_low, early_high]): Range) -> Self {
        let growth = 1.0 - (early_high - early_low) / (high - low);
        // The column may be constant, or missing in the first half.
        let growth = if growth.is_finite() { growth } else { 0.0 };
        Self {
            low,
            high,
            room: (LEAST_ROOM + ROOM_FOR_GROWTH * growth).min(MOST_ROOM),
        }
    }

    /// Whether the column kept reaching well beyond its earlier range.
    pub(crate) fn trends(self) -> bool {
        self.room > MOST_ROOM / 2.0
    }

    /// Takes in a value of a history, which may have left the training range.
    #[inline]
    pub(crate) fn cover(&mut self, value: f64) {
        [self.low, self.high] = Range([self.low, self.high]).with(value).0;
    }

    /// The least and the most that a forecast may be.
    pub(crate) fn limits(self) -> [f64; 2] {
        let room = self.room * (self.high - self.low);
        [
            (self.low - room).max(f64::MIN),
            (self.high + room).min(f64::MAX),
        ]
    }
}
