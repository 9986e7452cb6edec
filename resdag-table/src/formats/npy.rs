//! NumPy's `.npy` arrays.

use std::io::{self, BufWriter, Write};

use npyz::{DType, NpyFile, NpyHeader, Order, TypeChar, WriterBuilder};
use resdag::Engine;

use crate::error::Cause;

type Result<T> = std::result::Result<T, Cause>;

pub(super) const MAGIC: &[u8] = b"\x93NUMPY";
pub(super) const FORMAT: &str = "a NumPy array";
/// NumPy itself reads no longer ones.
const LONGEST_HEADER: usize = 10_000;

/// An array of at most two dimensions.
pub struct Array {
    /// The length of each dimension.
    pub shape: Vec<usize>,
    /// Row after row.
    pub values: Vec<f64>,
}

fn values_as<T: npyz::Deserialize>(file: NpyFile<&[u8]>, widen: fn(T) -> f64) -> Result<Vec<f64>> {
    let mut values = Vec::with_capacity(file.len() as usize);
    for value in file.data::<T>()? {
        values.push(widen(value?));
    }
    Ok(values)
}

/// Reads the header off the start of `bytes`.
fn header(bytes: &mut &[u8]) -> Result<NpyHeader> {
    // The header's own length is a claim too, and the parser would allocate it.
    let start = if bytes.get(6) == Some(&1) { 10 } else { 12 };
    let length = bytes.get(8..start).unwrap_or_default();
    let length = length
        .iter()
        .rev()
        .fold(0, |sum, &byte| 256 * sum + usize::from(byte));
    if length > LONGEST_HEADER.min(bytes.len()) {
        return Err(format!("its .npy header is cut off or too long, at {length} bytes").into());
    }
    // Its time doubles with each nested bracket, and a plain array's header has only two.
    let brackets = bytes
        .iter()
        .skip(10)
        .take(length)
        .filter(|byte| b"{[(".contains(byte))
        .count();
    if brackets > 3 {
        return Err(
            "it is a structured array, or its header is damaged; save plain numbers".into(),
        );
    }
    let mut header = bytes
        .split_off(..bytes.len().min(start + length))
        .unwrap_or_default()
        .to_vec();
    // Python 2 wrote some sides as `1000L`.
    for at in start + 1..header.len() {
        if header[at] == b'L' && header[at - 1].is_ascii_digit() {
            header[at] = b' ';
        }
    }
    NpyHeader::from_reader(&header[..])
        .map_err(|error| format!("its .npy header cannot be read: {error}").into())
}

fn holds_native_f64(header: &NpyHeader) -> bool {
    header.dtype().descr() == "'<f8'"
}

/// The width of an array of this machine's `f64`, row after row, and where its values are. Any
/// other gives `None`.
pub(super) fn native_values(bytes: &[u8]) -> Option<(usize, std::ops::Range<usize>)> {
    let mut rest = bytes.strip_prefix(MAGIC).map(|_| bytes)?;
    let header = header(&mut rest)
        .ok()
        .filter(|header| header.order() == Order::C && holds_native_f64(header))?;
    let &rows = header.shape().first()?;
    let width = header.shape().get(1).copied().unwrap_or(1);
    let start = bytes.len() - rest.len();
    let length = usize::try_from(rows.checked_mul(width)?.checked_mul(8)?).ok()?;
    let fits =
        header.shape().len() <= 2 && (1..=rest.len()).contains(&length) && start.is_multiple_of(8);
    fits.then(|| (width as usize, start..start + length))
}

/// Reads any float or integer type, in either byte order and either memory order.
///
/// # Errors
/// If the bytes are no such array, or it would not fit in memory.
pub fn read(mut bytes: &[u8], engine: &Engine) -> Result<Array> {
    let header = header(&mut bytes)?;
    let is_native = holds_native_f64(&header);
    let shape: Vec<usize> = header.shape().iter().map(|&side| side as usize).collect();
    if shape.len() > 2 {
        return Err(format!(
            "it has {} dimensions, {shape:?}; save an array of one or two",
            shape.len()
        )
        .into());
    }
    let DType::Plain(kind) = header.dtype() else {
        return Err("it is a structured array; save plain numbers".into());
    };
    let promised =
        shape.iter().map(|&side| side as f64).product::<f64>() * kind.size_field() as f64;
    if promised > bytes.len() as f64 {
        return Err(format!(
            "it is cut off: shape {shape:?} needs {promised} bytes, not {}",
            bytes.len()
        )
        .into());
    }

    engine.check_memory(
        format_args!("an array of shape {shape:?}"),
        16.0 * promised / kind.size_field().max(1) as f64,
    )?;

    let is_fortran = header.order() == Order::Fortran;
    let file = NpyFile::with_header(header, bytes);
    let values = match (kind.type_char(), kind.size_field()) {
        _ if is_native => Ok(bytes
            .as_chunks()
            .0
            .iter()
            .take(file.len() as usize)
            .map(|&value| f64::from_le_bytes(value))
            .collect()),
        (TypeChar::Float, 8) => values_as::<f64>(file, f64::from),
        (TypeChar::Float, 4) => values_as::<f32>(file, f64::from),
        (TypeChar::Float, 2) => values_as::<npyz::half::f16>(file, f64::from),
        (TypeChar::Int, 8) => values_as::<i64>(file, |value| value as f64),
        (TypeChar::Int, 4) => values_as::<i32>(file, f64::from),
        (TypeChar::Int, 2) => values_as::<i16>(file, f64::from),
        (TypeChar::Int, 1) => values_as::<i8>(file, f64::from),
        (TypeChar::Uint, 8) => values_as::<u64>(file, |value| value as f64),
        (TypeChar::Uint, 4) => values_as::<u32>(file, f64::from),
        (TypeChar::Uint, 2) => values_as::<u16>(file, f64::from),
        (TypeChar::Uint, 1) => values_as::<u8>(file, f64::from),
        (TypeChar::Bool, 1) => values_as::<bool>(file, f64::from),
        _ => Err(format!("its type is {kind}; save floats of up to 64 bits, or integers").into()),
    }?;
    let values = match shape[..] {
        [rows, columns] if is_fortran => (0..values.len())
            .map(|at| values[at % columns * rows + at / columns])
            .collect(),
        _ => values,
    };
    Ok(Array { shape, values })
}

/// Writes `f64` values, row after row.
///
/// # Errors
/// Those of `out`.
pub fn write<'a>(
    out: &mut dyn Write,
    shape: &[usize],
    values: impl IntoIterator<Item = &'a f64>,
) -> io::Result<()> {
    let shape: Vec<u64> = shape.iter().map(|&side| side as u64).collect();
    // Its own buffer, so that writing a value is no call.
    let out = BufWriter::with_capacity(1 << 18, out);
    let mut writer = npyz::WriteOptions::new()
        .default_dtype()
        .shape(&shape)
        .writer(out)
        .begin_nd()?;
    values
        .into_iter()
        .try_for_each(|value| writer.push(value))?;
    writer.finish()
}
