//! Estimates of labels by models that have not seen them.

use resdag_core::random::Stream;

use super::ClassEvaluation;
use crate::base::{Error, Result, Series};
use crate::data::Labels;
use crate::model::Model;

/// The fold of each label. Series are dealt out class by class, so that each fold has its share of
/// every class. Rows are cut into stretches, since neighbours would give each other away.
fn folds_of(labels: &Labels, folds: usize) -> Vec<usize> {
    /// With one, a class that comes in a single block could miss a whole fit.
    const STRETCHES_IN_A_FOLD: usize = 4;
    let mut members = labels.members();
    // The folds must not depend on what the classes are called.
    members.sort_unstable();
    let mut stream = Stream::new(0, "folds", 0);
    members.iter_mut().for_each(|own| stream.shuffle(own));
    let mut labelled = members.concat();
    if labels.are_of_rows() {
        labelled.sort_unstable();
    }
    let mut fold_of = vec![usize::MAX; labels.codes().len()];
    for (turn, &position) in labelled.iter().enumerate() {
        fold_of[position] = match labels.are_of_rows() {
            true => turn * STRETCHES_IN_A_FOLD * folds / labelled.len() % folds,
            false => turn % folds,
        };
    }
    fold_of
}

/// Hands `test` each fold of the labels, with a model that `fit` has made of the others.
pub(super) fn for_each_fold(
    series: &[Series],
    labels: &Labels,
    folds: usize,
    fit: impl Fn(&[Series], &Labels) -> Result<Model>,
    mut test: impl FnMut(&Model, &[Series], &Labels) -> Result<()>,
) -> Result<()> {
    labels.check_learnable(series)?;
    let count = labels.codes().iter().flatten().count();
    if !(2..=count).contains(&folds) {
        let cure = format!("use from 2 to the number of labels, {count}");
        return Err(Error::invalid("folds", folds, cure));
    }
    let fold_of = folds_of(labels, folds);
    for fold in 0..folds {
        let part = |is_tested: bool| {
            let is_kept = |position: usize| (fold_of[position] == fold) == is_tested;
            let kept = (0..series.len()).filter(|&index| labels.are_of_rows() || is_kept(index));
            (
                Vec::from_iter(kept.map(|index| series[index].clone())),
                labels.only(is_kept),
            )
        };
        let (training, known) = part(false);
        if known.classes().len() < 2 {
            let cure = "give more labels of the others, from several series or times";
            return Err(Error::invalid(
                "a fold",
                "left with one class to learn from",
                cure,
            ));
        }
        let (tested, truths) = part(true);
        test(&fit(&training, &known)?, &tested, &truths)?;
    }
    Ok(())
}

/// The held-out probability of each class for each label, and beside that, 1 for the true class and 0
/// for the others.
pub(crate) fn held_out_classes(
    series: &[Series],
    labels: &Labels,
    fit: impl Fn(&[Series], &Labels) -> Result<Model>,
) -> Result<(Series, Series)> {
    let classes = labels.classes();
    let count = labels.codes().iter().flatten().count();
    let mut estimates = Vec::new();
    let mut marks = Vec::new();
    let folds = ClassEvaluation::USUAL_FOLDS.min(count);
    for_each_fold(series, labels, folds, fit, |model, tested, truths| {
        let probabilities = model.probabilities(tested)?;
        let known = probabilities.names();
        let position_of = |class| known.iter().position(|own| own == class);
        let positions = Vec::from_iter(classes.iter().map(position_of));
        for (row, code) in probabilities.rows().zip(truths.codes()) {
            let Some(code) = *code else { continue };
            estimates.extend(
                positions
                    .iter()
                    .map(|own| own.map_or(0.0, |position| row[position])),
            );
            marks.extend(
                classes
                    .iter()
                    .map(|class| f64::from(*class == truths.classes()[code])),
            );
        }
        Ok(())
    })?;
    Ok((
        Series::new(estimates, classes.len())?,
        Series::new(marks, classes.len())?,
    ))
}

/// The held-out estimate of each sequence's targets, and beside that, the targets.
pub(crate) fn held_out_values(
    series: &[Series],
    targets: &Series,
    fit: impl Fn(&[Series], &Series) -> Result<Model>,
) -> Result<(Series, Series)> {
    let folds = ClassEvaluation::USUAL_FOLDS.min(series.len());
    let mut estimates = Vec::new();
    let mut truth = Vec::new();
    for fold in 0..folds {
        let part = |is_tested: bool| {
            let all = series.iter().zip(targets.rows()).enumerate();
            let kept = all.filter(|(index, _)| (index % folds == fold) == is_tested);
            let (series, rows): (Vec<_>, Vec<_>) =
                kept.map(|(_, (own, row))| (own.clone(), row)).unzip();
            (series, targets.with_values(rows.concat()))
        };
        let (training, known) = part(false);
        let (tested, unknown) = part(true);
        estimates.extend(
            fit(&training, &known)?
                .predict_sequences(&tested)?
                .into_values(),
        );
        truth.extend(unknown.into_values());
    }
    Ok((targets.with_values(estimates), targets.with_values(truth)))
}
