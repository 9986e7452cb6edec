//! Measures resdag in a process of its own. `cargo xtask bench` and `cargo xtask cross-validate`
//! run it.

use std::path::PathBuf;

use anyhow::Result;
use clap::Parser;
use resdag::{BackendKind, SimdLevel};
use resdag_bench::job::Job;
use resdag_bench::workload::Workload;

#[derive(Parser)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[arg(long, global = true)]
    backend: Option<BackendKind>,
    #[arg(long, global = true)]
    simd: Option<SimdLevel>,
    /// 0 is one for each core
    #[arg(long, global = true, default_value_t = 0)]
    threads: usize,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Time one standard workload, and print the result as JSON
    Workload {
        name: String,
        /// Use this many rows instead of the workload's own
        #[arg(long)]
        rows: Option<usize>,
    },
    /// Time both backends, the Python package and the peers on the standard workloads
    Peers { python: PathBuf, only: Vec<String> },
    /// Print the medians in a folder of criterion's results
    Medians { results: PathBuf },
    /// Time one job of the survey, given as JSON, and print its seconds
    Job { request: String },
    /// Time steps across sizes, densities and input widths
    Sweep,
    /// Print the backend's library, the vector instructions and the threads
    Describe,
    /// Compare faer, OpenBLAS, nalgebra and the fused kernels with each other, in both precisions
    CrossValidate,
}

fn main() -> Result<()> {
    resdag::stop_idle_blas_threads();
    let Arguments {
        command,
        backend,
        simd,
        threads,
    } = Arguments::parse();
    let backend = backend.unwrap_or_default();
    let engine = backend
        .engine()?
        .with_threads(threads)
        .with_simd(simd.unwrap_or_else(SimdLevel::best))?;
    match command {
        Command::Workload { name, rows } => {
            let mut workload = Workload::named(&name)?;
            workload.rows = rows.unwrap_or(workload.rows).max(2 * workload.washout);
            println!("{}", serde_json::to_string(&workload.measure(&engine)?)?);
        }
        Command::Peers { python, only } => resdag_bench::peers::compare(&python, &only)?,
        Command::Medians { results } => resdag_bench::medians::print_table(&results)?,
        Command::Job { request } => {
            println!("{}", serde_json::from_str::<Job>(&request)?.time(&engine)?)
        }
        Command::Sweep => resdag_bench::sweep::print_table(&engine)?,
        Command::Describe => println!(
            "{}; {}, {} threads",
            backend.description(),
            engine.simd(),
            engine.threads()
        ),
        Command::CrossValidate => cross_validate()?,
    }
    Ok(())
}

fn cross_validate() -> Result<()> {
    let engines = [BackendKind::Faer.engine()?, BackendKind::Blas.engine()?];
    let report = resdag_bench::cross_validate::run(&engines)?;
    println!("{report}\nblas: {}", BackendKind::Blas.description());
    report.verdict()
}
