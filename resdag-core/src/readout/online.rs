//! Readouts that learn from one row at a time.

use nalgebra::{DMatrix, DVector};

use super::Readout;
use crate::kernels::{Dispatcher, DowndateAndMultiply};
use crate::{Engine, Error, Result};

/// Forgetting makes the variance of a weight that no row informs grow without end. It is held to
/// this many times its start.
const MOST_GROWTH: f64 = 100.0;

/// A linear map with an intercept, and the rule by which it learns.
#[derive(Clone)]
pub struct OnlineReadout {
    /// A column for each output, with the intercept last.
    weights: DMatrix<f64>,
    /// The last features, and then 1, or 0 without an intercept.
    x: DVector<f64>,
    rule: Rule,
}

#[derive(Clone)]
enum Rule {
    Lms { rate: f64 },
    Rls(Covariance),
}

/// The matrix `P` of recursive least squares. Each update is put off to the next product, so that a
/// step reads the matrix once.
#[derive(Clone)]
struct Covariance {
    triangle: Vec<f64>,
    /// `P` is `(triangle − pending · pendingᵀ) · pending_scale`.
    pending: DVector<f64>,
    pending_scale: f64,
    forgetting: f64,
    delta: f64,
    ceiling: f64,
    /// `P · x`, divided by `λ + xᵀ · P · x`.
    gain: DVector<f64>,
    probe: DVector<f64>,
    dispatcher: Dispatcher,
}

fn diagonal(index: usize) -> usize {
    index * (index + 3) / 2
}

impl Covariance {
    fn restart(&mut self) {
        self.triangle.fill(0.0);
        (0..self.gain.len()).for_each(|index| self.triangle[diagonal(index)] = 1.0 / self.delta);
        self.pending.fill(0.0);
        self.pending_scale = 1.0;
    }

    /// Applies the pending update to the triangle, and sets the gain to `P · x`.
    fn apply_pending(&mut self, x: &DVector<f64>) {
        self.dispatcher.run(&mut DowndateAndMultiply {
            triangle: &mut self.triangle,
            u: self.pending.as_slice(),
            scale: self.pending_scale,
            x: x.as_slice(),
            gain: self.gain.as_mut_slice(),
        });
    }

    fn take(&mut self, x: &DVector<f64>, forgetting: f64) {
        for is_retry in [false, true] {
            self.apply_pending(x);
            // Rounding can make `P` indefinite, and it would never recover.
            if x.dot(&self.gain) >= 0.0 || is_retry {
                break;
            }
            self.restart();
        }
        let divisor = forgetting + x.dot(&self.gain);
        self.pending.axpy(divisor.sqrt().recip(), &self.gain, 0.0);
        self.gain /= divisor;
        self.pending_scale = 1.0 / forgetting;
    }

    /// Tells each weight that has grown too uncertain that it is about right, which changes `P`
    /// alone.
    fn restrain(&mut self) {
        for index in 0..self.gain.len() {
            if (self.triangle[diagonal(index)] - self.pending[index].powi(2)) * self.pending_scale
                > self.ceiling
            {
                let mut probe = std::mem::take(&mut self.probe);
                probe[index] = (MOST_GROWTH / self.ceiling).sqrt();
                self.take(&probe, 1.0);
                probe[index] = 0.0;
                self.probe = probe;
            }
        }
    }
}

impl OnlineReadout {
    fn new(start: &Readout, has_intercept: bool, rule: Rule) -> Self {
        let features = start.coefficients.nrows();
        let mut weights = start.coefficients.clone().insert_row(features, 0.0);
        weights.row_mut(features).tr_copy_from(&start.intercept);
        Self {
            weights,
            x: DVector::zeros(features).push(f64::from(has_intercept)),
            rule,
        }
    }

    /// Least mean squares from `start`: `W += rate · x · eᵀ`.
    pub fn lms(start: &Readout, has_intercept: bool, rate: f64) -> Self {
        Self::new(start, has_intercept, Rule::Lms { rate })
    }

    /// Recursive least squares from `start`, with `P = I / delta` unless an earlier
    /// [`covariance`](Self::covariance) is given. With a `forgetting` of 1 it is ridge regression
    /// that penalises the intercept too.
    ///
    /// # Errors
    /// If the covariance has the wrong length, or would not fit in memory.
    pub fn rls(
        start: &Readout,
        has_intercept: bool,
        forgetting: f64,
        delta: f64,
        covariance: Option<&[f64]>,
        engine: &Engine,
    ) -> Result<Self> {
        let width = start.coefficients.nrows() + 1;
        engine.check_memory(
            format_args!("recursive least squares on {width} features"),
            8.0 * (width as f64).powi(2),
        )?;
        let [pending, gain, probe] = [(); 3].map(|()| DVector::zeros(width));
        let triangle = vec![0.0; width * (width + 1) / 2];
        let dispatcher = Dispatcher::new(engine.simd());
        let mut rule = Covariance {
            triangle,
            pending,
            pending_scale: 1.0,
            forgetting,
            delta,
            ceiling: MOST_GROWTH / delta,
            gain,
            probe,
            dispatcher,
        };
        rule.restart();
        if let Some(covariance) = covariance {
            Error::check_size(
                "entries of the covariance",
                rule.triangle.len(),
                covariance.len(),
            )?;
            Error::check_finite("the covariance", covariance)?;
            rule.triangle.copy_from_slice(covariance);
        }
        Ok(Self::new(start, has_intercept, Rule::Rls(rule)))
    }

    /// Takes the features that later calls refer to. Panics if they have the wrong length.
    pub fn see(&mut self, features: &[f64]) {
        self.x.as_mut_slice()[..self.weights.nrows() - 1].copy_from_slice(features);
    }

    /// The features that it last saw.
    pub fn features(&self) -> &[f64] {
        &self.x.as_slice()[..self.weights.nrows() - 1]
    }

    /// Writes the output for the last features.
    pub fn predict(&self, output: &mut [f64]) {
        output
            .iter_mut()
            .zip(self.weights.column_iter())
            .for_each(|(slot, weights)| *slot = weights.dot(&self.x));
    }

    /// Learns that the last features should have given `targets`.
    pub fn learn(&mut self, targets: &[f64]) {
        let (rate, direction) = match &mut self.rule {
            Rule::Lms { rate } => (*rate, &self.x),
            Rule::Rls(covariance) => {
                if covariance.forgetting < 1.0 {
                    covariance.restrain();
                }
                covariance.take(&self.x, covariance.forgetting);
                (1.0, &covariance.gain)
            }
        };
        for (mut weights, target) in self.weights.column_iter_mut().zip(targets) {
            let error = target - weights.dot(&self.x);
            weights.axpy(rate * error, direction, 1.0);
        }
    }

    /// The map as it stands.
    pub fn readout(&self) -> Readout {
        let features = self.x.len() - 1;
        Readout {
            coefficients: self.weights.rows(0, features).into(),
            intercept: self.weights.row(features).transpose(),
        }
    }

    /// For recursive least squares, the rows of the lower triangle of `P`, end to end.
    pub fn covariance(&self) -> Option<Vec<f64>> {
        let Rule::Rls(covariance) = &self.rule else {
            return None;
        };
        // The kernel applies the pending update, so that learning goes on from this bit for bit.
        let mut settled = covariance.clone();
        settled.apply_pending(&self.x);
        Some(settled.triangle)
    }
}
