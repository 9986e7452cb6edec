//! The Lyapunov spectrum of a model in closed loop.

use std::ops::ControlFlow;

use resdag_core::nalgebra::DMatrix;
use resdag_core::random::Stream;
use resdag_core::sweep::{Feed, Place};
use resdag_core::{Runner, Team};

use crate::base::{Error, Result, Series};
use crate::model::Model;
use crate::run::{closed_loop, starts_at};

/// The options of [`Model::lyapunov_spectrum`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LyapunovOptions {
    /// The number of exponents. Default none: one for each column, and at least 3 and at most 16.
    pub exponents: Option<usize>,
    /// The steps to average over. Default 20,000.
    pub steps: usize,
    /// The time between rows. Default 1, which gives exponents for each step.
    pub dt: f64,
}

impl Default for LyapunovOptions {
    fn default() -> Self {
        Self {
            exponents: None,
            steps: 20_000,
            dt: 1.0,
        }
    }
}

/// The steps in which the perturbations turn to their directions, before the average begins.
const TRANSIENT: usize = 500;

/// The number of exponents whose sum is zero, interpolated (Kaplan and Yorke 1979). `None` if all
/// of them together are still positive, so that more are needed.
///
/// ```
/// assert_eq!(resdag::kaplan_yorke_dimension(&[1.0, 0.0, -4.0]), Some(2.25));
/// ```
pub fn kaplan_yorke_dimension(exponents: &[f64]) -> Option<f64> {
    let mut sum = 0.0;
    for (count, exponent) in exponents.iter().enumerate() {
        if sum + exponent < 0.0 {
            return Some(count as f64 - sum / exponent);
        }
        sum += exponent;
    }
    None
}

/// Runs that start each step a small distance from a main one, in orthonormal directions.
///
/// A point of the closed loop is the next input followed by the state. The main run has the
/// runner's last lane.
struct NearbyRuns {
    /// Entries of a point × nearby runs.
    directions: DMatrix<f64>,
    distance: f64,
}

impl NearbyRuns {
    fn point_of(runner: &Runner<f64>, lane: usize) -> impl Iterator<Item = f64> {
        let input = runner.input()[lane..].iter().step_by(runner.lanes());
        input.copied().chain(runner.state(lane))
    }

    /// Puts the main run at `point`, and the others around it.
    fn place_around(&self, point: &[f64], runner: &mut Runner<f64>) -> resdag_core::Result<()> {
        let lanes = runner.lanes();
        for lane in 0..lanes {
            let mut moved = point.to_vec();
            if lane < self.directions.ncols() {
                for (value, direction) in moved.iter_mut().zip(&self.directions.column(lane)) {
                    *value += self.distance * direction;
                }
            }
            let (input, state) = moved.split_at(runner.cell().input_width());
            runner.set_state(lane, state)?;
            for (slots, &value) in runner
                .input_and_output()
                .0
                .chunks_exact_mut(lanes)
                .zip(input)
            {
                slots[lane] = value;
            }
        }
        Ok(())
    }

    /// Turns the directions to where the last step took the runs, and places the runs for the next
    /// step. Returns the logarithm of how much each direction grew.
    fn renormalise(&mut self, runner: &mut Runner<f64>) -> resdag_core::Result<Vec<f64>> {
        let (size, count) = self.directions.shape();
        let main = Vec::from_iter(Self::point_of(runner, count));
        let gap_of = |lane| {
            Self::point_of(runner, lane)
                .zip(&main)
                .map(|(moved, main)| (moved - main) / self.distance)
        };
        let gaps = DMatrix::from_vec(size, count, (0..count).flat_map(gap_of).collect());
        resdag_core::Error::check_finite("", &gaps)?;
        let (directions, growth) = gaps.qr().unpack();
        self.directions = directions;
        self.place_around(&main, runner)?;
        Ok(growth
            .diagonal()
            .iter()
            .map(|factor| factor.abs().max(f64::EPSILON).ln())
            .collect())
    }
}

impl Model {
    /// The largest Lyapunov exponents of the model running in closed loop from the end of
    /// `history`, largest first. If it has learnt the system, its leading ones are the system's.
    ///
    /// Nearby runs are stepped beside the main one and made orthonormal again at each step
    /// (Benettin et al. 1980). An ensemble is fed its joint output, and no bounds apply.
    ///
    /// # Errors
    /// If an option is out of range, the model has drivers or targets, or the run overflows.
    pub fn lyapunov_spectrum(
        &self,
        history: &Series,
        options: &LyapunovOptions,
    ) -> Result<Vec<f64>> {
        self.reservoir().refuse_direct("a Lyapunov spectrum")?;
        let history = &*self.prepared(history, history.len())?;
        if !self.columns().drivers.is_empty() {
            return Err(Error::inapplicable(
                "the Lyapunov spectrum",
                "to a model with drivers",
            ));
        }
        if !(options.dt.is_finite() && options.dt > 0.0) {
            return Err(Error::invalid("dt", options.dt, "use a value above 0"));
        }
        let cell = &self.cell;
        let engine = self.engine();
        let size = cell.input_width() + cell.state_width();
        let count = options
            .exponents
            .unwrap_or(cell.input_width().clamp(3, 16))
            .min(size);
        resdag_core::Error::check_positive("exponents", count)?;
        resdag_core::Error::check_positive("steps", options.steps)?;
        engine.check_memory(
            format_args!("{count} Lyapunov exponents"),
            64.0 * count as f64 * size as f64,
        )?;

        let random = Stream::new(0, "lyapunov", 0).normals(size * count);
        let mut nearby = NearbyRuns {
            directions: DMatrix::from_vec(size, count, random).qr().q(),
            // The distance is small enough for a step to be linear, and large enough to stand out
            // from rounding.
            distance: cell.precision().powf(0.4),
        };
        let mut runner = Runner::new(cell.clone(), count + 1);
        nearby
            .place_around(&self.point_after(history)?, &mut runner)
            .map_err(Error::from_run)?;

        let mut sums = vec![0.0; count];
        let steps = options.steps.saturating_add(TRANSIENT);
        let mut after_step =
            |step: usize, runner: &mut Runner<f64>| match nearby.renormalise(runner) {
                Ok(growth) if step >= TRANSIENT => {
                    sums.iter_mut()
                        .zip(growth)
                        .for_each(|(sum, growth)| *sum += growth);
                    ControlFlow::Continue(())
                }
                Ok(_) => ControlFlow::Continue(()),
                Err(error) => ControlFlow::Break(error),
            };
        let outcome = Team::scope(engine.threads(), cell.cost(count + 1), steps, |team| {
            closed_loop(&mut runner, steps, team, &mut after_step)
        });
        if let ControlFlow::Break(error) = outcome {
            return Err(Error::from_run(error));
        }
        sums.sort_by(|a, b| b.total_cmp(a));
        let time = options.steps as f64 * options.dt;
        Ok(sums.into_iter().map(|sum| sum / time).collect())
    }

    /// The history's last row, scaled, followed by the state before the step that takes it.
    fn point_after(&self, history: &Series) -> Result<Vec<f64>> {
        let rows = self
            .encoding()
            .history_rows(std::slice::from_ref(history))?;
        let last = Place {
            series: 0,
            row: history.len() - 1,
        };
        let start = starts_at(&self.cell, &rows, &[last], self.engine())?.swap_remove(0);
        let mut point = vec![0.0; self.cell.input_width()];
        rows.write(last, &mut point, 1);
        point.extend(
            start
                .state
                .unwrap_or_else(|| vec![0.0; self.cell.state_width()]),
        );
        Ok(point)
    }
}
