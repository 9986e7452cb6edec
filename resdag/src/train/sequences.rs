//! Examples from whole sequences: one row of features and one of targets for each series.

use resdag_core::nalgebra::DMatrix;
use resdag_core::random::Stream;
use resdag_core::readout::{Accumulator, Solver};
use resdag_core::{Engine, Real, Warning};

use super::penalty::{self, HeldOut, PenaltyGrid, PenaltySearch, Score};
use super::pipeline::{self, Examples, Regression, Size, Solution};
use super::{Context, Fitted};
use crate::base::{Error, Result, Series};
use crate::data::{Encoding, TrainingData};
use crate::graph::{Graph, ReadoutNode};
use crate::plan::{GraphPlan, Plan, Trainer};
use crate::run::last_outputs;

/// Penalties and reservoirs are compared on at most this many of the sequences.
const MOST_COMPARED: usize = 1_000;

/// The positions of the sequences to compare on, out of this many. They are drawn at random, since
/// classes may take turns.
fn compared_among(count: usize) -> Vec<usize> {
    let mut all = Vec::from_iter(0..count);
    Stream::new(0, "compared", 0)
        .choose(&mut all, count.min(MOST_COMPARED))
        .to_vec()
}

struct SequenceExamples<'a> {
    /// Sequences × features.
    features: DMatrix<f64>,
    /// Sequences × scaled targets.
    targets: DMatrix<f64>,
    has_intercept: bool,
    engine: &'a Engine,
}

fn scaled_targets(targets: &Series, encoding: &Encoding) -> DMatrix<f64> {
    let scaler = encoding.output_scaler();
    let scaled =
        |row, column: usize| scaler[column].apply(targets.values()[row * scaler.len() + column]);
    DMatrix::from_fn(targets.len(), scaler.len(), scaled)
}

/// Checks that the memory suffices, and only then draws the weights.
fn draw(plan: &GraphPlan, context: Context<'_>) -> Result<(Graph, Vec<Warning>)> {
    let features = plan.features();
    let matrices = 24.0 * context.data.series.len() as f64 * features as f64;
    let bytes = matrices + Accumulator::bytes(features, context.encoding.output_scaler().len());
    context.engine.check_memory(
        format_args!("fitting a readout on {features} features"),
        bytes,
    )?;
    context.draw(plan)
}

impl<'a> SequenceExamples<'a> {
    /// Runs the graph over each of the context's series.
    fn new(graph: &Graph, targets: DMatrix<f64>, context: Context<'a>) -> Result<Self> {
        // Wiring appends a node to a readout that lacks some of the columns, so the last node has
        // them all.
        let readout = match Vec::from_iter(graph.readouts())[..] {
            [only] if only.index + 1 == graph.nodes().len() => only,
            _ => {
                let cure = "end it in its only readout, of all columns";
                return Err(Error::invalid("the graph", "not one for sequences", cure));
            }
        };
        let series = context.data.series;
        let cell = graph.cell_for(&readout.node.spec.inputs)?;
        let width = cell.output_width();
        let outputs = last_outputs(cell, context.encoding, series, context.engine)?;
        Ok(Self {
            features: DMatrix::from_row_slice(series.len(), width, &outputs),
            targets,
            has_intercept: readout.plan.has_intercept,
            engine: context.engine,
        })
    }

    fn centred(&self, matrix: &DMatrix<f64>) -> DMatrix<f64> {
        let means = matrix.row_mean() * f64::from(self.has_intercept);
        matrix.map_with_location(|_, column, value| value - means[column])
    }

    /// Finds the best penalty by each sequence's error when the readout is fitted to all the
    /// others. One SVD gives those errors for every penalty.
    fn leave_one_out(&self, grid: PenaltyGrid) -> Result<PenaltySearch> {
        let svd = f64::backend(self.engine).svd(self.centred(&self.features).as_view())?;
        let targets = self.centred(&self.targets);
        let projected = svd.u.tr_mul(&targets);
        let squares = svd.u.map(|entry| entry * entry);
        let leverage_of_intercept = f64::from(self.has_intercept) / targets.nrows() as f64;
        let score = |ridge: f64| {
            let kept_shares = svd
                .values
                .iter()
                .map(|value| value * value / (value * value + ridge));
            let kept_shares = DMatrix::from_iterator(svd.values.len(), 1, kept_shares);
            let shrunk = projected.map_with_location(|row, _, entry| entry * kept_shares[row]);
            let residuals = &targets - &svd.u * shrunk;
            let leverages = (&squares * kept_shares).add_scalar(leverage_of_intercept);
            let misses =
                residuals.map_with_location(|row, _, residual| residual / (1.0 - leverages[row]));
            Score {
                evidence: None,
                ridge,
                error: misses.norm() / (targets.len() as f64).sqrt(),
                misses: Vec::new(),
            }
        };
        let scores = grid.penalties().into_iter().map(score).collect();
        penalty::choose(scores, HeldOut::Sequences(targets.nrows()))
    }
}

impl Regression for SequenceExamples<'_> {
    fn size(&self) -> Size {
        Size {
            rows: self.features.nrows(),
            features: self.features.ncols(),
            outputs: self.targets.ncols(),
        }
    }

    fn accumulate(&self, solver: Solver) -> Result<Accumulator> {
        let Size {
            features, outputs, ..
        } = self.size();
        let mut accumulator =
            Accumulator::new(solver, features, outputs, self.has_intercept, self.engine)?;
        accumulator
            .add_pairs(self.features.as_view(), self.targets.as_view(), self.engine)
            .map_err(Error::from_run)?;
        Ok(accumulator)
    }

    /// There are often fewer sequences than features, which the normal equations bear badly.
    fn first_solver(&self, _: f64) -> Solver {
        Solver::Qr
    }

    fn engine(&self) -> &Engine {
        self.engine
    }
}

impl Examples for SequenceExamples<'_> {
    fn search_penalty(&mut self, _: &Graph) -> Result<Option<PenaltySearch>> {
        let compared = compared_among(self.targets.nrows());
        let sample = Self {
            features: self.features.select_rows(&compared),
            targets: self.targets.select_rows(&compared),
            ..*self
        };
        sample.leave_one_out(PenaltyGrid::LeaveOneOut).map(Some)
    }

    fn solve(&mut self, _: &Graph, _: ReadoutNode<'_>, trainer: Trainer) -> Result<Solution> {
        pipeline::solve(trainer, self, None)
    }
}

pub(super) fn fit(plan: &GraphPlan, targets: &Series, context: Context<'_>) -> Result<Fitted> {
    let (graph, warnings) = draw(plan, context)?;
    let mut examples =
        SequenceExamples::new(&graph, scaled_targets(targets, context.encoding), context)?;
    pipeline::fit_readouts(plan, graph, warnings, &mut examples, targets.len())
}

/// How each plan's model does with its best penalty, by leaving one out of a sample of the
/// sequences. The plans must all read the data alike.
pub(crate) fn score_sequences(
    plans: &[Plan],
    series: &[Series],
    targets: &Series,
    engine: &Engine,
) -> Result<Vec<Score>> {
    let data = TrainingData {
        series,
        sequence_targets: Some(targets),
    };
    let encoding = &Encoding::fit(&plans[0].data, data, engine.ranks())?;
    let compared = compared_among(series.len());
    let sample = Vec::from_iter(compared.iter().map(|&index| series[index].clone()));
    let sample_targets = scaled_targets(targets, encoding).select_rows(&compared);
    let score = |plan: &Plan, engine: &Engine| {
        let context = Context {
            data: sample.as_slice().into(),
            encoding,
            precision: plan.precision,
            engine,
        };
        let (graph, _) = draw(plan.first_graph(), context)?;
        let examples = SequenceExamples::new(&graph, sample_targets.clone(), context)?;
        let grid = plan
            .first_graph()
            .fixed_penalty()
            .map_or(PenaltyGrid::LeaveOneOut, PenaltyGrid::Only);
        Ok(examples.leave_one_out(grid)?.best)
    };
    engine
        .map(plans.iter().collect(), score)
        .into_iter()
        .collect()
}
