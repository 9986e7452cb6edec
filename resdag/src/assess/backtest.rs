//! Forecasts from many origins in one series, beside the baselines.

use serde::Serialize;

use super::scorecard::{Attempt, MOST_SCALE_ROWS, Scorecard, Tally};
use super::season::usual_season;
use super::{Interval, spaced};
use crate::base::{Error, Result, Series};
use crate::data::{ScalerKind, Scaling};
use crate::model::Model;
use crate::plan::Baseline;
use crate::score::metrics::{VALID_ERROR, count_valid_steps, measured, root_mean_square};

/// The options of a backtest, such as [`Model::evaluate`] makes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Backtest {
    /// The length of each forecast.
    pub horizon: usize,
    /// The most origins, evenly spaced over the test rows. Several series share them, but each has
    /// one at least. Default 50.
    pub origins: usize,
    /// The share of the series, at its end, that is forecast and never fitted. Default 0.3.
    pub test_share: f64,
    /// The period of the seasonal baseline, in rows. Default none: the calendar's shortest, or else
    /// the one that suits the training rows best.
    pub season: Option<usize>,
    /// The level of a band to make at each origin, whose coverage is then scored. Default none.
    pub interval: Option<f64>,
}

/// One forecaster's root-mean-square errors, in standard deviations of the training rows. They are
/// infinite where a forecast diverged. Missing values are not scored.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Errors {
    /// The error over all origins, lead times and columns.
    pub overall: f64,
    /// The error at each lead time, from 1.
    pub by_lead: Vec<f64>,
    /// The median, over the origins, of the leading steps with an error under 0.3. Missing rows do
    /// not count.
    pub valid_steps: usize,
}

/// The outcome of a backtest.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Evaluation {
    /// The rows before the first origin, in the longest series.
    pub training_rows: usize,
    /// The number of forecasts.
    pub origins: usize,
    /// The model's errors.
    pub model: Errors,
    /// The errors of repeating the last value.
    pub last_value: Errors,
    /// The errors of repeating the last season.
    pub seasonal: Errors,
    /// The length of that season, in rows.
    pub season: usize,
    /// The number of series that were long enough to test.
    pub series: usize,
    /// The model's errors in the data's own units.
    pub scorecard: Scorecard,
}

/// The backtest of one series.
struct Tested {
    origins: usize,
    model: Errors,
    last_value: Errors,
    seasonal: Errors,
}

impl Errors {
    /// The errors of several series, which all count alike.
    fn pooled(each: &[&Self]) -> Self {
        let at_lead = |lead: usize| root_mean_square(each.iter().map(|own| own.by_lead[lead]));
        let mut valid_steps = Vec::from_iter(each.iter().map(|own| own.valid_steps));
        valid_steps.sort_unstable();
        Self {
            overall: root_mean_square(each.iter().map(|own| own.overall)),
            by_lead: (0..each[0].by_lead.len()).map(at_lead).collect(),
            valid_steps: valid_steps[valid_steps.len() / 2],
        }
    }
}

impl Backtest {
    /// The defaults, at this horizon.
    pub fn new(horizon: usize) -> Self {
        Self {
            horizon,
            origins: 50,
            test_share: 0.3,
            season: None,
            interval: None,
        }
    }

    fn longest_of(series: &[Series]) -> Result<&Series> {
        let longest = series.iter().max_by_key(|own| own.len());
        longest.ok_or_else(|| Error::invalid("the number of series", 0, "give at least one"))
    }

    /// The rows that may be fitted, of each series that is long enough to test.
    pub(crate) fn training_series(&self, series: &[Series]) -> Result<Vec<Series>> {
        self.training_rows(Self::longest_of(series)?)?;
        let early = |own: &Series| Some(own.slice(..self.training_rows(own).ok()?));
        Ok(series.iter().filter_map(early).collect())
    }

    /// The rows before the first origin.
    fn training_rows(&self, series: &Series) -> Result<usize> {
        resdag_core::Error::check_positive("horizon", self.horizon)?;
        resdag_core::Error::check_positive("origins", self.origins)?;
        self.interval
            .into_iter()
            .try_for_each(Interval::check_level)?;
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

impl Model {
    /// A backtest of this model as it is. It is fair only if the model was not fitted to the test
    /// rows. A model with targets is scored on its estimates of the rows after each origin, beside
    /// baselines that know the targets up to that origin.
    ///
    /// # Errors
    /// If an option is out of range, the series is too short, or the model cannot forecast it; or if
    /// its scaler shows that it was fitted to test rows.
    pub fn evaluate(&self, series: &Series, backtest: &Backtest) -> Result<Evaluation> {
        self.evaluate_many(std::slice::from_ref(series), backtest)
    }

    /// [`evaluate`](Self::evaluate) for several series, each tested on its own last rows. Those
    /// too short for that are left out.
    ///
    /// # Errors
    /// As [`evaluate`](Self::evaluate), for the longest series.
    pub fn evaluate_many(&self, series: &[Series], backtest: &Backtest) -> Result<Evaluation> {
        let longest = Backtest::longest_of(series)?;
        let training_rows = backtest.training_rows(longest)?;
        let truth = self.columns().outputs_of(longest)?;
        let season = match backtest.season {
            Some(season) if (1..=training_rows).contains(&season) => season,
            Some(season) => {
                let cure = format!("use 1 to {training_rows} rows");
                return Err(Error::invalid("season", season, cure));
            }
            None => usual_season(&truth, training_rows),
        };
        let each = Backtest {
            origins: backtest.origins.div_ceil(series.len()),
            ..*backtest
        };
        let mut tally = Tally::new(truth.names(), season);
        let mut tested = Vec::new();
        for own in series {
            match self.test(own, &each, season, &mut tally) {
                Err(Error::TooShort { .. } | Error::NoValues { .. })
                    if !std::ptr::eq(own, longest) => {}
                outcome => tested.push(outcome?),
            }
        }
        let pooled =
            |part: fn(&Tested) -> &Errors| Errors::pooled(&Vec::from_iter(tested.iter().map(part)));
        Ok(Evaluation {
            training_rows,
            origins: tested.iter().map(|own| own.origins).sum(),
            model: pooled(|own| &own.model),
            last_value: pooled(|own| &own.last_value),
            seasonal: pooled(|own| &own.seasonal),
            season,
            series: tested.len(),
            scorecard: tally.finish(),
        })
    }

    /// The backtest of one series, whose forecasts also go to the `tally`.
    fn test(
        &self,
        series: &Series,
        backtest: &Backtest,
        season: usize,
        tally: &mut Tally,
    ) -> Result<Tested> {
        let training_rows = backtest.training_rows(series)?;
        let truth = self.columns().outputs_of(series)?;
        if let Some(seen) = self
            .rows_fitted_to(&truth)
            .filter(|&seen| seen > training_rows)
        {
            let reason = format!(
                "to a model that was fitted to the first {seen} rows, since the test starts after \
                 row {training_rows}; give the model's options instead, or a series that goes further"
            );
            return Err(Error::inapplicable("a backtest", reason));
        }
        let horizon = backtest.horizon;
        let origins = spaced(training_rows, series.len() - horizon, backtest.origins);
        let forecasts = if self.columns().is_open_loop() {
            let estimates = self.predict(series)?;
            let after = |&origin: &usize| estimates.slice(origin..origin + horizon);
            origins.iter().map(after).collect()
        } else {
            self.forecasts_from(series, &origins, horizon)?
        };
        let scorer = Scorer::new(&truth, training_rows, &origins, horizon);
        let model = scorer.errors(|forecast, lead| row(&forecasts[forecast], lead));
        if model.overall.is_nan() {
            let column = truth.names().swap_remove(0);
            return Err(Error::NoValues {
                series: format!("the series after row {training_rows}"),
                column,
            });
        }
        for (forecast, &origin) in forecasts.iter().zip(&origins) {
            let band = |level| self.interval(&series.slice(..origin), forecast, level);
            let interval = backtest.interval.map(band).transpose()?;
            tally.add(Attempt {
                // A slice is a copy, so it has only the rows that count.
                history: &truth.slice(origin.saturating_sub(MOST_SCALE_ROWS)..origin),
                forecast,
                interval: interval.as_ref(),
                truth: &truth.slice(origin..origin + horizon),
            });
        }
        let period = if season <= training_rows { season } else { 1 };
        Ok(Tested {
            origins: origins.len(),
            model,
            last_value: scorer.errors_of(Baseline::LastValue),
            seasonal: scorer.errors_of(Baseline::LastSeason { period }),
        })
    }

    /// How many of the first rows of these outputs the model was fitted to, if its scaler has exactly
    /// their mean and deviation.
    fn rows_fitted_to(&self, outputs: &Series) -> Option<usize> {
        let report = self.report();
        let without_gaps =
            report.washout + report.rows + usize::from(!self.columns().is_open_loop());
        let has_scaling_of = |&rows: &usize| {
            let mut scalings = self.encoding().output_scaler().iter().enumerate();
            scalings.any(|(column, own)| {
                let found = Scaling::fit(ScalerKind::Standard, outputs.column(column).take(rows));
                let tolerance = 1e-12 * (own.scale + own.offset.abs());
                // A constant column has the scale 1 for any number of rows.
                own.scale != 1.0
                    && (found.scale - own.scale).abs() <= tolerance
                    && (found.offset - own.offset).abs() <= tolerance
            })
        };
        let counts = [without_gaps.min(outputs.len()), outputs.len()];
        counts.into_iter().find(has_scaling_of)
    }
}

fn row(series: &Series, index: usize) -> &[f64] {
    &series.values()[index * series.width()..][..series.width()]
}

/// Compares forecasts with the values that are not missing.
struct Scorer<'a> {
    truth: &'a Series,
    /// The truth with each column's last value in its gaps, for the baselines to repeat.
    carried: Series,
    /// Each column's standard deviation over the training rows.
    deviations: Vec<f64>,
    /// The number of rows before each forecast.
    origins: &'a [usize],
    horizon: usize,
}

impl<'a> Scorer<'a> {
    fn new(truth: &'a Series, training_rows: usize, origins: &'a [usize], horizon: usize) -> Self {
        let width = truth.width();
        let scaling_of = |column| {
            Scaling::fit(
                ScalerKind::Standard,
                truth.column(column).take(training_rows),
            )
        };
        let scalings = Vec::from_iter((0..width).map(scaling_of));
        let mut carried = truth.values().to_vec();
        for at in (0..carried.len()).filter(|&at| truth.values()[at].is_nan()) {
            // A gap in the first row has nothing before it, and takes the column's mean.
            carried[at] = if at < width {
                scalings[at].offset
            } else {
                carried[at - width]
            };
        }
        let deviations = scalings.iter().map(|scaling| scaling.scale).collect();
        Self {
            truth,
            carried: truth.with_values(carried),
            deviations,
            origins,
            horizon,
        }
    }

    /// The error of a guess at the row at `index`. It is NaN if that whole row is missing.
    fn error(&self, guess: &[f64], index: usize) -> f64 {
        let miss = |((guess, truth), deviation): ((&f64, &f64), &f64)| {
            let guess = if guess.is_finite() {
                *guess
            } else {
                f64::INFINITY
            };
            (guess - truth) / deviation
        };
        root_mean_square(
            guess
                .iter()
                .zip(row(self.truth, index))
                .zip(&self.deviations)
                .map(miss),
        )
    }

    fn errors_of(&self, baseline: Baseline) -> Errors {
        self.errors(|forecast, lead| {
            row(
                &self.carried,
                baseline.repeated_row(self.origins[forecast], lead),
            )
        })
    }

    /// The errors of some forecasts, where `guess(forecast, lead)` is one row of the forecast of
    /// that number.
    fn errors<'b>(&self, guess: impl Fn(usize, usize) -> &'b [f64]) -> Errors {
        let error = |forecast: usize, lead: usize| {
            self.error(guess(forecast, lead), self.origins[forecast] + lead)
        };
        let forecasts = 0..self.origins.len();
        let at_lead =
            |lead| root_mean_square(forecasts.clone().map(|forecast| error(forecast, lead)));
        let by_lead: Vec<f64> = (0..self.horizon).map(at_lead).collect();

        let errors_along =
            |forecast| (0..self.horizon).map(move |lead| measured(error(forecast, lead)));
        // A forecast that lies wholly in a gap says nothing either way.
        let scored = forecasts
            .clone()
            .filter(|&forecast| errors_along(forecast).any(|error| error.is_some()));
        let mut valid_steps = Vec::from_iter(
            scored.map(|forecast| count_valid_steps(errors_along(forecast), VALID_ERROR)),
        );
        valid_steps.sort_unstable();
        Errors {
            overall: root_mean_square(by_lead.iter().copied()),
            by_lead,
            valid_steps: valid_steps.get(valid_steps.len() / 2).copied().unwrap_or(0),
        }
    }
}
