//! The trainer that changes a readout after each row, inside a running graph.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use resdag_core::readout::{Accumulator, OnlineReadout, Solver};
use resdag_core::{Arrays, Cell, Engine, Parameters, Step};

use crate::base::{Error, Result};
use crate::graph::{ACCUMULATOR, COVARIANCE, ReadoutNode, readout_arrays, readout_of};
use crate::plan::{Learn, OnlineRule, ReadoutPlan, Trainer};

/// Weights that were not learnt online are trusted at least as much as this penalty would hold
/// them.
const LEAST_PRIOR: f64 = 1.0;

/// The rule by which a readout goes on learning. One that was not fitted online does so by
/// recursive least squares.
pub(crate) fn rule_of(trainer: Trainer) -> OnlineRule {
    match trainer {
        Trainer::Online(rule) => rule,
        Trainer::Ridge { .. }
        | Trainer::Baseline(_)
        | Trainer::Smoothing { .. }
        | Trainer::Supplied
        | Trainer::Sparse => OnlineRule::Rls {
            forgetting: 1.0,
            delta: trainer.fixed_penalty().unwrap_or(0.0).max(LEAST_PRIOR),
            is_free_running: false,
        },
    }
}

/// Unlike other cells this one changes, so it belongs to one stream, which steps one lane.
struct LiveCell {
    features: usize,
    outputs: usize,
    readout: Mutex<OnlineReadout>,
}

impl LiveCell {
    fn readout(&self) -> MutexGuard<'_, OnlineReadout> {
        self.readout.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Cell<f64> for LiveCell {
    fn input_width(&self) -> usize {
        self.features
    }

    fn state_width(&self) -> usize {
        0
    }

    fn output_width(&self) -> usize {
        self.outputs
    }

    fn step(&self, step: Step<'_, f64>) {
        let mut readout = self.readout();
        readout.see(step.input);
        readout.predict(step.output);
    }
}

/// A readout that is learning.
pub(super) struct LiveReadout {
    /// The readout's position in its graph.
    pub index: usize,
    pub plan: ReadoutPlan,
    /// Whether a fit feeds the model this readout's corrected output in place of the truth.
    pub is_free_running: bool,
    cell: Arc<LiveCell>,
    /// Room for one value for each of its columns.
    targets: Vec<f64>,
}

/// The covariance from which recursive least squares goes on, if the readout has kept it or its
/// summary of the rows.
fn kept_covariance(
    readout: ReadoutNode<'_>,
    features: usize,
    engine: &Engine,
) -> Result<Option<Vec<f64>>> {
    let arrays = &readout.node.arrays;
    let Ok(summary) = arrays.vector(ACCUMULATOR) else {
        return Ok(arrays.vector(COVARIANCE).ok().map(Vec::from));
    };
    let plan = readout.plan;
    let mut accumulator = Accumulator::new(
        Solver::Qr,
        features,
        plan.columns.len(),
        plan.has_intercept,
        engine,
    )?;
    accumulator.merge_values(summary, engine)?;
    let alpha = plan
        .trainer
        .fixed_penalty()
        .unwrap_or(0.0)
        .max(Solver::LEAST_CHOLESKY_ALPHA);
    Ok(Some(accumulator.covariance(alpha, engine)?))
}

impl LiveReadout {
    /// The readout as it stands, ready to learn by its rule with these `changes` to the rule's
    /// options.
    pub(super) fn new(
        readout: ReadoutNode<'_>,
        changes: &Parameters,
        engine: &Engine,
    ) -> Result<Self> {
        let plan = readout.plan;
        let start = readout_of(&readout.node.arrays)?;
        let (features, outputs) = start.coefficients.shape();
        let rule = rule_of(plan.trainer).with(changes)?;
        let online = match rule {
            OnlineRule::Lms { rate } => {
                // Scaled features have squares of about 1 or less, so the automatic rate is stable.
                let rate = if rate > 0.0 {
                    rate
                } else {
                    0.5 / (features + 1) as f64
                };
                OnlineReadout::lms(&start, plan.has_intercept, rate)
            }
            OnlineRule::Rls {
                forgetting, delta, ..
            } => {
                let covariance = kept_covariance(readout, features, engine)?;
                OnlineReadout::rls(
                    &start,
                    plan.has_intercept,
                    forgetting,
                    delta,
                    covariance.as_deref(),
                    engine,
                )?
            }
        };
        Ok(Self {
            index: readout.index,
            plan: plan.clone(),
            is_free_running: matches!(
                rule,
                OnlineRule::Rls {
                    is_free_running: true,
                    ..
                }
            ),
            cell: Arc::new(LiveCell {
                features,
                outputs,
                readout: Mutex::new(online),
            }),
            targets: vec![0.0; outputs],
        })
    }

    pub(super) fn cell(&self) -> Arc<dyn Cell<f64>> {
        self.cell.clone()
    }

    /// Learns that the last step, which took the scaled `input`, should have led to `truth`.
    /// Returns whether that was known for all its columns.
    pub(super) fn learn(&mut self, truth: &[f64], input: &[f64]) -> bool {
        for (target, &column) in self.targets.iter_mut().zip(&self.plan.columns) {
            *target = truth[column] - added_to_output(&self.plan, input, column);
        }
        let is_known = self.targets.iter().all(|target| !target.is_nan());
        if is_known {
            self.cell.readout().learn(&self.targets);
        }
        is_known
    }

    /// Writes into its columns of `output` what the last step, which took `input`, would give now.
    pub(super) fn repeat(&mut self, input: &[f64], output: &mut [f64]) {
        self.cell.readout().predict(&mut self.targets);
        for (value, &column) in self.targets.iter().zip(&self.plan.columns) {
            output[column] = value + added_to_output(&self.plan, input, column);
        }
    }

    /// The features of the last step, whose truth may be yet to come.
    pub(super) fn features(&self) -> Vec<f64> {
        self.cell.readout().features().to_vec()
    }

    pub(super) fn set_features(&mut self, features: &[f64]) {
        self.cell.readout().see(features);
    }

    /// The weights as they are now, with what the rule needs to go on.
    pub(super) fn arrays(&self) -> Result<Arrays> {
        let readout = self.cell.readout();
        let arrays = readout_arrays(&readout.readout()).map_err(|_| Error::Overflow)?;
        Ok(match readout.covariance() {
            Some(covariance) => arrays.with(COVARIANCE, covariance),
            None => arrays,
        })
    }
}

/// What the graph adds to a readout's output: the column's last value, if the readout gives
/// increments.
fn added_to_output(plan: &ReadoutPlan, input: &[f64], column: usize) -> f64 {
    match plan.learn {
        Learn::Increment => input[column],
        Learn::Value => 0.0,
    }
}
