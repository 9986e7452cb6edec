use anyhow::{Result, ensure};
use resdag::Engine;
use resdag_plot::{Figure, MODELLED, TRUTH, Trace};
use resdag_table::{Block, TimeLabels};

use super::fit::fitted;
use super::{DataAndModel, TableOutput, short_name};
use crate::Usage;
use crate::output::Files;

#[derive(clap::Args)]
pub struct Denoise {
    #[command(flatten)]
    output: TableOutput,
    #[command(flatten)]
    input: DataAndModel,
}

impl Denoise {
    pub fn run(self, engine: &Engine) -> Result<()> {
        let (output, plot) = self.output.check(&mut Files::reading(self.input.files()))?;
        let check_plot = |series: usize| {
            ensure!(
                plot.is_none() || series == 1,
                Usage("--plot draws the rows of one series".into())
            );
            Ok(())
        };
        let (model, data) = match self.input.saved(engine)? {
            Some(saved) => saved,
            None => {
                let training = self.input.described(engine)?;
                check_plot(training.data.members.len())?;
                (fitted(&training, false, engine)?, training.data)
            }
        };
        check_plot(data.members.len())?;
        let all = data.members.iter().map(|own| model.denoise(&own.series));
        let all = all.collect::<resdag::Result<Vec<_>>>()?;
        let blocks = all.iter().zip(&data.members).map(|(series, data)| Block {
            key: data.key.as_ref(),
            times: data.timeline.as_ref().map(|timeline| TimeLabels {
                timeline,
                rows: (0..series.len()).collect(),
            }),
            ..Block::from(series)
        });
        output.write_blocks(&Vec::from_iter(blocks))?;

        let Some(plot) = plot else { return Ok(()) };
        let measured = model.columns().feedback_of(&data.members[0].series)?;
        let trace = |label, colour, series| Trace {
            label,
            colour,
            first_row: 1,
            series,
        };
        plot.draw(&Figure {
            title: format!("{}: without its noise", short_name(&self.input.data)),
            panels: model.columns().feedback(),
            traces: vec![
                trace("measured", TRUTH, &measured),
                trace("denoised", MODELLED, &all[0]),
            ],
            band: None,
            timeline: data.members[0].timeline.as_ref(),
        })
    }
}
