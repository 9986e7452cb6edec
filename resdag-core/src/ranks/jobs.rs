//! Hands out jobs to whichever thread of whichever rank is free.
//!
//! Rank 0 keeps the queue. Another rank sends it each result, or an empty request, and gets the
//! number of the next job in return.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use super::Communicator;
use crate::{Engine, Error, Result};

/// How long a message from another rank may wait while rank 0's own threads are busy.
const POLL: Duration = Duration::from_micros(500);
/// The job number in a request without a result, and in the answer that no job is left.
const NO_JOB: u64 = u64::MAX;

/// A job's result, which can travel to another rank. Within one process it is never turned into
/// bytes.
pub trait Portable: Send {
    /// The result as a message.
    fn to_bytes(&self) -> Vec<u8>;

    /// The result that [`to_bytes`](Self::to_bytes) gave this message.
    fn from_bytes(bytes: &[u8]) -> Self;
}

/// A job that has ended.
struct Done<T> {
    job: usize,
    result: T,
}

fn message(job: Option<usize>, content: &[u8]) -> Vec<u8> {
    let number = job.map_or(NO_JOB, |job| job as u64);
    [&number.to_le_bytes(), content].concat()
}

fn job_and_content(message: &[u8]) -> Option<(usize, &[u8])> {
    let (number, content) = message.split_first_chunk()?;
    let number = u64::from_le_bytes(*number);
    (number != NO_JOB).then_some((number as usize, content))
}

/// This process' worker threads, as the thread that talks to other ranks sees them.
struct Workers<T> {
    jobs: Sender<usize>,
    results: Receiver<std::thread::Result<Done<T>>>,
    count: usize,
    busy: usize,
}

impl<T> Workers<T> {
    fn start(&mut self, job: Option<usize>) {
        if let Some(job) = job {
            self.busy += usize::from(self.jobs.send(job).is_ok());
        }
    }

    /// The next job to end within this time. A worker's panic goes on in this thread.
    fn wait(&mut self, patience: Duration) -> Option<Done<T>> {
        let outcome = self.results.recv_timeout(patience).ok()?;
        self.busy -= 1;
        Some(outcome.unwrap_or_else(|panic| resume_unwind(panic)))
    }
}

/// Rank 0's record of the jobs.
struct Queue<T, F> {
    waiting: Range<usize>,
    results: Vec<Option<T>>,
    finished: F,
}

impl<T: Portable, F: FnMut(usize, &T)> Queue<T, F> {
    /// Takes a result, if there is one, and names the next job.
    fn trade(&mut self, done: Option<Done<T>>) -> Option<usize> {
        if let Some(Done { job, result }) = done {
            (self.finished)(job, &result);
            self.results[job] = Some(result);
        }
        self.waiting.next()
    }

    /// Answers the requests that have arrived, and returns how many ranks said that they have left.
    fn answer(&mut self, communicator: &dyn Communicator) -> usize {
        let mut leavers = 0;
        while let Some((rank, request)) = communicator.receive() {
            if request.is_empty() {
                leavers += 1;
                continue;
            }
            let done = job_and_content(&request).map(|(job, content)| Done {
                job,
                result: T::from_bytes(content),
            });
            communicator.send(rank, &message(self.trade(done), &[]));
        }
        leavers
    }

    /// Keeps this rank's workers and all other ranks busy until every job has ended.
    fn lead(&mut self, mut workers: Workers<T>, communicator: Option<&dyn Communicator>) {
        for _ in 0..workers.count {
            workers.start(self.trade(None));
        }
        let mut followers = communicator.map_or(0, |world| world.rank_and_size().1 - 1);
        while workers.busy > 0 || followers > 0 {
            let patience = if followers > 0 { POLL } else { Duration::MAX };
            if let Some(done) = workers.wait(patience) {
                workers.start(self.trade(Some(done)));
            }
            followers -= communicator.map_or(0, |world| self.answer(world));
        }
    }
}

/// Does the jobs that rank 0 hands to this rank, until there are no more.
fn follow<T: Portable>(mut workers: Workers<T>, communicator: &dyn Communicator) {
    let trade = |request: Vec<u8>| {
        communicator.send(0, &request);
        loop {
            match communicator.receive() {
                Some((_, answer)) => return job_and_content(&answer).map(|(job, _)| job),
                None => std::thread::sleep(POLL / 5),
            }
        }
    };
    for _ in 0..workers.count {
        workers.start(trade(message(None, &[])));
    }
    while workers.busy > 0 {
        if let Some(Done { job, result }) = workers.wait(Duration::MAX) {
            workers.start(trade(message(Some(job), &result.to_bytes())));
        }
    }
    communicator.send(0, &[]);
}

impl Engine {
    /// Runs jobs `0..count` in that order as threads come free on any rank, and returns all results
    /// on every rank. On rank 0, `finished` sees each result at once. Each job gets a share of
    /// its rank's threads.
    ///
    /// # Errors
    /// If the ranks are out of step, or the system refuses a thread.
    pub fn share_jobs<T: Portable>(
        &self,
        count: usize,
        run: impl Fn(usize, &Engine) -> T + Sync,
        finished: impl FnMut(usize, &T),
    ) -> Result<Vec<T>> {
        let ranks = self.ranks();
        ranks.all(&format!("{count} jobs"), true)?;
        let communicator = ranks.0.as_deref();
        let worker_count = self.threads().min(count).max(1);
        // With other ranks, it is not known which jobs will be this one's last.
        let share_of = |job: usize| match communicator {
            Some(_) => self.alone().with_threads(self.threads() / worker_count),
            None => self.share_of(job, count),
        };
        let mut queue = Queue {
            waiting: 0..count,
            results: (0..count).map(|_| None).collect(),
            finished,
        };

        let (job_sender, job_receiver) = channel();
        let (result_sender, result_receiver) = channel();
        let job_receiver = Mutex::new(job_receiver);
        let next_job = || {
            let jobs = job_receiver.lock().unwrap_or_else(PoisonError::into_inner);
            jobs.recv().ok()
        };
        let work = || {
            while let Some(job) = next_job() {
                let result = catch_unwind(AssertUnwindSafe(|| run(job, &share_of(job))));
                _ = result_sender.send(result.map(|result| Done { job, result }));
            }
        };
        std::thread::scope(|scope| {
            // The threads end when this is dropped, since their channel then closes.
            let workers = Workers {
                jobs: job_sender,
                results: result_receiver,
                count: worker_count,
                busy: 0,
            };
            for _ in 0..worker_count {
                let refused =
                    |cause| Error::invalid("threads", worker_count, format!("use fewer: {cause}"));
                std::thread::Builder::new()
                    .spawn_scoped(scope, work)
                    .map_err(refused)?;
            }
            match communicator {
                Some(world) if ranks.rank() > 0 => follow(workers, world),
                _ => queue.lead(workers, communicator),
            }
            Ok(())
        })?;

        if communicator.is_none() {
            return Ok(queue.results.into_iter().flatten().collect());
        }
        let from_rank_0 = |own: Option<T>| {
            let bytes = own.as_ref().map(T::to_bytes).unwrap_or_default();
            let gathered = ranks.gather("a result", &bytes)?;
            Ok(own.unwrap_or_else(|| T::from_bytes(&gathered[0])))
        };
        queue.results.into_iter().map(from_rank_0).collect()
    }
}
