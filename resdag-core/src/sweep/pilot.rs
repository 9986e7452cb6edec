//! Estimates how many rows a cell needs to forget its start.

use std::sync::Arc;

use super::schedule::JoinedSeries;
use super::{Feed, SEAM_ROUNDINGS, distance_and_size};
use crate::random::Stream;
use crate::{Cell, Engine, Runner, Team};

/// Fewer rows cannot repay the estimate.
pub(super) const LEAST_ROWS: usize = 512;
/// Few estimates are shorter.
pub(super) const LEAST_OVERLAP: usize = 16;
/// The places along the joined series at which two runs are compared.
const PAIRS: usize = 4;
/// The steps between comparisons.
const STRIDE: usize = 4;
/// The rate of forgetting is measured while the distance falls between these parts of its first
/// value.
const FIRST_MARK: f64 = 3e-2;
const SECOND_MARK: f64 = 1e-4;
/// The rate varies along a series, and a failed seam costs a whole sweep.
const MARGIN: f64 = 1.3;

/// The overlap for a cell that seems to need `needed` rows. Where pieces are long, caution is
/// cheap.
fn with_margin(needed: f64, rows: usize) -> usize {
    (MARGIN * needed + needed.min(rows as f64 / 400.0)) as usize + LEAST_OVERLAP / 2
}

/// Watches pairs of runs draw together and extrapolates to rounding. `None` if they are too slow to
/// gain anything.
pub(super) fn overlap(
    cell: &Arc<dyn Cell<f64>>,
    feed: &dyn Feed,
    joined: &JoinedSeries,
    engine: &Engine,
) -> Option<usize> {
    let lanes = 2 * PAIRS;
    let rows = joined.len();
    let mut runner = Runner::new(cell.clone(), lanes);
    let mut stream = Stream::new(0, "pilot", 0);
    let other_start: Vec<f64> = stream
        .weights(cell.state_width())
        .into_iter()
        .map(f64::from)
        .collect();
    (0..PAIRS)
        .try_for_each(|pair| runner.set_state(2 * pair + 1, &other_start))
        .ok()?;

    let mut first_mark = None;
    Team::scope(
        engine.threads(),
        cell.cost(lanes),
        4 * LEAST_OVERLAP,
        |team| {
            for steps in 1..=rows / 16 {
                for lane in 0..lanes {
                    let place = joined.place(lane / 2 * rows / PAIRS + steps - 1);
                    feed.write(place, &mut runner.input_and_output().0[lane..], lanes);
                }
                runner.advance(team);
                if !steps.is_multiple_of(STRIDE) {
                    continue;
                }
                let states = |offset| {
                    (0..PAIRS)
                        .flat_map(|pair| runner.state(2 * pair + offset))
                        .collect::<Vec<_>>()
                };
                let (distance, size) = distance_and_size(&states(0), &states(1));
                let goal = SEAM_ROUNDINGS * cell.precision() * size;
                match first_mark {
                    _ if distance <= goal => return Some(with_margin(steps as f64, rows)),
                    None if distance <= FIRST_MARK => first_mark = Some((steps, distance)),
                    Some((then, earlier)) if distance <= earlier * SECOND_MARK / FIRST_MARK => {
                        let more = (steps - then) as f64 * (distance / goal).ln()
                            / (earlier / distance).ln();
                        return more
                            .is_finite()
                            .then(|| with_margin(steps as f64 + more, rows));
                    }
                    _ => {}
                }
            }
            None
        },
    )
}
