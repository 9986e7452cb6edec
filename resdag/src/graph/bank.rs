//! A bank as a node, and the way around its steps that whole sequences take.

use std::sync::Arc;

use resdag_core::bank::{Bank, BankSpec};
use resdag_core::nalgebra::DMatrix;
use resdag_core::{Arrays, Cell, Step, Team};

use super::Graph;
use crate::base::Result;
use crate::plan::{BANK, NodeKind, NodeSpec, Precision};

impl Graph {
    pub(super) fn assemble_bank(
        &self,
        bank: &BankSpec,
        node: &NodeSpec,
        arrays: &Arrays,
    ) -> Result<Arc<dyn Bank>> {
        resdag_core::Error::check_positive("the number of a bank's cells", bank.scales.len())?;
        let inputs = self.widths(&node.inputs)?.iter().sum();
        let is_single = self.precision == Precision::F32;
        Ok(bank.build(arrays, inputs, is_single, &self.engine)?)
    }

    /// The cell of a node. If that is a bank, the graph also keeps it as one.
    pub(super) fn cell_of(
        &mut self,
        node: &NodeSpec,
        arrays: &Arrays,
    ) -> Result<Arc<dyn Cell<f64>>> {
        let NodeKind::Bank(spec) = &node.kind else {
            return self.assemble(node, arrays);
        };
        let bank = self.assemble_bank(spec, node, arrays)?;
        self.bank = Some(bank.clone());
        Ok(bank)
    }

    /// The bank, if the graph is just that and a readout of it.
    pub(crate) fn bank(&self) -> Option<&dyn Bank> {
        match &self.nodes[..] {
            [_, last] if last.spec.kind.is_readout() && last.spec.inputs == [BANK] => {
                self.bank.as_deref()
            }
            _ => None,
        }
    }

    /// What the readout of a graph with a [`bank`](Self::bank) makes of rows of its features.
    pub(crate) fn read_out(&self, features: &DMatrix<f64>) -> DMatrix<f64> {
        let readout = &self.nodes[1].cell;
        let mut outputs = DMatrix::zeros(features.nrows(), readout.output_width());
        // A matrix with a column for each feature is a batch with a lane for each row.
        readout.step_batch(Step {
            lanes: features.nrows(),
            input: features.as_slice(),
            state: &mut [],
            output: outputs.as_mut_slice(),
            scratch: &mut [],
            team: Team::alone(),
        });
        outputs
    }
}
