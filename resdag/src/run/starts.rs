//! The states from which forecasts start, found by replaying what came before them.

use std::sync::Arc;

use resdag_core::sweep::{Feed, Observer, Place, observe_share};
use resdag_core::{Cell, Engine, Runner};

use super::open_loop_from;
use crate::base::Result;
use crate::data::{Rows, Span};

/// Where a forecast starts.
#[derive(Clone)]
pub(crate) struct Start {
    /// The last true row.
    pub place: Place,
    /// The state just before the step that takes the last true row. `None` is the zero state.
    pub state: Option<Vec<f64>>,
    /// The least and the most for each scaled column, if the model is bounded.
    pub(super) limits: Vec<Span>,
}

/// The starts of forecasts from `origins`, which must rise. `cell` must have the state of the one
/// that forecasts.
pub(crate) fn starts_at(
    cell: &Arc<dyn Cell<f64>>,
    rows: &Rows<'_>,
    origins: &[Place],
    engine: &Engine,
) -> Result<Vec<Start>> {
    let replay = Replay::new(rows, origins, cell.memory());
    let mut snapshots = Vec::new();
    if replay.lengths().iter().any(|&length| length > 0) {
        let observer = || Ok(Snapshots::before(&replay.ends));
        snapshots = observe_share(cell, &replay, engine.threads(), engine, &observer)?.observers;
    }
    starts_from_snapshots(snapshots, cell.state_width(), rows, origins, engine)
}

/// The starts of forecasts from `origins`, whose states a sweep has passed on this rank or another.
pub(crate) fn starts_from_snapshots(
    snapshots: Vec<Snapshots<'_>>,
    state_width: usize,
    rows: &Rows<'_>,
    origins: &[Place],
    engine: &Engine,
) -> Result<Vec<Start>> {
    let start = |(&place, limits)| Start {
        place,
        state: None,
        limits,
    };
    let mut starts = Vec::from_iter(origins.iter().zip(rows.limits_after(origins)).map(start));
    let taken = Vec::from_iter(snapshots.into_iter().flat_map(|own| own.taken));
    for of_rank in engine.ranks().gather_values("states", taken)? {
        for snapshot in of_rank.chunks_exact(1 + state_width) {
            starts[snapshot[0] as usize].state = Some(snapshot[1..].to_vec());
        }
    }
    Ok(starts)
}

/// The start of a forecast from this row of the first series. The state before the first row is
/// `initial_state`, or else zero.
pub(crate) fn start_from(
    cell: &Arc<dyn Cell<f64>>,
    initial_state: Option<&[f64]>,
    rows: &Rows<'_>,
    row: usize,
    engine: &Engine,
) -> Result<Start> {
    let place = Place { series: 0, row };
    let Some(initial_state) = initial_state else {
        return Ok(starts_at(cell, rows, &[place], engine)?.swap_remove(0));
    };
    Ok(Start {
        place,
        state: Some(open_loop_from(
            cell,
            initial_state,
            rows,
            row,
            engine,
            |_| (),
        )?),
        limits: rows.limits_after(&[place]).swap_remove(0),
    })
}

/// Consecutive rows of one series.
struct Run {
    first: Place,
    length: usize,
}

/// Only the rows that the states depend on, with each run of them as a series of its own.
struct Replay<'a> {
    rows: &'a Rows<'a>,
    runs: Vec<Run>,
    /// Each origin as a place in the runs.
    ends: Vec<Place>,
}

impl<'a> Replay<'a> {
    fn new(rows: &'a Rows<'a>, origins: &[Place], memory: Option<usize>) -> Self {
        let mut runs = Vec::<Run>::new();
        let mut ends = Vec::new();
        for &origin in origins {
            let first = Place {
                row: origin.row.saturating_sub(memory.unwrap_or(usize::MAX)),
                ..origin
            };
            let reaches = |run: &Run| {
                run.first.series == first.series && run.first.row + run.length >= first.row
            };
            if !runs.last().is_some_and(reaches) {
                runs.push(Run { first, length: 0 });
            }
            let last = runs.len() - 1;
            runs[last].length = origin.row - runs[last].first.row;
            ends.push(Place {
                series: last,
                row: runs[last].length,
            });
        }
        Self { rows, runs, ends }
    }
}

impl Feed for Replay<'_> {
    fn lengths(&self) -> Vec<usize> {
        self.runs.iter().map(|run| run.length).collect()
    }

    #[inline]
    fn write(&self, place: Place, slots: &mut [f64], stride: usize) {
        let start = self.runs[place.series].first;
        self.rows.write(
            Place {
                row: start.row + place.row,
                ..start
            },
            slots,
            stride,
        );
    }
}

/// Keeps the states that a sweep passes just before some places.
pub(crate) struct Snapshots<'a> {
    ends: &'a [Place],
    /// For each origin that was passed, its number and then its state. As one list they can go to
    /// other ranks.
    taken: Vec<f64>,
}

impl<'a> Snapshots<'a> {
    /// The places must rise.
    pub(crate) fn before(ends: &'a [Place]) -> Self {
        Self {
            ends,
            taken: Vec::new(),
        }
    }
}

impl Observer for Snapshots<'_> {
    fn observe(
        &mut self,
        runner: &Runner<f64>,
        places: &[Option<Place>],
        _: &Engine,
    ) -> resdag_core::Result<()> {
        for (lane, place) in places.iter().enumerate() {
            if let Some(place) = *place
                && let Ok(index) = self.ends.binary_search(&Place {
                    row: place.row + 1,
                    ..place
                })
            {
                self.taken.push(index as f64);
                self.taken.extend(runner.state(lane));
            }
        }
        Ok(())
    }
}
