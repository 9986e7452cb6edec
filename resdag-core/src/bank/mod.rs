//! A bank of small cells at several time scales, whose outputs are pooled over a whole sequence.
//!
//! A cell at dilation `d` takes its state at row `t` from that at row `t − d`, so it sees patterns
//! `d` times as long. Each of its outputs gives these features of a sequence:
//!
//! - the share of the rows at which it is above each of six thresholds;
//! - whether the rows above the first threshold come early or late;
//! - its highest, lowest, mean and last value.
//!
//! Shares of dilated filters are the idea of Dempster et al. (2020, 2021).

mod draw;
mod group;
mod pool;
mod scale;
mod stepping;

use std::ops::Range;
use std::sync::Arc;

use nalgebra::DMatrix;

use crate::cell::{CellSpec, InputWidths};
use crate::kernels::{HIGHEST, SUM, THRESHOLDS, TIMES, untouched_zeros};
use crate::{Arrays, Cell, Engine, Error, Real, Result};
use group::{Group, LANES};
use pool::FEATURES_PER_OUTPUT;
use scale::Scale;

/// The array with the factor for each input's change from row to row.
const CHANGE_GAINS: &str = "change_gains";
/// The array of each scale with its thresholds, as one row of its outputs for each.
const THRESHOLD_ARRAY: &str = "thresholds";

/// The array, if a bank has it, with the least value of each feature and then the most of each.
pub const LIMITS: &str = "feature_limits";

/// Whole sequences of scaled rows.
pub trait Sequences: Sync {
    /// The number of rows in a sequence, of which the first and the last are present.
    fn rows(&self, sequence: usize) -> usize;

    /// Writes a row's values to `slots`, and returns whether the row is present. One
    /// that only bridges a gap drives the cells, but is not pooled.
    fn write(&self, sequence: usize, row: usize, slots: &mut [f64]) -> bool;
}

/// One of a bank's cells, without its weights.
#[derive(Clone, Debug, PartialEq)]
pub struct ScaleSpec {
    /// The cell, which takes all the bank's inputs as its feedback.
    pub cell: CellSpec,
    /// The rows between those that one state sees.
    pub dilation: usize,
    /// Whether the cell reads the inputs' changes from row to row, and not their values.
    pub reads_changes: bool,
}

/// A bank without its weights.
#[derive(Clone, Debug, PartialEq)]
pub struct BankSpec {
    /// The cells, in the order of their outputs.
    pub scales: Vec<ScaleSpec>,
}

/// A bank with its weights. As a cell, it gives the features of the rows so far.
pub trait Bank: Cell<f64> {
    /// The features of the `chosen` sequences, as a row for each. It is quickest if neighbours are
    /// of like length.
    ///
    /// # Errors
    /// If a feature is not finite, or the work is stopped.
    fn features(
        &self,
        sequences: &dyn Sequences,
        chosen: &[usize],
        engine: &Engine,
    ) -> Result<DMatrix<f64>>;

    /// The features by kind: shares of values, shares of changes, timings, extremes, and means with
    /// last values.
    fn kinds(&self) -> Vec<Vec<Range<usize>>>;
}

/// What the names of a scale's arrays start with.
fn prefix_of(scale: usize) -> String {
    format!("scale{}.", scale + 1)
}

fn all_feedback(inputs: usize) -> InputWidths {
    InputWidths {
        feedback: inputs,
        driver: 0,
    }
}

impl BankSpec {
    /// The number of features, for this many inputs.
    ///
    /// # Errors
    /// If an option of a cell is out of range.
    pub fn output_width(&self, inputs: usize) -> Result<usize> {
        let mut outputs = 0usize;
        for scale in &self.scales {
            outputs = outputs.saturating_add(scale.cell.output_width(inputs)?);
        }
        Ok(outputs.saturating_mul(FEATURES_PER_OUTPUT))
    }

    /// The bank on these weights, computing in `f32` if `is_single`.
    ///
    /// # Errors
    /// If an option is out of range, or an array is missing or of the wrong shape.
    pub fn build(
        &self,
        arrays: &Arrays,
        inputs: usize,
        is_single: bool,
        engine: &Engine,
    ) -> Result<Arc<dyn Bank>> {
        Ok(if is_single {
            Arc::new(Scales::<f32>::new(self, arrays, inputs, engine)?)
        } else {
            Arc::new(Scales::<f64>::new(self, arrays, inputs, engine)?)
        })
    }
}

/// The features are the first of every output, then the second of every output, and so on.
struct Scales<T: Real> {
    scales: Vec<Scale<T>>,
    change_gains: Vec<f64>,
    /// The content of [`LIMITS`], or nothing.
    limits: Vec<f64>,
    /// The outputs of all the cells.
    outputs: usize,
}

impl<T: Real> Scales<T> {
    fn new(spec: &BankSpec, arrays: &Arrays, inputs: usize, engine: &Engine) -> Result<Self> {
        let change_gains = arrays.vector(CHANGE_GAINS)?.to_vec();
        Error::check_size("length of change_gains", inputs, change_gains.len())?;
        let mut scales = Vec::new();
        for (index, spec) in spec.scales.iter().enumerate() {
            let own = arrays.under(&prefix_of(index));
            let scale = Scale::new(spec, &own, inputs, engine)?;
            scales.push(scale.with_thresholds(own.vector(THRESHOLD_ARRAY)?)?);
        }
        let states: f64 = scales.iter().map(Scale::state_values).sum();
        engine.check_memory("the states of the dilated cells", 16.0 * states)?;
        let outputs = scales.iter().map(Scale::outputs).sum();
        let limits = arrays.vector(LIMITS).unwrap_or_default().to_vec();
        if !limits.is_empty() {
            Error::check_size(LIMITS, 2 * FEATURES_PER_OUTPUT * outputs, limits.len())?;
        }
        Ok(Self {
            outputs,
            scales,
            change_gains,
            limits,
        })
    }

    /// Keeps each feature, which has this many values, within any limits.
    fn limit(&self, features: &mut [f64], values: usize) {
        let (least, most) = self.limits.split_at(self.limits.len() / 2);
        for (feature, (&least, &most)) in features
            .chunks_exact_mut(values)
            .zip(least.iter().zip(most))
        {
            feature
                .iter_mut()
                .for_each(|value| *value = value.max(least).min(most));
        }
    }

    /// For each scale, its part of each kind of feature, where a feature has this many values.
    fn parts_of<'a>(&self, features: &'a mut [f64], values: usize) -> Vec<Vec<&'a mut [f64]>> {
        let mut parts = Vec::from_iter(self.scales.iter().map(|_| Vec::new()));
        for mut rest in features.chunks_exact_mut(self.outputs * values) {
            for (scale, own) in self.scales.iter().zip(&mut parts) {
                own.extend(rest.split_off_mut(..scale.outputs() * values));
            }
        }
        parts
    }
}

impl<T: Real> Bank for Scales<T> {
    fn features(
        &self,
        sequences: &dyn Sequences,
        chosen: &[usize],
        engine: &Engine,
    ) -> Result<DMatrix<f64>> {
        let width = self.output_width();
        let mut features = untouched_zeros(chosen.len() * width);
        if !chosen.is_empty() {
            let read = |lanes, _: &Engine| Group::read(sequences, lanes, &self.change_gains);
            let groups = engine.map(chosen.chunks(LANES).collect(), read);
            let parts = self.parts_of(&mut features, chosen.len());
            let jobs = self.scales.iter().zip(parts).collect();
            let pool = |(scale, parts): (&Scale<T>, _), engine: &Engine| {
                scale.pool(&groups, parts, engine)
            };
            engine.map(jobs, pool).into_iter().collect::<Result<()>>()?;
            self.limit(&mut features, chosen.len());
        }
        Ok(DMatrix::from_vec(chosen.len(), width, features))
    }

    fn kinds(&self) -> Vec<Vec<Range<usize>>> {
        let mut shares = [Vec::<Range<usize>>::new(), Vec::new()];
        let mut next = 0;
        for scale in (0..THRESHOLDS).flat_map(|_| &self.scales) {
            let ranges = &mut shares[usize::from(scale.reads_changes)];
            let end = next + scale.outputs();
            match ranges.last_mut() {
                Some(last) if last.end == next => last.end = end,
                _ => ranges.push(next..end),
            }
            next = end;
        }
        let others = [TIMES..HIGHEST, HIGHEST..SUM, SUM..FEATURES_PER_OUTPUT];
        let columns = |rows: Range<usize>| rows.start * self.outputs..rows.end * self.outputs;
        let others = others.map(|rows| vec![columns(rows)]);
        shares.into_iter().chain(others).collect()
    }
}
