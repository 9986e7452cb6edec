//! Several models as one graph.

use std::sync::Arc;

use resdag_core::cell::InputWidths;
use resdag_core::{Arrays, Cell, Engine};

use super::Graph;
use super::executor::{Executor, Source};
use crate::base::Result;
use crate::plan::{Combine, EnsembleFeedback, NodeKind, NodeSpec};

impl Graph {
    /// One graph with the nodes of all `members`, named `member1.NAME` and so on, and a last node
    /// that joins their outputs. The members must have the same inputs and precision.
    pub(crate) fn ensemble(
        members: Vec<Self>,
        combine: Combine,
        feedback: EnsembleFeedback,
        engine: &Engine,
    ) -> Result<Self> {
        let mut all = Self::new(members[0].input_widths, members[0].precision, engine);
        let mut outputs = Vec::new();
        for (number, member) in (1..).zip(members) {
            let renamed = |name: &str| format!("member{number}.{name}");
            let nodes_before = all.nodes.len();
            for mut node in member.nodes {
                node.spec.name = renamed(&node.spec.name);
                if let NodeKind::Delay { of, .. } = &mut node.spec.kind {
                    *of = renamed(of);
                }
                for (name, source) in node.spec.inputs.iter_mut().zip(&mut node.sources) {
                    if let Source::Node(index) = source {
                        *index += nodes_before;
                        *name = renamed(name);
                    }
                }
                all.nodes.push(node);
            }
            outputs.extend(all.nodes.last().map(|node| node.spec.name.clone()));
        }
        let join = NodeKind::Combine { combine, feedback };
        all.push(NodeSpec::new("ensemble", &outputs, join), Arrays::default())?;
        Ok(all)
    }

    /// The cell for a closed loop, whose output is fed back to the start of its input.
    ///
    /// For an ensemble of independent members, the input and the output both begin with the joint
    /// output, followed by one copy of the feedback for each member.
    pub(crate) fn free_running_cell(&self) -> Result<Arc<dyn Cell<f64>>> {
        let is_independent = |kind: &NodeKind| {
            matches!(
                kind,
                NodeKind::Combine {
                    feedback: EnsembleFeedback::Independent,
                    ..
                }
            )
        };
        let Some(join) = self
            .nodes
            .last()
            .filter(|node| is_independent(&node.spec.kind))
        else {
            return self.cell();
        };
        let member_outputs = &join.sources;
        let InputWidths { feedback, driver } = self.input_widths;
        let mut nodes = self.nodes.clone();
        for (index, node) in nodes.iter_mut().enumerate() {
            // A member's nodes lie between the previous member's output and its own.
            let has_ended =
                |output: &&Source| matches!(output, Source::Node(output) if *output < index);
            let member = member_outputs.iter().filter(has_ended).count();
            for source in &mut node.sources {
                if let Source::Input(columns) = source {
                    let is_feedback = columns.start < feedback;
                    let copies_before = if is_feedback {
                        member_outputs.len().min(member + 1)
                    } else {
                        member_outputs.len()
                    };
                    let shift = copies_before * feedback;
                    *columns = columns.start + shift..columns.end + shift;
                }
            }
        }
        let outputs = [&[Source::Node(nodes.len() - 1)], &member_outputs[..]].concat();
        Ok(Arc::new(Executor::new(
            outputs.len() * feedback + driver,
            &nodes,
            &outputs,
        )?))
    }
}
