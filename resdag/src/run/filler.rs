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

    /// What changes from row to row, as plain numbers.
    pub(crate) fn position(&self) -> Vec<f64> {
        let spans = self.spans.iter().flat_map(|span| [span.low, span.high]);
        let rest = spans.chain([self.untrusted_rows as f64]);
        self.row.iter().copied().chain(rest).collect()
    }

    /// Goes on from the [`position`](Self::position) of a filler like this one.
    pub(crate) fn set_position(&mut self, position: &[f64]) {
        let (row, rest) = position.split_at(self.row.len());
        let (spans, untrusted_rows) = rest.as_chunks();
        self.row = row.to_vec();
        self.spans = spans
            .iter()
            .map(|&[low, high]| Span { low, high })
            .collect();
        self.untrusted_rows = untrusted_rows[0] as usize;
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
