//! Turns a [`Config`] into a [`Plan`], taking each option that it uses and refusing the rest.

mod bank;
mod cell;
mod direct;
mod field;
mod graph;
mod nodes;
mod preset;
mod scaler;
#[cfg(test)]
mod tests;

use resdag_core::cell::CellKind;

use super::unread::Unread;
use super::{Config, Learning, Pooling};
use crate::base::{Error, Result, Series, label_among};
use crate::data::{
    Column, ColumnChoice, Columns, DataPlan, Encoding, ScalerKind, SequenceOutput, Slot, Task,
};
use crate::plan::{Body, EnsemblePlan, Plan, Precision};
use graph::{GraphContext, GraphUse};

const MOST_MEMBERS: usize = 1_000;

pub(super) fn check_member_count(count: usize) -> Result<()> {
    if (1..=MOST_MEMBERS).contains(&count) {
        return Ok(());
    }
    let cure = format!("use 1 to {MOST_MEMBERS} members");
    Err(Error::invalid("ensemble", count, cure))
}

/// What the options are for.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Goal {
    /// A model of rows in time, which forecasts them or estimates targets among their columns.
    Rows,
    /// A model that gives each whole series the targets of these names.
    Sequences {
        output: SequenceOutput,
        targets: Vec<String>,
    },
    /// A reservoir whose states are wanted, without any fit.
    States,
}

/// What the resolver needs to know of the data.
#[derive(Clone)]
pub(crate) struct Outline {
    /// The first series, without its rows.
    header: Series,
    /// What messages call that series.
    label: String,
    /// The length of the shortest series.
    pub shortest: usize,
    /// The median length of the series, without the empty rows at their ends.
    median: usize,
}

fn unpadded_length(series: &Series) -> usize {
    let is_empty = |row: &&[f64]| row.iter().all(|value| value.is_nan());
    let leading = series.rows().take_while(is_empty).count();
    let trailing = series.rows().rev().take_while(is_empty).count();
    series.len().saturating_sub(leading + trailing)
}

impl Outline {
    pub(crate) fn of(series: &[Series]) -> Result<Self> {
        resdag_core::Error::check_positive("the number of series", series.len())?;
        let mut lengths = Vec::from_iter(series.iter().map(unpadded_length));
        Ok(Self {
            median: *lengths.select_nth_unstable(series.len() / 2).1,
            header: series[0].slice(..0),
            label: label_among(series, 0),
            shortest: series.iter().map(Series::len).min().unwrap_or(0),
        })
    }
}

/// A plan, and options that describe it with their defaults filled in.
#[derive(Clone)]
pub(crate) struct Resolved {
    pub plan: Plan,
    pub config: Config,
}

impl Config {
    /// The plan of the one model that these options describe. Without a `cell`, that is an ESN.
    pub(crate) fn resolve(&self, goal: &Goal, outline: &Outline) -> Result<Resolved> {
        let mut options = Unread::new(self)?;
        if *goal == Goal::Rows && self.direct == Some(true) {
            return direct::resolve(options, outline);
        }
        options.direct().only_default();
        let is_field = *goal == Goal::Rows && options.patch().is_given();
        if self.learning == Some(Learning::Sparse) && *goal == Goal::Rows && !is_field {
            options.suggest(self.for_sparse_terms(outline)?);
        }
        let data = take_data_plan(&mut options, goal, is_field, outline)?;
        let precision = match self.pooling {
            Some(Pooling::Shares) => options.precision().take_or(Precision::F32),
            _ => options.precision().take_or_default(),
        };
        let usage = match goal {
            Goal::Rows => GraphUse::Rows,
            Goal::Sequences { .. } => GraphUse::Sequences,
            Goal::States => GraphUse::States,
        };
        let context = GraphContext {
            usage,
            columns: &data.columns,
            shortest: outline.shortest,
            median: outline.median,
            has_row_weights: data.weight_column.is_some(),
        };
        let is_ensemble = options.members().is_given() || options.ensemble().is_given();
        let (body, config) = if is_field {
            field::resolve(options, context)?
        } else if is_ensemble && usage == GraphUse::Rows {
            resolve_ensemble(options, context)?
        } else {
            let (graph, config) = graph::resolve(options, context, None)?;
            (Body::Graph(graph), config)
        };
        Ok(Resolved {
            plan: Plan {
                data,
                precision,
                body,
            },
            config,
        })
    }

    /// The defaults of sparse learning. An offset would turn one term of a law into many, so an
    /// NG-RC reads the data as it is.
    fn for_sparse_terms(&self, outline: &Outline) -> Result<Self> {
        const MOST_INPUTS_FOR_CUBES: usize = 10;
        let unscaled = Self {
            scaler: Some(ScalerKind::None),
            ..Self::default()
        };
        let names_cells = self.nodes.is_some() || self.members.is_some() || self.has_weights();
        let inputs = self
            .data_plan(&Goal::Rows, outline)?
            .columns
            .widths()
            .total();
        Ok(match self.cell {
            Some(CellKind::Ngrc) => unscaled,
            None if !names_cells => Self {
                cell: Some(CellKind::Ngrc),
                // A column that is seen alone needs a second tap for what is not seen.
                delays: Some(if inputs == 1 { 2 } else { 1 }),
                degree: Some(if inputs <= MOST_INPUTS_FOR_CUBES {
                    3
                } else {
                    2
                }),
                cumulative: Some(true),
                no_constant: Some(true),
                ..unscaled
            },
            _ => Self::default(),
        })
    }

    /// How any model with these options would read the data.
    pub(super) fn data_plan(&self, goal: &Goal, outline: &Outline) -> Result<DataPlan> {
        take_data_plan(&mut Unread::new(self)?, goal, false, outline)
    }

    /// The columns that a model would have if it were fitted to these series.
    ///
    /// # Errors
    /// If the series lack a column that the options name, or one has several roles.
    pub fn columns_in(&self, series: &[Series]) -> Result<Columns> {
        take_columns(
            &mut Unread::new(self)?,
            &Goal::Rows,
            false,
            &Outline::of(series)?,
        )
    }
}

fn take_columns(
    options: &mut Unread,
    goal: &Goal,
    is_field: bool,
    outline: &Outline,
) -> Result<Columns> {
    let has_drivers = !is_field;
    let has_target_columns = !is_field && !matches!(goal, Goal::Sequences { .. });
    let choice = ColumnChoice {
        feedback: options.columns().take(),
        drivers: has_drivers
            .then(|| options.drivers().take())
            .flatten()
            .unwrap_or_default(),
        targets: has_target_columns
            .then(|| options.targets().take())
            .flatten()
            .unwrap_or_default(),
        weight: options.given.weight_column.clone(),
    };
    let mut columns = Columns::select(&choice, &outline.header, &outline.label)?;
    if let Goal::Sequences { targets, .. } = goal {
        columns.append_targets(targets.clone());
    }
    take_reading(options);
    Ok(columns)
}

/// These options have done their work by the time that a table is a series. The model keeps them.
fn take_reading(options: &mut Unread) {
    options.series_column().take();
    options.label_column().take();
    options.row_labels().take();
    options.time_column().take();
    options.time_zone().take();
    options.resample().take();
    options.missing().take();
    options.delimiter().take();
    options.decimal().take();
    options.date_order().take();
    options.sheet().take();
}

fn take_data_plan(
    options: &mut Unread,
    goal: &Goal,
    is_field: bool,
    outline: &Outline,
) -> Result<DataPlan> {
    let columns = take_columns(options, goal, is_field, outline)?;
    let can_lead = !columns.drivers.is_empty() && !columns.is_open_loop();
    let driver_lead = if can_lead {
        options.driver_lead().take_or_off()
    } else {
        options.driver_lead().only_default()
    };
    Encoding::check_driver_lead(driver_lead)?;
    if let Goal::Sequences {
        output: SequenceOutput::Classes,
        ..
    } = goal
    {
        // The weights reach the fit with the labels.
        options.class_weight().take();
    }
    let task = match goal {
        &Goal::Sequences { output, .. } => Task::Sequences(output),
        _ if columns.is_open_loop() => Task::Estimate,
        _ => {
            let has_limits = *goal == Goal::Rows && !is_field;
            Task::Forecast {
                driver_lead,
                is_bounded: has_limits && options.bounded().take_or_off(),
                pads_history: has_limits && options.pad_history().take_or_off(),
            }
        }
    };
    let is_plain = !is_field && !matches!(goal, Goal::Sequences { .. });
    let weight_column = (is_plain && *goal == Goal::Rows).then(|| options.weight_column().take());
    let find = |column: Column| Slot::find(&column, &outline.header, &outline.label);
    let supplied_scaler = match is_plain {
        true => scaler::take_supplied(options, &columns, goal)?,
        false => Vec::new(),
    };
    Ok(DataPlan {
        weight_column: weight_column.flatten().map(find).transpose()?,
        scaler: scaler::take_kind(options, &supplied_scaler)?,
        supplied_scaler,
        columns,
        shares_scaling: is_field,
        task,
    })
}

/// Resolves each member on its own options, over those that the ensemble as a whole has not taken.
fn resolve_ensemble(mut options: Unread, context: GraphContext<'_>) -> Result<(Body, Config)> {
    let listed = options.members().take();
    let count = match &listed {
        Some(members) => members.len(),
        None => options.ensemble().consume().unwrap_or(0),
    };
    check_member_count(count)?;
    let first_seed = options.seed().consume().unwrap_or_default();
    let mut plan = EnsemblePlan {
        members: Vec::new(),
        combine: options.combine().take_or_default(),
        feedback: options.ensemble_feedback().take_or_default(),
    };
    let inherited = options.pass_on();
    let mut overridden_by_all = Vec::from_iter(inherited.given());
    let members = listed.unwrap_or_else(|| vec![Config::default(); count]);
    let mut settled_members = Vec::new();
    for (member, index) in members.iter().zip(0..) {
        let mut own = Unread::new(member)?;
        overridden_by_all.retain(|name| own.given.given().any(|given| given == *name));
        own.suggest(inherited.clone());
        let (graph, settled) = graph::resolve(own, context, Some(first_seed.wrapping_add(index)))?;
        plan.members.push(graph);
        settled_members.push(settled);
    }
    if let Some(name) = overridden_by_all.first() {
        let reason = "to an ensemble whose members all set it themselves";
        return Err(Error::inapplicable(name, reason));
    }
    let config = Config {
        members: Some(settled_members),
        ..options.finish("an ensemble")?
    };
    Ok((Body::Ensemble(plan), config))
}
