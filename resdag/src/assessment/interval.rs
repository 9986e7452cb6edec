use super::spaced;
use crate::{Error, Model, Result, Series};

/// The share of a history that calibrates an interval, and the most forecasts made in it.
const CALIBRATION_SHARE: f64 = 0.4;
const CALIBRATION_ORIGINS: usize = 256;
/// A column's volatility is measured over this part of the history, and at least this many rows.
const VOLATILITY_ONE_IN: usize = 10;
const LEAST_VOLATILITY_ROWS: usize = 50;

/// A band around a forecast.
#[derive(Clone, Debug, PartialEq)]
pub struct Interval {
    /// Its lower edge.
    pub lower: Series,
    /// Its upper edge.
    pub upper: Series,
}

/// For each origin, the factor by which a column's steps have grown from just before it to the end of the series.
fn growth_in_volatility(series: &Series, column: usize, origins: &[usize]) -> Vec<f64> {
    let window = (series.len() / VOLATILITY_ONE_IN).max(LEAST_VOLATILITY_ROWS);
    // The sum and the number of the known steps up to each row.
    let mut travelled = vec![(0.0, 0.0)];
    for (before, after) in series.column(column).zip(series.column(column).skip(1)) {
        let ((sum, count), step) = (travelled[travelled.len() - 1], (after - before).abs());
        travelled.push(if step.is_nan() {
            (sum, count)
        } else {
            (sum + step, count + 1.0)
        });
    }
    let mean_step = |rows: usize| {
        let (first, last) = (
            travelled[(rows - 1).saturating_sub(window)],
            travelled[rows - 1],
        );
        (last.0 - first.0) / (last.1 - first.1)
    };
    let growth = origins
        .iter()
        .map(|&origin| mean_step(series.len()) / mean_step(origin));
    // A flat stretch says nothing of the errors to come.
    growth
        .map(|growth| if growth.is_normal() { growth } else { 1.0 })
        .collect()
}

impl Model {
    /// The band around `forecast`, made from `history`, that should hold a share `level` of what happens.
    ///
    /// This model's options are fitted again to the first 60% of the history. The band is as wide as that share of the
    /// copy's errors on the rest, for each column and lead time. Each error is first scaled by how much the
    /// column's steps have grown since then.
    ///
    /// # Errors
    /// If `level` is not between 0 and 1, the history is too short, or the copy cannot be fitted.
    pub fn interval(&self, history: &Series, forecast: &Series, level: f64) -> Result<Interval> {
        if !(level > 0.0 && level < 1.0) {
            return Err(Error::invalid(
                "interval",
                level,
                "use a value between 0 and 1, such as 0.9",
            ));
        }
        let (horizon, width) = (forecast.len(), self.columns().feedback().len());
        resdag_core::Error::check_size("columns of the forecast", width, forecast.width())?;
        let least_origins = (1.0 / (1.0 - level)).ceil() as usize;
        let needed =
            (horizon.saturating_add(least_origins) as f64 / CALIBRATION_SHARE).ceil() as usize;
        if history.len() < needed {
            let purpose = format!("an interval of {level} at a horizon of {horizon}");
            return Err(Error::TooShort {
                series: history.label_or("the history"),
                rows: history.len(),
                needed,
                purpose,
            });
        }
        let first = history.len() - (CALIBRATION_SHARE * history.len() as f64) as usize;
        let origins = spaced(
            first,
            (history.len() - horizon).max(first),
            CALIBRATION_ORIGINS.max(least_origins),
        );
        let inputs = self.columns().inputs_of(history)?;
        let forecasts = self
            .refitted(&inputs.slice(..first))?
            .forecasts_from(&inputs, &origins, horizon)?;

        let growth: Vec<_> = (0..width)
            .map(|column| growth_in_volatility(&inputs, column, &origins))
            .collect();
        let half_width = |at: usize| {
            let (lead, column) = (at / width, at % width);
            // Neighbouring lead times are pooled, because overlapping forecasts give each few independent errors.
            let leads = lead - lead / 5..horizon.min(lead + lead / 5 + 1);
            let leads = leads.clone().step_by(leads.len().div_ceil(5));
            let miss = |index: usize, lead: usize| {
                let truth = inputs
                    .values()
                    .get((origins[index] + lead) * inputs.width() + column)
                    .filter(|truth| !truth.is_nan())?;
                Some(
                    (forecasts[index].values()[lead * width + column] - truth).abs()
                        * growth[column][index],
                )
            };
            let mut misses: Vec<f64> = leads
                .flat_map(|lead| (0..origins.len()).filter_map(move |index| miss(index, lead)))
                .collect();
            if misses.is_empty() {
                return f64::INFINITY;
            }
            let rank = ((level * (misses.len() + 1) as f64).ceil() as usize).min(misses.len()) - 1;
            // NaN sorts last, and stands for a forecast that diverged.
            Some(*misses.select_nth_unstable_by(rank, f64::total_cmp).1)
                .filter(|miss| !miss.is_nan())
                .unwrap_or(f64::INFINITY)
        };
        let half_widths: Vec<f64> = (0..horizon * width).map(half_width).collect();
        let edge = |side: f64| {
            let values = forecast
                .values()
                .iter()
                .zip(&half_widths)
                .map(|(value, half)| value + side * half);
            Series::new(values.collect(), width)?.with_names(forecast.names())
        };
        Ok(Interval {
            lower: edge(-1.0)?,
            upper: edge(1.0)?,
        })
    }
}
