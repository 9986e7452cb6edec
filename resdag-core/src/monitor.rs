//! Lets another thread watch long work, and stop it.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use crate::{Error, Result};

/// Threads share the counters, so they write to them only this often.
const STEPS_BETWEEN_REPORTS: usize = 32;

/// Watches the work of an [`Engine`](crate::Engine) that it was [given
/// to](crate::Engine::with_monitor).
#[derive(Debug, Default)]
pub struct Monitor {
    is_stopped: AtomicBool,
    planned: AtomicUsize,
    done: AtomicUsize,
}

impl Monitor {
    /// Makes the work end with [`Error::Interrupted`] at its next row.
    pub fn stop(&self) {
        self.is_stopped.store(true, Relaxed);
    }

    /// The share that is done of the passes over data now running, if any are. A fit may make
    /// several in turn.
    pub fn progress(&self) -> Option<f64> {
        let planned = self.planned.load(Relaxed);
        let done = self.done.load(Relaxed);
        (planned > 0).then(|| (done as f64 / planned as f64).min(1.0))
    }

    pub(crate) fn check(&self) -> Result<()> {
        if self.is_stopped.load(Relaxed) {
            Err(Error::Interrupted)
        } else {
            Ok(())
        }
    }
}

/// One thread's run of steps, as a monitor sees it.
pub struct Pass<'a> {
    monitor: Option<&'a Monitor>,
    planned: usize,
    taken: usize,
}

impl<'a> Pass<'a> {
    pub(crate) fn new(monitor: Option<&'a Monitor>, planned: usize) -> Self {
        if let Some(monitor) = monitor {
            monitor.planned.fetch_add(planned, Relaxed);
        }
        Self {
            monitor,
            planned,
            taken: 0,
        }
    }

    /// Counts a step, and fails if the work is no longer wanted.
    #[inline]
    pub fn step(&mut self) -> Result<()> {
        let Some(monitor) = self.monitor else {
            return Ok(());
        };
        self.taken += 1;
        if self.taken.is_multiple_of(STEPS_BETWEEN_REPORTS) {
            monitor.done.fetch_add(STEPS_BETWEEN_REPORTS, Relaxed);
        }
        monitor.check()
    }
}

impl Drop for Pass<'_> {
    fn drop(&mut self) {
        if let Some(monitor) = self.monitor {
            monitor
                .done
                .fetch_sub(self.taken - self.taken % STEPS_BETWEEN_REPORTS, Relaxed);
            monitor.planned.fetch_sub(self.planned, Relaxed);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn progress_is_that_of_the_running_passes() {
        let monitor = Monitor::default();
        let mut first = Pass::new(Some(&monitor), 1_024);
        let second = Pass::new(Some(&monitor), 1_024);
        (0..530).for_each(|_| first.step().unwrap());
        assert_eq!(monitor.progress(), Some(0.25));
        drop(second);
        assert_eq!(monitor.progress(), Some(0.5));
        monitor.stop();
        assert_eq!(first.step(), Err(Error::Interrupted));
        drop(first);
        assert_eq!(monitor.progress(), None);
    }
}
