//! The models that automatic fitting tries. A new family is a file here, and a line in
//! [`FAMILIES`].

mod autoregression;
mod baseline;
mod field;
mod network;
mod polynomial;
mod smoothing;

use super::Contest;
use super::contest::Nominee;
use crate::base::Result;
use crate::data::Task;
use crate::options::{Proposal, ProposedCell};

/// A round's budget goes to the families in this order, and among equally good models the earlier
/// wins.
const FAMILIES: [&dyn Family; 6] = [
    &baseline::Baselines,
    &autoregression::Autoregressions,
    &field::Fields,
    &smoothing::Smoothed,
    &network::Networks,
    &polynomial::Polynomials,
];

/// A reservoir gets a unit for no fewer rows than this.
const LEAST_ROWS_PER_UNIT: usize = 3;

/// A model with more features waits for the second round, and is tried only if it has a chance.
const MOST_FIRST_FEATURES: usize = 130;

/// Models of one kind.
trait Family {
    /// The cheap models to try first, simplest first.
    fn first_round(&self, _data: DataShape) -> Vec<Proposal> {
        Vec::new()
    }

    /// The costly models to which the first round gives a chance.
    fn second_round(&self, _contest: &Contest<'_>) -> Vec<Nominee> {
        Vec::new()
    }

    /// Tries further models, in the light of how all the families have done.
    fn refine(&self, _contest: &mut Contest<'_>) -> Result<()> {
        Ok(())
    }
}

/// What a family needs to know of the data.
#[derive(Clone, Copy)]
pub(super) struct DataShape {
    /// The feedback columns and the drivers.
    pub inputs: usize,
    /// The rows that take part in the contest, without those in gaps.
    pub rows: usize,
    /// The longest warm-up that the shortest series can afford.
    pub most_warm_up: usize,
    pub is_open_loop: bool,
    /// Whether there are drivers that change within a series.
    pub is_driven: bool,
}

impl DataShape {
    /// Whether the model is to forecast under drivers that change.
    pub(super) fn is_simulator(self) -> bool {
        self.is_driven && !self.is_open_loop
    }
}

/// An NG-RC with every degree up to `degree`.
#[derive(Clone, Copy)]
struct Taps {
    delays: usize,
    stride: usize,
    degree: usize,
}

impl Taps {
    /// Whether the data can warm up these taps, and has enough rows for their features, of which
    /// there are at most `most_features`.
    fn suit(self, data: DataShape, most_features: usize) -> bool {
        const LEAST_ROWS_PER_FEATURE: usize = 4;
        let values = data.inputs * self.delays;
        let features =
            (1..=self.degree).fold(1.0, |count, i| count * (values + i) as f64 / i as f64);
        let affordable = most_features.min(data.rows / LEAST_ROWS_PER_FEATURE);
        (self.delays - 1) * self.stride <= data.most_warm_up && features <= affordable as f64
    }

    fn proposal(self) -> Proposal {
        let Self {
            delays,
            stride,
            degree,
        } = self;
        Proposal::of(ProposedCell::Taps {
            delays,
            stride,
            degree,
        })
    }
}

/// Runs two rounds of all the families together, and then lets each refine its models.
pub(super) fn enter_all(contest: &mut Contest<'_>) -> Result<()> {
    let data = &contest.constraints.data;
    let can_lead = matches!(data.task, Task::Forecast { .. }) && contest.shape.is_driven;
    let leads: &[Option<usize>] = if can_lead {
        &[Some(0), Some(1)]
    } else {
        &[None]
    };
    let mut proposals = Vec::new();
    for proposal in FAMILIES
        .iter()
        .flat_map(|family| family.first_round(contest.shape))
    {
        proposals.extend(leads.iter().map(|&driver_lead| Proposal {
            driver_lead,
            ..proposal
        }));
    }
    contest.try_proposals(proposals)?;
    let costly = FAMILIES.map(|family| family.second_round(contest));
    contest.try_proposals(costly.concat())?;
    FAMILIES
        .iter()
        .try_for_each(|family| family.refine(contest))
}
