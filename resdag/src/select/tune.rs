//! A longer search than automatic fitting makes, for a model of rows in time.

use resdag_core::Engine;

use super::outcome::Flexibility;
use super::search::{Judge, ranked, search};
use super::suggest::Suggester;
use super::{Contest, SearchObserver, Tuning, families, screen};
use crate::base::{Error, Result, Series};
use crate::model::Model;
use crate::options::{Constraints, Entrant, Outline, Trial};
use crate::train::Threads;

/// The best trials of each flexibility, which are run again to choose an ensemble.
const FINALISTS: usize = 5;

struct RowJudge<'a> {
    contest: Contest<'a>,
    tuning: &'a Tuning,
}

impl Tuning {
    /// Whether the result must be exactly the trial with the least error.
    fn wants_the_best_trial(&self) -> bool {
        self.seeds.is_some() || self.metric.is_some()
    }

    fn starts_automatically(&self) -> bool {
        self.space.is_none() && !self.wants_the_best_trial()
    }
}

impl Judge for RowJudge<'_> {
    fn first_batch(&mut self) -> Result<Vec<Trial>> {
        if self.tuning.starts_automatically() {
            families::enter_all(&mut self.contest)?;
        }
        Ok(self.contest.take_trials())
    }

    fn suggest(&self, batches: &[Vec<Trial>], count: usize) -> Result<Vec<Entrant>> {
        Suggester::new(&self.contest, self.tuning.space.as_ref(), batches).suggest(count)
    }

    fn try_entrants(
        &mut self,
        entrants: Vec<Entrant>,
        finished: &mut dyn FnMut(&Trial),
    ) -> Result<Vec<Trial>> {
        self.contest.budget = f64::INFINITY;
        self.contest.try_entrants(entrants, finished)?;
        Ok(self.contest.take_trials())
    }

    fn entrant_of(&self, trial: &Trial) -> Entrant {
        self.contest.constraints.laid_over(trial.config.clone())
    }
}

impl RowJudge<'_> {
    /// Tries the best few models of each flexibility again, since the choice needs their misses,
    /// and fits the result.
    fn finish(
        mut self,
        batches: &[Vec<Trial>],
        series: &[Series],
        threads: Threads,
    ) -> Result<Model> {
        let trials = ranked(batches);
        let constraints = self.contest.constraints;
        let is_one_model = self.tuning.wants_the_best_trial() || constraints.has_own_structure();
        if is_one_model && !trials.is_empty() {
            return self.contest.finish_with_first(series, trials, threads);
        }
        let has_only_failures = trials.is_empty() && batches.iter().any(|batch| !batch.is_empty());
        if has_only_failures && self.tuning.metric.is_some() && !self.contest.has_failed_to_fit() {
            let cure = "make it give a finite number";
            return Err(Error::invalid(
                "the metric",
                "not finite in any trial",
                cure,
            ));
        }
        // The models of automatic fitting give way only to a clear gain.
        let automatic = ranked(&batches[..1]);
        let has_gained = automatic
            .first()
            .is_none_or(|best| self.contest.is_clearly_less(trials[0].error, best.error));
        let may_win = |trial: &Trial| has_gained || automatic.contains(trial);
        let mut finalists = Vec::new();
        let mut their_flexibilities = Vec::new();
        let mut others = Vec::new();
        for trial in trials {
            let entrant = self.entrant_of(&trial);
            let flexibility = constraints
                .plan(&entrant)?
                .ok()
                .as_ref()
                .map(Flexibility::of);
            let alike = their_flexibilities
                .iter()
                .filter(|&&other| other == flexibility);
            if may_win(&trial) && alike.count() < FINALISTS {
                finalists.push(entrant);
                their_flexibilities.push(flexibility);
            } else {
                others.push(trial);
            }
        }
        self.contest.budget = f64::INFINITY;
        self.contest.try_entrants(finalists, &mut |_| ())?;
        self.contest.finish(series, others, threads)
    }
}

/// Whether any part of the model comes from these batches.
fn owes_anything_to(model: &Model, batches: &[Vec<Trial>]) -> bool {
    let trials = model
        .report()
        .selection
        .iter()
        .flat_map(|selection| &selection.trials);
    let mut chosen = trials.filter(|trial| trial.is_chosen);
    chosen.any(|own| {
        batches
            .iter()
            .flatten()
            .any(|trial| trial.config == own.config)
    })
}

/// Searches for a model, and fits the best to all of `series`.
pub(crate) fn tune(
    constraints: &Constraints,
    series: &[Series],
    tuning: &Tuning,
    engine: &Engine,
    observer: &mut dyn SearchObserver,
) -> Result<Model> {
    let series = &*screen::with_values(series, &constraints.data.columns);
    let series = &*screen::without_stubs(series);
    let constraints = &constraints.on(Outline::of(series)?)?;
    let too_short = || {
        Error::invalid(
            "the data",
            "too short to hold rows out",
            "give more rows, or a shorter washout",
        )
    };
    let contest = Contest::new(constraints, series, tuning.metric.as_ref(), engine)?;
    let mut contest = contest.ok_or_else(too_short)?;
    contest.threads = Threads::OneForEachGraph;
    if !tuning.starts_automatically() {
        contest.direct = None;
    }
    let mut judge = RowJudge { contest, tuning };
    let batches = search(&mut judge, tuning, engine, observer)?;

    // A number of trials promises the same model on any number of threads. A search by the clock
    // does not.
    let threads = if tuning.trials.is_some() {
        Threads::OneForEachGraph
    } else {
        Threads::Shared
    };
    let model = judge.finish(&batches, series, threads)?;
    if tuning.starts_automatically() && !owes_anything_to(&model, &batches[1..]) {
        observer.found_nothing_better();
    }
    Ok(model)
}
