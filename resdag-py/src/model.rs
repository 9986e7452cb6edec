use std::borrow::Cow;
use std::path::PathBuf;

use pyo3::prelude::*;
use pythonize::pythonize;
use resdag::{Column, LyapunovOptions, Series, kaplan_yorke_dimension};
use resdag_table::Dataset;

use crate::arrays::Output;
use crate::callables::catching;
use crate::calls::{detached, interruptible, raised};
use crate::classes::{GivenLabels, labels_of};
use crate::fitting::BacktestOptions;
use crate::frames::Table;
use crate::options::{self, Machine, engine, engine_like, machine_of, parsed};
use crate::outputs::{Forecast, Prediction, Scored, denoised, row_probabilities};
use crate::pictures::{Pictured, pictured_backtest, pictured_classes};
use crate::reading::{ModelReader, series_of};
use crate::reservoir::Reservoir;
use crate::rows::{Stepper, Streamer};

#[pyclass(frozen, module = "resdag_rs._native")]
pub struct Model(pub resdag::Model);

impl From<resdag::Model> for Model {
    fn from(model: resdag::Model) -> Self {
        Self(model)
    }
}

impl Model {
    fn usable(&self) -> PyResult<Cow<'_, resdag::Model>> {
        Ok(match options::replacement_after_fork(self.0.engine())? {
            Some(engine) => Cow::Owned(catching(|| self.0.on(&engine))?.map_err(raised)?),
            None => Cow::Borrowed(&self.0),
        })
    }

    pub fn reader(&self) -> PyResult<ModelReader<'_>> {
        ModelReader::new(self.0.config(), self.0.columns(), self.0.engine())
    }

    pub fn run<R: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&resdag::Model) -> resdag::Result<R> + Send,
    ) -> PyResult<R> {
        let model = self.usable()?;
        detached(py, || work(&model))
    }
}

#[pymethods]
impl Model {
    #[staticmethod]
    fn load(
        py: Python<'_>,
        path: PathBuf,
        backend: Option<&str>,
        threads: Option<usize>,
    ) -> PyResult<Self> {
        let engine = engine(backend, threads)?;
        detached(py, || resdag::Model::load_on(path, &engine)).map(Self)
    }

    #[staticmethod]
    fn from_bytes(bytes: &[u8], machine: Option<Machine>) -> PyResult<Self> {
        let engine = machine.map_or_else(|| engine(None, None), engine_like)?;
        resdag::Model::from_bytes(bytes, &engine)
            .map(Self)
            .map_err(raised)
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        detached(py, || self.0.save(path))
    }

    fn to_bytes(&self, py: Python<'_>) -> PyResult<Vec<u8>> {
        detached(py, || self.0.to_bytes())
    }

    fn machine(&self) -> PyResult<Machine> {
        machine_of(self.0.engine())
    }

    /// The options, with columns by their names, since Python takes no numbers for those.
    fn config<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let mut config = self.0.config().clone();
        let (feedback, drivers, targets) = self.columns();
        let roles = [
            (&mut config.columns, feedback),
            (&mut config.drivers, drivers),
            (&mut config.targets, targets),
        ];
        for (option, names) in roles {
            if let Some(columns) = option {
                *columns = names.into_iter().map(Column::Name).collect();
            }
        }
        Ok(pythonize(py, &config)?)
    }

    fn report<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        Ok(pythonize(py, self.0.report())?)
    }

    fn summary(&self) -> String {
        self.0.config().summary()
    }

    fn member_summaries(&self) -> Vec<String> {
        let members = self.0.config().members.iter().flatten();
        members.map(resdag::Config::summary).collect()
    }

    fn loading_warnings(&self) -> Vec<String> {
        let warnings = self.0.warnings().iter();
        warnings
            .filter(|warning| warning.arises_on_loading())
            .map(ToString::to_string)
            .collect()
    }

    fn warnings(&self) -> Vec<String> {
        self.0.warnings().iter().map(ToString::to_string).collect()
    }

    fn seasons(&self) -> Option<Vec<usize>> {
        Some(self.0.mixture()?.seasons)
    }

    fn shares(&self) -> Vec<(String, f64)> {
        let shares = self.0.mixture().into_iter().flat_map(|own| own.shares);
        (shares.map(|(member, share)| (member.to_string(), share))).collect()
    }

    fn columns(&self) -> (Vec<String>, Vec<String>, Vec<String>) {
        (
            self.0.columns().feedback(),
            self.0.columns().drivers(),
            self.0.columns().targets(),
        )
    }

    fn diagram(&self, language: Bound<'_, PyAny>) -> PyResult<String> {
        Ok(self.0.diagram(parsed(&language)?))
    }

    fn export(&self, py: Python<'_>) -> PyResult<Vec<(String, Vec<usize>, Output)>> {
        let arrays = self.run(py, resdag::Model::export)?;
        Ok(arrays
            .into_iter()
            .map(|array| (array.name, array.shape, Output(Series::from(array.values))))
            .collect())
    }

    fn output_names(&self) -> Vec<String> {
        self.0.columns().outputs()
    }

    fn forecast(
        &self,
        py: Python<'_>,
        histories: Vec<Table>,
        horizon: usize,
        futures: Option<Vec<Table>>,
        level: Option<f64>,
    ) -> PyResult<Vec<Forecast>> {
        Forecast::each(py, self, histories, horizon, futures, level)
    }

    fn trajectory(
        &self,
        py: Python<'_>,
        history: Table,
        horizon: usize,
        future: Option<Table>,
        initial_state: Option<Vec<f64>>,
    ) -> PyResult<(Forecast, Output)> {
        Forecast::with_states(py, self, history, horizon, future, initial_state.as_deref())
    }

    fn jacobian(
        &self,
        py: Python<'_>,
        history: Table,
        initial_state: Option<Vec<f64>>,
    ) -> PyResult<Output> {
        let history = self.reader()?.one_series(py, history)?;
        self.run(py, |model| {
            Output::of_matrix(&model.jacobian(&history, initial_state.as_deref())?)
        })
    }

    fn predict(
        &self,
        py: Python<'_>,
        series: Vec<Table>,
        histories: Option<Vec<Table>>,
    ) -> PyResult<Vec<Prediction>> {
        Prediction::each(py, self, series, histories)
    }

    fn denoise(&self, py: Python<'_>, series: Vec<Table>) -> PyResult<Vec<Output>> {
        denoised(py, self, series)
    }

    fn noise(&self) -> Option<Vec<f64>> {
        self.0.noise()
    }

    fn scored(
        &self,
        py: Python<'_>,
        series: Vec<Table>,
        histories: Option<Vec<Table>>,
    ) -> PyResult<Vec<Scored>> {
        Scored::each(py, self, series, histories)
    }

    fn predict_sequences(&self, py: Python<'_>, series: Vec<Table>) -> PyResult<Output> {
        let series = series_of(&self.reader()?.inputs(py, "series", series)?);
        self.run(py, |model| model.predict_sequences(&series))
            .map(Output)
    }

    fn classify(&self, py: Python<'_>, series: Vec<Table>) -> PyResult<Vec<String>> {
        let series = series_of(&self.reader()?.inputs(py, "series", series)?);
        self.run(py, |model| model.classify(&series))
    }

    fn equations(&self, py: Python<'_>) -> PyResult<Vec<String>> {
        detached(py, || self.0.equations())
    }

    fn classifies_rows(&self) -> bool {
        self.0.classifies_rows()
    }

    fn probabilities(&self, py: Python<'_>, series: Vec<Table>) -> PyResult<Output> {
        let series = series_of(&self.reader()?.inputs(py, "series", series)?);
        self.run(py, |model| model.probabilities(&series))
            .map(Output)
    }

    fn row_probabilities(&self, py: Python<'_>, series: Vec<Table>) -> PyResult<Vec<Output>> {
        row_probabilities(py, self, series)
    }

    fn evaluate_classes<'py>(
        &self,
        py: Python<'py>,
        series: Vec<Table>,
        labels: Option<GivenLabels>,
    ) -> PyResult<Pictured<'py>> {
        let mut all = Dataset::default();
        for dataset in self.reader()?.inputs(py, "series", series)? {
            all.members.extend(dataset.members);
        }
        let labels = labels_of(labels, &all)?;
        let evaluation = self.run(py, |model| model.evaluate_classes(&all.series(), &labels))?;
        pictured_classes(py, &evaluation)
    }

    fn update(&self, py: Python<'_>, series: Vec<Table>) -> PyResult<Self> {
        let series = series_of(&self.reader()?.with_targets(py, series)?);
        let model = self.usable()?.into_owned();
        interruptible(py, model.engine().clone(), move |engine| {
            model.on(engine)?.update(&series)
        })
        .map(Self)
    }

    fn evaluate<'py>(
        &self,
        py: Python<'py>,
        series: Vec<Table>,
        backtest: BacktestOptions,
    ) -> PyResult<Pictured<'py>> {
        let series = series_of(&self.reader()?.with_targets(py, series)?);
        let evaluation = self.run(py, |model| model.evaluate_many(&series, &backtest.into()))?;
        pictured_backtest(py, &evaluation)
    }

    fn lyapunov(
        &self,
        py: Python<'_>,
        history: Table,
        exponents: Option<usize>,
        steps: Option<usize>,
        dt: Option<f64>,
    ) -> PyResult<(Vec<f64>, Option<f64>)> {
        let usual = LyapunovOptions::default();
        let options = LyapunovOptions {
            exponents,
            steps: steps.unwrap_or(usual.steps),
            dt: dt.unwrap_or(usual.dt),
        };
        let history = self.reader()?.one_series(py, history)?;
        let spectrum = self.run(py, |model| model.lyapunov_spectrum(&history, &options))?;
        let dimension = kaplan_yorke_dimension(&spectrum);
        Ok((spectrum, dimension))
    }

    fn reservoir(&self) -> PyResult<Reservoir> {
        Ok(Reservoir {
            inner: self.usable()?.reservoir().clone(),
            config: self.0.config().clone(),
        })
    }

    fn stepper(&self) -> PyResult<Stepper> {
        Stepper::of(Self(self.0.clone()))
    }

    fn streamer(&self, learning: Option<Bound<'_, PyAny>>) -> PyResult<Streamer> {
        let inner = match learning {
            Some(parameters) => self
                .usable()?
                .learner(&parsed(&parameters)?)
                .map_err(raised)?,
            None => self.0.streamer(),
        };
        Streamer::of(inner, self)
    }
}
