//! The ways in for labelled data: classes of series or of rows, and numbers for whole series.

use resdag_core::Engine;

use crate::assess::{ClassEvaluation, cross_validate, held_out_classes, held_out_values};
use crate::base::{Error, Result, Series};
use crate::data::{Column, Labels, SequenceOutput, SequenceTargets, TrainingData};
use crate::model::Model;
use crate::options::{Config, Entrant, Goal, Outline, Request};
use crate::select::{self, Labelled, SearchObserver, Tuning};
use crate::train::Threads;

/// What labelled series are to be fitted to.
#[derive(Clone, Debug)]
pub enum Targets {
    /// The class of each series, or of each row.
    Classes(Labels),
    /// A row of numbers for each series.
    Values(Series),
}

/// A search's labelled data, and the options that it holds fixed.
struct LabelledData<'a> {
    given: &'a Config,
    series: &'a [Series],
    targets: &'a Targets,
}

impl Labelled for LabelledData<'_> {
    fn entrant(&self, point: Entrant) -> Entrant {
        Entrant::at_point(self.given, point.config)
    }

    fn held_out(&self, Entrant { config }: &Entrant, engine: &Engine) -> Result<(Series, Series)> {
        match self.targets {
            Targets::Classes(labels) => {
                config.check_class_weight(labels)?;
                held_out_classes(self.series, labels, |series, labels| {
                    config.fit_classifier(series, labels, engine)
                })
            }
            Targets::Values(values) => {
                check_values(self.series, values)?;
                held_out_values(self.series, values, |series, values| {
                    config.fit_sequences_on(series, values, engine)
                })
            }
        }
    }

    fn fit(&self, entrant: &Entrant, engine: &Engine) -> Result<Model> {
        entrant
            .config
            .fit_targets_on(self.series, self.targets, engine)
    }
}

fn check_values(series: &[Series], targets: &Series) -> Result<()> {
    resdag_core::Error::check_finite("the targets", targets.values())?;
    Ok(resdag_core::Error::check_size(
        "labels, one for each series",
        series.len(),
        targets.len(),
    )?)
}

impl Config {
    /// [`fit_labels_on`](Self::fit_labels_on) or [`fit_sequences_on`](Self::fit_sequences_on), as the
    /// targets ask.
    ///
    /// # Errors
    /// As those.
    pub fn fit_targets_on(
        &self,
        series: &[Series],
        targets: &Targets,
        engine: &Engine,
    ) -> Result<Model> {
        match targets {
            Targets::Classes(labels) => self.fit_labels_on(series, labels, engine),
            Targets::Values(values) => self.fit_sequences_on(series, values, engine),
        }
    }

    pub(super) fn tune_labelled(
        &self,
        series: &[Series],
        targets: &Targets,
        tuning: &Tuning,
        engine: &Engine,
        observer: &mut dyn SearchObserver,
    ) -> Result<Model> {
        tuning
            .space
            .iter()
            .try_for_each(|space| space.check_nodes(self))?;
        let data = LabelledData {
            given: self,
            series,
            targets,
        };
        select::tune_labelled(
            &data,
            self.seed.unwrap_or_default(),
            tuning,
            engine,
            observer,
        )
    }

    /// Fits a model that gives each series one of the classes in `labels`. [`Model::classify`] and
    /// [`Model::probabilities`] run it.
    ///
    /// Without a `cell`, the readout sees a [bank](resdag_core::bank) of filters and small
    /// reservoirs at many time scales. With one, it sees that cell as [`pooling`](Self::pooling)
    /// says. An automatic penalty is the one with the least leave-one-out error.
    ///
    /// ```
    /// use resdag::prelude::*;
    ///
    /// let wave = |rate: f64, rows| Series::from(Vec::from_iter((0..rows).map(|t| (rate * f64::from(t)).sin())));
    /// let series = [wave(0.3, 40), wave(0.9, 30), wave(0.35, 25), wave(1.0, 45)];
    /// let engine = BackendKind::default().engine()?;
    /// let model = Config::default().fit_classes_on(&series, &["slow", "fast", "slow", "fast"], &engine)?;
    /// assert_eq!(model.classify(&[wave(0.95, 35)])?, ["fast"]);
    /// # Ok::<(), resdag::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`fit_on`](Self::fit_on), or if there is not one label for each series, or only one
    /// class.
    pub fn fit_classes_on(
        &self,
        series: &[Series],
        labels: &[impl AsRef<str>],
        engine: &Engine,
    ) -> Result<Model> {
        self.fit_labels_on(series, &Labels::of_series(labels), engine)
    }

    /// As [`fit_classes_on`](Self::fit_classes_on), for labels of series or of rows. A classifier of
    /// rows is an open-loop model, which judges each row by those up to it.
    ///
    /// # Errors
    /// As [`fit_classes_on`](Self::fit_classes_on).
    pub fn fit_labels_on(
        &self,
        series: &[Series],
        labels: &Labels,
        engine: &Engine,
    ) -> Result<Model> {
        self.check_class_weight(labels)?;
        self.fit_classifier(series, labels, engine)
    }

    /// Scores a classifier with these options by cross-validation. The labels are cut into `folds`
    /// parts, and each is tested on a model that is fitted to the others.
    ///
    /// # Errors
    /// As [`fit_labels_on`](Self::fit_labels_on), or unless the folds are from 2 to the labels.
    pub fn evaluate_classes_on(
        &self,
        series: &[Series],
        labels: &Labels,
        folds: usize,
        engine: &Engine,
    ) -> Result<ClassEvaluation> {
        self.check_class_weight(labels)?;
        cross_validate(series, labels, folds, |series, labels| {
            self.fit_classifier(series, labels, engine)
        })
    }

    /// Fits a model that gives each series one row of `targets`, as
    /// [`fit_classes_on`](Self::fit_classes_on) does a class. [`Model::predict_sequences`] runs it.
    ///
    /// # Errors
    /// As [`fit_on`](Self::fit_on), or if there is not one finite row of targets for each series.
    pub fn fit_sequences_on(
        &self,
        series: &[Series],
        targets: &Series,
        engine: &Engine,
    ) -> Result<Model> {
        check_values(series, targets)?;
        self.fit_whole_sequences(series, SequenceTargets::Values(targets), engine)
    }

    fn check_class_weight(&self, labels: &Labels) -> Result<()> {
        let weight = self.class_weight.as_ref();
        weight.map_or(Ok(()), |weight| weight.check(labels.classes()))
    }

    fn fit_classifier(&self, series: &[Series], labels: &Labels, engine: &Engine) -> Result<Model> {
        labels.check_learnable(series)?;
        let weights = match &self.class_weight {
            Some(weight) => weight.of(labels),
            None => vec![1.0; labels.classes().len()],
        };
        if labels.are_of_rows() {
            return self.fit_row_classifier(series, labels, &weights, engine);
        }
        self.fit_whole_sequences(series, SequenceTargets::Classes(labels, &weights), engine)
    }

    fn fit_whole_sequences(
        &self,
        series: &[Series],
        targets: SequenceTargets<'_>,
        engine: &Engine,
    ) -> Result<Model> {
        let (output, names) = match targets {
            SequenceTargets::Values(values) => (SequenceOutput::Values, values.names()),
            SequenceTargets::Classes(labels, _) => {
                (SequenceOutput::Classes, labels.classes().to_vec())
            }
        };
        let goal = Goal::Sequences {
            output,
            targets: names,
        };
        let data = TrainingData {
            series,
            sequence_targets: Some(targets),
        };
        match self.request(goal, Outline::of(series)?)? {
            Request::Fixed(resolved) => Model::fit(*resolved, data, engine, Threads::Shared),
            Request::Search(constraints) => {
                select::choose_for_sequences(&constraints, series, targets, engine)
            }
        }
    }

    /// An open-loop model of further columns that mark each row's class.
    fn fit_row_classifier(
        &self,
        series: &[Series],
        labels: &Labels,
        weights: &[f64],
        engine: &Engine,
    ) -> Result<Model> {
        if let Some(option) = self
            .given()
            .find(|name| ["targets", "keep_accumulator"].contains(name))
        {
            return Err(Error::inapplicable(option, "to a classifier"));
        }
        let marked = select::with_class_marks(series, labels, |_| true, engine)?;
        let inputs = series[0].width();
        let of_marks = Self {
            targets: Some(
                (inputs + 1..=marked[0].width())
                    .map(Column::Number)
                    .collect(),
            ),
            class_weight: None,
            ..self.clone()
        };
        let mut model = of_marks.fit_on(&marked, engine)?;
        if self.washout.is_none() && model.report().washout > 0 {
            // Every row gets an answer, so the first ones must be learnt too.
            let selection = model.report().selection.clone();
            model = model.config().without_washout().fit_on(&marked, engine)?;
            model = selection.into_iter().fold(model, Model::with_selection);
        }
        let refit = |marked: &[Series]| model.config().fit_on(marked, engine);
        let calibration = select::calibrate_rows(series, labels, weights, refit, engine)?;

        let mut encoding = model.encoding().clone();
        encoding.columns.rename_targets(labels.classes());
        calibration.apply_to(&mut encoding);
        let config = Self {
            targets: None,
            class_weight: self.class_weight.clone(),
            ..model.config().clone()
        };
        Ok(model.with_encoding(encoding, config))
    }
}
