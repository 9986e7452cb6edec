//! Files of settings.

use std::path::Path;

use anyhow::{Context, Result};

pub fn read<T>(path: &Path, parse: impl FnOnce(&str) -> resdag::Result<T>) -> Result<T> {
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let (text, _) = resdag_table::decode(&bytes);
    parse(&text).with_context(|| path.display().to_string())
}
