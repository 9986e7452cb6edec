//! The `resdag` command line. It reads tables, calls the library, and writes tables, reports and
//! plots.

mod commands;
mod model_options;
mod npz;
mod option_flags;
mod output;
mod plot;
mod progress;
mod scorecard;
mod signals;
mod table_options;
mod text_file;

use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, anyhow};
use clap::Parser;
use resdag::{BackendKind, Cluster, Engine, SimdLevel};

use commands::Command;
use model_options::choice;

/// Reservoir computing: give it a time series and get a forecast.
#[derive(Parser)]
#[command(name = "resdag", version, after_help = EXAMPLES)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// The linear-algebra library [default: faer, if it is built in]
    #[arg(long, global = true, value_parser = choice::<BackendKind>(), help_heading = "Machine")]
    backend: Option<BackendKind>,
    /// The most threads to use [default: one for each core that this process may use]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    #[arg(help_heading = "Machine")]
    threads: Option<u16>,
    /// The vector instructions of resdag's kernels [default: the widest that this CPU has]
    #[arg(long, global = true, value_parser = choice::<SimdLevel>(), help_heading = "Machine")]
    simd: Option<SimdLevel>,
    /// Work alone, even as one of several tasks of mpirun or srun
    #[arg(long, global = true, help_heading = "Machine")]
    alone: bool,
}

const EXAMPLES: &str = "Examples:
  resdag demo
  resdag forecast data.csv --horizon 50 --plot forecast.png
  resdag fit data.csv -o model.safetensors
  resdag forecast newer.csv --model model.safetensors --horizon 50 -o forecast.csv";

/// A request that is wrong as typed, which exits with status 2.
#[derive(Debug)]
struct Usage(String);

impl std::fmt::Display for Usage {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Usage {}

impl Arguments {
    fn cluster(&self) -> Result<Cluster> {
        if self.alone {
            return Ok(Cluster::default());
        }
        Cluster::join()
            .map_err(|error| anyhow!("{error}, or give --alone if each has its own files"))
    }

    fn engine(&self, cluster: &Cluster) -> Result<Engine> {
        let mut engine = cluster.share(self.backend.unwrap_or_default().engine()?)?;
        if self.threads.is_some() || cluster.ranks().size() > 1 {
            let threads = self.threads.map_or_else(|| engine.threads(), usize::from);
            if threads > 1 {
                rayon::ThreadPoolBuilder::new()
                    .num_threads(threads)
                    .build_global()?;
            }
            engine = engine.with_threads(threads);
        }
        Ok(engine
            .with_simd(self.simd.unwrap_or_else(SimdLevel::best))
            .map_err(resdag::Error::from)?)
    }

    fn run(self, cluster: &Cluster) -> Result<()> {
        if cluster.ranks().rank() > 0 {
            output::silence();
        }
        let engine = self.engine(cluster)?;
        self.command.run(&engine)?;
        // Here a rank that is out of step can still end the job with its message.
        Ok(cluster.ranks().all("the end", true).map(drop)?)
    }
}

fn is_about_an_option(error: &resdag::Error) -> bool {
    use resdag::Error::{BackendMissing, Core, Inapplicable, Node};
    match error {
        Node { cause, .. } => is_about_an_option(cause),
        _ => matches!(
            error,
            Inapplicable { .. } | BackendMissing(_) | Core(resdag::core::Error::Invalid { .. })
        ),
    }
}

fn is_usage(error: &anyhow::Error) -> bool {
    match error.downcast_ref() {
        Some(resdag_table::Error::Usage(_)) => true,
        Some(resdag_table::Error::Library(error)) => is_about_an_option(error),
        _ => error.is::<Usage>() || error.downcast_ref().is_some_and(is_about_an_option),
    }
}

/// Writes an error, and ends the process with all the other ranks.
fn fail(error: &anyhow::Error, cluster: &Cluster) -> ! {
    let rank = cluster.ranks().rank();
    let mut speaker = String::new();
    if rank > 0 {
        // Most faults strike every rank, and then the first one's message and abort come before the
        // others speak.
        std::thread::sleep(Duration::from_millis(1_000 + 20 * rank.min(100) as u64));
        speaker = format!("rank {rank}: ");
    }
    _ = writeln!(std::io::stderr(), "error: {speaker}{error:#}");
    cluster.abort(if is_usage(error) { 2 } else { 1 })
}

/// Runs the command that the process' arguments give.
pub fn run() -> ExitCode {
    resdag::stop_idle_blas_threads();
    let arguments = Arguments::parse();
    let cluster = arguments
        .cluster()
        .unwrap_or_else(|error| fail(&error, &Cluster::default()));
    let outcome = catch_unwind(AssertUnwindSafe(|| arguments.run(&cluster)));
    progress::end();
    match outcome {
        Ok(Ok(())) => cluster
            .finish()
            .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS),
        Ok(Err(error)) => fail(&error, &cluster),
        Err(_panic) => cluster.abort(101),
    }
}
