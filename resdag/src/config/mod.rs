//! The one description of a model, which builders, TOML and flags all fill in.

mod blueprint;
mod cells;
mod choices;
mod draft;
mod known;
mod node;
mod presets;
mod summary;
mod wiring;

use serde::{Deserialize, Serialize};

pub(crate) use blueprint::{Blueprint, Purpose, refuse};
pub use choices::{
    Combine, EnsembleFeedback, Learn, Learning, Pooling, Precision, ReadoutInput, Ridge,
};
pub(crate) use choices::{DELTA, FORGETTING, LEARNING_RATE};
pub use node::Node;
pub use presets::{Esn, Network, Ngrc};
pub(crate) use wiring::Wired;

use crate::{
    Activation, BackendKind, Boundary, CellKind, Code, Column, Engine, Error, EsnWeights,
    InputWeights, LeakRate, Model, Parameters, Readouts, Reservoir, Result, RowFn, ScalerKind,
    Series, TopologyFn, TopologyKind,
};

/// The options that cannot differ between the members of an ensemble.
const SHARED: [&str; 14] = [
    "series_column",
    "label_column",
    "scaler",
    "precision",
    "bounded",
    "pad_history",
    "columns",
    "drivers",
    "targets",
    "driver_lead",
    "ensemble",
    "combine",
    "ensemble_feedback",
    "members",
];

/// Defines [`Config`] from one list of its options.
macro_rules! config {
    ($($(#[$meta:meta])* $name:ident: $type:ty,)+) => {
        /// The options of a model, as plain data. An option left out takes its default; one that cannot apply to
        /// the model is an error when fitting.
        ///
        /// Without `cell`, `weights`, `members`, `nodes` or online `learning`, fitting is automatic: it tries many models on held-out rows, with
        /// the given options held fixed, and the defaults below do not apply.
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
            $($(#[$meta])* #[serde(skip_serializing_if = "Option::is_none")] pub $name: Option<$type>,)+
            /// The options that only one kind of cell, topology, transform or learning has; see
            /// [`known_parameters`](Self::known_parameters). In TOML they stand beside the others.
            #[serde(flatten, deserialize_with = "known::deserialize")]
            pub parameters: Parameters,
        }

        impl Config {
            /// These options, and those of `fallback` where these have none.
            #[must_use]
            pub fn or(self, fallback: Self) -> Self {
                let parameters = Parameters(fallback.parameters.0.into_iter().chain(self.parameters.0).collect());
                Self { $($name: self.$name.or(fallback.$name),)+ parameters }
            }

            /// The options that all members of an ensemble share, and the others.
            pub(crate) fn split_shared(mut self) -> (Self, Self) {
                (Self { $($name: self.$name.take_if(|_| SHARED.contains(&stringify!($name))),)+ ..Self::default() }, self)
            }

            /// The names of the options that are set.
            pub fn given(&self) -> impl Iterator<Item = &'static str> + use<> {
                let parameters = Vec::from_iter(self.parameters.0.keys().map(|name| known::name_of(name)));
                [$(self.$name.as_ref().map(|_| stringify!($name)),)+].into_iter().chain(parameters).flatten()
            }
        }
    };
}

config! {
    /// The kind of reservoir. Default: chosen automatically.
    cell: CellKind,
    /// Selects the random weights. Default 0.
    seed: u64,
    /// The ridge penalty. Default auto.
    ridge: Ridge,
    /// The first rows of each series, which are run but not fitted. Default: for an ESN 100, or a fifth of the
    /// shortest series if that is less; for an NG-RC (delays − 1) × stride.
    washout: usize,
    /// Default standard.
    scaler: ScalerKind,
    /// Default value.
    learn: Learn,
    /// Default `f64`.
    precision: Precision,
    /// How many steps ahead automatic choices are judged. Default: up to 128; at most 200 are used.
    horizon: usize,
    /// The deviation of the noise added to the scaled feedback while fitting, which can make forecasts more stable.
    /// It never reaches the targets. Default 0.
    training_noise: f64,
    /// Fit the readout without an intercept. Default false.
    no_intercept: bool,
    /// Keep forecasts near the range of the training data and the history, with more room for a column that trends.
    /// Default false, but true for automatic fitting.
    bounded: bool,
    /// Before a history that is shorter than the washout, take the series to have rested at its first row. Default
    /// false, but true for automatic fitting.
    pad_history: bool,
    /// How readouts are fitted. Default ridge.
    learning: Learning,
    /// Keep what ridge regression knows of the data, so that [`Model::update`] can add more. It takes 4 × features²
    /// bytes. Default false.
    keep_accumulator: bool,
    /// For a model of whole sequences. Default both.
    pooling: Pooling,

    /// The size of an ESN. Default 500.
    units: usize,
    /// The radius that the recurrent matrix is rescaled to. Default 0.9, or no rescaling for supplied weights.
    spectral_radius: f64,
    /// From 0 to 1: one value, or one for each unit. Default 1.
    leak_rate: LeakRate,
    /// Feedback and driver weights are drawn from U(−s, s). Default 1.
    input_scaling: f64,
    /// The bias is drawn from U(−β, β); 0 gives none. Default 1.
    bias_scaling: f64,
    /// Default tanh.
    activation: Activation,
    /// Default dense, or Erdős–Rényi if `density` is given.
    topology: TopologyKind,
    /// The share of links that exist. Default 0.1 for Erdős–Rényi, and 10 links a unit for diagonals.
    density: f64,
    /// The weight of each link of a delay line. Default 0.1.
    link_weight: f64,
    /// Default uniform, or block with a physical model.
    input_weights: InputWeights,
    /// The passes of intrinsic plasticity over the training data, before an ESN's readout is fitted. Default 0.
    plasticity: usize,
    /// Stacks this many reservoirs, each with its own weights and reading the one before. Default 1.
    layers: usize,
    /// Makes a hybrid with the user's approximate model: for each column to forecast, its next value as a formula in
    /// the columns' names, or with the parameter `equation_step`, its rate of change.
    equations: Vec<String>,
    /// As `equations`, from a row of the feedback and the drivers. A model that has one cannot be saved.
    #[serde(skip)]
    physical_model: Code<RowFn>,
    /// Draws an ESN's recurrent matrix in place of a `topology`. TOML cannot hold it.
    #[serde(skip)]
    custom_topology: Code<TopologyFn>,
    /// Default input-state; state for layers, hybrids and sequences.
    readout_input: ReadoutInput,
    /// An ESN's weights, to use instead of drawing them. TOML cannot hold them.
    #[serde(skip)]
    weights: EsnWeights,

    /// The taps of an NG-RC, k. Default 2.
    delays: usize,
    /// The steps between taps, s. Default 1.
    stride: usize,
    /// The degree of the monomials, p. Default 2.
    degree: usize,
    /// Use every degree up to p. Default false.
    cumulative: bool,
    /// Leave out the constant feature. Default false.
    no_constant: bool,
    /// Leave out the linear features. Default false.
    no_linear: bool,

    /// The columns to forecast, or with `targets` the inputs. Default: all that are neither drivers nor targets.
    columns: Vec<Column>,
    /// Inputs that are known in advance. Default none.
    drivers: Vec<Column>,
    /// Makes an open-loop model, which estimates these columns in each row from the inputs up to that row.
    targets: Vec<Column>,
    /// 1 lets the step that predicts row t + 1 see the drivers of row t + 1. Default 0: those of row t.
    driver_lead: usize,
    /// For the command line: the column that says which series each row of a long table belongs to.
    series_column: Column,
    /// For the command line: the column with each series' class or target.
    label_column: Column,

    /// Takes the columns as a field, and cuts it into patches of this length, or these rows and columns.
    patch: Vec<usize>,
    /// The field's length, or its rows and columns, which the table has row after row. Default: a line.
    grid: Vec<usize>,
    /// The points on each side of a patch that it reads too. Default: the patch's width.
    halo: usize,
    /// Default periodic.
    boundary: Boundary,
    /// Default shared.
    readouts: Readouts,

    /// Makes an ensemble of this many models, with seeds that count up from `seed`.
    ensemble: usize,
    /// How an ensemble's outputs are joined. Default mean.
    combine: Combine,
    /// What an ensemble's members are fed in a forecast. Default independent.
    ensemble_feedback: EnsembleFeedback,
    /// Makes an ensemble of these models. What a member leaves out comes from the options beside this one.
    members: Vec<Config>,
    /// Makes the model this graph; see [`Network`].
    nodes: Vec<Node>,
}

impl Config {
    /// Reads options from TOML, whose keys are the names of the fields. The text describes one model, so `cell`
    /// defaults to an ESN.
    ///
    /// # Errors
    /// Names a key that is unknown or whose value is of the wrong kind.
    pub fn from_toml(text: &str) -> Result<Self> {
        let config: Self = toml::from_str(text).map_err(|error| Error::Toml(Box::new(error)))?;
        Ok(if config.is_automatic() {
            Self {
                cell: Some(CellKind::Esn),
                ..config
            }
        } else {
            config
        })
    }

    /// Whether fitting will choose the model.
    pub fn is_automatic(&self) -> bool {
        self.cell.is_none()
            && self.weights.is_none()
            && self.members.is_none()
            && self.nodes.is_none()
            && self.patch.is_none()
            && !self.learns_online()
    }

    pub(crate) fn learns_online(&self) -> bool {
        self.learning
            .is_some_and(|learning| learning != Learning::Ridge)
    }

    /// Drops the supplied weights, which a model holds anyway. Returns whether there were any.
    pub(crate) fn take_weights(&mut self) -> bool {
        let of_nodes = self
            .nodes
            .iter_mut()
            .flatten()
            .fold(false, |any, node| any | node.options.take_weights());
        self.weights.take().is_some() | self.custom_topology.take().is_some() | of_nodes
    }

    /// The options that are set, as TOML that [`from_toml`](Self::from_toml) reads back.
    ///
    /// # Errors
    /// If TOML cannot hold a value.
    pub fn to_toml(&self) -> Result<String> {
        toml::to_string(self)
            .map_err(|error| Error::invalid("an option", error, "TOML cannot hold it"))
    }

    /// Fits a model to one series, on the default backend.
    ///
    /// # Errors
    /// As [`fit_on`](Self::fit_on).
    pub fn fit(&self, series: &Series) -> Result<Model> {
        self.fit_on(
            std::slice::from_ref(series),
            &BackendKind::default().engine()?,
        )
    }

    /// Fits one model to separate series, which may differ in length. Each starts from the zero state.
    ///
    /// # Errors
    /// If an option is out of range or cannot apply; if a series lacks a column, is shorter than the washout or holds
    /// an infinity; or if the model would not fit in memory.
    pub fn fit_on(&self, series: &[Series], engine: &Engine) -> Result<Model> {
        crate::fit::fit(self, series, engine)
    }

    /// The reservoir that fitting to `series` would build, without the fit.
    ///
    /// # Errors
    /// As [`fit_on`](Self::fit_on); options of the readout cannot apply.
    pub fn reservoir_on(&self, series: &[Series], engine: &Engine) -> Result<Reservoir> {
        Reservoir::new(self, series, engine)
    }
}
