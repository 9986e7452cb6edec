//! Fits a graph whose readouts feed other nodes or share out its columns: one after another, in running order.

use resdag_core::readout::Solver;
use resdag_core::sweep::Place;

use super::hold_out::HoldOut;
use super::ridge_search;
use super::single::{Fitted, UNVALIDATED_RIDGE, Unfitted};
use super::{Candidate, Validation};
use crate::graph::{Graph, readout_arrays};
use crate::metrics::root_mean_square;
use crate::model::starts_at;
use crate::{Error, Result, Ridge};

/// `auto` is the penalty of every readout that has none of its own.
fn fit_with(unfitted: &Unfitted<'_>, auto: f64, hold_out: Option<&HoldOut>) -> Result<Fitted> {
    let (mut graph, mut last) = (unfitted.reservoir.graph.clone(), (0, auto, Solver::Qr));
    for node in graph.readouts() {
        let alpha = if let Some(Ridge::Fixed(alpha)) = unfitted.nodes[node].options.ridge {
            alpha
        } else {
            auto
        };
        let problem = unfitted.problem_of(&graph, node)?;
        let part_of = |place| hold_out.map_or(0, |hold_out| hold_out.part(place));
        let collect = |solver| Ok(problem.collect(solver, 1, &part_of)?.swap_remove(0));
        let (readout, rows, solver) =
            problem.solve(collect(Solver::for_alpha(alpha))?, alpha, collect)?;
        let fitted = graph.with_arrays(node, readout_arrays(&readout)?)?;
        drop(problem);
        (graph, last) = (fitted, (rows, alpha, solver));
    }
    Ok(Fitted {
        graph,
        rows: last.0,
        ridge: last.1,
        solver: last.2,
        validation: None,
        is_forgetful: false,
    })
}

/// The error of the whole model on the held-out rows.
fn error_of(graph: &Graph, unfitted: &Unfitted<'_>, hold_out: &HoldOut) -> Result<f64> {
    let (rows, cell, engine) = (unfitted.rows()?, graph.cell()?, graph.engine());
    if !hold_out.origins.is_empty() {
        let starts = starts_at(&cell, &rows, &hold_out.origins, engine)?;
        return Ok(hold_out.error(&hold_out.misses(graph, &rows, &starts, engine)?));
    }
    let (mut truth, mut misses) = (vec![0.0; cell.output_width()], Vec::new());
    for (series, outputs) in unfitted.reservoir.run(cell, &rows)?.iter().enumerate() {
        for (row, output) in outputs.chunks_exact(truth.len()).enumerate() {
            if hold_out.part(Place { series, row }) > 0
                && rows.write_truth(Place { series, row }, &mut truth, 1)
            {
                misses.extend(
                    output
                        .iter()
                        .zip(&truth)
                        .map(|(output, truth)| output - truth),
                );
            }
        }
    }
    Ok(root_mean_square(misses.into_iter()))
}

pub(super) fn fit(unfitted: &Unfitted<'_>) -> Result<Fitted> {
    let is_auto = |node: &usize| unfitted.nodes[*node].options.ridge == Some(Ridge::Auto);
    let hold_out = match unfitted.reservoir.graph.readouts().iter().any(is_auto) {
        true => HoldOut::new(
            &unfitted.rows()?,
            [unfitted.washout; 2],
            unfitted.config.horizon,
            false,
            unfitted.reservoir.graph.engine().ranks(),
        )?,
        false => None,
    };
    let Some(hold_out) = hold_out else {
        return fit_with(unfitted, UNVALIDATED_RIDGE, None);
    };
    let try_penalty = |ridge| match fit_with(unfitted, ridge, Some(&hold_out))
        .and_then(|fitted| error_of(&fitted.graph, unfitted, &hold_out))
    {
        Ok(error) if error.is_finite() => Ok(Candidate { ridge, error }),
        Ok(_) | Err(Error::Overflow) => Ok(Candidate {
            ridge,
            error: f64::MAX,
        }),
        Err(error) => Err(error),
    };
    let candidates = ridge_search::COSTLY_PENALTIES
        .into_iter()
        .map(try_penalty)
        .collect::<Result<Vec<_>>>()?;
    let fitted = fit_with(
        unfitted,
        candidates[ridge_search::best(&candidates)].ridge,
        None,
    )?;
    let validation = Validation {
        rows: hold_out.rows,
        origins: hold_out.origins.len(),
        horizon: hold_out.horizon,
        candidates,
    };
    Ok(Fitted {
        validation: Some(validation),
        ..fitted
    })
}
