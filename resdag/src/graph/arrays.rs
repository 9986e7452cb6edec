use std::collections::BTreeMap;
use std::sync::Arc;

use resdag_core::Weights;

use crate::{Error, Result};

/// One of a node's weight arrays.
#[derive(Clone, Debug)]
pub(crate) enum Array {
    Matrix(Arc<Weights>),
    Vector(Vec<f64>),
}

/// A node's weights by name. Saving, loading and exporting work on these, and so need not know the kinds of node.
#[derive(Clone, Debug, Default)]
pub(crate) struct Arrays(pub BTreeMap<String, Array>);

impl Arrays {
    pub(crate) fn with(mut self, name: &str, array: Array) -> Self {
        self.0.insert(name.into(), array);
        self
    }

    pub(crate) fn matrix(&self, name: &'static str) -> Result<&Arc<Weights>> {
        match self.0.get(name) {
            Some(Array::Matrix(matrix)) => Ok(matrix),
            _ => Err(Error::invalid(name, "missing", "the node needs a matrix of this name")),
        }
    }

    pub(crate) fn vector(&self, name: &'static str) -> Result<&[f64]> {
        match self.0.get(name) {
            Some(Array::Vector(vector)) => Ok(vector),
            _ => Err(Error::invalid(name, "missing", "the node needs a vector of this name")),
        }
    }
}
