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
    /// For times that are plain numbers.
    Span(f64),
}

impl Period {
    /// The number of the period that a time lies in, if it is of that kind of time.
    fn of(self, moment: Moment) -> Option<i64> {
        /// A time such as 0.3 may fall just short of three spans of 0.1.
        const ROUNDING: f64 = 1e-9;
        match (self, moment) {
            (Self::Seconds(length), Moment::Stamp { stamp, .. }) => Some(
                stamp
                    .local
                    .duration_since(A_MONDAY)
                    .as_secs()
                    .div_euclid(length),
            ),
            (Self::Months(length), Moment::Stamp { stamp, .. }) => {
                let month = 12 * i64::from(stamp.local.year()) + i64::from(stamp.local.month());
                Some((month - 1).div_euclid(length))
            }
            (Self::Span(length), Moment::Number { value, .. }) => {
                Some((value / length + ROUNDING).floor() as i64)
            }
            _ => None,
        }
    }

    /// All the round periods, each kind from the shortest on.
    fn all() -> impl Iterator<Item = Self> {
        let spans = (-9..=15).flat_map(|power| [1.0, 2.0, 5.0].map(|own| own * 10f64.powi(power)));
        (SECONDS.map(Self::Seconds).into_iter())
            .chain(MONTHS.map(Self::Months))
            .chain(spans.map(Self::Span))
    }
}

impl Timeline {
    /// Among these rows, those that begin a round period, such as an hour, a week or a decade. It
    /// is the shortest of which there are at most `most`. `None` if the times span too little for
    /// two such rows.
    pub fn round_rows(&self, rows: Range<usize>, most: usize) -> Option<Vec<usize>> {
        let number_of = |period: Period, row: usize| period.of(self.moment(row)?);
        let last_row = rows.end.checked_sub(1)?;
        let (period, first, last) = Period::all().find_map(|period| {
            let first = number_of(period, rows.start)?;
            let last = number_of(period, last_row)?;
            // Periods so short that their numbers overflow are no use either.
            let fits = last < i64::MAX && first > i64::MIN && last.abs_diff(first) <= most as u64;
            fits.then_some((period, first, last))
        })?;

        let first_row_in = |number: i64| {
            let mut within = rows.clone();
            while within.len() > 1 {
                let middle = within.start.midpoint(within.end - 1);
                match number_of(period, middle).is_some_and(|own| own < number) {
                    true => within.start = middle + 1,
                    false => within.end = middle + 1,
                }
            }
            within.start
        };
        let mut found = Vec::from_iter((first + 1..=last).map(first_row_in));
        // A period in which the calendar is closed has no row of its own.
        found.dedup();
        (found.len() >= 2).then_some(found)
    }
}
