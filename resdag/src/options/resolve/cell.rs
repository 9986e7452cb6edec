//! Resolves one cell of the catalogue, and where its weights come from.

use resdag_core::cell::{
    Activation, CellKind, CellSpec, CommonOptions, CommonSpec, EsnSpec, EsnWeights, InputWeights,
    NgrcSpec, PartialWeights, Plasticity, UnitOptions,
};
use resdag_core::{Parameter, Parameters, Topology, TopologyKind};

use super::graph::GraphUse;
use crate::base::{Error, Result};
use crate::options::unread::Unread;
use crate::plan::{NodeKind, NodePlan, PlasticityPlan, WeightPlan, WeightSource};

/// The links into each unit of the diagonals topology, unless a density is given.
const USUAL_DIAGONALS: f64 = 10.0;

/// A cell that is not yet a node.
#[derive(Clone)]
pub(super) struct CellPlan {
    pub spec: CellSpec,
    pub weights: WeightPlan,
}

/// Where a cell stands in its model.
#[derive(Clone, Copy)]
pub(super) struct Placement {
    pub usage: GraphUse,
    pub seed: u64,
    /// Whether it is one of several layers, which cannot all have the one set of supplied weights.
    pub is_layer: bool,
}

impl CellPlan {
    pub(super) fn into_node(self, name: &str, inputs: &[impl AsRef<str>]) -> NodePlan {
        NodePlan {
            weights: Some(self.weights),
            ..NodePlan::new(name, inputs, NodeKind::Cell(self.spec))
        }
    }
}

pub(super) fn take(options: &mut Unread, kind: CellKind, placement: Placement) -> Result<CellPlan> {
    let mut weights = WeightPlan {
        seed: placement.seed,
        source: WeightSource::Drawn,
        plasticity: None,
        embedding: None,
        column_scaling: None,
    };
    let common = match kind.options().common {
        CommonOptions::Taps => CommonSpec::Taps(take_taps(options)?),
        CommonOptions::None => CommonSpec::None,
        CommonOptions::Units(unit_options) => {
            if unit_options.is_leaky {
                weights.source = take_source(options, placement);
            }
            let units = take_units(options, unit_options, &weights.source)?;
            weights.column_scaling = options.column_scaling().take();
            if unit_options.is_leaky && placement.usage != GraphUse::Patch {
                weights.plasticity = take_plasticity(options, units.activation)?;
            }
            CommonSpec::Units(units)
        }
    };
    let parameters = options.take_parameters(kind.options().parameters)?;
    Ok(CellPlan {
        spec: CellSpec {
            kind,
            common,
            parameters,
        },
        weights,
    })
}

fn take_taps(options: &mut Unread) -> Result<NgrcSpec> {
    let spec = NgrcSpec {
        delays: options.delays().take_or_default(),
        stride: options.stride().take_or_default(),
        degree: options.degree().take_or_default(),
        cumulative: options.cumulative().take_or_default(),
        include_constant: !options.no_constant().take_or_default(),
        include_linear: !options.no_linear().take_or_default(),
    };
    spec.validate()?;
    Ok(spec)
}

fn take_source(options: &mut Unread, placement: Placement) -> WeightSource {
    if !placement.is_layer
        && let Some(weights) = options.weights().take()
    {
        WeightSource::Supplied(weights)
    } else if !placement.is_layer
        && let Some(weights) = options.partial_weights().take()
    {
        WeightSource::Partial(weights)
    } else {
        options
            .custom_topology()
            .take()
            .map_or(WeightSource::Drawn, WeightSource::CustomTopology)
    }
}

fn take_units(
    options: &mut Unread,
    unit_options: UnitOptions,
    source: &WeightSource,
) -> Result<EsnSpec> {
    let is_supplied = match source {
        WeightSource::Partial(weights) => weights.recurrent.is_some(),
        _ => matches!(source, WeightSource::Supplied(_)),
    };
    let mut spec = match source {
        WeightSource::Supplied(weights) => take_supplied(options, weights)?,
        WeightSource::Partial(weights) => take_partial(options, weights)?,
        WeightSource::CustomTopology(_) => EsnSpec {
            topology: Topology::Zero,
            ..take_drawn(options)?
        },
        WeightSource::Drawn => {
            let drawn = take_drawn(options)?;
            EsnSpec {
                topology: take_topology(options, drawn.units)?,
                ..drawn
            }
        }
    };
    let has_no_radius = matches!(spec.topology, Topology::DelayLine { .. });
    spec.spectral_radius = if unit_options.is_rescaled && !is_supplied && !has_no_radius {
        Some(options.spectral_radius().take_or_default())
    } else {
        options.spectral_radius().take()
    };
    if unit_options.is_leaky {
        spec.leak_rate = options.leak_rate().take_or_default();
    }
    if let Some(usual) = unit_options.activation {
        spec.activation = options.activation().take_or(usual);
    }
    spec.validate()?;
    Ok(spec)
}

fn take_supplied(options: &mut Unread, weights: &EsnWeights) -> Result<EsnSpec> {
    weights.validate()?;
    let units = options.units().take_or(weights.units());
    resdag_core::Error::check_size("units in the supplied weights", units, weights.units())?;
    Ok(EsnSpec::new(units))
}

/// The options that say how the missing arrays are drawn. Those of the others stay, and are refused.
fn take_partial(options: &mut Unread, weights: &PartialWeights) -> Result<EsnSpec> {
    let empty = || {
        Error::invalid(
            "weights",
            "empty",
            "give weight_hh, weight_feedback, weight_input or bias_h",
        )
    };
    let units = weights.units().ok_or_else(empty)?;
    resdag_core::Error::check_size(
        "units in the supplied weights",
        options.units().take_or(units),
        units,
    )?;
    let mut spec = match weights.feedback {
        Some(_) => EsnSpec::new(units),
        None => take_inputs(options, units)?,
    };
    if weights.bias.is_none() {
        spec.bias_scaling = options.bias_scaling().take_or_default();
    }
    spec.topology = match weights.recurrent {
        Some(_) => Topology::Zero,
        None => take_topology(options, units)?,
    };
    Ok(spec)
}

/// The units, and how their input weights and biases are drawn.
fn take_drawn(options: &mut Unread) -> Result<EsnSpec> {
    let units = options.units().take_or_default();
    Ok(EsnSpec {
        bias_scaling: options.bias_scaling().take_or_default(),
        ..take_inputs(options, units)?
    })
}

fn take_inputs(options: &mut Unread, units: usize) -> Result<EsnSpec> {
    let input_weights = options.input_weights().take_or_off();
    let is_sparse = input_weights == InputWeights::Sparse;
    Ok(EsnSpec {
        input_scaling: options.input_scaling().take_or_default(),
        input_weights,
        input_density: is_sparse
            .then(|| options.take_parameter(InputWeights::DENSITY))
            .transpose()?,
        ..EsnSpec::new(units)
    })
}

fn take_topology(options: &mut Unread, units: usize) -> Result<Topology> {
    let kind = if options.density().is_given() {
        options.topology().take_or(TopologyKind::ErdosRenyi)
    } else {
        options.topology().take_or_default()
    };
    let mut settings = Parameters::default();
    for &parameter in kind.parameters() {
        settings = settings.with(
            parameter.name,
            take_topology_parameter(options, kind, parameter, units)?,
        );
    }
    Ok(kind.with(&settings)?)
}

/// Two of the topologies' parameters are used so often that they are fields of the options.
fn take_topology_parameter(
    options: &mut Unread,
    kind: TopologyKind,
    parameter: Parameter,
    units: usize,
) -> Result<f64> {
    Ok(match (parameter.name, kind) {
        ("density", TopologyKind::Diagonals) => options
            .density()
            .take_or((USUAL_DIAGONALS / units as f64).min(1.0)),
        ("density", _) => options.density().take_or(parameter.default),
        // Rescaling would undo a ring's one weight, so it cannot be set.
        ("link_weight", TopologyKind::Ring) => parameter.default,
        ("link_weight", _) => options.link_weight().take_or(parameter.default),
        _ => options.take_parameter(parameter)?,
    })
}

fn take_plasticity(options: &mut Unread, activation: Activation) -> Result<Option<PlasticityPlan>> {
    let passes = match activation {
        Activation::Tanh => options.plasticity().take_or_off(),
        _ => options.plasticity().only_default(),
    };
    if passes == 0 {
        return Ok(None);
    }
    let parameters = options.take_parameters(&Plasticity::PARAMETERS)?;
    Ok(Some(PlasticityPlan { passes, parameters }))
}
