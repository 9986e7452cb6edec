use serde::{Deserialize, Serialize};

use crate::kernels::LeakRates;
use crate::{Error, Real, Result};

/// How much of the activated value replaces the old state in a step, from 0 (none) to 1 (all, the
/// default).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(
    untagged,
    expecting = "a number from 0 to 1, or a list with one for each unit"
)]
pub enum LeakRate {
    /// One rate for all units.
    Shared(f64),
    /// One rate for each unit.
    PerUnit(Vec<f64>),
}

impl Default for LeakRate {
    fn default() -> Self {
        Self::Shared(1.0)
    }
}

impl From<f64> for LeakRate {
    fn from(rate: f64) -> Self {
        Self::Shared(rate)
    }
}

impl From<Vec<f64>> for LeakRate {
    /// A list of one rate is shared by all units.
    fn from(rates: Vec<f64>) -> Self {
        if let [rate] = rates[..] {
            Self::Shared(rate)
        } else {
            Self::PerUnit(rates)
        }
    }
}

impl LeakRate {
    /// The one rate, or the rate of each unit.
    pub fn rates(&self) -> &[f64] {
        match self {
            Self::Shared(rate) => std::slice::from_ref(rate),
            Self::PerUnit(rates) => rates,
        }
    }

    pub(super) fn validate(&self, units: usize) -> Result<()> {
        if let Some(rate) = self
            .rates()
            .iter()
            .find(|rate| !(0.0..=1.0).contains(*rate))
        {
            return Err(Error::invalid("leak_rate", rate, "use a value from 0 to 1"));
        }
        match self.rates().len() {
            count if count == 1 || count == units => Ok(()),
            count => {
                let cure = format!("give one value, or one for each of the {units} units");
                Err(Error::invalid(
                    "leak_rate",
                    format_args!("a list of {count}"),
                    cure,
                ))
            }
        }
    }
}

/// The steps in which the leak alone shrinks a state by a factor of e: −1 / ln(1 − leak_rate).
///
/// ```
/// assert!((resdag_core::cell::relaxation_time(0.1) - 9.4912).abs() < 1e-4);
/// assert_eq!(resdag_core::cell::relaxation_time(1.0), 0.0);
/// assert_eq!(resdag_core::cell::relaxation_time(0.0), f64::INFINITY);
/// ```
pub fn relaxation_time(leak_rate: f64) -> f64 {
    -1.0 / (-leak_rate).ln_1p()
}

/// Checked rates in the cell's precision.
pub(super) struct Leak<T>(Vec<T>);

impl<T: Real> Leak<T> {
    pub(super) fn new(leak_rate: &LeakRate, units: usize) -> Result<Self> {
        leak_rate.validate(units)?;
        let rates = if leak_rate.rates().iter().all(|&rate| rate == 1.0) {
            &[]
        } else {
            leak_rate.rates()
        };
        Ok(Self(rates.iter().map(|&rate| T::narrow(rate)).collect()))
    }

    /// Turns activated values into next states, without the fused kernel.
    pub(super) fn mix(&self, lanes: usize, previous: &[T], values: &mut [T]) {
        let units = values
            .chunks_exact_mut(lanes)
            .zip(previous.chunks_exact(lanes));
        for ((values, previous), &rate) in units.zip(self.0.iter().cycle()) {
            for (value, &previous) in values.iter_mut().zip(previous) {
                *value = previous + rate * (*value - previous);
            }
        }
    }

    pub(super) fn starting_at(&self, unit: usize) -> LeakRates<'_, T> {
        match self.0[..] {
            [] => LeakRates::None,
            [rate] => LeakRates::Shared(rate),
            _ => LeakRates::PerUnit(&self.0[unit..]),
        }
    }
}
