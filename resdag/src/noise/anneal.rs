//! Finds the path and the noise by trusting the model more with each pass.
//!
//! A model that is trusted at once would be made linear around the noise itself, and go astray. The
//! pass with the best evidence is kept, so a model is trusted only as far as it deserves.

use std::sync::Arc;

use resdag_core::{Cell, Engine};

use super::linearised::Tally;
use super::{Levels, Linearised, Track};
use crate::base::{Error, Result};

/// The model's error over the noise of the measurements, in the first pass and at the least.
const FIRST_MODEL_ERROR: f64 = 3.0;
const LEAST_MODEL_ERROR: f64 = 2e-4;
/// The factor on it for the next pass. Lingering would let the model fit the noise.
const FALL: f64 = 0.31;
/// While the path moves by more than this, the model is not linear over a move, and gets this
/// slack.
const FAR: f64 = 0.007;
const SLACK: f64 = 0.3;
/// The passes end once their log evidence has fallen this far below the best.
const HOPELESS: f64 = 30.0;
/// No column's noise is taken as less than this share of the noisiest one's, or as less than
/// rounding.
const LEAST_SHARE: f64 = 0.01;
const ROUNDING: f64 = 1e-12;

/// A model that has been fitted to the present path.
#[derive(Clone)]
pub(crate) struct Refit<M> {
    pub model: M,
    pub cell: Arc<dyn Cell<f64>>,
    /// The log evidence that its freedom costs, and the number of weights that the data determines.
    pub complexity: f64,
    pub freedom: f64,
}

pub(crate) struct Annealed<M> {
    pub fit: Refit<M>,
    pub tracks: Vec<Track>,
    pub levels: Levels,
    /// Minus the log evidence for each measurement, but for a constant.
    pub cost: f64,
}

impl Levels {
    fn from_variances(variances: impl Iterator<Item = f64> + Clone) -> Self {
        let least = (LEAST_SHARE * variances.clone().fold(0.0, f64::max).sqrt()).max(ROUNDING);
        let measurement = Vec::from_iter(variances.map(|own| own.sqrt().max(least)));
        Self::new(measurement, 0.0)
    }

    fn with_model_error(mut self, ratio: f64) -> Self {
        let squares: f64 = self.measurement.iter().map(|own| own * own).sum();
        self.model = ratio * (squares / self.measurement.len() as f64).sqrt();
        self
    }
}

/// Moves each track's path once.
fn smooth(
    cell: &Arc<dyn Cell<f64>>,
    memory: usize,
    tracks: &mut [Track],
    levels: &Levels,
    engine: &Engine,
) -> Result<Tally> {
    engine.check_stop()?;
    let smooth =
        |track: &mut Track, _: &Engine| Linearised::new(cell, memory, track).smooth(track, levels);
    let tallies = engine.map(tracks.iter_mut().collect(), smooth).into_iter();
    let total = tallies.reduce(|mut total, own| {
        total.count += own.count;
        total.moved += own.moved;
        total.model_variances += own.model_variances;
        total.squares += own.squares;
        total.log_variances += own.log_variances;
        let pairs = total
            .pulls
            .iter_mut()
            .flatten()
            .zip(own.pulls.iter().flatten());
        pairs.for_each(|(total, own)| *total += own);
        total
    });
    total.ok_or(Error::Overflow)
}

/// Before each pass, `refit` may fit the model to the path so far. `cell` is the model before any.
pub(crate) fn anneal<M>(
    cell: &Arc<dyn Cell<f64>>,
    memory: usize,
    mut tracks: Vec<Track>,
    engine: &Engine,
    mut refit: impl FnMut(&[Track], &Levels) -> Result<Refit<M>>,
) -> Result<Annealed<M>> {
    let width = cell.output_width();
    let longest = tracks.iter().max_by_key(|own| own.rows());
    let drifts = Linearised::new(cell, memory, longest.ok_or(Error::Overflow)?).drifts;
    let mean_square = |column: usize| {
        let own = drifts.iter().skip(column).step_by(width);
        own.map(|drift| drift * drift).sum::<f64>() * width as f64 / drifts.len().max(1) as f64
    };
    // The first guess only needs the right proportions, and no column may be trusted too soon.
    let largest = (0..width).map(mean_square).fold(0.0, f64::max);
    let mut levels = Levels::from_variances(std::iter::repeat_n(largest / 10.0, width));
    let mut best: Option<Annealed<M>> = None;
    let mut model_error = FIRST_MODEL_ERROR;
    while model_error >= LEAST_MODEL_ERROR {
        levels = levels.with_model_error(model_error);
        let fit = match refit(&tracks, &levels) {
            Err(Error::Overflow) => break,
            fit => fit?,
        };
        let mut unmoved = (levels.slack > 0.0).then(|| tracks.clone());
        let mut tally = smooth(&fit.cell, memory, &mut tracks, &levels, engine)?;
        let has_moved_far = tally.moved > FAR.powi(2) * tally.count;
        let mean_error = (tally.model_variances / tally.count).sqrt();
        if let Some(tracks) = &mut unmoved {
            // Slack grows just where the rows surprise, which would flatter the evidence.
            let even = Levels::new(levels.measurement.clone(), mean_error);
            tally = smooth(&fit.cell, memory, tracks, &even, engine)?;
        }
        // The evidence is that at the best common factor on both kinds of noise.
        let spare = (tally.count - fit.freedom).max(1.0);
        let factor = (tally.squares / spare).max(f64::MIN_POSITIVE);
        let cost = 0.5 * (tally.log_variances + spare * (factor.ln() + 1.0) + fit.freedom)
            + fit.complexity;
        let cost = cost / tally.count;
        if !cost.is_finite() {
            break;
        }
        let variances = levels.measurement.iter().zip(&tally.pulls);
        let variances = variances
            .map(|(own, [seen, expected])| own * own * seen / expected * tally.count / spare);
        levels = Levels::from_variances(variances);
        if has_moved_far {
            levels.slack = SLACK;
        }
        let least = best.as_ref().map_or(f64::INFINITY, |own| own.cost);
        if cost < least {
            best = Some(Annealed {
                fit,
                tracks: tracks.clone(),
                levels: Levels::new(levels.measurement.clone(), mean_error),
                cost,
            });
        } else if (cost - least) * tally.count > HOPELESS {
            break;
        }
        model_error *= FALL;
    }
    best.ok_or(Error::Overflow)
}

/// Finds the paths of further tracks, for a model and levels that are settled.
pub(crate) fn follow(
    cell: &Arc<dyn Cell<f64>>,
    memory: usize,
    tracks: &mut [Track],
    levels: &Levels,
    engine: &Engine,
) -> Result<()> {
    let looser = [1.0, 0.1, 0.01]
        .map(|ratio| levels.clone().with_model_error(ratio))
        .into_iter();
    for levels in looser
        .filter(|own| own.model > levels.model)
        .chain([levels.clone()])
    {
        smooth(cell, memory, tracks, &levels, engine)?;
    }
    Ok(())
}
