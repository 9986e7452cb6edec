//! The workspace's own tooling, as a library so that it can be tested.

pub mod cross_validate;
