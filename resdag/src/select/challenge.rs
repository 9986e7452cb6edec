//! Whether a contest's winner is to replace the direct model.
//!
//! The winner is the best of many on the held-out rows, so it looks better there than it is. The
//! direct model is the standard, and gives way only by a margin that those rows can show.

use super::contest::Contest;
use crate::base::{Error, Result, Series};
use crate::model::Model;
use crate::options::{Resolved, Trial};
use crate::score::Misses;
use crate::train::Threads;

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

    /// The direct model's trial, which is chosen if it stands. `None` if it has no chance.
    pub(super) fn try_direct(&self, direct: &Resolved) -> Result<Option<Trial>> {
        let has_calendar = self.series.iter().any(|own| !own.seasons().is_empty());
        let is_doubtful = has_calendar || self.has_trend || self.shape.rows <= FEW_ROWS;
        if self.favours_nonlinear() && !is_doubtful {
            return Ok(None);
        }
        let misses = match self.misses_of_direct(direct) {
            // The early rows of a column may all be missing.
            Err(Error::NoValues { .. }) => return Ok(None),
            misses => misses?,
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
        let threads = Threads::OneForEachGraph;
        let fit = |series: &[Series]| Model::fit(direct.clone(), series.into(), engine, threads);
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
