//! The argument checks that every backend makes before it calls its library. Shapes are (rows,
//! columns).

use nalgebra::DMatrixView;

use crate::{Error, Real, Result};

type Shape = (usize, usize);

/// `out` can hold `left · right`.
pub fn product(out: Shape, left: Shape, right: Shape) -> Result<()> {
    Error::check_size("rows of a product's right factor", left.1, right.0)?;
    Error::check_size("rows of a product", left.0, out.0)?;
    Error::check_size("columns of a product", right.1, out.1)
}

/// The matrix is square.
pub fn square(matrix: Shape) -> Result<()> {
    Error::check_size("columns of a square matrix", matrix.0, matrix.1)
}

/// `upper` is square, and `rows` has as many columns.
pub fn update(upper: Shape, rows: Shape) -> Result<()> {
    square(upper)?;
    Error::check_size("columns of the rows to add", upper.1, rows.1)
}

/// `upper` is square, and `right` has as many rows.
pub fn solve(upper: Shape, right: Shape) -> Result<()> {
    square(upper)?;
    Error::check_size("rows of a right-hand side", upper.0, right.0)
}

/// Every entry is finite. Iterative solvers may never return otherwise.
pub fn finite<T: Real>(matrix: DMatrixView<'_, T>) -> Result<()> {
    Error::check_finite("the matrix", matrix.iter())
}

/// The matrix is square, and its upper triangle is finite.
pub fn finite_upper<T: Real>(matrix: DMatrixView<'_, T>) -> Result<()> {
    square(matrix.shape())?;
    (0..matrix.ncols()).try_for_each(|column| finite(matrix.view((0, column), (column + 1, 1))))
}
