//! The factorisations.

use std::ffi::c_int;
use std::ptr::null_mut;

use resdag_core::backend::{Svd, check};
use resdag_core::nalgebra::{Complex, DMatrix, DMatrixView, DMatrixViewMut};
use resdag_core::{Error, Result};

use crate::library;
use crate::routines::{Float, Sizes, count};

const QR_BLOCK: usize = 16;

/// Calls `routine(work, length, info)` once to learn the workspace it wants, and once with it.
fn with_workspace<T: Float>(
    method: &'static str,
    mut routine: impl FnMut(*mut T, &c_int, &mut c_int),
) -> Result<()> {
    let _turn = library::enter();
    let mut wanted = T::zero();
    let mut info = 0;
    routine(&raw mut wanted, &-1, &mut info);
    // The size comes back as a float, which may have been rounded down.
    let mut work = vec![T::zero(); (wanted.widen() * (1.0 + 2.0 * T::PRECISION)) as usize + 1];
    routine(work.as_mut_ptr(), &count(work.len())?, &mut info);
    if info == 0 {
        Ok(())
    } else {
        Err(Error::NoConvergence { method })
    }
}

pub(crate) fn cholesky<T: Float>(mut matrix: DMatrixViewMut<'_, T>) -> Result<()> {
    check::finite_upper(matrix.as_view())?;
    let a = Sizes::of(&matrix)?;
    let mut info = 0;
    let _turn = library::enter();
    // SAFETY: the matrix is square, with these sizes.
    unsafe { T::POTRF(&b'U', &a.rows, matrix.as_mut_ptr(), &a.stride, &mut info, 1) };
    if info == 0 {
        Ok(())
    } else {
        Err(Error::NotPositiveDefinite)
    }
}

pub(crate) fn qr_update<T: Float>(
    mut upper: DMatrixViewMut<'_, T>,
    mut rows: DMatrixViewMut<'_, T>,
) -> Result<()> {
    check::update(upper.shape(), rows.shape())?;
    if rows.is_empty() {
        return Ok(());
    }
    let a = Sizes::of(&upper)?;
    let b = Sizes::of(&rows)?;
    let mut info = 0;
    let block = QR_BLOCK.min(upper.ncols());
    let [mut factors, mut work] = [(); 2].map(|()| vec![T::zero(); block * upper.ncols()]);
    let block = count(block)?;
    let upper = upper.as_mut_ptr();
    let rows = rows.as_mut_ptr();
    let _turn = library::enter();
    // SAFETY: the shapes fit, and both work arrays hold block × columns values.
    unsafe {
        let factors = factors.as_mut_ptr();
        let work = work.as_mut_ptr();
        T::TPQRT(
            &b.rows, &a.rows, &0, &block, upper, &a.stride, rows, &b.stride, factors, &block, work,
            &mut info,
        );
    }
    if info == 0 {
        Ok(())
    } else {
        Err(Error::NoConvergence {
            method: "QR factorisation",
        })
    }
}

pub(crate) fn svd<T: Float>(matrix: DMatrixView<'_, T>) -> Result<Svd<T>> {
    check::finite(matrix)?;
    let mut copy = matrix.into_owned();
    let rank = matrix.nrows().min(matrix.ncols());
    let mut u = DMatrix::zeros(matrix.nrows(), rank);
    let mut vt = DMatrix::zeros(rank, matrix.ncols());
    let mut values = vec![T::zero(); rank];
    let mut integers = vec![0; 8 * rank];
    let a = Sizes::of(&copy)?;
    let ldu = Sizes::of(&u)?.stride;
    let ldvt = Sizes::of(&vt)?.stride;
    // LAPACK adds up its workspace in 32 bits too.
    count(rank.saturating_mul(4 * rank + 7))?;
    if rank > 0 {
        with_workspace(
            "singular value decomposition",
            // SAFETY: the arrays have the sizes that the thin decomposition needs.
            |work, length, info| unsafe {
                let copy = copy.as_mut_ptr();
                let s = values.as_mut_ptr();
                let iwork = integers.as_mut_ptr();
                let u = u.as_mut_ptr();
                let vt = vt.as_mut_ptr();
                T::GESDD(
                    &b'S', &a.rows, &a.columns, copy, &a.stride, s, u, &ldu, vt, &ldvt, work,
                    length, iwork, info, 1,
                );
            },
        )?;
    }
    Ok(Svd {
        u,
        values,
        v: vt.transpose(),
    })
}

pub(crate) fn eigenvalues<T: Float>(matrix: DMatrixView<'_, T>) -> Result<Vec<Complex<T>>> {
    check::square(matrix.shape())?;
    check::finite(matrix)?;
    let mut copy = matrix.into_owned();
    let a = Sizes::of(&copy)?;
    let [mut real, mut imaginary] = [(); 2].map(|()| vec![T::zero(); matrix.nrows()]);
    // SAFETY: the matrix is square, both outputs have its size, and no vectors are asked for.
    with_workspace("eigenvalue iteration", |work, length, info| unsafe {
        let copy = copy.as_mut_ptr();
        let re = real.as_mut_ptr();
        let im = imaginary.as_mut_ptr();
        let none = null_mut();
        T::GEEV(
            &b'N', &b'N', &a.rows, copy, &a.stride, re, im, none, &1, none, &1, work, length, info,
            1, 1,
        );
    })?;
    Ok(real
        .into_iter()
        .zip(imaginary)
        .map(|(re, im)| Complex::new(re, im))
        .collect())
}

/// The eigenvalues, smallest first, and a matrix that holds the eigenvectors if they are wanted.
pub(crate) fn symmetric_eigen<T: Float>(
    matrix: DMatrixView<'_, T>,
    wants_vectors: bool,
) -> Result<(Vec<T>, DMatrix<T>)> {
    check::finite_upper(matrix)?;
    let mut copy = matrix.into_owned();
    let mut values = vec![T::zero(); matrix.nrows()];
    let a = Sizes::of(&copy)?;
    let size = matrix.nrows();
    let mut integers = vec![0; 3 + 5 * size];
    let integer_count = count(integers.len())?;
    if wants_vectors {
        // LAPACK adds up its workspace in 32 bits too.
        count(size.saturating_mul(2 * size + 7))?;
    }
    // SAFETY: the matrix is square, and the output and the integers have the sizes that it needs.
    with_workspace("eigenvalue iteration", |work, length, info| unsafe {
        T::SYEVD(
            if wants_vectors { &b'V' } else { &b'N' },
            &b'U',
            &a.rows,
            copy.as_mut_ptr(),
            &a.stride,
            values.as_mut_ptr(),
            work,
            length,
            integers.as_mut_ptr(),
            &integer_count,
            info,
            1,
            1,
        );
    })?;
    Ok((values, copy))
}
