//! The manual's Rust examples, as documentation tests. The tasks themselves are in `main.rs`.

#[cfg(doctest)]
#[doc = concat!(
    include_str!("../../README.md"),
    include_str!("../../docs/library.md"),
    include_str!("../../docs/graphs.md"),
)]
struct Manual;
