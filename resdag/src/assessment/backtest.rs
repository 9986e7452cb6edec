use serde::Serialize;

use super::spaced;
use crate::metrics::{VALID_ERROR, root_mean_square};
use crate::scaler::Scaling;
use crate::{Config, Engine, Error, Model, Result, ScalerKind, Series};

const LONGEST_SEASON: usize = 400;
/// Seasons are compared on this many rows. Where they are wide, each says more and costs more.
const SEASON_ROWS: [usize; 2] = [100, 5_000];
const SEASON_VALUES: usize = 50_000;

/// The options of [`Config::evaluate_on`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Backtest {
    /// The length of each forecast.
    pub horizon: usize,
    /// The most origins, evenly spaced over the test rows. Default 50.
    pub origins: usize,
    /// The share of the series, at its end, that is forecast and never fitted. Default 0.3.
    pub test_share: f64,
    /// The period of the seasonal baseline, in rows. Default none: the one that suits the training rows best.
    pub season: Option<usize>,
}

/// One forecaster's root-mean-square errors, in standard deviations of the training rows. They are infinite where a
/// forecast diverged. Missing values are not scored.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Errors {
    /// Over all origins, lead times and columns.
    pub overall: f64,
    /// For each lead time, from 1.
    pub by_lead: Vec<f64>,
    /// The median, over the origins, of the leading steps with an error under 0.3.
    pub valid_steps: usize,
}

/// The outcome of a backtest.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Evaluation {
    /// The rows before the first origin.
    pub training_rows: usize,
    /// The number of forecasts.
    pub origins: usize,
    /// The model's errors.
    pub model: Errors,
    /// Those of repeating the last value.
    pub last_value: Errors,
    /// Those of repeating the last season.
    pub seasonal: Errors,
    /// That season's length in rows.
    pub season: usize,
}

impl Backtest {
    /// The defaults, at this horizon.
    pub fn new(horizon: usize) -> Self {
        Self {
            horizon,
            origins: 50,
            test_share: 0.3,
            season: None,
        }
    }

    /// The rows before the first origin.
    fn training_rows(&self, series: &Series) -> Result<usize> {
        resdag_core::Error::check_positive("horizon", self.horizon)?;
        resdag_core::Error::check_positive("origins", self.origins)?;
        if !(self.test_share > 0.0 && self.test_share < 1.0) {
            return Err(Error::invalid(
                "test_share",
                self.test_share,
                "use a value between 0 and 1",
            ));
        }
        let test_rows = (self.test_share * series.len() as f64).round() as usize;
        if test_rows < self.horizon || test_rows + 2 > series.len() {
            let needed = (self.horizon as f64 / self.test_share)
                .max(2.0 / (1.0 - self.test_share))
                .ceil() as usize;
            let purpose = format!(
                "a backtest of horizon {} on the last {} of it",
                self.horizon, self.test_share
            );
            return Err(Error::TooShort {
                series: series.label_or("the series"),
                rows: series.len(),
                needed,
                purpose,
            });
        }
        Ok(series.len() - test_rows)
    }
}

impl Config {
    /// A backtest with no look-ahead: the scaler, the choice of model and the fit see only the rows before the first
    /// origin, and each forecast only those before its own. Drivers are taken as known.
    ///
    /// # Errors
    /// As [`fit_on`](Self::fit_on) and [`Model::evaluate`].
    pub fn evaluate_on(
        &self,
        series: &Series,
        backtest: &Backtest,
        engine: &Engine,
    ) -> Result<Evaluation> {
        let config = Self {
            horizon: self.horizon.or(Some(backtest.horizon)),
            ..self.clone()
        };
        config
            .fit_on(&[series.slice(..backtest.training_rows(series)?)], engine)?
            .evaluate(series, backtest)
    }
}

impl Model {
    /// A backtest of this model as it is. It is fair only if the model was not fitted to the test rows.
    ///
    /// # Errors
    /// If an option is out of range, the series is too short, or the model cannot forecast it.
    pub fn evaluate(&self, series: &Series, backtest: &Backtest) -> Result<Evaluation> {
        let (training_rows, horizon) = (backtest.training_rows(series)?, backtest.horizon);
        let origins = spaced(training_rows, series.len() - horizon, backtest.origins);
        let forecasts = self.forecasts_from(series, &origins, horizon)?;
        let truth = self.columns().feedback_of(series)?;
        let scorer = Scorer::new(&truth, training_rows);
        let season = match backtest.season {
            Some(season) if (1..=training_rows).contains(&season) => season,
            Some(season) => {
                return Err(Error::invalid(
                    "season",
                    season,
                    format!("use 1 to {training_rows} rows"),
                ));
            }
            None => scorer.season(training_rows),
        };
        let model = scorer.errors(&origins, horizon, |at, lead| row(&forecasts[at], lead));
        if model.overall.is_nan() {
            let column = truth.names().swap_remove(0);
            return Err(Error::NoValues {
                series: format!("the last {} rows", series.len() - training_rows),
                column,
            });
        }
        let repeating = |period: usize| {
            scorer.errors(&origins, horizon, |at, lead| {
                row(&scorer.carried, origins[at] - period + lead % period)
            })
        };
        Ok(Evaluation {
            training_rows,
            origins: origins.len(),
            model,
            last_value: repeating(1),
            seasonal: repeating(season),
            season,
        })
    }
}

fn row(series: &Series, index: usize) -> &[f64] {
    &series.values()[index * series.width()..][..series.width()]
}

/// Compares guesses with the values that are not missing.
struct Scorer<'a> {
    truth: &'a Series,
    /// The truth with each column's last value in its gaps, for the baselines.
    carried: Series,
    deviations: Vec<f64>,
}

impl<'a> Scorer<'a> {
    fn new(truth: &'a Series, training_rows: usize) -> Self {
        let known = |column| {
            truth
                .column(column)
                .take(training_rows)
                .filter(|value| !value.is_nan())
        };
        let scalings = Vec::from_iter(
            (0..truth.width()).map(|column| Scaling::fit(ScalerKind::Standard, known(column))),
        );
        let (mut carried, width) = (truth.values().to_vec(), truth.width());
        for at in (0..carried.len()).filter(|&at| truth.values()[at].is_nan()) {
            carried[at] = if at < width {
                scalings[at].offset
            } else {
                carried[at - width]
            };
        }
        Self {
            truth,
            carried: truth.with_values(carried),
            deviations: scalings.iter().map(|s| s.scale).collect(),
        }
    }

    /// NaN if the whole row is missing.
    fn error(&self, guess: &[f64], index: usize) -> f64 {
        let miss = |((guess, truth), unit): ((&f64, &f64), &f64)| {
            if guess.is_finite() {
                (guess - truth) / unit
            } else {
                f64::INFINITY + truth
            }
        };
        root_mean_square(
            guess
                .iter()
                .zip(row(self.truth, index))
                .zip(&self.deviations)
                .map(miss),
        )
    }

    /// The lag at which the training rows repeat best.
    fn season(&self, training_rows: usize) -> usize {
        let rows = (SEASON_VALUES / self.truth.width()).clamp(SEASON_ROWS[0], SEASON_ROWS[1]);
        let recent = |lag: usize| {
            (training_rows / 2)
                .max(training_rows.saturating_sub(rows))
                .max(lag)..training_rows
        };
        let error = |lag| {
            root_mean_square(
                recent(lag).map(|index| self.error(row(&self.carried, index - lag), index)),
            )
        };
        deepest_dip(&Vec::from_iter(
            (1..=LONGEST_SEASON.min(training_rows / 2)).map(|lag| error(lag).powi(2)),
        )) + 1
    }

    /// `guess(origin's index, lead)` is a forecast row.
    fn errors<'b>(
        &self,
        origins: &[usize],
        horizon: usize,
        guess: impl Fn(usize, usize) -> &'b [f64],
    ) -> Errors {
        let error = |at: usize, lead: usize| self.error(guess(at, lead), origins[at] + lead);
        let at_lead = |lead| root_mean_square((0..origins.len()).map(|at| error(at, lead)));
        let by_lead: Vec<f64> = (0..horizon).map(at_lead).collect();
        let valid = |at| {
            (0..horizon)
                .position(|lead| error(at, lead) >= VALID_ERROR)
                .unwrap_or(horizon)
        };
        let mut valid: Vec<usize> = (0..origins.len()).map(valid).collect();
        valid.sort_unstable();
        Errors {
            overall: root_mean_square(by_lead.iter().copied()),
            by_lead,
            valid_steps: valid[valid.len() / 2],
        }
    }
}

/// The index of the value that lies furthest below the largest before it, or 0 if they never fall.
fn deepest_dip(values: &[f64]) -> usize {
    let (mut peak, mut best) = (0.0f64, (0, 1.0));
    for (index, &value) in values.iter().enumerate() {
        peak = peak.max(value);
        // A later dip must be clearly deeper and lower, or multiples of the period would win by chance or by a drift.
        let is_lower = best.0 == 0 || value < values[best.0];
        if is_lower && (value / peak < 0.9 * best.1 || value / peak < best.1 && index == best.0 + 1)
        {
            best = (index, value / peak);
        }
    }
    best.0
}

#[cfg(test)]
mod tests {
    use super::deepest_dip;

    #[test]
    fn a_deeper_dip_wins_only_if_it_repeats_better() {
        assert_eq!(deepest_dip(&[1.0, 8.0, 7.0, 14.0, 18.0, 13.0]), 2);
        assert_eq!(deepest_dip(&[1.0, 8.0, 7.0, 14.0, 18.0, 3.0]), 5);
        assert_eq!(deepest_dip(&[1.0, 2.0, 3.0]), 0);
    }
}
