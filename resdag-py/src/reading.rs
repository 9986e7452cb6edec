//! Reads Python's tables, and passes on what was noticed.

use pyo3::prelude::*;
use resdag::{Columns, Config, Engine, Series};
use resdag_table::{Data, Dataset, Following, Notice, Reader, Training};

use crate::calls::{detached, raised};
use crate::frames::Table;
use crate::options::Options;

/// Warns of the warnings, and logs the rest.
pub fn tell<'a>(py: Python<'_>, notices: impl IntoIterator<Item = &'a Notice>) -> PyResult<()> {
    for notice in notices {
        let (function, text) = match notice {
            Notice::Outline(text) => ("log", text),
            Notice::Warning(text) => ("warn", text),
        };
        py.import("resdag_rs._messages")?
            .call_method1(function, (text,))?;
    }
    Ok(())
}

/// Reads tables that messages call by `noun`, with a number if there are several.
pub fn read(
    reader: &Reader,
    noun: &str,
    tables: Vec<Table>,
) -> resdag_table::Result<Vec<resdag_table::Table>> {
    let count = tables.len();
    let read = |(Table(frame), number): (Table, usize)| match count {
        1 => reader.frame(&format!("the {noun}"), frame),
        _ => reader.frame(&format!("{noun} {number}"), frame),
    };
    tables.into_iter().zip(1..).map(read).collect()
}

pub fn training(py: Python<'_>, tables: Vec<Table>, options: &Options) -> PyResult<Training> {
    let training = detached(py, || {
        let reader = Reader::new(&options.config, &options.engine)?;
        Training::new(&read(&reader, "series", tables)?, &options.config)
    })?;
    tell(py, &training.data.notices)?;
    Ok(training)
}

/// Reads tables for something that has been fitted.
pub struct ModelReader<'a> {
    pub reader: Reader,
    pub columns: &'a Columns,
}

impl<'a> ModelReader<'a> {
    pub fn new(fitted: &Config, columns: &'a Columns, engine: &Engine) -> PyResult<Self> {
        let reader = Reader::remembering(&Config::default(), fitted, engine).map_err(raised)?;
        Ok(Self { reader, columns })
    }

    /// What `take` makes of each table, given its position.
    pub fn read_each(
        &self,
        py: Python<'_>,
        noun: &str,
        tables: Vec<Table>,
        take: impl Fn(usize, &resdag_table::Table) -> resdag_table::Result<Dataset> + Send + Sync,
    ) -> PyResult<Vec<Dataset>> {
        let datasets = detached(py, || {
            let tables = read(&self.reader, noun, tables)?;
            let each = tables.iter().enumerate().map(|(at, table)| take(at, table));
            each.collect::<Result<Vec<_>, _>>()
        })?;
        tell(py, datasets.iter().flat_map(|dataset| &dataset.notices))?;
        Ok(datasets)
    }

    /// The rows that follow each series of each history, which `take` finds in that history's table.
    pub fn following(
        &self,
        py: Python<'_>,
        noun: &str,
        tables: Vec<Table>,
        histories: &[Dataset],
        take: impl Fn(resdag_table::Table, &[Data]) -> resdag_table::Result<Following> + Send + Sync,
    ) -> PyResult<Vec<Series>> {
        let following = detached(py, || {
            let pairs = read(&self.reader, noun, tables)?.into_iter().zip(histories);
            let each = pairs.map(|(table, history)| take(table, &history.members));
            each.collect::<Result<Vec<_>, _>>()
        })?;
        tell(py, following.iter().flat_map(|own| &own.notices))?;
        Ok(following.into_iter().flat_map(|own| own.series).collect())
    }

    /// The columns that the model reads.
    pub fn inputs(&self, py: Python<'_>, noun: &str, tables: Vec<Table>) -> PyResult<Vec<Dataset>> {
        self.read_each(py, noun, tables, |_, table| {
            table.for_model(self.columns, false)
        })
    }

    /// The columns that the model reads, and its targets.
    pub fn with_targets(&self, py: Python<'_>, tables: Vec<Table>) -> PyResult<Vec<Dataset>> {
        self.read_each(py, "series", tables, |_, table| {
            table.for_model(self.columns, true)
        })
    }

    /// The columns that the model reads, of a table of one series.
    pub fn one_series(&self, py: Python<'_>, table: Table) -> PyResult<Series> {
        let dataset = &self.inputs(py, "series", vec![table])?[0];
        Ok(dataset.only().map_err(raised)?.series.clone())
    }
}

/// The series of all the tables, one after another.
pub fn series_of(datasets: &[Dataset]) -> Vec<Series> {
    datasets.iter().flat_map(Dataset::series).collect()
}
