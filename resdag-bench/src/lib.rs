//! The benchmarks, which `cargo xtask bench` builds and starts.

mod chart;
pub mod job;
pub mod measure;
pub mod medians;
pub mod peers;
pub mod sweep;
pub mod workload;
