//! The options that a search varies, and how it proposes values for them.

use std::collections::BTreeMap;

use rand_xoshiro::Xoshiro256PlusPlus;
use resdag_core::cell::{CellKind, CommonOptions};
use resdag_core::{Allowed, Parameter};
use serde::{Deserialize, Serialize};
use toml::{Table, Value};
use tpe::TpeOptimizer;

use super::{Config, Node, OptionGroup, OptionInfo, Trial, ValueKind, rounded};
use crate::base::{Error, Result};

/// The values that one option may take.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "a list of values, or { low = …, high = …, log = true|false }"
)]
enum Dimension {
    Choices(Vec<Value>),
    Range {
        low: f64,
        high: f64,
        #[serde(default)]
        log: bool,
    },
}

/// What a search varies: for each option, a list of values or a range. An option of a graph's node
/// comes after the node's name and a dot.
///
/// ```
/// resdag::Space::from_toml("units = { low = 100, high = 1000, log = true }\n activation = ['tanh', 'relu']")?;
/// # Ok::<(), resdag::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Space(BTreeMap<String, Dimension>);

/// The option that a key of a space varies, in the model or in a node.
fn option_of(key: &str) -> Option<&'static OptionInfo> {
    OptionInfo::named(key.split_once('.').map_or(key, |(_, option)| option))
}

/// The value under a key of a space, among a model's options.
fn value_in<'a>(options: &'a Table, key: &str) -> Option<&'a Value> {
    let Some((node, option)) = key.split_once('.') else {
        return options.get(key);
    };
    let mut nodes = options.get("nodes")?.as_array()?.iter();
    nodes
        .find(|own| own["name"].as_str() == Some(node))?
        .get(option)
}

/// TOML reads `node.option = …` as a table under `node`. This gives such keys their dots again.
fn with_dotted_keys(table: Table) -> Table {
    let mut dotted = Table::new();
    for (key, value) in table {
        match value {
            Value::Table(own) if OptionInfo::named(&key).is_none() && !own.contains_key("low") => {
                dotted.extend(
                    own.into_iter()
                        .map(|(option, value)| (format!("{key}.{option}"), value)),
                );
            }
            _ => _ = dotted.insert(key, value),
        }
    }
    dotted
}

fn is_count(name: &str) -> bool {
    option_of(name).is_some_and(|option| option.kind == ValueKind::Count)
}

impl Dimension {
    /// The value of the option of this name at `position`, from 0 to 1.
    fn value(&self, name: &str, position: f64) -> Value {
        match *self {
            Self::Choices(ref values) => {
                values[((position * values.len() as f64) as usize).min(values.len() - 1)].clone()
            }
            Self::Range { low, high, log } => {
                let value = if log {
                    low * (high / low).powf(position)
                } else {
                    low + (high - low) * position
                };
                let rounded = rounded(value).clamp(low, high);
                if is_count(name) {
                    Value::Integer(value.round() as i64)
                } else {
                    Value::Float(rounded)
                }
            }
        }
    }

    /// Where a value lies in the dimension, from 0 to 1, if it does.
    fn position(&self, value: &Value) -> Option<f64> {
        let number = |value: &Value| {
            value
                .as_float()
                .or(value.as_integer().map(|count| count as f64))
        };
        let position = match *self {
            Self::Choices(ref values) => {
                let is_same = |choice: &Value| {
                    choice == value || number(choice).is_some() && number(choice) == number(value)
                };
                (values.iter().position(is_same)? as f64 + 0.5) / values.len() as f64
            }
            Self::Range {
                low,
                high,
                log: true,
            } => (number(value)? / low).ln() / (high / low).ln(),
            Self::Range {
                low,
                high,
                log: false,
            } => (number(value)? - low) / (high - low),
        };
        (0.0..=1.0)
            .contains(&position)
            .then_some(position.min(1.0 - 1e-9))
    }
}

impl Space {
    /// Reads a space from TOML, whose keys are those of a [`Config`].
    ///
    /// # Errors
    /// Names a key that is unknown, or whose values are of the wrong kind or form an empty range.
    pub fn from_toml(text: &str) -> Result<Self> {
        let table = with_dotted_keys(toml::from_str(text).map_err(Box::new)?);
        let space = Self(table.try_into().map_err(Box::new)?);
        for (name, dimension) in &space.0 {
            let option = option_of(name);
            if let Some(option) = option.filter(|option| option.group == OptionGroup::Ensembles) {
                let reason = "to a space, since each trial is of one model";
                return Err(Error::inapplicable(option.name, reason));
            }
            let count = match *dimension {
                Dimension::Choices(ref values) => values.len(),
                Dimension::Range { low, high, log } => {
                    usize::from(low < high && (high - low).is_finite() && (low > 0.0 || !log))
                }
            };
            if count == 0 {
                return Err(Error::invalid(
                    "the space",
                    format_args!("empty for {name}"),
                    "list a value, or make low less than high, and above 0 with log",
                ));
            }
            for index in 0..count {
                config_of(Table::from_iter([(
                    name.clone(),
                    dimension.value(name, (index as f64 + 0.5) / count as f64),
                )]))?;
            }
        }
        Ok(space)
    }

    /// Fails unless a model with these options has each node that the space names.
    pub(crate) fn check_nodes(&self, config: &Config) -> Result<()> {
        let nodes = config.nodes.as_deref().unwrap_or_default();
        let mut named = self.0.keys().filter_map(|key| key.split_once('.'));
        match named.find(|(name, _)| nodes.iter().all(|node| node.name != *name)) {
            Some((name, _)) => {
                let cure = "name a node of the model's graph";
                Err(Error::invalid(
                    "a node in the space",
                    format_args!("{name:?}"),
                    cure,
                ))
            }
            None => Ok(()),
        }
    }

    /// The default space of one kind of cell, for data with this many input columns and rows.
    pub(crate) fn of(cell: CellKind, inputs: usize, rows: usize) -> Result<Self> {
        let options = cell.options();
        let of_cell = match options.common {
            CommonOptions::Taps => {
                let most_delays = (rows / 8).clamp(2, (400 / inputs).max(2));
                format!(
                    "cumulative = [true]
                     no_constant = [true]
                     scaler = ['standard', 'minmax']
                     delays = {{ low = 1, high = {most_delays}, log = true }}
                     stride = {{ low = 1, high = 12, log = true }}
                     degree = {{ low = 1, high = 16, log = true }}"
                )
            }
            CommonOptions::Units(_) => {
                let most_units = (rows / 3).clamp(40, 1_080);
                let least_units = most_units / 4;
                format!(
                    "topology = ['diagonals']
                     units = {{ low = {least_units}, high = {most_units} }}
                     spectral_radius = {{ low = 0.01, high = 1.4 }}
                     leak_rate = {{ low = 0.05, high = 1, log = true }}
                     input_scaling = {{ low = 0.02, high = 3, log = true }}
                     bias_scaling = {{ low = 0.1, high = 2, log = true }}"
                )
            }
            CommonOptions::None => options
                .parameters
                .iter()
                .filter_map(range_around_default)
                .collect(),
        };
        Self::from_toml(&format!(
            "cell = ['{cell}']\n learn = ['increment', 'value']\n {of_cell}"
        ))
    }

    /// A new point, by a tree-structured Parzen estimator for each option, from the `earlier`
    /// trials.
    pub(crate) fn propose(
        &self,
        earlier: &[&Trial],
        random: &mut Xoshiro256PlusPlus,
    ) -> Result<Config> {
        let earlier: Vec<(Table, f64)> = earlier
            .iter()
            .filter_map(|trial| Some((Table::try_from(&trial.config).ok()?, trial.error)))
            .collect();
        let mut point = Table::new();
        for (name, dimension) in &self.0 {
            let mut ask = || {
                let mut optimizer =
                    TpeOptimizer::new(tpe::parzen_estimator(), tpe::range(0.0, 1.0).ok()?);
                for (options, error) in &earlier {
                    let position =
                        value_in(options, name).and_then(|value| dimension.position(value));
                    optimizer.tell(position.unwrap_or(f64::NAN), *error).ok()?;
                }
                optimizer.ask(random).ok()
            };
            point.insert(name.clone(), dimension.value(name, ask().unwrap_or(0.5)));
        }
        config_of(point)
    }
}

/// A point as options. Its nodes have only their names and the options that vary.
fn config_of(point: Table) -> Result<Config> {
    let mut of_model = Table::new();
    let mut of_nodes = BTreeMap::<String, Table>::new();
    for (key, value) in point {
        match key.split_once('.') {
            Some((node, option)) => of_nodes
                .entry(node.into())
                .or_default()
                .insert(option.into(), value),
            None => of_model.insert(key, value),
        };
    }
    let mut config: Config = of_model.try_into().map_err(Box::new)?;
    for (name, options) in of_nodes {
        let mut node = Node::new(&name, "", &[]);
        node.options = options.try_into().map_err(Box::new)?;
        config.nodes.get_or_insert_default().push(node);
    }
    Ok(config)
}

impl Config {
    /// These options over those of a point of a search. In a node it is the other way round, since
    /// a graph's description has to give some value.
    pub(crate) fn at_point(&self, point: Self) -> Self {
        let mut config = self.clone();
        for node in config.nodes.iter_mut().flatten() {
            let mut varied = point.nodes.iter().flatten();
            if let Some(own) = varied.find(|own| own.name == node.name) {
                node.options = own.options.clone().or(std::mem::take(&mut node.options));
            }
        }
        config.or(point)
    }
}

/// A line of TOML that varies a size or a time scale widely, for a cell that has no other options
/// to vary.
fn range_around_default(parameter: &Parameter) -> Option<String> {
    let Parameter {
        name,
        default,
        allowed,
        ..
    } = *parameter;
    let (low, high) = match allowed {
        Allowed::Count(least, most) if default > 0.0 => (
            (default / 4.0).max(least.into()),
            (4.0 * default).min(most.into()),
        ),
        Allowed::Positive => (default / 8.0, 8.0 * default),
        _ => return None,
    };
    Some(format!(
        "{name} = {{ low = {low:?}, high = {high:?}, log = true }}\n"
    ))
}
