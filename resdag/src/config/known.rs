//! The list of all parameters, gathered from the kinds that have them.

use std::sync::LazyLock;

use resdag_core::cell::Plasticity;
use resdag_core::{Parameter, Parameters};
use serde::{Deserialize, Deserializer, de};
use strum::VariantArray;

use super::cells::INTERLAYER_SCALING;
use super::{Config, Learning};
use crate::graph::EQUATION_STEP;
use crate::{CellKind, Error, InputWeights, Result, TopologyKind, Transform};

/// Parameters of topologies that are fields of a [`Config`].
pub(super) const FIELDS: [&str; 2] = ["density", "link_weight"];

static KNOWN: LazyLock<Vec<(String, Parameter)>> = LazyLock::new(|| {
    let mut known = Vec::new();
    let mut add = |owner: &dyn ToString, parameters: &[Parameter]| {
        let own = parameters
            .iter()
            .filter(|parameter| !FIELDS.contains(&parameter.name));
        known.extend(own.map(|&parameter| (owner.to_string(), parameter)));
    };
    CellKind::VARIANTS
        .iter()
        .for_each(|kind| add(kind, kind.traits().map_or(&[], |traits| traits.parameters)));
    TopologyKind::VARIANTS
        .iter()
        .for_each(|kind| add(kind, kind.parameters()));
    add(&"sparse input weights", &[InputWeights::DENSITY]);
    add(&"layers", &[INTERLAYER_SCALING]);
    add(&"plasticity", &Plasticity::PARAMETERS);
    add(&"equations", &[EQUATION_STEP]);
    Learning::VARIANTS
        .iter()
        .for_each(|kind| add(kind, kind.parameters()));
    Transform::VARIANTS
        .iter()
        .for_each(|kind| add(kind, kind.parameters()));
    known
});

pub(super) fn name_of(name: &str) -> Option<&'static str> {
    KNOWN
        .iter()
        .map(|known| known.1.name)
        .find(|&known| known == name)
}

fn unknown(name: &str) -> Error {
    Error::invalid(
        "an option",
        format_args!("{name:?}"),
        "there is none of that name",
    )
}

pub(super) fn deserialize<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Parameters, D::Error> {
    let setting = |(name, value): (String, toml::Value)| match name_of(&name) {
        None => Err(de::Error::custom(format_args!("unknown option `{name}`"))),
        Some(_) => value
            .try_into()
            .map_err(|_| de::Error::custom(format_args!("`{name}` takes one value")))
            .map(|setting| (name, setting)),
    };
    toml::Table::deserialize(deserializer)?
        .into_iter()
        .map(setting)
        .collect::<Result<_, _>>()
        .map(Parameters)
}

impl Config {
    /// Every option that goes in [`parameters`](Self::parameters), each with the kind that has it.
    #[doc(hidden)]
    pub fn known_parameters() -> &'static [(String, Parameter)] {
        &KNOWN
    }

    /// Fills in the defaults of the `used` parameters, and refuses any other.
    pub(crate) fn settle_parameters(&mut self, used: &[Parameter]) -> Result<()> {
        if let Some(name) = self
            .parameters
            .0
            .keys()
            .find(|name| used.iter().all(|used| used.name != *name))
        {
            let owners = Vec::from_iter(
                KNOWN
                    .iter()
                    .filter(|known| known.1.name == name)
                    .map(|known| &*known.0),
            );
            let reason = format!("here; it is an option of {}", owners.join(" and "));
            return Err(name_of(name).map_or_else(
                || unknown(name),
                |option| Error::Inapplicable { option, reason },
            ));
        }
        self.parameters = self.parameters.settled(used)?;
        self.parameters
            .0
            .retain(|name, _| !FIELDS.contains(&name.as_str()));
        Ok(())
    }
}
