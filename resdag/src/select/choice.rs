//! Which of a contest's models make up the final one.
//!
//! Among many flexible models, one will suit the held-out rows by chance. So linear models are the
//! standard, which the others may join, and replace only by being far better. Models are known here
//! by their rank, from 0.

use super::contest::Contest;
use super::outcome::{Flexibility, Outcome, taps_of};
use crate::score::Misses;

/// Nonlinear models replace the linear ones if their error is at most this share of the linear
/// ones'.
const FAR_BETTER: f64 = 0.5;
/// Nonlinear models also replace the linear ones if they stay valid this many times as long.
const FAR_LONGER: f64 = 1.6;
/// Staying valid for fewer steps than this is no sign of having learnt anything.
const LEAST_VALID_STEPS: f64 = 5.0;
/// Errors within this factor may be as good, given the noise of a few held-out forecasts.
const AS_GOOD: f64 = 1.1;
/// A nonlinear model's errors differ from the linear ones', so it helps them even with this many
/// times their error.
const HELPFUL: f64 = 1.2;
/// On a trend a nonlinear model has to extrapolate, and helps only with at most this share of the
/// linear ones' error.
const HELPFUL_ON_A_TREND: f64 = 0.8;
/// A passing trend flatters models with a drift, so there a baseline stands alone if it is within
/// this factor of them.
const NO_BETTER_THAN_BASELINE: f64 = 1.05;
const MOST_LINEAR_MEMBERS: usize = 3;
/// The medians to try, in this order.
const MEDIANS: [Median; 2] = [
    Median {
        members: 5,
        within: 1.5,
    },
    Median {
        members: 3,
        within: 3.0,
    },
];
/// A model with less than this error is exact but for rounding, and needs no help.
const EXACT: f64 = 1e-12;

/// An ensemble of the best few models.
struct Median {
    members: usize,
    /// Every member must have at most this many times the best error.
    within: f64,
}

impl Contest<'_> {
    /// The ranks of the models whose median is the forecast, best first.
    pub(super) fn choice(&self) -> Vec<usize> {
        let best = &self.outcomes[0];
        if self.shape.is_open_loop || best.score.error < EXACT {
            return vec![0];
        }
        match self.ranked(Flexibility::Linear).next() {
            Some(linear) if !self.is_outclassed(linear) => self.around_linear(linear),
            _ if best.flexibility() == Flexibility::Baseline => vec![0],
            _ => self.best_few(),
        }
    }

    /// Whether nonlinear models are ahead by enough to be worth more work.
    pub(super) fn favours_nonlinear(&self) -> bool {
        self.ranked(Flexibility::Linear)
            .next()
            .is_none_or(|linear| self.is_outclassed(linear))
    }

    fn error(&self, rank: usize) -> f64 {
        self.outcomes[rank].score.error
    }

    /// Whether the best model of all is nonlinear, and far better than this linear one or valid for
    /// far longer.
    fn is_outclassed(&self, linear: usize) -> bool {
        let is_far_better = self.error(0) <= FAR_BETTER * self.error(linear);
        self.outcomes[0].flexibility() == Flexibility::Nonlinear && is_far_better
            || self.outlasts(&self.outcomes[linear].score.misses)
    }

    /// Whether the best model of all is nonlinear, and valid for far longer than forecasts with
    /// these misses.
    pub(super) fn outlasts(&self, misses: &Misses) -> bool {
        let best = &self.outcomes[0];
        let needed = LEAST_VALID_STEPS.max(FAR_LONGER * self.hold_out.valid_steps(misses));
        best.flexibility() == Flexibility::Nonlinear
            && !self.has_trend
            && self.hold_out.valid_steps(&best.score.misses) >= needed
    }

    /// The ranks of the models of one flexibility. On a trend, only those that learn increments
    /// count if there are any, since a penalty pulls the others back to a mean that the trend has
    /// left for good.
    fn ranked(&self, flexibility: Flexibility) -> impl Iterator<Item = usize> {
        let fits_increments = |outcome: &Outcome| {
            outcome.flexibility() != Flexibility::Baseline && outcome.learns_increments()
        };
        let needs_increments = self.has_trend && self.outcomes.iter().any(fits_increments);
        (0..self.outcomes.len()).filter(move |&rank| {
            let outcome = &self.outcomes[rank];
            outcome.flexibility() == flexibility
                && (outcome.learns_increments() || !needs_increments)
        })
    }

    /// Whether a model has at most `factor` times the leader's error, and reads the data alike, as
    /// members must.
    fn joins(&self, rank: usize, leader: usize, factor: f64) -> bool {
        let [plan, leaders_plan] = [rank, leader].map(|rank| &self.outcomes[rank].plan);
        self.error(rank) <= factor * self.error(leader)
            && plan.data == leaders_plan.data
            && plan.precision == leaders_plan.precision
    }

    /// The best model and its runners-up, whose median survives one that strays.
    fn best_few(&self) -> Vec<usize> {
        for median in MEDIANS {
            let near = (0..self.outcomes.len()).filter(|&rank| self.joins(rank, 0, median.within));
            let members = Vec::from_iter(near.take(median.members));
            if members.len() == median.members {
                return members;
            }
        }
        vec![0]
    }

    /// The best linear models of different orders, and nonlinear ones that help. Those are too few
    /// to take the median outside the linear forecasts.
    fn around_linear(&self, leader: usize) -> Vec<usize> {
        let baseline = self.ranked(Flexibility::Baseline).next();
        let allowed = if self.has_trend {
            NO_BETTER_THAN_BASELINE
        } else {
            1.0 / AS_GOOD
        };
        if let Some(baseline) =
            baseline.filter(|&rank| self.error(rank) <= allowed * self.error(leader))
        {
            return vec![baseline];
        }

        let order_of = |rank: usize| taps_of(&self.outcomes[rank].plan).map(|taps| taps.delays);
        let mut members: Vec<usize> = Vec::new();
        for rank in self
            .ranked(Flexibility::Linear)
            .filter(|&rank| self.joins(rank, leader, AS_GOOD))
        {
            let is_new_order = members
                .iter()
                .all(|&member| order_of(member) != order_of(rank));
            if members.len() < MOST_LINEAR_MEMBERS && is_new_order {
                members.push(rank);
            }
        }
        let helpful = if self.has_trend {
            HELPFUL_ON_A_TREND
        } else {
            HELPFUL
        };
        let helps = |&rank: &usize| {
            let is_no_better_than_baseline =
                baseline.is_some_and(|baseline| self.joins(baseline, rank, AS_GOOD));
            !is_no_better_than_baseline && self.joins(rank, leader, helpful)
        };
        members.extend(
            self.ranked(Flexibility::Nonlinear)
                .filter(helps)
                .take(members.len() - 1),
        );
        members.sort_unstable();
        members
    }
}
