//! Runs a cell over whole series, in parallel along time.
//!
//! The series are laid end to end and cut into pieces, which advance together as the lanes of a
//! batch on each thread. A reservoir with the echo state property forgets where it started, so a
//! piece that begins in mid-series starts a little early, from zero. Afterwards each seam is
//! checked: the state with which a piece began must equal, to rounding, the state with which the
//! one before it ended. If not, the sweep is repeated with longer overlaps, and at last with every
//! piece run from the start of its series.

mod group;
mod pilot;
mod recorder;
mod schedule;
mod shared;

use std::sync::Arc;

use crate::kernels::untouched_zeros;
use crate::{Cell, Engine, Error, Result, Runner};
use recorder::Recorder;
use schedule::{JoinedSeries, Schedule};
pub use shared::{Observed, observe_share};

/// States at a seam may differ by this many roundings of their largest entry.
const SEAM_ROUNDINGS: f64 = 256.0;

/// A row of a series.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    /// The series, from 0.
    pub series: usize,
    /// The row within it, from 0.
    pub row: usize,
}

/// The inputs of a sweep.
pub trait Feed: Sync {
    /// The rows in each series.
    fn lengths(&self) -> Vec<usize>;

    /// Writes the input at `place` into `slots[0]`, `slots[stride]`, and so on.
    fn write(&self, place: Place, slots: &mut [f64], stride: usize);
}

/// Sees the steps that one thread takes.
pub trait Observer: Send {
    /// Called after each step, with the row that each lane has just taken, or `None` where the lane
    /// is warming up or idle. Over all observers, every row comes exactly once.
    ///
    /// # Errors
    /// Any error ends the sweep.
    fn observe(
        &mut self,
        runner: &Runner<f64>,
        places: &[Option<Place>],
        engine: &Engine,
    ) -> Result<()>;

    /// Called after the last step, on the same thread.
    ///
    /// # Errors
    /// Any error ends the sweep.
    fn finish(&mut self, _engine: &Engine) -> Result<()> {
        Ok(())
    }
}

/// A planned run of a cell over some series, each from the zero state.
pub struct Sweep<'a> {
    cell: Arc<dyn Cell<f64>>,
    feed: &'a dyn Feed,
    engine: &'a Engine,
    joined: JoinedSeries,
    max_observers: usize,
    schedule: Schedule,
    repeats: usize,
}

impl<'a> Sweep<'a> {
    /// Plans a sweep with at most `max_observers` observers, and no more than the engine has
    /// threads.
    pub fn new(
        cell: Arc<dyn Cell<f64>>,
        feed: &'a dyn Feed,
        max_observers: usize,
        engine: &'a Engine,
    ) -> Self {
        let joined = JoinedSeries::new(&feed.lengths());
        let plan_with =
            |overlap| Schedule::fastest(&*cell, &joined, overlap, max_observers, engine.threads());
        let mut schedule = plan_with(cell.memory());
        let may_gain = cell.memory().is_none() && joined.len() >= pilot::LEAST_ROWS;
        if may_gain && plan_with(Some(pilot::LEAST_OVERLAP)).time < 0.8 * schedule.time {
            schedule = plan_with(pilot::overlap(&cell, feed, &joined, engine));
        }
        Self {
            cell,
            feed,
            engine,
            joined,
            max_observers,
            schedule,
            repeats: 0,
        }
    }

    /// Starts pieces this many rows early at first, whatever the cell seems to need.
    #[must_use]
    pub fn with_overlap(mut self, overlap: usize) -> Self {
        self.replan(Some(overlap));
        self
    }

    /// The seams in the current schedule: pieces that start from a state that has to be checked.
    pub fn seams(&self) -> usize {
        self.schedule
            .pieces
            .iter()
            .filter(|piece| piece.is_guess)
            .count()
    }

    /// How often a seam has failed and the sweep was repeated.
    pub fn repeats(&self) -> usize {
        self.repeats
    }

    /// Runs with observers from `make`, and returns those of the run that passed, in the order of
    /// their rows.
    ///
    /// # Errors
    /// Those of `make` and of the observers.
    pub fn observe<O: Observer>(&mut self, make: impl Fn() -> Result<O>) -> Result<Vec<O>> {
        loop {
            let mut observers = self
                .schedule
                .spans()
                .map(|_| make())
                .collect::<Result<Vec<O>>>()?;
            if self.attempt(&mut observers)? {
                return Ok(observers);
            }
        }
    }

    /// The cell's outputs for each series, row after row.
    ///
    /// # Errors
    /// If they overflow, or would not fit in memory.
    pub fn outputs(&mut self) -> Result<Vec<Vec<f64>>> {
        let rows = self.joined.len();
        let width = self.cell.output_width();
        self.engine.check_memory(
            format_args!("{rows} rows of {width} outputs"),
            8.0 * rows as f64 * width as f64,
        )?;
        let mut outputs: Vec<_> = self
            .feed
            .lengths()
            .into_iter()
            .map(|rows| untouched_zeros(rows * width))
            .collect();
        loop {
            let mut recorders =
                Recorder::share_out(&mut outputs, width, &self.joined, self.schedule.spans());
            if self.attempt(&mut recorders)? {
                return Ok(outputs);
            }
        }
    }

    /// Runs the schedule. If a seam fails, schedules anew and returns false.
    fn attempt<O: Observer>(&mut self, observers: &mut [O]) -> Result<bool> {
        let jobs = self.schedule.groups().zip(observers).collect();
        let ends = self.engine.map(jobs, |(pieces, observer), engine| {
            group::run(
                &self.cell,
                self.feed,
                &self.joined,
                pieces,
                observer,
                engine,
            )
        });
        let holds = match ends.into_iter().collect::<Result<Vec<_>>>() {
            Ok(ends) => {
                let ends: Vec<_> = ends.into_iter().flatten().collect();
                let tolerance = SEAM_ROUNDINGS * self.cell.precision();
                let agree = |pair: &[group::Ends]| {
                    pair[1].entry.as_ref().is_none_or(|entry| {
                        let (distance, size) = distance_and_size(entry, &pair[0].exit);
                        distance <= tolerance * size
                    })
                };
                ends.windows(2).all(agree)
            }
            // A guessed state may overflow where the true one does not.
            Err(Error::NotFinite { .. }) if self.seams() > 0 => false,
            Err(error) => return Err(error),
        };
        if !holds {
            self.replan(
                self.schedule
                    .overlap
                    .filter(|_| self.repeats == 0)
                    .map(|overlap| 3 * overlap),
            );
            self.repeats += 1;
        }
        Ok(holds)
    }

    fn replan(&mut self, overlap: Option<usize>) {
        self.schedule = Schedule::fastest(
            &*self.cell,
            &self.joined,
            overlap,
            self.max_observers,
            self.engine.threads(),
        );
    }
}

/// The largest difference between two states, or NaN if either is not finite; and their largest
/// entry.
fn distance_and_size(a: &[f64], b: &[f64]) -> (f64, f64) {
    a.iter()
        .zip(b)
        .fold((0.0, 0.0), |(distance, size), (a, b)| {
            let gap = (a - b).abs();
            (
                if gap.is_finite() && !distance.is_nan() {
                    gap.max(distance)
                } else {
                    f64::NAN
                },
                a.abs().max(size),
            )
        })
}
