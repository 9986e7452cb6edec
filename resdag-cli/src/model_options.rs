//! The flags that describe a model. Their defaults and checks are the library's.

use std::path::PathBuf;
use std::str::FromStr;

use anyhow::{Result, bail};
use clap::builder::TypedValueParser;
use resdag::{Config, Engine};
use strum::VariantNames;

use crate::option_flags::{OptionFlags, words_parser};
use crate::table::{self, ColumnOptions, Data, ReadOptions, Table};
use crate::{Usage, npz, text_file};

/// Parses one of the library's choices, and lists them in the help.
pub fn choice<T>() -> impl TypedValueParser<Value = T>
where
    T: VariantNames + FromStr<Err = strum::ParseError> + Clone + Send + Sync + 'static,
{
    words_parser(T::VARIANTS).try_map(|name| name.replace('_', "-").parse::<T>())
}

/// What model to build.
#[derive(clap::Args)]
#[command(next_help_heading = "Model", allow_negative_numbers = true)]
pub struct ModelOptions {
    /// Options from a TOML file, with underscores in their names. It describes one model; flags
    /// override it
    #[arg(long, value_name = "FILE.toml")]
    config: Option<PathBuf>,
    /// Use these weights: weight_hh, weight_feedback, and optionally weight_input and bias_h
    #[arg(long, value_name = "FILE.npz")]
    weights: Option<PathBuf>,
    #[command(flatten)]
    flags: OptionFlags,
    #[command(flatten)]
    pub columns: ColumnOptions,
}

impl ModelOptions {
    /// The options, and the columns of the files that they use.
    pub fn with_data(&self, paths: &[PathBuf], engine: &Engine) -> Result<(Config, Vec<Data>)> {
        let mut config = self.config(engine)?;
        let reading = ReadOptions {
            series_column: config.series_column.clone(),
            label_column: config.label_column.clone(),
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
        let from_file = match &self.config {
            Some(path) => text_file::read(path, Config::from_toml)?,
            None => Config::default(),
        };
        let weights = self
            .weights
            .as_deref()
            .map(|path| npz::read_weights(path, engine));
        let from_flags = Config {
            weights: weights.transpose()?,
            columns: self.columns.columns.clone(),
            drivers: self.columns.drivers.clone(),
            targets: self.columns.targets.clone(),
            series_column: self.columns.reading.series_column.clone(),
            label_column: self.columns.reading.label_column.clone(),
            ..self.flags.0.clone()
        };
        Ok(from_flags.or(from_file))
    }

    /// The files that these options read.
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.config.iter().chain(&self.weights)
    }

    /// Fails if any option is given that a saved model has already settled.
    pub fn refuse_beside_model(&self) -> Result<()> {
        let config = self.config.as_ref().map(|_| "config");
        let weights = self.weights.as_ref().map(|_| "weights");
        if let Some(name) = self.flags.0.given().next().or(config).or(weights) {
            let flag = name.replace('_', "-");
            bail!(Usage(format!(
                "--{flag} does not apply with --model, which is already fitted"
            )));
        }
        Ok(())
    }
}
