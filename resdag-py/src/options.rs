//! Keyword arguments as a description and an engine.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use numpy::PyReadonlyArray1;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use resdag::{Array, Arrays, BackendKind, Config, Engine, Node, Weights};
use serde::de::DeserializeOwned;

use crate::arrays::Numbers;
use crate::callables::batch_function;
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

/// The backend, and the number of threads if that is less than all.
pub type Machine = (String, Option<usize>);

pub fn machine_of(own: &Engine) -> PyResult<Machine> {
    let is_limited = own.threads() < engine(None, None)?.threads();
    Ok((own.name().into(), is_limited.then_some(own.threads())))
}

/// The engine for what is unpickled, in a process that may have been built without its backend.
pub fn engine_like((backend, threads): Machine) -> PyResult<Engine> {
    engine(Some(&backend), threads).or_else(|_| engine(None, threads))
}

/// An array as `_options.py` passes it.
#[derive(FromPyObject)]
enum GivenArray<'py> {
    Vector(PyReadonlyArray1<'py, f64>),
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

impl GivenArray<'_> {
    fn checked(self) -> PyResult<Array> {
        let weights = match self {
            Self::Vector(values) => return Ok(values.as_array().to_vec().into()),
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
            .map(Array::from)
            .map_err(|error| raised(resdag::Error::from(error)))
    }
}

/// The options of a model or a node that are not plain data, as `_options.py` passes them.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Supplied<'py> {
    weights: BTreeMap<String, GivenArray<'py>>,
    physical_model: Option<Py<PyAny>>,
    /// A node's own function, and its units if it is a cell.
    function: Option<(Py<PyAny>, Option<usize>)>,
}

impl Supplied<'_> {
    fn add_to(self, config: &mut Config) -> PyResult<()> {
        config.batch_model = self.physical_model.map(batch_function);
        let mut arrays = Arrays::default();
        for (name, array) in self.weights {
            arrays = arrays.with(&name, array.checked()?);
        }
        config.set_arrays(arrays).map_err(raised)
    }

    fn add_to_node(mut self, node: &mut Node) -> PyResult<()> {
        if let Some((function, units)) = self.function.take() {
            let inputs = Vec::from_iter(node.inputs.iter().map(String::as_str));
            let mut own = Node::batch(&node.name, &inputs, units, batch_function(function));
            own.options = std::mem::take(&mut node.options);
            *node = own;
        }
        self.add_to(&mut node.options)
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
        let of_model: Supplied<'_> = take("supplied to model")?.extract()?;
        let of_nodes: Vec<Supplied<'_>> = take("supplied to nodes")?.extract()?;
        let mut config: Config = parsed(&options)?;
        for (node, supplied) in config.nodes.iter_mut().flatten().zip(of_nodes) {
            supplied.add_to_node(node)?;
        }
        of_model.add_to(&mut config)?;
        Ok(Self { config, engine })
    }
}
