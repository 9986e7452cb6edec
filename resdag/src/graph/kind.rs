//! The kinds of node: how each gets its weights, and becomes a cell with them.

use std::sync::Arc;

use resdag_core::cell::{
    CellSpec, EsnCell, EsnSpec, EsnWeights, LinearCell, NgrcCell, NgrcSpec, SinglePrecision,
};
use resdag_core::nalgebra::DVector;
use resdag_core::readout::Readout;
use resdag_core::{Arrays, Cell, Engine, Error, Parameters, Warning, Weights};
use serde::{Deserialize, Serialize};

use super::combine::Combiner;
use super::memory::{Delay, RunningMean};
use super::{Physics, Transform, stateless};
use crate::field::Field;
use crate::{Code, Combine, EnsembleFeedback, Precision, Result};

const WEIGHT: &str = "readout_weight";
const INTERCEPT: &str = "readout_intercept";

/// A reservoir's first input is its feedback, and the others are its driver.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub(crate) enum NodeKind {
    Esn(EsnSpec),
    Ngrc(NgrcSpec),
    Cell(CellSpec),
    /// [`Transform::Nlat1`], as format version 1 calls it.
    SquareEven,
    Transform {
        transform: Transform,
        parameters: Parameters,
    },
    /// These entries, from 0.
    Select(Vec<usize>),
    /// The sum of two inputs of one width.
    Add,
    /// The output of any node in the step before.
    Delay {
        of: String,
        width: usize,
    },
    RunningMean,
    Physics(Physics),
    Field(Box<Field>),
    Readout,
    /// Joins inputs of one width, such as the outputs of an ensemble's members.
    Combine {
        combine: Combine,
        feedback: EnsembleFeedback,
    },
    #[serde(skip)]
    Custom(Code<dyn Cell<f64>>),
}

fn feedback_and_driver(widths: &[usize]) -> [usize; 2] {
    widths
        .split_first()
        .map_or([0, 0], |(&first, rest)| [first, rest.iter().sum()])
}

pub(crate) fn readout_arrays(readout: &Readout) -> Result<Arrays> {
    let (features, outputs) = readout.coefficients.shape();
    let weight = Weights::dense(outputs, features, readout.coefficients.as_slice().to_vec())?;
    Ok(Arrays::default()
        .with(WEIGHT, weight)
        .with(INTERCEPT, readout.intercept.as_slice().to_vec()))
}

pub(crate) fn readout_of(arrays: &Arrays) -> Result<Readout> {
    let intercept = DVector::from_column_slice(arrays.vector(INTERCEPT)?);
    Ok(Readout {
        coefficients: arrays.matrix(WEIGHT)?.to_matrix().transpose(),
        intercept,
    })
}

impl NodeKind {
    /// What a user would call it.
    pub(crate) fn name(&self) -> String {
        match self {
            Self::Cell(spec) => return spec.kind.to_string(),
            Self::Transform { transform, .. } => return transform.to_string(),
            Self::Combine { combine, .. } => return combine.to_string(),
            Self::Esn(_) => "esn",
            Self::Ngrc(_) => "ngrc",
            Self::SquareEven => "nlat1",
            Self::Select(_) => "select",
            Self::Add => "add",
            Self::Delay { .. } => "delay",
            Self::RunningMean => "running-mean",
            Self::Physics(_) => "physics",
            Self::Field(_) => "field",
            Self::Readout => "readout",
            Self::Custom(_) => "custom",
        }
        .into()
    }

    pub(crate) fn is_reservoir(&self) -> bool {
        matches!(self, Self::Esn(_) | Self::Ngrc(_) | Self::Cell(_))
            || matches!(self, Self::Custom(cell) if cell.state_width() > 0)
    }

    /// Whether it holds the user's code, which no file can.
    pub(crate) fn has_code(&self) -> bool {
        matches!(
            self,
            Self::Custom(_)
                | Self::Physics(Physics {
                    function: Some(_),
                    ..
                })
        )
    }

    /// The width of its output where that does not depend on its inputs. A readout's is not known here.
    pub(crate) fn fixed_width(&self) -> Option<usize> {
        match self {
            Self::Esn(spec) => Some(spec.units),
            Self::Cell(spec) => spec.output_width(0).ok().filter(|&width| width > 0),
            Self::Select(entries) => Some(entries.len()),
            Self::Delay { width, .. } => Some(*width),
            Self::Physics(physics) => Some(physics.outputs),
            Self::Custom(cell) => Some(cell.output_width()),
            _ => None,
        }
    }

    /// The width of its output, found without drawing any weights.
    pub(crate) fn output_width(&self, widths: &[usize]) -> Result<usize> {
        let width = widths
            .iter()
            .fold(0, |sum, width| width.saturating_add(sum));
        Ok(match self {
            Self::Ngrc(spec) => spec.width(width)?,
            Self::Cell(spec) => spec.output_width(width)?,
            Self::Transform {
                transform,
                parameters,
            } => transform.cell(width, parameters)?.output_width(),
            Self::Add | Self::Combine { .. } => widths.first().copied().unwrap_or(0),
            _ => self.fixed_width().unwrap_or(width),
        })
    }

    /// The random weights of the reservoir at `index`. A readout's, of this many `outputs`, start at zero.
    pub(crate) fn draw(
        &self,
        widths: &[usize],
        outputs: usize,
        [seed, index]: [u64; 2],
        engine: &Engine,
    ) -> Result<(Arrays, Option<Warning>)> {
        let [feedback, driver] = feedback_and_driver(widths);
        Ok(match self {
            Self::Esn(spec) => spec
                .draw(feedback, driver, seed, index, engine)
                .map(|(weights, warning)| (weights.into(), warning))?,
            Self::Cell(spec) => spec.draw([feedback, driver], seed, index, engine)?,
            Self::Ngrc(spec) => (Arrays::default(), spec.warning(feedback + driver)),
            Self::Readout => {
                let weight = Weights::from_triplets(outputs, feedback + driver, [])?;
                (
                    Arrays::default()
                        .with(WEIGHT, weight)
                        .with(INTERCEPT, vec![0.0; outputs]),
                    None,
                )
            }
            _ => (Arrays::default(), None),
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
        let (width, is_single) = (widths.iter().sum(), precision == Precision::F32);
        let of_one_width = || {
            Error::check_positive("the number of inputs", widths.len())?;
            widths.iter().try_for_each(|&width| {
                Error::check_size("width of an input, like the first", widths[0], width)
            })
        };
        let cell: Arc<dyn Cell<f64>> = match self {
            Self::Esn(spec) => {
                let weights =
                    EsnWeights::from_arrays(arrays, spec.units, feedback_and_driver(widths))?;
                match is_single {
                    false => Arc::new(EsnCell::new(
                        &weights,
                        spec.activation,
                        &spec.leak_rate,
                        engine,
                    )?),
                    true => Arc::new(SinglePrecision(EsnCell::new(
                        &weights,
                        spec.activation,
                        &spec.leak_rate,
                        engine,
                    )?)),
                }
            }
            Self::Ngrc(spec) if is_single => {
                Arc::new(SinglePrecision(NgrcCell::new(*spec, width, engine)?))
            }
            Self::Ngrc(spec) => Arc::new(NgrcCell::new(*spec, width, engine)?),
            Self::Cell(spec) => {
                spec.build(arrays, feedback_and_driver(widths), is_single, engine)?
            }
            Self::SquareEven => Transform::Nlat1.cell(width, &Parameters::default())?,
            Self::Transform {
                transform,
                parameters,
            } => transform.cell(width, parameters)?,
            Self::Select(entries) => match entries.iter().find(|&&entry| entry >= width) {
                Some(entry) => {
                    return Err(Error::invalid(
                        "an entry",
                        entry.saturating_add(1),
                        format!("its inputs have {width}"),
                    )
                    .into());
                }
                None => Arc::new(stateless::select(width, entries.clone())),
            },
            Self::Add => of_one_width().map(|()| Arc::new(stateless::add(widths[0])))?,
            Self::Combine { combine, .. } => of_one_width().map(|()| {
                Arc::new(Combiner {
                    width: widths[0],
                    members: widths.len(),
                    combine: *combine,
                })
            })?,
            Self::Delay { width, .. } => Arc::new(Delay(*width)),
            Self::RunningMean => Arc::new(RunningMean(width)),
            Self::Physics(physics) => Arc::new(physics.cell()?),
            Self::Field(field) => Arc::new(field.cell(arrays, width, precision, engine)?),
            Self::Custom(cell) => cell.0.clone(),
            Self::Readout => {
                let weight = arrays.matrix(WEIGHT)?;
                Error::check_size("columns of readout_weight", width, weight.columns())?;
                engine.check_memory(
                    "a readout",
                    8.0 * width as f64 * weight.rows().max(8) as f64,
                )?;
                Arc::new(LinearCell::new(weight, arrays.vector(INTERCEPT)?, engine)?)
            }
        };
        Error::check_size("the width of its inputs", cell.input_width(), width)?;
        Error::check_positive("the width of its output", cell.output_width())?;
        // A batch needs each value in several buffers and lanes.
        let values = cell.output_width() as f64 + cell.state_width() as f64;
        engine.check_memory(
            format_args!("{values} values of output and state"),
            256.0 * values,
        )?;
        Ok(cell)
    }
}
