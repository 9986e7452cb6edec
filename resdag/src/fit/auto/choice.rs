//! Which of a contest's models make up the final one.
//!
//! Among many flexible models, one will suit the held-out rows by chance. So linear models are the standard, which
//! the others may join, and replace only by being far better.

use super::contest::Contest;
use crate::{CellKind, Config, Learn};

/// Nonlinear models replace the linear ones if their error is at most this share.
const FAR_BETTER: f64 = 0.5;
/// They also do if they stay valid this many times as long, and for at least this many steps.
const FAR_LONGER: f64 = 1.6;
const LEAST_VALID_STEPS: f64 = 5.0;
/// Errors within this factor may be as good, given the noise of a few held-out forecasts.
const AS_GOOD: f64 = 1.1;
/// A nonlinear model's errors differ from the linear ones', so it helps them even if it is this much worse.
const HELPFUL: f64 = 1.2;
/// On a trend it has to extrapolate, and must be this much better.
const HELPFUL_ON_A_TREND: f64 = 0.8;
/// A passing trend flatters models with a drift, so the last value stands alone if it is within this factor.
const NO_BETTER_THAN_LAST: f64 = 1.05;
const LINEAR_MEMBERS: usize = 3;
/// The sizes of a median, each with the factor of the best error that its members must be within.
const MEDIANS: [(usize, f64); 2] = [(5, 1.5), (3, 3.0)];
/// Below this, errors are rounding.
const EXACT: f64 = 1e-12;

/// The models that differ in kind, and so in how they go wrong.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Family {
    LastValue,
    Linear,
    Nonlinear,
}

impl Family {
    pub(super) fn of(config: &Config) -> Self {
        match (config.cell, config.degree) {
            _ if config.is_last_value() => Self::LastValue,
            (Some(CellKind::Ngrc), Some(1)) => Self::Linear,
            _ => Self::Nonlinear,
        }
    }
}

impl Contest<'_> {
    /// The positions among the outcomes of the models whose median is the forecast, best first.
    pub(super) fn choice(&self) -> Vec<usize> {
        let best = &self.outcomes[0];
        if best.misses.is_empty() || best.error < EXACT {
            return vec![0];
        }
        match self.ranked(Family::Linear).next() {
            Some(linear) if !self.is_outclassed(linear) => self.around(linear),
            _ if best.config.is_last_value() => vec![0],
            _ => self.best_few(),
        }
    }

    /// Whether the best model of all is nonlinear, and far better than this one or valid for far longer.
    pub(super) fn is_outclassed(&self, linear: usize) -> bool {
        let (best, linear) = (&self.outcomes[0], &self.outcomes[linear]);
        let [steps, linear_steps] =
            [best, linear].map(|outcome| self.hold_out.valid_steps(&outcome.misses));
        let lasts_longer =
            steps >= LEAST_VALID_STEPS.max(FAR_LONGER * linear_steps) && !self.encoding.has_trend();
        Family::of(&best.config) == Family::Nonlinear
            && (best.error <= FAR_BETTER * linear.error || lasts_longer)
    }

    /// The models of a family, best first. A penalty pulls one that learns values back to the mean, which a trend has
    /// left for good.
    pub(super) fn ranked(&self, family: Family) -> impl Iterator<Item = usize> {
        let learns_increments =
            |index: usize| self.outcomes[index].config.learn == Some(Learn::Increment);
        let needs_increments =
            self.encoding.has_trend() && (0..self.outcomes.len()).any(learns_increments);
        let is_of_family = move |&index: &usize| Family::of(&self.outcomes[index].config) == family;
        (0..self.outcomes.len())
            .filter(is_of_family)
            .filter(move |&index| !needs_increments || learns_increments(index))
    }

    /// Whether a model can be in one ensemble with `leader`, and has at most `factor` times its error.
    fn joins(&self, index: usize, leader: usize, factor: f64) -> bool {
        let shared = |index: usize| {
            let config = &self.outcomes[index].config;
            Config {
                scaler: Some(config.scaler.unwrap_or_default()),
                ..config.clone()
            }
            .split_shared()
            .0
        };
        self.outcomes[index].error <= factor * self.outcomes[leader].error
            && shared(index) == shared(leader)
    }

    /// The best model and its runners-up, whose median survives one that strays.
    fn best_few(&self) -> Vec<usize> {
        let of_size = |(size, factor): (usize, f64)| {
            let members = (0..self.outcomes.len())
                .filter(|&index| self.joins(index, 0, factor))
                .take(size);
            Some(Vec::from_iter(members)).filter(|members| members.len() == size)
        };
        MEDIANS
            .into_iter()
            .find_map(of_size)
            .unwrap_or_else(|| vec![0])
    }

    /// The best linear models of different orders, and nonlinear ones that help. Those are too few to take the
    /// median outside the linear forecasts.
    fn around(&self, leader: usize) -> Vec<usize> {
        let (has_trend, least) = (self.encoding.has_trend(), self.outcomes[leader].error);
        let last_value = self.ranked(Family::LastValue).next();
        let factor = if has_trend {
            NO_BETTER_THAN_LAST
        } else {
            1.0 / AS_GOOD
        };
        if let Some(last_value) =
            last_value.filter(|&index| self.outcomes[index].error <= factor * least)
        {
            return vec![last_value];
        }

        let mut members: Vec<usize> = Vec::new();
        for index in self
            .ranked(Family::Linear)
            .filter(|&index| self.joins(index, leader, AS_GOOD))
        {
            let delays = |index: usize| self.outcomes[index].config.delays;
            if members.len() < LINEAR_MEMBERS
                && members
                    .iter()
                    .all(|&member| delays(member) != delays(index))
            {
                members.push(index);
            }
        }
        let helps = |&index: &usize| {
            let is_random_walk =
                last_value.is_some_and(|last_value| self.joins(last_value, index, AS_GOOD));
            !is_random_walk
                && self.joins(
                    index,
                    leader,
                    if has_trend {
                        HELPFUL_ON_A_TREND
                    } else {
                        HELPFUL
                    },
                )
        };
        members.extend(
            self.ranked(Family::Nonlinear)
                .filter(helps)
                .take(members.len() - 1),
        );
        members.sort_unstable();
        members
    }
}
