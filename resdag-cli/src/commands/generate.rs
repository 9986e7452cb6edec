use anyhow::{Context, Result};
use resdag::datasets::System;
use resdag::{Parameters, Setting};
use resdag_plot::{Figure, OBSERVED, Trace};
use strum::VariantArray;

use super::TableOutput;
use crate::model_options::choice;
use crate::output::Files;

#[derive(clap::Args)]
#[command(allow_negative_numbers = true, after_help = defaults())]
pub struct Generate {
    /// The system
    #[arg(value_parser = choice::<System>())]
    system: System,
    /// The number of rows
    #[arg(long, value_name = "N")]
    steps: usize,
    /// The time between rows
    #[arg(long, value_name = "NUMBER")]
    dt: Option<f64>,
    /// The first rows, which are dropped while the orbit settles
    #[arg(long, value_name = "ROWS")]
    discard: Option<usize>,
    /// Selects the starting point, or the input
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Any other of the system's settings, such as rho=35
    #[arg(long, value_name = "NAME=VALUE", value_delimiter = ',', value_parser = setting)]
    set: Vec<(String, Setting)>,
    #[command(flatten)]
    output: TableOutput,
}

fn setting(text: &str) -> Result<(String, Setting)> {
    let (name, value) = text.split_once('=').context("write it as NAME=VALUE")?;
    Ok((name.trim().into(), value.trim().parse()?))
}

fn defaults() -> String {
    let line = |system: &System| {
        let fields = system
            .defaults()
            .into_iter()
            .map(|(name, value)| format!(" {name}={}", value.as_f64().unwrap_or_default() as f32));
        format!("\n  {system}:{}", String::from_iter(fields))
    };
    System::VARIANTS
        .iter()
        .map(line)
        .fold("Defaults:".to_owned(), |text, line| text + &line)
}

impl Generate {
    pub fn run(self) -> Result<()> {
        let (output, plot) = self.output.check(&mut Files::reading([]))?;
        let whole = |number: &dyn ToString| Setting::Word(number.to_string());
        let flags = [
            ("dt", self.dt.map(Setting::from)),
            ("discard", self.discard.map(|n| whole(&n))),
            ("seed", self.seed.map(|n| whole(&n))),
        ];
        let flags = flags
            .into_iter()
            .filter_map(|(name, setting)| Some((name.to_owned(), setting?)));
        let series = self.system.generate(
            self.steps,
            &Parameters(self.set.into_iter().chain(flags).collect()),
        )?;
        output.write_table(&series)?;
        let traces = vec![Trace {
            label: "",
            colour: OBSERVED,
            first_row: 1,
            series: &series,
        }];
        let figure = Figure {
            band: None,
            timeline: None,
            title: self.system.to_string(),
            panels: series.names(),
            traces,
        };
        plot.map_or(Ok(()), |plot| plot.draw(&figure))
    }
}
