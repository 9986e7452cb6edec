//! `cargo xtask bench`.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use resdag_bench::measure::readable_time;
use serde_json::Value;

use crate::peers;
use crate::process::{cargo, for_timing, output, run, target};

pub const BACKENDS: [&str; 2] = ["faer", "blas"];
const PACKAGE: &str = "--locked --package resdag-bench --features blas";

#[derive(clap::Args)]
pub struct Bench {
    /// Compare with the peer libraries, which are installed from PyPI into the build folder
    #[arg(long, conflicts_with = "sweep")]
    peers: bool,
    /// With --peers, also draw the ratios to this SVG file
    #[arg(long, value_name = "FILE.svg", requires = "peers")]
    chart: Option<PathBuf>,
    /// Time steps across sizes, densities and input widths
    #[arg(long, conflicts_with = "only")]
    sweep: bool,
    /// Only these workloads, or the benchmarks whose names match one of these
    only: Vec<String>,
}

/// The measuring program, on one backend.
pub fn measurer(backend: &str) -> Command {
    let mut command = Command::new(target().join("release/resdag-bench"));
    for_timing(command.args(["--backend", backend]));
    command
}

impl Bench {
    pub fn run(self) -> Result<()> {
        run(&mut cargo(&format!("build --release {PACKAGE}")))?;
        let mut setup = String::new();
        for backend in BACKENDS {
            setup += &format!("- {backend}: {}", output(measurer(backend).arg("describe"))?);
        }
        if self.peers {
            peers::compare(&self.only, self.chart.as_deref())?;
        } else if self.sweep {
            run(measurer(BACKENDS[0]).arg("sweep"))?;
        } else {
            suite(&self.only)?;
        }
        print!("\n{setup}");
        Ok(())
    }
}

/// Runs the criterion suite, with each runner in a process of its own, and prints the medians side by side.
fn suite(only: &[String]) -> Result<()> {
    let runners = [BACKENDS[0], BACKENDS[1], "fused"];
    let results = target().join("criterion-comparison");
    if results.exists() {
        fs::remove_dir_all(&results)?;
    }
    for runner in runners {
        let filter = format!("({}).*/{runner}$", only.join("|"));
        let mut command = cargo(&format!("bench {PACKAGE} --bench suite -- --quiet"));
        run(for_timing(command.arg(filter).env("CRITERION_HOME", &results).stdout(std::io::stderr())))?;
    }

    let mut table = BTreeMap::<String, BTreeMap<String, f64>>::new();
    for case in fs::read_dir(&results).context("no benchmark has such a name")? {
        for runner in fs::read_dir(case?.path())? {
            let folder = runner?.path().join("new");
            let read = |name: &str| -> Result<Value> { Ok(serde_json::from_slice(&fs::read(folder.join(name))?)?) };
            let (names, estimates) = (read("benchmark.json")?, read("estimates.json")?);
            let name = |key: &str| names[key].as_str().map(str::to_owned).context("criterion's names have changed");
            let nanoseconds =
                estimates["median"]["point_estimate"].as_f64().context("criterion's estimates have changed")?;
            table.entry(name("group_id")?).or_default().insert(name("function_id")?, nanoseconds * 1e-9);
        }
    }
    println!("\n| Benchmark | {} |\n|---|---|---|---|", runners.join(" | "));
    for (case, times) in table {
        let cells = runners.map(|runner| times.get(runner).copied().map(readable_time).unwrap_or_default());
        println!("| {case} | {} |", cells.join(" | "));
    }
    Ok(())
}
