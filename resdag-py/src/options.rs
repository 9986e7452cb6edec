//! Keyword arguments as a description and an engine.

use std::sync::{Arc, OnceLock};

use numpy::PyReadonlyArray1;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use resdag::{BackendKind, Config, Engine, PartialWeights, Weights};
use serde::de::DeserializeOwned;

use crate::arrays::Numbers;
use crate::calls::raised;

/// Through a TOML value, whose errors name their key.
pub fn parsed<T: DeserializeOwned>(object: &Bound<'_, PyAny>) -> PyResult<T> {
    let value: toml::Value =
        pythonize::depythonize(object).map_err(|error| PyValueError::new_err(error.to_string()))?;
    value.try_into().map_err(|error: toml::de::Error| {
        PyValueError::new_err(error.to_string().trim_end().replace('\n', " "))
    })
}

/// A forked process has its parent's thread pool but none of the threads, so it must keep to one.
fn is_forked() -> bool {
    static FIRST_USER: OnceLock<u32> = OnceLock::new();
    *FIRST_USER.get_or_init(std::process::id) != std::process::id()
}

/// An engine to use in place of `inherited`, if that one counts on threads that a fork has lost.
pub fn replacement_after_fork(inherited: &Engine) -> PyResult<Option<Engine>> {
    let is_stale = is_forked() && inherited.threads() > 1;
    is_stale
        .then(|| engine(Some(inherited.name()), None))
        .transpose()
}

pub fn engine(backend: Option<&str>, threads: Option<usize>) -> PyResult<Engine> {
    let unknown = |_| {
        PyValueError::new_err(format!(
            "backend is {:?}; use faer or blas",
            backend.unwrap_or_default()
        ))
    };
    let backend: BackendKind = backend
        .map_or(Ok(BackendKind::default()), str::parse)
        .map_err(unknown)?;
    Ok(backend
        .engine()
        .map_err(raised)?
        .with_threads(if is_forked() { 1 } else { threads.unwrap_or(0) }))
}

/// A matrix as `_options.py` passes it.
#[derive(FromPyObject)]
enum Matrix<'py> {
    Dense(Numbers),
    #[pyo3(from_item_all)]
    Sparse {
        height: usize,
        width: usize,
        rows: PyReadonlyArray1<'py, usize>,
        columns: PyReadonlyArray1<'py, usize>,
        values: PyReadonlyArray1<'py, f64>,
    },
}

impl Matrix<'_> {
    fn weights(self) -> PyResult<Arc<Weights>> {
        let weights = match self {
            Self::Dense(Numbers(series)) => {
                Weights::dense(series.len(), series.width(), series.into_values())
            }
            Self::Sparse {
                height,
                width,
                rows,
                columns,
                values,
            } => {
                let places = rows.as_slice()?.iter().zip(columns.as_slice()?);
                let triplets = places
                    .zip(values.as_slice()?)
                    .map(|((&row, &column), &value)| (row, column, value));
                Weights::from_triplets(height, width, triplets)
            }
        };
        weights
            .map(Arc::new)
            .map_err(|error| raised(resdag::Error::from(error)))
    }
}

/// The `weights` keyword, as `_options.py` passes it.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct SuppliedWeights<'py> {
    weight_hh: Option<Matrix<'py>>,
    weight_feedback: Option<Matrix<'py>>,
    weight_input: Option<Matrix<'py>>,
    bias_h: Option<Vec<f64>>,
}

impl SuppliedWeights<'_> {
    fn checked(self) -> PyResult<PartialWeights> {
        Ok(PartialWeights {
            recurrent: self.weight_hh.map(Matrix::weights).transpose()?,
            feedback: self.weight_feedback.map(Matrix::weights).transpose()?,
            driver: self.weight_input.map(Matrix::weights).transpose()?,
            bias: self.bias_h,
        })
    }
}

pub struct Options {
    pub config: Config,
    pub engine: Engine,
}

impl<'py> FromPyObject<'_, 'py> for Options {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let options = object.cast::<PyDict>()?.copy()?;
        let take = |name: &str| options.call_method1("pop", (name, object.py().None()));
        let engine = engine(
            take("backend")?.extract::<Option<String>>()?.as_deref(),
            take("threads")?.extract()?,
        )?;
        let supplied: Option<SuppliedWeights<'_>> = take("weights")?.extract()?;
        let of_nodes: Option<Vec<Option<SuppliedWeights<'_>>>> = take("node_weights")?.extract()?;
        let mut config: Config = parsed(&options)?;
        if let Some(supplied) = supplied {
            config.set_weights(supplied.checked()?);
        }
        for (node, supplied) in config
            .nodes
            .iter_mut()
            .flatten()
            .zip(of_nodes.into_iter().flatten())
        {
            if let Some(supplied) = supplied {
                node.options.set_weights(supplied.checked()?);
            }
        }
        Ok(Self { config, engine })
    }
}
