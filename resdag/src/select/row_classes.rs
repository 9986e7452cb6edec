//! Classes of rows as the targets of an open-loop model, and the calibration of its scores.

use resdag_core::Engine;

use crate::base::{Result, Series};
use crate::data::Labels;
use crate::model::Model;
use crate::score::{Calibration, HeldOutScores};

/// The labelled rows are cut into this many stretches, and every fourth is held out to calibrate on.
/// Rows of one class mostly follow each other, so one stretch at the end could lack a class.
const STRETCHES: usize = 40;
const HELD_OUT_SPACING: usize = 4;
const MOST_CALIBRATED: usize = 20_000;

/// Each series with a further column for each class, which is 1 in the rows of that class and 0 in
/// those of another. Only labels at positions that are kept count. A series without any is left out.
pub(crate) fn with_class_marks(
    series: &[Series],
    labels: &Labels,
    is_kept: impl Fn(usize) -> bool,
    engine: &Engine,
) -> Result<Vec<Series>> {
    let classes = labels.classes();
    let bytes = 24.0 * labels.codes().len() as f64 * classes.len() as f64;
    engine.check_memory(format_args!("{} classes", classes.len()), bytes)?;
    // A class may have the name of a column.
    let names = Vec::from_iter(classes.iter().map(|class| format!("is of class {class}")));
    let mut marked = Vec::new();
    for (series, positions) in series.iter().zip(labels.ranges()) {
        let codes =
            positions.map(|position| labels.codes()[position].filter(|_| is_kept(position)));
        let marks = codes.flat_map(|code| {
            (0..classes.len())
                .map(move |class| code.map_or(f64::NAN, |own| f64::from(own == class)))
        });
        let marks = Series::new(marks.collect(), classes.len())?.with_names(&names)?;
        if marks.values().iter().any(|mark| !mark.is_nan()) {
            marked.push(series.beside(&marks)?);
        }
    }
    Ok(marked)
}

/// Calibrates a classifier of rows on stretches whose labels are hidden from `refit`.
pub(crate) fn calibrate_rows(
    series: &[Series],
    labels: &Labels,
    weights: &[f64],
    refit: impl Fn(&[Series]) -> Result<Model>,
    engine: &Engine,
) -> Result<Calibration> {
    let codes = labels.codes();
    let labelled = Vec::from_iter((0..codes.len()).filter(|&position| codes[position].is_some()));
    let mut is_held_out = vec![false; codes.len()];
    for (turn, &position) in labelled.iter().enumerate() {
        is_held_out[position] = turn * STRETCHES / labelled.len() % HELD_OUT_SPACING == 1;
    }
    let model = refit(&with_class_marks(
        series,
        labels,
        |position| !is_held_out[position],
        engine,
    )?)?;

    let predictions = model.predict_many(series)?;
    let rows = predictions
        .iter()
        .flat_map(Series::rows)
        .zip(codes)
        .zip(is_held_out);
    let held_out = rows
        .filter_map(|((scores, code), is_held_out)| Some((scores, code.filter(|_| is_held_out)?)));
    let spacing = (labelled.len() / HELD_OUT_SPACING)
        .div_ceil(MOST_CALIBRATED)
        .max(1);
    let examples = held_out
        .step_by(spacing)
        .map(|(scores, class)| HeldOutScores {
            scores: scores.to_vec(),
            class,
            weight: 1.0,
        });
    Ok(Calibration::fit(
        &Vec::from_iter(examples),
        &labels.counts(),
        weights,
    ))
}
