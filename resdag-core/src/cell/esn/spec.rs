//! The options of an echo state network, and the weights drawn from them.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Activation, InputWeights, LeakRate};
use crate::cell::InputWidths;
use crate::random::Stream;
use crate::{Arrays, Engine, Error, Result, Topology, Warning, Weights, spectral};

/// The options of an [`EsnCell`](super::EsnCell).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EsnSpec {
    /// The size of the reservoir.
    pub units: usize,
    /// The shape of the recurrent matrix. Default dense.
    pub topology: Topology,
    /// The radius that the recurrent matrix is rescaled to. Default none: it stays as drawn.
    pub spectral_radius: Option<f64>,
    /// Default 1.
    pub leak_rate: LeakRate,
    /// Feedback and driver weights are drawn from U(−s, s). Default 1.
    pub input_scaling: f64,
    /// The bias is drawn from U(−β, β); 0 gives none. Default 1.
    pub bias_scaling: f64,
    /// Default tanh.
    pub activation: Activation,
    /// Default uniform.
    #[serde(default)]
    pub input_weights: InputWeights,
    /// The share of units that each input reaches, if the input weights are sparse. Default none,
    /// which is 0.1.
    #[serde(default)]
    pub input_density: Option<f64>,
}

impl EsnSpec {
    /// A bare cell: dense U(−1, 1) weights, unscaled, with no leak.
    pub fn new(units: usize) -> Self {
        Self {
            units,
            topology: Topology::Dense,
            spectral_radius: None,
            leak_rate: LeakRate::default(),
            input_scaling: 1.0,
            bias_scaling: 1.0,
            activation: Activation::default(),
            input_weights: InputWeights::default(),
            input_density: None,
        }
    }

    /// Checks the options.
    ///
    /// # Errors
    /// Names the first that is out of range.
    pub fn validate(&self) -> Result<()> {
        Error::check_positive("units", self.units)?;
        self.topology.validate()?;
        self.input_density
            .map(|density| InputWeights::DENSITY.read(&density.into()))
            .transpose()?;
        self.leak_rate.validate(self.units)?;
        Error::check_non_negative("spectral_radius", self.spectral_radius.unwrap_or(0.0))?;
        Error::check_non_negative("input_scaling", self.input_scaling)?;
        Error::check_non_negative("bias_scaling", self.bias_scaling)
    }

    /// Draws the weights, each array from its own stream of (`seed`, its name, `index`), and
    /// rescales them.
    ///
    /// # Errors
    /// If an option is out of range, the weights would not fit in memory, or the radius cannot be
    /// found.
    pub fn draw(
        &self,
        feedback_width: usize,
        driver_width: usize,
        seed: u64,
        index: u64,
        engine: &Engine,
    ) -> Result<(EsnWeights, Option<Warning>)> {
        self.validate()?;
        let units = self.units;
        engine.check_memory(
            format_args!("the weights of {units} units"),
            8.0 * units as f64 * (feedback_width as f64 + driver_width as f64 + 8.0),
        )?;
        let stream = |name| Stream::new(seed, name, index);
        let recurrent = self
            .topology
            .draw(units, &mut stream("weight_hh"), engine)?;
        let density = self.input_density.unwrap_or(InputWeights::DENSITY.default);
        let all_inputs = feedback_width + driver_width;
        let input = |name, inputs| {
            self.input_weights
                .draw(units, inputs, all_inputs, density, &mut stream(name))?
                .scaled(self.input_scaling)
                .map(Arc::new)
        };
        let bias = stream("bias_h")
            .weights(units)
            .into_iter()
            .map(|bias| f64::from(bias) * self.bias_scaling);
        let mut weights = EsnWeights {
            recurrent: Arc::new(recurrent.weights),
            feedback: input("weight_feedback", 0..feedback_width)?,
            driver: (driver_width > 0)
                .then(|| input("weight_input", feedback_width..all_inputs))
                .transpose()?,
            bias: bias.collect(),
        };
        let rescale = |target| match recurrent.radius {
            Some(radius) => weights.rescale_from(radius, target),
            None => weights.rescale(target, engine),
        };
        let warning = self.spectral_radius.map(rescale).transpose()?;
        Ok((weights, warning.flatten()))
    }
}

/// The weights of an [`EsnCell`](super::EsnCell), drawn or supplied.
#[derive(Clone, Debug, PartialEq)]
pub struct EsnWeights {
    /// `weight_hh`: units × units.
    pub recurrent: Arc<Weights>,
    /// `weight_feedback`: units × feedback width.
    pub feedback: Arc<Weights>,
    /// `weight_input`: units × driver width, if there is a driver.
    pub driver: Option<Arc<Weights>>,
    /// `bias_h`: one value for each unit.
    pub bias: Vec<f64>,
}

impl From<EsnWeights> for Arrays {
    fn from(
        EsnWeights {
            recurrent,
            feedback,
            driver,
            bias,
        }: EsnWeights,
    ) -> Self {
        let arrays = Self::default()
            .with("weight_hh", recurrent)
            .with("weight_feedback", feedback)
            .with("bias_h", bias);
        driver
            .into_iter()
            .fold(arrays, |arrays, driver| arrays.with("weight_input", driver))
    }
}

impl EsnWeights {
    /// The arrays of these names, for a feedback and a driver of the given widths.
    ///
    /// # Errors
    /// Names an array that is missing or does not fit.
    pub fn from_arrays(
        arrays: &Arrays,
        units: usize,
        InputWidths { feedback, driver }: InputWidths,
    ) -> Result<Self> {
        let weights = Self {
            recurrent: arrays.matrix_of_shape("weight_hh", units, units)?.clone(),
            feedback: arrays.matrix("weight_feedback")?.clone(),
            driver: arrays.matrix("weight_input").ok().cloned(),
            bias: arrays.vector("bias_h")?.to_vec(),
        };
        let what = "columns of weight_feedback, one for each input that is not a driver";
        Error::check_size(what, feedback, weights.feedback.columns())?;
        let driver_columns = weights.driver.as_ref().map_or(0, |driver| driver.columns());
        Error::check_size(
            "columns of weight_input, one for each driver",
            driver,
            driver_columns,
        )?;
        weights.validate().map(|()| weights)
    }

    /// The size of the reservoir.
    pub fn units(&self) -> usize {
        self.recurrent.rows()
    }

    /// Checks that the shapes agree.
    ///
    /// # Errors
    /// Names the array that does not fit.
    pub fn validate(&self) -> Result<()> {
        let units = self.units();
        Error::check_positive("the number of rows in weight_hh", units)?;
        Error::check_size("columns of weight_hh", units, self.recurrent.columns())?;
        Error::check_size("rows of weight_feedback", units, self.feedback.rows())?;
        Error::check_size(
            "rows of weight_input",
            units,
            self.driver.as_ref().map_or(units, |driver| driver.rows()),
        )?;
        Error::check_size("length of bias_h", units, self.bias.len())?;
        Error::check_finite("bias_h", &self.bias)
    }

    /// Brings the recurrent matrix to spectral radius `target`, unless its own is 1e-8 or less.
    /// Then it is left as it is, and the warning says so.
    ///
    /// # Errors
    /// If `target` is negative or the radius cannot be found.
    pub fn rescale(&mut self, target: f64, engine: &Engine) -> Result<Option<Warning>> {
        Error::check_non_negative("spectral_radius", target)?;
        self.rescale_from(spectral::radius(&self.recurrent, engine)?, target)
    }

    fn rescale_from(&mut self, radius: f64, target: f64) -> Result<Option<Warning>> {
        if radius <= spectral::NEGLIGIBLE_RADIUS {
            return Ok(Some(Warning::Unscaled { radius, target }));
        }
        // The last bits of a measured radius vary with the backend and the CPU, and the weights
        // should not.
        let radius = f64::from_bits((radius.to_bits() + (1 << 12)) >> 13 << 13);
        Arc::make_mut(&mut self.recurrent).scale_by(target / radius)?;
        Ok(None)
    }
}
