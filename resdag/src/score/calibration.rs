//! From a classifier's scores to probabilities, by how its scores did on held-out examples.
//!
//! The probabilities are the softmax of `sharpness · score + tilt · ln(share of the class)`. The
//! sharpness is temperature scaling (Guo et al. 2017). The tilt makes up for how least squares
//! treats rare classes, and does nothing if all are equally common.

use resdag_core::nalgebra::{Matrix2, Vector2};

use crate::data::Encoding;

/// A score estimates a probability, and near one half this factor leaves it as it is.
const USUAL_SHARPNESS: f64 = 2.0;
/// Held-out scores without any signal point away from the truth, which would reverse the classes.
const LEAST_SHARPNESS: f64 = 0.5;
/// The inverse variances of the sharpness and the tilt, before any example is seen.
const PRIOR_PRECISION: Vector2<f64> = Vector2::new(1e-4, 1.0);
const PRIOR_MEAN: Vector2<f64> = Vector2::new(USUAL_SHARPNESS, 0.0);

/// The scores of one example from a model that was not fitted to it.
pub(crate) struct HeldOutScores {
    pub scores: Vec<f64>,
    pub class: usize,
    /// The number of examples that it stands for.
    pub weight: f64,
}

pub(crate) struct Calibration {
    sharpness: f64,
    /// What is added to each class's score.
    offsets: Vec<f64>,
}

/// Replaces numbers by probabilities in proportion to their exponentials.
pub(crate) fn softmax(values: &mut [f64]) {
    let largest = values.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    values
        .iter_mut()
        .for_each(|value| *value = (*value - largest).exp());
    let total: f64 = values.iter().sum();
    values.iter_mut().for_each(|value| *value /= total);
}

/// The negative log posterior of a sharpness and a tilt, with its derivatives.
struct Loss {
    value: f64,
    gradient: Vector2<f64>,
    curvature: Matrix2<f64>,
}

struct Evidence<'a> {
    examples: &'a [HeldOutScores],
    log_shares: &'a [f64],
}

impl Evidence<'_> {
    fn loss(&self, at: Vector2<f64>) -> Loss {
        let gradient = PRIOR_PRECISION.component_mul(&(at - PRIOR_MEAN));
        let mut loss = Loss {
            value: gradient.dot(&(at - PRIOR_MEAN)) / 2.0,
            gradient,
            curvature: Matrix2::from_diagonal(&PRIOR_PRECISION),
        };
        // By Laplace's rule, n right answers still leave this chance of a wrong one.
        let doubt = 1.0 / (self.examples.len() as f64 + 2.0);
        let doubt_for_each = doubt / (self.log_shares.len() - 1) as f64;
        let mut probabilities = Vec::new();
        for example in self.examples {
            let pairs = example.scores.iter().zip(self.log_shares);
            let terms = pairs.map(|(&score, &log_share)| Vector2::new(score, log_share));
            probabilities.clear();
            probabilities.extend(terms.clone().map(|term| term.dot(&at)));
            softmax(&mut probabilities);
            let mut mean = Vector2::zeros();
            for (class, (term, &probability)) in terms.zip(&probabilities).enumerate() {
                let truth = if class == example.class {
                    1.0 - doubt
                } else {
                    doubt_for_each
                };
                loss.value -= example.weight * truth * probability.max(f64::MIN_POSITIVE).ln();
                loss.gradient += example.weight * (probability - truth) * term;
                loss.curvature += example.weight * probability * term * term.transpose();
                mean += probability * term;
            }
            loss.curvature -= example.weight * mean * mean.transpose();
        }
        loss
    }

    /// The most probable sharpness and tilt, by Newton's method.
    fn best(&self) -> Vector2<f64> {
        const MOST_TRIES: usize = 60;
        const CLOSE_ENOUGH: f64 = 1e-4;
        let mut at = PRIOR_MEAN;
        let mut loss = self.loss(at);
        let mut reach = 1.0;
        for _ in 0..MOST_TRIES {
            let mut step = -loss.curvature.try_inverse().unwrap_or_default() * loss.gradient;
            if at.x + step.x < LEAST_SHARPNESS {
                step.x = LEAST_SHARPNESS - at.x;
                step.y = -(loss.gradient.y + loss.curvature.m21 * step.x) / loss.curvature.m22;
            }
            if reach * step.amax() < CLOSE_ENOUGH {
                break;
            }
            let next = self.loss(at + reach * step);
            if next.value < loss.value {
                at += reach * step;
                loss = next;
                reach = 1.0;
            } else {
                reach /= 2.0;
            }
        }
        at
    }
}

/// The logarithms of positive numbers, less their mean.
fn centred_logs(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let logs = Vec::from_iter(values.map(f64::ln));
    let mean = logs.iter().sum::<f64>() / logs.len() as f64;
    logs.iter().map(|log| log - mean).collect()
}

impl Calibration {
    /// The calibration for classes that had these counts in training, and have these weights.
    pub(crate) fn fit(examples: &[HeldOutScores], counts: &[usize], weights: &[f64]) -> Self {
        let log_shares = &centred_logs(counts.iter().map(|&count| count as f64));
        let best = Evidence {
            examples,
            log_shares,
        }
        .best();
        let (sharpness, tilt) = (best.x, best.y);
        let log_weights = centred_logs(weights.iter().copied());
        let offset =
            |(log_share, log_weight): (&f64, f64)| (tilt * log_share + log_weight) / sharpness;
        Self {
            sharpness,
            offsets: log_shares.iter().zip(log_weights).map(offset).collect(),
        }
    }

    /// Makes the outputs the scores with their offsets, so that the largest is the likeliest class
    /// however the model is run.
    pub(crate) fn apply_to(self, encoding: &mut Encoding) {
        let inputs = encoding.input_width();
        for (scaling, offset) in encoding.scaler[inputs..].iter_mut().zip(self.offsets) {
            scaling.offset += offset;
        }
        encoding.sharpness = Some(self.sharpness);
    }
}

#[cfg(test)]
mod tests {
    use resdag_core::random::Stream;

    use super::*;

    #[test]
    fn the_sharpness_and_the_tilt_that_made_the_labels_are_found() {
        let counts = [700, 200, 100];
        let log_shares = centred_logs(counts.iter().map(|&count| count as f64));
        let mut stream = Stream::new(0, "test", 0);
        let example = |_| {
            let scores = Vec::from_iter((0..3).map(|_| stream.unit()));
            let pairs = scores.iter().zip(&log_shares);
            let mut chances = Vec::from_iter(pairs.map(|(score, share)| 6.0 * score + 0.5 * share));
            softmax(&mut chances);
            let draw = stream.unit();
            let class =
                usize::from(draw > chances[0]) + usize::from(draw > chances[0] + chances[1]);
            HeldOutScores {
                scores,
                class,
                weight: 1.0,
            }
        };
        let examples = Vec::from_iter((0..20_000).map(example));
        let found = Calibration::fit(&examples, &counts, &[1.0; 3]);
        assert!((found.sharpness - 6.0).abs() < 0.2);
        assert!((found.offsets[0] * found.sharpness / log_shares[0] - 0.5).abs() < 0.05);
    }
}
