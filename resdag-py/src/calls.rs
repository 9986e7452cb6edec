//! How calls run: without the GIL, open to Ctrl-C, and with errors as exceptions.

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use pyo3::exceptions::{PyOSError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use resdag::{Engine, Error, Monitor};

use crate::arrays::Output;

const SIGNAL_CHECKS: Duration = Duration::from_millis(50);

pub fn raised(error: Error) -> PyErr {
    let message = error.to_string();
    match error {
        Error::Io { cause, .. } => match cause.raw_os_error() {
            Some(number) => PyOSError::new_err((number, message)),
            None => PyOSError::new_err(message),
        },
        Error::Diverged { rows, .. } => Python::attach(|py| {
            let error = PyValueError::new_err(message);
            let rows = Output(*rows)
                .into_pyobject(py)
                .and_then(|pair| pair.get_item(0));
            rows.and_then(|rows| error.value(py).setattr("rows", rows))
                .err()
                .unwrap_or(error)
        }),
        _ => PyValueError::new_err(message),
    }
}

/// Runs while other Python threads do.
pub fn detached<R: Send>(
    py: Python<'_>,
    work: impl FnOnce() -> resdag::Result<R> + Send,
) -> PyResult<R> {
    py.detach(work).map_err(raised)
}

/// Runs on a thread of its own, since only this one can see Ctrl-C. The work then stops at its next
/// step.
pub fn interruptible<R: Send + 'static>(
    py: Python<'_>,
    engine: Engine,
    work: impl FnOnce(&Engine) -> resdag::Result<R> + Send + 'static,
) -> PyResult<R> {
    let (sender, receiver) = channel();
    let monitor = Arc::new(Monitor::default());
    let engine = engine.with_monitor(monitor.clone());
    let receiver = Mutex::new(receiver);
    std::thread::Builder::new()
        .stack_size(8 << 20)
        .spawn(move || sender.send(work(&engine)))?;
    loop {
        match py.detach(|| {
            receiver
                .lock()
                .map_or(Err(RecvTimeoutError::Disconnected), |receiver| {
                    receiver.recv_timeout(SIGNAL_CHECKS)
                })
        }) {
            Ok(outcome) => return outcome.map_err(raised),
            Err(RecvTimeoutError::Timeout) => py.check_signals().inspect_err(|_| monitor.stop())?,
            Err(RecvTimeoutError::Disconnected) => {
                return Err(PyRuntimeError::new_err("resdag failed unexpectedly"));
            }
        }
    }
}
