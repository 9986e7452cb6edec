use std::path::PathBuf;

use anyhow::Result;
use resdag::{Config, Engine, Model, Series};

use super::{inspect, warn};
use crate::model_options::ModelOptions;
use crate::output::{Files, report, say};
use crate::table::{self, Table};

#[derive(clap::Args)]
pub struct Fit {
    /// The series: delimited text or .npy, one row for each time; several files are separate series
    #[arg(required = true)]
    data: Vec<PathBuf>,
    /// The model file to write
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
    /// How many rows ahead the model should be good [default: 100]
    #[arg(long, value_name = "ROWS")]
    horizon: Option<usize>,
    /// Print how the model was fitted, as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    options: ModelOptions,
}

impl Fit {
    pub fn run(self, engine: &Engine) -> Result<()> {
        let output = Files::reading(self.data.iter().chain(self.options.files())).output(&self.output)?;
        let config = Config { horizon: self.horizon, ..Config::default() }.or(self.options.config()?);
        let (model, _) = fit(&self.data, config, &self.options, engine)?;
        output.write_bytes(&model.to_bytes()?)?;
        if self.json { report(true, &serde_json::to_value(model.report())?, "") } else { Ok(()) }
    }
}

/// Reads the files, fits, and says what was done. Returns the series as the model reads them.
pub(super) fn fit(
    data: &[PathBuf],
    mut config: Config,
    options: &ModelOptions,
    engine: &Engine,
) -> Result<(Model, Vec<Series>)> {
    let tables = data.iter().map(|path| Table::read(path)).collect::<Result<_>>()?;
    let series = table::for_fitting(tables, &mut config, &options.columns.time_column)?;
    let model = config.fit_on(&series, engine)?;
    warn(model.warnings());
    say(format_args!("Fitted {} to {}", inspect::describe_cell(model.config()), inspect::describe_fit(model.report())));
    Ok((model, series))
}
