//! Ridge from the normal equations.

use nalgebra::{DMatrix, DMatrixView, DMatrixViewMut};

use super::Solver;
use crate::backend::{Operand, threaded};
use crate::random::Stream;
use crate::{Engine, Error, Real, Result};

/// The relative error that rounding may cause along the worst-determined direction of the
/// coefficients.
pub(super) const WORST_ERROR: f64 = 1e-3;

/// The relative rounding of the products of this many features.
pub(super) fn rounding(features: usize) -> f64 {
    f64::EPSILON * (features as f64).sqrt()
}

/// Solves for the coefficients, overwriting `gram`.
pub(super) fn solve(
    gram: &mut DMatrix<f64>,
    features: usize,
    alpha: f64,
    engine: &Engine,
) -> Result<DMatrix<f64>> {
    let mut coefficients = gram.view_range(..features, features..).into_owned();
    let mut matrix = gram.view_range_mut(..features, ..features);
    factorise(matrix.as_view_mut(), alpha, engine)?;
    apply_inverse(matrix.as_view(), coefficients.as_view_mut(), engine)?;
    Ok(coefficients)
}

/// Replaces products by the Cholesky factor of those with `alpha` added to the diagonal.
///
/// A Cholesky solve has a small residual even when the answer is wrong, because the harm was done
/// in forming the products. So the test is whether their rounding is small beside the least
/// eigenvalue.
pub(super) fn factorise(
    mut matrix: DMatrixViewMut<'_, f64>,
    alpha: f64,
    engine: &Engine,
) -> Result<()> {
    let features = matrix.ncols();
    let sizes = matrix.map_diagonal(f64::sqrt);
    (0..features).for_each(|index| matrix[(index, index)] += alpha);
    match threaded::cholesky(engine, matrix.as_view_mut()) {
        Err(Error::NotPositiveDefinite) => return Err(Error::IllConditioned { alpha }),
        outcome => outcome?,
    }

    let rounding = rounding(features);
    let penalty_suffices = alpha >= Solver::safe_cholesky_alpha(features, sizes.amax().powi(2));
    if !penalty_suffices
        && rounding * scaled_inverse_norm(matrix.as_view(), sizes.as_slice(), engine)? > WORST_ERROR
    {
        return Err(Error::IllConditioned { alpha });
    }
    Ok(())
}

pub(super) fn apply_inverse(
    factor: DMatrixView<'_, f64>,
    mut right: DMatrixViewMut<'_, f64>,
    engine: &Engine,
) -> Result<()> {
    f64::backend(engine).solve_triangular(Operand::Transposed(factor), right.as_view_mut())?;
    f64::backend(engine).solve_triangular(Operand::Plain(factor), right)
}

/// The norm of `D · (UᵀU)⁻¹ · D` for `D = diag(sizes)`, by a few steps of power iteration.
fn scaled_inverse_norm(
    factor: DMatrixView<'_, f64>,
    sizes: &[f64],
    engine: &Engine,
) -> Result<f64> {
    let sizes = DMatrixView::from_slice(sizes, sizes.len(), 1);
    let mut vector = DMatrix::from_vec(
        sizes.len(),
        1,
        Stream::new(0, "condition", 0).normals(sizes.len()),
    );
    for _ in 0..3 {
        vector = vector.normalize().component_mul(&sizes);
        apply_inverse(factor, vector.as_view_mut(), engine)?;
        vector.component_mul_assign(&sizes);
    }
    Ok(if vector.norm().is_nan() {
        f64::INFINITY
    } else {
        vector.norm()
    })
}
