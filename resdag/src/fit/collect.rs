//! Streams features and targets into accumulators.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use resdag_core::random::Stream;
use resdag_core::readout::{Accumulator, Intake, Readout, Solver};
use resdag_core::sweep::{Feed, Observer, Place, observe_share};
use resdag_core::{Cell, Engine, Runner};

use crate::encoding::Rows;
use crate::graph::Graph;
use crate::{Config, Error, Result};

/// The most memory that the threads' own accumulators may take together. Past it, threads share an accumulator.
const PRIVATE_ACCUMULATOR_BYTES: f64 = 450e6;

/// A regression problem.
pub(super) struct Problem<'a> {
    /// From an input row to the readout's input.
    pub features: Arc<dyn Cell<f64>>,
    pub rows: Rows<'a>,
    pub washout: usize,
    /// If values are missing, whether each step of each series may be fitted.
    pub usable: Option<Vec<Vec<bool>>>,
    /// The model's outputs that are its targets; empty for all.
    columns: Vec<usize>,
    /// Whether the features also take the truth of the step before.
    is_taught: bool,
    pub is_increment: bool,
    pub has_intercept: bool,
    /// The deviation of the noise on the feedback, and its seed.
    pub noise: Option<f64>,
    pub seed: u64,
    noisy_inputs: usize,
    /// Set once a sweep's seams have shown that the reservoir forgets its start.
    pub is_forgetful: AtomicBool,
    pub engine: &'a Engine,
}

impl<'a> Problem<'a> {
    /// That of the readout at `node`, on `rows` with their targets. `config` has its intercept, noise and seed.
    pub(super) fn new(
        graph: &'a Graph,
        node: usize,
        rows: Rows<'a>,
        washout: usize,
        config: &Config,
    ) -> Result<Self> {
        let (spec, encoding) = (&graph.nodes()[node].spec, rows.encoding());
        let taught = graph.taught(encoding.output_scaler().len());
        let (features, left_off) = (
            taught.as_ref().unwrap_or(graph).cell_for(&spec.inputs)?,
            encoding.rows_without_truth(),
        );
        let rows = rows.leaving_off(left_off);
        let usable = rows
            .has_gaps()
            .then(|| rows.usable_steps(washout, features.memory().unwrap_or(washout)));
        if usable
            .as_ref()
            .is_some_and(|usable| !usable.iter().flatten().any(|&is_usable| is_usable))
        {
            return Err(Error::NoCompleteRows {
                column: rows.sparsest_column(),
            });
        }
        Ok(Self {
            noisy_inputs: rows.encoding().widths()[0],
            features,
            rows,
            washout,
            usable,
            columns: spec.columns.clone(),
            is_taught: taught.is_some(),
            is_increment: graph.learns_increments(node),
            has_intercept: config.no_intercept != Some(true),
            noise: config.training_noise.filter(|&deviation| deviation > 0.0),
            seed: config.seed.unwrap_or_default(),
            is_forgetful: false.into(),
            engine: graph.engine(),
        })
    }

    /// For a patch, whose halo is fed back too.
    pub(super) fn with_noisy_drivers(self) -> Self {
        Self {
            noisy_inputs: self.rows.encoding().input_width(),
            ..self
        }
    }

    /// The readout, its rows and its solver. If the normal equations cannot be trusted, it collects `again`.
    pub(super) fn solve(
        &self,
        accumulator: Accumulator,
        alpha: f64,
        again: impl Fn(Solver) -> Result<Accumulator>,
    ) -> Result<(Readout, usize, Solver)> {
        let (rows, solver) = (accumulator.rows(), accumulator.solver());
        let (readout, solver) = match accumulator.solve(alpha, self.engine) {
            Err(resdag_core::Error::IllConditioned { .. }) => {
                (again(Solver::Qr)?.solve(alpha, self.engine), Solver::Qr)
            }
            outcome => (outcome, solver),
        };
        Ok((readout.map_err(Error::from_run)?, rows, solver))
    }

    fn is_fitted(&self, Place { series, row }: Place) -> bool {
        self.usable
            .as_ref()
            .map_or(row >= self.washout, |usable| usable[series][row])
    }

    /// One accumulator of all the rows.
    pub(super) fn accumulate(&self, solver: Solver) -> Result<Accumulator> {
        Ok(self.collect(solver, 1, &|_| 0)?.swap_remove(0))
    }

    /// An accumulator for each of the first `parts` parts of the rows.
    pub(super) fn collect(
        &self,
        solver: Solver,
        parts: usize,
        part_of: &(impl Fn(Place) -> usize + Sync),
    ) -> Result<Vec<Accumulator>> {
        let (engine, features) = (self.engine, self.features.output_width());
        let outputs = if self.columns.is_empty() {
            self.rows.encoding().output_scaler().len()
        } else {
            self.columns.len()
        };
        let bytes = parts as f64
            * (Accumulator::bytes(features, outputs) + Intake::bytes(features, outputs));
        // A QR update cannot be shared out, so there it takes the real limit to stop each thread from having its own.
        let can_have = |count: &usize| match solver {
            Solver::Cholesky => *count as f64 * bytes <= PRIVATE_ACCUMULATOR_BYTES,
            Solver::Qr => engine.check_memory("", 4.0 * *count as f64 * bytes).is_ok(),
        };
        let collector = || {
            let intake = |_| {
                Ok(Intake::new(
                    Accumulator::new(solver, features, outputs, self.has_intercept, engine)?,
                    engine,
                ))
            };
            let intakes = (0..parts).map(intake).collect::<resdag_core::Result<_>>()?;
            Ok(Collector {
                problem: self,
                part_of,
                intakes,
                truths: Vec::new(),
                own_truths: Vec::new(),
                chosen: Vec::new(),
            })
        };
        let merged = || {
            let observers = (1..=engine.threads()).rev().find(can_have).unwrap_or(1);
            let mut totals = Vec::<Accumulator>::new();
            let (collectors, is_forgetful) =
                observe_share(&self.features, self, observers, engine, collector)?;
            for collector in collectors {
                for (part, intake) in collector.intakes.into_iter().enumerate() {
                    match totals.get_mut(part) {
                        Some(total) => total.merge(intake.finish(engine)?, engine)?,
                        None => totals.push(intake.finish(engine)?),
                    }
                }
            }
            self.is_forgetful.store(is_forgetful, Ordering::Relaxed);
            totals
                .iter_mut()
                .try_for_each(|total| total.merge_ranks(engine))?;
            Ok(totals)
        };
        merged().map_err(Error::from_run)
    }
}

/// The rows with the training noise. It follows from the place alone, so that overlapping pieces of a sweep agree.
impl Feed for Problem<'_> {
    fn lengths(&self) -> Vec<usize> {
        self.rows.lengths()
    }

    fn write(&self, place: Place, slots: &mut [f64], stride: usize) {
        self.rows.write(place, slots, stride);
        if self.is_taught {
            let teacher = &mut slots[self.rows.encoding().input_width() * stride..];
            let is_known = place.row > 0
                && self.rows.write_truth(
                    Place {
                        row: place.row - 1,
                        ..place
                    },
                    teacher,
                    stride,
                );
            // The mean stands in for what is not known.
            teacher
                .iter_mut()
                .step_by(stride)
                .filter(|value| !is_known || value.is_nan())
                .for_each(|value| *value = 0.0);
        }
        if let Some(deviation) = self.noise {
            let mut stream = Stream::new(
                self.seed,
                "noise",
                ((place.series as u64) << 40) + place.row as u64,
            );
            let feedback = slots.iter_mut().step_by(stride).take(self.noisy_inputs);
            feedback.for_each(|value| *value += deviation * stream.normal());
        }
    }
}

struct Collector<'a, F> {
    problem: &'a Problem<'a>,
    part_of: &'a F,
    intakes: Vec<Intake>,
    /// Interleaved like the runner's buffers.
    truths: Vec<f64>,
    own_truths: Vec<f64>,
    chosen: Vec<usize>,
}

impl<F: Fn(Place) -> usize + Sync> Observer for Collector<'_, F> {
    fn observe(
        &mut self,
        runner: &Runner<f64>,
        places: &[Option<Place>],
        engine: &Engine,
    ) -> resdag_core::Result<()> {
        let (
            Problem {
                rows, is_increment, ..
            },
            lanes,
        ) = (self.problem, places.len());
        self.truths
            .resize(rows.encoding().output_scaler().len() * lanes, 0.0);
        for (part, intake) in self.intakes.iter_mut().enumerate() {
            self.chosen.clear();
            for (lane, place) in places.iter().enumerate() {
                if let Some(place) = place
                    .filter(|&place| self.problem.is_fitted(place) && (self.part_of)(place) == part)
                {
                    rows.write_truth(place, &mut self.truths[lane..], lanes);
                    self.chosen.push(lane);
                }
            }
            if *is_increment {
                self.truths
                    .iter_mut()
                    .zip(runner.input())
                    .for_each(|(truth, input)| *truth -= input);
            }
            self.own_truths.clear();
            self.problem.columns.iter().for_each(|column| {
                self.own_truths
                    .extend(&self.truths[column * lanes..][..lanes])
            });
            let truths = if self.own_truths.is_empty() {
                &self.truths
            } else {
                &self.own_truths
            };
            intake.push([runner.output(), truths], lanes, &self.chosen, engine)?;
        }
        Ok(())
    }

    fn finish(&mut self, engine: &Engine) -> resdag_core::Result<()> {
        self.intakes
            .iter_mut()
            .try_for_each(|intake| intake.flush(engine))
    }
}
