//! Makes a column fit to forecast from: no drivers' effect, outliers, gaps or recent shift.

use std::ops::Range;

use super::shift::align_before_shift;
use super::{Past, drivers, mean};

/// The usual large step is the largest once this share of them, or at least this many, are set
/// aside. A series that often spikes thus has no outliers.
const RARE_SHARE: f64 = 0.02;
const LEAST_RARE_STEPS: usize = 4;
/// An outlier lies this many usual large steps beyond all its neighbours.
pub(super) const OUTLYING: f64 = 3.0;
/// With this many steps the usual large one is doubled, and with more it is raised ever less.
const ALLOWANCE_STEPS: f64 = 40.0;
const LEAST_ROWS_FOR_OUTLIERS: usize = 8;
const MOST_OUTLIERS_IN_A_ROW: usize = 3;

/// The rows of a column from its first known value to its last, in units of about its size.
pub(crate) struct Cleaned {
    pub values: Vec<f64>,
    /// The row of the column at which the values start.
    pub first: usize,
    /// The rows of the column that were left out as outliers.
    pub outliers: Vec<usize>,
    /// The rows between the last value and the origin.
    pub(super) unknown_rows: usize,
    /// A power of two, so that no square overflows and no bit is lost.
    pub(super) unit: f64,
    /// The drivers' effect on the rows after the origin, if they have any.
    pub(super) coming_effect: Vec<f64>,
    pub(super) has_negatives: bool,
}

impl Cleaned {
    /// Cleans at most `most_rows`, up to the last known value. `None` if there is none.
    pub(crate) fn new(
        past: Past<'_>,
        seasons: &[usize],
        most_rows: usize,
        horizon: usize,
    ) -> Option<Self> {
        let is_known = |value: &f64| !value.is_nan();
        let end = past.values.iter().rposition(is_known)? + 1;
        let start = end.saturating_sub(most_rows);
        let recent = &past.values[start..];
        let size = recent.iter().fold(f64::MIN_POSITIVE, |a, b| a.max(b.abs()));
        let unit = size.log2().floor().min(1023.0).exp2();
        let mut values = Vec::from_iter(recent.iter().map(|value| value / unit));

        let effect_on = |values: &[f64]| {
            drivers::effect(values, past.drivers, start, seasons, horizon).unwrap_or_default()
        };
        let mut effect = effect_on(&values);
        let outliers = outliers(&without(&values, &effect), seasons);
        if !outliers.is_empty() {
            outliers.iter().for_each(|&row| values[row] = f64::NAN);
            effect = effect_on(&values);
        }
        let has_negatives = values.iter().any(|&value| value < 0.0);
        let kept = values.iter().position(is_known)?..values.iter().rposition(is_known)? + 1;
        let mut whole = filled(&without(&values, &effect)[kept.clone()], seasons);
        align_before_shift(&mut whole, seasons.first().copied().unwrap_or(1));
        Some(Self {
            values: whole,
            first: start + kept.start,
            outliers: outliers.iter().map(|row| start + row).collect(),
            unknown_rows: values.len() - kept.end,
            unit,
            coming_effect: effect.get(values.len()..).unwrap_or_default().to_vec(),
            has_negatives,
        })
    }

    /// The mean size of a step, in the column's own units.
    pub(crate) fn usual_step(&self) -> f64 {
        self.unit * mean_step(&self.values)
    }
}

pub(super) fn mean_step(values: &[f64]) -> f64 {
    let steps = values.array_windows().map(|[a, b]| (b - a).abs());
    steps.sum::<f64>() / (values.len().max(2) - 1) as f64
}

fn without(values: &[f64], effect: &[f64]) -> Vec<f64> {
    let mut rest = values.to_vec();
    (rest.iter_mut().zip(effect)).for_each(|(value, effect)| *value -= effect);
    rest
}

/// The size of the largest known step, but for the rare ones.
pub(super) fn usual_large(steps: impl Iterator<Item = f64>) -> Option<f64> {
    let mut steps = Vec::from_iter(steps.map(f64::abs).filter(|step| !step.is_nan()));
    if steps.len() + 1 < LEAST_ROWS_FOR_OUTLIERS {
        return None;
    }
    let rare = LEAST_RARE_STEPS.max((RARE_SHARE * steps.len() as f64) as usize);
    let step = *steps.select_nth_unstable_by(rare, |a, b| b.total_cmp(a)).1;
    // Of few steps, far more than the rare share has been set aside.
    let allowance = 1.0 + ALLOWANCE_STEPS / steps.len() as f64;
    // Where most rows repeat exactly, as rare sales do, any other would seem an outlier.
    (step > 1e-12).then_some(step * allowance)
}

/// The rows that lie far beyond their neighbours, and beyond the rows a season away. A shift of
/// level has a neighbour like itself, and so is none.
fn outliers(values: &[f64], seasons: &[usize]) -> Vec<usize> {
    let lags = || [1].iter().chain(seasons).copied();
    let steps_over = |lag: usize| values.iter().skip(lag).zip(values).map(|(b, a)| b - a);
    let steps = Vec::from_iter(lags().filter_map(|lag| Some((lag, usual_large(steps_over(lag))?))));
    // Seasons may repeat closely, but that says nothing of a row whose like has not been seen.
    let step_at = |row: usize| {
        let is_known = |other: usize| values.get(other).is_some_and(|own| !own.is_nan());
        let applies =
            |lag: usize| lag == 1 || is_known(row.wrapping_sub(lag)) || is_known(row + lag);
        let own = steps.iter().filter(|&&(lag, _)| applies(lag));
        own.map(|&(_, step)| step).fold(f64::INFINITY, f64::min)
    };
    let stands_out = |run: &Range<usize>| {
        // At an end, several rows that stand out together are a new level.
        if run.end > values.len() || run.len() > 1 && (run.start == 0 || run.end == values.len()) {
            return false;
        }
        let excesses_of = |row: usize| {
            let away = seasons
                .iter()
                .flat_map(move |lag| [row.wrapping_sub(*lag), row + lag]);
            let around = [run.start.wrapping_sub(1), run.end].into_iter().chain(away);
            around.filter_map(move |other| Some(values[row] - values.get(other)?))
        };
        let excesses = run.clone().flat_map(excesses_of);
        let mut excesses = excesses.filter(|excess| !excess.is_nan()).peekable();
        let Some(side) = excesses.peek().map(|excess| excess.signum()) else {
            return false;
        };
        let step = run.clone().map(step_at).fold(0.0, f64::max);
        let is_beyond = excesses.all(|excess| side * excess > OUTLYING * step);
        is_beyond && run.clone().all(|row| !values[row].is_nan())
    };
    let mut outliers = Vec::new();
    for start in 0..values.len() {
        let is_plainly_usual =
            start > 0 && (values[start] - values[start - 1]).abs() <= step_at(start);
        if !is_plainly_usual && outliers.last().is_none_or(|&last| last < start) {
            let mut runs = (1..=MOST_OUTLIERS_IN_A_ROW).map(|rows| start..start + rows);
            outliers.extend(runs.rfind(stands_out).unwrap_or_default());
        }
    }
    outliers
}

/// The values with straight lines across their gaps. The first and the last must be known.
fn interpolated(values: &[f64]) -> Vec<f64> {
    let mut whole = values.to_vec();
    let mut before = 0;
    for after in (1..values.len()).filter(|&row| !values[row].is_nan()) {
        let slope = (values[after] - values[before]) / (after - before) as f64;
        for (rows, value) in whole[before..after].iter_mut().enumerate().skip(1) {
            *value = values[before] + slope * rows as f64;
        }
        before = after;
    }
    whole
}

/// The values with their gaps filled: each season's mean shape, on straight lines through the rest.
fn filled(values: &[f64], seasons: &[usize]) -> Vec<f64> {
    if !values.iter().any(|value| value.is_nan()) {
        return values.to_vec();
    }
    let mut seasonal = vec![0.0; values.len()];
    for &period in seasons.iter().filter(|&own| values.len() >= 2 * own) {
        let mut at_phase = vec![Vec::new(); period];
        for cycle in without(values, &seasonal).chunks_exact(period) {
            let known = || cycle.iter().enumerate().filter(|(_, own)| !own.is_nan());
            let level = known().map(|(_, value)| value).sum::<f64>() / known().count() as f64;
            known().for_each(|(phase, value)| at_phase[phase].push(value - level));
        }
        let shape_at = |seen: &Vec<f64>| if seen.is_empty() { 0.0 } else { mean(seen) };
        let shape = Vec::from_iter(at_phase.iter().map(shape_at));
        (seasonal.iter_mut().zip(shape.iter().cycle())).for_each(|(sum, own)| *sum += own);
    }
    let rest = interpolated(&without(values, &seasonal));
    let at = |row: usize| match values[row] {
        value if value.is_nan() => rest[row] + seasonal[row],
        value => value,
    };
    (0..values.len()).map(at).collect()
}
