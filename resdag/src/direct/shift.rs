//! Finds a recent shift of level, and moves the rows before it to the new one.
//!
//! Left in, a shift passes for a steep slope and for a part of the season's shape.

use super::cleaning::{OUTLYING, mean_step, usual_large};
use super::mean;

/// Smoothing has got over a shift after this many rows, or this many cycles if that is more.
const RECENT_ROWS: usize = 32;
const RECENT_CYCLES: usize = 6;
/// A shift has lasted if the mean since is off the mean before by within this share of it.
const LASTING: f64 = 0.5;

/// The step to each row, less the usual one at that point of a season. It is NaN without enough
/// earlier cycles.
fn surprises(values: &[f64], period: usize) -> Vec<f64> {
    let step = |row: usize| values[row] - values[row - 1];
    let at = |row: usize| match period {
        1 if row > 0 => step(row),
        _ if row > 3 * period => {
            // The median of three keeps a shift from being seen again a cycle later.
            let [a, b, c] = [1, 2, 3].map(|cycles| step(row - cycles * period));
            step(row) - a.min(b).max(a.max(b).min(c))
        }
        _ => f64::NAN,
    };
    (0..values.len()).map(at).collect()
}

/// `period` is that of the shortest season, or 1.
pub(super) fn align_before_shift(values: &mut [f64], period: usize) {
    let surprises = surprises(values, period);
    let Some(usual) = usual_large(surprises.iter().copied()) else {
        return;
    };
    let recent = values
        .len()
        .saturating_sub(RECENT_ROWS.max(RECENT_CYCLES * period));
    let size = |row: &usize| surprises[*row].abs();
    let sudden = (recent..values.len() - 1).filter(|row| size(row) > OUTLYING * usual);
    let Some(row) = sudden.max_by(|a, b| size(a).total_cmp(&size(b))) else {
        return;
    };
    let since = values.len() - row;
    let Some(start_before) = row.checked_sub(since.next_multiple_of(period)) else {
        return;
    };
    let after = &values[row..];
    let before = &values[start_before..][..since];
    if ((mean(after) - mean(before)) / surprises[row] - 1.0).abs() > LASTING {
        return;
    }
    // The swings may have stayed as they were, or grown with the level. The rows since show which.
    let new = values[row];
    let old = new - surprises[row];
    let growth = if old > 0.0 && new > 0.0 {
        new / old
    } else {
        1.0
    };
    let swings = mean_step(after) / mean_step(before);
    let factor = swings.max(growth.min(1.0)).min(growth.max(1.0));
    for value in &mut values[..row] {
        *value = new + factor * (*value - old);
    }
}
