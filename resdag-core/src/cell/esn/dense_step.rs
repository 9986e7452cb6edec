//! Stepping through a backend's own products.

use nalgebra::{DMatrix, DMatrixView, DMatrixViewMut};

use super::{EsnWeights, Units};
use crate::{Engine, Real, Result};

/// Dense full-width copies of the weights, transposed so that a row of states multiplies them from
/// the left.
pub(super) struct DenseWeights<T> {
    recurrent: DMatrix<T>,
    /// The feedback weights above the driver weights.
    input: DMatrix<T>,
    engine: Engine,
}

impl<T: Real> DenseWeights<T> {
    pub(super) fn new(weights: &EsnWeights, engine: &Engine) -> Result<Self> {
        let units = weights.units();
        let bytes = 2.0 * (units as f64).powi(2) * size_of::<T>() as f64;
        engine.check_memory(
            format_args!("stepping {units} units through the backend"),
            bytes,
        )?;
        let mut input = weights.feedback.to_matrix::<T>().transpose();
        if let Some(driver) = &weights.driver {
            let feedback_width = input.nrows();
            input = input.insert_rows(feedback_width, driver.columns(), T::zero());
            input
                .rows_range_mut(feedback_width..)
                .tr_copy_from(&driver.to_matrix());
        }
        Ok(Self {
            recurrent: weights.recurrent.to_matrix::<T>().transpose(),
            input,
            engine: engine.clone(),
        })
    }

    /// Adds the products of a step to `sums`, and applies no activation.
    pub(super) fn add_products(&self, lanes: usize, input: &[T], state: &[T], sums: &mut [T]) {
        let mut sums = DMatrixViewMut::from_slice(sums, lanes, self.recurrent.ncols());
        for (values, weights) in [(state, &self.recurrent), (input, &self.input)] {
            let values = DMatrixView::from_slice(values, lanes, weights.nrows());
            sums.gemm(T::one(), &values, weights, T::one());
        }
    }

    pub(super) fn advance(
        &self,
        units: &Units<T>,
        lanes: usize,
        input: &[T],
        state: &[T],
        sums: &mut [T],
    ) {
        sums.chunks_exact_mut(lanes)
            .zip(&units.bias)
            .for_each(|(sums, &bias)| sums.fill(bias));
        if T::backend(&self.engine)
            .advance(DenseStep {
                weights: self,
                units,
                lanes,
                input,
                state,
                sums,
            })
            .is_err()
        {
            // A step cannot fail, but every caller reports values that are not finite.
            sums.fill(T::narrow(f64::NAN));
        }
    }
}

/// One step of an echo state network, handed to a [`CellStepper`](crate::backend::CellStepper).
/// Every matrix of states, inputs or sums has one row for each lane.
pub struct DenseStep<'a, T> {
    weights: &'a DenseWeights<T>,
    units: &'a Units<T>,
    lanes: usize,
    input: &'a [T],
    state: &'a [T],
    sums: &'a mut [T],
}

impl<'a, T: Real> DenseStep<'a, T> {
    /// The pairs whose products are to be added to the sums: states and recurrent weights, inputs
    /// and input weights.
    pub fn terms(&self) -> [(DMatrixView<'a, T>, DMatrixView<'a, T>); 2] {
        [
            (self.state, &self.weights.recurrent),
            (self.input, &self.weights.input),
        ]
        .map(|(values, weights)| {
            (
                DMatrixView::from_slice(values, self.lanes, weights.nrows()),
                weights.as_view(),
            )
        })
    }

    /// Each unit's summed input. It starts as the bias.
    pub fn sums(&mut self) -> DMatrixViewMut<'_, T> {
        DMatrixViewMut::from_slice(self.sums, self.lanes, self.units.bias.len())
    }

    /// Applies the activation and the leak.
    pub fn finish(self) {
        self.units.activate(0, self.lanes, self.state, self.sums);
    }
}
