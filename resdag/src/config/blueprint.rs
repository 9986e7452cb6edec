//! Checks a model's options, and fills in their defaults. Those of the reservoirs are in `cells.rs`.

use super::draft::{self, Draft, Role};
use super::wiring::{Wired, wire};
use super::{Config, Learn, Learning, Ridge, cells};
use crate::encoding::Encoding;
use crate::graph::NodeKind;
use crate::{Error, Result};

const DEFAULT_WASHOUT: usize = 100;
const MOST_NODES: usize = 1_000;

/// The options of rows in time, which whole sequences do not have.
const STEPWISE: &[&str] = &[
    "washout",
    "learn",
    "horizon",
    "training_noise",
    "bounded",
    "pad_history",
    "learning",
    "keep_accumulator",
    "ensemble",
    "combine",
    "ensemble_feedback",
    "members",
];
const PRESET: &[&str] = &[
    "cell",
    "layers",
    "readout_input",
    "equations",
    "physical_model",
    "pooling",
];

/// What the options are for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    Fit,
    /// One output for each whole series.
    Sequences,
    /// The model of a field's patch.
    Field,
    States,
}

/// Checked options, and the graph that they describe.
pub(crate) struct Blueprint {
    /// The options with their defaults filled in, but for those that depend on the data.
    pub config: Config,
    drafts: Vec<Draft>,
}

/// Fails if any of `options` is set.
pub(crate) fn refuse(
    config: &Config,
    options: &[&str],
    reason: impl std::fmt::Display,
) -> Result<()> {
    match config.given().find(|option| options.contains(option)) {
        Some(option) => Err(Error::Inapplicable {
            option,
            reason: reason.to_string(),
        }),
        None => Ok(()),
    }
}

fn refuse_inapplicable(given: &Config, purpose: Purpose) -> Result<()> {
    let is_empty = |columns: &Option<Vec<_>>| columns.as_ref().is_none_or(Vec::is_empty);
    if purpose != Purpose::Field {
        refuse(given, &["patch"], "here")?;
        refuse(
            given,
            &["grid", "halo", "boundary", "readouts"],
            "without patch",
        )?;
    }
    match purpose {
        Purpose::Fit | Purpose::Field => refuse(
            given,
            &["pooling"],
            "to rows in time, only to labelled sequences",
        )?,
        Purpose::Sequences => refuse(
            given,
            &[STEPWISE, &["targets", "driver_lead"]].concat(),
            "to whole sequences",
        )?,
        Purpose::States => {
            let options = [
                STEPWISE,
                &["ridge", "readout_input", "no_intercept", "pooling"],
            ]
            .concat();
            refuse(
                given,
                &options,
                "to a reservoir's states, which need no readout",
            )?;
        }
    }
    if is_empty(&given.drivers) && given.driver_lead > Some(0) {
        refuse(given, &["driver_lead"], "without drivers")?;
    }
    if !is_empty(&given.targets) {
        let reason = "with targets, which are estimated in the same row and not forecast";
        refuse(given, &["horizon", "bounded", "pad_history"], reason)?;
        refuse(
            given,
            if given.learn == Some(Learn::Increment) {
                &["learn"]
            } else {
                &[]
            },
            reason,
        )?;
        refuse(
            given,
            if given.driver_lead > Some(0) {
                &["driver_lead"]
            } else {
                &[]
            },
            reason,
        )?;
    }
    if given.learns_online() {
        let options = ["ridge", "keep_accumulator", "training_noise"];
        [given]
            .into_iter()
            .chain(given.nodes.iter().flatten().map(|node| &node.options))
            .try_for_each(|config| refuse(config, &options, "to online learning"))?;
    }
    Ok(())
}

impl Blueprint {
    pub(crate) fn new(given: &Config, purpose: Purpose) -> Result<Self> {
        refuse_inapplicable(given, purpose)?;
        let mut config = given.clone();
        if !config.learns_online() {
            config.ridge.get_or_insert_default();
        }
        resdag_core::Error::check_positive("horizon", config.horizon.unwrap_or(1))?;
        resdag_core::Error::check_non_negative(
            "training_noise",
            config.training_noise.unwrap_or(0.0),
        )?;
        config.seed.get_or_insert(0);
        config.scaler.get_or_insert_default();
        config.precision.get_or_insert_default();
        if purpose != Purpose::Sequences {
            config.learn.get_or_insert_default();
        } else if config.nodes.is_none() {
            config.pooling.get_or_insert_default();
        }

        let mut used = config
            .learning
            .map_or(&[][..], Learning::parameters)
            .to_vec();
        let drafts = match &mut config.nodes {
            None => draft::of_preset(&mut config, &mut used)?,
            Some(nodes) if (1..=MOST_NODES).contains(&nodes.len()) => {
                refuse(
                    given,
                    &[PRESET, &cells::options()].concat(),
                    "beside nodes; set it on a node",
                )?;
                nodes
                    .iter_mut()
                    .map(|node| draft::of_node(node).map_err(|error| error.in_node(&node.name)))
                    .collect::<Result<_>>()?
            }
            Some(nodes) => {
                return Err(Error::invalid(
                    "the number of nodes",
                    nodes.len(),
                    format!("use 1 to {MOST_NODES}"),
                ));
            }
        };
        config.settle_parameters(&used)?;
        for options in drafts.iter().map(|draft| &draft.options).chain([&config]) {
            if let Some(Ridge::Fixed(alpha)) = options.ridge {
                resdag_core::Error::check_non_negative("ridge", alpha)?;
            }
        }
        if purpose != Purpose::States
            && !drafts
                .iter()
                .any(|draft| matches!(draft.role, Role::Readout))
        {
            return Err(Error::invalid(
                "the graph",
                "without a readout",
                "add one to fit it, or ask for its states",
            ));
        }
        Ok(Self { config, drafts })
    }

    pub(crate) fn wire(&self, encoding: &Encoding) -> Result<Vec<Wired>> {
        wire(&self.drafts, &self.config, encoding)
    }

    /// The width of the widest readout's input.
    pub(crate) fn features(&self, encoding: &Encoding) -> Result<usize> {
        let readouts = self
            .wire(encoding)?
            .into_iter()
            .filter(|wired| wired.spec.kind == NodeKind::Readout);
        Ok(readouts.map(|readout| readout.widths[0]).max().unwrap_or(0))
    }

    /// The washout when the shortest series has this many rows.
    pub(crate) fn washout(&self, shortest: usize) -> usize {
        let (mut taps, mut settling) = (0usize, 0);
        for Draft { role, .. } in &self.drafts {
            match role {
                Role::Ready(NodeKind::Ngrc(spec)) => taps = taps.saturating_add(spec.warm_up()),
                Role::Ready(kind) if kind.is_reservoir() => {
                    settling = DEFAULT_WASHOUT.min(shortest / 5)
                }
                Role::Delay => taps = taps.saturating_add(1),
                _ => {}
            }
        }
        self.config.washout.unwrap_or(taps.max(settling))
    }
}
