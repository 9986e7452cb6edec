//! A `.npy` file that is mapped into memory, so that a rank reads only the rows that it works on.
#![allow(unsafe_code)]

use std::path::Path;

use anyhow::Result;
use resdag::{Config, Engine, Series};

use super::long::Identity;
use super::{Data, ReadOptions, Table};
use crate::npy;

struct Mapped(memmap2::Mmap, std::ops::Range<usize>);

impl AsRef<[f64]> for Mapped {
    fn as_ref(&self) -> &[f64] {
        bytemuck::cast_slice(&self.0[self.1.clone()])
    }
}

/// The file as a series, if it holds this machine's `f64` row after row and no option asks for them
/// to be changed.
pub fn map(
    path: &Path,
    config: &Config,
    options: &ReadOptions,
    engine: &Engine,
) -> Result<Option<Data>> {
    let is_plain = options.missing.iter().all(|code| code == "none")
        && options.time_column.is_empty()
        && options.identity_columns().next().is_none();
    let Some(file) = std::fs::File::open(path).ok().filter(|_| is_plain) else {
        return Ok(None);
    };
    // SAFETY: the map is only read. Another program must not shorten the file meanwhile, as the
    // manual says.
    let Ok(bytes) = (unsafe { memmap2::Mmap::map(&file) }) else {
        return Ok(None);
    };
    let Some((width, range)) = npy::native_values(&bytes) else {
        return Ok(None);
    };
    let label = path.display().to_string();
    let series = Series::shared(Mapped(bytes, range), width)?.with_label(&label);

    let own = engine.ranks().share_of(engine.ranks().rank(), series.len());
    let label = if own.start > 0 {
        format!("{label} after row {}", own.start)
    } else {
        label
    };
    let share = Table {
        label,
        cells: series.slice(own),
        text: None,
        options: options.clone(),
    };
    share.check(&share.roles(config)?.used())?;
    Ok(Some(Data {
        series,
        timeline: None,
        identity: Identity::default(),
    }))
}
