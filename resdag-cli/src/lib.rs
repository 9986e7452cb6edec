//! The `resdag` command line. It reads tables, calls the library, and writes tables, reports and plots.

mod commands;
mod model_options;
mod npy;
mod npz;
mod output;
mod parameter_flags;
mod plot;
#[doc(hidden)]
pub mod table;
mod text_file;
mod trial_log;

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use resdag::{BackendKind, Engine, SimdLevel};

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
    fn engine(&self) -> Result<Engine> {
        let threads = usize::from(self.threads.unwrap_or(0));
        if threads > 1 {
            rayon::ThreadPoolBuilder::new().num_threads(threads).build_global()?;
        }
        let engine = self.backend.unwrap_or_default().engine()?.with_threads(threads);
        Ok(engine.with_simd(self.simd.unwrap_or_else(SimdLevel::best)).map_err(resdag::Error::from)?)
    }
}

fn is_about_an_option(error: &resdag::Error) -> bool {
    use resdag::Error::{BackendMissing, Core, Inapplicable, Node};
    match error {
        Node { cause, .. } => is_about_an_option(cause),
        _ => matches!(error, Inapplicable { .. } | BackendMissing(_) | Core(resdag::core::Error::Invalid { .. })),
    }
}

fn is_usage(error: &anyhow::Error) -> bool {
    error.is::<Usage>() || error.downcast_ref().is_some_and(is_about_an_option)
}

/// Runs the command that the process' arguments give.
pub fn run() -> ExitCode {
    resdag::stop_idle_blas_threads();
    let arguments = Arguments::parse();
    match arguments.engine().and_then(|engine| arguments.command.run(&engine)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            output::say(format_args!("error: {error:#}"));
            ExitCode::from(if is_usage(&error) { 2 } else { 1 })
        }
    }
}
