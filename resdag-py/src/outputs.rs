//! Forecasts and predictions for tables, each of which may hold several series.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use resdag::{Result, Series};
use resdag_table::{Dataset, Notice};

use crate::arrays::Output;
use crate::calls::raised;
use crate::frames::Table;
use crate::labels::{Labels, in_table_order, stacked};
use crate::model::Model;
use crate::reading::{series_of, tell};

fn check_one_for_each(series: usize, others: usize, plural: &str) -> PyResult<()> {
    if series == others {
        return Ok(());
    }
    Err(PyValueError::new_err(format!(
        "there are {series} series, but {others} {plural}"
    )))
}

/// The forecasts of one table's series, one after another.
#[derive(IntoPyObject)]
pub struct Forecast {
    values: Output,
    /// The lower and the upper edge, if they were asked for.
    band: Vec<Output>,
    labels: Option<Labels>,
}

/// The future drivers of each series of each table, if any were given.
pub fn drivers_after(
    py: Python<'_>,
    model: &Model,
    datasets: &[Dataset],
    futures: Option<Vec<Table>>,
    horizon: usize,
) -> PyResult<Vec<Series>> {
    let Some(futures) = futures else {
        return Ok(Vec::new());
    };
    check_one_for_each(datasets.len(), futures.len(), "futures")?;
    let columns = model.0.columns();
    if columns.drivers().is_empty() {
        return Err(PyValueError::new_err(
            "future does not apply to a model without drivers",
        ));
    }
    let needed = model.0.future_rows(horizon);
    let reader = model.reader()?;
    reader.following(py, "future", futures, datasets, |future, histories| {
        future.drivers_after(histories, columns, needed, horizon)
    })
}

/// The rows that a failed forecast reached, and NaN for the rest.
fn padded(failure: Option<resdag::Error>, horizon: usize, width: usize) -> Result<Series> {
    let mut values = match failure {
        Some(resdag::Error::Diverged { rows, .. }) => rows.into_values(),
        _ => Vec::new(),
    };
    values.resize(horizon * width, f64::NAN);
    Series::new(values, width)
}

impl Forecast {
    pub fn each(
        py: Python<'_>,
        model: &Model,
        histories: Vec<Table>,
        horizon: usize,
        futures: Option<Vec<Table>>,
        level: Option<f64>,
    ) -> PyResult<Vec<Self>> {
        let datasets = model.reader()?.inputs(py, "history", histories)?;
        let drivers = drivers_after(py, model, &datasets, futures, horizon)?;
        let mut notices = Vec::new();
        let forecasts = model.run(py, |model| {
            let histories = series_of(&datasets);
            let mut results = model.forecast_each(&histories, &drivers, horizon);
            if results.iter().all(Result::is_err) && !results.is_empty() {
                results.swap_remove(0)?;
            }
            model.engine().check_stop()?;
            let mut unremarked = results.iter().map(|own| own.as_ref().ok());
            for dataset in &datasets {
                let own = Vec::from_iter(unremarked.by_ref().take(dataset.members.len()));
                notices.extend(dataset.remarks(model, &own));
            }
            let width = model.columns().feedback().len();
            let unknown = || padded(None, horizon, width);
            let mut forecasts = Vec::new();
            let mut lower = Vec::new();
            let mut upper = Vec::new();
            for (history, result) in histories.iter().zip(results) {
                match (&result, level) {
                    (Ok(forecast), Some(level)) => {
                        let interval = model.interval(history, forecast, level)?;
                        lower.push(interval.lower);
                        upper.push(interval.upper);
                    }
                    (Err(_), Some(_)) => {
                        lower.push(unknown()?);
                        upper.push(unknown()?);
                    }
                    _ => {}
                }
                forecasts.push(result.or_else(|error| {
                    notices.push(Notice::Warning(format!("{error}; NaN stands for the rest")));
                    padded(Some(error), horizon, width)
                })?);
            }
            let mut forecasts = forecasts.into_iter();
            let mut edges = [lower.into_iter(), upper.into_iter()];
            let of_table = |dataset: &Dataset| {
                let edges = edges.iter_mut().filter(|_| level.is_some());
                Ok(Self {
                    values: Output(stacked(dataset, &mut forecasts)?),
                    band: edges
                        .map(|edge| stacked(dataset, edge).map(Output))
                        .collect::<Result<_>>()?,
                    labels: Labels::following(dataset, horizon),
                })
            };
            datasets.iter().map(of_table).collect()
        });
        tell(py, &notices)?;
        forecasts
    }

    /// The forecast of one series, and its states.
    pub fn with_states(
        py: Python<'_>,
        model: &Model,
        history: Table,
        horizon: usize,
        future: Option<Table>,
        initial_state: Option<&[f64]>,
    ) -> PyResult<(Self, Output)> {
        let datasets = model.reader()?.inputs(py, "history", vec![history])?;
        let history = &datasets[0].only().map_err(raised)?.series;
        let futures = future.map(|future| vec![future]);
        let drivers = drivers_after(py, model, &datasets, futures, horizon)?;
        let run = model.run(py, |model| {
            model.trajectory(history, drivers.first(), horizon, initial_state)
        })?;
        let forecast = Self {
            values: Output(run.forecast),
            band: Vec::new(),
            labels: Labels::following(&datasets[0], horizon),
        };
        Ok((forecast, Output(run.states)))
    }
}

/// Tables, and each of their series after any history that it has.
struct Inputs {
    datasets: Vec<Dataset>,
    series: Vec<Series>,
}

impl Inputs {
    fn read(
        py: Python<'_>,
        model: &Model,
        tables: Vec<Table>,
        histories: Option<Vec<Table>>,
    ) -> PyResult<Self> {
        let reader = model.reader()?;
        let Some(histories) = histories else {
            let datasets = reader.inputs(py, "series", tables)?;
            let series = series_of(&datasets);
            return Ok(Self { datasets, series });
        };
        check_one_for_each(tables.len(), histories.len(), "histories")?;
        let histories = reader.inputs(py, "history", histories)?;
        let datasets = reader.read_each(py, "series", tables, |at, table| {
            table.for_model_after(reader.columns, &histories[at])
        })?;
        let mut series = Vec::new();
        for (dataset, history) in datasets.iter().zip(&histories) {
            series.extend(dataset.after(history).map_err(raised)?);
        }
        Ok(Self { datasets, series })
    }

    /// A result for each series as one for each table.
    fn for_tables(&self, results: Vec<Series>) -> Result<Vec<Output>> {
        let mut results = results.into_iter();
        let each = self.datasets.iter();
        each.map(|dataset| in_table_order(dataset, &mut results).map(Output))
            .collect()
    }
}

/// A model's output for each row of a table.
#[derive(IntoPyObject)]
pub struct Prediction {
    values: Output,
    /// `None` if the table's own labels hold.
    labels: Option<Labels>,
}

impl Prediction {
    pub fn each(
        py: Python<'_>,
        model: &Model,
        tables: Vec<Table>,
        histories: Option<Vec<Table>>,
    ) -> PyResult<Vec<Self>> {
        let inputs = Inputs::read(py, model, tables, histories)?;
        model.run(py, |model| {
            let is_of_next_row = model.columns().targets().is_empty();
            let outputs = inputs.for_tables(model.predict_many(&inputs.series)?)?;
            let labelled = |(values, dataset)| Self {
                values,
                labels: is_of_next_row
                    .then(|| Labels::next_of_each_row(dataset))
                    .flatten(),
            };
            Ok(outputs
                .into_iter()
                .zip(&inputs.datasets)
                .map(labelled)
                .collect())
        })
    }
}

/// The rows of each table without their noise.
pub fn denoised(py: Python<'_>, model: &Model, tables: Vec<Table>) -> PyResult<Vec<Output>> {
    let inputs = Inputs::read(py, model, tables, None)?;
    model.run(py, |model| {
        let each = inputs.series.iter().map(|own| model.denoise(own));
        inputs.for_tables(each.collect::<Result<_>>()?)
    })
}

/// What a score needs to know of each row of a table.
#[derive(IntoPyObject)]
pub struct Scored {
    estimates: Output,
    /// The forecast columns of the next row in time, or NaN. A model with targets has none.
    next_rows: Option<Output>,
    /// One column with the number of rows that the model has seen before.
    rows_before: Output,
}

impl Scored {
    pub fn each(
        py: Python<'_>,
        model: &Model,
        tables: Vec<Table>,
        histories: Option<Vec<Table>>,
    ) -> PyResult<Vec<Self>> {
        let inputs = Inputs::read(py, model, tables, histories)?;
        model.run(py, |model| {
            let next_of = |series: &Series| {
                let later = model.columns().feedback_of(series)?.slice(1..);
                let width = later.width();
                let mut values = later.into_values();
                values.resize(series.len() * width, f64::NAN);
                Series::new(values, width)
            };
            let mut next_rows = Vec::new().into_iter();
            if model.columns().targets().is_empty() {
                let each = inputs.series.iter().map(next_of).collect::<Result<_>>()?;
                next_rows = inputs.for_tables(each)?.into_iter();
            }
            let counted = |series: &Series| {
                Series::from(Vec::from_iter((0..series.len()).map(|row| row as f64)))
            };
            let rows_before = inputs.for_tables(inputs.series.iter().map(counted).collect())?;
            let estimates = inputs.for_tables(model.predict_many(&inputs.series)?)?;
            let scored = |(estimates, rows_before)| Self {
                estimates,
                next_rows: next_rows.next(),
                rows_before,
            };
            Ok(estimates.into_iter().zip(rows_before).map(scored).collect())
        })
    }
}

/// For each table, the probability of each class in each of its rows.
pub fn row_probabilities(
    py: Python<'_>,
    model: &Model,
    tables: Vec<Table>,
) -> PyResult<Vec<Output>> {
    let inputs = Inputs::read(py, model, tables, None)?;
    model.run(py, |model| {
        let all = model.probabilities(&inputs.series)?;
        let mut end = 0;
        let each = inputs.series.iter().map(|series| {
            end += series.len();
            all.slice(end - series.len()..end)
        });
        inputs.for_tables(each.collect())
    })
}
