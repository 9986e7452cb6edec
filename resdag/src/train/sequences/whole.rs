//! All the training sequences, in a form that can be solved and tested under any penalty.
//!
//! While they are fewer than the features, they are held and solved in the dual form. Beyond that
//! they are streamed into an accumulator, so memory stops growing.

use resdag_core::nalgebra::DMatrix;
use resdag_core::readout::{Accumulator, Readout, RowProducts, Solver};

use super::sample;
use super::source::{Held, Source};
use crate::base::Result;
use crate::plan::Trainer;
use crate::train::pipeline::{self, Solution};

/// The most sequences that a readout is tested on.
const MOST_TESTED: usize = 1_000;
/// Of streamed sequences, at most one in this many is kept back for the test.
const TESTED_SPACING: usize = 5;

pub(super) enum Whole {
    Dual {
        all: Held,
        products: RowProducts,
        /// The rows that are each tested on a readout of all the others.
        left_out: Vec<usize>,
    },
    Streamed {
        others: Accumulator,
        kept_back: Held,
    },
}

/// A readout, and how it does on sequences that it was not fitted to.
pub(super) struct Test {
    pub alpha: f64,
    readout: Readout,
    pub sequences: Vec<usize>,
    /// The scaled outputs for each of those sequences.
    pub outputs: DMatrix<f64>,
}

impl Test {
    /// The root-mean-square error of the outputs.
    pub(super) fn error(&self, source: &Source<'_>) -> f64 {
        let misses = source.targets_of(&self.sequences) - &self.outputs;
        misses.norm() / (misses.len() as f64).sqrt()
    }
}

impl Whole {
    /// `sample` is used again if it is all of the sequences.
    pub(super) fn new(source: &Source<'_>, sample: Option<Held>, alpha: f64) -> Result<Self> {
        let sample = sample.filter(|held| held.sequences.len() == source.count);
        if sample.is_none() && source.count > source.gains.len() {
            return Self::streamed(source, Solver::for_alpha(alpha));
        }
        let mut all = match sample {
            Some(all) => all,
            None => source.hold(0..source.count)?,
        };
        let products = match all.products.take() {
            Some(products) => products,
            None => source.products_of(&all)?,
        };
        let tested = sample::for_testing(source.targets, MOST_TESTED, 1);
        let is_tested = |&row: &usize| tested.binary_search(&all.sequences[row]).is_ok();
        let left_out = (0..source.count).filter(is_tested).collect();
        Ok(Self::Dual {
            all,
            products,
            left_out,
        })
    }

    pub(super) fn streamed(source: &Source<'_>, solver: Solver) -> Result<Self> {
        let tested = sample::for_testing(source.targets, MOST_TESTED, TESTED_SPACING);
        let others = (0..source.count).filter(|index| tested.binary_search(index).is_err());
        Ok(Self::Streamed {
            others: source.summary_of(solver, others)?,
            kept_back: source.hold(tested)?,
        })
    }

    /// Solves and tests under one penalty, unless rounding would spoil that.
    pub(super) fn test(&self, source: &Source<'_>, alpha: f64) -> Result<Option<Test>> {
        let engine = source.engine;
        match self {
            Self::Dual {
                all,
                products,
                left_out,
            } => {
                let mut targets = source.targets_of(&all.sequences);
                let truths = targets.select_rows(left_out);
                let target_means = source.remove_means(&mut targets);
                let solution = match products.clone().solve(alpha, &targets, left_out, engine) {
                    Err(resdag_core::Error::IllConditioned { .. }) => return Ok(None),
                    solution => solution?,
                };
                let coefficients = solution.coefficients(&all.features, engine)?;
                let intercept = (target_means - &all.means * &coefficients).transpose();
                Ok(Some(Test {
                    alpha,
                    readout: Readout {
                        coefficients,
                        intercept,
                    },
                    sequences: left_out.iter().map(|&row| all.sequences[row]).collect(),
                    outputs: truths - solution.misses,
                }))
            }
            Self::Streamed { others, kept_back } => {
                let Some(readout) = others.solve_each(&[alpha], engine)?.pop().flatten() else {
                    return Ok(None);
                };
                let mut outputs = &kept_back.features * &readout.coefficients;
                let of_means =
                    &kept_back.means * &readout.coefficients + readout.intercept.transpose();
                outputs.row_iter_mut().for_each(|mut row| row += &of_means);
                Ok(Some(Test {
                    alpha,
                    readout,
                    sequences: kept_back.sequences.clone(),
                    outputs,
                }))
            }
        }
    }

    /// The readout of all the sequences, given the test of the trainer's penalty if there is one.
    pub(super) fn solve(
        self,
        source: &Source<'_>,
        trainer: Trainer,
        test: Option<&Test>,
    ) -> Result<Solution> {
        match (self, test) {
            (Self::Dual { .. }, Some(test)) => {
                Ok(Solution::unsolved(test.readout.clone(), source.count))
            }
            (Self::Dual { .. }, None) => pipeline::solve(trainer, source, None),
            (
                Self::Streamed {
                    mut others,
                    kept_back,
                },
                _,
            ) => {
                source.add_to(&mut others, kept_back.sequences)?;
                pipeline::solve(trainer, source, Some(others))
            }
        }
    }
}
