//! Which steps are held out, and where their forecasts start.

use std::cmp::Ordering;

use resdag_core::sweep::Place;

use crate::data::Rows;

/// The steps before the first fold, in multiples of a fold's length.
const FOLDS_BEFORE_THE_FIRST: usize = 3;

/// Whether to hold out each series, if their drivers are parameters of at least three settings. A
/// third of the settings are held out, and never the extremes.
pub(super) fn held_series(rows: &Rows<'_>) -> Option<Vec<bool>> {
    let parameters = rows.parameters()?;
    let mut settings = parameters.clone();
    settings.sort_by(|a, b| a.partial_cmp(b).unwrap_or(Ordering::Equal));
    settings.dedup();
    let inner = settings
        .get(1..settings.len() - 1)
        .filter(|own| !own.is_empty())?;
    let is_held = |own: &Vec<f64>| inner.iter().step_by(3).any(|held| held == own);
    Some(parameters.iter().map(is_held).collect())
}

/// The steps to hold out of one series, given its usable ones.
pub(super) fn held_steps(usable: &[usize], folds: usize) -> &[usize] {
    let wanted_length = (usable.len() / (FOLDS_BEFORE_THE_FIRST + folds)).max(1);
    // One step at least is left to fit.
    let fold_length = wanted_length.min(usable.len().saturating_sub(1) / folds);
    &usable[usable.len() - folds * fold_length..]
}

/// About `wanted` origins, of which each series has its share. They leave room for a whole forecast
/// where they can.
pub(super) fn spread_origins(held: &[&[usize]], horizon: usize, wanted: usize) -> Vec<Place> {
    let room_in = |steps: &[usize]| {
        (steps.len() + 1)
            .saturating_sub(horizon)
            .max(steps.len().min(1))
    };
    let total_room = held.iter().map(|steps| room_in(steps)).sum();
    let mut origins = Vec::new();
    for (series, steps) in held.iter().enumerate() {
        let room = room_in(steps);
        let count = (wanted * room).div_ceil(total_room).min(room);
        origins.extend((0..count).map(|index| Place {
            series,
            row: steps[index * room / count],
        }));
    }
    // Each of many series has got one, which may be far too many.
    let spacing = origins.len().div_ceil(2 * wanted);
    origins.into_iter().step_by(spacing).collect()
}
