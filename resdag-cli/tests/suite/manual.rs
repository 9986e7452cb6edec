//! The commands and TOML in the manual run as printed.
#![cfg(unix)]

use crate::support::*;

/// Saves a page's first TOML example as `example.toml`, and runs its shell examples in order.
fn run_examples(page: &str) -> Folder {
    let folder = Folder::new();
    let blocks = |language: &'static str| page.split("```").filter_map(move |block| block.strip_prefix(language));
    blocks("toml\n").take(1).for_each(|toml| folder.write("example.toml", toml));
    assert!(blocks("sh\n").count() > 0);
    for script in blocks("sh\n") {
        let output = folder.shell(&format!("set -e\n{script}"));
        assert!(output.status.success(), "{script}{}", String::from_utf8_lossy(&output.stderr));
    }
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

#[test]
fn the_other_pages() {
    for page in [include_str!("../../../docs/input.md"), include_str!("../../../docs/graphs.md")] {
        run_examples(page);
    }
}
