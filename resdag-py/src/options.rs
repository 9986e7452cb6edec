//! Keyword arguments as a description and an engine.

use std::sync::{Arc, OnceLock};

use numpy::PyReadonlyArray1;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use resdag::{BackendKind, Config, Engine, EsnWeights, Weights};
use serde::de::DeserializeOwned;

use crate::arrays::Table;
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
pub fn is_forked() -> bool {
    static FIRST_USER: OnceLock<u32> = OnceLock::new();
    *FIRST_USER.get_or_init(std::process::id) != std::process::id()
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

/// A dense matrix, or a sparse one's shape, rows, columns and values.
#[derive(FromPyObject)]
enum Matrix<'py> {
    Dense(Table),
    Sparse(
        [usize; 2],
        PyReadonlyArray1<'py, usize>,
        PyReadonlyArray1<'py, usize>,
        PyReadonlyArray1<'py, f64>,
    ),
}

impl Matrix<'_> {
    fn weights(self) -> PyResult<Arc<Weights>> {
        let weights = match self {
            Self::Dense(Table(series)) => {
                Weights::dense(series.len(), series.width(), series.into_values())
            }
            Self::Sparse([height, width], rows, columns, values) => {
                let entries = rows
                    .as_slice()?
                    .iter()
                    .zip(columns.as_slice()?)
                    .zip(values.as_slice()?);
                Weights::from_triplets(
                    height,
                    width,
                    entries.map(|((&row, &column), &value)| (row, column, value)),
                )
            }
        };
        weights.map(Arc::new).map_err(|error| raised(error.into()))
    }
}

/// The recurrent, feedback and driver matrices, and the bias.
type Supplied<'py> = (
    Matrix<'py>,
    Matrix<'py>,
    Option<Matrix<'py>>,
    Option<Vec<f64>>,
);

pub struct Options(pub Config, pub Engine);

impl<'py> FromPyObject<'_, 'py> for Options {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let options = object.cast::<PyDict>()?.copy()?;
        let take = |name: &str| options.call_method1("pop", (name, object.py().None()));
        let engine = engine(
            take("backend")?.extract::<Option<String>>()?.as_deref(),
            take("threads")?.extract()?,
        )?;
        let supplied: Option<Supplied<'_>> = take("weights")?.extract()?;
        let mut config: Config = parsed(&options)?;
        if let Some((recurrent, feedback, driver, bias)) = supplied {
            let recurrent = recurrent.weights()?;
            let feedback = feedback.weights()?;
            let driver = driver.map(Matrix::weights).transpose()?;
            config.weights = Some(EsnWeights {
                bias: bias.unwrap_or_else(|| vec![0.0; recurrent.rows()]),
                recurrent,
                feedback,
                driver,
            });
        }
        Ok(Self(config, engine))
    }
}
