//! One file for each command, and what several of them share.

mod capacity;
mod completions;
mod demo;
mod denoise;
mod diagnose;
mod esp;
mod evaluate;
mod export;
mod fit;
mod forecast;
mod generate;
mod info;
mod inspect;
mod predict;
mod states;
mod stream;
mod tune;
mod update;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use resdag::{Engine, Model, Reservoir, Warning};
use resdag_table::{Dataset, Training, counted};

use crate::model_options::ModelOptions;
use crate::output::{Files, Output, say};
use crate::plot::PlotFile;
use crate::table_options::{reader, tell};
use crate::{Usage, progress};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Forecast the rows after a series' last, fitting a model first unless given one
    Forecast(forecast::Forecast),
    /// Test how well a series can be forecast, beside naive baselines, or cross-validate a classifier
    Evaluate(evaluate::Evaluate),
    /// Fit a model and save it
    Fit(fit::FitTarget),
    /// Run a saved model on known rows: one output row for each, or one class for each series
    Predict(predict::Predict),
    /// Describe a model file, or show how a table is read
    Inspect(inspect::Inspect),
    /// Fit and forecast the Lorenz system, and draw the result
    Demo(demo::Demo),
    /// Write a benchmark series
    Generate(generate::Generate),
    /// Search longer for a model, and save the best
    Tune(tune::Tune),
    /// Write the rows without their measurement noise, and with their gaps filled
    Denoise(denoise::Denoise),
    /// Read rows from standard input, and write each prediction as its row arrives
    Stream(stream::Stream),
    /// Fit a saved model to more data
    Update(update::Update),
    /// Write a model as C, or its weights as NumPy arrays
    Export(export::Export),
    /// Measure a model's Lyapunov spectrum, memory capacity, effective spectral radius and ESP
    /// index
    Diagnose(diagnose::Diagnose),
    /// Write the reservoir's output for every row of the scaled data
    States(states::States),
    /// Measure the echo state property: whether the reservoir forgets where it started
    Esp(esp::Esp),
    /// Measure memory and information processing capacity, of a reservoir or of measured states
    Capacity(capacity::Capacity),
    /// Print the backends, vector instructions, threads and ranks
    Info(info::Info),
    /// Print a script that completes commands and options in a shell
    Completions(completions::Completions),
}

impl Command {
    pub fn run(self, engine: &Engine) -> Result<()> {
        let alone = engine.alone();
        let is_shared = matches!(
            self,
            Self::Fit(_) | Self::Tune(_) | Self::Forecast(_) | Self::Update(_) | Self::Info(_)
        );
        if !is_shared && engine.ranks().rank() > 0 {
            return Ok(());
        }
        let engine = if is_shared { engine.clone() } else { alone };
        // These show their own progress.
        let is_shown =
            !matches!(self, Self::Tune(_) | Self::Stream(_)) && engine.ranks().rank() == 0;
        let engine = &if is_shown {
            progress::show(engine)
        } else {
            engine
        };
        match self {
            Self::Info(command) => command.run(engine),
            Self::Completions(command) => command.run(),
            Self::Demo(command) => command.run(engine),
            Self::Generate(command) => command.run(),
            Self::Fit(command) => command.run(engine),
            Self::Forecast(command) => command.run(engine),
            Self::Predict(command) => command.run(engine),
            Self::Denoise(command) => command.run(engine),
            Self::Stream(command) => command.run(engine),
            Self::Update(command) => command.run(engine),
            Self::Evaluate(command) => command.run(engine),
            Self::Tune(command) => command.run(engine),
            Self::Diagnose(command) => command.run(engine),
            Self::Capacity(command) => command.run(engine),
            Self::States(command) => command.run(engine),
            Self::Esp(command) => command.run(engine),
            Self::Inspect(command) => command.run(engine),
            Self::Export(command) => command.run(engine),
        }
    }
}

/// Where a table and its picture go.
#[derive(clap::Args)]
struct TableOutput {
    /// Write the table to this .csv, .tsv, .csv.gz or .npy file [default: CSV on standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Draw the result to this .png or .svg file
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
}

impl TableOutput {
    fn check(&self, files: &mut Files) -> Result<(Output, Option<PlotFile>)> {
        Ok((
            files.table(self.output.as_deref())?,
            PlotFile::new(self.plot.as_deref(), files)?,
        ))
    }
}

/// A series, and the model to run on it: a saved one, or one that the options describe.
#[derive(clap::Args)]
struct DataAndModel {
    /// The series: a table with one row for each time; - reads standard input
    data: PathBuf,
    /// Use this saved model instead of building one
    #[arg(long, value_name = "FILE", help_heading = None)]
    model: Option<PathBuf>,
    #[command(flatten)]
    options: ModelOptions,
}

impl DataAndModel {
    fn files(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.data]
            .into_iter()
            .chain(&self.model)
            .chain(self.options.files())
    }

    /// The saved model and its columns of each series, if one is given.
    fn saved(&self, engine: &Engine) -> Result<Option<(Model, Dataset)>> {
        self.saved_with(false, engine)
    }

    fn saved_with(&self, targets: bool, engine: &Engine) -> Result<Option<(Model, Dataset)>> {
        let Some(path) = &self.model else {
            return Ok(None);
        };
        self.options.refuse_beside_model()?;
        let model = load(path, engine)?;
        let table = reader(&self.options.table.0, Some(&model), engine)?.open(&self.data)?;
        let data = table.for_model(model.columns(), targets)?;
        tell(&data.notices);
        Ok(Some((model, data)))
    }

    /// The options and the series, where there is no saved model.
    fn described(&self, engine: &Engine) -> Result<Training> {
        let paths = std::slice::from_ref(&self.data);
        let training = self.options.with_data(paths, engine)?;
        ensure!(
            training.config.label_column.is_none(),
            Usage(
                "--label-column applies only to fit, predict, and evaluate without --horizon"
                    .into()
            )
        );
        Ok(training)
    }

    fn reservoir(&self, engine: &Engine) -> Result<(Reservoir, Dataset)> {
        if let Some((model, data)) = self.saved(engine)? {
            return Ok((model.reservoir().clone(), data));
        }
        let Training { config, data } = self.described(engine)?;
        let reservoir = config.reservoir_on(&data.series(), engine)?;
        warn(reservoir.warnings());
        Ok((reservoir, data))
    }
}

fn load(path: &Path, engine: &Engine) -> Result<Model> {
    let model = match Model::load_on(path, engine) {
        Err(error @ resdag::Error::Io { .. }) => return Err(error.into()),
        outcome => outcome.with_context(|| path.display().to_string())?,
    };
    warn(
        model
            .warnings()
            .iter()
            .filter(|warning| warning.arises_on_loading()),
    );
    Ok(model)
}

fn warn<'a>(warnings: impl IntoIterator<Item = &'a Warning>) {
    for warning in warnings {
        say(format_args!("warning: {warning}"));
    }
}

/// Says how many of a model's first outputs rest on too little history.
fn mention_warm_up(model: &Model) {
    if let rows @ 1.. = model.warm_up_rows() {
        let rows = counted(rows, "row");
        say(format_args!(
            "The model starts without a history, and needs the first {rows} of a series to warm up"
        ));
    }
}

/// A file's name without its folders, for a plot's title.
fn short_name(path: &Path) -> String {
    path.file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}
