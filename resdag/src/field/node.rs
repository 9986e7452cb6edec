//! A whole field as one node of a graph.

use std::ops::Range;
use std::sync::Arc;

use resdag_core::cell::Patches;
use resdag_core::readout::Readout;
use resdag_core::{Arrays, Cell, Engine};
use serde::{Deserialize, Serialize};

use super::layout::Layout;
use crate::graph::{Graph, NodeKind, NodeSpec, readout_arrays, readout_of};
use crate::{Error, Precision, Result};

/// Its arrays are those of a patch's nodes, named `NODE.ARRAY`. Readouts for each patch are stacked in one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Field {
    pub(crate) layout: Layout,
    /// Of one patch.
    pub(crate) nodes: Vec<NodeSpec>,
}

impl Field {
    /// The arrays of a patch's graph, with this for its readout.
    pub(crate) fn arrays(graph: &Graph, readout: &Readout) -> Result<Arrays> {
        let (readout, mut arrays) = (readout_arrays(readout)?, Arrays::default());
        for node in graph.nodes() {
            let own = if node.spec.kind == NodeKind::Readout {
                &readout
            } else {
                &node.arrays
            };
            arrays.0.extend(
                own.0
                    .iter()
                    .map(|(name, array)| (format!("{}.{name}", node.spec.name), array.clone())),
            );
        }
        Ok(arrays)
    }

    /// For each point of the field, where the node's output has it.
    pub(crate) fn places(&self) -> Vec<usize> {
        (0..self.layout.points())
            .map(|column| self.layout.place(column))
            .collect()
    }

    /// One cell for all the given patches, or one for each.
    pub(super) fn cells(
        &self,
        arrays: &Arrays,
        patches: Range<usize>,
        precision: Precision,
        engine: &Engine,
    ) -> Result<Vec<Arc<dyn Cell<f64>>>> {
        let (mut graph, core) = (
            Graph::new(self.layout.widths(), precision, engine),
            self.layout.widths()[0],
        );
        let mut stacked = None;
        let of_patch = |all: &Readout, patch: usize| {
            readout_arrays(&Readout {
                coefficients: all.coefficients.columns(patch * core, core).into(),
                intercept: all.intercept.rows(patch * core, core).into(),
            })
        };
        for spec in &self.nodes {
            let own = arrays.0.iter().filter_map(|(name, array)| {
                Some((
                    name.strip_prefix(&spec.name)?.strip_prefix('.')?.into(),
                    array.clone(),
                ))
            });
            let mut own = Arrays(own.collect());
            if matches!(spec.kind, NodeKind::Field(_)) {
                return Err(Error::invalid(
                    "a patch's node",
                    "a field",
                    "fields do not nest",
                ));
            } else if spec.kind == NodeKind::Readout
                && own.vector("readout_intercept")?.len() != core
            {
                let features = graph.widths(&spec.inputs)?.iter().sum();
                own.matrix_of_shape("readout_weight", [self.layout.points(), features])?;
                let all = readout_of(&own)?;
                resdag_core::Error::check_size(
                    "length of the intercept",
                    self.layout.points(),
                    all.intercept.len(),
                )?;
                own = of_patch(&all, 0)?;
                stacked = Some((graph.nodes().len(), all));
            }
            graph.push(spec.clone(), own)?;
        }
        resdag_core::Error::check_size("outputs of a patch", core, graph.cell()?.output_width())?;
        match stacked.filter(|_| !patches.is_empty()) {
            Some((node, all)) => patches
                .map(|patch| graph.with_arrays(node, of_patch(&all, patch)?)?.cell())
                .collect(),
            None => Ok(vec![graph.cell()?]),
        }
    }

    /// From the field to the patches' points, one patch after another.
    pub(crate) fn cell(
        &self,
        arrays: &Arrays,
        points: usize,
        precision: Precision,
        engine: &Engine,
    ) -> Result<Patches> {
        self.layout.validate(points)?;
        let (patches, [core, halo]) = (0..self.layout.patches(), self.layout.widths());
        engine.check_memory(
            "the patches' halos",
            32.0 * patches.len() as f64 * (core + halo) as f64,
        )?;
        let cells = self.cells(arrays, patches.clone(), precision, engine)?;
        Ok(Patches::new(
            &cells,
            patches.map(|patch| self.layout.columns(patch)).collect(),
            points,
        ))
    }
}
