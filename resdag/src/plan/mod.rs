//! A model before it is fitted, as plain data.
//!
//! A [`Plan`] is complete and checked: every default is filled in, every seed is settled, and its
//! nodes are in running order with their widths. Fitting one plan to the same data always gives the
//! same model.

mod baseline;
mod choices;
mod direct;
mod field;
mod node;
mod readout;
mod transform;
mod wiring;

use resdag_core::Engine;
use resdag_core::cell::{CellSpec, CommonSpec};

pub(crate) use baseline::Baseline;
pub use choices::{Combine, EnsembleFeedback, Learn, Precision, Ridge};
pub(crate) use direct::{Direct, DirectPlan};
pub use field::{Boundary, Readouts};
pub(crate) use field::{Extent, Field, PatchLayout};
pub(crate) use node::{
    BANK, BatchFunction, DRIVER, EQUATION_STEP, FEEDBACK, Law, NodeKind, NodePlan, NodeSpec,
    Physics, PlasticityPlan, WeightPlan, WeightSource,
};
pub(crate) use readout::{
    DELTA, FORGETTING, LEARNING_RATE, Noise, OnlineRule, ReadoutPlan, Trainer, check_window,
};
pub use transform::Transform;
pub(crate) use transform::{EXPONENT, KEEP_SIGN, PADDING, SHARE};
pub(crate) use wiring::wire;

use crate::base::Result;
use crate::data::DataPlan;

/// Everything that a fit needs to know, but for the data.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Plan {
    pub data: DataPlan,
    pub precision: Precision,
    pub body: Body,
}

/// What computes a model's output.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Body {
    /// One graph on all the columns.
    Graph(GraphPlan),
    /// One graph on each patch of the columns.
    Field(FieldPlan),
    /// Several graphs, each fitted alone, whose outputs are joined.
    Ensemble(EnsemblePlan),
    /// A direct model, whose fit settles its one node. Until then its graph has none.
    Direct(DirectPlan, GraphPlan),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct GraphPlan {
    /// The nodes in running order. The last one's output is the graph's.
    pub nodes: Vec<NodePlan>,
    /// The first rows of each series, which are run but not fitted.
    pub washout: usize,
    /// How far ahead the model will be used, if the user has said so.
    pub horizon: Option<usize>,
    /// Whether the user wrote the nodes, so that an error should name the node at fault.
    pub has_named_nodes: bool,
}

/// Parallel reservoirs for a spatially extended system (Pathak et al. 2018, PRL).
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct FieldPlan {
    pub layout: PatchLayout,
    pub readouts: Readouts,
    /// An ordinary graph, whose feedback is the patch and whose drivers are its halo.
    pub patch: GraphPlan,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct EnsemblePlan {
    pub members: Vec<GraphPlan>,
    pub combine: Combine,
    pub feedback: EnsembleFeedback,
}

impl FieldPlan {
    /// The patches that are fitted to compare a field with other models. A few teach a shared
    /// readout.
    pub(crate) fn patches_in_a_trial(&self) -> usize {
        match self.readouts {
            Readouts::Shared => self.layout.patches().min(4),
            Readouts::PerPatch => self.layout.patches(),
        }
    }
}

impl Plan {
    /// The model's one graph, or that of its patches or of its first member.
    pub(crate) fn first_graph(&self) -> &GraphPlan {
        match &self.body {
            Body::Graph(graph) | Body::Direct(_, graph) => graph,
            Body::Field(field) => &field.patch,
            Body::Ensemble(ensemble) => &ensemble.members[0],
        }
    }
}

/// Checks that the recurrent weights of these graphs fit in memory together. Each cell checks its
/// own when it is drawn.
pub(crate) fn check_weights_fit(graphs: &[GraphPlan], engine: &Engine) -> Result<()> {
    let nodes = graphs.iter().flat_map(|graph| &graph.nodes);
    let is_drawn = |node: &&NodePlan| {
        let source = node.weights.as_ref().map(|weights| &weights.source);
        source == Some(&WeightSource::Drawn)
    };
    let sizes = nodes
        .filter(is_drawn)
        .filter_map(|node| match &node.spec.kind.as_cell()?.common {
            CommonSpec::Units(cell) => Some(cell.topology.bytes(cell.units)),
            _ => None,
        });
    let sizes = Vec::from_iter(sizes);
    if sizes.len() > 1 {
        let what = format_args!("the weights of {} reservoirs", sizes.len());
        engine.check_memory(what, sizes.iter().sum())?;
    }
    Ok(())
}

impl GraphPlan {
    pub(crate) fn readouts(&self) -> impl Iterator<Item = &ReadoutPlan> {
        self.nodes
            .iter()
            .filter_map(|node| node.spec.kind.as_readout())
    }

    /// The first cell, passing over the taps of an embedding.
    pub(crate) fn first_cell(&self) -> Option<&CellSpec> {
        let mut drawn = self.nodes.iter().filter(|node| node.weights.is_some());
        let node = drawn.next().or(self.nodes.first())?;
        node.spec.kind.as_cell()
    }

    /// The inputs of the widest readout.
    pub(crate) fn features(&self) -> usize {
        let readouts = self.nodes.iter().filter(|node| node.spec.kind.is_readout());
        readouts.map(|node| node.input_width).max().unwrap_or(0)
    }

    /// The penalty that the user has fixed for the last readout, if any.
    pub(crate) fn fixed_penalty(&self) -> Option<f64> {
        self.readouts().last()?.trainer.fixed_penalty()
    }

    pub(crate) fn has_automatic_penalty(&self) -> bool {
        self.readouts()
            .any(|readout| readout.trainer.penalty() == Some(Ridge::Auto))
    }

    /// The graph's memory, if it is fitted by smoothing.
    pub(crate) fn smoothed_memory(&self) -> Option<usize> {
        self.readouts().last()?.trainer.smoothed_memory()
    }

    pub(crate) fn is_baseline(&self) -> bool {
        self.readouts()
            .any(|readout| matches!(readout.trainer, Trainer::Baseline(_)))
    }

    /// Whether any of the weights come from the user, and not from a seed alone.
    pub(crate) fn has_supplied_weights(&self) -> bool {
        let mut all = self.nodes.iter().filter_map(|node| node.weights.as_ref());
        all.any(|weights| weights.source != WeightSource::Drawn)
            || self.readouts().any(|readout| readout.supplied.is_some())
    }
}
