//! Tables as the data of a fit.

use std::sync::Arc;

use resdag::{Column, Config, Engine, Model};

use super::roles::drivers_of;
use super::{Data, Dataset, Groups, Pick, Roles};
use crate::table::Table;
use crate::{Error, Notice, Result};

/// The series to fit a model to, and the options to fit it with.
pub struct Training {
    /// The options, whose columns now refer to those of the series.
    pub config: Config,
    /// The series of all the tables.
    pub data: Dataset,
}

impl Training {
    /// Takes from each table the columns that `config` asks for, and by default every numeric one
    /// that is not time. The tables must have been read with that `config`.
    ///
    /// # Errors
    /// If a column is not there, or holds a word or a likely code for a missing value; or if the
    /// times make no series.
    pub fn new(tables: &[Table], config: &Config) -> Result<Self> {
        let mut training = Self {
            config: config.clone(),
            data: Dataset::default(),
        };
        if let Some(first) = tables.first()
            && first.reader.has_row_labels
            && config.label_column.is_none()
        {
            let [option, needed] =
                ["row_labels", "label_column"].map(|name| first.reader.spell(name, &[]));
            return Err(Error::Usage(format!(
                "{option} does not apply without {needed}"
            )));
        }
        let drivers = drivers_of(tables)?;
        for table in tables {
            training.add(table, &drivers)?;
        }
        let has_time = training
            .data
            .members
            .iter()
            .any(|data| data.timeline.is_some());
        let for_times = [
            ("resample", &config.resample),
            ("time_zone", &config.time_zone),
        ];
        if let Some((name, _)) = for_times
            .iter()
            .find(|(_, value)| value.is_some() && !has_time)
            && let Some(first) = tables.first()
        {
            let option = first.reader.spell(name, &[]);
            let fault = format!("{option} does not apply, since {} has no time", first.label);
            return Err(Error::Usage(fault));
        }
        Ok(training)
    }

    fn add(&mut self, table: &Table, drivers: &[Column]) -> Result<()> {
        let groups = table.groups()?;
        let roles = table.roles(drivers, &groups)?;
        let mut used = roles.used();
        let missing = table.check(&used)?;
        if table.is_plain() {
            // The library reads its columns in place, which spares a copy.
            used = Vec::from_iter((0..table.width()).map(|column| table.whole_column(column)));
        }
        // Made-up names are kept where they tell which columns of the table these are.
        let index_columns = if table.is_frame { table.index.len() } else { 0 };
        let is_whole = used.len() + index_columns == table.width();
        let is_named = table.has_names || !is_whole || used.iter().any(|pick| pick.level.is_some());
        let own = table.take(&used, is_named, &groups, &roles.time, None)?;

        match self.data.members.first() {
            Some(first) if first.series.width() != used.len() && !table.is_plain() => {
                let fault = format!(
                    "it has {} to use, but the first table has {}",
                    crate::counted(used.len(), "column"),
                    first.series.width()
                );
                return Err(Error::at(&table.label, fault));
            }
            Some(_) => {}
            None => self.refer_to(table, &used, &roles, &groups),
        }
        let has_gaps = |data: &Data| {
            data.timeline
                .as_ref()
                .is_some_and(|own| own.misfit.absent > 0)
        };
        if self.data.members.is_empty() || missing > 0 || own.members.iter().any(has_gaps) {
            let outline = table.outline(&roles, &groups, &own, missing);
            self.data.notices.push(Notice::Outline(outline));
        }
        self.data.notices.extend(own.notices);
        self.data
            .notices
            .extend(table.unused_inputs(&roles, &groups));
        // The lines of one file say nothing of another's rows.
        let is_first = self.data.members.is_empty();
        self.data.lines = if is_first { own.lines } else { Arc::default() };
        self.data.members.extend(own.members);
        Ok(())
    }

    /// Makes the options name the columns of a series of the `used` picks, and the table's others
    /// by their names, which a later table may have in another order.
    fn refer_to(&mut self, table: &Table, used: &[Pick], roles: &Roles, groups: &Groups) {
        let refer = |picks: &[Pick]| {
            let reference = |pick: &Pick| match table.find(&pick.name.as_str().into()) {
                Err(_) if pick.level.is_none() => {
                    Column::Number(used.partition_point(|own| own < pick) + 1)
                }
                _ => pick.name.as_str().into(),
            };
            Vec::from_iter(picks.iter().map(reference))
        };
        let config = &mut self.config;
        config.columns = config.columns.as_ref().map(|_| refer(&roles.columns));
        config.drivers = config.drivers.as_ref().map(|_| refer(&roles.drivers));
        config.weight_column = refer(&roles.weights).pop();
        if !roles.targets.is_empty() {
            config.targets = Some(refer(&roles.targets));
        }
        if !table.has_names && !table.is_frame {
            return;
        }
        let named = |columns: &[usize]| {
            Vec::from_iter(table.names_at(columns).into_iter().map(Column::Name))
        };
        if !groups.key_columns.is_empty() {
            config.series_column = Some(named(&groups.key_columns));
        }
        config.label_column = named(groups.label_column.as_slice()).pop();
        if let Ok(told @ [_, ..]) = table.find_wanted(&table.reader.time_columns).as_deref() {
            config.time_column = Some(named(told));
        }
    }

    /// Fits the model, to its [`targets`](Self::targets) if there is a label column.
    ///
    /// # Errors
    /// As [`Config::fit_on`] and [`targets`](Self::targets).
    pub fn fit(&self, regress: bool, engine: &Engine) -> Result<Model> {
        let series = &self.data.series();
        Ok(match self.targets(regress)? {
            None => self.config.fit_on(series, engine),
            Some(targets) => self.config.fit_targets_on(series, &targets, engine),
        }?)
    }
}
