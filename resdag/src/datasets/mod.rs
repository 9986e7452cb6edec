//! Standard series. Change a field with `Lorenz { dt: 0.01, ..Default::default() }`.

mod double_scroll;
mod henon;
mod kuramoto_sivashinsky;
mod logistic;
mod lorenz;
mod lorenz96;
mod mackey_glass;
mod narma;
mod rossler;
mod sines;
mod system;

pub use double_scroll::DoubleScroll;
pub use henon::Henon;
pub use kuramoto_sivashinsky::KuramotoSivashinsky;
pub use logistic::Logistic;
pub use lorenz::Lorenz;
pub use lorenz96::Lorenz96;
pub use mackey_glass::MackeyGlass;
pub use narma::Narma;
use resdag_core::random::Stream;
pub use rossler::Rossler;
pub use sines::Sines;
pub use system::System;

use crate::base::{Error, Result, Series};

/// The standard deviation of the noise that a seed adds to the start.
const PERTURBATION: f64 = 0.01;

fn perturbed<const N: usize>(start: [f64; N], seed: u64) -> [f64; N] {
    let mut stream = Stream::new(seed, "start", 0);
    start.map(|value| value + PERTURBATION * stream.normal())
}

fn perturbed_field(points: usize, seed: u64, start: impl Fn(usize) -> f64) -> Result<Vec<f64>> {
    if !(4..=10_000_000).contains(&points) {
        return Err(Error::invalid("points", points, "use 4 to 10 million"));
    }
    let mut stream = Stream::new(seed, "start", 0);
    Ok((0..points)
        .map(|point| start(point) + PERTURBATION * stream.normal())
        .collect())
}

/// One step of the classical Runge–Kutta method. `slope` takes the part of the step that has
/// passed, and the point.
fn runge_kutta<const N: usize>(
    point: [f64; N],
    dt: f64,
    slope: impl Fn(f64, [f64; N]) -> [f64; N],
) -> [f64; N] {
    let mut point = point;
    let mut scratch = [[0.0; N]; 3];
    crate::base::runge_kutta::step(
        &mut point,
        dt,
        scratch.as_flattened_mut(),
        |part, at, along| {
            along.copy_from_slice(&slope(part, std::array::from_fn(|i| at[i])));
        },
    );
    point
}

fn check_positive(field: &'static str, value: f64) -> Result<()> {
    if value.is_finite() && value > 0.0 {
        Ok(())
    } else {
        Err(Error::invalid(field, value, "use a value above 0"))
    }
}

fn reserve(values: &mut Vec<f64>, count: f64, what: String) -> Result<()> {
    Ok(values
        .try_reserve_exact(count as usize)
        .map_err(|_| resdag_core::Error::Memory {
            what,
            bytes: 8.0 * count,
        })?)
}

/// `steps` rows that `next` writes, after `discard` that are dropped. `suspect` is the option to
/// blame for an overflow.
fn record(
    width: usize,
    suspect: (&'static str, f64),
    (discard, steps): (usize, usize),
    mut next: impl FnMut(&mut [f64]),
) -> Result<Series> {
    let mut values = Vec::new();
    reserve(
        &mut values,
        (steps as f64 + 1.0) * width as f64,
        format!("{steps} steps"),
    )?;
    for step in 0..discard.saturating_add(steps) {
        let start = values.len();
        values.resize(start + width, 0.0);
        next(&mut values[start..]);
        if !values[start..].iter().all(|value| value.is_finite()) {
            return Err(Error::invalid(
                suspect.0,
                suspect.1,
                "the series overflows; use a smaller value or other parameters",
            ));
        }
        values.truncate(if step < discard { start } else { start + width });
    }
    Series::new(values, width)
}

/// Named columns, `dt` apart.
fn sample<const N: usize>(
    names: [&str; N],
    dt: f64,
    rows: (usize, usize),
    mut next: impl FnMut() -> [f64; N],
) -> Result<Series> {
    check_positive("dt", dt)?;
    record(N, ("dt", dt), rows, |row| row.copy_from_slice(&next()))?.with_names(names)
}

/// A three-dimensional flow from near (1, 1, 1), with one Runge–Kutta step for each row.
fn flow(
    dt: f64,
    seed: u64,
    rows: (usize, usize),
    slope: impl Fn([f64; 3]) -> [f64; 3],
) -> Result<Series> {
    let mut point = perturbed([1.0; 3], seed);
    sample(["x", "y", "z"], dt, rows, || {
        point = runge_kutta(point, dt, |_, point| slope(point));
        point
    })
}
