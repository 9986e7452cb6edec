//! Linear models of one series' next value, fitted to its own rows and fed back.

use resdag_core::nalgebra::{DMatrix, DVector};

use super::{TINY, mean};

const MOST_LAGS: usize = 32;
const LEAST_ROWS_PER_LAG: usize = 4;
/// The seasonal regression reads this many of the last rows, and as many around each season.
const NEIGHBOURS: usize = 4;
/// Its penalty, as a share of the sum of squared steps.
const PENALTY: f64 = 1e-3;

/// The values that follow, where `next` gives one from all before it.
fn fed_back(values: &[f64], horizon: usize, next: impl Fn(&[f64]) -> f64) -> Vec<f64> {
    let mut all = values.to_vec();
    for _ in 0..horizon {
        all.push(next(&all));
    }
    all.split_off(values.len())
}

/// An autoregression that returns to the mean. Burg's method keeps it stable, and the corrected
/// Akaike criterion chooses its order.
pub(super) struct Reverting {
    centre: f64,
    centred: Vec<f64>,
    /// The weight of each earlier value, latest first.
    weights: Vec<f64>,
}

impl Reverting {
    pub(super) fn new(values: &[f64]) -> Self {
        let centre = mean(values);
        let centred = Vec::from_iter(values.iter().map(|value| value - centre));
        let rows = values.len() as f64;
        let mut forward = DVector::from_column_slice(&centred);
        let mut backward = forward.clone();
        let mut weights = Vec::new();
        let mut best = Vec::new();
        let mut log_variance = 0.0;
        let mut least_criterion = 0.0;
        for order in 1..=MOST_LAGS.min(values.len() / LEAST_ROWS_PER_LAG) {
            let mut later = forward.rows_range_mut(order..);
            let mut earlier = backward.rows_range_mut(..values.len() - order);
            let power = later.norm_squared() + earlier.norm_squared() + TINY;
            let reflection = 2.0 * later.dot(&earlier) / power;
            for (later, earlier) in later.as_mut_slice().iter_mut().zip(earlier.as_mut_slice()) {
                let was = *later;
                *later -= reflection * *earlier;
                *earlier -= reflection * was;
            }
            let mirrored = weights.iter().zip(weights.iter().rev());
            weights = Vec::from_iter(mirrored.map(|(own, mirror)| own - reflection * mirror));
            weights.push(reflection);

            log_variance += (1.0 - reflection * reflection).max(TINY).ln();
            let lags = order as f64;
            let criterion = rows * log_variance + 2.0 * lags * rows / (rows - lags - 2.0);
            if criterion < least_criterion {
                least_criterion = criterion;
                best.clone_from(&weights);
            }
        }
        Self {
            centre,
            centred,
            weights: best,
        }
    }

    fn next(&self, centred: &[f64]) -> f64 {
        centred
            .iter()
            .rev()
            .zip(&self.weights)
            .map(|(a, b)| a * b)
            .sum()
    }

    pub(super) fn forecast(&self, horizon: usize) -> Vec<f64> {
        let forecast = fed_back(&self.centred, horizon, |all| self.next(all));
        forecast.iter().map(|value| value + self.centre).collect()
    }

    /// The log evidence by Schwarz's criterion, where each row's squared error has this weight.
    pub(super) fn evidence(&self, row_weights: &[f64]) -> f64 {
        let rows = self.centred.len() as f64;
        let error = |row: usize| self.centred[row] - self.next(&self.centred[..row]);
        let each = row_weights.iter().enumerate();
        let squares: f64 = each.map(|(row, weight)| weight * error(row).powi(2)).sum();
        -0.5 * ((rows - 1.0) * (squares + TINY).ln() + (self.weights.len() + 1) as f64 * rows.ln())
    }
}

/// The lags after the first that these rows can support: the nearest, and those around each season
/// and around two cycles of the shortest.
fn seasonal_lags(rows: usize, seasons: &[usize]) -> Vec<usize> {
    let mut periods = Vec::from_iter(seasons.first().map(|shortest| 2 * shortest));
    periods.extend(seasons);
    periods.sort_unstable();
    let mut lags = Vec::from_iter(2..=NEIGHBOURS);
    for period in periods {
        let around = (period - 1..).take(NEIGHBOURS);
        let longest = lags[lags.len() - 1];
        let new = Vec::from_iter(around.filter(|&lag| lag > longest));
        let needed = (LEAST_ROWS_PER_LAG * (lags.len() + new.len())).max(period);
        if rows >= period + NEIGHBOURS + needed {
            lags.extend(new);
        }
    }
    lags
}

/// A forecast from the last rows and those a season ago, all measured from the last value. `None`
/// if the rows are too few, or the forecast runs away.
pub(super) fn on_seasonal_taps(
    values: &[f64],
    seasons: &[usize],
    horizon: usize,
) -> Option<Vec<f64>> {
    let lags = seasonal_lags(values.len(), seasons);
    let longest = lags[lags.len() - 1];
    let rows = values.len().checked_sub(longest)?;
    if rows < LEAST_ROWS_PER_LAG * lags.len() {
        return None;
    }
    let change = |row: usize, lag: usize| values[longest + row - lag] - values[longest + row - 1];
    let taps = DMatrix::from_fn(rows, lags.len(), |row, tap| change(row, lags[tap]));
    let steps = DVector::from_fn(rows, |row, _| change(row, 0));
    let penalty = DMatrix::identity(lags.len(), lags.len()) * PENALTY * steps.norm_squared();
    let factor = (taps.tr_mul(&taps) + penalty).cholesky()?;
    let weights = factor.solve(&taps.tr_mul(&steps));
    let next = |all: &[f64]| {
        let last = all[all.len() - 1];
        let changes = lags.iter().map(|lag| all[all.len() - lag] - last);
        last + changes.zip(&weights).map(|(a, b)| a * b).sum::<f64>()
    };
    let forecast = fed_back(values, horizon, next);

    let low = values.iter().copied().fold(f64::MAX, f64::min);
    let high = values.iter().copied().fold(f64::MIN, f64::max);
    let is_near = |(lead, value): (usize, &f64)| {
        let room = (high - low) * (1.0 + 2.0 * lead as f64 / values.len() as f64);
        (low - room..=high + room).contains(value)
    };
    forecast.iter().enumerate().all(is_near).then_some(forecast)
}
