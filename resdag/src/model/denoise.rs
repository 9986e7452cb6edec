//! The rows without the noise of their measurements.

use super::Model;
use crate::base::{Error, Result, Series};
use crate::noise::{Refit, Track, WhiteErrors, anneal};
use crate::options::{Goal, Outline, Proposal};
use crate::plan::check_window;
use crate::train::Threads;

/// A direct model's column is cleaned by an autoregression of at most this many rows, which has at
/// least this many for each.
const MOST_TAPS: usize = 64;
const LEAST_ROWS_PER_TAP: usize = 10;

impl Model {
    /// The standard deviation of each column's measurement noise in its own units, if the model was
    /// fitted by smoothing.
    pub fn noise(&self) -> Option<Vec<f64>> {
        let (_, levels) = self.graph().noise()?;
        let columns = levels
            .measurement
            .iter()
            .zip(self.encoding().output_scaler());
        Some(
            columns
                .map(|(level, scaling)| level * scaling.scale)
                .collect(),
        )
    }

    /// The estimate of each row's forecast columns without their measurement noise, and with their
    /// gaps filled. It uses the rows before and after, and measures the noise in `series` itself.
    ///
    /// A model that holds for the clean system, as one fitted by smoothing does, takes out nearly
    /// all the noise. Any other takes out what lies on the floor of the spectrum, after its warm-up.
    ///
    /// # Errors
    /// If the model has targets, or the series is empty, lacks a column or holds an infinity.
    pub fn denoise(&self, series: &Series) -> Result<Series> {
        if self.encoding().is_open_loop() {
            return Err(Error::inapplicable("denoise", "to a model with targets"));
        }
        resdag_core::Error::check_positive("the number of rows", series.len())?;
        if let Some(direct) = &self.direct {
            return self.denoise_each_column(series, &direct.spec.seasons);
        }
        let engine = self.engine();
        let track_of = |series: &Series| -> Result<Track> {
            let rows = self.encoding().history_rows(std::slice::from_ref(series))?;
            Ok(Track::new(&rows, 0, 0..series.len()))
        };
        let mut track = track_of(series)?;
        track.path = track_of(&*self.filled(series)?)?.path;
        let cell = &self.graph().unfiltered_cell()?;
        let smoothed_memory = self.graph().noise().map(|(memory, _)| memory);
        let memory = smoothed_memory.or(cell.memory());
        let white = WhiteErrors::new(cell, memory.unwrap_or(self.washout), &track);

        let width = track.widths.feedback;
        if let Some(memory) = memory.filter(|&own| check_window(width, own).is_ok()) {
            let bytes = 32.0 * (track.path.len() * width * (memory + 2)) as f64;
            engine.check_memory("denoising", bytes)?;
            let as_it_is = Refit {
                model: (),
                cell: cell.clone(),
                complexity: 0.0,
                freedom: 0.0,
            };
            match anneal(cell, memory, vec![track.clone()], engine, |_, _| {
                Ok(as_it_is.clone())
            }) {
                Ok(mut best) if smoothed_memory.is_some() || best.cost < white.cost() => {
                    return self.encoding().decode(best.tracks.swap_remove(0).path);
                }
                Ok(_) | Err(Error::Overflow) => {}
                Err(error) => return Err(error),
            }
        }
        white.subtract_noise(cell, &mut track, engine)?;
        self.encoding().decode(track.path)
    }

    /// A direct model has no derivative, so each column gets a linear model of its own.
    fn denoise_each_column(&self, series: &Series, seasons: &[usize]) -> Result<Series> {
        let feedback = self.columns().feedback_of(series)?;
        let taps = (2 * seasons.first().unwrap_or(&0) + 8).min(MOST_TAPS);
        let taps = taps.min(series.len() / LEAST_ROWS_PER_TAP).max(1);
        let mut values = feedback.values().to_vec();
        for column in 0..feedback.width() {
            let own = [Series::from(Vec::from_iter(feedback.column(column)))];
            let resolved =
                Proposal::autoregression(taps).resolve(&Goal::Rows, &Outline::of(&own)?)?;
            let model = Self::fit(
                resolved,
                own.as_slice().into(),
                &self.engine().alone(),
                Threads::Shared,
            )?;
            let clean = model.denoise(&own[0])?;
            let slots = values.iter_mut().skip(column).step_by(feedback.width());
            slots
                .zip(clean.values())
                .for_each(|(slot, value)| *slot = *value);
        }
        self.encoding().decode(values)
    }
}
