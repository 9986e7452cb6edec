//! Dates and times of day, as people write them.

use std::sync::LazyLock;

use jiff::SignedDuration;
use jiff::civil::{Date, DateTime, Time, Weekday};
use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::Offset;

use crate::table::options::DateOrder;

/// The least that a time states, which is also how it is written back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Detail {
    Quarter,
    Month,
    Day,
    Time,
    /// A time of day with no date.
    Clock,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stamp {
    pub local: DateTime,
    pub offset: Option<Offset>,
    pub detail: Detail,
}

/// A `-` stands for each of the usual separators. A quarter is read as if it were a month.
const DATES: [(&str, Detail, Option<DateOrder>); 28] = [
    ("%Y-%m-%d", Detail::Day, None),
    ("%d-%m-%Y", Detail::Day, Some(DateOrder::Dmy)),
    ("%m-%d-%Y", Detail::Day, Some(DateOrder::Mdy)),
    ("%d-%m-%y", Detail::Day, Some(DateOrder::Dmy)),
    ("%m-%d-%y", Detail::Day, Some(DateOrder::Mdy)),
    ("%y-%m-%d", Detail::Day, Some(DateOrder::Ymd)),
    ("%Y-%b-%d", Detail::Day, None),
    ("%d-%b-%Y", Detail::Day, None),
    ("%d-%b-%y", Detail::Day, None),
    ("%d%b%Y", Detail::Day, None),
    ("%b %d, %Y", Detail::Day, None),
    ("%b-%d-%Y", Detail::Day, None),
    ("%a, %d %b %Y", Detail::Day, None),
    ("%A, %b %d, %Y", Detail::Day, None),
    ("%Y年%m月%d日", Detail::Day, None),
    ("%G-W%V", Detail::Day, None),
    ("%Y%m%d", Detail::Day, None),
    ("%Y-%m", Detail::Month, None),
    ("%m-%Y", Detail::Month, None),
    ("%b-%Y", Detail::Month, None),
    ("%Y-%b", Detail::Month, None),
    ("%b-%y", Detail::Month, None),
    ("%YM%m", Detail::Month, None),
    ("%Y%m", Detail::Month, None),
    ("%YQ%m", Detail::Quarter, None),
    ("%Y-Q%m", Detail::Quarter, None),
    ("%Y-Qtr%m", Detail::Quarter, None),
    ("Q%m-%Y", Detail::Quarter, None),
];
/// The last few are only ever read after a date.
const CLOCKS: [&str; 10] = [
    "%H:%M:%S%.f",
    "%H:%M",
    "%H.%M.%S",
    "%I:%M:%S%.f %p",
    "%I:%M %p",
    "%I %p",
    "%H.%M",
    "%H%M%S",
    "%H%M",
    "%H",
];
const CLOCKS_ALONE: usize = 6;
const YEARS: std::ops::RangeInclusive<i16> = 1000..=9000;

static FORMATS: LazyLock<Vec<(String, Detail, Option<DateOrder>)>> = LazyLock::new(|| {
    let mut formats = Vec::new();
    for (format, detail, order) in DATES {
        for month in ["%b", "%B"] {
            for separator in ["-", "/", ".", " "] {
                let entry = (
                    format.replace("%b", month).replace('-', separator),
                    detail,
                    order,
                );
                if !formats.contains(&entry) {
                    formats.push(entry);
                }
            }
        }
    }
    formats
});

/// Reads a column's cells, trying first the formats that fitted the cell before.
pub struct StampReader {
    order: DateOrder,
    date: usize,
    clock: usize,
    /// The date of the cell before, as text and as read.
    day: (String, Option<Stamp>),
    /// Whether another order could have given other dates.
    pub used_order: bool,
}

/// `first`, and then the others below `count`.
fn starting_with(first: usize, count: usize) -> impl Iterator<Item = usize> {
    std::iter::once(first)
        .chain(0..count)
        .filter(move |&index| index < count)
}

/// The offset that ends a time. The name of a zone gives none, except UTC.
fn zone(text: &str) -> Option<Option<Offset>> {
    match text.trim_start() {
        "" => Some(None),
        "Z" | "UTC" | "GMT" => Some(Some(Offset::UTC)),
        name if name.len() > 2 && name.bytes().all(|byte| byte.is_ascii_uppercase()) => Some(None),
        text => ["%:z", "%z", "%:::z"]
            .iter()
            .find_map(|format| Some(BrokenDownTime::parse(format, text).ok()?.offset())),
    }
}

impl StampReader {
    pub fn new(order: DateOrder) -> Self {
        Self {
            order,
            date: 0,
            clock: 0,
            day: Default::default(),
            used_order: false,
        }
    }

    /// A date, perhaps with a time.
    pub fn stamp(&mut self, cell: &str) -> Option<Stamp> {
        if let Some((clock, day)) = cell
            .strip_prefix(&self.day.0)
            .and_then(|rest| rest.strip_prefix(['T', ' ']))
            .zip(self.day.1)
        {
            return self.at_time(day, clock.trim_start(), true);
        }
        let (index, stamp) = starting_with(self.date, FORMATS.len())
            .find_map(|index| Some((index, self.stamp_as(index, cell)?)))?;
        (self.date, self.used_order) = (index, self.used_order || FORMATS[index].2.is_some());
        Some(stamp)
    }

    fn stamp_as(&mut self, index: usize, cell: &str) -> Option<Stamp> {
        let (format, detail, order) = &FORMATS[index];
        if order.is_some_and(|order| order != self.order) {
            return None;
        }
        let (mut fields, length) = BrokenDownTime::parse_prefix(format, cell).ok()?;
        let date = match detail {
            Detail::Quarter => Date::new(fields.year()?, 3 * fields.month()? - 2, 1),
            Detail::Month => Date::new(fields.year()?, fields.month()?, 1),
            _ => {
                fields.set_weekday(fields.iso_week().map(|_| Weekday::Monday));
                fields.to_date()
            }
        };
        let stamp = Stamp {
            local: date
                .ok()
                .filter(|date| YEARS.contains(&date.year()))?
                .into(),
            offset: None,
            detail: *detail,
        };
        match cell.get(length..)? {
            "" => Some(stamp),
            _ if *detail != Detail::Day => None,
            rest => {
                let is_compact = cell.bytes().all(|byte| byte.is_ascii_digit());
                let clock = rest
                    .strip_prefix(['T', ' ', '_', ','])
                    .or(is_compact.then_some(rest))?;
                let timed = self.at_time(stamp, clock.trim_start(), true)?;
                self.day = (cell[..length].into(), Some(stamp));
                Some(timed)
            }
        }
    }

    /// The day of `stamp` at the time of day in `cell`. 24:00 ends the day.
    pub fn at_time(&mut self, stamp: Stamp, cell: &str, has_date: bool) -> Option<Stamp> {
        if let Some(rest) = cell.strip_prefix("24:") {
            return self.at_time(
                Stamp {
                    local: stamp.local.tomorrow().ok()?,
                    ..stamp
                },
                &format!("00:{rest}"),
                has_date,
            );
        }
        let read = |index: usize| {
            let (fields, length) = BrokenDownTime::parse_prefix(CLOCKS[index], cell).ok()?;
            Some((index, fields.to_time().ok()?, zone(cell.get(length..)?)?))
        };
        // A run of digits can be read in several ways, so only their order may decide.
        let first = if self.clock < CLOCKS_ALONE {
            self.clock
        } else {
            0
        };
        let (index, time, offset) =
            starting_with(first, if has_date { CLOCKS.len() } else { CLOCKS_ALONE })
                .find_map(read)?;
        self.clock = index;
        let detail = if has_date {
            Detail::Time
        } else {
            Detail::Clock
        };
        Some(Stamp {
            local: stamp.local.date().to_datetime(time),
            offset,
            detail,
        })
    }

    /// A time of day on its own. The day changes where the clock goes round from the time `before`.
    pub fn clock(&mut self, cell: &str, before: Option<Stamp>) -> Option<Stamp> {
        let start = Stamp {
            local: Date::constant(2000, 1, 1).to_datetime(Time::MIN),
            offset: None,
            detail: Detail::Clock,
        };
        let stamp = self.at_time(before.unwrap_or(start), cell, false)?;
        let hours = before.map_or(0, |before| {
            stamp.local.duration_since(before.local).as_hours()
        });
        let days = i64::from(hours < -12) - i64::from(hours > 12);
        Some(Stamp {
            local: stamp
                .local
                .checked_add(SignedDuration::from_hours(24 * days))
                .ok()?,
            ..stamp
        })
    }
}

/// The number of a month's English name.
pub fn month_named(cell: &str) -> Option<i8> {
    ["%b", "%B"]
        .iter()
        .find_map(|format| BrokenDownTime::parse(format, cell).ok()?.month())
}

pub fn is_date(cell: &str) -> bool {
    let has_digits = cell.bytes().filter(u8::is_ascii_digit).count() > 1;
    has_digits
        && [DateOrder::Dmy, DateOrder::Mdy, DateOrder::Ymd]
            .into_iter()
            .any(|order| StampReader::new(order).stamp(cell).is_some())
}

pub fn is_clock(cell: &str) -> bool {
    StampReader::new(DateOrder::Dmy).clock(cell, None).is_some()
}

pub fn looks_like_time(cell: &str) -> bool {
    is_clock(cell) || is_date(cell)
}
