//! Makes a history whole before a model runs on it, without looking ahead.

use std::borrow::Cow;

use super::Model;
use crate::base::{Error, Result, Series};
use crate::run::Filler;

impl Model {
    /// The series, or its input columns with each missing value filled from the rows before it.
    pub(super) fn filled<'a>(&self, series: &'a Series) -> Result<Cow<'a, Series>> {
        let encoding = self.encoding();
        if !encoding
            .history_rows(std::slice::from_ref(series))?
            .has_gaps()
        {
            return Ok(Cow::Borrowed(series));
        }
        let inputs = self.columns().inputs_of(series)?;
        let feedback = encoding.widths().feedback;
        let mut filler = Filler::new(encoding, self.cell.memory().unwrap_or(self.washout));
        let mut stepper = self.stepper();
        let mut values = Vec::with_capacity(inputs.values().len());
        let mut predicted = vec![f64::NAN; feedback];
        // The filled row before this one, which is the input of the step that predicts this one.
        let mut step_input = Vec::new();
        for row in inputs.rows() {
            if !step_input.is_empty() && !encoding.is_open_loop() {
                if encoding.driver_lead == 1 {
                    for column in (feedback..row.len()).filter(|&column| !row[column].is_nan()) {
                        step_input[column] = row[column];
                    }
                }
                predicted.copy_from_slice(stepper.step(&step_input)?);
            }
            filler.fill(row, &predicted).clone_into(&mut step_input);
            values.extend_from_slice(&step_input);
        }
        Ok(Cow::Owned(inputs.with_values(values)))
    }

    /// The rows of padding before a history of this length.
    pub(super) fn padding(&self, rows: usize) -> usize {
        match self.encoding().padded_history {
            Some(padded) if rows > 0 => padded.saturating_sub(rows),
            _ => 0,
        }
    }

    /// The series, filled, and after the padding that a forecast from its first `rows` rows needs.
    pub(crate) fn prepared<'a>(&self, series: &'a Series, rows: usize) -> Result<Cow<'a, Series>> {
        self.check_can_forecast(series, rows)?;
        let filled = self.filled(series)?;
        let padding = self.padding(rows);
        if padding == 0 {
            return Ok(filled);
        }
        let bytes = 16.0 * (padding as f64 + series.len() as f64) * filled.width() as f64;
        self.engine().check_memory("the padded history", bytes)?;
        let mut values = filled.values()[..filled.width()].repeat(padding);
        values.extend_from_slice(filled.values());
        Ok(Cow::Owned(filled.with_values(values)))
    }

    /// The history as a run from `initial_state` reads it. A given state stands for the rows before,
    /// so that one row is enough.
    pub(crate) fn prepared_from<'a>(
        &self,
        history: &'a Series,
        initial_state: Option<&[f64]>,
    ) -> Result<Cow<'a, Series>> {
        if initial_state.is_none() {
            return self.prepared(history, history.len());
        }
        self.refuse_open_loop()?;
        resdag_core::Error::check_positive("the number of rows", history.len())?;
        self.filled(history)
    }

    fn refuse_open_loop(&self) -> Result<()> {
        if self.encoding().is_open_loop() {
            let reason =
                "to a model fitted to targets, whose outputs are not its inputs; use predict";
            return Err(Error::inapplicable("forecast", reason));
        }
        Ok(())
    }

    fn check_can_forecast(&self, history: &Series, rows: usize) -> Result<()> {
        self.refuse_open_loop()?;
        let needed = self.cell.memory().unwrap_or(0).saturating_add(1);
        if rows.saturating_add(self.padding(rows)) < needed {
            return Err(Error::TooShort {
                series: history.label_or("the history"),
                rows,
                needed,
                purpose: "a forecast with this model".into(),
            });
        }
        Ok(())
    }
}
