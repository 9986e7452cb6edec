//! Splits a series into its seasons and the rest.
//!
//! A season's shape is a mean of its cycles in which later ones count more. Each of its harmonics
//! is shrunk by how little it stands out from the noise, so a season that is not there does no
//! harm.

use std::cell::RefCell;

use rustfft::FftPlanner;
use rustfft::num_complex::Complex64;

use super::cleaning::mean_step;
use super::{TINY, mean, weights_by};

/// The weight of a cycle over that of the next. Each is tried, and weighed by how well it has
/// predicted.
const DECAYS: [f64; 6] = [1.0, 0.85, 0.7, 0.55, 0.4, 0.2];
/// The same ratio for the errors of those predictions.
const ERROR_DECAY: f64 = 0.85;
/// Neighbouring rows err alike, so a cycle has at most this many independent errors.
const MOST_INDEPENDENT_ERRORS: usize = 24;
/// Factors carry a chance ratio in a trough to the next peak. So the logarithms' mean step, times
/// the range of their seasons, must stay below this.
const MOST_RISK_OF_FACTORS: f64 = 1.0;
/// Noise is averaged over this many harmonics on each side.
const NOISE_REACH: usize = 2;
/// A harmonic is judged mostly by this many on each side, since a few cycles say little of one.
const STRENGTH_REACH: usize = 6;
const OWN_SHARE_OF_STRENGTH: f64 = 0.2;
/// A harmonic with less than this ratio of power to noise is left out.
const LEAST_STRENGTH: f64 = 1.3;
/// A smooth series can mimic a part of any longer season.
pub(crate) const SHORT_SEASON: usize = 60;
/// One cycle of a longer season, such as a year of hours, is mostly the noise of its days.
const LONGEST_SEASON_FROM_ONE_CYCLE: usize = 400;

thread_local!(static PLANNER: RefCell<FftPlanner<f64>> = RefCell::new(FftPlanner::new()));

/// Whether ratios of the values are tame enough to work with.
pub(super) fn is_well_above_zero(values: &[f64]) -> bool {
    let least = 0.01 * mean(values).abs();
    values.iter().all(|&value| value > least)
}

/// The centred mean over one period, carried on to both ends by its slope.
fn trend(values: &[f64], period: usize) -> Vec<f64> {
    let mut totals = vec![0.0];
    for value in values {
        totals.push(totals[totals.len() - 1] + (value - values[0]));
    }
    let half = period / 2;
    let at = |row: usize| {
        let outer = totals[row + half + 1] - totals[row - half];
        let inner = totals[row + half] - totals[row + 1 - half];
        let is_even = period.is_multiple_of(2);
        values[0]
            + if is_even {
                outer.midpoint(inner)
            } else {
                outer
            } / period as f64
    };
    let slope = |from: usize, to: usize| (at(to) - at(from)) / (to - from).max(1) as f64;
    let first = half;
    let last = values.len() - 1 - half;
    let first_slope = slope(first, last.min(first + period));
    let last_slope = slope(first.max(last.saturating_sub(period)), last);
    let anywhere = |row: usize| match row {
        _ if row < first => at(first) - first_slope * (first - row) as f64,
        _ if row > last => at(last) + last_slope * (row - last) as f64,
        _ => at(row),
    };
    (0..values.len()).map(anywhere).collect()
}

/// A weighted mean of the cycles' harmonics, from the first to the highest.
struct Estimate {
    harmonics: Vec<Complex64>,
    /// The variance of each harmonic's estimate.
    noise: Vec<f64>,
    evidence: f64,
}

impl Estimate {
    /// `spectra` has the spectrum of each cycle, oldest first.
    fn new(spectra: &[Complex64], period: usize, decay: f64) -> Self {
        let mut cycles = spectra.chunks(period).map(|own| &own[1..=period / 2]);
        let mut harmonics = cycles.next().unwrap_or_default().to_vec();
        let mut noise = vec![0.0; harmonics.len()];
        let mut weight = 1.0;
        let mut squared_weight = 1.0;
        let mut error = 0.0;
        let mut predictions = 0.0;
        for cycle in cycles {
            let noise_share = 1.0 / (1.0 + squared_weight / (weight * weight));
            weight = weight * decay + 1.0;
            squared_weight = squared_weight * decay * decay + 1.0;
            predictions = predictions * ERROR_DECAY + 1.0;
            error *= ERROR_DECAY;
            for ((harmonic, noise), seen) in harmonics.iter_mut().zip(&mut noise).zip(cycle) {
                let miss = seen - *harmonic;
                error += miss.norm_sqr();
                *noise = *noise * ERROR_DECAY + noise_share * miss.norm_sqr();
                *harmonic += miss / weight;
            }
        }
        let left_in_the_mean = squared_weight / (weight * weight) / predictions;
        let errors = predictions * (period - 1).min(MOST_INDEPENDENT_ERRORS) as f64;
        Self {
            harmonics,
            noise: noise.iter().map(|own| own * left_in_the_mean).collect(),
            evidence: -0.5 * errors * (error + TINY).ln(),
        }
    }
}

fn mean_around(values: &[f64], index: usize, reach: usize) -> f64 {
    mean(&values[index.saturating_sub(reach)..values.len().min(index + reach + 1)])
}

/// The shape of the next cycle, from two or more.
fn shape_from_cycles(values: &[f64], period: usize) -> Vec<f64> {
    let rows = values.iter().zip(trend(values, period));
    let whole_cycles = rows.skip(values.len() % period);
    let mut spectra = Vec::from_iter(whole_cycles.map(|(own, trend)| Complex64::from(own - trend)));
    let forward = PLANNER.with_borrow_mut(|planner| planner.plan_fft_forward(period));
    forward.process(&mut spectra);

    let estimates = DECAYS.map(|decay| Estimate::new(&spectra, period, decay));
    let weights = weights_by(estimates.iter().map(|estimate| estimate.evidence));
    let mut harmonics = vec![Complex64::ZERO; period / 2];
    let mut noise = vec![0.0; period / 2];
    for (estimate, weight) in estimates.iter().zip(weights) {
        for index in 0..period / 2 {
            harmonics[index] += estimate.harmonics[index] * weight;
            noise[index] += estimate.noise[index] * weight;
        }
    }
    let strength_of = |index: usize| {
        harmonics[index].norm_sqr() / (mean_around(&noise, index, NOISE_REACH) + TINY)
    };
    let strengths = Vec::from_iter((0..period / 2).map(strength_of));

    let mut spectrum = vec![Complex64::ZERO; period];
    for (index, harmonic) in harmonics.iter().enumerate() {
        let strength = OWN_SHARE_OF_STRENGTH * strengths[index]
            + (1.0 - OWN_SHARE_OF_STRENGTH) * mean_around(&strengths, index, STRENGTH_REACH);
        let kept = harmonic * (1.0 - LEAST_STRENGTH / strength).max(0.0);
        spectrum[index + 1] = kept;
        spectrum[period - index - 1] = kept.conj();
    }
    let inverse = PLANNER.with_borrow_mut(|planner| planner.plan_fft_inverse(period));
    inverse.process(&mut spectrum);
    spectrum.iter().map(|own| own.re / period as f64).collect()
}

fn variance(values: &[f64]) -> f64 {
    let centre = mean(values);
    let squares = values.iter().map(|value| (value - centre).powi(2));
    squares.sum::<f64>() / (values.len() - 1) as f64
}

/// The share of one lone cycle to take as a season: nearly all, unless it is close to a line.
fn share_of_a_lone_cycle(cycle: &[f64]) -> f64 {
    let rows = cycle.len() as f64;
    let moment = |(row, value): (usize, &f64)| (row as f64 - (rows - 1.0) / 2.0) * value;
    let covariance = cycle.iter().enumerate().map(moment).sum::<f64>() / (rows - 1.0);
    let explained = covariance.powi(2) / (rows * (rows + 1.0) / 12.0 * variance(cycle) + TINY);
    1.0 - explained.min(1.0).powi(4)
}

/// The shape of the next cycle from fewer than two: the last one, shrunk by how badly the rows that
/// are a period apart agree.
fn shape_from_one_cycle(values: &[f64], period: usize) -> Vec<f64> {
    let changes = Vec::from_iter(values[period..].iter().zip(values).map(|(b, a)| b - a));
    let overlap = changes.len() as f64;
    let change = changes.iter().sum::<f64>() / overlap.max(1.0);
    let last_cycle = values[values.len() - period..].iter().enumerate();
    let level = |(row, value): (usize, &f64)| value - change * row as f64 / period as f64;
    let cycle = Vec::from_iter(last_cycle.map(level));
    let share_beside = |noise: f64| {
        // A few changes may agree by chance, and so may a short stretch of a smooth series.
        let doubt = match period {
            ..=SHORT_SEASON => 1.0 + 2.0 / overlap,
            _ => period as f64 / overlap,
        };
        (1.0 - doubt * noise / (variance(&cycle) + TINY)).max(0.0)
    };
    let kept = match changes.len() {
        0 => share_of_a_lone_cycle(&cycle),
        1 | 2 => share_beside(changes.iter().map(|own| own * own).sum::<f64>() / overlap / 2.0),
        _ => share_beside(variance(&changes) / 2.0),
    };
    let centre = mean(&cycle);
    cycle.iter().map(|value| kept * (value - centre)).collect()
}

/// The rows that it takes to show a season.
pub(crate) fn rows_to_show(period: usize) -> usize {
    match period {
        ..=SHORT_SEASON => period,
        _ if period <= LONGEST_SEASON_FROM_ONE_CYCLE => period + period / 4,
        _ => 2 * period,
    }
}

/// The shape of the cycle that follows the values, if they are enough to show it.
fn shape(values: &[f64], period: usize) -> Option<Vec<f64>> {
    if values.len() >= 2 * period {
        return Some(shape_from_cycles(values, period));
    }
    (values.len() >= rows_to_show(period)).then(|| shape_from_one_cycle(values, period))
}

/// A series without its seasons, and how to put them back.
pub(super) struct Adjustment {
    pub adjusted: Vec<f64>,
    /// The shape of each season's next cycle.
    shapes: Vec<Vec<f64>>,
    /// Whether the seasons are factors, whose logarithms the shapes then hold.
    pub is_multiplicative: bool,
}

impl Adjustment {
    /// Takes out seasons that add to the rest, shortest first.
    pub(super) fn additive(values: &[f64], seasons: &[usize]) -> Self {
        let mut adjusted = values.to_vec();
        let mut shapes = Vec::new();
        for &period in seasons {
            let Some(shape) = shape(&adjusted, period) else {
                continue;
            };
            let backwards = adjusted.iter_mut().rev().zip(shape.iter().rev().cycle());
            backwards.for_each(|(value, season)| *value -= season);
            shapes.push(shape);
        }
        Self {
            adjusted,
            shapes,
            is_multiplicative: false,
        }
    }

    /// Takes out seasons that multiply the rest, if the values allow that, and else ones that add.
    pub(super) fn proportional(values: &[f64], seasons: &[usize]) -> Self {
        if seasons.is_empty() || !is_well_above_zero(values) {
            return Self::additive(values, seasons);
        }
        let logarithms = Vec::from_iter(values.iter().map(|value| value.ln()));
        let mut own = Self::additive(&logarithms, seasons);
        let range_of = |shape: &Vec<f64>| {
            let highest = shape.iter().copied().fold(0.0, f64::max);
            highest - shape.iter().copied().fold(0.0, f64::min)
        };
        let range: f64 = own.shapes.iter().map(range_of).sum();
        if range * mean_step(&own.adjusted) > MOST_RISK_OF_FACTORS {
            return Self::additive(values, seasons);
        }
        for ((adjusted, logarithm), value) in own.adjusted.iter_mut().zip(logarithms).zip(values) {
            *adjusted = value * (*adjusted - logarithm).exp();
        }
        own.is_multiplicative = true;
        own
    }

    /// Puts the seasons back into a forecast of the adjusted series.
    pub(super) fn restore(&self, mut forecast: Vec<f64>) -> Vec<f64> {
        for (lead, value) in forecast.iter_mut().enumerate() {
            let season: f64 = self.shapes.iter().map(|own| own[lead % own.len()]).sum();
            if self.is_multiplicative {
                *value *= season.exp();
            } else {
                *value += season;
            }
        }
        forecast
    }
}

/// The values without these seasons.
pub(crate) fn adjusted(values: &[f64], seasons: &[usize]) -> Vec<f64> {
    Adjustment::proportional(values, seasons).adjusted
}
