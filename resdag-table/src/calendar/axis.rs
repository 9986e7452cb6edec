//! Times as the plain numbers that calendars work on, and back.

use std::borrow::Cow;
use std::fmt;

use jiff::SignedDuration;
use jiff::civil::{Date, DateTime, Weekday};
use jiff::tz::{Offset, TimeZone};

use super::steps::Ruler;
use super::{DAY, Resample, gaps, quantile, zone};
use crate::time::{Detail, Stamp, Times};

/// How many times are asked how many decimals they need.
const SAMPLE: usize = 1_000;

/// The time of one row. Its text has the detail that the table's times have, and dates are in ISO
/// 8601.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Moment {
    /// A time that is a plain number.
    Number {
        /// The time.
        value: f64,
        /// How many decimals it is written with.
        decimals: usize,
    },
    /// A date, a time of day, or both.
    Stamp {
        /// The time.
        stamp: Stamp,
        /// How many decimals its seconds are written with.
        decimals: usize,
    },
}

impl fmt::Display for Moment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Number { value, decimals } => write!(f, "{value:.decimals$}"),
            Self::Stamp { stamp, decimals } => write!(f, "{stamp:.decimals$}"),
        }
    }
}

#[derive(Clone, Debug)]
pub(super) enum Axis {
    Numbers { decimals: usize },
    Clock(Clock),
}

/// Counts seconds from the midnight that starts a Monday.
#[derive(Clone, Debug)]
pub(super) struct Clock {
    pub epoch: Date,
    /// Whether it counts the time that passes. Otherwise it follows the local clock, on which every
    /// day has 24 hours.
    pub is_elapsed: bool,
    pub zone: Option<Zone>,
    /// Without a zone, each offset that the table has, and the time from which it holds.
    offsets: Vec<(f64, Offset)>,
    shows_offset: bool,
    pub detail: Detail,
    decimals: usize,
}

#[derive(Clone, Debug)]
pub(super) struct Zone {
    pub rules: TimeZone,
    /// Whether it only stands for the zones whose clocks change at the same local times.
    pub is_guessed: bool,
}

/// The Monday on or before a date.
pub(super) fn monday_of(date: Date) -> Date {
    let days = i64::from(date.weekday().since(Weekday::Monday));
    date.saturating_sub(SignedDuration::from_hours(24 * days))
}

impl Clock {
    /// The clock that these times are on.
    pub(super) fn new(
        stamps: &[Stamp],
        epoch: Date,
        is_elapsed: bool,
        zone: Option<Zone>,
        resample: Option<Resample>,
    ) -> Self {
        let mut detail = stamps.iter().map(|stamp| stamp.detail).max();
        let shows_offset = stamps.iter().any(|stamp| stamp.offset.is_some());
        let divides_fractions = |unit: i32| match resample {
            Some(Resample::Duration(step)) => step.subsec_nanos() % unit == 0,
            Some(_) => true,
            None => {
                let mut fractions = stamps.iter().map(|stamp| stamp.local.subsec_nanosecond());
                fractions.all(|fraction| fraction == 0 || fraction % unit == 0)
            }
        };
        let are_enough = |&decimals: &usize| divides_fractions(10i32.pow(9 - decimals as u32));
        if let Some(step @ Resample::Duration(_)) = resample {
            let needed = if step.is_whole_days() {
                Detail::Day
            } else {
                Detail::Time
            };
            detail = detail.max(Some(needed));
        }
        let mut clock = Self {
            epoch,
            is_elapsed,
            zone,
            offsets: Vec::new(),
            shows_offset,
            detail: detail.unwrap_or(Detail::Day),
            decimals: [0, 3, 6].into_iter().find(are_enough).unwrap_or(9),
        };
        if shows_offset && clock.zone.is_none() {
            let known = |stamp: &Stamp| Some((clock.seconds(stamp), stamp.offset?));
            let mut offsets = Vec::from_iter(stamps.iter().filter_map(known));
            offsets.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
            offsets.dedup_by_key(|(_, offset)| *offset);
            clock.offsets = offsets;
        }
        clock
    }

    /// The offset that the table had at a time, or else its first.
    fn offset_at(&self, seconds: f64) -> Option<Offset> {
        let later = self.offsets.partition_point(|&(from, _)| from <= seconds);
        Some(self.offsets.get(later.saturating_sub(1))?.1)
    }

    fn seconds(&self, stamp: &Stamp) -> f64 {
        let local = stamp.local.duration_since(self.epoch.into()).as_secs_f64();
        if !self.is_elapsed {
            return local;
        }
        let offset = stamp.offset.or_else(|| self.offset_at(local));
        local - offset.map_or(0.0, |offset| offset.seconds().into())
    }

    fn positions(&self, stamps: &[Stamp], resample: Option<Resample>) -> Vec<f64> {
        let stamps = match &self.zone {
            Some(Zone { rules, is_guessed }) if *is_guessed => {
                let as_written = |stamp: &Stamp| Stamp {
                    offset: None,
                    ..*stamp
                };
                zone::in_zone(&Vec::from_iter(stamps.iter().map(as_written)), rules).into()
            }
            Some(Zone { rules, .. }) => zone::in_zone(stamps, rules).into(),
            None => Cow::from(stamps),
        };
        let position = |stamp: &Stamp| {
            let local = resample.map_or(stamp.local, |step| step.start_of(stamp.local));
            self.seconds(&Stamp { local, ..*stamp })
        };
        stamps.iter().map(position).collect()
    }

    fn stamp(&self, seconds: f64) -> Option<Stamp> {
        let nanoseconds = if self.detail <= Detail::Day {
            ((seconds / DAY).round() * DAY) as i128 * 1_000_000_000
        } else {
            let ticks = (seconds * 10f64.powi(self.decimals as i32)).round();
            (ticks as i128).checked_mul(10i128.pow(9 - self.decimals as u32))?
        };
        let since_epoch = SignedDuration::try_from_nanos_i128(nanoseconds)?;
        let reading = DateTime::from(self.epoch).checked_add(since_epoch).ok()?;
        let zone = match &self.zone {
            Some(zone) => zone.rules.clone(),
            None => TimeZone::fixed(self.offset_at(seconds).unwrap_or(Offset::UTC)),
        };
        let offset = if self.is_elapsed {
            Offset::UTC
        } else {
            zone::first_offset(zone.to_ambiguous_timestamp(reading).offset())
        };
        let mut stamp = Stamp {
            local: reading,
            offset: Some(offset),
            detail: self.detail,
        };
        if self.is_elapsed || self.shows_offset {
            stamp = stamp.in_zone(&zone);
        }
        stamp.offset = stamp.offset.filter(|_| self.shows_offset);
        Some(stamp)
    }
}

impl Axis {
    /// The axis that shows these numbers in full.
    pub(super) fn of_numbers(times: &[f64], resample: Option<Resample>) -> Self {
        let mut sample = match resample {
            Some(Resample::Number(step)) => vec![0.0, step],
            _ => times[..times.len().min(SAMPLE)].to_vec(),
        };
        sample.sort_unstable_by(f64::total_cmp);
        let mut gaps = Vec::from_iter(gaps(&sample));
        let step = if gaps.is_empty() {
            1e-3
        } else {
            quantile(&mut gaps, 0.5)
        };
        let are_enough = |&decimals: &usize| {
            let is_shown = |&time: &f64| (time - rounded(time, decimals)).abs() <= 1e-6 * step;
            sample.iter().all(is_shown)
        };
        Self::Numbers {
            decimals: (0..30).find(are_enough).unwrap_or(30),
        }
    }

    pub(super) fn clock(&self) -> Option<&Clock> {
        match self {
            Self::Numbers { .. } => None,
            Self::Clock(clock) => Some(clock),
        }
    }

    pub(super) fn ruler(&self) -> Ruler {
        let (Self::Numbers { decimals } | Self::Clock(Clock { decimals, .. })) = self;
        Ruler {
            resolution: 10f64.powi(-(*decimals as i32)),
            is_in_seconds: self.clock().is_some(),
        }
    }

    /// Where each time is on this axis. `None` for times of the other kind.
    pub(super) fn positions(&self, times: &Times, resample: Option<Resample>) -> Option<Vec<f64>> {
        match (self, times) {
            (Self::Numbers { .. }, Times::Numbers(numbers)) => {
                let start = |&time: &f64| resample.map_or(time, |step| step.start_of_number(time));
                Some(numbers.iter().map(start).collect())
            }
            (Self::Clock(clock), Times::Stamps(stamps)) => Some(clock.positions(stamps, resample)),
            _ => None,
        }
    }

    /// The time at a position. `None` beyond the year 9999.
    pub(super) fn moment(&self, position: f64) -> Option<Moment> {
        if !position.is_finite() {
            return None;
        }
        Some(match self {
            &Self::Numbers { decimals } => Moment::Number {
                // Adding zero takes the sign off −0.
                value: rounded(position, decimals) + 0.0,
                decimals,
            },
            Self::Clock(clock) => Moment::Stamp {
                stamp: clock.stamp(position)?,
                decimals: clock.decimals,
            },
        })
    }
}

fn rounded(value: f64, decimals: usize) -> f64 {
    let scale = 10f64.powi(decimals as i32);
    (value * scale).round() / scale
}
