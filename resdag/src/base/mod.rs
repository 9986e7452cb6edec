//! What every other module builds on: series, errors, formulas, backends and files that are
//! replaced whole.
//!
//! Series and errors share this module because each needs the other: the error of a forecast that
//! diverged holds the rows before it did.

mod backend;
mod code;
mod error;
pub(crate) mod formula;
mod output_file;
pub(crate) mod runge_kutta;
mod series;

pub(crate) use backend::memory_for_one_of;
pub use backend::{BackendKind, stop_idle_blas_threads};
pub use code::{BatchFn, Code, RowFn, TopologyFn};
pub use error::{Error, Result};
pub use output_file::OutputFile;
pub use series::Series;
pub(crate) use series::label_among;
