//! The backend conformance suite, on OpenBLAS.

use resdag_blas::engine;

resdag_core::conformance_tests!(engine());
