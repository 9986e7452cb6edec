//! From a reservoir's options to its description, with their defaults and the rules of which apply.

use resdag_core::cell::{CellSpec, EsnSpec, NgrcSpec, Plasticity};
use resdag_core::{Allowed, Parameter, Topology};

use super::{Config, known, refuse};
use crate::graph::NodeKind;
use crate::{Activation, CellKind, Error, InputWeights, Result, TopologyKind};

pub(super) const INTERLAYER_SCALING: Parameter = Parameter::new(
    "interlayer_scaling",
    0.5,
    Allowed::NonNegative,
    "the input scaling of the layers after the first",
);

const DEFAULT_UNITS: usize = 500;
const DEFAULT_RADIUS: f64 = 0.9;
const DEFAULT_DIAGONALS: f64 = 10.0;

const DRAWING: &[&str] = &[
    "input_scaling",
    "bias_scaling",
    "topology",
    "density",
    "link_weight",
    "input_weights",
    "custom_topology",
];
const RECURRENT: &[&str] = &[
    "units",
    "spectral_radius",
    "leak_rate",
    "activation",
    "weights",
    "plasticity",
];
const NGRC: &[&str] = &[
    "delays",
    "stride",
    "degree",
    "cumulative",
    "no_constant",
    "no_linear",
];

/// Every option that describes a reservoir.
pub(super) fn options() -> Vec<&'static str> {
    [DRAWING, RECURRENT, NGRC].concat()
}

/// The node of this kind. It fills in the defaults, and adds the parameters that it reads to `used`.
pub(super) fn node_kind(
    cell: CellKind,
    config: &mut Config,
    used: &mut Vec<Parameter>,
) -> Result<NodeKind> {
    if cell == CellKind::Ngrc {
        refuse(
            config,
            &[RECURRENT, DRAWING].concat(),
            "to an NG-RC, which has no weights; choose the cell esn",
        )?;
        return ngrc(config).map(NodeKind::Ngrc);
    }
    let Some(traits) = cell.traits() else {
        refuse(config, NGRC, "to an ESN; choose the cell ngrc")?;
        return esn(config, used).map(NodeKind::Esn);
    };
    refuse(
        config,
        &[
            NGRC,
            traits.lacks,
            &["weights", "plasticity", "custom_topology"],
        ]
        .concat(),
        format_args!("to the cell {cell}"),
    )?;
    used.extend(traits.parameters);
    let parameters = config.parameters.settled(traits.parameters)?;
    if traits.lacks.contains(&"units") {
        return Ok(NodeKind::Cell(CellSpec {
            kind: cell,
            base: EsnSpec::new(1),
            parameters,
        }));
    }
    config.spectral_radius = config
        .spectral_radius
        .or(traits.is_rescaled.then_some(DEFAULT_RADIUS));
    config.activation = config
        .activation
        .or((!traits.lacks.contains(&"activation")).then_some(traits.activation));
    let base = EsnSpec {
        activation: config.activation.unwrap_or_default(),
        ..drawn(config, used)?
    };
    base.validate()?;
    Ok(NodeKind::Cell(CellSpec {
        kind: cell,
        base,
        parameters,
    }))
}

fn esn(config: &mut Config, used: &mut Vec<Parameter>) -> Result<EsnSpec> {
    let mut spec = match &config.weights {
        Some(weights) => {
            refuse(
                config,
                DRAWING,
                "to supplied weights, which are used as they are",
            )?;
            weights.validate()?;
            let units = *config.units.get_or_insert(weights.units());
            resdag_core::Error::check_size(
                "units in the supplied weights",
                units,
                weights.units(),
            )?;
            EsnSpec {
                spectral_radius: config.spectral_radius,
                ..EsnSpec::new(units)
            }
        }
        None => {
            config.spectral_radius.get_or_insert(DEFAULT_RADIUS);
            drawn(config, used)?
        }
    };
    spec.leak_rate = config.leak_rate.get_or_insert_default().clone();
    spec.activation = *config.activation.get_or_insert_default();
    spec.validate()?;
    if config.plasticity > Some(0) {
        if spec.activation != Activation::Tanh {
            return Err(Error::Inapplicable {
                option: "plasticity",
                reason: "to other units than tanh".into(),
            });
        }
        used.extend(Plasticity::PARAMETERS);
    }
    Ok(spec)
}

/// The options that say how the weights are drawn.
fn drawn(config: &mut Config, used: &mut Vec<Parameter>) -> Result<EsnSpec> {
    let bare = EsnSpec::new(*config.units.get_or_insert(DEFAULT_UNITS));
    let is_sparse = config.input_weights == Some(InputWeights::Sparse);
    used.extend(is_sparse.then_some(InputWeights::DENSITY));
    Ok(EsnSpec {
        topology: topology(config, bare.units, used)?,
        spectral_radius: config.spectral_radius,
        input_scaling: *config.input_scaling.get_or_insert(bare.input_scaling),
        bias_scaling: *config.bias_scaling.get_or_insert(bare.bias_scaling),
        input_weights: config.input_weights.unwrap_or_default(),
        input_density: is_sparse
            .then(|| config.parameters.get(&InputWeights::DENSITY))
            .transpose()?,
        ..bare
    })
}

fn topology(config: &mut Config, units: usize, used: &mut Vec<Parameter>) -> Result<Topology> {
    if config.custom_topology.is_some() {
        refuse(
            config,
            &["topology", "density", "link_weight"],
            "beside a custom topology",
        )?;
        return Ok(Topology::Zero);
    }
    let implied = if config.density.is_some() {
        TopologyKind::ErdosRenyi
    } else {
        TopologyKind::Dense
    };
    let kind = *config.topology.get_or_insert(implied);
    if kind == TopologyKind::Diagonals {
        config
            .density
            .get_or_insert((DEFAULT_DIAGONALS / units as f64).min(1.0));
    }
    let mut settings = config.parameters.clone();
    let cures = [
        "; choose erdos-renyi or diagonals",
        ", whose scale is its spectral_radius",
    ];
    for ((option, field), cure) in known::FIELDS
        .into_iter()
        .zip([&mut config.density, &mut config.link_weight])
        .zip(cures)
    {
        // Rescaling would undo a ring's one weight.
        match kind
            .parameters()
            .iter()
            .find(|parameter| parameter.name == option && kind != TopologyKind::Ring)
        {
            Some(parameter) => {
                settings = settings.with(option, *field.get_or_insert(parameter.default))
            }
            None if field.is_some() => {
                return Err(Error::Inapplicable {
                    option,
                    reason: format!("to the {kind} topology{cure}"),
                });
            }
            None => {}
        }
    }
    used.extend(kind.parameters());
    Ok(kind.with(&settings)?)
}

fn ngrc(config: &mut Config) -> Result<NgrcSpec> {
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
    Ok(spec)
}
