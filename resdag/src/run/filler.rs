//! Stands in for missing inputs row by row, without looking ahead.

use crate::data::{Encoding, Span};

/// Replaces a missing value by the model's own prediction of it, or else by the column's last
/// value.
#[derive(Clone)]
pub(crate) struct Filler {
    /// The input columns' last values.
    row: Vec<f64>,
    /// The values that each feedback column has had. An open-loop model predicts none of its
    /// inputs, and has none.
    spans: Vec<Span>,
    /// The rows still to come before the model's predictions can be trusted.
    untrusted_rows: usize,
}

impl Filler {
    /// A filler for a model whose state depends on its last `warm_up` inputs.
    pub(crate) fn new(encoding: &Encoding, warm_up: usize) -> Self {
        let predicted = if encoding.is_open_loop() {
            0
        } else {
            encoding.widths().feedback
        };
        Self {
            row: encoding
                .input_scaler()
                .iter()
                .map(|scaling| scaling.offset)
                .collect(),
            spans: vec![Span::EMPTY; predicted],
            untrusted_rows: warm_up.saturating_add(1),
        }
    }

    /// `given` without its gaps. `predicted` is the model's output for the row before.
    pub(crate) fn fill(&mut self, given: &[f64], predicted: &[f64]) -> &[f64] {
        for (column, (slot, &value)) in self.row.iter_mut().zip(given).enumerate() {
            let span = self.spans.get_mut(column);
            if !value.is_nan() {
                *slot = value;
                if let Some(span) = span {
                    *span = span.with(value);
                }
            } else if let Some(span) = span
                && self.untrusted_rows == 0
                && !span.is_empty()
                && predicted[column].is_finite()
            {
                // A model may run away in a long gap, and must not take the rest of the series with
                // it.
                let room = span.high - span.low;
                *slot = predicted[column].max(span.low - room).min(span.high + room);
            }
        }
        self.untrusted_rows = self.untrusted_rows.saturating_sub(1);
        &self.row
    }
}
