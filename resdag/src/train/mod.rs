//! Fits a [`Plan`] to data.
//!
//! Every graph goes through one pipeline: its weights are drawn, an automatic penalty is chosen on
//! held-out examples, and each readout is handed to its trainer. What differs is only where the
//! [`Examples`] come from: the steps of series, the patches of a field, or whole sequences.

mod baseline;
mod direct;
mod ensemble;
mod folds;
mod online;
mod patches;
mod penalty;
mod pipeline;
mod race;
mod ridge;
mod sequences;
mod series;
mod smoothing;
mod sparse;
mod steps;
mod stream;
mod update;

use resdag_core::readout::Solver;
use resdag_core::{Engine, Warning};

pub(crate) use online::rule_of;
pub use penalty::{Candidate, Validation};
pub(crate) use penalty::{PenaltyGrid, Score};
pub(crate) use sequences::score_sequences;
pub(crate) use series::score_series;
pub(crate) use stream::RowStream;
pub(crate) use update::update;

use crate::base::Result;
use crate::data::{Encoding, Task, TrainingData};
use crate::graph::Graph;
use crate::plan::{Body, GraphPlan, Plan, Precision};
use crate::score::Calibration;

/// How many threads the fit of one graph may use.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Threads {
    /// A fit uses as many threads as are free.
    Shared,
    /// One, so that no bit of the model depends on how many there are. An ensemble's members still
    /// run side by side.
    OneForEachGraph,
}

/// A graph whose readouts are fitted.
pub(crate) struct Fitted {
    pub graph: Graph,
    pub warnings: Vec<Warning>,
    /// The rows of history that the graph's state depends on.
    warm_up: usize,
    /// The facts of the fit. An ensemble's are those of its first member.
    pub facts: FitFacts,
    /// The facts of each member of an ensemble.
    pub members: Vec<FitFacts>,
    /// What makes probabilities of a classifier's scores, until the encoding takes it.
    calibration: Option<Calibration>,
}

/// How a graph was fitted. What concerns a readout describes the last one.
#[derive(Clone)]
pub(crate) struct FitFacts {
    pub series: usize,
    pub rows: usize,
    pub features: usize,
    pub washout: usize,
    pub ridge: f64,
    pub solver: Solver,
    pub has_supplied_weights: bool,
    pub validation: Option<Validation>,
}

/// What all the graphs of one model are fitted with.
#[derive(Clone, Copy)]
struct Context<'a> {
    data: TrainingData<'a>,
    encoding: &'a Encoding,
    precision: Precision,
    engine: &'a Engine,
}

impl Context<'_> {
    /// The plan's graph with its readouts at zero, and its warnings.
    fn draw(&self, plan: &GraphPlan) -> Result<(Graph, Vec<Warning>)> {
        Graph::draw(
            plan,
            self.precision,
            self.encoding,
            self.data.series,
            self.engine,
        )
    }
}

impl Threads {
    pub(crate) fn limit(self, engine: &Engine) -> Engine {
        match self {
            Self::Shared => engine.clone(),
            Self::OneForEachGraph => engine.clone().with_threads(1),
        }
    }
}

/// The encoding of the data, and the plan's graph fitted to it.
pub(crate) fn fit(
    plan: &Plan,
    data: TrainingData<'_>,
    engine: &Engine,
    threads: Threads,
) -> Result<(Encoding, Fitted)> {
    let mut encoding = Encoding::fit(&plan.data, data, engine.ranks())?;
    let context = Context {
        data,
        encoding: &encoding,
        precision: plan.precision,
        engine: &threads.limit(engine),
    };
    let mut fitted = match (&plan.body, data.sequence_targets) {
        (Body::Graph(graph), None) => series::fit(graph, context)?,
        (Body::Graph(graph), Some(targets)) => sequences::fit(graph, targets, context)?,
        (Body::Direct(direct, graph), _) => direct::fit(direct, graph.horizon, context)?,
        (Body::Field(field), _) => patches::fit(field, context)?,
        (Body::Ensemble(ensemble), _) => {
            ensemble::fit(ensemble, Context { engine, ..context }, threads)?
        }
    };
    if let Task::Forecast {
        pads_history: true, ..
    } = plan.data.task
    {
        encoding.padded_history = Some(fitted.warm_up + 1);
    }
    if let Some(calibration) = fitted.calibration.take() {
        calibration.apply_to(&mut encoding);
    }
    encoding.weight_column = None;
    fitted.graph = fitted.graph.running_on(engine);
    Ok((encoding, fitted))
}
