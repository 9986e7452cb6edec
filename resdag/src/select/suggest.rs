//! Suggests the next batch of a search, from how the earlier trials did.

use rand_xoshiro::Xoshiro256PlusPlus;
use rand_xoshiro::rand_core::SeedableRng;
use resdag_core::cell::CellKind;

use super::Contest;
use super::outcome::taps_of;
use crate::base::Result;
use crate::options::{Entrant, Proposal, ProposedCell, Space, Trial};
use crate::plan::Learn;

/// A suggestion that was tried before, or is too large to try, is drawn again up to this often.
const REDRAWS: usize = 30;
/// One suggestion in this many goes to the kind of cell that is behind.
const RUNNER_UP_ONE_IN: usize = 4;
/// The default space's NG-RCs have at most this many features, and at least this many rows for
/// each.
const MOST_FEATURES: usize = 1_000;
const LEAST_ROWS_PER_FEATURE: usize = 3;

pub(super) struct Suggester<'a> {
    contest: &'a Contest<'a>,
    users_space: Option<&'a Space>,
    earlier: Vec<Trial>,
    best: Option<Trial>,
    random: Xoshiro256PlusPlus,
}

/// The last value is what one linear tap gives if it learns increments under an endless penalty. As
/// that model, its trial tells the search about a corner of the NG-RC's space.
fn as_point_of_a_space(trial: &Trial, contest: &Contest<'_>) -> Trial {
    if !trial.config.is_last_value() {
        return trial.clone();
    }
    let one_tap = Proposal::of(ProposedCell::Taps {
        delays: 1,
        stride: 1,
        degree: 1,
    });
    let proposal = Proposal {
        driver_lead: trial.config.driver_lead,
        ..one_tap.learning(Learn::Increment)
    };
    contest
        .constraints
        .entrant(proposal)
        .trial(f64::MAX, trial.error)
}

/// The random numbers for the batch after these.
pub(super) fn random_for(seed: u64, batches: &[Vec<Trial>]) -> Xoshiro256PlusPlus {
    Xoshiro256PlusPlus::seed_from_u64(seed ^ ((batches.len() as u64) << 32))
}

/// Up to `count` models that have not been tried; fewer once the space runs out. `draw` gets the
/// number of the suggestion and of the attempt, and may give a model.
pub(super) fn new_entrants(
    count: usize,
    earlier: &[&Trial],
    mut draw: impl FnMut(usize, usize) -> Result<Option<Entrant>>,
) -> Result<Vec<Entrant>> {
    let mut entrants = Vec::new();
    for index in 0..count {
        for attempt in 0..REDRAWS {
            if let Some(entrant) = draw(index, attempt)?
                && !earlier.iter().any(|trial| entrant.was_tried_in(trial))
                && !entrants.contains(&entrant)
            {
                entrants.push(entrant);
                break;
            }
        }
    }
    Ok(entrants)
}

impl<'a> Suggester<'a> {
    pub(super) fn new(
        contest: &'a Contest<'a>,
        users_space: Option<&'a Space>,
        batches: &[Vec<Trial>],
    ) -> Self {
        let earlier = Vec::from_iter(
            batches
                .iter()
                .flatten()
                .map(|trial| as_point_of_a_space(trial, contest)),
        );
        Self {
            contest,
            users_space,
            best: earlier
                .iter()
                .min_by(|a, b| a.error.total_cmp(&b.error))
                .cloned(),
            earlier,
            random: random_for(contest.constraints.seed(), batches),
        }
    }

    pub(super) fn suggest(mut self, count: usize) -> Result<Vec<Entrant>> {
        let earlier = self.earlier.clone();
        new_entrants(count, &Vec::from_iter(&earlier), |index, attempt| {
            let is_runner_ups_turn = (index + 1).is_multiple_of(RUNNER_UP_ONE_IN);
            // A kind of cell that cannot fill its turn leaves the second half of the draws to the
            // other.
            let wants_runner_up = is_runner_ups_turn == (attempt < REDRAWS / 2);
            let entrant = self.draw(self.cell(wants_runner_up))?;
            Ok(self.is_worth_trying(&entrant)?.then_some(entrant))
        })
    }

    /// Among many nonlinear models, one will suit a trend's held-out rows by chance, and fail
    /// beyond them.
    fn stays_linear(&self) -> bool {
        let is_led_by_linear = self
            .best
            .as_ref()
            .is_some_and(|best| best.config.degree == Some(1));
        self.users_space.is_none() && self.contest.has_trend && is_led_by_linear
    }

    /// The user's kind of cell, or else the one that leads or its runner-up.
    fn cell(&self, wants_runner_up: bool) -> CellKind {
        let leader = self
            .best
            .as_ref()
            .and_then(|best| best.config.cell)
            .unwrap_or_default();
        match self.contest.constraints.cell() {
            Some(cell) => cell,
            None if !wants_runner_up || self.stays_linear() => leader,
            None if leader == CellKind::Esn => CellKind::Ngrc,
            None => CellKind::Esn,
        }
    }

    fn draw(&mut self, cell: CellKind) -> Result<Entrant> {
        let Contest {
            constraints, shape, ..
        } = self.contest;
        let mut point = match self.users_space {
            Some(space) => space.propose(&Vec::from_iter(&self.earlier), &mut self.random)?,
            None => {
                let alike = Vec::from_iter(
                    self.earlier
                        .iter()
                        .filter(|trial| trial.config.cell == Some(cell)),
                );
                Space::of(cell, shape.inputs, shape.rows)?.propose(&alike, &mut self.random)?
            }
        };
        if !constraints.has_own_structure() && point.patch.is_none() {
            point
                .cell
                .get_or_insert(constraints.cell().unwrap_or_default());
        }
        let best_lead = self.best.as_ref().and_then(|best| best.config.driver_lead);
        point.driver_lead = point.driver_lead.or(best_lead);
        if self.stays_linear() {
            point.degree = Some(1);
            point.stride = Some(1);
        }
        // A single tap has no stride, so all strides would give one model.
        if point.delays == Some(1) && point.stride.is_some() {
            point.stride = Some(1);
        }
        Ok(constraints.laid_over(point))
    }

    /// Whether the user's options apply to the model, the data supports its size, and a search can
    /// afford it. Every point of the user's own space is worth trying.
    fn is_worth_trying(&self, entrant: &Entrant) -> Result<bool> {
        if self.users_space.is_some() {
            return Ok(true);
        }
        let Ok(plan) = self.contest.constraints.plan(entrant)? else {
            return Ok(false);
        };
        let shape = self.contest.shape;
        let graph = plan.first_graph();
        let most_features = MOST_FEATURES.min(shape.rows / LEAST_ROWS_PER_FEATURE);
        Ok(taps_of(&plan).is_none()
            || graph.washout <= shape.most_warm_up && graph.features() <= most_features)
    }
}
