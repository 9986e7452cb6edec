//! The members' errors on the last rows of each series, from the rows before.

use resdag_core::Engine;
use strum::EnumCount;

use super::{Sample, first_held};
use crate::direct::{Cleaned, Forecaster, Member, Shares};

/// The forecasts that are made in all, unless there are more series.
const BUDGET: usize = 6_000;
/// One series is forecast until about this many rows are, within these numbers of origins.
const ROWS_OF_ONE_SERIES: usize = 768;
const ORIGINS_OF_ONE_SERIES: [usize; 2] = [16, 96];
/// Origins are a horizon over this apart, since closer ones err alike.
const ORIGINS_PER_HORIZON: usize = 4;

/// The forecasts from one origin, at the lead times whose truth is known.
pub(super) struct Backtest {
    pub column: usize,
    pub leads: Vec<usize>,
    /// Each member's errors, in the series' usual steps.
    pub errors: [Vec<f64>; Member::COUNT],
    /// The deviation that smoothing expected of each error, in the same units.
    pub deviations: Vec<f64>,
    /// How many independent errors it is worth.
    pub evidence: f64,
    /// The rows to the next origin.
    pub spacing: usize,
}

impl Backtest {
    /// The errors of the members' weighted mean.
    pub(super) fn errors_with(&self, shares: &Shares) -> Vec<f64> {
        let mut sums = vec![0.0; self.leads.len()];
        for (errors, share) in self.errors.iter().zip(shares) {
            (sums.iter_mut().zip(errors)).for_each(|(sum, error)| *sum += share * error);
        }
        sums
    }
}

/// One forecast to make.
struct Origin<'a> {
    sample: &'a Sample,
    cleaned: &'a Cleaned,
    /// The rows before it.
    rows: usize,
    /// The rows to the next origin.
    spacing: usize,
}

impl Origin<'_> {
    fn backtest(&self, forecaster: &Forecaster, horizon: usize) -> Option<Backtest> {
        let truth = &self.sample.values[self.rows..];
        let horizon = horizon.min(truth.len());
        let past = self.sample.before(self.rows);
        let forecasts = forecaster.members(past, horizon, &[1.0; _])?;
        let is_scored = |&lead: &usize| {
            !truth[lead].is_nan() && !self.cleaned.outliers.contains(&(self.rows + lead))
        };
        let leads = Vec::from_iter((0..horizon).filter(is_scored));
        let step = self.cleaned.usual_step();
        let errors = forecasts.of_members.map(|forecast| {
            Vec::from_iter(
                leads
                    .iter()
                    .map(|&lead| (forecast[lead] - truth[lead]) / step),
            )
        });
        let deviations =
            Vec::from_iter(leads.iter().map(|&lead| forecasts.deviations[lead] / step));
        // The errors of one forecast are neither independent nor all one, and overlap the next's.
        let new_share = self.spacing.min(horizon) as f64 / horizon as f64;
        let is_sound = !leads.is_empty() && errors.iter().flatten().all(|own| own.is_finite());
        is_sound.then(|| Backtest {
            column: self.sample.column,
            errors,
            deviations,
            evidence: new_share * (leads.len() as f64).sqrt(),
            leads,
            spacing: self.spacing,
        })
    }
}

/// The backtests of each sample in turn, latest first.
pub(super) fn run(
    forecaster: &Forecaster,
    samples: &[Sample],
    cleaned: &[Cleaned],
    horizon: usize,
    engine: &Engine,
) -> Vec<Backtest> {
    let [least, most] = ORIGINS_OF_ONE_SERIES;
    let wanted = (ROWS_OF_ONE_SERIES / horizon).clamp(least, most);
    let wanted = wanted.min(BUDGET / samples.len()).max(1);
    let mut origins = Vec::new();
    for (sample, cleaned) in samples.iter().zip(cleaned) {
        let end = cleaned.first + cleaned.values.len();
        let held = cleaned.values.len() - first_held(cleaned.values.len());
        // A few origins must still reach the whole horizon.
        let spacing = horizon.div_ceil(ORIGINS_PER_HORIZON.min(wanted));
        let spacing = spacing.max(horizon.min(held / wanted)).min(held).max(1);
        let back = (spacing..=held).step_by(spacing).take(wanted);
        origins.extend(back.map(|rows| Origin {
            sample,
            cleaned,
            rows: end - rows,
            spacing,
        }));
    }
    let backtests = engine.map(origins, |origin, _| origin.backtest(forecaster, horizon));
    backtests.into_iter().flatten().collect()
}
