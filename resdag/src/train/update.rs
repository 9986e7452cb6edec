//! Fits the ridge readouts of a graph to more data.

use resdag_core::Engine;
use resdag_core::readout::{Accumulator, Solver};

use super::pipeline::{self, Regression, Size};
use super::steps::StepRegression;
use crate::base::{Error, Result, Series};
use crate::data::Encoding;
use crate::graph::{ACCUMULATOR, Graph};
use crate::plan::Trainer;

/// New steps, together with the summary that a readout kept of the earlier ones.
struct Continued<'a> {
    new_steps: StepRegression<'a>,
    kept: &'a [f64],
}

impl Regression for Continued<'_> {
    fn size(&self) -> Size {
        self.new_steps.size()
    }

    fn accumulate(&self, solver: Solver) -> Result<Accumulator> {
        let mut accumulator = self.new_steps.accumulate(solver)?;
        accumulator.merge_values(self.kept, self.engine())?;
        Ok(accumulator)
    }

    fn engine(&self) -> &Engine {
        self.new_steps.engine()
    }
}

pub(crate) struct Updated {
    pub graph: Graph,
    /// For each readout, the rows that it has now been fitted to. A baseline's readout learns
    /// nothing, and has none.
    pub rows: Vec<Option<usize>>,
}

/// The graph as if its readouts had been fitted to `series` as well.
pub(crate) fn update(graph: &Graph, encoding: &Encoding, series: &[Series]) -> Result<Updated> {
    let mut updated = Updated {
        graph: graph.clone(),
        rows: Vec::new(),
    };
    let rows = encoding.training_rows(series)?;
    for readout in graph.readouts() {
        let kept = match readout.plan.trainer {
            Trainer::Baseline(_) => {
                updated.rows.push(None);
                continue;
            }
            Trainer::Ridge { .. } => readout.node.arrays.vector(ACCUMULATOR).ok(),
            Trainer::Online(_)
            | Trainer::Smoothing { .. }
            | Trainer::Sparse
            | Trainer::Supplied => None,
        };
        let Some(kept) = kept else {
            return Err(Error::inapplicable(
                "update",
                "to a model fitted without keep_accumulator; fit it again with that option",
            ));
        };
        encoding.check_lengths(series, readout.plan.washout)?;
        let new_steps = StepRegression::new(graph, readout, &rows, None, graph.engine())?;
        let solution = pipeline::solve(readout.plan.trainer, &Continued { new_steps, kept }, None)?;
        updated.rows.push(Some(solution.rows));
        updated
            .graph
            .set_arrays(readout.index, solution.into_arrays()?)?;
    }
    Ok(updated)
}
