//! `cargo xtask bench --peers`: both backends and the peer libraries, on the same data, in one run.

use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::measure::readable_time;
use crate::workload::{Chooses, Measurement, Task, WORKLOADS, Workload};

pub(crate) const BACKENDS: [&str; 2] = ["faer", "blas"];
/// The libraries to compare with. Only the first has an ESP index and batches, rclib has the
/// fastest online learning, and OpenReservoirComputing has no NG-RC.
const PEERS: [&str; 5] = [
    "Python resdag",
    "ReservoirPy",
    "ReservoirPy JAX",
    "rclib",
    "ORC",
];
/// A forecast with a larger error on the scored rows, in standard deviations, is not sensible.
const WORST_ERROR: f64 = 0.1;

/// One workload's measurements.
struct Outcome {
    workload: Workload,
    ours: Vec<Measurement>,
    through_python: Measurement,
    peers: Vec<(&'static str, Measurement)>,
}

fn measure(command: &mut Command) -> Result<Measurement> {
    let output = command.stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "{command:?} failed");
    Ok(serde_json::from_str(
        str::from_utf8(&output.stdout)?
            .lines()
            .last()
            .context("it printed nothing")?,
    )?)
}

fn run(workload: Workload, python: &Path) -> Result<Outcome> {
    let data = tempfile::NamedTempFile::new()?.into_temp_path();
    std::fs::write(
        &data,
        workload
            .data()?
            .values()
            .iter()
            .flat_map(|value| value.to_ne_bytes())
            .collect::<Vec<_>>(),
    )?;
    let is_forecast = matches!(workload.task, Task::Forecast { .. });
    let in_python = |library: &str| {
        eprintln!("{}: {library}", workload.name);
        let mut command = Command::new(python);
        command
            .args([
                "resdag-bench/peers/peers.py",
                library,
                &serde_json::to_string(&workload)?,
            ])
            .arg(&data);
        measure(&mut command)
    };
    let mut outcome = Outcome {
        workload,
        ours: Vec::new(),
        through_python: in_python("resdag-rs")?,
        peers: Vec::new(),
    };
    for backend in BACKENDS {
        eprintln!("{}: resdag on {backend}", workload.name);
        let ours = measure(Command::new(std::env::current_exe()?).args([
            "workload",
            workload.name,
            "--backend",
            backend,
        ]))?;
        let is_sensible = !is_forecast || ours.error.is_some_and(|error| error < WORST_ERROR);
        ensure!(
            is_sensible,
            "the forecast of {} on {backend} is off by {:?}",
            workload.name,
            ours.error
        );
        outcome.ours.push(ours);
    }
    let peers = match workload.task {
        Task::Forecast { .. } if workload.units == 0 => &PEERS[..4],
        Task::Forecast { .. } => &PEERS[..],
        Task::Online { .. } => &PEERS[3..4],
        _ => &PEERS[..1],
    };
    for &peer in peers {
        outcome.peers.push((peer, in_python(peer)?));
    }
    Ok(outcome)
}

/// Prints the tables for the named workloads, or for all. `python` must have the peers and the
/// Python package.
///
/// # Errors
/// If a library fails, or a forecast of resdag's is not sensible.
pub fn compare(python: &Path, only: &[String]) -> Result<()> {
    let chosen = only
        .iter()
        .map(|name| Workload::named(name))
        .collect::<Result<Vec<_>>>()?;
    let workloads = if chosen.is_empty() {
        WORKLOADS.to_vec()
    } else {
        chosen
    };
    let outcomes = workloads
        .into_iter()
        .map(|workload| run(workload, python))
        .collect::<Result<Vec<_>>>()?;
    print_times(&outcomes)?;
    print_memory_and_errors(&outcomes);
    Ok(())
}

fn print_times(outcomes: &[Outcome]) -> Result<()> {
    println!(
        "\n| Workload | Phase | {} | {} | faer from Python |",
        PEERS.join(" | "),
        BACKENDS.join(" | ")
    );
    println!("|{}", "---|".repeat(3 + PEERS.len() + BACKENDS.len()));
    // For each row, how many times faster than the fastest peer each backend is.
    let mut ratios = Vec::<Vec<f64>>::new();
    for phase in ["train", "forecast", "learn", "esp", "states"] {
        for Outcome {
            workload,
            ours,
            through_python,
            peers,
        } in outcomes
            .iter()
            .filter(|outcome| outcome.ours[0].seconds.contains_key(phase))
        {
            // A chosen model is not the peers', so its steps are no comparison.
            if phase == "forecast" && workload.chooses != Chooses::Nothing {
                continue;
            }
            let steps = match workload.task {
                Task::Forecast { horizon } if phase == "forecast" => horizon as f64,
                Task::Online { .. } => workload.rows as f64,
                _ => 1.0,
            };
            let time = |measurement: &Measurement| {
                measurement
                    .seconds
                    .get(phase)
                    .map(|seconds| seconds / steps)
            };
            let theirs = peers
                .iter()
                .map(|peer| time(&peer.1))
                .collect::<Option<Vec<_>>>()
                .context("a peer left out a phase")?;
            let fastest = theirs.iter().copied().fold(f64::INFINITY, f64::min);
            let cell = |name| {
                peers
                    .iter()
                    .position(|peer| peer.0 == name)
                    .map(|at| readable_time(theirs[at]))
            };
            let mut cells = PEERS.map(|name| cell(name).unwrap_or_default()).to_vec();
            let ours: Vec<f64> = ours.iter().filter_map(time).collect();
            cells.extend(
                ours.iter()
                    .map(|&own| format!("{} ({:.1}x)", readable_time(own), fastest / own)),
            );
            cells.extend(time(through_python).map(readable_time));
            println!(
                "| {} | {phase}{} | {} |",
                workload.name,
                if steps > 1.0 { " step" } else { "" },
                cells.join(" | ")
            );
            ratios.push(ours.iter().map(|own| fastest / own).collect());
        }
    }
    println!();
    for (index, backend) in BACKENDS.into_iter().enumerate() {
        let speed_ups = ratios.iter().map(|ratio| ratio[index]);
        let mean = (speed_ups.clone().map(f64::ln).sum::<f64>() / ratios.len() as f64).exp();
        println!(
            "- {backend}: geometric mean {mean:.1}x, least {:.1}x",
            speed_ups.fold(f64::INFINITY, f64::min)
        );
    }
    Ok(())
}

fn print_memory_and_errors(outcomes: &[Outcome]) {
    let peaks = BACKENDS
        .map(|backend| format!("Peak on {backend}"))
        .join(" | ");
    println!("\n| Workload | {peaks} | Least that a peer adds | Forecast error | Peers' errors |");
    println!("|{}", "---|".repeat(4 + BACKENDS.len()));
    let megabytes = |value: Option<f64>| {
        value
            .map(|value| format!("{value:.0} MB"))
            .unwrap_or_default()
    };
    for Outcome {
        workload,
        ours,
        peers,
        ..
    } in outcomes
    {
        let peaks: Vec<String> = ours
            .iter()
            .map(|own| megabytes(own.peak_megabytes))
            .collect();
        let added = megabytes(
            peers
                .iter()
                .filter_map(|peer| peer.1.added_megabytes)
                .reduce(f64::min),
        );
        let error = |error: Option<f64>| match error {
            _ if ours[0].error.is_none() => String::new(),
            Some(error) if error < WORST_ERROR => format!("{error:.0e}"),
            _ => "not sensible".into(),
        };
        let theirs: Vec<String> = peers.iter().map(|peer| error(peer.1.error)).collect();
        println!(
            "| {} | {} | {added} | {} | {} |",
            workload.name,
            peaks.join(" | "),
            error(ours[0].error),
            theirs.join(", ")
        );
    }
}
