//! Every check.

use std::process::Command;

use anyhow::{Result, ensure};

use crate::process::{cargo, output, python_with, run as step, workspace};

const EVERYTHING: &str = "--locked --workspace --all-features";
const BLAS_ALONE: &str = "--locked --package resdag-cli --no-default-features --features blas";

pub fn run() -> Result<()> {
    step(&mut cargo("fmt --all --check"))?;
    step(&mut cargo(&format!("clippy {EVERYTHING} --all-targets -- --deny warnings")))?;
    step(cargo(&format!("doc {EVERYTHING} --no-deps")).env("RUSTDOCFLAGS", "--deny warnings"))?;
    let python = python_with("lint", "xtask/lint-requirements.txt")?;
    for tool in ["ruff check .", "ruff format --check .", "mypy"] {
        step(Command::new(&python).arg("-m").args(tool.split(' ')))?;
    }

    step(&mut cargo(&format!("test {EVERYTHING}")))?;
    for example in ["narma", "deep", "online", "infer_z", "extension"] {
        step(&mut cargo(&format!("run --locked --package resdag --example {example}")))?;
    }
    let packages = output(&mut cargo(&format!("tree {BLAS_ALONE} --edges normal,build --prefix none")))?;
    ensure!(!packages.lines().any(|line| line.starts_with("faer")), "a build with only `blas` contains faer");
    step(&mut cargo(&format!("test {BLAS_ALONE}")))?;
    cross_validate()?;
    python_package()
}

/// Builds the wheel, and tests it in a new environment outside the checkout.
fn python_package() -> Result<()> {
    let folder = tempfile::tempdir()?;
    step(Command::new("python3").args(["-m", "venv"]).arg(folder.path()))?;
    let python = |module: &str| {
        let mut command =
            Command::new(folder.path().join(if cfg!(windows) { "Scripts/python.exe" } else { "bin/python" }));
        command.args(["-m", module]).current_dir(folder.path()).env("MATURIN_PEP517_ARGS", "--locked --profile dev");
        command
    };
    let package = workspace().join("resdag-py");
    step(
        python("pip")
            .args(["install", "--quiet", "--requirement"])
            .args([&package.join("tests/requirements.txt"), &package]),
    )?;
    step(python("pytest").args(["--quiet", "-p", "no:cacheprovider"]).arg(package.join("tests")))
}

pub fn cross_validate() -> Result<()> {
    step(&mut cargo("run --locked --package xtask --features blas --bin cross-validate"))
}
