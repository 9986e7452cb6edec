//! Runs a model that gives one output for each whole series.

use super::Model;
use crate::encoding::Task;
use crate::{Error, Result, Series};

impl Model {
    /// Whether it gives one output for each whole series.
    pub fn is_for_sequences(&self) -> bool {
        self.reservoir.encoding.task.is_some()
    }

    /// A classifier's classes, in the order of its outputs.
    pub fn classes(&self) -> Option<Vec<String>> {
        (self.reservoir.encoding.task == Some(Task::Classes)).then(|| self.columns().targets())
    }

    /// The output after the last row of each series, as one row for each. A classifier's is a score for each class.
    ///
    /// # Errors
    /// If a series is empty, lacks a column or holds an infinity, or the output overflows.
    pub fn predict_sequences(&self, series: &[Series]) -> Result<Series> {
        let encoding = &self.reservoir.encoding;
        encoding
            .decode(self.reservoir.last_outputs(self.cell.clone(), series)?)?
            .with_names(self.columns().outputs())
    }

    /// The class of each series.
    ///
    /// # Errors
    /// As [`predict_sequences`](Self::predict_sequences), or if the model is no classifier.
    pub fn classify(&self, series: &[Series]) -> Result<Vec<String>> {
        let refusal = || Error::Inapplicable {
            option: "classify",
            reason: "to a model that was not fitted to classes".into(),
        };
        let classes = self.classes().ok_or_else(refusal)?;
        let best = |scores: &[f64]| {
            (0..scores.len()).fold(0, |best, class| {
                if scores[class] > scores[best] {
                    class
                } else {
                    best
                }
            })
        };
        Ok(self
            .predict_sequences(series)?
            .rows()
            .map(|scores| classes[best(scores)].clone())
            .collect())
    }
}
