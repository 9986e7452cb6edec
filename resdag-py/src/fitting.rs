//! The functions of the module.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pythonize::pythonize;
use resdag::datasets::System;
use resdag::{Backtest, Config, Engine, SearchClock, Space, Tuning, metrics};
use resdag_table::{Notice, Training};

use crate::arrays::{Numbers, Output};
use crate::calls::{detached, finishable, interruptible, raised};
use crate::frames::Table;
use crate::model::Model;
use crate::options::{Options, parsed};
use crate::reading::{tell, training};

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
            "label_column applies only to fit, and to evaluate without a horizon",
        ));
    }
    training(py, series, options)
}

#[pyfunction]
pub fn tune(
    py: Python<'_>,
    series: Vec<Table>,
    options: Options,
    trials: Option<usize>,
    seconds: Option<f64>,
    space: Option<Bound<'_, PyAny>>,
    seeds: Option<usize>,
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
        seeds,
        ..Tuning::default()
    };
    let Training { config, data } = unlabelled(py, series, &options)?;
    let time = seconds
        .map(|seconds| Duration::try_from_secs_f64(seconds.max(0.0)).unwrap_or(Duration::MAX));
    let mut clock = SearchClock::start(time, trials);
    let should_finish = Arc::new(AtomicBool::new(false));
    let was_asked = should_finish.clone();
    let go_on = move |_: &[_]| {
        if clock.batch_ended() < 1.0 && !was_asked.load(Ordering::Relaxed) {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        }
    };
    let search = move |engine: &Engine| config.tune_on(&data.series(), &tuning, engine, go_on);
    let model = finishable(py, options.engine, Some(&should_finish), search)?;
    if should_finish.load(Ordering::Relaxed) {
        tell(
            py,
            &[Notice::Warning(
                "the search was interrupted; this is its best model so far".into(),
            )],
        )?;
    }
    Ok(model.into())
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
) -> PyResult<Bound<'_, PyAny>> {
    let Training { config, data } = unlabelled(py, series, &options)?;
    let series = data.series();
    let evaluation = interruptible(py, options.engine, move |engine| {
        config.evaluate_many_on(&series, &backtest.into(), engine)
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
