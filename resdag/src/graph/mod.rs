//! A model's computation: nodes over two named inputs, run by one executor.

mod arrays;
mod executor;
mod kind;
mod transforms;

use std::sync::Arc;

use resdag_core::{Cell, Engine};
use serde::{Deserialize, Serialize};

pub(crate) use arrays::{Array, Arrays};
use executor::{Executor, Source};
pub(crate) use kind::{NodeKind, esn_arrays, readout_arrays};

use crate::{EnsembleFeedback, Error, Precision, Result};

/// The input that holds the columns to forecast.
pub(crate) const FEEDBACK: &str = "feedback";
/// The input that holds the columns known in advance. It may have none.
pub(crate) const DRIVER: &str = "driver";

/// A node without its weights.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct NodeSpec {
    pub name: String,
    /// Inputs of the graph or earlier nodes, whose outputs are joined in this order.
    pub inputs: Vec<String>,
    pub kind: NodeKind,
}

impl NodeSpec {
    pub(crate) fn new(name: &str, inputs: &[&str], kind: NodeKind) -> Self {
        Self { name: name.into(), inputs: inputs.iter().map(|&input| input.into()).collect(), kind }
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
    precision: Precision,
    nodes: Vec<Node>,
    engine: Engine,
}

impl Graph {
    pub(crate) fn new(input_widths: [usize; 2], precision: Precision, engine: &Engine) -> Self {
        Self { input_widths, precision, nodes: Vec::new(), engine: engine.clone() }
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
        Ok(self.sources(names)?.iter().map(|source| source.width(&self.nodes)).collect())
    }

    /// Appends a node with the given weights.
    pub(crate) fn push(&mut self, spec: NodeSpec, arrays: Arrays) -> Result<()> {
        if self.source(&spec.name).is_ok() {
            return Err(Error::invalid("a node's name", format_args!("{:?} again", spec.name), "use each name once"));
        }
        let cell = spec.kind.assemble(&arrays, &self.widths(&spec.inputs)?, self.precision, &self.engine)?;
        self.nodes.push(Node { sources: self.sources(&spec.inputs)?, spec, arrays, cell });
        Ok(())
    }

    /// The same graph on another engine.
    pub(crate) fn on(&self, engine: &Engine) -> Result<Self> {
        let mut graph = Self::new(self.input_widths, self.precision, engine);
        self.nodes.iter().try_for_each(|node| graph.push(node.spec.clone(), node.arrays.clone()))?;
        Ok(graph)
    }

    /// The graph as one cell, from `[feedback, driver]` to the joined outputs of the named nodes.
    pub(crate) fn cell_for(&self, outputs: &[String]) -> Result<Arc<dyn Cell<f64>>> {
        Ok(Arc::new(Executor::new(self.input_widths.iter().sum(), &self.nodes, &self.sources(outputs)?)))
    }

    /// The graph as one cell whose output is the last node's.
    pub(crate) fn cell(&self) -> Result<Arc<dyn Cell<f64>>> {
        self.cell_for(&Vec::from_iter(self.nodes.last().map(|node| node.spec.name.clone())))
    }

    /// The cell for a closed loop, whose output is fed back to the start of its input. For an ensemble of independent
    /// members, both begin with the joint output and then one copy of the feedback for each member.
    pub(crate) fn free_running_cell(&self) -> Result<Arc<dyn Cell<f64>>> {
        let is_independent =
            |node: &&Node| matches!(node.spec.kind, NodeKind::Combine { feedback: EnsembleFeedback::Independent, .. });
        let Some(Node { sources: members, .. }) = self.nodes.last().filter(is_independent) else { return self.cell() };
        let [width, drivers] = self.input_widths;
        let mut nodes = self.nodes.clone();
        for (index, node) in nodes.iter_mut().enumerate() {
            // A member's nodes lie between the previous member's output and its own.
            let member =
                members.iter().filter(|output| matches!(output, Source::Node(output) if *output < index)).count();
            for source in &mut node.sources {
                if let Source::Input(columns) = source {
                    let shift =
                        width * if columns.start < width { members.len().min(member + 1) } else { members.len() };
                    *columns = columns.start + shift..columns.end + shift;
                }
            }
        }
        let outputs = [&[Source::Node(nodes.len() - 1)], &members[..]].concat();
        Ok(Arc::new(Executor::new(outputs.len() * width + drivers, &nodes, &outputs)))
    }

    /// One graph with the nodes of all, named `member1.NAME` and so on, and the name of each one's last node. They must
    /// have the same inputs and precision.
    pub(crate) fn side_by_side(graphs: &[&Self], engine: &Engine) -> (Self, Vec<String>) {
        let (mut all, mut outputs) = (Self::new(graphs[0].input_widths, graphs[0].precision, engine), Vec::new());
        for (number, graph) in (1..).zip(graphs) {
            let earlier = all.nodes.len();
            for mut node in graph.nodes.iter().cloned() {
                node.spec.name = format!("member{number}.{}", node.spec.name);
                for (name, source) in node.spec.inputs.iter_mut().zip(&mut node.sources) {
                    if let Source::Node(index) = source {
                        *index += earlier;
                        name.clone_from(&all.nodes[*index].spec.name);
                    }
                }
                all.nodes.push(node);
            }
            outputs.extend(all.nodes.last().map(|node| node.spec.name.clone()));
        }
        (all, outputs)
    }

    fn sources(&self, names: &[String]) -> Result<Vec<Source>> {
        names.iter().map(|name| self.source(name)).collect()
    }

    fn source(&self, name: &str) -> Result<Source> {
        let [feedback, driver] = self.input_widths;
        match name {
            FEEDBACK => Ok(Source::Input(0..feedback)),
            DRIVER => Ok(Source::Input(feedback..feedback + driver)),
            _ => self.nodes.iter().position(|node| node.spec.name == name).map(Source::Node).ok_or_else(|| {
                Error::invalid("a node's input", format_args!("{name:?}"), "name feedback, driver or an earlier node")
            }),
        }
    }
}

/// The width of each node's joined inputs, found without drawing any weights.
pub(crate) fn input_widths(nodes: &[NodeSpec], [feedback, driver]: [usize; 2], outputs: usize) -> Result<Vec<usize>> {
    let mut widths = std::collections::HashMap::from([(FEEDBACK, feedback), (DRIVER, driver)]);
    let joined = nodes.iter().map(|node| {
        let joined =
            node.inputs.iter().filter_map(|name| widths.get(name.as_str())).fold(0, |a, b| b.saturating_add(a));
        widths.insert(&node.name, node.kind.output_width(joined, outputs)?);
        Ok(joined)
    });
    joined.collect()
}
