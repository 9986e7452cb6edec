//! A direct model as a cell, so that it steps and streams like any other.

use resdag_core::cell::InputWidths;
use resdag_core::{Cell, Step};

use crate::direct::{Forecaster, Past, aligned_drivers};

/// Its state is the number of rows that it holds, and then a window of its last inputs, column
/// after column. Its output is the first row of the forecast from those.
pub(super) struct Window {
    pub forecaster: Forecaster,
    pub widths: InputWidths,
}

impl Cell<f64> for Window {
    fn input_width(&self) -> usize {
        self.widths.total()
    }

    fn state_width(&self) -> usize {
        1 + self.forecaster.spec.window() * self.widths.total()
    }

    fn output_width(&self) -> usize {
        self.widths.feedback
    }

    fn step(&self, step: Step<'_, f64>) {
        let window = self.forecaster.spec.window();
        let (count, columns) = step.state.split_at_mut(1);
        let rows = (count[0] as usize).min(window - 1) + 1;
        count[0] = rows as f64;
        for (column, &value) in columns.chunks_exact_mut(window).zip(step.input) {
            column.copy_within(window - rows + 1.., window - rows);
            column[window - 1] = value;
        }
        let held = || {
            columns
                .chunks_exact(window)
                .map(|own| &own[window - rows..])
        };
        // A step's drivers are those for the row after its feedback, whatever the model's lead.
        let drivers = held().skip(self.widths.feedback);
        let drivers = Vec::from_iter(drivers.map(|own| aligned_drivers(own.iter().copied(), 0)));
        for (column, (output, values)) in step.output.iter_mut().zip(held()).enumerate() {
            let past = Past {
                values,
                drivers: &drivers,
            };
            let forecast = self.forecaster.forecast(column, past, 1);
            *output = forecast.map_or(f64::NAN, |forecast| forecast[0]);
        }
    }

    fn memory(&self) -> Option<usize> {
        Some(self.forecaster.spec.window() - 1)
    }

    fn cost(&self, lanes: usize) -> usize {
        1_000 * lanes * self.state_width()
    }
}
