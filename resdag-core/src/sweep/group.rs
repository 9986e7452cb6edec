//! One thread's share of a sweep.

use std::sync::Arc;

use super::schedule::{JoinedSeries, Piece};
use super::{Feed, Observer};
use crate::{Cell, Engine, Result, Runner, Team};

/// The states at the two ends of a piece.
#[derive(Clone, Default)]
pub(super) struct Ends {
    /// Before its first row, if that is a guess.
    pub entry: Option<Vec<f64>>,
    /// After its last row.
    pub exit: Vec<f64>,
}

/// Runs `pieces` as the lanes of one batch.
pub(super) fn run(
    cell: &Arc<dyn Cell<f64>>,
    feed: &dyn Feed,
    joined: &JoinedSeries,
    pieces: &[Piece],
    observer: &mut impl Observer,
    engine: &Engine,
) -> Result<Vec<Ends>> {
    let lanes = pieces.len();
    let steps = pieces
        .iter()
        .map(|piece| piece.rows.end - piece.start)
        .max()
        .unwrap_or(0);
    let mut runner = Runner::new(cell.clone(), lanes);
    let mut next: Vec<_> = pieces
        .iter()
        .map(|piece| joined.place(piece.start))
        .collect();
    let mut places = vec![None; lanes];
    let mut ends = vec![Ends::default(); lanes];
    let mut pass = engine.pass(steps);
    Team::scope(engine.threads(), cell.cost(lanes), steps, |team| {
        // One round more than there are steps, to take the last exits.
        for step in 0..=steps {
            for (lane, piece) in pieces.iter().enumerate() {
                let position = piece.start + step;
                let place = next[lane];
                places[lane] = piece.rows.contains(&position).then_some(place);
                if position == piece.rows.start && piece.is_guess {
                    ends[lane].entry = Some(runner.state(lane));
                }
                if position == piece.rows.end {
                    ends[lane].exit = runner.state(lane);
                } else if position < piece.rows.end {
                    if place.row == 0 {
                        runner.reset(lane);
                    }
                    feed.write(place, &mut runner.input_and_output().0[lane..], lanes);
                    next[lane] = joined.after(place);
                }
            }
            if step < steps {
                pass.step()?;
                runner.advance(team);
                observer.observe(&runner, &places, engine)?;
            }
        }
        Ok(())
    })?;
    observer.finish(engine)?;
    Ok(ends)
}
