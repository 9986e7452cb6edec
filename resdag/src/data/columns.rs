//! Which columns of a series a model reads, and how it finds them again in another.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::base::{Error, Result, Series};
use resdag_core::cell::InputWidths;

/// A column, by name or by number from 1.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged, expecting = "a column's name, or its number from 1")]
pub enum Column {
    /// The first column is 1.
    Number(usize),
    /// The column's name.
    Name(String),
}

impl From<usize> for Column {
    fn from(number: usize) -> Self {
        Self::Number(number)
    }
}

impl From<&str> for Column {
    fn from(name: &str) -> Self {
        Self::Name(name.to_owned())
    }
}

impl From<String> for Column {
    fn from(name: String) -> Self {
        Self::Name(name)
    }
}

impl fmt::Display for Column {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => write!(f, "{number}"),
            Self::Name(name) => write!(f, "{name:?}"),
        }
    }
}

impl Column {
    /// This column's position, from 0, among `names`. `series` is what errors call their owner.
    ///
    /// # Errors
    /// If there is no such column, or several.
    pub fn find(&self, names: &[String], series: &str) -> Result<usize> {
        let mut matches = names
            .iter()
            .enumerate()
            .filter(|&(index, name)| match self {
                Self::Number(number) => index + 1 == *number,
                Self::Name(wanted) => name == wanted,
            });
        match (matches.next(), matches.next()) {
            (Some((index, _)), None) => Ok(index),
            (Some((_, name)), Some(_)) => Err(Error::AmbiguousColumn {
                series: series.into(),
                name: name.clone(),
            }),
            (None, _) => Err(Error::MissingColumn {
                series: series.into(),
                column: self.to_string(),
                available: names.to_vec(),
            }),
        }
    }
}

/// A column as it was in the training data.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Slot {
    pub name: String,
    /// The position among the columns of the training data, from 0.
    pub position: usize,
}

impl Slot {
    /// Finds a column in a series. `label` is what errors call that.
    pub(crate) fn find(column: &Column, series: &Series, label: &str) -> Result<Self> {
        let mut names = series.names();
        let position = column.find(&names, label)?;
        let name = names.swap_remove(position);
        Ok(Self { name, position })
    }
}

/// The columns that a model reads and writes.
///
/// In a later series they are found by name if both have names. Otherwise the series must have all
/// the columns of the training data, or exactly those that are needed, in the same order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Columns {
    pub(crate) training_width: usize,
    pub(crate) has_names: bool,
    pub(crate) feedback: Vec<Slot>,
    pub(crate) drivers: Vec<Slot>,
    pub(crate) targets: Vec<Slot>,
}

fn names_of(slots: &[Slot]) -> Vec<String> {
    slots.iter().map(|slot| slot.name.clone()).collect()
}

/// The columns that the user has named for each role.
pub(crate) struct ColumnChoice {
    /// `None` takes all the columns that have no other role.
    pub feedback: Option<Vec<Column>>,
    pub drivers: Vec<Column>,
    pub targets: Vec<Column>,
    pub weight: Option<Column>,
}

impl Columns {
    /// Finds the chosen columns in a series. `label` is what errors call it.
    pub(crate) fn select(choice: &ColumnChoice, series: &Series, label: &str) -> Result<Self> {
        let names = series.names();
        let slot = |position: usize| Slot {
            name: names[position].clone(),
            position,
        };
        let find = |chosen: &[Column]| -> Result<Vec<Slot>> {
            chosen
                .iter()
                .map(|column| column.find(&names, label).map(slot))
                .collect()
        };
        let drivers = find(&choice.drivers)?;
        let targets = find(&choice.targets)?;
        let weight = find(choice.weight.as_slice())?;
        let other_roles = [&drivers, &targets, &weight];
        let has_no_other_role = |slot: &Slot| !other_roles.iter().any(|role| role.contains(slot));
        let feedback = match &choice.feedback {
            Some(chosen) => find(chosen)?,
            None => (0..names.len())
                .map(slot)
                .filter(has_no_other_role)
                .collect(),
        };
        let columns = Self {
            training_width: names.len(),
            has_names: series.has_names(),
            feedback,
            drivers,
            targets,
        };
        columns.validate()?;
        Ok(columns)
    }

    /// The columns of a field's patch: its own points as the feedback, and its halo's as the
    /// drivers.
    pub(crate) fn of_patch(widths: InputWidths) -> Self {
        let slot = |position: usize| Slot {
            name: format!("x{}", position + 1),
            position,
        };
        Self {
            training_width: widths.total(),
            has_names: false,
            feedback: (0..widths.feedback).map(slot).collect(),
            drivers: (widths.feedback..widths.total()).map(slot).collect(),
            targets: Vec::new(),
        }
    }

    /// A series without rows that has the columns of the training data. Those that the model does
    /// not read are nameless.
    pub(crate) fn header(&self) -> Result<Series> {
        let header = Series::new(Vec::new(), self.training_width)?;
        if !self.has_names {
            return Ok(header);
        }
        let mut names = vec![""; self.training_width];
        for slot in self.inputs().chain(&self.targets) {
            names[slot.position] = &slot.name;
        }
        header.with_names(names)
    }

    #[inline]
    pub(crate) fn widths(&self) -> InputWidths {
        InputWidths {
            feedback: self.feedback.len(),
            driver: self.drivers.len(),
        }
    }

    /// Whether the model estimates targets, which are not fed back.
    #[inline]
    pub(crate) fn is_open_loop(&self) -> bool {
        !self.targets.is_empty()
    }

    /// The names of the feedback columns and then of the drivers.
    pub(crate) fn input_names(&self) -> Vec<String> {
        self.inputs().map(|slot| slot.name.clone()).collect()
    }

    /// Adds targets as if they had been further columns.
    pub(crate) fn append_targets(&mut self, names: Vec<String>) {
        self.targets.extend(
            names
                .into_iter()
                .zip(self.training_width..)
                .map(|(name, position)| Slot { name, position }),
        );
        self.training_width += self.targets.len();
    }

    pub(crate) fn rename_targets(&mut self, names: &[String]) {
        for (slot, name) in self.targets.iter_mut().zip(names) {
            slot.name.clone_from(name);
        }
    }

    pub(crate) fn validate(&self) -> Result<()> {
        if self.feedback.is_empty() && (self.targets.is_empty() || self.drivers.is_empty()) {
            return Err(Error::invalid(
                "columns",
                "empty",
                "leave a column that is neither a driver nor a target",
            ));
        }
        let mut seen = std::collections::HashSet::new();
        for slot in self.inputs().chain(&self.targets) {
            if slot.position >= self.training_width || !seen.insert(slot.position) {
                let cure = "give each column once, among columns, drivers and targets";
                return Err(Error::invalid(
                    "a column",
                    format_args!("{:?} again", slot.name),
                    cure,
                ));
            }
        }
        Ok(())
    }

    /// The inputs that are forecast and fed back; in an open-loop model, the plain inputs.
    pub fn feedback(&self) -> Vec<String> {
        names_of(&self.feedback)
    }

    /// The inputs that are known in advance.
    pub fn drivers(&self) -> Vec<String> {
        names_of(&self.drivers)
    }

    /// The outputs of an open-loop model; empty for a model that forecasts.
    pub fn targets(&self) -> Vec<String> {
        names_of(&self.targets)
    }

    /// The model's outputs: its targets if it has any, else its feedback.
    pub fn outputs(&self) -> Vec<String> {
        names_of(self.output_slots())
    }

    /// Whether the training data had column names of its own.
    pub fn has_names(&self) -> bool {
        self.has_names
    }

    /// The number of columns in the training data, used or not.
    pub fn training_width(&self) -> usize {
        self.training_width
    }

    /// The feedback columns of a series that the model can read, in the model's order.
    ///
    /// # Errors
    /// If the series lacks one of the model's inputs, or the model has no feedback.
    pub fn feedback_of(&self, series: &Series) -> Result<Series> {
        self.first_of(series, self.feedback.len())
    }

    /// The columns that the model's outputs are estimates of.
    pub(crate) fn outputs_of(&self, series: &Series) -> Result<Series> {
        if !self.is_open_loop() {
            return self.feedback_of(series);
        }
        let all = self.all_of(series)?;
        let targets = all.rows().flat_map(|row| &row[self.widths().total()..]);
        Series::new(targets.copied().collect(), self.targets.len())?
            .with_seasons(series.seasons().to_vec())
            .with_names(self.targets())
    }

    /// The feedback columns and then the drivers.
    ///
    /// # Errors
    /// If the series lacks one.
    pub fn inputs_of(&self, series: &Series) -> Result<Series> {
        self.first_of(series, self.inputs().count())
    }

    /// The feedback columns, the drivers and then the targets.
    ///
    /// # Errors
    /// If the series lacks one.
    pub fn all_of(&self, series: &Series) -> Result<Series> {
        self.first_of(series, self.inputs().count() + self.targets.len())
    }

    /// Where a series has the feedback columns, the drivers, and with `with_targets` the targets,
    /// counting from 0.
    ///
    /// # Errors
    /// If the series lacks one.
    pub fn positions_in(&self, series: &Series, with_targets: bool) -> Result<Vec<usize>> {
        let targets = if with_targets { &self.targets[..] } else { &[] };
        self.positions_of(self.inputs().chain(targets), series)
    }

    /// Where a series has the feedback columns, counting from 0. It need not have the others.
    ///
    /// # Errors
    /// If the series lacks one.
    pub fn feedback_positions_in(&self, series: &Series) -> Result<Vec<usize>> {
        self.positions_of(&self.feedback, series)
    }

    /// Where a series has the drivers, counting from 0. It need not have the other columns.
    ///
    /// # Errors
    /// If the series lacks one.
    pub fn driver_positions_in(&self, series: &Series) -> Result<Vec<usize>> {
        self.positions_of(&self.drivers, series)
    }

    fn positions_of<'a>(
        &self,
        slots: impl IntoIterator<Item = &'a Slot>,
        series: &Series,
    ) -> Result<Vec<usize>> {
        self.locate(
            &Vec::from_iter(slots),
            series,
            &series.label_or("the series"),
        )
    }

    /// The series' values in the first `count` of the feedback columns, the drivers and the
    /// targets.
    fn first_of(&self, series: &Series, count: usize) -> Result<Series> {
        let mut positions = self.positions_in(series, count > self.widths().total())?;
        positions.truncate(count);
        let values = series
            .rows()
            .flat_map(|row| positions.iter().map(|&position| row[position]))
            .collect();
        let names = self
            .inputs()
            .chain(&self.targets)
            .take(count)
            .map(|slot| &slot.name);
        Series::new(values, count)?
            .with_label(series.label_or("the series"))
            .with_seasons(series.seasons().to_vec())
            .with_names(names)
    }

    pub(crate) fn inputs(&self) -> impl Iterator<Item = &Slot> + Clone {
        self.feedback.iter().chain(&self.drivers)
    }

    pub(crate) fn output_slots(&self) -> &[Slot] {
        if self.targets.is_empty() {
            &self.feedback
        } else {
            &self.targets
        }
    }

    /// The positions of the `wanted` columns in `series`.
    pub(crate) fn locate(
        &self,
        wanted: &[&Slot],
        series: &Series,
        label: &str,
    ) -> Result<Vec<usize>> {
        let by_position = || {
            if series.width() == self.training_width {
                Ok(wanted.iter().map(|slot| slot.position).collect())
            } else if series.width() == wanted.len() {
                let mut positions = Vec::from_iter(wanted.iter().map(|slot| slot.position));
                positions.sort_unstable();
                let rank = |slot: &&Slot| positions.partition_point(|&own| own < slot.position);
                Ok(wanted.iter().map(rank).collect())
            } else {
                Err(Error::Width {
                    series: label.into(),
                    expected: wanted.len(),
                    found: series.width(),
                })
            }
        };
        let Some(names) = series.given_names() else {
            return by_position();
        };
        // A column that is where it was needs no search, and may share its name.
        let by_name = wanted.iter().map(|slot| match names.get(slot.position) {
            Some(name) if *name == slot.name => Ok(slot.position),
            _ => Column::Name(slot.name.clone()).find(names, label),
        });
        match by_name.collect::<Result<_>>() {
            Err(_) if !self.has_names => by_position(),
            found => found,
        }
    }
}
