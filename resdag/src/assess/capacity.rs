//! Information processing capacity (Dambre et al. 2012): how much of each function of its past
//! input a linear readout can find in a system's states.
//!
//! The functions are products of polynomials of single past inputs. Those polynomials are
//! orthonormal on the input's own values, so for independent inputs of any law, so are the products.
//! Their capacities then sum to at most the rank of the states.

use resdag_core::backend::Operand;
use resdag_core::nalgebra::{DMatrix, DVector};
use resdag_core::random::Stream;
use resdag_core::{Engine, Real, Runner};
use serde::Serialize;

use super::rank::{directions_of, state_rank};
use crate::base::{Error, Result, Series};
use crate::model::Reservoir;

/// The normal deviate that chance passes once in 10,000 times.
const CHANCE_DEVIATE: f64 = 3.72;
/// The search through a degree ends after this many delays in a row add nothing.
const PATIENCE: usize = 4;
const MOST_FUNCTIONS_OF_A_DEGREE: usize = 30_000;
const HIGHEST_DEGREE: usize = 15;
/// The functions that are projected at a time.
const BATCH: usize = 64;
const LEAST_ROWS_PER_DIRECTION: usize = 10;

/// What to measure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CapacityOptions {
    /// The highest degree. Default 3.
    pub degree: usize,
    /// The longest delay. By default 100, or twice the states if that is more, but at most a tenth
    /// of the rows.
    pub delay: Option<usize>,
    /// The rows of a reservoir's run. By default 100 for each state, from 10,000 to 50,000.
    pub rows: Option<usize>,
}

impl Default for CapacityOptions {
    fn default() -> Self {
        Self {
            degree: 3,
            delay: None,
            rows: None,
        }
    }
}

/// The capacities of some states. Each is a squared correlation, less what chance gives, and counts
/// only if it is above the `threshold`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Capacities {
    /// The capacity for the input of the same row, of the row before, and so on.
    pub memory: Vec<f64>,
    /// The sum of the capacities of each degree, from 1.
    pub by_degree: Vec<f64>,
    /// The sum over all degrees.
    pub total: f64,
    /// The number of independent states, which bounds the total.
    pub rank: usize,
    /// Twice the capacity that chance passes once in 10,000 times.
    pub threshold: f64,
    /// The degrees whose search ended at its limit, so that their sums may be too low.
    pub cut_short: Vec<usize>,
    /// The [rank](state_rank) of the states under random input.
    pub kernel_rank: usize,
    /// For a reservoir, that rank after inputs that differ only before their last
    /// [few rows](Self::SHARED_ROWS). The lower it is, the sooner the reservoir forgets.
    pub generalisation_rank: Option<usize>,
}

/// The polynomials of degree 0 and up at each input, orthonormal over those inputs. An input with
/// few different values has only as many.
fn polynomials(input: &[f64], highest: usize) -> Vec<DVector<f64>> {
    let input = DVector::from_column_slice(input);
    let input = input.add_scalar(-input.mean());
    let rows = input.len() as f64;
    let mut all = vec![DVector::repeat(input.len(), 1.0)];
    while all.len() <= highest {
        let mut next = input.component_mul(&all[all.len() - 1]);
        let whole = next.norm();
        for earlier in &all {
            next -= earlier * (earlier.dot(&next) / rows);
        }
        if next.norm() <= 1e-8 * whole {
            break;
        }
        all.push(next.normalize() * rows.sqrt());
    }
    all
}

/// Each way to pick `count` delays up to `longest`, in rising order and with repeats.
fn delay_sets(count: usize, longest: usize) -> Vec<Vec<usize>> {
    (0..count).fold(vec![Vec::new()], |sets, _| {
        let extended = |set: Vec<usize>| {
            let first = set.last().copied().unwrap_or(0);
            (first..=longest).map(move |delay| [&set[..], &[delay]].concat())
        };
        sets.into_iter().flat_map(extended).collect()
    })
}

struct Meter<'a> {
    /// Rows × orthonormal directions of the centred states, after the first `skipped` rows.
    directions: DMatrix<f64>,
    polynomials: Vec<DVector<f64>>,
    skipped: usize,
    engine: &'a Engine,
}

impl Meter<'_> {
    /// The mean capacity for a function that the states know nothing of.
    fn chance(&self) -> f64 {
        self.directions.ncols() as f64 / self.directions.nrows() as f64
    }

    /// By Wilson and Hilferty's formula for a quantile of χ². It is doubled as by Dambre et al.,
    /// since neither the states nor the functions are independent from row to row.
    fn threshold(&self) -> f64 {
        let spread = 2.0 / (9.0 * self.directions.ncols().max(1) as f64);
        2.0 * self.chance() * (1.0 - spread + CHANCE_DEVIATE * spread.sqrt()).powi(3)
    }

    /// Writes the product that has a delay once for each degree of its polynomial.
    fn write_function(&self, delays: &[usize], values: &mut [f64]) {
        values.fill(1.0);
        for same in delays.chunk_by(|a, b| a == b) {
            let Some(polynomial) = self.polynomials.get(same.len()) else {
                return values.fill(0.0);
            };
            let factors = &polynomial.as_slice()[self.skipped - same[0]..];
            values
                .iter_mut()
                .zip(factors)
                .for_each(|(value, factor)| *value *= factor);
        }
    }

    /// The capacity for each function.
    fn measure(&self, functions: &[Vec<usize>]) -> Result<Vec<f64>> {
        let (rows, rank) = self.directions.shape();
        let of_batch = |batch: &[Vec<usize>], engine: &Engine| -> Result<Vec<f64>> {
            engine.check_stop()?;
            let mut values = DMatrix::zeros(rows, batch.len());
            for (delays, column) in batch
                .iter()
                .zip(values.as_mut_slice().chunks_exact_mut(rows))
            {
                self.write_function(delays, column);
            }
            let mut found = DMatrix::zeros(rank, batch.len());
            let directions = Operand::Transposed(self.directions.as_view());
            f64::backend(engine).add_product(
                found.as_view_mut(),
                1.0,
                directions,
                Operand::Plain(values.as_view()),
            )?;
            let capacity = |index: usize| {
                let own = values.column(index);
                let spread = own.dot(&own) - own.sum().powi(2) / rows as f64;
                match found.column(index).norm_squared() / spread {
                    share if share > self.threshold() => {
                        (share - self.chance()) / (1.0 - self.chance())
                    }
                    _ => 0.0,
                }
            };
            Ok((0..batch.len()).map(capacity).collect())
        };
        let batches = self.engine.map(functions.chunks(BATCH).collect(), of_batch);
        Ok(batches.into_iter().collect::<Result<Vec<_>>>()?.concat())
    }

    /// The sum for one degree, and whether the search ran its course. It takes the functions by
    /// their longest delay, and does not give up before `least_delay`.
    fn sum_of_degree(&self, degree: usize, least_delay: usize) -> Result<(f64, bool)> {
        let mut sum = 0.0;
        let mut last_found = least_delay;
        let mut tried = 0;
        for longest in 0..=self.skipped {
            if longest > last_found + PATIENCE {
                return Ok((sum, true));
            }
            if tried > MOST_FUNCTIONS_OF_A_DEGREE {
                break;
            }
            let mut functions = delay_sets(degree - 1, longest);
            functions.iter_mut().for_each(|delays| delays.push(longest));
            tried += functions.len();
            let found: f64 = self.measure(&functions)?.iter().sum();
            if found > 0.0 {
                sum += found;
                last_found = last_found.max(longest);
            }
        }
        Ok((sum, false))
    }
}

impl CapacityOptions {
    fn longest_delay(&self, states: usize, rows: usize) -> usize {
        self.delay.unwrap_or((2 * states).max(100).min(rows / 10))
    }
}

impl Capacities {
    /// The last rows that the inputs for the generalisation rank have in common.
    pub const SHARED_ROWS: usize = 4;

    /// The capacities of measured `states`, whose row t came after the input of row t. The inputs
    /// must have been drawn independently of each other.
    ///
    /// # Errors
    /// If the two differ in length or are not finite, or the rows are too few to tell from chance.
    pub fn of(
        states: &Series,
        input: &[f64],
        options: &CapacityOptions,
        engine: &Engine,
    ) -> Result<Self> {
        resdag_core::Error::check_size("inputs, one for each row", states.len(), input.len())?;
        resdag_core::Error::check_finite("the input", input)?;
        if !(1..=HIGHEST_DEGREE).contains(&options.degree) {
            return Err(Error::invalid(
                "degree",
                options.degree,
                format!("use 1 to {HIGHEST_DEGREE}"),
            ));
        }
        let skipped = options.longest_delay(states.width(), states.len());
        let needed = skipped.saturating_add(LEAST_ROWS_PER_DIRECTION * states.width().max(10));
        if states.len() < needed {
            return Err(Error::TooShort {
                series: states.label_or("the table of states"),
                rows: states.len(),
                needed,
                purpose: "telling capacities from chance".into(),
            });
        }
        let (directions, kernel_rank) = directions_of(&states.slice(skipped..), engine)?;
        let meter = Meter {
            directions,
            polynomials: polynomials(input, options.degree),
            skipped,
            engine,
        };
        let memory = meter.measure(&Vec::from_iter((0..=skipped).map(|delay| vec![delay])))?;
        let first_remembered = memory.iter().position(|&own| own > 0.0).unwrap_or(0);
        let mut by_degree = vec![memory.iter().sum()];
        let mut cut_short = Vec::from_iter((memory[skipped] > 0.0).then_some(1));
        for degree in 2..=options.degree {
            let (sum, is_whole) = meter.sum_of_degree(degree, first_remembered)?;
            by_degree.push(sum);
            cut_short.extend((!is_whole).then_some(degree));
        }
        Ok(Self {
            memory,
            total: by_degree.iter().sum(),
            by_degree,
            rank: meter.directions.ncols(),
            threshold: meter.threshold(),
            cut_short,
            kernel_rank,
            generalisation_rank: None,
        })
    }
}

impl Reservoir {
    /// The outputs for a signal on the first scaled input, with the others at zero.
    fn response_to(&self, signal: &[f64]) -> Result<Series> {
        let cell = self.dynamic_cell()?;
        let width = cell.output_width();
        let bytes = 40.0 * signal.len() as f64 * (width + cell.input_width()) as f64;
        self.engine()
            .check_memory("the states for the capacities", bytes)?;
        let entry = |input, row: usize| if input == 0 { signal[row] } else { 0.0 };
        let inputs = DMatrix::from_fn(cell.input_width(), signal.len(), entry);
        Series::new(
            Runner::new(cell, 1).run(inputs.as_view())?.data.into(),
            width,
        )
    }

    fn generalisation_rank(&self, states: usize) -> Result<usize> {
        const OWN_ROWS: usize = 100;
        let shared = Stream::new(0, "shared rows", 0).weights(Capacities::SHARED_ROWS);
        let mut stream = Stream::new(0, "own rows", 0);
        let length = OWN_ROWS + shared.len();
        let last_states = |signal: Vec<f32>, _: &Engine| {
            let signal = Vec::from_iter(signal.into_iter().map(f64::from));
            Ok(self.response_to(&signal)?.slice(length - 1..).into_values())
        };
        let signals =
            (0..2 * states + 2).map(|_| [stream.weights(OWN_ROWS), shared.clone()].concat());
        let rows = self.engine().map(signals.collect(), last_states);
        state_rank(
            &Series::new(
                rows.into_iter().collect::<Result<Vec<_>>>()?.concat(),
                states,
            )?,
            self.engine(),
        )
    }

    /// The [`Capacities`] of the reservoir, with its first scaled input drawn from U(−1, 1) and the
    /// others at zero.
    ///
    /// # Errors
    /// As [`Capacities::of`], or if the run overflows or would not fit in memory.
    pub fn capacities(&self, options: &CapacityOptions) -> Result<Capacities> {
        let states = self.dynamic_cell()?.output_width();
        let usual_rows = (100 * states)
            .clamp(10_000, 50_000)
            .max(2 * LEAST_ROWS_PER_DIRECTION * states);
        let rows = options.rows.unwrap_or(usual_rows);
        self.engine().check_memory(
            format_args!("{rows} rows"),
            40.0 * rows as f64 * states as f64,
        )?;
        let signal = Stream::new(0, "capacity", 0).weights(rows);
        let signal = Vec::from_iter(signal.into_iter().map(f64::from));
        let response = self.response_to(&signal)?;
        resdag_core::Error::check_finite("", response.values()).map_err(Error::from_run)?;
        Ok(Capacities {
            generalisation_rank: Some(self.generalisation_rank(states)?),
            ..Capacities::of(&response, &signal, options, self.engine())?
        })
    }
}
