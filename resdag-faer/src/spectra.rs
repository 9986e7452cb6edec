//! Singular values and eigenvalues, computed in `f64` for matrices of either precision.
//!
//! These iterations are most of the code that faer generates, and no model needs them in `f32`. A
//! second copy would lengthen every build.

use faer::Par;
use faer::diag::DiagMut;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::evd::{self, ComputeEigenvectors};
use faer::linalg::svd::{self, ComputeSvdVectors};
use resdag_core::backend::Svd;
use resdag_core::nalgebra::{Complex, DMatrix, DMatrixView};
use resdag_core::{Error, Result};

use crate::view::{shared, unique};

const NO_VECTORS: ComputeEigenvectors = ComputeEigenvectors::No;
const NO_EIGENVALUES: Error = Error::NoConvergence {
    method: "eigenvalue iteration",
};

pub(crate) fn svd(matrix: DMatrixView<'_, f64>) -> Result<Svd<f64>> {
    let (rows, columns) = matrix.shape();
    let rank = rows.min(columns);
    let mut parts = Svd {
        u: DMatrix::zeros(rows, rank),
        values: vec![0.0; rank],
        v: DMatrix::zeros(columns, rank),
    };
    if rank == 0 {
        return Ok(parts);
    }
    let thin = ComputeSvdVectors::Thin;
    let needs = svd::svd_scratch::<f64>(rows, columns, thin, thin, Par::Seq, Default::default());
    svd::svd(
        shared(matrix),
        DiagMut::from_slice_mut(&mut parts.values),
        Some(unique(parts.u.as_view_mut())),
        Some(unique(parts.v.as_view_mut())),
        Par::Seq,
        MemStack::new(&mut MemBuffer::new(needs)),
        Default::default(),
    )
    .map_err(|_| Error::NoConvergence {
        method: "singular value decomposition",
    })?;
    Ok(parts)
}

pub(crate) fn eigenvalues(matrix: DMatrixView<'_, f64>) -> Result<Vec<Complex<f64>>> {
    let size = matrix.nrows();
    let mut real = vec![0.0; size];
    let mut imaginary = vec![0.0; size];
    let needs = evd::evd_scratch::<f64>(size, NO_VECTORS, NO_VECTORS, Par::Seq, Default::default());
    evd::evd_real(
        shared(matrix),
        DiagMut::from_slice_mut(&mut real),
        DiagMut::from_slice_mut(&mut imaginary),
        None,
        None,
        Par::Seq,
        MemStack::new(&mut MemBuffer::new(needs)),
        Default::default(),
    )
    .map_err(|_| NO_EIGENVALUES)?;

    // faer does not say when its iteration gives up, but the values that it leaves do not add up to
    // the trace.
    let gap: f64 = (0..size).map(|i| real[i] - matrix[(i, i)]).sum();
    let largest = matrix.iter().map(|entry| entry.abs()).fold(0.0, f64::max);
    if gap.abs() > f64::EPSILON.sqrt() * size as f64 * largest {
        return Err(NO_EIGENVALUES);
    }
    let pairs = real.into_iter().zip(imaginary);
    Ok(pairs.map(|(re, im)| Complex::new(re, im)).collect())
}

/// The eigenvalues, smallest first. `vectors` gets the eigenvectors, if it is given.
fn symmetric(upper: DMatrixView<'_, f64>, vectors: Option<&mut DMatrix<f64>>) -> Result<Vec<f64>> {
    let size = upper.nrows();
    let mut values = vec![0.0; size];
    let wanted = if vectors.is_some() {
        ComputeEigenvectors::Yes
    } else {
        NO_VECTORS
    };
    let needs = evd::self_adjoint_evd_scratch::<f64>(size, wanted, Par::Seq, Default::default());
    evd::self_adjoint_evd(
        shared(upper).transpose(),
        DiagMut::from_slice_mut(&mut values),
        vectors.map(|vectors| unique(vectors.as_view_mut())),
        Par::Seq,
        MemStack::new(&mut MemBuffer::new(needs)),
        Default::default(),
    )
    .map_err(|_| NO_EIGENVALUES)?;
    Ok(values)
}

pub(crate) fn symmetric_eigenvalues(upper: DMatrixView<'_, f64>) -> Result<Vec<f64>> {
    symmetric(upper, None)
}

pub(crate) fn symmetric_eigen(upper: DMatrixView<'_, f64>) -> Result<(Vec<f64>, DMatrix<f64>)> {
    let mut vectors = DMatrix::zeros(upper.nrows(), upper.nrows());
    Ok((symmetric(upper, Some(&mut vectors))?, vectors))
}
