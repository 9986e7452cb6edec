//! The kinds of node: how each gets its weights, and becomes a cell with them.

use std::sync::Arc;

use resdag_core::cell::{EsnCell, EsnSpec, EsnWeights, LinearCell, NgrcCell, NgrcSpec, SinglePrecision};
use resdag_core::readout::Readout;
use resdag_core::{Cell, Engine, Error, Warning, Weights};
use serde::{Deserialize, Serialize};

use super::transforms::{Add, Joined, SquareEven};
use super::{Array, Arrays};
use crate::{Combine, EnsembleFeedback, Precision, Result};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum NodeKind {
    /// Its first input is the feedback, and the others are the driver.
    Esn(EsnSpec),
    Ngrc(NgrcSpec),
    /// Squares entries 0, 2, 4 and so on.
    SquareEven,
    /// The sum of two inputs of one width.
    Add,
    Readout,
    /// Joins inputs of one width: the outputs of an ensemble's members.
    Combine {
        combine: Combine,
        feedback: EnsembleFeedback,
    },
}

fn feedback_and_driver(widths: &[usize]) -> (usize, usize) {
    widths.split_first().map_or((0, 0), |(&first, rest)| (first, rest.iter().sum()))
}

pub(crate) fn esn_arrays(EsnWeights { recurrent, feedback, driver, bias }: EsnWeights) -> Arrays {
    let arrays = Arrays::default()
        .with("weight_hh", Array::Matrix(recurrent))
        .with("weight_feedback", Array::Matrix(feedback))
        .with("bias_h", Array::Vector(bias));
    driver.into_iter().fold(arrays, |arrays, driver| arrays.with("weight_input", Array::Matrix(driver)))
}

pub(crate) fn readout_arrays(readout: &Readout) -> Result<Arrays> {
    let (features, outputs) = readout.coefficients.shape();
    let weight = Weights::dense(outputs, features, readout.coefficients.as_slice().to_vec())?;
    Ok(Arrays::default()
        .with("readout_weight", Array::Matrix(Arc::new(weight)))
        .with("readout_intercept", Array::Vector(readout.intercept.as_slice().to_vec())))
}

impl NodeKind {
    /// `outputs` is the width of the model's output.
    pub(super) fn output_width(&self, input_width: usize, outputs: usize) -> Result<usize> {
        Ok(match self {
            Self::Esn(spec) => spec.units,
            Self::Ngrc(spec) => spec.width(input_width)?,
            Self::SquareEven => input_width,
            Self::Add => input_width / 2,
            Self::Readout | Self::Combine { .. } => outputs,
        })
    }

    /// The random weights of the node at `index`. A readout's are fitted instead.
    pub(crate) fn draw(
        &self,
        widths: &[usize],
        seed: u64,
        index: usize,
        engine: &Engine,
    ) -> Result<(Arrays, Option<Warning>)> {
        Ok(match self {
            Self::Esn(spec) => {
                let (feedback, driver) = feedback_and_driver(widths);
                let (weights, warning) = spec.draw(feedback, driver, seed, index as u64, engine)?;
                (esn_arrays(weights), warning)
            }
            Self::Ngrc(spec) => (Arrays::default(), spec.warning(widths.iter().sum())),
            Self::SquareEven | Self::Add | Self::Readout | Self::Combine { .. } => (Arrays::default(), None),
        })
    }

    /// Checks the arrays against the widths of the inputs, for they may come from a file or from the user.
    pub(super) fn assemble(
        &self,
        arrays: &Arrays,
        widths: &[usize],
        precision: Precision,
        engine: &Engine,
    ) -> Result<Arc<dyn Cell<f64>>> {
        let width = widths.iter().sum();
        Ok(match self {
            Self::Esn(spec) => {
                let weights = EsnWeights {
                    recurrent: arrays.matrix("weight_hh")?.clone(),
                    feedback: arrays.matrix("weight_feedback")?.clone(),
                    driver: arrays.matrix("weight_input").ok().cloned(),
                    bias: arrays.vector("bias_h")?.to_vec(),
                };
                let (feedback, driver) = feedback_and_driver(widths);
                let driver_columns = weights.driver.as_ref().map_or(0, |driver| driver.columns());
                Error::check_size("rows of weight_hh", spec.units, weights.units())?;
                let what = "columns of weight_feedback, one for each input that is not a driver";
                Error::check_size(what, feedback, weights.feedback.columns())?;
                Error::check_size("columns of weight_input, one for each driver", driver, driver_columns)?;
                match precision {
                    Precision::F64 => Arc::new(EsnCell::new(&weights, spec.activation, &spec.leak_rate, engine)?),
                    Precision::F32 => {
                        Arc::new(SinglePrecision(EsnCell::new(&weights, spec.activation, &spec.leak_rate, engine)?))
                    }
                }
            }
            Self::Ngrc(spec) => match precision {
                Precision::F64 => Arc::new(NgrcCell::new(*spec, width, engine)?),
                Precision::F32 => Arc::new(SinglePrecision(NgrcCell::new(*spec, width, engine)?)),
            },
            Self::SquareEven => Arc::new(SquareEven { width }),
            Self::Add => {
                Error::check_size("inputs of a sum", 2, widths.len())?;
                Error::check_size("width of a sum's second input", widths[0], widths[1])?;
                Arc::new(Add { width: widths[0] })
            }
            Self::Combine { combine, .. } => {
                Error::check_positive("the number of members", widths.len())?;
                widths
                    .iter()
                    .try_for_each(|&width| Error::check_size("width of a member's output", widths[0], width))?;
                Arc::new(Joined { width: widths[0], members: widths.len(), combine: *combine })
            }
            Self::Readout => {
                let weight = arrays.matrix("readout_weight")?;
                Error::check_size("columns of readout_weight", width, weight.columns())?;
                Arc::new(LinearCell::new(weight, arrays.vector("readout_intercept")?, engine)?)
            }
        })
    }
}
