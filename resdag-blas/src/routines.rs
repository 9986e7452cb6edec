//! The BLAS and LAPACK routines in use, for both precisions, and their 32-bit sizes.
//!
//! The LAPACK routines are declared here because Fortran passes the length of each string as a
//! hidden last argument, which `lapack-sys` leaves out, and because not every OpenBLAS has LAPACKE.

use std::ffi::c_int;

use cblas_sys::{CBLAS_DIAG, CBLAS_LAYOUT, CBLAS_SIDE, CBLAS_TRANSPOSE, CBLAS_UPLO};
use resdag_core::nalgebra::{Dyn, Matrix, RawStorage, U1};
use resdag_core::{Error, Real, Result};

/// Defines [`Float`], with one function pointer for each routine.
macro_rules! routines {
    (
        cblas { $($blas:ident = $s_blas:ident, $d_blas:ident: fn($($blas_type:ty),+);)+ }
        lapack { $($name:ident = $single:ident, $double:ident: fn $arguments:tt;)+ }
    ) => {
        /// `f32` or `f64`.
        #[allow(missing_docs, clippy::type_complexity)]
        pub trait Float: Real {
            $(const $blas: unsafe extern "C" fn($($blas_type),+);)+
            $(const $name: $single::Pointer<Self>;)+
        }

        impl Float for f32 {
            $(const $blas: unsafe extern "C" fn($($blas_type),+) = cblas_sys::$s_blas;)+
            $(const $name: $single::Pointer<Self> = $single::single::$single;)+
        }

        impl Float for f64 {
            $(const $blas: unsafe extern "C" fn($($blas_type),+) = cblas_sys::$d_blas;)+
            $(const $name: $single::Pointer<Self> = $single::double::$double;)+
        }

        $(mod $single {
            use super::*;

            pub type Pointer<T> = unsafe extern "C" fn $arguments;

            pub mod single {
                use super::*;
                type T = f32;
                unsafe extern "C" { pub fn $single $arguments; }
            }

            pub mod double {
                use super::*;
                type T = f64;
                unsafe extern "C" { pub fn $double $arguments; }
            }
        })+
    };
}

routines! {
    cblas {
        GEMM = cblas_sgemm, cblas_dgemm: fn(
            CBLAS_LAYOUT, CBLAS_TRANSPOSE, CBLAS_TRANSPOSE, c_int, c_int, c_int, Self, *const Self, c_int,
            *const Self, c_int, Self, *mut Self, c_int
        );
        GEMV = cblas_sgemv, cblas_dgemv: fn(
            CBLAS_LAYOUT, CBLAS_TRANSPOSE, c_int, c_int, Self, *const Self, c_int, *const Self, c_int, Self,
            *mut Self, c_int
        );
        SYRK = cblas_ssyrk, cblas_dsyrk: fn(
            CBLAS_LAYOUT, CBLAS_UPLO, CBLAS_TRANSPOSE, c_int, c_int, Self, *const Self, c_int, Self, *mut Self, c_int
        );
        TRSM = cblas_strsm, cblas_dtrsm: fn(
            CBLAS_LAYOUT, CBLAS_SIDE, CBLAS_UPLO, CBLAS_TRANSPOSE, CBLAS_DIAG, c_int, c_int, Self, *const Self,
            c_int, *mut Self, c_int
        );
    }
    lapack {
        POTRF = spotrf_, dpotrf_: fn(uplo: &u8, n: &c_int, a: *mut T, lda: &c_int, info: &mut c_int, uplo_len: usize);
        TPQRT = stpqrt_, dtpqrt_: fn(
            m: &c_int, n: &c_int, l: &c_int, nb: &c_int, a: *mut T, lda: &c_int, b: *mut T, ldb: &c_int, t: *mut T,
            ldt: &c_int, work: *mut T, info: &mut c_int
        );
        GESDD = sgesdd_, dgesdd_: fn(
            jobz: &u8, m: &c_int, n: &c_int, a: *mut T, lda: &c_int, s: *mut T, u: *mut T, ldu: &c_int, vt: *mut T,
            ldvt: &c_int, work: *mut T, lwork: &c_int, iwork: *mut c_int, info: &mut c_int, jobz_len: usize
        );
        GEEV = sgeev_, dgeev_: fn(
            jobvl: &u8, jobvr: &u8, n: &c_int, a: *mut T, lda: &c_int, wr: *mut T, wi: *mut T, vl: *mut T,
            ldvl: &c_int, vr: *mut T, ldvr: &c_int, work: *mut T, lwork: &c_int, info: &mut c_int, jobvl_len: usize,
            jobvr_len: usize
        );
        SYEVD = ssyevd_, dsyevd_: fn(
            jobz: &u8, uplo: &u8, n: &c_int, a: *mut T, lda: &c_int, w: *mut T, work: *mut T, lwork: &c_int,
            iwork: *mut c_int, liwork: &c_int, info: &mut c_int, jobz_len: usize, uplo_len: usize
        );
    }
}

pub(crate) fn count(size: usize) -> Result<c_int> {
    c_int::try_from(size).map_err(|_| {
        Error::invalid(
            "a matrix's size",
            size,
            "OpenBLAS counts in 32 bits; use faer",
        )
    })
}

/// A view's shape and the distance between its columns, as BLAS takes them.
pub(crate) struct Sizes {
    pub rows: c_int,
    pub columns: c_int,
    pub stride: c_int,
}

impl Sizes {
    pub(crate) fn of<T, S: RawStorage<T, Dyn, Dyn, RStride = U1>>(
        matrix: &Matrix<T, Dyn, Dyn, S>,
    ) -> Result<Self> {
        let rows = matrix.nrows();
        let columns = matrix.ncols();
        let stride = matrix.strides().1;
        if columns > 1 && stride < rows {
            return Err(Error::invalid(
                "a view's column stride",
                stride,
                "its columns must not overlap",
            ));
        }
        // BLAS asks for this much even where the stride is never used.
        Ok(Self {
            rows: count(rows)?,
            columns: count(columns)?,
            stride: count(stride.max(rows).max(1))?,
        })
    }

    /// The distance between the entries of a single row or column.
    pub(crate) fn increment(&self) -> c_int {
        if self.columns == 1 { 1 } else { self.stride }
    }
}
