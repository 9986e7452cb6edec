//! Forecasts from many origins in one series: how good a model is, and how far to trust it.

mod backtest;
mod interval;

pub use backtest::{Backtest, Errors, Evaluation};
pub use interval::Interval;

/// At most `count` evenly spaced numbers from `first` to `last`.
fn spaced(first: usize, last: usize, count: usize) -> Vec<usize> {
    let count = count.min(last - first + 1);
    (0..count)
        .map(|index| first + index * (last - first) / (count - 1).max(1))
        .collect()
}
