//! A band from the errors of backtests, held near what smoothing expects by how few they are.

use crate::direct::{Backtest, Band, Shares, lead_group};

/// The mean size of a logistic variable.
const LOGISTIC_MEAN_SIZE: f64 = 2.0 * std::f64::consts::LN_2;
/// The mean size of an error over its expected deviation. A normal one has 0.8, and real forecasts
/// err a little more than their models expect.
const EXPECTED_SIZE: f64 = 0.9;
/// What is expected counts as this many errors.
const PRIOR_ERRORS: f64 = 3.0;
/// An error counts towards a scale as at most this many of its expected deviations.
const LARGEST_SIZE: f64 = 8.0;

/// One error, over the deviation that was expected of it.
struct Miss {
    group: usize,
    size: f64,
    /// How many independent errors it is worth, among all of them and within its group.
    weight: f64,
    weight_in_group: f64,
}

/// Some backtests, and the shares under which their errors count.
type Judged<'a> = (&'a [&'a Backtest], &'a Shares);

fn misses(halves: [Judged<'_>; 2]) -> Vec<Miss> {
    let mut misses = Vec::new();
    for (own, shares) in halves {
        for backtest in own {
            let errors = backtest.errors_with(shares);
            for (index, &lead) in backtest.leads.iter().enumerate() {
                let new_share = (backtest.spacing as f64 / (lead + 1) as f64).min(1.0);
                misses.push(Miss {
                    group: lead_group(lead),
                    size: errors[index].abs() / backtest.deviations[index],
                    weight: backtest.evidence / errors.len() as f64,
                    weight_in_group: new_share / ((lead + 1) as f64).sqrt(),
                });
            }
        }
    }
    misses.retain(|miss| miss.size.is_finite());
    misses
}

/// The mean size of these errors, with `prior` counted as some more of them.
fn shrunk_size<'a>(
    misses: impl Iterator<Item = &'a Miss>,
    weight_of: fn(&Miss) -> f64,
    prior: f64,
) -> f64 {
    let mut weight = PRIOR_ERRORS;
    let mut sum = weight * prior;
    for miss in misses {
        weight += weight_of(miss);
        sum += weight_of(miss) * miss.size.min(LARGEST_SIZE);
    }
    sum / weight
}

pub(super) fn band(halves: [Judged<'_>; 2]) -> Band {
    let mut misses = misses(halves);
    let overall = shrunk_size(misses.iter(), |miss| miss.weight, EXPECTED_SIZE);
    let last_group = misses.iter().map(|miss| miss.group).max().unwrap_or(0);
    let scales = std::array::from_fn(|group| {
        let own = misses
            .iter()
            .filter(|own| own.group == group.min(last_group));
        shrunk_size(own, |miss| miss.weight_in_group, overall)
    });

    for miss in &mut misses {
        miss.size /= scales[miss.group];
    }
    misses.sort_by(|a, b| a.size.total_cmp(&b.size));
    let evidence: f64 = misses.iter().map(|miss| miss.weight).sum();
    let mut below = 0.0;
    let ranks = Vec::from_iter(misses.iter().map(|miss| {
        below += miss.weight;
        below
    }));
    let mut highest = 0.0;
    let quantiles = std::array::from_fn(|knot| {
        let level = Band::level(knot);
        let expected = Band::logistic_quantile(knot) / LOGISTIC_MEAN_SIZE;
        let rank = ranks.partition_point(|&rank| rank < level * evidence);
        let seen = misses.get(rank).map_or(expected, |miss| miss.size);
        // A quantile is known only as well as the errors beyond it are many.
        let beyond = evidence * (1.0 - level);
        let trust = beyond / (beyond + PRIOR_ERRORS);
        highest = (expected + trust * (seen - expected)).max(highest);
        highest
    });
    Band { scales, quantiles }
}
