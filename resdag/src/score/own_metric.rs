//! The user's own measure of a trial.

use std::sync::Arc;

use crate::base::{Code, Series};

type MetricFn = dyn Fn(&Series, &Series) -> f64 + Send + Sync;

/// An error by which a [search](crate::Tuning) ranks its trials. Less is better, and a trial whose
/// error is not finite fails.
///
/// ```
/// let largest_miss = resdag::Metric::new("largest miss", |forecast, truth| {
///     let pairs = forecast.values().iter().zip(truth.values());
///     pairs.map(|(a, b)| (a - b).abs()).fold(0.0, f64::max)
/// });
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Metric {
    name: String,
    function: Code<MetricFn>,
}

impl Metric {
    /// The function gets estimates and their truth, in the data's units and without missing rows.
    /// The `name` tells one metric's [trial log](crate::TrialLog) from another's.
    pub fn new(
        name: &str,
        function: impl Fn(&Series, &Series) -> f64 + Send + Sync + 'static,
    ) -> Self {
        Self {
            name: name.into(),
            function: Code(Arc::new(function)),
        }
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    /// The error of the rows whose truth is complete, if there are any.
    pub(crate) fn of_known_rows(
        &self,
        estimates: &[f64],
        truth: &[f64],
        width: usize,
    ) -> Option<f64> {
        let rows = estimates.chunks_exact(width).zip(truth.chunks_exact(width));
        let known = rows.filter(|(_, truth)| truth.iter().all(|value| !value.is_nan()));
        let (estimates, truth): (Vec<_>, Vec<_>) = known.unzip();
        let estimates = Series::from_rows(&estimates).ok()?;
        Some((self.function)(
            &estimates,
            &Series::from_rows(&truth).ok()?,
        ))
    }
}
