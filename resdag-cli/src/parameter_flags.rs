//! A flag for each parameter that the library's cells, topologies and learning rules list.

use clap::{Arg, ArgMatches, Command};
use resdag::{Config, Parameters, Setting};

pub struct ParameterFlags(pub Parameters);

/// Each name once, though several kinds may have it.
fn names() -> Vec<&'static str> {
    let mut names = Vec::new();
    for (_, parameter) in Config::known_parameters() {
        names.extend((!names.contains(&parameter.name)).then_some(parameter.name));
    }
    // These belong to transforms that only a graph can hold.
    names.retain(|name| !["padding", "share"].contains(name));
    names
}

impl clap::FromArgMatches for ParameterFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let given = |name: &str| Some((name.to_owned(), matches.get_one::<Setting>(name)?.clone()));
        Ok(Self(Parameters(
            names().into_iter().filter_map(given).collect(),
        )))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        self.0.0.extend(Self::from_arg_matches(matches)?.0.0);
        Ok(())
    }
}

impl clap::Args for ParameterFlags {
    fn augment_args(command: Command) -> Command {
        command.args(names().into_iter().map(|name| {
            let owners = Config::known_parameters()
                .iter()
                .filter(|known| known.1.name == name);
            let meanings = owners.map(|(owner, own)| {
                format!(
                    "{owner}: {} [default: {}]",
                    own.help.trim(),
                    own.default_setting()
                )
            });
            Arg::new(name)
                .long(name.replace('_', "-"))
                .value_name("VALUE")
                .value_parser(str::parse::<Setting>)
                .help(Vec::from_iter(meanings).join("\n"))
                .help_heading("Options of one kind of cell, topology or learning")
                .hide_short_help(true)
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}
