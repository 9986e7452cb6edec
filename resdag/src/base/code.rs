//! The user's own code inside a description.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use resdag_core::Weights;
use resdag_core::nalgebra::{DMatrix, DMatrixView};
use resdag_core::random::Stream;

/// The user's code among a model's options. It equals only its own clones, and no file can store
/// it.
pub struct Code<T: ?Sized>(pub Arc<T>);

/// Draws a recurrent matrix, given the units and a random stream.
pub type TopologyFn = dyn Fn(usize, &mut Stream) -> resdag_core::Result<Weights> + Send + Sync;

/// Writes an output row from an input row.
pub type RowFn = dyn Fn(&[f64], &mut [f64]) + Send + Sync;

/// Gives a row for each row of a matrix. The rows are independent, and in no order.
pub type BatchFn = dyn Fn(DMatrixView<'_, f64>) -> DMatrix<f64> + Send + Sync;

impl<T: ?Sized> Clone for Code<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: ?Sized> PartialEq for Code<T> {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl<T: ?Sized> fmt::Debug for Code<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Code")
    }
}

impl<T: ?Sized> Deref for Code<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}
