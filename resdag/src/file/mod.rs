//! The model file: safetensors, with everything but the weights as JSON under one metadata key.
//!
//! Each format version has structs of its own, which never change once it is released. An older
//! file is converted version by version, and only the newest is ever turned into a model.

mod read;
mod snapshot;
mod tensors;
mod v1;
mod v2;
mod v2_equations;
mod v3;
mod write;

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;

use resdag_core::Engine;
use safetensors::SafeTensors;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use tensors::Tensor;

use crate::base::{BackendKind, Error, OutputFile, Result};
use crate::model::Model;

/// The version of the model files that this release writes, and the newest that it reads.
pub const FORMAT_VERSION: u64 = 3;

/// The metadata has only one key, because safetensors writes several in random order.
const KEY: &str = "resdag";

/// Every version keeps `format_version` here.
#[derive(Deserialize)]
struct Version {
    format_version: u64,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Envelope {
    format_version: u64,
    /// The checksum of the text of `model`, followed by the tensors' bytes in the order of their
    /// names.
    crc32: Option<u32>,
    model: Box<RawValue>,
}

impl Envelope {
    /// The description, in the form of the newest version.
    fn description(&self) -> serde_json::Result<v3::Description> {
        let json = self.model.get();
        Ok(match self.format_version {
            1 => v2::Description::from(serde_json::from_str::<v1::Description>(json)?).into(),
            2 => serde_json::from_str::<v2::Description>(json)?.into(),
            _ => serde_json::from_str(json)?,
        })
    }
}

fn corrupt(reason: impl std::fmt::Display) -> Error {
    Error::ModelFile {
        reason: reason.to_string(),
    }
}

fn checksum<'a>(model: &RawValue, tensors: impl Iterator<Item = &'a [u8]>) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(model.get().as_bytes());
    tensors.for_each(|bytes| hasher.update(bytes));
    hasher.finalize()
}

/// A safetensors file of these tensors, with a description and a checksum under `key`.
fn pack(
    key: &str,
    description: &impl Serialize,
    tensors: BTreeMap<String, Tensor>,
) -> Result<Vec<u8>> {
    let model = serde_json::value::to_raw_value(description).map_err(corrupt)?;
    let crc32 = Some(checksum(
        &model,
        tensors.values().map(|tensor| &tensor.bytes[..]),
    ));
    let envelope = Envelope {
        format_version: FORMAT_VERSION,
        crc32,
        model,
    };
    let json = serde_json::to_string(&envelope).map_err(corrupt)?;
    safetensors::serialize(tensors, Some([(key.to_owned(), json)].into())).map_err(corrupt)
}

/// What [`pack`] has put in a file, in this or any earlier version.
fn unpack<'a>(key: &str, bytes: &'a [u8]) -> Result<(Envelope, SafeTensors<'a>)> {
    let unreadable = |cause| {
        corrupt(format_args!(
            "it is cut off, or not in safetensors format ({cause})"
        ))
    };
    let (_, header) = SafeTensors::read_metadata(bytes).map_err(unreadable)?;
    let metadata = header.metadata().as_ref();
    let Some(json) = metadata.and_then(|metadata| metadata.get(key)) else {
        let is_ours = metadata.is_some_and(|all| all.keys().any(|own| own.starts_with(KEY)));
        return Err(corrupt(match is_ours {
            true => "it is another kind of resdag file",
            false => "it is a safetensors file from another program",
        }));
    };
    match serde_json::from_str::<Version>(json)
        .map_err(corrupt)?
        .format_version
    {
        1..=FORMAT_VERSION => {}
        0 => return Err(corrupt("there is no format version 0")),
        found => return Err(Error::NewerFormat { found }),
    }

    let envelope: Envelope = serde_json::from_str(json).map_err(corrupt)?;
    let tensors = SafeTensors::deserialize(bytes).map_err(unreadable)?;
    let by_name: BTreeMap<_, _> = tensors
        .iter()
        .map(|(name, tensor)| (name, tensor.data()))
        .collect();
    if envelope
        .crc32
        .is_some_and(|crc32| crc32 != checksum(&envelope.model, by_name.into_values()))
    {
        return Err(corrupt("its content does not match its checksum"));
    }
    Ok((envelope, tensors))
}

/// The error as a fault of the file that led to it, unless it is for want of memory.
fn blame_file(error: Error) -> Error {
    match error {
        Error::ModelFile { .. } | Error::Core(resdag_core::Error::Memory { .. }) => error,
        inconsistency => corrupt(inconsistency),
    }
}

impl Model {
    /// Writes the model file. If that fails, an earlier file at `path` stays whole.
    ///
    /// # Errors
    /// If the file cannot be written, or its suffix is that of another format, such as `.onnx`.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        OutputFile::check_suffix(path.as_ref(), &["safetensors"])?;
        let bytes = self.to_bytes()?;
        OutputFile::create(path)?.write_with(|file| file.write_all(&bytes))
    }

    /// Reads a model file, onto the default backend.
    ///
    /// # Errors
    /// As [`load_on`](Self::load_on).
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::load_on(path, &BackendKind::default().engine()?)
    }

    /// Reads a model file, onto `engine`.
    ///
    /// # Errors
    /// If it cannot be read, is cut off, corrupt or inconsistent, or comes from a later release.
    pub fn load_on(path: impl AsRef<Path>, engine: &Engine) -> Result<Self> {
        let path = path.as_ref();
        let unreadable = |cause| Error::Io {
            action: "read",
            path: path.into(),
            cause,
        };
        // Loading holds the file's bytes, the weights, and the kernels' copy of the weights.
        engine.check_memory(
            "the model",
            3.0 * path.metadata().map_err(unreadable)?.len() as f64,
        )?;
        Self::from_bytes(&std::fs::read(path).map_err(unreadable)?, engine)
    }

    /// The content of the model file. Equal models give equal bytes.
    ///
    /// # Errors
    /// If a node is the user's code, or the description is larger than safetensors allows.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut tensors = BTreeMap::new();
        let description = write::describe(
            self.reservoir(),
            self.washout,
            self.config(),
            self.report(),
            &mut tensors,
        )?;
        pack(KEY, &description, tensors)
    }

    /// A model from the content of a model file.
    ///
    /// # Errors
    /// As [`load_on`](Self::load_on).
    pub fn from_bytes(bytes: &[u8], engine: &Engine) -> Result<Self> {
        let (envelope, tensors) = unpack(KEY, bytes)?;
        let description = envelope.description().map_err(corrupt)?;
        read::model(description, &tensors, engine).map_err(blame_file)
    }
}
