//! Examples from the steps of series.

use resdag_core::esp::EspOptions;
use resdag_core::readout::Accumulator;
use resdag_core::{Engine, Parameters, Warning};

use super::folds::FoldSearch;
use super::penalty::{self, HeldOut, PenaltyGrid, PenaltySearch, Score};
use super::pipeline::{self, Examples, Solution};
use super::steps::StepRegression;
use super::{Context, Fitted, RowStream, patches, smoothing, sparse};
use crate::base::{Error, Result, Series};
use crate::data::{Encoding, Rows};
use crate::graph::{Graph, ReadoutNode};
use crate::plan::{Body, GraphPlan, OnlineRule, Plan, Ridge, Trainer};
use crate::run::esp_index;
use crate::score::{HoldOut, HoldOutRequest};

struct SeriesExamples<'a> {
    plan: &'a GraphPlan,
    rows: &'a Rows<'a>,
    /// If there is a hold-out, readouts are fitted only to the steps before it.
    hold_out: Option<&'a HoldOut>,
    /// The summary of all the steps, if the search for the penalty has left one.
    collected: Option<Accumulator>,
    /// Whether a sweep has shown that the reservoirs before the last readout forget their start.
    has_forgotten: bool,
    /// The evidence that smoothing has found for the model.
    evidence: Option<f64>,
}

impl<'a> SeriesExamples<'a> {
    fn new(plan: &'a GraphPlan, rows: &'a Rows<'a>, hold_out: Option<&'a HoldOut>) -> Self {
        Self {
            plan,
            rows,
            hold_out,
            collected: None,
            has_forgotten: false,
            evidence: None,
        }
    }

    fn last_quarter(&self, memory: Option<usize>, engine: &Engine) -> Result<Option<HoldOut>> {
        let request = HoldOutRequest {
            washout: self.plan.washout,
            memory: memory.unwrap_or(self.plan.washout),
            horizon: self.plan.horizon,
            wants_folds: false,
        };
        HoldOut::new(self.rows, request, engine.ranks())
    }

    /// Tries penalties of which each needs a fit of its own.
    fn search_whole_fits(&self, graph: &Graph, hold_out: &HoldOut) -> Result<PenaltySearch> {
        let penalties = PenaltyGrid::Costly.penalties().into_iter();
        let scores = penalties.map(|ridge| self.score_whole_fit(graph, hold_out, ridge));
        penalty::choose(scores.collect::<Result<_>>()?, HeldOut::Rows(hold_out))
    }

    /// Fits the whole graph to the steps before the hold-out, and judges it on the rest.
    fn score_whole_fit(&self, graph: &Graph, hold_out: &HoldOut, ridge: f64) -> Result<Score> {
        let mut earlier_steps = SeriesExamples::new(self.plan, self.rows, Some(hold_out));
        let solved = pipeline::solve_in_order(graph.clone(), &mut earlier_steps, ridge);
        match solved.and_then(|solved| hold_out.judge(&solved.graph, self.rows)) {
            Ok((error, misses)) => Ok(Score {
                evidence: earlier_steps.evidence,
                ridge,
                error,
                misses,
            }),
            Err(Error::Overflow) => Ok(Score {
                evidence: None,
                ridge,
                error: f64::MAX,
                misses: Vec::new(),
            }),
            Err(error) => Err(error),
        }
    }
}

impl Examples for SeriesExamples<'_> {
    fn search_penalty(&mut self, graph: &Graph) -> Result<Option<PenaltySearch>> {
        let engine = graph.engine();
        let Some(readout) = final_readout(graph)? else {
            let Some(hold_out) = self.last_quarter(None, engine)? else {
                return Ok(None);
            };
            return self.search_whole_fits(graph, &hold_out).map(Some);
        };
        let Some(hold_out) = self.last_quarter(graph.cell()?.memory(), engine)? else {
            return Ok(None);
        };
        let grid = PenaltyGrid::Fine {
            features: self.plan.features(),
        };
        let on_folds = FoldSearch {
            graph,
            readout,
            rows: self.rows,
            hold_out: &hold_out,
        };
        let (search, summary) = on_folds.with_summary(grid)?;
        self.collected = Some(summary);
        Ok(Some(search))
    }

    fn solve(
        &mut self,
        graph: &Graph,
        readout: ReadoutNode<'_>,
        trainer: Trainer,
    ) -> Result<Solution> {
        if let Trainer::Smoothing { memory } = trainer {
            self.has_forgotten = true;
            let (solution, evidence) =
                smoothing::solve(graph, readout, memory, self.rows, self.hold_out)?;
            self.evidence = Some(evidence);
            return Ok(solution);
        }
        if trainer == Trainer::Sparse {
            let memory = graph.cell_for(&readout.node.spec.inputs)?.memory();
            let hold_out = self.last_quarter(memory, graph.engine())?;
            return sparse::solve(graph, readout, self.rows, hold_out.as_ref());
        }
        let regression =
            StepRegression::new(graph, readout, self.rows, self.hold_out, graph.engine())?;
        let solution = pipeline::solve(trainer, &regression, self.collected.take())?;
        self.has_forgotten = regression.has_forgotten();
        Ok(solution)
    }
}

/// The graph's readout, if there is only one and no state lies after it. Then the readout's weights
/// do not affect its features, and all its penalties can share one pass over the data.
fn final_readout(graph: &Graph) -> Result<Option<ReadoutNode<'_>>> {
    let [readout] = Vec::from_iter(graph.readouts())[..] else {
        return Ok(None);
    };
    let state_before = graph.cell_for(&readout.node.spec.inputs)?.state_width();
    let is_final = graph.delayed_nodes().is_empty() && state_before == graph.cell()?.state_width();
    Ok(is_final.then_some(readout))
}

/// Checks that the data and the memory suffice, and only then draws the weights.
fn draw(plan: &GraphPlan, context: Context<'_>) -> Result<(Graph, Vec<Warning>)> {
    context
        .encoding
        .check_lengths(context.data.series, plan.washout)?;
    let accumulators = |trainer: Trainer| match trainer {
        Trainer::Baseline(_) | Trainer::Supplied | Trainer::Online(OnlineRule::Lms { .. }) => 0,
        Trainer::Ridge {
            penalty: Ridge::Fixed(_),
            keeps_accumulator: false,
        }
        | Trainer::Smoothing { .. } => 1,
        Trainer::Ridge { .. } | Trainer::Online(OnlineRule::Rls { .. }) => 3,
        Trainer::Sparse => 8,
    };
    let most = plan
        .readouts()
        .map(|readout| accumulators(readout.trainer))
        .max()
        .unwrap_or(0);
    let features = plan.features();
    let bytes =
        f64::from(most) * Accumulator::bytes(features, context.encoding.output_scaler().len());
    context.engine.check_memory(
        format_args!("fitting a readout on {features} features"),
        bytes,
    )?;
    context.draw(plan)
}

pub(super) fn fit(plan: &GraphPlan, context: Context<'_>) -> Result<Fitted> {
    let Context { encoding, .. } = context;
    let series = context.data.series;
    let (graph, warnings) = draw(plan, context)?;
    let ends_in_readout = final_readout(&graph)?.is_some();
    if !ends_in_readout
        && plan
            .readouts()
            .any(|readout| readout.trainer.keeps_accumulator())
    {
        let reason = "to a graph with delays, or whose readouts feed other nodes";
        return Err(Error::inapplicable("keep_accumulator", reason));
    }

    let rows = encoding.training_rows(series)?;
    let mut examples = SeriesExamples::new(plan, &rows, None);
    let mut fitted = pipeline::fit_readouts(plan, graph, warnings, &mut examples, series.len())?;
    if plan.readouts().any(|readout| readout.trainer.is_online()) {
        let mut stream = RowStream::learning(
            &fitted.graph,
            encoding,
            plan.washout,
            &Parameters::default(),
        )?;
        stream.learn_from(series, context.engine)?;
        fitted.facts.rows = stream.rows_learnt();
        fitted.graph = stream.learnt_graph(&fitted.graph)?;
    }
    if !(ends_in_readout && examples.has_forgotten) {
        fitted
            .warnings
            .extend(lost_esp(&fitted.graph, encoding, series)?);
    }
    Ok(fitted)
}

/// How the plan's model does on the hold-out of these series, with the best penalty of the grid.
pub(crate) fn score_series(
    plan: &Plan,
    series: &[Series],
    hold_out: &HoldOut,
    grid: PenaltyGrid,
    engine: &Engine,
) -> Result<Score> {
    let encoding = &Encoding::fit(&plan.data, series.into(), engine.ranks())?;
    let context = Context {
        data: series.into(),
        encoding,
        precision: plan.precision,
        engine,
    };
    if let Body::Field(field) = &plan.body {
        return patches::score(field, context, hold_out, grid);
    }
    let graph_plan = plan.first_graph();
    let (graph, _) = draw(graph_plan, context)?;
    let rows = encoding.training_rows(series)?;
    let examples = SeriesExamples::new(graph_plan, &rows, None);
    match final_readout(&graph)? {
        Some(readout) if readout.plan.trainer.penalty().is_some() => {
            let on_folds = FoldSearch {
                graph: &graph,
                readout,
                rows: &rows,
                hold_out,
            };
            on_folds.best(grid)
        }
        _ if graph_plan.has_automatic_penalty() => {
            Ok(examples.search_whole_fits(&graph, hold_out)?.best)
        }
        _ => examples.score_whole_fit(&graph, hold_out, graph_plan.fixed_penalty().unwrap_or(0.0)),
    }
}

/// A warning if two runs from different states, over the end of the longest series, have stopped
/// drawing together.
fn lost_esp(graph: &Graph, encoding: &Encoding, series: &[Series]) -> Result<Option<Warning>> {
    const LEAST_ROWS: usize = 100;
    const MOST_ROWS: usize = 1_000;
    /// Runs that are closer than this, relative to the size of the state, have merged.
    const MERGED: f64 = 1e-3;

    let reservoirs = graph.cell_for(&graph.reservoirs())?;
    let longest = series.iter().max_by_key(|series| series.len());
    let Some(longest) =
        longest.filter(|series| series.len() >= LEAST_ROWS && reservoirs.memory().is_none())
    else {
        return Ok(None);
    };
    let end = longest.slice(longest.len().saturating_sub(MOST_ROWS)..);
    let options = EspOptions {
        iterations: 1,
        relative: true,
        ..EspOptions::default()
    };
    let distances = match esp_index(&reservoirs, encoding, &[end], &options, graph.engine()) {
        Err(Error::NoValues { .. }) => return Ok(None),
        esp => esp?.history.swap_remove(0),
    };
    let quarter = distances.len() / 4;
    let in_second_quarter = distances.columns(quarter, quarter).mean();
    let distance = distances.columns(3 * quarter, quarter).mean();
    let has_stalled = distance > MERGED && distance > 0.5 * in_second_quarter;
    Ok(has_stalled.then_some(Warning::LostEsp { distance }))
}
