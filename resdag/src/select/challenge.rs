//! Whether a contest's winner is to replace the direct model.
//!
//! The winner is the best of many on the held-out rows, so it looks better there than it is. The
//! direct model is the standard, and gives way only by a margin that those rows can show.

use super::contest::Contest;
use crate::base::{Error, Result, Series};
use crate::model::Model;
use crate::options::{Resolved, Trial};
use crate::score::Misses;

/// The margin, as the log of a ratio of errors, if there were one independent forecast.
const CHANCE: f64 = 0.25;
/// The further margin if there were one held-out row. Some model always suits a handful.
const CHANCE_IN_ROWS: f64 = 8.0;
/// With up to this many rows, the early ones may be too few to show a season that all of them do.
const FEW_ROWS: usize = 3_000;
/// An error below this is rounding, which nothing can improve on.
const EXACT: f64 = 1e-10;

impl Contest<'_> {
    /// Whether the least of many errors is below a standard by more than chance or rounding would
    /// make it.
    pub(super) fn is_clearly_less(&self, error: f64, standard: f64) -> bool {
        let by_forecasts = CHANCE / self.hold_out.independent_forecasts().sqrt();
        let margin = (-by_forecasts - CHANCE_IN_ROWS / self.hold_out.rows as f64).exp();
        standard >= EXACT && error < margin * standard
    }

    /// Whether there is a direct model with a chance, as the contest stands.
    fn has_challenger(&self) -> bool {
        let has_calendar = self.series.iter().any(|own| !own.seasons().is_empty());
        let is_doubtful = has_calendar || self.has_trend || self.shape.rows <= FEW_ROWS;
        self.direct.is_some() && (is_doubtful || !self.favours_nonlinear())
    }

    /// The direct model's misses, if it has a chance. It is fitted only once.
    fn challengers_misses(&mut self) -> Result<Option<Misses>> {
        let Some(direct) = self.direct.as_ref().filter(|_| self.has_challenger()) else {
            return Ok(None);
        };
        if self.direct_misses.is_none() {
            self.direct_misses = match self.misses_of_direct(direct) {
                // The early rows of a column may all be missing.
                Err(Error::NoValues { .. }) => None,
                misses => Some(misses?),
            };
        }
        Ok(self.direct_misses.clone())
    }

    /// The error that a model has to come near to matter: the best one's, or the direct model's.
    pub(super) fn error_to_beat(&mut self) -> Result<f64> {
        let Some(least) = self.outcomes.first().map(|best| best.score.error) else {
            return Ok(f64::INFINITY);
        };
        let misses = self.challengers_misses()?;
        // A model that stays valid for longer wins whatever its error.
        let standing = misses.filter(|misses| !self.outlasts(misses));
        Ok(standing.map_or(least, |misses| self.hold_out.error(&misses).min(least)))
    }

    /// The direct model's trial, which is chosen if it stands. `None` if it has no chance.
    pub(super) fn try_direct(&mut self) -> Result<Option<Trial>> {
        let (Some(misses), Some(direct)) = (self.challengers_misses()?, &self.direct) else {
            return Ok(None);
        };
        let error = self.hold_out.error(&misses);
        let winner = &self.outcomes[self.choice()[0]];
        let is_beaten = self.is_clearly_less(winner.score.error, error) || self.outlasts(&misses);
        Ok(Some(Trial {
            config: direct.config.clone(),
            error,
            is_chosen: error < EXACT || !is_beaten,
        }))
    }

    /// The misses of the direct model, fitted to the rows before the held-out ones.
    fn misses_of_direct(&self, direct: &Resolved) -> Result<Misses> {
        let engine = &self.engine.alone();
        let mut early = self.hold_out.rows_before(&self.series);
        let fit =
            |series: &[Series]| Model::fit(direct.clone(), series.into(), engine, self.threads);
        if self.shape.rows <= FEW_ROWS
            && let Some(mixture) = fit(&self.series)?.mixture()
        {
            let with_seasons = |own: Series| own.with_seasons(mixture.seasons.clone());
            early = early.into_iter().map(with_seasons).collect();
        }
        let model = fit(&early)?;
        let rows = model.encoding().training_rows(&self.series)?;
        let mut misses = Vec::new();
        for origins in self.hold_out.origins.chunk_by(|a, b| a.series == b.series) {
            let seen = Vec::from_iter(origins.iter().map(|origin| origin.row + 1));
            let series = &self.series[origins[0].series];
            let forecasts = model.forecasts_from(series, &seen, self.hold_out.horizon)?;
            for (forecast, &origin) in forecasts.iter().zip(origins) {
                misses.extend(self.hold_out.misses_of(forecast.values(), &rows, origin));
            }
        }
        Ok(misses)
    }
}
