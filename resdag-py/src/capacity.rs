//! Capacities and ranks of measured states.

use pyo3::prelude::*;
use pythonize::pythonize;
use resdag::{Capacities, CapacityOptions};

use crate::arrays::Numbers;
use crate::calls::{detached, interruptible};
use crate::options::engine;

/// The degree, the delay and the rows.
#[derive(FromPyObject)]
pub struct Limits(Option<usize>, Option<usize>, Option<usize>);

impl From<Limits> for CapacityOptions {
    fn from(Limits(degree, delay, rows): Limits) -> Self {
        let degree = degree.unwrap_or(Self::default().degree);
        Self {
            degree,
            delay,
            rows,
        }
    }
}

#[pyfunction]
pub fn capacities(
    py: Python<'_>,
    states: Numbers,
    input: Numbers,
    limits: Limits,
) -> PyResult<Bound<'_, PyAny>> {
    let found = interruptible(py, engine(None, None)?, move |engine| {
        Capacities::of(&states.0, input.0.values(), &limits.into(), engine)
    })?;
    Ok(pythonize(py, &found)?)
}

#[pyfunction]
pub fn state_rank(py: Python<'_>, states: Numbers) -> PyResult<usize> {
    let engine = engine(None, None)?;
    detached(py, || resdag::state_rank(&states.0, &engine))
}
