//! From a table to series: chooses the columns, tells the series apart, and puts each row at its
//! place in time.

mod following;
mod for_model;
mod groups;
mod labels;
mod picks;
mod placing;
mod remarks;
mod repeats;
mod roles;
mod training;

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use resdag::Series;

pub use following::Following;
pub(crate) use for_model::Need;
pub(crate) use groups::Groups;
pub use labels::Targets;
pub(crate) use picks::Pick;
pub use picks::indicator_parts;
pub(crate) use roles::{Roles, drivers_of};
pub use training::Training;

use crate::time::Times;
use crate::{Error, Moment, Notice, Result, Timeline};

/// The series of a table.
#[derive(Default)]
pub struct Dataset {
    /// The series, in the order of their first rows.
    pub members: Vec<Data>,
    /// What was noticed on the way.
    pub notices: Vec<Notice>,
    /// The table's columns that tell the series apart, from 0.
    pub key_columns: Vec<usize>,
    /// The table's columns that the time was read from, from 0.
    pub time_columns: Vec<usize>,
    /// The line of each row, if the series come from one text.
    lines: Arc<Vec<u64>>,
}

impl Dataset {
    /// The values of each series, as the library takes them. They are shared, not copied.
    pub fn series(&self) -> Vec<Series> {
        self.members
            .iter()
            .map(|data| data.series.clone())
            .collect()
    }

    /// Each series after the rows that `history` has of it, with missing values for any times
    /// between. Both must have been read for one model.
    ///
    /// # Errors
    /// If the times show that a history does not end first.
    pub fn after(&self, history: &Self) -> Result<Vec<Series>> {
        fn key_of(data: &Data) -> Option<&[String]> {
            data.key.as_ref().map(|key| &key.cells[..])
        }
        let earlier =
            HashMap::<_, _>::from_iter(history.members.iter().map(|data| (key_of(data), data)));
        let join = |data: &Data| match earlier.get(&key_of(data)) {
            Some(earlier) => data.after(earlier),
            None if self.key_columns.len() == history.key_columns.len() => Ok(data.series.clone()),
            None => Err(Error::Usage(
                "the history has other series columns than the series".into(),
            )),
        };
        self.members.iter().map(join).collect()
    }

    /// The one series, for work that cannot take several.
    ///
    /// # Errors
    /// If there are several.
    pub fn only(&self) -> Result<&Data> {
        match &self.members[..] {
            [one] => Ok(one),
            all => Err(Error::Usage(format!(
                "this takes one series, but the table has {}",
                all.len()
            ))),
        }
    }
}

/// One series of a table.
pub struct Data {
    /// The columns that are used, oldest row first, with NaN for missing values and absent rows.
    pub series: Series,
    /// The time of each row, if the table has one.
    pub timeline: Option<Timeline>,
    /// What tells this series from the others of a long table.
    pub key: Option<Key>,
    /// The series' cell in the label column.
    pub label: Option<String>,
    /// If the label column has a class for each row, that of each row of the series. It is empty
    /// text for a row without one.
    pub row_labels: Option<Vec<String>>,
    /// `None` if the series has the table's rows as they are.
    placement: Option<Vec<Placed>>,
}

/// Where a table's row went. Both count from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Placed {
    /// The row in the table.
    pub table_row: usize,
    /// The row in the series.
    pub row: usize,
}

impl Data {
    /// Each of the table's rows that belong to this series, in the table's order.
    pub fn placed(&self) -> impl Iterator<Item = Placed> {
        let count = self.placement.as_ref().map_or(self.series.len(), Vec::len);
        (0..count).map(|row| match &self.placement {
            Some(placement) => placement[row],
            None => Placed {
                table_row: row,
                row,
            },
        })
    }

    /// Whether the series has all of the table's rows, in their order, and no others.
    pub fn is_whole_table(&self) -> bool {
        self.placement.is_none()
    }

    /// The rows of the series that are not absent from the table.
    pub fn present_rows(&self) -> Vec<usize> {
        let mut rows = Vec::from_iter(self.placed().map(|placed| placed.row));
        rows.sort_unstable();
        rows.dedup();
        rows
    }

    fn after(&self, earlier: &Self) -> Result<Series> {
        let mut values = earlier.series.values().to_vec();
        if let (Some(own), Some(past)) = (&self.timeline, &earlier.timeline) {
            let start = own.moment(0).map(|start| match start {
                Moment::Number { value, .. } => Times::Numbers(vec![value]),
                Moment::Stamp { stamp, .. } => Times::Stamps(vec![stamp]),
            });
            if let Some(row) = start.and_then(|start| past.rows_at(&start)?[0]) {
                let Ok(between) = usize::try_from(row - past.rows() as i64) else {
                    return Err(Error::Usage(format!(
                        "the history ends at {}, but the series starts at {}",
                        past.label(past.rows() - 1),
                        own.label(0)
                    )));
                };
                // A longer gap would leave no more trace of the history.
                let between = between.min(past.rows());
                values.resize(values.len() + between * self.series.width(), f64::NAN);
            }
        }
        let own_names = self.series.names();
        let earlier_names = earlier.series.names();
        let order = earlier_names.iter().enumerate().map(|(column, name)| {
            let elsewhere = || own_names.iter().position(|own| own == name);
            let is_same = own_names.get(column) == Some(name);
            is_same.then_some(column).or_else(elsewhere)
        });
        let Some(order) = order.collect::<Option<Vec<usize>>>() else {
            return Err(Error::Usage(
                "the history has other columns than the series".into(),
            ));
        };
        for row in self.series.rows() {
            values.extend(order.iter().map(|&column| row[column]));
        }
        Ok(Series::new(values, order.len())?.with_names(earlier_names)?)
    }
}

/// What tells one series of a long table from the others.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Key {
    /// The names of the series columns.
    pub columns: Arc<[String]>,
    /// This series' cell in each of them.
    pub cells: Vec<String>,
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cells.join("/"))
    }
}
