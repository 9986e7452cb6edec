//! The nodes of a graph, without their weights.

use resdag_core::bank::BankSpec;
use resdag_core::cell::{CellSpec, EsnWeights, InputWidths, PartialWeights};
use resdag_core::nalgebra::DMatrix;
use resdag_core::{Allowed, Cell, Parameter, Parameters};

use super::{Combine, Direct, EnsembleFeedback, Field, ReadoutPlan, Transform};
use crate::base::{BatchFn, Code, Error, Result, RowFn, TopologyFn};
use crate::data::Scaling;

/// The name of the graph's input that holds the columns to forecast.
pub(crate) const FEEDBACK: &str = "feedback";
/// The name of the graph's input that holds the columns known in advance. It may have none.
pub(crate) const DRIVER: &str = "driver";

/// The name of a bank's node, which is the first of its graph and reads both inputs.
pub(crate) const BANK: &str = "bank";

pub(crate) const EQUATION_STEP: Parameter = Parameter::new(
    "equation_step",
    0.0,
    Allowed::NonNegative,
    "makes the equations rates of change, with this time between rows; with 0 they give the next row",
);

/// A node that is yet to get its weights.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct NodePlan {
    pub spec: NodeSpec,
    /// The width of the node's inputs together. Wiring settles it.
    pub input_width: usize,
    /// Where the weights come from, if the node is a cell of the catalogue or a bank.
    pub weights: Option<WeightPlan>,
}

impl NodePlan {
    pub(crate) fn new(name: &str, inputs: &[impl AsRef<str>], kind: NodeKind) -> Self {
        Self {
            spec: NodeSpec::new(name, inputs, kind),
            input_width: 0,
            weights: None,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct WeightPlan {
    pub seed: u64,
    pub source: WeightSource,
    pub plasticity: Option<PlasticityPlan>,
    /// If the node reads taps, their number. Its input weights are then drawn for their
    /// differences.
    pub embedding: Option<usize>,
    /// A factor on the weights of each input.
    pub column_scaling: Option<Vec<f64>>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum WeightSource {
    /// All weights are drawn from the seed.
    Drawn,
    /// The user's code draws an ESN's recurrent matrix, and the rest are drawn as usual.
    CustomTopology(Code<TopologyFn>),
    /// The user has given all of an ESN's weights.
    Supplied(EsnWeights),
    /// The user has given some of an ESN's weights, and the rest are drawn.
    Partial(PartialWeights),
}

/// Intrinsic plasticity, which adapts an ESN's weights to the training data.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct PlasticityPlan {
    pub passes: usize,
    pub parameters: Parameters,
}

/// What a node computes, and from what.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct NodeSpec {
    pub name: String,
    /// Inputs of the graph or other nodes, whose outputs are joined in this order.
    pub inputs: Vec<String>,
    pub kind: NodeKind,
}

impl NodeSpec {
    pub(crate) fn new(name: &str, inputs: &[impl AsRef<str>], kind: NodeKind) -> Self {
        let inputs = inputs.iter().map(|input| input.as_ref().into()).collect();
        Self {
            name: name.into(),
            inputs,
            kind,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum NodeKind {
    /// A reservoir, whose first input is its feedback and whose other inputs are its driver.
    Cell(CellSpec),
    Transform {
        transform: Transform,
        parameters: Parameters,
    },
    /// The entries of its inputs at these positions, from 0.
    Select(Vec<usize>),
    /// The sum of two inputs of one width.
    Add,
    /// The output of the node `of` in the step before.
    Delay {
        of: String,
        width: usize,
    },
    RunningMean,
    /// Cells at several dilations on all its inputs, pooled over the rows so far.
    Bank(BankSpec),
    Physics(Physics),
    Field(Box<Field>),
    Readout(ReadoutPlan),
    /// A whole direct model, whose first input is its feedback.
    Direct(Direct),
    /// Joins inputs of one width, such as the outputs of an ensemble's members.
    Combine {
        combine: Combine,
        feedback: EnsembleFeedback,
    },
    Custom(Code<dyn Cell<f64>>),
    Batch(BatchFunction),
}

/// The user's transform or cell, as a function of all the lanes at once.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct BatchFunction {
    /// Maps each row of the state and then the input to the output, which is also the next state.
    pub function: Code<BatchFn>,
    /// The width of the state. A transform has none.
    pub units: Option<usize>,
}

impl BatchFunction {
    /// The width of the output, which the function shows on one row.
    pub(crate) fn output_width(&self, input_width: usize) -> Result<usize> {
        /// Fewer functions fail here than at 0 or 1.
        const ORDINARY_VALUE: f64 = 0.5;
        const MOST_VALUES: usize = 1 << 24;
        let width = input_width.saturating_add(self.units.unwrap_or(0));
        if width > MOST_VALUES {
            let cure = format!("a function may read {MOST_VALUES}");
            return Err(Error::invalid(
                "the width of its state and input",
                width,
                cure,
            ));
        }
        let output = (self.function)(DMatrix::from_element(1, width, ORDINARY_VALUE).as_view());
        resdag_core::Error::check_size("rows that the function gives for one", 1, output.nrows())?;
        let wanted = self.units.unwrap_or(output.ncols());
        resdag_core::Error::check_size("units in the function's result", wanted, output.ncols())?;
        Ok(wanted)
    }
}

/// The user's approximate model, as a map from the scaled inputs to an estimate of the next scaled
/// feedback.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Physics {
    pub law: Law,
    /// The time between rows if the law gives rates of change, or 0 if it gives the next row.
    pub time_step: f64,
    /// The names of the feedback columns and the drivers.
    pub names: Vec<String>,
    /// The scaling of each of those columns. It is empty in a plan, which has not seen the data.
    pub scaler: Vec<Scaling>,
    /// The number of feedback columns.
    pub outputs: usize,
}

/// A law of the system, in the data's own units.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Law {
    /// One formula for each feedback column.
    Equations(Vec<String>),
    Function(Code<RowFn>),
    Batch(Code<BatchFn>),
}

impl NodeKind {
    /// What a user would call this kind.
    pub(crate) fn name(&self) -> String {
        match self {
            Self::Cell(spec) => spec.kind.to_string(),
            Self::Transform { transform, .. } => transform.to_string(),
            Self::Combine { combine, .. } => combine.to_string(),
            Self::Select(_) => "select".into(),
            Self::Add => "add".into(),
            Self::Delay { .. } => "delay".into(),
            Self::RunningMean => "running-mean".into(),
            Self::Bank(_) => BANK.into(),
            Self::Physics(_) => "physics".into(),
            Self::Field(_) => "field".into(),
            Self::Readout(_) => "readout".into(),
            Self::Direct(_) => Direct::NAME.into(),
            Self::Custom(_) | Self::Batch(_) => "custom".into(),
        }
    }

    pub(crate) fn as_cell(&self) -> Option<&CellSpec> {
        match self {
            Self::Cell(spec) => Some(spec),
            _ => None,
        }
    }

    pub(crate) fn as_readout(&self) -> Option<&ReadoutPlan> {
        match self {
            Self::Readout(plan) => Some(plan),
            _ => None,
        }
    }

    /// The name of the node whose output this one delays.
    pub(crate) fn delayed(&self) -> Option<&String> {
        match self {
            Self::Delay { of, .. } => Some(of),
            _ => None,
        }
    }

    pub(crate) fn is_readout(&self) -> bool {
        self.as_readout().is_some()
    }

    pub(crate) fn is_reservoir(&self) -> bool {
        match self {
            Self::Cell(_) | Self::Bank(_) => true,
            Self::Custom(cell) => cell.state_width() > 0,
            Self::Batch(function) => function.units.is_some(),
            _ => false,
        }
    }

    /// How a reservoir divides inputs of these widths between its feedback and its driver.
    pub(crate) fn reservoir_inputs(widths: &[usize]) -> InputWidths {
        InputWidths {
            feedback: widths.first().copied().unwrap_or(0),
            driver: widths.iter().skip(1).sum(),
        }
    }

    /// The width of the output, where that does not depend on the inputs.
    pub(super) fn fixed_width(&self) -> Option<usize> {
        match self {
            Self::Cell(spec) => spec.output_width(0).ok().filter(|&width| width > 0),
            Self::Select(entries) => Some(entries.len()),
            Self::Physics(physics) => Some(physics.outputs),
            Self::Readout(plan) => Some(plan.columns.len()),
            Self::Custom(cell) => Some(cell.output_width()),
            Self::Batch(function) => function.units,
            _ => None,
        }
    }

    /// The width of the output for inputs of these widths, found without drawing any weights.
    pub(super) fn output_width(&self, widths: &[usize]) -> Result<usize> {
        let joined = joined_width(widths);
        Ok(match self {
            Self::Cell(spec) => spec.output_width(joined)?,
            Self::Bank(spec) => spec.output_width(joined)?,
            Self::Transform { transform, .. } => transform.output_width(joined),
            Self::Batch(function) => function.output_width(joined)?,
            Self::Add | Self::Combine { .. } | Self::Direct(_) => {
                widths.first().copied().unwrap_or(0)
            }
            Self::Delay { width, .. } => *width,
            _ => self.fixed_width().unwrap_or(joined),
        })
    }
}

/// The sum of widths that nothing has yet checked against the memory, and which may therefore be
/// absurd.
pub(super) fn joined_width(widths: &[usize]) -> usize {
    widths
        .iter()
        .fold(0, |sum, width| width.saturating_add(sum))
}
