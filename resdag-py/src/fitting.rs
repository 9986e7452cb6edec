//! The functions of the module.

use std::ops::ControlFlow;
use std::time::Duration;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pythonize::pythonize;
use resdag::datasets::System;
use resdag::{Backtest, Config, SearchClock, Space, Tuning, metrics};

use crate::arrays::{Output, Table, all};
use crate::calls::{detached, interruptible, raised};
use crate::model::Model;
use crate::options::{Options, parsed};

#[pyfunction]
pub fn fit(py: Python<'_>, series: Vec<Table>, options: Options) -> PyResult<Model> {
    interruptible(py, options.1, move |engine| {
        options.0.fit_on(&all(series), engine)
    })
    .map(Model::from)
}

#[pyfunction]
pub fn fit_classes(
    py: Python<'_>,
    series: Vec<Table>,
    labels: Vec<String>,
    options: Options,
) -> PyResult<Model> {
    interruptible(py, options.1, move |engine| {
        options.0.fit_classes_on(&all(series), &labels, engine)
    })
    .map(Model::from)
}

#[pyfunction]
pub fn fit_sequences(
    py: Python<'_>,
    series: Vec<Table>,
    targets: Table,
    options: Options,
) -> PyResult<Model> {
    interruptible(py, options.1, move |engine| {
        options.0.fit_sequences_on(&all(series), &targets.0, engine)
    })
    .map(Model::from)
}

#[pyfunction]
pub fn tune(
    py: Python<'_>,
    series: Vec<Table>,
    options: Options,
    trials: Option<usize>,
    seconds: Option<f64>,
    space: Option<Bound<'_, PyAny>>,
) -> PyResult<Model> {
    let text = space
        .map(|space| parsed::<toml::Table>(&space))
        .transpose()?;
    let space = text
        .map(|table| Space::from_toml(&table.to_string()))
        .transpose()
        .map_err(raised)?;
    let tuning = Tuning {
        trials,
        space,
        ..Tuning::default()
    };
    let time = seconds
        .map(|seconds| Duration::try_from_secs_f64(seconds.max(0.0)).unwrap_or(Duration::MAX));
    let mut clock = SearchClock::start(time, trials);
    let go_on = move |_: &[_]| {
        if clock.batch_ended() < 1.0 {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        }
    };
    interruptible(py, options.1, move |engine| {
        options.0.tune_on(&all(series), &tuning, engine, go_on)
    })
    .map(Model::from)
}

#[derive(FromPyObject)]
pub struct BacktestOptions(usize, Option<usize>, Option<f64>, Option<usize>);

impl From<BacktestOptions> for Backtest {
    fn from(BacktestOptions(horizon, origins, test_share, season): BacktestOptions) -> Self {
        let usual = Self::new(horizon);
        Self {
            horizon,
            origins: origins.unwrap_or(usual.origins),
            test_share: test_share.unwrap_or(usual.test_share),
            season,
        }
    }
}

#[pyfunction]
pub fn evaluate(
    py: Python<'_>,
    series: Table,
    options: Options,
    backtest: BacktestOptions,
) -> PyResult<Bound<'_, PyAny>> {
    let evaluation = interruptible(py, options.1, move |engine| {
        options.0.evaluate_on(&series.0, &backtest.into(), engine)
    })?;
    Ok(pythonize(py, &evaluation)?)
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
pub fn nrmse(forecast: Table, truth: Table) -> PyResult<f64> {
    metrics::nrmse(&forecast.0, &truth.0).map_err(raised)
}

#[pyfunction]
pub fn valid_steps(forecast: Table, truth: Table, threshold: Option<f64>) -> PyResult<usize> {
    metrics::valid_steps(
        &forecast.0,
        &truth.0,
        threshold.unwrap_or(metrics::VALID_ERROR),
    )
    .map_err(raised)
}
