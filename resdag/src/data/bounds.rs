//! Keeps a forecast from running away.

use super::{Scaling, Span};

// A column's room is how far its forecasts may go beyond its range, on each side and in multiples
// of that range.
const LEAST_ROOM: f64 = 0.15;
const MOST_ROOM: f64 = 3.0;
/// The further room of a column whose whole range was first covered in the second half of the data.
const ROOM_FOR_GROWTH: f64 = 6.0;

/// The range of a column in the training data, and how far beyond it a forecast may go.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Bounds {
    pub span: Span,
    /// The room on each side, in multiples of the span's length.
    pub room: f64,
    /// Whether a forecast stays at or above zero as long as the span does.
    pub keeps_sign: bool,
}

impl Bounds {
    /// An attractor's first half covers nearly all its range and needs little room; a trend's does
    /// not.
    pub(super) fn new(whole: Span, first_half: Span) -> Self {
        let growth = 1.0 - (first_half.high - first_half.low) / (whole.high - whole.low);
        // The column may be constant, or missing in the first half.
        let growth = if growth.is_finite() { growth } else { 0.0 };
        Self {
            span: whole,
            room: (LEAST_ROOM + ROOM_FOR_GROWTH * growth).min(MOST_ROOM),
            keeps_sign: whole.low >= 0.0,
        }
    }

    /// Takes in a value of a history, which may have left the training range.
    #[inline]
    pub(super) fn cover(&mut self, value: f64) {
        self.span = self.span.with(value);
    }

    /// The least and the most that a scaled forecast may be.
    pub(super) fn limits(self, scaling: Scaling) -> Span {
        let Span { low, high } = self.span;
        let room = self.room * (high - low);
        let mut limits = scaling.apply_to_span(Span {
            low: (low - room).max(f64::MIN),
            high: (high + room).min(f64::MAX),
        });
        if self.keeps_sign && low >= 0.0 {
            // Scaling zero and back may round to just below it.
            let zero = scaling.apply(0.0);
            let zero = if scaling.undo(zero) < 0.0 {
                zero + 4.0 * f64::EPSILON * zero.abs()
            } else {
                zero
            };
            limits.low = limits.low.max(zero);
        }
        limits
    }
}
