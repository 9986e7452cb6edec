//! One row at a time, for real-time use.

use resdag_core::random::Stream;
use resdag_core::{Runner, Team};

use super::Model;
use crate::base::{Error, Result};
use crate::data::Scaling;

/// A model with a state, for real-time use: one row in, one row out, with no allocation and no
/// other thread.
///
/// ```
/// use resdag::prelude::*;
///
/// let data = Lorenz::default().generate(500)?;
/// let model = Esn::new(50).ridge(1e-6).fit(&data)?;
/// let mut stepper = model.stepper();
/// let mut next = Vec::new();
/// for row in data.rows() {
///     next = stepper.step(row)?.to_vec();
/// }
/// assert!((next[0] - model.forecast(&data, 1)?.values()[0]).abs() < 1e-9);
/// # Ok::<(), resdag::Error>(())
/// ```
#[derive(Clone)]
pub struct Stepper {
    runner: Runner<f64>,
    input_scaler: Vec<Scaling>,
    output_scaler: Vec<Scaling>,
    output: Vec<f64>,
}

impl Model {
    /// A state of its own, at zero, that takes one row at a time.
    pub fn stepper(&self) -> Stepper {
        Stepper {
            runner: Runner::new(self.cell.clone(), 1),
            input_scaler: self.encoding().input_scaler().to_vec(),
            output_scaler: self.encoding().output_scaler().to_vec(),
            output: vec![0.0; self.cell.output_width()],
        }
    }
}

impl Stepper {
    /// Takes the model's feedback columns followed by its drivers, and returns its output, all in
    /// the data's units. With a driver lead of 1, the drivers are those of the row to be predicted.
    ///
    /// # Errors
    /// If the row has the wrong length or is not finite, which leaves the state as it was; or if
    /// the output overflows.
    pub fn step(&mut self, row: &[f64]) -> Result<&[f64]> {
        resdag_core::Error::check_size("values in the row", self.input_scaler.len(), row.len())?;
        resdag_core::Error::check_finite("the row", row)?;
        let slots = self.runner.input_and_output().0.iter_mut();
        slots
            .zip(row.iter().zip(&self.input_scaler))
            .for_each(|(slot, (&value, scaling))| *slot = scaling.apply(value));
        self.runner.advance(Team::alone());
        let scaled = self.runner.output().iter().zip(&self.output_scaler);
        self.output
            .iter_mut()
            .zip(scaled)
            .for_each(|(slot, (&value, scaling))| *slot = scaling.undo(value));
        if self.output.iter().all(|value| value.is_finite()) {
            Ok(&self.output)
        } else {
            Err(Error::Overflow)
        }
    }

    /// A copy of the state: an ESN's units, or an NG-RC's past scaled inputs, oldest first.
    pub fn state(&self) -> Vec<f64> {
        self.runner.state(0)
    }

    /// Replaces the state.
    ///
    /// # Errors
    /// If it has the wrong length or is not finite.
    pub fn set_state(&mut self, state: &[f64]) -> Result<()> {
        Ok(self.runner.set_state(0, state)?)
    }

    /// Sets the state to zero.
    pub fn reset(&mut self) {
        self.runner.reset(0);
    }

    /// Draws the state from N(0, 1).
    pub fn randomize(&mut self, seed: u64) {
        self.runner.randomize(0, &mut Stream::new(seed, "state", 0));
    }
}
