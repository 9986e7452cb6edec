//! Says how a table is read.

use std::fmt;

use serde::Serialize;

use crate::select::{Groups, Pick, Roles, drivers_of};
use crate::table::{Cell, Table};
use crate::{Data, Dataset, Notice, Result, counted};

/// A table's format, its time, and the role of each column.
#[derive(Serialize)]
pub struct Summary {
    format: String,
    rows: usize,
    series: usize,
    /// The time of the longest series.
    time: Option<Time>,
    columns: Vec<ColumnSummary>,
}

#[derive(Serialize)]
struct Time {
    columns: Vec<String>,
    first: String,
    last: String,
    step: String,
    absent_rows: usize,
    /// The rows that were averaged with another.
    merged_rows: usize,
    newest_first: bool,
    /// Whether the rows came neither oldest nor newest first.
    unsorted: bool,
}

#[derive(Serialize)]
struct ColumnSummary {
    number: usize,
    name: String,
    role: &'static str,
    mean: Option<f64>,
    missing: usize,
}

/// Names for a message, which gives only the first and the last of many.
pub fn listed(names: &[String]) -> String {
    match names {
        [first, .., last] if names.len() > 8 => {
            format!("{first}, …, {last} ({} columns)", names.len())
        }
        _ => names.join(", "),
    }
}

impl Time {
    fn of(data: &Data, columns: Vec<String>) -> Option<Self> {
        let timeline = data.timeline.as_ref()?;
        let rows = || data.placed().map(|placed| placed.row);
        let is_oldest_first = data.is_whole_table() || rows().is_sorted();
        let newest_first = !is_oldest_first && rows().is_sorted_by(|a, b| a >= b);
        Some(Self {
            columns,
            first: timeline.label(0),
            last: timeline.label(timeline.rows() - 1),
            step: timeline.step(),
            absent_rows: timeline.misfit.absent,
            merged_rows: timeline.misfit.merged,
            newest_first,
            unsorted: !is_oldest_first && !newest_first,
        })
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} to {}, in steps of {}",
            self.first, self.last, self.step
        )?;
        if self.newest_first {
            write!(f, ", newest first")?;
        }
        if self.unsorted {
            write!(f, ", sorted by time")?;
        }
        if self.merged_rows > 0 {
            write!(f, ", with {} averaged in", counted(self.merged_rows, "row"))?;
        }
        if self.absent_rows > 0 {
            write!(f, ", with {} absent", counted(self.absent_rows, "row"))?;
        }
        Ok(())
    }
}

/// What the rows' times are, and how many values are missing.
fn facts(dataset: &Dataset, missing: usize) -> Vec<String> {
    let time = match &dataset.members[..] {
        [one] => Time::of(one, Vec::new()).map(|time| time.to_string()),
        all => {
            let timelines = all.iter().filter_map(|data| data.timeline.as_ref());
            let absent = timelines.map(|timeline| timeline.misfit.absent).sum();
            (absent > 0).then(|| format!("{} absent", counted(absent, "row")))
        }
    };
    let missing = (missing > 0).then(|| counted(missing, "missing value"));
    time.into_iter().chain(missing).collect()
}

impl Table {
    fn empty_cells(&self, column: usize) -> impl Iterator<Item = bool> {
        (0..self.rows()).map(move |row| self.cell(row, column) == Cell::Empty)
    }

    /// One line on what was done to the rows, and on missing values, if there is anything to say.
    pub(crate) fn remarks(&self, dataset: &Dataset, missing: usize) -> Option<String> {
        let is_as_it_came = missing == 0 && dataset.members.iter().all(Data::is_whole_table);
        let facts = (!is_as_it_came).then(|| facts(dataset, missing))?;
        (!facts.is_empty()).then(|| format!("{}: {}", self.label, facts.join("; ")))
    }

    /// One line on what is used and skipped.
    pub(crate) fn outline(
        &self,
        roles: &Roles,
        groups: &Groups,
        dataset: &Dataset,
        missing: usize,
    ) -> String {
        let mut is_accounted_for = vec![false; self.width()];
        let used = roles.used().into_iter().map(|pick| pick.column);
        for column in used
            .chain(groups.columns())
            .chain(dataset.time_columns.clone())
        {
            is_accounted_for[column] = true;
        }
        let is_skipped = |&column: &usize| {
            let is_padding = || {
                self.names[column] == format!("x{}", column + 1)
                    && self.empty_cells(column).all(|is_empty| is_empty)
            };
            !is_accounted_for[column] && !is_padding()
        };
        let names = |picks: &[Pick]| Vec::from_iter(picks.iter().map(|pick| pick.name.clone()));
        let lists = [
            ("using", names(&roles.columns)),
            ("drivers", names(&roles.drivers)),
            ("targets", names(&roles.targets)),
            ("weights in", names(&roles.weights)),
            (
                "skipping",
                self.names_at(&Vec::from_iter((0..self.width()).filter(is_skipped))),
            ),
            ("time in", self.names_at(&dataset.time_columns)),
        ];
        let mut parts = vec![counted(self.rows(), "row")];
        if groups.all.len() > 1 {
            parts[0] += &format!(" of {} series", groups.all.len());
        }
        for (role, names) in lists.iter().filter(|(_, names)| !names.is_empty()) {
            parts.push(format!("{role} {}", listed(names)));
        }
        parts.extend(facts(dataset, missing));
        format!("{}: {}", self.label, parts.join("; "))
    }

    fn column_summaries(&self, roles: &Roles, groups: &Groups) -> Vec<ColumnSummary> {
        let mut given_roles = vec![None; self.width()];
        let inputs = if roles.targets.is_empty() {
            "forecast"
        } else {
            "input"
        };
        for (picks, role) in [
            (&roles.weights, "weight"),
            (&roles.targets, "target"),
            (&roles.drivers, "driver"),
            (&roles.columns, inputs),
        ] {
            for pick in picks {
                given_roles[pick.column] = Some(role);
            }
        }
        let describe = |column: usize| {
            let missing = self
                .empty_cells(column)
                .filter(|&is_empty| is_empty)
                .count();
            let role = match given_roles[column] {
                Some(role) => role,
                _ if groups.key_columns.contains(&column) => "series",
                _ if groups.label_column == Some(column) => "label",
                _ if roles.time.row_numbers.contains(&column) => "row number",
                _ if roles.time.holds(column) => "time",
                _ if self.is_numeric(column) => "unused",
                _ if missing == self.rows() => "empty",
                _ => "text",
            };
            let values = self.cells.column(column).filter(|value| !value.is_nan());
            let count = values.clone().count() as f64;
            let has_mean = self.is_numeric(column) && count > 0.0;
            ColumnSummary {
                number: column + 1,
                name: self.names[column].clone(),
                role,
                mean: has_mean.then(|| values.map(|value| value / count).sum()),
                missing,
            }
        };
        (0..self.width()).map(describe).collect()
    }

    /// How the table is read for a fit; and the warnings that the fit would give, or what would stop
    /// it.
    ///
    /// # Errors
    /// If the options name a column that is not there, or no column is numeric.
    pub fn summary(&self) -> Result<(Summary, Result<Vec<Notice>>)> {
        let groups = self.groups()?;
        let roles = self.roles(&drivers_of(std::slice::from_ref(self))?, &groups)?;
        let used = roles.used();
        let dataset = self.take(&used, false, &groups, &roles.time, None);
        let time = dataset.as_ref().ok().and_then(|dataset| {
            let longest = dataset
                .members
                .iter()
                .max_by_key(|data| data.series.len())?;
            Time::of(longest, self.names_at(&dataset.time_columns))
        });
        let summary = Summary {
            format: self.format.clone(),
            rows: self.rows(),
            series: groups.all.len(),
            time,
            columns: self.column_summaries(&roles, &groups),
        };
        let outcome = self.check(&used).and(dataset);
        Ok((summary, outcome.map(|dataset| dataset.notices)))
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Format  {}\nRows    {}", self.format, self.rows)?;
        if self.series > 1 {
            write!(
                f,
                " of {} series; the time is the longest one's",
                self.series
            )?;
        }
        match &self.time {
            Some(time) => writeln!(f, "\nTime    {time}\n")?,
            None => writeln!(f, "\nTime    none; rows are taken as they come\n")?,
        }
        let shown = |column: &ColumnSummary| column.name.replace(char::is_control, " ");
        let lengths = self
            .columns
            .iter()
            .map(|column| shown(column).chars().count());
        let width = lengths.fold(4, usize::max).min(60);
        write!(
            f,
            "Column  {:width$}  {:10}  {:>14}  {:>8}",
            "Name", "Role", "Mean", "Missing"
        )?;
        for column in &self.columns {
            let mean = match column.mean {
                Some(mean) if mean == 0.0 || (1e-2..1e8).contains(&mean.abs()) => {
                    format!("{mean:.4}")
                }
                Some(mean) => format!("{mean:.4e}"),
                None => String::new(),
            };
            let ColumnSummary {
                number,
                role,
                missing,
                ..
            } = column;
            let name = shown(column);
            write!(
                f,
                "\n{number:>6}  {name:width$}  {role:10}  {mean:>14}  {missing:>8}"
            )?;
        }
        Ok(())
    }
}
