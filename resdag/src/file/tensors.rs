//! Weight arrays as safetensors tensors.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytemuck::Pod;
use resdag_core::{Array, Pattern, Values, Weights};
use safetensors::{Dtype, SafeTensors};

use super::corrupt;
use super::v1::Layout;
use crate::base::Result;

// Tensors are cast to and from bytes, and safetensors is little-endian.
const _: () = assert!(cfg!(target_endian = "little"));

pub(super) struct Tensor {
    dtype: Dtype,
    shape: Vec<usize>,
    pub bytes: Vec<u8>,
}

impl Tensor {
    pub(super) fn new<T: Pod>(dtype: Dtype, shape: Vec<usize>, values: &[T]) -> Self {
        Self {
            dtype,
            shape,
            bytes: bytemuck::cast_slice(values).to_vec(),
        }
    }

    fn of_values(shape: Vec<usize>, values: &Values) -> Self {
        match values {
            Values::Narrow(values) => Self::new(Dtype::F32, shape, values),
            Values::Wide(values) => Self::new(Dtype::F64, shape, values),
        }
    }
}

impl safetensors::View for Tensor {
    fn dtype(&self) -> Dtype {
        self.dtype
    }

    fn shape(&self) -> &[usize] {
        &self.shape
    }

    fn data(&self) -> std::borrow::Cow<'_, [u8]> {
        self.bytes.as_slice().into()
    }

    fn data_len(&self) -> usize {
        self.bytes.len()
    }
}

pub(super) fn store(name: &str, array: &Array, tensors: &mut BTreeMap<String, Tensor>) -> Layout {
    let mut put = |suffix: &str, tensor| tensors.insert(format!("{name}{suffix}"), tensor);
    let matrix = match array {
        Array::Vector(values) => {
            put("", Tensor::new(Dtype::F64, vec![values.len()], values));
            return Layout::Vector;
        }
        Array::Matrix(matrix) => matrix,
    };
    let Some(Pattern {
        row_starts,
        columns,
    }) = matrix.pattern()
    else {
        put(
            "",
            Tensor::of_values(vec![matrix.rows(), matrix.columns()], matrix.values()),
        );
        return Layout::Dense {
            scale: matrix.scale(),
        };
    };
    let row_starts: Vec<u64> = row_starts.iter().map(|&start| start as u64).collect();
    put(
        ".data",
        Tensor::of_values(vec![columns.len()], matrix.values()),
    );
    put(
        ".indices",
        Tensor::new(Dtype::U32, vec![columns.len()], columns),
    );
    put(
        ".indptr",
        Tensor::new(Dtype::U64, vec![row_starts.len()], &row_starts),
    );
    Layout::Csr {
        scale: matrix.scale(),
        columns: matrix.columns(),
    }
}

fn read<T: Pod>(tensors: &SafeTensors<'_>, name: &str, dtype: Dtype) -> Result<Vec<T>> {
    let tensor = tensors.tensor(name).map_err(corrupt)?;
    if tensor.dtype() != dtype {
        return Err(corrupt(format_args!(
            "{name} has type {}, not {dtype}",
            tensor.dtype()
        )));
    }
    Ok(tensor
        .data()
        .chunks_exact(size_of::<T>())
        .map(bytemuck::pod_read_unaligned)
        .collect())
}

fn read_values(tensors: &SafeTensors<'_>, name: &str) -> Result<Values> {
    read(tensors, name, Dtype::F32)
        .map(Values::Narrow)
        .or_else(|_| read(tensors, name, Dtype::F64).map(Values::Wide))
}

pub(super) fn load(name: &str, layout: &Layout, tensors: &SafeTensors<'_>) -> Result<Array> {
    let matrix = match *layout {
        Layout::Vector => return Ok(Array::Vector(read(tensors, name, Dtype::F64)?)),
        Layout::Dense { scale } => {
            let &[rows, columns] = tensors.tensor(name).map_err(corrupt)?.shape() else {
                return Err(corrupt(format_args!("{name} is not a matrix")));
            };
            Weights::dense(rows, columns, read_values(tensors, name)?)?.scaled(scale)?
        }
        Layout::Csr { scale, columns } => {
            let row_starts: Vec<u64> = read(tensors, &format!("{name}.indptr"), Dtype::U64)?;
            let row_starts: Vec<usize> =
                row_starts.into_iter().map(|start| start as usize).collect();
            let rows = row_starts.len().saturating_sub(1);
            let pattern = Pattern {
                row_starts,
                columns: read(tensors, &format!("{name}.indices"), Dtype::U32)?,
            };
            Weights::sparse(
                rows,
                columns,
                pattern,
                read_values(tensors, &format!("{name}.data"))?,
            )?
            .scaled(scale)?
        }
    };
    Ok(Array::Matrix(Arc::new(matrix)))
}
