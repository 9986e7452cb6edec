//! Runs the shell and Python examples of the README and of each page in `docs/`, as printed. The Rust ones are this
//! crate's documentation tests.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::process::{run, without_cargo_variables};

/// Sets up what a page takes for granted.
const PRELUDE: &str = include_str!("../manual-prelude.sh");

pub fn blocks<'a>(page: &'a str, language: &'a str) -> impl Iterator<Item = &'a str> {
    page.split("```")
        .skip(1)
        .step_by(2)
        .filter_map(move |block| block.strip_prefix(language)?.strip_prefix('\n'))
}

/// Each page starts in a clean copy of the sources, with its first TOML example saved as `example.toml`.
pub fn run_pages(source: &Path, python: &Path, builds: &Path) -> Result<()> {
    let installed = source.with_file_name("installed");
    let first = [
        installed.join("bin"),
        python.parent().unwrap_or(python).into(),
    ];
    let path = std::env::var_os("PATH").unwrap_or_default();
    let path = std::env::join_paths(first.into_iter().chain(std::env::split_paths(&path)))?;
    let mut pages = fs::read_dir(source.join("docs"))?
        .map(|entry| Ok(entry?.path()))
        .collect::<Result<Vec<_>>>()?;
    pages.retain(|page| page.extension().is_some_and(|extension| extension == "md"));
    pages.sort();
    for page in [source.join("README.md")].into_iter().chain(pages) {
        let text = fs::read_to_string(&page)?;
        for language in ["sh", "python"] {
            let (found, fences) = (
                blocks(&text, language).count(),
                text.matches(&format!("```{language}")).count(),
            );
            ensure!(
                found == fences,
                "{} has {language} examples that would not run",
                page.display()
            );
        }
        run(Command::new("git")
            .args(["clean", "--quiet", "--force", "-dx"])
            .current_dir(source))?;
        fs::write(
            source.join("example.toml"),
            blocks(&text, "toml").next().unwrap_or_default(),
        )?;
        fs::write(
            source.join("examples.py"),
            String::from_iter(blocks(&text, "python")),
        )?;
        fs::write(
            source.join("examples.sh"),
            PRELUDE.to_owned() + &String::from_iter(blocks(&text, "sh")),
        )?;
        for (program, script) in [(Path::new("bash"), "examples.sh"), (python, "examples.py")] {
            let mut command = without_cargo_variables(Command::new(program));
            command
                .arg(script)
                .current_dir(source)
                .stdin(Stdio::null())
                .stdout(Stdio::null());
            command
                .env("PATH", &path)
                .env("CARGO_TARGET_DIR", builds)
                .env("CARGO_INSTALL_ROOT", &installed);
            run(&mut command).with_context(|| format!("an example in {} fails", page.display()))?;
        }
    }
    Ok(())
}
