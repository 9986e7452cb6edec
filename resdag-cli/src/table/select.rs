//! Chooses a table's columns, for fitting or for a fitted model.

use anyhow::{Result, bail, ensure};
use resdag::{Column, Columns, Config, Series};

use super::Table;
use crate::Usage;
use crate::model_options::ColumnOptions;
use crate::output::say;

/// Time stamps are often rounded, so their steps may be this uneven.
const UNEVENNESS: f64 = 0.05;
/// Fewer rows may rise evenly by chance.
const LEAST_TIME_ROWS: usize = 5;

impl Table {
    fn find(&self, columns: &[Column]) -> Result<Vec<usize>> {
        let names = self.series.names();
        Ok(columns.iter().map(|column| column.find(&names, &self.label)).collect::<resdag::Result<_>>()?)
    }

    fn rises_evenly(&self, position: usize) -> bool {
        let times = self.series.column(position);
        let steps = times.clone().zip(times.skip(1)).map(|(before, after)| after - before);
        let mean = steps.clone().sum::<f64>() / (self.series.len() - 1) as f64;
        self.series.len() >= LEAST_TIME_ROWS && steps.into_iter().all(|step| (step - mean).abs() < UNEVENNESS * mean)
    }

    /// The numeric columns, less row numbers, time and those that are `taken`.
    fn data_columns(&self, time: &[Column], taken: &[usize]) -> Result<Vec<usize>> {
        let time = self.find(time)?;
        let is_numeric = |position: &usize| self.notes.as_ref().is_none_or(|notes| notes[*position].has_numbers);
        let mut data: Vec<usize> = (0..self.series.width()).filter(is_numeric).filter(|p| !time.contains(p)).collect();
        // Row numbers may come before the time, so up to two are dropped.
        for _ in 0..if self.notes.is_some() && time.is_empty() { 2 } else { 0 } {
            let leaves_data = data.iter().skip(1).any(|position| !taken.contains(position));
            if leaves_data && !taken.contains(&data[0]) && self.rises_evenly(data[0]) {
                data.remove(0);
            }
        }
        data.retain(|position| !taken.contains(position));
        ensure!(!data.is_empty() || !taken.is_empty(), "{} has no numeric column", self.label);
        Ok(data)
    }

    /// The given columns as a series, if they hold only numbers.
    fn take(&self, positions: &[usize], names: Option<Vec<String>>) -> Result<Series> {
        for &position in positions {
            if let Some((line, cell)) = self.notes.as_ref().and_then(|notes| notes[position].first_fault.as_ref()) {
                let (label, name) = (&self.label, &self.series.names()[position]);
                let found = if cell.is_empty() { "an empty cell".to_owned() } else { format!("{cell:?}") };
                bail!("{label}, line {line}, column {} ({name}): expected a number, found {found}", position + 1);
            }
        }
        let mut values = Vec::with_capacity(self.series.len() * positions.len());
        self.series.rows().for_each(|row| values.extend(positions.iter().map(|&position| row[position])));
        let series = Series::new(values, positions.len())?.with_label(&self.label);
        Ok(match names {
            Some(names) => series.with_names(names)?,
            None => series,
        })
    }

    fn names_at(&self, positions: &[usize]) -> Vec<String> {
        let names = self.series.names();
        positions.iter().map(|&position| names[position].clone()).collect()
    }

    /// The columns that stand for `wanted` ones of a model, under the model's names where that is known.
    fn take_for(&self, wanted: &[String], model: &Columns, time: &[Column]) -> Result<Series> {
        let by_name = self.find(&wanted.iter().map(|name| name.as_str().into()).collect::<Vec<_>>());
        match by_name {
            Ok(positions) if self.series.has_names() || model.has_names() => {
                self.take(&positions, Some(wanted.to_vec()))
            }
            _ => {
                // The library matches these by position, or says why it cannot.
                let is_like_training = !self.series.has_names() && self.series.width() == model.training_width();
                let data = if is_like_training && time.is_empty() {
                    (0..self.series.width()).collect()
                } else {
                    self.data_columns(time, &[])?
                };
                self.take(&data, self.series.has_names().then(|| self.names_at(&data)))
            }
        }
    }
}

fn listed(names: &[String]) -> String {
    match names {
        [first, .., last] if names.len() > 8 => format!("{first}, …, {last} ({} columns)", names.len()),
        _ => names.join(", "),
    }
}

/// The used columns of each table. The column options of `config` are changed to refer to those.
pub fn for_fitting(tables: Vec<Table>, config: &mut Config, time: &[Column]) -> Result<Vec<Series>> {
    let mut all = Vec::new();
    let mut first_count = None;
    let given = [&config.columns, &config.drivers, &config.targets].map(Clone::clone);
    for table in tables {
        let find = |columns: &Option<Vec<Column>>| table.find(columns.as_deref().unwrap_or_default());
        let (drivers, targets) = (find(&given[1])?, find(&given[2])?);
        let columns = match &given[0] {
            Some(_) => find(&given[0])?,
            None => table.data_columns(time, &[&drivers[..], &targets].concat())?,
        };
        let mut used = [&columns[..], &drivers, &targets].concat();
        used.sort_unstable();
        used.dedup();
        let skipped: Vec<usize> = (0..table.series.width()).filter(|p| used.binary_search(p).is_err()).collect();
        // Made-up names are kept where they tell which columns of the file these are.
        let names = (table.series.has_names() || !skipped.is_empty()).then(|| table.names_at(&used));
        all.push(table.take(&used, names)?);

        let (count, label) = (*first_count.get_or_insert(used.len()), &table.label);
        ensure!(count == used.len(), "{label} has {} columns to use, but the first file has {count}", used.len());
        if all.len() == 1 {
            let roles = [("using", &columns), ("drivers", &drivers), ("targets", &targets), ("skipping", &skipped)];
            let parts = roles.iter().filter(|role| !role.1.is_empty());
            let parts: Vec<_> = parts.map(|(role, at)| format!("{role} {}", listed(&table.names_at(at)))).collect();
            say(format_args!("{label}: {} rows; {}", table.series.len(), parts.join("; ")));
            let refer = |positions: &[usize]| Some(references(&all[0], &used, positions));
            config.columns = given[0].as_ref().and_then(|_| refer(&columns));
            config.drivers = given[1].as_ref().and_then(|_| refer(&drivers));
            config.targets = given[2].as_ref().and_then(|_| refer(&targets));
        }
    }
    Ok(all)
}

/// How to name, in a series of a table's `used` columns, the table's columns at `positions`.
fn references(series: &Series, used: &[usize], positions: &[usize]) -> Vec<Column> {
    let names = series.names();
    let reference = |position: &usize| {
        let index = used.partition_point(|other| other < position);
        let by_name = Column::from(names[index].as_str());
        if by_name.find(&names, "").is_ok() { by_name } else { Column::Number(index + 1) }
    };
    positions.iter().map(reference).collect()
}

/// The columns to look for in place of the model's `own`.
fn stand_ins(flag: &str, given: &Option<Vec<Column>>, own: &[String]) -> Result<Vec<Column>> {
    match given {
        None => Ok(own.iter().map(|name| name.as_str().into()).collect()),
        Some(given) if given.len() == own.len() => Ok(given.clone()),
        Some(given) => bail!(Usage(format!("--{flag} names {} columns, but the model has {}", given.len(), own.len()))),
    }
}

/// A model's inputs, from the columns that the options name or else from those that it was fitted to.
pub fn for_model(table: &Table, model: &Columns, options: &ColumnOptions) -> Result<Series> {
    let wanted = [model.feedback(), model.drivers()].concat();
    stand_ins("targets", &options.targets, &model.targets())?;
    if options.columns.is_none() && options.drivers.is_none() {
        return table.take_for(&wanted, model, &options.time_column);
    }
    let columns = stand_ins("columns", &options.columns, &model.feedback())?;
    let drivers = stand_ins("drivers", &options.drivers, &model.drivers())?;
    table.take(&table.find(&[columns, drivers].concat())?, Some(wanted))
}

/// A model's drivers, from a table of their future values.
pub fn future_for_model(table: &Table, model: &Columns, drivers: &Option<Vec<Column>>) -> Result<Series> {
    let wanted = model.drivers();
    // Column numbers count in the history, so they hold here only if this table has other columns too.
    let is_only_drivers = table.series.width() == wanted.len();
    match drivers.as_deref().map(|drivers| (drivers, table.find(drivers))) {
        Some((drivers, Ok(positions))) if !is_only_drivers || drivers.iter().all(|d| matches!(d, Column::Name(_))) => {
            table.take(&positions, Some(wanted))
        }
        _ => table.take_for(&wanted, model, &[]),
    }
}

/// An open-loop model's true targets, if the table has them.
pub fn targets_for_model(table: &Table, model: &Columns, options: &ColumnOptions) -> Result<Option<Series>> {
    let found = table.find(&stand_ins("targets", &options.targets, &model.targets())?);
    match found.and_then(|positions| table.take(&positions, None)) {
        Err(error) if options.targets.is_some() => Err(error),
        outcome => Ok(outcome.ok()),
    }
}
