//! Fits a graph to whole sequences, with one row of features and one of targets for each.

mod balance;
mod examples;
mod sample;
mod source;
mod whole;

use resdag_core::nalgebra::{DMatrix, DVector, RowDVector};
use resdag_core::{Engine, Warning, bank};

use super::penalty::Score;
use super::{Context, Fitted, pipeline};
use crate::base::{Error, Result, Series};
use crate::data::{Encoding, Labels, SequenceTargets, TrainingData};
use crate::graph::Graph;
use crate::plan::{GraphPlan, Plan};
use crate::score::{Calibration, HeldOutScores};
use examples::SequenceExamples;
use whole::Test;

/// Takes each column's mean from it, and returns those means.
fn centre(matrix: &mut DMatrix<f64>) -> RowDVector<f64> {
    let (rows, columns) = matrix.shape();
    if rows == 0 {
        return RowDVector::zeros(columns);
    }
    let means = matrix.as_mut_slice().chunks_exact_mut(rows).map(|column| {
        // Summing differences from the first value makes a constant column exactly zero.
        let first = column[0];
        let mean = first + column.iter().map(|value| value - first).sum::<f64>() / rows as f64;
        column.iter_mut().for_each(|value| *value -= mean);
        mean
    });
    RowDVector::from_iterator(columns, means)
}

fn scale_columns(matrix: &mut DMatrix<f64>, gains: &DVector<f64>) {
    let rows = matrix.nrows().max(1);
    for (column, gain) in matrix.as_mut_slice().chunks_exact_mut(rows).zip(gains) {
        column.iter_mut().for_each(|value| *value *= gain);
    }
}

/// Checks that the memory suffices, and only then draws the weights.
fn draw(plan: &GraphPlan, context: Context<'_>) -> Result<(Graph, Vec<Warning>)> {
    let features = plan.features() as f64;
    let held = features.min(context.data.series.len() as f64);
    let engine = context.engine;
    engine.check_memory(
        format_args!("fitting a readout on {features} features"),
        8.0 * held * (features + held),
    )?;
    let outputs = context.encoding.output_scaler().len();
    let noun = match context.data.sequence_targets {
        Some(SequenceTargets::Classes(..)) => "classes",
        _ => "targets",
    };
    engine.check_memory(
        format_args!("{outputs} {noun}"),
        32.0 * features * outputs as f64,
    )?;
    context.draw(plan)
}

fn calibrate(tested: &Test, labels: &Labels, weights: &[f64]) -> Calibration {
    let counts = labels.counts();
    let classes = || {
        tested
            .sequences
            .iter()
            .flat_map(|&sequence| labels.codes()[sequence])
    };
    let mut tested_counts = vec![0; counts.len()];
    classes().for_each(|class| tested_counts[class] += 1);
    let examples = classes()
        .zip(tested.outputs.row_iter())
        .map(|(class, scores)| HeldOutScores {
            scores: scores.iter().copied().collect(),
            class,
            weight: counts[class] as f64 / f64::from(tested_counts[class]),
        });
    Calibration::fit(&Vec::from_iter(examples), &counts, weights)
}

pub(super) fn fit(
    plan: &GraphPlan,
    targets: SequenceTargets<'_>,
    context: Context<'_>,
) -> Result<Fitted> {
    let (graph, warnings) = draw(plan, context)?;
    let mut examples = SequenceExamples::new(&graph, targets, context)?;
    let count = context.data.series.len();
    let mut fitted = pipeline::fit_readouts(plan, graph.clone(), warnings, &mut examples, count)?;
    if let SequenceTargets::Classes(labels, weights) = targets {
        let test = examples.test.ok_or(Error::Overflow)?;
        fitted.calibration = Some(calibrate(&test, labels, weights));
        // One wild row makes some features huge, which would make any class look certain. A
        // model of numbers stays free to extrapolate.
        if let Some(limits) = examples.limits {
            let arrays = graph.nodes()[0].arrays.clone().with(bank::LIMITS, limits);
            fitted.graph.set_arrays(0, arrays)?;
        }
    }
    Ok(fitted)
}

/// How each plan's model does with its best penalty, by leaving one out of a sample of the
/// sequences. The plans must all read the data alike.
pub(crate) fn score_sequences(
    plans: &[Plan],
    series: &[Series],
    targets: SequenceTargets<'_>,
    engine: &Engine,
) -> Result<Vec<Score>> {
    let data = TrainingData {
        series,
        sequence_targets: Some(targets),
    };
    let encoding = &Encoding::fit(&plans[0].data, data, engine.ranks())?;
    let score = |plan: &Plan, engine: &Engine| {
        let context = Context {
            data,
            encoding,
            precision: plan.precision,
            engine,
        };
        let (graph, _) = draw(plan.first_graph(), context)?;
        let examples = SequenceExamples::new(&graph, targets, context)?;
        let search = examples.leave_one_out(plan.first_graph().fixed_penalty())?;
        Ok(search.ok_or(Error::Overflow)?.best)
    };
    engine
        .map(plans.iter().collect(), score)
        .into_iter()
        .collect()
}
