//! A classifier's classes and their probabilities, for each series or for each row.

use super::Model;
use crate::base::{Error, Result, Series};
use crate::data::SequenceOutput;
use crate::score::softmax;

/// The position of the largest score, and of the first if several are.
pub(crate) fn likeliest(scores: &[f64]) -> usize {
    (0..scores.len()).fold(0, |best, class| {
        if scores[class] > scores[best] {
            class
        } else {
            best
        }
    })
}

impl Model {
    /// A classifier's classes, in the order of its outputs.
    pub fn classes(&self) -> Option<Vec<String>> {
        let encoding = self.encoding();
        let is_classifier =
            encoding.sequence_output == Some(SequenceOutput::Classes) || self.classifies_rows();
        is_classifier.then(|| self.columns().targets())
    }

    /// Whether the model gives a class to each row, and not to each series.
    pub fn classifies_rows(&self) -> bool {
        self.encoding().sharpness.is_some() && !self.is_for_sequences()
    }

    /// Whether it is a classifier that gives [`probabilities`](Self::probabilities). Those saved by
    /// release 0.2.0 do not.
    pub fn has_probabilities(&self) -> bool {
        self.encoding().sharpness.is_some()
    }

    pub(crate) fn classes_for(&self, request: &'static str) -> Result<Vec<String>> {
        let refusal = || Error::inapplicable(request, "to a model that was not fitted to classes");
        self.classes().ok_or_else(refusal)
    }

    /// What `reduce` makes of the scores of each series, or of each row of one after another.
    pub(crate) fn for_each_verdict<R: Send>(
        &self,
        series: &[Series],
        reduce: impl Fn(&[f64]) -> R + Sync,
    ) -> Result<Vec<R>> {
        if self.is_for_sequences() {
            return self.for_each_sequence(series, reduce);
        }
        let scores = self.predict_many(series)?;
        Ok(scores.iter().flat_map(Series::rows).map(reduce).collect())
    }

    /// The probabilities that one row of scores stands for, if the model knows.
    pub(crate) fn probabilities_of(&self, scores: &[f64]) -> Option<Vec<f64>> {
        let sharpness = self.encoding().sharpness?;
        let mut values = Vec::from_iter(scores.iter().map(|score| sharpness * score));
        softmax(&mut values);
        Some(values)
    }

    /// The class of each series. A classifier of rows gives that of each row, series after series.
    ///
    /// # Errors
    /// As [`predict_sequences`](Self::predict_sequences), or if the model is no classifier.
    pub fn classify(&self, series: &[Series]) -> Result<Vec<String>> {
        let classes = self.classes_for("classify")?;
        self.for_each_verdict(series, |scores| classes[likeliest(scores)].clone())
    }

    /// The probability of each class, as a row for each answer that [`classify`](Self::classify)
    /// gives. They are calibrated on examples that were held out from the fit.
    ///
    /// # Errors
    /// As [`classify`](Self::classify), or unless it [has them](Self::has_probabilities).
    pub fn probabilities(&self, series: &[Series]) -> Result<Series> {
        let classes = self.classes_for("asking for probabilities")?;
        if !self.has_probabilities() {
            let reason = "to a classifier from release 0.2.0; fit it again";
            return Err(Error::inapplicable("asking for probabilities", reason));
        }
        let rows = self.for_each_verdict(series, |scores| self.probabilities_of(scores))?;
        Series::new(
            rows.into_iter().flatten().flatten().collect(),
            classes.len(),
        )?
        .with_names(classes)
    }
}
