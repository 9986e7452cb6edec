//! Which of a contest's models make up the final one.

use super::contest::{Contest, Outcome};
use super::portfolio::LAST_VALUE_RIDGE;
use crate::{CellKind, Combine, Config};

/// Errors within this factor of the best may be as good, given the noise of a few held-out forecasts.
const AS_GOOD: f64 = 1.2;
/// A model must beat the last value by this factor, or by the second where a passing trend could flatter it.
const CLEARLY_BETTER: [f64; 2] = [1.05, 1.35];
/// A nonlinear model is joined by two others within this factor, so that their median survives one that strays.
const USEFUL: f64 = 3.0;
const MOST_MEMBERS: usize = 5;

impl Contest<'_> {
    /// Where a nonlinear model forecasts well, the danger is a member that strays; elsewhere it is noise.
    pub(super) fn combine(&self) -> Combine {
        let Outcome { config, error, .. } = &self.outcomes[0];
        let is_nonlinear = config.cell == Some(CellKind::Esn) || config.degree > Some(1);
        if is_nonlinear && *error < 0.25 && !self.encoding.has_trend() { Combine::Median } else { Combine::Mean }
    }

    /// For a mean: the best model; then the best of each other family that is about as good, since held-out rows cannot tell them
    /// apart and their errors differ most; then others that lower the error of the mean.
    pub(super) fn members(&self) -> Vec<usize> {
        let best = &self.outcomes[0];
        let mut members = vec![0];
        if best.misses.is_empty() || best.error < 1e-12 {
            return members;
        }
        let margin = CLEARLY_BETTER[usize::from(self.encoding.has_trend())];
        let is_last_value =
            |outcome: &Outcome| outcome.ridge == LAST_VALUE_RIDGE && outcome.error <= margin * best.error;
        if let Some(last_value) = self.outcomes.iter().position(is_last_value) {
            return vec![last_value];
        }
        let shared = |config: &Config| {
            Config { scaler: Some(config.scaler.unwrap_or_default()), ..config.clone() }.split_shared().0
        };
        let family = |index: usize| {
            let config = &self.outcomes[index].config;
            (config.cell, config.degree > Some(1), config.no_intercept)
        };
        let error_of_mean = |members: &[usize]| {
            let mean = |at: usize| {
                members.iter().map(|&index| self.outcomes[index].misses[at]).sum::<f64>() / members.len() as f64
            };
            self.hold_out.error(&(0..best.misses.len()).map(mean).collect())
        };
        if self.combine() == Combine::Median {
            let is_useful =
                |other: &Outcome| other.error <= USEFUL * best.error && shared(&other.config) == shared(&best.config);
            let useful: Vec<usize> =
                (0..self.outcomes.len()).filter(|&index| is_useful(&self.outcomes[index])).take(MOST_MEMBERS).collect();
            let is_close =
                useful.len() == MOST_MEMBERS && self.outcomes[useful[MOST_MEMBERS - 1]].error <= 1.5 * best.error;
            return useful[..if is_close {
                MOST_MEMBERS
            } else if useful.len() >= 3 {
                3
            } else {
                1
            }]
                .to_vec();
        }
        let is_as_good =
            |other: &Outcome| other.error <= AS_GOOD * best.error && shared(&other.config) == shared(&best.config);
        let rivals = || (1..self.outcomes.len()).filter(|&index| is_as_good(&self.outcomes[index]));
        for rival in rivals() {
            if members.iter().all(|&member| family(member) != family(rival)) {
                members.push(rival);
            }
        }
        for rival in rivals() {
            let with_rival = [&members[..], &[rival]].concat();
            if members.len() < MOST_MEMBERS
                && !members.contains(&rival)
                && error_of_mean(&with_rival) < 0.998 * error_of_mean(&members)
            {
                members = with_rival;
            }
        }
        members
    }
}
