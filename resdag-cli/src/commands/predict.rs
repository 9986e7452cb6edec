use std::borrow::Cow;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use resdag::{Engine, Model, Series};
use resdag_table::{Block, Data, TimeLabels, number};

use super::{TableOutput, load, mention_warm_up, short_name};
use crate::Usage;
use crate::output::{Files, Output, say};
use crate::plot::{Figure, MODELLED, OBSERVED, Trace};
use crate::table_options::{TableOptions, reader, tell};

#[derive(clap::Args)]
pub struct Predict {
    /// The inputs: a table with one row for each time; - reads standard input
    data: PathBuf,
    /// The saved model. Each output row is its estimate of that row's targets, or else of the next
    /// row; a model of labelled series gives one row for each series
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
            plot.is_none() || data.len() == 1 && !model.is_for_sequences(),
            Usage("--plot draws the rows of one series".into())
        );
        let inputs = dataset.series();
        if model.is_for_sequences() {
            return label(&model, data, &inputs, output);
        }
        let predictions = model.predict_many(&inputs)?;
        mention_warm_up(&model);
        if model.config().driver_lead == Some(1) {
            say(
                "The last row is NaN: with a driver lead of 1, it needs the drivers of the row after it",
            );
        }
        let ahead = usize::from(model.columns().targets().is_empty());
        let kept = predictions
            .iter()
            .zip(data)
            .map(|(predictions, data)| for_the_file(predictions, data, ahead));
        let (kept, times): (Vec<_>, Vec<_>) = kept.collect::<Result<_>>()?;
        let blocks = kept
            .iter()
            .zip(times)
            .zip(data)
            .map(|((series, times), data)| Block {
                series,
                key: data.key.as_ref(),
                times,
            });
        output.write_blocks(&Vec::from_iter(blocks))?;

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
        let predicted = Trace {
            label: "predicted",
            colour: MODELLED,
            first_row: 1 + ahead,
            series: &predictions[0],
        };
        plot.draw(&Figure {
            title: format!("{}: open-loop prediction", short_name(&self.data)),
            panels: predictions[0].names(),
            traces: observed.chain([predicted]).collect(),
            band: None,
            timeline: data[0].timeline.as_ref(),
        })
    }
}

/// Writes a row for each series, and says how right they are if the table has their labels.
fn label(model: &Model, data: &[Data], inputs: &[Series], output: Output) -> Result<()> {
    let truths = || {
        data.iter()
            .enumerate()
            .filter_map(|(index, data)| Some((index, data.label.as_ref()?)))
    };
    let count = truths().count();
    let format = output.table_format();
    if model.classes().is_none() || format.is_array() {
        let values = model.predict_sequences(inputs)?;
        let square = |(index, truth): (usize, &String)| {
            Some((values.values()[index] - number(truth)?).powi(2))
        };
        if let Some(sum) = truths()
            .map(square)
            .sum::<Option<f64>>()
            .filter(|_| count > 0 && values.width() == 1)
        {
            say(format_args!(
                "Root-mean-square error on {count} labelled series: {:.6}",
                (sum / count as f64).sqrt()
            ));
        }
        let rows = Vec::from_iter((0..data.len()).map(|index| values.slice(index..=index)));
        let blocks = rows.iter().zip(data).map(|(series, data)| Block {
            series,
            key: data.key.as_ref(),
            times: None,
        });
        return output.write_blocks(&Vec::from_iter(blocks));
    }
    let classes = model.classify(inputs)?;
    if count > 0 {
        let right = truths()
            .filter(|&(index, truth)| classes[index] == *truth)
            .count();
        say(format_args!(
            "Accuracy: {right} of {count} labelled series, {:.2}%",
            100.0 * right as f64 / count as f64
        ));
    }
    let class_name = match &model.config().label_column {
        Some(resdag::Column::Name(name)) => name.clone(),
        _ => "class".into(),
    };
    let keys = data.iter().flat_map(|data| &data.key);
    let key_names = keys.take(1).flat_map(|key| key.columns.iter());
    let mut text = format.line(key_names.chain([&class_name]));
    for (data, class) in data.iter().zip(&classes) {
        let key = data.key.iter().flat_map(|key| &key.cells);
        text += &format.line(key.chain([class]));
    }
    output.write_with(|out| format.pack(out, |out| out.write_all(text.as_bytes())))
}
