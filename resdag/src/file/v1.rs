//! Format version 1. These structs are frozen: files in this form exist, and must always load.
//!
//! Later versions reuse the structs that they did not change. A few fields have the library's own
//! types, where their text is the word or number that a user writes for an option, and so cannot
//! change either.

use std::collections::BTreeMap;

use resdag_core::Topology;
use resdag_core::cell::{Activation, InputWeights, LeakRate};
use serde::{Deserialize, Serialize};

use crate::plan::{Combine, EnsembleFeedback, Precision};

/// A model's options, under the names and in the form that its user could have written them.
pub(super) type Options = serde_json::Map<String, serde_json::Value>;

/// How each array is stored, by node and then by name. The tensors are named `NODE.NAME`.
pub(super) type Layouts = BTreeMap<String, BTreeMap<String, Layout>>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Description {
    pub config: Options,
    pub encoding: Encoding,
    pub precision: Precision,
    pub nodes: Vec<Node>,
    pub arrays: Layouts,
    pub report: Report,
    pub warnings: Vec<Warning>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Encoding {
    pub columns: Columns,
    pub scaler: Vec<Scaling>,
    pub driver_lead: usize,
    #[serde(default)]
    pub bounds: Vec<Bounds>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Columns {
    pub training_width: usize,
    pub has_names: bool,
    pub feedback: Vec<Column>,
    pub drivers: Vec<Column>,
    pub targets: Vec<Column>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Column {
    pub name: String,
    pub position: usize,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Scaling {
    pub offset: f64,
    pub scale: f64,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Bounds {
    pub low: f64,
    pub high: f64,
    pub room: f64,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Node {
    pub name: String,
    pub inputs: Vec<String>,
    pub kind: Kind,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub(super) enum Kind {
    Esn(Esn),
    Ngrc(Ngrc),
    SquareEven,
    Add,
    Readout,
    Combine {
        combine: Combine,
        feedback: EnsembleFeedback,
    },
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Esn {
    pub units: usize,
    pub topology: Topology,
    pub spectral_radius: Option<f64>,
    pub leak_rate: LeakRate,
    pub input_scaling: f64,
    pub bias_scaling: f64,
    pub activation: Activation,
    /// Only files of version 2 and later have this field and the next.
    #[serde(default)]
    pub input_weights: InputWeights,
    #[serde(default)]
    pub input_density: Option<f64>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Ngrc {
    pub delays: usize,
    pub stride: usize,
    pub degree: usize,
    pub cumulative: bool,
    pub include_constant: bool,
    pub include_linear: bool,
}

/// How an array named `NAME` is stored.
#[derive(Serialize, Deserialize)]
#[serde(tag = "layout", rename_all = "lowercase", deny_unknown_fields)]
pub(super) enum Layout {
    /// The tensor `NAME`.
    Vector,
    /// The tensor `NAME`, times `scale`.
    Dense { scale: f64 },
    /// The compressed rows `NAME.data`, `NAME.indices` and `NAME.indptr`, times `scale`.
    Csr { scale: f64, columns: usize },
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Report {
    pub series: usize,
    pub rows: usize,
    pub features: usize,
    pub washout: usize,
    pub ridge: f64,
    pub solver: Solver,
    pub supplied_weights: bool,
    pub validation: Option<Validation>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub selection: Option<Selection>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub members: Vec<Report>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Solver {
    Cholesky,
    Qr,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Validation {
    pub rows: usize,
    pub origins: usize,
    pub horizon: usize,
    pub candidates: Vec<Candidate>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Candidate {
    pub ridge: f64,
    pub error: f64,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Selection {
    pub origins: usize,
    pub horizon: usize,
    pub trials: Vec<Trial>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Trial {
    pub config: Options,
    pub error: f64,
    pub is_chosen: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Warning {
    Unscaled { radius: f64, target: f64 },
    LostEsp { distance: f64 },
    ManyFeatures { features: usize },
}
