//! Bands around forecasts, from the errors of a copy of the model on the end of the history.

use super::spaced;
use crate::base::{Error, Result, Series};
use crate::data::{Column, Slot};
use crate::model::Model;
use crate::options::{Goal, Outline, Resolved};
use crate::train::Threads;

/// The share of a history, at its end, that calibrates a band.
const CALIBRATION_SHARE: f64 = 0.4;
/// The forecasts that are made in that share, unless the level needs more.
const CALIBRATION_ORIGINS: usize = 256;
/// A column's volatility is measured over one in this many rows of the history.
const VOLATILITY_ONE_IN: usize = 10;
const LEAST_VOLATILITY_ROWS: usize = 50;
/// A lead time borrows the errors of up to this many, from those within the same fraction of
/// itself.
const POOLED_LEADS: usize = 5;

/// A band around a forecast.
#[derive(Clone, Debug, PartialEq)]
pub struct Interval {
    /// The band's lower edge.
    pub lower: Series,
    /// The band's upper edge.
    pub upper: Series,
}

/// The sum and the number of a column's known steps, up to some row.
#[derive(Clone, Copy, Default)]
struct Travel {
    distance: f64,
    steps: f64,
}

/// For each origin, the factor by which a column's steps have grown from just before it to the end
/// of the series.
fn growth_in_volatility(series: &Series, column: usize, origins: &[usize]) -> Vec<f64> {
    let window = (series.len() / VOLATILITY_ONE_IN).max(LEAST_VOLATILITY_ROWS);
    let mut so_far = Travel::default();
    let mut up_to_row = vec![so_far];
    for (before, after) in series.column(column).zip(series.column(column).skip(1)) {
        let step = (after - before).abs();
        if !step.is_nan() {
            so_far.distance += step;
            so_far.steps += 1.0;
        }
        up_to_row.push(so_far);
    }
    let mean_step = |rows: usize| {
        let first = up_to_row[(rows - 1).saturating_sub(window)];
        let last = up_to_row[rows - 1];
        (last.distance - first.distance) / (last.steps - first.steps)
    };
    let growth = origins
        .iter()
        .map(|&origin| mean_step(series.len()) / mean_step(origin));
    // A flat stretch says nothing of the errors to come.
    growth
        .map(|growth| if growth.is_normal() { growth } else { 1.0 })
        .collect()
}

/// Forecasts of the end of a history, with what really followed.
struct Calibration {
    truth: Series,
    /// The number of rows before each forecast.
    origins: Vec<usize>,
    forecasts: Vec<Series>,
    /// For each column, the growth in volatility since each origin.
    growth: Vec<Vec<f64>>,
}

impl Calibration {
    /// The size of one forecast's miss, as it would be at the end of the history, if the truth is
    /// known.
    fn miss(&self, forecast: usize, lead: usize, column: usize) -> Option<f64> {
        let width = self.truth.width();
        let truth = *self
            .truth
            .values()
            .get((self.origins[forecast] + lead) * width + column)?;
        let guess = self.forecasts[forecast].values()[lead * width + column];
        (!truth.is_nan()).then(|| (guess - truth).abs() * self.growth[column][forecast])
    }

    /// The size that a share `level` of the misses at this lead time stay within.
    fn half_width(&self, lead: usize, column: usize, level: f64) -> f64 {
        // Neighbouring lead times are pooled, because overlapping forecasts give each few
        // independent errors.
        let reach = lead / POOLED_LEADS;
        let leads = lead - reach..self.forecasts[0].len().min(lead + reach + 1);
        let mut misses = Vec::new();
        for lead in leads.clone().step_by(leads.len().div_ceil(POOLED_LEADS)) {
            misses.extend(
                (0..self.origins.len()).filter_map(|forecast| self.miss(forecast, lead, column)),
            );
        }
        if misses.is_empty() {
            return f64::INFINITY;
        }
        let rank = ((level * (misses.len() + 1) as f64).ceil() as usize).min(misses.len()) - 1;
        // NaN sorts last, and stands for a forecast that diverged.
        let (_, &mut miss, _) = misses.select_nth_unstable_by(rank, f64::total_cmp);
        if miss.is_nan() { f64::INFINITY } else { miss }
    }
}

/// The fewest errors of which a share `level` leaves one out.
fn least_origins(level: f64) -> usize {
    (1.0 / (1.0 - level)).ceil() as usize
}

impl Interval {
    /// Checks a level before a fit.
    ///
    /// # Errors
    /// If it is not between 0 and 1.
    pub fn check_level(level: f64) -> Result<()> {
        if !(level > 0.0 && level < 1.0) {
            let cure = "use a value between 0 and 1, such as 0.9";
            return Err(Error::invalid("interval", level, cure));
        }
        Ok(())
    }

    /// Checks before a fit that [`Model::interval`] takes this level and history, with any model.
    ///
    /// # Errors
    /// If `level` is not between 0 and 1, or the history is too short for any but a direct model.
    pub fn check(history: &Series, horizon: usize, level: f64) -> Result<()> {
        Self::check_level(level)?;
        let calibrating = horizon.saturating_add(least_origins(level));
        let needed = (calibrating as f64 / CALIBRATION_SHARE).ceil() as usize;
        if history.len() < needed {
            return Err(Error::TooShort {
                series: history.label_or("the history"),
                rows: history.len(),
                needed,
                purpose: format!("an interval of {level} at a horizon of {horizon}"),
            });
        }
        Ok(())
    }
}

impl Model {
    /// The band around `forecast`, made from `history`, that should hold a share `level` of what
    /// happens.
    ///
    /// A direct model has calibrated its bands when it was fitted. Any other model's options are
    /// fitted again to the first 60% of the history. The band is as wide as that share of the copy's
    /// errors on the rest, for each column and lead time. Each error is first scaled by how much the
    /// column's steps have grown since then. Where those errors give no width, or a chosen model's
    /// history is too short for them, the width is that of a direct model of the history.
    ///
    /// # Errors
    /// If `level` is not between 0 and 1, the history is too short, or the copy cannot be fitted.
    pub fn interval(&self, history: &Series, forecast: &Series, level: f64) -> Result<Interval> {
        Ok(self.intervals(history, forecast, &[level])?.swap_remove(0))
    }

    /// [`interval`](Self::interval) at each of several levels, for the work of one.
    ///
    /// # Errors
    /// As [`interval`](Self::interval).
    pub fn intervals(
        &self,
        history: &Series,
        forecast: &Series,
        levels: &[f64],
    ) -> Result<Vec<Interval>> {
        levels.iter().copied().try_for_each(Interval::check_level)?;
        if self.columns().is_open_loop() {
            return Err(Error::inapplicable("interval", "to a model with targets"));
        }
        let width = self.columns().feedback.len();
        resdag_core::Error::check_size("columns of the forecast", width, forecast.width())?;
        if let Some(direct) = self.direct_history(history, None)? {
            let bands = direct.bands(forecast, levels)?.into_iter();
            return Ok(bands
                .map(|[lower, upper]| Interval { lower, upper })
                .collect());
        }
        let Some(highest) = levels.iter().copied().reduce(f64::max) else {
            return Ok(Vec::new());
        };
        let calibration = Interval::check(history, forecast.len(), highest)
            .and_then(|()| self.calibration(history, forecast.len(), highest));
        let calibration = match calibration {
            Err(Error::TooShort { .. }) if self.report().selection.is_some() => None,
            calibration => Some(calibration?),
        };
        let half_widths_at = |&level: &f64| {
            let half_width = |at: usize| match &calibration {
                Some(own) => own.half_width(at / width, at % width, level),
                None => f64::INFINITY,
            };
            Vec::from_iter((0..forecast.values().len()).map(half_width))
        };
        let mut half_widths = Vec::from_iter(levels.iter().map(half_widths_at));
        if !half_widths.iter().flatten().all(|own| own.is_normal()) {
            let options = self.config().for_a_direct_model(forecast.len());
            let resolved = options.resolve(&Goal::Rows, &self.outline()?)?;
            let direct = self.fitted_with(resolved, history.clone())?;
            let spare = direct.intervals(history, forecast, levels)?;
            for (own, spare) in half_widths.iter_mut().zip(spare) {
                for (at, own) in own.iter_mut().enumerate().filter(|own| !own.1.is_normal()) {
                    *own = spare.upper.values()[at] - forecast.values()[at];
                }
            }
        }
        let floors = self.floors(history)?;
        let band = |half_widths: &Vec<f64>| {
            let edge = |side: f64| {
                let at = |(at, value): (usize, &f64)| {
                    (value + side * half_widths[at]).max(floors[at % width].min(*value))
                };
                let values = forecast.values().iter().enumerate().map(at);
                Series::new(values.collect(), width)?.with_names(forecast.names())
            };
            Ok(Interval {
                lower: edge(-1.0)?,
                upper: edge(1.0)?,
            })
        };
        half_widths.iter().map(band).collect()
    }

    /// The least that each column's band may reach.
    fn floors(&self, history: &Series) -> Result<Vec<f64>> {
        let feedback = self.columns().feedback_of(history)?;
        let floor = |column: usize| {
            let keeps_sign = self
                .encoding()
                .bounds
                .get(column)
                .is_some_and(|own| own.keeps_sign);
            let has_negatives = feedback.column(column).any(|value| value < 0.0);
            if keeps_sign && !has_negatives {
                0.0
            } else {
                f64::NEG_INFINITY
            }
        };
        Ok((0..feedback.width()).map(floor).collect())
    }

    fn calibration(&self, history: &Series, horizon: usize, level: f64) -> Result<Calibration> {
        let first = history.len() - (CALIBRATION_SHARE * history.len() as f64) as usize;
        let last = (history.len() - horizon).max(first);
        let origins = spaced(first, last, CALIBRATION_ORIGINS.max(least_origins(level)));
        let truth = self.columns().feedback_of(history)?;
        let forecasts = self
            .refitted(history.slice(..first))?
            .forecasts_from(history, &origins, horizon)?;
        let growth = (0..truth.width())
            .map(|column| growth_in_volatility(&truth, column, &origins))
            .collect();
        Ok(Calibration {
            truth,
            origins,
            forecasts,
            growth,
        })
    }

    /// The same plan, on the same columns, fitted to other rows.
    fn refitted(&self, series: Series) -> Result<Self> {
        let report = self.report();
        if report.supplied_weights || report.members.iter().any(|member| member.supplied_weights) {
            return Err(Error::inapplicable(
                "interval",
                "to a model on supplied weights",
            ));
        }
        // The model's options are settled, so they resolve to the plan that it was fitted from.
        let mut config = self.config().clone();
        if config.weight_column.take().is_some() {
            // A history has no weights, and the column that held them is no data.
            let number = |slot: &Slot| Column::Number(slot.position + 1);
            config.columns = Some(self.columns().feedback.iter().map(number).collect());
        }
        self.fitted_with(config.resolve(&Goal::Rows, &self.outline()?)?, series)
    }

    fn outline(&self) -> Result<Outline> {
        Outline::of(&[self.columns().header()?])
    }

    fn fitted_with(&self, resolved: Resolved, series: Series) -> Result<Self> {
        Self::fit(
            resolved,
            [series].as_slice().into(),
            self.engine(),
            Threads::Shared,
        )
    }
}
