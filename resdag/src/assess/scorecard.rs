//! Errors in the data's own units, and how they compare with the baselines'.

use std::fmt;

use serde::Serialize;

use super::Interval;
use super::season::usual_season;
use crate::base::{Result, Series};
use crate::plan::Baseline;

/// MASE's scale is measured on at most this many of a history's last rows.
pub(super) const MOST_SCALE_ROWS: usize = 20_000;

/// One column's errors.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Accuracy {
    /// The column's name.
    pub column: String,
    /// The mean absolute error.
    pub mae: f64,
    /// The root-mean-square error.
    pub rmse: f64,
    /// The mean absolute error over the history's mean change in a season (Hyndman and Koehler
    /// 2006). It is NaN if no history changes.
    pub mase: f64,
}

/// How some forecasts did. Its text is one sentence that compares them with the baselines.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Scorecard {
    /// The rows that were scored.
    pub rows: usize,
    /// The period of the season, for MASE and the baseline.
    pub season: usize,
    /// The errors of each column.
    pub columns: Vec<Accuracy>,
    /// The MASE of all columns over that of repeating the last value.
    pub against_last_value: f64,
    /// The MASE of all columns over that of repeating the last season.
    pub against_last_season: f64,
    /// The share of the values that lay within their band, if there were bands.
    pub coverage: Option<f64>,
}

/// A forecast, and what came before and after its origin. All have the same columns.
#[derive(Clone, Copy)]
pub struct Attempt<'a> {
    /// The rows before the forecast.
    pub history: &'a Series,
    /// The forecast.
    pub forecast: &'a Series,
    /// The band around it, if any.
    pub interval: Option<&'a Interval>,
    /// What really followed. Missing values are not scored.
    pub truth: &'a Series,
}

#[derive(Clone, Copy, Default)]
struct Mean {
    sum: f64,
    count: f64,
}

impl Mean {
    fn add(&mut self, value: f64) {
        self.sum += value;
        self.count += 1.0;
    }

    fn value(self) -> f64 {
        self.sum / self.count
    }
}

#[derive(Clone, Default)]
struct ColumnSums {
    absolute: Mean,
    squared: Mean,
    scaled: Mean,
}

/// The size of each column's changes over `period` rows. The rows are read in order, since going down
/// each column of a wide series would miss the cache at every value.
fn mean_changes(history: &Series, period: usize) -> Vec<Mean> {
    let mut means = vec![Mean::default(); history.width()];
    for (later, earlier) in history.rows().skip(period).zip(history.rows()) {
        for (mean, (later, earlier)) in means.iter_mut().zip(later.iter().zip(earlier)) {
            let change = (later - earlier).abs();
            if !change.is_nan() {
                mean.add(change);
            }
        }
    }
    means
}

/// The sums of a scorecard that is being made.
pub(super) struct Tally {
    season: usize,
    names: Vec<String>,
    rows: usize,
    columns: Vec<ColumnSums>,
    /// The scaled errors of the last value, and those of the last season.
    baselines: [Mean; 2],
    covered: Mean,
}

impl Tally {
    pub(super) fn new(names: Vec<String>, season: usize) -> Self {
        Self {
            season,
            rows: 0,
            columns: vec![ColumnSums::default(); names.len()],
            names,
            baselines: Default::default(),
            covered: Mean::default(),
        }
    }

    pub(super) fn add(&mut self, attempt: Attempt<'_>) {
        let truths = attempt.truth.rows().take(attempt.forecast.len());
        self.rows += truths
            .filter(|row| row.iter().any(|own| !own.is_nan()))
            .count();
        let history = attempt.history;
        let history = &history.slice(history.len().saturating_sub(MOST_SCALE_ROWS)..);
        let period = if self.season < history.len() {
            self.season
        } else {
            1
        };
        for (column, scale) in mean_changes(history, period).into_iter().enumerate() {
            self.add_column(Attempt { history, ..attempt }, column, period, scale);
        }
    }

    fn add_column(&mut self, attempt: Attempt<'_>, column: usize, period: usize, scale: Mean) {
        let at = |series: &Series, row: usize| series.values()[row * series.width() + column];
        let last_known_up_to = |row: usize| {
            let mut backwards = (0..=row).rev().map(|row| at(attempt.history, row));
            backwards.find(|value| !value.is_nan())
        };
        let pairs = attempt
            .forecast
            .column(column)
            .zip(attempt.truth.column(column));
        for (lead, (guess, truth)) in pairs.enumerate().filter(|own| !own.1.1.is_nan()) {
            let error = if guess.is_nan() {
                f64::INFINITY
            } else {
                (guess - truth).abs()
            };
            let sums = &mut self.columns[column];
            sums.absolute.add(error);
            sums.squared.add(error * error);
            if let Some(band) = attempt.interval {
                let is_within = (at(&band.lower, lead)..=at(&band.upper, lead)).contains(&truth);
                self.covered.add(f64::from(is_within));
            }
            if scale.sum > 0.0 {
                sums.scaled.add(error / scale.value());
                let baselines = [Baseline::LastValue, Baseline::LastSeason { period }];
                for (sum, baseline) in self.baselines.iter_mut().zip(baselines) {
                    let row = baseline.repeated_row(attempt.history.len(), lead);
                    if let Some(repeated) = last_known_up_to(row) {
                        sum.add((repeated - truth).abs() / scale.value());
                    }
                }
            }
        }
    }

    pub(super) fn finish(self) -> Scorecard {
        let scaled = || self.columns.iter().map(|own| own.scaled);
        let mase =
            scaled().map(|own| own.sum).sum::<f64>() / scaled().map(|own| own.count).sum::<f64>();
        let accuracy = |(column, sums): (String, &ColumnSums)| Accuracy {
            column,
            mae: sums.absolute.value(),
            rmse: sums.squared.value().sqrt(),
            mase: sums.scaled.value(),
        };
        Scorecard {
            rows: self.rows,
            season: self.season,
            columns: self
                .names
                .into_iter()
                .zip(&self.columns)
                .map(accuracy)
                .collect(),
            against_last_value: mase / self.baselines[0].value(),
            against_last_season: mase / self.baselines[1].value(),
            coverage: (self.covered.count > 0.0).then(|| self.covered.value()),
        }
    }
}

impl Scorecard {
    /// Scores forecasts of one or several series. The season is that of the longest history.
    ///
    /// # Errors
    /// If there are none, or their columns or their bands' rows differ in number.
    pub fn new(attempts: &[Attempt<'_>]) -> Result<Self> {
        resdag_core::Error::check_positive("the number of forecasts", attempts.len())?;
        let histories = attempts.iter().map(|own| own.history);
        let longest = histories.max_by_key(|own| own.len());
        let season = longest.map_or(1, |own| usual_season(own, own.len()));
        let names = attempts[0].forecast.names();
        let mut tally = Tally::new(names, season);
        for &attempt in attempts {
            for series in [attempt.history, attempt.forecast, attempt.truth] {
                resdag_core::Error::check_size("columns", tally.names.len(), series.width())?;
            }
            for edge in attempt
                .interval
                .iter()
                .flat_map(|own| [&own.lower, &own.upper])
            {
                let wanted = attempt.forecast.values().len();
                resdag_core::Error::check_size("values of a band", wanted, edge.values().len())?;
            }
            tally.add(attempt);
        }
        Ok(tally.finish())
    }
}

/// An error against another, in words that "than" or "as" completes.
fn comparison(ratio: f64) -> String {
    match ratio {
        ..0.01 => "over 99% smaller than".into(),
        ..0.995 => format!("{:.0}% smaller than", 100.0 * (1.0 - ratio)),
        ..1.005 => "the same as".into(),
        ..2.0 => format!("{:.0}% larger than", 100.0 * (ratio - 1.0)),
        ..100.0 => format!("{ratio:.1} times as large as"),
        _ => "far larger than".into(),
    }
}

impl fmt::Display for Scorecard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.against_last_value.is_nan() {
            return f
                .write_str("The history never changes, so there is no baseline to compare with.");
        }
        let last_value = comparison(self.against_last_value);
        write!(
            f,
            "The error is {last_value} that of repeating the last value"
        )?;
        if self.season > 1 {
            let last_season = comparison(self.against_last_season);
            let season = self.season;
            write!(
                f,
                ", and {last_season} that of repeating the last {season} rows"
            )?;
        }
        f.write_str(".")
    }
}
