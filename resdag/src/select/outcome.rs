//! A model of a contest, and how it did.

use resdag_core::Portable;
use resdag_core::cell::{CellSpec, NgrcSpec};

use super::contest::Nominee;
use crate::base::{Error, Result};
use crate::options::{Entrant, Proposal, Trial};
use crate::plan::{Body, Learn, Plan};
use crate::train::Score;

/// How much a model can bend to the data, and so how likely it is to suit the held-out rows by
/// chance.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Flexibility {
    Baseline,
    Linear,
    Nonlinear,
}

/// The taps of a plan whose cell is an NG-RC.
pub(super) fn taps_of(plan: &Plan) -> Option<&NgrcSpec> {
    plan.first_graph().first_cell()?.as_ngrc()
}

impl Flexibility {
    pub(super) fn of(plan: &Plan) -> Self {
        if plan.first_graph().is_baseline() {
            Self::Baseline
        } else if taps_of(plan).is_some_and(|taps| taps.degree == 1) {
            Self::Linear
        } else {
            Self::Nonlinear
        }
    }
}

pub(super) struct Outcome {
    /// What the model's family proposed, if it came from one.
    pub proposal: Option<Proposal>,
    pub entrant: Entrant,
    pub plan: Plan,
    pub score: Score,
}

impl Outcome {
    pub(super) fn trial(&self) -> Trial {
        self.entrant.trial(self.score.ridge, self.score.error)
    }

    /// A model much like this one, which takes its drivers' lead and starts from its penalty.
    pub(super) fn nominate(&self, proposal: Proposal) -> Nominee {
        Nominee {
            proposal: Proposal {
                driver_lead: self.proposal.and_then(|own| own.driver_lead),
                ..proposal
            },
            likely_ridge: Some(self.score.ridge),
        }
    }

    pub(super) fn flexibility(&self) -> Flexibility {
        Flexibility::of(&self.plan)
    }

    /// Whether the model cannot be a member of an ensemble.
    pub(super) fn stands_alone(&self) -> bool {
        let is_field = matches!(self.plan.body, Body::Field(_));
        is_field || self.plan.first_graph().smoothed_memory().is_some()
    }

    /// Whether the model is an ESN that was fitted by ridge regression to all the columns.
    pub(super) fn is_esn(&self) -> bool {
        !self.stands_alone()
            && self
                .plan
                .first_graph()
                .first_cell()
                .and_then(CellSpec::as_esn)
                .is_some()
    }

    pub(super) fn learns_increments(&self) -> bool {
        self.plan
            .first_graph()
            .readouts()
            .any(|readout| readout.learn == Learn::Increment)
    }
}

/// The result of one trial. Between ranks it goes as a tag, and then the score's numbers or the
/// error's message.
pub(super) struct Verdict(pub Result<Score>);

const SCORED: u8 = 0;
const INTERRUPTED: u8 = 1;
const FAILED: u8 = 2;

impl Verdict {
    pub(super) fn is_interrupted(&self) -> bool {
        matches!(self.0, Err(Error::Core(resdag_core::Error::Interrupted)))
    }
}

impl Portable for Verdict {
    fn to_bytes(&self) -> Vec<u8> {
        match &self.0 {
            Ok(score) => {
                let numbers = [
                    &[score.ridge, score.error, score.evidence.unwrap_or(f64::NAN)],
                    &score.misses[..],
                ]
                .concat();
                [&[SCORED], bytemuck::cast_slice(&numbers)].concat()
            }
            Err(_) if self.is_interrupted() => vec![INTERRUPTED],
            Err(error) => [&[FAILED], error.to_string().as_bytes()].concat(),
        }
    }

    fn from_bytes(bytes: &[u8]) -> Self {
        let (&tag, content) = bytes.split_first().unwrap_or((&FAILED, &[]));
        let (numbers, _) = content.as_chunks();
        let numbers = Vec::from_iter(numbers.iter().copied().map(f64::from_ne_bytes));
        Self(match (tag, &numbers[..]) {
            (SCORED, &[ridge, error, evidence, ref misses @ ..]) => Ok(Score {
                evidence: (!evidence.is_nan()).then_some(evidence),
                ridge,
                error,
                misses: misses.to_vec(),
            }),
            (INTERRUPTED, _) => Err(resdag_core::Error::Interrupted.into()),
            _ => Err(Error::invalid(
                "a trial",
                "a failure on another rank",
                String::from_utf8_lossy(content),
            )),
        })
    }
}
