//! Rows as they arrive: gaps are filled, and the readouts may go on learning.

use std::sync::OnceLock;

use resdag_core::Parameters;

use super::watch::Watch;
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
    pub(crate) start: Model,
    /// The checksum of the model that the stream first began with, once it has been worked out.
    pub(crate) origin: OnceLock<u32>,
    pub(super) stream: RowStream,
    watch: Watch,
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
            origin: OnceLock::new(),
            watch: Watch::new(self, false),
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
            origin: OnceLock::new(),
            watch: Watch::new(self, true),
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
        self.watch.restart();
    }

    /// Takes a row in the data's units, with NaN for what is missing. Returns the prediction of the
    /// next row, or an open-loop model's estimate of this row's targets, made before learning from
    /// them.
    ///
    /// A [wild](Self::wild_columns) value is taken as missing. A streamer that does not learn may be
    /// given the targets too, for the [`surprise`](Self::surprise).
    ///
    /// With a driver lead of 1, the next row's drivers are not there yet. The prediction is then of
    /// this row, made without its feedback, and the first is NaN.
    ///
    /// # Errors
    /// If the row has the wrong length or holds an infinity, which changes nothing; or if the
    /// output overflows.
    pub fn push(&mut self, row: &[f64]) -> Result<&[f64]> {
        let width = self.stream.width();
        if row.len() != self.watch.full_width() {
            resdag_core::Error::check_size("values in the row", width, row.len())?;
        }
        resdag_core::Error::check_finite("the row", row.iter().filter(|value| !value.is_nan()))?;
        self.watch.screen(row);
        let output = self.stream.push(&self.watch.tame[..width])?;
        self.watch.compare(row, output);
        Ok(output)
    }

    /// The positions in the last row of the values that lay far beyond all that is known of their
    /// columns, such as −9999. After 20 rows of such values that vary, they count as a new level.
    pub fn wild_columns(&self) -> &[usize] {
        &self.watch.wild
    }

    /// How far the last row was from the prediction of it, in root mean squares of about the last
    /// thousand such errors, in the column where that is most. NaN if the row has no truth, or until
    /// 20 rows after the warm-up.
    pub fn surprise(&self) -> f64 {
        self.watch.surprise
    }

    /// Whether the last output was among the model's [`warm_up_rows`](Model::warm_up_rows).
    pub fn is_warming_up(&self) -> bool {
        self.watch.is_warming_up()
    }

    /// All that changes from row to row but for what is learnt, as plain numbers.
    pub(crate) fn position(&self) -> Vec<f64> {
        [self.watch.position(), self.stream.position().concat()].concat()
    }

    /// Goes on from the [`position`](Self::position) of a stream of the same model.
    pub(crate) fn set_position(&mut self, position: &[f64]) -> Result<()> {
        resdag_core::Error::check_size(
            "values of the stream's position",
            self.position().len(),
            position.len(),
        )?;
        let (of_watch, of_stream) = position.split_at(self.watch.position().len());
        self.watch.set_position(of_watch);
        self.stream.set_position(of_stream)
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
