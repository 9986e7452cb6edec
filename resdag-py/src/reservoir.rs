use pyo3::prelude::*;
use resdag::{Config, Esp, EspOptions, Series};
use resdag_table::Training;

use crate::arrays::Output;
use crate::calls::{detached, interruptible, raised};
use crate::capacity::Limits;
use crate::frames::Table;
use crate::labels::in_table_order;
use crate::options::{Machine, Options, engine_like, machine_of, replacement_after_fork};
use crate::reading::{ModelReader, series_of, training};

#[pyclass(frozen, module = "resdag_rs._native")]
pub struct Reservoir {
    pub inner: resdag::Reservoir,
    /// The options that say how its tables are read.
    pub config: Config,
}

impl Reservoir {
    fn run<R: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&resdag::Reservoir) -> resdag::Result<R> + Send,
    ) -> PyResult<R> {
        match replacement_after_fork(self.inner.engine())? {
            Some(engine) => detached(py, || work(&self.inner.on(&engine)?)),
            None => detached(py, || work(&self.inner)),
        }
    }

    fn reader(&self) -> PyResult<ModelReader<'_>> {
        ModelReader::new(&self.config, self.inner.columns(), self.inner.engine())
    }
}

#[pymethods]
impl Reservoir {
    #[new]
    fn new(py: Python<'_>, series: Vec<Table>, options: Options) -> PyResult<Self> {
        let Training { config, data } = training(py, series, &options)?;
        interruptible(py, options.engine, move |engine| {
            let inner = config.reservoir_on(&data.series(), engine);
            inner.map(|inner| Self { inner, config })
        })
    }

    /// What pickling keeps: the cells, the options as TOML, and the machine.
    fn parts(&self, py: Python<'_>) -> PyResult<(Vec<u8>, String, Machine)> {
        let bytes = detached(py, || self.inner.to_bytes())?;
        Ok((
            bytes,
            self.config.to_toml().map_err(raised)?,
            machine_of(self.inner.engine())?,
        ))
    }

    #[staticmethod]
    fn from_parts(bytes: &[u8], options: &str, machine: Machine) -> PyResult<Self> {
        let engine = engine_like(machine)?;
        Ok(Self {
            inner: resdag::Reservoir::from_bytes(bytes, &engine).map_err(raised)?,
            config: Config::from_toml(options).map_err(raised)?,
        })
    }

    fn warnings(&self) -> Vec<String> {
        self.inner
            .warnings()
            .iter()
            .map(ToString::to_string)
            .collect()
    }

    /// The outputs' names, and the outputs for each table.
    fn states(
        &self,
        py: Python<'_>,
        series: Vec<Table>,
        initial_state: Option<Vec<f64>>,
    ) -> PyResult<(Vec<String>, Vec<Output>)> {
        let datasets = self.reader()?.inputs(py, "series", series)?;
        self.run(py, |reservoir| {
            let series = series_of(&datasets);
            let states = match &initial_state {
                Some(state) => {
                    (series.iter().map(|own| reservoir.states_from(own, state))).collect()
                }
                None => reservoir.states_many(&series),
            }?;
            let names = states.first().map(Series::names).unwrap_or_default();
            let mut states = states.into_iter();
            let each = datasets
                .iter()
                .map(|dataset| in_table_order(dataset, &mut states).map(Output));
            Ok((names, each.collect::<resdag::Result<_>>()?))
        })
    }

    fn esp(
        &self,
        py: Python<'_>,
        series: Vec<Table>,
        iterations: Option<usize>,
        transient: usize,
        window: Option<usize>,
        relative: bool,
    ) -> PyResult<(f64, Vec<Output>)> {
        let usual = EspOptions::default();
        let options = EspOptions {
            iterations: iterations.unwrap_or(usual.iterations),
            transient,
            window,
            relative,
            ..usual
        };
        let series = series_of(&self.reader()?.inputs(py, "series", series)?);
        let Esp { index, history } =
            self.run(py, |reservoir| reservoir.esp_many(&series, &options))?;
        let distances = history
            .into_iter()
            .map(|distances| Series::new(distances.data.into(), options.iterations).map(Output));
        Ok((index, distances.collect::<Result<_, _>>().map_err(raised)?))
    }

    fn spectral_radius(&self, py: Python<'_>) -> PyResult<Option<f64>> {
        self.run(py, |reservoir| reservoir.spectral_radius())
    }

    fn effective_spectral_radius(&self, py: Python<'_>, series: Table) -> PyResult<Option<f64>> {
        let series = self.reader()?.one_series(py, series)?;
        self.run(py, |reservoir| reservoir.effective_spectral_radius(&series))
    }

    fn conditional_exponents(
        &self,
        py: Python<'_>,
        series: Table,
        exponents: Option<usize>,
        dt: f64,
    ) -> PyResult<Vec<f64>> {
        let series = self.reader()?.one_series(py, series)?;
        let options = resdag::LyapunovOptions {
            exponents,
            dt,
            steps: usize::MAX,
        };
        self.run(py, |reservoir| {
            reservoir.conditional_exponents(&series, &options)
        })
    }

    fn jacobian(
        &self,
        py: Python<'_>,
        series: Table,
        initial_state: Option<Vec<f64>>,
    ) -> PyResult<Output> {
        let series = self.reader()?.one_series(py, series)?;
        self.run(py, |reservoir| {
            Output::of_matrix(&reservoir.jacobian(&series, initial_state.as_deref())?)
        })
    }

    fn feature_names(&self) -> PyResult<Vec<String>> {
        self.inner.feature_names().map_err(raised)
    }

    fn capacities<'py>(&self, py: Python<'py>, limits: Limits) -> PyResult<Bound<'py, PyAny>> {
        let engine = replacement_after_fork(self.inner.engine())?;
        let reservoir = self.inner.clone();
        let found = interruptible(
            py,
            engine.unwrap_or(reservoir.engine().clone()),
            move |engine| reservoir.on(engine)?.capacities(&limits.into()),
        )?;
        Ok(pythonize::pythonize(py, &found)?)
    }

    fn memory_capacity(&self, py: Python<'_>, longest_delay: Option<usize>) -> PyResult<f64> {
        self.run(py, |reservoir| reservoir.memory_capacity(longest_delay))
    }
}
