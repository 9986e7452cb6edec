//! The loop of a search: suggest a batch, try it, and report it.

use std::time::Duration;

use resdag_core::Engine;

use super::SearchObserver;
use crate::base::{Error, Result};
use crate::options::{Entrant, Space, Trial};
use crate::score::Metric;

/// The trials that are suggested together. It is fixed, so that the threads do not change the
/// search.
const BATCH: usize = 8;
/// With more ranks than this, a batch grows to keep them all busy.
const MOST_RANKS_FOR_FIXED_BATCH: usize = 4;
const MOST_SEEDS: usize = 1_000;
/// The error of a trial that failed, which so ranks last.
pub(super) const FAILED: f64 = f64::MAX;

/// The options of a search.
#[derive(Clone, Debug, Default)]
pub struct Tuning {
    /// The trials to make after those of automatic fitting. Default none: until told to stop.
    pub trials: Option<usize>,
    /// What to vary. Default none: ESNs and NG-RCs, mostly of whichever kind is ahead. With a space
    /// of the user's, the models of automatic fitting are left out.
    pub space: Option<Space>,
    /// The batches that an earlier search with the same data and options reported, to go on from.
    pub resume: Vec<Vec<Trial>>,
    /// Makes each trial with this many seeds, which count up from its own, and gives it their mean
    /// error. The models of automatic fitting are then left out, and the result is the one model
    /// with the least mean, at its first seed. Default none.
    pub seeds: Option<usize>,
    /// Ranks the trials by this error. As with `seeds`, the result is the one best model. Default
    /// none.
    pub metric: Option<Metric>,
}

impl Tuning {
    /// How long a search runs when it is given neither a time nor a number of trials.
    pub const DEFAULT_TIME: Duration = Duration::from_secs(60);
}

/// What a search needs of the data.
pub(super) trait Judge {
    /// The trials of automatic fitting, if the search starts with those.
    fn first_batch(&mut self) -> Result<Vec<Trial>>;

    /// Up to `count` models that are in none of the `batches`.
    fn suggest(&self, batches: &[Vec<Trial>], count: usize) -> Result<Vec<Entrant>>;

    /// The trials of those entrants that can be fitted. On rank 0, `finished` sees each as it ends.
    fn try_entrants(
        &mut self,
        entrants: Vec<Entrant>,
        finished: &mut dyn FnMut(&Trial),
    ) -> Result<Vec<Trial>>;

    /// The model of a trial that has been through text, and so lost the user's arrays and functions.
    fn entrant_of(&self, trial: &Trial) -> Entrant;
}

/// Rank 0's value, on every rank.
fn from_rank_0<T: serde::Serialize + serde::de::DeserializeOwned>(
    own: T,
    engine: &Engine,
) -> Result<T> {
    let ranks = engine.ranks();
    if ranks.size() == 1 {
        return Ok(own);
    }
    let unsendable = |error| Error::invalid("a trial", error, "it cannot be sent to other ranks");
    let message = if ranks.rank() == 0 {
        serde_json::to_vec(&own).map_err(unsendable)?
    } else {
        Vec::new()
    };
    serde_json::from_slice(&ranks.gather("trials", &message)?[0]).map_err(unsendable)
}

fn sort_best_first(trials: &mut [Trial]) {
    trials.sort_by(|a, b| a.error.total_cmp(&b.error));
}

/// The trials that did not fail, best first.
pub(super) fn ranked(batches: &[Vec<Trial>]) -> Vec<Trial> {
    let succeeded = batches
        .iter()
        .flatten()
        .filter(|trial| trial.error < FAILED);
    let mut trials = Vec::from_iter(succeeded.cloned());
    sort_best_first(&mut trials);
    trials
}

struct Search<'a> {
    judge: &'a mut dyn Judge,
    observer: &'a mut dyn SearchObserver,
    engine: &'a Engine,
    batches: Vec<Vec<Trial>>,
    unbatched: Vec<Trial>,
    seeds: usize,
}

impl Search<'_> {
    /// Records a batch, and returns whether the search is to go on.
    fn report(&mut self, batch: Vec<Trial>) -> Result<bool> {
        let ranks = self.engine.ranks();
        let goes_on = ranks.rank() > 0 || self.observer.batch_ended(&batch).is_continue();
        self.batches.push(batch);
        Ok(ranks.all("go on", goes_on)?)
    }

    /// The trials after the batch of automatic fitting.
    fn trials_made(&self) -> usize {
        self.batches[1..].iter().map(Vec::len).sum()
    }

    /// A trial of each entrant with its mean error over the seeds, best first.
    fn try_batch(&mut self, entrants: Vec<Entrant>) -> Result<Vec<Trial>> {
        let seeds = self.seeds;
        let of_entrant = |entrant: &Entrant| {
            Vec::from_iter((0..seeds).map(|step| entrant.with_later_seed(step)))
        };
        let runs = self.try_each(entrants.iter().flat_map(of_entrant).collect())?;
        let mean = |runs: &[Trial]| Trial {
            error: match runs.iter().all(|run| run.error < FAILED) {
                true => runs.iter().map(|run| run.error / seeds as f64).sum(),
                false => FAILED,
            },
            ..runs[0].clone()
        };
        let mut batch = Vec::from_iter(runs.chunks(seeds).map(mean));
        sort_best_first(&mut batch);
        Ok(batch)
    }

    /// A trial of each entrant, in their order.
    fn try_each(&mut self, entrants: Vec<Entrant>) -> Result<Vec<Trial>> {
        let trial_among = |trials: &[Trial], entrant: &Entrant| {
            trials
                .iter()
                .find(|trial| entrant.was_tried_in(trial))
                .cloned()
        };
        let is_new = |entrant: &&Entrant| trial_among(&self.unbatched, entrant).is_none();
        let new = entrants.iter().filter(is_new).cloned().collect();
        let mut tried = self
            .judge
            .try_entrants(new, &mut |trial| self.observer.trial_ended(trial))?;
        tried.extend_from_slice(&self.unbatched);
        let trial_of = |entrant| {
            trial_among(&tried, entrant).unwrap_or_else(|| entrant.trial_as_it_is(FAILED))
        };
        Ok(entrants.iter().map(trial_of).collect())
    }
}

/// Searches until it is told to stop or has made the wanted trials, and returns all its batches.
pub(super) fn search(
    judge: &mut dyn Judge,
    tuning: &Tuning,
    engine: &Engine,
    observer: &mut dyn SearchObserver,
) -> Result<Vec<Vec<Trial>>> {
    let seeds = tuning.seeds.unwrap_or(1);
    if !(1..=MOST_SEEDS).contains(&seeds) {
        return Err(Error::invalid(
            "seeds",
            seeds,
            format!("use 1 to {MOST_SEEDS}"),
        ));
    }
    let mut batches = from_rank_0(tuning.resume.clone(), engine)?;
    let mut unbatched = from_rank_0(observer.unbatched_trials(), engine)?;
    for trial in batches.iter_mut().flatten().chain(&mut unbatched) {
        let ridge = trial.config.ridge;
        trial.config = judge.entrant_of(trial).config;
        trial.config.ridge = ridge;
    }
    let mut search = Search {
        judge,
        observer,
        engine,
        batches,
        unbatched,
        seeds,
    };

    let mut goes_on = true;
    if search.batches.is_empty() {
        let first_batch = search.judge.first_batch()?;
        let has_no_model = first_batch.is_empty();
        goes_on = search.report(first_batch)? || has_no_model;
    }
    let ranks = engine.ranks().size();
    let batch_size = if ranks > MOST_RANKS_FOR_FIXED_BATCH {
        2 * ranks * engine.threads()
    } else {
        BATCH
    };
    let batch_size = from_rank_0(batch_size, engine)?;
    let wanted = tuning.trials.unwrap_or(usize::MAX);
    while goes_on && search.trials_made() < wanted {
        engine.check_stop()?;
        let count = batch_size.min(wanted - search.trials_made());
        let entrants = search.judge.suggest(&search.batches, count)?;
        if entrants.is_empty() {
            break;
        }
        let batch = search.try_batch(entrants)?;
        goes_on = search.report(batch)?;
    }
    Ok(search.batches)
}
