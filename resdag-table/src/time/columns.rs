//! Where a table's time is.

use std::ops::RangeInclusive;

use jiff::SignedDuration;
use jiff::civil::{Date, ISOWeekDate, Weekday};

use super::{Detail, Stamp};

/// A column that holds one number of a date.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Part {
    Year,
    Quarter,
    Month,
    DayOfYear,
    Day,
    /// As ISO 8601 counts them.
    Week,
    Hour,
    Minute,
    Second,
}

/// Each part's usual names and range, in the order that they refine a date.
pub(super) const PARTS: [(Part, &[&str], RangeInclusive<f64>); 9] = [
    (Part::Year, &["year", "yr", "yyyy", "yy"], 0.0..=9000.0),
    (Part::Quarter, &["quarter", "qtr"], 1.0..=4.0),
    (
        Part::Month,
        &["month", "mon", "mo", "mm", "mnth"],
        1.0..=12.0,
    ),
    (Part::DayOfYear, &["doy", "yday", "dayofyear"], 1.0..=366.0),
    (Part::Day, &["day", "dy", "dd"], 1.0..=31.0),
    (Part::Week, &["week", "wk", "weekofyear"], 1.0..=53.0),
    (Part::Hour, &["hour", "hr", "hh"], 0.0..=24.0),
    (Part::Minute, &["minute", "min", "mi", "mm"], 0.0..=59.0),
    (Part::Second, &["second", "sec", "ss"], 0.0..=60.0),
];

pub(super) fn monday_of_week(year: i16, week: i8) -> Result<Date, jiff::Error> {
    ISOWeekDate::new(year, week, Weekday::Monday).map(ISOWeekDate::date)
}

impl Part {
    /// `stamp` with this part set to `number`. A year of two digits is taken to be from 2000 on.
    pub(super) fn refine(self, stamp: Stamp, number: f64) -> Option<Stamp> {
        let date = stamp.local.date().with();
        let after = |seconds: f64| {
            let duration = SignedDuration::from_secs((seconds * number) as i64);
            Some((stamp.local.checked_add(duration).ok()?, Detail::Time))
        };
        let on = |date: Result<Date, jiff::Error>, detail| Some((date.ok()?.into(), detail));
        let (local, detail) = match self {
            Self::Year if number < 100.0 => {
                on(Date::new(2000 + number as i16, 1, 1), Detail::Quarter)
            }
            Self::Year => on(Date::new(number as i16, 1, 1), Detail::Quarter),
            Self::Quarter => on(
                date.month((3.0 * number - 2.0) as i8).build(),
                Detail::Quarter,
            ),
            Self::Month => on(date.month(number as i8).build(), Detail::Month),
            Self::DayOfYear => on(date.day_of_year(number as i16).build(), Detail::Day),
            Self::Day => on(date.day(number as i8).build(), Detail::Day),
            Self::Week => on(
                monday_of_week(stamp.local.year(), number as i8),
                Detail::Day,
            ),
            Self::Hour => after(3_600.0),
            Self::Minute => after(60.0),
            Self::Second => after(1.0),
        }?;
        Some(Stamp {
            local,
            detail,
            ..stamp
        })
    }
}

/// The columns of the time. They add up: a date or a year comes first, and the others refine it.
#[derive(Default)]
pub(crate) struct TimeColumns {
    pub date: Option<usize>,
    pub clock: Option<usize>,
    pub parts: Vec<(Part, usize)>,
    /// A plain number, where there is none of the above.
    pub number: Option<usize>,
    /// The columns that say the time again, and are not read.
    pub redundant: Vec<usize>,
    pub row_numbers: Vec<usize>,
}

impl TimeColumns {
    fn each_read(&self) -> impl Iterator<Item = usize> {
        let whole = [self.date, self.clock, self.number].into_iter().flatten();
        whole.chain(self.parts.iter().map(|&(_, column)| column))
    }

    /// The time columns that are read, in the table's order.
    pub(crate) fn read(&self) -> Vec<usize> {
        let mut all = Vec::from_iter(self.each_read());
        all.sort_unstable();
        all
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.each_read().next().is_none()
    }

    /// Whether the column is time or a row number, and so no data.
    pub(crate) fn holds(&self, column: usize) -> bool {
        self.each_read().any(|own| own == column)
            || self.redundant.contains(&column)
            || self.row_numbers.contains(&column)
    }

    fn has(&self, part: Part) -> bool {
        self.parts.iter().any(|&(own, _)| own == part)
    }

    /// Whether `part` says more than the columns so far.
    pub(super) fn lacks(&self, part: Part) -> bool {
        let has_day = self.date.is_some() || self.has(Part::Day) || self.has(Part::DayOfYear);
        let would_refine = match part {
            Part::Year => !has_day,
            Part::Quarter | Part::Month | Part::DayOfYear => self.has(Part::Year) && !has_day,
            Part::Day => self.has(Part::Month) && !has_day,
            Part::Week => self.has(Part::Year) && !has_day,
            Part::Hour => has_day && self.clock.is_none(),
            Part::Minute => self.has(Part::Hour),
            Part::Second => self.has(Part::Minute),
        };
        would_refine && !self.has(part)
    }
}
