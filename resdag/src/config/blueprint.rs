//! From options to a graph. Every default, and every rule of which option applies where, is here.

use resdag_core::Topology;
use resdag_core::cell::{EsnSpec, NgrcSpec};

use super::{CellKind, Config, Learn, ReadoutInput, Ridge, TopologyKind};
use crate::encoding::Encoding;
use crate::graph::{self, DRIVER, FEEDBACK, NodeKind, NodeSpec};
use crate::{Error, Result};

/// The names of the presets' nodes.
pub(crate) mod node {
    pub(crate) const RESERVOIR: &str = "reservoir";
    pub(crate) const READOUT: &str = "readout";
}

const DEFAULT_UNITS: usize = 500;
const DEFAULT_RADIUS: f64 = 0.9;
const DEFAULT_DENSITY: f64 = 0.1;
const DEFAULT_DIAGONALS: f64 = 10.0;
const DEFAULT_LINK_WEIGHT: f64 = 0.1;
const DEFAULT_WASHOUT: usize = 100;

const DRAWING: &[&str] = &["input_scaling", "bias_scaling", "topology", "density", "link_weight"];
const ESN: &[&str] = &["units", "spectral_radius", "leak_rate", "activation", "readout_input", "weights"];
const NGRC: &[&str] = &["delays", "stride", "degree", "cumulative", "no_constant", "no_linear"];
const FITTING: &[&str] = &[
    "ridge",
    "washout",
    "learn",
    "horizon",
    "readout_input",
    "training_noise",
    "no_intercept",
    "bounded",
    "pad_history",
    "ensemble",
    "combine",
    "ensemble_feedback",
    "members",
];

/// What the options are for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    Fit,
    States,
}

/// Checked options, and the graph that they describe.
pub(crate) struct Blueprint {
    /// The options with their defaults filled in, but for those that depend on the data.
    pub config: Config,
    pub nodes: Vec<NodeSpec>,
}

/// Fails if any of `options` is set.
pub(crate) fn refuse(config: &Config, options: &[&str], reason: impl std::fmt::Display) -> Result<()> {
    match config.given().find(|option| options.contains(option)) {
        Some(option) => Err(Error::Inapplicable { option, reason: reason.to_string() }),
        None => Ok(()),
    }
}

impl Blueprint {
    pub(crate) fn new(given: &Config, purpose: Purpose) -> Result<Self> {
        let mut config = given.clone();
        let is_empty = |columns: &Option<Vec<_>>| columns.as_ref().is_none_or(Vec::is_empty);
        if purpose == Purpose::States {
            refuse(given, FITTING, "to a reservoir's states, which need no readout")?;
        }
        if is_empty(&given.drivers) && given.driver_lead > Some(0) {
            refuse(given, &["driver_lead"], "without drivers")?;
        }
        if !is_empty(&given.targets) {
            let reason = "with targets, which are estimated in the same row and not forecast";
            refuse(given, &["horizon", "bounded", "pad_history"], reason)?;
            refuse(given, if given.learn == Some(Learn::Increment) { &["learn"] } else { &[] }, reason)?;
            refuse(given, if given.driver_lead > Some(0) { &["driver_lead"] } else { &[] }, reason)?;
        }
        if let Ridge::Fixed(alpha) = *config.ridge.get_or_insert_default() {
            resdag_core::Error::check_non_negative("ridge", alpha)?;
        }
        resdag_core::Error::check_positive("horizon", config.horizon.unwrap_or(1))?;
        resdag_core::Error::check_non_negative("training_noise", config.training_noise.unwrap_or(0.0))?;
        config.seed.get_or_insert(0);
        config.scaler.get_or_insert_default();
        config.precision.get_or_insert_default();

        let mut nodes = match *config.cell.get_or_insert_default() {
            CellKind::Esn => {
                refuse(given, NGRC, "to an ESN; choose the cell ngrc")?;
                esn_nodes(&mut config)?
            }
            CellKind::Ngrc => {
                refuse(given, &[ESN, DRAWING].concat(), "to an NG-RC, which has no weights; choose the cell esn")?;
                ngrc_nodes(&mut config)?
            }
        };
        if *config.learn.get_or_insert_default() == Learn::Increment {
            nodes.push(NodeSpec::new("next", &[node::READOUT, FEEDBACK], NodeKind::Add));
        }
        Ok(Self { config, nodes })
    }

    /// The width of the readout's input.
    pub(crate) fn features(&self, encoding: &Encoding) -> Result<usize> {
        let widths = graph::input_widths(&self.nodes, encoding.widths(), encoding.output_scaler().len())?;
        Ok(widths[self.nodes.iter().take_while(|spec| spec.kind != NodeKind::Readout).count()])
    }

    /// The washout when the shortest series has this many rows.
    pub(crate) fn washout(&self, shortest: usize) -> usize {
        self.config.washout.unwrap_or_else(|| match &self.nodes[0].kind {
            NodeKind::Ngrc(spec) => spec.warm_up(),
            _ => DEFAULT_WASHOUT.min(shortest / 5),
        })
    }
}

fn esn_nodes(config: &mut Config) -> Result<Vec<NodeSpec>> {
    let mut spec = match &config.weights {
        Some(weights) => {
            refuse(config, DRAWING, "to supplied weights, which are used as they are")?;
            weights.validate()?;
            let units = *config.units.get_or_insert(weights.units());
            resdag_core::Error::check_size("units in the supplied weights", units, weights.units())?;
            EsnSpec::new(units)
        }
        None => {
            config.spectral_radius.get_or_insert(DEFAULT_RADIUS);
            let bare = EsnSpec::new(*config.units.get_or_insert(DEFAULT_UNITS));
            EsnSpec {
                topology: topology(config, bare.units)?,
                input_scaling: *config.input_scaling.get_or_insert(bare.input_scaling),
                bias_scaling: *config.bias_scaling.get_or_insert(bare.bias_scaling),
                ..bare
            }
        }
    };
    spec.spectral_radius = config.spectral_radius;
    spec.leak_rate = config.leak_rate.get_or_insert_default().clone();
    spec.activation = *config.activation.get_or_insert_default();
    spec.validate()?;

    let mut nodes = vec![NodeSpec::new(node::RESERVOIR, &[FEEDBACK, DRIVER], NodeKind::Esn(spec))];
    let features: &[&str] = match config.readout_input.get_or_insert_default() {
        ReadoutInput::State => &[node::RESERVOIR],
        ReadoutInput::InputState => &[FEEDBACK, node::RESERVOIR],
        ReadoutInput::Ott => {
            nodes.push(NodeSpec::new("squared", &[node::RESERVOIR], NodeKind::SquareEven));
            &[FEEDBACK, "squared"]
        }
    };
    nodes.push(NodeSpec::new(node::READOUT, features, NodeKind::Readout));
    Ok(nodes)
}

fn topology(config: &mut Config, units: usize) -> Result<Topology> {
    let implied = if config.density.is_some() { TopologyKind::ErdosRenyi } else { TopologyKind::Dense };
    let kind = *config.topology.get_or_insert(implied);
    if !matches!(kind, TopologyKind::ErdosRenyi | TopologyKind::Diagonals) {
        refuse(config, &["density"], format_args!("to the {kind} topology; choose erdos-renyi or diagonals"))?;
    }
    if kind != TopologyKind::DelayLine {
        refuse(config, &["link_weight"], format_args!("to the {kind} topology, whose scale is its spectral_radius"))?;
    }
    Ok(match kind {
        TopologyKind::Dense => Topology::Dense,
        TopologyKind::ErdosRenyi => Topology::ErdosRenyi { density: *config.density.get_or_insert(DEFAULT_DENSITY) },
        TopologyKind::Diagonals => {
            Topology::Diagonals { density: *config.density.get_or_insert((DEFAULT_DIAGONALS / units as f64).min(1.0)) }
        }
        TopologyKind::Ring => Topology::Ring { link_weight: 1.0 },
        TopologyKind::DelayLine => {
            Topology::DelayLine { link_weight: *config.link_weight.get_or_insert(DEFAULT_LINK_WEIGHT) }
        }
        TopologyKind::Zero => Topology::Zero,
    })
}

fn ngrc_nodes(config: &mut Config) -> Result<Vec<NodeSpec>> {
    let default = NgrcSpec::default();
    let spec = NgrcSpec {
        delays: *config.delays.get_or_insert(default.delays),
        stride: *config.stride.get_or_insert(default.stride),
        degree: *config.degree.get_or_insert(default.degree),
        cumulative: *config.cumulative.get_or_insert(default.cumulative),
        include_constant: !*config.no_constant.get_or_insert(!default.include_constant),
        include_linear: !*config.no_linear.get_or_insert(!default.include_linear),
    };
    spec.validate()?;
    Ok(vec![
        NodeSpec::new(node::RESERVOIR, &[FEEDBACK, DRIVER], NodeKind::Ngrc(spec)),
        NodeSpec::new(node::READOUT, &[node::RESERVOIR], NodeKind::Readout),
    ])
}
