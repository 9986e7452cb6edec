//! Echo state networks: a spread of settings, and then a walk from the best towards better ones.
//!
//! Settings rank much alike at any size, so they are first compared on small networks, the scouts.

use super::{Contest, DataShape, Family, LEAST_ROWS_PER_UNIT, Nominee};
use crate::base::Result;
use crate::options::{Proposal, ProposedCell, ProposedUnits, rounded};
use crate::plan::Learn;
use crate::select::outcome::Outcome;

const LEAST_UNITS: usize = 20;
const SCOUT_UNITS: usize = 128;
const USUAL_UNITS: usize = 400;
const MOST_UNITS: usize = 1_400;
/// The washout is at most one in this many rows.
const LEAST_ROWS_PER_WASHOUT_ROW: usize = 8;
/// The input scalings below suit up to this many columns. With more they shrink, to keep a unit's
/// summed input the same.
const USUAL_INPUTS: f64 = 3.0;

/// The scouts that are tried at the usual size after the first round, and after their own walk.
const FIRST_PROMOTED: usize = 2;
const LATER_PROMOTED: usize = 3;

/// The networks are refined only if the best of them has at most this many times the error of the
/// best model.
const PROMISING: f64 = 30.0;
/// Above this, an error is mostly noise, which no model of any size removes. A network must then be
/// nearly the best.
const NOISY_ERROR: f64 = 0.1;
const PROMISING_IN_NOISE: f64 = 1.5;
/// A smoothed model or a field wins a near tie, so against one a network must be nearer still.
const PROMISING_AGAINST_A_SPECIALIST: f64 = 1.2;

/// Spectral radius, leak rate, input scaling, and what is learnt.
type Setting = (f64, f64, f64, Learn);

/// They run from nearly static maps, which suit clean and fully observed flows, to long memories.
const SETTINGS: [Setting; 13] = [
    (0.9, 0.3, 1.0, Learn::Increment),
    (0.01, 1.0, 0.3, Learn::Increment),
    (0.9, 1.0, 0.3, Learn::Value),
    (0.3, 1.0, 0.2, Learn::Increment),
    (0.6, 0.6, 0.5, Learn::Increment),
    (0.9, 0.15, 0.5, Learn::Increment),
    (0.9, 0.5, 0.1, Learn::Value),
    (0.9, 0.7, 1.5, Learn::Value),
    (0.9, 0.1, 2.0, Learn::Increment),
    (0.4, 1.0, 1.0, Learn::Value),
    (0.05, 0.16, 0.5, Learn::Increment),
    (0.1, 0.4, 1.5, Learn::Increment),
    (0.9, 0.3, 0.04, Learn::Value),
];

/// Further settings for a driven system, each with the rows of its embedding. A machine answers to
/// its velocity, and friction makes it do so sharply.
const EMBEDDED: [(usize, Setting); 2] = [
    (2, (0.01, 1.0, 5.0, Learn::Increment)),
    (3, (0.6, 0.6, 0.5, Learn::Increment)),
];

/// The single changes that refining tries: a setting, and the factor on it.
const CHANGES: [(Knob, f64); 8] = [
    (Knob::InputScaling, 0.4),
    (Knob::InputScaling, 2.2),
    (Knob::LeakRate, 0.55),
    (Knob::LeakRate, 1.7),
    (Knob::BiasScaling, 0.4),
    (Knob::BiasScaling, 2.0),
    (Knob::SpectralRadius, 0.6),
    (Knob::SpectralRadius, 1.3),
];

/// A setting that refining turns.
#[derive(Clone, Copy, PartialEq)]
enum Knob {
    InputScaling,
    LeakRate,
    BiasScaling,
    SpectralRadius,
}

impl Knob {
    fn value_in(self, units: ProposedUnits) -> f64 {
        match self {
            Self::InputScaling => units.input_scaling,
            Self::LeakRate => units.leak_rate,
            Self::BiasScaling => units.bias_scaling.unwrap_or(1.0),
            Self::SpectralRadius => units.spectral_radius,
        }
    }

    fn set(self, units: &mut ProposedUnits, value: f64) {
        let value = rounded(value);
        match self {
            Self::InputScaling => units.input_scaling = value,
            Self::LeakRate => units.leak_rate = value.min(1.0),
            Self::BiasScaling => units.bias_scaling = Some(value),
            Self::SpectralRadius => units.spectral_radius = value,
        }
    }
}

/// A network that has been tried.
#[derive(Clone, Copy)]
struct Tried {
    proposal: Proposal,
    units: ProposedUnits,
    ridge: f64,
    error: f64,
}

impl Tried {
    /// The contest's ESNs, best first.
    fn all<'a>(contest: &'a Contest<'_>) -> impl Iterator<Item = Self> + 'a {
        let networks = contest.outcomes.iter().filter(|outcome| outcome.is_esn());
        networks.filter_map(|outcome| {
            let proposal = outcome.proposal?;
            let ProposedCell::Units(units) = proposal.cell else {
                return None;
            };
            Some(Self {
                proposal,
                units,
                ridge: outcome.score.ridge,
                error: outcome.score.error,
            })
        })
    }

    /// Those of this size.
    fn of_size<'a>(units: usize, contest: &'a Contest<'_>) -> impl Iterator<Item = Self> + 'a {
        Self::all(contest).filter(move |own| own.units.units == units)
    }

    /// The contest's best ESN, if it is promising.
    fn leader(contest: &mut Contest<'_>) -> Result<Option<Self>> {
        let Some(best) = Self::all(contest).next() else {
            return Ok(None);
        };
        let least = contest.error_to_beat()?;
        let reach = if contest.outcomes[0].stands_alone() {
            PROMISING_AGAINST_A_SPECIALIST
        } else if least > NOISY_ERROR {
            PROMISING_IN_NOISE
        } else {
            PROMISING
        };
        Ok((best.error <= reach * least).then_some(best))
    }

    fn with(self, units: ProposedUnits) -> Nominee {
        Nominee {
            proposal: Proposal {
                cell: ProposedCell::Units(units),
                ..self.proposal
            },
            likely_ridge: Some(self.ridge),
        }
    }

    fn resized(self, units: usize) -> Nominee {
        self.with(ProposedUnits {
            units,
            ..self.units
        })
    }

    /// The network with one of the [`CHANGES`].
    fn changed(self, &(knob, factor): &(Knob, f64)) -> Nominee {
        let mut units = self.units;
        knob.set(&mut units, knob.value_in(self.units) * factor);
        self.with(units)
    }
}

fn usual_units(data: DataShape) -> usize {
    (data.rows / LEAST_ROWS_PER_UNIT).clamp(LEAST_UNITS, USUAL_UNITS)
}

/// A simulator has no smaller scouts, since they say little of how a larger one does in a long run.
fn scouting_units(data: DataShape) -> usize {
    if data.is_simulator() {
        return usual_units(data);
    }
    usual_units(data).min(SCOUT_UNITS)
}

/// The best few scouts at the usual size.
fn promoted(count: usize, contest: &Contest<'_>) -> Vec<Nominee> {
    let best = Tried::of_size(scouting_units(contest.shape), contest).take(count);
    best.map(|own| own.resized(usual_units(contest.shape)))
        .collect()
}

/// Tries each single change to the best network of a size. Then it tries the helpful changes
/// together.
fn step_downhill(units: usize, contest: &mut Contest<'_>) -> Result<()> {
    let Some(leader) = Tried::of_size(units, contest).next() else {
        return Ok(());
    };
    contest.try_proposals(CHANGES.iter().map(|change| leader.changed(change)))?;

    let mut together = leader.units;
    let mut turned = Vec::new();
    for better in Tried::of_size(units, contest).take_while(|own| own.error < leader.error) {
        let change = CHANGES
            .iter()
            .find(|change| better.proposal == leader.changed(change).proposal);
        // The networks come best first, so if a knob helps both ways, the better way is taken.
        if let Some(&(knob, factor)) = change.filter(|(knob, _)| !turned.contains(knob)) {
            knob.set(&mut together, knob.value_in(leader.units) * factor);
            turned.push(knob);
        }
    }
    contest.try_proposals([leader.with(together)])
}

/// Tries the best network with as many units as the data supports, if that is many more and units
/// have helped so far. Its fit and its steps take so much longer that it stays in the contest only
/// if it is clearly better.
fn enlarge(contest: &mut Contest<'_>) -> Result<()> {
    let units = MOST_UNITS.min(contest.shape.rows / LEAST_ROWS_PER_UNIT);
    let Some(leader) = Tried::leader(contest)?.filter(|_| units >= 2 * USUAL_UNITS) else {
        return Ok(());
    };
    let best_scout = Tried::of_size(SCOUT_UNITS, contest).next();
    if best_scout.is_some_and(|scout| !contest.is_clearly_less(leader.error, scout.error)) {
        return Ok(());
    }
    let enlarged = leader.resized(units);
    contest.try_proposals([enlarged])?;
    let is_in_vain = |own: &Outcome| {
        own.proposal == Some(enlarged.proposal)
            && !contest.is_clearly_less(own.score.error, leader.error)
    };
    if let Some(rank) = contest.outcomes.iter().position(is_in_vain) {
        let trial = contest.outcomes.remove(rank).trial();
        contest.set_aside.push(trial);
    }
    Ok(())
}

pub(super) struct Networks;

impl Family for Networks {
    fn first_round(&self, data: DataShape) -> Vec<Proposal> {
        let units = scouting_units(data);
        let washout = data
            .most_warm_up
            .min(data.rows / LEAST_ROWS_PER_WASHOUT_ROW);
        let spread = (data.inputs as f64 / USUAL_INPUTS).max(1.0).sqrt();
        let proposal = |setting: Setting, embedding| {
            let (spectral_radius, leak_rate, input_scaling, learn) = setting;
            let cell = ProposedCell::Units(ProposedUnits {
                units,
                spectral_radius,
                leak_rate,
                input_scaling: rounded(input_scaling / spread),
                bias_scaling: None,
                embedding,
            });
            Proposal {
                washout: Some(washout),
                ..Proposal::of(cell).learning(learn)
            }
        };
        let mut proposals = Vec::from(SETTINGS.map(|setting| proposal(setting, None)));
        if data.is_simulator() {
            proposals.extend(EMBEDDED.map(|(rows, setting)| proposal(setting, Some(rows))));
        }
        proposals
    }

    fn second_round(&self, contest: &Contest<'_>) -> Vec<Nominee> {
        promoted(FIRST_PROMOTED, contest)
    }

    fn refine(&self, contest: &mut Contest<'_>) -> Result<()> {
        if Tried::leader(contest)?.is_none() {
            return Ok(());
        }
        step_downhill(scouting_units(contest.shape), contest)?;
        contest.try_proposals(promoted(LATER_PROMOTED, contest))?;
        if contest.favours_nonlinear() && Tried::leader(contest)?.is_some() {
            step_downhill(usual_units(contest.shape), contest)?;
        }
        if contest.favours_nonlinear() {
            enlarge(contest)?;
        }
        Ok(())
    }
}
