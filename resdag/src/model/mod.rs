//! A fitted model.

mod closed_loop;
mod export;
mod file;
mod history;
mod live;
mod sequences;
mod stepper;
mod streamer;
mod tensors;

use std::sync::Arc;

use resdag_core::Cell;
use resdag_core::sweep::Place;

pub(crate) use closed_loop::{Start, closed_loop, starts_at};
pub use export::DenseArray;
pub use file::FORMAT_VERSION;
pub use stepper::Stepper;
pub use streamer::Streamer;

use crate::encoding::Rows;
use crate::field::Forecaster;
use crate::graph::Graph;
use crate::{
    Column, Columns, Config, Diagram, Engine, Error, FitReport, Reservoir, Result, Selection, Series, Warning,
};

/// The forecasts that advance together.
const BATCH: usize = 16;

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
        f.debug_struct("Model").field("columns", self.columns()).field("report", &self.report).finish_non_exhaustive()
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
        resdag_core::Error::check_size("outputs", reservoir.encoding.output_scaler().len(), cell.output_width())?;
        for node in reservoir.graph.readouts().into_iter().map(|index| &reservoir.graph.nodes()[index].spec) {
            let (outputs, width) = (cell.output_width(), reservoir.graph.widths(std::slice::from_ref(&node.name))?[0]);
            resdag_core::Error::check_size(
                "columns of a readout",
                width,
                node.columns_among(outputs).filter(|&column| column < outputs).count(),
            )?;
        }
        if reservoir.graph.field().is_some() && reservoir.encoding.widths() != [cell.output_width(), 0] {
            return Err(Error::invalid("a field", "driven", "it must forecast all its columns"));
        }
        Ok(Self { free_running: reservoir.graph.free_running_cell()?, reservoir, cell, config, report })
    }

    pub(crate) fn with_selection(mut self, selection: Selection) -> Self {
        self.report.selection = Some(selection);
        self
    }

    /// The same model after more learning.
    pub(crate) fn with_graph(&self, graph: Graph, report: FitReport) -> Result<Self> {
        Self::new(Reservoir { graph, ..self.reservoir.clone() }, self.config.clone(), report)
    }

    /// The options and the report behind the readout of this number, from 0.
    pub(crate) fn member(&self, readout: usize) -> (&Config, &FitReport) {
        let (graph, members) = (&self.reservoir.graph, self.config.members.as_deref().unwrap_or_default());
        let name = graph.readouts().get(readout).map_or("", |&node| &graph.nodes()[node].spec.name);
        let index = (0..members.len()).find(|index| name.starts_with(&format!("member{}.", index + 1)));
        index
            .and_then(|index| Some((&members[index], self.report.members.get(index)?)))
            .unwrap_or((&self.config, &self.report))
    }

    /// Its graph, as text for a drawing program.
    pub fn diagram(&self, diagram: Diagram) -> String {
        let listed =
            |names: Vec<String>| if names.len() > 6 { format!("{} columns", names.len()) } else { names.join(", ") };
        let inputs = [self.columns().feedback(), self.columns().drivers()].map(listed);
        self.reservoir.graph.diagram(diagram, inputs, !self.reservoir.encoding.is_open_loop())
    }

    /// The same options fitted to other data, whose columns are this model's inputs in order.
    pub(crate) fn refitted(&self, inputs: &Series) -> Result<Self> {
        if self.report.supplied_weights {
            return Err(Error::Inapplicable { option: "interval", reason: "to a model on supplied weights".into() });
        }
        let drivers = (self.columns().feedback.len() + 1..=inputs.width()).map(Column::Number).collect();
        let config = Config { columns: None, drivers: Some(drivers), ..self.config.clone() };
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
        let reservoir = Reservoir { graph: self.reservoir.graph.on(engine)?, ..self.reservoir.clone() };
        Self::new(reservoir, self.config.clone(), self.report.clone())
    }

    /// The `horizon` rows after the last of `history`, each fed back to make the next.
    ///
    /// The reservoir starts from zero at the first row of `history`, which should be as long as the washout. A missing
    /// value is replaced by the model's own prediction of it.
    ///
    /// # Errors
    /// If the history lacks a column, holds an infinity or is too short; if the model is open-loop or needs future
    /// drivers; or [`Error::Diverged`], which holds the rows up to that point.
    pub fn forecast(&self, history: &Series, horizon: usize) -> Result<Series> {
        let history = &*self.prepared(history, history.len())?;
        if self.future_rows(horizon) > 0 {
            let cure = format!("give {} rows of {}", self.future_rows(horizon), self.columns().drivers().join(", "));
            return Err(Error::invalid("the table of future drivers", "missing", cure));
        }
        self.run_forecast(self.reservoir.encoding.rows(std::slice::from_ref(history), false)?, history.len(), horizon)
    }

    /// [`forecast`](Self::forecast) for a model with drivers. Row 0 of `future` follows the last row of `history`.
    /// It needs `horizon − 1` rows, or `horizon` with a driver lead of 1; further rows are not read.
    ///
    /// # Errors
    /// As [`forecast`](Self::forecast), or if `future` lacks a driver or is too short.
    pub fn forecast_with_drivers(&self, history: &Series, future: &Series, horizon: usize) -> Result<Series> {
        let history = &*self.prepared(history, history.len())?;
        if self.columns().drivers.is_empty() {
            return Err(Error::Inapplicable { option: "future", reason: "to a model without drivers".into() });
        }
        let rows = self.reservoir.encoding.rows(std::slice::from_ref(history), false)?;
        let rows = rows.with_future(future, self.future_rows(horizon), format!("a horizon of {horizon}"))?;
        self.run_forecast(rows, history.len(), horizon)
    }

    /// Forecasts from many origins in one series, as a batch. An origin is the number of rows seen, and they must
    /// rise. Drivers come from the series' own later rows, and keep their last values past its end. A forecast that
    /// diverges holds values that are not finite.
    ///
    /// # Errors
    /// As [`forecast`](Self::forecast), or if an origin is out of order or outside the series.
    pub fn forecasts_from(&self, series: &Series, origins: &[usize], horizon: usize) -> Result<Vec<Series>> {
        if !origins.is_sorted_by(|a, b| a < b) || origins.last() > Some(&series.len()) {
            return Err(Error::invalid("origins", "out of order", format!("make them rise, up to {}", series.len())));
        }
        let Some(&first) = origins.first() else { return Ok(Vec::new()) };
        let (series, padding) = (&*self.prepared(series, first)?, self.padding(first));
        let (encoding, engine) = (&self.reservoir.encoding, self.reservoir.graph.engine());
        let bytes = 8.0 * origins.len() as f64 * horizon as f64 * self.cell.output_width() as f64;
        engine.check_memory(format_args!("{} forecasts of {horizon} rows", origins.len()), bytes)?;

        let rows = encoding.rows(std::slice::from_ref(series), false)?.leaving_off(1);
        let places: Vec<Place> = origins.iter().map(|origin| Place { series: 0, row: padding + origin - 1 }).collect();
        let starts = starts_at(&self.cell, &rows, &places, engine)?;
        let batches = engine.map(starts.chunks(BATCH).collect(), |starts, engine| {
            let mut forecasts = vec![Vec::new(); starts.len()];
            closed_loop(&self.free_running, &rows, starts, horizon, engine, |_, outputs| {
                outputs.iter().zip((0..starts.len()).cycle()).for_each(|(&value, lane)| forecasts[lane].push(value));
                true
            })?;
            Ok(forecasts)
        });
        let forecasts = batches.into_iter().collect::<Result<Vec<_>>>()?;
        forecasts.into_iter().flatten().map(|values| encoding.decode(values)).collect()
    }

    /// The rows of future drivers that a forecast needs.
    pub fn future_rows(&self, horizon: usize) -> usize {
        let encoding = &self.reservoir.encoding;
        if encoding.columns.drivers.is_empty() { 0 } else { horizon.saturating_sub(1 - encoding.driver_lead) }
    }

    /// Open loop: one output row for each input row. It is the prediction of the next row, or an open-loop model's
    /// estimate of this row's targets. The first rows, up to the washout, are less accurate.
    ///
    /// With a driver lead of 1 the last row is NaN, because it needs drivers from beyond the series.
    ///
    /// # Errors
    /// If the series lacks a column or holds an infinity, or the output overflows.
    pub fn predict(&self, series: &Series) -> Result<Series> {
        Ok(self.predict_many(std::slice::from_ref(series))?.swap_remove(0))
    }

    /// [`predict`](Self::predict) for separate series, run as one batch.
    ///
    /// # Errors
    /// As [`predict`](Self::predict).
    pub fn predict_many(&self, series: &[Series]) -> Result<Vec<Series>> {
        let mut rows = self.reservoir.steppable_rows(series)?;
        let filled: Vec<Series>;
        if rows.has_gaps() {
            filled = series.iter().map(|series| Ok(self.filled(series)?.into_owned())).collect::<Result<_>>()?;
            rows = self.reservoir.steppable_rows(&filled)?;
        }
        let outputs = self.reservoir.run(self.cell.clone(), &rows)?;
        let decode = |(mut values, series): (Vec<f64>, &Series)| {
            values.resize(series.len() * self.cell.output_width(), f64::NAN);
            self.reservoir.encoding.decode(values)
        };
        outputs.into_iter().zip(series).map(decode).collect()
    }

    /// A state of its own, at zero, that takes one row at a time.
    pub fn stepper(&self) -> Stepper {
        Stepper::new(self.cell.clone(), &self.reservoir.encoding)
    }

    fn check_can_forecast(&self, history: &Series, rows: usize) -> Result<()> {
        if self.reservoir.encoding.is_open_loop() {
            let reason = "to a model fitted to targets, whose outputs are not its inputs; use predict".into();
            return Err(Error::Inapplicable { option: "forecast", reason });
        }
        let needed = self.cell.memory().unwrap_or(0).saturating_add(1);
        if rows.saturating_add(self.padding(rows)) < needed {
            let (series, purpose) = (history.label_or("the history"), "a forecast with this model".into());
            return Err(Error::TooShort { series, rows, needed, purpose });
        }
        Ok(())
    }

    fn run_forecast(&self, rows: Rows<'_>, history_rows: usize, horizon: usize) -> Result<Series> {
        let (encoding, engine) = (&self.reservoir.encoding, self.reservoir.graph.engine());
        let scaler = encoding.output_scaler();
        engine.check_memory(format_args!("a horizon of {horizon}"), 8.0 * horizon as f64 * scaler.len() as f64)?;

        let is_finite = |row: &[f64]| row.iter().zip(scaler).all(|(&value, scaling)| scaling.undo(value).is_finite());
        let mut values = Vec::new();
        if let Some((field, arrays)) = self.reservoir.graph.field() {
            values = Forecaster::new(field, arrays, self.reservoir.graph.precision(), engine)?.run(
                &rows,
                0,
                0..history_rows,
                horizon,
            )?;
            values.truncate(scaler.len() * values.chunks_exact(scaler.len()).take_while(|row| is_finite(row)).count());
        } else {
            let (rows, origin) = (rows.leaving_off(1), [Place { series: 0, row: history_rows - 1 }]);
            let starts = starts_at(&self.cell, &rows, &origin, engine)?;
            values.reserve_exact(horizon * scaler.len());
            closed_loop(&self.free_running, &rows, &starts, horizon, engine, |_, output| {
                let goes_on = is_finite(output);
                if goes_on {
                    output.iter().for_each(|&value| values.push(value));
                }
                goes_on
            })?;
        }
        match encoding.decode(values)? {
            forecast if forecast.len() == horizon => Ok(forecast),
            rows => Err(Error::Diverged { step: rows.len() + 1, rows: Box::new(rows) }),
        }
    }
}
