use std::fmt::{self, Display};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use rayon::prelude::*;

use crate::monitor::Pass;
use crate::{Backend, Error, Monitor, Ranks, Result, SimdLevel};

pub(crate) trait BothPrecisions: Backend<f32> + Backend<f64> {}

impl<B: Backend<f32> + Backend<f64>> BothPrecisions for B {}

/// Whose products advance an echo state network.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[strum(serialize_all = "kebab-case")]
pub enum Stepping {
    /// This crate's kernels, which exploit sparsity and half-width weights.
    #[default]
    Fused,
    /// The backend's [`CellStepper`](crate::backend::CellStepper), on dense full-width copies of
    /// the weights.
    Backend,
}

/// Where and how the arithmetic runs: backend, threads, instruction set and memory limit.
///
/// Nothing here is part of a model. Two engines give the same results up to rounding.
#[derive(Clone)]
pub struct Engine {
    pub(crate) backend: Arc<dyn BothPrecisions>,
    name: &'static str,
    threads: Option<usize>,
    simd: SimdLevel,
    stepping: Stepping,
    memory_limit: u64,
    ranks: Ranks,
    monitor: Option<Arc<Monitor>>,
}

impl Engine {
    /// An engine on `backend`, with all of rayon's threads and the widest vectors that this CPU
    /// has.
    pub fn new(name: &'static str, backend: impl Backend<f32> + Backend<f64> + 'static) -> Self {
        Self {
            backend: Arc::new(backend),
            name,
            threads: None,
            simd: SimdLevel::best(),
            stepping: Stepping::default(),
            memory_limit: u64::MAX,
            ranks: Ranks::default(),
            monitor: None,
        }
    }

    /// Uses at most `threads` threads; 0 restores the default.
    #[must_use]
    pub fn with_threads(mut self, threads: usize) -> Self {
        self.threads = (threads > 0).then_some(threads);
        self
    }

    /// Runs this crate's kernels on `level`. The backend still picks its own.
    ///
    /// # Errors
    /// If this CPU lacks the instructions.
    pub fn with_simd(mut self, level: SimdLevel) -> Result<Self> {
        if !level.is_available() {
            return Err(Error::invalid(
                "simd",
                level,
                format!("this CPU goes up to {}", SimdLevel::best()),
            ));
        }
        self.simd = level;
        Ok(self)
    }

    /// Chooses whose products advance an echo state network.
    #[must_use]
    pub fn with_stepping(mut self, stepping: Stepping) -> Self {
        self.stepping = stepping;
        self
    }

    /// Refuses any request estimated at more than `bytes`.
    #[must_use]
    pub fn with_memory_limit(mut self, bytes: u64) -> Self {
        self.memory_limit = bytes;
        self
    }

    /// Shares the work out among the processes of `ranks`. Every one of them must then make the
    /// same calls with this engine, in the same order. By default an engine is one process alone.
    #[must_use]
    pub fn with_ranks(mut self, ranks: Ranks) -> Self {
        self.ranks = ranks;
        self
    }

    /// Lets `monitor` see how far long work has come, and stop it.
    #[must_use]
    pub fn with_monitor(mut self, monitor: Arc<Monitor>) -> Self {
        self.monitor = Some(monitor);
        self
    }

    /// Checks that the work is still wanted. A long computation calls this between its parts.
    ///
    /// # Errors
    /// [`Error::Interrupted`], once [`Monitor::stop`] has been called on this engine's monitor.
    pub fn check_stop(&self) -> Result<()> {
        self.monitor.as_deref().map_or(Ok(()), Monitor::check)
    }

    /// Announces a loop of `steps` steps to this engine's monitor, if it has one. Call `step` on
    /// the result once in each round: that advances [`Monitor::progress`], and fails with
    /// [`Error::Interrupted`] after [`Monitor::stop`]. The loop counts as running until the result
    /// is dropped.
    pub fn pass(&self, steps: usize) -> Pass<'_> {
        Pass::new(self.monitor.as_deref(), steps)
    }

    /// The same engine, for work that this process does by itself.
    #[must_use]
    pub fn alone(&self) -> Self {
        self.clone().with_ranks(Ranks::default())
    }

    /// The processes that share this engine's work.
    pub fn ranks(&self) -> &Ranks {
        &self.ranks
    }

    /// The backend's name.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The most threads that one call uses.
    pub fn threads(&self) -> usize {
        self.threads.unwrap_or_else(rayon::current_num_threads)
    }

    /// The instruction set of this crate's kernels.
    pub fn simd(&self) -> SimdLevel {
        self.simd
    }

    /// Whose products advance an echo state network.
    pub fn stepping(&self) -> Stepping {
        self.stepping
    }

    /// Checks, before allocating, that `bytes` can be had. The count is a float so that it cannot
    /// overflow.
    ///
    /// # Errors
    /// [`Error::Memory`], naming `what`.
    pub fn check_memory(&self, what: impl Display, bytes: f64) -> Result<()> {
        const ALWAYS_FINE: f64 = 64e6;
        // The trial reservation touches no page, and finds address-space limits.
        let reservable = || {
            let mut trial = Vec::<u8>::new();
            std::hint::black_box(&mut trial)
                .try_reserve_exact(bytes as usize)
                .is_ok()
        };
        if bytes <= self.memory_limit as f64 && (bytes < ALWAYS_FINE || reservable()) {
            Ok(())
        } else {
            Err(Error::Memory {
                what: what.to_string(),
                bytes,
            })
        }
    }

    /// Maps `items` in order, on up to [`threads`](Self::threads) threads. A call's share of the
    /// threads follows from its position, so its result does not depend on which thread takes it.
    /// Other ranks take no part.
    pub fn map<I: Send, O: Send>(
        &self,
        items: Vec<I>,
        job: impl Fn(I, &Engine) -> O + Sync,
    ) -> Vec<O> {
        let count = items.len();
        let inputs: Vec<Slot<I>> = items
            .into_iter()
            .map(|item| Slot::new(Some(item)))
            .collect();
        let outputs: Vec<Slot<O>> = (0..count).map(|_| Slot::new(None)).collect();
        self.for_each_index(count, &|index, engine| {
            let output = inputs[index].replace(None).map(|item| job(item, engine));
            outputs[index].replace(output);
        });
        outputs
            .iter()
            .filter_map(|output| output.replace(None))
            .collect()
    }

    /// The engine for one of `count` jobs that this one's threads take in order. The last jobs, which
    /// are too few to keep all of them busy, get more threads each.
    pub(crate) fn share_of(&self, job: usize, count: usize) -> Self {
        let threads = self.threads();
        let left_over = count % threads;
        let is_left_over = job >= count - left_over;
        self.alone()
            .with_threads(if is_left_over { threads / left_over } else { 1 })
    }

    /// Calls `job` once for each index below `count`. It is not generic, so that rayon's machinery
    /// is compiled once and not for every caller of [`map`](Self::map).
    fn for_each_index(&self, count: usize, job: &(dyn Fn(usize, &Engine) + Sync)) {
        let workers = self.threads().min(count);
        if workers < 2 {
            let alone = self.alone();
            return (0..count).for_each(|index| job(index, &alone));
        }
        let next = AtomicUsize::new(0);
        (0..workers).into_par_iter().with_max_len(1).for_each(|_| {
            loop {
                let index = next.fetch_add(1, Ordering::Relaxed);
                if index >= count {
                    break;
                }
                job(index, &self.share_of(index, count));
            }
        });
    }
}

/// A place through which a value passes from one thread to another.
struct Slot<T>(Mutex<Option<T>>);

impl<T> Slot<T> {
    fn new(value: Option<T>) -> Self {
        Self(Mutex::new(value))
    }

    fn replace(&self, value: Option<T>) -> Option<T> {
        let mut held = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        std::mem::replace(&mut held, value)
    }
}

impl fmt::Debug for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Engine({}, {} threads, {}, {} steps)",
            self.name,
            self.threads(),
            self.simd,
            self.stepping
        )
    }
}
