use anyhow::{Result, ensure};
use resdag::Engine;
use resdag_plot::{Figure, MODELLED, Trace};
use resdag_table::Block;

use super::{DataAndModel, TableOutput, short_name};
use crate::Usage;
use crate::output::Files;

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
        let (reservoir, data) = self.input.reservoir(engine)?;
        ensure!(
            plot.is_none() || data.members.len() == 1,
            Usage("--plot draws the rows of one series".into())
        );
        let all = reservoir.states_many(&data.series())?;
        let blocks = all.iter().zip(&data.members).map(|(series, data)| Block {
            key: data.key.as_ref(),
            ..Block::from(series)
        });
        output.write_blocks(&Vec::from_iter(blocks))?;

        let states = &all[0];
        let title = format!("{}: reservoir outputs", short_name(&self.input.data));
        let traces = vec![Trace {
            label: "",
            colour: MODELLED,
            first_row: 1,
            series: states,
        }];
        plot.map_or(Ok(()), |plot| {
            plot.draw(&Figure {
                band: None,
                timeline: None,
                title,
                panels: states.names(),
                traces,
            })
        })
    }
}
