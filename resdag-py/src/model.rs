use std::borrow::Cow;
use std::path::PathBuf;

use pyo3::prelude::*;
use pythonize::pythonize;
use resdag::{Interval, LyapunovOptions, Series, kaplan_yorke_dimension};

use crate::arrays::{Output, Outputs, Table, all};
use crate::calls::{detached, interruptible, raised};
use crate::fitting::BacktestOptions;
use crate::options::{self, engine, parsed};
use crate::reservoir::Reservoir;
use crate::rows::{Stepper, Streamer};

#[pyclass(frozen, module = "resdag_rs._native")]
pub struct Model(resdag::Model);

impl From<resdag::Model> for Model {
    fn from(model: resdag::Model) -> Self {
        Self(model)
    }
}

impl Model {
    fn usable(&self) -> PyResult<Cow<'_, resdag::Model>> {
        Ok(match options::replacement_after_fork(self.0.engine())? {
            Some(engine) => Cow::Owned(self.0.on(&engine).map_err(raised)?),
            None => Cow::Borrowed(&self.0),
        })
    }

    fn run<R: Send>(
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
    fn from_bytes(bytes: &[u8]) -> PyResult<Self> {
        resdag::Model::from_bytes(bytes, &engine(None, None)?)
            .map(Self)
            .map_err(raised)
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        detached(py, || self.0.save(path))
    }

    fn to_bytes(&self, py: Python<'_>) -> PyResult<Vec<u8>> {
        detached(py, || self.0.to_bytes())
    }

    fn config<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        Ok(pythonize(py, self.0.config())?)
    }

    fn report<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        Ok(pythonize(py, self.0.report())?)
    }

    fn summary(&self) -> String {
        self.0.config().summary()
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

    fn forecast(
        &self,
        py: Python<'_>,
        history: Table,
        horizon: usize,
        future: Option<Table>,
    ) -> PyResult<Output> {
        let forecast = self.run(py, |model| match future {
            Some(future) => model.forecast_with_drivers(&history.0, &future.0, horizon),
            None => model.forecast(&history.0, horizon),
        });
        forecast.map(Output)
    }

    fn forecast_many(
        &self,
        py: Python<'_>,
        histories: Vec<Table>,
        horizon: usize,
    ) -> PyResult<Outputs> {
        self.run(py, |model| model.forecast_many(&all(histories), horizon))
            .map(Outputs)
    }

    fn interval(
        &self,
        py: Python<'_>,
        history: Table,
        forecast: Table,
        level: f64,
    ) -> PyResult<(Output, Output)> {
        let Interval { lower, upper } =
            self.run(py, |model| model.interval(&history.0, &forecast.0, level))?;
        Ok((Output(lower), Output(upper)))
    }

    fn predict(&self, py: Python<'_>, series: Vec<Table>) -> PyResult<Outputs> {
        self.run(py, |model| model.predict_many(&all(series)))
            .map(Outputs)
    }

    fn predict_sequences(&self, py: Python<'_>, series: Vec<Table>) -> PyResult<Output> {
        self.run(py, |model| model.predict_sequences(&all(series)))
            .map(Output)
    }

    fn classify(&self, py: Python<'_>, series: Vec<Table>) -> PyResult<Vec<String>> {
        self.run(py, |model| model.classify(&all(series)))
    }

    fn update(&self, py: Python<'_>, series: Vec<Table>) -> PyResult<Self> {
        let model = self.usable()?.into_owned();
        interruptible(py, model.engine().clone(), move |engine| {
            model.on(engine)?.update(&all(series))
        })
        .map(Self)
    }

    fn evaluate<'py>(
        &self,
        py: Python<'py>,
        series: Table,
        backtest: BacktestOptions,
    ) -> PyResult<Bound<'py, PyAny>> {
        Ok(pythonize(
            py,
            &self.run(py, |model| model.evaluate(&series.0, &backtest.into()))?,
        )?)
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
        let spectrum = self.run(py, |model| model.lyapunov_spectrum(&history.0, &options))?;
        let dimension = kaplan_yorke_dimension(&spectrum);
        Ok((spectrum, dimension))
    }

    fn reservoir(&self) -> PyResult<Reservoir> {
        Ok(Reservoir(self.usable()?.reservoir().clone()))
    }

    fn stepper(&self) -> Stepper {
        Stepper(self.0.stepper())
    }

    fn streamer(&self, learning: Option<Bound<'_, PyAny>>) -> PyResult<Streamer> {
        let Some(parameters) = learning else {
            return Ok(Streamer(self.0.streamer()));
        };
        self.usable()?
            .learner(&parsed(&parameters)?)
            .map(Streamer)
            .map_err(raised)
    }
}
