//! The part of a plan that says how the data is read.

use super::{Columns, ScalerKind, Scaling, Slot};

/// The columns that a model reads, how they are scaled, and what it is asked to do with them.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct DataPlan {
    pub columns: Columns,
    /// The column with the weight of each row.
    pub weight_column: Option<Slot>,
    pub scaler: ScalerKind,
    /// The user's own scaling of any of the first columns.
    pub supplied_scaler: Vec<Option<Scaling>>,
    /// Whether all columns get one scaling, as the points of a field must for its patches to be
    /// alike.
    pub shares_scaling: bool,
    pub task: Task,
}

/// What a model's output is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Task {
    /// The next row of the feedback columns.
    Forecast {
        /// 1 if the step that takes row t sees the drivers of row t + 1, and otherwise 0.
        driver_lead: usize,
        /// Whether forecasts are kept near the range of the data.
        is_bounded: bool,
        /// Whether a history that is too short is preceded by copies of its first row.
        pads_history: bool,
    },
    /// The target columns of the same row.
    Estimate,
    /// One row of targets for each whole series.
    Sequences(SequenceOutput),
}

/// What a model gives for a whole series.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum SequenceOutput {
    /// A score for each class. The names of the targets are those of the classes.
    Classes,
    /// Numbers in the units of the targets.
    Values,
}
