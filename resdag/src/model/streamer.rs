//! Rows as they arrive: gaps are filled, and the readouts may go on learning.

use resdag_core::Parameters;

use super::{FitReport, Model};
use crate::base::{Error, Result};
use crate::options::refuse_other_parameters;
use crate::train::{RowStream, rule_of};

/// Runs a model on a table that comes one row at a time, in constant memory.
///
/// ```
/// use resdag::prelude::*;
///
/// let (past, present) = Lorenz::default().generate(1_500)?.split_at(500);
/// let model = Esn::new(100).learning(Learning::Rls).parameter("forgetting", 0.999).fit(&past)?;
/// let mut streamer = model.learner(&Default::default())?;
/// for row in present.rows() {
///     let next = streamer.push(row)?;
/// }
/// let wiser: Model = streamer.model()?;
/// # Ok::<(), resdag::Error>(())
/// ```
pub struct Streamer {
    /// The model as it was when the stream began.
    start: Model,
    pub(crate) stream: RowStream,
    /// The changes to the rule by which it learns, or `None` if it only predicts.
    pub(crate) learning: Option<Parameters>,
}

impl Model {
    /// Takes rows one at a time, and stays as it is.
    pub fn streamer(&self) -> Streamer {
        Streamer {
            start: self.clone(),
            stream: RowStream::predicting(self.cell.clone(), self.encoding(), self.washout),
            learning: None,
        }
    }

    /// Takes rows one at a time, and learns from each after the washout.
    ///
    /// A model that was fitted online goes on by its rule, and any other by recursive least
    /// squares: exactly if it kept its accumulator. `parameters` may change `forgetting`, `delta`
    /// or `learning_rate`.
    ///
    /// # Errors
    /// If a parameter does not apply or is out of range, or the model is a field or one for whole
    /// sequences.
    pub fn learner(&self, parameters: &Parameters) -> Result<Streamer> {
        self.check_can_learn_more("online learning")?;
        let rules = self
            .graph()
            .readouts()
            .map(|readout| rule_of(readout.plan.trainer));
        let used = Vec::from_iter(rules.flat_map(|rule| rule.parameters().iter().copied()));
        refuse_other_parameters(parameters, &used, "this model's way of learning")?;
        let stream = RowStream::learning(self.graph(), self.encoding(), self.washout, parameters)?;
        Ok(Streamer {
            start: self.clone(),
            stream,
            learning: Some(parameters.clone()),
        })
    }

    pub(super) fn check_can_learn_more(&self, request: &'static str) -> Result<()> {
        if self.noise().is_some() {
            return Err(Error::inapplicable(
                request,
                "to a model that was fitted by smoothing",
            ));
        }
        if self.is_for_sequences() || self.classifies_rows() || self.graph().field().is_some() {
            return Err(Error::inapplicable(
                request,
                "to fields, classifiers and whole sequences",
            ));
        }
        Ok(())
    }
}

impl Streamer {
    /// The values in a row: the feedback, the drivers, and if it learns, any targets.
    pub fn width(&self) -> usize {
        self.stream.width()
    }

    /// Whether it learns from the rows.
    pub fn learns(&self) -> bool {
        self.learning.is_some()
    }

    /// Starts a new series from the zero state, and keeps what was learnt.
    pub fn restart(&mut self) {
        self.stream.restart();
    }

    /// Takes a row in the data's units, with NaN for what is missing. Returns the prediction of the
    /// next row, or an open-loop model's estimate of this row's targets, made before learning from
    /// them.
    ///
    /// With a driver lead of 1, the next row's drivers are not there yet. The prediction is then of
    /// this row, made without its feedback, and the first is NaN.
    ///
    /// # Errors
    /// If the row has the wrong length or holds an infinity, which changes nothing; or if the
    /// output overflows.
    pub fn push(&mut self, row: &[f64]) -> Result<&[f64]> {
        self.stream.push(row)
    }

    /// The model with all that it has learnt so far.
    ///
    /// # Errors
    /// If its weights have overflowed.
    pub fn model(&self) -> Result<Model> {
        let rows = self
            .start
            .report
            .rows
            .saturating_add(self.stream.rows_learnt());
        let report = FitReport {
            rows,
            ..self.start.report.clone()
        };
        self.start
            .with_graph(self.stream.learnt_graph(self.start.graph())?, report)
    }
}
