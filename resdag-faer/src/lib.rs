//! The resdag backend on [faer](https://docs.rs/faer), in pure Rust.

mod qr_update;
mod view;

use faer::diag::DiagMut;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor as llt;
use faer::linalg::evd::{self, ComputeEigenvectors};
use faer::linalg::matmul::triangular::BlockStructure;
use faer::linalg::matmul::{matmul, triangular};
use faer::linalg::svd::{self, ComputeSvdVectors};
use faer::linalg::triangular_solve::{
    solve_lower_triangular_in_place, solve_upper_triangular_in_place,
};
use faer::{Accum, Par};
use resdag_core::backend::{CellStepper, DenseStep, EigenSolver, MatrixOps, Operand, Svd, check};
use resdag_core::nalgebra::{Complex, DMatrix, DMatrixView, DMatrixViewMut};
use resdag_core::{Engine, Error, Result};
use view::{Float, operand, shared, unique};

/// The backend traits on faer.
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
        let (rows, upper, full) = (
            shared(rows),
            BlockStructure::TriangularUpper,
            BlockStructure::Rectangular,
        );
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

    fn svd(&self, matrix: DMatrixView<'_, T>) -> Result<Svd<T>> {
        check::finite(matrix)?;
        let (rows, columns) = matrix.shape();
        let rank = rows.min(columns);
        let mut parts = Svd {
            u: DMatrix::zeros(rows, rank),
            values: vec![T::zero(); rank],
            v: DMatrix::zeros(columns, rank),
        };
        if rank > 0 {
            let thin = ComputeSvdVectors::Thin;
            let mut scratch = MemBuffer::new(svd::svd_scratch::<T>(
                rows,
                columns,
                thin,
                thin,
                Par::Seq,
                Default::default(),
            ));
            let (u, v) = (
                Some(unique(parts.u.as_view_mut())),
                Some(unique(parts.v.as_view_mut())),
            );
            let values = DiagMut::from_slice_mut(&mut parts.values);
            svd::svd(
                shared(matrix),
                values,
                u,
                v,
                Par::Seq,
                MemStack::new(&mut scratch),
                Default::default(),
            )
            .map_err(|_| Error::NoConvergence {
                method: "singular value decomposition",
            })?;
        }
        Ok(parts)
    }
}

const NO_VECTORS: ComputeEigenvectors = ComputeEigenvectors::No;
const NO_EIGENVALUES: Error = Error::NoConvergence {
    method: "eigenvalue iteration",
};

impl<T: Float> EigenSolver<T> for Faer {
    fn eigenvalues(&self, matrix: DMatrixView<'_, T>) -> Result<Vec<Complex<T>>> {
        check::square(matrix.shape())?;
        check::finite(matrix)?;
        let size = matrix.nrows();
        let (mut real, mut imaginary) = (vec![T::zero(); size], vec![T::zero(); size]);
        let mut scratch = MemBuffer::new(evd::evd_scratch::<T>(
            size,
            NO_VECTORS,
            NO_VECTORS,
            Par::Seq,
            Default::default(),
        ));
        let (re, im) = (
            DiagMut::from_slice_mut(&mut real),
            DiagMut::from_slice_mut(&mut imaginary),
        );
        evd::evd_real(
            shared(matrix),
            re,
            im,
            None,
            None,
            Par::Seq,
            MemStack::new(&mut scratch),
            Default::default(),
        )
        .map_err(|_| NO_EIGENVALUES)?;
        // faer does not say when its iteration gives up, but the values that it leaves do not add up to the trace.
        let gap = real
            .iter()
            .zip(&matrix.diagonal())
            .map(|(value, entry)| value.widen() - entry.widen())
            .sum::<f64>();
        let largest = matrix
            .iter()
            .map(|entry| entry.widen().abs())
            .fold(0.0, f64::max);
        if gap.abs() > T::PRECISION.sqrt() * size as f64 * largest {
            return Err(NO_EIGENVALUES);
        }
        Ok(real
            .into_iter()
            .zip(imaginary)
            .map(|(re, im)| Complex::new(re, im))
            .collect())
    }

    fn symmetric_eigenvalues(&self, matrix: DMatrixView<'_, T>) -> Result<Vec<T>> {
        check::finite_upper(matrix)?;
        let size = matrix.nrows();
        let mut values = vec![T::zero(); size];
        let mut scratch = MemBuffer::new(evd::self_adjoint_evd_scratch::<T>(
            size,
            NO_VECTORS,
            Par::Seq,
            Default::default(),
        ));
        let (lower, diagonal) = (
            shared(matrix).transpose(),
            DiagMut::from_slice_mut(&mut values),
        );
        evd::self_adjoint_evd(
            lower,
            diagonal,
            None,
            Par::Seq,
            MemStack::new(&mut scratch),
            Default::default(),
        )
        .map_err(|_| NO_EIGENVALUES)?;
        Ok(values)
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
