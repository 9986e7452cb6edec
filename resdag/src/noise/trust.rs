//! How far a filter should trust its model.
//!
//! A filter is linear around an estimate that has seen only the past, and what that leaves out acts
//! as a further error of the model. A filter that does not allow for it loses the path.

use std::sync::Arc;

use resdag_core::{Cell, Engine};

use super::{Filter, Levels, Track, WhiteErrors};
use crate::base::Result;

/// The model's error is tried at rising multiples of this, up to the noise of the measurements.
const FACTOR: f64 = 3.0;
const MOST_TRIES: i32 = 8;
const MOST_TRACKS: usize = 4;
/// A filter loses the path only seldom, so the most wary one wins whose cost is within this of the
/// least.
const AS_GOOD: f64 = 1e-3;

/// The levels with the model's error at which a filter predicts these tracks best.
pub(crate) fn for_a_filter(
    cell: &Arc<dyn Cell<f64>>,
    memory: usize,
    tracks: &[Track],
    levels: &Levels,
    engine: &Engine,
) -> Result<Levels> {
    let noise = levels
        .measurement
        .iter()
        .copied()
        .fold(levels.model, f64::max);
    let errors = (0..MOST_TRIES).map(|power| levels.model * FACTOR.powi(power));
    let tried = errors
        .filter(|&own| own <= noise)
        .map(|own| Levels::new(levels.measurement.clone(), own));
    let judge = |levels: Levels, _: &Engine| {
        let filter: Arc<dyn Cell<f64>> = Arc::new(Filter::new(
            cell.clone(),
            tracks[0].widths,
            memory,
            levels.clone(),
        )?);
        let sample = tracks.iter().step_by(tracks.len().div_ceil(MOST_TRACKS));
        let count = sample.len() as f64;
        let cost: f64 = sample
            .map(|track| WhiteErrors::new(&filter, memory, track).cost())
            .sum();
        Ok((cost / count, levels))
    };
    let judged = engine
        .map(tried.collect(), judge)
        .into_iter()
        .collect::<Result<Vec<_>>>()?;
    let least = judged.iter().map(|own| own.0).fold(f64::INFINITY, f64::min);
    let wariest = judged.into_iter().rfind(|own| own.0 <= least + AS_GOOD);
    Ok(wariest.map_or_else(|| levels.clone(), |own| own.1))
}
