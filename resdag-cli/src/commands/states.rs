use anyhow::Result;
use resdag::Engine;

use super::{DataAndModel, TableOutput, short_name};
use crate::output::Files;
use crate::plot::{Figure, MODELLED, Trace};

#[derive(clap::Args)]
pub struct States {
    #[command(flatten)]
    output: TableOutput,
    #[command(flatten)]
    input: DataAndModel,
}

impl States {
    pub fn run(self, engine: &Engine) -> Result<()> {
        let (output, plot) = self.output.check(&mut Files::reading(self.input.files()))?;
        let (reservoir, series) = self.input.reservoir(engine)?;
        let states = reservoir.states(&series)?;
        output.write_table(&states)?;

        let title = format!("{}: reservoir outputs", short_name(&self.input.data));
        let traces = vec![Trace { label: "", colour: MODELLED, first_row: 1, series: &states }];
        plot.map_or(Ok(()), |plot| {
            plot.draw(&Figure { band: None, timeline: None, title, panels: states.names(), traces })
        })
    }
}
