//! The numerical core of resdag: cells, weights, SIMD kernels, the spectral radius, the ESP index
//! and ridge regression, over the [`Backend`] traits. It does no I/O and contains no backend.
//!
//! Most programs want the `resdag` crate, which picks a backend and builds models from these parts.

mod arrays;
pub mod backend;
pub mod bank;
pub mod cell;
mod choice;
mod engine;
mod error;
pub mod esp;
mod kernels;
mod monitor;
mod parameters;
pub mod random;
mod ranks;
pub mod readout;
mod real;
mod runner;
pub mod spectral;
pub mod sweep;
mod topology;
mod weights;

pub use arrays::{Array, Arrays};
pub use backend::Backend;
pub use cell::{Cell, Step};
pub use engine::{Engine, Stepping};
pub use error::{Error, Result, Warning};
pub use kernels::{SimdLevel, Smoother, SmootherRuns, Team, run_smoothers};
pub use monitor::{Monitor, Pass};
pub use nalgebra;
pub use parameters::{Allowed, Parameter};
pub use parameters::{Parameters, Setting};
pub use ranks::Ranks;
pub use ranks::{Communicator, Portable};
pub use real::Real;
pub use runner::Runner;
pub use topology::{Topology, TopologyKind};
pub use weights::{Pattern, Values, Weights};
