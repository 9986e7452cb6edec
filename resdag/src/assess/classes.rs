//! How well a classifier does on labelled series.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::folds::for_each_fold;
use crate::base::{Error, Result, Series};
use crate::data::Labels;
use crate::model::{Model, likeliest};

/// A classifier's answers beside the true labels.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ClassEvaluation {
    /// The labelled series or rows.
    pub count: usize,
    /// The number of fits, each tested on labels that it had not seen; 0 for a given model.
    pub folds: usize,
    /// The share of the answers that are right.
    pub accuracy: f64,
    /// The mean of the classes' recalls, in which a rare class counts as much as a common one.
    pub balanced_accuracy: f64,
    /// The accuracy of always giving the most common class.
    pub majority_accuracy: f64,
    /// The mean negative logarithm of the probability of the true class. It is `None` for a model
    /// without probabilities, and leaves out labels of classes that the model does not know.
    pub log_loss: Option<f64>,
    /// Every class that is true or is given, with numbers in their order and then other names
    /// in theirs.
    pub classes: Vec<ClassRecord>,
    /// The entries of the confusion matrix that are not zero.
    pub confusion: Vec<Confusion>,
}

impl ClassEvaluation {
    /// The number of folds that the command line and Python take by default.
    pub const USUAL_FOLDS: usize = 5;
}

/// How one class fared.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ClassRecord {
    /// The class.
    pub name: String,
    /// The labels of this class.
    pub count: usize,
    /// The share of those that got it, if there are any.
    pub recall: Option<f64>,
    /// The share that is right of the answers that give this class, if any do.
    pub precision: Option<f64>,
}

/// How often one class was given for another, or for itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Confusion {
    /// The position of the true class among the classes.
    pub truth: usize,
    /// The position of the class that was given.
    pub predicted: usize,
    /// How often.
    pub count: usize,
}

/// The answers so far.
#[derive(Default)]
struct Answers {
    /// The count for each true class and given class.
    counts: BTreeMap<(String, String), usize>,
    losses: Vec<f64>,
}

impl Answers {
    /// Adds the model's answers for these series. `truths` has a class or none for each answer.
    fn add(&mut self, model: &Model, series: &[Series], truths: &Labels) -> Result<()> {
        let classes = model.classes_for("scoring classes")?;
        let of_scores = |scores: &[f64]| (likeliest(scores), model.probabilities_of(scores));
        let verdicts = model.for_each_verdict(series, of_scores)?;
        let position_of = |name: &String| Labels::position_among(&classes, name);
        let known_as = Vec::from_iter(truths.classes().iter().map(position_of));
        for ((given, probabilities), code) in verdicts.into_iter().zip(truths.codes()) {
            let Some(truth) = *code else { continue };
            let name = known_as[truth].map_or(&truths.classes()[truth], |class| &classes[class]);
            let pair = (name.clone(), classes[given].clone());
            *self.counts.entry(pair).or_default() += 1;
            if let Some((probabilities, class)) = probabilities.zip(known_as[truth]) {
                self.losses
                    .push(-probabilities[class].max(f64::MIN_POSITIVE).ln());
            }
        }
        Ok(())
    }

    fn evaluation(self, folds: usize) -> Result<ClassEvaluation> {
        let names = self.counts.keys().flat_map(|(truth, given)| [truth, given]);
        let mut names = Vec::from_iter(BTreeSet::from_iter(names));
        let number = |name: &str| name.parse().unwrap_or(f64::INFINITY);
        names.sort_by(|a, b| number(a).total_cmp(&number(b)));
        let positions: BTreeMap<&String, usize> = names.iter().copied().zip(0..).collect();
        let position = |name| positions[name];
        let confusion =
            Vec::from_iter(
                self.counts
                    .iter()
                    .map(|((truth, given), &count)| Confusion {
                        truth: position(truth),
                        predicted: position(given),
                        count,
                    }),
            );
        let [mut true_counts, mut given_counts, mut right] = [(); 3].map(|()| vec![0; names.len()]);
        for entry in &confusion {
            true_counts[entry.truth] += entry.count;
            given_counts[entry.predicted] += entry.count;
            if entry.truth == entry.predicted {
                right[entry.truth] = entry.count;
            }
        }
        let count = true_counts.iter().sum();
        resdag_core::Error::check_positive("the number of labels", count)?;
        let share = |part: usize, whole: usize| (whole > 0).then(|| part as f64 / whole as f64);
        let classes = Vec::from_iter(names.iter().enumerate().map(|(class, &name)| ClassRecord {
            name: name.clone(),
            count: true_counts[class],
            recall: share(right[class], true_counts[class]),
            precision: share(right[class], given_counts[class]),
        }));
        let mean = |values: &[f64]| values.iter().sum::<f64>() / values.len() as f64;
        Ok(ClassEvaluation {
            count,
            folds,
            accuracy: right.iter().sum::<usize>() as f64 / count as f64,
            balanced_accuracy: mean(&Vec::from_iter(classes.iter().filter_map(|own| own.recall))),
            majority_accuracy: true_counts.iter().copied().fold(0, usize::max) as f64
                / count as f64,
            log_loss: (!self.losses.is_empty()).then(|| mean(&self.losses)),
            classes,
            confusion,
        })
    }
}

impl Model {
    /// Scores this classifier as it is. That is fair only if it was not fitted to these labels.
    ///
    /// # Errors
    /// As [`classify`](Self::classify), or if the labels do not match the series or the model.
    pub fn evaluate_classes(&self, series: &[Series], labels: &Labels) -> Result<ClassEvaluation> {
        labels.check_match(series)?;
        if self.classes().is_some() && labels.are_of_rows() != self.classifies_rows() {
            let own = if self.classifies_rows() {
                "row"
            } else {
                "series"
            };
            let cure = format!("this model needs one for each {own}");
            return Err(Error::invalid("the labels", "of another kind", cure));
        }
        let mut answers = Answers::default();
        answers.add(self, series, labels)?;
        answers.evaluation(0)
    }
}

/// Tests each fold of the labels on a model that `fit` makes of the others.
pub(crate) fn cross_validate(
    series: &[Series],
    labels: &Labels,
    folds: usize,
    fit: impl Fn(&[Series], &Labels) -> Result<Model>,
) -> Result<ClassEvaluation> {
    let mut answers = Answers::default();
    for_each_fold(series, labels, folds, fit, |model, tested, truths| {
        answers.add(model, tested, truths)
    })?;
    answers.evaluation(folds)
}
