//! The traits that a linear-algebra library implements to become a backend.
//!
//! Matrices are nalgebra views: column-major, with any distance between columns. A backend runs
//! each call on the calling thread and must accept concurrent calls; this crate does all the
//! sharing out among threads.

pub mod check;
#[cfg(feature = "conformance")]
pub mod conformance;
pub(crate) mod threaded;
pub(crate) mod threaded_qr;

use nalgebra::{Complex, DMatrix, DMatrixView, DMatrixViewMut};

pub use crate::cell::esn::DenseStep;
use crate::{Real, Result};

/// A matrix, or its transpose without a copy.
#[derive(Clone, Copy, Debug)]
pub enum Operand<'a, T: Real> {
    /// The matrix as stored.
    Plain(DMatrixView<'a, T>),
    /// The transpose of the stored matrix.
    Transposed(DMatrixView<'a, T>),
}

impl<'a, T: Real> Operand<'a, T> {
    /// The matrix as stored.
    pub fn stored(self) -> DMatrixView<'a, T> {
        let (Self::Plain(matrix) | Self::Transposed(matrix)) = self;
        matrix
    }

    /// The rows and columns of the operand.
    pub fn shape(self) -> (usize, usize) {
        match self {
            Self::Plain(matrix) => matrix.shape(),
            Self::Transposed(matrix) => (matrix.ncols(), matrix.nrows()),
        }
    }
}

/// A thin singular value decomposition, `u · diag(values) · vᵀ`.
#[derive(Clone, Debug)]
pub struct Svd<T> {
    /// The left singular vectors, as columns.
    pub u: DMatrix<T>,
    /// The singular values, largest first.
    pub values: Vec<T>,
    /// The right singular vectors, as columns.
    pub v: DMatrix<T>,
}

/// Products and factorisations. Symmetric and triangular matrices live in the upper triangle; what
/// lies below the diagonal is neither read nor written.
///
/// # Errors
/// Every method refuses shapes that do not fit; the functions in [`check`] do that.
pub trait MatrixOps<T: Real> {
    /// `out += scale · left · right`.
    fn add_product(
        &self,
        out: DMatrixViewMut<'_, T>,
        scale: T,
        left: Operand<'_, T>,
        right: Operand<'_, T>,
    ) -> Result<()>;

    /// `gram += scale · rowsᵀ · rows`.
    fn rank_update(
        &self,
        gram: DMatrixViewMut<'_, T>,
        scale: T,
        rows: DMatrixView<'_, T>,
    ) -> Result<()>;

    /// Replaces a symmetric matrix by the `U` with `Uᵀ · U` equal to it, or fails with
    /// [`NotPositiveDefinite`](crate::Error::NotPositiveDefinite).
    fn cholesky(&self, matrix: DMatrixViewMut<'_, T>) -> Result<()>;

    /// Replaces `right` by `upper⁻¹ · right`.
    fn solve_triangular(&self, upper: Operand<'_, T>, right: DMatrixViewMut<'_, T>) -> Result<()>;

    /// Replaces `upper` by the R factor of `upper` stacked on `rows`, and leaves `rows`
    /// overwritten. No column is pivoted or dropped, however small.
    fn qr_update(&self, upper: DMatrixViewMut<'_, T>, rows: DMatrixViewMut<'_, T>) -> Result<()>;

    /// Whether [`qr_update`](Self::qr_update) leaves in each column of `rows` the vector of its
    /// Householder reflector, less the leading 1, as LAPACK's `tpqrt` does. Only then can threads
    /// share an update. The default is false.
    fn leaves_reflectors(&self) -> bool {
        false
    }

    /// The thin SVD of a finite matrix.
    fn svd(&self, matrix: DMatrixView<'_, T>) -> Result<Svd<T>>;

    /// The eigenvalues of a positive semidefinite matrix, in any order, and its eigenvectors as
    /// columns. The default takes them from the SVD, which is two or three times as slow as need be.
    fn semidefinite_eigen(&self, upper: DMatrixView<'_, T>) -> Result<(Vec<T>, DMatrix<T>)> {
        check::finite_upper(upper)?;
        let mut whole = upper.into_owned();
        whole.fill_lower_triangle_with_upper_triangle();
        self.svd(whole.as_view()).map(|svd| (svd.values, svd.u))
    }
}

/// Eigenvalues of finite square matrices.
///
/// # Errors
/// If the matrix is not square or not finite, or the iteration does not converge.
pub trait EigenSolver<T: Real> {
    /// All eigenvalues, in any order.
    fn eigenvalues(&self, matrix: DMatrixView<'_, T>) -> Result<Vec<Complex<T>>>;

    /// The eigenvalues of the symmetric matrix in the upper triangle, smallest first.
    fn symmetric_eigenvalues(&self, matrix: DMatrixView<'_, T>) -> Result<Vec<T>>;
}

/// Advances echo state networks with the backend's own products.
pub trait CellStepper<T: Real> {
    /// Adds each of [`DenseStep::terms`] to [`DenseStep::sums`], then calls [`DenseStep::finish`].
    ///
    /// # Errors
    /// If the backend cannot take matrices of this size.
    fn advance(&self, step: DenseStep<'_, T>) -> Result<()>;
}

/// A type with all three backend traits.
pub trait Backend<T: Real>: MatrixOps<T> + EigenSolver<T> + CellStepper<T> + Send + Sync {}

impl<T: Real, B: MatrixOps<T> + EigenSolver<T> + CellStepper<T> + Send + Sync> Backend<T> for B {}
