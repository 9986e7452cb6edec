//! The log that lets a search go on after an interruption: JSON lines, a header and then one batch of trials each.

use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use resdag::{Config, Series, Space, Trial};
use serde_json::json;

const START: &str = r#"{"resdag_trials":1,"search":"#;

pub struct TrialLog(File);

impl TrialLog {
    /// Opens or starts the log of a search, and returns the batches that it already holds. `may_replace` lets it
    /// start over a log of another search.
    pub fn open(
        path: &Path,
        series: &[Series],
        config: &Config,
        space: Option<&Space>,
        may_replace: bool,
    ) -> Result<(Self, Vec<Vec<Trial>>)> {
        let mut checksum = crc32fast::Hasher::new();
        for series in series {
            checksum.update(format!("{} × {}", series.len(), series.width()).as_bytes());
            series.values().iter().for_each(|value| checksum.update(&value.to_le_bytes()));
        }
        let header = format!("{START}{}}}\n", json!({ "data": checksum.finalize(), "config": config, "space": space }));
        let open = || {
            let (mut file, mut bytes) = (File::options().read(true).append(true).create(true).open(path)?, Vec::new());
            file.read_to_end(&mut bytes)?;
            // A log of another search is of no use to this one, but any other file is the user's.
            if bytes.is_empty()
                || bytes.starts_with(START.as_bytes()) && !bytes.starts_with(header.as_bytes()) && may_replace
            {
                file.set_len(0)?;
                file.write_all(header.as_bytes())?;
                return Ok((Self(file), Vec::new()));
            }
            ensure!(
                bytes.starts_with(header.as_bytes()),
                "it is for other data or options; delete it, or give another --log"
            );
            // A run that was killed may have left half a line.
            let whole = bytes.iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1);
            let batches = serde_json::Deserializer::from_slice(&bytes[header.len()..whole])
                .into_iter()
                .collect::<Result<_, _>>()?;
            file.set_len(whole as u64)?;
            Ok((Self(file), batches))
        };
        open().with_context(|| format!("cannot use the trial log {}", path.display()))
    }

    pub fn append(&mut self, batch: &[Trial]) -> Result<()> {
        self.0
            .write_all(format!("{}\n", serde_json::to_string(batch)?).as_bytes())
            .context("cannot write to the trial log")
    }
}
