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
//! [`fit`] chooses a model. [`Esn`] and [`Ngrc`] describe one, as does a [`Config`] read from TOML.
//! Fitting one to a [`Series`] gives a [`Model`], which forecasts, predicts, steps in real time,
//! and saves itself. A [`Reservoir`] gives the states and the ESP index without a fit. The cells,
//! solvers and backend traits underneath are in [`core`].
//!
//! The `faer` feature (default) and the `blas` feature each add a backend; see [`BackendKind`].

// The modules are layers. Each imports only those above it in this list, and a test holds them to
// that.

// Series, errors and backends.
mod base;
// The ranks of an MPI job.
mod cluster;
// Standard series.
pub mod datasets;
// Columns, scaling and rows.
mod data;
// A model before it is fitted, as plain data.
mod plan;
// Forecasts of all lead times at once.
mod direct;
// Tells a path from the noise of its measurements.
mod noise;
// Nodes as cells, and the executor.
mod graph;
// The open and the closed loop.
mod run;
// Metrics and hold-outs.
mod score;
// The one training pipeline.
mod train;
// The user's options, and the resolver that makes a plan of them.
mod options;
// A fitted model.
mod model;
// The contest and the search.
mod select;
// Backtests, intervals and diagnostics.
mod assess;
// The model file.
mod file;
// A model as C source.
mod c_source;
// The functions that fit what options describe.
mod api;

pub use api::{Targets, TrialLog, fit};
pub use assess::{
    Accuracy, Attempt, Backtest, Capacities, CapacityOptions, ClassEvaluation, ClassRecord,
    Climate, Confusion, Errors, Evaluation, Interval, LyapunovOptions, Scorecard,
    kaplan_yorke_dimension, state_rank,
};
pub use base::{
    BackendKind, BatchFn, Code, Error, OutputFile, Result, RowFn, Series, TopologyFn,
    stop_idle_blas_threads,
};
pub use cluster::Cluster;
pub use data::{ClassWeight, Column, Columns, Labels, ScalerKind};
pub use direct::Member;
pub use file::FORMAT_VERSION;
pub use graph::Diagram;
pub use model::{
    DenseArray, FitReport, Mixture, Model, Remark, Reservoir, Selection, Stepper, Streamer,
    Trajectory,
};
pub use options::{
    BaselineKind, Config, DateOrder, Decimal, Esn, Learning, MissingValues, Network, Ngrc, Node,
    OptionGroup, OptionInfo, Pooling, ReadoutInput, Space, Trial, ValueKind,
};
pub use plan::{Boundary, Combine, EnsembleFeedback, Learn, Precision, Readouts, Ridge, Transform};
pub use resdag_core as core;
pub use resdag_core::cell::{
    Activation, CellKind, EsnWeights, InputWeights, LeakRate, PartialWeights, relaxation_time,
};
pub use resdag_core::esp::{Esp, EspOptions};
pub use resdag_core::{
    Array, Arrays, Engine, Monitor, Parameters, Setting, SimdLevel, Stepping, TopologyKind,
    Warning, Weights, nalgebra,
};
pub use score::{Metric, metrics};
pub use select::{SearchClock, SearchObserver, Tuning};
pub use train::{Candidate, Validation};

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
