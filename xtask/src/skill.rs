//! `cargo xtask skill`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use crate::process::{run, target};
use crate::python;

#[derive(clap::Args)]
pub struct Skill {
    /// Passed on to resdag-bench/skill/score.py, which runs in the root of the workspace
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

/// The folder of the wheels that the public data comes from.
pub fn wheels() -> PathBuf {
    target().join("skill-data")
}

impl Skill {
    pub fn run(self) -> Result<()> {
        let python = python::environment("skill", "resdag-bench/skill/requirements.txt")?;
        python::install_resdag(&python)?;
        let mut command = Command::new(python);
        command.arg("resdag-bench/skill/score.py");
        if self.arguments.iter().any(|own| own == "--peers") {
            let requirements = "resdag-bench/skill/requirements-peers.txt";
            command
                .arg("--peers-python")
                .arg(python::environment("skill-peers", requirements)?);
        }
        run(command.arg("--cache").arg(wheels()).args(self.arguments))
    }
}
