//! Results as one array for each table, with what Python needs to label their rows.

use pyo3::prelude::*;
use resdag::{Result, Series};
use resdag_table::{Dataset, Detail, Moment, Placed};

use crate::arrays::Flat;
use crate::frames::NOT_A_TIME;

#[derive(IntoPyObject)]
enum Times {
    Numbers(Flat<f64>),
    /// Since 1970: in UTC if there is an offset, which is the last time's.
    Instants {
        seconds: Flat<i64>,
        nanoseconds: Flat<i64>,
        offset: Option<i32>,
    },
    OfDay(Vec<String>),
}

impl Times {
    fn of(moments: &[Option<Moment>]) -> Self {
        let stamp = |moment: &Option<Moment>| match *moment {
            Some(Moment::Stamp { stamp, .. }) => Some(stamp),
            _ => None,
        };
        let number = |moment: &Option<Moment>| match *moment {
            Some(Moment::Number { value, .. }) => value,
            _ => f64::NAN,
        };
        let text = |moment: &Option<Moment>| moment.map(|own| own.to_string()).unwrap_or_default();
        let instants = || {
            moments
                .iter()
                .map(|moment| Some(stamp(moment)?.since_unix_epoch()))
        };
        let seconds = instants().map(|own| own.map_or(NOT_A_TIME, |own| own.as_secs()));
        let nanoseconds = instants().map(|own| own.map_or(0, |own| own.subsec_nanos().into()));
        match moments.iter().rev().find_map(stamp) {
            None => Self::Numbers(Flat(moments.iter().map(number).collect())),
            Some(last) if last.detail == Detail::Clock => {
                Self::OfDay(moments.iter().map(text).collect())
            }
            Some(last) => Self::Instants {
                seconds: Flat(seconds.collect()),
                nanoseconds: Flat(nanoseconds.collect()),
                offset: last.offset.map(|offset| offset.seconds()),
            },
        }
    }
}

/// The series and the time that each row of a result is of.
#[derive(IntoPyObject)]
pub struct Labels {
    key_columns: Vec<usize>,
    /// For each row, a row of the table that has its key.
    key_rows: Flat<usize>,
    time_columns: Vec<usize>,
    time_name: Option<String>,
    times: Option<Times>,
}

impl Labels {
    fn new(dataset: &Dataset, key_rows: Vec<usize>, moments: &[Option<Moment>]) -> Self {
        let timeline = dataset
            .members
            .iter()
            .find_map(|data| data.timeline.as_ref());
        let timeline = timeline.filter(|_| !moments.is_empty());
        Self {
            key_columns: dataset.key_columns.clone(),
            key_rows: Flat(key_rows),
            time_columns: dataset.time_columns.clone(),
            time_name: timeline.map(|timeline| timeline.name.clone()),
            times: timeline.map(|_| Times::of(moments)),
        }
    }

    /// Labels `horizon` rows after each series. `None` if the table has neither keys nor times.
    pub fn following(dataset: &Dataset, horizon: usize) -> Option<Self> {
        if dataset.key_columns.is_empty() && dataset.time_columns.is_empty() {
            return None;
        }
        let mut key_rows = Vec::new();
        let mut moments = Vec::new();
        for data in &dataset.members {
            let first = data.placed().next().map_or(0, |placed| placed.table_row);
            key_rows.extend(std::iter::repeat_n(first, horizon));
            let rows = (data.series.len()..).take(horizon);
            moments.extend(rows.map(|row| data.timeline.as_ref()?.moment(row)));
        }
        Some(Self::new(dataset, key_rows, &moments))
    }

    /// Labels each row of the table with the time after its own. `None` if it has no times.
    pub fn next_of_each_row(dataset: &Dataset) -> Option<Self> {
        if dataset.time_columns.is_empty() {
            return None;
        }
        let mut moments = vec![None; table_rows(dataset)];
        for data in &dataset.members {
            for Placed { table_row, row } in data.placed() {
                moments[table_row] = data.timeline.as_ref().and_then(|own| own.moment(row + 1));
            }
        }
        Some(Self::new(dataset, (0..moments.len()).collect(), &moments))
    }
}

fn table_rows(dataset: &Dataset) -> usize {
    dataset
        .members
        .iter()
        .map(|data| data.placed().count())
        .sum()
}

/// Takes a result for each of a table's series, and gives their rows one after another.
pub fn stacked(dataset: &Dataset, results: &mut impl Iterator<Item = Series>) -> Result<Series> {
    let mut own = Vec::from_iter(results.take(dataset.members.len()));
    if own.len() == 1 {
        return Ok(own.remove(0));
    }
    let values = own.iter().flat_map(Series::values).copied().collect();
    Series::new(values, own.first().map_or(1, Series::width))
}

/// Takes a result for each of a table's series, whose last rows are those of the series, and gives a
/// row for each row of the table.
pub fn in_table_order(
    dataset: &Dataset,
    results: &mut impl Iterator<Item = Series>,
) -> Result<Series> {
    let mut own = Vec::from_iter(results.take(dataset.members.len()));
    if let ([data], [result]) = (&dataset.members[..], &own[..])
        && data.is_whole_table()
        && data.series.len() == result.len()
    {
        return Ok(own.remove(0));
    }
    let width = own.first().map_or(1, Series::width);
    let mut values = vec![f64::NAN; table_rows(dataset) * width];
    for (data, result) in dataset.members.iter().zip(&own) {
        let rows_before = result.len() - data.series.len();
        for Placed { table_row, row } in data.placed() {
            let source = &result.values()[(rows_before + row) * width..][..width];
            values[table_row * width..][..width].copy_from_slice(source);
        }
    }
    Series::new(values, width)
}
