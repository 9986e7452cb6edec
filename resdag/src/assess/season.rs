//! Finds the period with which a series repeats best.

use crate::base::Series;
use crate::data::{ScalerKind, Scaling};
use crate::score::metrics::root_mean_square;

const LONGEST_SEASON: usize = 400;
/// Seasons are compared on about this many values. Where rows are wide, each says more and costs
/// more.
const COMPARED_VALUES: usize = 50_000;
const LEAST_COMPARED_ROWS: usize = 100;
const MOST_COMPARED_ROWS: usize = 5_000;
/// A longer period must dip to this share of a shorter one's depth, or multiples of the period
/// would win by chance.
const CLEARLY_DEEPER: f64 = 0.9;

/// The season of a series' first `rows` rows: its calendar's shortest, or else the lag at which
/// they repeat best.
pub(super) fn usual_season(series: &Series, rows: usize) -> usize {
    if let Some(&shortest) = series.seasons().first().filter(|&&own| own < rows) {
        return shortest;
    }
    let width = series.width();
    let scaling_of = |column| Scaling::fit(ScalerKind::Standard, series.column(column).take(rows));
    let scalings = Vec::from_iter((0..width).map(scaling_of));
    let error = |earlier: usize, row: usize| {
        let at = |row: usize, column: usize| series.values()[row * width + column];
        let change = |column| (at(row, column) - at(earlier, column)) / scalings[column].scale;
        root_mean_square((0..width).map(change))
    };
    let compared = (COMPARED_VALUES / width).clamp(LEAST_COMPARED_ROWS, MOST_COMPARED_ROWS);
    let first = (rows / 2).max(rows.saturating_sub(compared));
    let squared_error = |lag: usize| {
        root_mean_square((first.max(lag)..rows).map(|row| error(row - lag, row))).powi(2)
    };
    let lags = 1..=LONGEST_SEASON.min(rows / 2);
    deepest_dip(&Vec::from_iter(lags.map(squared_error))) + 1
}

/// The index of the value that lies furthest below the largest before it, or 0 if they never fall.
fn deepest_dip(values: &[f64]) -> usize {
    let mut peak = 0.0f64;
    let mut best = 0;
    let mut best_depth = 1.0;
    for (index, &value) in values.iter().enumerate() {
        peak = peak.max(value);
        let depth = value / peak;
        let is_same_dip = index == best + 1 && depth < best_depth;
        // A drift raises the peaks, which makes a later dip look deep although it repeats no
        // better.
        let is_lower = best == 0 || value < values[best];
        if is_lower && (is_same_dip || depth < CLEARLY_DEEPER * best_depth) {
            best = index;
            best_depth = depth;
        }
    }
    best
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
