//! A model in open loop: one output for each row, or for each whole series.

use super::Model;
use crate::base::{Result, Series};
use crate::run::{open_loop, sequence_outputs};

impl Model {
    /// Open loop: one output row for each input row. It is the prediction of the next row, or an
    /// open-loop model's estimate of this row's targets. The first rows, up to the washout, are
    /// less accurate.
    ///
    /// With a driver lead of 1 the last row is NaN, because it needs drivers from beyond the
    /// series.
    ///
    /// # Errors
    /// If the series lacks a column or holds an infinity, or the output overflows.
    pub fn predict(&self, series: &Series) -> Result<Series> {
        Ok(self
            .predict_many(std::slice::from_ref(series))?
            .swap_remove(0))
    }

    /// [`predict`](Self::predict) for separate series, run as one batch.
    ///
    /// # Errors
    /// As [`predict`](Self::predict).
    pub fn predict_many(&self, series: &[Series]) -> Result<Vec<Series>> {
        let encoding = self.encoding();
        let filled: Vec<Series>;
        let mut rows = encoding.steppable_rows(series)?;
        if rows.has_gaps() {
            let fill = |one| Ok(self.filled(one)?.into_owned());
            filled = series.iter().map(fill).collect::<Result<_>>()?;
            rows = encoding.steppable_rows(&filled)?;
        }
        let mut outputs = open_loop(self.cell.clone(), &rows, self.engine())?;
        for (values, one) in outputs.iter_mut().zip(series) {
            values.resize(one.len() * self.cell.output_width(), f64::NAN);
        }
        encoding.decode_each(outputs)
    }

    /// Whether the model gives one output for each whole series.
    pub fn is_for_sequences(&self) -> bool {
        self.encoding().sequence_output.is_some()
    }

    /// The output after the last row of each series, as one row for each. A classifier's is a score
    /// for each class.
    ///
    /// # Errors
    /// If a series is empty, lacks a column or holds an infinity, or the output overflows.
    pub fn predict_sequences(&self, series: &[Series]) -> Result<Series> {
        let rows = self.for_each_sequence(series, <[f64]>::to_vec)?;
        let names = self.columns().outputs();
        Series::new(rows.concat(), names.len())?.with_names(names)
    }

    /// What `reduce` makes of the output for each whole series.
    pub(super) fn for_each_sequence<R: Send>(
        &self,
        series: &[Series],
        reduce: impl Fn(&[f64]) -> R + Sync,
    ) -> Result<Vec<R>> {
        sequence_outputs(self.graph(), &self.cell, self.encoding(), series, reduce)
    }
}
