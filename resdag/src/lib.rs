//! Reservoir computing: give it a time series and get a forecast.
//!
//! ```
//! use resdag::prelude::*;
//!
//! let data = Lorenz::default().generate(3_500)?;
//! let (train, test) = data.split_at(3_000);
//! let model = Esn::new(200).spectral_radius(0.9).seed(42).fit(&train)?;
//! let forecast = model.forecast(&train, test.len())?;
//! assert!(valid_steps(&forecast, &test, 0.3)? > 100);
//! # Ok::<(), resdag::Error>(())
//! ```
//!
//! [`fit`] chooses a model. [`Esn`] and [`Ngrc`] describe one, as does a [`Config`] read from TOML. Fitting one to a [`Series`] gives a
//! [`Model`], which forecasts, predicts, steps in real time, and saves itself. A [`Reservoir`] gives the states and
//! the ESP index without a fit. The cells, solvers and backend traits underneath are in [`core`].
//!
//! The `faer` feature (default) and the `blas` feature each add a backend; see [`BackendKind`].

mod assessment;
mod backend;
mod bounds;
mod cluster;
mod columns;
mod config;
pub mod datasets;
mod diagnostics;
mod encoding;
mod error;
mod extension;
mod field;
mod fit;
mod graph;
#[cfg(feature = "mpi")]
mod message_passing;
pub mod metrics;
mod model;
mod output_file;
mod reservoir;
mod runge_kutta;
mod scaler;
mod series;

pub use assessment::{Backtest, Errors, Evaluation, Interval};
pub use backend::{BackendKind, stop_idle_blas_threads};
pub use cluster::Cluster;
pub use columns::{Column, Columns};
pub use config::{
    Combine, Config, EnsembleFeedback, Esn, Learn, Learning, Network, Ngrc, Node, Pooling,
    Precision, ReadoutInput, Ridge,
};
pub use diagnostics::{LyapunovOptions, kaplan_yorke_dimension};
pub use error::{Error, Result};
pub use extension::{Code, RowFn, TopologyFn};
pub use field::{Boundary, Readouts};
pub use fit::{Candidate, FitReport, Selection, Space, Trial, Tuning, Validation};
pub use graph::{Diagram, Transform};
pub use model::{DenseArray, FORMAT_VERSION, Model, Stepper, Streamer};
pub use output_file::OutputFile;
pub use resdag_core as core;
pub use resdag_core::cell::{
    Activation, CellKind, EsnWeights, InputWeights, LeakRate, relaxation_time,
};
pub use resdag_core::esp::{Esp, EspOptions};
pub use resdag_core::{
    Engine, Monitor, Parameters, Setting, SimdLevel, Stepping, TopologyKind, Warning, Weights,
    nalgebra,
};
pub use reservoir::Reservoir;
pub use scaler::ScalerKind;
pub use series::Series;

/// Chooses a model for `series` by its forecasts of held-out rows, and fits it. A [`Config`] without a `cell` does the
/// same with some options held fixed.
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

/// What most programs need.
pub mod prelude {
    pub use crate::datasets::{Lorenz, MackeyGlass, Rossler};
    pub use crate::metrics::{nrmse, valid_steps, valid_time};
    pub use crate::{
        Activation, BackendKind, Backtest, CellKind, Config, Esn, EspOptions, InputWeights, Learn,
        Learning, Model, Network, Ngrc, Node, Pooling, Precision, ReadoutInput, Ridge, ScalerKind,
        Series, TopologyKind, Transform,
    };
}
