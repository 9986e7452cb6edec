use std::f64::consts::{PI, TAU};
use std::sync::Arc;

use rustfft::num_complex::Complex64;
use rustfft::{Fft, FftPlanner};

use crate::base::{Result, Series};

/// The coefficients are means over half a circle, since their formulas cancel near 0.
const CONTOUR_POINTS: usize = 32;

/// The Kuramoto–Sivashinsky equation on a ring, uₜ = −u·uₓ − uₓₓ − uₓₓₓₓ, by exponential time
/// differencing (Kassam and Trefethen 2005).
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KuramotoSivashinsky {
    /// Default 22.
    pub length: f64,
    /// Default 64. About 2.5 for each unit of length resolve the field.
    pub points: usize,
    /// The time between rows, which is one step. Default 0.25.
    pub dt: f64,
    /// The first rows, which are dropped. Default 1,000.
    pub discard: usize,
    /// Selects the start. Default 0.
    pub seed: u64,
}

impl Default for KuramotoSivashinsky {
    fn default() -> Self {
        Self {
            length: 22.0,
            points: 64,
            dt: 0.25,
            discard: 1_000,
            seed: 0,
        }
    }
}

impl KuramotoSivashinsky {
    /// `steps` rows of one column for each point.
    ///
    /// # Errors
    /// If an option is out of range, the series overflows, or the rows would not fit in memory.
    pub fn generate(&self, steps: usize) -> Result<Series> {
        let Self {
            length,
            points,
            dt,
            discard,
            seed,
        } = *self;
        super::check_positive("dt", dt)?;
        super::check_positive("length", length)?;
        let wave = |point: usize| (TAU * point as f64 / points as f64).sin_cos();
        let mut field =
            super::perturbed_field(points, seed, |point| wave(point).1 * (1.0 + wave(point).0))?;
        // The mean never changes, and any but 0 would make the pattern drift.
        let mean = field.iter().sum::<f64>() / points as f64;
        field.iter_mut().for_each(|value| *value -= mean);
        let solver = Solver::new(points, length, dt);
        super::record(points, ("dt", dt), (discard, steps), |row| {
            solver.step(&mut field);
            row.copy_from_slice(&field);
        })
    }
}

/// What a step does to one Fourier mode.
struct Mode {
    /// The linear part over half a step.
    half: f64,
    /// The factor that takes the transform of u² to that of −u·uₓ.
    slope: Complex64,
    /// The weights of the nonlinear part: in a half step, and of the first, middle and last stages
    /// in the whole.
    weights: [f64; 4],
}

struct Solver {
    modes: Vec<Mode>,
    forward: Arc<dyn Fft<f64>>,
    inverse: Arc<dyn Fft<f64>>,
}

impl Solver {
    fn new(points: usize, length: f64, dt: f64) -> Self {
        let mode = |index: usize| {
            let k = TAU / length
                * if 2 * index > points {
                    index as f64 - points as f64
                } else {
                    index as f64
                };
            let linear = dt * (k * k - k.powi(4));
            let mut weights = [0.0; 4];
            for point in 0..CONTOUR_POINTS {
                let z = linear + Complex64::cis(PI * (point as f64 + 0.5) / CONTOUR_POINTS as f64);
                let exp = z.exp();
                let cube = z.powi(3);
                let terms = [
                    ((z / 2.0).exp() - 1.0) / z,
                    (-4.0 - z + exp * (4.0 - 3.0 * z + z * z)) / cube,
                    (2.0 + z + exp * (z - 2.0)) / cube,
                    (-4.0 - 3.0 * z - z * z + exp * (4.0 - z)) / cube,
                ];
                weights
                    .iter_mut()
                    .zip(terms)
                    .for_each(|(weight, term)| *weight += dt * term.re / CONTOUR_POINTS as f64);
            }
            // The highest mode of an even grid has no slope at the points.
            let slope = Complex64::new(0.0, if 2 * index == points { 0.0 } else { -0.5 * k });
            Mode {
                half: (linear / 2.0).exp(),
                slope,
                weights,
            }
        };
        let mut planner = FftPlanner::new();
        Self {
            modes: (0..points).map(mode).collect(),
            forward: planner.plan_fft_forward(points),
            inverse: planner.plan_fft_inverse(points),
        }
    }

    fn nonlinear(&self, spectrum: &[Complex64]) -> Vec<Complex64> {
        let mut values = spectrum.to_vec();
        self.inverse.process(&mut values);
        values
            .iter_mut()
            .for_each(|value| *value = (value.re / spectrum.len() as f64).powi(2).into());
        self.forward.process(&mut values);
        values
            .iter()
            .zip(&self.modes)
            .map(|(value, mode)| value * mode.slope)
            .collect()
    }

    /// Starting from real values each time keeps an imaginary part from growing out of rounding.
    fn step(&self, field: &mut [f64]) {
        let mut v = Vec::from_iter(field.iter().map(Complex64::from));
        self.forward.process(&mut v);
        let each = |value: &dyn Fn(usize, &Mode) -> Complex64| {
            Vec::from_iter(
                self.modes
                    .iter()
                    .enumerate()
                    .map(|(at, mode)| value(at, mode)),
            )
        };
        let nv = self.nonlinear(&v);
        let a = each(&|at, mode| mode.half * v[at] + mode.weights[0] * nv[at]);
        let na = self.nonlinear(&a);
        let nb = self.nonlinear(&each(&|at, mode| {
            mode.half * v[at] + mode.weights[0] * na[at]
        }));
        let nc = self.nonlinear(&each(&|at, mode| {
            mode.half * a[at] + mode.weights[0] * (2.0 * nb[at] - nv[at])
        }));
        let mut next = each(&|at, Mode { half, weights, .. }| {
            half * half * v[at]
                + weights[1] * nv[at]
                + 2.0 * weights[2] * (na[at] + nb[at])
                + weights[3] * nc[at]
        });
        self.inverse.process(&mut next);
        field
            .iter_mut()
            .zip(&next)
            .for_each(|(value, next)| *value = next.re / v.len() as f64);
    }
}
