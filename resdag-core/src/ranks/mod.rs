//! The processes of a cluster job. Every algorithm is written over [`Ranks`], which by default is
//! one process alone.

mod jobs;

use std::ops::Range;
use std::sync::Arc;

pub use jobs::Portable;

use crate::{Error, Result};

/// Passes bytes between processes. Only the thread that made it ever calls it.
pub trait Communicator: Send + Sync {
    /// This process' number from 0, and the number of processes.
    fn rank_and_size(&self) -> (usize, usize);

    /// Every rank's bytes, in the order of the ranks. All must call it.
    fn all_gather(&self, bytes: &[u8]) -> Vec<Vec<u8>>;

    /// Sends and receives values whose counts both sides know, all at once.
    fn exchange(&self, sends: &[(usize, &[f64])], receives: &mut [(usize, &mut [f64])]);

    /// Sends a message that [`receive`](Self::receive) takes.
    fn send(&self, rank: usize, bytes: &[u8]);

    /// A message that has arrived, and its sender.
    fn receive(&self) -> Option<(usize, Vec<u8>)>;
}

/// A job's processes. All of them must make the same calls, in the same order.
#[derive(Clone, Default)]
pub struct Ranks(Option<Arc<dyn Communicator>>);

impl Ranks {
    /// The processes behind `communicator`.
    pub fn new(communicator: impl Communicator + 'static) -> Self {
        Self(Some(Arc::new(communicator)))
    }

    /// This process' number, from 0.
    pub fn rank(&self) -> usize {
        self.0.as_ref().map_or(0, |own| own.rank_and_size().0)
    }

    /// The number of processes.
    pub fn size(&self) -> usize {
        self.0.as_ref().map_or(1, |own| own.rank_and_size().1)
    }

    /// The part of `count` items that falls to `rank`.
    pub fn share_of(&self, rank: usize, count: usize) -> Range<usize> {
        let start = |rank: usize| (count as u128 * rank as u128 / self.size() as u128) as usize;
        start(rank)..start(rank + 1)
    }

    /// This rank's part of the rows of series laid end to end, as a range of each series that it
    /// has rows of.
    pub fn own_rows(&self, lengths: &[usize]) -> Vec<(usize, Range<usize>)> {
        let share = self.share_of(self.rank(), lengths.iter().sum());
        let mut start = 0;
        let rows = lengths.iter().map(|length| {
            let [first, end] =
                [share.start, share.end].map(|row| row.saturating_sub(start).min(*length));
            start += length;
            first..end
        });
        rows.enumerate()
            .filter(|(_, rows)| !rows.is_empty())
            .collect()
    }

    /// Every rank's bytes. The `purpose` shows up ranks that have taken different turns, which
    /// would otherwise hang.
    ///
    /// # Errors
    /// If another rank gave another purpose.
    pub fn gather(&self, purpose: &str, bytes: &[u8]) -> Result<Vec<Vec<u8>>> {
        let Some(communicator) = &self.0 else {
            return Ok(vec![bytes.into()]);
        };
        let start = [purpose.as_bytes(), &[0]].concat();
        let content = |(rank, message): (usize, Vec<u8>)| match message.strip_prefix(&start[..]) {
            Some(content) => Ok(content.to_vec()),
            None => Err(Error::Rank {
                rank,
                message:
                    "it is out of step; give all ranks the same files, options and kind of CPU"
                        .into(),
            }),
        };
        communicator
            .all_gather(&[&start, bytes].concat())
            .into_iter()
            .enumerate()
            .map(content)
            .collect()
    }

    /// Every rank's numbers.
    ///
    /// # Errors
    /// As [`gather`](Self::gather).
    pub fn gather_values(&self, purpose: &str, values: Vec<f64>) -> Result<Vec<Vec<f64>>> {
        if self.0.is_none() {
            return Ok(vec![values]);
        }
        let values_of = |bytes: Vec<u8>| {
            let (values, _) = bytes.as_chunks();
            Vec::from_iter(values.iter().copied().map(f64::from_ne_bytes))
        };
        Ok(self
            .gather(purpose, bytemuck::cast_slice(&values))?
            .into_iter()
            .map(values_of)
            .collect())
    }

    /// Whether it holds on every rank.
    ///
    /// # Errors
    /// As [`gather`](Self::gather).
    pub fn all(&self, purpose: &str, holds: bool) -> Result<bool> {
        Ok(self
            .gather(purpose, &[holds.into()])?
            .iter()
            .all(|holds| holds == &[1]))
    }

    /// The outcome, or the failure of the first rank that had one, so that all ranks go on alike.
    ///
    /// # Errors
    /// That failure.
    pub fn agree<T>(&self, outcome: Result<T>) -> Result<T> {
        let message = match &outcome {
            _ if self.0.is_none() => return outcome,
            Ok(_) => String::new(),
            Err(Error::NotFinite { .. }) => "∞".into(),
            Err(error) => error.to_string(),
        };
        match self
            .gather("outcome", message.as_bytes())?
            .into_iter()
            .enumerate()
            .find(|(_, message)| !message.is_empty())
        {
            Some((rank, _)) if rank == self.rank() => outcome,
            Some((_, message)) if message == "∞".as_bytes() => Err(Error::NotFinite {
                what: "another rank's result".into(),
            }),
            Some((rank, message)) => Err(Error::Rank {
                rank,
                message: String::from_utf8_lossy(&message).into(),
            }),
            None => outcome,
        }
    }

    /// As [`Communicator::exchange`].
    pub fn exchange(&self, sends: &[(usize, &[f64])], receives: &mut [(usize, &mut [f64])]) {
        self.0
            .iter()
            .for_each(|communicator| communicator.exchange(sends, receives));
    }

    /// Leaves on every rank what merging all ranks' `own` gives. It goes up a binary tree as
    /// numbers of one count, and down again. `merge` is told whether they replace what is there.
    ///
    /// # Errors
    /// Those of `merge`, on any rank.
    pub fn reduce<T>(
        &self,
        own: &mut T,
        values: impl Fn(&T) -> Vec<f64>,
        merge: impl Fn(&mut T, &[f64], bool) -> Result<()>,
    ) -> Result<()> {
        let rank = self.rank();
        let size = self.size();
        if size == 1 {
            return Ok(());
        }
        let parent = (rank > 0).then(|| rank & (rank - 1));
        let steps = (0..usize::BITS)
            .map(|bit| 1 << bit)
            .take_while(|step| rank.is_multiple_of(2 * step) && rank + step < size);
        let children = Vec::from_iter(steps.map(|step| rank + step));
        let mut buffer = values(own);
        let mut outcome = Ok(());
        for &child in &children {
            self.exchange(&[], &mut [(child, &mut buffer)]);
            outcome = outcome.and_then(|()| merge(own, &buffer, false));
        }
        buffer = if children.is_empty() {
            buffer
        } else {
            values(own)
        };
        if let Some(parent) = parent {
            self.exchange(&[(parent, &buffer)], &mut []);
            self.exchange(&[], &mut [(parent, &mut buffer)]);
            outcome = outcome.and_then(|()| merge(own, &buffer, true));
        }
        self.exchange(
            &Vec::from_iter(children.iter().map(|&child| (child, &buffer[..]))),
            &mut [],
        );
        self.agree(outcome)
    }
}
