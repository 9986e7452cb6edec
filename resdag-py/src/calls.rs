//! How calls run: without the GIL, open to Ctrl-C, and with errors as exceptions.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use pyo3::exceptions::{PyKeyboardInterrupt, PyOSError, PyValueError};
use pyo3::prelude::*;
use resdag::{Engine, Error, Monitor};

use crate::arrays::Output;
use crate::callables::{catching, exception_in};

const SIGNAL_CHECKS: Duration = Duration::from_millis(50);
/// Quicker work shows no progress.
const PATIENCE: Duration = Duration::from_secs(2);

/// Shows the seconds so far and the share of a pass over the data, or takes that line away.
fn show_progress(py: Python<'_>, state: Option<(u64, Option<f64>)>) -> PyResult<()> {
    py.import("resdag_rs._messages")?
        .call_method1("show_progress", (state,))
        .map(drop)
}

pub fn raised(error: impl Into<resdag_table::Error>) -> PyErr {
    let error = error.into();
    let message = error.to_string();
    let resdag_table::Error::Library(error) = error else {
        return PyValueError::new_err(message);
    };
    match error {
        Error::Io { cause, .. } => match cause.raw_os_error() {
            Some(number) => PyOSError::new_err((number, message)),
            None => PyOSError::new_err(message),
        },
        Error::Diverged { rows, .. } => Python::attach(|py| {
            let error = PyValueError::new_err(message);
            let outcome = error.value(py).setattr("rows", Output(*rows));
            outcome.err().unwrap_or(error)
        }),
        _ => PyValueError::new_err(message),
    }
}

/// Runs while other Python threads do.
pub fn detached<R: Send, E: Into<resdag_table::Error> + Send>(
    py: Python<'_>,
    work: impl FnOnce() -> Result<R, E> + Send,
) -> PyResult<R> {
    py.detach(|| catching(work))?.map_err(raised)
}

/// Runs on a thread of its own, since only this one can see Ctrl-C. The work then stops at its next
/// step.
pub fn interruptible<R: Send + 'static, E: Into<resdag_table::Error> + Send + 'static>(
    py: Python<'_>,
    engine: Engine,
    work: impl FnOnce(&Engine) -> Result<R, E> + Send + 'static,
) -> PyResult<R> {
    finishable(py, engine, None, work)
}

/// As [`interruptible`], but if there is a `should_finish`, the first Ctrl-C only sets that.
pub fn finishable<R: Send + 'static, E: Into<resdag_table::Error> + Send + 'static>(
    py: Python<'_>,
    engine: Engine,
    should_finish: Option<&AtomicBool>,
    work: impl FnOnce(&Engine) -> Result<R, E> + Send + 'static,
) -> PyResult<R> {
    let started = Instant::now();
    let monitor = Arc::new(Monitor::default());
    let engine = engine.with_monitor(monitor.clone());
    // The worker drops its end of the channel when it is done, even by a panic.
    let (alive, done) = channel::<()>();
    let done = Mutex::new(done);
    let worker = std::thread::Builder::new()
        .stack_size(8 << 20)
        .spawn(move || {
            let _alive = alive;
            work(&engine)
        })?;
    let is_running = || {
        let wait = |done: MutexGuard<'_, Receiver<()>>| done.recv_timeout(SIGNAL_CHECKS);
        matches!(done.lock().map(wait), Ok(Err(RecvTimeoutError::Timeout)))
    };
    let mut signal = Ok(());
    let mut is_shown = false;
    while signal.is_ok() && py.detach(is_running) {
        signal = py.check_signals();
        if signal.is_ok() && started.elapsed() > PATIENCE {
            is_shown = true;
            signal = show_progress(py, Some((started.elapsed().as_secs(), monitor.progress())));
        }
        let is_ctrl_c = signal
            .as_ref()
            .is_err_and(|error| error.is_instance_of::<PyKeyboardInterrupt>(py));
        if is_ctrl_c && should_finish.is_some_and(|flag| !flag.swap(true, Ordering::Relaxed)) {
            signal = Ok(());
        }
    }
    if signal.is_err() {
        monitor.stop();
    }
    // Even after Ctrl-C, since the work may be reading an array that Python is about to change.
    let outcome = py.detach(|| worker.join());
    if is_shown {
        show_progress(py, None)?;
    }
    signal?;
    outcome.map_err(exception_in)?.map_err(raised)
}
