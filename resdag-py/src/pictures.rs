//! The command line's pictures, as SVG text.

use std::io::Write;
use std::path::PathBuf;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pythonize::pythonize;
use resdag::{ClassEvaluation, Evaluation, OutputFile};
use resdag_plot::{Figure, OBSERVED, Shown, Trace};

use crate::calls::raised;
use crate::frames::Table;
use crate::model::Model;
use crate::options::Options;
use crate::outputs::drivers_after;
use crate::reading::{series_of, training};

fn drawn(picture: resdag_plot::Result<String>) -> PyResult<String> {
    picture.map_err(|error| match error {
        resdag_plot::Error::Library(error) => raised(error),
        other => PyValueError::new_err(other.to_string()),
    })
}

#[pyfunction]
pub fn save_picture(svg: &str, path: PathBuf) -> PyResult<()> {
    let output = OutputFile::create(path).map_err(raised)?;
    output
        .write_with(|file| file.write_all(svg.as_bytes()))
        .map_err(raised)
}

/// Scores as a dict, and their picture.
pub type Pictured<'py> = (Bound<'py, PyAny>, String);

pub fn pictured_backtest<'py>(py: Python<'py>, evaluation: &Evaluation) -> PyResult<Pictured<'py>> {
    let picture = resdag_plot::errors_by_lead("Error by rows ahead".into(), evaluation);
    Ok((pythonize(py, evaluation)?, drawn(picture)?))
}

pub fn pictured_classes<'py>(
    py: Python<'py>,
    evaluation: &ClassEvaluation,
) -> PyResult<Pictured<'py>> {
    let title = format!("Accuracy {:.1}%", 100.0 * evaluation.accuracy);
    Ok((
        pythonize(py, evaluation)?,
        drawn(resdag_plot::confusion(title, evaluation))?,
    ))
}

#[pyfunction]
pub fn plot_memory(memory: Vec<f64>) -> PyResult<String> {
    drawn(resdag_plot::memory_by_delay(
        "Memory by rows of delay".into(),
        memory,
    ))
}

#[pyfunction]
pub fn plot_series(
    py: Python<'_>,
    series: Vec<Table>,
    options: Options,
    title: String,
) -> PyResult<String> {
    let training = training(py, series, &options)?;
    let data = training.data.only().map_err(raised)?;
    let figure = Figure {
        title,
        panels: data.series.names(),
        traces: vec![Trace {
            label: "",
            colour: OBSERVED,
            first_row: 1,
            series: &data.series,
        }],
        band: None,
        timeline: data.timeline.as_ref(),
    };
    drawn(figure.to_svg())
}

#[pyfunction]
pub fn plot_climate(
    py: Python<'_>,
    model: &Model,
    series: Table,
    steps: usize,
) -> PyResult<String> {
    let series = model.reader()?.one_series(py, series)?;
    let title = format!("A run of {steps} rows");
    drawn(model.run(py, |model| {
        Ok(resdag_plot::climate(title, model, &series, steps))
    })?)
}

#[pyfunction]
pub fn plot_forecast(
    py: Python<'_>,
    model: &Model,
    histories: Vec<Table>,
    horizon: usize,
    futures: Option<Vec<Table>>,
    level: Option<f64>,
    truths: Vec<Table>,
) -> PyResult<String> {
    let reader = model.reader()?;
    let datasets = reader.inputs(py, "history", histories)?;
    let drivers = drivers_after(py, model, &datasets, futures, horizon)?;
    let truths = reader.following(py, "truth", truths, &datasets, |truth, histories| {
        truth.truth_after(histories, reader.columns, horizon)
    })?;

    let histories = series_of(&datasets);
    let outcomes = model.run(py, |model| {
        let forecasts = model.forecast_each(&histories, &drivers, horizon);
        let with_band = |(forecast, history): (resdag::Result<_>, _)| {
            let forecast = forecast?;
            let band = level.map(|level| model.interval(history, &forecast, level));
            Ok((band.transpose()?, forecast))
        };
        forecasts
            .into_iter()
            .zip(&histories)
            .map(with_band)
            .collect::<resdag::Result<Vec<_>>>()
    })?;
    let members = datasets.iter().flat_map(|dataset| &dataset.members);
    let shown = members
        .zip(&outcomes)
        .enumerate()
        .map(|(index, (data, (band, forecast)))| Shown {
            data,
            forecast,
            interval: band.as_ref(),
            truth: truths.get(index),
        });
    let title = format!("A forecast of {horizon} rows");
    drawn(resdag_plot::forecast(
        title,
        &model.0,
        &Vec::from_iter(shown),
        level,
    ))
}
