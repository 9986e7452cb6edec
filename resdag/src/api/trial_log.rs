//! The log that lets a search go on after an interruption: JSON lines. After a header comes each
//! trial as it ends, and then its whole batch as a list, each in a pair after its checksum.

use std::fs::{File, TryLockError};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use serde_json::json;
use serde_json::value::RawValue;

use super::Targets;
use crate::base::{Error, Result, Series};
use crate::options::{Config, Trial};
use crate::score::Metric;
use crate::select::{SearchObserver, Tuning};

const START: &str = r#"{"resdag_trials":"#;
/// Raised when earlier trials can no longer be compared with new ones.
const VERSION: u32 = 2;

/// An observer that appends a search's trials to a file. The default one writes nothing.
#[derive(Default)]
pub struct TrialLog {
    file: Option<File>,
    path: PathBuf,
    batches: Vec<Vec<Trial>>,
    /// The trials of a batch that never ended.
    unbatched: Vec<Trial>,
    /// Why the last batch could not be written.
    failure: Option<io::Error>,
}

#[derive(serde::Deserialize)]
#[serde(untagged)]
enum Line {
    Batch(Vec<Trial>),
    Trial(Box<Trial>),
}

impl Line {
    fn parse(bytes: &[u8]) -> Option<Self> {
        let (checksum, content): (u32, &RawValue) = serde_json::from_slice(bytes).ok()?;
        let is_intact = checksum == crc32fast::hash(content.get().as_bytes());
        serde_json::from_str(content.get())
            .ok()
            .filter(|_| is_intact)
    }
}

/// The first line of a log, which tells its search from any other.
fn header(
    config: &Config,
    series: &[Series],
    targets: Option<&Targets>,
    tuning: &Tuning,
) -> String {
    let mut checksum = crc32fast::Hasher::new();
    for series in series {
        checksum.update(format!("{} × {}", series.len(), series.width()).as_bytes());
        checksum.update(bytemuck::cast_slice(series.values()));
    }
    checksum.update(format!("{targets:?} {}", config.supplied_as_text()).as_bytes());
    let search = json!({
        "data": checksum.finalize(),
        "config": config,
        "space": tuning.space,
        "seeds": tuning.seeds,
        "metric": tuning.metric.as_ref().map(Metric::name),
    });
    format!("{START}{VERSION},\"search\":{search}}}\n")
}

/// Shortens a file, and moves to its new end.
fn cut(file: &mut File, length: u64) -> io::Result<()> {
    file.set_len(length)?;
    file.seek(SeekFrom::End(0)).map(drop)
}

impl TrialLog {
    /// Opens or starts the log of a search with these options and data. Its
    /// [`batches`](Self::batches) are what [`Tuning::resume`] takes. `may_replace` lets it start over
    /// a log of another search.
    ///
    /// # Errors
    /// If the file cannot be written, is damaged or in use, or is not this search's log.
    pub fn open(
        path: &Path,
        config: &Config,
        series: &[Series],
        targets: Option<&Targets>,
        tuning: &Tuning,
        may_replace: bool,
    ) -> Result<Self> {
        let mut log = Self {
            path: path.into(),
            ..Self::default()
        };
        match log.open_file(&header(config, series, targets, tuning), may_replace) {
            Ok(file) => log.file = Some(file),
            Err(cause) => return Err(log.error(&cause)),
        }
        Ok(log)
    }

    /// The batches that the log held when it was opened.
    pub fn batches(&self) -> &[Vec<Trial>] {
        &self.batches
    }

    /// Ends the log.
    ///
    /// # Errors
    /// If a batch could not be written, which stopped the search.
    pub fn close(self) -> Result<()> {
        self.failure
            .as_ref()
            .map_or(Ok(()), |cause| Err(self.error(cause)))
    }

    fn error(&self, cause: &io::Error) -> Error {
        Error::TrialLog {
            path: self.path.clone(),
            reason: cause.to_string(),
        }
    }

    fn open_file(&mut self, header: &str, may_replace: bool) -> io::Result<File> {
        // Windows cannot shorten a file that is open for appending.
        let mut file = File::options()
            .read(true)
            .write(true)
            .truncate(false)
            .create(true)
            .open(&self.path)?;
        // A file system without locks gives another error, and is trusted.
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            return Err(io::Error::other(
                "another search is using it; name another log",
            ));
        }
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        let is_this_search = bytes.starts_with(header.as_bytes());
        // A log of another search is of no use to this one, but any other file is the user's.
        let is_other_search = bytes.starts_with(START.as_bytes()) && !is_this_search;
        if bytes.is_empty() || is_other_search && may_replace {
            cut(&mut file, 0)?;
            file.write_all(header.as_bytes())?;
            return Ok(file);
        }
        if !is_this_search {
            return Err(io::Error::other(
                "it is for other data, options or an earlier release; delete it, or name another log",
            ));
        }
        // A run that was killed may have left half a line.
        let whole = bytes
            .iter()
            .rposition(|&byte| byte == b'\n')
            .map_or(0, |at| at + 1);
        self.read_lines(&bytes[header.len()..whole])?;
        cut(&mut file, whole as u64)?;
        Ok(file)
    }

    fn read_lines(&mut self, lines: &[u8]) -> io::Result<()> {
        for (bytes, number) in lines.split_inclusive(|&byte| byte == b'\n').zip(2..) {
            let damaged = || {
                io::Error::other(format!(
                    "its line {number} is damaged; delete the log to start again"
                ))
            };
            match Line::parse(bytes).ok_or_else(damaged)? {
                Line::Trial(trial) => self.unbatched.push(*trial),
                Line::Batch(batch) => {
                    self.unbatched.retain(|trial| !batch.contains(trial));
                    self.batches.push(batch);
                }
            }
        }
        Ok(())
    }

    fn append(&self, trials: &impl serde::Serialize) -> io::Result<()> {
        let Some(mut file) = self.file.as_ref() else {
            return Ok(());
        };
        let content = serde_json::to_string(trials)?;
        let checksum = crc32fast::hash(content.as_bytes());
        file.write_all(format!("[{checksum},{content}]\n").as_bytes())
    }
}

impl SearchObserver for TrialLog {
    fn batch_ended(&mut self, batch: &[Trial]) -> ControlFlow<()> {
        self.failure = self.append(&batch).err();
        match self.failure {
            Some(_) => ControlFlow::Break(()),
            None => ControlFlow::Continue(()),
        }
    }

    fn trial_ended(&mut self, trial: &Trial) {
        // A write that fails here fails again for the whole batch, and is reported then.
        _ = self.append(trial);
    }

    fn unbatched_trials(&self) -> Vec<Trial> {
        self.unbatched.clone()
    }
}
