//! Direct forecasts, for series with randomness of their own.
//!
//! Feeding back a model of such a series compounds its errors. Here several simple *members* each
//! forecast all lead times from one column's recent rows, and the forecast is their weighted mean.
//! Most members estimate what they need from those rows, so series of any size and length share one
//! model. A fit settles the seasons, the members' shares, one shared readout, and the bands.

mod autoregression;
mod backtest;
mod band;
mod cleaning;
mod drivers;
mod members;
mod readout;
mod seasonal;
mod shift;
mod smoothing;
pub(crate) mod stacking;
mod stored;

pub(crate) use backtest::{Backtest, HELD_ONE_IN, Origin};
pub(crate) use band::{Band, lead_group};
pub(crate) use cleaning::Cleaned;
pub(crate) use drivers::aligned_drivers;
pub use members::Member;
pub(crate) use members::Shares;
pub(crate) use readout::{Frame, SharedReadout};
pub(crate) use seasonal::{SHORT_SEASON, adjusted, rows_to_show};

use crate::plan::Direct;

/// The backtests by which one series of a collection moves the common shares.
const OWN_BACKTESTS: usize = 2;
/// A short series says little of itself, so its backtests count by half at this many rows.
const ROWS_FOR_HALF_TRUST: f64 = 200.0;

/// One column of a series up to a forecast's origin.
#[derive(Clone, Copy)]
pub(crate) struct Past<'a> {
    /// The values, with NaN for those that are missing.
    pub values: &'a [f64],
    /// For each driver, what is known of it when each row is predicted. It goes on past the origin,
    /// and keeps its last value where it ends.
    pub drivers: &'a [Vec<f64>],
}

/// What a fit has settled for one column.
#[derive(Clone)]
pub(crate) struct ColumnModel {
    pub shares: Shares,
    pub band: Band,
}

/// A fitted direct model.
#[derive(Clone)]
pub(crate) struct Forecaster {
    pub spec: Direct,
    pub readout: Option<SharedReadout>,
    pub columns: Vec<ColumnModel>,
}

impl Forecaster {
    /// The rows that follow one column's past. `None` if it has no value at all.
    pub(crate) fn forecast(&self, column: usize, past: Past<'_>, rows: usize) -> Option<Vec<f64>> {
        let cleaned = self.cleaned(past, rows)?;
        let shares = self.shares_for(column, past, &cleaned);
        Some(self.members(&cleaned, rows, &shares).mean(&shares))
    }

    /// A column's shares, which in a collection each series moves as far as its own last rows ask.
    fn shares_for(&self, column: usize, past: Past<'_>, cleaned: &Cleaned) -> Shares {
        let common = &self.columns[column].shares;
        let Some(horizon) = self.spec.own_horizon else {
            return *common;
        };
        let origins = Origin::spread(past, cleaned, horizon, OWN_BACKTESTS);
        let mut backtests = Vec::from_iter(origins.filter_map(|origin| origin.backtest(self)));
        let rows = cleaned.values.len() as f64;
        for backtest in &mut backtests {
            backtest.evidence *= rows / (rows + ROWS_FOR_HALF_TRUST);
        }
        stacking::shares(&Vec::from_iter(&backtests), &stacking::prior_near(common))
    }

    /// Whether any forecast may give the shared readout a share.
    pub(crate) fn needs_readout(&self) -> bool {
        let has_share = |own: &ColumnModel| own.shares[Member::SharedReadout as usize] > 0.0;
        self.spec.own_horizon.is_some() || self.columns.iter().any(has_share)
    }

    /// For each level, the lower and upper edges of the band around `forecast` that should hold
    /// that share of what happens.
    pub(crate) fn bands(
        &self,
        column: usize,
        past: Past<'_>,
        forecast: &[f64],
        levels: &[f64],
    ) -> Option<Vec<[Vec<f64>; 2]>> {
        let outlook = self.members(
            &self.cleaned(past, forecast.len())?,
            forecast.len(),
            &Shares::default(),
        );
        let band = &self.columns[column].band;
        let edge = |level: f64, side: f64| {
            let rows = forecast.iter().zip(&outlook.deviations).enumerate();
            Vec::from_iter(rows.map(|(lead, (value, deviation))| {
                let edge = value + side * deviation * band.half_width(lead, level);
                edge.clamp(outlook.floor.min(*value).max(f64::MIN), f64::MAX)
            }))
        };
        let edges = |&level: &f64| [edge(level, -1.0), edge(level, 1.0)];
        Some(levels.iter().map(edges).collect())
    }
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// Weights that sum to 1, in proportion to the exponentials of the evidence.
fn weights_by(evidence: impl Iterator<Item = f64> + Clone) -> Vec<f64> {
    let most = evidence.clone().fold(f64::MIN, f64::max);
    let weights = Vec::from_iter(evidence.map(|own| (own - most).exp()));
    let total: f64 = weights.iter().sum();
    weights.iter().map(|weight| weight / total).collect()
}

/// A forecast moved towards a rival's, as far as the one-step errors speak for the rival by these
/// log odds. Such errors say little of later rows, so only overwhelming odds count.
fn giving_way(mut forecast: Vec<f64>, rival: &[f64], odds: f64) -> Vec<f64> {
    const ODDS_FOR_HALF: f64 = 7.0;
    const ODDS_PER_UNIT: f64 = 2.0;
    const MOST_GIVEN: f64 = 0.9;
    let given = MOST_GIVEN / (1.0 + ((ODDS_FOR_HALF - odds) / ODDS_PER_UNIT).exp());
    for (value, rival) in forecast.iter_mut().zip(rival) {
        *value += given * (rival - *value);
    }
    forecast
}

/// Stands in for a sum of squares of zero, whose logarithm would not be finite.
const TINY: f64 = 1e-300;
