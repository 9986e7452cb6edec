//! An extended Kalman filter around a model, as a cell.
//!
//! It predicts from its estimate of the last rows, and not from their measurements. Fed its own
//! prediction it learns nothing new, so in closed loop it follows the model exactly.

use std::sync::Arc;

use resdag_core::cell::InputWidths;
use resdag_core::{Cell, Error, Step};

use super::Levels;
use super::covariance::{Window, add_scaled};
use crate::base::Result;
use crate::plan::check_window;

/// A measurement this many deviations from its prediction shows that the estimate has gone astray.
const ASTRAY: f64 = 6.0;
/// A value within this share of the noise from its prediction is that prediction, fed back.
const FED_BACK: f64 = 1e-7;

/// Its state is the number of rows seen, the estimate of the window, its covariance and its
/// drivers.
pub(crate) struct Filter {
    cell: Arc<dyn Cell<f64>>,
    widths: InputWidths,
    memory: usize,
    window: Window,
    levels: Levels,
}

/// The next `length` values of a buffer.
fn take<'a>(buffer: &mut &'a mut [f64], length: usize) -> &'a mut [f64] {
    buffer.split_off_mut(..length).unwrap_or_default()
}

impl Filter {
    /// `cell` must read no more than `memory` rows before the present one. The rest is checked, for
    /// it may come from a file.
    pub(crate) fn new(
        cell: Arc<dyn Cell<f64>>,
        widths: InputWidths,
        memory: usize,
        levels: Levels,
    ) -> Result<Self> {
        check_window(widths.feedback, memory)?;
        Error::check_size("outputs", widths.feedback, cell.output_width())?;
        Error::check_size(
            "columns of the noise",
            widths.feedback,
            levels.measurement.len(),
        )?;
        for &level in levels.measurement.iter().chain([&levels.model]) {
            Error::check_non_negative("the noise", level)?;
        }
        Ok(Self {
            cell,
            widths,
            memory,
            window: Window::new(widths.feedback, memory),
            levels,
        })
    }

    fn lanes(&self) -> usize {
        1 + self.window.size
    }

    /// Corrects the estimate of the newest row by its measurements.
    fn correct(
        &self,
        measured: &[f64],
        estimate: &mut [f64],
        covariance: &mut [f64],
        gain: &mut [f64],
    ) {
        for (column, (value, &noise)) in measured.iter().zip(&self.levels.measurement).enumerate() {
            let surprise = value - estimate[column];
            if surprise.abs() <= FED_BACK * noise {
                continue;
            }
            let own_variance = &mut covariance[column * (self.window.size + 1)];
            if surprise.powi(2) > ASTRAY.powi(2) * (*own_variance + noise * noise) {
                *own_variance += surprise.powi(2);
            }
            self.window.observe(covariance, column, noise, gain);
            add_scaled(estimate, surprise, gain);
        }
    }

    /// Runs the model through the window, and writes its output and the Jacobian of that.
    fn predict(
        &self,
        estimate: &[f64],
        drivers: &[f64],
        jacobian: &mut [f64],
        step: Step<'_, f64>,
    ) {
        let Step {
            mut scratch, team, ..
        } = step;
        let InputWidths { feedback, driver } = self.widths;
        let lanes = self.lanes();
        let input = take(&mut scratch, self.cell.input_width() * lanes);
        let state = take(&mut scratch, self.cell.state_width() * lanes);
        let output = take(&mut scratch, feedback * lanes);
        state.fill(0.0);
        for lag in (0..=self.memory).rev() {
            input.fill(0.0);
            let values = estimate[lag * feedback..][..feedback]
                .iter()
                .chain(&drivers[lag * driver..][..driver]);
            (input.iter_mut().step_by(lanes).zip(values)).for_each(|(slot, value)| *slot = *value);
            (0..feedback)
                .for_each(|column| input[column * lanes + 1 + lag * feedback + column] = 1.0);
            self.cell.step_tangent(Step {
                lanes,
                input,
                state,
                output,
                scratch,
                team,
            });
        }
        for (column, slots) in output.chunks_exact(lanes).enumerate() {
            step.output[column] = slots[0];
            jacobian[column * self.window.size..][..self.window.size].copy_from_slice(&slots[1..]);
        }
    }
}

impl Cell<f64> for Filter {
    fn input_width(&self) -> usize {
        self.widths.total()
    }

    fn state_width(&self) -> usize {
        1 + self.window.size * self.lanes() + self.widths.driver * (self.memory + 1)
    }

    fn output_width(&self) -> usize {
        self.widths.feedback
    }

    fn scratch_width(&self) -> usize {
        let ends = self.input_width() + self.output_width();
        let of_model = ends + self.cell.state_width() + self.cell.scratch_width();
        ends + self.state_width() + self.window.width * self.window.size + of_model * self.lanes()
    }

    fn step(&self, step: Step<'_, f64>) {
        let Step {
            input,
            mut state,
            output,
            mut scratch,
            ..
        } = step;
        let window @ Window { width, size } = self.window;
        let (measured, driving) = input.split_at(width);
        let rows_seen = &mut take(&mut state, 1)[0];
        let estimate = take(&mut state, size);
        let covariance = take(&mut state, size * size);
        let drivers = state;
        let jacobian = take(&mut scratch, width * size);

        drivers.rotate_right(driving.len());
        drivers[..driving.len()].copy_from_slice(driving);
        if *rows_seen < 1.0 {
            // The rows before the first are taken to be like it.
            estimate
                .iter_mut()
                .zip(measured.iter().cycle())
                .for_each(|(own, value)| *own = *value);
            drivers
                .iter_mut()
                .zip(driving.iter().cycle())
                .for_each(|(own, value)| *own = *value);
        }
        if *rows_seen <= self.memory as f64 {
            estimate[..width].copy_from_slice(measured);
            covariance.fill(0.0);
            for (entry, noise) in (0..size).zip(self.levels.measurement.iter().cycle()) {
                covariance[entry * (size + 1)] = noise * noise;
            }
            *rows_seen += 1.0;
        } else {
            self.correct(measured, estimate, covariance, &mut scratch[..size]);
        }

        self.predict(
            estimate,
            drivers,
            jacobian,
            Step {
                state: &mut [],
                output,
                scratch,
                ..step
            },
        );
        estimate.rotate_right(width);
        estimate[..width].copy_from_slice(output);
        window.advance_covariance(jacobian, covariance, self.levels.model.powi(2), scratch);
        // Without measurements, chaos would make the covariance overflow.
        let trace: f64 = covariance.iter().step_by(size + 1).sum();
        let excess = trace / self.levels.unknown();
        if !excess.is_finite() || output.iter().any(|value| !value.is_finite()) {
            *rows_seen = 0.0;
            estimate.fill(0.0);
            covariance.fill(0.0);
        } else if excess > 1.0 {
            covariance.iter_mut().for_each(|value| *value /= excess);
        }
    }

    fn precision(&self) -> f64 {
        self.cell.precision()
    }

    fn cost(&self, lanes: usize) -> usize {
        lanes * (self.memory + 1) * (self.cell.cost(self.lanes()) + 16 * self.state_width())
    }
}
