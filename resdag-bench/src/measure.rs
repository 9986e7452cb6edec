//! Clocks and memory.

use std::time::{Duration, Instant};

use anyhow::Result;

const MOST_RUNS: usize = 5;
const BUDGET: Duration = Duration::from_secs(3);

/// The seconds of the fastest of up to five runs within three seconds, and the last result. The
/// peers are timed the same way.
///
/// # Errors
/// Those of `job`.
pub fn best_of<R>(mut job: impl FnMut() -> Result<R>) -> Result<(f64, R)> {
    let mut times = Vec::new();
    loop {
        let started = Instant::now();
        let result = job()?;
        times.push(started.elapsed());
        if times.len() == MOST_RUNS || times.iter().sum::<Duration>() >= BUDGET {
            return Ok((times.iter().min().unwrap_or(&BUDGET).as_secs_f64(), result));
        }
    }
}

/// The most resident memory that this process has had, in MB, where the system tells.
pub fn peak_megabytes() -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(line.split_whitespace().next()?.parse::<f64>().ok()? * 1024.0 / 1e6)
}

/// Seconds in the unit that suits them, with three digits.
pub fn readable_time(seconds: f64) -> String {
    let units = [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs")];
    let (size, unit) = units
        .into_iter()
        .find(|(size, _)| seconds >= *size)
        .unwrap_or((1e-9, "ns"));
    let value = seconds / size;
    format!(
        "{value:.*} {unit}",
        usize::from(value < 100.0) + usize::from(value < 10.0)
    )
}
