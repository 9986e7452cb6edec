//! One row at a time. These are called directly, since a wrapper in Python would cost more than a
//! small step.

use numpy::{PyArray1, PyArrayMethods};
use pyo3::prelude::*;

use crate::calls::raised;
use crate::model::Model;

/// Runs a step on any row of numbers. A single number gives a single number, if the output is one.
fn stepped<'py, 'a>(
    row: &Bound<'py, PyAny>,
    step: impl FnOnce(&[f64]) -> resdag::Result<&'a [f64]>,
) -> PyResult<Bound<'py, PyAny>> {
    let py = row.py();
    let array = row
        .cast::<PyArray1<f64>>()
        .ok()
        .and_then(|array| array.to_vec().ok());
    let (values, is_single) = match array {
        Some(values) => (values, false),
        None if row.len().is_err() => (vec![row.extract()?], true),
        None => (
            row.try_iter()?
                .map(|value| value?.extract())
                .collect::<PyResult<_>>()?,
            false,
        ),
    };
    Ok(match step(&values).map_err(raised)? {
        [value] if is_single => value.into_pyobject(py)?.into_any(),
        output => PyArray1::from_slice(py, output).into_any(),
    })
}

/// A model with a state of its own, which takes one row at a time.
#[pyclass(module = "resdag_rs")]
pub struct Stepper(pub resdag::Stepper);

#[pymethods]
impl Stepper {
    /// Takes the forecast columns followed by the drivers, and returns the model's output.
    fn step<'py>(&mut self, row: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        stepped(row, |row| self.0.step(row))
    }

    /// A copy of the state; assign to replace it.
    #[getter]
    fn state<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<f64>> {
        PyArray1::from_vec(py, self.0.state())
    }

    #[setter]
    fn set_state(&mut self, state: Vec<f64>) -> PyResult<()> {
        self.0.set_state(&state).map_err(raised)
    }

    /// Sets the state to zero.
    fn reset(&mut self) {
        self.0.reset();
    }
}

/// Takes rows as they arrive, with NaN for what is missing, and may learn from them.
#[pyclass(module = "resdag_rs")]
pub struct Streamer(pub resdag::Streamer);

#[pymethods]
impl Streamer {
    /// Takes the forecast columns, the drivers and, if it learns, any targets. Returns the model's
    /// output.
    fn push<'py>(&mut self, row: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        stepped(row, |row| self.0.push(row))
    }

    /// Starts a new series, and keeps what was learnt.
    fn restart(&mut self) {
        self.0.restart();
    }

    /// The model with all that it has learnt.
    fn model<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        py.import("resdag_rs")?
            .call_method1("Model", (Model::from(self.0.model().map_err(raised)?),))
    }
}
