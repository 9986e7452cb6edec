//! Long tables, which hold several series that some columns tell apart.

use std::collections::HashMap;
use std::sync::Arc;

use super::Key;
use crate::table::{Cell, Table};
use crate::time::Search;
use crate::{Error, Result};

/// The rows of one series.
#[derive(Default)]
pub(crate) struct Group {
    pub key: Option<Key>,
    pub label: Option<String>,
    /// Empty for a plain array, whose rows nothing asks for.
    pub rows: Vec<usize>,
}

/// A table's series, of which there is at least one.
pub(crate) struct Groups {
    pub all: Vec<Group>,
    pub key_columns: Vec<usize>,
    pub label_column: Option<usize>,
}

impl Groups {
    /// The series that shows best what the columns are for.
    pub(crate) fn longest(&self) -> &Group {
        let longest = self.all.iter().rev().max_by_key(|group| group.rows.len());
        longest.unwrap_or(&self.all[0])
    }

    /// The key columns and the label column.
    pub(crate) fn columns(&self) -> Vec<usize> {
        let keys = self.key_columns.iter().copied();
        keys.chain(self.label_column).collect()
    }
}

impl Table {
    /// The levels of an index of several that are not its time.
    fn keys_in_index(&self) -> Result<Vec<usize>> {
        let mut time = self.find_time(Search {
            rows: &Vec::from_iter(0..self.rows()),
            ..Search::default()
        })?;
        // Until the series are apart, a number that counts them looks like a time.
        if time.date.is_none() && time.clock.is_none() && time.parts.is_empty() {
            let told = self.find_wanted(&self.reader.time_columns)?.pop();
            let mut levels = self.index.iter().copied();
            let named = levels.rfind(|&level| self.is_named_like_time(level));
            time.number = told.or(named).or(self.index.last().copied());
        }
        let time = time.read();
        let keys = self.index.iter().filter(|level| !time.contains(level));
        Ok(keys.copied().collect())
    }

    /// The table's series, in the order of their first rows.
    pub(crate) fn groups(&self) -> Result<Groups> {
        let mut key_columns = self.find_wanted(&self.reader.series_columns)?;
        let label_column = self.find_wanted(&self.reader.label_column)?.pop();
        if key_columns.is_empty() && self.index.len() > 1 {
            key_columns = self.keys_in_index()?;
        }
        if label_column.is_some_and(|label| key_columns.contains(&label)) {
            let fault = "the series column cannot be the label column too";
            return Err(Error::Usage(fault.into()));
        }
        let mut all = self.split_by(&key_columns)?;
        if let Some(column) = label_column.filter(|_| !self.reader.has_row_labels) {
            for group in &mut all {
                group.label = self.label_of(&group.rows, column)?;
            }
        }
        Ok(Groups {
            all,
            key_columns,
            label_column,
        })
    }

    fn split_by(&self, columns: &[usize]) -> Result<Vec<Group>> {
        if self.is_plain() {
            return Ok(vec![Group::default()]);
        }
        if columns.is_empty() || self.rows() == 0 {
            let rows = (0..self.rows()).collect();
            return Ok(vec![Group {
                rows,
                ..Group::default()
            }]);
        }
        let names = Arc::<[String]>::from(self.names_at(columns));
        let mut groups = Vec::<Group>::new();
        let mut numbers = HashMap::new();
        let mut cells = Vec::new();
        let mut number = 0;
        for row in 0..self.rows() {
            let own = columns.iter().map(|&column| self.cell(row, column));
            // The rows of a series mostly follow each other.
            if !own.clone().eq(cells.iter().copied()) {
                cells = own.collect();
                if let Some(empty) = cells.iter().position(|&cell| cell == Cell::Empty) {
                    let place = self.place(row, columns[empty]);
                    return Err(Error::at(place, "this row belongs to no series"));
                }
                number = *numbers.entry(cells.clone()).or_insert(groups.len());
            }
            if number == groups.len() {
                let key = Some(Key {
                    columns: names.clone(),
                    cells: cells.iter().map(|cell| cell.text().into()).collect(),
                });
                groups.push(Group {
                    key,
                    ..Group::default()
                });
            }
            groups[number].rows.push(row);
        }
        Ok(groups)
    }

    /// The one label that these rows have, if any has one.
    fn label_of(&self, rows: &[usize], column: usize) -> Result<Option<String>> {
        let cells = rows.iter().map(|&row| (row, self.cell(row, column)));
        let mut labels = cells.filter(|&(_, cell)| cell != Cell::Empty);
        let Some((_, first)) = labels.next() else {
            return Ok(None);
        };
        let Some((row, other)) = labels.find(|&(_, cell)| cell != first) else {
            return Ok(Some(first.text().into()));
        };
        let fault = format!(
            "{:?} differs from the label {:?} in the series' earlier rows; if another sequence \
             starts here, give the columns that tell them apart to {}, and if each row has its own \
             class, give {}",
            other.excerpt(),
            first.excerpt(),
            self.reader.spell("series_column", &[]),
            self.reader.spell_switch("row_labels")
        );
        Err(Error::at(self.place(row, column), fault))
    }
}
