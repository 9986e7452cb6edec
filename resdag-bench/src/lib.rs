//! The benchmarks and the cross-validation of the backends, which `cargo xtask` builds and starts.

pub mod cross_validate;
pub mod job;
pub mod measure;
pub mod medians;
pub mod peers;
pub mod sweep;
pub mod workload;
