//! The standard workloads, and the timing that the benchmarks share.

pub mod measure;
pub mod sweep;
pub mod workload;
