//! Where tables come from. A file's format is told from its first bytes, not from its name.

mod frame;
mod mapped;
pub mod npy;
#[cfg(feature = "parquet")]
mod parquet;
#[cfg(feature = "xlsx")]
mod spreadsheet;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use flate2::read::MultiGzDecoder;
use resdag::Series;

pub use frame::Frame;

use crate::{Cause, Error, Reader, Result, Table};

const GZIP: &[u8] = b"\x1f\x8b";
const ZIP: &[u8] = b"PK\x03\x04";
const PARQUET: &[u8] = b"PAR1";
const OLD_EXCEL: &[u8] = b"\xd0\xcf\x11\xe0";

fn label_of(path: &Path) -> String {
    match path.to_str() {
        Some("-") => "standard input".into(),
        _ => path.display().to_string(),
    }
}

fn unreadable(label: &str) -> impl Fn(Cause) -> Error {
    |cause| Error::Unreadable {
        table: label.into(),
        cause,
    }
}

impl Reader {
    /// Reads a file, or standard input for `-`.
    ///
    /// # Errors
    /// If it cannot be read, is in no known format, or would not fit in memory.
    pub fn open(&self, path: impl AsRef<Path>) -> Result<Table> {
        if let Some(table) = self.map(path.as_ref()) {
            return Ok(table);
        }
        let (label, bytes) = self.bytes_of(path.as_ref())?;
        self.parse(&label, &bytes)
    }

    /// The name by which messages call a file, and its bytes. `-` is standard input.
    ///
    /// # Errors
    /// If it cannot be read, or would not fit in memory.
    pub fn bytes_of(&self, path: &Path) -> Result<(String, Vec<u8>)> {
        let read = || -> Result<Vec<u8>, Cause> {
            if path != Path::new("-") {
                let file = File::open(path)?;
                let length = file.metadata()?.len();
                return self.read_all(file, length);
            }
            if self.engine.ranks().size() > 1 {
                return Err("only one rank has it; give a file".into());
            }
            self.read_all(std::io::stdin(), 0)
        };
        let label = label_of(path);
        let bytes = read().map_err(unreadable(&label))?;
        Ok((label, bytes))
    }

    /// Reads to the end of a source that may be longer than expected, but not to the end of memory.
    fn read_all(&self, mut source: impl Read, expected: u64) -> Result<Vec<u8>, Cause> {
        let mut bytes = Vec::new();
        let mut more = expected.saturating_add(1 << 16);
        loop {
            // Growing may copy what is there.
            let peak = 2.0 * bytes.len() as f64 + more as f64;
            self.engine.check_memory("the file", peak)?;
            bytes.reserve_exact(more as usize);
            if (source.by_ref().take(more).read_to_end(&mut bytes)? as u64) < more {
                return Ok(bytes);
            }
            more = bytes.len() as u64;
        }
    }

    /// Reads the bytes of a file, which messages call `label`.
    ///
    /// # Errors
    /// If they are in no known format, or the table would not fit in memory.
    pub fn parse(&self, label: &str, bytes: &[u8]) -> Result<Table> {
        let parse = || match bytes.starts_with(GZIP) {
            true => self.parse_unpacked(label, &self.read_all(MultiGzDecoder::new(bytes), 0)?),
            false => self.parse_unpacked(label, bytes),
        };
        parse().map_err(unreadable(label))
    }

    fn parse_unpacked(&self, label: &str, bytes: &[u8]) -> Result<Table, Cause> {
        let lacking = |feature: &str| {
            let cure = format!("build with `--features {feature}`, or save it as CSV");
            Err(format!("this build does not read {feature} files; {cure}").into())
        };
        match bytes.first_chunk::<4>().map(<[u8; 4]>::as_slice) {
            _ if bytes.starts_with(npy::MAGIC) => self.parse_array(label, bytes),
            Some(OLD_EXCEL) => {
                Err("it is an .xls file, or has a password; save it as .xlsx or CSV".into())
            }
            #[cfg(feature = "xlsx")]
            Some(ZIP) => self.parse_spreadsheet(label, bytes),
            #[cfg(feature = "parquet")]
            Some(PARQUET) if bytes.contains(&0) => self.parse_parquet(label, bytes),
            Some(start) if start == ZIP => lacking("xlsx"),
            // A header may start with these letters too.
            Some(start) if start == PARQUET && bytes.contains(&0) => lacking("parquet"),
            _ => self.decode_table(label, bytes),
        }
    }

    fn parse_array(&self, label: &str, bytes: &[u8]) -> Result<Table, Cause> {
        let npy::Array { shape, mut values } = npy::read(bytes, &self.engine)?;
        if values.is_empty() {
            return Err("its array is empty".into());
        }
        self.mark_missing(&mut values);
        let cells = Series::shared(values, shape.get(1).copied().unwrap_or(1))?;
        Ok(Table::new(self, label, npy::FORMAT, cells))
    }
}
