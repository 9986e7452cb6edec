//! The flags that describe a model. Their defaults and checks are the library's.

use std::path::PathBuf;
use std::str::FromStr;

use anyhow::{Result, bail};
use clap::builder::TypedValueParser;
use resdag::{Config, Engine};
use resdag_table::Training;
use strum::VariantNames;

use crate::option_flags::{OptionFlags, words_parser};
use crate::table_options::{TableOptions, reader, tell};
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
    #[command(flatten)]
    pub table: TableOptions,
    /// Options from a TOML file, with underscores in their names. It describes one model; flags
    /// override it
    #[arg(long, value_name = "FILE.toml")]
    config: Option<PathBuf>,
    /// Use these arrays in place of drawn or fitted ones: any of those that export writes
    #[arg(long, value_name = "FILE.npz")]
    weights: Option<PathBuf>,
    #[command(flatten)]
    flags: OptionFlags<false>,
}

impl ModelOptions {
    /// The options, and the columns of the files that they use.
    pub fn with_data(&self, paths: &[PathBuf], engine: &Engine) -> Result<Training> {
        let config = self.config(engine)?;
        let reader = reader(&config, None, engine)?;
        let tables = paths.iter().map(|path| reader.open(path));
        let training = Training::new(&tables.collect::<Result<Vec<_>, _>>()?, &config)?;
        tell(&training.data.notices);
        Ok(training)
    }

    /// The options that tables are read by.
    pub fn for_reading(&self) -> Result<Config> {
        Ok(self.table.0.clone().or(self.config_file()?))
    }

    fn config_file(&self) -> Result<Config> {
        match &self.config {
            Some(path) => text_file::read(path, Config::from_toml),
            None => Ok(Config::default()),
        }
    }

    /// The flags, over the options in the config file and those in the file of weights.
    fn config(&self, engine: &Engine) -> Result<Config> {
        let mut config = self.flags.0.clone().or(self.for_reading()?);
        if let Some(path) = &self.weights {
            npz::supply(&mut config, path, engine)?;
        }
        Ok(config)
    }

    /// Takes `--season` out of the options.
    pub fn take_seasons(&mut self) -> Option<Vec<usize>> {
        self.flags.0.season.take()
    }

    /// The files that these options read.
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.config.iter().chain(&self.weights)
    }

    /// Fails if any option is given that a saved model has already settled.
    pub fn refuse_beside_model(&self) -> Result<()> {
        self.refuse_beside("--model, which is already fitted")
    }

    /// Fails if any option describes a model, which `rival` rules out.
    pub fn refuse_beside(&self, rival: &str) -> Result<()> {
        let config = self.config.as_ref().map(|_| "config");
        let weights = self.weights.as_ref().map(|_| "weights");
        if let Some(name) = self.flags.0.given().next().or(config).or(weights) {
            let flag = name.replace('_', "-");
            bail!(Usage(format!("--{flag} does not apply with {rival}")));
        }
        Ok(())
    }
}
