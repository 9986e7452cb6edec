use std::path::PathBuf;

use anyhow::Result;
use resdag::Engine;

use super::load;
use crate::output::{Files, say};
use crate::table::{self, ColumnOptions, Table};

#[derive(clap::Args)]
pub struct Update {
    /// More series. To continue one, start it washout + 1 rows before its new rows
    #[arg(required = true)]
    data: Vec<PathBuf>,
    /// A model that was fitted with --keep-accumulator, or that learnt online
    #[arg(long, value_name = "FILE")]
    model: PathBuf,
    /// The model file to write
    #[arg(short, long, value_name = "MODEL")]
    output: PathBuf,
    #[command(flatten)]
    columns: ColumnOptions,
}

impl Update {
    pub fn run(self, engine: &Engine) -> Result<()> {
        let output = Files::reading(self.data.iter().chain([&self.model])).output(&self.output)?;
        let model = load(&self.model, engine)?;
        let mut series = Vec::new();
        for path in &self.data {
            let table = Table::read(
                path,
                &self.columns.reading.remembering(model.config()),
                engine,
            )?;
            series.extend(
                table::for_model(&table, model.columns(), &self.columns, true)?
                    .into_iter()
                    .map(|data| data.series),
            );
        }
        let updated = model.update(&series)?;
        say(format_args!(
            "Fitted to {} more rows",
            updated.report().rows.saturating_sub(model.report().rows)
        ));
        output.write_bytes(&updated.to_bytes()?)
    }
}
