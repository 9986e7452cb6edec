use std::path::PathBuf;

use anyhow::Result;
use resdag::Engine;

use super::{TableOutput, load, short_name};
use crate::model_options::ColumnOptions;
use crate::output::{Files, say};
use crate::plot::{Figure, MODELLED, OBSERVED, Trace};
use crate::table::{self, Table};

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
        let (model, table) = (load(&self.model, engine)?, Table::read(&self.data)?);
        let inputs = table::for_model(&table, model.columns(), &self.columns)?;
        let predictions = model.predict(&inputs)?;
        if model.config().driver_lead == Some(1) {
            say("The last row is NaN: with a driver lead of 1, it needs the drivers of the row after it");
        }
        output.write_table(&predictions)?;

        let Some(plot) = plot else { return Ok(()) };
        let (observed, first_row) = if model.columns().targets().is_empty() {
            (Some(model.columns().feedback_of(&inputs)?), 2)
        } else {
            (table::targets_for_model(&table, model.columns(), &self.columns)?, 1)
        };
        let observed =
            observed.iter().map(|series| Trace { label: "observed", colour: OBSERVED, first_row: 1, series });
        let predicted = Trace { label: "predicted", colour: MODELLED, first_row, series: &predictions };
        let title = format!("{}: open-loop prediction", short_name(&self.data));
        plot.draw(&Figure {
            band: None,
            title,
            panels: predictions.names(),
            traces: observed.chain([predicted]).collect(),
        })
    }
}
