//! Reads the time of each row.

use std::collections::BTreeSet;

use jiff::civil::DateTime;
use jiff::tz::Offset;
use resdag::DateOrder;

use super::columns::{Part, monday_of_week};
use super::forms::{StampReader, month_named};
use super::{Detail, Stamp, TimeColumns, Times};
use crate::table::{Cell, Table};
use crate::{Error, Result};

/// Dates with two-digit years end at most this many years from now.
const YEARS_AHEAD: i16 = 5;
/// Under these names, numbers may be dates that have lost their format in a spreadsheet.
const DATE_NAMES: [&str; 6] = ["date", "datetime", "timestamp", "ds", "week", "month"];
/// Fewer rows are not worth a thread.
const LEAST_PIECE: usize = 10_000;
const NO_DATE: Stamp = Stamp {
    local: DateTime::ZERO,
    offset: None,
    detail: Detail::Clock,
};

/// The times of a table's rows, with day and month in one order.
struct Reading {
    times: Times,
    /// Whether another order could give other times.
    depends_on_order: bool,
}

/// A cell that is no time.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct BadCell {
    row: usize,
    column: usize,
}

/// Puts two-digit years in the shortest span that holds them all and is not far in the future.
fn add_centuries(stamps: &mut [Stamp]) {
    let years = BTreeSet::from_iter(stamps.iter().map(|stamp| stamp.local.year() % 100));
    let following = years.iter().cycle().skip(1);
    let gaps = years.iter().zip(following);
    let before_longest_gap = gaps.max_by_key(|&(year, next)| (next - year - 1).rem_euclid(100));
    let Some((&last, _)) = before_longest_gap else {
        return;
    };
    let limit = Offset::UTC.to_datetime(jiff::Timestamp::now()).year() + YEARS_AHEAD;
    let last = limit - (limit - last).rem_euclid(100);
    for stamp in stamps {
        let year = last - (last - stamp.local.year()).rem_euclid(100);
        if year != stamp.local.year() {
            stamp.local = stamp.local.with().year(year).build().unwrap_or(stamp.local);
        }
    }
}

/// The date of a spreadsheet's count of days, if that is from 1970 to 2036.
fn spreadsheet_date(days: f64) -> Option<Stamp> {
    const OF_1970: f64 = 25_569.0;
    let seconds = ((days - OF_1970) * 86_400.0).round() as i128;
    let is_likely = (OF_1970..50_000.0).contains(&days);
    is_likely.then(|| Stamp::from_unix(seconds * 1_000_000_000, None))?
}

/// The Monday of a week such as 202451.
fn numbered_week(number: f64) -> Option<Stamp> {
    let year = Some((number / 100.0) as i16).filter(|year| (1_700..2_200).contains(year))?;
    Some(Stamp {
        local: monday_of_week(year, (number % 100.0) as i8).ok()?.into(),
        offset: None,
        detail: Detail::Day,
    })
}

/// The first year of each span such as 2010-11, if all that was read as months is such spans.
fn fiscal_years(stamps: &[Stamp]) -> Option<Vec<f64>> {
    let first_year = |stamp: &Stamp| {
        let is_next_year = i16::from(stamp.local.month()) == (stamp.local.year() + 1) % 100;
        (stamp.detail == Detail::Month && is_next_year).then_some(f64::from(stamp.local.year()))
    };
    stamps
        .iter()
        .map(first_year)
        .collect::<Option<Vec<_>>>()
        .filter(|years| years.len() > 2)
}

impl Table {
    /// The time of each row. There are two readings if the day and the month could be swapped, and
    /// none if the table has no time.
    pub(crate) fn time_readings(&self, columns: &TimeColumns) -> Result<Vec<Times>> {
        if columns.is_empty() || self.reader.ignores_time {
            return Ok(Vec::new());
        }
        let readings = match columns.number {
            Some(column) => self.numbers(column).map(|numbers| vec![numbers]),
            None => self.dates(columns),
        };
        readings.map_err(|BadCell { row, column }| {
            let fault = match self.cell(row, column) {
                Cell::Empty => "the time is missing".into(),
                cell => format!("{:?} is not a time like the others", cell.excerpt()),
            };
            let cure = self.reader.cure_for_time();
            Error::at(
                self.place(row, column),
                format!("{fault}; mend or remove it, {cure}"),
            )
        })
    }

    fn numbers(&self, column: usize) -> Result<Times, BadCell> {
        let numbers = Vec::from_iter(self.cells.column(column));
        match numbers.iter().position(|number| !number.is_finite()) {
            Some(row) => Err(BadCell { row, column }),
            None => {
                let is_week = self.is_named(column, &["week"]);
                let is_date = self.is_named(column, &DATE_NAMES);
                let dates = numbers.iter().map(|&number| {
                    spreadsheet_date(number).or_else(|| numbered_week(number).filter(|_| is_week))
                });
                let dates = is_date.then(|| dates.collect()).flatten();
                Ok(dates.map_or(Times::Numbers(numbers), Times::Stamps))
            }
        }
    }

    fn dates(&self, columns: &TimeColumns) -> Result<Vec<Times>, BadCell> {
        let given = self.reader.date_order;
        let first = self.read_stamps(columns, given.unwrap_or(DateOrder::Dmy));
        let is_only_reading = first.as_ref().is_ok_and(|own| !own.depends_on_order);
        let first = first.map(|reading| reading.times);
        if given.is_some() || is_only_reading {
            return Ok(vec![first?]);
        }
        let in_order = |order| self.read_stamps(columns, order).map(|own| own.times);
        match (first, in_order(DateOrder::Mdy)) {
            (Ok(one), Ok(other)) if one != other => Ok(vec![one, other]),
            (Ok(times), _) | (_, Ok(times)) => Ok(vec![times]),
            // The order that read more rows is the table's, and its fault is the real one.
            (Err(one), Err(other)) => match in_order(DateOrder::Ymd) {
                Ok(times) => Ok(vec![times]),
                Err(_) => Err(one.max(other)),
            },
        }
    }

    fn read_stamps(&self, columns: &TimeColumns, order: DateOrder) -> Result<Reading, BadCell> {
        let engine = &self.reader.engine;
        // A time of day without a date takes its day from the row before.
        let has_dates = columns.date.is_some() || !columns.parts.is_empty();
        let pieces = if has_dates { engine.threads() } else { 1 };
        let length = self.rows().div_ceil(pieces).max(LEAST_PIECE);
        let mut stamps = vec![NO_DATE; self.rows()];
        let pieces = Vec::from_iter(stamps.chunks_mut(length).zip((0..).step_by(length)));
        let readers = engine.map(pieces, |(stamps, first_row), _| {
            let mut reader = StampReader::new(Some(order));
            let mut before = None;
            for (stamp, row) in stamps.iter_mut().zip(first_row..) {
                *stamp = self.read_stamp(row, columns, &mut reader, before)?;
                before = Some(*stamp);
            }
            Ok(reader)
        });
        let readers = readers.into_iter().collect::<Result<Vec<_>, _>>()?;
        if readers.iter().any(|reader| reader.lacks_centuries) {
            add_centuries(&mut stamps);
        }
        Ok(Reading {
            times: fiscal_years(&stamps).map_or(Times::Stamps(stamps), Times::Numbers),
            depends_on_order: readers.iter().any(|reader| reader.used_order),
        })
    }

    fn read_stamp(
        &self,
        row: usize,
        columns: &TimeColumns,
        reader: &mut StampReader,
        before: Option<Stamp>,
    ) -> Result<Stamp, BadCell> {
        let mut stamp = NO_DATE;
        if let Some(column) = columns.date {
            let date = match self.cell(row, column) {
                Cell::Stamp(stamp) => Some(stamp),
                cell => reader.stamp(&cell.text()),
            };
            stamp = date.ok_or(BadCell { row, column })?;
        }
        for &(part, column) in &columns.parts {
            let number = match self.cell(row, column) {
                Cell::Word(name) if part == Part::Month => month_named(name).map(f64::from),
                cell => cell.number(),
            };
            reader.lacks_centuries |= part == Part::Year && number < Some(100.0);
            let refined = number.and_then(|number| part.refine(stamp, number));
            stamp = refined.ok_or(BadCell { row, column })?;
        }
        let Some(column) = columns.clock else {
            return Ok(stamp);
        };
        let cell = self.cell(row, column);
        let timed = match stamp.detail {
            Detail::Clock => reader.clock(&cell.text(), before),
            Detail::Day => reader.at_time(stamp, &cell.text()),
            _ => Some(stamp),
        };
        timed.ok_or(BadCell { row, column })
    }
}
