//! From the user's series to the scaled rows that cells take.

mod bounds;
mod columns;
mod encoding;
mod labels;
mod plan;
mod rows;
mod scaler;
mod selected;
mod sequences;
mod statistics;

pub(crate) use bounds::Bounds;
pub use columns::{Column, Columns};
pub(crate) use columns::{ColumnChoice, Slot};
pub(crate) use encoding::{Encoding, TrainingData};
pub use labels::{ClassWeight, Labels};
pub(crate) use plan::{DataPlan, SequenceOutput, Task};
pub(crate) use rows::Rows;
pub use scaler::ScalerKind;
pub(crate) use scaler::{Scaling, Span};
pub(crate) use sequences::{SequenceTargets, Trimmed};
