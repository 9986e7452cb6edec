//! The ways in: from options and data to a model, a reservoir or a backtest.

mod labelled;
mod trial_log;

use std::ops::ControlFlow;

use resdag_core::Engine;

pub use labelled::Targets;
pub use trial_log::TrialLog;

use crate::assess::{Backtest, Evaluation};
use crate::base::{BackendKind, Result, Series};
use crate::model::{Model, Reservoir};
use crate::options::{Config, Constraints, Esn, Goal, Network, Ngrc, Outline, Request, Trial};
use crate::select::{self, SearchObserver, Tuning};
use crate::train::Threads;

/// Chooses a model for `series` by its forecasts of held-out rows, and fits it. A [`Config`]
/// without a `cell` does the same with some options held fixed.
///
/// ```
/// let wave = resdag::Series::from((0..200).map(|t| (0.3 * f64::from(t)).sin()).collect::<Vec<_>>());
/// let forecast = resdag::fit(&wave)?.forecast(&wave, 1)?;
/// assert!((forecast.values()[0] - 60f64.sin()).abs() < 1e-6);
/// # Ok::<(), resdag::Error>(())
/// ```
///
/// # Errors
/// As [`Config::fit_on`].
pub fn fit(series: &Series) -> Result<Model> {
    Config::default().fit(series)
}

impl Config {
    /// Fits a model to one series, on the default backend.
    ///
    /// # Errors
    /// As [`fit_on`](Self::fit_on).
    pub fn fit(&self, series: &Series) -> Result<Model> {
        self.fit_on(
            std::slice::from_ref(series),
            &BackendKind::default().engine()?,
        )
    }

    /// Fits one model to separate series, which may differ in length. Each starts from the zero
    /// state.
    ///
    /// # Errors
    /// If an option is out of range or cannot apply; if a series lacks a column, is shorter than
    /// the washout or holds an infinity; or if the model would not fit in memory.
    pub fn fit_on(&self, series: &[Series], engine: &Engine) -> Result<Model> {
        let request = self.request(Goal::Rows, Outline::of(series)?)?;
        let series = &*Series::checked_by(series, engine.ranks())?;
        match request {
            Request::Fixed(resolved) => {
                Model::fit(*resolved, series.into(), engine, Threads::Shared)
            }
            Request::Search(constraints) => select::choose(&constraints, series, engine),
        }
    }

    /// The reservoir that fitting to `series` would build, without the fit. Without a `cell`, it is
    /// an ESN.
    ///
    /// # Errors
    /// As [`fit_on`](Self::fit_on); options of the readout cannot apply.
    pub fn reservoir_on(&self, series: &[Series], engine: &Engine) -> Result<Reservoir> {
        let resolved = self.resolve(&Goal::States, &Outline::of(series)?)?;
        Reservoir::new(&resolved.plan, series, engine)
    }

    /// Searches for a model, with the options that are set held fixed, and fits the best to all of
    /// `series`.
    ///
    /// `report` gets each finished batch of trials, that of automatic fitting first, and may stop
    /// the search; the best so far is then fitted. For a given number of trials, the model is the
    /// same on any number of threads.
    ///
    /// ```
    /// use std::ops::ControlFlow;
    ///
    /// use resdag::prelude::*;
    ///
    /// let data = [MackeyGlass::default().generate(300)?];
    /// let engine = BackendKind::default().engine()?;
    /// let tuning = resdag::Tuning { trials: Some(8), ..Default::default() };
    /// let model = Config::default().tune_on(&data, &tuning, &engine, |_| ControlFlow::Continue(()))?;
    /// # Ok::<(), resdag::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`fit_on`](Self::fit_on), or if no rows can be held out or no trial succeeds.
    pub fn tune_on(
        &self,
        series: &[Series],
        tuning: &Tuning,
        engine: &Engine,
        mut report: impl FnMut(&[Trial]) -> ControlFlow<()>,
    ) -> Result<Model> {
        self.tune_observed(series, None, tuning, engine, &mut report)
    }

    /// [`tune_on`](Self::tune_on) with an observer that can also log single trials, and give them
    /// back later.
    ///
    /// With `targets` the series are labelled, and the search needs a space. Each trial is then
    /// cross-validated in five folds. Its error is the NRMSE of the held-out estimates, which for
    /// classes are probabilities beside 1 for the true class and 0 for the others.
    ///
    /// # Errors
    /// As [`tune_on`](Self::tune_on), or if there are `targets` and no space.
    pub fn tune_observed(
        &self,
        series: &[Series],
        targets: Option<&Targets>,
        tuning: &Tuning,
        engine: &Engine,
        observer: &mut dyn SearchObserver,
    ) -> Result<Model> {
        if let Some(targets) = targets {
            return self.tune_labelled(series, targets, tuning, engine, observer);
        }
        self.check_searchable(tuning.space.as_ref())?;
        let constraints = Constraints::new(self, Goal::Rows, Outline::of(series)?)?;
        let series = Series::checked_by(series, engine.ranks())?;
        select::tune(&constraints, &series, tuning, engine, observer)
    }

    /// A backtest with no look-ahead: the scaler, the choice of model and the fit see only the rows
    /// before the first origin, and each forecast only those before its own. Drivers are taken as
    /// known.
    ///
    /// # Errors
    /// As [`fit_on`](Self::fit_on) and [`Model::evaluate`].
    pub fn evaluate_on(
        &self,
        series: &Series,
        backtest: &Backtest,
        engine: &Engine,
    ) -> Result<Evaluation> {
        self.evaluate_many_on(std::slice::from_ref(series), backtest, engine)
    }

    /// [`evaluate_on`](Self::evaluate_on) for several series, with one model for all.
    ///
    /// # Errors
    /// As [`fit_on`](Self::fit_on) and [`Model::evaluate_many`].
    pub fn evaluate_many_on(
        &self,
        series: &[Series],
        backtest: &Backtest,
        engine: &Engine,
    ) -> Result<Evaluation> {
        let training = backtest.training_series(series)?;
        let forecasts = self.targets.as_ref().is_none_or(Vec::is_empty);
        let config = Self {
            horizon: self.horizon.or(forecasts.then_some(backtest.horizon)),
            ..self.clone()
        };
        config
            .fit_on(&training, engine)?
            .evaluate_many(series, backtest)
    }
}

/// Gives each builder the methods that fit what it describes.
macro_rules! fitting_methods {
    ($($builder:ident),+) => {$(
        impl $builder {
            /// Fits a model to one series.
            ///
            /// # Errors
            /// As [`Config::fit_on`].
            pub fn fit(&self, series: &Series) -> Result<Model> {
                self.fit_many(std::slice::from_ref(series))
            }

            /// Fits one model to separate series, which may differ in length.
            ///
            /// # Errors
            /// As [`Config::fit_on`].
            pub fn fit_many(&self, series: &[Series]) -> Result<Model> {
                self.config().fit_on(series, &self.chosen_engine()?)
            }

            /// Fits an open-loop model, which estimates each row of `targets` from `inputs` up to
            /// that row.
            ///
            /// # Errors
            /// As [`Config::fit_on`], or if the two differ in length.
            pub fn fit_to(&self, inputs: &Series, targets: &Series) -> Result<Model> {
                let numbers = inputs.width() + 1..=inputs.width() + targets.width();
                self.clone().targets(numbers).fit(&inputs.beside(targets)?)
            }

            /// Fits a model that gives each series a class.
            ///
            /// # Errors
            /// As [`Config::fit_classes_on`].
            pub fn fit_classes(&self, series: &[Series], labels: &[impl AsRef<str>]) -> Result<Model> {
                self.config().fit_classes_on(series, labels, &self.chosen_engine()?)
            }

            /// Fits a model that gives each series one row of `targets`.
            ///
            /// # Errors
            /// As [`Config::fit_sequences_on`].
            pub fn fit_sequences(&self, series: &[Series], targets: &Series) -> Result<Model> {
                self.config().fit_sequences_on(series, targets, &self.chosen_engine()?)
            }

            /// The reservoir that fitting to `series` would build, without the fit.
            ///
            /// # Errors
            /// As [`Config::reservoir_on`].
            pub fn reservoir(&self, series: &Series) -> Result<Reservoir> {
                self.config().reservoir_on(std::slice::from_ref(series), &self.chosen_engine()?)
            }

            fn chosen_engine(&self) -> Result<Engine> {
                self.engine.clone().map_or_else(|| BackendKind::default().engine(), Ok)
            }
        }
    )+};
}

fitting_methods!(Esn, Ngrc, Network);
