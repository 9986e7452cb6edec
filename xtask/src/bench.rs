//! `cargo xtask bench`.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use crate::process::{cargo, for_timing, output, run, target};
use crate::python;

const BACKENDS: [&str; 2] = ["faer", "blas"];
const PACKAGE: &str = "--locked --package resdag-bench --features blas";

#[derive(clap::Args)]
pub struct Bench {
    /// Compare with the peer libraries, which are installed from PyPI into the build folder
    #[arg(long, conflicts_with = "sweep")]
    peers: bool,
    /// Time steps across sizes, densities and input widths
    #[arg(long, conflicts_with = "only")]
    sweep: bool,
    /// Time every entry point through Rust, Python and the command line, on inputs of very
    /// different shapes
    #[arg(long, conflicts_with = "sweep")]
    survey: bool,
    /// Time the fits that users get by default, and estimate their gain on many cores
    #[arg(long, conflicts_with_all = ["peers", "sweep", "survey"])]
    defaults: bool,
    /// With --defaults, also time this other build of the command line
    #[arg(long, value_name = "PROGRAM", requires = "defaults")]
    against: Option<PathBuf>,
    /// With --peers, compare the default classifier with aeon's MiniRocket, and nothing else
    #[arg(long, requires = "peers", conflicts_with_all = ["survey", "only"])]
    classes: bool,
    /// Only these workloads, the benchmarks whose names match one of these, or the jobs of
    /// --survey or --defaults that have them all
    only: Vec<String>,
}

/// The measuring program.
fn measurer() -> Command {
    let mut command = Command::new(target().join("release/resdag-bench"));
    for_timing(&mut command);
    command
}

impl Bench {
    pub fn run(self) -> Result<()> {
        if self.classes {
            return classifiers();
        }
        if self.defaults {
            return self.default_fits();
        }
        run(&mut cargo(&format!("build --release {PACKAGE}")))?;
        let mut setup = String::new();
        for backend in BACKENDS {
            setup += &format!(
                "- {backend}: {}",
                output(measurer().args(["describe", "--backend", backend]))?
            );
        }
        if self.survey {
            run(&mut cargo("build --release --locked"))?;
            let mut survey = Command::new(self.python()?);
            survey
                .arg("resdag-bench/peers/survey.py")
                .arg(target().join("release"))
                .args(&self.only);
            run(for_timing(survey.args(self.peers.then_some("--peers"))))?;
        } else if self.peers {
            run(measurer().arg("peers").arg(self.python()?).args(&self.only))?;
        } else if self.sweep {
            run(measurer().arg("sweep"))?;
        } else {
            suite(&self.only)?;
        }
        print!("\n{setup}");
        Ok(())
    }

    fn default_fits(&self) -> Result<()> {
        run(&mut cargo("build --release --locked"))?;
        let mut script = Command::new(python::environment("lint", "xtask/lint-requirements.txt")?);
        script
            .arg("resdag-bench/peers/defaults.py")
            .arg(target().join("release/resdag"))
            .args(&self.only);
        if let Some(other) = &self.against {
            script.arg("--against").arg(other);
        }
        run(for_timing(&mut script))
    }

    /// An environment with the Python package as it is now, and the peers if they are wanted.
    fn python(&self) -> Result<PathBuf> {
        let python = match self.peers {
            true => python::environment("peers", "resdag-bench/peers/requirements.txt")?,
            false => python::environment("lint", "xtask/lint-requirements.txt")?,
        };
        python::install_resdag(&python)?;
        Ok(python)
    }
}

fn classifiers() -> Result<()> {
    let python = python::environment("aeon", "resdag-bench/peers/classifier-requirements.txt")?;
    python::install_resdag(&python)?;
    let mut command = Command::new(python);
    command.env("PYTHONPATH", "resdag-bench/skill");
    command
        .arg("resdag-bench/peers/classifiers.py")
        .arg(crate::skill::wheels());
    run(for_timing(&mut command))
}

/// Runs the criterion suite, with each runner in a process of its own, and prints the medians side
/// by side.
fn suite(only: &[String]) -> Result<()> {
    let runners = [BACKENDS[0], BACKENDS[1], "fused"];
    let results = target().join("criterion-comparison");
    if results.exists() {
        fs::remove_dir_all(&results)?;
    }
    for runner in runners {
        let filter = format!("({}).*/{runner}$", only.join("|"));
        let mut command = cargo(&format!("bench {PACKAGE} --bench suite -- --quiet"));
        run(for_timing(
            command
                .arg(filter)
                .env("CRITERION_HOME", &results)
                .stdout(std::io::stderr()),
        ))?;
    }
    run(measurer().arg("medians").arg(results))
}
