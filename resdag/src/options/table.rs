//! The one table of options.
//!
//! A new option is a line in the table, and a call in the resolver that takes it. Until the
//! resolver does, every model refuses it. The options that belong to one kind of cell, topology or
//! learning are listed by that kind, and `parameters.rs` adds them.

use resdag_core::cell::{Activation, CellKind, EsnWeights, InputWeights, LeakRate, PartialWeights};
use resdag_core::{Arrays, Parameters, TopologyKind};
use serde::{Deserialize, Serialize};

use super::unread::{Unread, UnreadOption};
use super::value::{DefaultValue, OptionValue};
use super::{
    BaselineKind, DateOrder, Decimal, Learning, MissingValues, Node, OptionGroup, OptionInfo,
    Pooling, ReadoutInput, ValueKind, parameters, reading,
};
use crate::base::{BatchFn, Code, RowFn, TopologyFn};
use crate::data::{ClassWeight, Column, ScalerKind};
use crate::plan::{Boundary, Combine, EnsembleFeedback, Learn, Precision, Readouts, Ridge};

/// The type of an option's default: the option's own, or `()` if the table gives it none.
macro_rules! default_type {
    ($type:ty) => {
        ()
    };
    ($type:ty, $default:expr) => {
        $type
    };
}

/// An option's default, or `()` if the table gives it none.
macro_rules! default_value {
    () => {
        ()
    };
    ($default:expr) => {
        $default
    };
}

/// Declares [`Config`], the slots by which the resolver takes its options, and their rows in
/// [`Config::options`].
///
/// A section names its group and the models that take its options. An option has its help as a
/// comment, its type, and then a default value after `=`, a default in words after a comma, or
/// both.
macro_rules! options {
    ($(
        $group:ident for $scope:literal {$(
            $(#[doc = $help:literal])+
            $([$attribute:meta])?
            $name:ident: $type:ty $(= $default:expr)? $(, $words:literal)?;
        )+}
    )+) => {
        /// The options of a model, as plain data. An option that is left out takes its default, and
        /// one that cannot apply to the model is an error when fitting.
        ///
        /// Unless the options [name a model](Self::is_automatic), fitting is automatic: it tries
        /// many models on held-out rows, with the given options held fixed, and the defaults below
        /// do not apply.
        ///
        /// ```
        /// use resdag::prelude::*;
        ///
        /// let config = Config::from_toml("cell = 'ngrc'\n degree = 3\n ridge = 1e-6")?;
        /// let model = config.fit(&Lorenz::default().generate(500)?)?;
        /// assert_eq!(model.config().delays, Some(2));
        /// # Ok::<(), resdag::Error>(())
        /// ```
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
        pub struct Config {
            $($(
                $(#[doc = $help])+
                #[doc = ""]
                #[doc = concat!("For ", $scope, ". Default: ", $("`", stringify!($default), "` ",)? $($words)?)]
                $(#[$attribute])?
                #[serde(skip_serializing_if = "Option::is_none")]
                pub $name: Option<$type>,
            )+)+
            /// The options that only one kind of cell, topology, transform or learning has, which
            /// [`options`](Self::options) lists too. In TOML they stand beside the others.
            #[serde(flatten, deserialize_with = "parameters::deserialize")]
            pub parameters: Parameters,
        }

        impl Config {
            /// These options, and those of `fallback` where these have none.
            #[must_use]
            pub fn or(self, fallback: Self) -> Self {
                let parameters = fallback.parameters.0.into_iter().chain(self.parameters.0);
                Self {
                    $($($name: self.$name.or(fallback.$name),)+)+
                    parameters: Parameters(parameters.collect()),
                }
            }

            /// The options that are set, and whose groups are wanted.
            pub(super) fn only(&self, is_wanted: fn(OptionGroup) -> bool) -> Self {
                let mut kept = self.clone();
                $(if !is_wanted(OptionGroup::$group) {
                    $(kept.$name = None;)+
                })+
                if !is_wanted(OptionGroup::Parameters) {
                    kept.parameters = Parameters::default();
                }
                kept
            }

            /// The names of the fields that are set.
            pub(super) fn given_fields(&self) -> Vec<&'static str> {
                let mut names = Vec::new();
                $($(names.extend(self.$name.as_ref().map(|_| stringify!($name)));)+)+
                names
            }

            /// Sets the field of this name, and returns whether the text was a value for it.
            pub(super) fn set_field(&mut self, name: &str, text: &str) -> bool {
                match name {
                    $($(stringify!($name) => {
                        <$type>::from_text(text).map(|value| self.$name = Some(value)).is_some()
                    })+)+
                    _ => false,
                }
            }
        }

        impl Unread {$($(
            pub(super) fn $name(&mut self) -> UnreadOption<'_, $type, default_type!($type $(, $default)?)> {
                UnreadOption {
                    given: &mut self.given.$name,
                    settled: &mut self.settled.$name,
                    default: default_value!($($default)?),
                }
            }
        )+)+}

        /// The rows of the options that are fields.
        pub(super) fn fields() -> Vec<OptionInfo> {
            vec![$($(
                describe(
                    OptionInfo {
                        name: stringify!($name),
                        group: OptionGroup::$group,
                        kind: <$type>::KIND,
                        help: concat!($($help),+).trim().into(),
                        default: String::new() $(+ &<$type>::to_text(&$default))?,
                        scope: $scope.into(),
                    },
                    concat!($($words)?),
                ),
            )+)+]
        }
    };
}

/// Completes a row with the words about its default.
fn describe(mut option: OptionInfo, words: &str) -> OptionInfo {
    if !words.is_empty() {
        option.default = format!("{} {words}", option.default).trim().into();
        if option.kind == ValueKind::Switch {
            option.kind = ValueKind::Boolean;
        }
    }
    option
}

options! {
    Model for "a model of one kind of cell" {
        /// The kind of reservoir. Without it, the model is chosen on held-out rows: options that
        /// are given stay fixed, and the other defaults do not apply.
        cell: CellKind, "chosen automatically";
    }
    Model for "a forecast without any cell" {
        /// Makes a forecast that learns nothing, to compare others with.
        baseline: BaselineKind, "none";
    }
    Model for "a whole model that forecasts, without any cell" {
        /// Makes a direct model, for measured series: a mean of smoothing, seasonal regressions and
        /// a readout for each lead time, weighted on held-out rows.
        direct: bool = false, "(a chosen model may be one, unless this is false)";
    }
    Model for "a direct model, or a choice that may be one" {
        /// The periods of the seasons in rows, or 1 for none.
        season: Vec<usize>, "from the calendar, and found in the rows";
    }
    Model for "models that forecast" {
        /// How many rows ahead automatic choices are judged. At most 200 are used.
        horizon: usize, "a mix of up to 128";
    }
    Model for "a model of recurrent cells that has no nodes" {
        /// Stacks this many reservoirs, each with its own weights and reading the one before.
        layers: usize = 1;
        /// What the readout sees.
        readout_input: ReadoutInput = ReadoutInput::InputState, "(state for layers, hybrids and sequences)";
    }
    Model for "a hybrid or a physics node, which takes one of equations, physical_model and batch_model" {
        /// Makes a hybrid with your approximate model: for each column to forecast, its next value
        /// as a formula in the columns' names, or with `equation_step`, its rate of change.
        equations: Vec<String>, "none";
        /// Makes a hybrid with a function from a row of the feedback and the drivers to the next
        /// row; in Python, from an array of such rows. A model that has one cannot be saved.
        [serde(skip)] physical_model: Code<RowFn>, "none";
        /// As `physical_model`, with a function of many rows at once.
        [serde(skip)] batch_model: Code<BatchFn>, "none";
    }
    Model for "a model of labelled sequences that has no nodes" {
        /// What the readout sees of a whole sequence.
        pooling: Pooling = Pooling::Both, "(shares without a cell)";
    }
    Model for "pooling by shares" {
        /// The time scales. Each gets cells of its own, whose state follows from that so many rows
        /// before. `units` and `filters` are shared out among them.
        dilations: Vec<usize>, "eight, from 1 to a tenth of the median length";
    }
    Model for "a graph that is neither a field nor a search" {
        /// Makes the model a graph of these nodes.
        nodes: Vec<Node>, "none";
    }
    Model for "any model or node" {
        /// Names the arrays and functions that a model was given. Text cannot hold them, so its
        /// options are refused unless they are given again.
        supplied: String, "none";
    }

    Training for "models that learn, and the cells of a graph" {
        /// Selects the random weights and the training noise.
        seed: u64 = 0;
    }
    Training for "readouts that are fitted by ridge regression" {
        /// The ridge penalty. `auto` picks the one that does best on held-out rows.
        ridge: Ridge = Ridge::Auto;
    }
    Training for "readouts" {
        /// Fits the readout without an intercept.
        no_intercept: bool = false;
    }
    Training for "a readout on rows in time, except in fields" {
        /// A readout to use instead of fitting one: `readout_weight`, and optionally
        /// `readout_intercept`.
        [serde(skip)] readout_arrays: Arrays, "none";
    }
    Training for "classifiers" {
        /// Makes some classes count for more: `balanced`, or weights such as `fault=10,ok=1`. A
        /// class's probability is multiplied by its weight.
        class_weight: ClassWeight, "1 for each";
    }
    Training for "readouts that forecast" {
        /// Whether the readout is fitted to the next value, or to the change to it.
        learn: Learn = Learn::Value;
    }
    Training for "a model that learns from rows in time, and not its nodes" {
        /// The first rows of each series, which are run but not fitted.
        washout: usize, "100, or a fifth of the shortest series if that is less; for an NG-RC, (delays − 1) × stride";
    }
    Training for "ridge regression on rows in time" {
        /// The deviation of the noise added to the scaled feedback while fitting, which can make
        /// forecasts more stable. It never reaches the targets.
        training_noise: f64 = 0.0;
    }
    Training for "ridge regression on rows in time, with the cell esn" {
        /// The deviation of the uniform noise added to each unit after each step while fitting.
        state_noise: f64 = 0.0;
    }
    Training for "models that learn from rows in time, except fields" {
        /// How readouts are fitted: to all rows at once, on few terms, row by row, or together with the clean
        /// path of noisy rows.
        learning: Learning = Learning::Ridge;
    }
    Training for "ridge regression on rows in time, except fields" {
        /// Keeps what ridge regression knows of the data, so that `update` can add more. It takes 4
        /// × features² bytes.
        keep_accumulator: bool = false;
    }

    Columns for "a whole model, and the nodes input, select and readout" {
        /// The columns to forecast, or with `targets`, the inputs.
        columns: Vec<Column>, "all that are neither drivers nor targets";
    }
    Columns for "a whole model, except fields" {
        /// Inputs that are known in advance.
        drivers: Vec<Column>, "none";
    }
    Columns for "a whole model of rows in time, except fields" {
        /// Makes an open-loop model, which estimates these columns in each row from the inputs up
        /// to that row.
        targets: Vec<Column>, "none";
    }
    Columns for "ridge regression or sparse learning on rows in time, without keep_accumulator, except fields" {
        /// The column that says how much the estimate of each row counts in the fit. A weight of 2
        /// counts as two rows. A row of weight 0 is run, but neither fitted nor scored.
        weight_column: Column, "1 for each row";
    }

    Reading for "tables and frames; a model keeps it for later ones" {
        /// The columns that say which series each row of a long table belongs to.
        [serde(default, deserialize_with = "reading::one_or_more")] series_column: Vec<Column>, "none";
        /// The column with each series' class or target, which makes a model of whole series.
        label_column: Column, "none";
        /// Takes the label column as the class of each row, which makes a classifier of rows.
        row_labels: bool = false;
        /// The columns that hold the time. `none` takes the rows as they come.
        [serde(default, deserialize_with = "reading::one_or_more")] time_column: Vec<Column>, "found in the table";
        /// The zone whose clock the times follow, such as `Europe/Berlin`.
        time_zone: String, "the times' own";
        /// Averages the rows over steps of this length, such as `15min`, `1d` or `month`.
        [serde(default, deserialize_with = "reading::number_or_text")] resample: String, "none";
        /// The numbers or words that mark a missing value. `none` says that no number does.
        missing: MissingValues, "empty cells, NA and the like";
    }
    Reading for "tables of text, and workbooks" {
        /// What separates the cells: `comma`, `semicolon`, `tab`, `space`, `bar` or any one mark.
        delimiter: String, "found from the rows";
        /// The decimal mark.
        decimal: Decimal, "found from the numbers";
        /// The order of day, month and year in dates such as 01/02/03.
        date_order: DateOrder, "found from the dates";
        /// The sheet of a workbook, by its name or its number from 1.
        [serde(default, deserialize_with = "reading::number_or_text")] sheet: String, "the first";
    }

    Data for "a whole model, and not its members or nodes" {
        /// How each column is scaled.
        scaler: ScalerKind = ScalerKind::Standard;
        /// The arithmetic of the cells.
        precision: Precision = Precision::F64, "(f32 for shares)";
    }
    Data for "a whole model of rows in time, except fields" {
        /// A scaling to use instead of fitting one: any of `input_offset`, `input_scale`,
        /// `output_offset` and `output_scale`.
        [serde(skip)] scaler_arrays: Arrays, "none";
    }
    Data for "a whole model that forecasts with drivers" {
        /// 1 lets the step that predicts a row see that row's drivers, and 0 those of the row
        /// before.
        driver_lead: usize = 0;
    }
    Data for "a whole model that forecasts, except fields" {
        /// Keeps forecasts near the range of the training data and the history, with more room for
        /// a column that trends, and keeps a column that was never negative so. A direct model does
        /// only the last.
        bounded: bool = false, "(true for a chosen or direct model)";
        /// Takes a history that is shorter than the washout to follow a rest at its first row.
        pad_history: bool = false, "(true for a chosen model)";
    }

    Ensembles for "a whole model of rows in time, except fields; give only one of ensemble and members" {
        /// Makes an ensemble of this many models, with seeds that count up from `seed`.
        ensemble: usize, "none";
        /// Makes an ensemble of these models. What a member leaves out comes from the options
        /// beside this one.
        members: Vec<Config>, "none";
    }
    Ensembles for "a whole ensemble" {
        /// How the members' outputs are joined.
        combine: Combine = Combine::Mean, "(median for a chosen model)";
        /// Whether each member is fed its own forecast or the joint one.
        ensemble_feedback: EnsembleFeedback = EnsembleFeedback::Independent;
    }

    Units for "cells made of units, such as the cell esn" {
        /// The size of the reservoir.
        units: usize = 500, "(256 over all dilations)";
        /// The largest modulus of an eigenvalue, to which the recurrent matrix is rescaled.
        spectral_radius: f64 = 0.9, "(supplied weights stay as they are)";
    }
    Units for "the cell esn" {
        /// How much of a unit's state each step replaces, from 0 to 1: one value, or one for each
        /// unit.
        leak_rate: LeakRate = LeakRate::Shared(1.0);
    }
    Units for "cells made of units, except cornn and lif" {
        /// The units' function.
        activation: Activation = Activation::Tanh, "(relu for the cell gated)";
    }
    Units for "cells made of units, unless their weights are supplied" {
        /// The input weights are drawn between minus and plus this.
        input_scaling: f64 = 1.0, "(0.1 for a hybrid; over the root of the columns for shares)";
        /// The biases are drawn between minus and plus this, so 0 gives none.
        bias_scaling: f64 = 1.0, "(0.3 for shares)";
        /// How the input weights are drawn.
        input_weights: InputWeights = InputWeights::Uniform, "(block for a hybrid)";
        /// How the units are linked.
        topology: TopologyKind = TopologyKind::Dense, "(erdos-renyi if density is given)";
    }
    Units for "cells made of units, without an embedding" {
        /// A further factor on the input weights of each column, and then of each driver. With
        /// layers, it is for the first.
        [serde(default, deserialize_with = "reading::one_or_more")] column_scaling: Vec<f64>, "1 for each";
    }
    Units for "the topologies erdos-renyi and diagonals" {
        /// The share of links that exist.
        density: f64, "0.1 for erdos-renyi, and 10 links a unit for diagonals";
    }
    Units for "the topologies delay-line, delay-line-feedback and cycle-jumps" {
        /// The weight of each forward link, before any rescaling.
        link_weight: f64, "0.1";
    }
    Units for "the cell esn with drawn weights, in a model of rows in time that has no nodes" {
        /// The units read this many rows: the last, its change, the change of that and so on, each
        /// at its own scale. The readout sees those rows too.
        embedding: usize = 1;
    }
    Units for "the cell esn with tanh units, outside a field" {
        /// The passes of intrinsic plasticity over the training data, before the readout is fitted.
        plasticity: usize = 0;
    }
    Units for "the cell esn in one layer" {
        /// Weights to use instead of drawing them: `weight_hh`, `weight_feedback`, and optionally
        /// `weight_input` and `bias_h`. `--weights` and Python's `weights` take any of the arrays
        /// that `export` gives.
        [serde(skip)] weights: EsnWeights, "none";
        /// Any of those arrays, with the others drawn.
        [serde(skip)] partial_weights: PartialWeights, "none";
    }
    Units for "the cell esn without supplied weights" {
        /// Draws the recurrent matrix in place of a `topology`.
        [serde(skip)] custom_topology: Code<TopologyFn>, "none";
    }

    Taps for "the cell ngrc" {
        /// The number of taps, k: this row and the earlier ones that the features are made of.
        delays: usize = 2;
        /// The rows between taps, s.
        stride: usize = 1;
        /// The degree of the monomials, p.
        degree: usize = 2;
        /// Uses every degree up to p.
        cumulative: bool = false;
        /// Leaves out the constant feature.
        no_constant: bool = false;
        /// Leaves out the linear features.
        no_linear: bool = false;
    }

    Fields for "a field, which needs patch and is fitted to rows in time" {
        /// Takes the columns as a field, and cuts it into patches of this length, or of these rows
        /// and columns.
        patch: Vec<usize>, "none";
        /// The field's length, or its rows and columns, which the table has row after row.
        grid: Vec<usize>, "a line";
        /// The points on each side of a patch that it reads too.
        halo: usize, "the patch's width";
        /// What lies beyond the field's edges.
        boundary: Boundary = Boundary::Periodic;
        /// Whether there is one readout for all patches, or one for each.
        readouts: Readouts = Readouts::Shared;
    }
}
