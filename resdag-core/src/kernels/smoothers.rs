//! Exponential smoothing at many rates at once, with a filter in each slot of a vector.

use pulp::Simd;

use super::{Dispatcher, Kernel, SimdLevel, Vector};

/// A filter of a level and its slope.
#[derive(Clone, Copy, Debug)]
pub struct Smoother {
    /// How much of an error moves the level.
    pub level_rate: f64,
    /// How much of an error moves the slope.
    pub slope_rate: f64,
    /// The share of the slope that lasts to the next row.
    pub damping: f64,
}

/// What three runs of a filter end with. The first runs on the values from the first of them, and
/// the others on zeros, from a level of 1 and from a slope of 1. A filter is linear, so they give
/// its errors from any start.
#[derive(Clone, Copy, Debug)]
pub struct SmootherRuns {
    /// The last level of each run.
    pub levels: [f64; 3],
    /// The last slope of each run.
    pub slopes: [f64; 3],
    /// The weighted sums of products of the errors of runs 00, 01, 02, 11, 12 and 22.
    pub products: [f64; 6],
}

/// Runs each filter over the values, whose errors have these weights. No operation is fused, so
/// every instruction set gives the same bits.
pub fn run_smoothers(smoothers: &[Smoother], values: &[f64], weights: &[f64]) -> Vec<SmootherRuns> {
    run_on(SimdLevel::best(), smoothers, values, weights)
}

fn run_on(
    level: SimdLevel,
    smoothers: &[Smoother],
    values: &[f64],
    weights: &[f64],
) -> Vec<SmootherRuns> {
    let mut kernel = Smoothing {
        smoothers,
        values,
        weights,
        runs: Vec::with_capacity(smoothers.len()),
    };
    Dispatcher::new(level).run(&mut kernel);
    kernel.runs
}

struct Smoothing<'a> {
    smoothers: &'a [Smoother],
    values: &'a [f64],
    weights: &'a [f64],
    runs: Vec<SmootherRuns>,
}

#[derive(Clone, Copy)]
struct Rates<S: Simd> {
    level: Vector<f64, S>,
    slope: Vector<f64, S>,
    damping: Vector<f64, S>,
}

#[derive(Clone, Copy)]
struct State<S: Simd> {
    level: Vector<f64, S>,
    slope: Vector<f64, S>,
}

impl<S: Simd> State<S> {
    #[inline(always)]
    fn new(simd: S, level: f64, slope: f64) -> Self {
        Self {
            level: Vector::splat(simd, level),
            slope: Vector::splat(simd, slope),
        }
    }

    /// Takes a value, and returns the errors with which it was predicted.
    #[inline(always)]
    fn step(&mut self, value: Vector<f64, S>, rates: Rates<S>) -> Vector<f64, S> {
        let slope = rates.damping * self.slope;
        let predicted = self.level + slope;
        let error = value - predicted;
        self.level = predicted + rates.level * error;
        self.slope = slope + rates.slope * error;
        error
    }

    /// Zeroes what has all but died away, since arithmetic on subnormal numbers is very slow.
    #[inline(always)]
    fn flush(&mut self, simd: S) {
        let least = Vector::splat(simd, 1e-60);
        for own in [&mut self.level, &mut self.slope] {
            *own = own.only_in(own.times_sign_of(*own).is_above(least));
        }
    }
}

impl Kernel for Smoothing<'_> {
    #[inline(always)]
    fn run<S: Simd>(&mut self, simd: S) {
        const ROWS_BETWEEN_FLUSHES: usize = 32;
        let zero = Vector::<f64, S>::splat(simd, 0.0);
        for smoothers in self.smoothers.chunks(Vector::<f64, S>::WIDTH) {
            let in_slot = |slot: usize| smoothers[slot.min(smoothers.len() - 1)];
            let rates = Rates {
                level: Vector::from_fn(simd, |slot| in_slot(slot).level_rate),
                slope: Vector::from_fn(simd, |slot| in_slot(slot).slope_rate),
                damping: Vector::from_fn(simd, |slot| in_slot(slot).damping),
            };
            let mut own = State::new(simd, self.values.first().copied().unwrap_or(0.0), 0.0);
            let mut of_level = State::new(simd, 1.0, 0.0);
            let mut of_slope = State::new(simd, 0.0, 1.0);
            let mut products = [zero; 6];
            for (row, (&value, &weight)) in self.values.iter().zip(self.weights).enumerate() {
                let weight = Vector::splat(simd, weight);
                let y = own.step(Vector::splat(simd, value), rates);
                let l = of_level.step(zero, rates);
                let s = of_slope.step(zero, rates);
                let [yy, yl, ys, ll, ls, ss] = products;
                products = [
                    yy + weight * y * y,
                    yl + weight * y * l,
                    ys + weight * y * s,
                    ll + weight * l * l,
                    ls + weight * l * s,
                    ss + weight * s * s,
                ];
                if row % ROWS_BETWEEN_FLUSHES == 0 {
                    of_level.flush(simd);
                    of_slope.flush(simd);
                }
            }
            let states = [own, of_level, of_slope];
            self.runs
                .extend((0..smoothers.len()).map(|slot| SmootherRuns {
                    levels: states.map(|state| state.level.slots()[slot]),
                    slopes: states.map(|state| state.slope.slots()[slot]),
                    products: products.map(|sum| sum.slots()[slot]),
                }));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Stream;

    /// The errors of one filter, and its last level and slope.
    fn plain(
        filter: Smoother,
        values: &[f64],
        mut level: f64,
        mut slope: f64,
    ) -> (Vec<f64>, [f64; 2]) {
        let mut errors = Vec::new();
        for value in values {
            slope *= filter.damping;
            let error = value - (level + slope);
            level += slope + filter.level_rate * error;
            slope += filter.slope_rate * error;
            errors.push(error);
        }
        (errors, [level, slope])
    }

    #[test]
    fn every_level_matches_plain_arithmetic() {
        let mut stream = Stream::new(0, "test", 0);
        let values = stream.normals(100);
        let weights = Vec::from_iter((0..100).map(|_| stream.unit()));
        let smoothers = Vec::from_iter((0..11).map(|_| Smoother {
            level_rate: stream.unit(),
            slope_rate: 0.1 * stream.unit(),
            damping: stream.unit(),
        }));
        for level in SimdLevel::available() {
            let all = run_on(level, &smoothers, &values, &weights);
            assert_eq!(all.len(), smoothers.len());
            for (&filter, found) in smoothers.iter().zip(all) {
                let runs = [
                    plain(filter, &values, values[0], 0.0),
                    plain(filter, &[0.0; 100], 1.0, 0.0),
                    plain(filter, &[0.0; 100], 0.0, 1.0),
                ];
                let pairs = [(0, 0), (0, 1), (0, 2), (1, 1), (1, 2), (2, 2)];
                for ((a, b), found) in pairs.into_iter().zip(found.products) {
                    let terms = (0..100).map(|row| weights[row] * runs[a].0[row] * runs[b].0[row]);
                    assert!((found - terms.sum::<f64>()).abs() < 1e-10, "{level}");
                }
                for (run, (_, [last_level, last_slope])) in runs.iter().enumerate() {
                    assert!((found.levels[run] - last_level).abs() < 1e-12, "{level}");
                    assert!((found.slopes[run] - last_slope).abs() < 1e-12, "{level}");
                }
            }
        }
    }
}
