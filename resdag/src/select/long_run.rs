//! Fits the contest's choice, and checks that its long run stays on the attractor.
//!
//! Held-out forecasts are short, and the model that does best in them may later collapse or leave
//! the data's range. It then loses to the best model that does neither.

use super::contest::Contest;
use super::outcome::{Flexibility, Outcome};
use crate::base::{Result, Series};
use crate::model::Model;
use crate::options::Trial;
use crate::score::{has_a_climate, keeps_climate};
use crate::train::Threads;

/// A long run has this many rows, or this many times the user's horizon if that is less.
const LONG_RUN: usize = 10_000;
const HORIZONS: usize = 10;
/// The series from whose ends a long run starts, and the rows of each that it is compared with.
const MOST_SERIES: usize = 4;
const MOST_ROWS: usize = 20_000;
/// The noise that may teach the best model to return to the attractor.
const TRAINING_NOISES: [f64; 3] = [1e-4, 1e-3, 1e-2];
/// The best models that may stand in for one that does not last, besides those with noise.
const BEST_STAND_INS: usize = 3;
/// A fit to this many times the contest's rows is rehearsed on those.
const FAR_MORE_ROWS: usize = 5;
/// A simulator's rival wins with this share of its error over a long run.
const FAR_CLOSER: f64 = 0.5;

/// A fitted model, and the trials that it is made of.
type Chosen = (Model, Vec<Trial>);

impl Contest<'_> {
    /// Whether the data seems to follow a nonlinear law.
    pub(super) fn is_deterministic(&self) -> bool {
        !self.shape.is_open_loop
            && !self.has_trend
            && (self.favours_nonlinear() || self.smoothed_winner().is_some())
    }

    /// The final model, fitted to all the `series`, and the trials that it is made of.
    pub(super) fn lasting_model(&mut self, series: &[Series], threads: Threads) -> Result<Chosen> {
        let ranks = match self.constraints.wants_copies() {
            true => vec![0],
            false => self.choice(),
        };
        let first = Vec::from_iter(ranks.iter().map(|&rank| self.outcomes[rank].trial()));
        if self.shape.is_simulator() {
            return self.best_simulator(self.fitted(&first, series, threads)?, series, threads);
        }
        if !self.is_deterministic() {
            return self.fitted(&first, series, threads);
        }
        let mut failed = None;
        if self.lasts_in_rehearsal(&first, series, threads)? {
            let chosen = self.fitted(&first, series, threads)?;
            if self.lasts(&chosen.0, series)? {
                return Ok(chosen);
            }
            failed = Some(chosen);
        }
        if let Some(stand_in) = self.stand_in(&first, series, threads)? {
            return Ok(stand_in);
        }
        failed.map_or_else(|| self.fitted(&first, series, threads), Ok)
    }

    /// The best single model that lasts, where that of the trials in `failed` has not.
    fn stand_in(
        &mut self,
        failed: &[Trial],
        series: &[Series],
        threads: Threads,
    ) -> Result<Option<Chosen>> {
        let best = &self.outcomes[0].entrant;
        let noisy = TRAINING_NOISES.map(|deviation| best.with_training_noise(deviation));
        self.try_entrants(noisy.to_vec(), &mut |_| ())?;
        let is_stand_in = |outcome: &&Outcome| {
            outcome.flexibility() == Flexibility::Nonlinear && failed != [outcome.trial()]
        };
        for (place, outcome) in self.outcomes.iter().filter(is_stand_in).enumerate() {
            let has_turn = place < BEST_STAND_INS || noisy.contains(&outcome.entrant);
            let alone = [outcome.trial()];
            if has_turn && self.lasts_in_rehearsal(&alone, series, threads)? {
                let stand_in = self.fitted(&alone, series, threads)?;
                if self.lasts(&stand_in.0, series)? {
                    return Ok(Some(stand_in));
                }
            }
        }
        Ok(None)
    }

    /// Whether a fit to all the `series` is worth making. If they are far longer than the contest's
    /// rows, a fit to those must last first.
    fn lasts_in_rehearsal(
        &self,
        trials: &[Trial],
        series: &[Series],
        threads: Threads,
    ) -> Result<bool> {
        let rows: usize = series.iter().map(Series::len).sum();
        if rows < FAR_MORE_ROWS * self.shape.rows {
            return Ok(true);
        }
        self.lasts(&self.fitted(trials, &self.series, threads)?.0, series)
    }

    /// Drivers say where a long run should go, so a simulator that drifts shows it on the very rows
    /// that it was fitted to. It is set against the best models of the kinds that seldom drift.
    fn best_simulator(&self, first: Chosen, series: &[Series], threads: Threads) -> Result<Chosen> {
        let longest = series.iter().max_by_key(|own| own.len());
        let Some(longest) =
            longest.filter(|_| self.constraints.horizon().is_none() && self.favours_nonlinear())
        else {
            return Ok(first);
        };
        let recent = longest.slice(longest.len().saturating_sub(MOST_ROWS)..);
        let drift_of = |model: &Model| -> Result<f64> {
            let origin = 1 + self
                .shape
                .most_warm_up
                .max(model.cell.memory().unwrap_or(0));
            let truth = model.columns().feedback_of(&recent.slice(origin..))?;
            let run = model
                .forecasts_from(&recent, &[origin], truth.len())?
                .swap_remove(0);
            Ok(self.hold_out.error_of_run(&run, &truth))
        };
        let mut needed = FAR_CLOSER * drift_of(&first.0)?;
        // A rival can hardly err less in a long run than on the held-out rows.
        let has_a_chance = |own: &Outcome| own.score.error < needed;
        let is_embedded =
            |own: &Outcome| own.entrant.config.embedding.is_some() && has_a_chance(own);
        let rivals = [
            self.outcomes.iter().position(is_embedded),
            self.best_smoothed(needed / self.outcomes[0].score.error),
        ];
        let mut best = first;
        for rank in rivals.into_iter().flatten() {
            let rival = self.fitted(&[self.outcomes[rank].trial()], series, threads)?;
            let drift = drift_of(&rival.0)?;
            if drift < needed {
                (needed, best) = (drift, rival);
            }
        }
        Ok(best)
    }

    fn fitted(&self, trials: &[Trial], series: &[Series], threads: Threads) -> Result<Chosen> {
        let resolved = self
            .constraints
            .final_model(trials, self.is_deterministic())?;
        let model = Model::fit(resolved, series.into(), self.engine, threads)?;
        Ok((model, trials.to_vec()))
    }

    fn lasts(&self, model: &Model, series: &[Series]) -> Result<bool> {
        let horizon = self.constraints.horizon().unwrap_or(LONG_RUN);
        let rows = horizon
            .saturating_mul(HORIZONS)
            .clamp(LONG_RUN / HORIZONS, LONG_RUN);
        for own in series.iter().step_by(series.len().div_ceil(MOST_SERIES)) {
            let recent = own.slice(own.len().saturating_sub(MOST_ROWS)..);
            let data = model.columns().feedback_of(&recent)?;
            if !has_a_climate(&data) {
                continue;
            }
            let run = model
                .forecasts_from(&recent, &[recent.len()], rows)?
                .swap_remove(0);
            if !keeps_climate(&run, &data) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
