mod build;
mod last_outputs;

use std::sync::Arc;

use resdag_core::esp::esp_index;
use resdag_core::nalgebra::DMatrix;
use resdag_core::sweep::{Feed, Place, Sweep};
use resdag_core::{Cell, spectral};

use crate::config::{Blueprint, Purpose};
use crate::encoding::{Encoding, Rows};
use crate::graph::{Graph, NodeKind};
use crate::{Columns, Config, Engine, Error, Esp, EspOptions, Result, Series, Warning};

/// A model's cell with its columns and scaler: all that is there before a readout is fitted.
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
    pub(crate) fn new(config: &Config, series: &[Series], engine: &Engine) -> Result<Self> {
        let blueprint = Blueprint::new(config, Purpose::States)?;
        let encoding = Encoding::fit(&blueprint.config, series, engine.ranks())?;
        let nodes = blueprint.wire(&encoding)?;
        let reservoir = Self::build(&blueprint.config, &nodes, encoding, series, engine)?;
        let delays = || {
            nodes.iter().filter_map(|node| {
                if let NodeKind::Delay { of, .. } = &node.spec.kind {
                    Some(of.clone())
                } else {
                    None
                }
            })
        };
        if reservoir.graph.follows(
            &Vec::from_iter(reservoir.reservoirs().into_iter().chain(delays())),
            |kind| *kind == NodeKind::Readout,
        ) {
            return Err(Error::invalid(
                "the graph",
                "one whose reservoirs follow a readout",
                "fit it first, and use that model",
            ));
        }
        Ok(reservoir)
    }

    fn reservoirs(&self) -> Vec<String> {
        let reservoirs = self
            .graph
            .nodes()
            .iter()
            .filter(|node| node.spec.kind.is_reservoir());
        reservoirs.map(|node| node.spec.name.clone()).collect()
    }

    /// The columns that it reads.
    pub fn columns(&self) -> &Columns {
        &self.encoding.columns
    }

    /// What its user should know, such as that the recurrent matrix could not be rescaled.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// The cell, to drive by hand with a [`Runner`](resdag_core::Runner). It takes scaled `[feedback, driver]` rows.
    /// Its output is that of all the reservoirs; for a graph without a readout, of the nodes that nothing reads.
    ///
    /// # Errors
    /// If its graph is inconsistent.
    pub fn cell(&self) -> Result<Arc<dyn Cell<f64>>> {
        match self.reservoirs() {
            _ if self.graph.field().is_some() => Err(Error::Inapplicable {
                option: "a reservoir's states",
                reason: "to a field".into(),
            }),
            _ if self.graph.readouts().is_empty() => self.graph.cell(),
            none if none.is_empty() => Err(Error::invalid(
                "the graph",
                "without a reservoir",
                "it has no states",
            )),
            reservoirs => self.graph.cell_for(&reservoirs),
        }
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

    /// The cell's output for every row of the scaled series, from the zero state and with the warm-up included.
    ///
    /// With a driver lead of 1 the last row is left out, because its step needs drivers from beyond the series.
    ///
    /// # Errors
    /// If the series lacks a column or holds an infinity, or the output overflows or would not fit in memory.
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
        let names = (1..=cell.output_width()).map(|number| format!("h{number}"));
        let empty = Series::new(Vec::new(), cell.output_width())?.with_names(names)?;
        let outputs = self.run(cell, &self.steppable_rows(series)?)?;
        Ok(outputs
            .into_iter()
            .map(|values| empty.with_values(values))
            .collect())
    }

    /// The ESP index on this series: the mean distance between a run from the zero state and runs from random ones.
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
        let (rows, width) = (self.steppable_rows(series)?, self.encoding.input_width());
        let scaled = |(series, length): (usize, usize)| {
            let mut inputs = DMatrix::zeros(width, length);
            for (row, slots) in inputs.as_mut_slice().chunks_exact_mut(width).enumerate() {
                rows.write(Place { series, row }, slots, 1);
            }
            inputs
        };
        let inputs: Vec<DMatrix<f64>> =
            rows.lengths().into_iter().enumerate().map(scaled).collect();
        let views: Vec<_> = inputs.iter().map(DMatrix::as_view).collect();
        esp_index(&self.cell()?, &views, options, self.graph.engine()).map_err(Error::from_run)
    }

    /// The rows whose steps need nothing from beyond the series.
    pub(crate) fn steppable_rows<'a>(&'a self, series: &'a [Series]) -> Result<Rows<'a>> {
        Ok(self
            .encoding
            .rows(series, false)?
            .leaving_off(self.encoding.driver_lead))
    }

    /// The outputs of `cell` for each series, row after row.
    pub(crate) fn run(&self, cell: Arc<dyn Cell<f64>>, rows: &Rows<'_>) -> Result<Vec<Vec<f64>>> {
        let engine = self.graph.engine();
        Sweep::new(cell, rows, engine.threads(), engine)
            .outputs()
            .map_err(Error::from_run)
    }
}
