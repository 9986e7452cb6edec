//! The workspace's own tooling, as a library so that it can be tested.

pub mod cross_validate;

/// Runs the manual's Rust examples with the documentation tests.
#[cfg(doctest)]
#[doc = concat!(include_str!("../../README.md"), include_str!("../../docs/library.md"), include_str!("../../docs/graphs.md"))]
struct Manual;
