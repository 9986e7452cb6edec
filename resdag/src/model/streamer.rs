//! Rows as they arrive: gaps are filled, and the readouts may go on learning.

use resdag_core::{Parameters, Runner, Team};

use super::Model;
use super::history::Filler;
use super::live::LiveReadout;
use crate::config::{DELTA, FORGETTING, LEARNING_RATE};
use crate::{Error, Learning, Result, Series};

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
    model: Model,
    runner: Runner<f64>,
    readouts: Vec<LiveReadout>,
    /// Feeds back the readouts' own corrected outputs, as FORCE training does.
    is_free_running: bool,
    filler: Filler,
    /// The steps of this series so far, and whether the last one's input was complete.
    steps: usize,
    is_complete: bool,
    /// The rows that were learnt from.
    learnt: usize,
    /// Whether the last row's feedback waits for the next row's drivers, which lead.
    is_waiting: bool,
    /// Scaled: the next input, and what the last step should have given.
    input: Vec<f64>,
    truth: Vec<f64>,
    output: Vec<f64>,
}

impl Model {
    /// Takes rows one at a time, and stays as it is.
    pub fn streamer(&self) -> Streamer {
        Streamer::new(self, Runner::new(self.cell.clone(), 1), Vec::new())
    }

    /// Takes rows one at a time, and learns from each after the washout.
    ///
    /// A model that was fitted online goes on by its rule, and a ridge model by recursive least squares: exactly if
    /// it kept its accumulator. `parameters` may change `forgetting`, `delta` or `learning_rate`.
    ///
    /// # Errors
    /// If a parameter does not apply or is out of range, or the model is one for whole sequences.
    pub fn learner(&self, parameters: &Parameters) -> Result<Streamer> {
        if self.is_for_sequences() || self.reservoir.graph.field().is_some() {
            return Err(Error::Inapplicable {
                option: "online learning",
                reason: "to fields and whole sequences".into(),
            });
        }
        let own: &[_] = if self.member(0).0.learning == Some(Learning::Lms) {
            &[LEARNING_RATE]
        } else {
            &[FORGETTING, DELTA]
        };
        crate::Config {
            parameters: parameters.clone(),
            ..Default::default()
        }
        .settle_parameters(own)?;
        let mut graph = self.reservoir.graph.clone();
        let live = |(member, node)| LiveReadout::new(self, member, node, parameters);
        let readouts = graph
            .readouts()
            .into_iter()
            .enumerate()
            .map(live)
            .collect::<Result<Vec<_>>>()?;
        readouts
            .iter()
            .for_each(|readout| graph.replace_cell(readout.node, readout.cell()));
        Ok(Streamer::new(self, Runner::new(graph.cell()?, 1), readouts))
    }

    /// The model after learning online from each series in turn.
    pub(crate) fn learnt_from(&self, series: &[Series]) -> Result<Self> {
        let (encoding, mut learner) = (
            &self.reservoir.encoding,
            self.learner(&Parameters::default())?,
        );
        encoding.check_lengths(series, self.report.washout)?;
        encoding.rows(series, true)?;
        learner.is_free_running =
            self.member(0).0.learning == Some(Learning::Force) && !encoding.is_open_loop();
        let mut pass = self.engine().pass(series.iter().map(Series::len).sum());
        for series in series {
            learner.restart();
            for row in self.columns().all_of(series)?.rows() {
                pass.step()?;
                learner.push(row)?;
            }
        }
        let mut model = learner.model()?;
        model.report.series += series.len();
        Ok(model)
    }
}

impl Streamer {
    fn new(model: &Model, runner: Runner<f64>, readouts: Vec<LiveReadout>) -> Self {
        let (input, output) = (
            vec![0.0; model.cell.input_width()],
            vec![f64::NAN; model.cell.output_width()],
        );
        let (filler, truth) = (Filler::new(model), output.clone());
        Self {
            model: model.clone(),
            runner,
            readouts,
            is_free_running: false,
            filler,
            steps: 0,
            is_complete: false,
            learnt: 0,
            is_waiting: false,
            input,
            truth,
            output,
        }
    }

    /// The values in a row: the feedback, the drivers, and if it learns, any targets.
    pub fn width(&self) -> usize {
        self.input.len()
            + if self.readouts.is_empty() {
                0
            } else {
                self.model.columns().targets.len()
            }
    }

    /// Starts a new series from the zero state, and keeps what was learnt.
    pub fn restart(&mut self) {
        self.runner.reset(0);
        (self.filler, self.steps, self.is_complete, self.is_waiting) =
            (Filler::new(&self.model), 0, false, false);
        self.output.fill(f64::NAN);
    }

    /// Takes a row in the data's units, with NaN for what is missing. Returns the prediction of the next row, or an
    /// open-loop model's estimate of this row's targets, made before learning from them.
    ///
    /// With a driver lead of 1, the next row's drivers are not there yet. The prediction is then of this row, made
    /// without its feedback, and the first is NaN.
    ///
    /// # Errors
    /// If the row has the wrong length or holds an infinity, which changes nothing; or if the output overflows.
    pub fn push(&mut self, row: &[f64]) -> Result<&[f64]> {
        resdag_core::Error::check_size("values in the row", self.width(), row.len())?;
        resdag_core::Error::check_finite("the row", row.iter().filter(|value| !value.is_nan()))?;
        let encoding = &self.model.reservoir.encoding;
        let ([feedback, _], is_open_loop, is_led) = (
            encoding.widths(),
            encoding.is_open_loop(),
            encoding.driver_lead == 1,
        );
        let (inputs, targets) = row.split_at(self.input.len());
        let is_known = |values: &[f64]| values.iter().all(|value| !value.is_nan());
        if is_open_loop {
            self.fill(inputs);
            self.advance(is_known(inputs))?;
            self.learn(targets);
        } else if is_led {
            // A missing driver keeps its last value; the feedback is filled once there is a prediction of it.
            let scaler = &self.model.reservoir.encoding.scaler;
            (feedback..inputs.len())
                .filter(|&at| !inputs[at].is_nan())
                .for_each(|at| self.input[at] = scaler[at].apply(inputs[at]));
            if self.is_waiting {
                self.advance(self.is_complete && is_known(&inputs[feedback..]))?;
                self.learn(&inputs[..feedback]);
            }
            self.fill(inputs);
            (self.is_waiting, self.is_complete) = (true, is_known(&inputs[..feedback]));
        } else {
            self.learn(&inputs[..feedback]);
            self.fill(inputs);
            self.advance(is_known(inputs))?;
        }
        Ok(&self.output)
    }

    fn fill(&mut self, inputs: &[f64]) {
        let filled = self.filler.fill(inputs.iter().copied(), &self.output);
        let scaled = filled
            .iter()
            .zip(self.model.reservoir.encoding.input_scaler())
            .map(|(&value, scaling)| scaling.apply(value));
        self.input
            .iter_mut()
            .zip(scaled)
            .for_each(|(slot, value)| *slot = value);
        for readout in self
            .readouts
            .iter_mut()
            .filter(|readout| self.is_free_running && self.steps > readout.washout)
        {
            readout.repeat(self.runner.input(), &mut self.input);
        }
    }

    fn advance(&mut self, is_complete: bool) -> Result<()> {
        self.runner
            .input_and_output()
            .0
            .copy_from_slice(&self.input);
        self.runner.advance(Team::alone());
        (self.steps, self.is_complete) = (self.steps + 1, is_complete);
        let scaled = self
            .runner
            .output()
            .iter()
            .zip(self.model.reservoir.encoding.output_scaler());
        self.output
            .iter_mut()
            .zip(scaled)
            .for_each(|(slot, (&value, scaling))| *slot = scaling.undo(value));
        if self.output.iter().all(|value| value.is_finite()) {
            Ok(())
        } else {
            Err(Error::Overflow)
        }
    }

    /// Learns that the last step should have given `truth`.
    fn learn(&mut self, truth: &[f64]) {
        let scaled = truth
            .iter()
            .zip(self.model.reservoir.encoding.output_scaler())
            .map(|(&value, scaling)| scaling.apply(value));
        self.truth
            .iter_mut()
            .zip(scaled)
            .for_each(|(slot, value)| *slot = value);
        let ready = self
            .readouts
            .iter_mut()
            .filter(|readout| self.is_complete && self.steps > readout.washout);
        self.learnt += ready
            .map(|readout| usize::from(readout.learn(&self.truth, self.runner.input())))
            .max()
            .unwrap_or(0);
    }

    /// The model with all that it has learnt so far.
    ///
    /// # Errors
    /// If its weights have overflowed.
    pub fn model(&self) -> Result<Model> {
        let mut graph = self.model.reservoir.graph.clone();
        for readout in &self.readouts {
            graph = graph.with_arrays(readout.node, readout.arrays()?)?;
        }
        let rows = self.model.report.rows.saturating_add(self.learnt);
        self.model.with_graph(
            graph,
            crate::FitReport {
                rows,
                ..self.model.report.clone()
            },
        )
    }
}
