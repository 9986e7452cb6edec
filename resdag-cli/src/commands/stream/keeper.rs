//! Keeps a stream's state and what it has learnt in files: at intervals, on a signal, and at the end.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use resdag::{Engine, OutputFile, Streamer};

use crate::output::say;
use crate::signals::StopRequest;

const TICK: Duration = Duration::from_millis(50);
/// How long the rows that have already been read may take after a signal. A stream that is waiting
/// for its input, or for its reader, would never end by itself.
const GRACE: Duration = Duration::from_millis(200);

/// A stream, and the files that it is kept in.
pub struct Kept {
    pub streamer: Streamer,
    /// Whether rows have come since the files were written.
    pub has_news: bool,
    pub state_path: Option<PathBuf>,
    pub model_path: Option<PathBuf>,
}

fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    use std::io::Write;
    Ok(OutputFile::create(path)?.write_with(|file| file.write_all(bytes))?)
}

impl Kept {
    pub fn save(&mut self) -> Result<()> {
        if let Some(path) = &self.state_path {
            replace(path, &self.streamer.to_bytes()?)?;
        }
        if let Some(path) = &self.model_path {
            replace(path, &self.streamer.model()?.to_bytes()?)?;
        }
        self.has_news = false;
        Ok(())
    }
}

/// The stream in this file if there is one, which must have begun as `fresh` does.
pub fn resumed(path: &Path, fresh: Streamer, engine: &Engine) -> Result<Streamer> {
    let read = || {
        let kept = Streamer::from_bytes(&std::fs::read(path)?, engine)?;
        ensure!(
            kept.began_as(&fresh)?,
            "it is for another --model, --update or --forgetting; give the same as before, or delete it"
        );
        Ok(kept)
    };
    if !path.exists() {
        return Ok(fresh);
    }
    read().with_context(|| format!("cannot go on from the state {}", path.display()))
}

/// A kept stream that the thread which reads rows shares with the one that saves.
#[derive(Clone)]
pub struct Keeper(Arc<Mutex<Kept>>);

impl Keeper {
    pub fn new(kept: Kept) -> Self {
        Self(Arc::new(Mutex::new(kept)))
    }

    pub fn lock(&self) -> MutexGuard<'_, Kept> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Starts the thread that saves after each `interval`, and that ends the program after a signal.
    pub fn watch(&self, interval: Duration, stop: StopRequest) -> Result<()> {
        let keeper = self.clone();
        std::thread::Builder::new().spawn(move || {
            keeper.save_at_intervals(interval, &stop);
            std::thread::sleep(GRACE);
            // The lock is held to the end, so that no row is taken that the files would lack.
            let mut kept = keeper.lock();
            let outcome = kept
                .save()
                .inspect_err(|error| say(format_args!("error: {error:#}")));
            std::process::exit(outcome.is_err().into())
        })?;
        Ok(())
    }

    fn save_at_intervals(&self, interval: Duration, stop: &StopRequest) {
        let mut last_save = Instant::now();
        while !stop.is_made() {
            std::thread::sleep(TICK);
            if last_save.elapsed() < interval {
                continue;
            }
            let mut kept = self.lock();
            // A disk that is full for a while must not end the service.
            if kept.has_news
                && let Err(error) = kept.save()
            {
                say(format_args!("warning: {error:#}"));
            }
            last_save = Instant::now();
        }
    }
}
