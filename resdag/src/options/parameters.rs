//! The options that only one kind of cell, topology, transform or learning has, gathered from those
//! kinds.

use resdag_core::cell::{CellKind, InputWeights, Plasticity};
use resdag_core::{Allowed, Parameter, Parameters, TopologyKind};
use serde::{Deserialize, Deserializer, de};
use strum::VariantArray;

use super::info::refusal;
use super::{Learning, OptionGroup, OptionInfo, ValueKind};
use crate::base::Result;
use crate::plan::{EQUATION_STEP, Transform};

pub(super) const INTERLAYER_SCALING: Parameter = Parameter::new(
    "interlayer_scaling",
    0.5,
    Allowed::NonNegative,
    "the input scaling of the layers after the first",
);
pub(super) const PERIOD: Parameter = Parameter::new(
    "period",
    12.0,
    Allowed::Count(1, u32::MAX),
    "the rows in one season",
);

/// A kind of thing that has parameters.
struct Owner {
    name: String,
    parameters: &'static [Parameter],
    group: OptionGroup,
}

fn owners() -> Vec<Owner> {
    let owner = |name: &dyn ToString, parameters| Owner {
        name: name.to_string(),
        parameters,
        group: OptionGroup::Parameters,
    };
    let mut owners = Vec::new();
    owners.extend(
        CellKind::VARIANTS
            .iter()
            .map(|kind| owner(kind, kind.options().parameters)),
    );
    owners.extend(
        TopologyKind::VARIANTS
            .iter()
            .map(|kind| owner(kind, kind.parameters())),
    );
    owners.extend(
        Learning::VARIANTS
            .iter()
            .map(|kind| owner(kind, kind.parameters())),
    );
    owners.extend([
        owner(&"sparse input weights", &[InputWeights::DENSITY]),
        owner(&"layers", &[INTERLAYER_SCALING]),
        owner(&"plasticity", &Plasticity::PARAMETERS),
        owner(&"equations", &[EQUATION_STEP]),
        owner(&"last-season", &[PERIOD]),
    ]);
    for &transform in Transform::VARIANTS {
        // The power is the only transform with parameters that a model without nodes can have.
        let group = if transform == Transform::Power {
            OptionGroup::Parameters
        } else {
            OptionGroup::NodeParameters
        };
        owners.push(Owner {
            group,
            ..owner(&transform, transform.parameters())
        });
    }
    owners
}

fn kind_of(allowed: Allowed) -> ValueKind {
    match allowed {
        Allowed::Count(..) => ValueKind::Count,
        Allowed::Flag => ValueKind::Boolean,
        Allowed::Words(words) => ValueKind::Word(words),
        _ => ValueKind::Number,
    }
}

/// The meaning that all owners give a parameter, or if they differ, each owner's after its name.
fn merged(meanings: &[(&Owner, &Parameter)], meaning: fn(&Parameter) -> String) -> String {
    let first = meaning(meanings[0].1);
    if meanings
        .iter()
        .all(|(_, parameter)| meaning(parameter) == first)
    {
        return first;
    }
    let of_owner = |(owner, parameter): &(&Owner, &Parameter)| {
        format!("{}: {}", owner.name, meaning(parameter))
    };
    Vec::from_iter(meanings.iter().map(of_owner)).join("; ")
}

/// One row for each name of a parameter, but for those that are among the `fields` too.
pub(super) fn describe(fields: &[OptionInfo]) -> Vec<OptionInfo> {
    let owners = owners();
    let all = Vec::from_iter(owners.iter().flat_map(|owner| {
        owner
            .parameters
            .iter()
            .map(move |parameter| (owner, parameter))
    }));
    let mut rows = Vec::<OptionInfo>::new();
    for &(owner, parameter) in &all {
        if fields
            .iter()
            .chain(&rows)
            .any(|row| row.name == parameter.name)
        {
            continue;
        }
        let meanings = Vec::from_iter(
            all.iter()
                .copied()
                .filter(|(_, other)| other.name == parameter.name),
        );
        rows.push(OptionInfo {
            name: parameter.name,
            group: owner.group,
            kind: kind_of(parameter.allowed),
            help: merged(&meanings, |parameter| parameter.help.trim().into()),
            default: merged(&meanings, |parameter| {
                parameter.default_setting().to_string()
            }),
            scope: Vec::from_iter(meanings.iter().map(|(owner, _)| owner.name.as_str())).join(", "),
        });
    }
    rows
}

/// Reads the keys of a table that are not fields.
pub(super) fn deserialize<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Parameters, D::Error> {
    let mut parameters = Parameters::default();
    for (name, value) in toml::Table::deserialize(deserializer)? {
        if !OptionInfo::named(&name).is_some_and(OptionInfo::is_parameter) {
            let advice = super::info::advice_on_unknown(&name);
            return Err(de::Error::custom(format_args!(
                "unknown option `{name}`; {advice}"
            )));
        }
        let not_one = |_| de::Error::custom(format_args!("`{name}` takes one value"));
        let setting = value.try_into().map_err(not_one)?;
        parameters.0.insert(name, setting);
    }
    Ok(parameters)
}

/// Fails if `given` has any parameter but the `used` ones. `subject` is what the refusal calls
/// their user.
pub(crate) fn refuse_other_parameters(
    given: &Parameters,
    used: &[Parameter],
    subject: &str,
) -> Result<()> {
    match given
        .0
        .keys()
        .find(|name| used.iter().all(|used| used.name != *name))
    {
        Some(name) => Err(refusal(name, subject)),
        None => Ok(()),
    }
}
