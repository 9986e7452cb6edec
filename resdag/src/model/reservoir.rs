//! A model's cells without regard to its readouts.

use std::sync::Arc;

use resdag_core::esp::{Esp, EspOptions};
use resdag_core::sweep::Feed;
use resdag_core::{Cell, Engine, Warning, spectral};

use crate::base::{Error, Result, Series};
use crate::data::{Columns, Encoding};
use crate::graph::Graph;
use crate::plan::{NodeKind, Plan};
use crate::run::{esp_index, open_loop, open_loop_from};

/// A model's cells with its columns and scaler, for their states and their dynamics. It needs no
/// fitted readout.
///
/// ```
/// use resdag::prelude::*;
///
/// let data = Lorenz::default().generate(300)?;
/// let reservoir = Esn::new(50).reservoir(&data)?;
/// assert_eq!(reservoir.states(&data)?.width(), 50);
/// assert!(reservoir.esp(&data, &EspOptions { window: Some(50), ..Default::default() })?.index < 1e-12);
/// # Ok::<(), resdag::Error>(())
/// ```
#[derive(Clone)]
pub struct Reservoir {
    pub(crate) encoding: Encoding,
    pub(crate) graph: Graph,
    pub(crate) warnings: Vec<Warning>,
}

impl Reservoir {
    /// Fails if this belongs to a direct model, which has no dynamics to look at.
    pub(crate) fn refuse_direct(&self, request: &'static str) -> Result<()> {
        if self.graph.direct().is_some() {
            let reason = "to a direct model; fit with `direct` set to false";
            return Err(Error::inapplicable(request, reason));
        }
        Ok(())
    }

    /// The plan's graph with its readouts at zero, scaled to these series.
    pub(crate) fn new(plan: &Plan, series: &[Series], engine: &Engine) -> Result<Self> {
        let encoding = Encoding::fit(&plan.data, series.into(), engine.ranks())?;
        let (graph, warnings) = Graph::draw(
            plan.first_graph(),
            plan.precision,
            &encoding,
            series,
            engine,
        )?;
        let stateful = [graph.reservoirs(), graph.delayed_nodes()].concat();
        if graph.follows(&stateful, NodeKind::is_readout) {
            let found = "one whose reservoirs follow a readout";
            return Err(Error::invalid(
                "the graph",
                found,
                "fit it first, and use that model",
            ));
        }
        Ok(Self {
            encoding,
            graph,
            warnings,
        })
    }

    /// The engine that it runs on.
    pub fn engine(&self) -> &Engine {
        self.graph.engine()
    }

    /// The same reservoir on another engine.
    ///
    /// # Errors
    /// If that engine's copy of the weights would not fit in memory.
    pub fn on(&self, engine: &Engine) -> Result<Self> {
        Ok(Self {
            graph: self.graph.rebuilt_on(engine)?,
            ..self.clone()
        })
    }

    /// The columns that it reads.
    pub fn columns(&self) -> &Columns {
        &self.encoding.columns
    }

    /// What its user should know, such as that the recurrent matrix could not be rescaled.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// The cell, to drive by hand with a [`Runner`](resdag_core::Runner). It takes scaled
    /// `[feedback, driver]` rows. Its output is that of all the reservoirs; for a graph without a
    /// readout, of the nodes that nothing reads.
    ///
    /// # Errors
    /// If its graph is inconsistent.
    pub fn cell(&self) -> Result<Arc<dyn Cell<f64>>> {
        if self.graph.field().is_some() {
            return Err(Error::inapplicable("a reservoir's states", "to a field"));
        }
        self.refuse_direct("a reservoir's states")?;
        if self.graph.readouts().next().is_none() {
            return self.graph.cell();
        }
        let reservoirs = self.graph.reservoirs();
        if reservoirs.is_empty() {
            return Err(Error::invalid(
                "the graph",
                "without a reservoir",
                "it has no states",
            ));
        }
        self.graph.cell_for(&reservoirs)
    }

    /// The [`cell`](Self::cell), for a measure of its dynamics.
    pub(crate) fn dynamic_cell(&self) -> Result<Arc<dyn Cell<f64>>> {
        if self.graph.bank().is_some() {
            let reason = "to a model that pools by shares, whose state counts all its rows";
            return Err(Error::inapplicable("a measure of dynamics", reason));
        }
        self.cell()
    }

    /// The measured spectral radius of the first recurrent matrix, if there is one.
    ///
    /// # Errors
    /// If it cannot be found to eight digits.
    pub fn spectral_radius(&self) -> Result<Option<f64>> {
        let matrix = self
            .graph
            .nodes()
            .iter()
            .find_map(|node| node.arrays.matrix("weight_hh").ok());
        Ok(matrix
            .map(|matrix| spectral::radius(matrix, self.graph.engine()))
            .transpose()?)
    }

    /// The cell's output for every row of the scaled series, from the zero state and with the
    /// warm-up included.
    ///
    /// With a driver lead of 1 the last row is left out, because its step needs drivers from beyond
    /// the series.
    ///
    /// # Errors
    /// If the series lacks a column or holds an infinity, or the output overflows or would not fit
    /// in memory.
    pub fn states(&self, series: &Series) -> Result<Series> {
        Ok(self
            .states_many(std::slice::from_ref(series))?
            .swap_remove(0))
    }

    /// [`states`](Self::states) for separate series, run as one batch.
    ///
    /// # Errors
    /// As [`states`](Self::states).
    pub fn states_many(&self, series: &[Series]) -> Result<Vec<Series>> {
        let cell = self.cell()?;
        let names = self.feature_names()?;
        let empty = Series::new(Vec::new(), cell.output_width())?.with_names(names)?;
        let outputs = open_loop(
            cell,
            &self.encoding.steppable_rows(series)?,
            self.graph.engine(),
        )?;
        Ok(outputs
            .into_iter()
            .map(|values| empty.with_values(values))
            .collect())
    }

    /// [`states`](Self::states), from this state before the first row in place of zero.
    ///
    /// # Errors
    /// As [`states`](Self::states), or if the state has the wrong length or is not finite.
    pub fn states_from(&self, series: &Series, initial_state: &[f64]) -> Result<Series> {
        let cell = self.cell()?;
        let rows = self.encoding.steppable_rows(std::slice::from_ref(series))?;
        let steps = rows.lengths()[0];
        let width = cell.output_width();
        self.engine()
            .check_memory("the states", 8.0 * steps as f64 * width as f64)?;
        let mut values = Vec::with_capacity(steps * width);
        let take = |output: &[f64]| values.extend_from_slice(output);
        open_loop_from(&cell, initial_state, &rows, steps, self.engine(), take)?;
        resdag_core::Error::check_finite("", &values).map_err(Error::from_run)?;
        Series::new(values, width)?.with_names(self.feature_names()?)
    }

    /// The ESP index on this series: the mean distance between a run from the zero state and runs
    /// from random ones.
    ///
    /// # Errors
    /// If the series lacks a column or holds an infinity, or the options do not fit its length.
    pub fn esp(&self, series: &Series, options: &EspOptions) -> Result<Esp> {
        self.esp_many(std::slice::from_ref(series), options)
    }

    /// [`esp`](Self::esp), averaged over separate series.
    ///
    /// # Errors
    /// As [`esp`](Self::esp).
    pub fn esp_many(&self, series: &[Series], options: &EspOptions) -> Result<Esp> {
        esp_index(
            &self.dynamic_cell()?,
            &self.encoding,
            series,
            options,
            self.graph.engine(),
        )
    }
}
