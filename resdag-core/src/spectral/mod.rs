//! The spectral radius: the largest modulus of a matrix's eigenvalues.
//!
//! General eigenvalue solvers return large false values for nilpotent matrices and stall on rings,
//! and both are common reservoirs. So the matrix is first split into strongly connected blocks,
//! whose eigenvalues together are its own. Single units and pure cycles have closed forms; only the
//! other blocks need a solver.

mod arnoldi;
mod components;
mod power;

use nalgebra::{ComplexField, DMatrix};

use crate::random::Stream;
use crate::{Engine, Error, Real, Result, Team, Weights};
use power::Power;

/// A matrix whose radius is this or less is not rescaled.
pub const NEGLIGIBLE_RADIUS: f64 = 1e-8;

/// Up to this size, finding all eigenvalues is as fast as iterating.
const SMALL_BLOCK: usize = 40;
/// Up to this size, all eigenvalues are found if iterating fails.
const LARGEST_FULL_SOLVE: usize = 3_000;

/// The spectral radius of a square matrix, within 1e-8 relative. A nilpotent matrix gives
/// exactly 0.
///
/// ```
/// # fn example(engine: &resdag_core::Engine) -> resdag_core::Result<()> {
/// let rotation = resdag_core::Weights::dense(2, 2, vec![0.0, -2.0, 2.0, 0.0])?;
/// assert_eq!(resdag_core::spectral::radius(&rotation, engine)?, 2.0);
/// # Ok(())
/// # }
/// ```
///
/// # Errors
/// [`Error::SpectralRadius`] if that accuracy cannot be had. The work is bounded either way.
pub fn radius(weights: &Weights, engine: &Engine) -> Result<f64> {
    Error::check_size(
        "columns of the recurrent matrix",
        weights.rows(),
        weights.columns(),
    )?;
    if weights.scale() == 0.0 {
        return Ok(0.0);
    }
    let mut largest = 0.0f64;
    components::for_each_block(weights, |block| {
        let radius = match cycle_radius(block) {
            Some(radius) => radius,
            None => connected_radius(block, engine)?,
        };
        largest = largest.max(radius);
        Ok(())
    })?;
    Ok(largest)
}

/// A connected block with one link into each unit is a cycle, and its radius is the geometric mean
/// of its weights.
fn cycle_radius(block: &Weights) -> Option<f64> {
    let only_link = |row| {
        block
            .row(row)
            .nth(1)
            .is_none()
            .then(|| block.row(row).next())
            .flatten()
    };
    // Relative to the first, so that equal weights give an exact answer.
    let first = only_link(0)?.1.abs();
    let logs: Option<f64> = (0..block.rows())
        .map(|row| Some(only_link(row)?.1.abs().ln() - first.ln()))
        .sum();
    Some(block.scale().abs() * first * (logs? / block.rows() as f64).exp())
}

fn connected_radius(block: &Weights, engine: &Engine) -> Result<f64> {
    let units = block.rows();
    let mut power = Power::new(block, engine);
    let iterated = Team::scope(
        engine.threads(),
        power.cost(),
        arnoldi::expected_products(units),
        |team| {
            if power.dies_out(units.min(SMALL_BLOCK), team) {
                return Ok(Some(0.0));
            }
            if units <= SMALL_BLOCK {
                Ok(None)
            } else {
                arnoldi::radius(&mut power, team, engine)
            }
        },
    )?;
    match iterated {
        Some(radius) => Ok(radius),
        None if units > LARGEST_FULL_SOLVE => Err(Error::SpectralRadius {
            units,
            cause: "too many eigenvalues have nearly the largest modulus",
        }),
        None if units > SMALL_BLOCK && Power::new(block, engine).dies_out(units, Team::alone()) => {
            Ok(0.0)
        }
        None => full_solve(block, engine),
    }
}

/// Solves twice, the second time for a similar matrix that rounds differently, and accepts only if
/// the two agree.
fn full_solve(block: &Weights, engine: &Engine) -> Result<f64> {
    let units = block.rows();
    let matrix = block.to_matrix::<f64>();
    let size = matrix.amax();
    let mut stream = Stream::new(0, "similarity", 0);
    let factors: Vec<f64> = (0..units).map(|_| 1.0 + stream.unit() / 2.0).collect();
    let similar = DMatrix::from_fn(units, units, |i, j| {
        matrix[(j, i)] / size * (factors[i] / factors[j])
    });
    let solve = |matrix: DMatrix<f64>| -> Result<f64> {
        let eigenvalues = f64::backend(engine).eigenvalues(matrix.as_view())?;
        Ok(size
            * eigenvalues
                .into_iter()
                .map(ComplexField::modulus)
                .fold(0.0, f64::max))
    };
    let first = solve(matrix / size)?;
    let second = solve(similar)?;
    if (first - second).abs() <= 3e-9 * first {
        Ok(first)
    } else {
        Err(Error::SpectralRadius {
            units,
            cause: "its largest eigenvalue is too sensitive to rounding",
        })
    }
}
