//! Every check.

use std::process::Command;

use anyhow::{Result, ensure};

use crate::process::{cargo, output, python_with, run as step};

const EVERYTHING: &str = "--locked --workspace --all-features";
const BLAS_ALONE: &str = "--locked --package resdag-cli --no-default-features --features blas";

pub fn run() -> Result<()> {
    step(&mut cargo("fmt --all --check"))?;
    step(&mut cargo(&format!(
        "clippy {EVERYTHING} --all-targets -- --deny warnings"
    )))?;
    step(cargo(&format!("doc {EVERYTHING} --no-deps")).env("RUSTDOCFLAGS", "--deny warnings"))?;
    let python = python_with("lint", "xtask/lint-requirements.txt")?;
    for tool in ["ruff check .", "ruff format --check .", "mypy"] {
        step(Command::new(&python).arg("-m").args(tool.split(' ')))?;
    }

    step(&mut cargo(&format!("test {EVERYTHING}")))?;
    for example in ["narma", "deep", "online", "infer_z", "extension"] {
        step(&mut cargo(&format!(
            "run --locked --package resdag --example {example}"
        )))?;
    }
    let packages = output(&mut cargo(&format!(
        "tree {BLAS_ALONE} --edges normal,build --prefix none"
    )))?;
    ensure!(
        !packages.lines().any(|line| line.starts_with("faer")),
        "a build with only `blas` contains faer"
    );
    step(&mut cargo(&format!("test {BLAS_ALONE}")))?;
    cross_validate()?;
    crate::install::check()
}

pub fn cross_validate() -> Result<()> {
    step(&mut cargo(
        "run --locked --package xtask --features blas --bin cross-validate",
    ))
}
