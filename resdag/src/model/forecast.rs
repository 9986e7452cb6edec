//! Forecasts from one history, from many, and from many origins in one.

use std::borrow::Cow;
use std::ops::{ControlFlow, Range};

use resdag_core::sweep::Place;
use resdag_core::{Engine, Runner};

use super::Model;
use crate::base::{Error, Result, Series, label_among};
use crate::data::Rows;
use crate::run::{FieldForecaster, forecast_batch, starts_at};

/// The forecasts that advance together.
const BATCH: usize = 16;

impl Model {
    /// The `horizon` rows after the last of `history`, each fed back to make the next.
    ///
    /// The reservoir starts from zero at the first row of `history`, which should be as long as the
    /// washout. A missing value is replaced by the model's own prediction of it.
    ///
    /// # Errors
    /// If the history lacks a column, holds an infinity or is too short; if the model is open-loop
    /// or needs future drivers; or [`Error::Diverged`], which holds the rows up to that point.
    pub fn forecast(&self, history: &Series, horizon: usize) -> Result<Series> {
        if let Some(direct) = self.direct_history(history, None)? {
            self.check_needs_no_future(horizon)?;
            return whole(direct.forecast(history.len(), horizon, self.engine())?);
        }
        let history = &*self.prepared(history, history.len())?;
        self.run_forecast(
            self.rows_ahead(history, None, horizon)?,
            history.len(),
            horizon,
        )
    }

    /// [`forecast`](Self::forecast) for separate histories, run as one batch.
    ///
    /// # Errors
    /// As [`forecast`](Self::forecast), for the first history that has one.
    pub fn forecast_many(&self, histories: &[Series], horizon: usize) -> Result<Vec<Series>> {
        if histories.len() < 2 || self.graph().field().is_some() {
            return histories
                .iter()
                .map(|history| self.forecast(history, horizon))
                .collect();
        }
        if self.direct.is_some() {
            return self.forecast_many_directly(histories, horizon);
        }
        let prepared = self.engine().map(
            histories.iter().enumerate().collect(),
            |(index, history), _| {
                let history = history.clone().with_label(label_among(histories, index));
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
        whole_each(forecasts, histories)
    }

    /// A forecast or an error for each history, so that a bad one does not cost the others theirs.
    /// `futures` has each one's drivers, as in
    /// [`forecast_with_drivers`](Self::forecast_with_drivers), or is empty.
    pub fn forecast_each(
        &self,
        histories: &[Series],
        futures: &[Series],
        horizon: usize,
    ) -> Vec<Result<Series>> {
        let one = |model: &Self, history: &Series, index: usize| match futures.get(index) {
            Some(future) => model.forecast_with_drivers(history, future, horizon),
            None => model.forecast(history, horizon),
        };
        if let [history] = histories {
            return vec![one(self, history, 0)];
        }
        // A batch is fastest, but fails as a whole.
        if futures.is_empty()
            && let Ok(forecasts) = self.forecast_many(histories, horizon)
        {
            return forecasts.into_iter().map(Ok).collect();
        }
        let on_one_thread = self.on(&self.engine().alone().with_threads(1));
        let model = on_one_thread.as_ref().unwrap_or(self);
        let indices = Vec::from_iter(0..histories.len());
        self.engine().map(indices, |index, _| {
            let history = histories[index]
                .clone()
                .with_label(label_among(histories, index));
            one(model, &history, index)
        })
    }

    /// Each rank forecasts its share of the histories.
    fn forecast_many_directly(&self, histories: &[Series], horizon: usize) -> Result<Vec<Series>> {
        self.check_needs_no_future(horizon)?;
        self.check_room_for(histories.len(), horizon, 0)?;
        let values_of = |indices: Range<usize>| {
            let each = self.engine().map(indices.collect(), |index, engine| {
                let history = (histories[index].clone()).with_label(label_among(histories, index));
                let direct = self.direct_history(&history, None)?;
                (direct.map(|own| own.forecast(history.len(), horizon, engine))).transpose()
            });
            let forecasts = each.into_iter().filter_map(Result::transpose);
            forecasts
                .map(|own| Ok(own?.into_values()))
                .collect::<Result<Vec<_>>>()
        };
        let ranks = self.engine().ranks();
        let first_of = |rank: usize| rank * histories.len() / ranks.size();
        let own = values_of(first_of(ranks.rank())..first_of(ranks.rank() + 1));
        let has_failed = !ranks.all("forecasts made", own.is_ok())?;
        // All ranks must fail alike, so each finds the fault for itself.
        if has_failed && ranks.size() > 1 {
            values_of(0..histories.len())?;
        }
        let values = ranks.gather_values("forecasts", own?.concat())?.concat();
        let length = values.len() / histories.len();
        let each = (0..histories.len()).map(|index| values[index * length..][..length].to_vec());
        whole_each(self.encoding().decode_each(each)?, histories)
    }

    /// [`forecast`](Self::forecast) for a model with drivers. Row 0 of `future` follows the last
    /// row of `history`. It needs `horizon − 1` rows, or `horizon` with a driver lead of 1; further
    /// rows are not read.
    ///
    /// # Errors
    /// As [`forecast`](Self::forecast), or if `future` lacks a driver or is too short.
    pub fn forecast_with_drivers(
        &self,
        history: &Series,
        future: &Series,
        horizon: usize,
    ) -> Result<Series> {
        let history = &*match self.direct {
            Some(_) => Cow::Borrowed(history),
            None => self.prepared(history, history.len())?,
        };
        let rows = self.rows_ahead(history, Some(future), horizon)?;
        let needed = future.slice(..self.future_rows(horizon));
        match self.direct_history(history, Some(&needed))? {
            Some(direct) => whole(direct.forecast(history.len(), horizon, self.engine())?),
            None => self.run_forecast(rows, history.len(), horizon),
        }
    }

    /// Forecasts from many origins in one series, as a batch. An origin is the number of rows seen,
    /// and they must rise. Drivers come from the series' own later rows, and keep their last values
    /// past its end. A forecast that diverges holds values that are not finite.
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
        if let Some(direct) = self.direct_history(series, None)? {
            self.check_room_for(origins.len(), horizon, 0)?;
            let forecast = |origin, engine: &Engine| direct.forecast(origin, horizon, engine);
            return (self.engine().map(origins.to_vec(), forecast).into_iter()).collect();
        }
        let series = &*self.prepared(series, first)?;
        let padding = self.padding(first);
        let places: Vec<Place> = origins
            .iter()
            .map(|origin| Place {
                series: 0,
                row: padding + origin - 1,
            })
            .collect();
        self.run_batches(std::slice::from_ref(series), &places, horizon)
    }

    /// Checks the memory for forecasts that each start from a state of this width.
    fn check_room_for(&self, forecasts: usize, horizon: usize, state_width: usize) -> Result<()> {
        let values = horizon as f64 * self.cell.output_width() as f64 + 3.0 * state_width as f64;
        let what = format_args!("{forecasts} forecasts of {horizon} rows");
        Ok((self.engine()).check_memory(what, 8.0 * forecasts as f64 * values)?)
    }

    /// The forecast from each of these last true rows.
    fn run_batches(
        &self,
        series: &[Series],
        origins: &[Place],
        horizon: usize,
    ) -> Result<Vec<Series>> {
        let engine = self.engine();
        self.check_room_for(origins.len(), horizon, self.cell.state_width())?;
        let rows = self.encoding().history_rows(series)?;
        let starts = starts_at(&self.cell, &rows, origins, engine)?;
        let batches = engine.map(starts.chunks(BATCH).collect(), |starts, engine| {
            let mut forecasts = vec![Vec::new(); starts.len()];
            let take = |_, outputs: &[f64], _: &Runner<f64>| {
                for lanes in outputs.chunks_exact(starts.len()) {
                    for (forecast, &value) in forecasts.iter_mut().zip(lanes) {
                        forecast.push(value);
                    }
                }
                ControlFlow::Continue(())
            };
            forecast_batch(&self.free_running, &rows, starts, horizon, engine, take)?;
            Ok(forecasts)
        });
        let forecasts = batches.into_iter().collect::<Result<Vec<_>>>()?;
        self.encoding().decode_each(forecasts.into_iter().flatten())
    }

    /// The rows of future drivers that a forecast needs.
    pub fn future_rows(&self, horizon: usize) -> usize {
        let encoding = self.encoding();
        if encoding.columns.drivers.is_empty() {
            0
        } else {
            horizon.saturating_sub(1 - encoding.driver_lead)
        }
    }

    /// The history's rows, followed by the drivers that a forecast needs.
    pub(super) fn rows_ahead<'a>(
        &'a self,
        history: &'a Series,
        future: Option<&'a Series>,
        horizon: usize,
    ) -> Result<Rows<'a>> {
        let rows = self
            .encoding()
            .history_rows(std::slice::from_ref(history))?;
        let Some(future) = future else {
            self.check_needs_no_future(horizon)?;
            return Ok(rows);
        };
        if self.columns().drivers.is_empty() {
            return Err(Error::inapplicable("future", "to a model without drivers"));
        }
        rows.with_future(
            future,
            self.future_rows(horizon),
            format!("a horizon of {horizon}"),
        )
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

    fn run_forecast(&self, rows: Rows<'_>, history_rows: usize, horizon: usize) -> Result<Series> {
        let engine = self.engine();
        let scaler = self.encoding().output_scaler();
        let width = scaler.len();
        engine.check_memory(
            format_args!("a horizon of {horizon}"),
            8.0 * horizon as f64 * width as f64,
        )?;

        let is_finite = |row: &[f64]| {
            row.iter()
                .zip(scaler)
                .all(|(&value, scaling)| scaling.undo(value).is_finite())
        };
        let origin = Place {
            series: 0,
            row: history_rows - 1,
        };
        let mut values = Vec::new();
        if let Some((field, arrays)) = self.graph().field() {
            let forecaster = FieldForecaster::new(field, arrays, self.graph().precision(), engine)?;
            values = forecaster.run(&rows, 0, origin, horizon)?;
            let finite_rows = values
                .chunks_exact(width)
                .take_while(|row| is_finite(row))
                .count();
            values.truncate(finite_rows * width);
        } else {
            let starts = starts_at(&self.cell, &rows, &[origin], engine)?;
            values.reserve_exact(horizon * width);
            let take = |_, output: &[f64], _: &Runner<f64>| {
                if !is_finite(output) {
                    return ControlFlow::Break(());
                }
                // A small model's few values are pushed more quickly than they are copied as a
                // slice.
                output.iter().for_each(|&value| values.push(value));
                ControlFlow::Continue(())
            };
            forecast_batch(&self.free_running, &rows, &starts, horizon, engine, take)?;
        }
        match self.encoding().decode(values)? {
            forecast if forecast.len() == horizon => Ok(forecast),
            rows => Err(diverged(rows)),
        }
    }
}

/// The forecast, unless it has diverged.
pub(super) fn whole(forecast: Series) -> Result<Series> {
    match forecast.first_row_not_finite() {
        Some(row) => Err(diverged(forecast.slice(..row))),
        None => Ok(forecast),
    }
}

/// The forecasts, unless one has diverged. The error then names its history.
fn whole_each(forecasts: Vec<Series>, histories: &[Series]) -> Result<Vec<Series>> {
    let check = |(index, forecast): (usize, Series)| match forecast.is_finite() {
        true => Ok(forecast),
        false => whole(forecast.with_label(label_among(histories, index))),
    };
    forecasts.into_iter().enumerate().map(check).collect()
}

fn diverged(rows: Series) -> Error {
    Error::Diverged {
        step: rows.len() + 1,
        rows: Box::new(rows),
    }
}
