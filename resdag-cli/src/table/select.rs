//! Chooses a table's columns, for fitting or for a fitted model, and puts their rows in the order
//! of time.

use anyhow::{Result, bail, ensure};
use resdag::{Column, Columns, Config, Series};

use super::long::{Identity, SeriesKey};
use super::time::TimeColumns;
use super::{ColumnOptions, Table, Timeline, codes};
use crate::Usage;
use crate::output::say;

/// The used columns of a table, oldest row first, with NaN for missing values and absent rows.
pub struct Data {
    pub series: Series,
    pub timeline: Option<Timeline>,
    pub identity: Identity,
}

impl Data {
    /// This series' key, if it is one of a long table's.
    pub fn key(&self) -> Option<&SeriesKey> {
        self.identity.key.as_ref()
    }
}

/// Columns of a table, and the names to give them.
pub(super) type Chosen = (Vec<usize>, Option<Vec<String>>);

/// What a table's columns are for.
pub(super) struct Roles {
    pub columns: Vec<usize>,
    pub drivers: Vec<usize>,
    pub targets: Vec<usize>,
    pub time: TimeColumns,
}

impl Roles {
    /// The columns that are used, in the file's order.
    pub(super) fn used(&self) -> Vec<usize> {
        let mut used = [&self.columns[..], &self.drivers, &self.targets].concat();
        used.sort_unstable();
        used.dedup();
        used
    }
}

impl Table {
    /// A name may differ in case if that leaves no doubt, and a number beyond the last column is a
    /// name.
    pub(super) fn find(&self, columns: &[Column]) -> Result<Vec<usize>> {
        let names = self.cells.names();
        let find = |column: &Column| {
            let wanted = match column {
                Column::Name(name) => name.to_lowercase(),
                Column::Number(number) => number.to_string(),
            };
            let loosely = || {
                Column::Name(wanted).find(
                    &Vec::from_iter(names.iter().map(|name| name.to_lowercase())),
                    "",
                )
            };
            column
                .find(&names, &self.label)
                .or_else(|error| loosely().map_err(|_| error))
        };
        Ok(columns.iter().map(find).collect::<resdag::Result<_>>()?)
    }

    pub(super) fn roles(&self, config: &Config) -> Result<Roles> {
        let find =
            |columns: &Option<Vec<Column>>| self.find(columns.as_deref().unwrap_or_default());
        let mut columns = find(&config.columns)?;
        let drivers = find(&config.drivers)?;
        let targets = find(&config.targets)?;
        let taken = [&columns[..], &drivers, &targets].concat();
        let time = self.find_time(&taken)?;
        if config.columns.is_none() {
            let is_data = |column: &usize| {
                self.is_numeric(*column) && !time.holds(*column) && !taken.contains(column)
            };
            columns = (0..self.cells.width()).filter(is_data).collect();
        }
        ensure!(
            !columns.is_empty() || !taken.is_empty(),
            "{} has no numeric column",
            self.label
        );
        Ok(Roles {
            columns,
            drivers,
            targets,
            time,
        })
    }

    /// Fails unless the columns hold only measurements and missing values.
    pub(super) fn check(&self, columns: &[usize]) -> Result<()> {
        let first_word = columns
            .iter()
            .filter_map(|&column| Some((self.words(column).next()?, column)))
            .min();
        if let Some(((row, word), column)) = first_word {
            let word = String::from_iter(word.chars().take(40));
            bail!(
                "{}: expected a number, found {word:?}; if that marks a missing value, give it to --missing",
                self.place(row, column)
            );
        }
        if self.options.missing.iter().any(|code| code == "none") {
            return Ok(());
        }
        if let Some(codes::Suspect {
            column,
            code,
            count,
        }) = codes::first_suspect(&self.cells, columns)
        {
            let row = self
                .cells
                .column(column)
                .position(|value| value == code)
                .unwrap_or_default();
            let code = if f64::from(code as f32) == code {
                (code as f32).to_string()
            } else {
                code.to_string()
            };
            let times = if count == 1 {
                "once".into()
            } else {
                format!("{count} times")
            };
            bail!(
                "{}: {code} comes {times}, far outside the other values; \
                 give --missing {code} if it marks a missing value, or --missing none if it is real",
                self.place(row, column)
            );
        }
        Ok(())
    }

    /// The columns, with each row at its place in time.
    fn gather(&self, columns: &[usize], timeline: Option<&Timeline>) -> Result<Series> {
        let rows = timeline.map_or(self.rows(), |timeline| timeline.grid.rows());
        let mut values = vec![f64::NAN; rows * columns.len()];
        for (index, row) in self.cells.rows().enumerate() {
            let slots = &mut values
                [timeline.map_or(index, |timeline| timeline.grid.places[index]) * columns.len()..];
            slots
                .iter_mut()
                .zip(columns)
                .for_each(|(slot, &column)| *slot = row[column]);
        }
        // Shared, so that commands can list their series without copying them.
        Ok(Series::shared(values, columns.len())?)
    }

    fn take(
        &self,
        columns: &[usize],
        names: Option<Vec<String>>,
        time: &TimeColumns,
    ) -> Result<Data> {
        let timeline = self.timeline(time)?;
        self.check(columns)?;
        let is_whole = timeline.is_none() && columns.iter().copied().eq(0..self.cells.width());
        let series = if is_whole && (names.is_some() || !self.cells.has_names()) {
            self.cells.clone()
        } else {
            self.gather(columns, timeline.as_ref())?
        };
        let series = series.with_label(&self.label);
        Ok(Data {
            series: if let Some(names) = names {
                series.with_names(names)?
            } else {
                series
            },
            timeline,
            identity: Identity::default(),
        })
    }

    /// The given columns for a fitted model. It speaks only if rows are moved or values are
    /// missing.
    fn take_as(&self, (columns, names): Chosen) -> Result<Data> {
        let data = self.take(&columns, names, &self.find_time(&columns)?)?;
        let timeline = data
            .timeline
            .as_ref()
            .filter(|timeline| timeline.absent() > 0 || timeline.is_newest_first());
        if let remarks @ [_, ..] = &self.remarks(&columns, timeline)[..] {
            say(format_args!("{}: {}", self.label, remarks.join("; ")));
        }
        Ok(data)
    }

    /// Takes the same columns from each series of this long table.
    fn take_each(
        &self,
        parts: Vec<(Identity, Self)>,
        (columns, names): Chosen,
        time: &TimeColumns,
    ) -> Result<Vec<Data>> {
        self.check(&columns)?;
        parts
            .into_iter()
            .map(|(identity, part)| {
                Ok(Data {
                    identity,
                    ..part.take(&columns, names.clone(), time)?
                })
            })
            .collect()
    }

    pub(super) fn names_at(&self, positions: &[usize]) -> Vec<String> {
        let names = self.cells.names();
        positions
            .iter()
            .map(|&position| names[position].clone())
            .collect()
    }

    /// The columns that stand for `wanted` ones of a model, under the model's names where that is
    /// known.
    fn stand_ins_for(&self, wanted: &[String], model: &Columns) -> Result<Chosen> {
        match self.find(
            &wanted
                .iter()
                .map(|name| name.as_str().into())
                .collect::<Vec<_>>(),
        ) {
            Ok(positions) if self.cells.has_names() || model.has_names() => {
                Ok((positions, Some(wanted.to_vec())))
            }
            _ => {
                // The library matches these by position, or says why it cannot.
                let is_plain = self.options.time_column.is_empty()
                    && self.options.identity_columns().next().is_none();
                let data = if is_plain
                    && !self.cells.has_names()
                    && self.cells.width() == model.training_width()
                {
                    (0..self.cells.width()).collect()
                } else {
                    self.roles(&Config::default())?.columns
                };
                let names = self.cells.has_names().then(|| self.names_at(&data));
                Ok((data, names))
            }
        }
    }
}

/// The table that shows best what the columns are for: a long table's longest series.
pub(super) fn typical<'a>(
    table: &'a Table,
    parts: &'a Option<Vec<(Identity, Table)>>,
) -> &'a Table {
    parts
        .iter()
        .flatten()
        .map(|part| &part.1)
        .max_by_key(|part| part.rows())
        .unwrap_or(table)
}

/// The used columns of each series. The column options of `config` are changed to refer to those.
pub fn for_fitting(tables: Vec<Table>, config: &mut Config) -> Result<Vec<Data>> {
    let mut all = Vec::<Data>::new();
    let given = config.clone();
    for table in tables {
        let parts = table.split()?;
        let roles = typical(&table, &parts).roles(&given)?;
        let used = roles.used();
        // Made-up names are kept where they tell which columns of the file these are.
        let names = (table.cells.has_names() || used.len() < table.cells.width())
            .then(|| table.names_at(&used));
        let own = match parts {
            Some(parts) => table.take_each(parts, (used.clone(), names), &roles.time)?,
            None => vec![table.take(&used, names, &roles.time)?],
        };
        if let Some(first) = all.first() {
            let count = first.series.width();
            let label = &table.label;
            ensure!(
                count == used.len(),
                "{label} has {} columns to use, but the first file has {count}",
                used.len()
            );
        } else {
            let refer = |positions: &[usize]| Some(references(&own[0].series, &used, positions));
            config.columns = given.columns.as_ref().and_then(|_| refer(&roles.columns));
            config.drivers = given.drivers.as_ref().and_then(|_| refer(&roles.drivers));
            config.targets = given.targets.as_ref().and_then(|_| refer(&roles.targets));
        }
        if all.is_empty()
            || own
                .iter()
                .flat_map(|data| data.series.values())
                .any(|value| value.is_nan())
        {
            say(table.outline(&roles, &own)?);
        }
        all.extend(own);
    }
    Ok(all)
}

/// How to name, in a series of a table's `used` columns, the table's columns at `positions`.
fn references(series: &Series, used: &[usize], positions: &[usize]) -> Vec<Column> {
    let names = series.names();
    let reference = |position: &usize| {
        let index = used.partition_point(|other| other < position);
        let by_name = Column::from(names[index].as_str());
        if by_name.find(&names, "").is_ok() {
            by_name
        } else {
            Column::Number(index + 1)
        }
    };
    positions.iter().map(reference).collect()
}

/// The columns to look for in place of the model's `own`.
fn stand_ins(flag: &str, given: &Option<Vec<Column>>, own: &[String]) -> Result<Vec<Column>> {
    match given {
        None => Ok(own.iter().map(|name| name.as_str().into()).collect()),
        Some(given) if given.len() == own.len() => Ok(given.clone()),
        Some(given) => bail!(Usage(format!(
            "--{flag} names {} columns, but the model has {}",
            given.len(),
            own.len()
        ))),
    }
}

/// A model's inputs, and its targets if asked: the columns that the options name, or else those
/// that it was fitted to.
pub(super) fn columns_for_model(
    table: &Table,
    model: &Columns,
    options: &ColumnOptions,
    with_targets: bool,
) -> Result<Chosen> {
    let mut wanted = [model.feedback(), model.drivers()].concat();
    let mut targets = stand_ins("targets", &options.targets, &model.targets())?;
    if with_targets {
        wanted.extend(model.targets());
    } else {
        targets.clear();
    }
    if options.columns.is_none()
        && options.drivers.is_none()
        && (options.targets.is_none() || !with_targets)
    {
        return table.stand_ins_for(&wanted, model);
    }
    let columns = stand_ins("columns", &options.columns, &model.feedback())?;
    let drivers = stand_ins("drivers", &options.drivers, &model.drivers())?;
    Ok((
        table.find(&[columns, drivers, targets].concat())?,
        Some(wanted),
    ))
}

/// The columns that a model reads, for each series.
pub fn for_model(
    table: &Table,
    model: &Columns,
    options: &ColumnOptions,
    with_targets: bool,
) -> Result<Vec<Data>> {
    let parts = table.split()?;
    let chosen = columns_for_model(typical(table, &parts), model, options, with_targets)?;
    let time = typical(table, &parts).find_time(&chosen.0)?;
    match parts {
        Some(parts) => table.take_each(parts, chosen, &time),
        None => Ok(vec![table.take_as(chosen)?]),
    }
}

/// A model's drivers, from a table of their future values.
pub fn future_for_model(
    mut table: Table,
    model: &Columns,
    drivers: &Option<Vec<Column>>,
) -> Result<Data> {
    let wanted = model.drivers();
    // Column options describe the history, so they hold here only if this table has other columns
    // too.
    let is_only_drivers = table.cells.width() == wanted.len();
    if is_only_drivers || !table.ignores_time() && table.find(&table.options.time_column).is_err() {
        table.options.time_column.clear();
    }
    match drivers
        .as_deref()
        .map(|drivers| (drivers, table.find(drivers)))
    {
        Some((drivers, Ok(positions)))
            if !is_only_drivers || drivers.iter().all(|d| matches!(d, Column::Name(_))) =>
        {
            table.take_as((positions, Some(wanted)))
        }
        _ => table.take_as(table.stand_ins_for(&wanted, model)?),
    }
}

/// An open-loop model's true targets, if the table has them.
pub fn targets_for_model(
    table: &Table,
    model: &Columns,
    options: &ColumnOptions,
) -> Result<Option<Series>> {
    let found = table.find(&stand_ins("targets", &options.targets, &model.targets())?);
    match found.and_then(|positions| table.take(&positions, None, &table.find_time(&positions)?)) {
        Err(error) if options.targets.is_some() => Err(error),
        outcome => Ok(outcome.ok().map(|data| data.series)),
    }
}
