//! Calendars that go by months: the 30th, the last weekday, twice a month, quarters and years.

use jiff::SignedDuration;
use jiff::civil::{Date, Weekday};

use super::{DAY, gaps, quantile};
use crate::counted;

const MONTH: f64 = 365.2425 / 12.0 * DAY;
const MOST_IN_A_MONTH: usize = 3;
/// The days of the month are chosen by this many of the latest rows.
const SAMPLE: usize = 120;

/// A day in any month.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Anchor {
    /// This day, or the last of a shorter month.
    Day(i8),
    /// This day, or the Friday before if it falls on a weekend.
    WeekdayUpTo(i8),
    /// This day, or the Monday after if it falls on a weekend.
    WeekdayFrom(i8),
    /// Such as the third Friday; −1 is the last.
    Nth(i8, Weekday),
}

impl Anchor {
    /// Every anchor, the plainest first. Month ends come before the 30th, which they may look like.
    fn all() -> impl Iterator<Item = Self> {
        let days = || [31, 1].into_iter().chain(2..31);
        let nth = [1, -1, 2, 3, 4].into_iter().flat_map(|nth| {
            let weekdays = Weekday::Monday.cycle_forward().take(7);
            weekdays.map(move |weekday| Self::Nth(nth, weekday))
        });
        let rolled = days().flat_map(|day| [Self::WeekdayUpTo(day), Self::WeekdayFrom(day)]);
        days().map(Self::Day).chain(rolled).chain(nth)
    }

    /// The anchor's day in the month of `date`.
    fn in_month_of(self, date: Date) -> Option<Date> {
        let on = |day: i8| Date::new(date.year(), date.month(), day.min(date.days_in_month()));
        let is_weekend = |date: Date| date.weekday().to_monday_zero_offset() >= 5;
        let rolled = |day: i8, nth: i32, weekday: Weekday| match on(day)? {
            date if is_weekend(date) => date.nth_weekday(nth, weekday),
            date => Ok(date),
        };
        let day = match self {
            Self::Day(day) => on(day),
            Self::WeekdayUpTo(day) => rolled(day, -1, Weekday::Friday),
            Self::WeekdayFrom(day) => rolled(day, 1, Weekday::Monday),
            Self::Nth(nth, weekday) => date.nth_weekday_of_month(nth, weekday),
        };
        day.ok()
    }

    fn holds(self, date: Date) -> bool {
        self.in_month_of(date) == Some(date)
    }

    /// The anchor that holds most of these dates, or their median day if none holds a third.
    fn usual(dates: &[Date], anchors_left: usize) -> Self {
        let mut best = Self::Day(1);
        let mut most = 0;
        for anchor in Self::all() {
            let held = dates.iter().filter(|&&date| anchor.holds(date)).count();
            if held > most {
                best = anchor;
                most = held;
            }
            if most == dates.len() {
                break;
            }
        }
        if 3 * anchors_left * most >= dates.len() {
            return best;
        }
        let mut days = Vec::from_iter(dates.iter().map(|date| f64::from(date.day())));
        Self::Day(quantile(&mut days, 0.5 / anchors_left as f64) as i8)
    }
}

/// The months since January of the year 0.
pub(super) fn month_number(date: Date) -> i64 {
    12 * i64::from(date.year()) + i64::from(date.month()) - 1
}

pub(super) fn first_day_of(month_number: i64) -> Option<Date> {
    let year = month_number.div_euclid(12).try_into().ok()?;
    Date::new(year, month_number.rem_euclid(12) as i8 + 1, 1).ok()
}

/// The same days of every month, or of every few months.
#[derive(Clone, Debug)]
pub(super) struct Months {
    /// The day whose midnight is the time 0.
    epoch: Date,
    /// The number of the month that has slot 0.
    origin: i64,
    every: i64,
    anchors: Vec<Anchor>,
    time_of_day: f64,
}

fn date_at(epoch: Date, time: f64) -> Date {
    let days = (time / DAY).floor() as i64;
    epoch.saturating_add(SignedDuration::from_hours(24 * days))
}

impl Months {
    /// The first day of each month whose number is a multiple of `every`.
    pub(super) fn starts(epoch: Date, every: i64) -> Self {
        Self {
            epoch,
            origin: month_number(epoch).div_euclid(every) * every,
            every,
            anchors: vec![Anchor::Day(1)],
            time_of_day: 0.0,
        }
    }

    /// The days that these sorted times keep to. `None` if a month has too many of them.
    pub(super) fn of(times: &[f64], epoch: Date) -> Option<Self> {
        let mut recent = times[times.len().saturating_sub(SAMPLE)..].to_vec();
        recent.dedup();
        let mut gaps = Vec::from_iter(gaps(&recent));
        if gaps.is_empty() {
            return None;
        }
        let per_month = (MONTH / quantile(&mut gaps, 0.5)).round().max(1.0) as usize;
        if per_month > MOST_IN_A_MONTH {
            return None;
        }
        let mut dates = Vec::from_iter(recent.iter().map(|&time| date_at(epoch, time)));
        let mut anchors = Vec::new();
        while anchors.len() < per_month && !dates.is_empty() {
            let anchor = Anchor::usual(&dates, per_month - anchors.len());
            dates.retain(|&date| !anchor.holds(date));
            anchors.push(anchor);
        }
        anchors.sort_by_key(|anchor| anchor.in_month_of(epoch));
        let mut times_of_day = Vec::from_iter(recent.iter().map(|time| time.rem_euclid(DAY)));
        let mut months = Self {
            anchors,
            time_of_day: quantile(&mut times_of_day, 0.5),
            ..Self::starts(epoch, 1)
        };
        if months.anchors.len() == 1 {
            months.origin += months.slot(recent[recent.len() - 1]);
            months.every = (quantile(&mut gaps, 0.1) / MONTH).round().max(1.0) as i64;
        }
        Some(months)
    }

    /// The same step, from the day and the time of day of `time`.
    pub(super) fn through(&self, time: f64) -> Self {
        let date = date_at(self.epoch, time);
        Self {
            origin: month_number(date),
            anchors: vec![Anchor::usual(&[date], 1)],
            time_of_day: time.rem_euclid(DAY),
            ..*self
        }
    }

    /// Whether it is one fixed day of the month.
    pub(super) fn is_plain(&self) -> bool {
        matches!(self.anchors[..], [Anchor::Day(_)])
    }

    pub(super) fn step(&self) -> f64 {
        self.every as f64 * MONTH / self.anchors.len() as f64
    }

    pub(super) fn slot(&self, time: f64) -> i64 {
        let per_month = self.anchors.len() as i64;
        let months = month_number(date_at(self.epoch, time)) - self.origin;
        let first_of_month = months.div_euclid(self.every) * per_month;
        let distance = |slot: i64| (self.time(slot) - time).abs();
        if distance(first_of_month) == 0.0 {
            return first_of_month;
        }
        let nearby = first_of_month - 1..=first_of_month + per_month;
        let nearest = nearby.min_by(|&a, &b| distance(a).total_cmp(&distance(b)));
        nearest.unwrap_or(first_of_month)
    }

    pub(super) fn time(&self, slot: i64) -> f64 {
        let per_month = self.anchors.len() as i64;
        let anchor = self.anchors[slot.rem_euclid(per_month) as usize];
        let months = slot.div_euclid(per_month).saturating_mul(self.every);
        let month = first_day_of(self.origin.saturating_add(months));
        match month.and_then(|month| anchor.in_month_of(month)) {
            Some(date) => date.duration_since(self.epoch).as_secs_f64() + self.time_of_day,
            None => f64::NAN,
        }
    }

    /// The step in words.
    pub(super) fn describe(&self) -> String {
        match self.anchors.len() {
            1 if self.every % 12 == 0 => counted(self.every as usize / 12, "year"),
            1 => counted(self.every as usize, "month"),
            2 => "half a month".into(),
            _ => "a third of a month".into(),
        }
    }
}
