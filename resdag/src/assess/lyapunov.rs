//! Lyapunov exponents: those of a model in closed loop, and those of a reservoir that is driven.

use std::sync::Arc;

use resdag_core::nalgebra::DMatrix;
use resdag_core::random::Stream;
use resdag_core::sweep::{Feed, Place};
use resdag_core::{Cell, Engine, Runner, Team};

use super::jacobian::place_point;
use crate::base::{Error, Result, Series};
use crate::data::{Rows, Span};
use crate::model::{Model, Reservoir};
use crate::run::start_from;

/// The options of [`Model::lyapunov_spectrum`] and [`Reservoir::conditional_exponents`].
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

/// A run with orthonormal directions beside it (Benettin et al. 1980). A direction is a change of
/// the inputs that are fed back, followed by one of the state.
struct Directions {
    runner: Runner<f64>,
    fed_back: usize,
    /// The logarithm of each direction's growth so far, over this many steps.
    sums: Vec<f64>,
    steps: usize,
}

impl Directions {
    fn new(
        cell: Arc<dyn Cell<f64>>,
        fed_back: usize,
        usual_count: usize,
        options: &LyapunovOptions,
        engine: &Engine,
    ) -> Result<Self> {
        if !(options.dt.is_finite() && options.dt > 0.0) {
            return Err(Error::invalid("dt", options.dt, "use a value above 0"));
        }
        let size = fed_back + cell.state_width();
        let count = options
            .exponents
            .unwrap_or(usual_count.clamp(3, 16))
            .min(size);
        resdag_core::Error::check_positive("exponents", count)?;
        resdag_core::Error::check_positive("steps", options.steps)?;
        let values = count as f64 * (size + cell.scratch_width()) as f64;
        engine.check_memory(format_args!("{count} Lyapunov exponents"), 64.0 * values)?;
        let mut directions = Self {
            runner: Runner::new(cell, 1 + count),
            fed_back,
            sums: vec![0.0; count],
            steps: 0,
        };
        let random = Stream::new(0, "lyapunov", 0).normals(size * count);
        directions.set(&DMatrix::from_vec(size, count, random).qr().q());
        Ok(directions)
    }

    /// For each entry, its value in each direction.
    fn entries(&mut self) -> impl Iterator<Item = &mut [f64]> {
        let lanes = self.runner.lanes();
        let (input, state) = self.runner.input_and_state();
        let fed_back = input.chunks_exact_mut(lanes).take(self.fed_back);
        fed_back
            .chain(state.chunks_exact_mut(lanes))
            .map(|slots| &mut slots[1..])
    }

    fn set(&mut self, directions: &DMatrix<f64>) {
        for (slots, values) in self.entries().zip(directions.row_iter()) {
            slots
                .iter_mut()
                .zip(&values)
                .for_each(|(slot, value)| *slot = *value);
        }
    }

    /// Takes a step and makes the directions orthonormal again. Their growth may count.
    fn step(&mut self, counts: bool, team: Team<'_>) -> Result<()> {
        let fed_back = self.fed_back * self.runner.lanes();
        self.runner.advance_tangent(team);
        let (input, output) = self.runner.input_and_output();
        input[..fed_back].copy_from_slice(&output[..fed_back]);

        let count = self.sums.len();
        let values = Vec::from_iter(self.entries().flat_map(|slots| &*slots).copied());
        resdag_core::Error::check_finite("", &values).map_err(Error::from_run)?;
        let (directions, growth) = DMatrix::from_row_slice(values.len() / count, count, &values)
            .qr()
            .unpack();
        self.set(&directions);
        if counts {
            self.steps += 1;
            for (sum, factor) in self.sums.iter_mut().zip(&growth.diagonal()) {
                *sum += factor.abs().max(f64::EPSILON).ln();
            }
        }
        Ok(())
    }

    fn into_exponents(mut self, dt: f64) -> Vec<f64> {
        self.sums.sort_by(|a, b| b.total_cmp(a));
        Vec::from_iter(self.sums.iter().map(|sum| sum / (self.steps as f64 * dt)))
    }
}

/// Where a run may go while it is on the attractor of the data, and whether it has come to rest.
struct Attractor {
    allowed: Vec<Span>,
    /// Whether the data still moves at its end, so that a run which stops has left it.
    must_move: bool,
    last: Vec<f64>,
    rows_at_rest: usize,
}

impl Attractor {
    /// A history shows its range and its motion over this many rows.
    const ROWS: usize = 100;
    /// A scaled step of less than this is rest.
    const REST: f64 = 1e-7;

    fn new(rows: &Rows<'_>, length: usize) -> Self {
        let width = rows.encoding().widths().feedback;
        let mut attractor = Self {
            allowed: Vec::new(),
            must_move: false,
            last: vec![0.0; width],
            rows_at_rest: 0,
        };
        let mut spans = vec![Span::EMPTY; width];
        let mut values = vec![0.0; width];
        for row in 0..length {
            rows.write_as_given(Place { series: 0, row }, &mut values);
            spans
                .iter_mut()
                .zip(&values)
                .for_each(|(span, &value)| *span = span.with(value));
            attractor.note_motion(&values);
        }
        // A short history has not been everywhere, but the training data had a deviation of about
        // 1.
        let least_room = if length < Self::ROWS { 10.0 } else { 1.0 };
        let with_room = |Span { low, high }| {
            let room = f64::max(high - low, least_room);
            Span {
                low: low - room,
                high: high + room,
            }
        };
        attractor.allowed = spans.into_iter().map(with_room).collect();
        attractor.must_move = length >= Self::ROWS && attractor.rows_at_rest == 0;
        attractor
    }

    fn note_motion(&mut self, values: &[f64]) {
        let is_at_rest = self
            .last
            .iter()
            .zip(values)
            .all(|(a, b)| (a - b).abs() < Self::REST);
        self.rows_at_rest = if is_at_rest { self.rows_at_rest + 1 } else { 0 };
        self.last.copy_from_slice(values);
    }

    fn check(&mut self, step: usize, values: &[f64]) -> Result<()> {
        self.note_motion(values);
        let mut columns = self.allowed.iter().zip(values);
        let how = if !columns.all(|(span, value)| (span.low..=span.high).contains(value)) {
            "goes far beyond the data's range"
        } else if self.must_move && self.rows_at_rest >= Self::ROWS {
            "has come to rest, which the data has not"
        } else {
            return Ok(());
        };
        Err(Error::LeftAttractor {
            step: step + 1,
            how,
        })
    }
}

impl Model {
    /// The largest Lyapunov exponents of the model running in closed loop from the end of
    /// `history`, largest first. If it has learnt the system, its leading ones are the system's.
    ///
    /// They come from the exact derivative of each step. Any drivers repeat those of the history.
    /// An ensemble is fed its joint output, and no bounds apply.
    ///
    /// # Errors
    /// If an option is out of range, the model has targets, or [`Error::LeftAttractor`].
    pub fn lyapunov_spectrum(
        &self,
        history: &Series,
        options: &LyapunovOptions,
    ) -> Result<Vec<f64>> {
        self.reservoir().refuse_direct("a Lyapunov spectrum")?;
        let history = &*self.prepared(history, history.len())?;
        let engine = self.engine();
        let cell = self.graph().unfiltered_cell()?;
        let width = cell.output_width();
        let mut directions = Directions::new(cell.clone(), width, width, options, engine)?;
        let lanes = directions.runner.lanes();

        let rows = self
            .encoding()
            .history_rows(std::slice::from_ref(history))?;
        let start = start_from(&cell, None, &rows, history.len() - 1, engine)?;
        place_point(&mut directions.runner, &rows, &start)?;

        let mut attractor = Attractor::new(&rows, history.len());
        let steps = options.steps.saturating_add(TRANSIENT);
        let mut progress = engine.pass(steps);
        Team::scope(engine.threads(), cell.cost(lanes), steps, |team| {
            (0..steps).try_for_each(|step| {
                progress.step()?;
                let outcome = directions.step(step >= TRANSIENT, team);
                let (input, output) = directions.runner.input_and_output();
                attractor.check(step, &Vec::from_iter(output.iter().step_by(lanes).copied()))?;
                rows.write_drivers(
                    Place {
                        row: step % history.len(),
                        ..start.place
                    },
                    input,
                    lanes,
                );
                outcome
            })
        })?;
        Ok(directions.into_exponents(options.dt))
    }
}

impl Reservoir {
    /// The largest Lyapunov exponents of the reservoir while `series` drives it, largest first.
    /// They are all negative if it forgets its start. The first fifth of the rows, and at most 500,
    /// is not counted, nor is any after the steps of the options.
    ///
    /// # Errors
    /// If an option is out of range, the reservoir has no state, or the series lacks a column, is
    /// empty or overflows it.
    pub fn conditional_exponents(
        &self,
        series: &Series,
        options: &LyapunovOptions,
    ) -> Result<Vec<f64>> {
        let cell = self.dynamic_cell()?;
        if cell.state_width() == 0 {
            return Err(Error::inapplicable(
                "a conditional exponent",
                "to a reservoir without a state",
            ));
        }
        let rows = self.encoding.steppable_rows(std::slice::from_ref(series))?;
        let length = rows.lengths()[0];
        resdag_core::Error::check_positive("the number of rows", length)?;
        let engine = self.graph.engine();
        let mut directions = Directions::new(cell, 0, 0, options, engine)?;
        let lanes = directions.runner.lanes();
        let transient = TRANSIENT.min(length / 5);
        let steps = length.min(options.steps.saturating_add(transient));
        let mut progress = engine.pass(steps);
        for row in 0..steps {
            progress.step()?;
            rows.write(
                Place { series: 0, row },
                directions.runner.input_and_output().0,
                lanes,
            );
            directions.step(row >= transient, Team::alone())?;
        }
        Ok(directions.into_exponents(options.dt))
    }
}
