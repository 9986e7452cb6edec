//! Format version 2, frozen like version 1, and the step from that version. It added graphs, fields
//! and sequences.

use resdag_core::Parameters;
use resdag_core::cell::CellKind;
use serde::{Deserialize, Serialize};

use super::v1::{self, Bounds, Columns, Esn, Layouts, Ngrc, Options, Report, Scaling, Warning};
use crate::plan::{Boundary, Combine, EnsembleFeedback, Precision, Transform};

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

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Encoding {
    pub columns: Columns,
    pub scaler: Vec<Scaling>,
    pub driver_lead: usize,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub bounds: Vec<Bounds>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub padded_history: Option<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub task: Option<Task>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Task {
    Classes,
    Values,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Node {
    pub name: String,
    pub inputs: Vec<String>,
    pub kind: Kind,
    /// The model's outputs that a readout gives, from 0. It is empty if the readout gives them all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub columns: Vec<usize>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub(super) enum Kind {
    Esn(Esn),
    Ngrc(Ngrc),
    /// Any other cell. One without units has a `base` of one unit, which means nothing.
    Cell {
        kind: CellKind,
        base: Esn,
        parameters: Parameters,
    },
    /// The transform `nlat1`.
    SquareEven,
    Transform {
        transform: Transform,
        parameters: Parameters,
    },
    Select(Vec<usize>),
    Add,
    Delay {
        of: String,
        width: usize,
    },
    RunningMean,
    Physics {
        equations: Vec<String>,
        time_step: f64,
        columns: Vec<(String, Scaling)>,
        outputs: usize,
    },
    Field {
        layout: FieldLayout,
        nodes: Vec<Node>,
    },
    Readout,
    Combine {
        combine: Combine,
        feedback: EnsembleFeedback,
    },
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct FieldLayout {
    /// The grid's height and width.
    pub grid: [usize; 2],
    /// A patch's height and width.
    pub patch: [usize; 2],
    pub halo: usize,
    pub boundary: Boundary,
}

impl From<v1::Description> for Description {
    fn from(old: v1::Description) -> Self {
        let v1::Encoding {
            columns,
            scaler,
            driver_lead,
            bounds,
        } = old.encoding;
        Self {
            config: old.config,
            encoding: Encoding {
                columns,
                scaler,
                driver_lead,
                bounds,
                padded_history: None,
                task: None,
            },
            precision: old.precision,
            nodes: old.nodes.into_iter().map(Node::from).collect(),
            arrays: old.arrays,
            report: old.report,
            warnings: old.warnings,
        }
    }
}

impl From<v1::Node> for Node {
    fn from(old: v1::Node) -> Self {
        let kind = match old.kind {
            v1::Kind::Esn(esn) => Kind::Esn(esn),
            v1::Kind::Ngrc(ngrc) => Kind::Ngrc(ngrc),
            v1::Kind::SquareEven => Kind::SquareEven,
            v1::Kind::Add => Kind::Add,
            v1::Kind::Readout => Kind::Readout,
            v1::Kind::Combine { combine, feedback } => Kind::Combine { combine, feedback },
        };
        Self {
            name: old.name,
            inputs: old.inputs,
            kind,
            columns: Vec::new(),
        }
    }
}
