//! One row at a time. These are called directly, since a wrapper in Python would cost more than a
//! small step.

use numpy::{PyArray1, PyArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFloat, PyList, PyTuple};
use resdag_table::{Notice, Reader, indicator_parts};

use crate::callables::catching;
use crate::calls::raised;
use crate::model::Model;
use crate::options::{Machine, engine_like, machine_of};
use crate::reading::{ModelReader, tell};

/// Makes the numbers that a model takes of any row.
struct RowReader {
    reader: Reader,
    names: Vec<String>,
    has_names: bool,
}

/// A row's numbers, in the model's order.
struct Row {
    values: Vec<f64>,
    /// Whether it was given as one number, and not as a row of one.
    is_single: bool,
}

fn number(cell: &Bound<'_, PyAny>) -> PyResult<f64> {
    if cell.is_none() {
        Ok(f64::NAN)
    } else {
        cell.extract()
    }
}

/// The value of a column, or of the indicator of a word, among cells by name.
fn named_value(cells: &Bound<'_, PyDict>, name: &str) -> PyResult<f64> {
    if let Some(cell) = cells.get_item(name)? {
        return number(&cell);
    }
    for (column, word) in indicator_parts(name) {
        if let Some(cell) = cells.get_item(column)? {
            return Ok((cell.str()?.to_cow()?.trim() == word).into());
        }
    }
    Err(PyValueError::new_err(format!(
        "the row has no column {name:?}"
    )))
}

impl RowReader {
    fn new(ModelReader { reader, columns }: ModelReader<'_>, with_targets: bool) -> Self {
        let mut names = [columns.feedback(), columns.drivers()].concat();
        names.extend(columns.targets().into_iter().filter(|_| with_targets));
        Self {
            reader,
            names,
            has_names: columns.has_names(),
        }
    }

    fn read(&self, row: &Bound<'_, PyAny>) -> PyResult<Row> {
        let row_of = |values| {
            Ok(Row {
                values,
                is_single: false,
            })
        };
        // A subclass of an array may have a mask.
        if let Ok(Ok(values)) = row
            .cast_exact::<PyArray1<f64>>()
            .map(|array| array.to_vec())
        {
            return row_of(values);
        }
        let is_plain = row.is_instance_of::<PyFloat>()
            || row.is_instance_of::<PyList>()
            || row.is_exact_instance_of::<PyTuple>();
        let row = match is_plain {
            true => row.clone(),
            false => row
                .py()
                .import("resdag_rs._rows")?
                .call_method1("plain", (row, &self.names, self.has_names))?,
        };
        if let Ok(cells) = row.cast::<PyDict>() {
            let values = self.names.iter().map(|name| named_value(cells, name));
            return row_of(values.collect::<PyResult<_>>()?);
        }
        if row.len().is_err() {
            let values = vec![number(&row)?];
            return Ok(Row {
                values,
                is_single: true,
            });
        }
        row_of(
            row.try_iter()?
                .map(|cell| number(&cell?))
                .collect::<PyResult<_>>()?,
        )
    }

    /// Runs a step on a row. A single number gives a single number, if the output is one.
    fn stepped<'py, 'a>(
        &self,
        row: &Bound<'py, PyAny>,
        step: impl FnOnce(&[f64]) -> resdag::Result<&'a [f64]>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let py = row.py();
        let mut row = self.read(row)?;
        self.reader.mark_missing(&mut row.values);
        Ok(match catching(|| step(&row.values))?.map_err(raised)? {
            [value] if row.is_single => value.into_pyobject(py)?.into_any(),
            output => PyArray1::from_slice(py, output).into_any(),
        })
    }
}

/// A model with a state of its own, which takes one row at a time.
#[pyclass(module = "resdag_rs")]
pub struct Stepper {
    inner: resdag::Stepper,
    reader: RowReader,
    model: Model,
}

impl Stepper {
    pub fn of(model: Model) -> PyResult<Self> {
        Ok(Self {
            inner: model.0.stepper(),
            reader: RowReader::new(model.reader()?, false),
            model,
        })
    }
}

#[pymethods]
impl Stepper {
    /// Makes a stepper again of what pickling has kept.
    #[new]
    fn new(bytes: &[u8], machine: Machine, state: Vec<f64>) -> PyResult<Self> {
        let model = resdag::Model::from_bytes(bytes, &engine_like(machine)?);
        let mut stepper = Self::of(model.map_err(raised)?.into())?;
        stepper.set_state(state)?;
        Ok(stepper)
    }

    fn __getnewargs__(&self) -> PyResult<(Vec<u8>, Machine, Vec<f64>)> {
        let bytes = self.model.0.to_bytes().map_err(raised)?;
        Ok((
            bytes,
            machine_of(self.model.0.engine())?,
            self.inner.state(),
        ))
    }

    /// Takes the forecast columns followed by the drivers, or a row with names, and returns the model's output.
    fn step<'py>(&mut self, row: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        self.reader.stepped(row, |row| self.inner.step(row))
    }

    /// A copy of the state; assign to replace it.
    #[getter]
    fn state<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray1<f64>> {
        PyArray1::from_vec(py, self.inner.state())
    }

    #[setter]
    fn set_state(&mut self, state: Vec<f64>) -> PyResult<()> {
        self.inner.set_state(&state).map_err(raised)
    }

    /// Sets the state to zero.
    fn reset(&mut self) {
        self.inner.reset();
    }
}

/// Takes rows as they arrive, with NaN for what is missing, and may learn from them.
#[pyclass(module = "resdag_rs")]
pub struct Streamer {
    inner: resdag::Streamer,
    reader: RowReader,
    machine: Machine,
}

impl Streamer {
    pub fn of(inner: resdag::Streamer, model: &Model) -> PyResult<Self> {
        Ok(Self {
            reader: RowReader::new(model.reader()?, inner.learns()),
            machine: machine_of(model.0.engine())?,
            inner,
        })
    }
}

#[pymethods]
impl Streamer {
    /// Makes a streamer again of what pickling has kept.
    #[new]
    fn new(bytes: &[u8], machine: Machine) -> PyResult<Self> {
        let engine = engine_like(machine)?;
        let inner = resdag::Streamer::from_bytes(bytes, &engine).map_err(raised)?;
        let model = inner.model().map_err(raised)?;
        Self::of(inner, &model.into())
    }

    fn __getnewargs__(&self) -> PyResult<(Vec<u8>, Machine)> {
        Ok((self.inner.to_bytes().map_err(raised)?, self.machine.clone()))
    }

    /// Takes the forecast columns, the drivers and, if it learns, any targets. Returns the model's
    /// output.
    fn push<'py>(&mut self, row: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let output = self.reader.stepped(row, |row| self.inner.push(row))?;
        let warning = |name| {
            Notice::Warning(format!(
                "a value of {name} is wild, and is taken as missing"
            ))
        };
        let wild = self.inner.wild_columns().iter();
        let names = wild.filter_map(|&column| self.reader.names.get(column));
        tell(row.py(), &Vec::from_iter(names.map(warning)))?;
        Ok(output)
    }

    /// How far the last row was from the prediction of it, in usual errors. NaN until those are known.
    #[getter]
    fn surprise(&self) -> f64 {
        self.inner.surprise()
    }

    /// Whether the last output was among the first, which are less accurate.
    #[getter]
    fn is_warming_up(&self) -> bool {
        self.inner.is_warming_up()
    }

    /// Starts a new series, and keeps what was learnt.
    fn restart(&mut self) {
        self.inner.restart();
    }

    /// The model with all that it has learnt.
    fn model<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        py.import("resdag_rs")?
            .call_method1("Model", (Model::from(self.inner.model().map_err(raised)?),))
    }
}
