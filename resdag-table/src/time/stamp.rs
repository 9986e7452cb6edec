//! A date or a time, as a table states it.

use std::fmt;

use jiff::SignedDuration;
use jiff::civil::{Date, DateTime};
use jiff::tz::{Offset, TimeZone};

const UNIX_EPOCH: DateTime = Date::constant(1970, 1, 1).at(0, 0, 0, 0);

/// How much a time states, which is also how it is written back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Detail {
    /// Such as `2024-Q1`.
    Quarter,
    /// Such as `2024-01`.
    Month,
    /// Such as `2024-01-31`.
    Day,
    /// A date with a time of day.
    Time,
    /// A time of day with no date.
    Clock,
}

/// A date or a time. Its text is in ISO 8601, and takes a precision for the seconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Stamp {
    /// What the calendar and the clock showed.
    pub local: DateTime,
    /// How far that clock is ahead of UTC, if that is known.
    pub offset: Option<Offset>,
    /// The part of `local` that is meant.
    pub detail: Detail,
}

impl Stamp {
    /// The time at which a local clock shows so many nanoseconds after 1970 began, and is
    /// `offset_seconds` ahead of UTC. A midnight without an offset is a date. `None` if it is not
    /// in the years −9999 to 9999.
    pub fn from_unix(nanoseconds: i128, offset_seconds: Option<i32>) -> Option<Self> {
        let since = SignedDuration::try_from_nanos_i128(nanoseconds)?;
        let local = UNIX_EPOCH.checked_add(since).ok()?;
        let is_date = offset_seconds.is_none() && local.time() == jiff::civil::Time::MIN;
        Some(Self {
            local,
            offset: offset_seconds.map(Offset::from_seconds).transpose().ok()?,
            detail: if is_date { Detail::Day } else { Detail::Time },
        })
    }

    /// The time since 1970 began: in UTC if there is an offset, and otherwise on the local clock.
    pub fn since_unix_epoch(&self) -> SignedDuration {
        let ahead = self.offset.map_or(0, |offset| offset.seconds());
        self.local.duration_since(UNIX_EPOCH) - SignedDuration::from_secs(ahead.into())
    }

    /// The same instant on a zone's clock. A time without an offset stays as it is.
    pub(crate) fn in_zone(self, zone: &TimeZone) -> Self {
        let Some(Ok(instant)) = self.offset.map(|offset| offset.to_timestamp(self.local)) else {
            return self;
        };
        let offset = zone.to_offset(instant);
        Self {
            local: offset.to_datetime(instant),
            offset: Some(offset),
            ..self
        }
    }
}

impl fmt::Display for Stamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let date = self.local.date();
        match self.detail {
            Detail::Quarter => write!(f, "{}-Q{}", date.year(), (date.month() + 2) / 3),
            Detail::Month => write!(f, "{:04}-{:02}", date.year(), date.month()),
            Detail::Day => write!(f, "{date}"),
            Detail::Clock => self.local.time().fmt(f),
            Detail::Time => {
                write!(f, "{date} ")?;
                self.local.time().fmt(f)?;
                let Some(offset) = self.offset else {
                    return Ok(());
                };
                let sign = if offset.is_negative() { '-' } else { '+' };
                let minutes = offset.seconds().abs() / 60;
                write!(f, "{sign}{:02}:{:02}", minutes / 60, minutes % 60)
            }
        }
    }
}
