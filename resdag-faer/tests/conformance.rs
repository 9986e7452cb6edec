//! The backend conformance suite, on faer.

use resdag_faer::engine;

resdag_core::conformance_tests!(engine());
