//! Tells the values of a stream that no measurement could be, such as −9999, from the rest.

use crate::data::{Scaling, Span};

/// A value is wild if it lies this many ranges beyond all that is known of its column.
const RANGES: f64 = 3.0;
/// The same for a column of which only the stream's own rows are known, and the least of those rows.
const RANGES_WITHOUT_TRAINING: f64 = 30.0;
const LEAST_ROWS_WITHOUT_TRAINING: f64 = 30.0;
/// This many wild values in a row, each unlike the last, are a new level. A code repeats itself.
const ROWS_OF_A_NEW_LEVEL: f64 = 20.0;
/// Nothing that is this many ranges away is a new level.
const FARTHEST_LEVEL: f64 = 1e4;

/// What is known of one column's values.
#[derive(Clone, Copy)]
pub(crate) struct KnownValues {
    span: Span,
    knows_training: bool,
    rows: f64,
    /// The wild values in a row so far, and the last of them.
    strays: f64,
    last_stray: f64,
}

/// The range that stands for the training data of a column whose true range the model has not kept.
/// A column that teaches the model is held to more, since one wild row can ruin that.
pub(crate) fn likely_span(scaling: Scaling, training_rows: usize, teaches: bool) -> Span {
    const USUAL_DEVIATIONS: f64 = 2.0;
    const MOST_DEVIATIONS: f64 = 100.0;
    if scaling == Scaling::IDENTITY {
        return Span::EMPTY;
    }
    // None of n values lies more than √n deviations from their mean, so no training value is wild.
    let farthest = (training_rows as f64).sqrt().min(MOST_DEVIATIONS);
    let deviations = match teaches {
        true => USUAL_DEVIATIONS,
        false => USUAL_DEVIATIONS.max(farthest / (1.0 + 2.0 * RANGES)),
    };
    Span {
        low: scaling.undo(-deviations),
        high: scaling.undo(deviations),
    }
}

impl KnownValues {
    /// The numbers in a [`position`](Self::position).
    pub(crate) const WIDTH: usize = 5;

    /// `training` is the column's range in the training data, or empty if that is not known.
    pub(crate) fn new(training: Span) -> Self {
        Self {
            span: training,
            knows_training: !training.is_empty(),
            rows: 0.0,
            strays: 0.0,
            last_stray: f64::NAN,
        }
    }

    /// Takes the column's next value, and returns whether it is wild.
    #[inline]
    pub(crate) fn is_wild(&mut self, value: f64) -> bool {
        if value.is_nan() {
            return false;
        }
        let range = self.span.high - self.span.low;
        let beyond = f64::max(self.span.low - value, value - self.span.high);
        let ranges = match self.knows_training {
            true => RANGES,
            false if self.rows >= LEAST_ROWS_WITHOUT_TRAINING => RANGES_WITHOUT_TRAINING,
            false => f64::INFINITY,
        };
        if range > 0.0 && beyond > ranges * range {
            let may_be_a_level = value != self.last_stray && beyond < FARTHEST_LEVEL * range;
            self.strays += f64::from(may_be_a_level);
            self.last_stray = value;
            if self.strays < ROWS_OF_A_NEW_LEVEL {
                return true;
            }
        }
        self.span = self.span.with(value);
        self.rows += 1.0;
        self.strays = 0.0;
        false
    }

    /// What changes from row to row.
    pub(crate) fn position(&self) -> [f64; Self::WIDTH] {
        [
            self.span.low,
            self.span.high,
            self.rows,
            self.strays,
            self.last_stray,
        ]
    }

    pub(crate) fn set_position(&mut self, position: [f64; Self::WIDTH]) {
        [
            self.span.low,
            self.span.high,
            self.rows,
            self.strays,
            self.last_stray,
        ] = position;
    }
}
