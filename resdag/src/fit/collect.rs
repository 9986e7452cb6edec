//! Streams features and targets into accumulators.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use resdag_core::random::Stream;
use resdag_core::readout::{Accumulator, Intake, Solver};
use resdag_core::sweep::{Feed, Observer, Place, Sweep};
use resdag_core::{Cell, Engine, Runner};

use crate::encoding::Rows;
use crate::{Error, Result};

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
    pub is_increment: bool,
    pub has_intercept: bool,
    /// The deviation of the noise on the feedback, and its seed.
    pub noise: Option<f64>,
    pub seed: u64,
    /// Set once a sweep's seams have shown that the reservoir forgets its start.
    pub is_forgetful: AtomicBool,
    pub engine: &'a Engine,
}

impl Problem<'_> {
    fn is_fitted(&self, Place { series, row }: Place) -> bool {
        self.usable.as_ref().map_or(row >= self.washout, |usable| usable[series][row])
    }

    /// One accumulator of all the rows.
    pub(super) fn accumulate(&self, solver: Solver) -> Result<Accumulator> {
        Ok(self.collect(solver, 1, &|_| 0)?.swap_remove(0))
    }

    /// An accumulator for each of `parts` parts of the rows.
    pub(super) fn collect(
        &self,
        solver: Solver,
        parts: usize,
        part_of: &(impl Fn(Place) -> usize + Sync),
    ) -> Result<Vec<Accumulator>> {
        let (engine, features) = (self.engine, self.features.output_width());
        let outputs = self.rows.encoding().output_scaler().len();
        let bytes = parts as f64 * (Accumulator::bytes(features, outputs) + Intake::bytes(features, outputs));
        // A QR update cannot be shared out, so there it takes the real limit to stop each thread from having its own.
        let can_have = |count: &usize| match solver {
            Solver::Cholesky => *count as f64 * bytes <= PRIVATE_ACCUMULATOR_BYTES,
            Solver::Qr => engine.check_memory("", 4.0 * *count as f64 * bytes).is_ok(),
        };
        let collector = || {
            let intake =
                |_| Ok(Intake::new(Accumulator::new(solver, features, outputs, self.has_intercept, engine)?, engine));
            let intakes = (0..parts).map(intake).collect::<resdag_core::Result<_>>()?;
            Ok(Collector { problem: self, part_of, intakes, truths: Vec::new(), chosen: Vec::new() })
        };
        let merged = || {
            let observers = (1..=engine.threads()).rev().find(can_have).unwrap_or(1);
            let mut totals = Vec::<Accumulator>::new();
            let mut sweep = Sweep::new(self.features.clone(), self, observers, engine);
            for collector in sweep.observe(collector)? {
                for (part, intake) in collector.intakes.into_iter().enumerate() {
                    match totals.get_mut(part) {
                        Some(total) => total.merge(intake.finish(engine)?, engine)?,
                        None => totals.push(intake.finish(engine)?),
                    }
                }
            }
            self.is_forgetful.store(sweep.seams() > 0, Ordering::Relaxed);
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
        if let Some(deviation) = self.noise {
            let mut stream = Stream::new(self.seed, "noise", ((place.series as u64) << 40) + place.row as u64);
            let feedback = slots.iter_mut().step_by(stride).take(self.rows.encoding().widths()[0]);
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
    chosen: Vec<usize>,
}

impl<F: Fn(Place) -> usize + Sync> Observer for Collector<'_, F> {
    fn observe(&mut self, runner: &Runner<f64>, places: &[Option<Place>], engine: &Engine) -> resdag_core::Result<()> {
        let (Problem { rows, is_increment, .. }, lanes) = (self.problem, places.len());
        self.truths.resize(rows.encoding().output_scaler().len() * lanes, 0.0);
        for (part, intake) in self.intakes.iter_mut().enumerate() {
            self.chosen.clear();
            for (lane, place) in places.iter().enumerate() {
                if let Some(place) =
                    place.filter(|&place| self.problem.is_fitted(place) && (self.part_of)(place) == part)
                {
                    rows.write_truth(place, &mut self.truths[lane..], lanes);
                    self.chosen.push(lane);
                }
            }
            if *is_increment {
                self.truths.iter_mut().zip(runner.input()).for_each(|(truth, input)| *truth -= input);
            }
            intake.push([runner.output(), &self.truths], lanes, &self.chosen, engine)?;
        }
        Ok(())
    }

    fn finish(&mut self, engine: &Engine) -> resdag_core::Result<()> {
        self.intakes.iter_mut().try_for_each(|intake| intake.flush(engine))
    }
}
