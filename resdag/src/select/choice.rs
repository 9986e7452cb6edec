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
/// A model that filters its start may win with this many times the best error.
const NEAR_TIE: f64 = 1.2;
/// Rows that can be predicted one step ahead with less than this error have little randomness.
const SMOOTH: f64 = 0.1;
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
/// The same for the error of one step, which chaos may turn into this factor on a forecast's.
const EXACT_STEP: f64 = 1e-14;
const AS_GOOD_IN_CHAOS: f64 = 3.0;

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
        if let Some(rank) = self.simplest_exact().or_else(|| self.smoothed_winner()) {
            return vec![rank];
        }
        if best.stands_alone() && self.favours_nonlinear() {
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

    /// Whether to try the costly models of deterministic systems, which cannot be members of an
    /// ensemble: some nonlinear model leads if only by a little, or the rows are smooth.
    pub(super) fn may_follow_a_law(&self) -> bool {
        let Some(leader) = self.outcomes.first() else {
            return false;
        };
        !(self.shape.is_open_loop || self.has_trend || self.constraints.wants_ensemble())
            && (leader.flexibility() == Flexibility::Nonlinear || self.first_error(0) < SMOOTH)
    }

    /// Of the models that were fitted by smoothing and have at most `factor` times the best error,
    /// the one with the most evidence. That tells them apart far better than a few forecasts do.
    pub(super) fn best_smoothed(&self, factor: f64) -> Option<usize> {
        let near =
            (0..self.outcomes.len()).filter(|&rank| self.error(rank) <= factor * self.error(0));
        let with_evidence =
            near.filter_map(|rank| Some((rank, self.outcomes[rank].score.evidence?)));
        Some(with_evidence.max_by(|a, b| a.1.total_cmp(&b.1))?.0)
    }

    /// A model that was fitted by smoothing, if it clearly beats the linear ones, and leads or all
    /// but leads. Noise raises all errors alike, so it need not be far better. Long forecasts
    /// differ by chance, so a better first step decides a near tie.
    pub(super) fn smoothed_winner(&self) -> Option<usize> {
        let rank = self.best_smoothed(NEAR_TIE)?;

        let leads = self.outcomes[0].stands_alone() || self.first_error(rank) < self.first_error(0);
        let mut linear = self.ranked(Flexibility::Linear);
        let beats_linear = linear.all(|other| NEAR_TIE * self.error(rank) <= self.error(other));
        (leads && beats_linear).then_some(rank)
    }

    pub(super) fn first_error(&self, rank: usize) -> f64 {
        self.hold_out.first_error(&self.outcomes[rank].score.misses)
    }

    /// The smallest model that has the law of a map exactly. Chaos amplifies its rounding, so the
    /// errors of long forecasts do not show that, and a larger model would add false dimensions.
    fn simplest_exact(&self) -> Option<usize> {
        let exact = (0..self.outcomes.len()).filter(|&rank| self.first_error(rank) < EXACT_STEP);
        let good = exact.filter(|&rank| self.error(rank) <= AS_GOOD_IN_CHAOS * self.error(0));
        good.min_by_key(|&rank| self.outcomes[rank].plan.first_graph().features())
    }

    /// Whether a model has at most `factor` times the best error.
    pub(super) fn is_within(&self, factor: f64, outcome: &Outcome) -> bool {
        outcome.score.error <= factor * self.error(0)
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
            && !self.outcomes[rank].stands_alone()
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

        if self.outcomes[leader].stands_alone() {
            return vec![leader];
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
