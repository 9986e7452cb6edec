//! Linear models of the last rows.

use super::{Contest, DataShape, Family, MOST_FIRST_FEATURES, Nominee, Taps};
use crate::options::Proposal;
use crate::plan::Learn;
use crate::select::outcome::Flexibility;

/// The numbers of taps. They are spaced by ratio, and reach just past common seasons such as 12,
/// 24, 52 and 168.
const ORDERS: [usize; 14] = [1, 2, 3, 4, 6, 9, 13, 18, 26, 37, 54, 99, 170, 290];
const MOST_FEATURES: usize = 700;
/// With more features than this, learning values and learning increments give almost the same
/// model.
const MOST_FEATURES_FOR_VALUES: usize = 50;

/// More taps cannot make up for an error this many times the best.
const HOPELESS: f64 = 3.0;

pub(super) struct Autoregressions;

/// The models of up to this many features. One tap is always among them.
fn up_to(most_features: usize, data: DataShape) -> Vec<Proposal> {
    let mut proposals = Vec::new();
    for delays in ORDERS {
        let taps = Taps {
            delays,
            stride: 1,
            degree: 1,
        };
        if delays > 1 && !taps.suit(data, most_features) {
            continue;
        }
        proposals.push(taps.proposal().learning(Learn::Increment));
        if delays * data.inputs <= MOST_FEATURES_FOR_VALUES {
            proposals.push(taps.proposal().learning(Learn::Value));
        }
    }
    proposals
}

impl Family for Autoregressions {
    fn first_round(&self, data: DataShape) -> Vec<Proposal> {
        up_to(MOST_FIRST_FEATURES, data)
    }

    fn second_round(&self, contest: &Contest<'_>) -> Vec<Nominee> {
        let mut outcomes = contest.outcomes.iter();
        let best = outcomes.find(|own| own.flexibility() == Flexibility::Linear);
        let Some(best) = best.filter(|own| contest.is_within(HOPELESS, own)) else {
            return Vec::new();
        };
        let longer = up_to(MOST_FEATURES, contest.shape).into_iter();
        longer.map(|own| best.nominate(own)).collect()
    }
}
