//! What `predict` writes for a model that was fitted to labels.

use std::path::Path;

use anyhow::Result;
use resdag::{Column, Labels, Model, Series};
use resdag_plot::{Figure, MODELLED, OBSERVED, Trace};
use resdag_table::{Block, Data, Dataset, TextColumn, number};

use super::write_rows;
use crate::commands::short_name;
use crate::output::{Output, say};
use crate::plot::PlotFile;

fn label_name(model: &Model) -> &str {
    match &model.config().label_column {
        Some(Column::Name(name)) => name,
        _ => "class",
    }
}

/// The class of each row of scores or probabilities.
fn likeliest<'a>(classes: &'a [String], rows: &Series) -> Vec<&'a str> {
    let best = |row: &[f64]| {
        (0..row.len())
            .rev()
            .max_by(|&a, &b| row[a].total_cmp(&row[b]))
    };
    rows.rows()
        .filter_map(best)
        .map(|class| classes[class].as_str())
        .collect()
}

fn probabilities(model: &Model, inputs: &[Series]) -> Result<Series> {
    let probabilities = model.probabilities(inputs)?;
    let names = probabilities
        .names()
        .into_iter()
        .map(|class| format!("p_{class}"));
    Ok(probabilities.with_names(names)?)
}

/// Says how many answers are right, of those whose true class is known.
fn tell_accuracy<'a>(
    model: &Model,
    pairs: impl Iterator<Item = (&'a str, Option<&'a String>)>,
    noun: &str,
) {
    let classes = model.classes().unwrap_or_default();
    let known = pairs.filter_map(|(answer, truth)| {
        let class = Labels::position_among(&classes, truth.filter(|own| !own.is_empty())?);
        Some(class.is_some_and(|class| classes[class] == answer))
    });
    let (right, count) = known.fold((0, 0), |(right, count), is_right| {
        (right + usize::from(is_right), count + 1)
    });
    if count > 0 {
        let percent = 100.0 * right as f64 / f64::from(count);
        say(format_args!(
            "Accuracy: {right} of {count} labelled {noun}, {percent:.2}%"
        ));
    }
}

fn tell_error(values: &Series, data: &[Data]) {
    let labelled = values
        .rows()
        .zip(data)
        .filter_map(|(row, data)| Some((row[0], data.label.as_ref()?)));
    let squares = labelled.map(|(value, truth)| Some((value - number(truth)?).powi(2)));
    if let Some(squares @ [_, ..]) = squares.collect::<Option<Vec<f64>>>().as_deref()
        && values.width() == 1
    {
        let count = squares.len();
        let error = (squares.iter().sum::<f64>() / count as f64).sqrt();
        say(format_args!(
            "Root-mean-square error on {count} labelled series: {error:.6}"
        ));
    }
}

/// Writes a row for each series, and says how right they are if the table has their labels.
pub(super) fn of_series(
    model: &Model,
    data: &[Data],
    inputs: &[Series],
    output: Output,
) -> Result<()> {
    let format = output.table_format();
    let values = match model.has_probabilities() && !format.is_array() {
        true => probabilities(model, inputs)?,
        false => model.predict_sequences(inputs)?,
    };
    let classes = model.classes();
    let answers = classes.as_ref().map(|classes| likeliest(classes, &values));
    match &answers {
        Some(answers) => {
            let truths = data.iter().map(|data| data.label.as_ref());
            tell_accuracy(model, answers.iter().copied().zip(truths), "series");
        }
        None => tell_error(&values, data),
    }
    if let Some(answers) = answers
        .as_ref()
        .filter(|_| !model.has_probabilities() && !format.is_array())
    {
        return write_classes_alone(label_name(model), answers, data, output);
    }
    let rows = Vec::from_iter((0..data.len()).map(|index| values.slice(index..=index)));
    let blocks = rows
        .iter()
        .zip(data)
        .enumerate()
        .map(|(index, (series, data))| Block {
            key: data.key.as_ref(),
            text: answers.as_ref().map(|answers| TextColumn {
                name: label_name(model),
                cells: vec![answers[index]],
            }),
            ..series.into()
        });
    output.write_blocks(&Vec::from_iter(blocks))
}

fn write_classes_alone(name: &str, answers: &[&str], data: &[Data], output: Output) -> Result<()> {
    let format = output.table_format();
    let key_names = data[0].key.iter().flat_map(|key| key.columns.iter());
    let mut text = format.line(key_names.map(String::as_str).chain([name]));
    for (data, &answer) in data.iter().zip(answers) {
        let key = data.key.iter().flat_map(|key| &key.cells);
        text += &format.line(key.map(String::as_str).chain([answer]));
    }
    output.write_with(|out| format.pack(out, |out| out.write_all(text.as_bytes())))
}

/// Writes the class of each row with its probabilities, and draws those if asked.
pub(super) fn of_rows(
    model: &Model,
    dataset: &Dataset,
    output: Output,
    plot: Option<PlotFile>,
    source: &Path,
) -> Result<()> {
    let classes = &model.classes().unwrap_or_default();
    let data = &dataset.members;
    let all = probabilities(model, &dataset.series())?;
    let mut each = Vec::new();
    let mut truths = Vec::new();
    for data in data {
        let rows = data.series.len();
        each.push(all.slice(truths.len()..truths.len() + rows));
        truths.extend((0..rows).map(|row| data.row_labels.as_ref().map(|labels| &labels[row])));
    }
    tell_accuracy(
        model,
        likeliest(classes, &all)
            .into_iter()
            .zip(truths.iter().copied()),
        "rows",
    );

    write_rows(output, model, &each, data, 0, |rows| {
        Some(TextColumn {
            name: label_name(model),
            cells: likeliest(classes, rows),
        })
    })?;

    let Some(plot) = plot else { return Ok(()) };
    let marks_of = |truth: &Option<&String>| {
        let truth = truth.filter(|own| !own.is_empty());
        let position = truth.map(|own| Labels::position_among(classes, own));
        (0..classes.len())
            .map(move |class| position.map_or(f64::NAN, |own| f64::from(own == Some(class))))
    };
    let marks = truths.iter().flat_map(marks_of);
    let marks = Series::new(marks.collect(), classes.len())?;
    let trace = |label, colour, series| Trace {
        label,
        colour,
        first_row: 1,
        series,
    };
    let labelled = data[0]
        .row_labels
        .as_ref()
        .map(|_| trace("labelled", OBSERVED, &marks));
    plot.draw(&Figure {
        title: format!("{}: the probability of each class", short_name(source)),
        panels: classes.clone(),
        traces: labelled
            .into_iter()
            .chain([trace("predicted", MODELLED, &all)])
            .collect(),
        band: None,
        timeline: data[0].timeline.as_ref(),
    })
}
