//! Rows from standard input, and their predictions to standard output.

use std::cell::RefCell;
use std::io::{self, BufWriter, Read, Stdout, Write};
use std::rc::Rc;

use anyhow::{Context, Result};
use resdag::{Model, Streamer};
use resdag_table::{ArrivingRow, ArrivingTable, TableFormat, WARM_UP, listed, push_new_name};

use super::keeper::Keeper;
use crate::output::{say, unless_closed};
use crate::signals::StopRequest;

pub const INPUT: &str = "standard input";

/// Standard input and output. Predictions gather only while further rows are already there.
#[derive(Clone)]
pub struct Pipe {
    output: Rc<RefCell<BufWriter<Stdout>>>,
    stop: StopRequest,
}

impl Read for Pipe {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        self.output.borrow_mut().flush()?;
        // The end of the input would make a row of half a line.
        if self.stop.is_made() {
            return Err(io::Error::other("a signal has come"));
        }
        io::stdin().read(bytes)
    }
}

/// Says what was wrong with the row that the streamer has just taken. `names` are those of its values.
fn report_faults(row: &ArrivingRow, streamer: &Streamer, names: &[String]) {
    let warn = |fault: &str| {
        say(format_args!(
            "warning: {INPUT}, line {}: {fault}; taken as missing",
            row.line
        ))
    };
    if let Some(fault) = &row.fault {
        warn(fault);
    }
    if let wild @ [_, ..] = streamer.wild_columns() {
        let describe = |&column: &usize| format!("{} = {:?}", names[column], row.values[column]);
        let values = Vec::from_iter(wild.iter().map(describe));
        warn(&format!("far from all earlier values: {}", listed(&values)));
    }
}

impl Pipe {
    pub fn new(stop: StopRequest) -> Self {
        Self {
            output: Rc::new(RefCell::new(BufWriter::new(io::stdout()))),
            stop,
        }
    }

    /// Writes a line for each row: its time, the model's output, its surprise and its mark.
    pub fn pump(&self, mut feed: ArrivingTable, model: &Model, keeper: &Keeper) -> Result<()> {
        let columns = model.columns();
        let names = [columns.feedback(), columns.drivers(), columns.targets()].concat();
        let mut header = [feed.time_names(), columns.outputs()].concat();
        push_new_name(&mut header, "surprise");
        push_new_name(&mut header, WARM_UP);
        let format = TableFormat::default();
        let mut line = format.line(header);
        let mut values = Vec::new();
        let mut write_each = || {
            while let Some(row) = feed.next_row()? {
                let mut kept = keeper.lock();
                kept.has_news = true;
                let streamer = &mut kept.streamer;
                let output = streamer.push(&row.values);
                output
                    .with_context(|| format!("{INPUT}, line {}", row.line))?
                    .clone_into(&mut values);
                values.push(streamer.surprise());
                row.time
                    .iter()
                    .for_each(|cell| format.push_text(&mut line, cell));
                format.push_values(&mut line, &values);
                format.push_mark(&mut line, streamer.is_warming_up());
                report_faults(row, streamer, &names);
                // A reader that has stalled must not keep the stream from being saved.
                drop(kept);
                if let failure @ Err(_) = self.output.borrow_mut().write_all(line.as_bytes()) {
                    return unless_closed(failure);
                }
                line.clear();
            }
            Ok(())
        };
        // A failure to write that ended the reading comes again here, where it is known for what it
        // is.
        match (write_each(), self.output.borrow_mut().flush()) {
            (outcome, Ok(())) => outcome,
            (_, failure) => unless_closed(failure),
        }
    }
}
