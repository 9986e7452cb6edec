mod labels;

use std::borrow::Cow;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use resdag::{Engine, Model, Series};
use resdag_plot::{Figure, MODELLED, OBSERVED, TRUTH, Trace};
use resdag_table::{Block, Data, TextColumn, TimeLabels};

use super::{TableOutput, load, mention_warm_up, short_name};
use crate::Usage;
use crate::output::{Files, Output, say};
use crate::table_options::{TableOptions, reader, tell};

#[derive(clap::Args)]
pub struct Predict {
    /// The inputs: a table with one row for each time; - reads standard input
    data: PathBuf,
    /// The saved model. Each output row is its estimate of that row's targets, or else of the next
    /// row; a model of labelled series gives one row for each series; a classifier adds each class's
    /// probability
    #[arg(long, value_name = "FILE")]
    model: PathBuf,
    #[command(flatten)]
    output: TableOutput,
    #[command(flatten)]
    table: TableOptions,
}

/// The predictions for the rows that the file has, and the times that they are of.
fn for_the_file<'a>(
    predictions: &'a Series,
    data: &'a Data,
    ahead: usize,
) -> Result<(Cow<'a, Series>, Option<TimeLabels<'a>>)> {
    let Some(timeline) = &data.timeline else {
        return Ok((Cow::Borrowed(predictions), None));
    };
    let rows = data.present_rows();
    let values = rows
        .iter()
        .filter_map(|&row| predictions.rows().nth(row))
        .flatten()
        .copied()
        .collect();
    let kept = Series::new(values, predictions.width())?.with_names(predictions.names())?;
    Ok((
        Cow::Owned(kept),
        Some(TimeLabels {
            timeline,
            rows: rows.iter().map(|row| row + ahead).collect(),
        }),
    ))
}

/// Writes the predictions of each series under its key and times, with any text for those rows.
fn write_rows<'a>(
    output: Output,
    model: &Model,
    predictions: &[Series],
    data: &[Data],
    ahead: usize,
    text_for: impl Fn(&Series) -> Option<TextColumn<'a>>,
) -> Result<()> {
    let kept = predictions
        .iter()
        .zip(data)
        .map(|(predictions, data)| for_the_file(predictions, data, ahead));
    let (kept, times): (Vec<_>, Vec<_>) = kept.collect::<Result<_>>()?;
    let warm_up = model.warm_up_rows();
    let blocks = kept
        .iter()
        .zip(times)
        .zip(data)
        .map(|((series, times), data)| Block {
            series,
            key: data.key.as_ref(),
            warm_up: (warm_up > 0).then(|| match &times {
                Some(times) => times.rows.partition_point(|row| row - ahead < warm_up),
                None => warm_up,
            }),
            times,
            text: text_for(series),
        });
    output.write_blocks(&Vec::from_iter(blocks))
}

impl Predict {
    pub fn run(self, engine: &Engine) -> Result<()> {
        let (output, plot) = self
            .output
            .check(&mut Files::reading([&self.data, &self.model]))?;
        let model = load(&self.model, engine)?;
        let table = reader(&self.table.0, Some(&model), engine)?.open(&self.data)?;
        let dataset = table.for_model(model.columns(), false)?;
        tell(&dataset.notices);
        let data = &dataset.members;
        ensure!(
            plot.is_none() || !model.is_for_sequences(),
            Usage("--plot draws rows, and this model gives one answer for each series".into())
        );
        ensure!(
            plot.is_none() || data.len() == 1,
            Usage("--plot draws the rows of one series".into())
        );
        let inputs = dataset.series();
        if model.is_for_sequences() {
            return labels::of_series(&model, data, &inputs, output);
        }
        if model.classifies_rows() {
            mention_warm_up(&model);
            return labels::of_rows(&model, &dataset, output, plot, &self.data);
        }
        let predictions = model.predict_many(&inputs)?;
        mention_warm_up(&model);
        if model.config().driver_lead == Some(1) {
            say(
                "The last row is NaN: with a driver lead of 1, it needs the drivers of the row after it",
            );
        }
        let ahead = usize::from(model.columns().targets().is_empty());
        write_rows(output, &model, &predictions, data, ahead, |_| None)?;

        let Some(plot) = plot else { return Ok(()) };
        let observed = if ahead == 1 {
            Some(model.columns().feedback_of(&inputs[0])?)
        } else {
            let targets = table.targets_for(model.columns())?;
            targets.and_then(|targets| targets.series().pop())
        };
        let observed = observed.iter().map(|series| Trace {
            label: "observed",
            colour: OBSERVED,
            first_row: 1,
            series,
        });
        let (early, late) = predictions[0].split_at(model.warm_up_rows().min(predictions[0].len()));
        let predicted = [
            Trace {
                label: "warm-up",
                colour: TRUTH,
                first_row: 1 + ahead,
                series: &early,
            },
            Trace {
                label: "predicted",
                colour: MODELLED,
                first_row: 1 + ahead + early.len(),
                series: &late,
            },
        ];
        let predicted = predicted.into_iter().filter(|own| !own.series.is_empty());
        plot.draw(&Figure {
            title: format!("{}: open-loop prediction", short_name(&self.data)),
            panels: predictions[0].names(),
            traces: observed.chain(predicted).collect(),
            band: None,
            timeline: data[0].timeline.as_ref(),
        })
    }
}
