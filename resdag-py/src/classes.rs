//! Fits and scores classifiers.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use resdag::{ClassEvaluation, Engine, Labels};
use resdag_table::{Data, Dataset, Training};

use crate::calls::{interruptible, raised};
use crate::frames::Table;
use crate::model::Model;
use crate::options::Options;
use crate::pictures::{Pictured, pictured_classes};
use crate::reading::training;

/// Labels as `_labels.py` passes them.
#[derive(FromPyObject)]
pub enum GivenLabels {
    OfSeries(Vec<String>),
    /// For each table, in the order of its rows.
    OfRows(Vec<Vec<String>>),
}

/// The labels of a table's rows, in the order of the series that it was read as.
fn in_series_order<'a>(labels: &'a [String], data: &Data) -> PyResult<Vec<&'a str>> {
    let rows = data.placed().count();
    if labels.len() != rows {
        let count = labels.len();
        return Err(PyValueError::new_err(format!(
            "a sequence of {rows} rows has {count} labels"
        )));
    }
    let mut ordered = vec![""; data.series.len()];
    for placed in data.placed() {
        if let Some((slot, label)) = ordered
            .get_mut(placed.row)
            .zip(labels.get(placed.table_row))
        {
            *slot = label;
        }
    }
    Ok(ordered)
}

/// The given labels, or without any, those of the label column.
pub fn labels_of(given: Option<GivenLabels>, dataset: &Dataset) -> PyResult<Labels> {
    match given {
        None => dataset.classes().map_err(raised),
        Some(GivenLabels::OfSeries(labels)) => Ok(Labels::of_series(labels)),
        Some(GivenLabels::OfRows(labels)) if labels.len() == dataset.members.len() => {
            let each = labels
                .iter()
                .zip(&dataset.members)
                .map(|(own, data)| in_series_order(own, data));
            Ok(Labels::of_rows(each.collect::<PyResult<Vec<_>>>()?))
        }
        Some(GivenLabels::OfRows(labels)) => Err(PyValueError::new_err(format!(
            "there are {} sequences, but labels for the rows of {}",
            dataset.members.len(),
            labels.len()
        ))),
    }
}

#[pyfunction]
pub fn fit_classes(
    py: Python<'_>,
    series: Vec<Table>,
    labels: GivenLabels,
    options: Options,
) -> PyResult<Model> {
    let Training { config, data } = training(py, series, &options)?;
    let labels = labels_of(Some(labels), &data)?;
    let fit = move |engine: &Engine| config.fit_labels_on(&data.series(), &labels, engine);
    interruptible(py, options.engine, fit).map(Model::from)
}

#[pyfunction]
pub fn evaluate_classes(
    py: Python<'_>,
    series: Vec<Table>,
    labels: Option<GivenLabels>,
    options: Options,
    folds: Option<usize>,
) -> PyResult<Pictured<'_>> {
    let Training { config, data } = training(py, series, &options)?;
    let labels = labels_of(labels, &data)?;
    let folds = folds.unwrap_or(ClassEvaluation::USUAL_FOLDS);
    let evaluation = interruptible(py, options.engine, move |engine| {
        config.evaluate_classes_on(&data.series(), &labels, folds, engine)
    })?;
    pictured_classes(py, &evaluation)
}
