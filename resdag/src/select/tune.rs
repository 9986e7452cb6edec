//! A longer search than automatic fitting makes.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use resdag_core::Engine;

use super::outcome::Flexibility;
use super::screen;
use super::suggest::Suggester;
use super::{Contest, families};
use crate::base::{Error, Result, Series};
use crate::model::Model;
use crate::options::Outline;
use crate::options::{Constraints, Entrant, Space, Trial};
use crate::train::Threads;

/// The trials that are suggested together. It is fixed, so that the threads do not change the
/// search.
const BATCH: usize = 8;
/// With more ranks than this, a batch grows to keep them all busy.
const MOST_RANKS_FOR_FIXED_BATCH: usize = 4;
/// The best trials of each flexibility, which are run again to choose an ensemble.
const FINALISTS: usize = 5;
const MOST_SEEDS: usize = 1_000;
/// The error of a trial that failed, which so ranks last.
const FAILED: f64 = f64::MAX;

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
}

impl Tuning {
    /// How long a search runs when it is given neither a time nor a number of trials.
    pub const DEFAULT_TIME: Duration = Duration::from_secs(60);
}

/// Follows a search, and may stop it. Any function from a batch to a [`ControlFlow`] is one.
///
/// Under MPI only rank 0's observer is asked, and only its earlier trials count.
pub trait SearchObserver {
    /// Sees each finished batch of trials, best first. The first batch is that of automatic
    /// fitting. If this stops the search, the best model so far is fitted.
    fn batch_ended(&mut self, batch: &[Trial]) -> ControlFlow<()>;

    /// Sees each trial after the first batch as soon as it ends, so that a log need lose none.
    fn trial_ended(&mut self, _trial: &Trial) {}

    /// The trials of an earlier search whose batch never ended. They are not made again.
    fn unbatched_trials(&self) -> Vec<Trial> {
        Vec::new()
    }
}

impl<F: FnMut(&[Trial]) -> ControlFlow<()>> SearchObserver for F {
    fn batch_ended(&mut self, batch: &[Trial]) -> ControlFlow<()> {
        self(batch)
    }
}

/// Tells an observer when to stop a search so that it ends, with its final fit, after about a given
/// time.
#[derive(Clone, Debug)]
pub struct SearchClock {
    allowed: Option<Duration>,
    started: Instant,
    batch_started: Instant,
}

impl SearchClock {
    /// Starts the clock. A search with neither a `time` nor a number of trials gets
    /// [`Tuning::DEFAULT_TIME`].
    pub fn start(time: Option<Duration>, trials: Option<usize>) -> Self {
        Self {
            allowed: time.or(trials.is_none().then_some(Tuning::DEFAULT_TIME)),
            started: Instant::now(),
            batch_started: Instant::now(),
        }
    }

    /// Notes that a batch has ended, and returns the share of the time that is spoken for. At 1 or
    /// more, the search should stop.
    pub fn batch_ended(&mut self) -> f64 {
        // The next batch and the final fits would each take about as long as this batch did.
        let foreseen = self.started.elapsed() + 2 * self.batch_started.elapsed();
        self.batch_started = Instant::now();
        self.allowed
            .map_or(0.0, |allowed| foreseen.div_duration_f64(allowed))
    }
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

fn by_error(a: &Trial, b: &Trial) -> std::cmp::Ordering {
    a.error.total_cmp(&b.error)
}

struct Search<'a> {
    contest: Contest<'a>,
    observer: &'a mut dyn SearchObserver,
    batches: Vec<Vec<Trial>>,
    unbatched: Vec<Trial>,
    seeds: Option<usize>,
}

impl Search<'_> {
    /// Records a batch, and returns whether the search is to go on.
    fn report(&mut self, batch: Vec<Trial>) -> Result<bool> {
        let ranks = self.contest.engine.ranks();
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
        let seeds = self.seeds.unwrap_or(1);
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
        batch.sort_by(by_error);
        Ok(batch)
    }

    /// A trial of each entrant, in their order.
    fn try_each(&mut self, entrants: Vec<Entrant>) -> Result<Vec<Trial>> {
        let is_new = |entrant: &&Entrant| {
            !self
                .unbatched
                .iter()
                .any(|trial| entrant.was_tried_in(trial))
        };
        let new = entrants.iter().filter(is_new).cloned().collect();
        self.contest
            .try_entrants(new, &mut |trial| self.observer.trial_ended(trial))?;
        let tried = self.contest.take_trials();
        let trial_of = |entrant: Entrant| match tried
            .iter()
            .chain(&self.unbatched)
            .find(|trial| entrant.was_tried_in(trial))
        {
            Some(trial) => trial.clone(),
            None => Trial {
                config: entrant.config,
                error: FAILED,
                is_chosen: false,
            },
        };
        Ok(entrants.into_iter().map(trial_of).collect())
    }

    /// Tries the best few models of each flexibility again, since the choice needs their misses,
    /// and fits the result.
    fn finish(mut self, series: &[Series], threads: Threads) -> Result<Model> {
        let constraints = self.contest.constraints;
        let mut trials = Vec::from_iter(
            self.batches
                .into_iter()
                .flatten()
                .filter(|trial| trial.error < FAILED),
        );
        trials.sort_by(by_error);
        if self.seeds.is_some() && !trials.is_empty() {
            return self.contest.finish_with_first(series, trials, threads);
        }
        let mut finalists = Vec::new();
        let mut their_flexibilities = Vec::new();
        let mut others = Vec::new();
        for trial in trials {
            let entrant = constraints.laid_over(trial.config.clone());
            let flexibility = constraints
                .plan(&entrant)?
                .ok()
                .as_ref()
                .map(Flexibility::of);
            if their_flexibilities
                .iter()
                .filter(|&&other| other == flexibility)
                .count()
                < FINALISTS
            {
                finalists.push(entrant);
                their_flexibilities.push(flexibility);
            } else {
                others.push(trial);
            }
        }
        self.contest.try_entrants(finalists, &mut |_| ())?;
        self.contest.finish(series, others, threads)
    }
}

/// Searches for a model, and fits the best to all of `series`.
pub(crate) fn tune(
    constraints: &Constraints,
    series: &[Series],
    tuning: &Tuning,
    engine: &Engine,
    observer: &mut dyn SearchObserver,
) -> Result<Model> {
    if let Some(seeds) = tuning
        .seeds
        .filter(|seeds| !(1..=MOST_SEEDS).contains(seeds))
    {
        return Err(Error::invalid(
            "seeds",
            seeds,
            format!("use 1 to {MOST_SEEDS}"),
        ));
    }
    let series = &*screen::with_values(series, &constraints.data.columns);
    let series = &*screen::without_stubs(series);
    let constraints = &constraints.on(Outline::of(series)?)?;
    let batches = from_rank_0(tuning.resume.clone(), engine)?;
    let unbatched = from_rank_0(observer.unbatched_trials(), engine)?;
    let too_short = || {
        Error::invalid(
            "the data",
            "too short to hold rows out",
            "give more rows, or a shorter washout",
        )
    };
    let mut contest = Contest::new(constraints, series, engine)?.ok_or_else(too_short)?;
    contest.threads = Threads::OneForEachGraph;
    let starts_automatically = tuning.space.is_none() && tuning.seeds.is_none();
    if !starts_automatically {
        contest.direct = None;
    }
    let mut search = Search {
        contest,
        observer,
        batches,
        unbatched,
        seeds: tuning.seeds,
    };

    let mut goes_on = true;
    if search.batches.is_empty() {
        if starts_automatically {
            families::enter_all(&mut search.contest)?;
        }
        let first_batch = search.contest.take_trials();
        goes_on = search.report(first_batch)? || !starts_automatically;
    }
    search.contest.budget = f64::INFINITY;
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
        let suggester = Suggester::new(&search.contest, tuning.space.as_ref(), &search.batches);
        let entrants = suggester.suggest(batch_size.min(wanted - search.trials_made()))?;
        if entrants.is_empty() {
            break;
        }
        let batch = search.try_batch(entrants)?;
        goes_on = search.report(batch)?;
    }
    // A number of trials promises the same model on any number of threads. A search by the clock
    // does not.
    let threads = if tuning.trials.is_some() {
        Threads::OneForEachGraph
    } else {
        Threads::Shared
    };
    search.finish(series, threads)
}
