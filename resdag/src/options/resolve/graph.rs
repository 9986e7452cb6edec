//! Resolves one graph: how its readouts are trained, its nodes, and its washout.

use resdag_core::cell::{CellKind, CellSpec, CommonSpec};
use resdag_core::{Arrays, Parameters};

use super::{nodes, preset};
use crate::base::{Error, Result};
use crate::data::Columns;
use crate::options::info::refusal;
use crate::options::parameters::PERIOD;
use crate::options::unread::Unread;
use crate::options::{BaselineKind, Config, Learning};
use crate::plan::{
    Baseline, DELTA, DRIVER, FEEDBACK, FORGETTING, GraphPlan, LEARNING_RATE, Learn, NodeKind,
    NodePlan, Noise, OnlineRule, ReadoutPlan, Ridge, Trainer, check_window, wire,
};

/// The washout of a graph with a recurrent cell, unless that is more than one row in
/// `LEAST_ROWS_PER_WASHOUT_ROW`.
const USUAL_WASHOUT: usize = 100;
const LEAST_ROWS_PER_WASHOUT_ROW: usize = 5;

/// What a graph is used for, which decides the options that it takes.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum GraphUse {
    /// The graph is fitted to rows in time.
    Rows,
    /// The graph is fitted to rows in time, as one patch of a field.
    Patch,
    /// The graph is fitted to one row of targets for each series.
    Sequences,
    /// The graph is only run, and its readouts stay at zero.
    States,
}

impl GraphUse {
    fn is_fitted_to_rows(self) -> bool {
        matches!(self, Self::Rows | Self::Patch)
    }
}

/// What a graph is resolved for.
#[derive(Clone, Copy)]
pub(super) struct GraphContext<'a> {
    pub usage: GraphUse,
    pub columns: &'a Columns,
    /// The length of the shortest series.
    pub shortest: usize,
    /// The median length of the series.
    pub median: usize,
    pub has_row_weights: bool,
}

/// What the nodes of one graph get from the model's options, unless they have their own.
pub(super) struct NodeDefaults<'a> {
    pub context: GraphContext<'a>,
    pub seed: u64,
    /// A readout of all the outputs. Its washout is not settled yet.
    pub readout: ReadoutPlan,
}

/// The graph's plan and its settled options. `member_seed` is the default seed of a member of an
/// ensemble.
pub(super) fn resolve(
    mut options: Unread,
    context: GraphContext<'_>,
    member_seed: Option<u64>,
) -> Result<(GraphPlan, Config)> {
    let forecasts = context.usage.is_fitted_to_rows() && !context.columns.is_open_loop();
    let horizon = forecasts.then(|| options.horizon().take()).flatten();
    resdag_core::Error::check_positive("horizon", horizon.unwrap_or(1))?;
    let can_be_baseline = forecasts && context.usage == GraphUse::Rows;
    let baseline = can_be_baseline.then(|| options.baseline().take()).flatten();
    let has_named_nodes =
        baseline.is_none() && context.usage != GraphUse::Patch && options.nodes().is_given();

    let mut listed = match baseline {
        Some(kind) => take_baseline(&mut options, kind, context.columns)?,
        None => {
            let seed = match member_seed {
                Some(seed) => options.seed().take_or(seed),
                None => options.seed().take_or_default(),
            };
            let defaults = NodeDefaults {
                context,
                seed,
                readout: take_readout(&mut options, context, seed)?,
            };
            let mut listed = if has_named_nodes {
                nodes::take(&mut options, &defaults)?
            } else {
                preset::take(&mut options, &defaults)?
            };
            take_state_noise(&mut options, &defaults, &mut listed)?;
            listed
        }
    };
    let mut washout = 0;
    if context.usage.is_fitted_to_rows() {
        washout = default_washout(&listed, context.shortest);
        if baseline.is_none() {
            washout = options.washout().take_or(washout);
        }
    }
    let is_alone = !has_named_nodes && member_seed.is_none() && forecasts;
    let finite_memory = finite_memory(&listed).filter(|_| is_alone);
    for node in &mut listed {
        if let NodeKind::Readout(readout) = &mut node.spec.kind {
            readout.washout = washout;
            if let Trainer::Smoothing { memory } = &mut readout.trainer {
                let reason = "as smoothing, except to one model that forecasts: an NG-RC, or an ESN \
                              with spectral_radius 0 and leak_rate 1";
                *memory = finite_memory.ok_or_else(|| Error::inapplicable("learning", reason))?;
                check_window(context.columns.feedback.len(), *memory)?;
            }
        }
    }

    let mut readouts = listed.iter().filter_map(|node| node.spec.kind.as_readout());
    if context.has_row_weights && !readouts.all(|readout| readout.trainer.takes_row_weights()) {
        return Err(refusal(
            "weight_column",
            "a readout that learns in this way",
        ));
    }

    let subject = subject(&options.settled, context, member_seed.is_some());
    let config = options.finish(&subject)?;
    if context.usage != GraphUse::States && !listed.iter().any(|node| node.spec.kind.is_readout()) {
        return Err(Error::invalid(
            "the graph",
            "without a readout",
            "add one to fit it, or ask for its states",
        ));
    }
    let nodes = wire(&listed, context.columns, has_named_nodes)?;
    Ok((
        GraphPlan {
            nodes,
            washout,
            horizon,
            has_named_nodes,
        },
        config,
    ))
}

/// What a refusal calls the graph whose options were settled as these.
fn subject(settled: &Config, context: GraphContext<'_>, is_member: bool) -> String {
    let mut subject = settled.summary();
    if let Some(learning) = settled.learning.filter(|&learning| {
        !matches!(
            learning,
            Learning::Ridge | Learning::Smoothing | Learning::Sparse
        )
    }) {
        subject += &format!(" that learns by {learning}");
    }
    if settled.readout_arrays.is_some() {
        subject += " with a supplied readout";
    }
    match context.usage {
        GraphUse::States => format!("the states of {subject}"),
        GraphUse::Sequences => format!("{subject} for whole sequences"),
        _ if is_member => format!("{subject} as one member of an ensemble"),
        _ if context.columns.is_open_loop() => format!("{subject} with targets"),
        _ => subject,
    }
}

/// The rows before the present one that the nodes read, unless they remember all.
fn finite_memory(listed: &[NodePlan]) -> Option<usize> {
    let mut cells = listed.iter().filter_map(|node| node.spec.kind.as_cell());
    cells.try_fold(0usize, |memory, cell| match cell.as_esn() {
        Some(esn) => {
            let is_static = esn.spectral_radius == Some(0.0) && esn.leak_rate.rates() == [1.0];
            is_static.then_some(memory)
        }
        None => Some(memory.saturating_add(cell.as_ngrc()?.warm_up())),
    })
}

fn default_washout(listed: &[NodePlan], shortest: usize) -> usize {
    let is_smoothed = |node: &NodePlan| {
        node.spec
            .kind
            .as_readout()
            .is_some_and(|own| own.trainer.smoothed_memory().is_some())
    };
    if listed.iter().any(is_smoothed) {
        return finite_memory(listed).unwrap_or(0);
    }
    let mut taps = 0usize;
    let mut settling = 0;
    for kind in listed.iter().map(|node| &node.spec.kind) {
        if let Some(ngrc) = kind.as_cell().and_then(CellSpec::as_ngrc) {
            taps = taps.saturating_add(ngrc.warm_up());
        } else if kind.delayed().is_some() {
            taps = taps.saturating_add(1);
        } else if kind.is_reservoir() {
            settling = USUAL_WASHOUT.min(shortest / LEAST_ROWS_PER_WASHOUT_ROW);
        }
    }
    taps.max(settling)
}

/// A readout of all the outputs that learns values, with an intercept.
fn plain_readout(columns: &Columns, trainer: Trainer) -> ReadoutPlan {
    ReadoutPlan {
        columns: (0..columns.output_slots().len()).collect(),
        learn: Learn::Value,
        has_intercept: true,
        washout: 0,
        noise: None,
        state_noise: None,
        trainer,
        supplied: None,
    }
}

/// The user's readout, if the graph can use one. States do not depend on it.
pub(super) fn take_supplied_readout(options: &mut Unread, usage: GraphUse) -> Option<Arrays> {
    match usage {
        GraphUse::Rows => options.readout_arrays().take(),
        GraphUse::States => {
            options.readout_arrays().consume()?;
            options.learn().consume();
            None
        }
        GraphUse::Patch | GraphUse::Sequences => None,
    }
}

pub(super) fn supplied_readout(readout: ReadoutPlan, arrays: Arrays) -> ReadoutPlan {
    ReadoutPlan {
        trainer: Trainer::Supplied,
        supplied: Some(arrays),
        ..readout
    }
}

/// Gives the readouts any state noise, if the graph has an ESN for it.
fn take_state_noise(
    options: &mut Unread,
    defaults: &NodeDefaults<'_>,
    listed: &mut [NodePlan],
) -> Result<()> {
    let mut cells = listed.iter().filter_map(|node| node.spec.kind.as_cell());
    let can_be_noisy = defaults.context.usage.is_fitted_to_rows()
        && defaults.readout.trainer.penalty().is_some()
        && cells.any(|cell| cell.as_esn().is_some());
    let deviation = match can_be_noisy {
        true => options.state_noise().take_or_off(),
        false => options.state_noise().only_default(),
    };
    resdag_core::Error::check_non_negative("state_noise", deviation)?;
    let seed = defaults.seed;
    for node in listed {
        if let NodeKind::Readout(readout) = &mut node.spec.kind {
            readout.state_noise = (deviation > 0.0).then_some(Noise { deviation, seed });
        }
    }
    Ok(())
}

pub(super) fn ridge_trainer(penalty: Ridge, keeps_accumulator: bool) -> Result<Trainer> {
    if let Ridge::Fixed(alpha) = penalty {
        resdag_core::Error::check_non_negative("ridge", alpha)?;
    }
    Ok(Trainer::Ridge {
        penalty,
        keeps_accumulator,
    })
}

fn take_trainer(options: &mut Unread, usage: GraphUse) -> Result<Trainer> {
    let is_ordinary = usage == GraphUse::Rows;
    let learning = if is_ordinary {
        options.learning().take_or_off()
    } else {
        Learning::Ridge
    };
    match learning {
        Learning::Ridge => {
            let keeps_accumulator = is_ordinary && options.keep_accumulator().take_or_off();
            ridge_trainer(options.ridge().take_or_default(), keeps_accumulator)
        }
        Learning::Rls | Learning::Force => Ok(Trainer::Online(OnlineRule::Rls {
            forgetting: options.take_parameter(FORGETTING)?,
            delta: options.take_parameter(DELTA)?,
            is_free_running: learning == Learning::Force,
        })),
        // The memory is settled once the nodes are known.
        Learning::Smoothing => Ok(Trainer::Smoothing { memory: 0 }),
        Learning::Sparse => Ok(Trainer::Sparse),
        Learning::Lms => Ok(Trainer::Online(OnlineRule::Lms {
            rate: options.take_parameter(LEARNING_RATE)?,
        })),
    }
}

/// The readout that the model's own options describe.
fn take_readout(options: &mut Unread, context: GraphContext<'_>, seed: u64) -> Result<ReadoutPlan> {
    let supplied = match options.nodes().is_given() {
        true => None,
        false => take_supplied_readout(options, context.usage),
    };
    if context.usage == GraphUse::States {
        return Ok(plain_readout(
            context.columns,
            ridge_trainer(Ridge::Auto, false)?,
        ));
    }
    let mut readout = match supplied {
        Some(arrays) => supplied_readout(plain_readout(context.columns, Trainer::Supplied), arrays),
        None => ReadoutPlan {
            has_intercept: !options.no_intercept().take_or_off(),
            ..plain_readout(context.columns, take_trainer(options, context.usage)?)
        },
    };
    readout.learn = if context.columns.is_open_loop() {
        options.learn().only_default()
    } else {
        options.learn().take_or_default()
    };
    if context.usage.is_fitted_to_rows() && readout.trainer.penalty().is_some() {
        let deviation = options.training_noise().take_or_off();
        resdag_core::Error::check_non_negative("training_noise", deviation)?;
        readout.noise = (deviation > 0.0).then_some(Noise { deviation, seed });
    }
    Ok(readout)
}

fn take_baseline(
    options: &mut Unread,
    kind: BaselineKind,
    columns: &Columns,
) -> Result<Vec<NodePlan>> {
    let baseline = match kind {
        BaselineKind::LastValue => Baseline::LastValue,
        BaselineKind::LastSeason => Baseline::LastSeason {
            period: options.take_parameter(PERIOD)? as usize,
        },
    };
    let taps = CellSpec {
        kind: CellKind::Ngrc,
        common: CommonSpec::Taps(baseline.taps()),
        parameters: Parameters::default(),
    };
    let readout = ReadoutPlan {
        learn: baseline.learn(),
        ..plain_readout(columns, Trainer::Baseline(baseline))
    };
    Ok(vec![
        NodePlan::new("reservoir", &[FEEDBACK, DRIVER], NodeKind::Cell(taps)),
        NodePlan::new("readout", &["reservoir"], NodeKind::Readout(readout)),
    ])
}
