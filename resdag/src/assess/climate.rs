//! What a long run looks like, to set a model's beside the data's.

use std::f64::consts::PI;

use rustfft::FftPlanner;
use rustfft::num_complex::Complex64;

use crate::base::{Error, Result, Series};
use crate::data::{ScalerKind, Scaling, Span};
use crate::model::Model;

const BINS: usize = 50;
/// The spectrum is the mean of those of overlapping pieces of up to this many rows.
const LONGEST_PIECE: usize = 1_024;
const LEAST_PIECES: usize = 4;

/// Four views of a series' first column. Each is a list of points.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Climate {
    /// Whether the data moves smoothly from row to row, unlike the orbit of a map.
    pub is_flow: bool,
    /// The column and the rows ahead that the phase portrait sets against the first column.
    pub partner: (usize, usize),
    /// The phase portrait.
    pub portrait: Vec<(f64, f64)>,
    /// For a flow each peak against the one before, and for a map each value.
    pub return_map: Vec<(f64, f64)>,
    /// The density of the values, in bins that span the data.
    pub histogram: Vec<(f64, f64)>,
    /// The logarithm to base 10 of the power, by cycles in each row.
    pub spectrum: Vec<(f64, f64)>,
}

/// The correlation of standardised values with those `lag` rows later.
fn correlation(values: &[f64], lag: usize) -> f64 {
    let products = values
        .iter()
        .zip(values.iter().skip(lag))
        .map(|(a, b)| a * b);
    let known = Vec::from_iter(products.filter(|own| !own.is_nan()));
    known.iter().sum::<f64>() / known.len() as f64
}

/// The values that are the highest within `reach` rows, so that noise makes no peaks. Each is the
/// top of the parabola through its neighbours.
fn peaks(values: &[f64], reach: usize) -> Vec<f64> {
    let top = |window: &[f64]| {
        let [before, peak, after] = [window[reach - 1], window[reach], window[reach + 1]];
        let is_peak = peak > before && window.iter().all(|&own| own <= peak);
        is_peak.then(|| peak + (after - before).powi(2) / (8.0 * (2.0 * peak - before - after)))
    };
    values.windows(2 * reach + 1).filter_map(top).collect()
}

fn histogram(values: &[f64], Span { low, high }: Span) -> Vec<(f64, f64)> {
    let width = (high - low) / BINS as f64;
    let mut bins = Vec::from_iter((0..BINS).map(|bin| (low + (bin as f64 + 0.5) * width, 0.0)));
    let known = values.iter().filter(|own| !own.is_nan()).count() as f64;
    for value in values.iter().filter(|own| (low..=high).contains(*own)) {
        bins[(((value - low) / width) as usize).min(BINS - 1)].1 += 1.0 / (known * width);
    }
    bins
}

/// Welch's estimate, from pieces of this length under a Hann window.
fn spectrum(values: &[f64], length: usize) -> Vec<(f64, f64)> {
    let transform = FftPlanner::new().plan_fft_forward(length);
    let mut powers = vec![0.0; length / 2 + 1];
    let mut pieces = 0.0;
    for piece in values.windows(length).step_by(length / 2) {
        let mean = Scaling::fit(ScalerKind::Standard, piece.iter().copied()).offset;
        let tapered = |(row, value): (usize, &f64)| match value.is_nan() {
            true => Complex64::ZERO,
            false => ((value - mean) * (PI * row as f64 / length as f64).sin().powi(2)).into(),
        };
        let mut piece = Vec::from_iter(piece.iter().enumerate().map(tapered));
        transform.process(&mut piece);
        powers
            .iter_mut()
            .zip(piece)
            .for_each(|(sum, own)| *sum += own.norm_sqr());
        pieces += 1.0;
    }
    let window_power = 0.375 * length as f64;
    let point = |(index, power): (usize, &f64)| {
        (
            index as f64 / length as f64,
            (power / pieces / window_power).log10(),
        )
    };
    powers.iter().enumerate().skip(1).map(point).collect()
}

impl Climate {
    /// The views of `series`, chosen and scaled to suit `data`, which has the same columns.
    ///
    /// # Errors
    /// If the two differ in width.
    pub fn of(series: &Series, data: &Series) -> Result<Self> {
        resdag_core::Error::check_size("columns", data.width(), series.width())?;
        let scaling = Scaling::fit(ScalerKind::Standard, data.column(0));
        let scaled = Vec::from_iter(data.column(0).map(|value| scaling.apply(value)));
        let mut lags = 1..data.len().min(LONGEST_PIECE);
        let lag = lags
            .find(|&lag| correlation(&scaled, lag) < 0.5)
            .unwrap_or(1);
        let is_flow = lag > 1;
        let partner = match data.width() {
            1 => (0, lag),
            width @ 2..=4 => (width - 1, 0),
            width => (width / 8 + 1, 0),
        };
        let values = Vec::from_iter(series.column(0));
        let returns = if is_flow {
            peaks(&values, lag.min(5))
        } else {
            values.clone()
        };
        Ok(Self {
            is_flow,
            partner,
            portrait: series
                .column(0)
                .zip(series.column(partner.0).skip(partner.1))
                .collect(),
            return_map: returns.array_windows().map(|&[a, b]| (a, b)).collect(),
            histogram: histogram(&values, data.column(0).fold(Span::EMPTY, Span::with)),
            spectrum: spectrum(&values, (data.len() / LEAST_PIECES).clamp(2, LONGEST_PIECE)),
        })
    }
}

impl Model {
    /// A forecast of this many rows in which any drivers repeat those of the history. If it
    /// diverges, it is the rows until then.
    ///
    /// # Errors
    /// As [`forecast`](Self::forecast).
    pub fn long_run(&self, history: &Series, rows: usize) -> Result<Series> {
        let run = if self.columns().drivers.is_empty() {
            self.forecast(history, rows)
        } else {
            let whole = self.prepared(history, history.len())?;
            self.engine()
                .check_memory("the drivers", 8.0 * rows as f64 * whole.width() as f64)?;
            let repeated = whole.values().iter().cycle().take(rows * whole.width());
            self.forecast_with_drivers(
                history,
                &whole.with_values(repeated.copied().collect()),
                rows,
            )
        };
        match run {
            Err(Error::Diverged { rows, .. }) => Ok(*rows),
            run => run,
        }
    }
}
