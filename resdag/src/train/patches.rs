//! Examples from the patches of a field.

use std::ops::Range;

use resdag_core::nalgebra::{DMatrix, DVector};
use resdag_core::readout::{Accumulator, Readout, Solver};
use resdag_core::sweep::Feed;
use resdag_core::{Arrays, Engine, Ranks, Warning};

use super::penalty::{self, HeldOut, PenaltyGrid, PenaltySearch, Score};
use super::pipeline::{self, Examples, Regression, Solution};
use super::steps::StepRegression;
use super::{Context, Fitted};
use crate::base::{Error, Result};
use crate::data::{Encoding, Rows};
use crate::graph::{Graph, ReadoutNode, readout_arrays};
use crate::plan::{FieldPlan, Readouts, Trainer};
use crate::run::FieldForecaster;
use crate::score::{HoldOut, HoldOutRequest};

struct PatchExamples<'a> {
    plan: &'a FieldPlan,
    /// The rows of the whole field.
    rows: &'a Rows<'a>,
    patch_encoding: &'a Encoding,
    /// The first patches, from which a shared readout learns.
    fitted_patches: usize,
}

impl PatchExamples<'_> {
    /// Runs `job` on the regression of all the patches together. If each has its own readout, it
    /// runs on the regression of each of this rank's patches instead.
    fn for_each_regression<T: Send>(
        &self,
        graph: &Graph,
        readout: ReadoutNode<'_>,
        hold_out: Option<&HoldOut>,
        job: impl Fn(&StepRegression<'_>) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let layout = &self.plan.layout;
        let run = |patches: Range<usize>, engine: &Engine| {
            let columns = Vec::from_iter(patches.map(|patch| layout.columns(patch)));
            let rows = self.rows.of_patches(self.patch_encoding, &columns);
            job(
                &StepRegression::new(graph, readout, &rows, hold_out, engine)?
                    .on_patches(columns.len()),
            )
        };
        let engine = graph.engine();
        match self.plan.readouts {
            Readouts::Shared => Ok(vec![run(0..self.fitted_patches, engine)?]),
            Readouts::PerPatch => {
                let own = engine
                    .ranks()
                    .share_of(engine.ranks().rank(), layout.patches());
                engine
                    .map(own.map(|patch| patch..patch + 1).collect(), run)
                    .into_iter()
                    .collect()
            }
        }
    }

    /// The field's readout, from those that [`for_each_regression`](Self::for_each_regression) gave
    /// on this rank.
    fn joined(&self, own: &[&Readout], ranks: &Ranks) -> Result<Readout> {
        if self.plan.readouts == Readouts::Shared {
            return Ok(own[0].clone());
        }
        let of_all_patches = |values: fn(&Readout) -> &[f64]| -> Result<Vec<f64>> {
            let own_values = own
                .iter()
                .flat_map(|readout| values(readout))
                .copied()
                .collect();
            Ok(ranks.gather_values("readouts", own_values)?.concat())
        };
        let coefficients = of_all_patches(|readout| readout.coefficients.as_slice())?;
        let intercept = of_all_patches(|readout| readout.intercept.as_slice())?;
        let features = coefficients.len() / intercept.len();
        Ok(Readout {
            coefficients: DMatrix::from_vec(features, intercept.len(), coefficients),
            intercept: DVector::from_vec(intercept),
        })
    }

    fn search_on(
        &self,
        graph: &Graph,
        hold_out: &HoldOut,
        grid: PenaltyGrid,
    ) -> Result<PenaltySearch> {
        let readout = graph.readouts().next().ok_or(Error::Overflow)?;
        let penalties = grid.penalties();
        let solved = self.for_each_regression(graph, readout, Some(hold_out), |regression| {
            solve_each(regression, &penalties)
        })?;
        let mut scores = Vec::new();
        for (index, &ridge) in penalties.iter().enumerate() {
            let own = Vec::from_iter(solved.iter().map(|readouts| &readouts[index]));
            let joined = self.joined(&own, graph.engine().ranks())?;
            scores.push(self.score(graph, &joined, ridge, hold_out)?);
        }
        penalty::choose(scores, HeldOut::Rows(hold_out))
    }

    /// How forecasts of the whole field do with this readout.
    fn score(
        &self,
        graph: &Graph,
        readout: &Readout,
        ridge: f64,
        hold_out: &HoldOut,
    ) -> Result<Score> {
        let (field, arrays) = graph.as_field(&self.plan.layout, &readout_arrays(readout)?);
        let forecaster = FieldForecaster::new(&field, &arrays, graph.precision(), graph.engine())?;
        let warm_up = self
            .plan
            .patch
            .washout
            .max(graph.cell()?.memory().unwrap_or(0));
        let mut misses = Vec::new();
        for &origin in &hold_out.origins {
            let first_row = origin.row.saturating_sub(warm_up);
            let forecast = forecaster.run(self.rows, first_row, origin, hold_out.horizon)?;
            misses.extend(hold_out.misses_of(&forecast, self.rows, origin));
        }
        Ok(Score {
            evidence: None,
            ridge,
            error: hold_out.error(&misses),
            misses,
        })
    }
}

/// The readout for each of the falling penalties.
fn solve_each(regression: &StepRegression<'_>, penalties: &[f64]) -> Result<Vec<Readout>> {
    let solve = |solver, penalties| {
        let readouts = regression
            .accumulate(solver)?
            .solve_each(penalties, regression.engine());
        readouts.map_err(Error::from_run)
    };
    let mut readouts = Vec::from_iter(
        solve(Solver::Cholesky, penalties)?
            .into_iter()
            .map_while(|trusted| trusted),
    );
    // Many patches' rows put the smallest penalties, often the best, beyond the normal equations.
    if readouts.len() < penalties.len() {
        readouts.extend(
            solve(Solver::Qr, &penalties[readouts.len()..])?
                .into_iter()
                .flatten(),
        );
    }
    Ok(readouts)
}

impl Examples for PatchExamples<'_> {
    fn search_penalty(&mut self, graph: &Graph) -> Result<Option<PenaltySearch>> {
        let ranks = graph.engine().ranks();
        let patch = &self.plan.patch;
        let request = HoldOutRequest {
            washout: patch.washout,
            memory: patch.washout,
            horizon: patch.horizon,
            wants_folds: false,
        };
        let hold_out = HoldOut::new(self.rows, request, ranks)?;
        let search = hold_out.map(|own| self.search_on(graph, &own, PenaltyGrid::Costly));
        search.transpose()
    }

    fn solve(
        &mut self,
        graph: &Graph,
        readout: ReadoutNode<'_>,
        trainer: Trainer,
    ) -> Result<Solution> {
        let ranks = graph.engine().ranks();
        let solutions = self.for_each_regression(graph, readout, None, |regression| {
            pipeline::solve(trainer, regression, None)
        })?;
        let own = Vec::from_iter(solutions.iter().map(|solution| &solution.readout));
        let needed_no_qr = solutions
            .iter()
            .all(|solution| solution.solver == Solver::Cholesky);
        Ok(Solution {
            readout: self.joined(&own, ranks)?,
            kept: None,
            noise: None,
            rows: self
                .rows
                .lengths()
                .iter()
                .map(|steps| steps - self.plan.patch.washout)
                .sum(),
            solver: if ranks.all("the solver", needed_no_qr)? {
                Solver::Cholesky
            } else {
                Solver::Qr
            },
        })
    }

    /// A patch has one readout, so with it the field is complete.
    fn install(&self, graph: Graph, _: usize, arrays: Arrays) -> Result<Graph> {
        graph.tiled(&self.plan.layout, &arrays)
    }
}

fn check_memory(plan: &FieldPlan, context: Context<'_>) -> Result<()> {
    let FieldPlan {
        layout,
        readouts,
        patch,
    } = plan;
    let engine = context.engine;
    let patches = context.data.series.len() as f64 * layout.patches() as f64;
    engine.check_memory(
        "the patches' halos",
        64.0 * patches * layout.widths().total() as f64,
    )?;
    let features = patch.features();
    let accumulators =
        2.0 * engine.threads() as f64 * Accumulator::bytes(features, layout.widths().feedback);
    let stacked_readouts = match readouts {
        Readouts::Shared => 0.0,
        Readouts::PerPatch => 40.0 * features as f64 * layout.points() as f64,
    };
    Ok(engine.check_memory(
        format_args!("fitting readouts on {features} features"),
        accumulators + stacked_readouts,
    )?)
}

pub(super) fn fit(plan: &FieldPlan, context: Context<'_>) -> Result<Fitted> {
    let series = context.data.series.len();
    with_examples(plan, context, |graph, warnings, mut examples| {
        pipeline::fit_readouts(&plan.patch, graph, warnings, &mut examples, series)
    })
}

/// How the field does on the hold-out with the best penalty of the grid, or else of the usual one.
pub(super) fn score(
    plan: &FieldPlan,
    context: Context<'_>,
    hold_out: &HoldOut,
    grid: PenaltyGrid,
) -> Result<Score> {
    let grid = match grid {
        PenaltyGrid::Only(_) => grid,
        _ => PenaltyGrid::Costly,
    };
    with_examples(plan, context, |graph, _, mut examples| {
        examples.fitted_patches = plan.patches_in_a_trial();
        Ok(examples.search_on(&graph, hold_out, grid)?.best)
    })
}

/// Checks the data, draws a patch's graph, and hands both to `work`.
fn with_examples<T>(
    plan: &FieldPlan,
    context: Context<'_>,
    work: impl FnOnce(Graph, Vec<Warning>, PatchExamples<'_>) -> Result<T>,
) -> Result<T> {
    let series = context.data.series;
    context.encoding.check_lengths(series, plan.patch.washout)?;
    let rows = &context.encoding.training_rows(series)?;
    if rows.has_gaps() {
        return Err(Error::inapplicable(
            "patch",
            "to a field with missing values",
        ));
    }
    check_memory(plan, context)?;
    let patch_encoding = &context.encoding.of_patch(plan.layout.widths());
    let (graph, warnings) = Context {
        encoding: patch_encoding,
        ..context
    }
    .draw(&plan.patch)?;
    let examples = PatchExamples {
        plan,
        rows,
        patch_encoding,
        fitted_patches: plan.layout.patches(),
    };
    work(graph, warnings, examples)
}
