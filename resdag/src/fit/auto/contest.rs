//! Compares models on the same held-out rows.

use std::borrow::Cow;

use super::choice::Family;
use super::portfolio::{self, Shape};
use crate::config::{Blueprint, Purpose};
use crate::encoding::Encoding;
use crate::fit::hold_out::{HoldOut, Misses};
use crate::fit::single::Unfitted;
use crate::fit::{Selection, Trial, ensemble, ridge_search};
use crate::{CellKind, Combine, Config, Engine, Error, Learn, Model, Result, Ridge, Series};

/// Models are compared on at most this many of the last rows.
const MOST_ROWS: usize = 10_000;
/// One fold of a short series says too little, so there models are fitted and scored several times.
const MOST_ROWS_FOR_FOLDS: usize = 3_000;
const LONGEST_WARM_UP: usize = 300;
/// The most arithmetic for the models of one round, in multiply-adds. It counts sizes, never time.
const ROUND_BUDGET: f64 = 1.2e11;
/// Echo state networks are refined only if the best of them is within this factor of the best model.
const PROMISING: f64 = 30.0;

/// A model of the portfolio and how it did.
pub(super) struct Outcome {
    /// As the portfolio gave it.
    candidate: Config,
    /// With the user's options.
    pub config: Config,
    pub ridge: f64,
    pub error: f64,
    pub misses: Misses,
}

pub(super) struct Contest<'a> {
    /// The user's options that hold for each model.
    given: Config,
    series: Cow<'a, [Series]>,
    pub encoding: Encoding,
    pub hold_out: HoldOut,
    pub shape: Shape,
    engine: &'a Engine,
    /// Gives each model one thread, so that no result depends on how many there are.
    pub is_serial: bool,
    /// For each call of `try_all`.
    pub budget: f64,
    /// Best first.
    pub outcomes: Vec<Outcome>,
    /// Why the first model that could not be tried failed.
    refusal: Option<Error>,
}

impl Outcome {
    fn trial(&self) -> Trial {
        let config = Config {
            ridge: Some(Ridge::Fixed(self.ridge)),
            ..self.config.clone()
        };
        Trial {
            config,
            error: self.error,
            is_chosen: false,
        }
    }
}

/// The last series, up to `budget` rows in all. One that is too long on its own is cut.
fn last_rows(series: &[Series], budget: usize) -> Cow<'_, [Series]> {
    let mut total = 0;
    let whole = series.iter().rev().take_while(|series| {
        total += series.len();
        total <= budget
    });
    let first = series.len() - whole.count();
    let room = budget - series[first..].iter().map(Series::len).sum::<usize>();
    match first.checked_sub(1).filter(|_| room > budget / 2) {
        Some(cut) => [
            &[series[cut].slice(series[cut].len() - room..)],
            &series[first..],
        ]
        .concat()
        .into(),
        None => series[first..].into(),
    }
}

impl<'a> Contest<'a> {
    /// `None` if the series are too short to hold any rows out.
    pub(super) fn new(
        given: &Config,
        series: &'a [Series],
        engine: &'a Engine,
    ) -> Result<Option<Self>> {
        let encoding = Encoding::fit(
            &Config {
                bounded: Some(true),
                ..given.clone()
            },
            series,
            engine.ranks(),
        )?;
        let shortest = series.iter().map(Series::len).min().unwrap_or(0);
        let warm_up = given.washout.unwrap_or(LONGEST_WARM_UP.min(shortest / 4));
        if shortest < warm_up.saturating_add(3) {
            return Ok(None);
        }
        resdag_core::Error::check_positive("horizon", given.horizon.unwrap_or(1))?;
        // Where values are missing, the last rows may hold few that can be used.
        let usable = encoding
            .rows(series, true)?
            .leaving_off(encoding.rows_without_truth())
            .usable_steps(0, 0);
        let (mut kept, mut gaps) = (0, 0);
        for &is_usable in usable.iter().flatten().rev() {
            *if is_usable { &mut kept } else { &mut gaps } += 1;
            if kept == MOST_ROWS {
                break;
            }
        }
        let series = last_rows(series, (MOST_ROWS + gaps).max(4 * warm_up));
        let rows = encoding
            .rows(&series, true)?
            .leaving_off(encoding.rows_without_truth());
        let shape = Shape {
            inputs: encoding.input_width(),
            rows: series
                .iter()
                .map(Series::len)
                .sum::<usize>()
                .saturating_sub(gaps),
            most_warm_up: warm_up,
        };
        let Some(hold_out) = HoldOut::new(
            &rows,
            [warm_up; 2],
            given.horizon,
            shape.rows <= MOST_ROWS_FOR_FOLDS,
            &Default::default(),
        )?
        else {
            return Ok(None);
        };
        let given = Config {
            ridge: given.ridge.filter(|&ridge| ridge != Ridge::Auto),
            bounded: given.bounded.or((!encoding.is_open_loop()).then_some(true)),
            pad_history: given
                .pad_history
                .or((!encoding.is_open_loop()).then_some(true)),
            ensemble: None,
            combine: None,
            ensemble_feedback: None,
            ..given.clone()
        };
        Ok(Some(Self {
            given,
            series,
            encoding,
            hold_out,
            shape,
            engine,
            is_serial: false,
            budget: ROUND_BUDGET,
            outcomes: Vec::new(),
            refusal: None,
        }))
    }

    /// The models tried since the last call, best first.
    pub(super) fn take_trials(&mut self) -> Vec<Trial> {
        self.outcomes
            .drain(..)
            .map(|outcome| outcome.trial())
            .collect()
    }

    /// Fits the winner, or an ensemble of the best, to `series`. `others` are earlier trials to report as well.
    pub(super) fn finish(
        self,
        wanted: &Config,
        series: &[Series],
        others: Vec<Trial>,
        engine: &Engine,
    ) -> Result<Model> {
        if self.outcomes.is_empty() {
            return Err(self.refusal.unwrap_or(Error::Overflow));
        }
        let &Config {
            ensemble,
            mut combine,
            ensemble_feedback,
            ..
        } = wanted;
        let mut trials: Vec<Trial> = self
            .outcomes
            .iter()
            .map(Outcome::trial)
            .chain(others)
            .collect();
        // A user who gives the size of the ensemble gets that many of the best model.
        let chosen = if ensemble.is_some() {
            vec![0]
        } else {
            self.choice()
        };
        chosen
            .iter()
            .for_each(|&index| trials[index].is_chosen = true);
        let mut config = trials[chosen[0]].config.clone();
        if chosen.len() > 1
            || ensemble.is_none() && (combine.is_some() || ensemble_feedback.is_some())
        {
            combine = combine.or(Some(Combine::Median));
            let members = chosen
                .iter()
                .map(|&index| trials[index].config.clone().split_shared().1);
            config = Config {
                members: Some(members.collect()),
                ..config.split_shared().0
            };
        }
        let model = ensemble::fit(
            &Config {
                ensemble,
                combine,
                ensemble_feedback,
                ..config
            },
            series,
            engine,
        )?;
        Ok(model.with_selection(Selection {
            origins: self.hold_out.origins.len(),
            horizon: self.hold_out.horizon,
            trials,
        }))
    }

    pub(super) fn run_portfolio(&mut self) -> Result<()> {
        let mut candidates = self.shape.first_round();
        if !self.encoding.columns.drivers.is_empty() && !self.encoding.is_open_loop() {
            let both_leads = |config: Config| {
                [0, 1].map(|lead| Config {
                    driver_lead: Some(lead),
                    ..config.clone()
                })
            };
            candidates = candidates.into_iter().flat_map(both_leads).collect();
        }
        self.try_all(candidates, None)?;
        self.refine()?;
        if self.is_nonlinear() {
            self.refine()?;
        }
        if let Some(best) = self.best_network().filter(|_| self.is_nonlinear()) {
            // An SVD of this size would take longer than all the rest, so only nearby penalties are tried.
            let exponent = best.ridge.log10().round().clamp(-300.0, 300.0) as i32;
            let nearby = [exponent + 2, exponent, exponent - 2].map(ridge_search::power_of_ten);
            self.try_all(
                Vec::from_iter(self.shape.enlarged(&best.candidate)),
                Some(&nearby),
            )?;
        }
        Ok(())
    }

    /// Whether nonlinear models are ahead by enough to be worth more work.
    fn is_nonlinear(&self) -> bool {
        self.ranked(Family::Linear)
            .next()
            .is_none_or(|linear| self.is_outclassed(linear))
    }

    /// Tries each small change to the best network, and then the helpful ones together.
    fn refine(&mut self) -> Result<()> {
        let Some(best) = self.best_network() else {
            return Ok(());
        };
        let (centre, error) = (best.candidate.clone(), best.error);
        let changes = portfolio::changes(&centre);
        let changed = |change: &Config| change.clone().or(centre.clone());
        self.try_all(changes.iter().map(changed).collect(), None)?;
        let better = self
            .outcomes
            .iter()
            .take_while(|outcome| outcome.error < error);
        let helpful = better.filter_map(|outcome| {
            changes
                .iter()
                .find(|change| changed(change) == outcome.candidate)
        });
        let together = helpful
            .cloned()
            .fold(Config::default(), Config::or)
            .or(centre.clone());
        let further = portfolio::twice_as_far(&centre, &together);
        self.try_all(vec![together, further], None)
    }

    /// The best echo state network, if it is promising and the best model leaves something to gain.
    fn best_network(&self) -> Option<&Outcome> {
        let least = self.outcomes.first()?.error;
        let best = self
            .outcomes
            .iter()
            .find(|outcome| outcome.config.cell == Some(CellKind::Esn))?;
        // Large errors are mostly noise, which no model of any size removes.
        let reach = if least > 0.1 { 1.5 } else { PROMISING };
        (best.error <= reach * least).then_some(best)
    }

    /// The candidate with the user's options, which are held fixed.
    pub(super) fn with_given(&self, mut candidate: Config) -> Config {
        let given = &self.given;
        if self.encoding.is_open_loop() {
            // Its errors are in scaled units, so all models need one scaler.
            (candidate.learn, candidate.scaler) = (Some(Learn::Value), None);
        }
        if given.density.is_some() || given.custom_topology.is_some() {
            candidate.topology = None;
        }
        if given
            .cell
            .or(candidate.cell)
            .and_then(CellKind::traits)
            .is_some()
        {
            candidate.leak_rate = None;
        }
        if let Some(rates @ [_, _, ..]) = given.leak_rate.as_ref().map(|rate| rate.rates()) {
            candidate.units = Some(rates.len());
        }
        given.clone().or(candidate)
    }

    /// Whether the options apply to a model of a size that the data supports and a search can afford.
    pub(super) fn suits(&self, config: &Config) -> bool {
        let fits = |blueprint: Blueprint| {
            let features = blueprint.features(&self.encoding).unwrap_or(usize::MAX);
            let is_ngrc = config.cell == Some(CellKind::Ngrc);
            !is_ngrc
                || blueprint.washout(0) <= self.shape.most_warm_up
                    && features <= (self.shape.rows / 3).min(1_000)
        };
        Blueprint::new(config, Purpose::Fit).is_ok_and(fits)
    }

    /// Tries those of the candidates that are new, suit the user's options and fit the budget.
    pub(super) fn try_all(
        &mut self,
        candidates: Vec<Config>,
        alphas: Option<&[f64]>,
    ) -> Result<()> {
        self.try_each(candidates, alphas, &mut |_| ())
    }

    /// The same. On rank 0, `finished` sees each trial as soon as it ends.
    pub(super) fn try_each(
        &mut self,
        candidates: Vec<Config>,
        alphas: Option<&[f64]>,
        finished: &mut dyn FnMut(&Trial),
    ) -> Result<()> {
        let (mut entries, mut spent) = (Vec::<(Config, Config, usize)>::new(), 0.0);
        for candidate in candidates {
            let config = self.with_given(candidate.clone());
            let mut tried = self
                .outcomes
                .iter()
                .map(|outcome| &outcome.config)
                .chain(entries.iter().map(|entry| &entry.1));
            if tried.any(|tried| *tried == config) {
                continue;
            }
            let blueprint = match Blueprint::new(&config, Purpose::Fit) {
                Err(refusal @ Error::Inapplicable { .. }) => {
                    self.refusal.get_or_insert(refusal);
                    continue;
                }
                blueprint => blueprint?,
            };
            let features = blueprint.features(&self.encoding).unwrap_or(usize::MAX);
            let width = features as f64 + self.encoding.output_scaler().len() as f64;
            let cost = width
                * width
                * (self.shape.rows as f64 + 10.0 * width * self.hold_out.folds() as f64);
            if spent + cost <= self.budget || self.outcomes.is_empty() && entries.is_empty() {
                spent += cost;
                entries.push((candidate, config, features));
            }
        }

        let search = |(_, config, features): &(Config, Config, usize), engine: &Engine| {
            let engine =
                &engine
                    .clone()
                    .with_threads(if self.is_serial { 1 } else { engine.threads() });
            let alphas = match (config.ridge, alphas) {
                (Some(Ridge::Fixed(alpha)), _) => vec![alpha],
                (_, Some(alphas)) => alphas.to_vec(),
                _ => ridge_search::penalties(*features, 2),
            };
            ridge_search::run(
                &Unfitted::new(config, &self.series, engine)?,
                &self.hold_out,
                &alphas,
            )
        };
        // The largest go first, so that no thread is left with one at the end.
        let mut order = Vec::from_iter(0..entries.len());
        order.sort_by_key(|&index| std::cmp::Reverse(entries[index].2));
        // A result is the penalty, the error and the misses, or nothing for a failure.
        let job = |job: usize, engine: &Engine| match search(&entries[order[job]], engine) {
            Ok(search) => bytemuck::cast_slice(
                &[&[search.best.ridge, search.best.error], &search.misses[..]].concat(),
            )
            .to_vec(),
            Err(_) => Vec::new(),
        };
        let outcome = |job: usize, bytes: &[u8]| {
            let ((candidate, config, _), mut values) = (
                entries[order[job]].clone(),
                bytes.chunks_exact(8).map(bytemuck::pod_read_unaligned),
            );
            Some(Outcome {
                candidate,
                config,
                ridge: values.next()?,
                error: values.next()?,
                misses: values.collect(),
            })
        };
        let results = self.engine.farm(entries.len(), job, |job, bytes| {
            outcome(job, bytes)
                .iter()
                .for_each(|outcome| finished(&outcome.trial()))
        })?;
        let mut outcomes = Vec::from_iter(
            results
                .iter()
                .enumerate()
                .filter_map(|(job, bytes)| Some((order[job], outcome(job, bytes)?))),
        );
        outcomes.sort_by_key(|outcome| outcome.0);
        // One model that overflows or does not fit must not end the search; its reason matters only if all do.
        if let Some(first) = entries
            .first()
            .filter(|_| outcomes.is_empty() && self.outcomes.is_empty())
        {
            self.refusal = search(first, &self.engine.alone()).err();
        }
        self.outcomes
            .extend(outcomes.into_iter().map(|outcome| outcome.1));
        // The sort is stable, so among errors that are only rounding the simplest model stays first.
        let rank = |outcome: &Outcome| outcome.error.max(1e-14);
        self.outcomes.sort_by(|a, b| rank(a).total_cmp(&rank(b)));
        Ok(())
    }
}
