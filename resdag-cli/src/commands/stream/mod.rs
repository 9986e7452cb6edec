mod keeper;
mod pipe;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use keeper::{Keeper, Kept, resumed};
use pipe::{INPUT, Pipe};
use resdag::{Engine, Model, Parameters, Streamer};

use super::{load, mention_warm_up};
use crate::Usage;
use crate::output::{Files, say};
use crate::signals::StopRequest;
use crate::table_options::{TableOptions, reader};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("kept").args(["state", "output"]).multiple(true))]
pub struct Stream {
    /// The saved model. Each output row is its estimate of that row's targets, or else of the next
    /// row
    #[arg(long, value_name = "FILE")]
    model: PathBuf,
    /// Go on from this file if it exists, as if never stopped, and keep the state there
    #[arg(long, value_name = "FILE")]
    state: Option<PathBuf>,
    /// Learn from each row, after the prediction of it has been written
    #[arg(long)]
    update: bool,
    /// The weight that a row keeps with each later row [default: the model's, or 1]
    #[arg(long, value_name = "NUMBER", requires = "update")]
    forgetting: Option<f64>,
    /// Keep the model with what it has learnt in this file
    #[arg(short, long, value_name = "MODEL", requires = "update")]
    output: Option<PathBuf>,
    /// How often --state and -o are written, beside at the end and on a signal
    #[arg(long, value_name = "TIME", default_value = "1m", requires = "kept", value_parser = humantime::parse_duration)]
    save_every: Duration,
    #[command(flatten)]
    table: TableOptions,
}

impl Stream {
    fn streamer(&self, model: &Model, engine: &Engine) -> Result<Streamer> {
        let parameters = self
            .forgetting
            .into_iter()
            .fold(Parameters::default(), |all, value| {
                all.with("forgetting", value)
            });
        let fresh = if self.update {
            model.learner(&parameters)?
        } else {
            model.streamer()
        };
        match &self.state {
            Some(path) => resumed(path, fresh, engine),
            None => Ok(fresh),
        }
    }

    pub fn run(self, engine: &Engine) -> Result<()> {
        let mut files = Files::reading([&self.model, &"-".into()]);
        for path in self.state.iter().chain(&self.output) {
            let is_file = files.model(path)?.path().is_some();
            ensure!(
                is_file,
                Usage(
                    "--state and -o need a file, since the predictions go to standard output"
                        .into()
                )
            );
        }
        let model = load(&self.model, engine)?;
        let streamer = self.streamer(&model, engine)?;
        if model.config().driver_lead == Some(1) {
            say(
                "With a driver lead of 1, each output is the prediction of its own row, and the first is NaN",
            );
        }
        if streamer.is_warming_up() {
            mention_warm_up(&model);
        }

        let keeper = Keeper::new(Kept {
            streamer,
            has_news: false,
            state_path: self.state.clone(),
            model_path: self.output.clone(),
        });
        let mut stop = StopRequest::default();
        if self.state.is_some() || self.output.is_some() {
            stop = StopRequest::listen()?;
            keeper.watch(self.save_every, stop.clone())?;
        }
        let pipe = Pipe::new(stop.clone());
        let reader = reader(&self.table.0, Some(&model), engine)?;
        let outcome = match reader.arriving(INPUT, pipe.clone(), model.columns(), self.update) {
            Ok(feed) => pipe.pump(feed, &model, &keeper),
            Err(_) if stop.is_made() => Ok(()),
            Err(error) => return Err(error.into()),
        };
        let mut kept = keeper.lock();
        let saved = kept.save();
        // No other save may start, for the program could end in the middle of it.
        std::mem::forget(kept);
        if stop.is_made() {
            saved
        } else {
            outcome.and(saved)
        }
    }
}
