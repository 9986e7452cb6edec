//! A model made linear around a track's path, and the filter and the smoother of that.
//!
//! Measurements are taken in one at a time, so nothing is inverted and any may be missing (Durbin
//! and Koopman 2012).

use std::sync::Arc;

use resdag_core::Cell;

use super::covariance::{Window, add_scaled};
use super::responses::Responses;
use super::{Levels, Track};

pub(crate) struct Linearised {
    window: Window,
    /// The first steps, which lack some of their window and so predict nothing.
    memory: usize,
    jacobians: Vec<f64>,
    /// For each step, the prediction less the path's next row.
    pub(super) drifts: Vec<f64>,
}

/// How far one measurement lies from what the rows before it predict.
pub(crate) struct Surprise<'a> {
    /// The measurement's position in the track.
    at: usize,
    /// How much of it a unit of each unknown would explain, and last the surprise itself.
    pub values: &'a [f64],
    pub variance: f64,
    gain: &'a [f64],
}

/// What a pass of the smoother says of the noise.
#[derive(Clone)]
pub(super) struct Tally {
    /// The surprises after the first window: their number, their squares over their variances, and
    /// the logarithms of those variances.
    pub count: f64,
    pub squares: f64,
    pub log_variances: f64,
    /// For each column, the squared pulls of its measurements on the path, and their expectation.
    pub pulls: Vec<[f64; 2]>,
    /// The sum of the squares of the measured values' moves.
    pub moved: f64,
    /// The sum over the measurements of the variance of the model's error.
    pub model_variances: f64,
}

impl Linearised {
    pub(crate) fn new(cell: &Arc<dyn Cell<f64>>, memory: usize, track: &Track) -> Self {
        let width = track.widths.feedback;
        let mut responses = Responses::new(cell, memory + 1);
        let mut jacobians = Vec::new();
        let mut drifts = Vec::new();
        for (row, next) in track.path.chunks_exact(width).skip(1).enumerate() {
            responses.step(track.input(row));
            if row < memory {
                responses.jacobian.fill(0.0);
                responses.output.copy_from_slice(next);
            }
            jacobians.extend(&responses.jacobian);
            drifts.extend(responses.output.iter().zip(next).map(|(a, b)| a - b));
        }
        Self {
            window: Window::new(width, memory),
            memory,
            jacobians,
            drifts,
        }
    }

    fn jacobian(&self, row: usize) -> &[f64] {
        let length = self.window.width * self.window.size;
        &self.jacobians[row * length..][..length]
    }

    fn model_variance(&self, row: usize, levels: &Levels) -> f64 {
        match row < self.memory {
            true => levels.unknown(),
            false => {
                let drifts = &self.drifts[row * self.window.width..][..self.window.width];
                levels.model.powi(2) + levels.slack * dot(drifts, drifts) / drifts.len() as f64
            }
        }
    }

    /// Filters the track, and with it the effect of some unknowns of the model. For each step,
    /// `add_effects` adds their effect on its output to a matrix with a row for each output, of
    /// which it leaves the last column alone.
    pub(crate) fn filter(
        &self,
        track: &Track,
        levels: &Levels,
        unknowns: usize,
        mut add_effects: impl FnMut(usize, &mut [f64]),
        mut take: impl FnMut(Surprise<'_>),
    ) {
        let window @ Window { width, size } = self.window;
        let columns = unknowns + 1;
        // The last column is the path less the filter's estimate.
        let mut effects = vec![0.0; size * columns];
        let mut covariance = vec![0.0; size * size];
        (0..size).for_each(|entry| covariance[entry * (size + 1)] = levels.unknown());
        let mut scratch = vec![0.0; width * columns.max(size)];
        let mut values = vec![0.0; columns];
        let mut gain = vec![0.0; size];
        for row in 0..track.rows() {
            if let Some(before) = row.checked_sub(1) {
                let jacobian = self.jacobian(before);
                let variance = self.model_variance(before, levels);
                window.advance_covariance(jacobian, &mut covariance, variance, &mut scratch);
                window.advance(jacobian, &mut effects, &mut scratch);
                add_effects(before, &mut effects[..width * columns]);
                for column in 0..width {
                    effects[column * columns + unknowns] -= self.drifts[before * width + column];
                }
            }
            for (column, &noise) in levels.measurement.iter().enumerate() {
                let at = row * width + column;
                if track.seen[at].is_nan() {
                    continue;
                }
                let variance = window.observe(&mut covariance, column, noise, &mut gain);
                values.copy_from_slice(&effects[column * columns..][..columns]);
                values[unknowns] += track.seen[at] - track.path[at];
                for (own, gain) in effects.chunks_exact_mut(columns).zip(&gain) {
                    add_scaled(own, -gain, &values);
                }
                take(Surprise {
                    at,
                    values: &values,
                    variance,
                    gain: &gain,
                });
            }
        }
    }

    /// Moves the track's path to the likeliest one.
    pub(super) fn smooth(&self, track: &mut Track, levels: &Levels) -> Tally {
        let window @ Window { width, size } = self.window;
        let mut tally = Tally {
            count: 0.0,
            squares: 0.0,
            log_variances: 0.0,
            pulls: vec![[0.0; 2]; width],
            moved: 0.0,
            model_variances: 0.0,
        };
        let mut surprises = vec![[0.0; 2]; track.seen.len()];
        let mut gains = vec![0.0; track.seen.len() * size];
        let keep = |surprise: Surprise<'_>| {
            let Surprise { at, variance, .. } = surprise;
            surprises[at] = [surprise.values[0], variance];
            gains[at * size..][..size].copy_from_slice(surprise.gain);
            if at >= size {
                tally.count += 1.0;
                tally.model_variances += self.model_variance(at / width - 1, levels);
                tally.squares += surprise.values[0].powi(2) / variance;
                tally.log_variances += variance.ln();
            }
        };
        self.filter(track, levels, 0, |_, _| (), keep);

        // How the later measurements pull on the window, and the covariance of that.
        let mut pull = vec![0.0; size];
        let mut spread = vec![0.0; size * size];
        let mut scratch = vec![0.0; width * size];
        // For a measured value its move, and for a missing one the pull on it.
        let mut moves = vec![0.0; track.seen.len()];
        for row in (0..track.rows()).rev() {
            for column in (0..width).rev() {
                let at = row * width + column;
                if track.seen[at].is_nan() {
                    continue;
                }
                let [surprise, variance] = surprises[at];
                let gain = &gains[at * size..][..size];
                let own_pull = surprise / variance - dot(gain, &pull);
                pull[column] += own_pull;
                let along_gain = &mut scratch[..size];
                for (slot, own) in along_gain.iter_mut().zip(spread.chunks_exact(size)) {
                    *slot = dot(own, gain);
                }
                let own_spread = 1.0 / variance + dot(gain, along_gain);
                for (entry, along) in along_gain.iter().enumerate() {
                    spread[entry * size + column] -= along;
                    spread[column * size + entry] -= along;
                }
                spread[column * (size + 1)] += own_spread;
                tally.pulls[column][0] += own_pull * own_pull;
                tally.pulls[column][1] += own_spread;
                let noise = levels.measurement[column].powi(2) * own_pull;
                moves[at] = track.seen[at] - noise - track.path[at];
                tally.moved += moves[at].powi(2);
            }
            for column in (0..width).filter(|own| track.seen[row * width + own].is_nan()) {
                moves[row * width + column] = pull[column];
            }
            if let Some(jacobian) = row.checked_sub(1).map(|before| self.jacobian(before)) {
                window.retreat(jacobian, &mut pull, &mut scratch);
                window.on_both_sides(&mut spread, |own| {
                    window.retreat(jacobian, own, &mut scratch)
                });
            }
        }
        self.move_path(track, levels, &moves);
        tally
    }

    /// Applies the moves of the measured values, and carries them on through the missing ones.
    fn move_path(&self, track: &mut Track, levels: &Levels, moves: &[f64]) {
        let window @ Window { width, size } = self.window;
        // In a long gap the guess may be too poor for the linear model to hold.
        let reach = track
            .seen
            .iter()
            .fold(0.0, |most: f64, own| most.max(2.0 * own.abs()));
        let mut moved = vec![0.0; size];
        let mut scratch = vec![0.0; width];
        for row in 0..track.rows() {
            let mut variance = levels.unknown();
            if let Some(before) = row.checked_sub(1) {
                window.advance(self.jacobian(before), &mut moved, &mut scratch);
                add_scaled(&mut moved, 1.0, &self.drifts[before * width..][..width]);
                variance = self.model_variance(before, levels);
            }
            for (own, at) in moved[..width].iter_mut().zip(row * width..) {
                let wanted = match track.seen[at].is_nan() {
                    true => *own + variance * moves[at],
                    false => moves[at],
                };
                let value = (track.path[at] + wanted).clamp(-reach, reach);
                *own = value - track.path[at];
                track.path[at] = value;
            }
        }
    }
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}
