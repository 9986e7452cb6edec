//! The options that text cannot hold: the user's own arrays and functions.

use std::sync::Arc;

use resdag_core::cell::{CellKind, PartialWeights};
use resdag_core::{Array, Arrays, Weights};

use super::{Config, Node};
use crate::base::{Error, Result};
use crate::graph::{INTERCEPT, WEIGHT};
use crate::plan::Learn;

const OF_A_CELL: [&str; 5] = [
    "weight_hh",
    "weight_feedback",
    "weight_input",
    "bias_h",
    "leak_rate",
];
const OF_A_READOUT: [&str; 3] = [WEIGHT, INTERCEPT, "readout_increment"];
const OF_A_SCALER: [&str; 4] = [
    "input_offset",
    "input_scale",
    "output_offset",
    "output_scale",
];

/// Takes the array of this name as a matrix. A vector becomes one column.
fn take_matrix(arrays: &mut Arrays, name: &str) -> Result<Option<Arc<Weights>>> {
    Ok(match arrays.0.remove(name) {
        Some(Array::Vector(values)) => Some(Arc::new(Weights::dense(values.len(), 1, values)?)),
        Some(Array::Matrix(matrix)) => Some(matrix),
        None => None,
    })
}

/// Takes the array of this name as a vector. A matrix must be one row or one column.
fn take_vector(arrays: &mut Arrays, name: &'static str) -> Result<Option<Vec<f64>>> {
    match arrays.0.remove(name) {
        Some(Array::Matrix(matrix)) if matrix.rows().min(matrix.columns()) > 1 => {
            let found = format!("{} × {}", matrix.rows(), matrix.columns());
            Err(Error::invalid(name, found, "give one row or one column"))
        }
        Some(Array::Matrix(matrix)) => Ok(Some(matrix.to_matrix::<f64>().data.into())),
        Some(Array::Vector(values)) => Ok(Some(values)),
        None => Ok(None),
    }
}

/// Takes the array of this name as a switch, which is off if there is none.
fn take_flag(arrays: &mut Arrays, name: &'static str) -> Result<bool> {
    match take_vector(arrays, name)?.as_deref() {
        None | Some([0.0]) => Ok(false),
        Some([1.0]) => Ok(true),
        Some(other) => Err(Error::invalid(
            name,
            format_args!("{other:?}"),
            "give 0 or 1",
        )),
    }
}

fn take_readout(arrays: &mut Arrays) -> Result<Option<Arrays>> {
    let intercept = take_vector(arrays, INTERCEPT)?;
    let weight = match arrays.0.remove(WEIGHT) {
        Some(Array::Vector(values)) => Arc::new(Weights::dense(1, values.len(), values)?),
        Some(Array::Matrix(matrix)) => matrix,
        None if intercept.is_none() => return Ok(None),
        None => {
            return Err(Error::invalid(
                WEIGHT,
                "missing",
                "give it beside the intercept",
            ));
        }
    };
    let intercept = intercept.unwrap_or_else(|| vec![0.0; weight.rows()]);
    resdag_core::Error::check_finite(INTERCEPT, &intercept)?;
    Ok(Some(
        Arrays::default()
            .with(WEIGHT, weight)
            .with(INTERCEPT, intercept),
    ))
}

/// Takes the arrays that are for one of the `nodes`: those under its name, and if it is the only one
/// of its kind, those of that kind that name no node.
fn take_for_node(arrays: &mut Arrays, node: &Node, nodes: &[Node]) -> Arrays {
    let prefix = format!("{}.", node.name);
    let mut own = arrays.under(&prefix);
    arrays.0.retain(|name, _| !name.starts_with(&prefix));
    let is_alone = nodes.iter().filter(|other| other.kind == node.kind).count() == 1;
    let names: &[&str] = match node.kind.as_str() {
        "readout" if is_alone => &OF_A_READOUT,
        kind if is_alone && kind.parse() == Ok(CellKind::Esn) => &OF_A_CELL,
        _ => &[],
    };
    own.0
        .extend(names.iter().filter_map(|&name| arrays.0.remove_entry(name)));
    own
}

impl Config {
    pub(super) fn has_weights(&self) -> bool {
        self.weights.is_some() || self.partial_weights.is_some()
    }

    /// Sets `weights` if these have both the recurrent and the feedback matrix, and otherwise
    /// `partial_weights`.
    pub fn set_weights(&mut self, arrays: PartialWeights) {
        self.weights = arrays.as_whole();
        self.partial_weights = self.weights.is_none().then_some(arrays);
    }

    /// Uses any of the arrays that [`Model::export`](crate::Model::export) gives, under the same
    /// names, in place of drawn or fitted ones. A `leak_rate`, `learn` or `driver_lead` that is already set stays. Set any
    /// `nodes` first.
    ///
    /// # Errors
    /// If an array has a name that nothing takes, or is a matrix where a vector belongs. Fitting
    /// checks the sizes.
    pub fn set_arrays(&mut self, mut arrays: Arrays) -> Result<()> {
        let listed = self.nodes.clone().unwrap_or_default();
        for node in self.nodes.iter_mut().flatten() {
            let own = take_for_node(&mut arrays, node, &listed);
            let outcome = node.options.set_arrays(own);
            outcome.map_err(|error| error.in_node(&node.name))?;
        }

        let of_cell = PartialWeights {
            recurrent: take_matrix(&mut arrays, "weight_hh")?,
            feedback: take_matrix(&mut arrays, "weight_feedback")?,
            driver: take_matrix(&mut arrays, "weight_input")?,
            bias: take_vector(&mut arrays, "bias_h")?,
        };
        if of_cell != PartialWeights::default() {
            self.set_weights(of_cell);
        }
        if let Some(rates) = take_vector(&mut arrays, "leak_rate")? {
            self.leak_rate.get_or_insert(rates.into());
        }
        if take_flag(&mut arrays, "readout_increment")? {
            self.learn.get_or_insert(Learn::Increment);
        }
        if take_flag(&mut arrays, "driver_lead")? {
            self.driver_lead.get_or_insert(1);
        }
        if let Some(readout) = take_readout(&mut arrays)? {
            self.readout_arrays = Some(readout);
        }
        for name in OF_A_SCALER {
            if let Some(values) = take_vector(&mut arrays, name)? {
                let scaler = self.scaler_arrays.get_or_insert_default();
                scaler.0.insert(name.into(), values.into());
            }
        }

        let Some(unknown) = arrays.0.keys().next() else {
            return Ok(());
        };
        let known = [&OF_A_CELL[..], &OF_A_READOUT, &OF_A_SCALER]
            .concat()
            .join(", ");
        let cure = format!("use {known}, in a graph after a node's name and a dot");
        Err(Error::invalid(
            "an array's name",
            format_args!("{unknown:?}"),
            cure,
        ))
    }

    /// Text that differs if the supplied arrays do, in the model or in a node.
    pub(crate) fn supplied_as_text(&self) -> String {
        let arrays = (
            &self.weights,
            &self.partial_weights,
            &self.readout_arrays,
            &self.scaler_arrays,
        );
        let of_nodes = self
            .nodes
            .iter()
            .flatten()
            .map(|node| node.options.supplied_as_text());
        format!(
            "{:?} {arrays:?} {}",
            self.supplied_names(),
            String::from_iter(of_nodes)
        )
    }

    /// The names of the arrays and functions among these options.
    pub(super) fn supplied_names(&self) -> Vec<&str> {
        let partial = self.partial_weights.clone().unwrap_or_default();
        let options = [
            ("weights", self.weights.is_some()),
            ("weight_hh", partial.recurrent.is_some()),
            ("weight_feedback", partial.feedback.is_some()),
            ("weight_input", partial.driver.is_some()),
            ("bias_h", partial.bias.is_some()),
            ("custom_topology", self.custom_topology.is_some()),
            (
                "physical_model",
                self.physical_model.is_some() || self.batch_model.is_some(),
            ),
        ];
        let given = options.into_iter().filter(|&(_, is_given)| is_given);
        let arrays = self.readout_arrays.iter().chain(&self.scaler_arrays);
        let of_arrays = arrays.flat_map(|arrays| arrays.0.keys().map(String::as_str));
        given.map(|(name, _)| name).chain(of_arrays).collect()
    }
}
