//! The regression of a readout on the steps of series, streamed into accumulators.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use resdag_core::readout::{Accumulator, Intake, Solver};
use resdag_core::sweep::{Feed, Observed, Observer, Place, observe_share};
use resdag_core::{Cell, Engine, Runner};

use super::pipeline::{Regression, Size};
use crate::base::{Error, Result};
use crate::data::Rows;
use crate::graph::{Graph, PLACE_WIDTH, ReadoutNode};
use crate::plan::{Learn, ReadoutPlan};
use crate::run::{Snapshots, Start, starts_at, starts_from_snapshots};
use crate::score::HoldOut;

/// The most memory that the threads' own accumulators may take together. Past it, threads share an
/// accumulator.
const PRIVATE_ACCUMULATOR_BYTES: f64 = 450e6;

pub(super) struct StepRegression<'a> {
    /// The cell from an input row to the readout's input.
    features: Arc<dyn Cell<f64>>,
    rows: &'a Rows<'a>,
    plan: &'a ReadoutPlan,
    /// If values are missing or rows have weights, whether each step of each series may be fitted.
    usable: Option<Vec<Vec<bool>>>,
    /// If there is a hold-out, [`Regression::accumulate`] takes only the steps before its first
    /// fold.
    hold_out: Option<&'a HoldOut>,
    /// How many consecutive series here are patches of one series of the hold-out.
    patches: usize,
    /// Whether the features also take the truth of the step before.
    is_teacher_forced: bool,
    /// The first inputs, to which training noise is added.
    noisy_inputs: usize,
    /// Whether the seams of the last sweep showed that the reservoir forgets its start.
    has_forgotten: AtomicBool,
    engine: &'a Engine,
}

impl<'a> StepRegression<'a> {
    /// The regression of one of the graph's readouts on these training rows.
    pub(super) fn new(
        graph: &Graph,
        readout: ReadoutNode<'a>,
        rows: &'a Rows<'a>,
        hold_out: Option<&'a HoldOut>,
        engine: &'a Engine,
    ) -> Result<Self> {
        let forced = graph.teacher_forced(rows.encoding().output_scaler().len());
        let graph = forced.as_ref().unwrap_or(graph);
        let noisy = readout
            .plan
            .state_noise
            .map(|noise| graph.with_state_noise(noise));
        let features = noisy
            .as_ref()
            .unwrap_or(graph)
            .cell_for(&readout.node.spec.inputs)?;
        let washout = readout.plan.washout;
        let memory = features.memory().unwrap_or(washout);
        let skips_steps = rows.has_gaps() || rows.has_weights();
        let usable = skips_steps.then(|| rows.usable_steps(washout, memory));
        if usable
            .as_ref()
            .is_some_and(|usable| !usable.iter().any(|steps| steps.contains(&true)))
        {
            if !rows.has_gaps() {
                let cure = "give some weight to a row after the washout";
                return Err(Error::invalid("every weight", "zero", cure));
            }
            return Err(Error::NoCompleteRows {
                column: rows.sparsest_column(),
            });
        }
        Ok(Self {
            features,
            rows,
            plan: readout.plan,
            usable,
            hold_out,
            patches: 1,
            is_teacher_forced: forced.is_some(),
            noisy_inputs: rows.encoding().widths().feedback,
            has_forgotten: false.into(),
            engine,
        })
    }

    /// The same steps, for rows in which each series is cut into this many patches. Their halos are
    /// fed back too, and so get noise.
    pub(super) fn on_patches(self, patches: usize) -> Self {
        Self {
            patches,
            noisy_inputs: self.rows.encoding().input_width(),
            ..self
        }
    }

    pub(super) fn has_forgotten(&self) -> bool {
        self.has_forgotten.load(Ordering::Relaxed)
    }

    /// The fold of a step that may be fitted, where 0 is the steps before the first fold.
    #[inline]
    fn fold_of(&self, place: Place) -> Option<usize> {
        let is_usable = match &self.usable {
            Some(usable) => usable[place.series][place.row],
            None => place.row >= self.plan.washout,
        };
        let in_hold_out = |hold_out: &HoldOut| {
            hold_out.fold_of(Place {
                series: place.series / self.patches,
                ..place
            })
        };
        is_usable.then(|| self.hold_out.map_or(0, in_hold_out))
    }

    /// How many threads can afford this many accumulators each.
    fn affordable_threads(&self, accumulators: usize) -> usize {
        let features = self.features.output_width();
        let outputs = self.plan.columns.len();
        let bytes = accumulators as f64
            * (Accumulator::bytes(features, outputs) + Intake::bytes(features, outputs));
        let most = ((PRIVATE_ACCUMULATOR_BYTES / bytes) as usize).max(1);
        // Each group gets the same number of threads, and none should be left idle.
        let threads = self.engine.threads();
        threads / threads.div_ceil(most)
    }

    /// The accumulator of the steps before the first fold, followed by one for each of the first
    /// `folds` folds.
    pub(super) fn accumulate_folds(
        &self,
        solver: Solver,
        folds: usize,
    ) -> Result<Vec<Accumulator>> {
        let swept = self.sweep(solver, folds + 1, &[]);
        Ok(swept.map_err(Error::from_run)?.0)
    }

    /// As [`accumulate_folds`](Self::accumulate_folds), with the starts of forecasts from `origins`.
    /// `cell` must have the state of the one that forecasts.
    pub(super) fn accumulate_with_starts(
        &self,
        solver: Solver,
        folds: usize,
        cell: &Arc<dyn Cell<f64>>,
        origins: &[Place],
    ) -> Result<(Vec<Accumulator>, Vec<Start>)> {
        let has_noise = self.plan.noise.is_some() || self.plan.state_noise.is_some();
        if has_noise || self.is_teacher_forced || cell.memory().is_some() {
            // Training then passes other states than a forecast starts from, or a replay is short.
            let starts = starts_at(cell, self.rows, origins, self.engine)?;
            return Ok((self.accumulate_folds(solver, folds)?, starts));
        }
        let swept = self.sweep(solver, folds + 1, origins);
        let (totals, snapshots) = swept.map_err(Error::from_run)?;
        let starts = starts_from_snapshots(
            snapshots,
            cell.state_width(),
            self.rows,
            origins,
            self.engine,
        )?;
        Ok((totals, starts))
    }

    fn sweep<'s>(
        &'s self,
        solver: Solver,
        accumulators: usize,
        origins: &'s [Place],
    ) -> resdag_core::Result<(Vec<Accumulator>, Vec<Snapshots<'s>>)> {
        let engine = self.engine;
        let threads = self.affordable_threads(accumulators);
        let collector = || Collector::new(self, solver, accumulators, origins);
        let Observed {
            observers: collectors,
            has_forgotten,
        } = observe_share(&self.features, self, threads, engine, &collector)?;
        self.has_forgotten.store(has_forgotten, Ordering::Relaxed);

        let mut parts = Vec::from_iter((0..accumulators).map(|_| Vec::new()));
        let mut snapshots = Vec::new();
        for collector in collectors {
            snapshots.push(collector.snapshots);
            for (of_fold, intake) in parts.iter_mut().zip(collector.intakes) {
                of_fold.push(intake.finish(engine)?);
            }
        }
        let mut totals = Vec::new();
        for of_fold in parts {
            totals.extend(Accumulator::merge_all(of_fold, engine)?);
        }
        for total in &mut totals {
            total.merge_ranks(engine)?;
        }
        Ok((totals, snapshots))
    }

    /// Writes the truth of the step before `place`. The mean, which is 0, stands in for what is not
    /// known.
    fn write_teacher(&self, place: Place, slots: &mut [f64], stride: usize) {
        let outputs = self.rows.encoding().output_scaler().len();
        let is_known = place.row > 0
            && self.rows.write_truth(
                Place {
                    row: place.row - 1,
                    ..place
                },
                slots,
                stride,
            );
        for value in slots.iter_mut().step_by(stride).take(outputs) {
            if !is_known || value.is_nan() {
                *value = 0.0;
            }
        }
    }
}

impl Regression for StepRegression<'_> {
    fn size(&self) -> Size {
        let rows = match &self.usable {
            Some(usable) => usable
                .iter()
                .flatten()
                .filter(|&&is_usable| is_usable)
                .count(),
            None => self
                .lengths()
                .iter()
                .map(|steps| steps.saturating_sub(self.plan.washout))
                .sum(),
        };
        Size {
            rows,
            features: self.features.output_width(),
            outputs: self.plan.columns.len(),
        }
    }

    fn accumulate(&self, solver: Solver) -> Result<Accumulator> {
        Ok(self.accumulate_folds(solver, 0)?.swap_remove(0))
    }

    fn engine(&self) -> &Engine {
        self.engine
    }
}

impl Feed for StepRegression<'_> {
    fn lengths(&self) -> Vec<usize> {
        self.rows.lengths()
    }

    fn write(&self, place: Place, slots: &mut [f64], stride: usize) {
        self.rows.write(place, slots, stride);
        if self.is_teacher_forced {
            let first = self.rows.encoding().input_width() * stride;
            self.write_teacher(place, &mut slots[first..], stride);
        }
        if self.plan.state_noise.is_some() {
            let first = (self.features.input_width() - PLACE_WIDTH) * stride;
            slots[first] = place.series as f64;
            slots[first + stride] = place.row as f64;
        }
        if let Some(noise) = self.plan.noise {
            // The noise follows from the place alone, so that overlapping pieces of a sweep agree.
            let mut stream = noise.stream("noise", place);
            for value in slots.iter_mut().step_by(stride).take(self.noisy_inputs) {
                *value += noise.deviation * stream.normal();
            }
        }
    }
}

/// Watches one thread's part of a sweep, and passes each step's features and targets to the intake
/// of its fold.
struct Collector<'a> {
    regression: &'a StepRegression<'a>,
    intakes: Vec<Intake>,
    snapshots: Snapshots<'a>,
    /// Whether the readout gives all the model's outputs in their order, so that the truths are its
    /// targets.
    gives_all_outputs: bool,
    /// The truths of all the model's outputs, interleaved like the runner's buffers.
    truths: Vec<f64>,
    /// The truths of the readout's own columns, if it has only some.
    own_truths: Vec<f64>,
    /// The lanes whose steps belong to the fold at hand.
    lanes_in_fold: Vec<usize>,
    /// The weight of each lane's step, if the rows have weights.
    weights: Vec<f64>,
}

impl<'a> Collector<'a> {
    fn new(
        regression: &'a StepRegression<'a>,
        solver: Solver,
        intakes: usize,
        origins: &'a [Place],
    ) -> resdag_core::Result<Self> {
        let StepRegression {
            features,
            plan,
            engine,
            rows,
            ..
        } = regression;
        let intake = |_| {
            let accumulator = Accumulator::new(
                solver,
                features.output_width(),
                plan.columns.len(),
                plan.has_intercept,
                engine,
            )?;
            Ok(Intake::new(accumulator, engine))
        };
        let outputs = rows.encoding().output_scaler().len();
        Ok(Self {
            regression,
            intakes: (0..intakes)
                .map(intake)
                .collect::<resdag_core::Result<_>>()?,
            snapshots: Snapshots::before(origins),
            gives_all_outputs: plan.columns.iter().copied().eq(0..outputs),
            truths: Vec::new(),
            own_truths: Vec::new(),
            lanes_in_fold: Vec::new(),
            weights: Vec::new(),
        })
    }
}

impl Observer for Collector<'_> {
    fn observe(
        &mut self,
        runner: &Runner<f64>,
        places: &[Option<Place>],
        engine: &Engine,
    ) -> resdag_core::Result<()> {
        let StepRegression { rows, plan, .. } = self.regression;
        self.snapshots.observe(runner, places, engine)?;
        let lanes = places.len();
        self.truths
            .resize(rows.encoding().output_scaler().len() * lanes, 0.0);
        if rows.has_weights() {
            let weight_at = |place: &Option<Place>| place.map_or(0.0, |place| rows.weight(place));
            self.weights.clear();
            self.weights.extend(places.iter().map(weight_at));
        }
        for (fold, intake) in self.intakes.iter_mut().enumerate() {
            self.lanes_in_fold.clear();
            for (lane, place) in places.iter().enumerate() {
                if let Some(place) = *place
                    && self.regression.fold_of(place) == Some(fold)
                {
                    rows.write_truth(place, &mut self.truths[lane..], lanes);
                    self.lanes_in_fold.push(lane);
                }
            }
            if plan.learn == Learn::Increment {
                for (truth, input) in self.truths.iter_mut().zip(runner.input()) {
                    *truth -= input;
                }
            }
            let targets = if self.gives_all_outputs {
                &self.truths
            } else {
                self.own_truths.clear();
                for column in &plan.columns {
                    self.own_truths
                        .extend(&self.truths[column * lanes..][..lanes]);
                }
                &self.own_truths
            };
            intake.push(
                [runner.output(), targets],
                lanes,
                &self.lanes_in_fold,
                &self.weights,
                engine,
            )?;
        }
        Ok(())
    }

    fn finish(&mut self, engine: &Engine) -> resdag_core::Result<()> {
        self.intakes
            .iter_mut()
            .try_for_each(|intake| intake.flush(engine))
    }
}
