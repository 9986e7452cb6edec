//! The functions of the module.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pythonize::pythonize;
use resdag::datasets::System;
use resdag::{Backtest, Config, Engine, metrics};
use resdag_table::Training;

use crate::arrays::{Numbers, Output};
use crate::calls::{detached, interruptible, raised};
use crate::frames::Table;
use crate::model::Model;
use crate::options::{Options, parsed};
use crate::pictures::{Pictured, pictured_backtest};
use crate::reading::training;

#[pyfunction]
pub fn fit(py: Python<'_>, series: Vec<Table>, options: Options) -> PyResult<Model> {
    let training = training(py, series, &options)?;
    interruptible(py, options.engine, move |engine| {
        training.fit(false, engine)
    })
    .map(Model::from)
}

#[pyfunction]
pub fn fit_sequences(
    py: Python<'_>,
    series: Vec<Table>,
    targets: Numbers,
    options: Options,
) -> PyResult<Model> {
    let Training { config, data } = training(py, series, &options)?;
    let fit = move |engine: &Engine| config.fit_sequences_on(&data.series(), &targets.0, engine);
    interruptible(py, options.engine, fit).map(Model::from)
}

/// The training data of work that takes no labels.
fn unlabelled(py: Python<'_>, series: Vec<Table>, options: &Options) -> PyResult<Training> {
    if options.config.label_column.is_some() {
        return Err(PyValueError::new_err(
            "label_column applies only to fit and tune, and to evaluate without a horizon",
        ));
    }
    training(py, series, options)
}

#[derive(FromPyObject)]
pub struct BacktestOptions(
    usize,
    Option<usize>,
    Option<f64>,
    Option<usize>,
    Option<f64>,
);

impl From<BacktestOptions> for Backtest {
    fn from(
        BacktestOptions(horizon, origins, test_share, season, interval): BacktestOptions,
    ) -> Self {
        let usual = Self::new(horizon);
        Self {
            horizon,
            origins: origins.unwrap_or(usual.origins),
            test_share: test_share.unwrap_or(usual.test_share),
            season,
            interval,
        }
    }
}

#[pyfunction]
pub fn evaluate(
    py: Python<'_>,
    series: Vec<Table>,
    options: Options,
    backtest: BacktestOptions,
) -> PyResult<Pictured<'_>> {
    let Training { config, data } = unlabelled(py, series, &options)?;
    let series = data.series();
    let evaluation = interruptible(py, options.engine, move |engine| {
        config.evaluate_many_on(&series, &backtest.into(), engine)
    })?;
    pictured_backtest(py, &evaluation)
}

#[pyfunction]
pub fn generate(
    py: Python<'_>,
    system: &str,
    steps: usize,
    settings: Bound<'_, PyAny>,
) -> PyResult<Output> {
    let system: System = toml::Value::from(system.replace('_', "-"))
        .try_into()
        .map_err(|error: toml::de::Error| PyValueError::new_err(error.message().to_owned()))?;
    let settings = parsed(&settings)?;
    detached(py, || system.generate(steps, &settings)).map(Output)
}

#[pyfunction]
pub fn parse_toml<'py>(py: Python<'py>, text: &str) -> PyResult<Bound<'py, PyAny>> {
    Ok(pythonize(py, &Config::from_toml(text).map_err(raised)?)?)
}

#[pyfunction]
pub fn nrmse(forecast: Numbers, truth: Numbers) -> PyResult<f64> {
    metrics::nrmse(&forecast.0, &truth.0).map_err(raised)
}

#[pyfunction]
pub fn valid_steps(forecast: Numbers, truth: Numbers, threshold: Option<f64>) -> PyResult<usize> {
    metrics::valid_steps(
        &forecast.0,
        &truth.0,
        threshold.unwrap_or(metrics::VALID_ERROR),
    )
    .map_err(raised)
}
