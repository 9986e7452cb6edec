//! Python functions as the library's.
//!
//! A step cannot return an error. So an exception unwinds the work like a panic, and the call that
//! started the work raises it.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;

use numpy::npyffi::NPY_ORDER;
use numpy::{PyArray1, PyArrayMethods, PyReadonlyArray2};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use resdag::nalgebra::{DMatrix, DMatrixView};
use resdag::{BatchFn, Code, Metric, Series};

use crate::arrays::Output;

/// The result of some Python code, unless that raises.
pub fn or_unwind<T>(code: impl FnOnce(Python<'_>) -> PyResult<T>) -> T {
    Python::attach(code).unwrap_or_else(|error| resume_unwind(Box::new(error)))
}

/// The exception that has unwound some work.
pub fn exception_in(payload: Box<dyn Any + Send>) -> PyErr {
    match payload.downcast() {
        Ok(exception) => *exception,
        Err(_) => PyRuntimeError::new_err("resdag failed unexpectedly"),
    }
}

/// Does work that may call Python functions.
pub fn catching<T>(work: impl FnOnce() -> T) -> PyResult<T> {
    catch_unwind(AssertUnwindSafe(work)).map_err(exception_in)
}

/// A function that `_callables.py` has wrapped, so that it gives an array of two dimensions.
pub fn batch_function(function: Py<PyAny>) -> Code<BatchFn> {
    Code(Arc::new(move |rows: DMatrixView<'_, f64>| {
        let values = rows.clone_owned().data.into();
        or_unwind(|py| {
            let shape = [rows.nrows(), rows.ncols()];
            let array = PyArray1::<f64>::from_vec(py, values)
                .reshape_with_order(shape, NPY_ORDER::NPY_FORTRANORDER)?;
            let result: PyReadonlyArray2<'_, f64> = function.bind(py).call1((array,))?.extract()?;
            let result = result.as_array();
            Ok(DMatrix::from_fn(
                result.nrows(),
                result.ncols(),
                |row, column| result[[row, column]],
            ))
        })
    }))
}

/// A function of an array of estimates and one of their truth.
pub fn metric((name, function): (String, Py<PyAny>)) -> Metric {
    Metric::new(&name, move |estimates: &Series, truth: &Series| {
        let arrays = (Output(estimates.clone()), Output(truth.clone()));
        or_unwind(|py| function.bind(py).call1(arrays)?.extract())
    })
}
