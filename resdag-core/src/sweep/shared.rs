//! A sweep whose rows are shared out among the ranks, with the seams between them checked as those
//! within one are.

use std::ops::Range;
use std::sync::Arc;

use super::{Feed, JoinedSeries, Observer, Place, SEAM_ROUNDINGS, Sweep, distance_and_size, pilot};
use crate::{Cell, Engine, Error, Result, Runner};

/// A rank's rows, each run of them as a series of its own. The first may begin early.
struct Share<'a> {
    feed: &'a dyn Feed,
    runs: Vec<(usize, Range<usize>)>,
    early: usize,
}

impl Share<'_> {
    fn whole(&self, Place { series, row }: Place) -> Place {
        let (whole, rows) = &self.runs[series];
        Place {
            series: *whole,
            row: rows.start + row - if series == 0 { self.early } else { 0 },
        }
    }
}

impl Feed for Share<'_> {
    fn lengths(&self) -> Vec<usize> {
        self.runs
            .iter()
            .zip([self.early].into_iter().chain(std::iter::repeat(0)))
            .map(|(run, early)| run.1.len() + early)
            .collect()
    }

    fn write(&self, place: Place, slots: &mut [f64], stride: usize) {
        self.feed.write(self.whole(place), slots, stride);
    }
}

/// Shows an observer only the rank's own rows, and notes the states before the first and after the
/// last.
struct Window<'a, O> {
    share: &'a Share<'a>,
    observer: O,
    places: Vec<Option<Place>>,
    /// The state before the first of those rows.
    entry: Option<Vec<f64>>,
    /// The state after the last of those rows.
    exit: Option<Vec<f64>>,
}

impl<O: Observer> Observer for Window<'_, O> {
    fn observe(
        &mut self,
        runner: &Runner<f64>,
        places: &[Option<Place>],
        engine: &Engine,
    ) -> Result<()> {
        let runs = &self.share.runs;
        let early = self.share.early;
        self.places.clear();
        for (lane, place) in places.iter().enumerate() {
            let is_own = |place: &Place| place.series > 0 || place.row >= early;
            self.places
                .push(place.filter(is_own).map(|place| self.share.whole(place)));
            if place.is_some_and(|place| place.series == 0 && place.row + 1 == early) {
                self.entry = Some(runner.state(lane));
            }
            if self.places[lane]
                .zip(runs.last())
                .is_some_and(|(place, last)| place.series == last.0 && place.row + 1 == last.1.end)
            {
                self.exit = Some(runner.state(lane));
            }
        }
        self.observer.observe(runner, &self.places, engine)
    }

    fn finish(&mut self, engine: &Engine) -> Result<()> {
        self.observer.finish(engine)
    }
}

/// What one rank has seen of a sweep.
pub struct Observed<O> {
    /// The observers, which between them have seen each of the rank's rows once.
    pub observers: Vec<O>,
    /// Whether a seam has shown that the cell forgets its start.
    pub has_forgotten: bool,
}

/// As [`Sweep::observe`], on this rank's share of the rows.
///
/// # Errors
/// Those of `make` and of the observers, on any rank.
pub fn observe_share<O: Observer>(
    cell: &Arc<dyn Cell<f64>>,
    feed: &dyn Feed,
    max_observers: usize,
    engine: &Engine,
    make: &dyn Fn() -> Result<O>,
) -> Result<Observed<O>> {
    let ranks = engine.ranks();
    let lengths = feed.lengths();
    // With too few rows, a rank would have no state to pass on.
    if ranks.size() == 1 || lengths.iter().sum::<usize>() < ranks.size() {
        let mut sweep = Sweep::new(cell.clone(), feed, max_observers, engine);
        let observers = if ranks.rank() == 0 {
            sweep.observe(make)
        } else {
            make().map(|idle| vec![idle])
        };
        return Ok(Observed {
            observers: ranks.agree(observers)?,
            has_forgotten: sweep.seams() > 0,
        });
    }
    let runs = ranks.own_rows(&lengths);
    let joined = JoinedSeries::new(&lengths);
    let measured = || {
        (joined.len() >= pilot::LEAST_ROWS)
            .then(|| pilot::overlap(cell, feed, &joined, engine))
            .flatten()
    };
    // Rank 0's, so that all ranks make the same attempts.
    let guess = if ranks.rank() == 0 {
        cell.memory().or_else(measured)
    } else {
        None
    };
    let guess = ranks.gather_values(
        "an overlap",
        vec![guess.map_or(f64::INFINITY, |guess| guess as f64)],
    )?[0][0] as usize;
    for overlap in [guess, guess.saturating_mul(3), usize::MAX] {
        let share = Share {
            feed,
            early: overlap.max(1).min(runs[0].1.start),
            runs: runs.clone(),
        };
        let mut sweep = Sweep::new(cell.clone(), &share, max_observers, engine);
        let window = || {
            Ok(Window {
                share: &share,
                observer: make()?,
                places: Vec::new(),
                entry: None,
                exit: None,
            })
        };
        let mut windows = match ranks.agree(sweep.observe(window)) {
            // A guessed state may overflow where the true one does not.
            Err(Error::NotFinite { .. }) if overlap < usize::MAX => continue,
            windows => windows?,
        };
        let entry = windows.iter_mut().find_map(|window| window.entry.take());
        let exit = windows.iter_mut().find_map(|window| window.exit.take());
        let rank = ranks.rank();
        let mut before = vec![0.0; cell.state_width()];
        let send = exit
            .as_deref()
            .map(|exit| (rank + 1, exit))
            .filter(|_| rank + 1 < ranks.size());
        ranks.exchange(
            send.as_slice(),
            (rank > 0)
                .then(|| (rank - 1, &mut before[..]))
                .as_mut_slice(),
        );
        let (distance, size) = entry
            .filter(|_| share.early < runs[0].1.start)
            .map_or((0.0, 0.0), |entry| distance_and_size(&entry, &before));
        if ranks.all(
            "seams",
            distance <= SEAM_ROUNDINGS * cell.precision() * size || overlap == usize::MAX,
        )? {
            return Ok(Observed {
                observers: windows.into_iter().map(|window| window.observer).collect(),
                has_forgotten: sweep.seams() > 0,
            });
        }
    }
    Err(Error::NotFinite {
        what: "the state".into(),
    })
}
