//! The rows without the noise of their measurements.

use std::ops::Range;
use std::sync::Arc;

use resdag_core::Cell;

use super::Model;
use crate::base::{Error, Result, Series};
use crate::data::Rows;
use crate::noise::{Levels, Refit, Track, WhiteErrors, anneal, follow};
use crate::options::{Goal, Outline, Proposal};
use crate::plan::check_window;
use crate::train::Threads;

/// A direct model's column is cleaned by an autoregression of at most this many rows, which has at
/// least this many for each.
const MOST_TAPS: usize = 64;
const LEAST_ROWS_PER_TAP: usize = 10;
/// A stretch with no more steps than this says too little of its noise, and stays as it is.
const LEAST_STEPS: usize = 20;
/// A gap is bridged from this many rows on each side, which must then fit within this many
/// deviations of their noise.
const FLANK: usize = 30;
const JOINED: f64 = 1.25;
/// A model whose errors are white fits either account alike, so smoothing must gain this much log
/// evidence for each measurement.
const CLEARLY_LIKELIER: f64 = 0.05;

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
    /// all the noise. Any other takes out what lies on the floor of the spectrum, after its
    /// warm-up.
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
        let rows = self.encoding().history_rows(std::slice::from_ref(series))?;
        let width = self.cell.output_width();
        let stretches = Track::stretches(&rows, 0, series.len());
        // The model's predictions fill a gap, but before any complete row it has nothing to go by.
        let mut guess = Track::new(&rows, 0, 0..series.len()).path;
        if let Some(first) = stretches.first().map(|own| own.start) {
            let later = [self.filled(&series.slice(first..))?.into_owned()];
            let predicted =
                Track::new(&self.encoding().history_rows(&later)?, 0, 0..later[0].len());
            guess[first * width..].copy_from_slice(&predicted.path);
        }
        let mut cleaner = Cleaner {
            model: self,
            cell: self.graph().unfiltered_cell()?,
            rows: &rows,
            path: guess,
        };
        cleaner.clean(&stretches)?;
        self.encoding().decode(cleaner.path)
    }

    /// A direct model has no derivative, so each column gets a linear model of its own.
    fn denoise_each_column(&self, series: &Series, seasons: &[usize]) -> Result<Series> {
        let feedback = self.columns().feedback_of(series)?;
        let taps = (2 * seasons.first().unwrap_or(&0) + 8).min(MOST_TAPS);
        let taps = taps.min(series.len() / LEAST_ROWS_PER_TAP).max(1);
        let width = feedback.width();
        let rows = self.encoding().history_rows(std::slice::from_ref(series))?;
        let outliers = self
            .direct_history(series, None)?
            .map(|own| own.outliers())
            .transpose()?;
        // A column with too few rows in a row for any model keeps the lines across its gaps.
        let mut values = Track::new(&rows, 0, 0..series.len()).path;
        for (column, outliers) in outliers.into_iter().flatten().enumerate() {
            let mut own = Vec::from_iter(feedback.column(column));
            outliers.into_iter().for_each(|row| own[row] = f64::NAN);
            let own = [Series::from(own)];
            let resolved =
                Proposal::autoregression(taps).resolve(&Goal::Rows, &Outline::of(&own)?)?;
            let engine = &self.engine().alone();
            let clean = match Self::fit(resolved, own.as_slice().into(), engine, Threads::Shared) {
                Err(Error::TooShort { .. } | Error::NoCompleteRows { .. }) => continue,
                model => model?.denoise(&own[0])?,
            };
            let keeps_sign = !own[0].values().iter().any(|&value| value < 0.0);
            let floor = if keeps_sign { 0.0 } else { f64::NEG_INFINITY };
            let slots = values.iter_mut().skip(column).step_by(width);
            slots
                .zip(clean.values())
                .for_each(|(slot, value)| *slot = value.max(floor));
        }
        self.encoding().decode(values)
    }
}

/// One series whose scaled path is being cleaned.
struct Cleaner<'a> {
    model: &'a Model,
    cell: Arc<dyn Cell<f64>>,
    rows: &'a Rows<'a>,
    path: Vec<f64>,
}

impl Cleaner<'_> {
    fn values_of(&self, rows: &Range<usize>) -> Range<usize> {
        rows.start * self.cell.output_width()..rows.end * self.cell.output_width()
    }

    fn track(&self, rows: &Range<usize>) -> Track {
        let mut track = Track::new(self.rows, 0, rows.clone());
        track.path.copy_from_slice(&self.path[self.values_of(rows)]);
        track
    }

    fn keep(&mut self, rows: &Range<usize>, values: &[f64]) {
        let place = self.values_of(rows);
        self.path[place].copy_from_slice(values);
    }

    /// Cleans by smoothing if the model was fitted so or has the evidence for it, and else by its
    /// errors as they are.
    fn clean(&mut self, stretches: &[Range<usize>]) -> Result<()> {
        let engine = self.model.engine();
        let cell = &self.cell.clone();
        let width = cell.output_width();
        let smoothed_memory = self.model.graph().noise().map(|(memory, _)| memory);
        let memory = smoothed_memory.or(cell.memory());
        let warm_up = memory.unwrap_or(self.model.washout);
        let long = stretches
            .iter()
            .filter(|own| own.len() > warm_up + LEAST_STEPS);
        let stretches = Vec::from_iter(long.cloned());
        let mut tracks = Vec::from_iter(stretches.iter().map(|own| self.track(own)));
        let errors = Vec::from_iter(
            tracks
                .iter()
                .map(|own| WhiteErrors::new(cell, warm_up, own)),
        );

        if let Some(memory) = memory.filter(|&own| check_window(width, own).is_ok()) {
            engine.check_memory(
                "denoising",
                32.0 * (self.path.len() * width * (memory + 2)) as f64,
            )?;
            let rows: usize = tracks.iter().map(Track::rows).sum();
            let costs = errors
                .iter()
                .zip(&tracks)
                .map(|(own, track)| own.cost() * track.rows() as f64);
            let white_cost = costs.sum::<f64>() / rows as f64;
            let as_it_is = Refit {
                model: (),
                cell: cell.clone(),
                complexity: 0.0,
                freedom: 0.0,
            };
            match anneal(cell, memory, tracks.clone(), engine, |_, _| {
                Ok(as_it_is.clone())
            }) {
                Ok(best)
                    if smoothed_memory.is_some() || best.cost < white_cost - CLEARLY_LIKELIER =>
                {
                    for (rows, track) in stretches.iter().zip(&best.tracks) {
                        self.keep(rows, &track.path);
                    }
                    let mut pairs = stretches.array_windows();
                    return pairs.try_for_each(|[a, b]| self.bridge(a, b, memory, &best.levels));
                }
                Ok(_) | Err(Error::Overflow) => {}
                Err(error) => return Err(error),
            }
        }
        for ((rows, track), errors) in stretches.iter().zip(&mut tracks).zip(errors) {
            errors.subtract_noise(cell, track, engine)?;
            self.keep(rows, &track.path);
        }
        Ok(())
    }

    /// Fills the gap between two stretches with a path that joins them, if one can be found.
    fn bridge(
        &mut self,
        before: &Range<usize>,
        after: &Range<usize>,
        memory: usize,
        levels: &Levels,
    ) -> Result<()> {
        let first = before.end - before.len().min(FLANK + memory);
        let around = first..after.start + after.len().min(FLANK + memory);
        let mut tracks = [self.track(&around)];
        follow(&self.cell, memory, &mut tracks, levels, self.model.engine())?;
        let values = self.values_of(&(before.end - first..after.start - first));
        let filling = &tracks[0].path[values];
        if tracks[0].misfit(&levels.measurement) < JOINED
            && filling.iter().all(|own| own.is_finite())
        {
            self.keep(&(before.end..after.start), filling);
        }
        Ok(())
    }
}
