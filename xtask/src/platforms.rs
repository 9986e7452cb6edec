//! `cargo xtask platforms`: the command line under a real scheduler, across a network and on other
//! builds of OpenBLAS, and its C code on a microcontroller.

use std::process::Command;

use anyhow::Result;

use crate::process::{cargo, output, run, target, workspace};

/// Each script in `xtask/platforms/`, and whether it starts servers or changes the network.
const CHECKS: [(&str, bool); 4] = [
    ("microcontroller", false),
    ("openblas", false),
    ("slurm", true),
    ("network", true),
];

pub fn check() -> Result<()> {
    run(Command::new(".ci/install").arg("--platforms"))?;
    run(&mut cargo(
        "build --locked --package resdag-cli --features blas,mpi",
    ))?;
    let path = format!(
        "PATH={}:{}",
        target().join("debug").display(),
        std::env::var("PATH")?
    );
    let is_root = output(Command::new("id").arg("-u"))?.trim() == "0";
    for (name, needs_namespaces) in CHECKS {
        let mut words = Vec::new();
        if needs_namespaces {
            words.extend((!is_root).then_some("sudo"));
            // In these, nothing can be reached from outside, and nothing outlives the check.
            words.extend([
                "unshare",
                "--net",
                "--mount",
                "--pid",
                "--fork",
                "--mount-proc",
            ]);
        }
        words.extend(["env", &path]);
        let folder = tempfile::tempdir()?;
        run(Command::new(words[0])
            .args(&words[1..])
            .arg(workspace().join(format!("xtask/platforms/{name}.sh")))
            .current_dir(&folder))?;
    }
    Ok(())
}
