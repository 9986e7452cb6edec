//! Tells a system's path from the noise of its measurements.
//!
//! Each row is taken as the true state plus noise, and each state as the model's prediction plus an
//! error of the model's own. Around a guess at the path that is a linear problem, which a Kalman
//! filter solves in time that is linear in the rows. All values here are scaled.

mod anneal;
mod covariance;
mod filter;
mod floor;
mod linearised;
mod responses;
#[cfg(test)]
mod tests;
mod track;
mod trust;

pub(crate) use anneal::{Refit, anneal, follow};
pub(crate) use filter::Filter;
pub(crate) use floor::WhiteErrors;
pub(crate) use linearised::Linearised;
pub(crate) use track::Track;
pub(crate) use trust::for_a_filter;

/// The standard deviations of the two kinds of noise.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Levels {
    /// That of each column's measurements.
    pub measurement: Vec<f64>,
    /// That of the model's own error in one step.
    pub model: f64,
    /// The share of a step's squared misfit that is added to the variance of its error. It keeps a
    /// path that is still far off from being forced onto the model.
    slack: f64,
}

impl Levels {
    pub(crate) fn new(measurement: Vec<f64>, model: f64) -> Self {
        Self {
            measurement,
            model,
            slack: 0.0,
        }
    }

    /// The variance of a value of which nothing is known. More would be lost in rounding.
    fn unknown(&self) -> f64 {
        1e6 * self
            .measurement
            .iter()
            .copied()
            .fold(self.model, f64::max)
            .powi(2)
    }
}
