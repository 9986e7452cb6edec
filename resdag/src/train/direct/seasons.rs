//! The seasons of some series: those of their calendar, and those that the rows show.

use std::collections::BTreeMap;
use std::f64::consts::TAU;

use resdag_core::Engine;
use rustfft::num_complex::Complex64;

use super::Sample;
use crate::base::Series;
use crate::direct::{SHORT_SEASON, adjusted, rows_to_show};
use crate::plan::Direct;

/// The search reads this many samples, this many of their last rows, and periods up to this.
const MOST_SAMPLES: usize = 16;
const MOST_ROWS: usize = 3_000;
const LONGEST_PERIOD: usize = 750;
/// Each search is of what the seasons found so far leave.
const SEARCHES: usize = 2;
/// A season counts if one in this many samples shows it.
const SHOWN_BY_ONE_IN: usize = 4;
/// The weights of the two rows before, in filters that leave white noise of a level, a pull to the
/// mean, a random walk and a smooth curve.
const WHITENERS: [[f64; 2]; 4] = [[0.0, 0.0], [0.6, 0.0], [1.0, 0.0], [2.0, -1.0]];
/// A smooth season is tried as this many harmonics, if there are this many cycles.
const SMOOTH_HARMONICS: usize = 3;
const LEAST_CYCLES_IF_SMOOTH: usize = 4;

/// A series after one of the filters.
struct Whitened {
    values: Vec<f64>,
    squares: f64,
}

impl Whitened {
    fn new(values: &[f64], [last, before_last]: [f64; 2]) -> Self {
        let rows = values.array_windows();
        let mut values = Vec::from_iter(rows.map(|[a, b, c]| c - last * b - before_last * a));
        let mean = values.iter().sum::<f64>() / values.len() as f64;
        values.iter_mut().for_each(|value| *value -= mean);
        let squares = values.iter().map(|value| value * value).sum();
        Self { values, squares }
    }

    /// The log evidence that the values are noise.
    fn evidence(&self) -> f64 {
        -0.5 * self.values.len() as f64 * self.squares.ln()
    }

    /// The log Bayes factor of a regression with this many terms, under the best of Zellner's priors.
    fn gain(&self, explained: f64, terms: usize) -> f64 {
        let rows = (self.values.len() - 1) as f64;
        let terms = terms as f64;
        let left = (1.0 - explained / self.squares).max(1e-12);
        let spread = ((1.0 - left) / terms / (left / (rows - terms)) - 1.0).max(0.0);
        0.5 * ((rows - terms) * spread.ln_1p() - rows * (spread * left).ln_1p())
    }

    /// The log evidence that the values are noise and a season, of any shape or a smooth one.
    fn evidence_with(&self, period: usize) -> f64 {
        let rows = self.values.len();
        let mut sums = vec![0.0; period];
        for cycle in self.values.chunks(period) {
            sums.iter_mut()
                .zip(cycle)
                .for_each(|(sum, own)| *sum += own);
        }
        let explained_at = |(phase, sum): (usize, &f64)| {
            sum * sum / (rows / period + usize::from(phase < rows % period)) as f64
        };
        let whole: f64 = sums.iter().enumerate().map(explained_at).sum();
        let mut gain = self.gain(whole, period - 1);
        if period > 2 * SMOOTH_HARMONICS && rows >= LEAST_CYCLES_IF_SMOOTH * period {
            let mut explained = 0.0;
            for harmonic in 1..=SMOOTH_HARMONICS {
                let turn = Complex64::cis(TAU * harmonic as f64 / period as f64);
                let amplitude = sums
                    .iter()
                    .fold(Complex64::ZERO, |own, sum| own * turn + sum);
                explained += 2.0 * amplitude.norm_sqr() / rows as f64;
                gain = gain.max(self.gain(explained.min(whole), 2 * harmonic));
            }
        }
        self.evidence() + gain
    }
}

/// The period with the most evidence, if that outweighs the number of periods that could have had
/// it by chance. A much shorter season within it, such as a week's day, comes first.
fn strongest_periods(values: &[f64]) -> Option<Vec<usize>> {
    /// A part of a season that repeats less often is only one of its harmonics.
    const LEAST_REPEATS: usize = 5;
    /// The log odds against any season, beside those that grow with its period.
    const DOUBT: f64 = 3.0;
    let values = &values[values.len().saturating_sub(MOST_ROWS)..];
    let longest = LONGEST_PERIOD.min(values.len() / 2);
    if longest < 4 {
        return None;
    }
    let whitened = WHITENERS.map(|weights| Whitened::new(values, weights));
    // The values are about 1 in size, so what is left is rounding.
    if whitened.iter().any(|own| own.squares < 1e-24) {
        return None;
    }
    let most = |of: &dyn Fn(&Whitened) -> f64| whitened.iter().map(of).fold(f64::MIN, f64::max);
    let without = most(&Whitened::evidence);
    let odds_of = |period: usize| {
        let gain = most(&|own| own.evidence_with(period)) - without;
        (period, gain - 2.0 * (period as f64).ln() - DOUBT)
    };
    let mut likely = Vec::from_iter((2..=longest).map(odds_of).filter(|&(_, odds)| odds > 0.0));
    likely.sort_by(|a, b| b.1.total_cmp(&a.1));
    let &(strongest, most_odds) = likely.first()?;
    let is_within = |&&(period, odds): &&(usize, f64)| {
        strongest.is_multiple_of(period)
            && strongest >= LEAST_REPEATS * period
            && odds > most_odds / 4.0
    };
    let within = likely.iter().find(is_within).map(|&(period, _)| period);
    Some(within.into_iter().chain([strongest]).collect())
}

fn shown_by(sample: &Sample, calendar: &[usize]) -> Vec<usize> {
    let Some(cleaned) = sample.cleaned(calendar) else {
        return Vec::new();
    };
    let mut seasons = calendar.to_vec();
    for _ in 0..SEARCHES {
        let Some(periods) = strongest_periods(&adjusted(&cleaned.values, &seasons)) else {
            break;
        };
        for period in periods {
            // A shape that changes leaves some of itself behind.
            if !seasons.iter().any(|own| own.is_multiple_of(period)) {
                seasons.push(period);
            }
        }
        seasons.sort_unstable();
    }
    seasons.retain(|period| !calendar.contains(period));
    seasons
}

/// The seasons, shortest first.
pub(super) fn find(series: &[Series], samples: &[Sample], engine: &Engine) -> Vec<usize> {
    let longest = series.iter().max_by_key(|own| own.len());
    let mut seasons = longest.map_or(Vec::new(), |own| own.seasons().to_vec());
    // A long season that the rows cannot show would only lengthen the window.
    let rows = samples
        .iter()
        .map(|own| own.values.len())
        .max()
        .unwrap_or(0);
    seasons.retain(|&period| {
        period <= Direct::LONGEST_SEASON && rows_to_show(period) <= rows.max(SHORT_SEASON)
    });

    let asked = Vec::from_iter(samples.iter().step_by(samples.len().div_ceil(MOST_SAMPLES)));
    let needed = asked.len().div_ceil(SHOWN_BY_ONE_IN);
    let mut votes = BTreeMap::new();
    for shown in engine.map(asked, |sample, _| shown_by(sample, &seasons)) {
        for period in shown {
            *votes.entry(period).or_insert(0) += 1;
        }
    }
    seasons.extend(votes.keys().filter(|period| votes[period] >= needed));
    seasons.sort_unstable();
    seasons.truncate(Direct::MOST_SEASONS);
    seasons
}
