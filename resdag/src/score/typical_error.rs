//! One number for many forecasts, by which penalties and models are ranked.
//!
//! Each forecast's root-mean-square error is taken over one or several first parts of it. Each such
//! error `e` costs `ln e + (e / knee)²`, and the typical error is the one whose cost is the mean
//! cost. So errors well below the knee average geometrically, as valid times do, and those above it
//! as root mean squares.

/// A single miss counts up to this many standard deviations, so that one runaway forecast is bad
/// but not everything.
pub(super) const WORST_MISS: f64 = 10.0;
/// The knee where forecasts are scored whole.
const KNEE_FOR_WHOLE: f64 = 0.3;
/// The knee where they are scored in parts. It is higher, lest late errors make forecasting the
/// mean look best.
const KNEE_FOR_PARTS: f64 = 1.2;
/// A first part earns no more for being better than this, so that a precise start cannot hide a
/// later runaway.
const ACCURATE: f64 = 0.02;
/// A model whose forecasts mostly start with less than this error is judged by how long they last.
const GOOD_START: f64 = 0.1;
/// Such a model's forecast is lost once its error passes this, and a larger error then costs no
/// more.
const LOST: f64 = 0.6;
/// Two unrelated runs of a system differ by √2 deviations, so an error above this is worse than
/// being lost.
const RUNAWAY: f64 = 1.5;
/// Enough halvings of the range of errors, on a logarithmic scale, to give nine digits.
const BISECTIONS: usize = 36;

/// The typical error of forecasts, given each one's errors over its first parts, from the shortest
/// to the whole.
pub(super) fn typical_error(forecasts: &[Vec<f64>], parts: usize) -> f64 {
    let knee = if parts > 1 {
        KNEE_FOR_PARTS
    } else {
        KNEE_FOR_WHOLE
    };
    let cost = |error: f64| error.max(f64::EPSILON).ln() + (error / knee).powi(2);
    let good_starts = forecasts
        .iter()
        .filter(|errors| errors[0] < GOOD_START)
        .count();
    let starts_well = parts > 1 && 2 * good_starts > forecasts.len();
    let ceiling = if starts_well { LOST } else { WORST_MISS };
    let cost_of_forecast = |errors: &Vec<f64>| {
        let floor = errors[parts - 1].min(ACCURATE);
        let counted = |error: f64| error.max(floor).min(ceiling + (error - RUNAWAY).max(0.0));
        errors
            .iter()
            .map(|&error| cost(counted(error)))
            .sum::<f64>()
    };
    let total: f64 = forecasts.iter().map(cost_of_forecast).sum();
    let mean_cost = total / (forecasts.len() * parts) as f64;

    let mut low = f64::EPSILON;
    let mut high = WORST_MISS;
    for _ in 0..BISECTIONS {
        let middle = (low * high).sqrt();
        if cost(middle) < mean_cost {
            low = middle;
        } else {
            high = middle;
        }
    }
    high
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of_whole_forecasts(errors: &[f64]) -> f64 {
        typical_error(&Vec::from_iter(errors.iter().map(|&error| vec![error])), 1)
    }

    #[test]
    fn small_errors_average_geometrically_and_large_ones_as_squares() {
        assert!((of_whole_forecasts(&[0.25; 3]) / 0.25 - 1.0).abs() < 1e-8);
        assert!((of_whole_forecasts(&[1e-8, 1e-4]) / 1e-6 - 1.0).abs() < 1e-6);
        assert!((of_whole_forecasts(&[1.0, 7.0]) / 5.0 - 1.0).abs() < 0.01);
    }

    #[test]
    fn a_forecast_that_starts_well_is_lost_but_not_forgiven_a_runaway() {
        let ending_at = |last: f64| typical_error(&[vec![0.01, last]], 2);
        assert_eq!(ending_at(0.8), ending_at(1.4));
        assert!(ending_at(0.4) < ending_at(0.8) && ending_at(1.4) < ending_at(3.0));
    }
}
