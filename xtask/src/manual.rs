//! Runs the shell and Python examples of the README and of each page in `docs/`, as printed. The
//! Rust ones are this crate's documentation tests.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::process::{files_in, run, without_cargo_variables};
use crate::sources;

/// Sets up what a page takes for granted.
const PRELUDE: &str = include_str!("../manual-prelude.sh");
/// Replaces the commands that would compile with ones that do nothing.
const SKIP_BUILDS: &str = "cargo() { :; }\npip() { :; }\n";

/// Which lines of the shell examples run.
pub enum Lines<'a> {
    /// Every line. Cargo builds in `builds`, and installs under `install_root`.
    All {
        builds: &'a Path,
        install_root: &'a Path,
    },
    /// Every line but those that call `cargo` or `pip`, which include the benchmarks.
    WithoutBuilds,
}

/// The manual, and the resdag that its examples find.
pub struct Manual<'a> {
    /// A copy of the sources from [`sources::copy_to`], in which the examples run.
    pub sources: &'a Path,
    /// The folder that holds the `resdag` program.
    pub binaries: &'a Path,
    /// An interpreter that can import `resdag_rs`.
    pub python: &'a Path,
    pub lines: Lines<'a>,
}

/// The code in a page's fenced blocks of one language.
pub fn blocks<'a>(page: &'a str, language: &'a str) -> impl Iterator<Item = &'a str> {
    page.split("```")
        .skip(1)
        .step_by(2)
        .filter_map(move |block| block.strip_prefix(language)?.strip_prefix('\n'))
}

/// All of a page's examples in one language, as one script.
fn script(page: &str, language: &str) -> Result<String> {
    let fences = page.matches(&format!("```{language}")).count();
    ensure!(
        blocks(page, language).count() == fences,
        "the page has {language} examples that would not run"
    );
    Ok(blocks(page, language).collect())
}

impl Manual<'_> {
    pub fn run(&self) -> Result<()> {
        let mut pages = vec![self.sources.join("README.md")];
        pages.extend(files_in(&self.sources.join("docs"), "md")?);
        for page in pages {
            self.run_page(&fs::read_to_string(&page)?)
                .with_context(|| format!("an example in {} fails", page.display()))?;
        }
        Ok(())
    }

    /// Each page starts in clean sources, with its first TOML example saved as `example.toml`.
    fn run_page(&self, page: &str) -> Result<()> {
        sources::clean(self.sources)?;
        let write = |name: &str, text: &str| fs::write(self.sources.join(name), text);
        let stand_ins = match self.lines {
            Lines::All { .. } => "",
            Lines::WithoutBuilds => SKIP_BUILDS,
        };
        write("example.toml", blocks(page, "toml").next().unwrap_or(""))?;
        write(
            "examples.sh",
            &[PRELUDE, stand_ins, &script(page, "sh")?].concat(),
        )?;
        write("examples.py", &script(page, "python")?)?;
        run(self.command(Path::new("bash"))?.arg("examples.sh"))?;
        run(self.command(self.python)?.arg("examples.py"))
    }

    fn command(&self, program: &Path) -> Result<Command> {
        let mut folders = vec![self.binaries.to_owned()];
        folders.extend(self.python.parent().map(Path::to_owned));
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        folders.extend(std::env::split_paths(&inherited));

        let mut command = without_cargo_variables(Command::new(program));
        command
            .current_dir(self.sources)
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .env("PATH", std::env::join_paths(folders)?);
        if let Lines::All {
            builds,
            install_root,
        } = self.lines
        {
            command
                .env("CARGO_TARGET_DIR", builds)
                .env("CARGO_INSTALL_ROOT", install_root);
        }
        Ok(command)
    }
}
