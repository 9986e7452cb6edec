//! Makes a history whole before a model runs on it, without looking ahead.

use std::borrow::Cow;

use super::Model;
use crate::{Result, Series};

/// Stands in for missing inputs, row by row: the model's own prediction, or else the column's last value.
#[derive(Clone)]
pub(crate) struct Filler {
    /// The input columns' last values.
    row: Vec<f64>,
    /// The least and the most that each feedback column has been. Empty for an open-loop model.
    ranges: Vec<[f64; 2]>,
    /// The steps before predictions can be trusted.
    warm_up: usize,
}

impl Filler {
    pub(crate) fn new(model: &Model) -> Self {
        let encoding = &model.reservoir.encoding;
        let forecast = if encoding.is_open_loop() {
            0
        } else {
            encoding.widths()[0]
        };
        Self {
            row: encoding
                .input_scaler()
                .iter()
                .map(|scaling| scaling.offset)
                .collect(),
            ranges: vec![[f64::MAX, f64::MIN]; forecast],
            warm_up: 1 + model.cell.memory().unwrap_or(model.report.washout),
        }
    }

    /// `given` without its gaps. `predicted` is the model's output for the row before.
    pub(crate) fn fill(&mut self, given: impl Iterator<Item = f64>, predicted: &[f64]) -> &[f64] {
        for (column, (slot, value)) in self.row.iter_mut().zip(given).enumerate() {
            match self.ranges.get_mut(column) {
                Some([low, high]) if !value.is_nan() => {
                    (*slot, *low, *high) = (value, low.min(value), high.max(value))
                }
                // A model may run away in a long gap, and must not take the rest of the series with it.
                Some(&mut [low, high])
                    if self.warm_up == 0 && low <= high && predicted[column].is_finite() =>
                {
                    *slot = predicted[column]
                        .max(low - (high - low))
                        .min(high + (high - low));
                }
                _ if !value.is_nan() => *slot = value,
                _ => {}
            }
        }
        self.warm_up = self.warm_up.saturating_sub(1);
        &self.row
    }
}

impl Model {
    /// The series, or its input columns with each missing value filled from the rows before it.
    pub(crate) fn filled<'a>(&self, series: &'a Series) -> Result<Cow<'a, Series>> {
        let encoding = &self.reservoir.encoding;
        if !encoding
            .rows(std::slice::from_ref(series), false)?
            .has_gaps()
        {
            return Ok(Cow::Borrowed(series));
        }
        let (inputs, feedback, width) = (
            self.columns().inputs_of(series)?,
            encoding.widths()[0],
            encoding.input_width(),
        );
        let (mut filler, mut stepper) = (Filler::new(self), self.stepper());
        let (mut values, mut predicted) = (
            Vec::with_capacity(inputs.values().len()),
            vec![f64::NAN; feedback],
        );
        for row in inputs.rows() {
            if let Some(before) = values
                .len()
                .checked_sub(width)
                .filter(|_| !encoding.is_open_loop())
            {
                let mut step: Vec<f64> = values[before..].to_vec();
                let led = step
                    .iter_mut()
                    .zip(row)
                    .skip(feedback)
                    .filter(|at| encoding.driver_lead == 1 && !at.1.is_nan());
                led.for_each(|(slot, &driver)| *slot = driver);
                predicted.copy_from_slice(stepper.step(&step)?);
            }
            values.extend_from_slice(filler.fill(row.iter().copied(), &predicted));
        }
        Ok(Cow::Owned(inputs.with_values(values)))
    }

    /// The rows of padding before a history of this length.
    pub(super) fn padding(&self, rows: usize) -> usize {
        self.reservoir
            .encoding
            .padded_history
            .filter(|_| rows > 0)
            .map_or(0, |padded| padded.saturating_sub(rows))
    }

    /// The series, filled, and after the padding that a forecast from its first `rows` rows needs.
    pub(crate) fn prepared<'a>(&self, series: &'a Series, rows: usize) -> Result<Cow<'a, Series>> {
        self.check_can_forecast(series, rows)?;
        let (filled, padding) = (self.filled(series)?, self.padding(rows));
        if padding == 0 {
            return Ok(filled);
        }
        let bytes = 16.0 * (padding as f64 + series.len() as f64) * filled.width() as f64;
        self.reservoir
            .graph
            .engine()
            .check_memory("the padded history", bytes)?;
        Ok(Cow::Owned(
            filled.with_values(
                [
                    &filled.values()[..filled.width()].repeat(padding),
                    filled.values(),
                ]
                .concat(),
            ),
        ))
    }
}
