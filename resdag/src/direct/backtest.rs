//! The members' errors on known rows of a column, from the rows before.

use strum::EnumCount;

use super::{Cleaned, Forecaster, Member, Past, Shares};

/// One in this many rows of each series, at its end, is held out.
pub(crate) const HELD_ONE_IN: usize = 3;
/// Origins are a horizon over this apart, since closer ones err alike.
const ORIGINS_PER_HORIZON: usize = 4;

/// The forecasts from one origin, at the lead times whose truth is known.
pub(crate) struct Backtest {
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
    pub(crate) fn errors_with(&self, shares: &Shares) -> Vec<f64> {
        let mut sums = vec![0.0; self.leads.len()];
        for (errors, share) in self.errors.iter().zip(shares) {
            (sums.iter_mut().zip(errors)).for_each(|(sum, error)| *sum += share * error);
        }
        sums
    }
}

/// One forecast to make of rows that are known.
pub(crate) struct Origin<'a> {
    /// All the known rows, as given and as cleaned.
    known: Past<'a>,
    cleaned: &'a Cleaned,
    /// The rows before the forecast.
    rows: usize,
    /// The rows to the next origin.
    spacing: usize,
    horizon: usize,
}

impl<'a> Origin<'a> {
    /// Up to `wanted` origins in the held-out rows, latest first.
    pub(crate) fn spread(
        known: Past<'a>,
        cleaned: &'a Cleaned,
        horizon: usize,
        wanted: usize,
    ) -> impl Iterator<Item = Self> {
        let end = cleaned.first + cleaned.values.len();
        let held = cleaned.values.len() / HELD_ONE_IN;
        // A few origins must still reach the whole horizon.
        let spacing = horizon.div_ceil(ORIGINS_PER_HORIZON.min(wanted));
        let spacing = spacing.max(horizon.min(held / wanted)).min(held).max(1);
        let back = (spacing..=held).step_by(spacing).take(wanted);
        back.map(move |rows| Self {
            known,
            cleaned,
            rows: end - rows,
            spacing,
            horizon,
        })
    }

    pub(crate) fn backtest(&self, forecaster: &Forecaster) -> Option<Backtest> {
        let (values, truth) = self.known.values.split_at(self.rows);
        let horizon = self.horizon.min(truth.len());
        let past = Past {
            values,
            ..self.known
        };
        let cleaned = forecaster.cleaned(past, horizon)?;
        let forecasts = forecaster.members(&cleaned, horizon, &[1.0; _]);
        let is_scored = |&lead: &usize| {
            !truth[lead].is_nan() && !self.cleaned.outliers.contains(&(self.rows + lead))
        };
        let leads = Vec::from_iter((0..horizon).filter(is_scored));
        let step = self.cleaned.usual_step();
        let errors = forecasts.of_members.map(|forecast| {
            let error = |&lead: &usize| (forecast[lead] - truth[lead]) / step;
            Vec::from_iter(leads.iter().map(error))
        });
        let deviations =
            Vec::from_iter(leads.iter().map(|&lead| forecasts.deviations[lead] / step));
        // The errors of one forecast are neither independent nor all one, and overlap the next's.
        let new_share = self.spacing.min(horizon) as f64 / horizon as f64;
        let is_sound = !leads.is_empty() && errors.iter().flatten().all(|own| own.is_finite());
        is_sound.then(|| Backtest {
            errors,
            deviations,
            evidence: new_share * (leads.len() as f64).sqrt(),
            leads,
            spacing: self.spacing,
        })
    }
}
