//! What a reservoir and a fitted model are like as dynamical systems.

mod effective_radius;
mod lyapunov;
mod memory;

pub use lyapunov::{LyapunovOptions, kaplan_yorke_dimension};
