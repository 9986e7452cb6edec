//! The rows that follow a history: future drivers, and what really happened.

use std::collections::HashMap;

use resdag::{Column, Columns, Series};

use super::groups::Group;
use super::placing::{Averages, row_of};
use super::repeats::differ;
use super::{Data, Dataset, Need};
use crate::reader::Wanted;
use crate::table::Table;
use crate::time::Times;
use crate::{Error, Notice, Result, Timeline, counted};

/// The rows after each of some histories.
pub struct Following {
    /// One for each history, with the model's columns in the model's order.
    pub series: Vec<Series>,
    /// What was noticed on the way.
    pub notices: Vec<Notice>,
}

/// A table's values and times, from which each history takes its rows.
struct Source<'a> {
    table: &'a Table,
    values: Series,
    readings: Vec<Times>,
    /// The most rows to take.
    horizon: usize,
}

impl Source<'_> {
    /// The group's rows at the times that follow a timeline, as far as it has any, with NaN where
    /// it has none. `None` if the table's times are not of the timeline's kind.
    fn by_time(&self, group: &Group, timeline: &Timeline) -> Result<Option<Series>> {
        let due_in = |times: &Times| {
            let rows = timeline.rows_at(&times.of_rows(&group.rows))?;
            let due = rows
                .into_iter()
                .zip(&group.rows)
                .filter_map(|(row, &table_row)| {
                    let ahead = usize::try_from(row? - timeline.rows() as i64).ok()?;
                    (ahead < self.horizon).then_some((ahead, table_row))
                });
            Some(Vec::from_iter(due))
        };
        // Of day first and month first, the right order is the one that follows the history.
        let Some(mut due) = self.readings.iter().filter_map(due_in).max_by_key(Vec::len) else {
            return Ok(None);
        };
        due.sort_unstable();
        let values = |table_row: usize| row_of(&self.values, table_row);
        let clashes = |[(one, a), (other, b)]: &&[(usize, usize); 2]| {
            one == other && differ(values(*a), values(*b))
        };
        if self.table.reader.resample.is_none()
            && timeline.misfit.merged == 0
            && let Some(&[(_, earlier), (_, later)]) = due.array_windows().find(clashes)
        {
            let place = format!("{}, {}", self.table.label, self.table.line(later));
            let earlier = self.table.line(earlier);
            return Err(Error::at(
                place,
                format!(
                    "this time is repeated from {earlier}, with other values{}",
                    self.table.hint_of_zone(timeline)
                ),
            ));
        }
        let rows = due.last().map_or(0, |&(ahead, _)| ahead + 1);
        let mut averages = Averages::new(rows, self.values.width());
        for (ahead, table_row) in due {
            averages.add(ahead, values(table_row));
        }
        averages.into_series().map(Some)
    }
}

impl Table {
    fn hint_of_zone(&self, timeline: &Timeline) -> String {
        match timeline.lacks_zone() {
            true => format!(
                "; if the clocks change then, give {}",
                self.reader.spell("time_zone", &[])
            ),
            false => String::new(),
        }
    }

    /// The options describe the history, so here they hold only as far as they can. Columns that
    /// have the names of the history's key and time are those.
    fn follow(&mut self, history: Option<&Data>) {
        let named =
            |names: &[String]| Vec::from_iter(names.iter().map(|name| name.as_str().into()));
        let reader = &mut self.reader;
        reader.label_column = Wanted::default();
        reader.series_columns.is_remembered = true;
        reader.time_columns.is_remembered = true;
        let history = history.filter(|_| self.has_names || self.is_frame);
        if let Some(key) = history.and_then(|history| history.key.as_ref()) {
            reader.series_columns.columns = named(&key.columns);
        }
        if let Some(timeline) = history.and_then(|history| history.timeline.as_ref()) {
            reader.time_columns.columns = named(&timeline.columns);
        }
    }

    /// Up to `horizon` rows after each history: by their times if both have them, and otherwise
    /// from the table's first row. A table without the series column serves every series.
    fn rows_after(
        &mut self,
        histories: &[Data],
        model: &Columns,
        need: Need,
        horizon: usize,
    ) -> Result<Following> {
        self.follow(histories.first());
        let picks = self.picks_for(model, need)?;
        self.check(&picks)?;
        let groups = self.groups()?;
        let time = self.time_beside(&picks, model, &groups)?;
        let source = Source {
            table: self,
            values: self.picked(&picks)?,
            readings: self.time_readings(&time)?,
            horizon,
        };
        let keys = groups
            .all
            .iter()
            .map(|group| Some(&group.key.as_ref()?.cells));
        let numbers = HashMap::<_, usize>::from_iter(keys.zip(0..));
        let mut notices = self.notices.clone();
        notices.extend(self.unknown_levels(&picks));
        let mut in_own_order: Option<Dataset> = None;
        let mut series = Vec::new();
        for history in histories {
            let own = numbers.get(&history.key.as_ref().map(|key| &key.cells));
            let is_for_all =
                groups.all.len() == 1 && (history.key.is_none() || groups.key_columns.is_empty());
            let Some(number) = own.copied().or(is_for_all.then_some(0)) else {
                let fault = match &history.key {
                    Some(key) => format!("it has no rows of the series {key}"),
                    None => format!("it has {} series, but the history is one", groups.all.len()),
                };
                return Err(Error::at(&self.label, fault));
            };
            let timeline = history.timeline.as_ref();
            let by_time = timeline.map(|own| source.by_time(&groups.all[number], own));
            let rows = match by_time.transpose()?.flatten() {
                Some(rows) => rows,
                None => {
                    let taken = match &in_own_order {
                        Some(taken) => taken,
                        None => in_own_order.insert(self.take(&picks, true, &groups, &time, None)?),
                    };
                    let whole = &taken.members[number].series;
                    if histories.len() == 1 && starts_with_history(whole, &history.series) {
                        notices.push(Notice::Warning(format!(
                            "{} starts with the history's own rows, but without times its first \
                             row is taken as the one after the history",
                            self.label
                        )));
                    }
                    whole.slice(..horizon)
                }
            };
            let rows = rows.with_names(picks.iter().map(|pick| &pick.name))?;
            series.push(rows.with_label(&self.label));
        }
        Ok(Following { series, notices })
    }

    /// A model's drivers in up to `horizon` rows after each history, as far as none is missing.
    ///
    /// # Errors
    /// If the table lacks a driver or a series, or any of the first `needed` rows.
    pub fn drivers_after(
        mut self,
        histories: &[Data],
        model: &Columns,
        needed: usize,
        horizon: usize,
    ) -> Result<Following> {
        let given = self.reader.drivers.as_deref().unwrap_or_default();
        let has_numbers = given
            .iter()
            .any(|driver| matches!(driver, Column::Number(_)));
        // Numbers count the history's columns, so they say nothing of a table of drivers alone.
        let has_only_drivers = self.width() == model.drivers().len();
        if has_numbers && has_only_drivers || self.pick_all(given).is_err() {
            self.reader.drivers = None;
        }
        if has_only_drivers && !self.has_names {
            self.reader.series_columns = Wanted::default();
            self.reader.time_columns = Wanted::default();
        }
        let mut following = self.rows_after(histories, model, Need::Drivers, horizon)?;
        for (series, history) in following.series.iter_mut().zip(histories) {
            let gap = series.values().iter().position(|value| !value.is_finite());
            let whole_rows = gap.map_or(series.len(), |gap| gap / series.width());
            if whole_rows < needed {
                let driver = &series.names()[gap.map_or(0, |gap| gap % series.width())];
                let row = match &history.timeline {
                    Some(timeline) => timeline.label(timeline.rows() + whole_rows),
                    None => format!("row {}", whole_rows + 1),
                };
                let series = history
                    .key
                    .as_ref()
                    .map(|key| format!(" in the series {key}"));
                let fault = format!(
                    "it has no value of {driver} for {row}{}, but the forecast needs all of the {} after the history, holidays too{}{}",
                    series.unwrap_or_default(),
                    counted(needed, "row"),
                    history
                        .timeline
                        .as_ref()
                        .map(|own| self.hint_of_zone(own))
                        .unwrap_or_default(),
                    hint_of_blank_end(history, model).unwrap_or_default(),
                );
                return Err(Error::at(&self.label, fault));
            }
            *series = series.slice(..whole_rows);
        }
        Ok(following)
    }

    /// What a model forecasts, in up to `horizon` rows after each history. Absent rows are NaN.
    ///
    /// # Errors
    /// If the table lacks a column or a series, or has none of those rows.
    pub fn truth_after(
        mut self,
        histories: &[Data],
        model: &Columns,
        horizon: usize,
    ) -> Result<Following> {
        let following = self.rows_after(histories, model, Need::Feedback, horizon)?;
        let first = histories.first().and_then(|first| first.timeline.as_ref());
        match first.filter(|_| horizon > 0 && following.series.iter().all(Series::is_empty)) {
            Some(timeline) => {
                let start = timeline.label(timeline.rows());
                let fault = format!("it has none of the forecast's times, which start at {start}");
                Err(Error::at(&self.label, fault))
            }
            None => Ok(following),
        }
    }
}

/// Whether the first rows have the values that the history has in the same columns, which are not
/// constant.
fn starts_with_history(rows: &Series, history: &Series) -> bool {
    let names = history.names();
    let is_same = |(column, name): (usize, &String)| {
        let own = || rows.column(column).take(history.len()).map(f64::to_bits);
        let past = names.iter().position(|own| own == name);
        past.is_some_and(|past| own().eq(history.column(past).map(f64::to_bits)))
    };
    let varies = || {
        rows.rows()
            .take(history.len())
            .any(|row| row != row_of(rows, 0))
    };
    rows.names().iter().enumerate().all(is_same) && varies()
}

/// A table that has the coming drivers beside blanks is taken as history to its last row.
fn hint_of_blank_end(history: &Data, model: &Columns) -> Option<&'static str> {
    let last_row = history.series.slice(history.series.len().checked_sub(1)?..);
    let feedback = model.feedback_of(&last_row).ok()?;
    let is_blank = feedback.values().iter().all(|value| value.is_nan());
    is_blank.then_some(
        "; if the blank rows at the history's end are to be forecast, remove them from it",
    )
}
