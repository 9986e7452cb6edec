//! The record of one model that was tried.

use serde::{Deserialize, Serialize};

use super::Config;

/// A model that was tried.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Trial {
    /// The model's options, with its seed and its best penalty.
    pub config: Config,
    /// The model's error on held-out rows, measured as for
    /// [`Candidate::error`](crate::Candidate::error).
    pub error: f64,
    /// Whether it is the final model or one of its members.
    pub is_chosen: bool,
}
