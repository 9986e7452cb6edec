//! Direct forecasts, for series with randomness of their own.
//!
//! Feeding back a model of such a series compounds its errors. Here several simple *members* each
//! forecast all lead times from one column's recent rows, and the forecast is their weighted mean.
//! Most members estimate what they need from those rows, so series of any size and length share one
//! model. A fit settles the seasons, the members' shares, one shared readout, and the bands.

mod autoregression;
mod band;
mod cleaning;
mod drivers;
mod members;
mod readout;
mod seasonal;
mod shift;
mod smoothing;
mod stored;

pub(crate) use band::{Band, lead_group};
pub(crate) use cleaning::Cleaned;
pub(crate) use drivers::aligned_drivers;
pub use members::Member;
pub(crate) use members::Shares;
pub(crate) use readout::{Frame, SharedReadout};
pub(crate) use seasonal::{SHORT_SEASON, adjusted, rows_to_show};

use crate::plan::Direct;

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
        let shares = &self.columns[column].shares;
        Some(self.members(past, rows, shares)?.mean(shares))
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
        let outlook = self.members(past, forecast.len(), &Shares::default())?;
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

/// Stands in for a sum of squares of zero, whose logarithm would not be finite.
const TINY: f64 = 1e-300;
