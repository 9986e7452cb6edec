//! Finds the columns that hold the time and the row numbers.

use std::ops::RangeInclusive;

use anyhow::{Result, bail};

use super::stamp::{is_clock, is_date, month_named};
use super::timeline::{Fault, Grid};
use crate::Usage;
use crate::table::Table;

/// An unnamed column is time only if its steps are this even, over at least this many rows.
const UNEVENNESS: f64 = 0.05;
const LEAST_ROWS: usize = 5;
const ROW_NUMBER_NAMES: [&str; 11] = [
    "no", "nr", "n", "id", "idx", "index", "row", "rownames", "obs", "unnamed", "#",
];
const TIME_NAMES: [&str; 17] = [
    "time",
    "times",
    "timeline",
    "timestamp",
    "date",
    "datetime",
    "epoch",
    "year",
    "yr",
    "month",
    "week",
    "day",
    "hour",
    "sec",
    "seconds",
    "step",
    "period",
];

/// A column that holds one number of a date.
#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    Year,
    Quarter,
    Month,
    DayOfYear,
    Day,
    Hour,
    Minute,
    Second,
}

/// Each part's usual names and range.
const PARTS: [(Part, &[&str], RangeInclusive<f64>); 8] = [
    (Part::Year, &["year", "yr", "yyyy", "yy"], 0.0..=9000.0),
    (Part::Quarter, &["quarter", "qtr"], 1.0..=4.0),
    (
        Part::Month,
        &["month", "mon", "mo", "mm", "mnth"],
        1.0..=12.0,
    ),
    (Part::DayOfYear, &["doy", "yday", "dayofyear"], 1.0..=366.0),
    (Part::Day, &["day", "dy", "dd"], 1.0..=31.0),
    (Part::Hour, &["hour", "hr", "hh"], 0.0..=24.0),
    (Part::Minute, &["minute", "min", "mi", "mm"], 0.0..=59.0),
    (Part::Second, &["second", "sec", "ss"], 0.0..=60.0),
];

/// Where the time is. The columns add up: a date or a year comes first, and the others refine it.
#[derive(Default)]
pub struct TimeColumns {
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
    /// The time columns that are read, in the file's order.
    pub fn read(&self) -> Vec<usize> {
        let mut all = Vec::from_iter([self.date, self.clock, self.number].into_iter().flatten());
        all.extend(self.parts.iter().map(|part| part.1));
        all.sort_unstable();
        all
    }

    pub fn holds(&self, column: usize) -> bool {
        self.read().contains(&column)
            || self.redundant.contains(&column)
            || self.row_numbers.contains(&column)
    }

    fn has(&self, part: Part) -> bool {
        self.parts.iter().any(|own| own.0 == part)
    }

    /// Whether `part` says more than the columns so far.
    fn lacks(&self, part: Part) -> bool {
        let has_day = self.date.is_some() || self.has(Part::Day) || self.has(Part::DayOfYear);
        !self.has(part)
            && match part {
                Part::Year => !has_day,
                Part::Quarter | Part::Month | Part::DayOfYear => self.has(Part::Year) && !has_day,
                Part::Day => self.has(Part::Month) && !has_day,
                Part::Hour => has_day && self.clock.is_none(),
                Part::Minute => self.has(Part::Hour),
                Part::Second => self.has(Part::Minute),
            }
    }
}

struct Finder<'a> {
    table: &'a Table,
    names: Vec<String>,
    /// The columns that may be time.
    free: Vec<usize>,
}

impl Finder<'_> {
    fn values(&self, column: usize) -> impl Iterator<Item = f64> + Clone {
        self.table
            .cells
            .column(column)
            .filter(|value| !value.is_nan())
    }

    /// Whether the first word of the column's name is one of these.
    fn is_named(&self, column: usize, names: &[&str]) -> bool {
        let first = self.names[column]
            .split([' ', '_', '(', '[', '.', ':', '/'])
            .next()
            .unwrap_or_default();
        names.iter().any(|name| first.eq_ignore_ascii_case(name))
    }

    fn is_whole(&self, column: usize, range: &RangeInclusive<f64>) -> bool {
        self.table.is_numeric(column)
            && self
                .values(column)
                .all(|value| value.fract() == 0.0 && range.contains(&value))
    }

    fn mostly(&self, column: usize, is_wanted: impl Fn(&str) -> bool) -> bool {
        let words = || self.table.words(column).take(9);
        !self.table.is_numeric(column)
            && 2 * words().filter(|(_, word)| is_wanted(word)).count() > words().count()
    }

    /// Dates such as 20240131.
    fn is_compact_date(&self, column: usize) -> bool {
        let digits = self
            .values(column)
            .next()
            .map_or(0, |first| first.to_string().len());
        let one_year = 10f64.powi(digits as i32 - 4);
        let range = 1_700.0 * one_year..=2_200.0 * one_year;
        let is_valid = || {
            self.values(column)
                .step_by(self.table.rows().div_ceil(500) | 1)
                .all(|value| is_date(&value.to_string()))
        };
        [6, 8, 10, 12, 14].contains(&digits) && self.is_whole(column, &range) && is_valid()
    }

    fn varies(&self, column: usize) -> bool {
        let first = self.table.words(column).next().map(|(_, word)| word);
        self.table
            .words(column)
            .any(|(_, word)| Some(word) != first)
    }

    fn is_even(&self, column: usize) -> bool {
        // Most columns show at once that they are not.
        if !self.values(column).take(50).is_sorted()
            && !self.values(column).take(50).is_sorted_by(|a, b| a >= b)
        {
            return false;
        }
        let mut times = Vec::from_iter(self.values(column));
        let count = times.len();
        // A repeated time is a fault to name, not a reason to forecast the column.
        times.dedup();
        let is_regular = |grid: Grid| {
            grid.unevenness < UNEVENNESS
                && grid
                    .places
                    .windows(2)
                    .filter(|pair| pair[0].abs_diff(pair[1]) == 1)
                    .count()
                    * 3
                    >= 2 * (count - 1)
        };
        times.len() >= LEAST_ROWS && Grid::new(&times).is_ok_and(is_regular)
    }

    fn is_time(&self, column: usize) -> bool {
        let is_index = column == 0 && self.table.text.as_ref().is_some_and(|text| text.has_index);
        let times = Vec::from_iter(self.values(column).take(
            if self.is_named(column, &TIME_NAMES) || self.names[column] == "t" || is_index {
                usize::MAX
            } else {
                0
            },
        ));
        let keeps_its_direction = || match Grid::new(&times) {
            Err((_, Fault::OutOfOrder | Fault::Repeated)) => {
                let count = |is_wanted: fn(&[f64]) -> bool| {
                    times.windows(2).filter(|pair| is_wanted(pair)).count()
                };
                let [rises, falls] = [
                    count(|pair| pair[1] > pair[0]),
                    count(|pair| pair[1] < pair[0]),
                ];
                rises.max(falls) > 0
                    && rises.min(falls) <= usize::from(times.len() > 8) + times.len() / 100
            }
            _ => true,
        };
        times.len() > 1 && keeps_its_direction() || self.is_even(column)
    }

    fn is_row_number(&self, column: usize) -> bool {
        let is_index = column == 0 && self.table.text.as_ref().is_some_and(|text| text.has_index);
        let first = self.values(column).next().unwrap_or(f64::NAN);
        let counts = || {
            self.values(column)
                .zip(0..)
                .all(|(value, row)| value == first + f64::from(row))
        };
        let is_named = || {
            self.is_named(column, &ROW_NUMBER_NAMES)
                && self.names[column].len() > 1
                && self.is_even(column)
        };
        (is_index && first < 1_000.0
            || self.is_named(column, &ROW_NUMBER_NAMES) && counts()
            || is_named())
            && self.is_whole(column, &(0.0..=f64::MAX))
    }

    /// Adds the parts of a date that the header names. Those that say nothing new are redundant.
    fn add_named_parts(&self, found: &mut TimeColumns) {
        let is_daily = found.date.is_none_or(|date| {
            self.table
                .words(date)
                .take(9)
                .all(|(_, word)| !word.contains(':'))
        });
        for (part, names, range) in PARTS {
            let is_part = |&&column: &&usize| {
                let is_month_name =
                    part == Part::Month && self.mostly(column, |word| month_named(word).is_some());
                !found.holds(column)
                    && names.iter().any(|name| {
                        self.names[column]
                            .trim_start_matches('#')
                            .eq_ignore_ascii_case(name)
                    })
                    && (is_month_name || self.is_whole(column, &range))
            };
            match self.free.iter().find(is_part) {
                Some(&column) if found.lacks(part) && is_daily => found.parts.push((part, column)),
                Some(&column)
                    if !found.read().is_empty() && !matches!(part, Part::Minute | Part::Second) =>
                {
                    found.redundant.push(column)
                }
                _ => {}
            }
        }
    }

    /// Years that repeat, followed by as many of month, day, hour and minute as it takes to tell
    /// the rows apart.
    fn add_unnamed_parts(&self, columns: &[usize], found: &mut TimeColumns) {
        let mut parts = Vec::new();
        let sequence = PARTS.into_iter().filter_map(|(part, _, range)| match part {
            Part::Quarter | Part::DayOfYear => None,
            // Without a name, only a likely year counts as one.
            Part::Year => Some((part, 1_000.0..=2_500.0)),
            _ => Some((part, range)),
        });
        for (&column, (part, range)) in columns.iter().zip(sequence) {
            if !self.is_whole(column, &range) {
                return;
            }
            parts.push((part, column));
            let key = |row: usize| {
                parts.iter().fold(0.0, |key, &(_, column)| {
                    100.0 * key + self.table.value(row, column)
                })
            };
            let count = |is_wanted: fn(f64, f64) -> bool| {
                (1..self.table.rows())
                    .filter(|&row| is_wanted(key(row - 1), key(row)))
                    .count()
            };
            let [rises, falls] = [count(|a, b| a < b), count(|a, b| a > b)];
            if rises.min(falls) > self.table.rows() / 100 {
                return;
            }
            if 10 * rises.max(falls) >= 9 * (self.table.rows() - 1) {
                found.parts = if parts.len() > 1 && self.table.rows() >= LEAST_ROWS {
                    parts
                } else {
                    Vec::new()
                };
                return;
            }
        }
    }

    fn find(&self, is_named_by_user: bool) -> TimeColumns {
        let numeric = Vec::from_iter(
            self.free
                .iter()
                .copied()
                .filter(|&column| self.table.is_numeric(column)),
        );
        let numeric_count = (0..self.table.cells.width())
            .filter(|&column| self.table.is_numeric(column))
            .count();
        // Time comes first, after any row numbers, and beside other columns.
        let first_numeric = Vec::from_iter(
            (0..self.table.cells.width()).filter(|&column| self.table.is_numeric(column)),
        );
        let leading: Vec<usize> = match is_named_by_user {
            true => numeric,
            false => first_numeric[..numeric_count.saturating_sub(1)]
                .iter()
                .copied()
                .take_while(|column| self.free.contains(column))
                .collect(),
        };
        let counter = leading
            .first()
            .copied()
            .filter(|&first| self.is_row_number(first) || self.is_even(first));
        let starts = || {
            (0..=usize::from(counter.is_some()))
                .filter_map(|start| leading.get(start..).filter(|rest| !rest.is_empty()))
        };

        let clock = self
            .free
            .iter()
            .copied()
            .find(|&column| self.mostly(column, is_clock) && self.varies(column));
        let dates = Vec::from_iter(
            self.free
                .iter()
                .copied()
                .filter(|&column| self.mostly(column, is_date)),
        );
        let date = dates
            .iter()
            .find(|&&date| self.varies(date))
            .or(dates
                .first()
                .filter(|_| clock.is_some() || is_named_by_user))
            .copied();
        let date = date.or_else(|| {
            starts()
                .map(|rest| rest[0])
                .find(|&column| self.is_compact_date(column))
        });
        let mut found = TimeColumns {
            date,
            clock,
            ..TimeColumns::default()
        };
        self.add_named_parts(&mut found);
        if let (None, [(Part::Year, year)]) = (clock, &found.parts[..]) {
            let year = *year;
            found.parts.clear();
            found.number = Some(year).filter(|&year| self.is_time(year) && numeric_count > 1);
        }
        if found.read().is_empty() {
            starts().for_each(|columns| {
                if found.parts.is_empty() {
                    self.add_unnamed_parts(columns, &mut found)
                }
            });
        }
        if found.read().is_empty() {
            let is_time = |&column: &usize| {
                is_named_by_user || self.is_time(column) && !self.is_row_number(column)
            };
            found.number = Vec::from_iter(starts().map(|rest| rest[0]))
                .into_iter()
                .rfind(is_time);
        }

        let read = found.read();
        found.row_numbers.extend(counter.filter(|&counter| {
            !found.holds(counter) && (self.is_row_number(counter) || read.first() > Some(&counter))
        }));
        if let Some(&(Part::Year, year)) = found.parts.first() {
            let is_decimal_year = |&column: &usize| {
                (0..self.table.rows()).all(|row| {
                    (0.0..=1.0)
                        .contains(&(self.table.value(row, column) - self.table.value(row, year)))
                })
            };
            found.redundant.extend(
                self.free
                    .iter()
                    .copied()
                    .filter(|column| !read.contains(column))
                    .filter(is_decimal_year),
            );
        }
        found
    }
}

impl Table {
    /// The time columns among `named`, or if there are none, among all that are not `taken`.
    pub(super) fn time_columns(&self, named: &[usize], taken: &[usize]) -> Result<TimeColumns> {
        if named.is_empty() && self.text.is_none() {
            return Ok(TimeColumns::default());
        }
        let all = (0..self.cells.width()).filter(|column| !taken.contains(column));
        let free = if named.is_empty() {
            all.collect()
        } else {
            named.to_vec()
        };
        let mut found = Finder {
            table: self,
            names: self.cells.names(),
            free,
        }
        .find(!named.is_empty());
        if let Some(&first) = named.first().filter(|_| found.read().is_empty()) {
            let (row, word) = self.words(first).next().unwrap_or_default();
            bail!(Usage(format!(
                "{}: {word:?} is no date, time or number; leave --time-column out",
                self.place(row, first)
            )));
        }
        let unread = Vec::from_iter(named.iter().filter(|&&column| !found.holds(column)));
        found.redundant.extend(unread);
        Ok(found)
    }
}
