//! What each column of a table is for, when a model is fitted to it.

use std::collections::{BTreeSet, HashSet};

use resdag::Column;

use super::picks::columns_of;
use super::{Groups, Pick};
use crate::table::{Cell, Table};
use crate::time::{Search, TimeColumns};
use crate::{Error, Notice, Result};

/// A driver with more different words than this is a note or a name.
const MOST_LEVELS: usize = 100;
/// A driver with words among its numbers is text if it has at most this many different cells.
const MOST_MIXED_LEVELS: usize = 10;

pub(crate) struct Roles {
    pub columns: Vec<Pick>,
    pub drivers: Vec<Pick>,
    pub targets: Vec<Pick>,
    /// The column of the rows' weights, if there is one.
    pub weights: Vec<Pick>,
    pub time: TimeColumns,
}

impl Roles {
    /// The picks of all roles, in the table's order.
    pub(crate) fn used(&self) -> Vec<Pick> {
        let mut used = [
            &self.columns[..],
            &self.drivers,
            &self.targets,
            &self.weights,
        ]
        .concat();
        used.sort_unstable();
        used.dedup();
        used
    }
}

/// The drivers that the options name, with an indicator for each word in place of a column of text.
pub(crate) fn drivers_of(tables: &[Table]) -> Result<Vec<Column>> {
    let Some(first) = tables.first() else {
        return Ok(Vec::new());
    };
    let mut drivers = Vec::new();
    for driver in first.reader.drivers.iter().flatten() {
        let is_text = |table: &Table| {
            table
                .find(driver)
                .is_ok_and(|column| table.has_levels(column))
        };
        if !tables.iter().any(is_text) {
            drivers.push(driver.clone());
            continue;
        }
        let mut levels = BTreeSet::new();
        for table in tables {
            let column = table.find(driver)?;
            for row in 0..table.rows() {
                let cell = table.cell(row, column);
                if cell != Cell::Empty && levels.insert(cell.text()) && levels.len() > MOST_LEVELS {
                    let fault = format!(
                        "a driver of text may have {MOST_LEVELS} different words, and this is one more"
                    );
                    return Err(Error::at(table.place(row, column), fault));
                }
            }
        }
        let name = &first.names[first.find(driver)?];
        drivers.extend(
            levels
                .iter()
                .map(|level| Column::Name(format!("{name}={level}"))),
        );
    }
    Ok(drivers)
}

impl Table {
    /// Whether a column has words, and they are more than strays among measurements.
    fn has_levels(&self, column: usize) -> bool {
        let mut seen = HashSet::new();
        let mut cells = (0..self.rows()).map(|row| self.cell(row, column));
        let is_among_few = |cell| !seen.insert(cell) || seen.len() <= MOST_MIXED_LEVELS;
        self.words(column).next().is_some() && (!self.is_numeric(column) || cells.all(is_among_few))
    }

    /// The columns that are neither a frame's index nor among the `others`.
    fn besides(&self, others: &[usize]) -> impl Iterator<Item = usize> {
        (0..self.width()).filter(|column| !self.is_frame_index(*column) && !others.contains(column))
    }

    /// Those of them that hold numbers, or true and false.
    pub(super) fn numeric_besides(&self, others: &[usize]) -> impl Iterator<Item = usize> {
        self.besides(others)
            .filter(|&column| self.is_numeric(column) || self.is_flag(column))
    }

    /// A warning if inputs that were given apart from their targets have text, which is not used.
    pub(super) fn unused_inputs(&self, roles: &Roles, groups: &Groups) -> Option<Notice> {
        let mut others = columns_of(&roles.used());
        others.extend(groups.columns());
        let is_unused =
            |&column: &usize| !roles.time.holds(column) && self.words(column).next().is_some();
        let are_all_inputs = !self.own_targets.is_empty() && self.reader.columns.is_none();
        let name = &self.names[self
            .besides(&others)
            .find(|own| are_all_inputs && is_unused(own))?];
        let option = self.reader.spell("drivers", &[name]);
        Some(Notice::Warning(format!(
            "{}: {name} is text, and is not used; give {option} to use it",
            self.label
        )))
    }

    /// The roles of the columns where the options name none.
    pub(super) fn default_roles(&self, groups: &Groups) -> Result<Roles> {
        self.roles_around(None, Vec::new(), Vec::new(), Vec::new(), groups)
    }

    pub(crate) fn roles(&self, drivers: &[Column], groups: &Groups) -> Result<Roles> {
        let reader = &self.reader;
        let drivers = self.pick_all(drivers)?;
        let mut targets = self.pick_all(reader.targets.as_deref().unwrap_or_default())?;
        let weights = self.pick_all(reader.weight_column.as_slice())?;
        let mut columns = reader.columns.as_deref().map(|own| self.pick_all(own));
        targets.extend(self.own_targets.iter().map(|&own| self.whole_column(own)));
        if columns.is_none() && !self.own_targets.is_empty() {
            // Whoever gives inputs and targets apart means all the inputs, even a month or a count.
            let mut others = columns_of(drivers.iter().chain(&targets).chain(&weights));
            others.extend(groups.columns());
            others.extend(self.find_wanted(&reader.time_columns)?);
            let inputs = self.numeric_besides(&others);
            columns = Some(Ok(inputs.map(|input| self.whole_column(input)).collect()));
        }
        self.roles_around(columns.transpose()?, drivers, targets, weights, groups)
    }

    /// Finds the time, and unless `columns` are given, takes the other numeric columns for those.
    fn roles_around(
        &self,
        columns: Option<Vec<Pick>>,
        drivers: Vec<Pick>,
        targets: Vec<Pick>,
        weights: Vec<Pick>,
        groups: &Groups,
    ) -> Result<Roles> {
        let identity = groups.columns();
        let others = drivers.iter().chain(&targets).chain(&weights);
        let taken = columns_of(columns.iter().flatten().chain(others));
        let time = self.find_time(Search {
            rows: &groups.longest().rows,
            identity: &identity,
            taken: &taken,
            drivers: &columns_of(&drivers),
            needs_data: columns.is_none() && targets.is_empty(),
        })?;
        let columns = columns.unwrap_or_else(|| {
            let is_data =
                |&column: &usize| !time.holds(column) && taken.binary_search(&column).is_err();
            let mut data = Vec::from_iter(self.numeric_besides(&identity).filter(is_data));
            // True and false are forecast only if nothing else is there.
            if data.iter().any(|&column| self.is_numeric(column)) {
                data.retain(|&column| self.is_numeric(column));
            }
            data.into_iter()
                .map(|column| self.whole_column(column))
                .collect()
        });
        if columns.is_empty() && taken.is_empty() {
            return Err(Error::at(&self.label, "it has no numeric column"));
        }
        Ok(Roles {
            columns,
            drivers,
            targets,
            weights,
            time,
        })
    }
}
