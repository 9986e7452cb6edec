use std::collections::BTreeMap;
use std::sync::Arc;

use crate::{Error, Result, Weights};

/// One of a cell's weight arrays.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Array {
    Matrix(Arc<Weights>),
    Vector(Vec<f64>),
}

impl From<Arc<Weights>> for Array {
    fn from(matrix: Arc<Weights>) -> Self {
        Self::Matrix(matrix)
    }
}

impl From<Weights> for Array {
    fn from(matrix: Weights) -> Self {
        Self::Matrix(Arc::new(matrix))
    }
}

impl From<Vec<f64>> for Array {
    fn from(vector: Vec<f64>) -> Self {
        Self::Vector(vector)
    }
}

/// A cell's weights by name. Saving, loading and exporting work on these, and so need not know the
/// kinds of cell.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Arrays(pub BTreeMap<String, Array>);

impl Arrays {
    /// These arrays and one more.
    #[must_use]
    pub fn with(mut self, name: &str, array: impl Into<Array>) -> Self {
        self.0.insert(name.into(), array.into());
        self
    }

    /// These arrays and the `others`, whose names get a prefix.
    #[must_use]
    pub fn with_all(mut self, prefix: &str, others: Self) -> Self {
        let renamed = |(name, array)| (format!("{prefix}{name}"), array);
        self.0.extend(others.0.into_iter().map(renamed));
        self
    }

    /// The arrays whose names start with `prefix`, under the rest of their names.
    #[must_use]
    pub fn under(&self, prefix: &str) -> Self {
        let later = self.0.range(prefix.to_owned()..);
        let own = later
            .map_while(|(name, array)| Some((name.strip_prefix(prefix)?.into(), array.clone())));
        Self(own.collect())
    }

    /// The matrix of this name.
    ///
    /// # Errors
    /// If there is none.
    pub fn matrix(&self, name: &'static str) -> Result<&Arc<Weights>> {
        match self.0.get(name) {
            Some(Array::Matrix(matrix)) => Ok(matrix),
            _ => Err(Error::invalid(
                name,
                "missing",
                "the node needs a matrix of this name",
            )),
        }
    }

    /// The matrix of this name, with these rows and columns.
    ///
    /// # Errors
    /// If there is none, or it has another shape.
    pub fn matrix_of_shape(
        &self,
        name: &'static str,
        rows: usize,
        columns: usize,
    ) -> Result<&Arc<Weights>> {
        let matrix = self.matrix(name)?;
        Error::check_size(format_args!("rows of {name}"), rows, matrix.rows())?;
        Error::check_size(format_args!("columns of {name}"), columns, matrix.columns())
            .map(|()| matrix)
    }

    /// The vector of this name.
    ///
    /// # Errors
    /// If there is none.
    pub fn vector(&self, name: &'static str) -> Result<&[f64]> {
        match self.0.get(name) {
            Some(Array::Vector(vector)) => Ok(vector),
            _ => Err(Error::invalid(
                name,
                "missing",
                "the node needs a vector of this name",
            )),
        }
    }
}
