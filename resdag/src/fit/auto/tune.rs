//! A longer search than automatic fitting makes.

use std::ops::ControlFlow;

use rand_xoshiro::Xoshiro256PlusPlus;
use rand_xoshiro::rand_core::SeedableRng;

use super::choice::Family;
use super::{Contest, Space};
use crate::{CellKind, Config, Engine, Error, Model, Result, Series, Trial};

/// The trials that are proposed together. It is fixed, so that the threads do not change the search, but
/// grows beyond four ranks to keep them busy.
const BATCH: usize = 8;
/// The best trials of each family, which are run again to choose an ensemble.
const FINALISTS: usize = 5;
/// A proposal that was tried before, or is too large to try, is drawn again up to this often.
const REDRAWS: usize = 30;

/// The options of [`Config::tune_on`].
#[derive(Clone, Debug, Default)]
pub struct Tuning {
    /// The trials to make after the portfolio of automatic fitting. Default none: until told to stop.
    pub trials: Option<usize>,
    /// What to vary. Default none: ESNs and NG-RCs, mostly of whichever kind is ahead. With a space of the user's,
    /// the portfolio is left out.
    pub space: Option<Space>,
    /// The batches that an earlier search with the same data and options reported, to go on from.
    pub resume: Vec<Vec<Trial>>,
}

impl Tuning {
    /// How long a search runs when it is given neither a time nor a number of trials.
    pub const DEFAULT_TIME: std::time::Duration = std::time::Duration::from_secs(60);
}

impl Config {
    /// Searches for a model, with the options that are set held fixed, and fits the best to all of `series`.
    ///
    /// `report` gets each finished batch of trials, the portfolio's first, and may stop the search; the best so far
    /// is then fitted. For a given number of trials, the model is the same on any number of threads.
    ///
    /// ```
    /// use std::ops::ControlFlow;
    ///
    /// use resdag::prelude::*;
    ///
    /// let (data, engine) = ([MackeyGlass::default().generate(300)?], BackendKind::default().engine()?);
    /// let tuning = resdag::Tuning { trials: Some(8), ..Default::default() };
    /// let model = Config::default().tune_on(&data, &tuning, &engine, |_| ControlFlow::Continue(()))?;
    /// # Ok::<(), resdag::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`fit_on`](Self::fit_on), or if no rows can be held out or no trial succeeds.
    pub fn tune_on(
        &self,
        series: &[Series],
        tuning: &Tuning,
        engine: &Engine,
        report: impl FnMut(&[Trial]) -> ControlFlow<()>,
    ) -> Result<Model> {
        self.tune_trial_by_trial(series, tuning, &[], engine, |_| (), report)
    }

    /// [`tune_on`](Self::tune_on) that loses no trial. After the portfolio, `finished` sees each as soon as it ends;
    /// those of a batch that never ended can be given back as `unreported`. Only rank 0's callbacks are called, and
    /// only its earlier trials count.
    ///
    /// # Errors
    /// As [`tune_on`](Self::tune_on).
    #[doc(hidden)]
    pub fn tune_trial_by_trial(
        &self,
        series: &[Series],
        tuning: &Tuning,
        unreported: &[Trial],
        engine: &Engine,
        mut finished: impl FnMut(&Trial),
        mut report: impl FnMut(&[Trial]) -> ControlFlow<()>,
    ) -> Result<Model> {
        let ranks = engine.ranks();
        let mut report =
            |batch: &[Trial]| ranks.all("go on", ranks.rank() > 0 || report(batch).is_continue());
        let (mut batches, unreported) =
            from_rank_0((tuning.resume.clone(), unreported.to_vec()), engine)?;
        crate::config::refuse(
            self,
            &["weights", "members", "nodes", "learning", "patch"],
            "to a search, which chooses the model",
        )?;
        let too_short = || {
            Error::invalid(
                "the data",
                "too short to hold rows out",
                "give more rows, or a shorter washout",
            )
        };
        let mut contest = Contest::new(self, series, engine)?.ok_or_else(too_short)?;
        contest.is_serial = true;
        let mut goes_on = true;
        if batches.is_empty() {
            if tuning.space.is_none() {
                contest.run_portfolio()?;
            }
            batches.push(contest.take_trials());
            goes_on = report(&batches[0])?;
        }

        contest.budget = f64::INFINITY;
        let made = |batches: &[Vec<Trial>]| batches[1..].iter().map(Vec::len).sum::<usize>();
        let size = if ranks.size() > 4 {
            2 * ranks.size() * engine.threads()
        } else {
            BATCH
        };
        let size = from_rank_0(size, engine)?;
        while goes_on && made(&batches) < tuning.trials.unwrap_or(usize::MAX) {
            engine.check_stop()?;
            let count = size.min(tuning.trials.map_or(size, |trials| trials - made(&batches)));
            let candidates = self.propose(&contest, tuning.space.as_ref(), &batches, count)?;
            if candidates.is_empty() {
                break;
            }
            let is_new = |candidate: &&Self| {
                !unreported
                    .iter()
                    .any(|trial| is_same(&trial.config, candidate))
            };
            contest.try_each(
                candidates.iter().filter(is_new).cloned().collect(),
                None,
                &mut finished,
            )?;
            let tried = contest.take_trials();
            // Failures count too, and rank last.
            let trial_of = |config: Self| {
                let trial = tried
                    .iter()
                    .chain(&unreported)
                    .find(|trial| is_same(&trial.config, &config));
                trial.cloned().unwrap_or(Trial {
                    config,
                    error: f64::MAX,
                    is_chosen: false,
                })
            };
            let mut batch = Vec::from_iter(candidates.into_iter().map(trial_of));
            batch.sort_by(|a, b| a.error.total_cmp(&b.error));
            goes_on = report(&batch)?;
            batches.push(batch);
        }

        let mut trials: Vec<Trial> = batches
            .into_iter()
            .flatten()
            .filter(|trial| trial.error < f64::MAX)
            .collect();
        trials.sort_by(|a, b| a.error.total_cmp(&b.error));
        let mut finalists: Vec<Self> = Vec::new();
        trials.retain(|trial| {
            let alike = finalists
                .iter()
                .filter(|finalist| Family::of(finalist) == Family::of(&trial.config));
            let is_finalist = alike.count() < FINALISTS;
            finalists.extend(is_finalist.then(|| trial.config.clone()));
            !is_finalist
        });
        contest.try_all(finalists, None)?;
        contest.finish(self, series, trials, &engine.clone().with_threads(1))
    }

    /// Up to `count` models that have not been tried; fewer once the space runs out.
    fn propose(
        &self,
        contest: &Contest<'_>,
        space: Option<&Space>,
        batches: &[Vec<Trial>],
        count: usize,
    ) -> Result<Vec<Self>> {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(
            self.seed.unwrap_or_default() ^ (batches.len() as u64) << 32,
        );
        let earlier = || batches.iter().flatten();
        let best = earlier()
            .min_by(|a, b| a.error.total_cmp(&b.error))
            .map(|trial| &trial.config);
        let leader = best.and_then(|best| best.cell).unwrap_or_default();
        let other = if leader == CellKind::Esn {
            CellKind::Ngrc
        } else {
            CellKind::Esn
        };
        // Among many nonlinear models one will suit a trend's held-out rows by chance, and fail beyond them.
        let stays_linear = space.is_none()
            && contest.encoding.has_trend()
            && best.is_some_and(|best| best.degree == Some(1));
        let other = if stays_linear { leader } else { other };
        let default_of = |cell| Space::of(cell, contest.shape.inputs, contest.shape.rows);
        let defaults = [default_of(CellKind::Esn)?, default_of(CellKind::Ngrc)?];
        let mut candidates: Vec<Self> = Vec::new();
        for index in 0..count {
            for redraw in 0..REDRAWS {
                // One in four goes to the kind that is behind, as does any that its own kind cannot fill.
                let cell = self
                    .cell
                    .unwrap_or(if (index % 4 == 3) == (redraw < REDRAWS / 2) {
                        other
                    } else {
                        leader
                    });
                let default = &defaults[usize::from(cell == CellKind::Ngrc)];
                let alike: Vec<&Trial> = earlier()
                    .filter(|trial| space.is_some() || trial.config.cell == Some(cell))
                    .collect();
                let mut proposal = space.unwrap_or(default).propose(&alike, &mut random)?;
                proposal.cell.get_or_insert(self.cell.unwrap_or_default());
                proposal.driver_lead = proposal
                    .driver_lead
                    .or(best.and_then(|best| best.driver_lead));
                if stays_linear {
                    (proposal.degree, proposal.stride) = (Some(1), Some(1));
                }
                if proposal.delays == Some(1) {
                    proposal.stride = proposal.stride.and(Some(1));
                }
                let candidate = contest.with_given(proposal);
                let is_new = !earlier()
                    .map(|trial| &trial.config)
                    .chain(&candidates)
                    .any(|tried| is_same(tried, &candidate));
                if is_new && (space.is_some() || contest.suits(&candidate)) {
                    candidates.push(candidate);
                    break;
                }
            }
        }
        Ok(candidates)
    }
}

fn from_rank_0<T: serde::Serialize + serde::de::DeserializeOwned>(
    own: T,
    engine: &Engine,
) -> Result<T> {
    let unsendable = |error| Error::invalid("a trial", error, "it cannot be sent to other ranks");
    let all = engine.ranks().gather(
        "trials",
        &serde_json::to_vec(&own)
            .ok()
            .filter(|_| engine.ranks().rank() == 0)
            .unwrap_or_default(),
    )?;
    if engine.ranks().rank() == 0 {
        Ok(own)
    } else {
        serde_json::from_slice(&all[0]).map_err(unsendable)
    }
}

/// Whether `tried` is `candidate`, perhaps with the penalty that was found for it.
fn is_same(tried: &Config, candidate: &Config) -> bool {
    *tried
        == Config {
            ridge: candidate.ridge.or(tried.ridge),
            ..candidate.clone()
        }
}
