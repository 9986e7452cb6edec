//! The trainer that gives a readout few terms.

use resdag_core::readout::{Solver, sparse_readout};

use super::pipeline::Solution;
use super::steps::StepRegression;
use crate::base::{Error, Result};
use crate::data::Rows;
use crate::graph::{Graph, ReadoutNode};
use crate::score::HoldOut;

/// Chooses the terms by their errors in one step on the hold-out, and fits them to all the rows.
pub(super) fn solve(
    graph: &Graph,
    readout: ReadoutNode<'_>,
    rows: &Rows<'_>,
    hold_out: Option<&HoldOut>,
) -> Result<Solution> {
    if hold_out.is_none() {
        let cure = "sparse learning chooses its terms on those; give more rows";
        return Err(Error::invalid(
            "the data",
            "too short to hold rows out",
            cure,
        ));
    }
    let regression = StepRegression::new(graph, readout, rows, hold_out, graph.engine())?;
    let parts = regression.accumulate_folds(Solver::Qr, 1)?;
    let weights = sparse_readout(&parts[0], &parts[1], graph.engine()).map_err(Error::from_run)?;
    Ok(Solution {
        solver: Solver::Qr,
        ..Solution::unsolved(weights, parts[0].rows() + parts[1].rows())
    })
}
