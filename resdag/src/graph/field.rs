//! A whole field as one node of a graph.
//!
//! The node's arrays are those of a patch's nodes, named `NODE.ARRAY`. If each patch has a readout
//! of its own, they are stacked in one pair of arrays.

use std::ops::Range;
use std::sync::Arc;

use resdag_core::cell::Patches;
use resdag_core::readout::Readout;
use resdag_core::{Arrays, Cell, Engine};

use super::readout::{INTERCEPT, WEIGHT};
use super::{Graph, readout_arrays, readout_of};
use crate::base::{Error, Result};
use crate::plan::{FEEDBACK, Field, NodeKind, NodeSpec, PatchLayout, Precision};

impl Graph {
    /// The graph of a whole field whose patches run this one, with `readout` for the arrays of its
    /// readout.
    pub(crate) fn tiled(&self, layout: &PatchLayout, readout: &Arrays) -> Result<Self> {
        let (field, arrays) = self.as_field(layout, readout);
        let widths = resdag_core::cell::InputWidths {
            feedback: layout.points(),
            driver: 0,
        };
        let mut graph = Self::new(widths, self.precision, &self.engine);
        graph.push(
            NodeSpec::new("patches", &[FEEDBACK], NodeKind::Field(Box::new(field))),
            arrays,
        )?;
        let in_order = NodeKind::Select(layout.places());
        graph.push(
            NodeSpec::new("field", &["patches"], in_order),
            Arrays::default(),
        )?;
        Ok(graph)
    }

    /// The field node of [`tiled`](Self::tiled) and its arrays, without building any cell.
    pub(crate) fn as_field(&self, layout: &PatchLayout, readout: &Arrays) -> (Field, Arrays) {
        let mut arrays = Arrays::default();
        for node in &self.nodes {
            let own = if node.spec.kind.is_readout() {
                readout
            } else {
                &node.arrays
            };
            arrays = arrays.with_all(&format!("{}.", node.spec.name), own.clone());
        }
        let nodes = self.nodes.iter().map(|node| node.spec.clone()).collect();
        (
            Field {
                layout: layout.clone(),
                nodes,
            },
            arrays,
        )
    }
}

/// The arrays of one of a patch's nodes, under their own names.
fn arrays_of_node(all: &Arrays, node: &str) -> Arrays {
    all.under(&format!("{node}."))
}

/// The readouts of all patches side by side, and the position of the readout among a patch's nodes.
struct StackedReadouts {
    node: usize,
    all: Readout,
    outputs_each: usize,
}

impl StackedReadouts {
    fn of_patch(&self, patch: usize) -> Result<Arrays> {
        let first = patch * self.outputs_each;
        readout_arrays(&Readout {
            coefficients: self
                .all
                .coefficients
                .columns(first, self.outputs_each)
                .into(),
            intercept: self.all.intercept.rows(first, self.outputs_each).into(),
        })
    }
}

impl Field {
    /// One cell for all the given patches, or one for each.
    pub(crate) fn patch_cells(
        &self,
        arrays: &Arrays,
        patches: Range<usize>,
        precision: Precision,
        engine: &Engine,
    ) -> Result<Vec<Arc<dyn Cell<f64>>>> {
        let points_each = self.layout.widths().feedback;
        let mut graph = Graph::new(self.layout.widths(), precision, engine);
        let mut stacked = None;
        for (node, spec) in self.nodes.iter().enumerate() {
            if matches!(spec.kind, NodeKind::Field(_)) {
                return Err(Error::invalid(
                    "a patch's node",
                    "a field",
                    "fields do not nest",
                ));
            }
            let mut own = arrays_of_node(arrays, &spec.name);
            if spec.kind.is_readout() && own.vector(INTERCEPT)?.len() != points_each {
                let features = graph.widths(&spec.inputs)?.iter().sum();
                own.matrix_of_shape(WEIGHT, self.layout.points(), features)?;
                let all = readout_of(&own)?;
                resdag_core::Error::check_size(
                    "length of the intercept",
                    self.layout.points(),
                    all.intercept.len(),
                )?;
                own = stacked
                    .insert(StackedReadouts {
                        node,
                        all,
                        outputs_each: points_each,
                    })
                    .of_patch(0)?;
            }
            graph.push(spec.clone(), own)?;
        }
        resdag_core::Error::check_size(
            "outputs of a patch",
            points_each,
            graph.cell()?.output_width(),
        )?;
        match stacked {
            Some(stacked) if !patches.is_empty() => patches
                .map(|patch| {
                    graph
                        .with_arrays(stacked.node, stacked.of_patch(patch)?)?
                        .cell()
                })
                .collect(),
            _ => Ok(vec![graph.cell()?]),
        }
    }

    /// The cell from a field of this many points to the patches' points, one patch after another.
    pub(super) fn cell(
        &self,
        arrays: &Arrays,
        points: usize,
        precision: Precision,
        engine: &Engine,
    ) -> Result<Patches> {
        self.layout.validate(points)?;
        let patches = 0..self.layout.patches();
        let bytes = 32.0 * patches.len() as f64 * self.layout.widths().total() as f64;
        engine.check_memory("the patches' halos", bytes)?;
        let cells = self.patch_cells(arrays, patches.clone(), precision, engine)?;
        let columns = patches.map(|patch| self.layout.columns(patch)).collect();
        Ok(Patches::new(&cells, columns, points))
    }
}
