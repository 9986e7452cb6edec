//! Several models as one graph.

use std::sync::Arc;

use resdag_core::{Cell, Engine};

use super::executor::{Executor, Source};
use super::{Graph, Node, NodeKind};
use crate::{EnsembleFeedback, Result};

impl Graph {
    /// The cell for a closed loop, whose output is fed back to the start of its input. For an ensemble of independent
    /// members, both begin with the joint output and then one copy of the feedback for each member.
    pub(crate) fn free_running_cell(&self) -> Result<Arc<dyn Cell<f64>>> {
        let is_independent = |node: &&Node| {
            matches!(
                node.spec.kind,
                NodeKind::Combine {
                    feedback: EnsembleFeedback::Independent,
                    ..
                }
            )
        };
        let Some(Node {
            sources: members, ..
        }) = self.nodes.last().filter(is_independent)
        else {
            return self.cell();
        };
        let [width, drivers] = self.input_widths;
        let mut nodes = self.nodes.clone();
        for (index, node) in nodes.iter_mut().enumerate() {
            // A member's nodes lie between the previous member's output and its own.
            let member = members
                .iter()
                .filter(|output| matches!(output, Source::Node(output) if *output < index))
                .count();
            for source in &mut node.sources {
                if let Source::Input(columns) = source {
                    let shift = width
                        * if columns.start < width {
                            members.len().min(member + 1)
                        } else {
                            members.len()
                        };
                    *columns = columns.start + shift..columns.end + shift;
                }
            }
        }
        let outputs = [&[Source::Node(nodes.len() - 1)], &members[..]].concat();
        Ok(Arc::new(Executor::new(
            outputs.len() * width + drivers,
            &nodes,
            &outputs,
        )?))
    }

    /// One graph with the nodes of all, named `member1.NAME` and so on, and the name of each one's last node. They must
    /// have the same inputs and precision.
    pub(crate) fn side_by_side(graphs: &[&Self], engine: &Engine) -> (Self, Vec<String>) {
        let (mut all, mut outputs) = (
            Self::new(graphs[0].input_widths, graphs[0].precision, engine),
            Vec::new(),
        );
        for (number, graph) in (1..).zip(graphs) {
            let earlier = all.nodes.len();
            for mut node in graph.nodes.iter().cloned() {
                node.spec.name = format!("member{number}.{}", node.spec.name);
                if let NodeKind::Delay { of, .. } = &mut node.spec.kind {
                    *of = format!("member{number}.{of}");
                }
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
}
