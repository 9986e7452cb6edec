//! Reservoirs and running streams as bytes, in the container of a model file.

use std::collections::BTreeMap;

use resdag_core::Engine;
use safetensors::Dtype;

use super::tensors::Tensor;
use super::{blame_file, corrupt, pack, read, unpack, v1, v3, write};
use crate::base::Result;
use crate::model::{FitReport, Model, Reservoir, Streamer};

const RESERVOIR_KEY: &str = "resdag reservoir";
const STREAM_KEY: &str = "resdag stream";
/// The tensor with the bytes of the model file, which holds all that the stream has learnt.
const MODEL: &str = "model";
/// The tensor with the numbers that change from row to row.
const POSITION: &str = "position";

impl Reservoir {
    /// The reservoir as bytes, such as for another process.
    ///
    /// # Errors
    /// As [`Model::to_bytes`].
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut tensors = BTreeMap::new();
        let description = write::describe(
            self,
            0,
            &v1::Options::new(),
            &FitReport::of_no_fit(),
            &mut tensors,
        )?;
        pack(RESERVOIR_KEY, &description, tensors)
    }

    /// The reservoir that [`to_bytes`](Self::to_bytes) gave these bytes.
    ///
    /// # Errors
    /// As [`Model::from_bytes`].
    pub fn from_bytes(bytes: &[u8], engine: &Engine) -> Result<Self> {
        let (envelope, tensors) = unpack(RESERVOIR_KEY, bytes)?;
        let description = envelope.description().map_err(corrupt)?;
        let parts = read::parts(description, &tensors, engine).map_err(blame_file)?;
        Ok(parts.reservoir)
    }
}

impl Streamer {
    /// The model, all that it has learnt, and where the stream stands, as bytes.
    ///
    /// # Errors
    /// As [`model`](Self::model) and [`Model::to_bytes`].
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let model = self.model()?.to_bytes()?;
        let position = self.position();
        let tensors = [
            (
                MODEL.into(),
                Tensor::new(Dtype::U8, vec![model.len()], &model),
            ),
            (
                POSITION.into(),
                Tensor::new(Dtype::F64, vec![position.len()], &position),
            ),
        ];
        let learning = self.learning.clone();
        let origin = self.origin()?;
        pack(STREAM_KEY, &v3::Stream { learning, origin }, tensors.into())
    }

    /// A stream that goes on, bit for bit, as would the one that gave these bytes.
    ///
    /// # Errors
    /// As [`Model::from_bytes`].
    pub fn from_bytes(bytes: &[u8], engine: &Engine) -> Result<Self> {
        let (envelope, tensors) = unpack(STREAM_KEY, bytes)?;
        let v3::Stream { learning, origin } =
            serde_json::from_str(envelope.model.get()).map_err(corrupt)?;
        let bytes_of = |name| {
            tensors
                .tensor(name)
                .map(|tensor| tensor.data())
                .map_err(corrupt)
        };
        let model = Model::from_bytes(bytes_of(MODEL)?, engine)?;
        let mut streamer = match &learning {
            Some(parameters) => model.learner(parameters).map_err(blame_file)?,
            None => model.streamer(),
        };
        let (numbers, _) = bytes_of(POSITION)?.as_chunks();
        let position = Vec::from_iter(numbers.iter().copied().map(f64::from_le_bytes));
        streamer.set_position(&position).map_err(blame_file)?;
        streamer.origin = origin.into();
        Ok(streamer)
    }

    /// Whether this stream first began as `fresh` does: with the same model, and learning alike.
    ///
    /// # Errors
    /// As [`Model::to_bytes`].
    pub fn began_as(&self, fresh: &Self) -> Result<bool> {
        Ok(self.learning == fresh.learning && self.origin()? == fresh.origin()?)
    }

    /// Later releases may write a model otherwise, so the checksum is of its weights alone.
    fn origin(&self) -> Result<u32> {
        if let Some(&origin) = self.origin.get() {
            return Ok(origin);
        }
        let start = &self.start;
        let mut tensors = BTreeMap::new();
        write::describe(
            start.reservoir(),
            0,
            start.config(),
            start.report(),
            &mut tensors,
        )?;
        let mut checksum = crc32fast::Hasher::new();
        tensors
            .values()
            .for_each(|tensor| checksum.update(&tensor.bytes));
        Ok(*self.origin.get_or_init(|| checksum.finalize()))
    }
}
