//! The trainer that estimates the clean path and the readout together.
//!
//! Ridge regression on noisy inputs is biased. Here the features are those of the estimated path,
//! and each pass is a Gauss–Newton step on the weights. The evidence sets a penalty for each kind
//! of feature (MacKay 1992), which prunes the degrees that the system lacks.

use std::sync::Arc;

use resdag_core::backend::Operand;
use resdag_core::cell::CellSpec;
use resdag_core::nalgebra::{DMatrix, DMatrixView, DVector};
use resdag_core::readout::Readout;
use resdag_core::sweep::Feed;
use resdag_core::{Cell, Engine, Real, Runner};

use super::pipeline::Solution;
use crate::base::{Error, Result};
use crate::data::Rows;
use crate::graph::{Graph, ReadoutNode, readout_arrays};
use crate::noise::{Levels, Linearised, Refit, Track, anneal, follow, for_a_filter};
use crate::score::HoldOut;

/// Series are cut into tracks of at most this many rows, which threads share.
const LONGEST_TRACK: usize = 1_250;
/// Tracks of about this many rows in all are annealed. The others join for one last step.
const MOST_ANNEALED_ROWS: usize = 20_000;
const TRACKS_AT_ONCE: usize = 16;
const BLOCK_ROWS: usize = 256;
/// The updates of the penalties in each pass.
const PENALTY_ROUNDS: usize = 3;
/// This share of the diagonal is added to it, to outweigh the rounding of the products.
const JITTER: f64 = 1e-13;

/// The tracks of all the series, up to any held-out rows.
fn tracks(rows: &Rows<'_>, hold_out: Option<&HoldOut>, memory: usize) -> Vec<Track> {
    let mut tracks = Vec::new();
    for (series, steps) in rows.lengths().into_iter().enumerate() {
        let end = 1 + hold_out.map_or(steps, |own| own.steps_to_fit(series).min(steps));
        for stretch in Track::stretches(rows, series, end) {
            let length = stretch
                .len()
                .div_ceil(stretch.len().div_ceil(LONGEST_TRACK));
            let starts = stretch.clone().step_by(length);
            let ranges = starts.map(|start| start..stretch.end.min(start + length));
            let useful = ranges.filter(|range| range.len() > memory + 1);
            tracks.extend(useful.map(|range| Track::new(rows, series, range)));
        }
    }
    tracks
}

/// The kind of each of the readout's features: the input that it comes from, and its degree there.
fn kinds_of_features(graph: &Graph, readout: ReadoutNode<'_>) -> Result<Vec<(usize, usize)>> {
    let inputs = &readout.node.spec.inputs;
    let mut kinds = Vec::new();
    for (input, (name, width)) in inputs.iter().zip(graph.widths(inputs)?).enumerate() {
        let node = graph.nodes().iter().find(|node| node.spec.name == *name);
        let taps = node.and_then(|node| node.spec.kind.as_cell().and_then(CellSpec::as_ngrc));
        let degrees = match node.zip(taps) {
            Some((node, taps)) => {
                let inputs = graph.widths(&node.spec.inputs)?.iter().sum();
                taps.monomials(inputs).iter().map(Vec::len).collect()
            }
            None => vec![1; width],
        };
        kinds.extend(degrees.into_iter().map(|degree| (input, degree)));
    }
    kinds.extend(readout.plan.has_intercept.then_some((inputs.len(), 0)));
    Ok(kinds)
}

#[derive(Clone)]
struct Learner<'a> {
    graph: &'a Graph,
    readout: ReadoutNode<'a>,
    memory: usize,
    features: Arc<dyn Cell<f64>>,
    /// The model with the present weights.
    cell: Arc<dyn Cell<f64>>,
    /// The weights of each output in turn, each ending with any intercept.
    weights: DVector<f64>,
    penalties: DVector<f64>,
    /// The positions of the weights that share a penalty.
    groups: Vec<Vec<usize>>,
}

impl<'a> Learner<'a> {
    fn new(graph: &'a Graph, readout: ReadoutNode<'a>, memory: usize) -> Result<Self> {
        let kinds = kinds_of_features(graph, readout)?;
        let count = kinds.len() * readout.plan.columns.len();
        let bytes = 8.0 * (TRACKS_AT_ONCE + 4) as f64 * (count as f64).powi(2);
        (graph.engine()).check_memory(format_args!("smoothing with {count} weights"), bytes)?;
        let group_of = |&weight: &usize| (weight / kinds.len(), kinds[weight % kinds.len()]);
        let all = Vec::from_iter(0..count);
        Ok(Self {
            graph,
            readout,
            memory,
            features: graph.cell_for(&readout.node.spec.inputs)?,
            cell: graph.unfiltered_cell()?,
            weights: DVector::zeros(count),
            penalties: DVector::repeat(count, 1.0),
            groups: all
                .chunk_by(|a, b| group_of(a) == group_of(b))
                .map(Vec::from)
                .collect(),
        })
    }

    /// The products of one track's whitened effects of the weights, and of its surprises.
    fn gram(&self, track: &Track, levels: &Levels, engine: &Engine) -> Result<DMatrix<f64>> {
        engine.check_stop()?;
        let columns = self.weights.len() + 1;
        let of_one_output = self.weights.len() / track.widths.feedback;
        let mut runner = Runner::new(self.features.clone(), 1);
        let add_effects = |row: usize, effects: &mut [f64]| {
            track.feed(row, &mut runner);
            if row < self.memory {
                return;
            }
            for (output, own) in effects.chunks_exact_mut(columns).enumerate() {
                let own = &mut own[output * of_one_output..][..of_one_output];
                let (of_features, of_intercept) = own.split_at_mut(runner.output().len());
                (of_features.iter_mut().zip(runner.output())).for_each(|(sum, own)| *sum += own);
                of_intercept.iter_mut().for_each(|sum| *sum += 1.0);
            }
        };
        let mut gram = DMatrix::zeros(columns, columns);
        let mut block = Vec::new();
        let mut outcome = Ok(());
        let mut flush = |block: &mut Vec<f64>| {
            let rows = DMatrixView::from_slice(block, columns, block.len() / columns).transpose();
            let backend = f64::backend(engine);
            if outcome.is_ok() {
                outcome = backend.rank_update(gram.as_view_mut(), 1.0, rows.as_view());
            }
            block.clear();
        };
        let linearised = Linearised::new(&self.cell, self.memory, track);
        linearised.filter(track, levels, columns - 1, add_effects, |surprise| {
            let weight = surprise.variance.sqrt().recip();
            block.extend(surprise.values.iter().map(|value| weight * value));
            if block.len() == BLOCK_ROWS * columns {
                flush(&mut block);
            }
        });
        flush(&mut block);
        Ok(outcome.map(|()| gram)?)
    }

    /// Moves the weights to the likeliest, and the penalties to where the evidence is greatest. It
    /// returns the complexity and the freedom of that fit.
    fn solve(&mut self, gram: &DMatrix<f64>) -> resdag_core::Result<(f64, f64)> {
        let backend = f64::backend(self.graph.engine());
        let count = self.weights.len();
        let before = self.weights.clone();
        let mut outcome = (0.0, 0.0);
        for _ in 0..PENALTY_ROUNDS {
            let mut factor = gram.view((0, 0), (count, count)).into_owned();
            factor.set_diagonal(&(factor.diagonal() * (1.0 + JITTER) + &self.penalties));
            backend.cholesky(factor.as_view_mut())?;
            let mut inverse = DMatrix::identity(count, count);
            backend
                .solve_triangular(Operand::Transposed(factor.as_view()), inverse.as_view_mut())?;
            let slope = gram.column(count).rows(0, count) - self.penalties.component_mul(&before);
            self.weights = &before + inverse.tr_mul(&(&inverse * slope));

            let mut complexity = factor.diagonal().map(f64::ln).sum();
            let mut freedom = 0.0;
            for group in &self.groups {
                let penalty = self.penalties[group[0]];
                let sum = |of: &dyn Fn(usize) -> f64| group.iter().map(|&own| of(own)).sum::<f64>();
                let determined = sum(&|own| 1.0 - penalty * inverse.column(own).norm_squared());
                let squares = sum(&|own| self.weights[own].powi(2));
                complexity += 0.5 * (penalty * squares - group.len() as f64 * penalty.ln());
                freedom += determined;
                let wanted = (determined.max(1e-3) / (squares + 1e-30)).clamp(1e-8, 1e20);
                group.iter().for_each(|&own| self.penalties[own] = wanted);
            }
            outcome = (complexity, freedom);
        }
        Ok(outcome)
    }

    fn refit(&mut self, tracks: &[Track], levels: &Levels) -> Result<Refit<Self>> {
        let engine = self.graph.engine();
        let mut gram = DMatrix::zeros(self.weights.len() + 1, self.weights.len() + 1);
        for tracks in tracks.chunks(TRACKS_AT_ONCE) {
            for own in engine.map(tracks.iter().collect(), |own, engine| {
                self.gram(own, levels, engine)
            }) {
                gram += own?;
            }
        }
        let solved = self.solve(&gram).ok();
        let solved = solved.filter(|_| self.weights.iter().all(|own| own.is_finite()));
        let (complexity, freedom) = solved.ok_or(Error::Overflow)?;

        let arrays = readout_arrays(&self.as_readout())?;
        self.cell = self
            .graph
            .with_arrays(self.readout.index, arrays)?
            .unfiltered_cell()?;
        Ok(Refit {
            model: self.clone(),
            cell: self.cell.clone(),
            complexity,
            freedom,
        })
    }

    fn as_readout(&self) -> Readout {
        let features = self.features.output_width();
        let outputs = self.readout.plan.columns.len();
        let all = DMatrixView::from_slice(
            self.weights.as_slice(),
            self.weights.len() / outputs,
            outputs,
        );
        Readout {
            coefficients: all.rows(0, features).into(),
            intercept: all.rows_range(features..).row_sum_tr(),
        }
    }
}

/// Fits the one readout of a graph that reads `memory` rows before the present one. It also
/// returns the log evidence for each measurement, in the data's units.
pub(super) fn solve(
    graph: &Graph,
    readout: ReadoutNode<'_>,
    memory: usize,
    rows: &Rows<'_>,
    hold_out: Option<&HoldOut>,
) -> Result<(Solution, f64)> {
    let engine = graph.engine();
    let mut tracks = tracks(rows, hold_out, memory);
    if tracks.is_empty() {
        return Err(Error::NoCompleteRows {
            column: rows.sparsest_column(),
        });
    }
    let steps: usize = tracks.iter().map(|own| own.rows() - memory - 1).sum();
    let spacing = steps.div_ceil(MOST_ANNEALED_ROWS);
    let sample = tracks.iter().step_by(spacing).cloned().collect();
    let mut learner = Learner::new(graph, readout, memory)?;
    let untrained = learner.cell.clone();
    let best = anneal(&untrained, memory, sample, engine, |tracks, levels| {
        learner.refit(tracks, levels)
    })?;
    let mut learner = best.fit.model;
    let noise = for_a_filter(&learner.cell, memory, &tracks, &best.levels, engine)?;
    if spacing > 1 {
        follow(&learner.cell, memory, &mut tracks, &best.levels, engine)?;
        learner.refit(&tracks, &best.levels)?;
    }
    let scaler = rows.encoding().output_scaler();
    let log_unit = scaler.iter().map(|own| own.scale.ln()).sum::<f64>() / scaler.len() as f64;
    let solution = Solution {
        noise: Some(noise),
        ..Solution::unsolved(learner.as_readout(), steps)
    };
    Ok((solution, -best.cost - log_unit))
}
