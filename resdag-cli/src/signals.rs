//! The signals that ask a long command to finish and keep its work.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

#[cfg(unix)]
const SIGNALS: [i32; 3] = [SIGINT, SIGTERM, signal_hook::consts::SIGHUP];
#[cfg(not(unix))]
const SIGNALS: [i32; 2] = [SIGINT, SIGTERM];
const STATUS_AFTER_CTRL_C: i32 = 130;

/// Whether a signal has asked the command to finish.
#[derive(Clone, Default)]
pub struct StopRequest(Arc<AtomicBool>);

/// The signals that the command was started to ignore, as by `nohup`, as bits from signal 1 up.
fn ignored_signals() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let mask = status
        .lines()
        .find_map(|line| line.strip_prefix("SigIgn:"))?;
    u64::from_str_radix(mask.trim(), 16).ok()
}

impl StopRequest {
    /// Starts to listen. After one request, Ctrl-C ends the program at once.
    pub fn listen() -> Result<Self> {
        let request = Self::default();
        let ignored = ignored_signals().unwrap_or(0);
        for signal in SIGNALS
            .into_iter()
            .filter(|signal| ignored >> (signal - 1) & 1 == 0)
        {
            if signal == SIGINT {
                flag::register_conditional_shutdown(
                    signal,
                    STATUS_AFTER_CTRL_C,
                    request.0.clone(),
                )?;
            }
            flag::register(signal, request.0.clone())?;
        }
        Ok(request)
    }

    pub fn is_made(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}
