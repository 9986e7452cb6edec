//! Watches the rows of a stream: which values are wild, and how surprising each row is.

use super::Model;
use crate::data::Scaling;
use crate::run::{KnownValues, UsualError, likely_span};

pub(super) struct Watch {
    /// For the feedback, the drivers and the targets.
    known: Vec<KnownValues>,
    /// For each output.
    errors: Vec<UsualError>,
    /// The position in a row of the first column that the outputs estimate.
    first_truth: usize,
    /// Whether an output is of the row that gave it, and not of the next.
    estimates_own_row: bool,
    warm_up: usize,
    /// The rows of this series so far.
    rows: usize,
    last_output: Vec<f64>,
    /// The last row, with NaN in place of its wild values.
    pub tame: Vec<f64>,
    /// The positions of those values.
    pub wild: Vec<usize>,
    pub surprise: f64,
}

impl Watch {
    pub(super) fn new(model: &Model, learns: bool) -> Self {
        let encoding = model.encoding();
        let outputs = encoding.output_places();
        let known = |(column, &scaling): (usize, &Scaling)| {
            let teaches = learns && outputs.contains(&column);
            KnownValues::new(match encoding.bounds.get(column) {
                Some(bounds) => bounds.span,
                None => likely_span(scaling, model.report().rows, teaches),
            })
        };
        Self {
            known: encoding.scaler.iter().enumerate().map(known).collect(),
            errors: vec![UsualError::default(); outputs.len()],
            first_truth: outputs.start,
            estimates_own_row: encoding.is_open_loop() || encoding.driver_lead == 1,
            warm_up: model.warm_up_rows(),
            rows: 0,
            last_output: vec![f64::NAN; outputs.len()],
            tame: Vec::new(),
            wild: Vec::new(),
            surprise: f64::NAN,
        }
    }

    /// The values in a row that has any targets too.
    pub(super) fn full_width(&self) -> usize {
        self.known.len()
    }

    pub(super) fn restart(&mut self) {
        self.rows = 0;
        self.last_output.fill(f64::NAN);
    }

    pub(super) fn is_warming_up(&self) -> bool {
        self.rows <= self.warm_up
    }

    /// Sets the `tame` row and the `wild` positions for a row that has arrived.
    #[inline]
    pub(super) fn screen(&mut self, row: &[f64]) {
        self.tame.clear();
        self.wild.clear();
        for (column, (known, &value)) in self.known.iter_mut().zip(row).enumerate() {
            if known.is_wild(value) {
                self.wild.push(column);
                self.tame.push(f64::NAN);
            } else {
                self.tame.push(value);
            }
        }
    }

    /// Sets the `surprise` of the row that was screened, which has led to `output`.
    #[inline]
    pub(super) fn compare(&mut self, row: &[f64], output: &[f64]) {
        let was_warming_up = self.is_warming_up();
        self.rows = self.rows.saturating_add(1);
        let (expected, is_too_early) = match self.estimates_own_row {
            true => (output, self.is_warming_up()),
            false => (&self.last_output[..], was_warming_up),
        };
        self.surprise = f64::NAN;
        if !is_too_early {
            let truths = row.iter().zip(&self.tame).skip(self.first_truth);
            for ((usual, expected), (truth, tame)) in
                self.errors.iter_mut().zip(expected).zip(truths)
            {
                self.surprise = self.surprise.max(usual.surprise(truth - expected));
                usual.add(tame - expected);
            }
        }
        resdag_core::cell::copy_values(&mut self.last_output, output);
    }

    /// What changes from row to row, as plain numbers.
    pub(super) fn position(&self) -> Vec<f64> {
        let mut position = vec![self.rows as f64];
        position.extend(&self.last_output);
        position.extend(self.known.iter().flat_map(KnownValues::position));
        position.extend(self.errors.iter().flat_map(UsualError::position));
        position
    }

    /// Goes on from the [`position`](Self::position) of a watch on the same model.
    pub(super) fn set_position(&mut self, position: &[f64]) {
        self.rows = position[0] as usize;
        let (last_output, rest) = position[1..].split_at(self.last_output.len());
        let (of_known, of_errors) = rest.split_at(self.known.len() * KnownValues::WIDTH);
        self.last_output.copy_from_slice(last_output);
        for (known, own) in self.known.iter_mut().zip(of_known.as_chunks().0) {
            known.set_position(*own);
        }
        for (errors, own) in self.errors.iter_mut().zip(of_errors.as_chunks().0) {
            errors.set_position(*own);
        }
    }
}
