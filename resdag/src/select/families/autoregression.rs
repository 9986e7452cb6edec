//! Linear models of the last rows.

use super::{DataShape, Family, Taps};
use crate::options::Proposal;
use crate::plan::Learn;

/// The numbers of taps. They are spaced by ratio, and reach just past common seasons such as 12,
/// 24, 52 and 168.
const ORDERS: [usize; 14] = [1, 2, 3, 4, 6, 9, 13, 18, 26, 37, 54, 99, 170, 290];
const MOST_FEATURES: usize = 700;
/// With more features than this, learning values and learning increments give almost the same
/// model.
const MOST_FEATURES_FOR_VALUES: usize = 50;

pub(super) struct Autoregressions;

impl Family for Autoregressions {
    fn first_round(&self, data: DataShape) -> Vec<Proposal> {
        let mut proposals = Vec::new();
        for delays in ORDERS {
            let taps = Taps {
                delays,
                stride: 1,
                degree: 1,
            };
            if delays > 1 && !taps.suit(data, MOST_FEATURES) {
                continue;
            }
            proposals.push(taps.proposal().learning(Learn::Increment));
            if delays * data.inputs <= MOST_FEATURES_FOR_VALUES {
                proposals.push(taps.proposal().learning(Learn::Value));
            }
        }
        proposals
    }
}
