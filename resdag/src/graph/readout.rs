//! A readout's weights as named arrays.

use resdag_core::cell::LinearCell;
use resdag_core::nalgebra::DVector;
use resdag_core::readout::Readout;
use resdag_core::{Arrays, Engine, Weights};

use crate::base::Result;
use crate::noise::Levels;

pub(crate) const WEIGHT: &str = "readout_weight";
pub(crate) const INTERCEPT: &str = "readout_intercept";
/// The array in which a readout keeps its summary of the rows, so that ridge regression can add
/// more.
pub(crate) const ACCUMULATOR: &str = "accumulator";
/// The array from which recursive least squares goes on.
pub(crate) const COVARIANCE: &str = "covariance";

pub(crate) fn readout_arrays(readout: &Readout) -> Result<Arrays> {
    let (features, outputs) = readout.coefficients.shape();
    let weight = Weights::dense(outputs, features, readout.coefficients.as_slice().to_vec())?;
    let intercept = readout.intercept.as_slice().to_vec();
    Ok(Arrays::default()
        .with(WEIGHT, weight)
        .with(INTERCEPT, intercept))
}

/// The deviations of each column's noise and of the model's own error, as smoothing found them.
const MEASUREMENT_NOISE: &str = "measurement_noise";
const MODEL_ERROR: &str = "model_error";

pub(crate) fn with_noise(arrays: Arrays, levels: Levels) -> Arrays {
    let arrays = arrays.with(MEASUREMENT_NOISE, levels.measurement);
    arrays.with(MODEL_ERROR, vec![levels.model])
}

pub(super) fn noise_of(arrays: &Arrays) -> Option<Levels> {
    let measurement = arrays.vector(MEASUREMENT_NOISE).ok()?.to_vec();
    Some(Levels::new(
        measurement,
        *arrays.vector(MODEL_ERROR).ok()?.first()?,
    ))
}

pub(crate) fn readout_of(arrays: &Arrays) -> Result<Readout> {
    Ok(Readout {
        coefficients: arrays.matrix(WEIGHT)?.to_matrix().transpose(),
        intercept: DVector::from_column_slice(arrays.vector(INTERCEPT)?),
    })
}

/// The arrays of a readout that has not been fitted.
pub(super) fn zeros(features: usize, outputs: usize) -> Result<Arrays> {
    let weight = Weights::from_triplets(outputs, features, [])?;
    Ok(Arrays::default()
        .with(WEIGHT, weight)
        .with(INTERCEPT, vec![0.0; outputs]))
}

pub(super) fn cell(
    arrays: &Arrays,
    features: usize,
    outputs: usize,
    engine: &Engine,
) -> Result<LinearCell> {
    let weight = arrays.matrix_of_shape(WEIGHT, outputs, features)?;
    engine.check_memory("a readout", 8.0 * features as f64 * outputs.max(8) as f64)?;
    Ok(LinearCell::new(weight, arrays.vector(INTERCEPT)?, engine)?)
}
