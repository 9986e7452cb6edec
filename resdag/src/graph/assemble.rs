//! Makes a node's cell from its kind and its weights.

use std::sync::Arc;

use resdag_core::{Arrays, Cell, Error};

use super::combine::Combiner;
use super::direct::Window;
use super::memory::{Delay, RunningMean};
use super::{Graph, batch, physics, readout, stateless, transform};
use crate::base::Result;
use crate::direct::Forecaster;
use crate::plan::{NodeKind, NodeSpec, Precision};

/// The width that all of a node's inputs have.
fn common_width(widths: &[usize]) -> Result<usize> {
    Error::check_positive("the number of inputs", widths.len())?;
    for &width in widths {
        Error::check_size("width of an input, like the first", widths[0], width)?;
    }
    Ok(widths[0])
}

impl Graph {
    /// The cell of a node that reads this graph's nodes. It checks the arrays against the widths of
    /// those, for the arrays may come from a file or from the user.
    pub(super) fn assemble(&self, spec: &NodeSpec, arrays: &Arrays) -> Result<Arc<dyn Cell<f64>>> {
        let engine = &self.engine;
        let widths = self.widths(&spec.inputs)?;
        let width = widths.iter().sum();
        let cell: Arc<dyn Cell<f64>> = match &spec.kind {
            NodeKind::Cell(cell) => {
                let is_single = self.precision == Precision::F32;
                cell.build(
                    arrays,
                    NodeKind::reservoir_inputs(&widths),
                    is_single,
                    engine,
                )?
            }
            NodeKind::Transform {
                transform,
                parameters,
            } => transform::cell(*transform, width, parameters)?,
            NodeKind::Select(entries) => {
                if let Some(entry) = entries.iter().find(|&&entry| entry >= width) {
                    let cure = format!("its inputs have {width}");
                    return Err(Error::invalid("an entry", entry.saturating_add(1), cure).into());
                }
                Arc::new(stateless::select(width, entries.clone()))
            }
            NodeKind::Add => Arc::new(stateless::add(common_width(&widths)?)),
            NodeKind::Combine { combine, .. } => Arc::new(Combiner {
                width: common_width(&widths)?,
                members: widths.len(),
                combine: *combine,
            }),
            NodeKind::Delay { width, .. } => Arc::new(Delay { width: *width }),
            NodeKind::RunningMean => Arc::new(RunningMean { width }),
            // A bank checks its own memory, and is never run in wide batches.
            NodeKind::Bank(bank) => return Ok(self.assemble_bank(bank, spec, arrays)?),
            NodeKind::Physics(model) => Arc::new(physics::cell(model)?),
            NodeKind::Field(field) => {
                Arc::new(field.cell(arrays, width, self.precision, engine)?)
            }
            NodeKind::Readout(plan) => {
                Arc::new(readout::cell(arrays, width, plan.columns.len(), engine)?)
            }
            NodeKind::Direct(direct) => {
                let widths = NodeKind::reservoir_inputs(&widths);
                Arc::new(Window {
                    forecaster: Forecaster::from_arrays(direct, arrays, widths.feedback)?,
                    widths,
                })
            }
            NodeKind::Custom(cell) => cell.0.clone(),
            NodeKind::Batch(function) => Arc::new(batch::cell(function, width)?),
        };
        Error::check_size("the width of its inputs", cell.input_width(), width)?;
        Error::check_positive("the width of its output", cell.output_width())?;
        // A batch needs each value in several buffers and lanes.
        let values = cell.output_width() as f64 + cell.state_width() as f64;
        engine.check_memory(
            format_args!("{values} values of output and state"),
            256.0 * values,
        )?;
        Ok(cell)
    }
}
