//! NG-RCs of degree 2 and more, which learn clean, smooth systems almost exactly.

use super::{Contest, DataShape, Family, MOST_FIRST_FEATURES, Nominee, Taps};
use crate::data::ScalerKind;
use crate::options::Proposal;
use crate::plan::Learn;
use crate::select::outcome::Flexibility;

const MOST_FEATURES: usize = 500;
const HIGHEST_DEGREE: usize = 12;
/// Higher powers than this stay of one size only if the data is scaled onto −1 to 1.
const HIGHEST_STANDARDISED_DEGREE: usize = 3;

pub(super) struct Polynomials;

/// The delays and the stride of each embedding. With few columns, the taps have to stand in for
/// what is not observed.
fn embeddings(inputs: usize) -> &'static [(usize, usize)] {
    match inputs {
        1 => &[(1, 1), (2, 1), (3, 1), (4, 2), (5, 4), (7, 2)],
        _ => &[(1, 1), (2, 1)],
    }
}

/// The degrees to try, up to the highest that the data can afford. A single tap is cheap, and gets
/// more of them.
fn degrees(delays: usize, highest: usize) -> Vec<usize> {
    let mut degrees = if delays == 1 {
        vec![2, 3, highest * 3 / 4, highest]
    } else {
        vec![2, highest]
    };
    degrees.retain(|degree| (2..=highest).contains(degree));
    degrees.sort_unstable();
    degrees.dedup();
    degrees
}

/// The models of up to this many features.
fn up_to(most_features: usize, data: DataShape) -> Vec<Proposal> {
    let mut proposals = Vec::new();
    for &(delays, stride) in embeddings(data.inputs) {
        let taps = |degree| Taps {
            delays,
            stride,
            degree,
        };
        let Some(highest) =
            (2..=HIGHEST_DEGREE).rfind(|&degree| taps(degree).suit(data, MOST_FEATURES))
        else {
            continue;
        };
        for degree in degrees(delays, highest) {
            let scaler = (degree > HIGHEST_STANDARDISED_DEGREE).then_some(ScalerKind::Minmax);
            let proposal = Proposal {
                scaler,
                ..taps(degree).proposal().learning(Learn::Increment)
            };
            if degree == 2 || taps(degree).suit(data, most_features) {
                proposals.push(proposal);
            }
        }
    }
    proposals
}

impl Family for Polynomials {
    fn first_round(&self, data: DataShape) -> Vec<Proposal> {
        up_to(MOST_FIRST_FEATURES, data)
    }

    /// High degrees can gain any factor, but only where the rows follow a law.
    fn second_round(&self, contest: &Contest<'_>) -> Vec<Nominee> {
        let Some(best) = contest.outcomes.first() else {
            return Vec::new();
        };
        if best.flexibility() != Flexibility::Nonlinear && !contest.may_follow_a_law() {
            return Vec::new();
        }
        let higher = up_to(MOST_FEATURES, contest.shape).into_iter();
        let nominate = |own| Nominee {
            likely_ridge: None,
            ..best.nominate(own)
        };
        higher.map(nominate).collect()
    }
}
