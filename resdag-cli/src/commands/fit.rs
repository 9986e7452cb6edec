use std::path::PathBuf;

use anyhow::{Result, anyhow, ensure};
use resdag::Error::Core;
use resdag::{Engine, Model};
use resdag_table::Error::Library;
use resdag_table::Training;

use super::{inspect, warn};
use crate::Usage;
use crate::model_options::ModelOptions;
use crate::output::{Files, Output, report, say};

/// What to fit a model to, and where to save it.
#[derive(clap::Args)]
pub struct FitTarget {
    /// The series: tables with one row for each time; several files are separate series
    #[arg(required = true)]
    data: Vec<PathBuf>,
    /// The model file to write
    #[arg(short, long, value_name = "MODEL")]
    pub(super) output: PathBuf,
    /// How many rows ahead the model should be good [default: a mix of up to 128]
    #[arg(long, value_name = "ROWS")]
    horizon: Option<usize>,
    /// Take labels that are whole numbers as quantities, not as classes
    #[arg(long)]
    pub(super) regress: bool,
    /// Print how the model was fitted, as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    options: ModelOptions,
}

impl FitTarget {
    pub fn run(self, engine: &Engine) -> Result<()> {
        let (output, _) = self.check(&None)?;
        let model = fitted(&self.read(engine)?, self.regress, engine)?;
        self.save(&model, output)
    }

    pub(super) fn check(&self, other_input: &Option<PathBuf>) -> Result<(Output, Files)> {
        let mut files = Files::reading(
            self.data
                .iter()
                .chain(self.options.files())
                .chain(other_input),
        );
        Ok((files.model(&self.output)?, files))
    }

    pub(super) fn read(&self, engine: &Engine) -> Result<Training> {
        let mut training = self.options.with_data(&self.data, engine)?;
        let config = &mut training.config;
        ensure!(
            config.label_column.is_some() || !self.regress,
            Usage("--regress does not apply without --label-column".into())
        );
        config.horizon = self.horizon.or(config.horizon);
        Ok(training)
    }

    pub(super) fn save(&self, model: &Model, output: Output) -> Result<()> {
        output.write_bytes(&model.to_bytes()?)?;
        if self.json {
            report(true, &serde_json::to_value(model.report())?, "")
        } else {
            Ok(())
        }
    }
}

/// Fits a model, and says so.
pub(super) fn fitted(training: &Training, regress: bool, engine: &Engine) -> Result<Model> {
    let model = training.fit(regress, engine).map_err(|error| {
        use resdag::core::Error::Memory;
        let is_of_classes =
            matches!(&error, Library(Core(Memory { what, .. })) if what.ends_with("classes"));
        match is_of_classes {
            true => anyhow!("{error}; if the labels are quantities, give --regress"),
            false => error.into(),
        }
    })?;
    announce(&model);
    Ok(model)
}

/// Says what was fitted.
pub(super) fn announce(model: &Model) {
    warn(model.warnings());
    say(format_args!(
        "Fitted {} to {}",
        model.config().summary(),
        inspect::describe_fit(model)
    ));
    let report = model.report();
    // A choice has already weighed that on held-out rows.
    if report.rows < report.features
        && report.selection.is_none()
        && model.mixture().is_none()
        && !model.is_for_sequences()
        && model.config().baseline.is_none()
    {
        say(format_args!(
            "warning: the readout has {} features, more than it has rows, so it rests on the penalty",
            report.features
        ));
    }
}
