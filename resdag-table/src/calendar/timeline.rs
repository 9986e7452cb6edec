//! The times of a series' rows, and of the rows to come.

use super::axis::{Axis, Moment};
use super::misfit::Misfit;
use super::resample::describe_seconds;
use super::{Calendar, DAY, Resample, WEEK};
use crate::time::{Detail, Times};

/// A later table's time may be off its row by this share of a step, even if no earlier one was.
const LEAST_TOLERANCE: f64 = 0.01;

/// The time of each row of a series, and of the rows to come.
#[derive(Clone, Debug)]
pub struct Timeline {
    /// What to call the column of these times.
    pub name: String,
    /// The names of the columns that the times were read from.
    pub(crate) columns: Vec<String>,
    pub(crate) misfit: Misfit,
    pub(super) axis: Axis,
    pub(super) calendar: Calendar,
    pub(super) resample: Option<Resample>,
    /// The slot of row 0.
    pub(super) first_slot: i64,
    pub(super) rows: usize,
}

impl Timeline {
    /// The number of rows in the series, absent ones included.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The time of a row, from 0. `None` beyond the year 9999.
    pub fn moment(&self, row: usize) -> Option<Moment> {
        let slot = self.first_slot.checked_add_unsigned(row as u64)?;
        self.axis.moment(self.calendar.time(slot))
    }

    /// The time of a row as text, which is empty beyond the year 9999.
    pub fn label(&self, row: usize) -> String {
        let moment = self.moment(row);
        moment.map(|moment| moment.to_string()).unwrap_or_default()
    }

    /// The step between rows, in words.
    pub fn step(&self) -> String {
        let step = self.calendar.step();
        let Some(clock) = self.axis.clock() else {
            return (step as f32).to_string();
        };
        let words = match &self.calendar {
            Calendar::Months(months) => months.describe(),
            Calendar::Week(week) => format!("{}, {}", describe_seconds(step), week.closures()),
            _ => describe_seconds(step),
        };
        let guess = clock.zone.as_ref().filter(|zone| zone.is_guessed);
        match guess.and_then(|zone| zone.rules.iana_name()) {
            Some(name) => format!("{words}, on a clock that changes as in {name}"),
            None => words,
        }
    }

    /// The rows in a day, a week and a year, where the calendar repeats after those.
    pub fn seasons(&self) -> Vec<usize> {
        const YEAR: f64 = 365.25 * DAY;
        if self.axis.clock().is_none() {
            return Vec::new();
        }
        let start = self.calendar.time(self.first_slot);
        let rows_in = |span: f64| {
            self.calendar
                .slot(start + span)
                .saturating_sub(self.first_slot)
        };
        let mut seasons = vec![(rows_in(4.0 * YEAR) + 2) / 4];
        let in_a_week = rows_in(WEEK);
        if rows_in(4.0 * WEEK) == 4 * in_a_week {
            seasons.push(in_a_week);
            let on_day =
                |day: i32| rows_in(f64::from(day + 1) * DAY) - rows_in(f64::from(day) * DAY);
            let mut days = Vec::from_iter((0..7).map(on_day));
            days.sort_unstable();
            // Days that differ in length repeat only with the week.
            seasons.extend(Some(days[3]).filter(|&rows| rows > 0 && in_a_week % rows == 0));
        }
        let seasons = seasons.into_iter().rev().filter(|&rows| rows > 1);
        seasons.map(|rows| rows as usize).collect()
    }

    /// Whether it has hours, and knows nothing of when the clocks change.
    pub(crate) fn lacks_zone(&self) -> bool {
        let clock = self
            .axis
            .clock()
            .filter(|clock| clock.detail == Detail::Time);
        clock.is_some_and(|clock| clock.zone.is_none() && !clock.is_elapsed)
    }

    /// The calendar, if positions on `axis` mean what they do on this timeline's.
    pub(super) fn calendar_for(&self, axis: &Axis) -> Option<&Calendar> {
        let is_elapsed = |axis: &Axis| axis.clock().map(|clock| clock.is_elapsed);
        (is_elapsed(axis) == is_elapsed(&self.axis)).then_some(&self.calendar)
    }

    /// For each of another table's times, its row on this timeline, which may be before the first
    /// or after the last. A time between two rows has none. `None` if the times cannot be compared
    /// with this timeline's.
    pub(crate) fn rows_at(&self, times: &Times) -> Option<Vec<Option<i64>>> {
        let lacks_dates = |detail: Detail| detail == Detail::Clock;
        if let (Some(clock), Times::Stamps(stamps)) = (self.axis.clock(), times)
            && (lacks_dates(clock.detail) || lacks_dates(stamps.first()?.detail))
        {
            return None;
        }
        let tolerance = (2.0 * self.misfit.largest_shift).clamp(LEAST_TOLERANCE, 0.5);
        let row_at = |time: f64| {
            let slot = self.calendar.slot(time);
            let shift = (time - self.calendar.time(slot)).abs() / self.calendar.step();
            (shift <= tolerance).then_some(slot - self.first_slot)
        };
        let positions = self.axis.positions(times, self.resample)?;
        Some(positions.into_iter().map(row_at).collect())
    }
}
