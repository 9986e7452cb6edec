//! Feeding a model its own output.

use std::sync::Arc;

use resdag_core::cell::copy_values;
use resdag_core::sweep::{Feed, Observer, Place};
use resdag_core::{Cell, Engine, Runner, Team};

use crate::encoding::Rows;
use crate::{Error, Result};

/// Where a forecast starts: the last true row, and the state just before the step that takes it.
pub(crate) struct Start {
    pub place: Place,
    /// `None` is the zero state.
    pub state: Option<Vec<f64>>,
}

/// Keeps the states that forecasts from some origins start with.
pub(crate) struct Snapshots<'a> {
    /// In rising order.
    origins: &'a [Place],
    taken: Vec<(usize, Vec<f64>)>,
}

impl<'a> Snapshots<'a> {
    pub(crate) fn new(origins: &'a [Place]) -> Self {
        Self { origins, taken: Vec::new() }
    }

    /// The start for each origin, from all the observers of a sweep.
    pub(crate) fn starts(origins: &[Place], observers: Vec<Snapshots<'_>>) -> Vec<Start> {
        let mut starts: Vec<Start> = origins.iter().map(|&place| Start { place, state: None }).collect();
        for (index, state) in observers.into_iter().flat_map(|observer| observer.taken) {
            starts[index].state = Some(state);
        }
        starts
    }
}

impl Observer for Snapshots<'_> {
    fn observe(&mut self, runner: &Runner<f64>, places: &[Option<Place>], _: &Engine) -> resdag_core::Result<()> {
        if self.origins.is_empty() {
            return Ok(());
        }
        for (lane, place) in places.iter().enumerate() {
            if let Some(place) = *place
                && let Ok(index) = self.origins.binary_search(&Place { row: place.row + 1, ..place })
            {
                self.taken.push((index, runner.state(lane)));
            }
        }
        Ok(())
    }
}

/// Forecasts `horizon` rows from each start, as one batch. `take(step, outputs)` gets each step's scaled, interleaved
/// outputs, and returns whether to go on.
pub(crate) fn closed_loop(
    cell: &Arc<dyn Cell<f64>>,
    rows: &Rows<'_>,
    starts: &[Start],
    horizon: usize,
    engine: &Engine,
    mut take: impl FnMut(usize, &[f64]) -> bool,
) -> Result<()> {
    let lanes = starts.len();
    let mut runner = Runner::new(cell.clone(), lanes);
    for (lane, start) in starts.iter().enumerate() {
        if let Some(state) = &start.state {
            runner.set_state(lane, state).map_err(Error::from_run)?;
        }
        rows.write(start.place, &mut runner.input_and_output().0[lane..], lanes);
    }
    let driven = if rows.encoding().columns.drivers.is_empty() { &[] } else { starts };
    Team::scope(engine.threads(), cell.cost(lanes), horizon, |team| {
        for step in 0..horizon {
            runner.advance(team);
            let (input, output) = runner.input_and_output();
            if !take(step, output) {
                break;
            }
            copy_values(&mut input[..output.len()], output);
            for (lane, Start { place, .. }) in driven.iter().enumerate() {
                rows.write_drivers(Place { row: place.row + step + 1, ..*place }, &mut input[lane..], lanes);
            }
        }
    });
    Ok(())
}
