//! Exponential smoothing without an optimiser.
//!
//! A bank of filters covers the rates and the kinds of trend, and their forecasts are averaged by
//! their evidence. So the forecast moves smoothly with the data, where a single best filter would
//! jump. `augurs` does not serve: it picks one model, and has no seasonal ones.

use resdag_core::{Smoother, SmootherRuns, run_smoothers};

use super::{TINY, giving_way, mean, weights_by};

/// How much of an error moves the level.
const RATES: [f64; 12] = [
    0.0, 0.02, 0.05, 0.1, 0.16, 0.24, 0.34, 0.46, 0.6, 0.75, 0.88, 1.0,
];

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Trend {
    /// How much of the level's move goes to the slope.
    rate: f64,
    /// The share of the slope that lasts to the next row.
    damping: f64,
}

impl Trend {
    fn lasts(self) -> bool {
        self.damping >= 1.0
    }
}

const fn trend(rate: f64, damping: f64) -> Trend {
    Trend { rate, damping }
}

const FLAT: Trend = trend(0.0, 0.0);
/// A slope that is constant, or changes slowly, and never dies away.
const DRIFTS: [Trend; 2] = [trend(0.0, 1.0), trend(0.02, 1.0)];
const DAMPED: [Trend; 4] = [
    trend(0.05, 0.98),
    trend(0.2, 0.98),
    trend(0.1, 0.8),
    trend(0.4, 0.8),
];
/// The logarithms of the factors by which a slope may have grown over all the rows. It is forecast
/// to grow no further.
const GROWTHS: [f64; 3] = [0.5, 1.0, 2.0];
const LEAST_ROWS_FOR_GROWTH: usize = 150;
/// Fewer rows cannot tell a slope from noise.
const LEAST_ROWS_FOR_A_TREND: usize = 4;
/// A sum of squares loses about this share of itself to rounding.
const ROUNDING: f64 = 1e-14;

/// A filter after the last row.
struct Filter {
    rate: f64,
    trend: Trend,
    level: f64,
    slope: f64,
    /// The variance of the next row's error.
    variance: f64,
    evidence: f64,
}

impl Filter {
    /// The filter from the first level and slope that suit it best. Its errors are linear in those
    /// two, so its runs on zeros give them by least squares.
    fn from_best_start(rate: f64, trend: Trend, runs: SmootherRuns, rows: f64) -> Self {
        let [yy, yl, ys, ll, ls, ss] = runs.products;
        // A flat filter's slope has no effect, and stays zero.
        let ss = if trend == FLAT { 1.0 } else { ss };
        let determinant = ll * ss - ls * ls;
        let level = (ys * ls - yl * ss) / determinant;
        let slope = (yl * ls - ys * ll) / determinant;
        let squares = (yy + level * yl + slope * ys).max(ROUNDING * yy).max(TINY);
        let estimated = if trend == FLAT { 1.0 } else { 2.0 };
        let from_start =
            |[own, of_level, of_slope]: [f64; 3]| own + level * of_level + slope * of_slope;
        Self {
            rate,
            trend,
            level: from_start(runs.levels),
            slope: from_start(runs.slopes),
            variance: squares / (rows - estimated).max(1.0),
            evidence: -0.5 * ((rows - 1.0) * squares.ln() + determinant.ln()),
        }
    }
}

/// A filter for each trend at each rate, after these values.
fn run(values: &[f64], weights: &[f64], trends: &[Trend]) -> Vec<Filter> {
    let kinds = trends
        .iter()
        .flat_map(|&trend| RATES.map(|rate| (rate, trend)));
    let smoothers = Vec::from_iter(kinds.clone().map(|(rate, trend)| Smoother {
        level_rate: rate,
        slope_rate: rate * trend.rate,
        damping: trend.damping,
    }));
    let rows = values.len() as f64;
    kinds
        .zip(run_smoothers(&smoothers, values, weights))
        .map(|((rate, trend), runs)| Filter::from_best_start(rate, trend, runs, rows))
        .collect()
}

/// The weight of each row's squared error, with a mean of 1. Later rows count more, and where all
/// values are positive, errors are taken to grow with the level.
struct RowWeights {
    weights: Vec<f64>,
    /// The next row's variance over the weighted mean of the squared errors.
    next_variance: f64,
}

impl RowWeights {
    fn new(values: &[f64]) -> Self {
        const LEVEL_RATE: f64 = 0.3;
        let is_positive = super::seasonal::is_well_above_zero(values);
        let growth = (1.0 / values.len() as f64).exp();
        let mut level = if is_positive { values[0] } else { 1.0 };
        let mut recency = 1.0;
        let mut total_recency = 0.0;
        let mut weights = Vec::with_capacity(values.len());
        for value in values {
            if is_positive {
                level += LEVEL_RATE * (value - level);
            }
            weights.push(recency / level);
            total_recency += recency;
            recency *= growth;
        }
        let usual = mean(&weights);
        weights.iter_mut().for_each(|weight| *weight /= usual);
        Self {
            weights,
            next_variance: usual * level * values.len() as f64 / total_recency,
        }
    }
}

/// All the filters, after one series without seasons or gaps.
pub(super) struct Bank<'a> {
    values: &'a [f64],
    filters: Vec<Filter>,
    /// The weight that each row's squared error has in the evidence.
    pub row_weights: Vec<f64>,
}

impl<'a> Bank<'a> {
    pub(super) fn new(values: &'a [f64]) -> Self {
        let rows = RowWeights::new(values);
        let mut trends = vec![FLAT];
        if values.len() >= LEAST_ROWS_FOR_A_TREND {
            trends.extend(DRIFTS);
            trends.extend(DAMPED);
        }
        if values.len() >= LEAST_ROWS_FOR_GROWTH {
            let rows = values.len() as f64;
            trends.extend(GROWTHS.map(|growth| trend(0.0, (growth / rows).exp())));
        }
        let mut filters = run(values, &rows.weights, &trends);
        for filter in &mut filters {
            filter.variance *= rows.next_variance;
        }
        Self {
            values,
            filters,
            row_weights: rows.weights,
        }
    }

    /// The log evidence for the best filter of the wanted trends.
    pub(super) fn evidence(&self, is_wanted: fn(Trend) -> bool) -> f64 {
        let wanted = self.filters.iter().filter(|own| is_wanted(own.trend));
        wanted.map(|own| own.evidence).fold(f64::MIN, f64::max)
    }

    /// The filters of the wanted trends that have any weight worth the work, with those weights.
    fn weighted(&self, is_wanted: fn(Trend) -> bool) -> Vec<(&Filter, f64)> {
        let has_trends = self.filters.len() > RATES.len();
        let wanted = (self.filters.iter()).filter(|own| !has_trends || is_wanted(own.trend));
        let weights = weights_by(wanted.clone().map(|filter| filter.evidence));
        let all = wanted.zip(weights);
        all.filter(|&(_, weight)| weight > f64::EPSILON).collect()
    }

    fn forecast(&self, is_wanted: fn(Trend) -> bool, horizon: usize) -> Vec<f64> {
        // Summing changes from the last value keeps a constant series exact.
        let last = self.values[self.values.len() - 1];
        let mut changes = vec![0.0; horizon];
        for (filter, weight) in self.weighted(is_wanted) {
            let mut level = filter.level - last;
            let mut slope = filter.slope;
            for change in &mut changes {
                slope *= filter.trend.damping.min(1.0);
                level += slope;
                *change += weight * level;
            }
        }
        changes.iter().map(|change| last + change).collect()
    }

    pub(super) fn any_trend(&self, horizon: usize) -> Vec<f64> {
        self.forecast(|_| true, horizon)
    }

    /// A straight forecast whose slope, after as many rows again as were seen, goes on only as far
    /// as the evidence is for a lasting slope. Far enough ahead, a slope by chance would be absurd.
    fn tempered(&self, mut forecast: Vec<f64>) -> Vec<f64> {
        if let Some([start, later @ ..]) = forecast.get_mut(self.values.len() - 1..) {
            let filters = self.weighted(|_| true).into_iter();
            let belief: f64 = filters
                .filter(|own| own.0.trend.lasts())
                .map(|own| own.1)
                .sum();
            later
                .iter_mut()
                .for_each(|value| *value = *start + belief * (*value - *start));
        }
        forecast
    }

    pub(super) fn drift(&self, horizon: usize) -> Vec<f64> {
        self.tempered(self.forecast(Trend::lasts, horizon))
    }

    pub(super) fn damped(&self, horizon: usize) -> Vec<f64> {
        let is_damped = |trend| DAMPED.contains(&trend);
        self.unless_refuted(self.forecast(is_damped, horizon), is_damped)
    }

    /// The Theta method: flat smoothing, plus half the slope of the line through all rows (Hyndman
    /// and Billah 2003).
    pub(super) fn theta(&self, horizon: usize) -> Vec<f64> {
        let mut forecast = self.forecast(|trend| trend == FLAT, horizon);
        if self.values.len() < LEAST_ROWS_FOR_A_TREND {
            return forecast;
        }
        let rows = self.values.len() as f64;
        let flat = self.weighted(|trend| trend == FLAT);
        let rate: f64 = flat.iter().map(|(own, weight)| own.rate * weight).sum();
        let rate = rate.max(1e-3);
        let rows_behind = (1.0 - (1.0 - rate).powf(rows)) / rate;
        let moments = (self.values.iter().enumerate())
            .map(|(row, value)| (row as f64 - (rows - 1.0) / 2.0) * (value - self.values[0]));
        let slope = moments.sum::<f64>() / (rows * (rows * rows - 1.0) / 12.0);
        for (lead, value) in forecast.iter_mut().enumerate() {
            *value += slope / 2.0 * (lead as f64 + rows_behind);
        }
        self.unless_refuted(self.tempered(forecast), |trend| trend == FLAT)
    }

    /// The forecast of some trends, unless the rows rule those out.
    fn unless_refuted(&self, forecast: Vec<f64>, is_own: fn(Trend) -> bool) -> Vec<f64> {
        let rival = self.any_trend(forecast.len());
        giving_way(
            forecast,
            &rival,
            self.evidence(|_| true) - self.evidence(is_own),
        )
    }

    /// The standard deviation of the error at each lead time: the filters' own, and that of the
    /// slope that the rows cannot settle.
    pub(super) fn deviations(&self, horizon: usize) -> Vec<f64> {
        let rows = self.values.len() as f64;
        let mut variances = vec![0.0; horizon];
        for (filter, weight) in self.weighted(|_| true) {
            let mut growth = 1.0;
            let mut slope_reach = 0.0;
            for (lead, variance) in variances.iter_mut().enumerate() {
                let unsettled = (filter.rate * lead as f64).powi(2) / rows;
                *variance += weight * filter.variance * (growth + unsettled);
                slope_reach = filter.trend.damping.min(1.0) * (slope_reach + 1.0);
                growth += (filter.rate * (1.0 + filter.trend.rate * slope_reach)).powi(2);
            }
        }
        variances.into_iter().map(f64::sqrt).collect()
    }
}
