//! Leave-one-out errors for any number of penalties, from one factorisation.

use nalgebra::{DMatrix, DVector};

use super::RowProducts;
use crate::backend::threaded;
use crate::{Engine, Real, Result};

/// The directions in which some rows of features vary, and how much. With an intercept, the
/// features and the targets must have been centred.
#[derive(Clone, Debug)]
pub struct Spectrum {
    /// Orthonormal directions × rows.
    directions: DMatrix<f64>,
    /// The sum of squares along each direction.
    squares: Vec<f64>,
    has_intercept: bool,
}

impl Spectrum {
    /// The spectrum of rows × features.
    ///
    /// # Errors
    /// If they are not finite.
    pub fn of_features(
        features: &DMatrix<f64>,
        has_intercept: bool,
        engine: &Engine,
    ) -> Result<Self> {
        let svd = f64::backend(engine).svd(features.as_view())?;
        Ok(Self {
            directions: svd.u.transpose(),
            squares: svd.values.iter().map(|value| value * value).collect(),
            has_intercept,
        })
    }

    /// The same from the products of the rows, which is quicker if the features outnumber them.
    ///
    /// # Errors
    /// If they are not finite.
    pub fn of_products(products: &RowProducts, engine: &Engine) -> Result<Self> {
        let (values, vectors) =
            f64::backend(engine).semidefinite_eigen(products.upper.as_view())?;
        Ok(Self {
            directions: vectors.transpose(),
            squares: values.into_iter().map(|value| value.max(0.0)).collect(),
            has_intercept: products.has_intercept,
        })
    }

    /// For each penalty, the root-mean-square error of each row's targets when the readout is
    /// fitted to all the other rows.
    ///
    /// # Errors
    /// If the targets have another number of rows.
    pub fn leave_one_out(
        &self,
        targets: &DMatrix<f64>,
        alphas: &[f64],
        engine: &Engine,
    ) -> Result<Vec<f64>> {
        let mut projected = DMatrix::zeros(self.squares.len(), targets.ncols());
        let by_row = self.directions.transpose();
        threaded::add_cross_products(
            engine,
            projected.as_view_mut(),
            [by_row.as_view(), targets.as_view()],
        )?;
        let squared_entries = self.directions.map(|entry| entry * entry);
        let leverage_of_intercept = f64::from(self.has_intercept) / targets.nrows() as f64;
        let error = |&alpha: &f64, engine: &Engine| {
            let kept = self.squares.iter().map(|square| square / (square + alpha));
            let kept = DVector::from_iterator(self.squares.len(), kept);
            let shrunk = projected.map_with_location(|row, _, entry| -entry * kept[row]);
            let mut residuals = targets.clone();
            let factors = [self.directions.as_view(), shrunk.as_view()];
            threaded::add_cross_products(engine, residuals.as_view_mut(), factors)?;
            let leverages = squared_entries
                .tr_mul(&kept)
                .add_scalar(leverage_of_intercept);
            let misses = residuals.map_with_location(|row, _, own| own / (1.0 - leverages[row]));
            Ok(misses.norm() / (targets.len() as f64).sqrt())
        };
        engine
            .map(alphas.iter().collect(), error)
            .into_iter()
            .collect()
    }
}
