//! The rows at which round times begin, for the ticks of an axis.

use std::ops::Range;

use jiff::civil::{DateTime, datetime};

use super::{Moment, Timeline};

/// Days are counted from a Monday, so that weeks begin on one.
const A_MONDAY: DateTime = datetime(2001, 1, 1, 0, 0, 0, 0);
const SECONDS: [i64; 17] = [
    1, 2, 5, 15, 30, 60, 120, 300, 900, 1_800, 3_600, 10_800, 21_600, 43_200, 86_400, 172_800,
    604_800,
];
const MONTHS: [i64; 13] = [1, 2, 3, 6, 12, 24, 60, 120, 240, 600, 1_200, 2_400, 6_000];

/// A length of time between ticks.
#[derive(Clone, Copy)]
enum Period {
    Seconds(i64),
    Months(i64),
}

impl Period {
    /// The number of the period that a time lies in.
    fn of(self, time: DateTime) -> i64 {
        match self {
            Self::Seconds(length) => time.duration_since(A_MONDAY).as_secs().div_euclid(length),
            Self::Months(length) => {
                (12 * i64::from(time.year()) + i64::from(time.month()) - 1).div_euclid(length)
            }
        }
    }
}

impl Timeline {
    /// Among these rows, those that begin a round period, such as an hour, a week or a decade. It
    /// is the shortest of which there are at most `most`. `None` if the times are plain numbers, or
    /// span too little for two such rows.
    pub fn round_rows(&self, rows: Range<usize>, most: usize) -> Option<Vec<usize>> {
        let time_of = |row: usize| match self.moment(row)? {
            Moment::Stamp { stamp, .. } => Some(stamp.local),
            Moment::Number { .. } => None,
        };
        let first = time_of(rows.start)?;
        let last = time_of(rows.end.checked_sub(1)?)?;
        let mut periods =
            (SECONDS.map(Period::Seconds).into_iter()).chain(MONTHS.map(Period::Months));
        let period = periods.find(|own| own.of(last) - own.of(first) <= most as i64)?;

        let first_row_in = |number: i64| {
            let mut within = rows.clone();
            while within.len() > 1 {
                let middle = within.start.midpoint(within.end - 1);
                match time_of(middle).is_some_and(|time| period.of(time) < number) {
                    true => within.start = middle + 1,
                    false => within.end = middle + 1,
                }
            }
            within.start
        };
        let numbers = period.of(first) + 1..=period.of(last);
        let mut found = Vec::from_iter(numbers.map(first_row_in));
        // A period in which the calendar is closed has no row of its own.
        found.dedup();
        (found.len() >= 2).then_some(found)
    }
}
