//! Resolves the nodes that the user has listed, each on its own options.

use resdag_core::cell::CellKind;
use strum::VariantNames;

use super::cell::{self, Placement};
use super::graph::{NodeDefaults, ridge_trainer, supplied_readout, take_supplied_readout};
use crate::base::{Error, Result};
use crate::data::{Column, Columns};
use crate::options::Node;
use crate::options::unread::Unread;
use crate::plan::{
    Combine, DRIVER, EQUATION_STEP, EnsembleFeedback, FEEDBACK, Law, NodeKind, NodePlan, Physics,
    ReadoutPlan, Trainer, Transform,
};

const MOST_NODES: usize = 1_000;
const DATA: [&str; 2] = [FEEDBACK, DRIVER];

pub(super) fn take(options: &mut Unread, defaults: &NodeDefaults<'_>) -> Result<Vec<NodePlan>> {
    let mut nodes = options.nodes().consume().unwrap_or_default();
    if !(1..=MOST_NODES).contains(&nodes.len()) {
        return Err(Error::invalid(
            "the number of nodes",
            nodes.len(),
            format!("use 1 to {MOST_NODES}"),
        ));
    }
    let settle =
        |node: &mut Node| settle(node, defaults).map_err(|error| error.in_node(&node.name));
    let plans = nodes.iter_mut().map(settle).collect();
    options.settled.nodes = Some(nodes);
    plans
}

/// The node's plan. The node's own options are replaced by their settled form.
fn settle(node: &mut Node, defaults: &NodeDefaults<'_>) -> Result<NodePlan> {
    let mut options = Unread::new(&node.options)?;
    let mut plan = take_node(node, &mut options, defaults)?;
    node.options = options.finish(&format!("a node of kind {}", node.kind))?;
    if plan.spec.inputs.is_empty() && plan.spec.kind.delayed().is_none() {
        if !plan.spec.kind.is_reservoir() {
            return Err(wrong_inputs(node, "name the nodes that it reads"));
        }
        plan.spec.inputs = DATA.map(String::from).into();
    }
    Ok(plan)
}

fn wrong_inputs(node: &Node, cure: &str) -> Error {
    Error::invalid("inputs", format_args!("{:?}", node.inputs), cure)
}

fn take_node(node: &Node, options: &mut Unread, defaults: &NodeDefaults<'_>) -> Result<NodePlan> {
    let columns = defaults.context.columns;
    let reading_inputs = |kind| Ok(NodePlan::new(&node.name, &node.inputs, kind));
    let reading_data = |kind, cure| {
        if node.inputs.is_empty() {
            Ok(NodePlan::new(&node.name, &DATA, kind))
        } else {
            Err(wrong_inputs(node, cure))
        }
    };
    if let Ok(kind) = node.kind.parse::<CellKind>() {
        let seed = options.seed().take().unwrap_or(defaults.seed);
        let placement = Placement {
            usage: defaults.context.usage,
            seed,
            is_layer: false,
        };
        return Ok(cell::take(options, kind, placement)?.into_node(&node.name, &node.inputs));
    }
    if let Ok(transform) = node.kind.parse::<Transform>() {
        return reading_inputs(take_transform(options, transform)?);
    }
    if let Ok(combine) = node.kind.parse::<Combine>() {
        return reading_inputs(NodeKind::Combine {
            combine,
            feedback: EnsembleFeedback::Joint,
        });
    }
    match (node.kind.as_str(), &node.custom) {
        ("running-mean", _) => reading_inputs(NodeKind::RunningMean),
        ("readout", _) => reading_inputs(NodeKind::Readout(take_readout(options, defaults)?)),
        ("select", _) => {
            let entries = options.columns().take().unwrap_or_default();
            reading_inputs(NodeKind::Select(
                entries.iter().map(entry_position).collect::<Result<_>>()?,
            ))
        }
        ("input", _) => {
            let chosen = options.columns().take().unwrap_or_default();
            let entries = positions(&chosen, &columns.input_names(), "the model's input")?;
            reading_data(
                NodeKind::Select(entries),
                "leave them out, and give columns",
            )
        }
        ("physics", _) => reading_data(
            take_physics(options, columns)?,
            "leave them out, since it reads the data",
        ),
        ("delay", _) => match &node.inputs[..] {
            [of] => Ok(NodePlan::new(
                &node.name,
                &[""; 0],
                NodeKind::Delay {
                    of: of.clone(),
                    width: 0,
                },
            )),
            _ => Err(wrong_inputs(node, "name the one node to delay")),
        },
        (_, Some(code)) => reading_inputs(code.clone()),
        ("custom", None) => Err(Error::invalid(
            "its code",
            "missing",
            "give that again, since text cannot hold it",
        )),
        (unknown, None) => {
            let catalogued = [CellKind::VARIANTS, Transform::VARIANTS, Combine::VARIANTS]
                .concat()
                .join(", ");
            let cure = format!(
                "use one of {catalogued}, input, select, delay, running-mean, physics, readout"
            );
            Err(Error::invalid("kind", format_args!("{unknown:?}"), cure))
        }
    }
}

fn entry_position(entry: &Column) -> Result<usize> {
    match entry {
        Column::Number(number @ 1..) => Ok(number - 1),
        _ => Err(Error::invalid(
            "columns",
            entry,
            "give the numbers of entries, from 1",
        )),
    }
}

/// The positions of the chosen columns among `names`, which are those of `owner`.
fn positions(chosen: &[Column], names: &[String], owner: &str) -> Result<Vec<usize>> {
    resdag_core::Error::check_positive("the number of columns", chosen.len())?;
    chosen
        .iter()
        .map(|column| column.find(names, owner))
        .collect()
}

/// The model's readout, with what this node says otherwise.
fn take_readout(options: &mut Unread, defaults: &NodeDefaults<'_>) -> Result<ReadoutPlan> {
    let columns = defaults.context.columns;
    let mut readout = defaults.readout.clone();
    if let Some(chosen) = options.columns().take() {
        readout.columns = positions(&chosen, &columns.outputs(), "the model's output")?;
    }
    if let Some(arrays) = take_supplied_readout(options, defaults.context.usage) {
        readout = supplied_readout(readout, arrays);
    } else if let Some(has_none) = options.no_intercept().take() {
        readout.has_intercept = !has_none;
    }
    if columns.is_open_loop() {
        readout.learn = options.learn().only_default();
    } else if let Some(learn) = options.learn().take() {
        readout.learn = learn;
    }
    if let Trainer::Ridge {
        keeps_accumulator, ..
    } = readout.trainer
        && let Some(penalty) = options.ridge().take()
    {
        readout.trainer = ridge_trainer(penalty, keeps_accumulator)?;
    }
    Ok(readout)
}

pub(super) fn take_transform(options: &mut Unread, transform: Transform) -> Result<NodeKind> {
    let parameters = options.take_parameters(transform.parameters())?;
    Ok(NodeKind::Transform {
        transform,
        parameters,
    })
}

pub(super) fn take_physics(options: &mut Unread, columns: &Columns) -> Result<NodeKind> {
    let law = if let Some(function) = options.batch_model().take() {
        Law::Batch(function)
    } else if let Some(equations) = options.equations().take() {
        Law::Equations(equations)
    } else {
        let function = options.physical_model().take();
        function.map_or(Law::Equations(Vec::new()), Law::Function)
    };
    Ok(NodeKind::Physics(Physics {
        law,
        time_step: options.take_parameter(EQUATION_STEP)?,
        names: columns.input_names(),
        scaler: Vec::new(),
        outputs: columns.feedback.len(),
    }))
}
