//! The large operations, shared out among an engine's threads as single-threaded backend calls.

use std::ops::Range;

use nalgebra::{DMatrixView, DMatrixViewMut};

use super::{Backend, Operand};
use crate::{Engine, Real, Result};

/// The least multiply-adds that repay waking a thread.
const LEAST_SHARE: f64 = 4e6;
/// The side of a square of the accumulator whose factors stay in the cache while it is updated.
const TILE: usize = 528;
/// The columns that a Cholesky factorisation finishes at a time.
const CHOLESKY_BLOCK: usize = 240;

/// Cuts a matrix into at most one band of columns for each thread, and runs `job` on each. The
/// first `fraction` of the `work` lies in the first `extent(fraction)` of the columns.
fn for_column_bands(
    engine: &Engine,
    matrix: &mut DMatrixViewMut<'_, f64>,
    work: f64,
    extent: fn(f64) -> f64,
    job: impl Fn(&dyn Backend<f64>, Range<usize>, DMatrixViewMut<'_, f64>) -> Result<()> + Sync,
) -> Result<()> {
    fn split(
        mut matrix: DMatrixViewMut<'_, f64>,
        cuts: &[usize],
        job: &(impl Fn(Range<usize>, DMatrixViewMut<'_, f64>) -> Result<()> + Sync),
    ) -> Result<()> {
        if let &[start, end] = cuts {
            return job(start..end, matrix);
        }
        let middle = cuts.len() / 2;
        let (left, right) =
            matrix.columns_range_pair_mut(..cuts[middle] - cuts[0], cuts[middle] - cuts[0]..);
        let (left, right) = rayon::join(
            || split(left, &cuts[..=middle], job),
            || split(right, &cuts[middle..], job),
        );
        left.and(right)
    }

    let columns = matrix.ncols();
    let bands = engine
        .threads()
        .min((work / LEAST_SHARE) as usize)
        .min(columns / 16)
        .max(1);
    let cut = |band: usize| {
        ((extent(band as f64 / bands as f64) * columns as f64) as usize).next_multiple_of(8)
    };
    let cuts: Vec<usize> = (0..=bands).map(|band| cut(band).min(columns)).collect();
    split(matrix.as_view_mut(), &cuts, &|columns, band| {
        job(f64::backend(engine), columns, band)
    })
}

/// `gram += scale · rowsᵀ · rows`, in the upper triangle.
pub(crate) fn rank_update(
    engine: &Engine,
    mut gram: DMatrixViewMut<'_, f64>,
    scale: f64,
    rows: DMatrixView<'_, f64>,
) -> Result<()> {
    let work = rows.len() as f64 * rows.ncols() as f64 / 2.0;
    for_column_bands(
        engine,
        &mut gram,
        work,
        f64::sqrt,
        |backend, columns, mut band| {
            for first in columns.clone().step_by(TILE) {
                let own = first..columns.end.min(first + TILE);
                let mut strip = band.columns_mut(first - columns.start, own.len());
                let right = rows.columns_range(own.clone());
                for above in (0..first)
                    .step_by(TILE)
                    .map(|top| top..first.min(top + TILE))
                {
                    let left = Operand::Transposed(rows.columns_range(above.clone()));
                    backend.add_product(
                        strip.rows_range_mut(above),
                        scale,
                        left,
                        Operand::Plain(right),
                    )?;
                }
                backend.rank_update(strip.rows_range_mut(own), scale, right)?;
            }
            Ok(())
        },
    )
}

/// `gram += rows · rowsᵀ`, in the upper triangle and a little below it.
pub(crate) fn add_row_products(
    engine: &Engine,
    mut gram: DMatrixViewMut<'_, f64>,
    rows: DMatrixView<'_, f64>,
) -> Result<()> {
    /// Wider strips would compute more entries below the diagonal.
    const STRIP: usize = 96;
    let work = rows.len() as f64 * rows.nrows() as f64 / 2.0;
    for_column_bands(
        engine,
        &mut gram,
        work,
        f64::sqrt,
        |backend, columns, mut band| {
            for first in columns.clone().step_by(STRIP) {
                let end = columns.end.min(first + STRIP);
                backend.add_product(
                    band.view_mut((0, first - columns.start), (end, end - first)),
                    1.0,
                    Operand::Plain(rows.rows_range(..end)),
                    Operand::Transposed(rows.rows_range(first..end)),
                )?;
            }
            Ok(())
        },
    )
}

/// `out += leftᵀ · right`.
pub(crate) fn add_cross_products(
    engine: &Engine,
    mut out: DMatrixViewMut<'_, f64>,
    [left, right]: [DMatrixView<'_, f64>; 2],
) -> Result<()> {
    let work = out.len() as f64 * left.nrows() as f64;
    for_column_bands(
        engine,
        &mut out,
        work,
        |x| x,
        |backend, columns, band| {
            backend.add_product(
                band,
                1.0,
                Operand::Transposed(left),
                Operand::Plain(right.columns_range(columns)),
            )
        },
    )
}

/// Writes zeros over an upper triangle of fresh memory. Reading such a page first would fault
/// twice, and interrupt the other threads.
pub(crate) fn touch_upper(engine: &Engine, mut matrix: DMatrixViewMut<'_, f64>) -> Result<()> {
    let work = 20.0 * matrix.len() as f64;
    for_column_bands(
        engine,
        &mut matrix,
        work,
        |x| x,
        |_, columns, mut band| {
            for (index, mut column) in columns.zip(band.column_iter_mut()) {
                let height = column.len().min(index + 1);
                column.as_mut_slice()[..height].fill(0.0);
            }
            Ok(())
        },
    )
}

/// The upper Cholesky factor, in place.
pub(crate) fn cholesky(engine: &Engine, mut matrix: DMatrixViewMut<'_, f64>) -> Result<()> {
    let size = matrix.ncols();
    for start in (0..size).step_by(CHOLESKY_BLOCK) {
        let end = size.min(start + CHOLESKY_BLOCK);
        let (mut done, mut rest) = matrix.columns_range_pair_mut(start..end, end..);
        f64::backend(engine).cholesky(done.rows_range_mut(start..end))?;
        let factor = Operand::Transposed(done.rows_range(start..end));
        let (mut beside, trailing) = rest.rows_range_pair_mut(start..end, end..);
        // A triangular solve runs at about half the rate of a product.
        let work = (beside.len() * CHOLESKY_BLOCK) as f64;
        for_column_bands(
            engine,
            &mut beside,
            work,
            |x| x,
            |backend, _, band| backend.solve_triangular(factor, band),
        )?;
        rank_update(engine, trailing, -1.0, beside.as_view())?;
    }
    Ok(())
}
