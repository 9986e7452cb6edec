//! nalgebra views as faer views, without copying. Neither library offers a safe way for strided
//! views.
#![allow(unsafe_code)]

use faer::{MatMut, MatRef};
use resdag_core::Real;
use resdag_core::backend::{Operand, Svd};
use resdag_core::nalgebra::{DMatrixView, DMatrixViewMut};

/// `f32` or `f64`.
pub trait Float: Real + faer::traits::RealField {
    /// Calls `compute` on the matrix in double precision, which for `f64` takes no copy.
    fn in_f64<R>(matrix: DMatrixView<'_, Self>, compute: fn(DMatrixView<'_, f64>) -> R) -> R;

    /// A decomposition in this precision, which for `f64` takes no copy.
    fn narrow_svd(svd: Svd<f64>) -> Svd<Self>;
}

impl Float for f32 {
    fn in_f64<R>(matrix: DMatrixView<'_, f32>, compute: fn(DMatrixView<'_, f64>) -> R) -> R {
        compute(matrix.map(f64::from).as_view())
    }

    fn narrow_svd(svd: Svd<f64>) -> Svd<f32> {
        Svd {
            u: svd.u.map(f32::narrow),
            values: svd.values.into_iter().map(f32::narrow).collect(),
            v: svd.v.map(f32::narrow),
        }
    }
}

impl Float for f64 {
    fn in_f64<R>(matrix: DMatrixView<'_, f64>, compute: fn(DMatrixView<'_, f64>) -> R) -> R {
        compute(matrix)
    }

    fn narrow_svd(svd: Svd<f64>) -> Svd<f64> {
        svd
    }
}

pub(crate) fn shared<T: Float>(view: DMatrixView<'_, T>) -> MatRef<'_, T> {
    // SAFETY: the pointer, shape and stride are those of a view that is borrowed for as long.
    unsafe {
        MatRef::from_raw_parts(
            view.as_ptr(),
            view.nrows(),
            view.ncols(),
            1,
            view.strides().1 as isize,
        )
    }
}

pub(crate) fn unique<T: Float>(mut view: DMatrixViewMut<'_, T>) -> MatMut<'_, T> {
    // SAFETY: as in `shared`, and the exclusive view is consumed.
    unsafe {
        MatMut::from_raw_parts_mut(
            view.as_mut_ptr(),
            view.nrows(),
            view.ncols(),
            1,
            view.strides().1 as isize,
        )
    }
}

pub(crate) fn operand<T: Float>(operand: Operand<'_, T>) -> MatRef<'_, T> {
    match operand {
        Operand::Plain(view) => shared(view),
        Operand::Transposed(view) => shared(view).transpose(),
    }
}
