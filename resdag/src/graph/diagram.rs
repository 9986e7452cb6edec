//! A graph as text that drawing programs read.

use super::{DRIVER, FEEDBACK, Graph, NodeKind};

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
        let (name, detail) = (self.escaped(name), self.escaped(detail));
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

impl Graph {
    /// `inputs` describe the feedback and the driver.
    pub(crate) fn diagram(
        &self,
        diagram: Diagram,
        inputs: [String; 2],
        is_closed_loop: bool,
    ) -> String {
        let names = Vec::from_iter(
            [FEEDBACK, DRIVER]
                .into_iter()
                .chain(self.nodes.iter().map(|node| &*node.spec.name)),
        );
        let id = |name: &str| {
            names
                .iter()
                .position(|own| *own == name)
                .filter(|&id| id > 1 || self.input_widths[id] > 0)
        };
        let mut text = String::from(if diagram == Diagram::Dot {
            "digraph {\n  rankdir=LR\n  node [shape=box]\n"
        } else {
            "flowchart LR\n"
        });
        text.extend(
            (0..2)
                .filter(|&id| self.input_widths[id] > 0)
                .map(|id| diagram.node(id, names[id], &inputs[id])),
        );
        for (to, node) in (2..).zip(&self.nodes) {
            text += &diagram.node(
                to,
                &node.spec.name,
                &format!(
                    "{}, width {}",
                    node.spec.kind.name(),
                    node.cell.output_width()
                ),
            );
            text.extend(
                node.spec
                    .inputs
                    .iter()
                    .filter_map(|name| id(name))
                    .map(|from| diagram.edge(from, to, false)),
            );
            if let NodeKind::Delay { of, .. } = &node.spec.kind {
                text.extend(id(of).map(|from| diagram.edge(from, to, true)));
            }
        }
        text.extend(is_closed_loop.then(|| diagram.edge(names.len() - 1, 0, true)));
        text + if diagram == Diagram::Dot { "}\n" } else { "" }
    }
}
