//! NumPy's `.npz` archives of weights.

use std::fs::File;
use std::io::{Cursor, Read};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};
use resdag::{Config, DenseArray, Engine, PartialWeights, Weights};
use resdag_table::npy;
use zip::result::ZipError;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

const INPUTS: [&str; 5] = [
    "weight_hh",
    "weight_feedback",
    "weight_input",
    "bias_h",
    "leak_rate",
];
/// What `export` writes beside the inputs.
const OTHER_PREFIXES: [&str; 3] = ["readout_", "input_", "output_"];

/// The options that an archive holds: its weights, and any leak rate.
pub fn read_weights(path: &Path, engine: &Engine) -> Result<Config> {
    read(path, engine).with_context(|| format!("cannot read weights from {}", path.display()))
}

fn read(path: &Path, engine: &Engine) -> Result<Config> {
    let mut archive = ZipArchive::new(File::open(path)?).context("it is not an .npz archive")?;
    let mut array = |name: &str| -> Result<Option<npy::Array>> {
        let mut bytes = Vec::new();
        match archive.by_name(&format!("{name}.npy")) {
            Err(ZipError::FileNotFound) => return Ok(None),
            entry => {
                let entry = entry?;
                let size = entry.size();
                engine.check_memory(name, size as f64)?;
                // The checksum is tested only by a read past the last byte.
                entry.take(size.saturating_add(1)).read_to_end(&mut bytes)?
            }
        };
        let array = npy::read(&bytes, engine).map_err(|cause| anyhow!("{name}: {cause}"));
        array.map(Some)
    };
    let mut matrix = |name: &str| -> Result<Option<Arc<Weights>>> {
        let Some(npy::Array { shape, values }) = array(name)? else {
            return Ok(None);
        };
        let rows = shape.first().copied().unwrap_or(1);
        let columns = shape.get(1).copied().unwrap_or(1);
        Ok(Some(Arc::new(
            Weights::dense(rows, columns, values).context(name.to_owned())?,
        )))
    };
    let recurrent = matrix("weight_hh")?;
    let feedback = matrix("weight_feedback")?;
    let driver = matrix("weight_input")?;
    let bias = array("bias_h")?.map(|bias| bias.values);
    let leak_rate = array("leak_rate")?.map(|rates| rates.values.into());

    // A misspelt optional array would otherwise be left out in silence.
    for index in 0..archive.len() {
        let name = archive
            .by_index_raw(index)?
            .name()?
            .trim_end_matches(".npy")
            .to_owned();
        if !INPUTS.contains(&&*name)
            && !OTHER_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        {
            bail!("its array {name:?} is none of {}", INPUTS.join(", "));
        }
    }
    let mut config = Config {
        leak_rate,
        ..Config::default()
    };
    config.set_weights(PartialWeights {
        recurrent,
        feedback,
        driver,
        bias,
    });
    Ok(config)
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
