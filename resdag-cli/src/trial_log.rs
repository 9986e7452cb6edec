//! The log that lets a search go on after an interruption: JSON lines. After a header comes each trial as it ends,
//! and then its whole batch as a list.

use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use resdag::{Config, Series, Space, Trial};
use serde_json::json;

const START: &str = r#"{"resdag_trials":1,"search":"#;

/// The default writes nothing.
#[derive(Default)]
pub struct TrialLog(Option<File>);

#[derive(serde::Deserialize)]
#[serde(untagged)]
enum Line {
    Batch(Vec<Trial>),
    Trial(Box<Trial>),
}

impl TrialLog {
    /// Opens or starts the log of a search, and returns the batches that it already holds and the trials after
    /// them. `may_replace` lets it start over a log of another search.
    pub fn open(
        path: &Path,
        series: &[Series],
        config: &Config,
        space: Option<&Space>,
        may_replace: bool,
    ) -> Result<(Self, Vec<Vec<Trial>>, Vec<Trial>)> {
        let mut checksum = crc32fast::Hasher::new();
        for series in series {
            checksum.update(format!("{} × {}", series.len(), series.width()).as_bytes());
            series
                .values()
                .iter()
                .for_each(|value| checksum.update(&value.to_le_bytes()));
        }
        let header = format!(
            "{START}{}}}\n",
            json!({ "data": checksum.finalize(), "config": config, "space": space })
        );
        let open = || {
            let (mut file, mut bytes) = (
                File::options()
                    .read(true)
                    .append(true)
                    .create(true)
                    .open(path)?,
                Vec::new(),
            );
            file.read_to_end(&mut bytes)?;
            // A log of another search is of no use to this one, but any other file is the user's.
            if bytes.is_empty()
                || bytes.starts_with(START.as_bytes())
                    && !bytes.starts_with(header.as_bytes())
                    && may_replace
            {
                file.set_len(0)?;
                file.write_all(header.as_bytes())?;
                return Ok((Self(Some(file)), Vec::new(), Vec::new()));
            }
            ensure!(
                bytes.starts_with(header.as_bytes()),
                "it is for other data or options; delete it, or give another --log"
            );
            // A run that was killed may have left half a line.
            let whole = bytes
                .iter()
                .rposition(|&byte| byte == b'\n')
                .map_or(0, |at| at + 1);
            let (mut batches, mut unreported) = (Vec::new(), Vec::new());
            for line in
                serde_json::Deserializer::from_slice(&bytes[header.len()..whole]).into_iter()
            {
                match line? {
                    Line::Trial(trial) => unreported.push(*trial),
                    Line::Batch(batch) => {
                        unreported.retain(|trial| !batch.contains(trial));
                        batches.push(batch);
                    }
                }
            }
            file.set_len(whole as u64)?;
            Ok((Self(Some(file)), batches, unreported))
        };
        open().with_context(|| format!("cannot use the trial log {}", path.display()))
    }

    pub fn append(&self, trials: &impl serde::Serialize) -> Result<()> {
        let Some(mut file) = self.0.as_ref() else {
            return Ok(());
        };
        file.write_all(format!("{}\n", serde_json::to_string(trials)?).as_bytes())
            .context("cannot write to the trial log")
    }
}
