//! NumPy arrays as series, and back, without copies.
#![allow(unsafe_code)]

use numpy::{PyArray1, PyArray2, PyArrayMethods, PyUntypedArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use resdag::Series;
use resdag::nalgebra::DMatrix;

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

/// A C-ordered array of `f64` with two dimensions.
pub struct Numbers(pub Series);

impl<'py> FromPyObject<'_, 'py> for Numbers {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let array: Bound<'py, PyArray2<f64>> = object.extract()?;
        let len = array.len();
        let width = array.shape()[1];
        if !array.is_c_contiguous() || !array.data().is_aligned() {
            return Err(PyValueError::new_err("the array is not contiguous"));
        }
        let lent = Lent {
            address: array.data().expose_provenance(),
            len,
            _array: array.unbind(),
        };
        let series = match len {
            0 => Series::new(Vec::new(), width),
            _ => Series::shared(lent, width),
        };
        series.map(Self).map_err(raised)
    }
}

/// A result, which becomes an array with two dimensions.
pub struct Output(pub Series);

impl Output {
    pub fn of_matrix(matrix: &DMatrix<f64>) -> resdag::Result<Self> {
        Series::new(matrix.transpose().data.into(), matrix.ncols()).map(Self)
    }
}

impl<'py> IntoPyObject<'py> for Output {
    type Target = PyArray2<f64>;
    type Output = Bound<'py, Self::Target>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        let shape = [self.0.len(), self.0.width()];
        PyArray1::from_vec(py, self.0.into_values()).reshape(shape)
    }
}

/// A result, which becomes an array with one dimension.
pub struct Flat<T>(pub Vec<T>);

impl<'py, T: numpy::Element> IntoPyObject<'py> for Flat<T> {
    type Target = PyArray1<T>;
    type Output = Bound<'py, Self::Target>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        Ok(PyArray1::from_vec(py, self.0))
    }
}
