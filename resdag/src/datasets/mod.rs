//! Standard chaotic series. Change a field with `Lorenz { dt: 0.01, ..Default::default() }`.

mod lorenz;
mod mackey_glass;
mod rossler;

pub use lorenz::Lorenz;
pub use mackey_glass::MackeyGlass;
use resdag_core::random::Stream;
pub use rossler::Rossler;

use crate::{Error, Result, Series};

/// The standard deviation of the noise that a seed adds to the start.
const PERTURBATION: f64 = 0.01;

fn perturbed<const N: usize>(start: [f64; N], seed: u64) -> [f64; N] {
    let mut stream = Stream::new(seed, "start", 0);
    start.map(|value| value + PERTURBATION * stream.normal())
}

/// One step of the classical Runge–Kutta method. `slope` takes the part of the step that has passed, and the point.
fn runge_kutta<const N: usize>(point: [f64; N], dt: f64, slope: impl Fn(f64, [f64; N]) -> [f64; N]) -> [f64; N] {
    let after = |part: f64, along: [f64; N]| slope(part, std::array::from_fn(|i| point[i] + part * dt * along[i]));
    let first = slope(0.0, point);
    let second = after(0.5, first);
    let third = after(0.5, second);
    let fourth = after(1.0, third);
    std::array::from_fn(|i| point[i] + dt / 6.0 * (first[i] + 2.0 * second[i] + 2.0 * third[i] + fourth[i]))
}

fn check_positive(field: &'static str, value: f64) -> Result<()> {
    if value.is_finite() && value > 0.0 { Ok(()) } else { Err(Error::invalid(field, value, "use a value above 0")) }
}

fn reserve(values: &mut Vec<f64>, count: f64, what: String) -> Result<()> {
    Ok(values.try_reserve_exact(count as usize).map_err(|_| resdag_core::Error::Memory { what, bytes: 8.0 * count })?)
}

/// `steps` rows from `next`, after `discard` that are dropped.
fn sample<const N: usize>(
    names: [&str; N],
    dt: f64,
    (discard, steps): (usize, usize),
    mut next: impl FnMut() -> [f64; N],
) -> Result<Series> {
    check_positive("dt", dt)?;
    let mut values = Vec::new();
    reserve(&mut values, steps as f64 * N as f64, format!("{steps} steps"))?;
    for step in 0..discard.saturating_add(steps) {
        let point = next();
        if !point.iter().all(|value| value.is_finite()) {
            return Err(Error::invalid("dt", dt, "the integration overflows; use a smaller step or other parameters"));
        }
        if step >= discard {
            values.extend(point);
        }
    }
    Series::new(values, N)?.with_names(names)
}

/// A three-dimensional flow from near (1, 1, 1), with one Runge–Kutta step for each row.
fn flow(dt: f64, seed: u64, rows: (usize, usize), slope: impl Fn([f64; 3]) -> [f64; 3]) -> Result<Series> {
    let mut point = perturbed([1.0; 3], seed);
    sample(["x", "y", "z"], dt, rows, || {
        point = runge_kutta(point, dt, |_, point| slope(point));
        point
    })
}
