use anyhow::Result;
use clap::ValueEnum;
use resdag::prelude::*;

use super::TableOutput;
use crate::output::Files;
use crate::plot::{Figure, OBSERVED, Trace};

#[derive(Clone, Copy, Debug, ValueEnum)]
enum System {
    Lorenz,
    Rossler,
    #[value(alias = "mackey_glass")]
    MackeyGlass,
}

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct Generate {
    /// The chaotic system
    system: System,
    /// The number of rows
    #[arg(long, value_name = "N")]
    steps: usize,
    /// The time between rows [default: lorenz 0.02, rossler 0.05, mackey-glass 1]
    #[arg(long, value_name = "NUMBER")]
    dt: Option<f64>,
    /// The rows dropped while the orbit settles [default: 1000]
    #[arg(long, value_name = "ROWS")]
    discard: Option<usize>,
    /// Selects the starting point [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    #[command(flatten)]
    output: TableOutput,
}

impl Generate {
    pub fn run(self) -> Result<()> {
        let (output, plot) = self.output.check(&mut Files::reading([]))?;
        macro_rules! generate {
            ($system:ident) => {{
                let mut system = $system::default();
                system.dt = self.dt.unwrap_or(system.dt);
                system.discard = self.discard.unwrap_or(system.discard);
                system.seed = self.seed.unwrap_or(system.seed);
                system.generate(self.steps)?
            }};
        }
        let (title, series) = match self.system {
            System::Lorenz => ("Lorenz system", generate!(Lorenz)),
            System::Rossler => ("Rössler system", generate!(Rossler)),
            System::MackeyGlass => ("Mackey–Glass equation", generate!(MackeyGlass)),
        };
        output.write_table(&series)?;
        let traces = vec![Trace { label: "", colour: OBSERVED, first_row: 1, series: &series }];
        plot.map_or(Ok(()), |plot| {
            plot.draw(&Figure { band: None, timeline: None, title: title.into(), panels: series.names(), traces })
        })
    }
}
