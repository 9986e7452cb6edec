//! The options that belong to one kind of cell, topology, transform or learning rule.
//!
//! Each kind lists its own, and flags, TOML and checks all follow from those lists.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// The value of a [`Parameter`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "a number, a word, true or false")]
#[allow(missing_docs)]
pub enum Setting {
    Flag(bool),
    Whole(i64),
    Number(f64),
    Word(String),
}

macro_rules! setting_from {
    ($($type:ty => $variant:ident),+) => {$(
        impl From<$type> for Setting {
            fn from(value: $type) -> Self {
                Self::$variant(value.into())
            }
        }
    )+};
}

setting_from!(bool => Flag, i32 => Whole, f64 => Number, &str => Word);

impl std::str::FromStr for Setting {
    type Err = std::convert::Infallible;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let number = || {
            text.parse()
                .map(Self::Whole)
                .or_else(|_| text.parse().map(Self::Number))
        };
        Ok(text
            .parse()
            .map(Self::Flag)
            .or_else(|_| number())
            .unwrap_or_else(|_| text.into()))
    }
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Flag(flag) => flag.fmt(f),
            Self::Whole(whole) => whole.fmt(f),
            Self::Number(number) => number.fmt(f),
            Self::Word(word) => word.fmt(f),
        }
    }
}

/// The values that a [`Parameter`] may take.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Allowed {
    /// Any finite number.
    Finite,
    /// A finite number of 0 or more.
    NonNegative,
    /// A finite number above 0.
    Positive,
    /// A number from 0 to 1.
    Share,
    /// Above 0, and at most 1.
    PositiveShare,
    /// A whole number from the first to the second.
    Count(u32, u32),
    /// True or false, read as 1 or 0.
    Flag,
    /// One of these, read as its position.
    Words(&'static [&'static str]),
}

impl fmt::Display for Allowed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Finite => write!(f, "a finite value"),
            Self::NonNegative => write!(f, "a finite value of 0 or more"),
            Self::Positive => write!(f, "a value above 0"),
            Self::Share => write!(f, "a value from 0 to 1"),
            Self::PositiveShare => write!(f, "a value above 0 and at most 1"),
            Self::Count(least, u32::MAX) => write!(f, "a whole number of {least} or more"),
            Self::Count(least, most) => write!(f, "a whole number from {least} to {most}"),
            Self::Flag => write!(f, "true or false"),
            Self::Words(words) => write!(f, "{}", words.join(" or ")),
        }
    }
}

/// A named option with its default.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Parameter {
    /// The parameter's name, with underscores.
    pub name: &'static str,
    /// The default, as a number; see [`Allowed`].
    pub default: f64,
    /// What it may be.
    pub allowed: Allowed,
    /// What it means.
    pub help: &'static str,
}

impl Parameter {
    /// A parameter with these fields.
    pub const fn new(
        name: &'static str,
        default: f64,
        allowed: Allowed,
        help: &'static str,
    ) -> Self {
        Self {
            name,
            default,
            allowed,
            help,
        }
    }

    /// The default as a user would write it.
    pub fn default_setting(&self) -> Setting {
        match self.allowed {
            Allowed::Count(..) => Setting::Whole(self.default as i64),
            Allowed::Flag => Setting::Flag(self.default > 0.0),
            Allowed::Words(words) => words[self.default as usize].into(),
            _ => Setting::Number(self.default),
        }
    }

    /// The number that a setting stands for.
    ///
    /// # Errors
    /// If it is not allowed.
    pub fn read(&self, setting: &Setting) -> Result<f64> {
        let value = match (setting, self.allowed) {
            (Setting::Word(word), Allowed::Words(words)) => {
                words.iter().position(|own| own == word).map(|at| at as f64)
            }
            (&Setting::Flag(flag), Allowed::Flag) => Some(f64::from(flag)),
            (_, Allowed::Words(_) | Allowed::Flag) | (Setting::Word(_) | Setting::Flag(_), _) => {
                None
            }
            (&Setting::Whole(whole), _) => Some(whole as f64),
            (&Setting::Number(number), _) => Some(number),
        };
        let is_allowed = |&value: &f64| match self.allowed {
            Allowed::NonNegative => value >= 0.0,
            Allowed::Positive => value > 0.0,
            Allowed::Share => (0.0..=1.0).contains(&value),
            Allowed::PositiveShare => value > 0.0 && value <= 1.0,
            Allowed::Count(least, most) => {
                value.fract() == 0.0 && (least.into()..=most.into()).contains(&value)
            }
            Allowed::Finite | Allowed::Flag | Allowed::Words(_) => true,
        };
        let refusal = || Error::invalid(self.name, setting, format!("use {}", self.allowed));
        value
            .filter(|value| value.is_finite())
            .filter(is_allowed)
            .ok_or_else(refusal)
    }
}

/// Settings by name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Parameters(pub BTreeMap<String, Setting>);

impl Parameters {
    /// These settings and one more.
    #[must_use]
    pub fn with(mut self, name: &str, setting: impl Into<Setting>) -> Self {
        self.0.insert(name.into(), setting.into());
        self
    }

    /// The parameter's value, or its default.
    ///
    /// # Errors
    /// If its setting is not allowed.
    pub fn get(&self, parameter: &Parameter) -> Result<f64> {
        self.0
            .get(parameter.name)
            .map_or(Ok(parameter.default), |setting| parameter.read(setting))
    }

    /// The settings of the `wanted` parameters alone, checked, and with their defaults filled in.
    ///
    /// # Errors
    /// Names the first that is not allowed.
    pub fn settled(&self, wanted: &[Parameter]) -> Result<Self> {
        let settle = |parameter: &Parameter| {
            let setting = self
                .0
                .get(parameter.name)
                .cloned()
                .unwrap_or_else(|| parameter.default_setting());
            parameter
                .read(&setting)
                .map(|_| (parameter.name.to_owned(), setting))
        };
        wanted.iter().map(settle).collect::<Result<_>>().map(Self)
    }
}
