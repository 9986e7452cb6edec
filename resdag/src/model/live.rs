//! A readout that goes on learning inside a running graph.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use resdag_core::readout::{Accumulator, OnlineReadout, Solver};
use resdag_core::{Arrays, Cell, Parameters, Step};

use super::Model;
use crate::config::{DELTA, FORGETTING, LEARNING_RATE};
use crate::graph::{ACCUMULATOR, COVARIANCE, readout_arrays, readout_of};
use crate::{Learning, Result};

/// Without its accumulator, a ridge readout is trusted at least as much as this penalty would hold it.
const LEAST_PRIOR: f64 = 1.0;

/// Unlike other cells it changes, so it belongs to one [`Streamer`](super::Streamer), which steps one lane.
struct LiveCell {
    widths: [usize; 2],
    readout: Mutex<OnlineReadout>,
}

impl LiveCell {
    fn readout(&self) -> MutexGuard<'_, OnlineReadout> {
        self.readout.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Cell<f64> for LiveCell {
    fn input_width(&self) -> usize {
        self.widths[0]
    }

    fn state_width(&self) -> usize {
        0
    }

    fn output_width(&self) -> usize {
        self.widths[1]
    }

    fn step(&self, step: Step<'_, f64>) {
        let mut readout = self.readout();
        readout.see(step.input);
        readout.predict(step.output);
    }
}

pub(super) struct LiveReadout {
    pub node: usize,
    pub washout: usize,
    cell: Arc<LiveCell>,
    /// Among the model's outputs.
    columns: Vec<usize>,
    is_increment: bool,
    targets: Vec<f64>,
}

impl LiveReadout {
    /// The model's readout at `node`, which is its `member`th. `given` overrides the options that it was fitted with.
    pub(super) fn new(
        model: &Model,
        member: usize,
        node: usize,
        given: &Parameters,
    ) -> Result<Self> {
        let (graph, (config, report)) = (&model.reservoir.graph, model.member(member));
        let (spec, arrays, engine) = (
            &graph.nodes()[node].spec,
            &graph.nodes()[node].arrays,
            graph.engine(),
        );
        let own = config
            .nodes
            .iter()
            .flatten()
            .find(|own| spec.name.rsplit('.').next() == Some(&own.name));
        let has_intercept = own
            .and_then(|own| own.options.no_intercept)
            .or(config.no_intercept)
            != Some(true);
        let (start, mut parameters) = (readout_of(arrays)?, config.parameters.clone());
        let (features, outputs) = start.coefficients.shape();
        parameters.0.extend(given.0.clone());
        if !config.learns_online() {
            parameters
                .0
                .entry(DELTA.name.into())
                .or_insert(report.ridge.max(LEAST_PRIOR).into());
        }

        let readout = if config.learning == Some(Learning::Lms) {
            // Scaled features have squares of about 1 or less, so this rate is stable.
            let rate = Some(parameters.get(&LEARNING_RATE)?).filter(|&rate| rate > 0.0);
            OnlineReadout::lms(
                &start,
                has_intercept,
                rate.unwrap_or(0.5 / (features + 1) as f64),
            )
        } else {
            let of_accumulator = |values| {
                let mut accumulator =
                    Accumulator::new(Solver::Qr, features, outputs, has_intercept, engine)?;
                accumulator.merge_values(values, engine)?;
                accumulator.covariance(report.ridge.max(Solver::LEAST_CHOLESKY_ALPHA), engine)
            };
            let kept = arrays
                .vector(ACCUMULATOR)
                .ok()
                .map(of_accumulator)
                .transpose()?;
            let covariance = kept.as_deref().or(arrays.vector(COVARIANCE).ok());
            OnlineReadout::rls(
                &start,
                has_intercept,
                [parameters.get(&FORGETTING)?, parameters.get(&DELTA)?],
                covariance,
                engine,
            )?
        };
        let cell = Arc::new(LiveCell {
            widths: [features, outputs],
            readout: Mutex::new(readout),
        });
        let columns = spec.columns_among(outputs).collect();
        Ok(Self {
            node,
            washout: report.washout,
            cell,
            columns,
            is_increment: graph.learns_increments(node),
            targets: vec![0.0; outputs],
        })
    }

    pub(super) fn cell(&self) -> Arc<dyn Cell<f64>> {
        self.cell.clone()
    }

    fn base(&self, input: &[f64], column: usize) -> f64 {
        if self.is_increment {
            input[column]
        } else {
            0.0
        }
    }

    /// Learns that the last step, which took the scaled `input`, should have led to `truth`. Returns whether that was
    /// known for all its columns.
    pub(super) fn learn(&mut self, truth: &[f64], input: &[f64]) -> bool {
        for at in 0..self.columns.len() {
            self.targets[at] = truth[self.columns[at]] - self.base(input, self.columns[at]);
        }
        let is_known = self.targets.iter().all(|target| !target.is_nan());
        if is_known {
            self.cell.readout().learn(&self.targets);
        }
        is_known
    }

    /// Writes into its columns of `output` what the last step would give now.
    pub(super) fn repeat(&mut self, input: &[f64], output: &mut [f64]) {
        self.cell.readout().predict(&mut self.targets);
        self.columns
            .iter()
            .zip(&self.targets)
            .for_each(|(&column, value)| output[column] = value + self.base(input, column));
    }

    pub(super) fn arrays(&self) -> Result<Arrays> {
        let readout = self.cell.readout();
        let arrays = readout_arrays(&readout.readout()).map_err(|_| crate::Error::Overflow)?;
        Ok(readout
            .covariance()
            .into_iter()
            .fold(arrays, |arrays, covariance| {
                arrays.with(COVARIANCE, covariance)
            }))
    }
}
