//! Format version 3, which this release writes, and the step from version 2. It says how each
//! readout was trained, so that nothing a model does depends on its options or its report.

use std::collections::BTreeMap;

use resdag_core::Parameters;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::v1::{self, Layouts, Options, Report};
use super::v2::{self, Encoding, Kind, Node};
use super::v2_equations;
use crate::plan::{Learn, Precision};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Description {
    pub config: Options,
    pub encoding: Encoding,
    /// Whether the bounds keep a column that was never negative so.
    #[serde(default)]
    pub keeps_sign: bool,
    pub precision: Precision,
    /// The rows after which the model's own predictions fill gaps.
    pub washout: usize,
    pub nodes: Vec<Node>,
    /// The one node of a direct model, which has no others.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub direct: Option<Direct>,
    /// The cells of a bank, which is then a node before all the others.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub bank: Vec<Scale>,
    /// The factor from a classifier's scores to log probabilities.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sharpness: Option<f64>,
    /// The training of each readout, by the node's name. That of a field's patch is under
    /// `FIELD.NODE`.
    pub training: BTreeMap<String, Training>,
    pub arrays: Layouts,
    pub report: Report,
    pub warnings: Vec<Warning>,
}

/// The description of a running stream, whose model is among its tensors.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Stream {
    pub learning: Option<Parameters>,
    /// The checksum of the model that the stream first began with.
    pub origin: u32,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Direct {
    pub seasons: Vec<usize>,
    pub keeps_sign: bool,
    pub taps: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub own_horizon: Option<usize>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Scale {
    pub cell: Kind,
    pub dilation: usize,
    pub reads_changes: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Training {
    pub learn: Learn,
    pub intercept: bool,
    pub washout: usize,
    pub noise: Option<Noise>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub state_noise: Option<Noise>,
    pub trainer: Trainer,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Noise {
    pub deviation: f64,
    pub seed: u64,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub(super) enum Trainer {
    Ridge {
        penalty: f64,
        keeps_accumulator: bool,
    },
    Rls {
        forgetting: f64,
        delta: f64,
    },
    Force {
        forgetting: f64,
        delta: f64,
    },
    Lms {
        learning_rate: f64,
    },
    Smoothing {
        memory: usize,
    },
    Sparse,
    Supplied,
    LastValue,
    LastSeason {
        period: usize,
    },
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Warning {
    MisreadEquation {
        written: String,
        computed: String,
    },
    #[serde(untagged)]
    OfVersion1(v1::Warning),
}

impl From<v2::Description> for Description {
    fn from(mut old: v2::Description) -> Self {
        name_baselines(&mut old.config, &mut old.report);
        let mut training = BTreeMap::new();
        add_training(&old.nodes, "", &old, &mut training);
        let mut warnings = Vec::new();
        for (written, computed) in v2_equations::spell_out(&mut old.nodes) {
            warnings.push(Warning::MisreadEquation { written, computed });
        }
        warnings.extend(old.warnings.into_iter().map(Warning::OfVersion1));
        Self {
            config: old.config,
            encoding: old.encoding,
            keeps_sign: false,
            precision: old.precision,
            washout: old.report.washout,
            nodes: old.nodes,
            direct: None,
            bank: Vec::new(),
            sharpness: None,
            training,
            arrays: old.arrays,
            report: old.report,
            warnings,
        }
    }
}

/// Version 2 wrote the last value as a model of increments, without an intercept, under this
/// penalty.
const LAST_VALUE_PENALTY: f64 = 1e300;

/// Rewrites options that describe the last value in version 2's way.
fn name_baseline(options: &mut Options) {
    /// The options that a baseline still takes.
    const KEPT: [&str; 10] = [
        "horizon",
        "columns",
        "drivers",
        "series_column",
        "label_column",
        "scaler",
        "precision",
        "driver_lead",
        "bounded",
        "pad_history",
    ];
    let says = |name: &str, value: Value| options.get(name) == Some(&value);
    let has_no_change =
        says("ridge", LAST_VALUE_PENALTY.into()) && says("no_intercept", true.into());
    let is_last_value =
        has_no_change && says("learn", "increment".into()) && says("cell", "ngrc".into());
    if is_last_value {
        options.retain(|name, _| KEPT.contains(&name.as_str()));
        options.insert("baseline".into(), "last-value".into());
    }
}

/// Does [`name_baseline`] for a model, its members and the models that were tried for it.
fn name_baselines(options: &mut Options, report: &mut Report) {
    name_baseline(options);
    if report.ridge == LAST_VALUE_PENALTY {
        report.ridge = 0.0;
    }
    for trial in report
        .selection
        .iter_mut()
        .flat_map(|selection| &mut selection.trials)
    {
        name_baseline(&mut trial.config);
    }
    let members = options
        .get_mut("members")
        .and_then(Value::as_array_mut)
        .into_iter()
        .flatten();
    for (member, report) in members
        .filter_map(Value::as_object_mut)
        .zip(&mut report.members)
    {
        name_baselines(member, report);
    }
}

/// Works out the training of the readouts among these nodes, which version 2 left to their names.
fn add_training(
    nodes: &[Node],
    prefix: &str,
    model: &v2::Description,
    all: &mut BTreeMap<String, Training>,
) {
    for node in nodes {
        let name = format!("{prefix}{}", node.name);
        match &node.kind {
            Kind::Field { nodes, .. } => add_training(nodes, &format!("{name}."), model, all),
            Kind::Readout => {
                let completes_it = |other: &Node| {
                    matches!(other.kind, Kind::Add) && other.inputs.first() == Some(&node.name)
                };
                let learn = if nodes.iter().any(completes_it) {
                    Learn::Increment
                } else {
                    Learn::Value
                };
                all.insert(name, training_of(&node.name, learn, model));
            }
            _ => {}
        }
    }
}

/// The options and the report of the member whose nodes are named like this one: `member1.NAME` and
/// so on.
fn member_of<'a>(node: &str, model: &'a v2::Description) -> Option<(&'a Options, &'a Report)> {
    let number: usize = node
        .strip_prefix("member")?
        .split_once('.')?
        .0
        .parse()
        .ok()?;
    let index = number.checked_sub(1)?;
    let options = model.config.get("members")?.get(index)?.as_object()?;
    Some((options, model.report.members.get(index)?))
}

fn training_of(node: &str, learn: Learn, model: &v2::Description) -> Training {
    let (options, report) = member_of(node, model).unwrap_or((&model.config, &model.report));
    let own_name = node.rsplit('.').next();
    let mut listed = options
        .get("nodes")
        .and_then(Value::as_array)
        .into_iter()
        .flatten();
    let own = listed.find(|listed| listed["name"].as_str() == own_name);
    let option = |name: &str| own.and_then(|own| own.get(name)).or(options.get(name));
    let number = |name: &str, default: f64| option(name).and_then(Value::as_f64).unwrap_or(default);
    let is_on = |name: &str| option(name).and_then(Value::as_bool).unwrap_or(false);

    let forgetting = number("forgetting", 1.0);
    let delta = number("delta", 0.01);
    let trainer = match option("learning").and_then(Value::as_str) {
        _ if option("baseline").is_some() => Trainer::LastValue,
        Some("rls") => Trainer::Rls { forgetting, delta },
        Some("force") => Trainer::Force { forgetting, delta },
        Some("lms") => Trainer::Lms {
            learning_rate: number("learning_rate", 0.0),
        },
        _ => Trainer::Ridge {
            penalty: number("ridge", report.ridge),
            keeps_accumulator: is_on("keep_accumulator"),
        },
    };
    let deviation = number("training_noise", 0.0);
    let seed = option("seed").and_then(Value::as_u64).unwrap_or(0);
    Training {
        learn,
        intercept: !is_on("no_intercept"),
        washout: report.washout,
        noise: (deviation > 0.0).then_some(Noise { deviation, seed }),
        state_noise: None,
        trainer,
    }
}
