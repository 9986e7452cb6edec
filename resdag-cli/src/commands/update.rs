use std::path::PathBuf;

use anyhow::Result;
use resdag::Engine;

use super::load;
use crate::output::{Files, say};
use crate::table_options::{TableOptions, reader, tell};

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
    table: TableOptions,
}

impl Update {
    pub fn run(self, engine: &Engine) -> Result<()> {
        let output = Files::reading(self.data.iter().chain([&self.model])).model(&self.output)?;
        let model = load(&self.model, engine)?;
        let reader = reader(&self.table.0, Some(&model), engine)?;
        let mut series = Vec::new();
        for path in &self.data {
            let data = reader.open(path)?.for_model(model.columns(), true)?;
            tell(&data.notices);
            series.extend(data.series());
        }
        let updated = model.update(&series)?;
        let rows = updated.report().rows.saturating_sub(model.report().rows);
        say(format_args!(
            "Fitted to {}",
            resdag_table::counted(rows, "more row")
        ));
        output.write_bytes(&updated.to_bytes()?)
    }
}
