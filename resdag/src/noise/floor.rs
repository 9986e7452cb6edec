//! Takes the noise out of a path with a model that was fitted to noisy rows as they are.
//!
//! Such a model's errors are white, so it gives the rows' likelihood. The expected clean path is
//! then the rows plus the noise's variance times the gradient of the log likelihood (Tweedie's
//! formula). The noise is taken as the floor of the rows' spectrum.

use std::sync::Arc;

use resdag_core::{Cell, Engine, Runner};
use rustfft::FftPlanner;
use rustfft::num_complex::Complex64;

use super::Track;
use super::covariance::add_scaled;
use super::responses::Responses;
use crate::base::Result;

/// A row's effect on later predictions is followed for this many steps, with about this many
/// directions in all.
const MOST_LAGS: usize = 64;
const MOST_DIRECTIONS: usize = 96;
/// The spectrum is averaged over this many bands, each of at least this many frequencies.
const MOST_BANDS: usize = 8;
const LEAST_FREQUENCIES: usize = 25;
/// An error of this many times the median size is an event.
const EVENT: f64 = 7.0;
const LEAST_VARIANCE: f64 = 1e-100;

/// A model's errors on a track, which are zero in its warm-up and where a value is missing.
pub(crate) struct WhiteErrors {
    errors: Vec<f64>,
    variances: Vec<f64>,
}

impl WhiteErrors {
    pub(crate) fn new(cell: &Arc<dyn Cell<f64>>, warm_up: usize, track: &Track) -> Self {
        let width = track.widths.feedback;
        let mut runner = Runner::new(cell.clone(), 1);
        let mut errors = vec![0.0; track.seen.len()];
        let mut counts = vec![0.0; width];
        let mut squares = vec![0.0; width];
        for row in 1..track.rows() {
            track.feed(row - 1, &mut runner);
            for (column, predicted) in runner.output().iter().enumerate() {
                let error = track.seen[row * width + column] - predicted;
                if row > warm_up && error.is_finite() {
                    errors[row * width + column] = error;
                    counts[column] += 1.0;
                    squares[column] += error * error;
                }
            }
        }
        let variance = |(squares, count): (&f64, f64)| (squares / count).max(LEAST_VARIANCE);
        Self {
            errors,
            variances: squares.iter().zip(counts).map(variance).collect(),
        }
    }

    /// Minus the log evidence for each measurement, as annealing counts it.
    pub(crate) fn cost(&self) -> f64 {
        let logarithms: f64 = self.variances.iter().map(|own| own.ln()).sum();
        0.5 * (logarithms / self.variances.len() as f64 + 1.0)
    }

    /// The errors but for those far beyond the usual, which are events and not noise.
    fn without_events(mut self) -> Self {
        let width = self.variances.len();
        for (column, variance) in self.variances.iter_mut().enumerate() {
            let own = self.errors.iter().skip(column).step_by(width);
            let mut sizes = Vec::from_iter(own.filter(|own| **own != 0.0).map(|own| own.abs()));
            sizes.sort_by(f64::total_cmp);
            let most = EVENT * sizes.get(sizes.len() / 2).unwrap_or(&0.0);
            sizes.retain(|&size| size <= most);
            let squares: f64 = sizes.iter().map(|size| size * size).sum();
            *variance = (squares / sizes.len() as f64).max(LEAST_VARIANCE);
            let own = self.errors.iter_mut().skip(column).step_by(width);
            own.filter(|own| own.abs() > most)
                .for_each(|own| *own = 0.0);
        }
        self
    }

    /// Takes the noise out of the track's path.
    pub(crate) fn subtract_noise(
        self,
        cell: &Arc<dyn Cell<f64>>,
        track: &mut Track,
        engine: &Engine,
    ) -> Result<()> {
        let width = track.widths.feedback;
        let lags = (MOST_DIRECTIONS / width).min(cell.memory().map_or(MOST_LAGS, |own| own + 1));
        let lags = lags.clamp(1, MOST_LAGS);
        let WhiteErrors { errors, variances } = self.without_events();
        let mut responses = Responses::new(cell, lags);
        let mut gradient = vec![0.0; track.path.len()];
        let mut progress = engine.pass(track.rows());
        for row in 1..track.rows() {
            progress.step()?;
            responses.step(track.input(row - 1));
            for (column, slopes) in responses.jacobian.chunks_exact(lags * width).enumerate() {
                let weighted = errors[row * width + column] / variances[column];
                gradient[row * width + column] -= weighted;
                let earlier = gradient[..row * width].rchunks_exact_mut(width);
                for (own, slopes) in earlier.zip(slopes.chunks_exact(width)) {
                    add_scaled(own, weighted, slopes);
                }
            }
        }
        for (column, &variance) in variances.iter().enumerate() {
            let own = || gradient.iter().skip(column).step_by(width);
            let noise = white_floor(own(), width == 1).min(variance);
            let values = track.path.iter_mut().skip(column).step_by(width);
            for (value, slope) in values.zip(own()).filter(|own| own.1.is_finite()) {
                *value += noise * slope;
            }
        }
        Ok(())
    }
}

/// The level of the flat floor under the rows' spectrum, which is the inverse of the gradient's.
///
/// A random walk's lowest band has half the power of its middle one, and no noise. So for a column
/// that `is_alone`, the floor is as far below the lowest band as the middle one is above it. Beside
/// others, the bands show only what those leave unexplained, which may have any shape.
fn white_floor<'a>(values: impl Iterator<Item = &'a f64>, is_alone: bool) -> f64 {
    let mut spectrum = Vec::from_iter(values.map(Complex64::from));
    let count = spectrum.iter().filter(|own| own.re != 0.0).count() as f64;
    FftPlanner::new()
        .plan_fft_forward(spectrum.len())
        .process(&mut spectrum);
    let half = &spectrum[..spectrum.len().div_ceil(2)];
    let band = (half.len() / MOST_BANDS)
        .max(LEAST_FREQUENCIES)
        .min(half.len());
    let power = |own: &[Complex64]| own.iter().map(Complex64::norm_sqr).sum::<f64>() / band as f64;
    let mut bands = Vec::from_iter(half.rchunks_exact(band).map(|own| count / power(own)));
    bands.sort_by(f64::total_cmp);
    if !is_alone {
        return bands[0];
    }
    // Of many bands the very lowest is low by chance.
    let lowest = bands[bands.len() / 5];
    (2.0 * lowest - bands[bands.len() / 2]).max(0.0)
}
