use serde::Serialize;

use super::spaced;
use crate::metrics::VALID_ERROR;
use crate::scaler::Scaling;
use crate::{Config, Engine, Error, Model, Result, ScalerKind, Series};

const LONGEST_SEASON: usize = 400;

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
/// forecast diverged.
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
        Self { horizon, origins: 50, test_share: 0.3, season: None }
    }

    /// The rows before the first origin.
    fn training_rows(&self, series: &Series) -> Result<usize> {
        resdag_core::Error::check_positive("horizon", self.horizon)?;
        resdag_core::Error::check_positive("origins", self.origins)?;
        if !(self.test_share > 0.0 && self.test_share < 1.0) {
            return Err(Error::invalid("test_share", self.test_share, "use a value between 0 and 1"));
        }
        let test_rows = (self.test_share * series.len() as f64).round() as usize;
        if test_rows < self.horizon || test_rows + 2 > series.len() {
            let needed = (self.horizon as f64 / self.test_share).max(2.0 / (1.0 - self.test_share)).ceil() as usize;
            let purpose = format!("a backtest of horizon {} on the last {} of it", self.horizon, self.test_share);
            return Err(Error::TooShort { series: series.label_or("the series"), rows: series.len(), needed, purpose });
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
    pub fn evaluate_on(&self, series: &Series, backtest: &Backtest, engine: &Engine) -> Result<Evaluation> {
        let config = Self { horizon: self.horizon.or(Some(backtest.horizon)), ..self.clone() };
        config.fit_on(&[series.slice(..backtest.training_rows(series)?)], engine)?.evaluate(series, backtest)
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
        let deviation = |column| Scaling::fit(ScalerKind::Standard, truth.column(column).take(training_rows)).scale;
        let deviations: Vec<f64> = (0..truth.width()).map(deviation).collect();
        let row = |index: usize| &truth.values()[index * truth.width()..][..truth.width()];
        let square = |guess: &[f64], index: usize| {
            let squares = guess.iter().zip(row(index)).zip(&deviations).map(|((a, b), unit)| ((a - b) / unit).powi(2));
            Some(squares.sum::<f64>() / guess.len() as f64).filter(|mean| !mean.is_nan()).unwrap_or(f64::INFINITY)
        };

        let season = match backtest.season {
            Some(season) if (1..=training_rows).contains(&season) => season,
            Some(season) => return Err(Error::invalid("season", season, format!("use 1 to {training_rows} rows"))),
            None => {
                let recent =
                    |lag: usize| (training_rows / 2).max(training_rows.saturating_sub(5_000)).max(lag)..training_rows;
                let error = |lag: usize| recent(lag).map(|index| square(row(index - lag), index)).sum::<f64>();
                deepest_dip(&Vec::from_iter((1..=LONGEST_SEASON.min(training_rows / 2)).map(error))) + 1
            }
        };
        let errors = |square_at: &dyn Fn(usize, usize) -> f64| {
            let by_lead = (0..horizon).map(|lead| (0..origins.len()).map(|at| square_at(at, lead)).sum::<f64>());
            let by_lead: Vec<f64> = by_lead.map(|sum| (sum / origins.len() as f64).sqrt()).collect();
            let valid = |at| (0..horizon).take_while(|&lead| square_at(at, lead).sqrt() < VALID_ERROR).count();
            let mut valid: Vec<usize> = (0..origins.len()).map(valid).collect();
            valid.sort_unstable();
            let overall = (by_lead.iter().map(|error| error * error).sum::<f64>() / horizon as f64).sqrt();
            Errors { overall, by_lead, valid_steps: valid[valid.len() / 2] }
        };
        let repeating =
            |period: usize| errors(&|at, lead| square(row(origins[at] - period + lead % period), origins[at] + lead));
        let model = errors(&|at, lead| {
            square(&forecasts[at].values()[lead * truth.width()..][..truth.width()], origins[at] + lead)
        });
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

/// The index of the value that lies furthest below the largest before it, or 0 if they never fall.
fn deepest_dip(values: &[f64]) -> usize {
    let (mut peak, mut best) = (0.0f64, (0, 1.0));
    for (index, &value) in values.iter().enumerate() {
        peak = peak.max(value);
        // A later dip must be clearly deeper, or multiples of the period would win by chance.
        if value / peak < 0.9 * best.1 || value / peak < best.1 && index == best.0 + 1 {
            best = (index, value / peak);
        }
    }
    best.0
}
