//! `cargo xtask platforms`: the command line under a real scheduler, across a network, on other MPI
//! and BLAS libraries and for other systems, and its C code on a microcontroller.

use std::process::Command;

use anyhow::Result;

use crate::process::{cargo, output, run, target, without_cargo_variables, workspace};

/// What a check changes, and so must have namespaces of its own for.
#[derive(Clone, Copy)]
enum Changes {
    Nothing,
    /// How the kernel starts programs.
    Emulators,
    /// It starts servers or changes the network.
    Network,
}

/// Each script in `xtask/platforms/`.
const CHECKS: [(&str, Changes); 7] = [
    ("microcontroller", Changes::Nothing),
    ("openblas", Changes::Nothing),
    ("slurm", Changes::Network),
    ("network", Changes::Network),
    ("mpich", Changes::Network),
    ("systems", Changes::Nothing),
    ("arm", Changes::Emulators),
];

pub fn check() -> Result<()> {
    run(Command::new(".ci/install").arg("--platforms"))?;
    run(&mut cargo(
        "build --locked --package resdag-cli --features blas,mpi",
    ))?;
    let on_mpich =
        "build --locked --package resdag-cli --features mpi --config profile.dev.opt-level=0";
    run(cargo(on_mpich)
        .env("MPICC", "mpicc.mpich")
        .env("CARGO_TARGET_DIR", target().join("platforms/mpich")))?;

    let builds = format!("CARGO_TARGET_DIR={}", target().display());
    let path = format!(
        "PATH={}:{}",
        target().join("debug").display(),
        std::env::var("PATH")?
    );
    let is_root = output(Command::new("id").arg("-u"))?.trim() == "0";
    for (name, changes) in CHECKS {
        let namespaces = match changes {
            Changes::Nothing => "",
            Changes::Emulators => "unshare --user --map-root-user --mount",
            // In these, nothing can be reached from outside, and nothing outlives the check.
            Changes::Network => "unshare --net --mount --pid --fork --mount-proc",
        };
        let needs_sudo = matches!(changes, Changes::Network) && !is_root;
        let mut words = Vec::from_iter(needs_sudo.then_some("sudo"));
        words.extend(namespaces.split_whitespace());
        words.extend(["env", &path, &builds]);
        let folder = tempfile::tempdir()?;
        run(without_cargo_variables(Command::new(words[0]))
            .args(&words[1..])
            .arg(workspace().join(format!("xtask/platforms/{name}.sh")))
            .current_dir(&folder))?;
    }
    Ok(())
}
