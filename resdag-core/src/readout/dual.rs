//! Ridge regression in its dual form, whose unknowns are one for each row. It suits rows that are
//! fewer than their features, and gives what leaving out any one of them would.

use std::ops::Range;

use nalgebra::DMatrix;

use super::cholesky;
use crate::backend::{Operand, threaded};
use crate::{Engine, Real, Result};

/// The product of each row of features with each other. With an intercept, the features and the
/// targets must have been centred.
#[derive(Clone, Debug)]
pub struct RowProducts {
    /// Only the upper triangle counts.
    pub(super) upper: DMatrix<f64>,
    pub(super) has_intercept: bool,
}

/// A fit in the dual form.
#[derive(Clone, Debug)]
pub struct DualSolution {
    /// Rows × outputs. The coefficients are the sums of the rows under these weights.
    weights: DMatrix<f64>,
    /// For each row that was asked for, its targets less their estimate from all the other rows.
    pub misses: DMatrix<f64>,
}

impl RowProducts {
    /// The products over some `columns` of rows × features.
    ///
    /// # Errors
    /// If they would not fit in memory.
    pub fn new(
        features: &DMatrix<f64>,
        columns: &[Range<usize>],
        has_intercept: bool,
        engine: &Engine,
    ) -> Result<Self> {
        let rows = features.nrows();
        engine.check_memory(
            format_args!("products of {rows} rows"),
            8.0 * (rows as f64).powi(2),
        )?;
        let mut upper = DMatrix::zeros(rows, rows);
        for range in columns {
            let part = features.columns_range(range.clone());
            threaded::add_row_products(engine, upper.as_view_mut(), part)?;
        }
        Ok(Self {
            upper,
            has_intercept,
        })
    }

    /// The products of several sets of features side by side, each multiplied by the root of its
    /// weight. Panics if there are none, or if their rows differ.
    pub fn weighted_sum(parts: &[Self], weights: &[f64]) -> Self {
        let mut upper = &parts[0].upper * weights[0];
        for (part, &weight) in parts.iter().zip(weights).skip(1) {
            upper.zip_apply(&part.upper, |sum, product| *sum += weight * product);
        }
        Self { upper, ..parts[0] }
    }

    /// The mean of the rows' squared lengths.
    pub fn mean_square(&self) -> f64 {
        self.upper.trace() / self.upper.nrows() as f64
    }

    /// The fit under one penalty, with the misses of the rows in `left_out`.
    ///
    /// # Errors
    /// [`IllConditioned`](crate::Error::IllConditioned) if rounding would spoil it.
    pub fn solve(
        self,
        alpha: f64,
        targets: &DMatrix<f64>,
        left_out: &[usize],
        engine: &Engine,
    ) -> Result<DualSolution> {
        let rows = self.upper.nrows();
        // Centred rows sum to zero, which leaves the products singular in a direction that no
        // target has. A constant fills it, and its part of the inverse is taken out again below.
        let filling = if self.has_intercept {
            self.mean_square()
        } else {
            0.0
        };
        let inverse_of_filling = match self.has_intercept {
            true => 1.0 / (rows as f64 * (filling + alpha)),
            false => 0.0,
        };
        let mut factor = self.upper;
        factor.add_scalar_mut(filling / rows as f64);
        cholesky::factorise(factor.as_view_mut(), alpha, engine)?;
        let mut weights = targets.clone();
        cholesky::apply_inverse(factor.as_view(), weights.as_view_mut(), engine)?;

        let mut misses = weights.select_rows(left_out);
        let diagonal = inverse_diagonal(&factor, left_out, engine)?;
        for (mut miss, entry) in misses.row_iter_mut().zip(diagonal) {
            miss /= entry - inverse_of_filling;
        }
        Ok(DualSolution { weights, misses })
    }
}

/// Some entries on the diagonal of the inverse of `factorᵀ · factor`.
fn inverse_diagonal(factor: &DMatrix<f64>, entries: &[usize], engine: &Engine) -> Result<Vec<f64>> {
    const AT_A_TIME: usize = 64;
    let of_some = |entries: &[usize], engine: &Engine| {
        // The solutions are zero above the first entry.
        let first = entries.iter().copied().min().unwrap_or(0);
        let trailing = factor.view_range(first.., first..);
        let mut columns = DMatrix::zeros(trailing.nrows(), entries.len());
        for (column, entry) in entries.iter().enumerate() {
            columns[(entry - first, column)] = 1.0;
        }
        f64::backend(engine)
            .solve_triangular(Operand::Transposed(trailing), columns.as_view_mut())?;
        Ok(Vec::from_iter(
            columns.column_iter().map(|column| column.norm_squared()),
        ))
    };
    let parts = engine.map(entries.chunks(AT_A_TIME).collect(), of_some);
    Ok(parts.into_iter().collect::<Result<Vec<_>>>()?.concat())
}

impl DualSolution {
    /// Features × outputs, given the features whose products were solved.
    ///
    /// # Errors
    /// If those have another number of rows.
    pub fn coefficients(&self, features: &DMatrix<f64>, engine: &Engine) -> Result<DMatrix<f64>> {
        let mut coefficients = DMatrix::zeros(features.ncols(), self.weights.ncols());
        let factors = [features.as_view(), self.weights.as_view()];
        threaded::add_cross_products(engine, coefficients.as_view_mut(), factors)?;
        Ok(coefficients)
    }
}
