//! A table's time: which columns hold it, what they say, and the even grid that it lies on.

mod columns;
mod stamp;
mod timeline;

use anyhow::{Context, Result, anyhow, bail};
use jiff::SignedDuration;
use jiff::civil::Date;
use resdag::Column;

use columns::Part;
pub(super) use columns::TimeColumns;
pub(super) use stamp::looks_like_time;
use stamp::{Detail, Stamp, StampReader, month_named};
use timeline::Fault;
pub use timeline::Timeline;

use super::Table;
use super::options::DateOrder;

const CURE: &str = "or give --time-column none to take the rows as they come";

/// A column's cells as text, row by row.
struct Cells<'a, W: Iterator> {
    table: &'a Table,
    column: usize,
    words: std::iter::Peekable<W>,
}

impl<'a, W: Iterator<Item = (usize, &'a str)>> Cells<'a, W> {
    /// What `read` makes of a row's cell. Rows must be asked for in order.
    fn read<T>(&mut self, row: usize, read: impl FnOnce(&str) -> Option<T>) -> Result<T> {
        let value = self.table.value(row, self.column);
        let cell = match self.words.next_if(|word| word.0 == row) {
            Some((_, word)) => word.into(),
            None => std::borrow::Cow::from(if value.is_nan() {
                String::new()
            } else {
                value.to_string()
            }),
        };
        read(&cell).with_context(|| {
            let found = if cell.is_empty() {
                "the time is missing".into()
            } else {
                format!("{cell:?} is not a time like the others")
            };
            format!(
                "{}: {found}; mend or remove the line, {CURE}",
                self.table.place(row, self.column)
            )
        })
    }
}

/// `stamp` with one more of its parts.
fn refined(stamp: Stamp, part: Part, number: f64) -> Option<Stamp> {
    let date = stamp.local.date();
    let after = |seconds: f64| {
        stamp
            .local
            .checked_add(SignedDuration::from_secs((seconds * number) as i64))
    };
    let (local, detail) = match part {
        Part::Year => {
            let century = [(69.0, 2_000), (100.0, 1_900)]
                .iter()
                .find(|limit| number < limit.0)
                .map_or(0, |limit| limit.1);
            (
                Date::new(number as i16 + century, 1, 1).map(Into::into),
                Detail::Quarter,
            )
        }
        Part::Quarter => (
            date.with()
                .month(3 * number as i8 - 2)
                .build()
                .map(Into::into),
            Detail::Quarter,
        ),
        Part::Month => (
            date.with().month(number as i8).build().map(Into::into),
            Detail::Month,
        ),
        Part::DayOfYear => (
            date.with()
                .day_of_year(number as i16)
                .build()
                .map(Into::into),
            Detail::Day,
        ),
        Part::Day => (
            date.with().day(number as i8).build().map(Into::into),
            Detail::Day,
        ),
        Part::Hour => (after(3_600.0), Detail::Time),
        Part::Minute => (after(60.0), Detail::Time),
        Part::Second => (after(1.0), Detail::Time),
    };
    Some(Stamp {
        local: local.ok()?,
        detail,
        ..stamp
    })
}

impl Table {
    /// The columns of time and row numbers, which are none of those `taken`.
    pub(super) fn find_time(&self, taken: &[usize]) -> Result<TimeColumns> {
        let named = if self.ignores_time() {
            Vec::new()
        } else {
            self.find(&self.options.time_column)?
        };
        self.time_columns(&named, taken)
    }

    pub(super) fn ignores_time(&self) -> bool {
        self.options.time_column == [Column::from("none")]
    }

    /// `None` if there is no time, or too few rows to have a step.
    pub(super) fn timeline(&self, columns: &TimeColumns) -> Result<Option<Timeline>> {
        let read = columns.read();
        let Some(&first) = read
            .first()
            .filter(|_| self.rows() > 1 && !self.ignores_time())
        else {
            return Ok(None);
        };
        let is_unnamed = !self.cells.has_names()
            || first == 0 && self.text.as_ref().is_some_and(|text| text.has_index);
        let name = if read.len() > 1 || is_unnamed {
            "time".into()
        } else {
            self.cells.names().swap_remove(first)
        };
        let fault = |(row, fault): (usize, Fault)| {
            let before = self.line(row - 1);
            let what = match fault {
                Fault::Repeated => "this time is repeated; keep one row for each time \
                    (UTC avoids the hour that daylight saving repeats)"
                    .into(),
                Fault::OutOfOrder => {
                    format!("this time is out of order after {before}; sort the rows")
                }
                Fault::Uneven => format!(
                    "the time since {before} is not a whole number of the usual step; \
                     resample the series"
                ),
                Fault::Sparse => format!(
                    "most rows are absent, with the longest gap after {before}; \
                     split the file there"
                ),
            };
            anyhow!("{}: {what}, {CURE}", self.place(row, first))
        };
        if let Some(number) = columns.number {
            let mut cells = self.cells_of(number);
            let time = |row| match self.value(row, number) {
                time if time.is_finite() => Ok(time),
                _ => cells.read(row, |_| None),
            };
            let times = (0..self.rows()).map(time).collect::<Result<Vec<f64>>>()?;
            return Timeline::of_numbers(name, &times).map(Some).map_err(fault);
        }

        let timeline = |stamps: &[Stamp]| Timeline::of_stamps(name.clone(), stamps).map_err(fault);
        let mut reader = StampReader::new(self.options.date_order.unwrap_or(DateOrder::Dmy));
        let day_first = self.stamps(columns, &mut reader);
        if self.options.date_order.is_some() || day_first.is_ok() && !reader.used_order {
            return timeline(&day_first.map_err(|fault| fault.1)?).map(Some);
        }
        let stamps_as = |order| self.stamps(columns, &mut StampReader::new(order));
        let (day_first, month_first) = match (day_first, stamps_as(DateOrder::Mdy)) {
            (Ok(day_first), Ok(month_first)) if day_first != month_first => {
                (timeline(&day_first), timeline(&month_first))
            }
            (Ok(stamps), _) | (_, Ok(stamps)) => return timeline(&stamps).map(Some),
            (Err(day_first), Err(month_first)) => {
                // The order that read more rows is the file's, and its fault is the real one.
                let furthest = if day_first.0 >= month_first.0 {
                    day_first.1
                } else {
                    month_first.1
                };
                return timeline(&stamps_as(DateOrder::Ymd).map_err(|_| furthest)?).map(Some);
            }
        };
        match (day_first, month_first) {
            (Ok(one), Ok(other)) | (Ok(other), Ok(one))
                if other.absent() > one.absent() + self.rows() / 2 =>
            {
                Ok(Some(one))
            }
            (Ok(_), Ok(_)) => bail!(
                "{}: the dates may have the day or the month first; give --date-order dmy or --date-order mdy",
                self.place(0, first)
            ),
            (Ok(timeline), _) | (_, Ok(timeline)) => Ok(Some(timeline)),
            (Err(fault), _) => Err(fault
                .context("the dates are no series with the day first, nor with the month first")),
        }
    }

    fn cells_of(&self, column: usize) -> Cells<'_, impl Iterator<Item = (usize, &str)>> {
        Cells {
            table: self,
            column,
            words: self.words(column).peekable(),
        }
    }

    /// The time of each row, or the first row that has none.
    fn stamps(
        &self,
        columns: &TimeColumns,
        reader: &mut StampReader,
    ) -> Result<Vec<Stamp>, (usize, anyhow::Error)> {
        let [mut dates, mut clocks] =
            [columns.date, columns.clock].map(|column| column.map(|column| self.cells_of(column)));
        let mut parts = Vec::from_iter(
            columns
                .parts
                .iter()
                .map(|&(part, column)| (part, self.cells_of(column))),
        );
        let mut stamps: Vec<Stamp> = Vec::with_capacity(self.rows());
        let mut stamp_of = |row: usize, before: Option<Stamp>| {
            let mut stamp = Stamp {
                local: Date::ZERO.into(),
                offset: None,
                detail: Detail::Clock,
            };
            if let Some(dates) = &mut dates {
                stamp = dates.read(row, |cell| reader.stamp(cell))?;
            }
            for (part, cells) in &mut parts {
                stamp = match Some(self.value(row, cells.column))
                    .filter(|number| !number.is_nan())
                    .and_then(|number| refined(stamp, *part, number))
                {
                    Some(stamp) => stamp,
                    None => cells.read(row, |cell| {
                        refined(
                            stamp,
                            *part,
                            month_named(cell).filter(|_| *part == Part::Month)?.into(),
                        )
                    })?,
                };
            }
            match (&mut clocks, stamp.detail) {
                (Some(clocks), Detail::Clock) => {
                    clocks.read(row, |cell| reader.clock(cell, before))
                }
                (Some(clocks), Detail::Day) => {
                    clocks.read(row, |cell| reader.at_time(stamp, cell, true))
                }
                _ => Ok(stamp),
            }
        };
        for row in 0..self.rows() {
            stamps.push(stamp_of(row, stamps.last().copied()).map_err(|error| (row, error))?);
        }
        Ok(stamps)
    }
}
