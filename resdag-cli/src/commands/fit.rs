use std::path::PathBuf;

use anyhow::Result;
use resdag::{Config, Engine, Model, Series};

use super::{inspect, warn};
use crate::model_options::ModelOptions;
use crate::output::{Files, Output, report, say};

/// What to fit a model to, and where to save it.
#[derive(clap::Args)]
pub struct FitTarget {
    /// The series: delimited text or .npy, one row for each time; several files are separate series
    #[arg(required = true)]
    data: Vec<PathBuf>,
    /// The model file to write
    #[arg(short, long, value_name = "MODEL")]
    pub(super) output: PathBuf,
    /// How many rows ahead the model should be good [default: a mix of up to 128]
    #[arg(long, value_name = "ROWS")]
    horizon: Option<usize>,
    /// Print how the model was fitted, as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    options: ModelOptions,
}

impl FitTarget {
    pub fn run(self, engine: &Engine) -> Result<()> {
        let (output, _) = self.check(&None)?;
        let (config, series) = self.read(engine)?;
        let model = config.fit_on(&series, engine)?;
        announce(&model);
        self.save(&model, output)
    }

    pub(super) fn check(&self, other_input: &Option<PathBuf>) -> Result<(Output, Files)> {
        let mut files = Files::reading(self.data.iter().chain(self.options.files()).chain(other_input));
        Ok((files.output(&self.output)?, files))
    }

    pub(super) fn read(&self, engine: &Engine) -> Result<(Config, Vec<Series>)> {
        let (config, data) = self.options.with_data(&self.data, engine)?;
        let series = data.into_iter().map(|data| data.series).collect();
        Ok((Config { horizon: self.horizon.or(config.horizon), ..config }, series))
    }

    pub(super) fn save(&self, model: &Model, output: Output) -> Result<()> {
        output.write_bytes(&model.to_bytes()?)?;
        if self.json { report(true, &serde_json::to_value(model.report())?, "") } else { Ok(()) }
    }
}

/// Says what was fitted.
pub(super) fn announce(model: &Model) {
    warn(model.warnings());
    say(format_args!("Fitted {} to {}", inspect::describe_model(model.config()), inspect::describe_fit(model)));
}
