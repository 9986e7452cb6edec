//! The number of directions in which some states vary.

use resdag_core::nalgebra::DMatrix;
use resdag_core::{Engine, Real};

use crate::base::{Result, Series};

/// A direction counts towards a kernel or generalisation rank if the states vary along it by this
/// share of the most that they do along any.
const NOTICEABLE: f64 = 1e-3;
/// Less than this share of the states' size is rounding.
const ROUNDING: f64 = 1e-12;

/// Orthonormal directions of the centred states, as rows × directions, and how many of them are
/// noticeable.
pub(super) fn directions_of(states: &Series, engine: &Engine) -> Result<(DMatrix<f64>, usize)> {
    resdag_core::Error::check_positive("the number of rows", states.len())?;
    resdag_core::Error::check_finite("a state", states.values())?;
    engine.check_memory(
        "the rank of the states",
        32.0 * states.values().len() as f64,
    )?;
    let mut centred = states.view().transpose();
    let size = centred.norm();
    for mut column in centred.column_iter_mut() {
        column.add_scalar_mut(-column.mean());
    }
    let svd = f64::backend(engine).svd(centred.as_view())?;
    let count_above = |least: f64| svd.values.partition_point(|&value| value > least);
    let rank = count_above(ROUNDING * size);
    let noticeable = count_above(NOTICEABLE * svd.values[0]).min(rank);
    Ok((svd.u.columns(0, rank).into_owned(), noticeable))
}

/// The number of directions in which rows of states vary by at least a thousandth as much as in the
/// first. For the last states after unrelated inputs that is the kernel rank, and after inputs that
/// end alike, the generalisation rank (Legenstein and Maass 2007).
///
/// # Errors
/// If there are no rows, or one is not finite.
pub fn state_rank(states: &Series, engine: &Engine) -> Result<usize> {
    Ok(directions_of(states, engine)?.1)
}
