//! A node of a graph, as the user describes it.

use std::sync::Arc;

use resdag_core::{Cell, Setting};
use serde::{Deserialize, Deserializer, Serialize, de};

use super::Config;
use crate::base::{BatchFn, Code};
use crate::data::Column;
use crate::graph::Function;
use crate::plan::{BatchFunction, Learn, NodeKind, Ridge};

/// One step of a model's computation. In TOML it is a `[[nodes]]` table, whose other keys are its
/// options.
///
/// | `kind` | Gives | Options |
/// |---|---|---|
/// | a [`CellKind`](crate::CellKind) | the reservoir's output | the cell's |
/// | a [`Transform`](crate::Transform) | its inputs, mapped | the transform's |
/// | `input` | some of the data's columns | `columns` |
/// | `select` | some entries of its inputs | `columns`, as numbers from 1 |
/// | `mean`, `median` | that of inputs of one width | |
/// | `delay` | the output of any one node, a step late | |
/// | `running-mean` | the mean of its inputs since the series began | |
/// | `physics` | the user's estimate of the next row | `equations`, `equation_step` |
/// | `readout` | the next row, or the targets | `columns`, `ridge`, `learn`, `no_intercept` |
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Node {
    /// What other nodes and messages call it.
    pub name: String,
    /// What it computes.
    pub kind: String,
    /// Other nodes, `feedback`, `driver` or columns of the data, joined in this order. A
    /// reservoir's default to the feedback and the driver.
    pub inputs: Vec<String>,
    /// The options that apply to the node's kind.
    #[serde(flatten)]
    pub options: Config,
    /// What it computes, if that is the user's code.
    #[serde(skip)]
    pub(super) custom: Option<NodeKind>,
}

impl Node {
    /// A node with default options.
    pub fn new(name: &str, kind: impl ToString, inputs: &[&str]) -> Self {
        let inputs = inputs.iter().map(|&input| input.into()).collect();
        Self {
            name: name.into(),
            kind: kind.to_string(),
            inputs,
            options: Config::default(),
            custom: None,
        }
    }

    /// A name for some of the data's columns.
    pub fn input(name: &str, columns: impl IntoIterator<Item = impl Into<Column>>) -> Self {
        Self::new(name, "input", &[]).columns(columns)
    }

    /// A reservoir with the options of an [`Esn`](crate::Esn) or an [`Ngrc`](crate::Ngrc).
    pub fn cell(name: &str, inputs: &[&str], options: impl Into<Config>) -> Self {
        let mut options = options.into();
        let kind = options.cell.take().unwrap_or_default();
        Self {
            options,
            ..Self::new(name, kind, inputs)
        }
    }

    /// A linear map that is fitted to all the model's outputs, or to some
    /// [`columns`](Self::columns).
    pub fn readout(name: &str, inputs: &[&str]) -> Self {
        Self::new(name, "readout", inputs)
    }

    /// The user's own cell, which sees scaled values. A model that has one cannot be saved.
    pub fn custom(name: &str, inputs: &[&str], cell: impl Cell<f64> + 'static) -> Self {
        Self {
            custom: Some(NodeKind::Custom(Code(Arc::new(cell)))),
            ..Self::new(name, "custom", inputs)
        }
    }

    /// The user's own transform, with the widths of its input and its output. A model that has one
    /// cannot be saved.
    pub fn function(
        name: &str,
        inputs: &[&str],
        [input_width, output_width]: [usize; 2],
        function: impl Fn(&[f64], &mut [f64]) + Send + Sync + 'static,
    ) -> Self {
        Self::custom(
            name,
            inputs,
            Function {
                input_width,
                output_width,
                function: Code(Arc::new(function)),
            },
        )
    }

    /// The user's own function of many rows at once, which suits code that is slow to call. Without
    /// `units` it is a transform. With them it is a cell: each row holds a state and then an input,
    /// and gives the next state. A model that has one cannot be saved.
    pub fn batch(
        name: &str,
        inputs: &[&str],
        units: Option<usize>,
        function: Code<BatchFn>,
    ) -> Self {
        Self {
            custom: Some(NodeKind::Batch(BatchFunction { function, units })),
            ..Self::new(name, "custom", inputs)
        }
    }

    /// Sets its columns, by name or by number from 1.
    #[must_use]
    pub fn columns(mut self, columns: impl IntoIterator<Item = impl Into<Column>>) -> Self {
        self.options.columns = Some(columns.into_iter().map(Into::into).collect());
        self
    }

    /// Sets a readout's penalty.
    #[must_use]
    pub fn ridge(mut self, ridge: impl Into<Ridge>) -> Self {
        self.options.ridge = Some(ridge.into());
        self
    }

    /// Sets what a readout is fitted to.
    #[must_use]
    pub fn learn(mut self, learn: Learn) -> Self {
        self.options.learn = Some(learn);
        self
    }

    /// Sets an option of its kind.
    #[must_use]
    pub fn parameter(mut self, name: &str, setting: impl Into<Setting>) -> Self {
        self.options
            .parameters
            .0
            .insert(name.into(), setting.into());
        self
    }
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // Through a table, because a flattened struct's errors would not name their key.
        #[derive(Deserialize)]
        struct Written {
            name: String,
            kind: String,
            #[serde(default)]
            inputs: Vec<String>,
            #[serde(flatten)]
            options: toml::Table,
        }

        let Written {
            name,
            kind,
            inputs,
            options,
        } = Written::deserialize(deserializer)?;
        let options = options.try_into().map_err(|error: toml::de::Error| {
            de::Error::custom(format_args!(
                "node {name:?}: {}",
                error.to_string().trim_end().replace('\n', " ")
            ))
        })?;
        Ok(Self {
            name,
            kind,
            inputs,
            options,
            custom: None,
        })
    }
}
