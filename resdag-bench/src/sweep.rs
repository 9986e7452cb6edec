//! Times steps across sizes, densities and input widths, to show where the time for each weight
//! jumps.

use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use resdag::core::cell::{EsnCell, EsnSpec};
use resdag::core::{Cell, Real, Runner, Team, Topology};
use resdag::{Engine, EsnWeights};

use crate::measure::readable_time;

/// Weights that keep the state of moderate size, drawn without the cost of a spectral radius.
///
/// # Errors
/// If they do not fit in memory.
pub fn weights(
    units: usize,
    topology: Topology,
    inputs: usize,
    engine: &Engine,
) -> Result<EsnWeights> {
    let (mut weights, _) = EsnSpec {
        topology,
        ..EsnSpec::new(units)
    }
    .draw(inputs, 0, 0, 0, engine)?;
    let links = (weights.recurrent.non_zeros() as f64 / units as f64).max(1.0);
    weights.recurrent =
        Arc::new(Arc::unwrap_or_clone(weights.recurrent).scaled(links.sqrt().recip())?);
    Ok(weights)
}

/// A runner of a leaky tanh cell on these weights, with an input in place.
///
/// # Errors
/// If the cell does not fit in memory.
pub fn runner<T: Real>(weights: &EsnWeights, lanes: usize, engine: &Engine) -> Result<Runner<T>> {
    let cell: Arc<dyn Cell<T>> = Arc::new(EsnCell::new(
        weights,
        Default::default(),
        &0.3.into(),
        engine,
    )?);
    let mut runner = Runner::new(cell, lanes);
    runner.input_and_output().0.fill(T::narrow(0.1));
    Ok(runner)
}

/// The seconds of one step: the best of five runs of about 10 ms.
fn step_time(weights: &EsnWeights, lanes: usize, threads: usize, engine: &Engine) -> Result<f64> {
    let mut runner = runner::<f64>(weights, lanes, engine)?;
    let cost = runner.cell().cost(lanes);
    let steps = (300_000_000 / (cost + 1_000)).max(2);
    Ok(Team::scope(threads, cost, usize::MAX, |team| {
        let run = |_| {
            let started = Instant::now();
            (0..steps).for_each(|_| runner.advance(team));
            started.elapsed().as_secs_f64() / steps as f64
        };
        (0..5).map(run).fold(f64::INFINITY, f64::min)
    }))
}

/// Prints one row for each case: the time of a step, and the picoseconds for each weight and lane.
///
/// # Errors
/// If a case does not fit in memory.
pub fn print_table(engine: &Engine) -> Result<()> {
    const SIZES: [usize; 16] = [
        10, 17, 33, 64, 65, 100, 201, 333, 500, 707, 1_001, 2_000, 3_001, 5_000, 10_001, 20_000,
    ];
    const DENSITIES: [f64; 10] = [0.001, 0.003, 0.01, 0.03, 0.1, 0.15, 0.2, 0.3, 0.5, 1.0];
    let sparse = |density: f64| {
        if density < 1.0 {
            Topology::ErdosRenyi { density }
        } else {
            Topology::Dense
        }
    };
    let ten_links = |units: usize| (10.0 / units as f64).min(1.0);
    let cases = (SIZES.map(|units| (units, Topology::Dense, 3)).into_iter())
        .chain(SIZES.map(|units| (units, sparse(ten_links(units)), 3)))
        .chain(SIZES.map(|units| {
            (
                units,
                Topology::Diagonals {
                    density: ten_links(units),
                },
                3,
            )
        }))
        .chain(
            [300, 1_000, 4_000]
                .into_iter()
                .flat_map(|units| DENSITIES.map(|density| (units, sparse(density), 3))),
        )
        .chain([1, 3, 10, 31, 32, 64, 100, 200].map(|inputs| (500, sparse(0.02), inputs)));

    let runs = [(1, 1), (1, engine.threads()), (8, 1), (16, 1)];
    let headings = runs.map(|(lanes, threads)| format!("{lanes} lanes, {threads} threads"));
    println!(
        "| Units | Topology | Links a unit | Inputs | {} |",
        headings.join(" | ")
    );
    println!("|{}", "---|".repeat(4 + runs.len()));
    for (units, topology, inputs) in cases {
        let weights = weights(units, topology, inputs, engine)?;
        let links = weights.recurrent.non_zeros();
        let name = match topology {
            Topology::Dense => "dense",
            Topology::Diagonals { .. } => "diagonals",
            _ => "erdos-renyi",
        };
        print!(
            "| {units} | {name} | {:.1} | {inputs} |",
            links as f64 / units as f64
        );
        for (lanes, threads) in runs {
            let seconds = step_time(&weights, lanes, threads, engine)?;
            print!(
                " {} ({:.0} ps) |",
                readable_time(seconds),
                1e12 * seconds / (lanes * (links + units * inputs)) as f64
            );
        }
        println!();
    }
    Ok(())
}
