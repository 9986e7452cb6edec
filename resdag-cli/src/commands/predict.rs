use std::path::PathBuf;

use anyhow::Result;
use resdag::{Engine, Series};

use super::{TableOutput, load, short_name};
use crate::output::{Files, say};
use crate::plot::{Figure, MODELLED, OBSERVED, Trace};
use crate::table::{self, ColumnOptions, Data, Table, TimeLabels};

#[derive(clap::Args)]
pub struct Predict {
    /// The inputs: delimited text or .npy, one row for each time; - reads standard input
    data: PathBuf,
    /// The saved model. Each output row is its estimate of that row's targets, or else of the next row
    #[arg(long, value_name = "FILE")]
    model: PathBuf,
    #[command(flatten)]
    output: TableOutput,
    #[command(flatten)]
    columns: ColumnOptions,
}

impl Predict {
    pub fn run(self, engine: &Engine) -> Result<()> {
        let (output, plot) = self.output.check(&mut Files::reading([&self.data, &self.model]))?;
        let (model, table) = (load(&self.model, engine)?, Table::read(&self.data, &self.columns.reading, engine)?);
        let Data { series: inputs, timeline } = table::for_model(&table, model.columns(), &self.columns)?;
        let predictions = model.predict(&inputs)?;
        if model.config().driver_lead == Some(1) {
            say("The last row is NaN: with a driver lead of 1, it needs the drivers of the row after it");
        }
        let ahead = usize::from(model.columns().targets().is_empty());
        match &timeline {
            None => output.write_table(&predictions)?,
            Some(timeline) => {
                // Rows that the file lacks were run, but have no output.
                let mut rows = timeline.grid.places.clone();
                rows.sort_unstable();
                let values = rows.iter().filter_map(|&row| predictions.rows().nth(row)).flatten().copied().collect();
                let kept = Series::new(values, predictions.width())?.with_names(predictions.names())?;
                rows.iter_mut().for_each(|row| *row += ahead);
                output.write_timed(&kept, Some(TimeLabels { timeline, rows }))?;
            }
        }

        let Some(plot) = plot else { return Ok(()) };
        let observed = if ahead == 1 {
            Some(model.columns().feedback_of(&inputs)?)
        } else {
            table::targets_for_model(&table, model.columns(), &self.columns)?
        };
        let observed =
            observed.iter().map(|series| Trace { label: "observed", colour: OBSERVED, first_row: 1, series });
        let predicted = Trace { label: "predicted", colour: MODELLED, first_row: 1 + ahead, series: &predictions };
        let title = format!("{}: open-loop prediction", short_name(&self.data));
        plot.draw(&Figure {
            band: None,
            timeline: timeline.as_ref(),
            title,
            panels: predictions.names(),
            traces: observed.chain([predicted]).collect(),
        })
    }
}
