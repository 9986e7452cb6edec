use resdag_core::Runner;
use resdag_core::nalgebra::DMatrix;
use resdag_core::random::Stream;
use resdag_core::readout::{Accumulator, Solver};

use crate::{Error, Reservoir, Result};

const WASHOUT: usize = 200;
const LEAST_ROWS: usize = 2_000;
const RIDGE: f64 = 1e-8;

impl Reservoir {
    /// The linear memory capacity (Jaeger 2001): the sum, over delays from 1 to `longest_delay`, of the squared
    /// correlation between a delayed input and its best linear estimate from the cell's output.
    ///
    /// The first input is drawn from U(−1, 1) and the others are zero. The estimates are fitted to one run and scored
    /// on another.
    ///
    /// # Errors
    /// If `longest_delay` is 0, or the runs overflow or would not fit in memory.
    pub fn memory_capacity(&self, longest_delay: usize) -> Result<f64> {
        resdag_core::Error::check_positive("the longest delay", longest_delay)?;
        let (cell, engine) = (self.cell()?, self.graph.engine());
        let (features, skipped) = (cell.output_width(), longest_delay.saturating_add(WASHOUT));
        let rows = LEAST_ROWS.max(2 * features);
        let bytes =
            32.0 * (rows as f64 + skipped as f64) * (features as f64 + longest_delay as f64);
        engine.check_memory("the memory capacity", bytes)?;
        let run = |index| {
            let signal = Stream::new(0, "memory", index).weights(skipped + rows);
            let inputs = DMatrix::from_fn(cell.input_width(), signal.len(), |input, row| {
                if input == 0 { signal[row].into() } else { 0.0 }
            });
            let outputs = Runner::new(cell.clone(), 1)
                .run(inputs.as_view())?
                .columns(skipped, rows)
                .transpose();
            Ok((
                outputs,
                DMatrix::from_fn(rows, longest_delay, |row, delay| {
                    f64::from(signal[skipped + row - delay - 1])
                }),
            ))
        };
        let capacity = || {
            let ((outputs, delayed), (new_outputs, new_delayed)) = (run(0)?, run(1)?);
            let mut sums = Accumulator::new(Solver::Qr, features, longest_delay, true, engine)?;
            sums.add_pairs(outputs.as_view(), delayed.as_view(), engine)?;
            let estimates = new_outputs * sums.solve(RIDGE, engine)?.coefficients;
            let squared_correlation = |delay: usize| {
                let [a, b] = [&estimates, &new_delayed]
                    .map(|all| all.column(delay).add_scalar(-all.column(delay).mean()));
                a.dot(&b).powi(2) / (a.norm_squared() * b.norm_squared()).max(f64::MIN_POSITIVE)
            };
            Ok((0..longest_delay).map(squared_correlation).sum())
        };
        capacity().map_err(Error::from_run)
    }
}
