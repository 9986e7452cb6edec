//! Running a graph on data: in open loop, and in closed loop from the states that a history leads
//! to.

mod closed_loop;
mod field;
mod filler;
mod sequences;
mod starts;

use std::sync::Arc;

use resdag_core::esp::{self, Esp, EspOptions};
use resdag_core::nalgebra::DMatrix;
use resdag_core::sweep::{Feed, Place, Sweep};
use resdag_core::{Cell, Engine};

pub(crate) use closed_loop::{closed_loop, forecast_batch};
pub(crate) use field::FieldForecaster;
pub(crate) use filler::Filler;
pub(crate) use sequences::{WholeSequences, sequence_outputs};
pub(crate) use starts::{Start, starts_at};

use crate::base::{Error, Result, Series};
use crate::data::{Encoding, Rows};

/// The outputs of `cell` for each series, row after row, when it is fed the true rows.
pub(crate) fn open_loop(
    cell: Arc<dyn Cell<f64>>,
    rows: &Rows<'_>,
    engine: &Engine,
) -> Result<Vec<Vec<f64>>> {
    Sweep::new(cell, rows, engine.threads(), engine)
        .outputs()
        .map_err(Error::from_run)
}

/// How far runs of `cell` from different states stay apart on these series.
pub(crate) fn esp_index(
    cell: &Arc<dyn Cell<f64>>,
    encoding: &Encoding,
    series: &[Series],
    options: &EspOptions,
    engine: &Engine,
) -> Result<Esp> {
    let rows = encoding.steppable_rows(series)?;
    let width = encoding.input_width();
    let scaled = |(series, length): (usize, usize)| {
        let mut inputs = DMatrix::zeros(width, length);
        for (row, slots) in inputs.as_mut_slice().chunks_exact_mut(width).enumerate() {
            rows.write(Place { series, row }, slots, 1);
        }
        inputs
    };
    let inputs: Vec<DMatrix<f64>> = rows.lengths().into_iter().enumerate().map(scaled).collect();
    let views: Vec<_> = inputs.iter().map(DMatrix::as_view).collect();
    esp::esp_index(cell, &views, options, engine).map_err(Error::from_run)
}
