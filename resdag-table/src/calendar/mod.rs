//! Calendars: the times at which rows are expected.
//!
//! A calendar numbers its times with consecutive *slots*. It works on plain numbers, which an
//! [`Axis`](axis::Axis) makes of dates. A series gets the calendar that it has the least
//! [`Misfit`](misfit::Misfit) with.

mod axis;
mod choice;
mod misfit;
mod months;
mod resample;
mod round;
mod steps;
mod timeline;
mod week;
mod zone;

pub use axis::Moment;
pub(crate) use choice::{Arrangement, Fault, FaultKind, Rules, arrange};
pub(crate) use resample::Resample;
pub(crate) use steps::is_even;
pub use timeline::Timeline;

use months::Months;
use steps::{Chain, Grid};
use week::Week;

const MINUTE: f64 = 60.0;
const HOUR: f64 = 60.0 * MINUTE;
const DAY: f64 = 24.0 * HOUR;
const WEEK: f64 = 7.0 * DAY;

#[derive(Clone, Debug)]
enum Calendar {
    Grid(Grid),
    Chain(Chain),
    Week(Week),
    Months(Months),
}

impl Calendar {
    /// The slot that is nearest to a time.
    fn slot(&self, time: f64) -> i64 {
        match self {
            Self::Grid(grid) => grid.slot(time),
            Self::Chain(chain) => chain.slot(time),
            Self::Week(week) => week.slot(time),
            Self::Months(months) => months.slot(time),
        }
    }

    /// The time of a slot, or NaN if there is no such date.
    fn time(&self, slot: i64) -> f64 {
        match self {
            Self::Grid(grid) => grid.time(slot),
            Self::Chain(chain) => chain.time(slot),
            Self::Week(week) => week.time(slot),
            Self::Months(months) => months.time(slot),
        }
    }

    /// Whether no row is expected at a time, nor near it.
    fn is_closed(&self, time: f64) -> bool {
        matches!(self, Self::Week(week) if week.is_closed(time))
    }

    /// When a slot's row was expected. Only a chain lets a row's time differ from that.
    fn expected(&self, slot: i64) -> f64 {
        match self {
            Self::Chain(chain) => chain.time(slot - 1) + chain.step,
            _ => self.time(slot),
        }
    }

    /// The usual distance between neighbouring slots.
    fn step(&self) -> f64 {
        match self {
            Self::Grid(grid) => grid.step,
            Self::Chain(chain) => chain.step,
            Self::Week(week) => week.step(),
            Self::Months(months) => months.step(),
        }
    }

    /// A calendar with the same step that has a slot at `time`.
    fn through(&self, time: f64) -> Self {
        match self {
            Self::Months(months) => Self::Months(months.through(time)),
            _ => Self::Grid(Grid {
                origin: time,
                step: self.step(),
            }),
        }
    }
}

/// The value that this share of the others lie below. It reorders the values, of which there must
/// be one.
fn quantile(values: &mut [f64], share: f64) -> f64 {
    let index = (share * (values.len() - 1) as f64) as usize;
    *values.select_nth_unstable_by(index, f64::total_cmp).1
}

/// The distances between sorted times that differ.
fn gaps(times: &[f64]) -> impl Iterator<Item = f64> + Clone {
    let all = times
        .array_windows()
        .map(|[earlier, later]| later - earlier);
    all.filter(|&gap| gap > 0.0)
}
