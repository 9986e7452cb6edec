//! `cargo xtask`: checks, cross-validation and benchmarks. It only starts other programs, so it
//! builds in seconds.

mod bench;
mod ci;
mod manual;
mod platforms;
mod process;
mod python;
mod release;
mod skill;
mod sources;

use anyhow::Result;
use clap::Parser;

use process::{cargo, run};

#[derive(Parser)]
#[command(name = "cargo xtask")]
enum Task {
    /// Run the checks for every change. Needs OpenBLAS, pkg-config, Open MPI, libclang, g++, git
    /// and Python 3.11
    Ci,
    /// Install in each way outside the checkout, run the whole manual there, and then `platforms`.
    /// Needs all that `ci` needs
    ReleaseCheck,
    /// Run under Slurm, on eight hosts, on other builds of OpenBLAS and for a microcontroller. Needs
    /// Debian, root or sudo, and micromamba
    Platforms,
    /// Compare the backends, the precisions and the kernels with each other. Needs OpenBLAS
    CrossValidate,
    /// Time both backends. Needs OpenBLAS
    Bench(bench::Bench),
    /// Score the automatic choice of a model on generated and public series. Needs Python 3.11
    #[command(disable_help_flag = true)]
    Skill(skill::Skill),
}

fn main() -> Result<()> {
    std::env::set_current_dir(process::workspace())?;
    match Task::parse() {
        Task::Ci => ci::check(),
        Task::ReleaseCheck => release::check(),
        Task::Platforms => platforms::check(),
        Task::CrossValidate => run(&mut cargo(
            "run --locked --package resdag-bench --features blas -- cross-validate",
        )),
        Task::Bench(bench) => bench.run(),
        Task::Skill(skill) => skill.run(),
    }
}
