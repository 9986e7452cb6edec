//! Runs a graph on rows as they arrive: gaps are filled, and the readouts may go on learning.

use std::sync::Arc;

use resdag_core::{Cell, Engine, Parameters, Runner, Team};

use super::online::LiveReadout;
use crate::base::{Error, Result, Series};
use crate::data::Encoding;
use crate::graph::Graph;
use crate::run::Filler;

pub(crate) struct RowStream {
    encoding: Encoding,
    runner: Runner<f64>,
    /// The readouts that learn. A stream that only predicts has none.
    readouts: Vec<LiveReadout>,
    /// Whether the stream is fitting the model, which is when FORCE training feeds back its own
    /// output.
    is_fitting: bool,
    /// The rows that the model's state depends on.
    warm_up: usize,
    filler: Filler,
    /// The steps of this series so far.
    steps: usize,
    /// Whether no value of the last step's input was missing.
    was_complete: bool,
    /// Whether the last row's feedback waits for the next row's drivers, which lead.
    is_waiting: bool,
    rows_learnt: usize,
    /// The next step's input, scaled.
    input: Vec<f64>,
    /// What the last step should have given, scaled.
    truth: Vec<f64>,
    /// What the last step gave, in the data's units.
    output: Vec<f64>,
}

fn is_complete(values: &[f64]) -> bool {
    values.iter().all(|value| !value.is_nan())
}

impl RowStream {
    /// A stream that only predicts, with the cell of a model that has this washout.
    pub(crate) fn predicting(
        cell: Arc<dyn Cell<f64>>,
        encoding: &Encoding,
        washout: usize,
    ) -> Self {
        let warm_up = cell.memory().unwrap_or(washout);
        Self {
            encoding: encoding.clone(),
            readouts: Vec::new(),
            is_fitting: false,
            warm_up,
            filler: Filler::new(encoding, warm_up),
            steps: 0,
            was_complete: false,
            is_waiting: false,
            rows_learnt: 0,
            input: vec![0.0; cell.input_width()],
            truth: vec![f64::NAN; cell.output_width()],
            output: vec![f64::NAN; cell.output_width()],
            runner: Runner::new(cell, 1),
        }
    }

    /// A stream in which all the graph's readouts learn, each by its rule with these `changes` to
    /// its options.
    pub(crate) fn learning(
        graph: &Graph,
        encoding: &Encoding,
        washout: usize,
        changes: &Parameters,
    ) -> Result<Self> {
        let mut live_graph = graph.clone();
        let mut readouts = Vec::new();
        for readout in graph.readouts() {
            let live = LiveReadout::new(readout, changes, graph.engine())?;
            live_graph.replace_cell(live.index, live.cell());
            readouts.push(live);
        }
        Ok(Self {
            readouts,
            ..Self::predicting(live_graph.cell()?, encoding, washout)
        })
    }

    /// Learns from each series in turn.
    pub(crate) fn learn_from(&mut self, series: &[Series], engine: &Engine) -> Result<()> {
        // Any fault in the data is found before the first row is learnt.
        self.encoding.training_rows(series)?;
        self.is_fitting = !self.encoding.is_open_loop();
        let mut progress = engine.pass(series.iter().map(Series::len).sum());
        for one in series {
            self.restart();
            for row in self.encoding.columns.all_of(one)?.rows() {
                progress.step()?;
                self.push(row)?;
            }
        }
        Ok(())
    }

    pub(crate) fn rows_learnt(&self) -> usize {
        self.rows_learnt
    }

    /// The graph that the stream started from, with all that its readouts have learnt.
    pub(crate) fn learnt_graph(&self, start: &Graph) -> Result<Graph> {
        let mut graph = start.clone();
        for readout in &self.readouts {
            graph.set_arrays(readout.index, readout.arrays()?)?;
        }
        Ok(graph)
    }

    /// The values in a row: the feedback, the drivers, and if the stream learns, any targets.
    pub(crate) fn width(&self) -> usize {
        let targets = if self.readouts.is_empty() {
            0
        } else {
            self.encoding.columns.targets.len()
        };
        self.input.len() + targets
    }

    pub(crate) fn restart(&mut self) {
        self.runner.reset(0);
        self.filler = Filler::new(&self.encoding, self.warm_up);
        self.steps = 0;
        self.was_complete = false;
        self.is_waiting = false;
        self.output.fill(f64::NAN);
    }

    /// All that changes from row to row but for what is learnt, as lists of numbers.
    pub(crate) fn position(&self) -> Vec<Vec<f64>> {
        let mut parts = vec![
            vec![
                self.steps as f64,
                self.was_complete.into(),
                self.is_waiting.into(),
            ],
            self.runner.state(0),
            self.runner.input().to_vec(),
            self.filler.position(),
            self.input.clone(),
            self.output.clone(),
        ];
        parts.extend(self.readouts.iter().map(LiveReadout::features));
        parts
    }

    /// Goes on from the [`position`](Self::position) of a stream of the same model, joined end to end.
    pub(crate) fn set_position(&mut self, mut position: &[f64]) -> Result<()> {
        let lengths = Vec::from_iter(self.position().iter().map(Vec::len));
        let mut parts = lengths
            .iter()
            .filter_map(|&length| position.split_off(..length));
        let mut next = || parts.next().unwrap_or_default();
        let counters = next();
        self.steps = counters[0] as usize;
        self.was_complete = counters[1] > 0.0;
        self.is_waiting = counters[2] > 0.0;
        self.runner.set_state(0, next())?;
        self.runner.input_and_output().0.copy_from_slice(next());
        self.filler.set_position(next());
        self.input = next().to_vec();
        self.output = next().to_vec();
        for readout in &mut self.readouts {
            readout.set_features(next());
        }
        Ok(())
    }

    /// Takes a row in the data's units, and returns the model's output. The row must have the stream's
    /// width and no infinity.
    pub(crate) fn push(&mut self, row: &[f64]) -> Result<&[f64]> {
        let (inputs, targets) = row.split_at(self.input.len());
        let (feedback, drivers) = inputs.split_at(self.encoding.widths().feedback);
        if self.encoding.is_open_loop() {
            self.fill(inputs);
            self.advance(is_complete(inputs))?;
            self.learn(targets);
        } else if self.encoding.driver_lead == 1 {
            // The step at the row before needs this row's drivers, so it is taken only now.
            self.set_known_drivers(drivers);
            if self.is_waiting {
                self.advance(self.was_complete && is_complete(drivers))?;
                self.learn(feedback);
            }
            self.fill(inputs);
            self.is_waiting = true;
            self.was_complete = is_complete(feedback);
        } else {
            self.learn(feedback);
            self.fill(inputs);
            self.advance(is_complete(inputs))?;
        }
        Ok(&self.output)
    }

    /// A driver that is missing keeps its last value.
    fn set_known_drivers(&mut self, drivers: &[f64]) {
        for (column, &value) in (self.encoding.widths().feedback..).zip(drivers) {
            if !value.is_nan() {
                self.input[column] = self.encoding.scaler[column].apply(value);
            }
        }
    }

    /// Makes these values the next input, with their gaps filled.
    fn fill(&mut self, inputs: &[f64]) {
        let filled = self.filler.fill(inputs, &self.output);
        for ((slot, &value), scaling) in self
            .input
            .iter_mut()
            .zip(filled)
            .zip(self.encoding.input_scaler())
        {
            *slot = scaling.apply(value);
        }
        for readout in &mut self.readouts {
            if self.is_fitting && readout.is_free_running && self.steps > readout.plan.washout {
                readout.repeat(self.runner.input(), &mut self.input);
            }
        }
    }

    fn advance(&mut self, is_complete: bool) -> Result<()> {
        self.runner
            .input_and_output()
            .0
            .copy_from_slice(&self.input);
        self.runner.advance(Team::alone());
        self.steps = self.steps.saturating_add(1);
        self.was_complete = is_complete;
        let scaled = self
            .runner
            .output()
            .iter()
            .zip(self.encoding.output_scaler());
        for (slot, (&value, scaling)) in self.output.iter_mut().zip(scaled) {
            *slot = scaling.undo(value);
        }
        if self.output.iter().all(|value| value.is_finite()) {
            Ok(())
        } else {
            Err(Error::Overflow)
        }
    }

    /// Learns that the last step should have given `truth`.
    fn learn(&mut self, truth: &[f64]) {
        for ((slot, &value), scaling) in self
            .truth
            .iter_mut()
            .zip(truth)
            .zip(self.encoding.output_scaler())
        {
            *slot = scaling.apply(value);
        }
        let mut has_learnt = false;
        for readout in &mut self.readouts {
            if self.was_complete && self.steps > readout.plan.washout {
                has_learnt |= readout.learn(&self.truth, self.runner.input());
            }
        }
        self.rows_learnt += usize::from(has_learnt);
    }
}
