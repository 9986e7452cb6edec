//! Following a search, and stopping it in time.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use super::Tuning;
use crate::options::Trial;

/// Follows a search, and may stop it. Any function from a batch to a [`ControlFlow`] is one.
///
/// Under MPI only rank 0's observer is asked, and only its earlier trials count.
pub trait SearchObserver {
    /// Sees each finished batch of trials, best first. The first batch is that of automatic
    /// fitting. If this stops the search, the best model so far is fitted.
    fn batch_ended(&mut self, batch: &[Trial]) -> ControlFlow<()>;

    /// Sees each trial after the first batch as soon as it ends, so that a log need lose none.
    fn trial_ended(&mut self, _trial: &Trial) {}

    /// The trials of an earlier search whose batch never ended. They are not made again.
    fn unbatched_trials(&self) -> Vec<Trial> {
        Vec::new()
    }

    /// Hears that the search has ended with models that automatic fitting had already tried.
    fn found_nothing_better(&mut self) {}
}

/// Both see everything, and either may stop the search.
impl<A: SearchObserver, B: SearchObserver> SearchObserver for (A, B) {
    fn batch_ended(&mut self, batch: &[Trial]) -> ControlFlow<()> {
        let first = self.0.batch_ended(batch);
        self.1.batch_ended(batch)?;
        first
    }

    fn trial_ended(&mut self, trial: &Trial) {
        self.0.trial_ended(trial);
        self.1.trial_ended(trial);
    }

    fn unbatched_trials(&self) -> Vec<Trial> {
        [self.0.unbatched_trials(), self.1.unbatched_trials()].concat()
    }

    fn found_nothing_better(&mut self) {
        self.0.found_nothing_better();
        self.1.found_nothing_better();
    }
}

impl<F: FnMut(&[Trial]) -> ControlFlow<()>> SearchObserver for F {
    fn batch_ended(&mut self, batch: &[Trial]) -> ControlFlow<()> {
        self(batch)
    }
}

/// Tells an observer when to stop a search so that it ends, with its final fit, after about a given
/// time.
#[derive(Clone, Debug)]
pub struct SearchClock {
    allowed: Option<Duration>,
    started: Instant,
    /// When the last batch ended, if any has.
    last_ended: Option<Instant>,
}

impl SearchClock {
    /// Starts the clock. A search with neither a `time` nor a number of trials gets
    /// [`Tuning::DEFAULT_TIME`].
    pub fn start(time: Option<Duration>, trials: Option<usize>) -> Self {
        Self {
            allowed: time.or(trials.is_none().then_some(Tuning::DEFAULT_TIME)),
            started: Instant::now(),
            last_ended: None,
        }
    }

    /// Notes that a batch has ended, and returns the share of the time that is spoken for. At 1 or
    /// more, the search should stop.
    pub fn batch_ended(&mut self) -> f64 {
        // The next batch and the final fits would each take about as long as this batch did, or half
        // as long if it was the large one of automatic fitting.
        let ahead = match self.last_ended.replace(Instant::now()) {
            Some(batch_started) => 2 * batch_started.elapsed(),
            None => self.started.elapsed(),
        };
        let foreseen = self.started.elapsed() + ahead;
        self.allowed
            .map_or(0.0, |allowed| foreseen.div_duration_f64(allowed))
    }
}
