//! Puts times on an even grid, and continues it.

use jiff::civil::{Date, DateTime};
use jiff::{SignedDuration, Span};

use super::stamp::{Detail, Stamp};

/// Times are often rounded or taken a little late, so a step may be off a whole number of steps by
/// this much.
const JITTER: f64 = 0.3;
/// At most this many rows may be absent for each one that is there, beyond a few.
const MOST_ABSENT: usize = 3;
const FEW_ABSENT: usize = 100;
const DAY: f64 = 86_400.0;
const A_MONDAY: Date = Date::constant(2001, 1, 1);

/// Why times are not a series, at the later of two neighbouring rows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    Repeated,
    OutOfOrder,
    Uneven,
    Sparse,
}

/// Times as whole numbers of steps.
pub struct Grid {
    /// For each row in the file's order, its row in the series.
    pub places: Vec<usize>,
    step: f64,
    /// The furthest that a step is from a whole number of steps.
    pub unevenness: f64,
}

impl Grid {
    /// Times must rise or fall throughout. There must be two.
    pub fn new(times: &[f64]) -> Result<Self, (usize, Fault)> {
        let rises = times.windows(2).filter(|pair| pair[1] > pair[0]).count();
        let sign = if rises >= times.windows(2).filter(|pair| pair[1] < pair[0]).count() {
            1.0
        } else {
            -1.0
        };
        let steps = Vec::from_iter(times.windows(2).map(|pair| sign * (pair[1] - pair[0])));
        if let Some(at) = steps.iter().position(|&step| step <= 0.0) {
            let is_repeated = times[..=at].contains(&times[at + 1]);
            return Err((
                at + 1,
                if is_repeated {
                    Fault::Repeated
                } else {
                    Fault::OutOfOrder
                },
            ));
        }
        let short = *steps
            .clone()
            .select_nth_unstable_by(steps.len() / 10, f64::total_cmp)
            .1;
        let singles = steps
            .iter()
            .filter(|&&step| (short / 1.6..=1.6 * short).contains(&step));
        let step = singles.clone().sum::<f64>() / singles.count() as f64;
        let mut places = vec![0usize];
        let mut unevenness = 0.0f64;
        for (at, multiple) in steps.iter().map(|own| own / step).enumerate() {
            let whole = multiple.round().max(1.0);
            // The step is only an estimate, which a long gap multiplies.
            unevenness = unevenness.max((multiple - whole).abs() / (1.0 + 0.1 * (whole - 1.0)));
            if unevenness > JITTER || !multiple.is_finite() {
                return Err((at + 1, Fault::Uneven));
            }
            places.push(places[at].saturating_add(whole as usize));
        }
        let last = places[steps.len()];
        if last - steps.len() > MOST_ABSENT * times.len() + FEW_ABSENT {
            let longest = (0..steps.len())
                .max_by(|&a, &b| steps[a].total_cmp(&steps[b]))
                .unwrap_or(0);
            return Err((longest + 1, Fault::Sparse));
        }
        if sign < 0.0 {
            places.iter_mut().for_each(|place| *place = last - *place);
        }
        Ok(Self {
            places,
            step: (times[steps.len()] - times[0]).abs() / last as f64,
            unevenness,
        })
    }

    pub fn rows(&self) -> usize {
        self.places[0].max(self.places[self.places.len() - 1]) + 1
    }

    /// The row of the file that is last in time.
    fn latest(&self) -> usize {
        if self.places[0] > 0 {
            0
        } else {
            self.places.len() - 1
        }
    }
}

enum Axis {
    Number { last: f64, decimals: usize },
    Calendar { last: Stamp, unit: Unit },
}

#[derive(Clone, Copy)]
enum Unit {
    /// On the same day of the month, or its last day if that is earlier.
    Month {
        day: i8,
    },
    Weekday,
    /// Written to this many decimals.
    Second {
        decimals: u32,
    },
}

/// The time of each row of a series, and of the rows to come.
pub struct Timeline {
    pub name: String,
    pub grid: Grid,
    axis: Axis,
}

fn weekdays_since_a_monday(date: Date) -> i64 {
    let days = date.duration_since(A_MONDAY).as_hours() / 24;
    5 * days.div_euclid(7) + days.rem_euclid(7)
}

impl Timeline {
    pub fn of_numbers(name: String, times: &[f64]) -> Result<Self, (usize, Fault)> {
        let grid = Grid::new(times)?;
        let shows = |decimals: &usize| {
            let unit = 10f64.powi(-(*decimals as i32));
            times
                .iter()
                .take(1_000)
                .all(|time| (time - (time / unit).round() * unit).abs() <= 1e-6 * grid.step)
        };
        let axis = Axis::Number {
            last: times[grid.latest()],
            decimals: (0..30).find(shows).unwrap_or(30),
        };
        Ok(Self { name, grid, axis })
    }

    pub fn of_stamps(name: String, stamps: &[Stamp]) -> Result<Self, (usize, Fault)> {
        let dates = || stamps.iter().map(|stamp| stamp.local.date());
        // Days stay days when the clocks change.
        let is_daily = stamps
            .iter()
            .all(|stamp| stamp.local.time() == stamps[0].local.time());
        let shift = |stamp: &Stamp| {
            stamp
                .offset
                .filter(|_| !is_daily)
                .map_or(0.0, |offset| offset.seconds().into())
        };
        let seconds = |stamp: &Stamp| {
            stamp.local.duration_since(stamps[0].local).as_secs_f64() - shift(stamp)
        };
        let times = Vec::from_iter(stamps.iter().map(seconds));
        let steps = || {
            times
                .windows(2)
                .map(|pair| (pair[1] - pair[0]).abs())
                .filter(|&step| step > 0.0)
        };
        let shortest = steps().fold(f64::INFINITY, f64::min);

        let is_by_month = dates().all(|date| date.day() == stamps[0].local.day())
            || steps().any(|step| step % shortest != 0.0);
        let is_month_end = || dates().all(|date| date == date.last_of_month());
        let is_weekday = |date: Date| date.weekday().to_monday_zero_offset() < 5;
        let (unit, times) = if shortest >= 25.0 * DAY && (is_by_month || is_month_end()) {
            let day = dates()
                .map(Date::day)
                .max()
                .filter(|_| !is_month_end())
                .unwrap_or(31);
            let day = if dates().any(|date| date.day() < 8) {
                dates().map(Date::day).min().unwrap_or(1)
            } else {
                day
            };
            (
                Unit::Month { day },
                dates()
                    .map(|date| 12.0 * f64::from(date.year()) + f64::from(date.month()))
                    .collect(),
            )
        } else if is_daily
            && shortest == DAY
            && steps().any(|step| step >= 3.0 * DAY)
            && dates().all(is_weekday)
        {
            (
                Unit::Weekday,
                dates()
                    .map(|date| weekdays_since_a_monday(date) as f64)
                    .collect(),
            )
        } else {
            let shows = |decimals: &u32| {
                stamps
                    .iter()
                    .all(|stamp| stamp.local.subsec_nanosecond() % 10i32.pow(9 - decimals) == 0)
            };
            (
                Unit::Second {
                    decimals: [0, 3, 6].into_iter().find(shows).unwrap_or(9),
                },
                times,
            )
        };
        let grid = Grid::new(&times)?;
        let detail = stamps
            .iter()
            .map(|stamp| stamp.detail)
            .max()
            .unwrap_or(Detail::Day);
        Ok(Self {
            name,
            axis: Axis::Calendar {
                last: Stamp {
                    detail,
                    ..stamps[grid.latest()]
                },
                unit,
            },
            grid,
        })
    }

    /// The rows of the series that the file does not have.
    pub fn absent(&self) -> usize {
        self.grid.rows() - self.grid.places.len()
    }

    pub fn is_newest_first(&self) -> bool {
        self.grid.latest() == 0
    }

    /// The time of a row on the calendar. `None` for plain numbers, and beyond the year 9999.
    pub fn date_of(&self, row: usize) -> Option<DateTime> {
        let Axis::Calendar {
            last: Stamp { local, .. },
            unit,
        } = self.axis
        else {
            return None;
        };
        let ahead = self.ahead(row);
        match unit {
            Unit::Month { day } => {
                let month = local
                    .first_of_month()
                    .checked_add(Span::new().try_months(ahead.round() as i64).ok()?)
                    .ok()?;
                month
                    .with()
                    .day(day.min(month.days_in_month()))
                    .build()
                    .ok()
            }
            Unit::Weekday => {
                let count =
                    weekdays_since_a_monday(local.date()).checked_add(ahead.round() as i64)?;
                let days = count.div_euclid(5).checked_mul(7)? + count.rem_euclid(5);
                Some(
                    A_MONDAY
                        .checked_add(Span::new().try_days(days).ok()?)
                        .ok()?
                        .to_datetime(local.time()),
                )
            }
            Unit::Second { decimals } => {
                let nanoseconds = ((ahead * 10f64.powi(decimals as i32)).round() as i128)
                    .checked_mul(10i128.pow(9 - decimals))?;
                local
                    .checked_add(SignedDuration::try_from_nanos_i128(nanoseconds)?)
                    .ok()
            }
        }
    }

    /// How far a row lies beyond the last one, in the axis' units.
    fn ahead(&self, row: usize) -> f64 {
        (row as f64 - (self.grid.rows() - 1) as f64) * self.grid.step
    }

    /// The time of a row, in ISO 8601 if it is a date.
    pub fn label(&self, row: usize) -> String {
        let (Stamp { detail, offset, .. }, unit) = match self.axis {
            Axis::Number { last, decimals } => {
                let text = format!("{:.decimals$}", last + self.ahead(row));
                return if text.parse() == Ok(0.0) {
                    text.replace('-', "")
                } else {
                    text
                };
            }
            Axis::Calendar { last, unit } => (last, unit),
        };
        let Some(time) = self.date_of(row) else {
            return String::new();
        };
        let decimals = if let Unit::Second { decimals } = unit {
            decimals as usize
        } else {
            0
        };
        let zone = offset.map(|offset| offset.seconds() / 60);
        let zone = zone.map(|minutes| {
            format!(
                "{}{:02}:{:02}",
                if minutes < 0 { '-' } else { '+' },
                minutes.abs() / 60,
                minutes.abs() % 60
            )
        });
        match detail {
            Detail::Quarter => format!("{}-Q{}", time.year(), (time.month() + 2) / 3),
            Detail::Month => format!("{:04}-{:02}", time.year(), time.month()),
            Detail::Day => time.date().to_string(),
            Detail::Time => format!(
                "{} {:.decimals$}{}",
                time.date(),
                time.time(),
                zone.unwrap_or_default()
            ),
            Detail::Clock => format!("{:.decimals$}", time.time()),
        }
    }

    /// The step between rows, in words.
    pub fn step(&self) -> String {
        let step = self.grid.step;
        let units: &[(f64, &str)] = match self.axis {
            Axis::Number { .. } => return format!("{}", step as f32),
            Axis::Calendar {
                unit: Unit::Month { .. },
                ..
            } => &[(12.0, "year"), (1.0, "month")],
            Axis::Calendar {
                unit: Unit::Weekday,
                ..
            } => &[(1.0, "weekday")],
            Axis::Calendar { .. } => &[
                (7.0 * DAY, "week"),
                (DAY, "day"),
                (3_600.0, "hour"),
                (60.0, "minute"),
                (1.0, "second"),
            ],
        };
        let (length, name) = units
            .iter()
            .find(|unit| step % unit.0 == 0.0)
            .unwrap_or(&units[units.len() - 1]);
        if step == *length {
            format!("1 {name}")
        } else {
            format!("{} {name}s", (step / length) as f32)
        }
    }
}
