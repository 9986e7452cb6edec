//! Shows on a terminal that long work is going on.

use std::io::IsTerminal;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressState, ProgressStyle};
use resdag::{Engine, Monitor};

/// Quicker work shows nothing.
const PATIENCE: Duration = Duration::from_secs(1);
const TICK: Duration = Duration::from_millis(200);

static LINE: Mutex<Option<ProgressBar>> = Mutex::new(None);

fn line() -> MutexGuard<'static, Option<ProgressBar>> {
    LINE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The engine, with its work shown on standard error if that is a terminal.
pub fn show(engine: Engine) -> Engine {
    let Ok(style) = ProgressStyle::with_template("{spinner} Working for {elapsed}{pass}") else {
        return engine;
    };
    if !std::io::stderr().is_terminal() {
        return engine;
    }
    let monitor = Arc::new(Monitor::default());
    let engine = engine.with_monitor(monitor.clone());
    let pass = move |_: &ProgressState, out: &mut dyn std::fmt::Write| {
        if let Some(share) = monitor.progress() {
            _ = write!(out, ", {:.0}% through a pass over the data", 100.0 * share);
        }
    };
    *line() = Some(ProgressBar::new_spinner().with_style(style.with_key("pass", pass)));
    std::thread::spawn(|| {
        std::thread::sleep(PATIENCE);
        while line().as_ref().map(ProgressBar::tick).is_some() {
            std::thread::sleep(TICK);
        }
    });
    engine
}

/// Takes the line away while something else is printed.
pub fn around<R>(print: impl FnOnce() -> R) -> R {
    match &*line() {
        Some(bar) if bar.elapsed() >= PATIENCE => bar.suspend(print),
        _ => print(),
    }
}

pub fn end() {
    if let Some(bar) = line().take() {
        bar.finish_and_clear();
    }
}
