//! SIMD kernels, each written once on `pulp` and picked at run time.
//!
//! A batch of `lanes` vectors is stored interleaved: entry `i` of lane `l` is at `i * lanes + l`. Every layout of a
//! cell's weights sums a row in the same order for any number of lanes and threads, so batching changes no bit.
#![allow(unsafe_code)]

mod activation;
mod dense;
mod diagonals;
mod level;
mod operator;
mod sparse;
mod strip;
mod team;
mod thin;
mod vector;

pub(crate) use activation::{Activate, LeakRates};
pub use level::SimdLevel;
pub(crate) use level::{Dispatcher, Kernel};
pub(crate) use operator::{Operator, Product, pack, pack_readout, panel};
pub use team::Team;
pub(crate) use vector::{Element, Vector};

/// A buffer aligned to cache lines, so that no vector load straddles two.
pub(crate) type Buffer<T> = aligned_vec::AVec<T>;

pub(crate) fn zeroed<T: Element>(len: usize) -> Buffer<T> {
    aligned_vec::avec![T::zeroed(); len]
}
