use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use resdag::Engine;
use resdag::metrics::VALID_ERROR;
use resdag::prelude::*;
use resdag_plot::{Figure, MODELLED, OBSERVED, TRUTH, Trace};
use serde_json::json;

use crate::output::{Files, report, say};
use crate::plot::PlotFile;

const TRAINING_ROWS: usize = 5_000;
const HORIZON: usize = 2_500;
const SHOWN_HISTORY: usize = 300;

#[derive(clap::Args)]
pub struct Demo {
    /// Draw the result to this .png or .svg file
    #[arg(long, value_name = "FILE", default_value = "resdag-demo.png")]
    plot: PathBuf,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
}

impl Demo {
    pub fn run(self, engine: &Engine) -> Result<()> {
        let plot = PlotFile::new(Some(&self.plot), &mut Files::reading([]))?;
        let system = Lorenz::default();
        let (history, truth) = system
            .generate(TRAINING_ROWS + HORIZON)?
            .split_at(TRAINING_ROWS);
        let started = Instant::now();
        let model = Config::default().fit_on(std::slice::from_ref(&history), engine)?;
        let forecast = model.forecast(&history, HORIZON)?;
        let seconds = started.elapsed().as_secs_f64();
        let steps = valid_steps(&forecast, &truth, VALID_ERROR)?;
        let time = valid_time(&forecast, &truth, VALID_ERROR, system.dt)?;
        let lyapunov_times = time * Lorenz::LYAPUNOV_EXPONENT;

        let shown = history.slice(TRAINING_ROWS - SHOWN_HISTORY..);
        let figure = Figure {
            title: format!(
                "Lorenz system: the forecast is valid for {lyapunov_times:.1} Lyapunov times"
            ),
            band: None,
            timeline: None,
            panels: history.names(),
            traces: vec![
                Trace {
                    label: "history",
                    colour: OBSERVED,
                    first_row: TRAINING_ROWS - SHOWN_HISTORY + 1,
                    series: &shown,
                },
                Trace {
                    label: "truth",
                    colour: TRUTH,
                    first_row: TRAINING_ROWS + 1,
                    series: &truth,
                },
                Trace {
                    label: "forecast",
                    colour: MODELLED,
                    first_row: TRAINING_ROWS + 1,
                    series: &forecast,
                },
            ],
        };
        plot.map(|plot| plot.draw(&figure)).transpose()?;
        let json = json!({
            "valid_steps": steps,
            "valid_time": time,
            "lyapunov_times": lyapunov_times,
            "seconds": seconds,
        });
        let text = format!(
            "Fitted {TRAINING_ROWS} rows of the Lorenz system and forecast {HORIZON} more in {seconds:.2} s on {}.\n\
             Valid time: {lyapunov_times:.1} Lyapunov times ({steps} steps with an error under {VALID_ERROR}).",
            engine.name()
        );
        report(self.json, &json, text)?;
        say(format_args!("Drew {}", self.plot.display()));
        Ok(())
    }
}
