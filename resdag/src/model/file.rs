//! The model file: safetensors, with everything but the weights as JSON under one metadata key.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;

use resdag_core::Arrays;
use safetensors::SafeTensors;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::Model;
use super::tensors::{self, Stored};
use crate::encoding::Encoding;
use crate::graph::{Graph, NodeSpec};
use crate::{
    BackendKind, Config, Engine, Error, FitReport, OutputFile, Precision, Reservoir, Result,
    Warning,
};

/// The version of the model files that this release writes, and the newest that it reads.
pub const FORMAT_VERSION: u64 = 2;

/// Only one key, because safetensors writes several in random order.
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
    /// Of the text of `model`, then the tensors' bytes in the order of their names.
    crc32: Option<u32>,
    model: Box<RawValue>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Description {
    config: Config,
    encoding: Encoding,
    precision: Precision,
    nodes: Vec<NodeSpec>,
    /// By node, then by name. The tensors are named `NODE.NAME`.
    arrays: BTreeMap<String, BTreeMap<String, Stored>>,
    report: FitReport,
    warnings: Vec<Warning>,
}

pub(super) fn corrupt(reason: impl std::fmt::Display) -> Error {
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

impl Model {
    /// Writes the model file. If that fails, an earlier file at `path` stays whole.
    ///
    /// # Errors
    /// If the file cannot be written.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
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
        // The bytes, the weights, and the kernels' copy of them.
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
        let Reservoir {
            encoding,
            graph,
            warnings,
        } = self.reservoir.clone();
        let (mut tensors, mut arrays) =
            (BTreeMap::new(), BTreeMap::<String, BTreeMap<_, _>>::new());
        for node in graph.nodes() {
            if node.spec.kind.has_code() {
                return Err(Error::Unsavable {
                    node: node.spec.name.clone(),
                });
            }
            for (name, array) in &node.arrays.0 {
                let stored =
                    tensors::store(&format!("{}.{name}", node.spec.name), array, &mut tensors);
                arrays
                    .entry(node.spec.name.clone())
                    .or_default()
                    .insert(name.clone(), stored);
            }
        }
        let nodes = graph.nodes().iter().map(|node| node.spec.clone()).collect();
        let (config, precision, report) =
            (self.config.clone(), graph.precision(), self.report.clone());
        let description = Description {
            config,
            encoding,
            precision,
            nodes,
            arrays,
            report,
            warnings,
        };
        let model = serde_json::value::to_raw_value(&description).map_err(corrupt)?;
        let crc32 = Some(checksum(
            &model,
            tensors.values().map(|tensor| &tensor.bytes[..]),
        ));
        let json = serde_json::to_string(&Envelope {
            format_version: FORMAT_VERSION,
            crc32,
            model,
        })
        .map_err(corrupt)?;
        safetensors::serialize(tensors, Some([(KEY.to_owned(), json)].into())).map_err(corrupt)
    }

    /// A model from the content of a model file.
    ///
    /// # Errors
    /// As [`load_on`](Self::load_on).
    pub fn from_bytes(bytes: &[u8], engine: &Engine) -> Result<Self> {
        let unreadable = |cause| {
            corrupt(format_args!(
                "it is cut off, or not in safetensors format ({cause})"
            ))
        };
        let (_, header) = SafeTensors::read_metadata(bytes).map_err(unreadable)?;
        let json = header
            .metadata()
            .as_ref()
            .and_then(|metadata| metadata.get(KEY));
        let json = json.ok_or_else(|| corrupt("it is a safetensors file from another program"))?;
        match serde_json::from_str::<Version>(json)
            .map_err(corrupt)?
            .format_version
        {
            // Each version only adds to the one before.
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
        let description = serde_json::from_str(envelope.model.get()).map_err(corrupt)?;
        Self::assemble(description, &tensors, engine).map_err(|error| match error {
            Error::ModelFile { .. } | Error::Core(resdag_core::Error::Memory { .. }) => error,
            inconsistency => corrupt(inconsistency),
        })
    }

    fn assemble(
        description: Description,
        tensors: &SafeTensors<'_>,
        engine: &Engine,
    ) -> Result<Self> {
        let Description {
            config,
            encoding,
            precision,
            nodes,
            arrays,
            report,
            warnings,
        } = description;
        encoding.validate()?;
        let mut graph = Graph::new(encoding.widths(), precision, engine);
        for spec in nodes {
            let mut loaded = Arrays::default();
            for (name, stored) in arrays.get(&spec.name).into_iter().flatten() {
                loaded = loaded.with(
                    name,
                    tensors::load(&format!("{}.{name}", spec.name), stored, tensors)?,
                );
            }
            graph.push(spec, loaded)?;
        }
        Self::new(
            Reservoir {
                encoding,
                graph,
                warnings,
            },
            config,
            report,
        )
    }
}
