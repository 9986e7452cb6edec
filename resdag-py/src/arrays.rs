//! NumPy arrays as series, and back, without copies.
#![allow(unsafe_code)]

use numpy::{PyArray1, PyArray2, PyArrayMethods, PyUntypedArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use resdag::Series;

use crate::calls::raised;

/// Keeps an array alive while a series reads it.
struct Lent {
    _array: Py<PyArray2<f64>>,
    address: usize,
    len: usize,
}

impl AsRef<[f64]> for Lent {
    fn as_ref(&self) -> &[f64] {
        // SAFETY: the array is contiguous, aligned and not empty, and NumPy neither frees nor
        // resizes one that is referred to. As with any library that releases the GIL, other threads
        // must not write to it meanwhile.
        unsafe {
            std::slice::from_raw_parts(std::ptr::with_exposed_provenance(self.address), self.len)
        }
    }
}

/// A pair of a C-ordered array of `f64` and its columns' names, if it has any.
pub struct Table(pub Series);

impl<'py> FromPyObject<'_, 'py> for Table {
    type Error = PyErr;

    fn extract(pair: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let (array, names): (Bound<'py, PyArray2<f64>>, Option<Vec<String>>) = pair.extract()?;
        let len = array.len();
        let width = array.shape()[1];
        if !array.is_c_contiguous() || !array.data().is_aligned() {
            return Err(PyValueError::new_err("the array is not contiguous"));
        }
        let series = match len {
            0 => Series::new(Vec::new(), width),
            _ => Series::shared(
                Lent {
                    address: array.data().expose_provenance(),
                    len,
                    _array: array.unbind(),
                },
                width,
            ),
        };
        series
            .and_then(|series| {
                if let Some(names) = names {
                    series.with_names(names)
                } else {
                    Ok(series)
                }
            })
            .map(Self)
            .map_err(raised)
    }
}

pub fn all(tables: Vec<Table>) -> Vec<Series> {
    tables.into_iter().map(|table| table.0).collect()
}

/// A result, as the same kind of pair.
pub struct Output(pub Series);

impl<'py> IntoPyObject<'py> for Output {
    type Target = pyo3::types::PyTuple;
    type Output = Bound<'py, Self::Target>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        let names = self.0.names();
        (array(py, self.0)?, names).into_pyobject(py)
    }
}

/// Results with the same columns, as pairs that share one list of names.
pub struct Outputs(pub Vec<Series>);

impl<'py> IntoPyObject<'py> for Outputs {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        let names = self.0.first().map(Series::names).into_pyobject(py)?;
        let pairs = self
            .0
            .into_iter()
            .map(|series| Ok((array(py, series)?, &names)));
        pairs.collect::<PyResult<Vec<_>>>()?.into_pyobject(py)
    }
}

fn array(py: Python<'_>, series: Series) -> PyResult<Bound<'_, PyArray2<f64>>> {
    let shape = [series.len(), series.width()];
    PyArray1::from_vec(py, series.into_values()).reshape(shape)
}
