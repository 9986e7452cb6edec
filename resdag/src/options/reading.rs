//! The values of the options that say how a table is read. `resdag-table` acts on them; a model only
//! keeps them.

use serde::{Deserialize, Deserializer, Serialize};

resdag_core::choice! {
    /// The order of day, month and year in dates that do not show it.
    pub enum DateOrder {
        /// The day first.
        #[default]
        Dmy,
        /// The month first.
        Mdy,
        /// The year first.
        Ymd,
    }
}

resdag_core::choice! {
    /// The mark before a number's decimals.
    pub enum Decimal {
        /// As in 1,234.5.
        #[default]
        Point,
        /// As in 1.234,5.
        Comma,
    }
}

/// The numbers and words that mark a missing value, as text.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "OneOrMore<NumberOrText>")]
pub struct MissingValues(pub Vec<String>);

#[derive(Deserialize)]
#[serde(untagged, expecting = "a value or a list of them")]
enum OneOrMore<T> {
    One(T),
    More(Vec<T>),
}

impl<T> OneOrMore<T> {
    fn into_list(self) -> Vec<T> {
        match self {
            Self::One(one) => vec![one],
            Self::More(all) => all,
        }
    }
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a number or text")]
enum NumberOrText {
    Number(f64),
    Text(String),
}

impl NumberOrText {
    fn into_text(self) -> String {
        match self {
            Self::Number(number) => number.to_string(),
            Self::Text(text) => text,
        }
    }
}

impl From<OneOrMore<NumberOrText>> for MissingValues {
    fn from(values: OneOrMore<NumberOrText>) -> Self {
        let values = values.into_list().into_iter();
        Self(values.map(NumberOrText::into_text).collect())
    }
}

pub(super) fn one_or_more<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    input: D,
) -> Result<Option<Vec<T>>, D::Error> {
    Ok(Option::deserialize(input)?.map(OneOrMore::into_list))
}

pub(super) fn number_or_text<'de, D: Deserializer<'de>>(
    input: D,
) -> Result<Option<String>, D::Error> {
    Ok(Option::deserialize(input)?.map(NumberOrText::into_text))
}
