//! How good a forecast is. Errors are measured in each column's standard deviation over the truth
//! (population form; 1 for a constant column).
//!
//! ```
//! use resdag::{Series, metrics};
//!
//! let truth = Series::from(vec![1.0, -1.0, 1.0, -1.0]);
//! let forecast = Series::from(vec![1.0, -1.0, 1.0, 0.0]);
//! assert!((metrics::nrmse(&forecast, &truth)? - 0.5).abs() < 1e-12);
//! assert_eq!(metrics::valid_steps(&forecast, &truth, 0.3)?, 3);
//! # Ok::<(), resdag::Error>(())
//! ```

use resdag_core::Error;

use crate::base::{Result, Series};
use crate::data::{ScalerKind, Scaling};

/// The usual error up to which a forecast counts as valid, in standard deviations.
pub const VALID_ERROR: f64 = 0.3;

/// The number of rows before the first whose error reaches `threshold`. This is the one definition
/// of valid steps. A row without a truth, whose error is `None`, neither counts nor ends the count.
pub(crate) fn count_valid_steps(
    errors: impl Iterator<Item = Option<f64>>,
    threshold: f64,
) -> usize {
    errors
        .flatten()
        .take_while(|&error| error < threshold)
        .count()
}

/// An error, or `None` where NaN marks it as one that could not be measured.
pub(crate) fn measured(error: f64) -> Option<f64> {
    (!error.is_nan()).then_some(error)
}

/// The root mean square of the values that are not NaN, or NaN if there are none.
pub(crate) fn root_mean_square(values: impl Iterator<Item = f64>) -> f64 {
    let known = values.filter(|value| !value.is_nan());
    let (count, squares) = known.fold((0.0, 0.0), |(count, squares), value| {
        (count + 1.0, squares + value * value)
    });
    f64::sqrt(squares / count)
}

/// For each row, the root of the mean over columns of the squared normalised error. Columns are
/// paired in order.
///
/// # Errors
/// If the shapes differ, or the truth is not finite.
pub fn row_errors(forecast: &Series, truth: &Series) -> Result<Vec<f64>> {
    Error::check_size("columns of the forecast", truth.width(), forecast.width())?;
    Error::check_size("rows of the forecast", truth.len(), forecast.len())?;
    Error::check_finite("the truth", truth.values())?;
    let deviation = |column| {
        let is_constant = truth
            .column(column)
            .all(|value| value == truth.values()[column]);
        let sample = Scaling::fit(ScalerKind::Standard, truth.column(column)).scale;
        if is_constant {
            1.0
        } else {
            sample * (1.0 - 1.0 / truth.len() as f64).sqrt()
        }
    };
    let deviations: Vec<f64> = (0..truth.width()).map(deviation).collect();
    let error = |(forecast, truth): (&[f64], &[f64])| {
        let squares = forecast
            .iter()
            .zip(truth)
            .zip(&deviations)
            .map(|((a, b), deviation)| ((a - b) / deviation).powi(2));
        (squares.sum::<f64>() / deviations.len() as f64).sqrt()
    };
    Ok(forecast.rows().zip(truth.rows()).map(error).collect())
}

/// The normalised root-mean-square error. Forecasting the truth's mean scores 1.
///
/// # Errors
/// As [`row_errors`], or if there are no rows.
pub fn nrmse(forecast: &Series, truth: &Series) -> Result<f64> {
    let errors = row_errors(forecast, truth)?;
    Error::check_positive("the number of rows", errors.len())?;
    Ok((errors.iter().map(|error| error * error).sum::<f64>() / errors.len() as f64).sqrt())
}

/// The number of leading rows whose error is below `threshold`, for which 0.3 is usual.
///
/// # Errors
/// As [`row_errors`], or if `threshold` is negative.
pub fn valid_steps(forecast: &Series, truth: &Series, threshold: f64) -> Result<usize> {
    Error::check_non_negative("threshold", threshold)?;
    let errors = row_errors(forecast, truth)?;
    Ok(count_valid_steps(errors.into_iter().map(Some), threshold))
}

/// [`valid_steps`] in units of time, where a row lasts `dt`. Times the largest Lyapunov exponent,
/// it is in Lyapunov times.
///
/// # Errors
/// As [`valid_steps`], or if `dt` is negative.
pub fn valid_time(forecast: &Series, truth: &Series, threshold: f64, dt: f64) -> Result<f64> {
    Error::check_non_negative("dt", dt)?;
    Ok(valid_steps(forecast, truth, threshold)? as f64 * dt)
}
