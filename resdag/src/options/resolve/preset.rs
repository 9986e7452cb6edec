//! The nodes of a standard model: layers of one cell, perhaps beside a physical model, and one
//! readout.

use resdag_core::Parameters;
use resdag_core::cell::{CellKind, CellSpec, CommonOptions, CommonSpec, InputWeights, NgrcSpec};

use super::bank;
use super::cell::{self, Placement};
use super::graph::{GraphUse, NodeDefaults};
use super::nodes::{take_physics, take_transform};
use crate::base::{Error, Result};
use crate::options::parameters::INTERLAYER_SCALING;
use crate::options::unread::Unread;
use crate::options::{Config, Pooling, ReadoutInput};
use crate::plan::{BANK, DRIVER, FEEDBACK, NodeKind, NodePlan, Transform};

const MOST_LAYERS: usize = 1_000;
/// A hybrid's units each see one input, and only weakly (Pathak et al. 2018, Chaos).
const HYBRID_INPUT_SCALING: f64 = 0.1;
const PHYSICS: &str = "physics";
const TAPS: &str = "taps";
/// Differences of a higher order are rounding or noise.
const LONGEST_EMBEDDING: usize = 16;

/// The nodes so far, and the names of those that the readout is to see.
#[derive(Default)]
struct Features {
    nodes: Vec<NodePlan>,
    names: Vec<String>,
}

impl Features {
    /// Adds a node that reads all the features.
    fn push_reader(&mut self, name: &str, kind: NodeKind) {
        self.nodes.push(NodePlan::new(name, &self.names, kind));
    }

    /// Replaces the features by a node that reads them.
    fn pass_through(&mut self, name: &str, kind: NodeKind) {
        self.push_reader(name, kind);
        self.names = vec![name.into()];
    }

    fn with_readout(mut self, defaults: &NodeDefaults<'_>) -> Vec<NodePlan> {
        self.push_reader("readout", NodeKind::Readout(defaults.readout.clone()));
        self.nodes
    }
}

pub(super) fn take(options: &mut Unread, defaults: &NodeDefaults<'_>) -> Result<Vec<NodePlan>> {
    let usage = defaults.context.usage;
    let kind = options.cell().take_or(CellKind::Esn);
    let pooling = (usage == GraphUse::Sequences).then(|| options.pooling().take_or_default());
    let mut features = Features::default();
    if pooling == Some(Pooling::Shares) {
        features.nodes.push(bank::take(options, kind, defaults)?);
        features.names.push(BANK.into());
        return Ok(features.with_readout(defaults));
    }
    // An NG-RC's features already hold its input, and stacking them would only raise their degree.
    let is_recurrent = !matches!(kind.options().common, CommonOptions::Taps);
    let layers = if is_recurrent {
        options.layers().take_or_off()
    } else {
        1
    };
    let is_hybrid = usage != GraphUse::Patch
        && (options.equations().is_given()
            || options.physical_model().is_given()
            || options.batch_model().is_given());

    let mut inputs = vec![FEEDBACK, DRIVER];
    if is_hybrid {
        let physics = take_physics(options, defaults.context.columns)?;
        features
            .nodes
            .push(NodePlan::new(PHYSICS, &inputs, physics));
        inputs.insert(1, PHYSICS);
        suggest_hybrid_inputs(options, kind);
    }
    let scales_columns = options.column_scaling().is_given();
    let can_embed =
        !scales_columns && kind == CellKind::Esn && usage == GraphUse::Rows && !is_hybrid;
    let embedding = match can_embed && !options.given.has_weights() {
        true => options.embedding().take_or_off(),
        false => 1,
    };
    if embedding != 1 {
        features
            .nodes
            .push(NodePlan::new(TAPS, &inputs, taps(embedding)?));
        inputs = vec![TAPS];
    }
    let placement = Placement {
        usage,
        seed: defaults.seed,
        is_layer: layers > 1,
    };
    add_layers(&mut features, options, kind, placement, layers, &inputs)?;
    if embedding > 1
        && let Some(first) = &mut features.nodes[1].weights
    {
        first.embedding = Some(embedding);
    }

    if is_recurrent && usage != GraphUse::States {
        let is_plain = layers == 1 && !is_hybrid && usage != GraphUse::Sequences;
        let readout_input = if is_plain {
            options.readout_input().take_or_default()
        } else {
            options.readout_input().take_or(ReadoutInput::State)
        };
        shape_for_readout(&mut features, options, readout_input, usage)?;
    } else if is_recurrent && options.given.readout_input == Some(ReadoutInput::State) {
        options.readout_input().take();
    }
    if embedding > 1 && features.names[0] == FEEDBACK {
        features.names[0] = TAPS.into();
    }
    if is_hybrid {
        features.names.push(PHYSICS.into());
    }
    match pooling {
        Some(Pooling::Mean) => features.pass_through("mean", NodeKind::RunningMean),
        Some(Pooling::Both) => {
            features.push_reader("mean", NodeKind::RunningMean);
            features.names.push("mean".into());
        }
        _ => {}
    }
    Ok(features.with_readout(defaults))
}

/// A node that gives its input's last rows, newest first.
fn taps(rows: usize) -> Result<NodeKind> {
    if !(1..=LONGEST_EMBEDDING).contains(&rows) {
        return Err(Error::invalid(
            "embedding",
            rows,
            format!("use 1 to {LONGEST_EMBEDDING}"),
        ));
    }
    Ok(NodeKind::Cell(CellSpec {
        kind: CellKind::Ngrc,
        common: CommonSpec::Taps(NgrcSpec {
            delays: rows,
            degree: 1,
            cumulative: true,
            include_constant: false,
            ..NgrcSpec::default()
        }),
        parameters: Parameters::default(),
    }))
}

fn suggest_hybrid_inputs(options: &mut Unread, kind: CellKind) {
    let has_units = matches!(kind.options().common, CommonOptions::Units(_));
    if has_units && !options.given.has_weights() {
        options.suggest(Config {
            input_weights: Some(InputWeights::Block),
            input_scaling: Some(HYBRID_INPUT_SCALING),
            ..Config::default()
        });
    }
}

/// Adds the reservoirs, of which the first reads `inputs` and each later one the one before.
fn add_layers(
    features: &mut Features,
    options: &mut Unread,
    kind: CellKind,
    placement: Placement,
    layers: usize,
    inputs: &[&str],
) -> Result<()> {
    if !(1..=MOST_LAYERS).contains(&layers) {
        return Err(Error::invalid(
            "layers",
            layers,
            format!("use 1 to {MOST_LAYERS}"),
        ));
    }
    let mut cell = cell::take(options, kind, placement)?;
    let mut inputs = Vec::from_iter(inputs.iter().map(|&input| input.to_owned()));
    for layer in 1..=layers {
        if layer == 2
            && let CommonSpec::Units(units) = &mut cell.spec.common
        {
            units.input_scaling = options.take_parameter(INTERLAYER_SCALING)?;
            cell.weights.column_scaling = None;
        }
        let name = if layers > 1 {
            format!("layer{layer}")
        } else {
            "reservoir".into()
        };
        features.nodes.push(cell.clone().into_node(&name, &inputs));
        features.names.push(name.clone());
        inputs = vec![name];
    }
    Ok(())
}

fn shape_for_readout(
    features: &mut Features,
    options: &mut Unread,
    readout_input: ReadoutInput,
    usage: GraphUse,
) -> Result<()> {
    match readout_input {
        ReadoutInput::State => return Ok(()),
        ReadoutInput::InputState => {}
        ReadoutInput::Ott => {
            features.pass_through("squared", take_transform(options, Transform::Nlat1)?)
        }
        ReadoutInput::Power => {
            features.pass_through("powered", take_transform(options, Transform::Power)?)
        }
    }
    // A patch's halo is as much a part of the field as the patch.
    if usage == GraphUse::Patch {
        features.names.insert(0, DRIVER.into());
    }
    features.names.insert(0, FEEDBACK.into());
    Ok(())
}
