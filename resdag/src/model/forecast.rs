//! Forecasts from one history, from many, and from many origins in one.

use std::borrow::Cow;

use resdag_core::sweep::Place;

use super::{Model, closed_loop, starts_at};
use crate::encoding::{Rows, label};
use crate::field::Forecaster;
use crate::{Error, Result, Series};

/// The forecasts that advance together.
const BATCH: usize = 16;

impl Model {
    /// The `horizon` rows after the last of `history`, each fed back to make the next.
    ///
    /// The reservoir starts from zero at the first row of `history`, which should be as long as the washout. A missing
    /// value is replaced by the model's own prediction of it.
    ///
    /// # Errors
    /// If the history lacks a column, holds an infinity or is too short; if the model is open-loop or needs future
    /// drivers; or [`Error::Diverged`], which holds the rows up to that point.
    pub fn forecast(&self, history: &Series, horizon: usize) -> Result<Series> {
        let history = &*self.prepared(history, history.len())?;
        self.check_needs_no_future(horizon)?;
        self.run_forecast(
            self.reservoir
                .encoding
                .rows(std::slice::from_ref(history), false)?,
            history.len(),
            horizon,
        )
    }

    /// [`forecast`](Self::forecast) for separate histories, run as one batch.
    ///
    /// # Errors
    /// As [`forecast`](Self::forecast), for the first history that has one.
    pub fn forecast_many(&self, histories: &[Series], horizon: usize) -> Result<Vec<Series>> {
        if histories.len() < 2 || self.reservoir.graph.field().is_some() {
            return histories
                .iter()
                .map(|history| self.forecast(history, horizon))
                .collect();
        }
        let prepared = self.engine().map(
            histories.iter().enumerate().collect(),
            |(index, history), _| {
                let history = history.clone().with_label(label(histories, index));
                Ok(match self.prepared(&history, history.len())? {
                    Cow::Owned(changed) => changed,
                    Cow::Borrowed(_) => history,
                })
            },
        );
        let prepared = prepared.into_iter().collect::<Result<Vec<_>>>()?;
        self.check_needs_no_future(horizon)?;
        let ends = prepared.iter().enumerate().map(|(series, history)| Place {
            series,
            row: history.len() - 1,
        });
        let forecasts = self.run_batches(&prepared, &Vec::from_iter(ends), horizon)?;
        let whole = |(index, forecast): (usize, Series)| match forecast.first_row_not_finite() {
            Some(row) => Err(diverged(
                forecast.slice(..row).with_label(label(histories, index)),
            )),
            None => Ok(forecast),
        };
        forecasts.into_iter().enumerate().map(whole).collect()
    }

    /// [`forecast`](Self::forecast) for a model with drivers. Row 0 of `future` follows the last row of `history`.
    /// It needs `horizon − 1` rows, or `horizon` with a driver lead of 1; further rows are not read.
    ///
    /// # Errors
    /// As [`forecast`](Self::forecast), or if `future` lacks a driver or is too short.
    pub fn forecast_with_drivers(
        &self,
        history: &Series,
        future: &Series,
        horizon: usize,
    ) -> Result<Series> {
        let history = &*self.prepared(history, history.len())?;
        if self.columns().drivers.is_empty() {
            return Err(Error::Inapplicable {
                option: "future",
                reason: "to a model without drivers".into(),
            });
        }
        let rows = self
            .reservoir
            .encoding
            .rows(std::slice::from_ref(history), false)?;
        let rows = rows.with_future(
            future,
            self.future_rows(horizon),
            format!("a horizon of {horizon}"),
        )?;
        self.run_forecast(rows, history.len(), horizon)
    }

    /// Forecasts from many origins in one series, as a batch. An origin is the number of rows seen, and they must
    /// rise. Drivers come from the series' own later rows, and keep their last values past its end. A forecast that
    /// diverges holds values that are not finite.
    ///
    /// # Errors
    /// As [`forecast`](Self::forecast), or if an origin is out of order or outside the series.
    pub fn forecasts_from(
        &self,
        series: &Series,
        origins: &[usize],
        horizon: usize,
    ) -> Result<Vec<Series>> {
        if !origins.is_sorted_by(|a, b| a < b) || origins.last() > Some(&series.len()) {
            return Err(Error::invalid(
                "origins",
                "out of order",
                format!("make them rise, up to {}", series.len()),
            ));
        }
        let Some(&first) = origins.first() else {
            return Ok(Vec::new());
        };
        let (series, padding) = (&*self.prepared(series, first)?, self.padding(first));
        let places: Vec<Place> = origins
            .iter()
            .map(|origin| Place {
                series: 0,
                row: padding + origin - 1,
            })
            .collect();
        self.run_batches(std::slice::from_ref(series), &places, horizon)
    }

    fn run_batches(
        &self,
        series: &[Series],
        places: &[Place],
        horizon: usize,
    ) -> Result<Vec<Series>> {
        let (encoding, engine) = (&self.reservoir.encoding, self.engine());
        let values =
            horizon as f64 * self.cell.output_width() as f64 + 3.0 * self.cell.state_width() as f64;
        let bytes = 8.0 * places.len() as f64 * values;
        engine.check_memory(
            format_args!("{} forecasts of {horizon} rows", places.len()),
            bytes,
        )?;

        let rows = encoding.rows(series, false)?;
        let starts = starts_at(&self.cell, &rows, places, engine)?;
        let batches = engine.map(starts.chunks(BATCH).collect(), |starts, engine| {
            let mut forecasts = vec![Vec::new(); starts.len()];
            closed_loop(
                &self.free_running,
                &rows,
                starts,
                horizon,
                engine,
                |_, outputs| {
                    outputs
                        .iter()
                        .zip((0..starts.len()).cycle())
                        .for_each(|(&value, lane)| forecasts[lane].push(value));
                    true
                },
            )?;
            Ok(forecasts)
        });
        let forecasts = batches.into_iter().collect::<Result<Vec<_>>>()?;
        encoding.decode_each(forecasts.into_iter().flatten())
    }

    /// The rows of future drivers that a forecast needs.
    pub fn future_rows(&self, horizon: usize) -> usize {
        let encoding = &self.reservoir.encoding;
        if encoding.columns.drivers.is_empty() {
            0
        } else {
            horizon.saturating_sub(1 - encoding.driver_lead)
        }
    }

    fn check_needs_no_future(&self, horizon: usize) -> Result<()> {
        if self.future_rows(horizon) > 0 {
            let cure = format!(
                "give {} rows of {}",
                self.future_rows(horizon),
                self.columns().drivers().join(", ")
            );
            return Err(Error::invalid(
                "the table of future drivers",
                "missing",
                cure,
            ));
        }
        Ok(())
    }

    pub(super) fn check_can_forecast(&self, history: &Series, rows: usize) -> Result<()> {
        if self.reservoir.encoding.is_open_loop() {
            let reason =
                "to a model fitted to targets, whose outputs are not its inputs; use predict"
                    .into();
            return Err(Error::Inapplicable {
                option: "forecast",
                reason,
            });
        }
        let needed = self.cell.memory().unwrap_or(0).saturating_add(1);
        if rows.saturating_add(self.padding(rows)) < needed {
            let (series, purpose) = (
                history.label_or("the history"),
                "a forecast with this model".into(),
            );
            return Err(Error::TooShort {
                series,
                rows,
                needed,
                purpose,
            });
        }
        Ok(())
    }

    fn run_forecast(&self, rows: Rows<'_>, history_rows: usize, horizon: usize) -> Result<Series> {
        let (encoding, engine) = (&self.reservoir.encoding, self.reservoir.graph.engine());
        let scaler = encoding.output_scaler();
        engine.check_memory(
            format_args!("a horizon of {horizon}"),
            8.0 * horizon as f64 * scaler.len() as f64,
        )?;

        let is_finite = |row: &[f64]| {
            row.iter()
                .zip(scaler)
                .all(|(&value, scaling)| scaling.undo(value).is_finite())
        };
        let mut values = Vec::new();
        if let Some((field, arrays)) = self.reservoir.graph.field() {
            values = Forecaster::new(field, arrays, self.reservoir.graph.precision(), engine)?
                .run(&rows, 0, 0..history_rows, horizon)?;
            values.truncate(
                scaler.len()
                    * values
                        .chunks_exact(scaler.len())
                        .take_while(|row| is_finite(row))
                        .count(),
            );
        } else {
            let origin = [Place {
                series: 0,
                row: history_rows - 1,
            }];
            let starts = starts_at(&self.cell, &rows, &origin, engine)?;
            values.reserve_exact(horizon * scaler.len());
            closed_loop(
                &self.free_running,
                &rows,
                &starts,
                horizon,
                engine,
                |_, output| {
                    let goes_on = is_finite(output);
                    if goes_on {
                        output.iter().for_each(|&value| values.push(value));
                    }
                    goes_on
                },
            )?;
        }
        match encoding.decode(values)? {
            forecast if forecast.len() == horizon => Ok(forecast),
            rows => Err(diverged(rows)),
        }
    }
}

fn diverged(rows: Series) -> Error {
    Error::Diverged {
        step: rows.len() + 1,
        rows: Box::new(rows),
    }
}
