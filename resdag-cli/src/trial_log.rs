//! The log that lets a search go on after an interruption: JSON lines. After a header comes each
//! trial as it ends, and then its whole batch as a list, each in a pair after its checksum.

use std::fs::{File, TryLockError};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use resdag::{Config, Series, Space, Trial};
use serde_json::json;
use serde_json::value::RawValue;

const START: &str = r#"{"resdag_trials":"#;
/// Raised when earlier trials can no longer be compared with new ones.
const VERSION: u32 = 2;

/// A log that trials are appended to. The default one writes nothing.
#[derive(Default)]
pub struct TrialLog(Option<File>);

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

/// What a log already holds.
#[derive(Default)]
pub struct Logged {
    pub batches: Vec<Vec<Trial>>,
    /// The trials of a batch that never ended.
    pub unbatched: Vec<Trial>,
}

impl Logged {
    fn parse(lines: &[u8]) -> Result<Self> {
        let mut logged = Self::default();
        for (bytes, number) in lines.split_inclusive(|&byte| byte == b'\n').zip(2..) {
            let damaged = || format!("its line {number} is damaged; delete the log to start again");
            match Line::parse(bytes).with_context(damaged)? {
                Line::Trial(trial) => logged.unbatched.push(*trial),
                Line::Batch(batch) => {
                    logged.unbatched.retain(|trial| !batch.contains(trial));
                    logged.batches.push(batch);
                }
            }
        }
        Ok(logged)
    }
}

/// The first line of a log, which tells its search from any other.
fn header(
    series: &[Series],
    config: &Config,
    space: Option<&Space>,
    seeds: Option<usize>,
) -> String {
    let mut checksum = crc32fast::Hasher::new();
    for series in series {
        checksum.update(format!("{} × {}", series.len(), series.width()).as_bytes());
        for value in series.values() {
            checksum.update(&value.to_le_bytes());
        }
    }
    let search =
        json!({ "data": checksum.finalize(), "config": config, "space": space, "seeds": seeds });
    format!("{START}{VERSION},\"search\":{search}}}\n")
}

/// Shortens a file, and moves to its new end.
fn cut(file: &mut File, length: u64) -> io::Result<()> {
    file.set_len(length)?;
    file.seek(SeekFrom::End(0)).map(drop)
}

impl TrialLog {
    /// Opens or starts the log of a search. `may_replace` lets it start over a log of another
    /// search.
    pub fn open(
        path: &Path,
        series: &[Series],
        config: &Config,
        space: Option<&Space>,
        seeds: Option<usize>,
        may_replace: bool,
    ) -> Result<(Self, Logged)> {
        Self::open_with_header(path, &header(series, config, space, seeds), may_replace)
            .with_context(|| format!("cannot use the trial log {}", path.display()))
    }

    fn open_with_header(path: &Path, header: &str, may_replace: bool) -> Result<(Self, Logged)> {
        // Windows cannot shorten a file that is open for appending.
        let mut file = File::options()
            .read(true)
            .write(true)
            .truncate(false)
            .create(true)
            .open(path)?;
        // A file system without locks gives another error, and is trusted.
        ensure!(
            !matches!(file.try_lock(), Err(TryLockError::WouldBlock)),
            "another search is using it; give another -o or --log"
        );
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        let is_this_search = bytes.starts_with(header.as_bytes());
        // A log of another search is of no use to this one, but any other file is the user's.
        let is_other_search = bytes.starts_with(START.as_bytes()) && !is_this_search;
        if bytes.is_empty() || is_other_search && may_replace {
            cut(&mut file, 0)?;
            file.write_all(header.as_bytes())?;
            return Ok((Self(Some(file)), Logged::default()));
        }
        ensure!(
            is_this_search,
            "it is for other data, options or an earlier release; delete it, or give another --log"
        );
        // A run that was killed may have left half a line.
        let whole = bytes
            .iter()
            .rposition(|&byte| byte == b'\n')
            .map_or(0, |at| at + 1);
        let logged = Logged::parse(&bytes[header.len()..whole])?;
        cut(&mut file, whole as u64)?;
        Ok((Self(Some(file)), logged))
    }

    pub fn append(&self, trials: &impl serde::Serialize) -> Result<()> {
        let Some(mut file) = self.0.as_ref() else {
            return Ok(());
        };
        let content = serde_json::to_string(trials)?;
        let checksum = crc32fast::hash(content.as_bytes());
        file.write_all(format!("[{checksum},{content}]\n").as_bytes())
            .context("cannot write to the trial log")
    }
}
