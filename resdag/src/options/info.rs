//! The table of options as data, for programs that make flags, keywords or pages from it.

use std::sync::LazyLock;

use super::{Config, ValueKind, parameters, table};
use crate::base::Error;

/// One row of [`Config::options`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct OptionInfo {
    /// The option's name, with underscores.
    pub name: &'static str,
    /// Where it belongs among the options.
    pub group: OptionGroup,
    /// What its value is.
    pub kind: ValueKind,
    /// What it means.
    pub help: String,
    /// The option's default, as a value or in words.
    pub default: String,
    /// The models that take it, in words. Any other model refuses it.
    pub scope: String,
}

/// A group of related options. Its text is a heading.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[non_exhaustive]
pub enum OptionGroup {
    /// What kind of model it is.
    Model,
    /// How readouts are fitted.
    Training,
    /// Which columns the model reads.
    Columns,
    /// How a table is read.
    #[strum(to_string = "Reading tables")]
    Reading,
    /// How the data is scaled, and how forecasts are kept in bounds.
    Data,
    /// Several models as one.
    Ensembles,
    /// Cells made of units with random weights.
    #[strum(to_string = "Recurrent cells (esn and others)")]
    Units,
    /// The next-generation reservoir.
    #[strum(to_string = "Next-generation reservoir (ngrc)")]
    Taps,
    /// One reservoir for each patch of the columns.
    #[strum(to_string = "Fields (one reservoir for each patch of the columns)")]
    Fields,
    /// The [`parameters`](Config::parameters) that only one kind of cell, topology or learning has.
    #[strum(to_string = "Options of one kind of cell, topology or learning")]
    Parameters,
    /// The [`parameters`](Config::parameters) that only a node of a graph can have.
    #[strum(to_string = "Options of one kind of node")]
    NodeParameters,
}

impl OptionGroup {
    /// Whether the members of an ensemble have these options in common.
    pub(super) fn is_for_whole_ensemble(self) -> bool {
        matches!(
            self,
            Self::Columns | Self::Reading | Self::Data | Self::Ensembles
        )
    }
}

impl Config {
    /// Every option, with its type, default and help. Flags, Python's keywords and the manual
    /// follow from this table.
    ///
    /// ```
    /// let filters = resdag::Config::options().iter().find(|option| option.name == "filters").unwrap();
    /// assert_eq!(filters.default, "384");
    /// ```
    pub fn options() -> &'static [OptionInfo] {
        static ALL: LazyLock<Vec<OptionInfo>> = LazyLock::new(|| {
            let mut all = table::fields();
            all.extend(parameters::describe(&all));
            all.sort_by_key(|option| option.group);
            all
        });
        &ALL
    }
}

impl OptionInfo {
    pub(super) fn named(name: &str) -> Option<&'static Self> {
        Config::options().iter().find(|option| option.name == name)
    }

    pub(super) fn is_parameter(&self) -> bool {
        matches!(
            self.group,
            OptionGroup::Parameters | OptionGroup::NodeParameters
        )
    }
}

/// The option that a name which is none may stand for, as its initials or as a misspelling.
fn nearest_option(name: &str) -> Option<&'static str> {
    const LEAST_LIKENESS: f64 = 0.85;
    let names = || Config::options().iter().map(|option| option.name);
    let abbreviates = |option: &&str| {
        let initials = option.split('_').flat_map(|word| word.chars().next());
        name.len() > 1 && initials.eq(name.chars())
    };
    let likeness = |option: &str| strsim::jaro_winkler(name, option);
    let most_alike = names().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    let misspelt = most_alike.filter(|option| likeness(option) >= LEAST_LIKENESS);
    names().find(abbreviates).or(misspelt)
}

/// What to tell a user who has given an option of this name, which there is not.
pub(super) fn advice_on_unknown(name: &str) -> String {
    match nearest_option(name) {
        Some(option) => format!("did you mean {option}?"),
        None => "there is none of that name".into(),
    }
}

pub(super) fn unknown_option(name: &str) -> Error {
    Error::invalid(
        "an option",
        format_args!("{name:?}"),
        advice_on_unknown(name),
    )
}

/// The refusal of an option that `subject`, such as "an ESN", did not take.
pub(super) fn refusal(name: &str, subject: &str) -> Error {
    match OptionInfo::named(name) {
        Some(option) => Error::inapplicable(
            option.name,
            format!("to {subject}; it is for {}", option.scope),
        ),
        None => unknown_option(name),
    }
}
