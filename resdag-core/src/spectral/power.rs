//! Repeated multiplication of one vector by a matrix.

use nalgebra::DVector;

use crate::kernels::{Operator, Product, pack, panel};
use crate::random::Stream;
use crate::{Engine, Team, Weights};

/// A product this much smaller than the sum of its terms' sizes is rounding noise.
const CANCELLED: f64 = 1e-11;

pub(super) struct Power<'a> {
    weights: &'a Weights,
    operator: Box<dyn Operator<f64>>,
    zeros: Vec<f64>,
    spare: DVector<f64>,
    /// Random at first.
    pub vector: DVector<f64>,
}

impl<'a> Power<'a> {
    pub(super) fn new(weights: &'a Weights, engine: &Engine) -> Self {
        let units = weights.rows();
        let mut stream = Stream::new(0, "power iteration", 0);
        let vector = DVector::from_fn(units, |_, _| stream.unit() - 0.5).normalize();
        Self {
            weights,
            operator: pack(weights, engine.simd()),
            zeros: vec![0.0; units],
            spare: vector.clone(),
            vector,
        }
    }

    pub(super) fn cost(&self) -> usize {
        self.operator.cost(1)
    }

    /// Multiplies the vector by the matrix and by `factor`.
    pub(super) fn multiply(&mut self, factor: f64, team: Team<'_>) {
        let Self {
            operator,
            zeros,
            spare,
            vector,
            ..
        } = self;
        let x = vector.as_slice();
        team.split_rows(
            spare.as_mut_slice(),
            1,
            panel::<f64>(),
            || operator.cost(1),
            |rows, out| {
                operator.multiply(&mut Product {
                    bias: Some(&zeros[rows.clone()]),
                    rows,
                    lanes: 1,
                    x,
                    out,
                });
                out.iter_mut().for_each(|value| *value *= factor);
            },
        );
        std::mem::swap(vector, spare);
    }

    /// Multiplies, then brings the largest entry back to 1. Returns the factor by which that entry
    /// had grown.
    pub(super) fn multiply_and_normalize(&mut self, team: Team<'_>) -> f64 {
        self.multiply(1.0, team);
        let size = self.vector.amax();
        if size > 0.0 {
            self.vector /= size;
        }
        size
    }

    /// Whether the vector cancels to rounding noise within `steps` products, as only a nilpotent
    /// matrix makes it.
    pub(super) fn dies_out(&mut self, steps: usize, team: Team<'_>) -> bool {
        let mut largest = 0.0f64;
        (0..steps).any(|_| {
            let size = self.multiply_and_normalize(team);
            largest = largest.max(size);
            // A vector can also shrink honestly, through a weak link.
            size <= CANCELLED.sqrt() * largest
                && size <= CANCELLED * self.size_without_cancellation()
        })
    }

    /// The largest entry that the last product would have had if all its terms were positive.
    fn size_without_cancellation(&self) -> f64 {
        let total = |row| {
            self.weights
                .row(row)
                .map(|(column, value)| (value * self.spare[column]).abs())
                .sum::<f64>()
        };
        self.weights.scale().abs() * (0..self.weights.rows()).map(total).fold(0.0, f64::max)
    }
}
