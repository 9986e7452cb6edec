//! Compares models on the same held-out rows.

use std::borrow::Cow;
use std::cmp::Reverse;

use resdag_core::{Engine, Ranks};

use super::families::DataShape;
use super::outcome::{Outcome, Verdict};
use crate::base::{Error, Result, Series};
use crate::data::{Encoding, Rows};
use crate::model::{Model, Selection};
use crate::options::{Constraints, Entrant, Proposal, Resolved, Trial};
use crate::plan::{Body, Plan};
use crate::score::{HoldOut, HoldOutRequest, Metric, Misses};
use crate::train::{PenaltyGrid, Threads, score_series};

/// Models are compared on at most this many of the last rows.
const MOST_ROWS: usize = 10_000;
/// One fold of a short series says too little, so up to this many rows, models are fitted and
/// scored several times.
const MOST_ROWS_FOR_FOLDS: usize = 3_000;
const LONGEST_WARM_UP: usize = 300;
/// The warm-up is at most one in this many rows of a series.
const LEAST_ROWS_PER_WARM_UP_ROW: usize = 4;
/// After the warm-up, a series needs the rows of one step to fit and one to hold out.
const LEAST_ROWS_AFTER_WARM_UP: usize = 3;
/// The most arithmetic for the models of one round, in multiply-adds. It counts sizes, never time.
const ROUND_BUDGET: f64 = 1.2e11;
/// Solving for all the penalties of one fold costs about as much as this many further rows for each
/// feature.
const ROWS_PER_FEATURE_IN_A_SOLVE: f64 = 10.0;
/// Smoothing takes about this many passes, each of which fits all outputs' weights together.
const SMOOTHING_PASSES: f64 = 6.0;
/// Errors below this differ only by rounding, and rank as equal.
const ROUNDING: f64 = 1e-14;

pub(super) struct Contest<'a> {
    pub constraints: &'a Constraints,
    /// The last rows of the data, on which the models are compared.
    pub series: Cow<'a, [Series]>,
    /// The direct model, if it may be chosen.
    pub direct: Option<Resolved>,
    /// Its misses on the held-out rows, once they have been needed.
    pub direct_misses: Option<Misses>,
    pub hold_out: HoldOut,
    pub shape: DataShape,
    /// Whether most columns have left their earlier range for long.
    pub has_trend: bool,
    pub engine: &'a Engine,
    /// The threads of each trial.
    pub threads: Threads,
    /// The multiply-adds that one round may take.
    pub budget: f64,
    /// The models that have been tried, best first.
    pub outcomes: Vec<Outcome>,
    /// Trials that are reported, but may not be chosen.
    pub set_aside: Vec<Trial>,
    /// Why a model could not be tried. That matters only if none can.
    failure: Option<Error>,
}

/// A family's proposal for a round.
#[derive(Clone, Copy)]
pub(super) struct Nominee {
    pub proposal: Proposal,
    /// The best penalty of a model much like it, from which the search for its own starts.
    pub likely_ridge: Option<f64>,
}

impl From<Proposal> for Nominee {
    fn from(proposal: Proposal) -> Self {
        Self {
            proposal,
            likely_ridge: None,
        }
    }
}

/// A model that a round has admitted.
struct Entry {
    nominee: Option<Nominee>,
    entrant: Entrant,
    plan: Plan,
}

/// The last series, up to `budget` rows in all. One that is too long on its own is cut.
fn last_rows(series: &[Series], budget: usize) -> Cow<'_, [Series]> {
    let mut first = series.len();
    let mut room = budget;
    while first > 0 && series[first - 1].len() <= room {
        first -= 1;
        room -= series[first].len();
    }
    if first == 0 || room <= budget / 2 {
        return series[first..].into();
    }
    let too_long = &series[first - 1];
    let its_end = too_long.slice(too_long.len() - room..);
    [&[its_end], &series[first..]].concat().into()
}

/// The ends of evenly spaced series, each of at least `least_rows`, and about `budget` rows in all.
fn ends_of_all(series: &[Series], budget: usize, least_rows: usize) -> Vec<Series> {
    let rows = (budget / series.len()).max(least_rows);
    let end = |own: &Series| own.slice(own.len().saturating_sub(rows)..);
    let spacing = (series.len() * rows / budget).max(1);
    series.iter().step_by(spacing).map(end).collect()
}

/// The steps that missing values spoil, counted back from the end until `wanted` good ones have
/// been passed.
fn gaps_among_last(rows: &Rows<'_>, wanted: usize) -> usize {
    let mut usable = 0;
    let mut gaps = 0;
    for &is_usable in rows.usable_steps(0, 0).iter().flatten().rev() {
        if usable == wanted {
            break;
        } else if is_usable {
            usable += 1;
        } else {
            gaps += 1;
        }
    }
    gaps
}

impl<'a> Contest<'a> {
    /// `None` if the series are too short to hold any rows out.
    pub(super) fn new(
        constraints: &'a Constraints,
        series: &'a [Series],
        metric: Option<&Metric>,
        engine: &'a Engine,
    ) -> Result<Option<Self>> {
        let encoding = Encoding::fit(&constraints.data, series.into(), engine.ranks())?;
        let shortest = constraints.outline.shortest;
        let usual_warm_up = LONGEST_WARM_UP.min(shortest / LEAST_ROWS_PER_WARM_UP_ROW);
        let warm_up = constraints.washout().unwrap_or(usual_warm_up);
        if shortest < warm_up.saturating_add(LEAST_ROWS_AFTER_WARM_UP) {
            return Ok(None);
        }
        let all_rows = encoding.training_rows(series)?;
        let has_trend = all_rows.has_trend(engine.ranks())?;
        let gaps = gaps_among_last(&all_rows, MOST_ROWS);
        let least_rows = LEAST_ROWS_PER_WARM_UP_ROW * warm_up;
        let has_parameters = all_rows.parameters().is_some();
        let series = match has_parameters {
            true => ends_of_all(series, MOST_ROWS + gaps, least_rows).into(),
            false => last_rows(series, (MOST_ROWS + gaps).max(least_rows)),
        };
        let shape = DataShape {
            inputs: encoding.input_width(),
            rows: series
                .iter()
                .map(Series::len)
                .sum::<usize>()
                .saturating_sub(gaps),
            most_warm_up: warm_up,
            is_open_loop: encoding.is_open_loop(),
            is_driven: encoding.widths().driver > 0 && !has_parameters,
        };
        // An open-loop model's metric is of one fit's estimates.
        let can_fold = metric.is_none() || !shape.is_open_loop;
        let request = HoldOutRequest {
            washout: warm_up,
            memory: warm_up,
            horizon: constraints.horizon(),
            wants_folds: can_fold && shape.rows <= MOST_ROWS_FOR_FOLDS,
        };
        // Each rank runs whole trials, and so reads all of these rows itself.
        let rows = encoding.training_rows(&series)?;
        let mut hold_out = HoldOut::new(&rows, request, &Ranks::default())?;
        if let Some((hold_out, metric)) = hold_out.as_mut().zip(metric) {
            hold_out.judge_by(metric, &rows);
        }
        let direct = constraints.direct()?;
        Ok(hold_out.map(|hold_out| Self {
            constraints,
            direct,
            direct_misses: None,
            series,
            hold_out,
            shape,
            has_trend,
            engine,
            threads: Threads::Shared,
            budget: ROUND_BUDGET,
            outcomes: Vec::new(),
            set_aside: Vec::new(),
            failure: None,
        }))
    }

    /// Runs a round of the families' proposals.
    pub(super) fn try_proposals(
        &mut self,
        nominees: impl IntoIterator<Item: Into<Nominee>>,
    ) -> Result<()> {
        let constraints = self.constraints;
        let with_entrant = |own: Nominee| (Some(own), constraints.entrant(own.proposal));
        let entries = self.admit(nominees.into_iter().map(Into::into).map(with_entrant))?;
        self.run(entries, &mut |_| ())
    }

    /// Runs a round of models that no family proposed. On rank 0, `finished` sees each trial as
    /// soon as it ends.
    pub(super) fn try_entrants(
        &mut self,
        entrants: Vec<Entrant>,
        finished: &mut dyn FnMut(&Trial),
    ) -> Result<()> {
        let entries = self.admit(entrants.into_iter().map(|entrant| (None, entrant)))?;
        self.run(entries, finished)
    }

    /// The entrants that are new, suit the user's options and fit the budget.
    fn admit(
        &mut self,
        models: impl Iterator<Item = (Option<Nominee>, Entrant)>,
    ) -> Result<Vec<Entry>> {
        let mut entries = Vec::<Entry>::new();
        let mut spent = 0.0;
        for (nominee, entrant) in models {
            let was_tried = self
                .outcomes
                .iter()
                .any(|outcome| outcome.entrant == entrant);
            if was_tried || entries.iter().any(|entry| entry.entrant == entrant) {
                continue;
            }
            let plan = match self.constraints.plan(&entrant)? {
                Ok(plan) => plan,
                Err(reason) => {
                    self.note_failure(reason);
                    continue;
                }
            };
            let cost = self.cost_of(&plan);
            let has_rival = self.has_what_was_asked_for()
                || entries
                    .iter()
                    .any(|entry| self.constraints.is_met_by(&entry.entrant));
            if spent + cost <= self.budget || !has_rival {
                spent += cost;
                entries.push(Entry {
                    nominee,
                    entrant,
                    plan,
                });
            }
        }
        Ok(entries)
    }

    /// Keeps the first failure, unless it only says that the user's options are for another kind of
    /// model.
    fn note_failure(&mut self, failure: Error) {
        if matches!(self.failure, None | Some(Error::Inapplicable { .. })) {
            self.failure = Some(failure);
        }
    }

    /// Whether any model that does all that the user's options ask has been tried.
    fn has_what_was_asked_for(&self) -> bool {
        let mut entrants = self.outcomes.iter().map(|outcome| &outcome.entrant);
        entrants.any(|entrant| self.constraints.is_met_by(entrant))
    }

    /// Whether any model could not be tried at all.
    pub(super) fn has_failed_to_fit(&self) -> bool {
        self.failure.is_some()
    }

    /// Why no model could be tried.
    fn into_failure(self) -> Error {
        match self.failure {
            // The last refusal may blame a sound option, for a model that the user never named.
            Some(refusal @ Error::Inapplicable { .. }) => self
                .constraints
                .unvalidated_model()
                .err()
                .unwrap_or(refusal),
            failure => failure.unwrap_or(Error::Overflow),
        }
    }

    /// The multiply-adds of one trial.
    fn cost_of(&self, plan: &Plan) -> f64 {
        let graph = plan.first_graph();
        let features = graph.features() as f64;
        let rows = self.shape.rows as f64;
        let outputs = plan.data.columns.output_slots().len() as f64;
        if let Body::Field(field) = &plan.body {
            return features * features * rows * field.patches_in_a_trial() as f64;
        }
        if graph.smoothed_memory().is_some() {
            return SMOOTHING_PASSES * (features * outputs).powi(2) * rows * outputs;
        }
        let width = features + outputs;
        let solves = ROWS_PER_FEATURE_IN_A_SOLVE * width * self.hold_out.folds() as f64;
        width * width * (rows + solves)
    }

    fn run(&mut self, entries: Vec<Entry>, finished: &mut dyn FnMut(&Trial)) -> Result<()> {
        // The largest go first, so that no thread is left with one at the end.
        let mut order = Vec::from_iter(0..entries.len());
        order.sort_by_key(|&index| Reverse(entries[index].plan.first_graph().features()));
        let try_one = |job: usize, engine: &Engine| {
            let Entry { nominee, plan, .. } = &entries[order[job]];
            let graph = plan.first_graph();
            let usual = PenaltyGrid::Coarse {
                features: graph.features(),
            };
            let grid = graph
                .fixed_penalty()
                .map(PenaltyGrid::Only)
                .or(nominee
                    .and_then(|own| own.likely_ridge)
                    .map(PenaltyGrid::Near))
                .unwrap_or(usual);
            Verdict(score_series(
                plan,
                &self.series,
                &self.hold_out,
                grid,
                &self.threads.limit(engine),
            ))
        };
        let announce = |job: usize, verdict: &Verdict| {
            if let Ok(score) = &verdict.0 {
                finished(&entries[order[job]].entrant.trial(score.ridge, score.error));
            }
        };
        let verdicts = self.engine.share_jobs(entries.len(), try_one, announce)?;
        if verdicts.iter().any(Verdict::is_interrupted) {
            return Err(resdag_core::Error::Interrupted.into());
        }

        let mut verdicts = Vec::from_iter(order.into_iter().zip(verdicts));
        verdicts.sort_by_key(|&(index, _)| index);
        for (entry, (_, verdict)) in entries.into_iter().zip(verdicts) {
            // One model that overflows or does not fit in memory must not end the contest.
            match verdict.0 {
                Ok(score) => self.outcomes.push(Outcome {
                    proposal: entry.nominee.map(|own| own.proposal),
                    entrant: entry.entrant,
                    plan: entry.plan,
                    score,
                }),
                Err(failure) => self.note_failure(failure),
            }
        }
        // The sort is stable, so among errors that are only rounding the simplest model stays
        // first.
        let rank = |outcome: &Outcome| outcome.score.error.max(ROUNDING);
        self.outcomes.sort_by(|a, b| rank(a).total_cmp(&rank(b)));
        Ok(())
    }

    /// The models tried since the last call, best first.
    pub(super) fn take_trials(&mut self) -> Vec<Trial> {
        self.outcomes
            .drain(..)
            .map(|outcome| outcome.trial())
            .collect()
    }

    /// Fits the first of these trials to all the `series`, as it is.
    pub(super) fn finish_with_first(
        self,
        series: &[Series],
        mut trials: Vec<Trial>,
        threads: Threads,
    ) -> Result<Model> {
        trials[0].is_chosen = true;
        let resolved = self.constraints.final_model(&trials[..1], false)?;
        Ok(self.with_trials(
            Model::fit(resolved, series.into(), self.engine, threads)?,
            trials,
        ))
    }

    fn with_trials(&self, model: Model, trials: Vec<Trial>) -> Model {
        model.with_selection(Selection {
            origins: self.hold_out.origins.len(),
            horizon: self.hold_out.horizon,
            trials,
        })
    }

    /// Fits the direct model, or what has beaten it, to all the `series`. `others` are earlier
    /// trials to report too.
    pub(super) fn finish(
        mut self,
        series: &[Series],
        others: Vec<Trial>,
        threads: Threads,
    ) -> Result<Model> {
        if !self.has_what_was_asked_for() {
            return Err(self.into_failure());
        }
        let challenge = self.try_direct()?;
        let (model, chosen) = match &self.direct {
            Some(direct) if challenge.as_ref().is_some_and(|own| own.is_chosen) => (
                Model::fit(direct.clone(), series.into(), self.engine, threads)?,
                Vec::new(),
            ),
            _ => self.lasting_model(series, threads)?,
        };
        let trial = |outcome: &Outcome| Trial {
            is_chosen: chosen.iter().any(|own| outcome.entrant.was_tried_in(own)),
            ..outcome.trial()
        };
        let mut trials = Vec::from_iter(self.outcomes.iter().map(trial).chain(others));
        for other in self.set_aside.drain(..).chain(challenge) {
            let rank = trials.iter().take_while(|own| own.error <= other.error);
            trials.insert(rank.count(), other);
        }
        Ok(self.with_trials(model, trials))
    }
}
