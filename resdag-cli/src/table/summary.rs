//! Says how a table is read.

use std::fmt;

use anyhow::Result;
use resdag::Config;
use serde::Serialize;

use super::select::{Data, Roles, typical};
use super::{Table, Timeline};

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
pub(super) struct Time {
    columns: Vec<String>,
    first: String,
    last: String,
    step: String,
    absent_rows: usize,
    newest_first: bool,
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

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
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
        if self.absent_rows > 0 {
            write!(f, ", with {} absent", counted(self.absent_rows, "row"))?;
        }
        Ok(())
    }
}

impl Table {
    fn time_summary(&self, timeline: &Timeline, columns: &[usize]) -> Time {
        Time {
            columns: self.names_at(columns),
            first: timeline.label(0),
            last: timeline.label(timeline.grid.rows() - 1),
            step: timeline.step(),
            absent_rows: timeline.absent(),
            newest_first: timeline.is_newest_first(),
        }
    }

    fn missing(&self, column: usize) -> usize {
        let empty = self
            .cells
            .column(column)
            .filter(|value| value.is_nan())
            .count();
        empty.saturating_sub(self.words(column).count())
    }

    /// What was done to the rows and cells of the `used` columns, if anything.
    pub(super) fn remarks(&self, used: &[usize], timeline: Option<&Timeline>) -> Vec<String> {
        // Row by row, since a wide table's columns are slow to walk.
        let in_row = |row: &[f64]| used.iter().filter(|&&column| row[column].is_nan()).count();
        let missing: usize = self.cells.rows().map(in_row).sum();
        let time = timeline.map(|timeline| self.time_summary(timeline, &[]).to_string());
        time.into_iter()
            .chain((missing > 0).then(|| counted(missing, "missing value")))
            .collect()
    }

    /// One line on what is used and skipped.
    pub(super) fn outline(&self, roles: &Roles, data: &[Data]) -> Result<String> {
        let used = roles.used();
        let identities = self.identity_columns()?;
        let time = if data.iter().any(|data| data.timeline.is_some()) {
            roles.time.read()
        } else {
            Vec::new()
        };
        let timeline = data[0].timeline.as_ref().filter(|_| data.len() == 1);
        let skipped = (0..self.cells.width())
            .filter(|column| used.binary_search(column).is_err() && !time.contains(column));
        let skipped = skipped
            .filter(|&column| self.missing(column) < self.rows() && !identities.holds(column));
        let lists = [
            ("using", &roles.columns),
            ("drivers", &roles.drivers),
            ("targets", &roles.targets),
            ("skipping", &skipped.collect()),
            ("time in", &time),
        ];
        let lists = lists
            .iter()
            .filter(|list| !list.1.is_empty())
            .map(|(role, at)| format!("{role} {}", listed(&self.names_at(at))));
        let absent: usize = data
            .iter()
            .filter(|_| timeline.is_none())
            .filter_map(|data| Some(data.timeline.as_ref()?.absent()))
            .sum();
        let series = if data.len() > 1 {
            format!(" of {} series", data.len())
        } else {
            String::new()
        };
        let absent = if absent > 0 {
            format!(", and {absent} absent")
        } else {
            String::new()
        };
        let parts = [counted(self.rows(), "row") + &series + &absent]
            .into_iter()
            .chain(lists)
            .chain(self.remarks(&used, timeline));
        Ok(format!(
            "{}: {}",
            self.label,
            Vec::from_iter(parts).join("; ")
        ))
    }

    /// How the table is read under these column options, and what would then stop a fit.
    pub fn summary(&self, config: &Config) -> Result<(Summary, Result<()>)> {
        let parts = self.split()?;
        let identities = self.identity_columns()?;
        let roles = typical(self, &parts).roles(config)?;
        let (timeline, time_fault) = match typical(self, &parts).timeline(&roles.time) {
            Ok(timeline) => (timeline, Ok(())),
            Err(fault) => (None, Err(fault)),
        };
        let describe = |(column, name): (usize, String)| {
            let values = self.cells.column(column).filter(|value| !value.is_nan());
            let missing = self.missing(column);
            let role = match column {
                _ if roles.columns.contains(&column) => {
                    if roles.targets.is_empty() {
                        "forecast"
                    } else {
                        "input"
                    }
                }
                _ if identities.series == Some(column) => "series",
                _ if identities.label == Some(column) => "label",
                _ if roles.drivers.contains(&column) => "driver",
                _ if roles.targets.contains(&column) => "target",
                _ if roles.time.row_numbers.contains(&column) => "row number",
                _ if roles.time.holds(column) => "time",
                _ if self.is_numeric(column) => "unused",
                _ if missing == self.rows() => "empty",
                _ => "text",
            };
            let count = values.clone().count() as f64;
            let mean = (self.is_numeric(column) && count > 0.0)
                .then(|| values.map(|value| value / count).sum());
            ColumnSummary {
                number: column + 1,
                name,
                role,
                mean,
                missing,
            }
        };
        let summary = Summary {
            format: self
                .text
                .as_ref()
                .map_or("a NumPy array".into(), |text| text.description.clone()),
            rows: self.rows(),
            series: parts.as_ref().map_or(1, Vec::len),
            time: timeline.map(|timeline| self.time_summary(&timeline, &roles.time.read())),
            columns: self
                .cells
                .names()
                .into_iter()
                .enumerate()
                .map(describe)
                .collect(),
        };
        Ok((summary, time_fault.and_then(|()| self.check(&roles.used()))))
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let time = self
            .time
            .as_ref()
            .map_or("none; rows are taken as they come".into(), Time::to_string);
        let series = if self.series > 1 {
            format!(" of {} series; the time is the longest one's", self.series)
        } else {
            String::new()
        };
        writeln!(
            f,
            "Format  {}\nRows    {}{series}\nTime    {time}\n",
            self.format, self.rows
        )?;
        let shown = |column: &ColumnSummary| column.name.replace(char::is_control, " ");
        let width = self
            .columns
            .iter()
            .map(|column| shown(column).chars().count())
            .fold(4, usize::max)
            .min(60);
        write!(
            f,
            "Column  {:width$}  {:10}  {:>14}  {:>8}",
            "Name", "Role", "Mean", "Missing"
        )?;
        for column @ ColumnSummary {
            number,
            role,
            mean,
            missing,
            ..
        } in &self.columns
        {
            let mean = mean.map(|mean| {
                if mean == 0.0 || (1e-2..1e8).contains(&mean.abs()) {
                    format!("{mean:.4}")
                } else {
                    format!("{mean:.4e}")
                }
            });
            write!(
                f,
                "\n{number:>6}  {:width$}  {role:10}  {:>14}  {missing:>8}",
                shown(column),
                mean.unwrap_or_default()
            )?;
        }
        Ok(())
    }
}
