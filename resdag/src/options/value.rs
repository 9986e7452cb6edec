//! The types of options: how each is described, written and read as text.

use resdag_core::cell::{Activation, CellKind, EsnWeights, InputWeights, LeakRate, PartialWeights};
use resdag_core::{Arrays, TopologyKind};
use strum::VariantNames;

use super::{
    BaselineKind, Config, DateOrder, Decimal, Learning, MissingValues, Node, Pooling, ReadoutInput,
};
use crate::base::Code;
use crate::data::{ClassWeight, Column, ScalerKind};
use crate::plan::{Boundary, Combine, EnsembleFeedback, Learn, Precision, Readouts, Ridge};

/// What the value of an option is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ValueKind {
    /// True or false, and false unless it is given.
    Switch,
    /// True or false, with a default that depends on the model.
    Boolean,
    /// A whole number of 0 or more.
    Count,
    /// Any number.
    Number,
    /// A number, or the word `auto`.
    NumberOrAuto,
    /// One of these words.
    Word(&'static [&'static str]),
    /// One number, or a list of them.
    Numbers,
    /// A list of whole numbers.
    Counts,
    /// A list of formulas.
    Formulas,
    /// Text, for which a number may stand.
    Text,
    /// A list of such texts.
    Texts,
    /// The word `balanced`, or a number for each class.
    ClassWeights,
    /// A column's name, or its number from 1.
    Column,
    /// A list of columns.
    Columns,
    /// A list of tables that hold further options.
    Tables,
    /// Weight arrays, which TOML cannot hold.
    Arrays,
    /// A function, which TOML cannot hold.
    Code,
}

impl ValueKind {
    /// What separates the items of a list in [`Config::set`], if the value is one.
    pub fn separator(self) -> Option<char> {
        match self {
            Self::Numbers | Self::Counts | Self::Columns => Some(','),
            Self::Formulas => Some(';'),
            // Any mark may be part of a missing value's code.
            Self::Texts => Some('\n'),
            _ => None,
        }
    }

    /// Whether [`Config::set`] can read the value from text.
    pub fn is_text(self) -> bool {
        !matches!(self, Self::Tables | Self::Arrays | Self::Code)
    }
}

impl std::fmt::Display for ValueKind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Word(words) => return write!(f, "one of {}", words.join(", ")),
            Self::Switch | Self::Boolean => "true or false",
            Self::Count => "a whole number",
            Self::Number => "a number",
            Self::NumberOrAuto => "a number or auto",
            Self::Numbers => "a number or a list of numbers",
            Self::Counts => "a list of whole numbers",
            Self::Formulas => "a list of formulas",
            Self::Text => "text",
            Self::Texts => "a list of numbers or words",
            Self::ClassWeights => "balanced, or class=weight for some classes",
            Self::Column => "a column",
            Self::Columns => "a list of columns",
            Self::Tables => "a list of tables",
            Self::Arrays => "arrays",
            Self::Code => "a function",
        })
    }
}

/// A type that an option can have.
pub(super) trait OptionValue: Sized {
    const KIND: ValueKind;

    /// The value that this text stands for, if there is one.
    fn from_text(_text: &str) -> Option<Self> {
        None
    }
}

/// A type whose values the table gives as defaults.
pub(super) trait DefaultValue {
    fn to_text(&self) -> String;
}

macro_rules! plain_values {
    ($($type:ty => $kind:expr,)+) => {$(
        impl OptionValue for $type {
            const KIND: ValueKind = $kind;

            fn from_text(text: &str) -> Option<Self> {
                text.parse().ok()
            }
        }

        impl DefaultValue for $type {
            fn to_text(&self) -> String {
                self.to_string()
            }
        }
    )+};
}

plain_values! {
    bool => ValueKind::Switch,
    usize => ValueKind::Count,
    u64 => ValueKind::Count,
    f64 => ValueKind::Number,
    String => ValueKind::Text,
}

macro_rules! word_values {
    ($($type:ty),+) => {$(
        impl OptionValue for $type {
            const KIND: ValueKind = ValueKind::Word(<$type>::VARIANTS);

            fn from_text(text: &str) -> Option<Self> {
                text.replace('_', "-").parse().ok()
            }
        }

        impl DefaultValue for $type {
            fn to_text(&self) -> String {
                self.to_string()
            }
        }
    )+};
}

word_values!(
    Activation,
    BaselineKind,
    Boundary,
    CellKind,
    Combine,
    DateOrder,
    Decimal,
    EnsembleFeedback,
    InputWeights,
    Learn,
    Learning,
    Pooling,
    Precision,
    ReadoutInput,
    Readouts,
    ScalerKind,
    TopologyKind
);

impl OptionValue for Ridge {
    const KIND: ValueKind = ValueKind::NumberOrAuto;

    fn from_text(text: &str) -> Option<Self> {
        text.parse().ok()
    }
}

impl DefaultValue for Ridge {
    fn to_text(&self) -> String {
        match self {
            Self::Auto => "auto".into(),
            Self::Fixed(alpha) => alpha.to_string(),
        }
    }
}

fn list<T>(text: &str, kind: ValueKind, item: impl Fn(&str) -> Option<T>) -> Option<Vec<T>> {
    text.split(kind.separator()?).map(item).collect()
}

impl OptionValue for LeakRate {
    const KIND: ValueKind = ValueKind::Numbers;

    fn from_text(text: &str) -> Option<Self> {
        list(text, Self::KIND, f64::from_text).map(Self::from)
    }
}

impl DefaultValue for LeakRate {
    fn to_text(&self) -> String {
        Vec::from_iter(self.rates().iter().map(f64::to_string)).join(",")
    }
}

impl OptionValue for Column {
    const KIND: ValueKind = ValueKind::Column;

    fn from_text(text: &str) -> Option<Self> {
        let text = text.trim();
        Some(text.parse().map_or_else(|_| text.into(), Self::Number))
    }
}

impl OptionValue for Vec<Column> {
    const KIND: ValueKind = ValueKind::Columns;

    fn from_text(text: &str) -> Option<Self> {
        list(text, Self::KIND, Column::from_text)
    }
}

impl OptionValue for Vec<usize> {
    const KIND: ValueKind = ValueKind::Counts;

    fn from_text(text: &str) -> Option<Self> {
        list(text, Self::KIND, usize::from_text)
    }
}

impl OptionValue for Vec<String> {
    const KIND: ValueKind = ValueKind::Formulas;

    fn from_text(text: &str) -> Option<Self> {
        list(text, Self::KIND, |formula| Some(formula.into()))
    }
}

impl OptionValue for MissingValues {
    const KIND: ValueKind = ValueKind::Texts;

    fn from_text(text: &str) -> Option<Self> {
        list(text, Self::KIND, String::from_text).map(Self)
    }
}

impl OptionValue for ClassWeight {
    const KIND: ValueKind = ValueKind::ClassWeights;

    fn from_text(text: &str) -> Option<Self> {
        text.parse().ok()
    }
}

impl OptionValue for Vec<Config> {
    const KIND: ValueKind = ValueKind::Tables;
}

impl OptionValue for Vec<Node> {
    const KIND: ValueKind = ValueKind::Tables;
}

impl OptionValue for Vec<f64> {
    const KIND: ValueKind = ValueKind::Numbers;

    fn from_text(text: &str) -> Option<Self> {
        list(text, Self::KIND, f64::from_text)
    }
}

impl OptionValue for PartialWeights {
    const KIND: ValueKind = ValueKind::Arrays;
}

impl OptionValue for Arrays {
    const KIND: ValueKind = ValueKind::Arrays;
}

impl OptionValue for EsnWeights {
    const KIND: ValueKind = ValueKind::Arrays;
}

impl<T: ?Sized> OptionValue for Code<T> {
    const KIND: ValueKind = ValueKind::Code;
}
