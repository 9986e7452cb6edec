//! Finds a fitted model's columns in a table.

use resdag::{Column, Columns, Series};

use super::picks::columns_of;
use super::{Dataset, Groups, Pick, indicator_parts};
use crate::table::Table;
use crate::time::{Search, TimeColumns};
use crate::{Error, Notice, Result, Timeline};

/// Which of a model's columns are needed.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Need {
    Feedback,
    Drivers,
    Targets,
    /// The feedback and the drivers.
    Inputs,
    All,
}

/// A model's columns of one kind, and those that the user has named in their place.
struct Role<'a> {
    option: &'static str,
    own: Vec<String>,
    given: Option<&'a [Column]>,
}

impl Table {
    fn roles_needed(&self, model: &Columns, need: Need) -> Vec<Role<'_>> {
        let reader = &self.reader;
        let role = |option, own, given| Role { option, own, given };
        let mut roles = Vec::new();
        if matches!(need, Need::Feedback | Need::Inputs | Need::All) {
            roles.push(role("columns", model.feedback(), reader.columns.as_deref()));
        }
        if matches!(need, Need::Drivers | Need::Inputs | Need::All) {
            roles.push(role("drivers", model.drivers(), reader.drivers.as_deref()));
        }
        if matches!(need, Need::Targets | Need::All) {
            roles.push(role("targets", model.targets(), reader.targets.as_deref()));
        }
        roles
    }

    /// The picks that stand for a role's columns. A column of text stands for all its indicators.
    fn stand_ins(&self, role: &Role<'_>) -> Result<Vec<Pick>> {
        let Some(given) = role.given else {
            return role
                .own
                .iter()
                .map(|name| self.pick(&name.as_str().into()))
                .collect();
        };
        let source = |name| indicator_parts(name).next();
        let by_source = role.own.iter().map(|name| source(name));
        let by_source = Vec::from_iter(by_source);
        let sources =
            Vec::from_iter(by_source.chunk_by(|a, b| a.zip(*b).is_some_and(|(a, b)| a.0 == b.0)));
        if given.len() != sources.len() {
            if given.len() == role.own.len() {
                return self.pick_all(given);
            }
            return Err(Error::Usage(format!(
                "{} names {}, but the model has {}",
                self.reader.spell(role.option, &[]),
                crate::counted(given.len(), "column"),
                sources.len()
            )));
        }
        let mut picks = Vec::new();
        for (pick, indicators) in self.pick_all(given)?.into_iter().zip(sources) {
            let is_whole =
                pick.level.is_some() || self.is_numeric(pick.column) && indicators.len() == 1;
            picks.extend(indicators.iter().map(|parts| match parts {
                Some((_, level)) if !is_whole => Pick {
                    level: Some(level.to_string()),
                    ..pick.clone()
                },
                _ => pick.clone(),
            }));
        }
        Ok(picks)
    }

    /// The picks of a table whose names are of no help, which the library matches by position.
    fn by_position(&self, model: &Columns, need: Need) -> Result<Vec<Pick>> {
        let among = |columns: &[usize]| -> Result<Vec<Pick>> {
            let mut header = Series::new(Vec::new(), columns.len())?.with_label(&self.label);
            if self.has_names {
                header = header.with_names(self.names_at(columns))?;
            }
            let positions = match need {
                Need::Feedback => model.feedback_positions_in(&header),
                Need::Drivers => model.driver_positions_in(&header),
                _ => model.positions_in(&header, need != Need::Inputs),
            };
            Ok(positions?
                .into_iter()
                .map(|at| self.whole_column(columns[at]))
                .collect())
        };
        if self.is_plain() {
            return among(&Vec::from_iter(0..self.width()));
        }
        let groups = self.groups()?;
        let mut others = groups.columns();
        others.extend(self.find_wanted(&self.reader.time_columns)?);
        let numeric = Vec::from_iter(self.numeric_besides(&others));
        if !self.has_names && numeric.len() == model.training_width() {
            return among(&numeric);
        }
        let data = columns_of(&self.default_roles(&groups)?.columns);
        // What looks like a time may have been data to the model.
        among(&data).or_else(|error| among(&numeric).map_err(|_| error))
    }

    /// The needed columns in the model's order, and under its names: those that the options name,
    /// or else those that it was fitted to.
    pub(crate) fn picks_for(&self, model: &Columns, need: Need) -> Result<Vec<Pick>> {
        let roles = self.roles_needed(model, need);
        let by_name = || {
            let each = roles.iter().map(|role| self.stand_ins(role));
            each.collect::<Result<Vec<_>>>().map(|picks| picks.concat())
        };
        let mut picks = if need == Need::Targets || roles.iter().any(|role| role.given.is_some()) {
            by_name()?
        } else if self.has_names || model.has_names() {
            by_name().or_else(|_| self.by_position(model, need))?
        } else {
            self.by_position(model, need)?
        };
        for (pick, name) in picks
            .iter_mut()
            .zip(roles.into_iter().flat_map(|role| role.own))
        {
            pick.name = name;
        }
        Ok(picks)
    }

    pub(super) fn time_beside(
        &self,
        picks: &[Pick],
        model: &Columns,
        groups: &Groups,
    ) -> Result<TimeColumns> {
        let drivers = model.drivers();
        self.find_time(Search {
            rows: &groups.longest().rows,
            identity: &groups.columns(),
            taken: &columns_of(picks),
            drivers: &columns_of(picks.iter().filter(|pick| drivers.contains(&pick.name))),
            needs_data: false,
        })
    }

    pub(super) fn take_for(
        &self,
        model: &Columns,
        need: Need,
        like: Option<&Timeline>,
    ) -> Result<Dataset> {
        let mut picks = self.picks_for(model, need)?;
        // In the table's order, all of its columns need no copy.
        picks.sort_by_key(|pick| pick.column);
        let groups = self.groups()?;
        let time = self.time_beside(&picks, model, &groups)?;
        let missing = self.check(&picks)?;
        let mut dataset = self.take(&picks, true, &groups, &time, like)?;
        dataset.notices.extend(self.unknown_levels(&picks));
        if let Some(remarks) = self.remarks(&dataset, missing) {
            dataset.notices.insert(0, Notice::Outline(remarks));
        }
        Ok(dataset)
    }

    /// The columns that a model reads, and its targets if asked, for each series.
    ///
    /// # Errors
    /// As [`Training::new`](super::Training::new).
    pub fn for_model(&self, model: &Columns, with_targets: bool) -> Result<Dataset> {
        let need = if with_targets {
            Need::All
        } else {
            Need::Inputs
        };
        self.take_for(model, need, None)
    }

    /// The columns that a model reads, in a table that goes on from `history` and may be too short
    /// to show their calendar.
    ///
    /// # Errors
    /// As [`Training::new`](super::Training::new).
    pub fn for_model_after(&self, model: &Columns, history: &Dataset) -> Result<Dataset> {
        let timelines = history
            .members
            .iter()
            .filter_map(|data| data.timeline.as_ref());
        self.take_for(model, Need::Inputs, timelines.max_by_key(|own| own.rows()))
    }

    /// An open-loop model's true targets, if the table has them.
    ///
    /// # Errors
    /// If the options name targets that cannot be read.
    pub fn targets_for(&self, model: &Columns) -> Result<Option<Dataset>> {
        match self.take_for(model, Need::Targets, None) {
            Err(error) if self.reader.targets.is_some() => Err(error),
            outcome => Ok(outcome.ok()),
        }
    }
}
