use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use resdag::{Engine, Parameters, Streamer};

use super::load;
use crate::output::{Files, say};
use crate::table::{self, ColumnOptions, Feed};

#[derive(clap::Args)]
pub struct Stream {
    /// The saved model. Each output row is its estimate of that row's targets, or else of the next row
    #[arg(long, value_name = "FILE")]
    model: PathBuf,
    /// Learn from each row, after the prediction of it has been written
    #[arg(long)]
    update: bool,
    /// The weight that a row keeps with each later row [default: the model's, or 1]
    #[arg(long, value_name = "NUMBER", requires = "update")]
    forgetting: Option<f64>,
    /// Save the model with what it has learnt, when the input ends or a row is refused
    #[arg(short, long, value_name = "MODEL", requires = "update")]
    output: Option<PathBuf>,
    #[command(flatten)]
    columns: ColumnOptions,
}

fn pump(mut feed: Feed, streamer: &mut Streamer, names: Vec<String>) -> Result<()> {
    let (mut stdout, mut line) = (io::stdout().lock(), table::header(names));
    while let Some(row) = feed.next_row()? {
        table::push_values(&mut line, streamer.push(row)?);
        // Standard output passes on each whole line at once.
        match stdout.write_all(line.as_bytes()) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => break,
            outcome => outcome.context("cannot write to standard output")?,
        }
        line.clear();
    }
    Ok(())
}

impl Stream {
    pub fn run(self, engine: &Engine) -> Result<()> {
        let mut files = Files::reading([&self.model, &"-".into()]);
        let output = self.output.as_deref().map(|path| files.output(path)).transpose()?;
        let model = load(&self.model, engine)?;
        let parameters =
            self.forgetting.into_iter().fold(Parameters::default(), |all, value| all.with("forgetting", value));
        let mut streamer = if self.update { model.learner(&parameters)? } else { model.streamer() };
        if model.config().driver_lead == Some(1) {
            say("With a driver lead of 1, each output is the prediction of its own row, and the first is NaN");
        }
        let feed = Feed::open(model.columns(), self.update, &self.columns, engine)?
            .context("standard input has no row of numbers")?;
        let outcome = pump(feed, &mut streamer, model.columns().outputs());
        output.map(|output| output.write_bytes(&streamer.model()?.to_bytes()?)).transpose()?;
        outcome
    }
}
