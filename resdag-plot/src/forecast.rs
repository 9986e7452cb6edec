//! Draws forecasts after their histories.

use resdag::{Interval, Model, Series};
use resdag_table::Data;

use crate::lines::MOST_PANELS;
use crate::space_time::SpaceTime;
use crate::{Figure, MODELLED, OBSERVED, Result, TRUTH, Trace};

/// A plot shows this many horizons of history, and at least this many rows.
const SHOWN_HORIZONS: usize = 3;
const LEAST_SHOWN: usize = 60;

/// What there is to draw of one series.
pub struct Shown<'a> {
    /// Its history.
    pub data: &'a Data,
    /// The rows after the history.
    pub forecast: &'a Series,
    /// The band around them.
    pub interval: Option<&'a Interval>,
    /// What really followed.
    pub truth: Option<&'a Series>,
}

/// The columns of several series side by side. Histories end together, and others start so.
fn side_by_side<'a>(
    parts: impl Iterator<Item = &'a Series> + Clone,
    is_history: bool,
) -> Result<Option<Series>> {
    let rows = parts.clone().map(Series::len).max().unwrap_or(0);
    let mut whole = None::<Series>;
    for part in parts {
        let missing = vec![f64::NAN; (rows - part.len()) * part.width()];
        let values = match is_history {
            true => [&missing, part.values()].concat(),
            false => [part.values(), &missing].concat(),
        };
        let padded = Series::new(values, part.width())?;
        whole = Some(match whole {
            Some(whole) => whole.beside(&padded)?,
            None => padded,
        });
    }
    Ok(whole)
}

/// Draws a panel for each column of the first few series, with their origins in line. A field is
/// drawn over space and time. `level` is that of any bands.
///
/// # Errors
/// If there are no series, or they do not have the model's columns.
pub fn forecast(
    mut title: String,
    model: &Model,
    all: &[Shown<'_>],
    level: Option<f64>,
) -> Result<String> {
    let counted = resdag::core::Error::check_positive("the number of forecasts", all.len());
    counted.map_err(resdag::Error::from)?;
    let first = &all[0];
    if let Some(grid) = &model.config().grid {
        return draw_field(title, grid, first.forecast, first.truth);
    }
    if let Some(level) = level {
        title += &format!(", with a band for {}%", (100.0 * level) as f32);
    }
    let shown = &all[..all.len().min((MOST_PANELS / first.forecast.width()).max(1))];
    if shown.len() < all.len() {
        title += &format!(", in {} of {} series", shown.len(), all.len());
    }
    let shown_rows = (first.forecast.len().saturating_mul(SHOWN_HORIZONS)).max(LEAST_SHOWN);
    let mut panels = Vec::new();
    let mut histories = Vec::new();
    for Shown { data, forecast, .. } in shown {
        let recent = data
            .series
            .slice(data.series.len().saturating_sub(shown_rows)..);
        histories.push(model.columns().feedback_of(&recent)?);
        panels.extend(forecast.names().into_iter().map(|name| match &data.key {
            Some(key) if all.len() > 1 => format!("{key}: {name}"),
            _ => name,
        }));
    }
    let history = side_by_side(histories.iter(), true)?;
    let forecast = side_by_side(shown.iter().map(|own| own.forecast), false)?;
    let truth = side_by_side(shown.iter().filter_map(|own| own.truth), false)?;
    let bands = shown.iter().filter_map(|own| own.interval);
    let lower = side_by_side(bands.clone().map(|own| &own.lower), false)?;
    let upper = side_by_side(bands.map(|own| &own.upper), false)?;
    let band = lower
        .zip(upper)
        .map(|(lower, upper)| Interval { lower, upper });

    let members = shown.iter().map(|own| own.data);
    let longest = members
        .clone()
        .max_by_key(|own| own.series.len())
        .unwrap_or(first.data);
    let origin = longest.series.len();
    let next_time = |data: &Data| Some(data.timeline.as_ref()?.label(data.series.len()));
    let end_together = members
        .clone()
        .all(|own| next_time(own) == next_time(longest));
    let traces = [
        ("truth", TRUTH, origin, &truth),
        (
            "history",
            OBSERVED,
            origin.saturating_sub(shown_rows),
            &history,
        ),
        ("forecast", MODELLED, origin, &forecast),
    ];
    let traces = traces
        .into_iter()
        .filter_map(|(label, colour, rows_before, series)| {
            Some(Trace {
                label,
                colour,
                first_row: rows_before + 1,
                series: series.as_ref()?,
            })
        });
    let figure = Figure {
        title,
        panels,
        band: band.as_ref(),
        timeline: longest.timeline.as_ref().filter(|_| end_together),
        traces: traces.collect(),
    };
    figure.to_svg()
}

/// Plots a field over space and time. Of a field of two dimensions, it shows the middle row.
fn draw_field(
    title: String,
    grid: &[usize],
    forecast: &Series,
    truth: Option<&Series>,
) -> Result<String> {
    let width = grid
        .last()
        .copied()
        .filter(|width| (1..=forecast.width()).contains(width))
        .unwrap_or(forecast.width());
    let first = forecast.width() / width / 2 * width;
    let values = || truth.unwrap_or(forecast).values().iter().copied();
    let low = values().fold(f64::MAX, f64::min);
    let high = values().fold(f64::MIN, f64::max);
    let white = low.midpoint(high);
    let reach = (high / 2.0 - low / 2.0).max(f64::MIN_POSITIVE);
    let shown = forecast.slice(..truth.map_or(usize::MAX, Series::len));
    let misses = truth
        .map(|truth| {
            Series::new(
                shown
                    .values()
                    .iter()
                    .zip(truth.values())
                    .map(|(a, b)| a - b)
                    .collect(),
                truth.width(),
            )
        })
        .transpose()?;
    let panels = [
        truth.map(|truth| ("truth", truth, white)),
        Some(("forecast", &shown, white)),
        misses.as_ref().map(|misses| ("error", misses, 0.0)),
    ];
    let figure = SpaceTime {
        title,
        panels: panels.into_iter().flatten().collect(),
        columns: first..first + width,
        reach,
    };
    figure.to_svg()
}
