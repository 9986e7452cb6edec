use crate::support::*;

const PAGE: &str = include_str!("../../../docs/command-line.md");

#[test]
fn the_manuals_examples_run_in_order() {
    let folder = Folder::new();
    let commands: Vec<&str> = PAGE.lines().filter_map(|line| line.strip_prefix("resdag ")).collect();
    assert!(commands.len() >= 10);
    commands.into_iter().for_each(|command| _ = folder.ok(command));
    folder.write("model.toml", PAGE.split("```toml").nth(1).unwrap().split("```").next().unwrap());
    folder.ok("fit lorenz.csv --config model.toml -o model");
}
