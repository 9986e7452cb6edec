//! Arnoldi's method on a power of the matrix.
//!
//! The eigenvalues of a random matrix crowd at the rim of a disc, where no polynomial separates
//! them better than a power does. Raising the matrix to a power spreads them out, so a small basis
//! is enough, and the time goes into the fast products instead of orthogonalisation. Restarts only
//! multiply further, so they cannot lose the largest one.

use nalgebra::{Complex, ComplexField, DMatrix, DMatrixView, DVector};

use super::power::Power;
use crate::backend::Operand::{Plain, Transposed};
use crate::kernels::untouched_zeros;
use crate::{Backend, Engine, Real, Result, Team};

const MAX_BASIS: usize = 96;
/// Each round doubles the power.
const ROUNDS: usize = 4;
/// The estimated relative error to stop at.
const TOLERANCE: f64 = 1e-10;

fn first_exponent(units: usize) -> usize {
    (2 * units.isqrt()).div_ceil(7)
}

pub(super) fn expected_products(units: usize) -> usize {
    first_exponent(units) * MAX_BASIS / 2
}

/// The radius, or `None` if the rounds run out.
pub(super) fn radius(
    power: &mut Power<'_>,
    team: Team<'_>,
    engine: &Engine,
) -> Result<Option<f64>> {
    let backend = f64::backend(engine);
    let units = power.vector.len();
    let max_basis = MAX_BASIS.min(units);
    let mut basis = DMatrix::from_vec(
        units,
        max_basis + 1,
        untouched_zeros(units * (max_basis + 1)),
    );
    // The matrix is divided by a rough radius, so that its powers neither overflow nor vanish.
    let mut rough = ((0..8)
        .map(|_| power.multiply_and_normalize(team).ln())
        .sum::<f64>()
        / 8.0)
        .exp();
    for exponent in (0..ROUNDS).map(|round| first_exponent(units) << round) {
        let mut hessenberg = DMatrix::zeros(max_basis + 1, max_basis);
        let mut estimate = rough;
        let mut next_test = (12 + 3 * exponent).min(48);
        power.vector.normalize_mut();
        basis.set_column(0, &power.vector);
        for size in 1..=max_basis {
            (0..exponent).for_each(|_| power.multiply(1.0 / rough, team));
            let before = power.vector.norm();
            if !before.is_normal() {
                return Ok(None);
            }
            let overlaps = orthogonalize(backend, basis.columns(0, size), &mut power.vector)?;
            let remainder = power.vector.norm();
            hessenberg
                .view_mut((0, size - 1), (size, 1))
                .copy_from(&overlaps);
            hessenberg[(size, size - 1)] = remainder;
            let exhausted = remainder <= 1e-14 * before;
            if exhausted || size == next_test || size == max_basis {
                let (modulus, error) =
                    largest_ritz_value(backend, hessenberg.view((0, 0), (size, size)), remainder)?;
                estimate = rough * modulus.powf(1.0 / exponent as f64);
                let shortfall = error / (TOLERANCE * exponent as f64 * modulus);
                if shortfall <= 1.0 {
                    return Ok(Some(estimate));
                }
                // A test costs as much as several vectors, and a digit takes about two.
                next_test += ((2.0 * shortfall.log10()) as usize).clamp(3, 16);
            }
            if exhausted {
                return Ok(None);
            }
            power.vector /= remainder;
            basis.set_column(size, &power.vector);
        }
        // The start vector times the matrix, as often as in this whole round, at no further
        // product.
        let mut mix = DVector::from_fn(max_basis + 1, |index, _| f64::from(index == 0));
        for _ in 0..max_basis {
            mix = (&hessenberg * mix.rows(0, max_basis)).normalize();
        }
        power.vector = &basis * mix;
        rough = estimate;
    }
    Ok(None)
}

/// Removes from `vector` its parts along the basis, twice over for accuracy, and returns their
/// sizes.
fn orthogonalize(
    backend: &dyn Backend<f64>,
    basis: DMatrixView<'_, f64>,
    vector: &mut DVector<f64>,
) -> Result<DVector<f64>> {
    let mut total = DVector::zeros(basis.ncols());
    for _ in 0..2 {
        let mut parts = DVector::zeros(basis.ncols());
        backend.add_product(
            parts.columns_mut(0, 1),
            1.0,
            Transposed(basis),
            Plain(vector.columns(0, 1)),
        )?;
        backend.add_product(
            vector.columns_mut(0, 1),
            -1.0,
            Plain(basis),
            Plain(parts.columns(0, 1)),
        )?;
        total += parts;
    }
    Ok(total)
}

/// The largest modulus among the eigenvalues of `hessenberg`, and its likely error as an eigenvalue
/// of the whole matrix: the residual times the condition number.
fn largest_ritz_value(
    backend: &dyn Backend<f64>,
    hessenberg: DMatrixView<'_, f64>,
    remainder: f64,
) -> Result<(f64, f64)> {
    let size = hessenberg.nrows();
    let values = backend.eigenvalues(hessenberg)?;
    let value = values
        .into_iter()
        .max_by(|a, b| a.modulus().total_cmp(&b.modulus()))
        .unwrap_or_default();
    // One step of inverse iteration, just off the eigenvalue so that the matrix is not singular.
    let shifted = hessenberg.map(Complex::from)
        - DMatrix::from_diagonal_element(size, size, value * (1.0 + 1e-14));
    let eigenvector = |matrix: DMatrix<Complex<f64>>| {
        let factors = matrix.lu();
        let once = factors
            .solve(&DVector::from_element(size, Complex::from(1.0)))?
            .normalize();
        Some(factors.solve(&once)?.normalize())
    };
    let error = || {
        let right = eigenvector(shifted.clone())?;
        let residual = remainder * right[size - 1].modulus() + f64::EPSILON * hessenberg.norm();
        // The condition number is at least 1, so a large residual settles it.
        let is_far_off = residual > 1e-6 * value.modulus();
        Some(if is_far_off {
            residual
        } else {
            residual / eigenvector(shifted.transpose())?.dot(&right).modulus()
        })
    };
    Ok((value.modulus(), error().unwrap_or(f64::INFINITY)))
}
