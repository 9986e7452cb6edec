//! A model's weights as plain arrays.

use resdag_core::cell::CellSpec;
use resdag_core::{Array, Engine};

use super::Model;
use crate::base::Result;
use crate::data::Scaling;
use crate::graph::{ACCUMULATOR, COVARIANCE};
use crate::plan::Learn;

/// A named array of one or two dimensions.
#[derive(Clone, Debug, PartialEq)]
pub struct DenseArray {
    /// What it is.
    pub name: String,
    /// The array's length, or its rows and columns.
    pub shape: Vec<usize>,
    /// The array's entries, row after row.
    pub values: Vec<f64>,
}

impl DenseArray {
    fn vector(name: String, values: Vec<f64>) -> Self {
        Self {
            name,
            shape: vec![values.len()],
            values,
        }
    }

    fn of(name: String, array: &Array, engine: &Engine) -> Result<Self> {
        let matrix = match array {
            Array::Vector(values) => return Ok(Self::vector(name, values.clone())),
            Array::Matrix(matrix) => matrix,
        };
        let bytes = 16.0 * matrix.rows() as f64 * matrix.columns() as f64;
        engine.check_memory(format_args!("{name} as a dense array"), bytes)?;
        Ok(Self {
            name,
            shape: vec![matrix.rows(), matrix.columns()],
            values: matrix.to_matrix::<f64>().transpose().data.into(),
        })
    }
}

impl Model {
    /// All weights as plain dense arrays, with every scale multiplied in:
    ///
    /// | Name | Shape |
    /// |---|---|
    /// | `weight_hh`, `weight_feedback`, `weight_input`, `bias_h` (ESN) | units × units, × feedback, × drivers; units |
    /// | `leak_rate` (ESN) | 1, or units |
    /// | `readout_weight`, `readout_intercept` | outputs × features; outputs |
    /// | `readout_increment`, if the readout's output is added to the scaled feedback | 1 |
    /// | `driver_lead`, if a step takes the drivers of the next row | 1 |
    /// | `input_offset`, `input_scale` | feedback + drivers; the cell takes `(x − offset) / scale` |
    /// | `output_offset`, `output_scale` | outputs; the result is `y · scale + offset` |
    ///
    /// With several reservoirs or readouts, the name of each weight array starts with that of its
    /// node, such as `member1.reservoir.`.
    ///
    /// # Errors
    /// If a sparse matrix would not fit in memory as a dense one.
    pub fn export(&self) -> Result<Vec<DenseArray>> {
        let graph = self.graph();
        let has_several = graph.reservoirs().len() > 1
            || graph.readouts().count() > 1
            || !self.report.members.is_empty();
        let mut arrays = Vec::new();
        for node in graph.nodes() {
            let full_name = |name: &str| match has_several {
                true => format!("{}.{name}", node.spec.name),
                false => name.into(),
            };
            for (name, array) in &node.arrays.0 {
                if ![ACCUMULATOR, COVARIANCE].contains(&name.as_str()) {
                    arrays.push(DenseArray::of(full_name(name), array, self.engine())?);
                }
            }
            if let Some(esn) = node.spec.kind.as_cell().and_then(CellSpec::as_esn) {
                let rates = esn.leak_rate.rates().to_vec();
                arrays.push(DenseArray::vector(full_name("leak_rate"), rates));
            }
            if node
                .spec
                .kind
                .as_readout()
                .is_some_and(|plan| plan.learn == Learn::Increment)
            {
                arrays.push(DenseArray::vector(
                    full_name("readout_increment"),
                    vec![1.0],
                ));
            }
        }
        let encoding = self.encoding();
        if encoding.driver_lead == 1 {
            arrays.push(DenseArray::vector("driver_lead".into(), vec![1.0]));
        }
        for (side, scaler) in [
            ("input", encoding.input_scaler()),
            ("output", encoding.output_scaler()),
        ] {
            let (offsets, scales) = scaler
                .iter()
                .map(|&Scaling { offset, scale }| (offset, scale))
                .unzip();
            arrays.push(DenseArray::vector(format!("{side}_offset"), offsets));
            arrays.push(DenseArray::vector(format!("{side}_scale"), scales));
        }
        Ok(arrays)
    }
}
