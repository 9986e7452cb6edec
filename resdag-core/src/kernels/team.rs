//! Threads that share out steps of a few microseconds, which is less than a thread pool needs to
//! wake up.

use std::cell::UnsafeCell;
use std::marker::PhantomData;
use std::ops::Range;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::thread::{self, Thread};

/// The least work for each thread in a step, in dense multiply-adds: about two microseconds.
const LEAST_SHARE: usize = 50_000;
/// The least work in all that repays starting a thread.
const LEAST_TOTAL: f64 = 2e7;
/// The checks that a waiting thread makes before it offers its core to others between checks, and
/// before a helper goes to sleep. Sleeping sooner would cost a wake-up in every step when cores are
/// shared.
const SPINS: u32 = 150;
const CHECKS: u32 = 400;

const IDLE: u8 = 0;
const POSTED: u8 = 1;
const RUNNING: u8 = 2;
const DISMISSED: u8 = 3;

type Job<'a> = dyn Fn(usize) + Sync + 'a;

/// The mailbox of one helper, on cache lines of its own.
#[repr(align(128))]
struct Mailbox {
    status: AtomicU8,
    job: UnsafeCell<*const Job<'static>>,
}

// SAFETY: the leader writes `job` only while the status is IDLE, and the helper reads it only while
// it is RUNNING.
unsafe impl Sync for Mailbox {}

impl Mailbox {
    fn serve(&self, part: usize) {
        let mut spins = 0;
        loop {
            match self.status.load(Relaxed) {
                DISMISSED => return,
                POSTED
                    if self
                        .status
                        .compare_exchange(POSTED, RUNNING, Acquire, Relaxed)
                        .is_ok() =>
                {
                    let _done = OnDrop(|| self.status.store(IDLE, Release));
                    // SAFETY: the leader keeps the job alive until it sees the status leave
                    // RUNNING.
                    unsafe { (**self.job.get())(part) };
                    spins = 0;
                }
                _ if spins < SPINS => {
                    spins += 1;
                    std::hint::spin_loop();
                }
                _ if spins < CHECKS => {
                    spins += 1;
                    thread::yield_now();
                }
                _ => {
                    thread::park();
                    spins = 0;
                }
            }
        }
    }

    /// Takes a posted job back, or else waits until the helper is done with it. Returns whether it
    /// was taken back.
    fn reclaim_or_wait(&self) -> bool {
        let mut spins = 0;
        loop {
            match self.status.load(Acquire) {
                IDLE => return false,
                POSTED
                    if self
                        .status
                        .compare_exchange(POSTED, IDLE, Relaxed, Relaxed)
                        .is_ok() =>
                {
                    return true;
                }
                _ if spins < SPINS => {
                    spins += 1;
                    std::hint::spin_loop();
                }
                _ => thread::yield_now(),
            }
        }
    }
}

struct OnDrop<F: FnMut()>(F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0();
    }
}

/// The threads that a run of steps may use.
///
/// The calling thread does any share that its helper has not started, so a team on shared cores is
/// about as fast as one thread. Which thread does a share never changes the result.
#[derive(Clone, Copy, Default)]
pub struct Team<'a> {
    /// One word, which is quicker to pass along than a slice.
    helpers: Option<&'a Vec<(&'a Mailbox, Thread)>>,
    /// Only the thread that formed the team may post jobs.
    leader_only: PhantomData<*const ()>,
}

impl Team<'_> {
    /// The calling thread alone.
    pub fn alone() -> Self {
        Self::default()
    }

    /// How many of `threads` can share a step of `cost` multiply-adds with profit.
    pub(crate) fn size_for(threads: usize, cost: usize) -> usize {
        threads.min(cost / LEAST_SHARE).max(1)
    }

    /// Runs `work` with as many of `threads` as repay their cost over `steps` steps of `cost`
    /// multiply-adds each.
    pub fn scope<R>(
        threads: usize,
        cost: usize,
        steps: usize,
        work: impl FnOnce(Team<'_>) -> R,
    ) -> R {
        let size = Self::size_for(threads, cost);
        if size < 2 || (cost as f64) * (steps as f64) < LEAST_TOTAL {
            return work(Team::alone());
        }
        let nothing: &'static Job<'static> = &|_| ();
        let mailboxes: Vec<_> = (1..size)
            .map(|_| Mailbox {
                status: AtomicU8::new(IDLE),
                job: UnsafeCell::new(nothing),
            })
            .collect();
        thread::scope(|scope| {
            // If the system refuses a thread, the team is smaller.
            let hire = |(index, mailbox)| {
                let helper = thread::Builder::new()
                    .spawn_scoped(scope, move || Mailbox::serve(mailbox, index + 1));
                Some((mailbox, helper.ok()?.thread().clone()))
            };
            let helpers: Vec<_> = mailboxes.iter().enumerate().map_while(hire).collect();
            let _dismiss = OnDrop(|| {
                for (mailbox, helper) in &helpers {
                    mailbox.status.store(DISMISSED, Release);
                    helper.unpark();
                }
            });
            work(Team {
                helpers: Some(&helpers),
                leader_only: PhantomData,
            })
        })
    }

    /// Whether there are helpers.
    pub(crate) fn has_helpers(self) -> bool {
        self.helpers.is_some()
    }

    /// Shares out `out`, which holds `lanes` values for each row, in whole multiples of `granule`
    /// rows. `cost` gives the work for all of it, in multiply-adds.
    #[inline]
    pub(crate) fn split_rows<T: Send>(
        self,
        out: &mut [T],
        lanes: usize,
        granule: usize,
        cost: impl FnOnce() -> usize,
        work: impl Fn(Range<usize>, &mut [T]) + Sync,
    ) {
        let rows = if lanes == 1 {
            out.len()
        } else {
            out.len() / lanes
        };
        let Some(helpers) = self.helpers else {
            return work(0..rows, out);
        };
        let granules = rows.div_ceil(granule);
        let parts = Self::size_for(granules.min(helpers.len() + 1), cost());
        let address = out.as_mut_ptr().expose_provenance();
        Self::run(&helpers[..parts - 1], &move |part| {
            let cut = |part: usize| rows.min(granules * part / parts * granule);
            let rows = cut(part)..cut(part + 1);
            let first = std::ptr::with_exposed_provenance_mut::<T>(address);
            // SAFETY: the parts' rows are disjoint and lie within `out`, and each part runs once.
            let share = unsafe {
                std::slice::from_raw_parts_mut(first.add(rows.start * lanes), rows.len() * lanes)
            };
            work(rows, share);
        });
    }

    /// Calls `job` once with each number from 0 to that of the helpers.
    fn run(helpers: &[(&Mailbox, Thread)], job: &Job<'_>) {
        // Should `job` panic here, no helper may be left holding it.
        let recall = OnDrop(|| {
            helpers
                .iter()
                .for_each(|(mailbox, _)| _ = mailbox.reclaim_or_wait())
        });
        for (mailbox, helper) in helpers {
            // SAFETY: the status is IDLE, and this function does not end before it is IDLE again,
            // so the erased lifetime is never outlived.
            unsafe {
                *mailbox.job.get() = std::mem::transmute::<&Job<'_>, *const Job<'static>>(job)
            };
            mailbox.status.store(POSTED, Release);
            helper.unpark();
        }
        job(0);
        for (index, (mailbox, _)) in helpers.iter().enumerate() {
            if mailbox.reclaim_or_wait() {
                job(index + 1);
            }
        }
        std::mem::forget(recall);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_is_done_once_in_every_step_for_any_team() {
        for (threads, rows) in [(1, 10), (2, 1), (2, 130), (3, 1_000), (8, 333)] {
            let mut counts = vec![0; 2 * rows];
            Team::scope(threads, usize::MAX, 1, |team| {
                assert_eq!(team.helpers.map_or(0, Vec::len), threads - 1);
                for _ in 0..500 {
                    team.split_rows(
                        &mut counts,
                        2,
                        64,
                        || usize::MAX,
                        |rows, share| {
                            share
                                .iter_mut()
                                .enumerate()
                                .for_each(|(i, count)| *count += rows.start + i / 2);
                        },
                    );
                }
            });
            assert!(
                counts
                    .iter()
                    .enumerate()
                    .all(|(i, &count)| count == 500 * (i / 2))
            );
        }
    }

    #[test]
    fn a_panic_in_any_share_reaches_the_caller() {
        for failing_row in [0, 1] {
            let outcome = std::panic::catch_unwind(|| {
                Team::scope(2, usize::MAX, 1, |team| {
                    team.split_rows(
                        &mut [0, 0],
                        1,
                        1,
                        || usize::MAX,
                        |rows, _| assert_ne!(rows.start, failing_row),
                    );
                });
            });
            assert!(outcome.is_err());
        }
    }
}
