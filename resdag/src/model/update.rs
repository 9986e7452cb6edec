//! Fits a model to more data.

use resdag_core::Parameters;

use super::Model;
use crate::base::{Result, Series};
use crate::graph::{COVARIANCE, ReadoutNode};
use crate::train;

/// Whether a readout was fitted online, or has since gone on by recursive least squares.
fn learns_online(readout: ReadoutNode<'_>) -> bool {
    readout.plan.trainer.is_online() || readout.node.arrays.vector(COVARIANCE).is_ok()
}

impl Model {
    /// The model after more data, with the same scaler and penalty. Each series starts from the
    /// zero state, so to continue one, begin it `washout + 1` rows before the new ones.
    ///
    /// A ridge model must have been fitted with `keep_accumulator`, and then equals one fitted to
    /// all the series at once. A model that learnt online goes on by its rule. A baseline learns
    /// nothing, and stays as it is.
    ///
    /// # Errors
    /// If the model has kept nothing to go on from, or a series lacks a column, is too short or
    /// holds an infinity.
    pub fn update(&self, series: &[Series]) -> Result<Self> {
        self.check_can_learn_more("update")?;
        let mut model = if self.graph().readouts().any(learns_online) {
            self.update_online(series)?
        } else {
            self.update_ridge(series)?
        };
        model.report.series += series.len();
        Ok(model)
    }

    fn update_online(&self, series: &[Series]) -> Result<Self> {
        self.encoding().check_lengths(series, self.washout)?;
        let mut learner = self.learner(&Parameters::default())?;
        learner.stream.learn_from(series, self.engine())?;
        learner.model()
    }

    fn update_ridge(&self, series: &[Series]) -> Result<Self> {
        let updated = train::update(self.graph(), self.encoding(), series)?;
        // A graph that keeps its accumulator has one readout, so an ensemble has one for each
        // member.
        let mut report = self.report.clone();
        let rows_before = match report.members.as_slice() {
            [] => vec![report.rows],
            members => members.iter().map(|member| member.rows).collect(),
        };
        let mut gains = (updated.rows.iter().zip(rows_before))
            .filter_map(|(&after, before)| Some(after?.saturating_sub(before)));
        report.rows += gains.next().unwrap_or(0);
        for (member, rows) in report.members.iter_mut().zip(&updated.rows) {
            member.rows = rows.unwrap_or(member.rows);
        }
        self.with_graph(updated.graph, report)
    }
}
