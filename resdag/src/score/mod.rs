//! How good forecasts are: the metrics, and the held-out rows on which penalties and models are
//! compared.

mod hold_out;
pub mod metrics;
mod typical_error;

pub(crate) use hold_out::{HoldOut, HoldOutRequest, Misses};
