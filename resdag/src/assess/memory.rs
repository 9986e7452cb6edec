//! How much of its past input a reservoir remembers.

use std::sync::Arc;

use resdag_core::nalgebra::{DMatrix, DVector};
use resdag_core::random::Stream;
use resdag_core::readout::{Accumulator, Solver};
use resdag_core::{Cell, Engine, Runner};

use crate::base::{Error, Result};
use crate::model::Reservoir;

const WASHOUT: usize = 200;
const LEAST_ROWS: usize = 2_000;
const RIDGE: f64 = 1e-8;

/// A run of a cell on a random signal.
struct Recall {
    /// Rows × the cell's outputs.
    outputs: DMatrix<f64>,
    /// Rows × delays: the signal 1, 2, … rows earlier.
    delayed: DMatrix<f64>,
}

impl Recall {
    fn run(
        cell: &Arc<dyn Cell<f64>>,
        rows: usize,
        delays: usize,
        number: u64,
    ) -> resdag_core::Result<Self> {
        let skipped = delays + WASHOUT;
        let signal = Stream::new(0, "memory", number).weights(skipped + rows);
        let entry = |input, row: usize| if input == 0 { signal[row].into() } else { 0.0 };
        let inputs = DMatrix::from_fn(cell.input_width(), signal.len(), entry);
        let outputs = Runner::new(cell.clone(), 1).run(inputs.as_view())?;
        let earlier = |row: usize, delay: usize| f64::from(signal[skipped + row - delay - 1]);
        Ok(Self {
            outputs: outputs.columns(skipped, rows).transpose(),
            delayed: DMatrix::from_fn(rows, delays, earlier),
        })
    }
}

fn centred_column(matrix: &DMatrix<f64>, index: usize) -> DVector<f64> {
    matrix
        .column(index)
        .add_scalar(-matrix.column(index).mean())
}

/// The capacity for each delay, from 1.
fn capacities(
    cell: &Arc<dyn Cell<f64>>,
    rows: usize,
    delays: usize,
    engine: &Engine,
) -> resdag_core::Result<Vec<f64>> {
    let fitted = Recall::run(cell, rows, delays, 0)?;
    let scored = Recall::run(cell, rows, delays, 1)?;
    let mut summary = Accumulator::new(Solver::Qr, cell.output_width(), delays, true, engine)?;
    summary.add_pairs(fitted.outputs.as_view(), fitted.delayed.as_view(), engine)?;
    let estimates = scored.outputs * summary.solve(RIDGE, engine)?.coefficients;
    let squared_correlation = |delay: usize| {
        let estimate = centred_column(&estimates, delay);
        let truth = centred_column(&scored.delayed, delay);
        let norms = estimate.norm_squared() * truth.norm_squared();
        estimate.dot(&truth).powi(2) / norms.max(f64::MIN_POSITIVE)
    };
    Ok((0..delays).map(squared_correlation).collect())
}

impl Reservoir {
    /// The linear memory capacity (Jaeger 2001): the sum, over delays from 1 to `longest_delay`, of
    /// the squared correlation between a delayed input and its best linear estimate from the cell's
    /// output. Without a `longest_delay`, the sum is over all the delays that add to it.
    ///
    /// The first input is drawn from U(−1, 1) and the others are zero. The estimates are fitted to
    /// one run and scored on another.
    ///
    /// # Errors
    /// If `longest_delay` is 0, or the runs overflow or would not fit in memory.
    pub fn memory_capacity(&self, longest_delay: impl Into<Option<usize>>) -> Result<f64> {
        let memory = match longest_delay.into() {
            Some(longest) => self.memory_by_delay(longest)?,
            None => self.memory_until_forgotten()?,
        };
        Ok(memory.iter().sum())
    }

    /// The delays start at 100, and double until the last ones are forgotten or are many more than
    /// the outputs.
    fn memory_until_forgotten(&self) -> Result<Vec<f64>> {
        const FIRST_DELAYS: usize = 100;
        const LAST_FEW: usize = 10;
        /// Several times what chance gives a delay.
        const FORGOTTEN: f64 = 0.01;
        let most_delays = 4 * self.dynamic_cell()?.output_width();
        let mut delays = FIRST_DELAYS;
        loop {
            let memory = self.memory_by_delay(delays)?;
            let tail = memory[delays - LAST_FEW..].iter().sum::<f64>() / LAST_FEW as f64;
            if tail < FORGOTTEN || delays >= most_delays {
                return Ok(memory);
            }
            delays *= 2;
        }
    }

    fn memory_by_delay(&self, longest_delay: usize) -> Result<Vec<f64>> {
        resdag_core::Error::check_positive("the longest delay", longest_delay)?;
        let cell = self.dynamic_cell()?;
        let engine = self.graph.engine();
        let rows = LEAST_ROWS.max(2 * cell.output_width());
        let run_length = (rows + WASHOUT) as f64 + longest_delay as f64;
        let bytes = 32.0 * run_length * (cell.output_width() as f64 + longest_delay as f64);
        engine.check_memory("the memory capacity", bytes)?;
        capacities(&cell, rows, longest_delay, engine).map_err(Error::from_run)
    }
}
