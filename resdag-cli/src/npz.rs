//! NumPy's `.npz` archives of weights.

use std::fs::File;
use std::io::{Cursor, Read};
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use resdag::{Arrays, Config, DenseArray, Engine, Weights};
use resdag_table::npy;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

/// Gives the options an archive's arrays.
pub fn supply(config: &mut Config, path: &Path, engine: &Engine) -> Result<()> {
    let outcome = read(path, engine).and_then(|arrays| {
        // The fault is the file's, and not one of usage.
        config
            .set_arrays(arrays)
            .map_err(|error| anyhow!("{error}"))
    });
    outcome.with_context(|| format!("cannot read weights from {}", path.display()))
}

fn read(path: &Path, engine: &Engine) -> Result<Arrays> {
    let mut archive = ZipArchive::new(File::open(path)?).context("it is not an .npz archive")?;
    ensure!(!archive.is_empty(), "it has no arrays");
    let mut arrays = Arrays::default();
    for index in 0..archive.len() {
        let entry = archive.by_index(index)?;
        let name = entry.name()?.trim_end_matches(".npy").to_owned();
        let size = entry.size();
        engine.check_memory(&name, size as f64)?;
        let mut bytes = Vec::new();
        // The checksum is tested only by a read past the last byte.
        entry.take(size.saturating_add(1)).read_to_end(&mut bytes)?;
        let npy::Array { shape, values } =
            npy::read(&bytes, engine).map_err(|cause| anyhow!("{name}: {cause}"))?;
        arrays = match shape[..] {
            [rows, columns, ..] => {
                let matrix = Weights::dense(rows, columns, values).context(name.clone())?;
                arrays.with(&name, matrix)
            }
            _ => arrays.with(&name, values),
        };
    }
    Ok(arrays)
}

pub fn to_bytes(arrays: &[DenseArray]) -> Result<Vec<u8>> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    let options = SimpleFileOptions::default()
        .compression_method(CompressionMethod::Stored)
        .large_file(true);
    for DenseArray {
        name,
        shape,
        values,
    } in arrays
    {
        archive.start_file(format!("{name}.npy"), options)?;
        npy::write(&mut std::io::BufWriter::new(&mut archive), shape, values)?;
    }
    Ok(archive.finish()?.into_inner())
}
