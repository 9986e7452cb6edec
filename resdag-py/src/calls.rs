//! How calls run: without the GIL, open to Ctrl-C, and with errors as exceptions.

use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use pyo3::exceptions::{PyOSError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use resdag::{Engine, Error, Monitor};

use crate::arrays::Output;

const SIGNAL_CHECKS: Duration = Duration::from_millis(50);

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
    py.detach(work).map_err(raised)
}

/// Runs on a thread of its own, since only this one can see Ctrl-C. The work then stops at its next
/// step.
pub fn interruptible<R: Send + 'static, E: Into<resdag_table::Error> + Send + 'static>(
    py: Python<'_>,
    engine: Engine,
    work: impl FnOnce(&Engine) -> Result<R, E> + Send + 'static,
) -> PyResult<R> {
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
    while signal.is_ok() && py.detach(is_running) {
        signal = py.check_signals().inspect_err(|_| monitor.stop());
    }
    // Even after Ctrl-C, since the work may be reading an array that Python is about to change.
    let outcome = py.detach(|| worker.join());
    signal?;
    outcome
        .map_err(|_| PyRuntimeError::new_err("resdag failed unexpectedly"))?
        .map_err(raised)
}
