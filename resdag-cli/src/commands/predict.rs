use std::borrow::Cow;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use resdag::{Engine, Model, Series};

use super::{TableOutput, load, series_of, short_name};
use crate::Usage;
use crate::output::{Files, Output, has_extension, say};
use crate::plot::{Figure, MODELLED, OBSERVED, Trace};
use crate::table::{self, Block, ColumnOptions, Data, Table, TimeLabels};

#[derive(clap::Args)]
pub struct Predict {
    /// The inputs: delimited text or .npy, one row for each time; - reads standard input
    data: PathBuf,
    /// The saved model. Each output row is its estimate of that row's targets, or else of the next
    /// row; a model of labelled series gives one row for each series
    #[arg(long, value_name = "FILE")]
    model: PathBuf,
    #[command(flatten)]
    output: TableOutput,
    #[command(flatten)]
    columns: ColumnOptions,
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
    let mut rows = timeline.grid.places.clone();
    rows.sort_unstable();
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
        let table = Table::read(
            &self.data,
            &self.columns.reading.remembering(model.config()),
            engine,
        )?;
        let data = table::for_model(&table, model.columns(), &self.columns, false)?;
        ensure!(
            plot.is_none() || data.len() == 1 && !model.is_for_sequences(),
            Usage("--plot draws the rows of one series".into())
        );
        let inputs = series_of(&data);
        if model.is_for_sequences() {
            return label(&model, &data, &inputs, output);
        }
        let predictions = model.predict_many(&inputs)?;
        if model.config().driver_lead == Some(1) {
            say(
                "The last row is NaN: with a driver lead of 1, it needs the drivers of the row after it",
            );
        }
        let ahead = usize::from(model.columns().targets().is_empty());
        let kept = predictions
            .iter()
            .zip(&data)
            .map(|(predictions, data)| for_the_file(predictions, data, ahead));
        let (kept, times): (Vec<_>, Vec<_>) = kept.collect::<Result<_>>()?;
        let blocks = kept
            .iter()
            .zip(times)
            .zip(&data)
            .map(|((series, times), data)| Block {
                series,
                key: data.key(),
                times,
            });
        output.write_blocks(&Vec::from_iter(blocks))?;

        let Some(plot) = plot else { return Ok(()) };
        let observed = if ahead == 1 {
            Some(model.columns().feedback_of(&inputs[0])?)
        } else {
            table::targets_for_model(&table, model.columns(), &self.columns)?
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
            .filter_map(|(index, data)| Some((index, data.identity.label.as_ref()?)))
    };
    let count = truths().count();
    let wants_scores = output.path().is_some_and(|path| has_extension(path, "npy"));
    if model.classes().is_none() || wants_scores {
        let values = model.predict_sequences(inputs)?;
        let square = |(index, truth): (usize, &String)| {
            Some((values.values()[index] - table::number(truth)?).powi(2))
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
            key: data.key(),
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
    let rows = data.iter().zip(classes).map(|(data, class)| {
        table::header(
            data.key()
                .map(|key| key.cell.clone())
                .into_iter()
                .chain([class]),
        )
    });
    let key_name = data
        .first()
        .and_then(Data::key)
        .map(|key| key.column.clone());
    output.write_bytes(
        String::from_iter(
            [table::header(key_name.into_iter().chain([class_name]))]
                .into_iter()
                .chain(rows),
        )
        .as_bytes(),
    )
}
