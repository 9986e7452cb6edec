//! SIMD kernels, each written once on `pulp` and picked at run time.
//!
//! A batch of `lanes` vectors is stored interleaved: entry `i` of lane `l` is at `i * lanes + l`.
//! Every layout of a cell's weights sums a row in the same order for any number of lanes and
//! threads, so batching changes no bit.
#![allow(unsafe_code)]

mod activation;
mod covariance;
mod dense;
mod diagonals;
mod level;
mod memory;
mod monomials;
mod operator;
mod precompiled;
mod product;
mod smoothers;
mod sparse;
mod strip;
mod tally;
mod team;
mod thin;
mod vector;
#[cfg(target_arch = "x86_64")]
mod windows;

pub(crate) use activation::{Activate, LeakRates};
pub(crate) use covariance::DowndateAndMultiply;
pub use level::SimdLevel;
pub(crate) use level::{Dispatcher, Kernel};
pub(crate) use memory::{Buffer, fetch, untouched_zeros, zeroed};
pub(crate) use monomials::Monomials;
pub(crate) use operator::{Operator, pack, pack_readout};
pub(crate) use precompiled::Precompiled;
pub(crate) use product::{Product, panel};
pub use smoothers::{Smoother, SmootherRuns, run_smoothers};
pub(crate) use tally::{HIGHEST, LOWEST, SUM, THRESHOLDS, TIMES, Tally};
pub use team::Team;
pub(crate) use vector::{Element, Vector};
