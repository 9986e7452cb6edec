//! A search of the user's space for a model of labelled data, in which each trial is cross-validated.

use resdag_core::Engine;

use super::outcome::Verdict;
use super::search::{Judge, ranked, search};
use super::suggest::{new_entrants, random_for};
use super::{SearchObserver, Tuning};
use crate::base::{Error, Result, Series};
use crate::model::{Model, Selection};
use crate::options::{Entrant, Space, Trial};
use crate::score::{Metric, metrics};
use crate::train::Score;

/// Labelled data, and the user's options for it.
pub(crate) trait Labelled: Sync {
    /// A point of the space, or a trial's model, with the user's options laid over it.
    fn entrant(&self, point: Entrant) -> Entrant;

    /// The estimate of each label by a model that has not seen it, and then the labels.
    fn held_out(&self, entrant: &Entrant, engine: &Engine) -> Result<(Series, Series)>;

    fn fit(&self, entrant: &Entrant, engine: &Engine) -> Result<Model>;
}

struct LabelJudge<'a> {
    data: &'a dyn Labelled,
    space: &'a Space,
    metric: Option<&'a Metric>,
    seed: u64,
    engine: &'a Engine,
    /// Why a model could not be tried. That matters only if none can.
    failure: Option<Error>,
}

impl LabelJudge<'_> {
    fn score(&self, entrant: &Entrant, engine: &Engine) -> Result<Score> {
        let (estimates, truth) = self.data.held_out(entrant, engine)?;
        let error = match self.metric {
            Some(metric) => metric.of_known_rows(estimates.values(), truth.values(), truth.width()),
            None => Some(metrics::nrmse(&estimates, &truth)?),
        };
        Ok(Score {
            ridge: 0.0,
            error: error
                .filter(|error| error.is_finite())
                .ok_or(Error::Overflow)?,
            misses: Vec::new(),
            evidence: None,
        })
    }
}

impl Judge for LabelJudge<'_> {
    fn first_batch(&mut self) -> Result<Vec<Trial>> {
        Ok(Vec::new())
    }

    fn suggest(&self, batches: &[Vec<Trial>], count: usize) -> Result<Vec<Entrant>> {
        let earlier = Vec::from_iter(batches.iter().flatten());
        let mut random = random_for(self.seed, batches);
        new_entrants(count, &earlier, |_, _| {
            let config = self.space.propose(&earlier, &mut random)?;
            Ok(Some(self.data.entrant(Entrant { config })))
        })
    }

    fn try_entrants(
        &mut self,
        entrants: Vec<Entrant>,
        finished: &mut dyn FnMut(&Trial),
    ) -> Result<Vec<Trial>> {
        // One thread for each trial, so that their number changes no error.
        let try_one = |job: usize, engine: &Engine| {
            Verdict(self.score(&entrants[job], &engine.clone().with_threads(1)))
        };
        let announce = |job: usize, verdict: &Verdict| {
            if let Ok(score) = &verdict.0 {
                finished(&entrants[job].trial_as_it_is(score.error));
            }
        };
        let verdicts = self.engine.share_jobs(entrants.len(), try_one, announce)?;
        self.engine.check_stop()?;
        let mut trials = Vec::new();
        for (entrant, verdict) in entrants.iter().zip(verdicts) {
            match verdict.0 {
                Ok(score) => trials.push(entrant.trial_as_it_is(score.error)),
                Err(failure) => _ = self.failure.get_or_insert(failure),
            }
        }
        Ok(trials)
    }

    fn entrant_of(&self, trial: &Trial) -> Entrant {
        let config = trial.config.clone();
        self.data.entrant(Entrant { config })
    }
}

/// Searches for a model, and fits the best to all the data.
pub(crate) fn tune_labelled(
    data: &dyn Labelled,
    seed: u64,
    tuning: &Tuning,
    engine: &Engine,
    observer: &mut dyn SearchObserver,
) -> Result<Model> {
    let no_space = || {
        Error::invalid(
            "the space",
            "missing",
            "say which options to vary for labelled data",
        )
    };
    let mut judge = LabelJudge {
        data,
        space: tuning.space.as_ref().ok_or_else(no_space)?,
        metric: tuning.metric.as_ref(),
        seed,
        engine,
        failure: None,
    };
    let mut trials = ranked(&search(&mut judge, tuning, engine, observer)?);
    let Some(best) = trials.first_mut() else {
        let no_trials = || Error::invalid("trials", 0, "make at least one");
        return Err(judge.failure.unwrap_or_else(no_trials));
    };
    best.is_chosen = true;
    let model = data.fit(&judge.entrant_of(best), engine)?;
    Ok(model.with_selection(Selection {
        origins: 0,
        horizon: 0,
        trials,
    }))
}
