//! Fits a model to more data.

use resdag_core::readout::{Accumulator, Solver};

use super::collect::Problem;
use crate::graph::{ACCUMULATOR, readout_arrays};
use crate::{Error, Model, Result, Series};

impl Model {
    /// The model after more data, with the same scaler and penalty. Each series starts from the zero state, so to
    /// continue one, begin it `washout + 1` rows before the new ones.
    ///
    /// A ridge model must have been fitted with [`keep_accumulator`](crate::Config::keep_accumulator), and then equals
    /// one fitted to all the series at once. A model that learnt online goes on by its rule.
    ///
    /// # Errors
    /// If the model has kept nothing to go on from, or as [`Config::fit_on`](crate::Config::fit_on).
    pub fn update(&self, series: &[Series]) -> Result<Self> {
        let (encoding, mut graph) = (&self.reservoir().encoding, self.reservoir().graph.clone());
        if graph.readouts().is_empty()
            || self.config().learns_online()
            || graph
                .nodes()
                .iter()
                .any(|node| node.arrays.vector(crate::graph::COVARIANCE).is_ok())
        {
            return self.learnt_from(series);
        }
        let mut report = self.report().clone();
        for (member, node) in graph.readouts().into_iter().enumerate() {
            let Ok(kept) = graph.nodes()[node].arrays.vector(ACCUMULATOR) else {
                return Err(Error::Inapplicable {
                    option: "update",
                    reason: "to a model fitted without keep_accumulator".into(),
                });
            };
            let (config, own) = self.member(member);
            encoding.check_lengths(series, own.washout)?;
            let problem = Problem::new(
                &graph,
                node,
                encoding.rows(series, true)?,
                own.washout,
                config,
            )?;
            let mut accumulator: Accumulator = problem.accumulate(Solver::Qr)?;
            accumulator.merge_values(kept, problem.engine)?;
            let (values, rows) = (accumulator.to_values(), accumulator.rows());
            let readout = accumulator
                .solve(own.ridge, problem.engine)
                .map_err(Error::from_run)?;
            let updated =
                graph.with_arrays(node, readout_arrays(&readout)?.with(ACCUMULATOR, values))?;
            drop(problem);
            graph = updated;
            report
                .members
                .get_mut(member)
                .into_iter()
                .for_each(|report| report.rows = rows);
            report.rows = if member == 0 { rows } else { report.rows };
        }
        report.series += series.len();
        self.with_graph(graph, report)
    }
}
