//! Whether a contest of reservoirs is worth running beside the direct model, and on which series.

use std::borrow::Cow;

use resdag_core::nalgebra::{DMatrix, DVector};

use crate::base::{Result, Series};
use crate::data::{Columns, ScalerKind, Scaling};

/// A series is a stub beside one this many times as long, unless it has this many rows.
const STUB_ONE_IN: usize = 8;
const MOST_STUB_ROWS: usize = 100;
/// One reservoir suits several series if their spreads are within this factor of the whole's.
const ALIKE: f64 = 5.0;
/// The series that are looked at, among very many.
const MOST_COMPARED: usize = 200;
/// Up to this many rows of one column, chance would decide a contest, unless they follow a law.
const FEW_ROWS: usize = 300;
const LAGS: usize = 4;
/// A law leaves at most this share of the steps' variance.
const LEFT_BY_A_LAW: f64 = 0.02;
/// A nonlinear law leaves at most this share of what a linear one does.
const LEFT_BY_A_CURVE: f64 = 0.5;
/// On fewer rows, any smooth growth passes for a law, so only one that is all but exact counts.
const LEAST_ROWS_PER_TERM: usize = 4;
const LEFT_BY_AN_EXACT_LAW: f64 = 1e-6;

/// The series that `is_wanted`, or all of them if none is.
fn wanted(series: &[Series], is_wanted: impl Fn(&Series) -> bool) -> Cow<'_, [Series]> {
    if series.iter().all(&is_wanted) || !series.iter().any(&is_wanted) {
        return series.into();
    }
    series
        .iter()
        .filter(|own| is_wanted(own))
        .cloned()
        .collect()
}

/// The series that have a value in each column, so that an empty one does not cost the others
/// their model.
pub(super) fn with_values<'a>(series: &'a [Series], columns: &Columns) -> Cow<'a, [Series]> {
    wanted(series, |own| {
        let has_value = |&position: &usize| own.column(position).any(|value| !value.is_nan());
        // The fit says what is wrong with a series that lacks a column.
        let positions = columns.positions_in(own, false).unwrap_or_default();
        positions.iter().all(has_value)
    })
}

/// The series but for stubs, whose length would otherwise limit the memory of every reservoir.
pub(super) fn without_stubs(series: &[Series]) -> Cow<'_, [Series]> {
    let longest = series.iter().map(Series::len).max().unwrap_or(0);
    wanted(series, |own| {
        own.len() >= MOST_STUB_ROWS.min(longest / STUB_ONE_IN)
    })
}

/// Whether a reservoir could do better on these series than the direct model.
pub(super) fn may_suit_a_reservoir(series: &[Series], columns: &Columns) -> Result<bool> {
    let compared = series.iter().step_by(series.len().div_ceil(MOST_COMPARED));
    let compared = compared
        .map(|own| columns.feedback_of(&own.slice(own.len().saturating_sub(10 * FEW_ROWS)..)));
    let compared = compared.collect::<Result<Vec<_>>>()?;
    let is_one_column = columns.widths().total() == 1;
    if is_one_column && series.iter().all(|own| own.len() <= FEW_ROWS) && !follow_a_law(&compared) {
        return Ok(false);
    }
    Ok(are_alike(&compared))
}

/// Whether, in most columns, most series vary about as much as all of them together. A reservoir
/// scales all series alike, and would see nothing of a small one among large ones.
fn are_alike(series: &[Series]) -> bool {
    let is_alike_in = |&column: &usize| {
        let spread = |series: &[Series]| {
            let values = series.iter().flat_map(|own| own.column(column));
            Scaling::fit(ScalerKind::Standard, values).scale
        };
        let whole = spread(series);
        let small = series.chunks(1).filter(|own| ALIKE * spread(own) < whole);
        4 * small.count() <= series.len()
    };
    let width = series[0].width();
    2 * (0..width).filter(is_alike_in).count() >= width
}

/// The mean squared error of a regression on the rows that it has not seen, by generalised
/// cross-validation. `None` if the rows are too few.
fn unseen_error(features: DMatrix<f64>, targets: &DVector<f64>) -> Option<f64> {
    let (rows, terms) = features.shape();
    let spare = rows.checked_sub(terms).filter(|&spare| spare > 2)?;
    let mut rotated = targets.clone();
    features.qr().q_tr_mul(&mut rotated);
    Some(rotated.rows(terms, spare).norm_squared() * rows as f64 / (spare as f64).powi(2))
}

/// Whether a few lags, or a cubic in the last two, say much more of the next row than they would of
/// a measured series.
fn follow_a_law(series: &[Series]) -> bool {
    let all = series.iter().flat_map(|own| own.column(0));
    let scaling = Scaling::fit(ScalerKind::Standard, all);
    let windows = series.iter().flat_map(|own| own.values().array_windows());
    let windows = windows.map(|window: &[f64; LAGS + 1]| window.map(|own| scaling.apply(own)));
    let windows = Vec::from_iter(windows.filter(|own| own.iter().all(|value| value.is_finite())));
    let terms = |row: usize| {
        let [d, c, b, a, _] = windows[row];
        [
            1.0,
            a,
            b,
            c,
            d,
            a * a,
            a * b,
            b * b,
            a * a * a,
            a * a * b,
            a * b * b,
            b * b * b,
        ]
    };
    let cubic = DMatrix::from_row_iterator(windows.len(), 12, (0..windows.len()).flat_map(terms));
    let steps = DVector::from_fn(windows.len(), |row, _| {
        windows[row][LAGS] - windows[row][LAGS - 1]
    });
    let Some(linear) = unseen_error(cubic.columns(0, LAGS + 1).into(), &steps) else {
        return false;
    };
    let has_few_rows = cubic.nrows() < LEAST_ROWS_PER_TERM * cubic.ncols();
    let cubic = unseen_error(cubic, &steps).unwrap_or(f64::INFINITY);
    if has_few_rows {
        return linear.min(cubic) <= LEFT_BY_AN_EXACT_LAW * steps.variance();
    }
    linear <= LEFT_BY_A_LAW * steps.variance() || cubic <= LEFT_BY_A_CURVE * linear
}
