//! How good a model is, how far to trust it, and what it is like as a dynamical system.

mod backtest;
mod capacity;
mod classes;
mod climate;
mod effective_radius;
mod folds;
mod interval;
mod jacobian;
mod lyapunov;
mod memory;
mod rank;
mod scorecard;
mod season;
#[cfg(test)]
mod tests;

pub use backtest::{Backtest, Errors, Evaluation};
pub use capacity::{Capacities, CapacityOptions};
pub(crate) use classes::cross_validate;
pub use classes::{ClassEvaluation, ClassRecord, Confusion};
pub use climate::Climate;
pub(crate) use folds::{held_out_classes, held_out_values};
pub use interval::Interval;
pub use lyapunov::{LyapunovOptions, kaplan_yorke_dimension};
pub use rank::state_rank;
pub use scorecard::{Accuracy, Attempt, Scorecard};

/// At most `count` evenly spaced numbers from `first` to `last`.
fn spaced(first: usize, last: usize, count: usize) -> Vec<usize> {
    let count = count.min(last - first + 1);
    (0..count)
        .map(|index| first + index * (last - first) / (count - 1).max(1))
        .collect()
}
