//! The forecasts that learn nothing.

use super::{DataShape, Family};
use crate::options::{BaselineKind, Proposal, ProposedCell};

pub(super) struct Baselines;

impl Family for Baselines {
    fn first_round(&self, data: DataShape) -> Vec<Proposal> {
        // An open-loop model never sees its targets, so it has no last value to repeat.
        if data.is_open_loop {
            return Vec::new();
        }
        vec![Proposal::of(ProposedCell::Baseline(
            BaselineKind::LastValue,
        ))]
    }
}
