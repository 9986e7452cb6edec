//! A direct model, which is a graph of one node.

use super::{DRIVER, FEEDBACK, NodeKind, NodeSpec};
use crate::base::{Error, Result};

/// A direct model before it is fitted.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct DirectPlan {
    /// The periods of the seasons, unless the fit is to find them.
    pub seasons: Option<Vec<usize>>,
    pub keeps_sign: bool,
}

/// A fitted direct model, but for its arrays.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Direct {
    /// The periods of the seasons, shortest first.
    pub seasons: Vec<usize>,
    /// Whether a column that has not been negative is forecast to stay so.
    pub keeps_sign: bool,
    /// The rows that the shared readout reads. It is 0 in a model without one.
    pub taps: usize,
    /// In a model of a collection, the horizon of the backtests that settle each series' own
    /// shares.
    pub own_horizon: Option<usize>,
}

impl Direct {
    pub(crate) const NAME: &str = "direct";
    pub(crate) const MOST_SEASONS: usize = 6;
    pub(crate) const LONGEST_SEASON: usize = 20_000;
    pub(crate) const MOST_TAPS: usize = 512;

    /// The rows of history that a forecast reads.
    pub(crate) fn window(&self) -> usize {
        const LEAST_ROWS: usize = 1_024;
        const CYCLES: usize = 6;
        LEAST_ROWS.max(CYCLES * self.seasons.last().unwrap_or(&0))
    }

    pub(crate) fn check_seasons(seasons: &[usize]) -> Result<()> {
        let is_period = |period: &usize| (2..=Self::LONGEST_SEASON).contains(period);
        if seasons.len() > Self::MOST_SEASONS
            || !seasons.iter().all(is_period)
            || !seasons.is_sorted()
        {
            let cure = format!(
                "use up to {} periods of 2 to {} rows, or 1 alone for none",
                Self::MOST_SEASONS,
                Self::LONGEST_SEASON
            );
            return Err(Error::invalid("season", format_args!("{seasons:?}"), cure));
        }
        Ok(())
    }

    pub(crate) fn validate(&self) -> Result<()> {
        Self::check_seasons(&self.seasons)?;
        resdag_core::Error::check_positive("own_horizon", self.own_horizon.unwrap_or(1))?;
        if self.taps > Self::MOST_TAPS {
            let cure = format!("use at most {}", Self::MOST_TAPS);
            return Err(Error::invalid("the readout's taps", self.taps, cure));
        }
        Ok(())
    }

    pub(crate) fn into_node(self) -> NodeSpec {
        NodeSpec::new(Self::NAME, &[FEEDBACK, DRIVER], NodeKind::Direct(self))
    }
}
