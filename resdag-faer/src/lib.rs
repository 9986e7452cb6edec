//! The resdag backend on [faer](https://docs.rs/faer), in pure Rust.

mod qr_update;
mod spectra;
mod view;

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor as llt;
use faer::linalg::matmul::triangular::BlockStructure;
use faer::linalg::matmul::{matmul, triangular};
use faer::linalg::triangular_solve::{
    solve_lower_triangular_in_place, solve_upper_triangular_in_place,
};
use faer::{Accum, Par};
use resdag_core::backend::{CellStepper, DenseStep, EigenSolver, MatrixOps, Operand, Svd, check};
use resdag_core::nalgebra::{Complex, DMatrix, DMatrixView, DMatrixViewMut};
use resdag_core::{Engine, Error, Result};
use view::{Float, operand, shared, unique};

/// The backend traits on faer. Singular values and eigenvalues are computed in `f64`, also for
/// matrices of `f32`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Faer;

/// An engine on faer.
pub fn engine() -> Engine {
    Engine::new("faer", Faer)
}

impl<T: Float> MatrixOps<T> for Faer {
    fn add_product(
        &self,
        out: DMatrixViewMut<'_, T>,
        scale: T,
        left: Operand<'_, T>,
        right: Operand<'_, T>,
    ) -> Result<()> {
        check::product(out.shape(), left.shape(), right.shape())?;
        matmul(
            unique(out),
            Accum::Add,
            operand(left),
            operand(right),
            scale,
            Par::Seq,
        );
        Ok(())
    }

    fn rank_update(
        &self,
        gram: DMatrixViewMut<'_, T>,
        scale: T,
        rows: DMatrixView<'_, T>,
    ) -> Result<()> {
        check::update(gram.shape(), rows.shape())?;
        let rows = shared(rows);
        let upper = BlockStructure::TriangularUpper;
        let full = BlockStructure::Rectangular;
        triangular::matmul(
            unique(gram),
            upper,
            Accum::Add,
            rows.transpose(),
            full,
            rows,
            full,
            scale,
            Par::Seq,
        );
        Ok(())
    }

    fn cholesky(&self, matrix: DMatrixViewMut<'_, T>) -> Result<()> {
        check::finite_upper(matrix.as_view())?;
        // faer factors the lower triangle, and is fast only when its columns are contiguous.
        let mut upper = unique(matrix);
        let mut lower = upper.as_ref().transpose().to_owned();
        let mut scratch = MemBuffer::new(llt::cholesky_in_place_scratch::<T>(
            lower.nrows(),
            Par::Seq,
            Default::default(),
        ));
        llt::cholesky_in_place(
            lower.as_mut(),
            Default::default(),
            Par::Seq,
            MemStack::new(&mut scratch),
            Default::default(),
        )
        .map_err(|_| Error::NotPositiveDefinite)?;
        upper.copy_from_triangular_upper(lower.transpose());
        Ok(())
    }

    fn solve_triangular(&self, upper: Operand<'_, T>, right: DMatrixViewMut<'_, T>) -> Result<()> {
        check::solve(upper.shape(), right.shape())?;
        match upper {
            Operand::Plain(_) => {
                solve_upper_triangular_in_place(operand(upper), unique(right), Par::Seq)
            }
            Operand::Transposed(_) => {
                solve_lower_triangular_in_place(operand(upper), unique(right), Par::Seq)
            }
        }
        Ok(())
    }

    fn qr_update(&self, upper: DMatrixViewMut<'_, T>, rows: DMatrixViewMut<'_, T>) -> Result<()> {
        check::update(upper.shape(), rows.shape())?;
        qr_update::qr_update(unique(upper), unique(rows));
        Ok(())
    }

    fn leaves_reflectors(&self) -> bool {
        true
    }

    fn svd(&self, matrix: DMatrixView<'_, T>) -> Result<Svd<T>> {
        check::finite(matrix)?;
        T::in_f64(matrix, spectra::svd).map(T::narrow_svd)
    }

    fn semidefinite_eigen(&self, upper: DMatrixView<'_, T>) -> Result<(Vec<T>, DMatrix<T>)> {
        check::finite_upper(upper)?;
        let (values, vectors) = T::in_f64(upper, spectra::symmetric_eigen)?;
        Ok((
            values.into_iter().map(T::narrow).collect(),
            vectors.map(T::narrow),
        ))
    }
}

impl<T: Float> EigenSolver<T> for Faer {
    fn eigenvalues(&self, matrix: DMatrixView<'_, T>) -> Result<Vec<Complex<T>>> {
        check::square(matrix.shape())?;
        check::finite(matrix)?;
        let values = T::in_f64(matrix, spectra::eigenvalues)?;
        let narrow = |value: Complex<f64>| Complex::new(T::narrow(value.re), T::narrow(value.im));
        Ok(values.into_iter().map(narrow).collect())
    }

    fn symmetric_eigenvalues(&self, matrix: DMatrixView<'_, T>) -> Result<Vec<T>> {
        check::finite_upper(matrix)?;
        let values = T::in_f64(matrix, spectra::symmetric_eigenvalues)?;
        Ok(values.into_iter().map(T::narrow).collect())
    }
}

impl<T: Float> CellStepper<T> for Faer {
    fn advance(&self, mut step: DenseStep<'_, T>) -> Result<()> {
        for (values, weights) in step.terms() {
            matmul(
                unique(step.sums()),
                Accum::Add,
                shared(values),
                shared(weights),
                T::one(),
                Par::Seq,
            );
        }
        step.finish();
        Ok(())
    }
}
