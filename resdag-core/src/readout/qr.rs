//! Ridge from the R factor of `[features, targets]`.

use nalgebra::{DMatrix, DMatrixView, DMatrixViewMut};

use crate::backend::Operand::{Plain, Transposed};
use crate::backend::threaded_qr::{Fill, qr_update};
use crate::{Engine, Real, Result};

/// Singular values this far below the largest are rounding noise.
const NOISE: f64 = 4.0 * f64::EPSILON;

/// Folds another upper triangle into `upper`.
pub(super) fn stack_triangle(
    upper: DMatrixViewMut<'_, f64>,
    triangle: DMatrixViewMut<'_, f64>,
    engine: &Engine,
) -> Result<()> {
    qr_update(engine, upper, triangle, Fill::UpperTriangle)
}

/// The penalty that weighs as much as the rounding in the features' triangle.
pub(super) fn rounding_of(upper: &DMatrix<f64>, features: usize) -> f64 {
    let squares = |column: usize| upper.column(column).rows(0, column + 1).norm_squared();
    NOISE * NOISE * (0..features).map(squares).sum::<f64>()
}

/// Solves for the coefficients, overwriting `upper`.
pub(super) fn solve(
    upper: &mut DMatrix<f64>,
    features: usize,
    rows: usize,
    alpha: f64,
    engine: &Engine,
) -> Result<DMatrix<f64>> {
    if alpha <= rounding_of(upper, features) {
        return Ok(solve_each(upper.as_view(), features, rows, &[alpha], engine)?.swap_remove(0));
    }
    let mut penalty = DMatrix::from_diagonal_element(features, upper.ncols(), alpha.sqrt());
    stack_triangle(upper.as_view_mut(), penalty.as_view_mut(), engine)?;
    let mut coefficients = upper.view_range(..features, features..).into_owned();
    f64::backend(engine).solve_triangular(
        Plain(upper.view_range(..features, ..features)),
        coefficients.as_view_mut(),
    )?;
    Ok(coefficients)
}

/// The coefficients for every penalty, from one SVD.
pub(super) fn solve_each(
    upper: DMatrixView<'_, f64>,
    features: usize,
    rows: usize,
    alphas: &[f64],
    engine: &Engine,
) -> Result<Vec<DMatrix<f64>>> {
    engine.check_memory(
        format_args!("an SVD of {features} features"),
        56.0 * (features as f64).powi(2),
    )?;
    let backend = f64::backend(engine);
    let svd = backend.svd(upper.view_range(..features, ..features))?;
    let targets = upper.view_range(..features, features..);
    let mut projected = DMatrix::zeros(features, targets.ncols());
    backend.add_product(
        projected.as_view_mut(),
        1.0,
        Transposed(svd.u.as_view()),
        Plain(targets),
    )?;

    let largest = svd.values.first().copied().unwrap_or(0.0);
    let solve = |&alpha: &f64| {
        // With no penalty to damp it, noise must be cut with a margin.
        let margin = if alpha > 0.0 {
            1.0
        } else {
            features.max(rows.isqrt()) as f64
        };
        let filter = |value: f64| {
            if value > NOISE * margin * largest {
                1.0 / (value + alpha / value)
            } else {
                0.0
            }
        };
        let filtered = projected.map_with_location(|row, _, entry| entry * filter(svd.values[row]));
        let mut coefficients = DMatrix::zeros(features, targets.ncols());
        backend.add_product(
            coefficients.as_view_mut(),
            1.0,
            Plain(svd.v.as_view()),
            Plain(filtered.as_view()),
        )?;
        Ok(coefficients)
    };
    alphas.iter().map(solve).collect()
}
