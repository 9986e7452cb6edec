//! A fitted model.

mod closed_loop;
mod export;
mod file;
mod forecast;
mod history;
mod live;
mod sequences;
mod starts;
mod stepper;
mod streamer;
mod tensors;

use std::sync::Arc;

use resdag_core::Cell;

pub(crate) use closed_loop::closed_loop;
pub use export::DenseArray;
pub use file::FORMAT_VERSION;
pub(crate) use starts::{Start, starts_at};
pub use stepper::Stepper;
pub use streamer::Streamer;

use crate::graph::Graph;
use crate::{
    Column, Columns, Config, Diagram, Engine, Error, FitReport, Reservoir, Result, Selection,
    Series, Warning,
};

/// A fitted model. It is immutable and keeps no state between calls, so threads can share it.
///
/// The state after row t predicts row t + 1; in an open-loop model, it estimates the targets of row t.
#[derive(Clone)]
pub struct Model {
    reservoir: Reservoir,
    /// The whole graph, from scaled inputs to scaled outputs.
    pub(crate) cell: Arc<dyn Cell<f64>>,
    free_running: Arc<dyn Cell<f64>>,
    config: Config,
    report: FitReport,
}

impl std::fmt::Debug for Model {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Model")
            .field("columns", self.columns())
            .field("report", &self.report)
            .finish_non_exhaustive()
    }
}

impl Model {
    /// The engine that it runs on.
    pub fn engine(&self) -> &Engine {
        self.reservoir.graph.engine()
    }

    /// `reservoir` holds the whole graph, readout included.
    pub(crate) fn new(reservoir: Reservoir, config: Config, report: FitReport) -> Result<Self> {
        let cell = reservoir.graph.cell()?;
        resdag_core::Error::check_size(
            "outputs",
            reservoir.encoding.output_scaler().len(),
            cell.output_width(),
        )?;
        for node in reservoir
            .graph
            .readouts()
            .into_iter()
            .map(|index| &reservoir.graph.nodes()[index].spec)
        {
            let (outputs, width) = (
                cell.output_width(),
                reservoir.graph.widths(std::slice::from_ref(&node.name))?[0],
            );
            resdag_core::Error::check_size(
                "columns of a readout",
                width,
                node.columns_among(outputs)
                    .filter(|&column| column < outputs)
                    .count(),
            )?;
        }
        if reservoir.graph.field().is_some()
            && reservoir.encoding.widths() != [cell.output_width(), 0]
        {
            return Err(Error::invalid(
                "a field",
                "driven",
                "it must forecast all its columns",
            ));
        }
        Ok(Self {
            free_running: reservoir.graph.free_running_cell()?,
            reservoir,
            cell,
            config,
            report,
        })
    }

    pub(crate) fn with_selection(mut self, selection: Selection) -> Self {
        self.report.selection = Some(selection);
        self
    }

    /// The same model after more learning.
    pub(crate) fn with_graph(&self, graph: Graph, report: FitReport) -> Result<Self> {
        Self::new(
            Reservoir {
                graph,
                ..self.reservoir.clone()
            },
            self.config.clone(),
            report,
        )
    }

    /// The options and the report behind the readout of this number, from 0.
    pub(crate) fn member(&self, readout: usize) -> (&Config, &FitReport) {
        let (graph, members) = (
            &self.reservoir.graph,
            self.config.members.as_deref().unwrap_or_default(),
        );
        let name = graph
            .readouts()
            .get(readout)
            .map_or("", |&node| &graph.nodes()[node].spec.name);
        let index =
            (0..members.len()).find(|index| name.starts_with(&format!("member{}.", index + 1)));
        index
            .and_then(|index| Some((&members[index], self.report.members.get(index)?)))
            .unwrap_or((&self.config, &self.report))
    }

    /// Its graph, as text for a drawing program.
    pub fn diagram(&self, diagram: Diagram) -> String {
        let listed = |names: Vec<String>| {
            if names.len() > 6 {
                format!("{} columns", names.len())
            } else {
                names.join(", ")
            }
        };
        let inputs = [self.columns().feedback(), self.columns().drivers()].map(listed);
        self.reservoir
            .graph
            .diagram(diagram, inputs, !self.reservoir.encoding.is_open_loop())
    }

    /// The same options fitted to other data, whose columns are this model's inputs in order.
    pub(crate) fn refitted(&self, inputs: &Series) -> Result<Self> {
        if self.report.supplied_weights {
            return Err(Error::Inapplicable {
                option: "interval",
                reason: "to a model on supplied weights".into(),
            });
        }
        let drivers = (self.columns().feedback.len() + 1..=inputs.width())
            .map(Column::Number)
            .collect();
        let config = Config {
            columns: None,
            drivers: Some(drivers),
            ..self.config.clone()
        };
        config.fit_on(std::slice::from_ref(inputs), self.reservoir.graph.engine())
    }

    /// The options that it was fitted with, defaults filled in.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// How it was fitted.
    pub fn report(&self) -> &FitReport {
        &self.report
    }

    /// The columns that it reads and writes.
    pub fn columns(&self) -> &Columns {
        self.reservoir.columns()
    }

    /// What its user should know, such as that the recurrent matrix could not be rescaled.
    pub fn warnings(&self) -> &[Warning] {
        self.reservoir.warnings()
    }

    /// Its reservoir, for states and the ESP index.
    pub fn reservoir(&self) -> &Reservoir {
        &self.reservoir
    }

    /// The same model on another engine.
    ///
    /// # Errors
    /// If that engine's copy of the weights would not fit in memory.
    pub fn on(&self, engine: &Engine) -> Result<Self> {
        let reservoir = Reservoir {
            graph: self.reservoir.graph.on(engine)?,
            ..self.reservoir.clone()
        };
        Self::new(reservoir, self.config.clone(), self.report.clone())
    }

    /// Open loop: one output row for each input row. It is the prediction of the next row, or an open-loop model's
    /// estimate of this row's targets. The first rows, up to the washout, are less accurate.
    ///
    /// With a driver lead of 1 the last row is NaN, because it needs drivers from beyond the series.
    ///
    /// # Errors
    /// If the series lacks a column or holds an infinity, or the output overflows.
    pub fn predict(&self, series: &Series) -> Result<Series> {
        Ok(self
            .predict_many(std::slice::from_ref(series))?
            .swap_remove(0))
    }

    /// [`predict`](Self::predict) for separate series, run as one batch.
    ///
    /// # Errors
    /// As [`predict`](Self::predict).
    pub fn predict_many(&self, series: &[Series]) -> Result<Vec<Series>> {
        let mut rows = self.reservoir.steppable_rows(series)?;
        let filled: Vec<Series>;
        if rows.has_gaps() {
            filled = series
                .iter()
                .map(|series| Ok(self.filled(series)?.into_owned()))
                .collect::<Result<_>>()?;
            rows = self.reservoir.steppable_rows(&filled)?;
        }
        let outputs = self.reservoir.run(self.cell.clone(), &rows)?;
        self.reservoir
            .encoding
            .decode_each(outputs.into_iter().zip(series).map(|(mut values, series)| {
                values.resize(series.len() * self.cell.output_width(), f64::NAN);
                values
            }))
    }

    /// A state of its own, at zero, that takes one row at a time.
    pub fn stepper(&self) -> Stepper {
        Stepper::new(self.cell.clone(), &self.reservoir.encoding)
    }
}
