//! `cargo xtask ci`: the checks for every change.
//!
//! Each set of features costs a build of its own, so everything here runs from one build that has
//! them all.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::manual::{Lines, Manual};
use crate::process::{cargo, files_in, output, run, target};
use crate::{python, sources};

/// Selects the command line with OpenBLAS as its only backend.
pub const BLAS_ALONE: &str = "--locked --package resdag-cli --no-default-features --features blas";

pub fn check() -> Result<()> {
    lint()?;
    check_that_blas_needs_no_faer()?;

    run(&mut on_everything(
        "build",
        "--lib --bins --tests --examples",
    ))?;
    run(&mut on_everything("test", ""))?;
    let binaries = target().join("debug");
    run_rust_examples(&binaries)?;
    run(Command::new(binaries.join("resdag-bench")).arg("cross-validate"))?;

    let python = python::environment("pytest", "resdag-py/tests/requirements.txt")?;
    python::place_resdag(&python, &binaries)?;
    let pytest = "-m pytest --quiet -p no:cacheprovider resdag-py/tests";
    let program = binaries.join("resdag");
    run(Command::new(&python)
        .args(pytest.split(' '))
        .env("RESDAG", program))?;

    let folder = tempfile::tempdir()?;
    sources::copy_to(folder.path())?;
    let manual = Manual {
        sources: folder.path(),
        binaries: &binaries,
        python: &python,
        lines: Lines::WithoutBuilds,
    };
    manual.run()
}

/// A cargo command for every package and feature.
fn on_everything(subcommand: &str, arguments: &str) -> Command {
    let mut command = cargo(&format!(
        "{subcommand} --locked --workspace --all-features {arguments}"
    ));
    // Like maturin, leave Python's symbols to the interpreter that loads the module.
    command.env("PYO3_BUILD_EXTENSION_MODULE", "1");
    command
}

fn lint() -> Result<()> {
    run(&mut cargo("fmt --all --check"))?;
    let python = python::environment("lint", "xtask/lint-requirements.txt")?;
    for tool in ["ruff check .", "ruff format --check .", "mypy"] {
        run(Command::new(&python).arg("-m").args(tool.split(' ')))?;
    }
    run(&mut on_everything(
        "clippy",
        "--all-targets -- --deny warnings",
    ))?;
    run(on_everything("doc", "--no-deps").env("RUSTDOCFLAGS", "--deny warnings"))?;
    lint_fuzz_targets()
}

/// The fuzz targets are a workspace of their own, which takes the main one's versions.
fn lint_fuzz_targets() -> Result<()> {
    const FUZZ: &str = "--manifest-path fuzz/Cargo.toml";
    std::fs::copy("Cargo.lock", "fuzz/Cargo.lock")?;
    run(&mut cargo(&format!("fmt {FUZZ} --check")))?;
    let mut clippy = cargo(&format!("clippy {FUZZ} -- --deny warnings"));
    run(clippy.env("CARGO_TARGET_DIR", target().join("fuzz")))
}

fn check_that_blas_needs_no_faer() -> Result<()> {
    let packages = output(&mut cargo(&format!(
        "tree {BLAS_ALONE} --edges normal,build --prefix none"
    )))?;
    ensure!(
        !packages.lines().any(|line| line.starts_with("faer")),
        "a build with only `blas` contains faer"
    );
    Ok(())
}

fn run_rust_examples(binaries: &Path) -> Result<()> {
    for source in files_in(Path::new("resdag/examples"), "rs")? {
        let name = source.file_stem().unwrap_or_default();
        run(&mut Command::new(binaries.join("examples").join(name)))?;
    }
    Ok(())
}
