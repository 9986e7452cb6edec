use pyo3::prelude::*;
use resdag::{Esp, EspOptions, Series};

use crate::arrays::{Output, Outputs, Table, all};
use crate::calls::{detached, interruptible, raised};
use crate::options::{Options, replacement_after_fork};

#[pyclass(frozen, module = "resdag_rs._native")]
pub struct Reservoir(pub resdag::Reservoir);

impl Reservoir {
    fn run<R: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&resdag::Reservoir) -> resdag::Result<R> + Send,
    ) -> PyResult<R> {
        match replacement_after_fork(self.0.engine())? {
            Some(engine) => detached(py, || work(&self.0.on(&engine)?)),
            None => detached(py, || work(&self.0)),
        }
    }
}

#[pymethods]
impl Reservoir {
    #[new]
    fn new(py: Python<'_>, series: Vec<Table>, options: Options) -> PyResult<Self> {
        interruptible(py, options.1, move |engine| {
            options.0.reservoir_on(&all(series), engine)
        })
        .map(Self)
    }

    fn warnings(&self) -> Vec<String> {
        self.0.warnings().iter().map(ToString::to_string).collect()
    }

    fn states(&self, py: Python<'_>, series: Vec<Table>) -> PyResult<Outputs> {
        self.run(py, |reservoir| reservoir.states_many(&all(series)))
            .map(Outputs)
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
        let Esp { index, history } =
            self.run(py, |reservoir| reservoir.esp_many(&all(series), &options))?;
        let distances = history
            .into_iter()
            .map(|distances| Series::new(distances.data.into(), options.iterations).map(Output));
        Ok((index, distances.collect::<Result<_, _>>().map_err(raised)?))
    }

    fn spectral_radius(&self, py: Python<'_>) -> PyResult<Option<f64>> {
        self.run(py, |reservoir| reservoir.spectral_radius())
    }

    fn effective_spectral_radius(&self, py: Python<'_>, series: Table) -> PyResult<Option<f64>> {
        self.run(py, |reservoir| {
            reservoir.effective_spectral_radius(&series.0)
        })
    }

    fn memory_capacity(&self, py: Python<'_>, longest_delay: usize) -> PyResult<f64> {
        self.run(py, |reservoir| reservoir.memory_capacity(longest_delay))
    }
}
