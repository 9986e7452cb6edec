//! The options that say how a table is read.

use jiff::tz::TimeZone;
use resdag::{Column, Config, DateOrder, Decimal, Engine};

use crate::calendar::Resample;
use crate::text::delimiter_named;
use crate::{Error, Result, codes};

/// How messages write the options that they advise.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Spelling {
    /// Such as `--series-column shop`.
    Flags,
    /// Such as `series_column="shop"`.
    #[default]
    Keywords,
}

/// Columns that an option names.
#[derive(Clone, Default)]
pub(crate) struct Wanted {
    pub columns: Vec<Column>,
    /// Whether a model only remembers them, so that a table need not have them.
    pub is_remembered: bool,
}

impl Wanted {
    fn new(given: Option<&[Column]>, remembered: Option<&[Column]>) -> Self {
        Self {
            columns: given.or(remembered).unwrap_or_default().to_vec(),
            is_remembered: given.is_none(),
        }
    }
}

/// Reads tables, by the options of a [`Config`] that are about columns and reading.
#[derive(Clone)]
pub struct Reader {
    pub(crate) engine: Engine,
    spelling: Spelling,
    pub(crate) columns: Option<Vec<Column>>,
    pub(crate) drivers: Option<Vec<Column>>,
    pub(crate) targets: Option<Vec<Column>>,
    pub(crate) weight_column: Option<Column>,
    pub(crate) series_columns: Wanted,
    pub(crate) label_column: Wanted,
    /// Whether the label column has a class for each row.
    pub(crate) has_row_labels: bool,
    pub(crate) time_columns: Wanted,
    /// Whether the rows are taken as they come.
    pub(crate) ignores_time: bool,
    pub(crate) zone: Option<TimeZone>,
    pub(crate) resample: Option<Resample>,
    pub(crate) missing: Vec<String>,
    pub(crate) date_order: Option<DateOrder>,
    pub(crate) decimal: Option<Decimal>,
    pub(crate) delimiter: Option<u8>,
    pub(crate) sheet: Option<String>,
}

/// Reads an option's text, if it is given.
fn parsed<T>(
    name: &str,
    text: Option<&String>,
    parse: impl FnOnce(&str) -> Option<T>,
    cure: &str,
) -> Result<Option<T>> {
    let refusal = |text: &String| Error::Usage(format!("{name} is {text:?}; use {cure}"));
    text.map(|text| parse(text).ok_or_else(|| refusal(text)))
        .transpose()
}

impl Reader {
    /// A reader for the tables that a model will be fitted to.
    ///
    /// # Errors
    /// If the time zone, the step or the delimiter is none.
    pub fn new(config: &Config, engine: &Engine) -> Result<Self> {
        Self::remembering(config, &Config::default(), engine)
    }

    /// A reader for a fitted model, whose options are `fitted`. Where `config` is silent, the
    /// model's series, label and time columns hold, and its zone, step and missing values. How the
    /// first table's file was written is not remembered.
    ///
    /// # Errors
    /// As [`new`](Self::new).
    pub fn remembering(config: &Config, fitted: &Config, engine: &Engine) -> Result<Self> {
        let label_column = Wanted::new(
            config.label_column.as_ref().map(std::slice::from_ref),
            fitted.label_column.as_ref().map(std::slice::from_ref),
        );
        let mut time_columns =
            Wanted::new(config.time_column.as_deref(), fitted.time_column.as_deref());
        let ignores_time = time_columns.columns == [Column::from("none")];
        if ignores_time {
            time_columns = Wanted::default();
        }
        let zone = config.time_zone.as_ref().or(fitted.time_zone.as_ref());
        let resample = config.resample.as_ref().or(fitted.resample.as_ref());
        let missing = config.missing.as_ref().or(fitted.missing.as_ref());
        Ok(Self {
            engine: engine.clone(),
            spelling: Spelling::default(),
            columns: config.columns.clone(),
            drivers: config.drivers.clone(),
            targets: config.targets.clone(),
            weight_column: config.weight_column.clone(),
            series_columns: Wanted::new(
                config.series_column.as_deref(),
                fitted.series_column.as_deref(),
            ),
            label_column,
            has_row_labels: config.row_labels.or(fitted.row_labels).unwrap_or(false),
            time_columns,
            ignores_time,
            zone: parsed(
                "time_zone",
                zone,
                |name| TimeZone::get(name).ok(),
                "a name such as Europe/Berlin, America/New_York or UTC",
            )?,
            resample: parsed(
                "resample",
                resample,
                Resample::parse,
                "a step such as 15min, 1h, 1d, 1w or month, or a number if the times are numbers",
            )?,
            missing: missing.map(|values| values.0.clone()).unwrap_or_default(),
            date_order: config.date_order,
            decimal: config.decimal,
            delimiter: parsed(
                "delimiter",
                config.delimiter.as_ref(),
                delimiter_named,
                "comma, semicolon, tab, space, bar or one mark",
            )?,
            sheet: config.sheet.clone(),
        })
    }

    /// Sets how messages write options.
    #[must_use]
    pub fn with_spelling(self, spelling: Spelling) -> Self {
        Self { spelling, ..self }
    }

    /// An option as the user would give it, with these values.
    pub(crate) fn spell(&self, name: &str, values: &[&str]) -> String {
        let literal = |value: &&str| match value.parse::<f64>() {
            Ok(_) if name == "missing" => value.to_string(),
            _ => format!("{value:?}"),
        };
        let literals = Vec::from_iter(values.iter().map(literal));
        match (self.spelling, &literals[..]) {
            (Spelling::Flags, []) => format!("--{}", name.replace('_', "-")),
            (Spelling::Flags, _) => format!("{} {}", self.spell(name, &[]), values.join(",")),
            (Spelling::Keywords, []) => name.into(),
            (Spelling::Keywords, [one]) => format!("{name}={one}"),
            (Spelling::Keywords, _) => format!("{name}=[{}]", literals.join(", ")),
        }
    }

    /// A switch as the user would turn it on.
    pub(crate) fn spell_switch(&self, name: &str) -> String {
        match self.spelling {
            Spelling::Flags => self.spell(name, &[]),
            Spelling::Keywords => format!("{name}=True"),
        }
    }

    /// The last resort that ends a message about times.
    pub(crate) fn cure_for_time(&self) -> String {
        let option = self.spell("time_column", &["none"]);
        format!("or give {option} to take the rows as they come")
    }

    /// Replaces the numbers that the options declare as missing values by NaN.
    pub fn mark_missing(&self, values: &mut [f64]) {
        codes::blank(values, &self.missing);
    }

    /// Whether the user has said that this word marks a missing value.
    pub(crate) fn is_declared_missing(&self, word: &str) -> bool {
        self.missing.iter().any(|code| code == word)
    }
}
