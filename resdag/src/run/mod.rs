//! Running a graph on data: in open loop, and in closed loop from the states that a history leads
//! to.

mod closed_loop;
mod field;
mod filler;
mod sequences;
mod starts;
mod surprise;
mod wild;

use std::sync::Arc;

use resdag_core::esp::{self, Esp, EspOptions};
use resdag_core::nalgebra::DMatrix;
use resdag_core::sweep::{Feed, Place, Sweep};
use resdag_core::{Cell, Engine, Runner, Team};

pub(crate) use closed_loop::{closed_loop, forecast_batch};
pub(crate) use field::FieldForecaster;
pub(crate) use filler::Filler;
pub(crate) use sequences::{WholeSequences, sequence_outputs};
pub(crate) use starts::{Snapshots, Start, start_from, starts_at, starts_from_snapshots};
pub(crate) use surprise::UsualError;
pub(crate) use wild::{KnownValues, likely_span};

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

/// Runs `cell` from `state` through the first `steps` rows of the first series, and returns the state
/// after them. `take` gets each output.
pub(crate) fn open_loop_from(
    cell: &Arc<dyn Cell<f64>>,
    state: &[f64],
    rows: &Rows<'_>,
    steps: usize,
    engine: &Engine,
    mut take: impl FnMut(&[f64]),
) -> Result<Vec<f64>> {
    let mut runner = Runner::new(cell.clone(), 1);
    runner.set_state(0, state)?;
    let mut progress = engine.pass(steps);
    Team::scope(engine.threads(), cell.cost(1), steps, |team| {
        (0..steps).try_for_each(|row| {
            rows.write(Place { series: 0, row }, runner.input_and_output().0, 1);
            runner.advance(team);
            take(runner.output());
            progress.step()
        })
    })?;
    let last_state = runner.state(0);
    resdag_core::Error::check_finite("", &last_state).map_err(Error::from_run)?;
    Ok(last_state)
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
