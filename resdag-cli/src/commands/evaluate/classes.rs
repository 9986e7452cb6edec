//! `evaluate` for a classifier.

use std::cmp::Reverse;
use std::fmt::Write;
use std::path::Path;

use anyhow::{Result, bail};
use resdag::{ClassEvaluation, Engine};
use resdag_plot::printable;
use resdag_table::Targets;

use crate::Usage;
use crate::commands::{DataAndModel, short_name};
use crate::output::report;
use crate::plot::PlotFile;

/// With more classes, a list of the commonest mistakes takes the place of the printed matrix.
const MOST_COLUMNS: usize = 12;
const LISTED_MISTAKES: usize = 12;
const LONGEST_NAME: usize = 16;

pub(super) fn evaluation(
    input: &DataAndModel,
    folds: Option<usize>,
    engine: &Engine,
) -> Result<ClassEvaluation> {
    let needs_horizon = |cure| Usage(format!("give --horizon to test forecasts, or {cure}"));
    if let Some((model, data)) = input.saved(engine)? {
        if model.classes().is_none() {
            let estimates_rows = !model.columns().targets().is_empty() && !model.is_for_sequences();
            if estimates_rows {
                bail!(Usage(
                    "give --horizon, the number of rows in each tested stretch".into()
                ));
            }
            bail!(needs_horizon("a model that is a classifier"));
        }
        if data
            .members
            .iter()
            .all(|data| data.label.is_none() && data.row_labels.is_none())
        {
            bail!(Usage(
                "the table has no labels to test against; give --label-column".into()
            ));
        }
        return Ok(model.evaluate_classes(&data.series(), &data.classes()?)?);
    }
    if input.options.for_reading()?.label_column.is_none() {
        bail!(needs_horizon("--label-column to test a classifier"));
    }
    let training = input
        .options
        .with_data(std::slice::from_ref(&input.data), engine)?;
    let Some(Targets::Classes(labels)) = training.targets(false)? else {
        bail!(
            "the labels have fractions, so they are quantities, and evaluate scores only classes"
        );
    };
    let folds = folds.unwrap_or(ClassEvaluation::USUAL_FOLDS);
    Ok(training
        .config
        .evaluate_classes_on(&training.data.series(), &labels, folds, engine)?)
}

pub(super) fn show(
    evaluation: &ClassEvaluation,
    as_json: bool,
    plot: Option<PlotFile>,
    source: &Path,
) -> Result<()> {
    report(
        as_json,
        &serde_json::to_value(evaluation)?,
        describe(evaluation)?,
    )?;
    let Some(plot) = plot else { return Ok(()) };
    let title = format!(
        "{}: accuracy {}",
        short_name(source),
        percent(evaluation.accuracy)
    );
    plot.write(resdag_plot::confusion(title, evaluation)?)
}

fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

fn describe(evaluation: &ClassEvaluation) -> Result<String> {
    let mut text = match evaluation.folds {
        0 => format!("{} labels\n\n", evaluation.count),
        folds => format!(
            "{} labels in {folds} folds, each tested on a fit to the others\n\n",
            evaluation.count
        ),
    };
    writeln!(
        text,
        "Accuracy           {:>7}",
        percent(evaluation.accuracy)
    )?;
    writeln!(
        text,
        "Balanced accuracy  {:>7}",
        percent(evaluation.balanced_accuracy)
    )?;
    writeln!(
        text,
        "Commonest class    {:>7}",
        percent(evaluation.majority_accuracy)
    )?;
    if let Some(loss) = evaluation.log_loss {
        writeln!(text, "Log loss           {loss:>7.3}")?;
    }
    let names = evaluation
        .classes
        .iter()
        .map(|class| printable(&class.name, LONGEST_NAME));
    let names = Vec::from_iter(names);
    let rest = match names.len() {
        ..=MOST_COLUMNS => matrix(evaluation, &names),
        _ => mistakes(evaluation, &names),
    };
    Ok(format!("{text}\n{}", rest.join("\n")))
}

/// The lines of the confusion matrix, with each class's recall and precision.
fn matrix(evaluation: &ClassEvaluation, names: &[String]) -> Vec<String> {
    let share = |share: Option<f64>| share.map_or("-".into(), percent);
    let mut counts = vec![vec!["0".to_owned(); names.len()]; names.len()];
    for entry in &evaluation.confusion {
        counts[entry.truth][entry.predicted] = entry.count.to_string();
    }
    let mut rows = vec![[&["True \\ given".into()], names, &["Recall".into()]].concat()];
    for ((name, counts), class) in names.iter().zip(counts).zip(&evaluation.classes) {
        rows.push([vec![name.clone()], counts, vec![share(class.recall)]].concat());
    }
    let precisions = evaluation
        .classes
        .iter()
        .map(|class| share(class.precision));
    rows.push(["Precision".into()].into_iter().chain(precisions).collect());

    let width = |column: usize| {
        let cells = rows.iter().filter_map(|row| row.get(column));
        cells.map(|cell| cell.chars().count()).fold(0, usize::max)
    };
    let padded = |(column, cell): (usize, &String)| match column {
        0 => format!("{cell:<0$}", width(column)),
        _ => format!("{cell:>0$}", width(column) + 2),
    };
    rows.iter()
        .map(|row| row.iter().enumerate().map(padded).collect())
        .collect()
}

fn mistakes(evaluation: &ClassEvaluation, names: &[String]) -> Vec<String> {
    let mut entries = evaluation.confusion.clone();
    entries.retain(|entry| entry.truth != entry.predicted);
    entries.sort_by_key(|entry| Reverse(entry.count));
    let mut lines = vec![match entries.len() {
        0 => format!("No mistakes among {} classes", names.len()),
        _ => format!(
            "The commonest mistakes among {} classes; --json and --plot have all:",
            names.len()
        ),
    }];
    for entry in entries.iter().take(LISTED_MISTAKES) {
        let (truth, given) = (&names[entry.truth], &names[entry.predicted]);
        lines.push(format!("{:>7}  {truth} taken for {given}", entry.count));
    }
    lines
}
