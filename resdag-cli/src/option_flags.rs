//! A flag for each option in the library's table.

use clap::builder::{PossibleValue, PossibleValuesParser, ValueParser};
use clap::error::ErrorKind;
use clap::{Arg, ArgAction, ArgMatches, Command};
use resdag::{Config, OptionGroup, OptionInfo, ValueKind};

/// The options that were given as flags.
pub struct OptionFlags(pub Config);

/// The options that get their flags here. Columns are flags of the table reader, each command has
/// its own `--horizon`, and the options of nodes need a config file.
fn flagged_options() -> impl Iterator<Item = &'static OptionInfo> {
    Config::options().iter().filter(|option| {
        let is_elsewhere = matches!(
            option.group,
            OptionGroup::Columns | OptionGroup::NodeParameters
        );
        option.kind.is_text() && !is_elsewhere && option.name != "horizon"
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
        _ => "NAME",
    }
}

fn flag(option: &'static OptionInfo) -> Arg {
    let is_parameter = option.group == OptionGroup::Parameters;
    let meaning = option.help.trim_end_matches('.').replace('`', "");
    let help = if is_parameter {
        format!("{meaning} [for: {}]", option.scope)
    } else {
        meaning
    };
    let flag = Arg::new(option.name)
        .long(option.name.replace('_', "-"))
        .help_heading(option.group.to_string())
        .hide_short_help(is_parameter);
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
            ValueKind::NumberOrAuto | ValueKind::Formulas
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

impl clap::FromArgMatches for OptionFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut flags = Self(Config::default());
        flags.update_from_arg_matches(matches)?;
        Ok(flags)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        for option in flagged_options() {
            if let Some(text) = given_text(option, matches) {
                let outcome = self.0.set(option.name, &text);
                outcome.map_err(|error| clap::Error::raw(ErrorKind::InvalidValue, error))?;
            }
        }
        Ok(())
    }
}

impl clap::Args for OptionFlags {
    fn augment_args(command: Command) -> Command {
        command.args(flagged_options().map(flag))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}
