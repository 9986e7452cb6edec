//! The workloads on which resdag and its peers are compared.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use resdag::prelude::*;
use resdag::{CellKind, Engine};
use serde::{Deserialize, Serialize};

use crate::measure::{best_of, peak_megabytes};

/// What a workload times.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase", tag = "kind")]
pub enum Task {
    /// Drawing, scaling and fitting a model; then a forecast, with the washout replayed first.
    Forecast {
        /// The forecast's length.
        horizon: usize,
    },
    /// Drawing a model and fitting it by recursive least squares.
    Online {
        /// The forgetting factor.
        forgetting: f64,
    },
    /// The ESP index of a reservoir that is already built.
    Esp {
        /// The restarts.
        iterations: usize,
    },
    /// The states of several series, on a reservoir that is already built.
    Batch {
        /// The number of series, which share the rows equally.
        series: usize,
    },
}

/// What resdag is left to choose. The peers cannot choose, and make one fit as it is described.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Chooses {
    /// Every option is given.
    Nothing,
    /// The ridge penalty.
    Penalty,
    /// The whole model, since no option is given.
    Model,
}

/// A model and a task on the standardised Lorenz series.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Workload {
    /// The workload's name.
    pub name: &'static str,
    /// 0 selects an NG-RC with two taps and degree 2.
    pub units: usize,
    /// 1 is dense; less is Erdős–Rényi.
    pub density: f64,
    /// The steps taken.
    pub rows: usize,
    /// What is timed.
    pub task: Task,
    /// The spectral radius.
    pub radius: f64,
    /// The leak rate.
    pub leak: f64,
    /// The ridge penalty.
    pub ridge: f64,
    /// The rows not fitted, and those replayed before a forecast.
    pub washout: usize,
    /// The rows after the training data, on which the start of the forecast is scored.
    pub scored_rows: usize,
    /// What resdag is left to choose.
    pub chooses: Chooses,
}

const fn workload(
    name: &'static str,
    units: usize,
    density: f64,
    rows: usize,
    task: Task,
) -> Workload {
    Workload {
        name,
        units,
        density,
        rows,
        task,
        radius: 0.9,
        leak: 0.3,
        ridge: 1e-6,
        washout: 200,
        scored_rows: 20,
        chooses: Chooses::Nothing,
    }
}

/// The standard workloads.
pub const WORKLOADS: [Workload; 12] = [
    workload("small", 100, 1.0, 5_000, Task::Forecast { horizon: 10_000 }),
    workload("dense", 500, 1.0, 5_000, Task::Forecast { horizon: 10_000 }),
    workload(
        "medium",
        1_000,
        0.1,
        5_000,
        Task::Forecast { horizon: 10_000 },
    ),
    workload(
        "long",
        1_000,
        0.1,
        50_000,
        Task::Forecast { horizon: 1_000 },
    ),
    workload("wide", 2_000, 0.1, 5_000, Task::Forecast { horizon: 1_000 }),
    workload(
        "large",
        5_000,
        0.002,
        20_000,
        Task::Forecast { horizon: 1_000 },
    ),
    // At the others' penalty this model overflows within 700 steps in every library, and the rest
    // would time NaN.
    Workload {
        ridge: 1e-4,
        ..workload("ngrc", 0, 0.0, 100_000, Task::Forecast { horizon: 10_000 })
    },
    Workload {
        chooses: Chooses::Penalty,
        ..workload(
            "penalty",
            1_000,
            0.1,
            5_000,
            Task::Forecast { horizon: 1_000 },
        )
    },
    Workload {
        chooses: Chooses::Model,
        ..workload(
            "default",
            1_000,
            0.1,
            5_000,
            Task::Forecast { horizon: 1_000 },
        )
    },
    workload("rls", 500, 0.02, 20_000, Task::Online { forgetting: 0.999 }),
    workload("esp", 500, 1.0, 2_000, Task::Esp { iterations: 10 }),
    workload("batch", 500, 1.0, 64_000, Task::Batch { series: 64 }),
];

/// What one library did on one workload.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Measurement {
    /// The seconds of each timed phase.
    pub seconds: BTreeMap<String, f64>,
    /// The root-mean-square error of the forecast on the scored rows, in standard deviations.
    pub error: Option<f64>,
    /// The process's peak memory after its first run, in MB.
    pub peak_megabytes: Option<f64>,
    /// How much that run added to it.
    pub added_megabytes: Option<f64>,
}

impl Workload {
    /// The standard workload of this name.
    ///
    /// # Errors
    /// If there is none.
    pub fn named(name: &str) -> Result<Self> {
        let names = || WORKLOADS.map(|workload| workload.name).join(", ");
        let found = WORKLOADS.into_iter().find(|workload| workload.name == name);
        found.with_context(|| format!("there is no workload {name:?}; choose from {}", names()))
    }

    /// `rows + 1 + scored_rows` rows of the Lorenz system, each column with mean 0 and deviation 1.
    ///
    /// # Errors
    /// If they do not fit in memory.
    pub fn data(&self) -> Result<Series> {
        let raw = Lorenz::default().generate(self.rows + 1 + self.scored_rows)?;
        let mut values = raw.view().into_owned();
        for mut coordinate in values.row_iter_mut() {
            let mean = coordinate.mean();
            let deviation = coordinate.variance().sqrt();
            coordinate.apply(|value| *value = (*value - mean) / deviation);
        }
        Ok(Series::new(values.data.into(), raw.width())?)
    }

    /// The reservoir that the peers build too. The data needs no scaler.
    pub fn reservoir_config(&self) -> Config {
        let shared = Config {
            scaler: Some(ScalerKind::None),
            ..Config::default()
        };
        if self.units == 0 {
            return Config {
                cell: Some(CellKind::Ngrc),
                ..shared
            };
        }
        Config {
            cell: Some(CellKind::Esn),
            units: Some(self.units),
            density: (self.density < 1.0).then_some(self.density),
            spectral_radius: Some(self.radius),
            leak_rate: Some(self.leak.into()),
            seed: Some(1),
            ..shared
        }
    }

    /// The workload's reservoir with the peers' readout.
    pub fn config(&self) -> Config {
        let ridge = match self.chooses {
            Chooses::Nothing => Some(self.ridge.into()),
            Chooses::Penalty => None,
            Chooses::Model => return Config::default(),
        };
        let readout_input = (self.units > 0).then_some(ReadoutInput::State);
        Config {
            ridge,
            washout: Some(self.washout),
            readout_input,
            ..self.reservoir_config()
        }
    }

    /// Times resdag through its public library interface.
    ///
    /// # Errors
    /// If a fit or a forecast fails.
    pub fn measure(&self, engine: &Engine) -> Result<Measurement> {
        let (train, truth) = self.data()?.split_at(self.rows + 1);
        let reservoir = || {
            self.reservoir_config()
                .reservoir_on(std::slice::from_ref(&train), engine)
        };
        let mut measurement = Measurement::default();
        match self.task {
            Task::Forecast { horizon } => {
                let config = self.config();
                let model = measurement.time("train", || {
                    Ok(config.fit_on(std::slice::from_ref(&train), engine)?)
                })?;
                let history = train.slice(train.len() - self.washout..);
                let forecast =
                    measurement.time("forecast", || Ok(model.forecast(&history, horizon)?))?;
                let misses = forecast.slice(..truth.len()).view() - truth.view();
                measurement.error = Some((misses.norm_squared() / misses.len() as f64).sqrt());
            }
            Task::Online { forgetting } => {
                let parameters = resdag::Parameters::default().with("forgetting", forgetting);
                let config = Config {
                    ridge: None,
                    learning: Some(Learning::Rls),
                    parameters,
                    ..self.config()
                };
                measurement.time("learn", || {
                    Ok(config.fit_on(std::slice::from_ref(&train), engine)?)
                })?;
            }
            Task::Esp { iterations } => {
                let reservoir = reservoir()?;
                let inputs = train.slice(..self.rows);
                measurement.time("esp", || {
                    Ok(reservoir.esp(
                        &inputs,
                        &EspOptions {
                            iterations,
                            ..Default::default()
                        },
                    )?)
                })?;
            }
            Task::Batch { series } => {
                let reservoir = reservoir()?;
                let length = self.rows / series;
                let batch: Vec<Series> = (0..series)
                    .map(|index| train.slice(index * length..(index + 1) * length))
                    .collect();
                measurement.time("states", || Ok(reservoir.states_many(&batch)?))?;
            }
        }
        Ok(measurement)
    }
}

impl Measurement {
    /// Runs a phase once untimed, noting the memory if it is the first, and then times it.
    fn time<R>(&mut self, phase: &str, mut job: impl FnMut() -> Result<R>) -> Result<R> {
        let before = peak_megabytes();
        job()?;
        if self.seconds.is_empty() {
            self.peak_megabytes = peak_megabytes();
            self.added_megabytes = self
                .peak_megabytes
                .zip(before)
                .map(|(after, before)| after - before);
        }
        let (seconds, result) = best_of(job)?;
        self.seconds.insert(phase.into(), seconds);
        Ok(result)
    }
}
