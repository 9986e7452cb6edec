use std::path::PathBuf;

use anyhow::Result;
use resdag::{Engine, EspOptions, Series};
use resdag_plot::{Figure, MODELLED, Trace};
use serde_json::json;

use super::{DataAndModel, short_name};
use crate::output::{Files, report};
use crate::plot::PlotFile;

/// Runs that have merged exactly are drawn at this distance.
const PLOT_FLOOR: f64 = 1e-18;

#[derive(clap::Args)]
pub struct Esp {
    /// The number of restarts from random states
    #[arg(long, value_name = "N", default_value_t = EspOptions::default().iterations)]
    iterations: usize,
    /// The first rows, which are left out
    #[arg(long, value_name = "ROWS", default_value_t = EspOptions::default().transient)]
    transient: usize,
    /// Average over only this many last rows [default: all after the transient]
    #[arg(long, value_name = "ROWS")]
    window: Option<usize>,
    /// Divide each distance by the size of the state
    #[arg(long)]
    relative: bool,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    /// Write the distance of each restart in each row to this .csv or .npy file
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Draw the mean distance to this .png or .svg file
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    input: DataAndModel,
}

impl Esp {
    pub fn run(self, engine: &Engine) -> Result<()> {
        let mut files = Files::reading(self.input.files());
        let output = self
            .output
            .as_deref()
            .map(|path| files.table(Some(path)))
            .transpose()?;
        let plot = PlotFile::new(self.plot.as_deref(), &mut files)?;
        let (reservoir, data) = self.input.reservoir(engine)?;
        let Self {
            iterations,
            transient,
            window,
            relative,
            ..
        } = self;
        let options = EspOptions {
            iterations,
            transient,
            window,
            relative,
            ..EspOptions::default()
        };
        let resdag::Esp { index, mut history } = reservoir.esp(&data.only()?.series, &options)?;

        let names = (1..=iterations).map(|number| format!("restart{number}"));
        let distances =
            Series::new(history.swap_remove(0).data.into(), iterations)?.with_names(names)?;
        let means: Vec<f64> = distances
            .rows()
            .map(|row| row.iter().sum::<f64>() / iterations as f64)
            .collect();
        let last = means[means.len() - 1];
        output
            .map(|output| output.write_table(&distances))
            .transpose()?;
        if let Some(plot) = plot {
            let logs = Series::from(
                means
                    .iter()
                    .map(|mean| mean.max(PLOT_FLOOR).log10())
                    .collect::<Vec<_>>(),
            );
            plot.draw(&Figure {
                title: format!("{}: ESP index {index:.3e}", short_name(&self.input.data)),
                band: None,
                timeline: None,
                panels: vec!["log10 of the mean distance between runs".into()],
                traces: vec![Trace {
                    label: "",
                    colour: MODELLED,
                    first_row: transient + 1,
                    series: &logs,
                }],
            })?;
        }
        let json = json!({
            "index": index, "last_distance": last, "iterations": iterations, "transient": transient, "window": window,
            "relative": relative,
        });
        report(
            self.json,
            &json,
            format_args!("ESP index: {index:.6e}\nMean distance in the last row: {last:.3e}"),
        )
    }
}
