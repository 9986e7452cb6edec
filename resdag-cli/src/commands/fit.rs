use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use resdag::{Column, Config, Engine, Model, Series};

use super::{inspect, warn};
use crate::Usage;
use crate::model_options::ModelOptions;
use crate::output::{Files, Output, report, say};
use crate::table::{self, Data};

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
    /// Take labels that are whole numbers as quantities, not as classes
    #[arg(long)]
    regress: bool,
    /// Print how the model was fitted, as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    options: ModelOptions,
}

impl FitTarget {
    pub fn run(self, engine: &Engine) -> Result<()> {
        let (output, _) = self.check(&None)?;
        let (config, series, labels) = self.read(engine)?;
        let numbers = labels
            .iter()
            .map(|label| table::number(label))
            .collect::<Option<Vec<f64>>>();
        let model = match (&config.label_column, numbers) {
            (None, _) => config.fit_on(&series, engine)?,
            (Some(column), Some(numbers))
                if self.regress || numbers.iter().any(|number| number.fract() != 0.0) =>
            {
                let name = if let Column::Name(name) = column {
                    name
                } else {
                    "target"
                };
                config.fit_sequences_on(
                    &series,
                    &Series::from(numbers).with_names([name])?,
                    engine,
                )?
            }
            (_, None) if self.regress => bail!("--regress needs labels that are all numbers"),
            _ => config.fit_classes_on(&series, &labels, engine)?,
        };
        announce(&model);
        self.save(&model, output)
    }

    pub(super) fn check(&self, other_input: &Option<PathBuf>) -> Result<(Output, Files)> {
        let mut files = Files::reading(
            self.data
                .iter()
                .chain(self.options.files())
                .chain(other_input),
        );
        Ok((files.output(&self.output)?, files))
    }

    /// The options, the series, and their labels if there is a column of those.
    pub(super) fn read(&self, engine: &Engine) -> Result<(Config, Vec<Series>, Vec<String>)> {
        let (config, data) = self.options.with_data(&self.data, engine)?;
        ensure!(
            config.label_column.is_some() || !self.regress,
            Usage("--regress does not apply without --label-column".into())
        );
        let label = |data: &Data| {
            data.identity.label.clone().with_context(|| {
                format!(
                    "series {} has no label",
                    data.key().map_or("1", |key| &key.cell)
                )
            })
        };
        let labels = data
            .iter()
            .filter(|_| config.label_column.is_some())
            .map(label)
            .collect::<Result<_>>()?;
        let series = data.into_iter().map(|data| data.series).collect();
        Ok((
            Config {
                horizon: self.horizon.or(config.horizon),
                ..config
            },
            series,
            labels,
        ))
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

/// Says what was fitted.
pub(super) fn announce(model: &Model) {
    warn(model.warnings());
    say(format_args!(
        "Fitted {} to {}",
        model.config().summary(),
        inspect::describe_fit(model)
    ));
}
