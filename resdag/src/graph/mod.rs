//! A model's computation: nodes with their weights, over two named inputs, run by one executor.

mod assemble;
mod bank;
mod batch;
mod combine;
mod diagram;
mod direct;
mod draw;
mod embedding;
mod ensemble;
mod executor;
mod field;
mod memory;
mod physics;
mod readout;
mod state_noise;
mod stateless;
mod transform;

use std::collections::HashSet;
use std::sync::Arc;

use resdag_core::bank::Bank;
use resdag_core::cell::InputWidths;
use resdag_core::{Arrays, Cell, Engine};

pub use diagram::Diagram;
use executor::{Executor, Source};
pub(crate) use readout::{
    ACCUMULATOR, COVARIANCE, INTERCEPT, WEIGHT, readout_arrays, readout_of, with_noise,
};
pub(crate) use state_noise::PLACE_WIDTH;
pub(crate) use stateless::Function;
pub(crate) use transform::Products;

use crate::base::{Error, Result};
use crate::noise::{Filter, Levels};
use crate::plan::{
    DRIVER, Direct, FEEDBACK, Field, NodeKind, NodeSpec, Precision, ReadoutPlan, Trainer,
};

/// A node with its weights, and the cell that they make.
#[derive(Clone)]
pub(crate) struct BuiltNode {
    pub spec: NodeSpec,
    pub arrays: Arrays,
    sources: Vec<Source>,
    cell: Arc<dyn Cell<f64>>,
}

/// One of a graph's readouts.
#[derive(Clone, Copy)]
pub(crate) struct ReadoutNode<'a> {
    /// The node's position in the graph.
    pub index: usize,
    pub plan: &'a ReadoutPlan,
    pub node: &'a BuiltNode,
}

/// Nodes in an order in which they can run. Cloning shares their matrices.
#[derive(Clone)]
pub(crate) struct Graph {
    input_widths: InputWidths,
    /// The inputs after the feedback and the driver, which only a graph for fitting has.
    fitting_width: usize,
    precision: Precision,
    nodes: Vec<BuiltNode>,
    /// The cell of the node that is a bank, if there is one.
    bank: Option<Arc<dyn Bank>>,
    engine: Engine,
}

impl Graph {
    pub(crate) fn new(input_widths: InputWidths, precision: Precision, engine: &Engine) -> Self {
        Self {
            input_widths,
            fitting_width: 0,
            precision,
            nodes: Vec::new(),
            bank: None,
            engine: engine.clone(),
        }
    }

    pub(crate) fn nodes(&self) -> &[BuiltNode] {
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
        let cell = self.cell_of(&spec, &arrays)?;
        self.nodes.push(BuiltNode {
            sources: self.sources(&spec.inputs)?,
            spec,
            arrays,
            cell,
        });
        Ok(())
    }

    /// Gives the node at `index` other weights.
    pub(crate) fn set_arrays(&mut self, index: usize, arrays: Arrays) -> Result<()> {
        self.nodes[index].cell = self.cell_of(&self.nodes[index].spec.clone(), &arrays)?;
        self.nodes[index].arrays = arrays;
        Ok(())
    }

    /// The graph with other weights for the node at `index`.
    pub(crate) fn with_arrays(&self, index: usize, arrays: Arrays) -> Result<Self> {
        let mut graph = self.clone();
        graph.set_arrays(index, arrays)?;
        Ok(graph)
    }

    /// Records how the readout at `index` was trained.
    pub(crate) fn set_trainer(&mut self, index: usize, trainer: Trainer) {
        if let NodeKind::Readout(plan) = &mut self.nodes[index].spec.kind {
            plan.trainer = trainer;
        }
    }

    /// Lets a cell of the same widths stand in for that of the node at `index`.
    pub(crate) fn replace_cell(&mut self, index: usize, cell: Arc<dyn Cell<f64>>) {
        self.nodes[index].cell = cell;
    }

    /// Where a node's state starts in that of the graph's cells.
    pub(crate) fn state_before(&self, name: &str) -> usize {
        let earlier = self.nodes.iter().take_while(|node| node.spec.name != name);
        earlier.map(|node| node.cell.state_width()).sum()
    }

    /// The same cells, with their work shared out by another engine of the same backend.
    pub(crate) fn running_on(self, engine: &Engine) -> Self {
        Self {
            engine: engine.clone(),
            ..self
        }
    }

    /// The same graph, with its cells built again for another engine.
    pub(crate) fn rebuilt_on(&self, engine: &Engine) -> Result<Self> {
        let mut graph = Self::new(self.input_widths, self.precision, engine);
        for node in &self.nodes {
            graph.push(node.spec.clone(), node.arrays.clone())?;
        }
        Ok(graph)
    }

    /// The field and its arrays, if the graph starts with one on its feedback.
    pub(crate) fn field(&self) -> Option<(&Field, &Arrays)> {
        let first = self.nodes.first()?;
        match &first.spec.kind {
            NodeKind::Field(field) if first.spec.inputs == [FEEDBACK] => {
                Some((field, &first.arrays))
            }
            _ => None,
        }
    }

    /// The direct model and its arrays, if the graph is one.
    pub(crate) fn direct(&self) -> Option<(&Direct, &Arrays)> {
        let node = self.nodes.first()?;
        match &node.spec.kind {
            NodeKind::Direct(direct) => Some((direct, &node.arrays)),
            _ => None,
        }
    }

    /// The readouts, in running order.
    pub(crate) fn readouts(&self) -> impl Iterator<Item = ReadoutNode<'_>> {
        (0..self.nodes.len()).filter_map(|index| self.readout_at(index))
    }

    fn readout_at(&self, index: usize) -> Option<ReadoutNode<'_>> {
        let node = &self.nodes[index];
        Some(ReadoutNode {
            index,
            plan: node.spec.kind.as_readout()?,
            node,
        })
    }

    /// The names of the reservoirs, in running order.
    pub(crate) fn reservoirs(&self) -> Vec<String> {
        let reservoirs = self
            .nodes
            .iter()
            .filter(|node| node.spec.kind.is_reservoir());
        reservoirs.map(|node| node.spec.name.clone()).collect()
    }

    /// The names of the nodes that a delay repeats.
    pub(crate) fn delayed_nodes(&self) -> Vec<String> {
        self.nodes
            .iter()
            .filter_map(|node| node.spec.kind.delayed())
            .cloned()
            .collect()
    }

    /// Whether any of the named nodes, or any that they read within one step, is of a wanted kind.
    pub(crate) fn follows(&self, names: &[String], is_wanted: impl Fn(&NodeKind) -> bool) -> bool {
        let mut read = HashSet::<&String>::from_iter(names);
        for node in self.nodes.iter().rev() {
            if read.contains(&node.spec.name) {
                if is_wanted(&node.spec.kind) {
                    return true;
                }
                read.extend(&node.spec.inputs);
            }
        }
        false
    }

    /// The readout whose prediction the named node gives: the node itself, or the one whose
    /// increment it completes.
    fn readout_behind(&self, name: &str) -> Option<ReadoutNode<'_>> {
        let index = self.position(name)?;
        let node = &self.nodes[index];
        match (&node.spec.kind, node.sources.first()) {
            (NodeKind::Add, Some(&Source::Node(increment))) => self.readout_at(increment),
            _ => self.readout_at(index),
        }
    }

    /// The graph for fitting, in which a readout's delayed output is replaced by the truth of the
    /// step before. That comes as `outputs` further inputs. `None` if no readout is delayed.
    pub(crate) fn teacher_forced(&self, outputs: usize) -> Option<Self> {
        let teacher = self.input_widths.total()..self.input_widths.total() + outputs;
        let mut forced = None;
        for (index, node) in self.nodes.iter().enumerate() {
            let Some(readout) = node
                .spec
                .kind
                .delayed()
                .and_then(|name| self.readout_behind(name))
            else {
                continue;
            };
            let graph = forced.get_or_insert_with(|| Self {
                fitting_width: outputs,
                ..self.clone()
            });
            let delay = &mut graph.nodes[index];
            delay.spec.kind = NodeKind::Select(readout.plan.columns.clone());
            delay.cell = Arc::new(stateless::select(outputs, readout.plan.columns.clone()));
            delay.sources = vec![Source::Input(teacher.clone())];
        }
        forced
    }

    /// The graph as one cell, from `[feedback, driver]` to the joined outputs of the named nodes.
    pub(crate) fn cell_for(&self, outputs: &[String]) -> Result<Arc<dyn Cell<f64>>> {
        let input_width = self.input_widths.total() + self.fitting_width;
        Ok(Arc::new(Executor::new(
            input_width,
            &self.nodes,
            &self.sources(outputs)?,
        )?))
    }

    /// The graph's memory and the noise of its rows, once it has been fitted by smoothing.
    pub(crate) fn noise(&self) -> Option<(usize, Levels)> {
        let last = self.readouts().last()?;
        Some((
            last.plan.trainer.smoothed_memory()?,
            readout::noise_of(&last.node.arrays)?,
        ))
    }

    /// The graph as one cell whose output is the last node's. If it knows the noise of its rows, a
    /// filter takes that out first.
    pub(crate) fn cell(&self) -> Result<Arc<dyn Cell<f64>>> {
        let cell = self.unfiltered_cell()?;
        let Some((memory, levels)) = self.noise() else {
            return Ok(cell);
        };
        Ok(Arc::new(Filter::new(
            cell,
            self.input_widths,
            memory,
            levels,
        )?))
    }

    /// The graph as one cell that takes its input as exact.
    pub(crate) fn unfiltered_cell(&self) -> Result<Arc<dyn Cell<f64>>> {
        let last = self.nodes.last().map(|node| node.spec.name.clone());
        self.cell_for(last.as_slice())
    }

    fn position(&self, name: &str) -> Option<usize> {
        self.nodes.iter().position(|node| node.spec.name == name)
    }

    fn sources(&self, names: &[String]) -> Result<Vec<Source>> {
        names.iter().map(|name| self.source(name)).collect()
    }

    fn source(&self, name: &str) -> Result<Source> {
        let widths = self.input_widths;
        match name {
            FEEDBACK => Ok(Source::Input(0..widths.feedback)),
            DRIVER => Ok(Source::Input(widths.feedback..widths.total())),
            _ => self.position(name).map(Source::Node).ok_or_else(|| {
                Error::invalid(
                    "a node's input",
                    format_args!("{name:?}"),
                    "name feedback, driver or an earlier node",
                )
            }),
        }
    }
}
