//! The forecasts that a direct model averages.

use strum::{EnumCount, VariantArray};

use super::seasonal::Adjustment;
use super::smoothing::Bank;
use super::{Cleaned, Forecaster, Past, autoregression, giving_way, mean};

/// Smoothing has forgotten all rows before this many.
const SMOOTHED_ROWS: usize = 1_024;

/// One of the forecasts that a direct model averages. Model files list them in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, EnumCount, VariantArray)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Member {
    /// Exponential smoothing, with half the slope of the line through all rows.
    Theta,
    /// Exponential smoothing with a lasting slope.
    Drift,
    /// Exponential smoothing with a slope that changes, and dies away.
    Damped,
    /// Exponential smoothing with any of those slopes or none, by their evidence.
    Smoothing,
    /// The same, with seasons that add to the level even where they could multiply it.
    AdditiveSmoothing,
    /// A regression on the last rows and those a season ago.
    SeasonalTaps,
    /// An autoregression that returns to the mean.
    Autoregression,
    /// The last cycle of the shortest season again, or without one, the last value.
    LastSeason,
    /// The mean, with the seasons.
    Mean,
    /// A readout for each lead time, fitted to all series and columns together.
    SharedReadout,
}

/// Each member's share of a forecast.
pub(crate) type Shares = [f64; Member::COUNT];

/// What the members say of the rows after one origin, in the column's own units.
pub(crate) struct Forecasts {
    /// Each member's forecast, which is empty unless it was wanted.
    pub of_members: [Vec<f64>; Member::COUNT],
    /// The standard deviation that smoothing expects of the error at each lead time.
    pub deviations: Vec<f64>,
    /// The least that a value can be.
    pub(super) floor: f64,
}

impl Forecasts {
    pub(crate) fn mean(&self, shares: &Shares) -> Vec<f64> {
        let members = || {
            self.of_members
                .iter()
                .zip(shares)
                .filter(|own| *own.1 > 0.0)
        };
        let at = |lead: usize| {
            // Summing differences from one member gives exactly the value that all agree on.
            let base = members().next().map_or(0.0, |(first, _)| first[lead]);
            let differences = members().map(|(own, share)| share * (own[lead] - base));
            (base + differences.sum::<f64>()).clamp(self.floor, f64::INFINITY)
        };
        (0..self.deviations.len()).map(at).collect()
    }
}

fn last_rows(values: &[f64]) -> &[f64] {
    &values[values.len().saturating_sub(SMOOTHED_ROWS)..]
}

impl Forecaster {
    pub(crate) fn cleaned(&self, past: Past<'_>, horizon: usize) -> Option<Cleaned> {
        Cleaned::new(past, &self.spec.seasons, self.spec.window(), horizon)
    }

    /// The forecasts of the members that have a share. One that the rows do not suffice for gives
    /// that of smoothing.
    pub(super) fn members(&self, cleaned: &Cleaned, horizon: usize, shares: &Shares) -> Forecasts {
        let values = &cleaned.values[..];
        let seasons = &self.spec.seasons;
        let leads = cleaned.unknown_rows + horizon;
        let adjustment = Adjustment::proportional(values, seasons);
        let adjusted = last_rows(&adjustment.adjusted);
        let bank = Bank::new(adjusted);
        let reverting = autoregression::Reverting::new(adjusted);
        let cycle = reverting.forecast(leads);
        let odds_of_cycle = reverting.evidence(&bank.row_weights) - bank.evidence(|_| true);
        let seasonal = |forecast| Some(adjustment.restore(forecast));
        // Smoothing cannot follow a cycle without a fixed period, or a pull to the mean.
        let smoothed = |forecast| adjustment.restore(giving_way(forecast, &cycle, odds_of_cycle));
        let forecast_of = |member: Member| match member {
            Member::Theta => Some(smoothed(bank.theta(leads))),
            Member::Drift => Some(smoothed(bank.drift(leads))),
            Member::Damped => Some(smoothed(bank.damped(leads))),
            Member::Smoothing => None,
            Member::AdditiveSmoothing => adjustment.is_multiplicative.then(|| {
                let additive = Adjustment::additive(values, seasons);
                additive.restore(Bank::new(last_rows(&additive.adjusted)).any_trend(leads))
            }),
            Member::SeasonalTaps => autoregression::on_seasonal_taps(values, seasons, leads),
            Member::Autoregression => seasonal(cycle.clone()),
            Member::LastSeason => {
                let period = seasons.first().filter(|&&own| own <= values.len());
                let cycle = &values[values.len() - period.unwrap_or(&1)..];
                Some(cycle.iter().copied().cycle().take(leads).collect())
            }
            Member::Mean => seasonal(vec![mean(adjusted); leads]),
            Member::SharedReadout => self.readout.as_ref()?.forecast(values, leads),
        };

        let floor = if self.spec.keeps_sign && !cleaned.has_negatives {
            0.0
        } else {
            f64::NEG_INFINITY
        };
        let smoothing = smoothed(bank.any_trend(leads));
        let of_members = std::array::from_fn(|index| {
            if shares[index] == 0.0 {
                return Vec::new();
            }
            let forecast = forecast_of(Member::VARIANTS[index]);
            let forecast = &forecast.as_ref().unwrap_or(&smoothing)[cleaned.unknown_rows..];
            let in_own_units = |(lead, value): (usize, &f64)| {
                let effect = cleaned.coming_effect.get(lead).unwrap_or(&0.0);
                (cleaned.unit * (value + effect)).clamp(floor, f64::INFINITY)
            };
            forecast.iter().enumerate().map(in_own_units).collect()
        });

        let mut deviations = bank.deviations(leads);
        if adjustment.is_multiplicative {
            deviations = adjustment.restore(deviations);
        }
        // Rows that have never varied may yet do so, the more likely the fewer they are.
        let has_varied = values.iter().any(|&value| value != values[0]);
        let size = if values[0] == 0.0 {
            1.0
        } else {
            cleaned.unit * values[0].abs()
        };
        let in_own_units = |deviation: &f64| match has_varied {
            true => cleaned.unit * deviation.max(1e-12),
            false => size / (values.len() + 1) as f64,
        };
        Forecasts {
            of_members,
            deviations: (deviations[cleaned.unknown_rows..].iter().map(in_own_units)).collect(),
            floor,
        }
    }
}
