//! Draws a bank's weights, and takes its thresholds from its own outputs on the training data.

use super::group::{Group, LANES};
use super::scale::Scale;
use super::{BankSpec, CHANGE_GAINS, Sequences, THRESHOLD_ARRAY, all_feedback, prefix_of};
use crate::cell::DrawnArrays;
use crate::kernels::THRESHOLDS;
use crate::random::{Stream, WeightSeed};
use crate::{Arrays, Engine, Error, Real, Result};

/// The groups of sequences that thresholds come from. Each scale runs through one of them.
const SAMPLED_GROUPS: usize = 4;
/// A threshold moves by up to this share of the input's size, away from the output that it came
/// from. Over a flat stretch that output recurs, and rounding would otherwise decide its side.
const NUDGE: f64 = 1e-3;

impl BankSpec {
    /// Draws the bank's weights, for `count` sequences of this many inputs.
    ///
    /// # Errors
    /// As [`CellSpec::draw`](crate::cell::CellSpec::draw), or if an output is not finite.
    pub fn draw(
        &self,
        sequences: &dyn Sequences,
        count: usize,
        inputs: usize,
        seed: u64,
        engine: &Engine,
    ) -> Result<DrawnArrays> {
        Error::check_positive("the number of sequences", count)?;
        let mut all = Vec::from_iter(0..count);
        let sample =
            Stream::new(seed, "sample", 0).choose(&mut all, count.min(SAMPLED_GROUPS * LANES));
        let sizes = Sizes::of(sequences, sample, inputs);
        let read = |lanes, _: &Engine| Group::<f32>::read(sequences, lanes, &sizes.change_gains);
        // Groups of equal size, so that no scale gets its thresholds from just a few sequences.
        let lanes = sample.len().div_ceil(sample.len().div_ceil(LANES));
        let groups = engine.map(sample.chunks(lanes).collect(), read);

        let draw_scale = |index: usize, engine: &Engine| -> Result<DrawnArrays> {
            let spec = &self.scales[index];
            let seed = WeightSeed {
                seed,
                reservoir: index as u64,
            };
            let (arrays, warning) = spec.cell.draw(all_feedback(inputs), seed, engine)?;
            let scale = Scale::new(spec, &arrays, inputs, engine)?;
            let mut stream = seed.stream(THRESHOLD_ARRAY);
            let mut thresholds =
                sampled_outputs(&scale, &groups[index % groups.len()], &mut stream);
            let input_size = if spec.reads_changes {
                1.0
            } else {
                sizes.of_values
            };
            for threshold in &mut thresholds {
                *threshold += NUDGE * input_size * f64::from(stream.weight());
            }
            Ok((arrays.with(THRESHOLD_ARRAY, thresholds), warning))
        };
        let drawn = engine.map(Vec::from_iter(0..self.scales.len()), draw_scale);
        let mut arrays = Arrays::default().with(CHANGE_GAINS, sizes.change_gains);
        let mut first_warning = None;
        for (index, scale) in drawn.into_iter().enumerate() {
            let (own, warning) = scale?;
            arrays = arrays.with_all(&prefix_of(index), own);
            first_warning = first_warning.or(warning);
        }
        Ok((arrays, first_warning))
    }
}

/// How large the inputs are.
struct Sizes {
    /// The mean size of a value.
    of_values: f64,
    /// For each column, the factor that gives its changes a root mean square of 1.
    change_gains: Vec<f64>,
}

impl Sizes {
    fn of(sequences: &dyn Sequences, sample: &[usize], inputs: usize) -> Self {
        let mut values = vec![0.0; inputs];
        let mut before = values.clone();
        let mut squares = values.clone();
        let mut sizes = 0.0;
        let mut rows = 0.0;
        for &sequence in sample {
            sequences.write(sequence, 0, &mut before);
            for row in 0..sequences.rows(sequence) {
                sequences.write(sequence, row, &mut values);
                for ((square, value), before) in squares.iter_mut().zip(&values).zip(&before) {
                    *square += (value - before).powi(2);
                    sizes += value.abs();
                }
                rows += 1.0;
                std::mem::swap(&mut values, &mut before);
            }
        }
        let gain = |squares: f64| Some((rows / squares).sqrt()).filter(|gain| gain.is_normal());
        Self {
            of_values: sizes / (rows * inputs as f64),
            change_gains: squares
                .into_iter()
                .map(|own| gain(own).unwrap_or(1.0))
                .collect(),
        }
    }
}

/// For each threshold of each output, that output at a random row of a random sequence.
fn sampled_outputs<T: Real>(scale: &Scale<T>, group: &Group<T>, stream: &mut Stream) -> Vec<f64> {
    struct Pick {
        row: usize,
        lane: usize,
        threshold: usize,
    }

    let lanes = group.lanes();
    let outputs = scale.outputs();
    let pick = |threshold| {
        let lane = stream.below(group.sequences);
        // Every sequence has its first row, so this ends.
        let mut row = stream.below(group.rows());
        while group.absent[row] & 1 << lane != 0 {
            row = stream.below(row);
        }
        Pick {
            row,
            lane,
            threshold,
        }
    };
    let mut picks = Vec::from_iter((0..THRESHOLDS * outputs).map(pick));
    picks.sort_by_key(|pick| (pick.row % scale.dilation, pick.row));

    let mut values = vec![0.0; picks.len()];
    let mut picks = picks.into_iter().peekable();
    let mut output = vec![T::zero(); outputs * lanes];
    let mut run = scale.start(group);
    for row in scale.rows_in_order(group.rows()) {
        run.step(row, &mut output);
        while let Some(Pick {
            lane, threshold, ..
        }) = picks.next_if(|pick| pick.row == row)
        {
            values[threshold] = output[threshold % outputs * lanes + lane].widen();
        }
    }
    values
}
