//! The resdag backend on OpenBLAS: CBLAS for products, LAPACK for factorisations.
//!
//! The `link` feature links the system's OpenBLAS. resdag shares work out among its own threads, so
//! the first call sets OpenBLAS to one thread, and that setting holds for the whole process.
#![allow(unsafe_code)]

#[cfg(feature = "link")]
extern crate openblas_src;

mod lapack;
mod library;
mod routines;

use cblas_sys::CBLAS_DIAG::CblasNonUnit;
use cblas_sys::CBLAS_LAYOUT::CblasColMajor;
use cblas_sys::CBLAS_SIDE::CblasLeft;
use cblas_sys::CBLAS_TRANSPOSE::{self, CblasNoTrans, CblasTrans};
use cblas_sys::CBLAS_UPLO::CblasUpper;
pub use library::{check_library, description, stop_idle_threads};
use resdag_core::backend::{CellStepper, DenseStep, EigenSolver, MatrixOps, Operand, Svd, check};
use resdag_core::nalgebra::{Complex, DMatrix, DMatrixView, DMatrixViewMut};
use resdag_core::{Engine, Result};
use routines::{Float, Sizes};

/// The backend traits on OpenBLAS.
#[derive(Clone, Copy, Debug, Default)]
pub struct OpenBlas;

/// An engine on OpenBLAS.
pub fn engine() -> Engine {
    Engine::new("blas", OpenBlas)
}

fn transposition<T: Float>(operand: Operand<'_, T>) -> CBLAS_TRANSPOSE {
    match operand {
        Operand::Plain(_) => CblasNoTrans,
        Operand::Transposed(_) => CblasTrans,
    }
}

fn transposed<T: Float>(operand: Operand<'_, T>) -> Operand<'_, T> {
    match operand {
        Operand::Plain(matrix) => Operand::Transposed(matrix),
        Operand::Transposed(matrix) => Operand::Plain(matrix),
    }
}

/// `out += scale · matrix · vector`, where `out` and `vector` are each one row or one column and
/// fit the matrix.
fn add_matrix_vector<T: Float>(
    mut out: DMatrixViewMut<'_, T>,
    scale: T,
    matrix: Operand<'_, T>,
    vector: DMatrixView<'_, T>,
) -> Result<()> {
    let a = Sizes::of(&matrix.stored())?;
    let x = Sizes::of(&vector)?;
    let y = Sizes::of(&out)?;
    let trans = transposition(matrix);
    let values = matrix.stored().as_ptr();
    let _turn = library::enter();
    // SAFETY: each pointer comes with its own view's sizes, and the caller checked that the shapes
    // fit.
    unsafe {
        let x_step = x.increment();
        let y_step = y.increment();
        let one = T::one();
        T::GEMV(
            CblasColMajor,
            trans,
            a.rows,
            a.columns,
            scale,
            values,
            a.stride,
            vector.as_ptr(),
            x_step,
            one,
            out.as_mut_ptr(),
            y_step,
        );
    }
    Ok(())
}

impl<T: Float> MatrixOps<T> for OpenBlas {
    fn add_product(
        &self,
        mut out: DMatrixViewMut<'_, T>,
        scale: T,
        left: Operand<'_, T>,
        right: Operand<'_, T>,
    ) -> Result<()> {
        check::product(out.shape(), left.shape(), right.shape())?;
        if out.ncols() == 1 {
            return add_matrix_vector(out, scale, left, right.stored());
        }
        if out.nrows() == 1 {
            return add_matrix_vector(out, scale, transposed(right), left.stored());
        }
        let a = Sizes::of(&left.stored())?;
        let b = Sizes::of(&right.stored())?;
        let c = Sizes::of(&out)?;
        let depth = routines::count(left.shape().1)?;
        let trans_a = transposition(left);
        let trans_b = transposition(right);
        let left = left.stored().as_ptr();
        let right = right.stored().as_ptr();
        let out = out.as_mut_ptr();
        let _turn = library::enter();
        // SAFETY: each pointer comes with its own view's stride, and the shapes fit.
        unsafe {
            T::GEMM(
                CblasColMajor,
                trans_a,
                trans_b,
                c.rows,
                c.columns,
                depth,
                scale,
                left,
                a.stride,
                right,
                b.stride,
                T::one(),
                out,
                c.stride,
            );
        }
        Ok(())
    }

    fn rank_update(
        &self,
        mut gram: DMatrixViewMut<'_, T>,
        scale: T,
        rows: DMatrixView<'_, T>,
    ) -> Result<()> {
        check::update(gram.shape(), rows.shape())?;
        let a = Sizes::of(&rows)?;
        let c = Sizes::of(&gram)?;
        let rows = rows.as_ptr();
        let gram = gram.as_mut_ptr();
        let _turn = library::enter();
        // SAFETY: each pointer comes with its own view's stride, and the shapes fit.
        unsafe {
            T::SYRK(
                CblasColMajor,
                CblasUpper,
                CblasTrans,
                c.rows,
                a.rows,
                scale,
                rows,
                a.stride,
                T::one(),
                gram,
                c.stride,
            )
        };
        Ok(())
    }

    fn cholesky(&self, matrix: DMatrixViewMut<'_, T>) -> Result<()> {
        lapack::cholesky(matrix)
    }

    fn solve_triangular(
        &self,
        upper: Operand<'_, T>,
        mut right: DMatrixViewMut<'_, T>,
    ) -> Result<()> {
        check::solve(upper.shape(), right.shape())?;
        let a = Sizes::of(&upper.stored())?;
        let b = Sizes::of(&right)?;
        let trans = transposition(upper);
        let upper = upper.stored().as_ptr();
        let right = right.as_mut_ptr();
        let _turn = library::enter();
        // SAFETY: each pointer comes with its own view's stride, and the shapes fit.
        unsafe {
            T::TRSM(
                CblasColMajor,
                CblasLeft,
                CblasUpper,
                trans,
                CblasNonUnit,
                b.rows,
                b.columns,
                T::one(),
                upper,
                a.stride,
                right,
                b.stride,
            );
        }
        Ok(())
    }

    fn qr_update(&self, upper: DMatrixViewMut<'_, T>, rows: DMatrixViewMut<'_, T>) -> Result<()> {
        lapack::qr_update(upper, rows)
    }

    fn leaves_reflectors(&self) -> bool {
        true
    }

    fn svd(&self, matrix: DMatrixView<'_, T>) -> Result<Svd<T>> {
        lapack::svd(matrix)
    }

    fn semidefinite_eigen(&self, upper: DMatrixView<'_, T>) -> Result<(Vec<T>, DMatrix<T>)> {
        lapack::symmetric_eigen(upper, true)
    }
}

impl<T: Float> EigenSolver<T> for OpenBlas {
    fn eigenvalues(&self, matrix: DMatrixView<'_, T>) -> Result<Vec<Complex<T>>> {
        lapack::eigenvalues(matrix)
    }

    fn symmetric_eigenvalues(&self, matrix: DMatrixView<'_, T>) -> Result<Vec<T>> {
        lapack::symmetric_eigen(matrix, false).map(|(values, _)| values)
    }
}

impl<T: Float> CellStepper<T> for OpenBlas {
    fn advance(&self, mut step: DenseStep<'_, T>) -> Result<()> {
        for (values, weights) in step.terms() {
            self.add_product(
                step.sums(),
                T::one(),
                Operand::Plain(values),
                Operand::Plain(weights),
            )?;
        }
        step.finish();
        Ok(())
    }
}
