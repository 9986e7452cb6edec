//! Hands out jobs to whichever thread of whichever rank is free.

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use crate::{Engine, Result};

/// How long a message may wait while this rank's threads are busy.
const POLL: Duration = Duration::from_micros(500);
const NO_JOB: u64 = u64::MAX;

fn framed(index: u64, bytes: &[u8]) -> Vec<u8> {
    [&index.to_le_bytes(), bytes].concat()
}

fn unframed(message: &[u8]) -> (u64, &[u8]) {
    message
        .split_first_chunk()
        .map_or((NO_JOB, message), |(index, rest)| {
            (u64::from_le_bytes(*index), rest)
        })
}

impl Engine {
    /// Runs jobs `0..count` in that order as threads come free, and returns all results on every rank. On rank 0,
    /// `finished` sees each result at once.
    ///
    /// # Errors
    /// If the ranks are out of step.
    #[doc(hidden)]
    pub fn farm(
        &self,
        count: usize,
        job: impl Fn(usize, &Engine) -> Vec<u8> + Sync,
        mut finished: impl FnMut(usize, &[u8]),
    ) -> Result<Vec<Vec<u8>>> {
        let (ranks, workers) = (self.ranks(), self.threads().min(count).max(1));
        ranks.all(&format!("{count} jobs"), true)?;
        let (share, communicator) = (
            self.alone().with_threads(self.threads() / workers),
            ranks.0.as_deref(),
        );
        let (mut results, mut next) = (vec![Vec::new(); count], 0..count as u64);
        // Rank 0 takes a result, if there is one, and names the next job.
        let mut turn_in = |message: &[u8]| {
            let (index, bytes) = unframed(message);
            if let Some(slot) = results.get_mut(index as usize) {
                finished(index as usize, bytes);
                *slot = bytes.into();
            }
            next.next().unwrap_or(NO_JOB)
        };
        let ask_rank_0 = |message: &[u8]| {
            let communicator = communicator?;
            communicator.send(0, message);
            loop {
                match communicator.receive() {
                    None => std::thread::sleep(POLL / 5),
                    answer => return answer,
                }
            }
        };

        std::thread::scope(|scope| {
            let (sender, receiver) = channel::<std::thread::Result<Vec<u8>>>();
            // Each worker starts by turning in nothing. Other ranks stay until each of theirs has been told to stop.
            (0..workers).for_each(|_| _ = sender.send(Ok(framed(NO_JOB, &[]))));
            let (mut busy, mut other_ranks) = (
                workers,
                if ranks.rank() == 0 {
                    ranks.size() - 1
                } else {
                    0
                },
            );
            while busy > 0 || other_ranks > 0 {
                while let Some((communicator, (rank, message))) = communicator
                    .filter(|_| other_ranks > 0)
                    .and_then(|own| Some((own, own.receive()?)))
                {
                    match message.is_empty() {
                        true => other_ranks -= 1,
                        false => communicator.send(rank, &framed(turn_in(&message), &[])),
                    }
                }
                let message = match receiver.recv_timeout(if other_ranks > 0 {
                    POLL
                } else if busy > 0 {
                    Duration::MAX
                } else {
                    Duration::ZERO
                }) {
                    Ok(message) => message.unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
                    Err(RecvTimeoutError::Timeout | RecvTimeoutError::Disconnected) => continue,
                };
                match if ranks.rank() == 0 {
                    turn_in(&message)
                } else {
                    ask_rank_0(&message).map_or(NO_JOB, |answer| unframed(&answer.1).0)
                } {
                    NO_JOB => busy -= 1,
                    index => {
                        let (sender, job, share) = (sender.clone(), &job, &share);
                        let run = std::panic::AssertUnwindSafe(move || {
                            framed(index, &job(index as usize, share))
                        });
                        scope.spawn(move || sender.send(std::panic::catch_unwind(run)));
                    }
                }
            }
        });
        let Some(communicator) = communicator else {
            return Ok(results);
        };
        if ranks.rank() > 0 {
            communicator.send(0, &[]);
        }
        results
            .iter()
            .map(|result| Ok(ranks.gather("a result", result)?.swap_remove(0)))
            .collect()
    }
}
