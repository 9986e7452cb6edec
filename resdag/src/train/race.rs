//! Finds the best penalty of a grid without judging every one in full.
//!
//! A few forecasts with widely spaced penalties show where the good ones lie. From there, a walk
//! that judges in full goes on until the best penalty has a neighbour on each side.

use std::collections::BTreeMap;

use super::penalty::{Score, best_of};
use crate::base::Result;

/// The decades between the penalties that are sampled first.
const FIRST_SPACING: f64 = 4.0;

/// How much of the held-out examples a penalty is judged on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Extent {
    Sample,
    All,
}

/// Scores some penalties, with `None` for one that the solver cannot be trusted with.
pub(super) type Judge<'a> = dyn FnMut(&[f64], Extent) -> Result<Vec<Option<Score>>> + 'a;

pub(super) struct Race<'a> {
    /// Evenly spaced powers of ten, largest first.
    pub penalties: &'a [f64],
    pub prefers_larger: bool,
    pub judge: &'a mut Judge<'a>,
}

/// The scores so far, by the position of their penalty.
type Scores = BTreeMap<usize, Option<Score>>;

impl Race<'_> {
    /// The full scores of the best penalty and of those around it, largest first. Without a `hint`
    /// of where it lies, a sample finds that out.
    pub(super) fn run(mut self, hint: Option<f64>) -> Result<Vec<Score>> {
        let mut leader = match hint {
            Some(hint) => self.penalties.partition_point(|&own| own > hint),
            None => self.locate()?,
        };
        leader = leader.min(self.penalties.len() - 1);
        let mut scores = Scores::new();
        while self.add(&mut scores, around(leader, 1), Extent::All)? {
            // If none can be trusted, a larger penalty may be.
            leader = self.leader(&scores).unwrap_or(leader.saturating_sub(1));
        }
        Ok(scores.into_values().flatten().collect())
    }

    /// The position of the penalty that does best on the sample, to within one step of the grid.
    fn locate(&mut self) -> Result<usize> {
        let [first, second, ..] = *self.penalties else {
            return Ok(0);
        };
        let mut spacing = (FIRST_SPACING / (first / second).log10()).round() as usize;
        let mut scores = Scores::new();
        let spread = (0..self.penalties.len()).step_by(spacing);
        self.add(&mut scores, spread, Extent::Sample)?;
        loop {
            let leader = self.leader(&scores).unwrap_or(0);
            spacing /= 2;
            if spacing <= 1 {
                return Ok(leader);
            }
            self.add(&mut scores, around(leader, spacing), Extent::Sample)?;
        }
    }

    fn leader(&self, scores: &Scores) -> Option<usize> {
        let trusted = scores.iter();
        let trusted = trusted.filter_map(|(&at, score)| Some((at, score.as_ref()?.error)));
        let (positions, errors): (Vec<usize>, Vec<f64>) = trusted.unzip();
        Some(positions[best_of(&errors, self.prefers_larger)?])
    }

    /// Judges the penalties at those positions that are new, and returns whether there were any.
    fn add(
        &mut self,
        scores: &mut Scores,
        positions: impl Iterator<Item = usize>,
        extent: Extent,
    ) -> Result<bool> {
        let is_new = |at: &usize| *at < self.penalties.len() && !scores.contains_key(at);
        let positions = Vec::from_iter(positions.filter(is_new));
        if positions.is_empty() {
            return Ok(false);
        }
        let penalties = Vec::from_iter(positions.iter().map(|&at| self.penalties[at]));
        scores.extend(positions.into_iter().zip((self.judge)(&penalties, extent)?));
        Ok(true)
    }
}

/// A position, and those at this distance on each side of it.
fn around(position: usize, distance: usize) -> impl Iterator<Item = usize> {
    let before = position.checked_sub(distance);
    before.into_iter().chain([position, position + distance])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::train::PenaltyGrid;

    /// The winner and the number of full judgements, where errors rise on each side of `best` and
    /// no penalty under `least_trusted` can be solved.
    fn race(best: f64, hint: Option<f64>, least_trusted: f64) -> (f64, usize) {
        let penalties = PenaltyGrid::Fine { features: 10 }.penalties();
        let mut judged = 0;
        let mut judge = |penalties: &[f64], extent| {
            judged += penalties.len() * usize::from(extent == Extent::All);
            let score = |&ridge: &f64| {
                (ridge >= least_trusted).then(|| Score {
                    ridge,
                    error: 1.0 + (ridge / best).ln().abs(),
                    misses: Vec::new(),
                    evidence: None,
                })
            };
            Ok(penalties.iter().map(score).collect())
        };
        let race = Race {
            penalties: &penalties,
            prefers_larger: false,
            judge: &mut judge,
        };
        let scores = race.run(hint).unwrap();
        let winner = scores.iter().min_by(|a, b| a.error.total_cmp(&b.error));
        (winner.unwrap().ridge, judged)
    }

    #[test]
    fn the_bottom_of_any_valley_is_found_with_few_full_judgements() {
        for best in (PenaltyGrid::Fine { features: 10 }).penalties() {
            let (winner, judged) = race(best, None, 0.0);
            assert_eq!(winner, best);
            assert!(judged <= 4, "{judged} for {best}");
            for hint in [1e9, 1e-8, 1e-40] {
                assert_eq!(race(best, Some(hint), 0.0).0, best);
            }
        }
    }

    #[test]
    fn the_least_trusted_penalty_wins_if_the_valley_lies_beyond_it() {
        for hint in [None, Some(1.0), Some(1e-20)] {
            assert_eq!(race(1e-16, hint, 1e-7).0, 1e-7);
        }
    }
}
