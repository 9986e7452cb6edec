//! A fitted model, and all that it can do without being fitted again.

mod classify;
mod denoise;
mod direct;
mod equations;
mod export;
mod forecast;
mod history;
mod predict;
mod remarks;
mod report;
mod reservoir;
mod stepper;
mod streamer;
mod trajectory;
mod update;
mod watch;

use std::sync::Arc;

use resdag_core::cell::InputWidths;
use resdag_core::{Cell, Engine, Warning};

pub(crate) use classify::likeliest;
pub use direct::Mixture;
pub use export::DenseArray;
pub use remarks::Remark;
pub use report::{FitReport, Selection};
pub use reservoir::Reservoir;
pub use stepper::Stepper;
pub use streamer::Streamer;
pub use trajectory::Trajectory;

use crate::base::{Error, Result};
use crate::data::{Columns, Encoding, TrainingData};
use crate::direct::Forecaster;
use crate::graph::{Diagram, Graph};
use crate::options::{Config, Resolved};
use crate::plan::Learn;
use crate::train::{self, Threads};

/// A fitted model. It is immutable and keeps no state between calls, so threads can share it.
///
/// The state after row t predicts row t + 1; in an open-loop model, it estimates the targets of row
/// t.
#[derive(Clone)]
pub struct Model {
    reservoir: Reservoir,
    /// The whole graph as one cell, from scaled inputs to scaled outputs.
    pub(crate) cell: Arc<dyn Cell<f64>>,
    /// The cell that forecasts. It differs from `cell` only for an ensemble of independent members.
    free_running: Arc<dyn Cell<f64>>,
    /// What forecasts in place of the cells, if the model is a direct one.
    direct: Option<Arc<Forecaster>>,
    /// The rows after which the model's predictions are good enough to fill gaps with.
    pub(crate) washout: usize,
    /// How the model was described and fitted. Neither affects its output.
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

/// Checks that a graph, which may come from a file, suits its encoding.
fn check_consistent(graph: &Graph, encoding: &Encoding, outputs: usize) -> Result<()> {
    resdag_core::Error::check_size("outputs", encoding.output_scaler().len(), outputs)?;
    for readout in graph.readouts() {
        if let Some(column) = readout
            .plan
            .columns
            .iter()
            .find(|&&column| column >= outputs)
        {
            return Err(Error::invalid(
                "a readout's column",
                column,
                format!("the model has {outputs} outputs"),
            ));
        }
        if readout.plan.learn == Learn::Increment && encoding.is_open_loop() {
            return Err(Error::inapplicable("learn", "to a model with targets"));
        }
    }
    if graph.field().is_some()
        && encoding.widths()
            != (InputWidths {
                feedback: outputs,
                driver: 0,
            })
    {
        return Err(Error::invalid(
            "a field",
            "driven",
            "it must forecast all its columns",
        ));
    }
    Ok(())
}

impl Model {
    /// Fits a plan to the data.
    pub(crate) fn fit(
        resolved: Resolved,
        data: TrainingData<'_>,
        engine: &Engine,
        threads: Threads,
    ) -> Result<Self> {
        let (encoding, fitted) = train::fit(&resolved.plan, data, engine, threads)?;
        let report = FitReport::new(fitted.facts, fitted.members);
        let reservoir = Reservoir {
            encoding,
            graph: fitted.graph,
            warnings: fitted.warnings,
        };
        Self::new(reservoir, report.washout, resolved.config, report)
    }

    /// The model of a reservoir whose graph has its readouts fitted.
    pub(crate) fn new(
        reservoir: Reservoir,
        washout: usize,
        config: Config,
        report: FitReport,
    ) -> Result<Self> {
        let cell = reservoir.graph.cell()?;
        check_consistent(&reservoir.graph, &reservoir.encoding, cell.output_width())?;
        let direct = (reservoir.graph.direct())
            .map(|(spec, arrays)| Forecaster::from_arrays(spec, arrays, cell.output_width()));
        Ok(Self {
            direct: direct.transpose()?.map(Arc::new),
            free_running: reservoir.graph.free_running_cell()?,
            reservoir,
            cell,
            washout,
            config,
            report,
        })
    }

    pub(crate) fn with_selection(mut self, selection: Selection) -> Self {
        self.report.selection = Some(selection);
        self
    }

    /// The same model with another encoding of the same widths, and the options that describe that.
    pub(crate) fn with_encoding(mut self, encoding: Encoding, config: Config) -> Self {
        self.reservoir.encoding = encoding;
        Self { config, ..self }
    }

    /// The same model with another graph of the same shape.
    fn with_graph(&self, graph: Graph, report: FitReport) -> Result<Self> {
        let reservoir = Reservoir {
            graph,
            encoding: self.encoding().clone(),
            warnings: self.warnings().to_vec(),
        };
        Self::new(reservoir, self.washout, self.config.clone(), report)
    }

    pub(crate) fn graph(&self) -> &Graph {
        &self.reservoir.graph
    }

    pub(crate) fn encoding(&self) -> &Encoding {
        &self.reservoir.encoding
    }

    /// The engine that it runs on.
    pub fn engine(&self) -> &Engine {
        self.graph().engine()
    }

    /// The model's graph, as text for a drawing program.
    pub fn diagram(&self, diagram: Diagram) -> String {
        self.graph().diagram(diagram, self.columns())
    }

    /// The options that it was fitted with, defaults filled in.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// How it was fitted.
    pub fn report(&self) -> &FitReport {
        &self.report
    }

    /// The first outputs for a series, which are less accurate because the model starts without a
    /// history.
    pub fn warm_up_rows(&self) -> usize {
        self.washout
    }

    /// The columns that it reads and writes.
    pub fn columns(&self) -> &Columns {
        self.reservoir.columns()
    }

    /// What its user should know, such as that the recurrent matrix could not be rescaled.
    pub fn warnings(&self) -> &[Warning] {
        self.reservoir.warnings()
    }

    /// The model's reservoir, for states and the ESP index.
    pub fn reservoir(&self) -> &Reservoir {
        &self.reservoir
    }

    /// The same model on another engine.
    ///
    /// # Errors
    /// If that engine's copy of the weights would not fit in memory.
    pub fn on(&self, engine: &Engine) -> Result<Self> {
        self.with_graph(self.graph().rebuilt_on(engine)?, self.report.clone())
    }
}
