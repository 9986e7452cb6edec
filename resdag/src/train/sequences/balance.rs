//! How much each of a bank's features counts in its readout.
//!
//! Ridge regression favours the features that vary most, so each is brought to one size. Each kind
//! of feature then gets the weight with the least leave-one-out error: where an event happens tells
//! some classes apart, and is only noise to others.

use std::ops::Range;

use resdag_core::Engine;
use resdag_core::nalgebra::{DMatrix, DVector};
use resdag_core::readout::RowProducts;

use super::scale_columns;
use crate::base::Result;

/// A feature that hardly varies is scaled as if it varied by this share of the usual for its kind.
/// Otherwise a rare event would count as much as a common pattern.
const LEAST_DEVIATION: f64 = 0.05;
/// A deviation below this is the rounding of a feature that is the same for all sequences.
const ROUNDING: f64 = 1e-6;
/// The factor between the weights that are tried for a kind.
const WEIGHT_STEP: f64 = 6.0;
const MOST_STEPS: usize = 3;
/// The penalty under which weights are compared, as a share of a row's sum of squares.
const RELATIVE_PENALTY: f64 = 0.03;

/// The columns of the features of one kind.
pub(super) type Kind = Vec<Range<usize>>;

fn columns_of(kind: &Kind) -> impl Iterator<Item = usize> {
    kind.iter().cloned().flatten()
}

/// Scales each centred feature to a deviation near 1, and returns the factors.
pub(super) fn equalise(features: &mut DMatrix<f64>, kinds: &[Kind]) -> DVector<f64> {
    let root_of_rows = (features.nrows() as f64).sqrt();
    let deviations = Vec::from_iter(
        features
            .column_iter()
            .map(|own| own.dot(&own).sqrt() / root_of_rows),
    );
    let mut gains = DVector::zeros(features.ncols());
    for kind in kinds {
        let total: f64 = columns_of(kind).map(|column| deviations[column]).sum();
        let usual = total / columns_of(kind).count() as f64;
        let least = (LEAST_DEVIATION * usual).max(ROUNDING);
        columns_of(kind).for_each(|column| gains[column] = 1.0 / (deviations[column] + least));
    }
    scale_columns(features, &gains);
    gains
}

/// What the weights of the kinds make of some features.
pub(super) struct Weighing {
    /// The factor for each feature.
    pub gains: DVector<f64>,
    /// The products of the rows, once they have those factors.
    pub products: RowProducts,
}

/// Weighs the kinds of some equalised features. They and the targets must be centred.
pub(super) fn weigh(
    features: &DMatrix<f64>,
    kinds: &[Kind],
    targets: &DMatrix<f64>,
    engine: &Engine,
) -> Result<Weighing> {
    let of_kind = |kind: &Kind| RowProducts::new(features, kind, true, engine);
    let products = kinds
        .iter()
        .map(of_kind)
        .collect::<resdag_core::Result<Vec<_>>>()?;
    let mut weights = best_weights(&products, targets, engine);

    // The features keep a mean square near 1, so that one range of penalties serves all data.
    let sizes = kinds.iter().map(|kind| columns_of(kind).count() as f64);
    let total: f64 = sizes
        .zip(&weights)
        .map(|(size, weight)| size * weight)
        .sum();
    let mut gains = DVector::zeros(features.ncols());
    for (kind, weight) in kinds.iter().zip(&mut weights) {
        *weight *= features.ncols() as f64 / total;
        columns_of(kind).for_each(|column| gains[column] = weight.sqrt());
    }
    Ok(Weighing {
        gains,
        products: RowProducts::weighted_sum(&products, &weights),
    })
}

/// Moves the weight of each kind in turn up or down, for as long as that lowers the error.
fn best_weights(kinds: &[RowProducts], targets: &DMatrix<f64>, engine: &Engine) -> Vec<f64> {
    let all_rows = Vec::from_iter(0..targets.nrows());
    let error = |weights: &[f64]| {
        let products = RowProducts::weighted_sum(kinds, weights);
        let alpha = RELATIVE_PENALTY * products.mean_square();
        let solution = products.solve(alpha, targets, &all_rows, engine);
        solution.map_or(f64::INFINITY, |solution| solution.misses.norm())
    };
    let mut weights = vec![1.0; kinds.len()];
    let mut least = error(&weights);
    for kind in (0..kinds.len()).rev() {
        for factor in [WEIGHT_STEP, 1.0 / WEIGHT_STEP] {
            let before = least;
            for _ in 0..MOST_STEPS {
                let mut tried = weights.clone();
                tried[kind] *= factor;
                match error(&tried) {
                    own if own < least => (weights, least) = (tried, own),
                    _ => break,
                }
            }
            if least < before {
                break;
            }
        }
    }
    weights
}
