//! Finds the columns that hold the time and the row numbers.

use std::ops::RangeInclusive;

use super::columns::{PARTS, Part};
use super::forms::{is_clock, is_date, month_named};
use super::{Detail, TimeColumns};
use crate::calendar::is_even;
use crate::table::{Cell, Table};
use crate::{Error, Result};

/// Without a telling name, a column needs this many even rows to be time.
const LEAST_ROWS: usize = 5;
/// A column of text is judged by this many of its cells.
const SAMPLE: usize = 9;
/// Without a name, only a likely year counts as one.
const LIKELY_YEARS: RangeInclusive<f64> = 1_000.0..=2_500.0;
const ROW_NUMBER_NAMES: [&str; 11] = [
    "no", "nr", "n", "id", "idx", "index", "row", "rownames", "obs", "unnamed", "#",
];
/// Names of a time that need not be in order.
pub(crate) const SURE_TIME_NAMES: [&str; 9] = [
    "t",
    "ds",
    "time",
    "timestamp",
    "date",
    "datetime",
    "epoch",
    "year",
    "yr",
];
/// Names that a time shares with cycles and durations.
const OTHER_TIME_NAMES: [&str; 11] = [
    "times", "timeline", "quarter", "month", "week", "day", "hour", "sec", "seconds", "step",
    "period",
];

/// What is known of a table's columns when its time is looked for.
#[derive(Clone, Copy, Default)]
pub(crate) struct Search<'a> {
    /// The rows of one series.
    pub rows: &'a [usize],
    /// The series columns and the label column.
    pub identity: &'a [usize],
    /// The columns that have another role, in rising order.
    pub taken: &'a [usize],
    /// Those of them that are drivers, which may be parts of the date too.
    pub drivers: &'a [usize],
    /// Whether a column must be left over as data.
    pub needs_data: bool,
}

struct Finder<'a> {
    table: &'a Table,
    search: Search<'a>,
    /// The columns that may be time, an index first.
    free: Vec<usize>,
    /// Whether the user has said that the free columns are the time.
    is_told: bool,
}

/// How often neighbouring values rise and fall.
struct Moves {
    rises: usize,
    falls: usize,
}

impl Moves {
    fn of(values: &[f64]) -> Self {
        let neighbours = || values.array_windows();
        Self {
            rises: neighbours().filter(|[a, b]| a < b).count(),
            falls: neighbours().filter(|[a, b]| a > b).count(),
        }
    }

    fn onward(&self) -> usize {
        self.rises.max(self.falls)
    }

    fn back(&self) -> usize {
        self.rises.min(self.falls)
    }
}

impl Finder<'_> {
    fn values(&self, column: usize) -> impl Iterator<Item = f64> + Clone {
        let all = self.search.rows.iter();
        let all = all.map(move |&row| self.table.value(row, column));
        all.filter(|value| !value.is_nan())
    }

    fn words(&self, column: usize) -> impl Iterator<Item = &str> + Clone {
        let all = self.table.words(column).map(|(_, word)| word);
        all.take(SAMPLE)
    }

    fn is_whole(&self, column: usize, range: &RangeInclusive<f64>) -> bool {
        let is_in_range = |value: f64| value.fract() == 0.0 && range.contains(&value);
        self.table.is_numeric(column) && self.values(column).all(is_in_range)
    }

    fn mostly(&self, column: usize, is_wanted: impl Fn(&str) -> bool) -> bool {
        let wanted = || self.words(column).filter(|word| is_wanted(word)).count();
        !self.table.is_numeric(column) && 2 * wanted() > self.words(column).count()
    }

    fn varies(&self, column: usize) -> bool {
        let cells = self.search.rows.iter();
        let mut cells = cells.map(|&row| self.table.cell(row, column));
        let first = cells.find(|cell| *cell != Cell::Empty);
        cells.any(|cell| cell != Cell::Empty && Some(cell) != first)
    }

    /// Dates such as 20240131.
    fn is_compact_date(&self, column: usize) -> bool {
        let first = self.values(column).next();
        let digits = first.map_or(0, |first| first.to_string().len());
        let one_year = 10f64.powi(digits as i32 - 4);
        let sample = self.values(column);
        let mut sample = sample.step_by(self.search.rows.len().div_ceil(500) | 1);
        [6, 8, 10, 12, 14].contains(&digits)
            && !(digits == 6 && self.table.is_named(column, &["week"]))
            && self.is_whole(column, &(1_700.0 * one_year..=2_200.0 * one_year))
            && sample.all(|value| is_date(&value.to_string()))
    }

    /// Whether the values move one way, by whole steps.
    fn is_even(&self, column: usize) -> bool {
        // Most columns show at once that they do not.
        let start = Vec::from_iter(self.values(column).take(50));
        if start.len() < LEAST_ROWS || Moves::of(&start).back() > 0 {
            return false;
        }
        let mut times = Vec::from_iter(self.values(column));
        if times[0] > times[times.len() - 1] {
            times.reverse();
        }
        times.is_sorted() && is_even(&times)
    }

    /// Whether a column of numbers is the time.
    fn is_time(&self, column: usize) -> bool {
        if self.is_even(column) {
            return true;
        }
        let is_index = self.table.index.contains(&column);
        if !is_index && !self.table.is_named_like_time(column) {
            return false;
        }
        let mut times = Vec::from_iter(self.values(column));
        let rows = times.len();
        let moves = Moves::of(&times);
        let slips = usize::from(rows > 8) + rows / 100;
        if moves.onward() > 0 && moves.back() <= slips {
            return true;
        }
        // Shuffled rows have each time once. Several series go through theirs again and again.
        times.sort_unstable_by(f64::total_cmp);
        times.dedup();
        let is_shuffled = 10 * times.len() >= 9 * rows;
        let starts_again = moves.onward() >= 3 * moves.back();
        self.table.is_named(column, &SURE_TIME_NAMES)
            && times.len() >= LEAST_ROWS
            && (is_shuffled || starts_again)
            && is_even(&times)
    }

    /// Whether it is an index without a name that holds whole numbers other than years.
    fn may_count_rows(&self, column: usize) -> bool {
        self.table.unnamed_index == Some(column)
            && self.is_whole(column, &(0.0..=f64::MAX))
            && !self.is_whole(column, &LIKELY_YEARS)
    }

    fn is_row_number(&self, column: usize) -> bool {
        let first = self.values(column).next().unwrap_or(f64::NAN);
        let counts = || {
            let mut rows = self.values(column).zip(0..);
            rows.all(|(value, row)| value == first + f64::from(row))
        };
        if self.may_count_rows(column) {
            // What is left of pandas' row numbers after sorting or filtering is no time.
            let has_gaps = self.values(column).is_sorted() && self.is_even(column) && !counts();
            return !has_gaps;
        }
        self.table.is_named(column, &ROW_NUMBER_NAMES)
            && self.is_whole(column, &(0.0..=f64::MAX))
            && (counts() || self.table.names[column].len() > 1 && self.is_even(column))
    }

    /// The numeric columns that come before the data, as time and row numbers do.
    fn leading(&self) -> Vec<usize> {
        let is_numeric = |column: &usize| {
            self.table.is_numeric(*column) && !self.search.identity.contains(column)
        };
        let free = Vec::from_iter(self.free.iter().copied().filter(is_numeric));
        if self.is_told {
            return free;
        }
        let all = Vec::from_iter(self.table.index_first().filter(is_numeric));
        let shared = all.iter().zip(&free).take_while(|(a, b)| a == b).count();
        let data = if self.search.needs_data { &free } else { &all };
        free[..shared.min(data.len().saturating_sub(1))].to_vec()
    }

    fn date_and_clock(&self) -> TimeColumns {
        let free = || self.free.iter().copied();
        let clock = free().find(|&column| self.mostly(column, is_clock) && self.varies(column));
        let has_dates =
            |&column: &usize| self.table.has_stamps(column) || self.mostly(column, is_date);
        let dates = Vec::from_iter(free().filter(has_dates));
        // One date in every row is a note, unless it needs a clock or is said to be the time.
        let is_time = |&date: &usize| {
            clock.is_some()
                || self.is_told
                || self.search.rows.len() == 1
                || self.table.index.contains(&date)
        };
        let varying = dates.iter().copied().find(|&date| self.varies(date));
        TimeColumns {
            date: varying.or_else(|| dates.iter().copied().find(is_time)),
            clock,
            ..TimeColumns::default()
        }
    }

    /// Adds the parts of a date that the header names. Those that say nothing new are redundant.
    fn add_named_parts(&self, found: &mut TimeColumns) {
        let has_hours = found.date.is_some_and(|date| {
            let mut stamps = self.table.stamps(date).iter().flatten();
            self.words(date).any(|word| word.contains(':'))
                || stamps.any(|stamp| stamp.detail == Detail::Time)
        });
        let drivers = if self.is_told {
            &[]
        } else {
            self.search.drivers
        };
        for (part, names, range) in PARTS {
            let is_part = |&&column: &&usize| {
                let name = self.table.names[column].trim_start_matches('#');
                let is_month_name = |word: &str| part == Part::Month && month_named(word).is_some();
                names.iter().any(|own| name.eq_ignore_ascii_case(own))
                    && !found.holds(column)
                    && (self.mostly(column, is_month_name) || self.is_whole(column, &range))
            };
            let Some(&column) = self.free.iter().chain(drivers).find(is_part) else {
                continue;
            };
            if found.lacks(part) && !has_hours {
                found.parts.push((part, column));
            } else if !found.is_empty() && !matches!(part, Part::Minute | Part::Second) {
                found.redundant.push(column);
            }
        }
        // Drivers alone make no date.
        if found.read().iter().all(|column| drivers.contains(column)) {
            *found = TimeColumns::default();
        }
    }

    /// Years that repeat, followed by as many of month, day, hour and minute as it takes to tell
    /// the rows apart.
    fn unnamed_parts(&self, columns: &[usize]) -> Option<Vec<(Part, usize)>> {
        let usual = PARTS.into_iter().filter_map(|(part, _, range)| match part {
            Part::Quarter | Part::DayOfYear | Part::Week => None,
            Part::Year => Some((part, LIKELY_YEARS)),
            _ => Some((part, range)),
        });
        let rows = self.search.rows;
        let mut parts = Vec::new();
        let mut keys = Vec::new();
        for (&column, (part, range)) in columns.iter().zip(usual) {
            if !self.is_whole(column, &range) || rows.len() < LEAST_ROWS {
                return None;
            }
            parts.push((part, column));
            keys.resize(rows.len(), 0.0);
            for (key, &row) in keys.iter_mut().zip(rows) {
                *key = 100.0 * *key + self.table.value(row, column);
            }
            let moves = Moves::of(&keys);
            if moves.back() > rows.len() / 100 {
                return None;
            }
            if 10 * moves.onward() >= 9 * (rows.len() - 1) {
                return (parts.len() > 1).then_some(parts);
            }
        }
        None
    }

    /// The columns that say the year again, with a fraction.
    fn decimal_years(&self, found: &TimeColumns) -> Vec<usize> {
        let Some(&(Part::Year, year)) = found.parts.first() else {
            return Vec::new();
        };
        let is_decimal_year = |&column: &usize| {
            let fraction = |row: usize| self.table.value(row, column) - self.table.value(row, year);
            let mut rows = self.search.rows.iter();
            !found.holds(column) && rows.all(|&row| (0.0..=1.0).contains(&fraction(row)))
        };
        self.free.iter().copied().filter(is_decimal_year).collect()
    }

    fn find(&self) -> TimeColumns {
        let leading = self.leading();
        let first = leading.first().copied();
        let counter = first.filter(|&first| self.is_row_number(first) || self.is_even(first));
        // The time starts at the first leading column, or after a counter.
        let starts = 0..leading.len().min(1 + usize::from(counter.is_some()));
        let firsts = || leading[starts.clone()].iter().copied();

        let mut found = self.date_and_clock();
        if found.date.is_none() {
            found.date = firsts().find(|&column| self.is_compact_date(column));
        }
        self.add_named_parts(&mut found);
        if let (None, &[(Part::Year, year)]) = (found.clock, &found.parts[..]) {
            let has_data = self
                .table
                .index_first()
                .any(|c| c != year && self.table.is_numeric(c));
            found.parts.clear();
            found.number = (has_data && self.is_time(year)).then_some(year);
        }
        if found.is_empty() {
            let parts = starts
                .clone()
                .find_map(|at| self.unnamed_parts(&leading[at..]));
            found.parts = parts.unwrap_or_default();
        }
        if found.is_empty() {
            let is_time = |column: usize| self.is_time(column) && !self.is_row_number(column);
            let index = firsts().find(|&column| self.table.is_frame_index(column));
            // Row numbers with gaps give way to a column of time.
            let index = index.filter(|&index| is_time(index) && !self.may_count_rows(index));
            found.number =
                index.or_else(|| firsts().rfind(|&column| self.is_told || is_time(column)));
        }

        if let Some(counter) = counter.filter(|&counter| !found.holds(counter))
            && (self.is_row_number(counter) || found.read().first() > Some(&counter))
        {
            found.row_numbers.push(counter);
        }
        found.redundant.extend(self.decimal_years(&found));
        found
    }

    /// A column of text that is named or written like a time.
    fn unreadable_time(&self) -> Option<usize> {
        let has_year_or_clock = |word: &str| {
            let mut numbers = word.split(|c: char| !c.is_ascii_digit());
            let is_year = |digits: &str| digits.len() == 4 && ("1800".."2100").contains(&digits);
            let is_clock = |[a, mark, b]: &[u8; 3]| {
                a.is_ascii_digit() && b":/".contains(mark) && b.is_ascii_digit()
            };
            numbers.any(is_year) || word.as_bytes().array_windows().any(is_clock)
        };
        self.free.iter().copied().find(|&column| {
            let is_named = |_: &str| self.table.is_named_like_time(column);
            (self.mostly(column, has_year_or_clock) || self.mostly(column, is_named))
                && self.varies(column)
        })
    }
}

impl Table {
    /// Whether the first word of the column's name is one of these. A single letter must be the
    /// whole name, since `T` and `t_out` are temperatures.
    pub(crate) fn is_named(&self, column: usize, names: &[&str]) -> bool {
        let whole = &self.names[column];
        let first = whole.split([' ', '_', '(', '[', '.', ':', '/']).next();
        let is_it = |name: &&str| match *name {
            "t" => whole == "t",
            name => first.is_some_and(|first| first.eq_ignore_ascii_case(name)),
        };
        names.iter().any(is_it)
    }

    pub(crate) fn is_named_like_time(&self, column: usize) -> bool {
        self.is_named(column, &SURE_TIME_NAMES) || self.is_named(column, &OTHER_TIME_NAMES)
    }

    fn finder<'a>(&'a self, search: Search<'a>, told: &[usize]) -> Finder<'a> {
        let is_free = |column: &usize| {
            search.taken.binary_search(column).is_err() && !search.identity.contains(column)
        };
        Finder {
            table: self,
            search,
            free: match told {
                [] => self.index_first().filter(is_free).collect(),
                _ => told.to_vec(),
            },
            is_told: !told.is_empty(),
        }
    }

    /// The columns of time and row numbers: among those that the options name, or else among all.
    pub(crate) fn find_time(&self, search: Search<'_>) -> Result<TimeColumns> {
        let told = &self.find_wanted(&self.reader.time_columns)?;
        if told.is_empty() && self.is_array() {
            return Ok(TimeColumns::default());
        }
        let mut found = self.finder(search, told).find();
        if let Some(&first) = told.first().filter(|_| found.is_empty()) {
            let (row, word) = self.words(first).next().unwrap_or_default();
            return Err(Error::Usage(format!(
                "{}: {word:?} is no date, time or number; leave {} out",
                self.place(row, first),
                self.reader.spell("time_column", &[])
            )));
        }
        let unread = Vec::from_iter(told.iter().filter(|&&column| !found.holds(column)));
        found.redundant.extend(unread);
        Ok(found)
    }

    /// A column that looks like the time of a table in which none was found.
    pub(crate) fn unreadable_time(&self, search: Search<'_>) -> Option<usize> {
        if self.is_array() {
            return None;
        }
        self.finder(search, &[]).unreadable_time()
    }
}
