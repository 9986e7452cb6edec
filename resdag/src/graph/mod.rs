//! A model's computation: nodes over two named inputs, run by one executor.

mod combine;
mod diagram;
mod ensemble;
mod executor;
mod kind;
mod memory;
mod physics;
mod stateless;
mod transform;

use std::sync::Arc;

use resdag_core::{Arrays, Cell, Engine};
use serde::{Deserialize, Serialize};

pub use diagram::Diagram;
use executor::{Executor, Source};
pub(crate) use kind::{NodeKind, readout_arrays, readout_of};
pub(crate) use physics::{EQUATION_STEP, Physics};
pub(crate) use stateless::Function;
pub use transform::Transform;

use crate::field::Field;
use crate::{Error, Precision, Result};

/// The input that holds the columns to forecast.
pub(crate) const FEEDBACK: &str = "feedback";
/// The input that holds the columns known in advance. It may have none.
pub(crate) const DRIVER: &str = "driver";
/// The arrays in which a readout keeps what it needs to learn more: by ridge regression, or recursive least squares.
pub(crate) const ACCUMULATOR: &str = "accumulator";
pub(crate) const COVARIANCE: &str = "covariance";

/// A node without its weights.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct NodeSpec {
    pub name: String,
    /// Inputs of the graph or earlier nodes, whose outputs are joined in this order.
    pub inputs: Vec<String>,
    pub kind: NodeKind,
    /// The model's outputs that a readout is fitted to, from 0. Empty for all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub columns: Vec<usize>,
}

impl NodeSpec {
    pub(crate) fn new(name: &str, inputs: Vec<String>, kind: NodeKind) -> Self {
        Self {
            name: name.into(),
            inputs,
            kind,
            columns: Vec::new(),
        }
    }

    /// A readout's columns, where the model has this many outputs.
    pub(crate) fn columns_among(&self, outputs: usize) -> impl Iterator<Item = usize> + use<> {
        self.columns
            .clone()
            .into_iter()
            .chain(0..if self.columns.is_empty() { outputs } else { 0 })
    }
}

#[derive(Clone)]
pub(crate) struct Node {
    pub spec: NodeSpec,
    pub arrays: Arrays,
    sources: Vec<Source>,
    cell: Arc<dyn Cell<f64>>,
}

/// Nodes in an order in which they can run. Cloning shares their weights.
#[derive(Clone)]
pub(crate) struct Graph {
    /// Of the feedback and the driver.
    input_widths: [usize; 2],
    /// The inputs after those, which only a [`taught`](Self::taught) graph has.
    teacher_width: usize,
    precision: Precision,
    nodes: Vec<Node>,
    engine: Engine,
}

impl Graph {
    pub(crate) fn new(input_widths: [usize; 2], precision: Precision, engine: &Engine) -> Self {
        Self {
            input_widths,
            teacher_width: 0,
            precision,
            nodes: Vec::new(),
            engine: engine.clone(),
        }
    }

    pub(crate) fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    pub(crate) fn engine(&self) -> &Engine {
        &self.engine
    }

    pub(crate) fn precision(&self) -> Precision {
        self.precision
    }

    /// The widths of the named inputs or nodes.
    pub(crate) fn widths(&self, names: &[String]) -> Result<Vec<usize>> {
        Ok(self
            .sources(names)?
            .iter()
            .map(|source| source.width(&self.nodes))
            .collect())
    }

    /// Appends a node with the given weights.
    pub(crate) fn push(&mut self, spec: NodeSpec, arrays: Arrays) -> Result<()> {
        if self.source(&spec.name).is_ok() {
            return Err(Error::invalid(
                "a node's name",
                format_args!("{:?} again", spec.name),
                "use each name once",
            ));
        }
        let cell = spec.kind.assemble(
            &arrays,
            &self.widths(&spec.inputs)?,
            self.precision,
            &self.engine,
        )?;
        self.nodes.push(Node {
            sources: self.sources(&spec.inputs)?,
            spec,
            arrays,
            cell,
        });
        Ok(())
    }

    /// Where a node's state starts in that of the graph's cells.
    pub(crate) fn state_before(&self, name: &str) -> usize {
        self.nodes
            .iter()
            .take_while(|node| node.spec.name != name)
            .map(|node| node.cell.state_width())
            .sum()
    }

    /// The same cells, with their work shared out by another engine of the same backend.
    pub(crate) fn running_on(self, engine: &Engine) -> Self {
        Self {
            engine: engine.clone(),
            ..self
        }
    }

    /// The field and its arrays, if the graph starts with one on its feedback.
    pub(crate) fn field(&self) -> Option<(&Field, &Arrays)> {
        let first = self
            .nodes
            .first()
            .filter(|first| first.spec.inputs == [FEEDBACK])?;
        if let NodeKind::Field(field) = &first.spec.kind {
            Some((field, &first.arrays))
        } else {
            None
        }
    }

    /// The positions of the readouts.
    pub(crate) fn readouts(&self) -> Vec<usize> {
        (0..self.nodes.len())
            .filter(|&index| self.nodes[index].spec.kind == NodeKind::Readout)
            .collect()
    }

    /// Whether the readout at `index` gives the change to the next row.
    pub(crate) fn learns_increments(&self, index: usize) -> bool {
        self.nodes.iter().any(|node| {
            node.spec.kind == NodeKind::Add
                && node.spec.inputs.first() == Some(&self.nodes[index].spec.name)
        })
    }

    /// Whether any of the named nodes, or any that they read within one step, is of a wanted kind.
    pub(crate) fn follows(&self, names: &[String], is_wanted: impl Fn(&NodeKind) -> bool) -> bool {
        let mut read = std::collections::HashSet::<&String>::from_iter(names);
        self.nodes.iter().rev().any(|node| {
            let is_read = read.contains(&node.spec.name);
            read.extend(node.spec.inputs.iter().filter(|_| is_read));
            is_read && is_wanted(&node.spec.kind)
        })
    }

    /// The graph with other weights for one node.
    pub(crate) fn with_arrays(&self, index: usize, arrays: Arrays) -> Result<Self> {
        let (mut graph, spec) = (self.clone(), &self.nodes[index].spec);
        graph.nodes[index].cell = spec.kind.assemble(
            &arrays,
            &self.widths(&spec.inputs)?,
            self.precision,
            &self.engine,
        )?;
        graph.nodes[index].arrays = arrays;
        Ok(graph)
    }

    /// Lets a cell of the same widths stand in for a node's.
    pub(crate) fn replace_cell(&mut self, index: usize, cell: Arc<dyn Cell<f64>>) {
        self.nodes[index].cell = cell;
    }

    /// The graph for fitting, in which a readout's delayed output is replaced by the truth of the step before. That
    /// comes as `outputs` further inputs. `None` if no readout is delayed.
    pub(crate) fn taught(&self, outputs: usize) -> Option<Self> {
        let (mut graph, first) = (self.clone(), self.input_widths[0] + self.input_widths[1]);
        graph.teacher_width = outputs;
        let mut is_taught = false;
        for node in &mut graph.nodes {
            let NodeKind::Delay { of, .. } = &node.spec.kind else {
                continue;
            };
            let is_delayed = |readout: &&Node| {
                of.strip_suffix(".next").unwrap_or(of) == readout.spec.name
                    && readout.spec.kind == NodeKind::Readout
            };
            let Some(readout) = self.nodes.iter().find(is_delayed) else {
                continue;
            };
            let columns = Vec::from_iter(readout.spec.columns_among(outputs));
            (node.cell, node.spec.kind) = (
                Arc::new(stateless::select(outputs, columns.clone())),
                NodeKind::Select(columns),
            );
            (node.sources, is_taught) = (vec![Source::Input(first..first + outputs)], true);
        }
        is_taught.then_some(graph)
    }

    /// The same graph on another engine.
    pub(crate) fn on(&self, engine: &Engine) -> Result<Self> {
        let mut graph = Self::new(self.input_widths, self.precision, engine);
        self.nodes
            .iter()
            .try_for_each(|node| graph.push(node.spec.clone(), node.arrays.clone()))?;
        Ok(graph)
    }

    /// The graph as one cell, from `[feedback, driver]` to the joined outputs of the named nodes.
    pub(crate) fn cell_for(&self, outputs: &[String]) -> Result<Arc<dyn Cell<f64>>> {
        Ok(Arc::new(Executor::new(
            self.input_widths[0] + self.input_widths[1] + self.teacher_width,
            &self.nodes,
            &self.sources(outputs)?,
        )?))
    }

    /// The graph as one cell whose output is the last node's.
    pub(crate) fn cell(&self) -> Result<Arc<dyn Cell<f64>>> {
        self.cell_for(&Vec::from_iter(
            self.nodes.last().map(|node| node.spec.name.clone()),
        ))
    }

    fn sources(&self, names: &[String]) -> Result<Vec<Source>> {
        names.iter().map(|name| self.source(name)).collect()
    }

    fn source(&self, name: &str) -> Result<Source> {
        let [feedback, driver] = self.input_widths;
        match name {
            FEEDBACK => Ok(Source::Input(0..feedback)),
            DRIVER => Ok(Source::Input(feedback..feedback + driver)),
            _ => self
                .nodes
                .iter()
                .position(|node| node.spec.name == name)
                .map(Source::Node)
                .ok_or_else(|| {
                    Error::invalid(
                        "a node's input",
                        format_args!("{name:?}"),
                        "name feedback, driver or an earlier node",
                    )
                }),
        }
    }
}
