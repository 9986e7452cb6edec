//! A model's nodes as its options describe them, before the data's columns are known.

use resdag_core::Parameter;

use super::cells::{self, INTERLAYER_SCALING};
use super::{Config, Node, Pooling, ReadoutInput, refuse};
use crate::graph::{DRIVER, EQUATION_STEP, FEEDBACK, NodeKind};
use crate::{CellKind, Combine, EnsembleFeedback, Error, InputWeights, Result, Transform};

const MOST_LAYERS: usize = 1_000;
/// A hybrid's units each see one input, and only weakly (Pathak et al. 2018, Chaos).
const HYBRID_INPUT_SCALING: f64 = 0.1;
const READOUT_OPTIONS: [&str; 4] = ["columns", "ridge", "learn", "no_intercept"];

pub(super) struct Draft {
    pub name: String,
    pub inputs: Vec<String>,
    pub role: Role,
    pub options: Config,
}

pub(super) enum Role {
    Ready(NodeKind),
    /// Entries of its inputs, or without inputs, columns of the data.
    Select,
    Delay,
    Physics,
    Readout,
}

impl Draft {
    fn new(name: &str, inputs: &[impl AsRef<str>], role: Role, options: Config) -> Self {
        Self {
            name: name.into(),
            inputs: inputs.iter().map(|input| input.as_ref().into()).collect(),
            role,
            options,
        }
    }
}

/// The nodes of a standard model: layers of one cell, perhaps beside a physical model, and one readout.
pub(super) fn of_preset(config: &mut Config, used: &mut Vec<Parameter>) -> Result<Vec<Draft>> {
    let (cell, layers) = (
        *config.cell.get_or_insert_default(),
        config.layers.unwrap_or(1),
    );
    let is_hybrid = config.equations.is_some() || config.physical_model.is_some();
    if cell == CellKind::Ngrc {
        refuse(
            config,
            &["readout_input", "layers"],
            "to an NG-RC, which has no weights; choose the cell esn",
        )?;
    } else if is_hybrid && config.weights.is_none() && cell != CellKind::Legendre {
        config.input_weights.get_or_insert(InputWeights::Block);
        config.input_scaling.get_or_insert(HYBRID_INPUT_SCALING);
    }
    if !(1..=MOST_LAYERS).contains(&layers) {
        return Err(Error::invalid(
            "layers",
            layers,
            format!("use 1 to {MOST_LAYERS}"),
        ));
    }
    refuse(
        config,
        if layers > 1 { &["weights"] } else { &[] },
        "to several layers",
    )?;

    let (mut drafts, mut features) = (Vec::new(), Vec::<String>::new());
    let mut inputs = vec![FEEDBACK.to_owned(), DRIVER.to_owned()];
    if is_hybrid {
        used.push(EQUATION_STEP);
        drafts.push(Draft::new(
            "physics",
            &inputs,
            Role::Physics,
            config.clone(),
        ));
        inputs.insert(1, "physics".into());
    }
    let mut kind = cells::node_kind(cell, config, used)?;
    for layer in 1..=layers {
        let name = if layers > 1 {
            format!("layer{layer}")
        } else {
            "reservoir".into()
        };
        if layer == 2 && config.input_scaling.is_some() {
            used.push(INTERLAYER_SCALING);
            let input_scaling = Some(config.parameters.get(&INTERLAYER_SCALING)?);
            kind = cells::node_kind(
                cell,
                &mut Config {
                    input_scaling,
                    ..config.clone()
                },
                used,
            )?;
        }
        drafts.push(Draft::new(
            &name,
            &inputs,
            Role::Ready(kind.clone()),
            config.clone(),
        ));
        inputs = vec![name.clone()];
        features.push(name);
    }

    let is_plain = layers == 1 && !is_hybrid && config.pooling.is_none();
    let default = if is_plain {
        ReadoutInput::InputState
    } else {
        ReadoutInput::State
    };
    let readout_input = if cell == CellKind::Ngrc {
        ReadoutInput::State
    } else {
        *config.readout_input.get_or_insert(default)
    };
    let mut through = |name: &str, kind: NodeKind, features: &[String]| {
        drafts.push(Draft::new(
            name,
            features,
            Role::Ready(kind),
            Config::default(),
        ));
        vec![name.to_owned()]
    };
    if readout_input == ReadoutInput::Ott {
        features = through("squared", NodeKind::SquareEven, &features);
    } else if readout_input == ReadoutInput::Power {
        used.extend(Transform::Power.parameters());
        let parameters = config.parameters.settled(Transform::Power.parameters())?;
        features = through(
            "powered",
            NodeKind::Transform {
                transform: Transform::Power,
                parameters,
            },
            &features,
        );
    }
    if readout_input != ReadoutInput::State {
        // A patch's halo is as much a part of the field as the patch.
        features.splice(
            0..0,
            [FEEDBACK, DRIVER]
                .into_iter()
                .take(1 + usize::from(config.patch.is_some()))
                .map(Into::into),
        );
    }
    features.extend(is_hybrid.then(|| "physics".into()));
    match config.pooling {
        Some(Pooling::Mean) => features = through("mean", NodeKind::RunningMean, &features),
        Some(Pooling::Both) => {
            features.extend(through("mean", NodeKind::RunningMean, &features.clone()))
        }
        Some(Pooling::Last) | None => {}
    }
    drafts.push(Draft::new(
        "readout",
        &features,
        Role::Readout,
        Config::default(),
    ));
    Ok(drafts)
}

/// The user's node, whose defaults it fills in.
pub(super) fn of_node(
    Node {
        name,
        kind,
        inputs,
        options,
        custom,
    }: &mut Node,
) -> Result<Draft> {
    let mut used = Vec::new();
    let (role, allowed) = match (
        kind.as_str(),
        kind.parse::<CellKind>(),
        kind.parse::<Transform>(),
        kind.parse::<Combine>(),
    ) {
        (_, Ok(cell), ..) => (
            Role::Ready(cells::node_kind(cell, options, &mut used)?),
            [cells::options(), vec!["seed"]].concat(),
        ),
        (_, _, Ok(transform), _) => {
            used.extend(transform.parameters());
            (
                Role::Ready(NodeKind::Transform {
                    transform,
                    parameters: options.parameters.settled(&used)?,
                }),
                Vec::new(),
            )
        }
        (.., Ok(combine)) => (
            Role::Ready(NodeKind::Combine {
                combine,
                feedback: EnsembleFeedback::Joint,
            }),
            Vec::new(),
        ),
        ("running-mean", ..) => (Role::Ready(NodeKind::RunningMean), Vec::new()),
        ("input" | "select", ..) => (Role::Select, vec!["columns"]),
        ("delay", ..) => (Role::Delay, Vec::new()),
        ("readout", ..) => (Role::Readout, READOUT_OPTIONS.to_vec()),
        ("physics", ..) => {
            used.push(EQUATION_STEP);
            (Role::Physics, vec!["equations", "physical_model"])
        }
        _ => match custom {
            Some(cell) => (Role::Ready(NodeKind::Custom(cell.clone())), Vec::new()),
            None => {
                let kinds = [
                    <CellKind as strum::VariantNames>::VARIANTS,
                    <Transform as strum::VariantNames>::VARIANTS,
                ]
                .concat()
                .join(", ");
                let cure = format!(
                    "use one of {kinds}, input, select, mean, median, delay, running-mean, physics, readout"
                );
                return Err(Error::invalid("kind", format_args!("{kind:?}"), cure));
            }
        },
    };
    options.settle_parameters(&used)?;
    let is_own =
        |option: &&str| allowed.contains(option) || options.parameters.0.contains_key(*option);
    refuse(
        options,
        &Vec::from_iter(options.given().filter(|option| !is_own(option))),
        format_args!("to a node of kind {kind}"),
    )?;

    let reads_the_data =
        matches!(&role, Role::Ready(kind) if kind.is_reservoir()) && inputs.is_empty();
    let (needed, cure) = match role {
        Role::Physics => (0..1, "leave them out, since it reads the data"),
        Role::Select if kind == "input" => (0..1, "leave them out, and give columns"),
        Role::Delay => (1..2, "name the one node to delay"),
        _ => (
            usize::from(!reads_the_data)..usize::MAX,
            "name the nodes that it reads",
        ),
    };
    if !needed.contains(&inputs.len()) {
        return Err(Error::invalid("inputs", format_args!("{inputs:?}"), cure));
    }
    let draft = |inputs: &[&str], role| Draft::new(name, inputs, role, options.clone());
    Ok(match reads_the_data || matches!(role, Role::Physics) {
        true => draft(&[FEEDBACK, DRIVER], role),
        false => draft(&Vec::from_iter(inputs.iter().map(String::as_str)), role),
    })
}
