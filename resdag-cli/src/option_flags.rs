//! A flag for each option in the library's table.

use clap::builder::{PossibleValue, PossibleValuesParser, ValueParser};
use clap::error::ErrorKind;
use clap::{Arg, ArgAction, ArgMatches, Command};
use resdag::{Config, OptionGroup, OptionInfo, ValueKind};

/// The options that were given as flags: those about tables, or else those that describe a model.
pub struct OptionFlags<const ARE_FOR_TABLES: bool>(pub Config);

/// Each command has its own `--horizon`, and the options of nodes need a config file.
fn flagged_options(are_for_tables: bool) -> impl Iterator<Item = &'static OptionInfo> {
    Config::options().iter().filter(move |option| {
        let is_for_tables = matches!(option.group, OptionGroup::Columns | OptionGroup::Reading);
        let is_elsewhere = option.group == OptionGroup::NodeParameters || option.name == "horizon";
        option.kind.is_text() && is_for_tables == are_for_tables && !is_elsewhere
    })
}

/// The words of a choice, which may also be written with underscores.
pub fn words_parser(words: &'static [&'static str]) -> PossibleValuesParser {
    PossibleValuesParser::new(
        words
            .iter()
            .map(|&word| PossibleValue::new(word).alias(word.replace('-', "_"))),
    )
}

/// Accepts the text that the library can read as a value of this option.
fn parser(option: &'static OptionInfo) -> ValueParser {
    if let ValueKind::Word(words) = option.kind {
        return words_parser(words).into();
    }
    ValueParser::new(
        move |text: &str| match Config::default().set(option.name, text) {
            Ok(()) => Ok(text.to_owned()),
            Err(_) => Err(format!("use {}", option.kind)),
        },
    )
}

fn value_name(kind: ValueKind) -> &'static str {
    match kind {
        ValueKind::Boolean => "true|false",
        ValueKind::Count => "N",
        ValueKind::Counts => "N,…",
        ValueKind::Number => "NUMBER",
        ValueKind::Numbers => "NUMBER,…",
        ValueKind::NumberOrAuto => "NUMBER|auto",
        ValueKind::Formulas => "A;B",
        ValueKind::Column => "A",
        ValueKind::Columns => "A,B",
        ValueKind::Text | ValueKind::Texts => "VALUE",
        ValueKind::ClassWeights => "WEIGHTS",
        _ => "NAME",
    }
}

/// The options that `-h` shows. `--help` has them all.
const USUAL_OPTIONS: [&str; 12] = [
    "columns",
    "drivers",
    "targets",
    "series_column",
    "label_column",
    "time_column",
    "missing",
    "cell",
    "season",
    "horizon",
    "seed",
    "units",
];

fn flag(option: &'static OptionInfo) -> Arg {
    let is_parameter = option.group == OptionGroup::Parameters;
    let meaning = option.help.trim_end_matches('.').replace('`', "");
    let help = match option.kind {
        _ if is_parameter => format!("{meaning} [for: {}]", option.scope),
        ValueKind::Texts => format!("{meaning}. Give the flag once for each"),
        _ => meaning,
    };
    let heading = match option.group {
        OptionGroup::Columns => "Columns (names, or numbers from 1)".into(),
        group => group.to_string(),
    };
    let flag = Arg::new(option.name)
        .long(option.name.replace('_', "-"))
        .help_heading(heading)
        .hide_short_help(!USUAL_OPTIONS.contains(&option.name));
    if option.kind == ValueKind::Switch {
        return flag.help(help).action(ArgAction::SetTrue);
    }
    let is_list = option.kind.separator().is_some();
    flag.help(format!("{help} [default: {}]", option.default))
        .value_name(value_name(option.kind))
        .value_parser(parser(option))
        .action(if is_list {
            ArgAction::Append
        } else {
            ArgAction::Set
        })
        .allow_hyphen_values(matches!(
            option.kind,
            ValueKind::NumberOrAuto | ValueKind::Formulas | ValueKind::Texts
        ))
}

/// The text of an option's value, if its flag was given. The lists of a repeated flag are joined.
fn given_text(option: &OptionInfo, matches: &ArgMatches) -> Option<String> {
    if option.kind == ValueKind::Switch {
        return matches.get_flag(option.name).then(|| "true".into());
    }
    let texts = Vec::from_iter(matches.get_many::<String>(option.name)?.cloned());
    Some(texts.join(&String::from_iter(option.kind.separator())))
}

impl<const ARE_FOR_TABLES: bool> clap::FromArgMatches for OptionFlags<ARE_FOR_TABLES> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut flags = Self(Config::default());
        flags.update_from_arg_matches(matches)?;
        Ok(flags)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        for option in flagged_options(ARE_FOR_TABLES) {
            if let Some(text) = given_text(option, matches) {
                let outcome = self.0.set(option.name, &text);
                outcome.map_err(|error| clap::Error::raw(ErrorKind::InvalidValue, error))?;
            }
        }
        Ok(())
    }
}

impl<const ARE_FOR_TABLES: bool> clap::Args for OptionFlags<ARE_FOR_TABLES> {
    fn augment_args(command: Command) -> Command {
        command.args(flagged_options(ARE_FOR_TABLES).map(flag))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}
