use resdag_core::Array;

use super::Model;
use crate::Result;
use crate::graph::{ACCUMULATOR, COVARIANCE};
use crate::scaler::Scaling;

/// A named array of one or two dimensions.
#[derive(Clone, Debug, PartialEq)]
pub struct DenseArray {
    /// What it is.
    pub name: String,
    /// Its length, or its rows and columns.
    pub shape: Vec<usize>,
    /// Its entries, row after row.
    pub values: Vec<f64>,
}

impl DenseArray {
    fn vector(name: &str, values: Vec<f64>) -> Self {
        Self {
            name: name.into(),
            shape: vec![values.len()],
            values,
        }
    }
}

impl Model {
    /// All weights as plain dense arrays, with every scale multiplied in:
    ///
    /// | Name | Shape |
    /// |---|---|
    /// | `weight_hh`, `weight_feedback`, `weight_input`, `bias_h` (ESN) | units × units, × feedback, × drivers; units |
    /// | `readout_weight`, `readout_intercept` | outputs × features; outputs |
    /// | `input_offset`, `input_scale` | feedback + drivers; the cell takes `(x − offset) / scale` |
    /// | `output_offset`, `output_scale` | outputs; the result is `y · scale + offset` |
    ///
    /// With several reservoirs or readouts, each of the first two rows' names starts with its node's, such as `member1.reservoir.`.
    ///
    /// # Errors
    /// If a sparse matrix would not fit in memory as a dense one.
    pub fn export(&self) -> Result<Vec<DenseArray>> {
        let (graph, encoding) = (&self.reservoir.graph, &self.reservoir.encoding);
        let mut arrays = Vec::new();
        let reservoirs = graph
            .nodes()
            .iter()
            .filter(|node| node.spec.kind.is_reservoir())
            .count();
        let has_several =
            reservoirs.max(graph.readouts().len()) > 1 || !self.report.members.is_empty();
        for (node, (name, array)) in graph
            .nodes()
            .iter()
            .flat_map(|node| node.arrays.0.iter().map(move |array| (node, array)))
        {
            if [ACCUMULATOR, COVARIANCE].contains(&name.as_str()) {
                continue;
            }
            let name = &if has_several {
                format!("{}.{name}", node.spec.name)
            } else {
                name.clone()
            };
            arrays.push(match array {
                Array::Vector(values) => DenseArray::vector(name, values.clone()),
                Array::Matrix(matrix) => {
                    let bytes = 16.0 * matrix.rows() as f64 * matrix.columns() as f64;
                    graph
                        .engine()
                        .check_memory(format_args!("{name} as a dense array"), bytes)?;
                    let values = matrix.to_matrix::<f64>().transpose().data.into();
                    DenseArray {
                        name: name.clone(),
                        shape: vec![matrix.rows(), matrix.columns()],
                        values,
                    }
                }
            });
        }
        for (side, scaler) in [
            ("input", encoding.input_scaler()),
            ("output", encoding.output_scaler()),
        ] {
            let (offsets, scales) = scaler
                .iter()
                .map(|&Scaling { offset, scale }| (offset, scale))
                .unzip();
            arrays.push(DenseArray::vector(&format!("{side}_offset"), offsets));
            arrays.push(DenseArray::vector(&format!("{side}_scale"), scales));
        }
        Ok(arrays)
    }
}
