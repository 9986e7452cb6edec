//! A graph as text that drawing programs read.

use super::Graph;
use crate::data::Columns;
use crate::plan::{DRIVER, FEEDBACK};

resdag_core::choice! {
    /// A language for diagrams.
    pub enum Diagram {
        /// Mermaid's flowcharts.
        #[default]
        Mermaid,
        /// Graphviz' DOT.
        Dot,
    }
}

impl Diagram {
    /// Names are the user's, and must not be taken for markup.
    fn escaped(self, text: &str) -> String {
        let start = if self == Self::Mermaid { "#" } else { "&#" };
        let is_plain = |c: char| c.is_alphanumeric() || " ._-,:".contains(c);
        text.chars()
            .map(|c| {
                if is_plain(c) {
                    c.into()
                } else {
                    format!("{start}{};", u32::from(c))
                }
            })
            .collect()
    }

    fn node(self, id: usize, name: &str, detail: &str) -> String {
        let name = self.escaped(name);
        let detail = self.escaped(detail);
        match self {
            Self::Mermaid => format!("  n{id}[\"{name}<br>{detail}\"]\n"),
            Self::Dot => format!("  n{id} [label=\"{name}\\n{detail}\"]\n"),
        }
    }

    /// An edge that takes a step is dashed.
    fn edge(self, from: usize, to: usize, is_delayed: bool) -> String {
        match (self, is_delayed) {
            (Self::Mermaid, false) => format!("  n{from} --> n{to}\n"),
            (Self::Mermaid, true) => format!("  n{from} -.-> n{to}\n"),
            (Self::Dot, false) => format!("  n{from} -> n{to}\n"),
            (Self::Dot, true) => format!("  n{from} -> n{to} [style=dashed]\n"),
        }
    }
}

/// The names of some columns, or their number if they are many.
fn listed(names: &[String]) -> String {
    match names.len() {
        ..=6 => names.join(", "),
        many => format!("{many} columns"),
    }
}

impl Graph {
    /// The diagram of this graph, which reads these columns.
    pub(crate) fn diagram(&self, diagram: Diagram, columns: &Columns) -> String {
        let mut text = String::from(match diagram {
            Diagram::Dot => "digraph {\n  rankdir=LR\n  node [shape=box]\n",
            Diagram::Mermaid => "flowchart LR\n",
        });
        // A box's number is its position here. An input without columns keeps its number, but is
        // not drawn.
        let mut boxes = Vec::new();
        for (input, names) in [(FEEDBACK, columns.feedback()), (DRIVER, columns.drivers())] {
            if !names.is_empty() {
                text += &diagram.node(boxes.len(), input, &listed(&names));
            }
            boxes.push((!names.is_empty()).then_some(input));
        }
        let first_node = boxes.len();
        boxes.extend(self.nodes.iter().map(|node| Some(node.spec.name.as_str())));
        let number_of = |name: &String| boxes.iter().position(|&own| own == Some(name));

        for (to, node) in (first_node..).zip(&self.nodes) {
            let detail = format!(
                "{}, width {}",
                node.spec.kind.name(),
                node.cell.output_width()
            );
            text += &diagram.node(to, &node.spec.name, &detail);
            for from in node.spec.inputs.iter().filter_map(number_of) {
                text += &diagram.edge(from, to, false);
            }
            if let Some(from) = node.spec.kind.delayed().and_then(number_of) {
                text += &diagram.edge(from, to, true);
            }
        }
        if !columns.is_open_loop() {
            text += &diagram.edge(boxes.len() - 1, 0, true);
        }
        if diagram == Diagram::Dot {
            text += "}\n";
        }
        text
    }
}
