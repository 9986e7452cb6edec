//! Measures resdag in a process of its own. `cargo xtask bench` runs it.

use anyhow::Result;
use clap::Parser;
use resdag::{BackendKind, SimdLevel};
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
    /// Time steps across sizes, densities and input widths
    Sweep,
    /// Print the backend's library, the vector instructions and the threads
    Describe,
}

fn main() -> Result<()> {
    resdag::stop_idle_blas_threads();
    let Arguments { command, backend, simd, threads } = Arguments::parse();
    let backend = backend.unwrap_or_default();
    let engine = backend.engine()?.with_threads(threads).with_simd(simd.unwrap_or_else(SimdLevel::best))?;
    match command {
        Command::Workload { name, rows } => {
            let mut workload = Workload::named(&name)?;
            workload.rows = rows.unwrap_or(workload.rows).max(2 * workload.washout);
            println!("{}", serde_json::to_string(&workload.measure(&engine)?)?);
        }
        Command::Sweep => resdag_bench::sweep::print_table(&engine)?,
        Command::Describe => println!("{}; {}, {} threads", backend.description(), engine.simd(), engine.threads()),
    }
    Ok(())
}
