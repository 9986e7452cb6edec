//! The commands and TOML in the manual run as printed.

use crate::support::*;

/// Runs a page's shell examples in order, and saves its first TOML example as `example.toml`.
fn run_examples(page: &str) -> Folder {
    let folder = Folder::new();
    let blocks = |language: &'static str| page.split("```").filter_map(move |block| block.strip_prefix(language));
    let commands: Vec<&str> = blocks("sh\n").flat_map(str::lines).collect();
    assert!(commands.len() >= 7);
    commands.into_iter().for_each(|command| _ = folder.ok(command.strip_prefix("resdag ").unwrap()));
    folder.write("example.toml", blocks("toml\n").next().unwrap());
    folder
}

#[test]
fn the_command_line_page() {
    run_examples(include_str!("../../../docs/command-line.md")).ok("fit lorenz.csv --config example.toml -o model");
}

#[test]
fn the_forecasting_page() {
    let folder = run_examples(include_str!("../../../docs/forecasting.md"));
    folder.ok("tune lorenz.csv --space example.toml --trials 2 -o model");
}
