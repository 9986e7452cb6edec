//! How good forecasts are: the metrics, and the held-out rows on which penalties and models are
//! compared.

mod calibration;
mod climate;
mod held_steps;
mod hold_out;
pub mod metrics;
mod own_metric;
mod roughness;
mod typical_error;

pub(crate) use calibration::{Calibration, HeldOutScores, softmax};
pub(crate) use climate::{has_a_climate, keeps_climate};
pub(crate) use hold_out::{HoldOut, HoldOutRequest, Misses};
pub use own_metric::Metric;
