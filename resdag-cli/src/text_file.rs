//! From bytes to text.

use std::borrow::Cow;
use std::path::Path;

use anyhow::{Context, Result};

/// UTF-8, or UTF-16 after its byte-order mark. The flag says whether any bytes were neither, and
/// were replaced.
pub fn decode(bytes: &[u8]) -> (Cow<'_, str>, bool) {
    let (text, _, is_lossy) = encoding_rs::UTF_8.decode(bytes);
    (text, is_lossy)
}

/// Reads a file of settings.
pub fn read<T>(path: &Path, parse: impl FnOnce(&str) -> resdag::Result<T>) -> Result<T> {
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    parse(&decode(&bytes).0).with_context(|| path.display().to_string())
}
