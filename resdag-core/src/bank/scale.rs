//! One cell of a bank, run at its dilation over groups of sequences.

use super::group::{Group, lanes_in};
use super::pool::{self, FEATURES_PER_OUTPUT, LAST};
use super::{ScaleSpec, all_feedback};
use crate::kernels::{Buffer, Dispatcher, HIGHEST, THRESHOLDS, Tally, zeroed};
use crate::{Arrays, Cell, Engine, Error, Real, Result, Step, Team};

/// The steps that are pooled at a time. Their outputs are all that is ever stored.
const BLOCK_STEPS: usize = 96;
/// The values in the widest vector, which the kernel may read past the last output.
pub(super) const PADDING: usize = 16;

pub(super) struct Scale<T: Real> {
    pub cell: Box<dyn Cell<T>>,
    pub dilation: usize,
    pub reads_changes: bool,
    /// A row of the outputs for each threshold.
    pub thresholds: Vec<T>,
    pub dispatcher: Dispatcher,
}

/// A scale on its way through one group.
pub(super) struct Run<'a, T: Real> {
    scale: &'a Scale<T>,
    group: &'a Group<T>,
    state: Buffer<T>,
    scratch: Buffer<T>,
}

impl<T: Real> Run<'_, T> {
    /// Takes the step at `row`, which must be the next of [`Scale::rows_in_order`].
    pub(super) fn step(&mut self, row: usize, output: &mut [T]) {
        if row < self.scale.dilation {
            self.state.fill(T::zero());
        }
        self.scale.cell.step_batch(Step {
            lanes: self.group.lanes(),
            input: self.group.input(row, self.scale.reads_changes),
            state: &mut self.state,
            output,
            scratch: &mut self.scratch,
            team: Team::alone(),
        });
    }
}

impl<T: Real> Scale<T> {
    /// The scale without its thresholds.
    pub(super) fn new(
        spec: &ScaleSpec,
        arrays: &Arrays,
        inputs: usize,
        engine: &Engine,
    ) -> Result<Self> {
        Error::check_positive("dilations", spec.dilation)?;
        let cell = spec.cell.build_in(arrays, all_feedback(inputs), engine)?;
        Error::check_positive("the width of a cell's output", cell.output_width())?;
        Ok(Self {
            cell,
            dilation: spec.dilation,
            reads_changes: spec.reads_changes,
            thresholds: Vec::new(),
            dispatcher: Dispatcher::new(engine.simd()),
        })
    }

    pub(super) fn with_thresholds(mut self, thresholds: &[f64]) -> Result<Self> {
        Error::check_size("thresholds", THRESHOLDS * self.outputs(), thresholds.len())?;
        Error::check_finite("a threshold", thresholds)?;
        self.thresholds = thresholds.iter().map(|&value| T::narrow(value)).collect();
        Ok(self)
    }

    pub(super) fn outputs(&self) -> usize {
        self.cell.output_width()
    }

    /// The values in the states of all its phases, as a float so that it cannot overflow.
    pub(super) fn state_values(&self) -> f64 {
        self.dilation as f64 * self.cell.state_width() as f64
    }

    /// The rows that share a state follow each other, so that one state serves all in turn.
    pub(super) fn rows_in_order(&self, rows: usize) -> impl Iterator<Item = usize> {
        let phases = 0..self.dilation.min(rows);
        phases.flat_map(move |phase| (phase..rows).step_by(self.dilation))
    }

    pub(super) fn start<'a>(&'a self, group: &'a Group<T>) -> Run<'a, T> {
        Run {
            scale: self,
            group,
            state: zeroed(self.cell.state_width() * group.lanes()),
            scratch: zeroed(self.cell.scratch_width() * group.lanes()),
        }
    }

    /// Fills each of `features`, which has a column for each output and a row for each sequence.
    pub(super) fn pool(
        &self,
        groups: &[Group<T>],
        mut features: Vec<&mut [f64]>,
        engine: &Engine,
    ) -> Result<()> {
        let sequences: usize = groups.iter().map(|group| group.sequences).sum();
        let mut first = 0;
        for alike in groups.chunk_by(|a, b| a.lanes() == b.lanes()) {
            let mut tallies = Tallies::new(self, alike);
            for group in alike {
                tallies.take(self, group, engine)?;
                for (row, columns) in features.iter_mut().enumerate() {
                    for (output, column) in columns.chunks_exact_mut(sequences).enumerate() {
                        let slots = &mut column[first..][..group.sequences];
                        pool::write_features(&tallies.totals, row, output, &group.presence, slots);
                    }
                }
                first += group.sequences;
            }
        }
        Ok(())
    }
}

/// The buffers in which one scale's outputs are pooled, for groups of one size.
struct Tallies<T: Real> {
    /// The outputs of all the lanes.
    width: usize,
    stride: usize,
    block: Buffer<T>,
    /// The row of each step in the block.
    times: Vec<T>,
    /// The scale's thresholds, with each repeated for every lane.
    thresholds: Vec<T>,
    totals: Vec<f64>,
}

impl<T: Real> Tallies<T> {
    fn new(scale: &Scale<T>, groups: &[Group<T>]) -> Self {
        let lanes = groups[0].lanes();
        let steps = groups
            .iter()
            .map(Group::rows)
            .fold(0, usize::max)
            .min(BLOCK_STEPS);
        let width = scale.outputs() * lanes;
        // The extra line keeps the steps of one output from competing for the same cache sets.
        let stride = width.next_multiple_of(PADDING) + PADDING;
        let repeated = |&threshold: &T| std::iter::repeat_n(threshold, lanes);
        Self {
            width,
            stride,
            block: zeroed(steps * stride),
            times: Vec::with_capacity(BLOCK_STEPS),
            thresholds: scale.thresholds.iter().flat_map(repeated).collect(),
            totals: vec![0.0; FEATURES_PER_OUTPUT * width],
        }
    }

    /// Replaces the totals by those of this group.
    fn take(&mut self, scale: &Scale<T>, group: &Group<T>, engine: &Engine) -> Result<()> {
        pool::clear(&mut self.totals);
        let lanes = group.lanes();
        let mut run = scale.start(group);
        let mut progress = engine.pass(group.rows());
        for row in scale.rows_in_order(group.rows()) {
            progress.step()?;
            let outputs = &mut self.block[self.times.len() * self.stride..][..self.width];
            run.step(row, outputs);
            for lane in lanes_in(group.ending[row]) {
                for slot in (lane..self.width).step_by(lanes) {
                    self.totals[LAST * self.width + slot] = outputs[slot].widen();
                }
            }
            for lane in lanes_in(group.absent[row]) {
                let slots = outputs[lane..].iter_mut().step_by(lanes);
                slots.for_each(|slot| *slot = T::narrow(f64::NAN));
            }
            self.times.push(T::narrow(row as f64));
            if self.times.len() == BLOCK_STEPS {
                self.flush(scale.dispatcher);
            }
        }
        self.flush(scale.dispatcher);
        Error::check_finite("a cell's output", &self.totals[HIGHEST * self.width..])
    }

    fn flush(&mut self, dispatcher: Dispatcher) {
        dispatcher.run(&mut Tally {
            block: &self.block,
            stride: self.stride,
            times: &self.times,
            thresholds: &self.thresholds,
            totals: &mut self.totals,
        });
        self.times.clear();
    }
}
