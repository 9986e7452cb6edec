//! Models of the present row alone, fitted by smoothing, for a system that is seen through noise.

use super::{Contest, DataShape, Family, LEAST_ROWS_PER_UNIT, Taps};
use crate::base::Result;
use crate::data::ScalerKind;
use crate::options::{Learning, Proposal, ProposedCell, ProposedUnits, rounded};
use crate::plan::Learn;
use crate::select::outcome::taps_of;

/// With a smaller error in one step, in standard deviations, the rows are as good as clean.
const LEAST_NOISE: f64 = 1e-4;
/// The weights of all the outputs together, at first and for a model that is within this factor of
/// the best.
const USUAL_WEIGHTS: usize = 320;
const MOST_WEIGHTS: usize = 540;
const PROMISING: f64 = 1.5;
/// The sizes of the units' summed inputs, at first and for the larger models.
const USUAL_SCALING: f64 = 2.0;
const OTHER_SCALINGS: [f64; 2] = [1.2, 3.0];
const HIGHEST_DEGREE: usize = 6;
/// A column that is seen alone needs taps for what is not.
const TAPS_OF_ONE_COLUMN: usize = 3;

pub(super) struct Smoothed;

impl Family for Smoothed {
    fn refine(&self, contest: &mut Contest<'_>) -> Result<()> {
        let Some(best) = contest.outcomes.first() else {
            return Ok(());
        };
        if !contest.may_follow_a_law() || contest.first_error(0) < LEAST_NOISE {
            return Ok(());
        }
        let candidates = Candidates {
            data: contest.shape,
            outputs: contest.constraints.data.columns.feedback.len(),
            driver_lead: best.proposal.and_then(|own| own.driver_lead),
        };
        let first = [
            candidates.polynomial(USUAL_WEIGHTS, None),
            candidates.polynomial(USUAL_WEIGHTS, Some(ScalerKind::Minmax)),
            candidates.units(USUAL_WEIGHTS, USUAL_SCALING),
        ];
        contest.try_proposals(first.into_iter().flatten())?;

        let Some(rank) = contest.best_smoothed(PROMISING) else {
            return Ok(());
        };
        let larger = match taps_of(&contest.outcomes[rank].plan) {
            Some(_) => vec![candidates.polynomial(
                MOST_WEIGHTS,
                contest.outcomes[rank].proposal.and_then(|own| own.scaler),
            )],
            None => {
                Vec::from(OTHER_SCALINGS.map(|scaling| candidates.units(MOST_WEIGHTS, scaling)))
            }
        };
        contest.try_proposals(larger.into_iter().flatten())
    }
}

struct Candidates {
    data: DataShape,
    outputs: usize,
    driver_lead: Option<usize>,
}

impl Candidates {
    fn smoothed(&self, proposal: Proposal) -> Proposal {
        Proposal {
            learning: Some(Learning::Smoothing),
            driver_lead: self.driver_lead,
            ..proposal.learning(Learn::Increment)
        }
    }

    fn delays(&self) -> usize {
        if self.outputs == 1 {
            TAPS_OF_ONE_COLUMN
        } else {
            1
        }
    }

    /// The highest degree that has at most this many weights.
    fn polynomial(&self, weights: usize, scaler: Option<ScalerKind>) -> Option<Proposal> {
        let delays = self.delays();
        let taps = |degree| Taps {
            delays,
            stride: 1,
            degree,
        };
        let highest = (2..=HIGHEST_DEGREE)
            .map(taps)
            .rfind(|own| own.suit(self.data, weights / self.outputs))?;
        Some(self.smoothed(Proposal {
            scaler,
            ..highest.proposal()
        }))
    }

    /// Units without a memory, whose summed inputs have about this size.
    fn units(&self, weights: usize, scaling: f64) -> Option<Proposal> {
        let units = ProposedUnits {
            units: (weights / self.outputs).min(self.data.rows / LEAST_ROWS_PER_UNIT),
            spectral_radius: 0.0,
            leak_rate: 1.0,
            input_scaling: rounded(scaling / (self.data.inputs as f64).sqrt()),
            bias_scaling: Some(scaling),
            embedding: None,
        };
        let is_apt = self.outputs > 1 && units.units > self.data.inputs;
        is_apt.then(|| self.smoothed(Proposal::of(ProposedCell::Units(units))))
    }
}
