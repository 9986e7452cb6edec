//! The flags that describe a model. Their defaults and checks are the library's.

use std::path::PathBuf;
use std::str::FromStr;

use anyhow::{Result, bail};
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use resdag::{
    Activation, CellKind, Combine, Config, Engine, EnsembleFeedback, InputWeights, Learn, Learning,
    Pooling, Precision, ReadoutInput, Ridge, ScalerKind, TopologyKind,
};
use strum::VariantNames;

use crate::parameter_flags::ParameterFlags;
use crate::table::{self, ColumnOptions, Data, ReadOptions, Table};
use crate::{Usage, npz, text_file};

/// Parses one of the library's choices, and lists them in the help.
pub fn choice<T>() -> impl TypedValueParser<Value = T>
where
    T: VariantNames + FromStr<Err = strum::ParseError> + Clone + Send + Sync + 'static,
{
    let values = T::VARIANTS
        .iter()
        .map(|&name| PossibleValue::new(name).alias(name.replace('-', "_")));
    PossibleValuesParser::new(values).try_map(|name| name.replace('_', "-").parse::<T>())
}

/// What model to build.
#[derive(clap::Args)]
#[command(next_help_heading = "Model", allow_negative_numbers = true)]
pub struct ModelOptions {
    /// The kind of reservoir. Without --cell, --config or --weights, the model is chosen on held-out rows: options
    /// that are given stay fixed, and the defaults below do not apply
    #[arg(long, value_parser = choice::<CellKind>())]
    cell: Option<CellKind>,
    /// Options from a TOML file, with underscores in their names; flags override them
    #[arg(long, value_name = "FILE.toml")]
    config: Option<PathBuf>,
    /// Selects the random weights [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// The ridge penalty; auto picks the one that does best on held-out rows [default: auto]
    #[arg(long, value_name = "NUMBER|auto", allow_hyphen_values = true)]
    ridge: Option<Ridge>,
    /// The first rows, which are run but not fitted [default: 100, less for a short series; NG-RC: (k-1)s]
    #[arg(long, value_name = "ROWS")]
    washout: Option<usize>,
    /// How each column is scaled [default: standard]
    #[arg(long, value_parser = choice::<ScalerKind>())]
    scaler: Option<ScalerKind>,
    /// Fit the next value, or the change to it [default: value]
    #[arg(long, value_parser = choice::<Learn>())]
    learn: Option<Learn>,
    /// The arithmetic of the reservoir [default: f64]
    #[arg(long, value_parser = choice::<Precision>())]
    precision: Option<Precision>,
    /// 1 lets the step that predicts a row see that row's drivers [default: 0]
    #[arg(long, value_name = "0|1")]
    driver_lead: Option<usize>,
    /// The deviation of noise added to the scaled inputs while fitting [default: 0]
    #[arg(long, value_name = "NUMBER")]
    training_noise: Option<f64>,
    /// Fit the readout without an intercept
    #[arg(long)]
    no_intercept: bool,
    /// Keep forecasts near the data's range [default: false; true for a chosen model]
    #[arg(long, value_name = "true|false", hide_possible_values = true)]
    bounded: Option<bool>,
    /// Take a history shorter than the washout to follow a rest at its first row [default: false; true for a chosen
    /// model]
    #[arg(long, value_name = "true|false", hide_possible_values = true)]
    pad_history: Option<bool>,
    /// How the readout is fitted: to all rows at once, or row by row [default: ridge]
    #[arg(long, value_parser = choice::<Learning>())]
    learning: Option<Learning>,
    /// Keep what ridge regression knows of the data, so that the update command can add more
    #[arg(long)]
    keep_accumulator: bool,
    /// What the readout sees of a labelled series [default: both]
    #[arg(long, value_parser = choice::<Pooling>())]
    pooling: Option<Pooling>,
    /// Your approximate model, for a hybrid: each forecast column's next value, in the columns' names
    #[arg(
        long,
        value_name = "A;B",
        value_delimiter = ';',
        allow_hyphen_values = true
    )]
    equations: Option<Vec<String>>,
    /// Fit this many models, with seeds that count up, and join their outputs
    #[arg(long, value_name = "N")]
    ensemble: Option<usize>,
    /// How an ensemble's outputs are joined [default: mean]
    #[arg(long, value_parser = choice::<Combine>())]
    combine: Option<Combine>,
    /// Whether each member is fed its own forecast or the joint one [default: independent]
    #[arg(long, value_name = "FEEDBACK", value_parser = choice::<EnsembleFeedback>())]
    ensemble_feedback: Option<EnsembleFeedback>,

    #[command(flatten)]
    esn: EsnOptions,
    #[command(flatten)]
    ngrc: NgrcOptions,
    #[command(flatten)]
    field: FieldOptions,
    #[command(flatten)]
    parameters: ParameterFlags,
    #[command(flatten)]
    pub columns: ColumnOptions,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Recurrent cells (--cell esn, and others)")]
struct EsnOptions {
    /// The size of the reservoir [default: 500]
    #[arg(long, value_name = "N")]
    units: Option<usize>,
    /// The largest eigenvalue modulus of the recurrent matrix [default: 0.9; --weights stay as given]
    #[arg(long, value_name = "NUMBER")]
    spectral_radius: Option<f64>,
    /// From 0 to 1: one value, or one for each unit [default: 1]
    #[arg(long, value_name = "NUMBER,…", value_delimiter = ',')]
    leak_rate: Option<Vec<f64>>,
    /// Input weights are drawn between minus and plus this [default: 1]
    #[arg(long, value_name = "NUMBER")]
    input_scaling: Option<f64>,
    /// Biases are drawn between minus and plus this [default: 1]
    #[arg(long, value_name = "NUMBER")]
    bias_scaling: Option<f64>,
    /// The units' function [default: tanh]
    #[arg(long, value_parser = choice::<Activation>())]
    activation: Option<Activation>,
    /// How units are linked [default: dense; erdos-renyi with --density]
    #[arg(long, value_parser = choice::<TopologyKind>())]
    topology: Option<TopologyKind>,
    /// The share of links that exist [default: 0.1 for erdos-renyi; 10 links a unit for diagonals]
    #[arg(long, value_name = "NUMBER")]
    density: Option<f64>,
    /// The weight of each forward link of a delay line or cycle [default: 0.1]
    #[arg(long, value_name = "NUMBER")]
    link_weight: Option<f64>,
    /// How the input weights are drawn [default: uniform]
    #[arg(long, value_name = "KIND", value_parser = choice::<InputWeights>())]
    input_weights: Option<InputWeights>,
    /// Stack this many reservoirs [default: 1]
    #[arg(long, value_name = "N")]
    layers: Option<usize>,
    /// The passes of intrinsic plasticity over the data [default: 0]
    #[arg(long, value_name = "N")]
    plasticity: Option<usize>,
    /// What the readout sees [default: input-state; state for layers, hybrids and labelled series]
    #[arg(long, value_parser = choice::<ReadoutInput>())]
    readout_input: Option<ReadoutInput>,
    /// Use these weights: weight_hh, weight_feedback, and optionally weight_input and bias_h
    #[arg(long, value_name = "FILE.npz")]
    weights: Option<PathBuf>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Next-generation reservoir (--cell ngrc)")]
struct NgrcOptions {
    /// The number of taps [default: 2]
    #[arg(long, value_name = "K")]
    delays: Option<usize>,
    /// The rows between taps [default: 1]
    #[arg(long, value_name = "S")]
    stride: Option<usize>,
    /// The degree of the monomials [default: 2]
    #[arg(long, value_name = "P")]
    degree: Option<usize>,
    /// Use every degree up to P
    #[arg(long)]
    cumulative: bool,
    /// Leave out the constant feature
    #[arg(long)]
    no_constant: bool,
    /// Leave out the linear features
    #[arg(long)]
    no_linear: bool,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Fields (one reservoir for each patch of the columns)")]
struct FieldOptions {
    /// The length of a patch, or its rows and columns
    #[arg(long, value_name = "N[,N]", value_delimiter = ',')]
    patch: Option<Vec<usize>>,
    /// The rows and columns of a field of two dimensions [default: a line]
    #[arg(long, value_name = "N,N", value_delimiter = ',')]
    grid: Option<Vec<usize>>,
    /// The points on each side of a patch that it reads too [default: its width]
    #[arg(long, value_name = "N")]
    halo: Option<usize>,
    /// What lies beyond the edges [default: periodic]
    #[arg(long, value_parser = choice::<resdag::Boundary>())]
    boundary: Option<resdag::Boundary>,
    /// One readout for all patches, or one for each [default: shared]
    #[arg(long, value_parser = choice::<resdag::Readouts>())]
    readouts: Option<resdag::Readouts>,
}

impl ModelOptions {
    fn flags(&self) -> Config {
        let Self {
            esn, ngrc, columns, ..
        } = self;
        Config {
            cell: self.cell,
            seed: self.seed,
            ridge: self.ridge,
            washout: self.washout,
            scaler: self.scaler,
            learn: self.learn,
            precision: self.precision,
            training_noise: self.training_noise,
            no_intercept: self.no_intercept.then_some(true),
            bounded: self.bounded,
            pad_history: self.pad_history,
            ensemble: self.ensemble,
            combine: self.combine,
            ensemble_feedback: self.ensemble_feedback,
            patch: self.field.patch.clone(),
            grid: self.field.grid.clone(),
            halo: self.field.halo,
            boundary: self.field.boundary,
            readouts: self.field.readouts,
            learning: self.learning,
            keep_accumulator: self.keep_accumulator.then_some(true),
            pooling: self.pooling,
            equations: self.equations.clone(),
            input_weights: esn.input_weights,
            layers: esn.layers,
            plasticity: esn.plasticity,
            series_column: columns.reading.series_column.clone(),
            label_column: columns.reading.label_column.clone(),
            parameters: self.parameters.0.clone(),
            driver_lead: self.driver_lead,
            units: esn.units,
            spectral_radius: esn.spectral_radius,
            leak_rate: esn.leak_rate.clone().map(Into::into),
            input_scaling: esn.input_scaling,
            bias_scaling: esn.bias_scaling,
            activation: esn.activation,
            topology: esn.topology,
            density: esn.density,
            link_weight: esn.link_weight,
            readout_input: esn.readout_input,
            delays: ngrc.delays,
            stride: ngrc.stride,
            degree: ngrc.degree,
            cumulative: ngrc.cumulative.then_some(true),
            no_constant: ngrc.no_constant.then_some(true),
            no_linear: ngrc.no_linear.then_some(true),
            columns: columns.columns.clone(),
            drivers: columns.drivers.clone(),
            targets: columns.targets.clone(),
            ..Config::default()
        }
    }

    /// The options, and the columns of the files that they use.
    pub fn with_data(&self, paths: &[PathBuf], engine: &Engine) -> Result<(Config, Vec<Data>)> {
        let mut config = self.config(engine)?;
        let (series_column, label_column) =
            (config.series_column.clone(), config.label_column.clone());
        let reading = ReadOptions {
            series_column,
            label_column,
            ..self.columns.reading.clone()
        };
        if engine.ranks().size() > 1 {
            let mapped = paths
                .iter()
                .map(|path| table::map(path, &config, &reading, engine));
            if let Some(data) = mapped.collect::<Result<Option<Vec<Data>>>>()? {
                return Ok((config, data));
            }
        }
        let tables = paths
            .iter()
            .map(|path| Table::read(path, &reading, engine))
            .collect::<Result<_>>()?;
        let data = table::for_fitting(tables, &mut config)?;
        Ok((config, data))
    }

    /// The flags, over the options in the config file.
    fn config(&self, engine: &Engine) -> Result<Config> {
        let from_file = self
            .config
            .as_deref()
            .map(|path| text_file::read(path, Config::from_toml));
        let weights = self
            .esn
            .weights
            .as_deref()
            .map(|path| npz::read_weights(path, engine))
            .transpose()?;
        Ok(Config {
            weights,
            ..self.flags()
        }
        .or(from_file.transpose()?.unwrap_or_default()))
    }

    /// The files that these options read.
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.config.iter().chain(&self.esn.weights)
    }

    /// Fails if any option is given that a saved model has already settled.
    pub fn refuse_beside_model(&self) -> Result<()> {
        let settled = self.flags().given().filter(|name| {
            ![
                "columns",
                "drivers",
                "targets",
                "series_column",
                "label_column",
            ]
            .contains(name)
        });
        let files = [
            self.config.as_ref().map(|_| "config"),
            self.esn.weights.as_ref().map(|_| "weights"),
        ];
        if let Some(name) = settled.chain(files.into_iter().flatten()).next() {
            bail!(Usage(format!(
                "--{} does not apply with --model, which is already fitted",
                name.replace('_', "-")
            )));
        }
        Ok(())
    }
}
