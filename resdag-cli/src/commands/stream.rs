use std::cell::RefCell;
use std::io::{self, BufWriter, Read, Stdout, Write};
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::Result;
use resdag::{Engine, Parameters, Streamer};
use resdag_table::{ArrivingTable, TableFormat};

use super::{load, mention_warm_up};
use crate::output::{Files, say, unless_closed};
use crate::table_options::{TableOptions, reader};

#[derive(clap::Args)]
pub struct Stream {
    /// The saved model. Each output row is its estimate of that row's targets, or else of the next
    /// row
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
    table: TableOptions,
}

/// Standard input and output. Predictions gather only while further rows are already there.
#[derive(Clone)]
struct Pipe(Rc<RefCell<BufWriter<Stdout>>>);

impl Read for Pipe {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        self.0.borrow_mut().flush()?;
        io::stdin().read(bytes)
    }
}

impl Pipe {
    fn pump(
        &self,
        mut feed: ArrivingTable,
        streamer: &mut Streamer,
        names: Vec<String>,
    ) -> Result<()> {
        let format = TableFormat::default();
        let mut line = format.line(names);
        let mut write_each = || {
            while let Some(row) = feed.next_row()? {
                format.push_values(&mut line, streamer.push(row)?);
                if let failure @ Err(_) = self.0.borrow_mut().write_all(line.as_bytes()) {
                    return unless_closed(failure);
                }
                line.clear();
            }
            Ok(())
        };
        // A failure to write that ended the reading comes again here, where it is known for what it
        // is.
        match (write_each(), self.0.borrow_mut().flush()) {
            (outcome, Ok(())) => outcome,
            (_, failure) => unless_closed(failure),
        }
    }
}

impl Stream {
    pub fn run(self, engine: &Engine) -> Result<()> {
        let mut files = Files::reading([&self.model, &"-".into()]);
        let output = self
            .output
            .as_deref()
            .map(|path| files.model(path))
            .transpose()?;
        let model = load(&self.model, engine)?;
        let parameters = self
            .forgetting
            .into_iter()
            .fold(Parameters::default(), |all, value| {
                all.with("forgetting", value)
            });
        let mut streamer = if self.update {
            model.learner(&parameters)?
        } else {
            model.streamer()
        };
        if model.config().driver_lead == Some(1) {
            say(
                "With a driver lead of 1, each output is the prediction of its own row, and the first is NaN",
            );
        }
        mention_warm_up(&model);
        let pipe = Pipe(Rc::new(RefCell::new(BufWriter::new(io::stdout()))));
        let reader = reader(&self.table.0, Some(&model), engine)?;
        let feed = reader.arriving("standard input", pipe.clone(), model.columns(), self.update)?;
        let outcome = pipe.pump(feed, &mut streamer, model.columns().outputs());
        output
            .map(|output| output.write_bytes(&streamer.model()?.to_bytes()?))
            .transpose()?;
        outcome
    }
}
