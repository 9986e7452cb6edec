//! The classes that a classifier learns, and how much each counts.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::base::{Error, Result, Series, label_among};

/// The classes of some series: one for each series, or one for each of their rows.
///
/// ```
/// let speakers = resdag::Labels::of_series(["ann", "bo", "ann"]);
/// let gaits = resdag::Labels::of_rows([["walk", "walk", "", "run"]]);
/// assert_eq!(speakers.classes(), ["ann", "bo"]);
/// assert_eq!(gaits.classes(), ["run", "walk"]);
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Labels {
    classes: Vec<String>,
    /// The position among the classes of each series, or of each row of one series after another.
    codes: Vec<Option<usize>>,
    /// The rows of each series, if the labels are those of rows.
    lengths: Option<Vec<usize>>,
}

impl Labels {
    fn new(labels: &[Option<&str>], lengths: Option<Vec<usize>>) -> Self {
        let classes = Vec::from_iter(BTreeSet::from_iter(labels.iter().flatten().copied()));
        let code = |label: &Option<&str>| classes.binary_search(&(*label)?).ok();
        Self {
            codes: labels.iter().map(code).collect(),
            classes: classes.into_iter().map(String::from).collect(),
            lengths,
        }
    }

    /// One class for each series.
    pub fn of_series(labels: impl IntoIterator<Item: AsRef<str>>) -> Self {
        let labels = Vec::from_iter(labels);
        Self::new(
            &Vec::from_iter(labels.iter().map(|label| Some(label.as_ref()))),
            None,
        )
    }

    /// For each series, the class of each of its rows. An empty text leaves a row without one.
    pub fn of_rows(series: impl IntoIterator<Item: IntoIterator<Item: AsRef<str>>>) -> Self {
        let series = Vec::from_iter(series.into_iter().map(Vec::from_iter));
        let texts = series.iter().flatten().map(AsRef::as_ref);
        let labels = Vec::from_iter(texts.map(|text| (!text.is_empty()).then_some(text)));
        Self::new(&labels, Some(series.iter().map(Vec::len).collect()))
    }

    /// The different classes, in the order of their text.
    pub fn classes(&self) -> &[String] {
        &self.classes
    }

    /// The position of a label among sorted `classes`. Failing the same text, the same number will
    /// do, since tables turn 1 into 1.0.
    pub fn position_among(classes: &[String], label: &str) -> Option<usize> {
        let by_number = || {
            let number: f64 = label.parse().ok()?;
            classes.iter().position(|class| class.parse() == Ok(number))
        };
        let by_text = classes.binary_search_by(|class| class.as_str().cmp(label));
        by_text.ok().or_else(by_number)
    }

    /// Whether each row has a label, and not each series.
    pub fn are_of_rows(&self) -> bool {
        self.lengths.is_some()
    }

    pub(crate) fn codes(&self) -> &[Option<usize>] {
        &self.codes
    }

    /// For labels of rows, where those of each series are among the codes.
    pub(crate) fn ranges(&self) -> impl Iterator<Item = Range<usize>> {
        self.lengths.iter().flatten().scan(0, |end, length| {
            *end += length;
            Some(*end - length..*end)
        })
    }

    /// The positions of each class's labels.
    pub(crate) fn members(&self) -> Vec<Vec<usize>> {
        let mut members = vec![Vec::new(); self.classes.len()];
        for (position, code) in self.codes.iter().enumerate() {
            if let Some(class) = *code {
                members[class].push(position);
            }
        }
        members
    }

    /// The number of labels of each class.
    pub(crate) fn counts(&self) -> Vec<usize> {
        self.members().iter().map(Vec::len).collect()
    }

    /// The labels at the positions that are kept. Other rows stay, without a label, and other series
    /// go. So do classes that have no label left.
    pub(crate) fn only(&self, is_kept: impl Fn(usize) -> bool) -> Self {
        let text = |(position, code): (usize, &Option<usize>)| {
            code.filter(|_| is_kept(position))
                .map(|class| self.classes[class].as_str())
        };
        let mut labels = Vec::from_iter(self.codes.iter().enumerate().map(text));
        labels.retain(|label| label.is_some() || self.are_of_rows());
        Self::new(&labels, self.lengths.clone())
    }

    /// Checks that there is one label for each of these series, or for each of their rows.
    pub(crate) fn check_match(&self, series: &[Series]) -> Result<()> {
        let count = self.lengths.as_ref().map_or(self.codes.len(), Vec::len);
        resdag_core::Error::check_size("labels, one for each series", series.len(), count)?;
        for (index, range) in self.ranges().enumerate() {
            let what = format_args!("labels for the rows of {}", label_among(series, index));
            resdag_core::Error::check_size(what, series[index].len(), range.len())?;
        }
        Ok(())
    }

    /// Checks that a classifier can learn these labels of these series.
    pub(crate) fn check_learnable(&self, series: &[Series]) -> Result<()> {
        self.check_match(series)?;
        if self.classes.len() < 2 {
            let cure = "give labels of two or more";
            return Err(Error::invalid(
                "the number of classes",
                self.classes.len(),
                cure,
            ));
        }
        Ok(())
    }
}

/// How much a mistake on each class costs. A class's probability is multiplied by its weight, as if
/// it were that much more common.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Written", into = "Written")]
pub enum ClassWeight {
    /// Every class counts as much as any other, however rare it is.
    Balanced,
    /// The weights of these classes. Any other has 1.
    Given(BTreeMap<String, f64>),
}

#[derive(Serialize, Deserialize)]
#[serde(
    untagged,
    expecting = "class_weight must be \"balanced\", or a number for each class"
)]
enum Written {
    Text(String),
    Table(BTreeMap<String, f64>),
}

const BALANCED: &str = "balanced";

impl From<ClassWeight> for Written {
    fn from(weight: ClassWeight) -> Self {
        match weight {
            ClassWeight::Balanced => Self::Text(BALANCED.into()),
            ClassWeight::Given(table) => Self::Table(table),
        }
    }
}

impl TryFrom<Written> for ClassWeight {
    type Error = Error;

    fn try_from(written: Written) -> Result<Self> {
        match written {
            Written::Text(text) => text.parse(),
            Written::Table(table) => Ok(Self::Given(table)),
        }
    }
}

impl FromStr for ClassWeight {
    type Err = Error;

    /// Reads `balanced`, or a list such as `fault=10,ok=1`.
    fn from_str(text: &str) -> Result<Self> {
        if text == BALANCED {
            return Ok(Self::Balanced);
        }
        let pair = |item: &str| {
            let (class, weight) = item.rsplit_once('=')?;
            Some((class.trim().to_owned(), weight.trim().parse().ok()?))
        };
        let table = text.split(',').map(pair).collect::<Option<_>>();
        let cure = "use balanced, or weights such as fault=10,ok=1";
        let refusal = || Error::invalid("class_weight", format_args!("{text:?}"), cure);
        table.map(Self::Given).ok_or_else(refusal)
    }
}

impl ClassWeight {
    /// Checks that every weight is positive, and of one of these classes.
    pub(crate) fn check(&self, classes: &[String]) -> Result<()> {
        let Self::Given(table) = self else {
            return Ok(());
        };
        for (class, weight) in table {
            let found = format_args!("{weight} for {class:?}");
            if Labels::position_among(classes, class).is_none() {
                return Err(Error::invalid(
                    "class_weight",
                    found,
                    "no label is of that class",
                ));
            }
            if !(weight.is_finite() && *weight > 0.0) {
                return Err(Error::invalid("class_weight", found, "use a value above 0"));
            }
        }
        Ok(())
    }

    /// The weight of each class of these labels.
    pub(crate) fn of(&self, labels: &Labels) -> Vec<f64> {
        match self {
            Self::Balanced => labels
                .counts()
                .iter()
                .map(|&count| 1.0 / count as f64)
                .collect(),
            Self::Given(table) => {
                let mut weights = vec![1.0; labels.classes.len()];
                for (class, &weight) in table {
                    if let Some(position) = Labels::position_among(&labels.classes, class) {
                        weights[position] = weight;
                    }
                }
                weights
            }
        }
    }
}
