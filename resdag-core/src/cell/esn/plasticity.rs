//! Intrinsic plasticity (Schrauwen et al. 2008): each unit learns a gain and a shift that make its
//! output Gaussian.

use std::sync::Arc;

use super::leak::Leak;
use super::{Activation, EsnWeights, LeakRate};
use crate::cell::drive::{Batch, Drive};
use crate::kernels::LeakRates;
use crate::{Allowed, Engine, Error, Parameter, Parameters, Result, Team};

const MEAN: Parameter = Parameter::new(
    "plasticity_mean",
    0.0,
    Allowed::Finite,
    "the mean that the units aim for",
);
const DEVIATION: Parameter = Parameter::new(
    "plasticity_deviation",
    0.1,
    Allowed::Positive,
    "the deviation that they aim for",
);
const RATE: Parameter = Parameter::new(
    "plasticity_rate",
    1e-3,
    Allowed::Positive,
    "the size of their steps",
);
const LEAST_GAIN: f64 = 1e-3;
const MOST_GAIN: f64 = 100.0;

/// A tanh ESN that adapts as it runs: `y = tanh(a·(W·h + p) + c)`, followed by the leak.
pub struct Plasticity {
    weights: EsnWeights,
    drive: Drive<f64>,
    leak: Leak<f64>,
    mean: f64,
    variance: f64,
    rate: f64,
    gains: Vec<f64>,
    shifts: Vec<f64>,
    state: Vec<f64>,
    sums: Vec<f64>,
    outputs: Vec<f64>,
}

impl Plasticity {
    /// The options of intrinsic plasticity.
    pub const PARAMETERS: [Parameter; 3] = [MEAN, DEVIATION, RATE];

    /// Starts with gains of 1, no shifts and the zero state.
    ///
    /// # Errors
    /// If tanh units cannot have the wanted mean and deviation, or the weights are inconsistent.
    pub fn new(
        weights: EsnWeights,
        leak_rate: &LeakRate,
        parameters: &Parameters,
        engine: &Engine,
    ) -> Result<Self> {
        weights.validate()?;
        let mean = parameters.get(&MEAN)?;
        let deviation = parameters.get(&DEVIATION)?;
        let units = weights.units();
        if deviation.hypot(mean) >= 1.0 {
            return Err(Error::invalid(
                DEVIATION.name,
                deviation,
                "keep its square and the mean's under 1 together",
            ));
        }
        let [shifts, state, sums, outputs] = [(); 4].map(|()| vec![0.0; units]);
        let drive = Drive::new(&weights, engine);
        let leak = Leak::new(leak_rate, units)?;
        let rate = parameters.get(&RATE)?;
        Ok(Self {
            weights,
            drive,
            leak,
            mean,
            variance: deviation * deviation,
            rate,
            gains: vec![1.0; units],
            shifts,
            state,
            sums,
            outputs,
        })
    }

    /// Sets the state to zero, for a new series.
    pub fn restart(&mut self) {
        self.state.fill(0.0);
    }

    /// Takes one step, and learns from it.
    ///
    /// # Errors
    /// If the input has the wrong width.
    pub fn step(&mut self, input: &[f64]) -> Result<()> {
        Error::check_size("values in the input", self.drive.input_width(), input.len())?;
        let Self {
            drive,
            mean,
            variance,
            rate,
            gains,
            shifts,
            state,
            sums,
            outputs,
            ..
        } = self;
        let batch = Batch {
            lanes: 1,
            team: Team::alone(),
            is_tangent: false,
        };
        drive.sums(batch, state, input, sums);
        (0..sums.len()).for_each(|unit| outputs[unit] = gains[unit] * sums[unit] + shifts[unit]);
        drive.activate(batch, Activation::Tanh, state, outputs);
        for (unit, (&x, &y)) in sums.iter().zip(&*outputs).enumerate() {
            let shift =
                *rate * (*mean - y * (2.0 * *variance + 1.0 - y * y + *mean * y)) / *variance;
            gains[unit] =
                (gains[unit] + *rate / gains[unit] + shift * x).clamp(LEAST_GAIN, MOST_GAIN);
            shifts[unit] += shift;
            state[unit] += (y - state[unit])
                * match self.leak.starting_at(unit) {
                    LeakRates::None => 1.0,
                    LeakRates::Shared(leak) => leak,
                    LeakRates::PerUnit(leaks) => leaks[0],
                };
        }
        Ok(())
    }

    /// The weights of a plain ESN with the gains and shifts multiplied in.
    ///
    /// # Errors
    /// If they are not finite.
    pub fn finish(self) -> Result<EsnWeights> {
        let EsnWeights {
            recurrent,
            feedback,
            driver,
            bias,
        } = &self.weights;
        let gained =
            |matrix: &Arc<crate::Weights>| matrix.with_row_gains(&self.gains).map(Arc::new);
        let bias = bias
            .iter()
            .zip(&self.gains)
            .zip(&self.shifts)
            .map(|((bias, gain), shift)| gain * bias + shift)
            .collect();
        Ok(EsnWeights {
            recurrent: gained(recurrent)?,
            feedback: gained(feedback)?,
            driver: driver.as_ref().map(gained).transpose()?,
            bias,
        })
    }
}
