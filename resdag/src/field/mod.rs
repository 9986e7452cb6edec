//! Parallel reservoirs for spatially extended systems (Pathak et al. 2018, PRL).
//!
//! A patch's model is an ordinary one whose feedback is the patch and whose drivers are its halo.

mod forecast;
mod layout;
mod node;

pub(crate) use forecast::Forecaster;
pub(crate) use layout::Layout;
pub use layout::{Boundary, Readouts};
pub(crate) use node::Field;
