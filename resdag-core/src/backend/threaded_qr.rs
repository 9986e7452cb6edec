//! A QR update that threads share, and that skips the zeros of a triangle.
//!
//! The backend factorises one narrow panel at a time. Its reflectors are then applied to the later
//! columns as products, while one thread goes ahead to the next panel.

use nalgebra::{DMatrix, DMatrixView, DMatrixViewMut};

use super::Backend;
use super::Operand::{Plain, Transposed};
use crate::{Engine, Real, Result};

const PANEL: usize = 32;
/// Factorising a panel takes as long as applying one to this many columns.
const PANEL_COST: usize = 2 * PANEL;
/// The least entries of the rows whose update repays waking a thread.
const LEAST_SHARE: usize = 24_000;

/// Where the rows that are taken in have entries.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Fill {
    Everywhere,
    /// On and above the diagonal, with zeros below.
    UpperTriangle,
}

/// As [`MatrixOps::qr_update`](super::MatrixOps::qr_update).
pub(crate) fn qr_update(
    engine: &Engine,
    mut upper: DMatrixViewMut<'_, f64>,
    mut rows: DMatrixViewMut<'_, f64>,
    fill: Fill,
) -> Result<()> {
    let backend = f64::backend(engine);
    let size = upper.ncols();
    let is_shared = engine.threads() > 1 && rows.len() >= 4 * LEAST_SHARE;
    let may_gain = size > 2 * PANEL && (is_shared || fill == Fill::UpperTriangle);
    if !(may_gain && backend.leaves_reflectors()) {
        return backend.qr_update(upper, rows);
    }
    let all_rows = rows.nrows();
    let height = |columns: usize| match fill {
        Fill::Everywhere => all_rows,
        Fill::UpperTriangle => all_rows.min(columns),
    };
    let mut factor = factorise(
        backend,
        upper.view_range_mut(..PANEL, ..PANEL),
        rows.view_range_mut(..height(PANEL), ..PANEL),
    )?;
    for end in (PANEL..size).step_by(PANEL) {
        let start = end - PANEL;
        let mut reached = rows.rows_range_mut(..height(end + PANEL));
        let (panel, later_rows) = reached.columns_range_pair_mut(start..end, end..);
        let reflectors = Reflectors {
            backend,
            vectors: panel.rows_range(..height(end)),
            factor: &factor,
        };
        let later = Columns {
            upper: upper.view_range_mut(start.., end..),
            rows: later_rows,
        };
        factor = reflectors.share_out(later, engine.threads(), true)?;
    }
    Ok(())
}

/// Zeroes a panel against its triangle, and leaves the reflectors' vectors in it. Their product is
/// `I − V·F⁻¹·Vᵀ` with `V = [I; panel]`, and this returns the upper triangular F.
fn factorise(
    backend: &dyn Backend<f64>,
    mut triangle: DMatrixViewMut<'_, f64>,
    mut panel: DMatrixViewMut<'_, f64>,
) -> Result<DMatrix<f64>> {
    let before = triangle.diagonal();
    backend.qr_update(triangle.as_view_mut(), panel.as_view_mut())?;
    let mut factor = DMatrix::zeros(panel.ncols(), panel.ncols());
    backend.rank_update(factor.as_view_mut(), 1.0, panel.as_view())?;
    for (index, &old) in before.iter().enumerate() {
        // A reflection turns the diagonal's sign. A column that is zero already gets none.
        factor[(index, index)] = match triangle[(index, index)] == old {
            true => f64::INFINITY,
            false => (1.0 + factor[(index, index)]) / 2.0,
        };
    }
    Ok(factor)
}

/// Some columns of the triangle, from a panel's first row down, and the same columns of the rows.
struct Columns<'a> {
    upper: DMatrixViewMut<'a, f64>,
    rows: DMatrixViewMut<'a, f64>,
}

/// The reflectors of one panel.
struct Reflectors<'a> {
    backend: &'a dyn Backend<f64>,
    vectors: DMatrixView<'a, f64>,
    factor: &'a DMatrix<f64>,
}

impl Reflectors<'_> {
    /// Reflects the columns. If they start with the next panel, it factorises that and returns its
    /// factor, and otherwise an empty one.
    fn share_out(
        &self,
        mut columns: Columns<'_>,
        threads: usize,
        starts_with_next: bool,
    ) -> Result<DMatrix<f64>> {
        let width = columns.rows.ncols();
        let further_work = if starts_with_next { PANEL_COST } else { 0 };
        let work = width + further_work;
        let threads = threads.min(work * self.vectors.nrows() / LEAST_SHARE);
        if threads > 1 && width > PANEL {
            let cut = (work * (threads / 2) / threads).saturating_sub(further_work);
            let cut = cut.max(PANEL);
            let (left_upper, right_upper) = columns.upper.columns_range_pair_mut(..cut, cut..);
            let (left_rows, right_rows) = columns.rows.columns_range_pair_mut(..cut, cut..);
            let left = Columns {
                upper: left_upper,
                rows: left_rows,
            };
            let right = Columns {
                upper: right_upper,
                rows: right_rows,
            };
            let (left, right) = rayon::join(
                || self.share_out(left, threads / 2, starts_with_next),
                || self.share_out(right, threads.div_ceil(2), false),
            );
            return right.and(left);
        }
        self.reflect(&mut columns)?;
        if !starts_with_next {
            return Ok(DMatrix::zeros(0, 0));
        }
        let next = width.min(PANEL);
        let triangle = columns.upper.view_mut((PANEL, 0), (next, next));
        factorise(self.backend, triangle, columns.rows.columns_mut(0, next))
    }

    fn reflect(&self, columns: &mut Columns<'_>) -> Result<()> {
        let Self {
            backend,
            vectors,
            factor,
        } = *self;
        let mut top = columns.upper.rows_mut(0, PANEL);
        let mut bottom = columns.rows.rows_mut(0, vectors.nrows());
        let mut amounts = top.clone_owned();
        let below = Plain(bottom.as_view());
        backend.add_product(amounts.as_view_mut(), 1.0, Transposed(vectors), below)?;
        backend.solve_triangular(Transposed(factor.as_view()), amounts.as_view_mut())?;
        top -= &amounts;
        let amounts = Plain(amounts.as_view());
        backend.add_product(bottom.as_view_mut(), -1.0, Plain(vectors), amounts)
    }
}
