//! The part of a series that its drivers explain.

use std::cmp::Reverse;

use resdag_core::nalgebra::{DMatrix, DVector};

use super::{TINY, mean};

/// A driver acts on the row that it is known for, and on the next.
const LAGS: usize = 2;
/// Of more terms, only those that go most with the series are fitted, since the work is cubic.
const MOST_TERMS: usize = 64;
/// A season is taken out of the regression if it has this many cycles.
const LEAST_CYCLES: usize = 3;
/// Each round sets the penalties by the evidence of the fit before (MacKay 1992).
const ROUNDS: usize = 12;

/// A driver's values, moved so that each stands at the row that it helps to predict. A missing one
/// is the last that is known.
pub(crate) fn aligned_drivers(values: impl Iterator<Item = f64> + Clone, lead: usize) -> Vec<f64> {
    let mut last = values.clone().find(|own| !own.is_nan()).unwrap_or(0.0);
    let mut aligned = vec![last; 1 - lead];
    for value in values {
        last = if value.is_nan() { last } else { value };
        aligned.push(last);
    }
    aligned
}

/// Coefficients that are each shrunk as far as the evidence asks, so that a driver without effect
/// gets none. The columns of `x` have length 1 or 0.
fn shrunk_coefficients(x: &DMatrix<f64>, y: &DVector<f64>, freedom: f64) -> Option<DVector<f64>> {
    let gram = x.tr_mul(x);
    let moments = x.tr_mul(y);
    let mut penalties = DVector::repeat(x.ncols(), 1e-3);
    let mut coefficients = DVector::zeros(x.ncols());
    for _ in 0..ROUNDS {
        let inverse = (&gram + DMatrix::from_diagonal(&penalties))
            .cholesky()?
            .inverse();
        coefficients = &inverse * &moments;
        let determined = penalties.zip_map(&inverse.diagonal(), |own, inverse| 1.0 - own * inverse);
        let noise = (y - x * &coefficients).norm_squared() / (freedom - determined.sum()).max(1.0);
        penalties = determined.zip_map(&coefficients, |determined, coefficient| {
            (determined * noise / (coefficient * coefficient + TINY)).clamp(1e-10, 1e10)
        });
    }
    Some(coefficients)
}

/// Takes from each value the mean of those at its phase.
fn centre_phases(values: &mut [f64], rows: &[usize], period: usize) {
    let mut sums = vec![0.0; period];
    let mut counts = vec![0.0; period];
    for (value, row) in values.iter().zip(rows) {
        sums[row % period] += value;
        counts[row % period] += 1.0;
    }
    for (value, row) in values.iter_mut().zip(rows) {
        *value -= sums[row % period] / counts[row % period];
    }
}

/// The drivers' effect on `values` and the `horizon` rows after them. Row 0 of `values` is row
/// `first` of the drivers.
///
/// The regression is of steps, less their seasons, so that neither a trend nor a season that the
/// two share passes for an effect.
pub(super) fn effect(
    values: &[f64],
    drivers: &[Vec<f64>],
    first: usize,
    seasons: &[usize],
    horizon: usize,
) -> Option<Vec<f64>> {
    if drivers.is_empty() {
        return None;
    }
    let known = Vec::from_iter((0..values.len()).filter(|&row| !values[row].is_nan()));
    let steps = known.len().checked_sub(1).filter(|&steps| steps > 2)?;
    let mut periods = vec![1];
    periods.extend(seasons.iter().filter(|&own| steps >= LEAST_CYCLES * own));
    let steps_of = |values: &[f64]| {
        let pairs = known.array_windows();
        let mut steps = Vec::from_iter(pairs.map(|&[before, row]| values[row] - values[before]));
        for &period in &periods {
            centre_phases(&mut steps, &known[1..], period);
        }
        DVector::from_vec(steps)
    };

    let mut terms = Vec::new();
    for driver in drivers {
        for lag in 0..LAGS {
            let at = |row: usize| driver[(first + row).saturating_sub(lag).min(driver.len() - 1)];
            let mut term = Vec::from_iter((0..values.len() + horizon).map(at));
            let centre = mean(&term[..values.len()]);
            term.iter_mut().for_each(|value| *value -= centre);
            // What the seasons leave of a driver may be rounding alone.
            let size = steps_of(&term).norm();
            let whole = DVector::from_column_slice(&term[..values.len()]).norm();
            if size > 1e-9 * whole {
                terms.push(Vec::from_iter(term.iter().map(|value| value / size)));
            }
        }
    }
    if terms.is_empty() {
        return None;
    }
    let target = steps_of(values);
    if terms.len() > MOST_TERMS {
        // The bits of sizes sort as the sizes do.
        terms.sort_by_cached_key(|term| Reverse(steps_of(term).dot(&target).abs().to_bits()));
        terms.truncate(MOST_TERMS);
    }
    let x = DMatrix::from_columns(&Vec::from_iter(terms.iter().map(|term| steps_of(term))));
    let freedom = (steps - periods[periods.len() - 1]) as f64;
    let coefficients = shrunk_coefficients(&x, &target, freedom)?;
    let at = |row: usize| {
        let parts = terms.iter().zip(&coefficients);
        parts.map(|(term, weight)| term[row] * weight).sum()
    };
    Some((0..values.len() + horizon).map(at).collect())
}
