//! `cargo xtask`: checks, cross-validation and benchmarks.

mod bench;
mod ci;
mod install;
mod manual;
mod process;

use anyhow::Result;
use clap::Parser;

#[derive(Parser)]
#[command(name = "cargo xtask")]
enum Task {
    /// Run every check. Needs OpenBLAS, pkg-config, Open MPI, libclang, git and Python 3.11
    Ci,
    /// Install in each way outside the checkout, and run the manual's examples there. Needs the same
    InstallCheck,
    /// Compare the backends, the precisions and the kernels with each other. Needs OpenBLAS
    CrossValidate,
    /// Time both backends. Needs OpenBLAS
    Bench(bench::Bench),
}

fn main() -> Result<()> {
    std::env::set_current_dir(process::workspace())?;
    match Task::parse() {
        Task::Ci => ci::run(),
        Task::InstallCheck => install::check(),
        Task::CrossValidate => ci::cross_validate(),
        Task::Bench(bench) => bench.run(),
    }
}
