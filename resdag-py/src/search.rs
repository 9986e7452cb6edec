//! The longer search.

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use pyo3::prelude::*;
use resdag::{Engine, SearchClock, SearchObserver, Space, Targets, Trial, TrialLog, Tuning};
use resdag_table::{Notice, Training};

use crate::arrays::Numbers;
use crate::callables::metric;
use crate::calls::{finishable, raised};
use crate::classes::{GivenLabels, labels_of};
use crate::frames::Table;
use crate::model::Model;
use crate::options::{Options, parsed};
use crate::reading::{tell, training};

/// The keywords of `tune` that are about the search.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct SearchOptions<'py> {
    trials: Option<usize>,
    seconds: Option<f64>,
    space: Option<Bound<'py, PyAny>>,
    seeds: Option<usize>,
    /// A name, and the function.
    metric: Option<(String, Py<PyAny>)>,
    log: Option<PathBuf>,
    classes: Option<GivenLabels>,
    values: Option<Numbers>,
}

/// Stops the search in time, or when it is asked to.
struct Supervisor {
    clock: SearchClock,
    should_finish: Arc<AtomicBool>,
    has_improved: bool,
}

impl SearchObserver for Supervisor {
    fn batch_ended(&mut self, _: &[Trial]) -> ControlFlow<()> {
        if self.clock.batch_ended() < 1.0 && !self.should_finish.load(Ordering::Relaxed) {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        }
    }

    fn found_nothing_better(&mut self) {
        self.has_improved = false;
    }
}

fn space_of(options: &Bound<'_, PyAny>) -> PyResult<Space> {
    Space::from_toml(&parsed::<toml::Table>(options)?.to_string()).map_err(raised)
}

#[pyfunction]
pub fn tune(
    py: Python<'_>,
    series: Vec<Table>,
    options: Options,
    search: SearchOptions<'_>,
) -> PyResult<Model> {
    let mut tuning = Tuning {
        trials: search.trials,
        space: search.space.as_ref().map(space_of).transpose()?,
        seeds: search.seeds,
        metric: search.metric.map(metric),
        ..Tuning::default()
    };
    let training = training(py, series, &options)?;
    let targets = match (search.classes, search.values) {
        (Some(classes), _) => Some(Targets::Classes(labels_of(Some(classes), &training.data)?)),
        (_, Some(Numbers(values))) => Some(Targets::Values(values)),
        _ => training.targets(false).map_err(raised)?,
    };
    let Training { config, data } = training;
    let series = data.series();
    let open =
        |path: PathBuf| TrialLog::open(&path, &config, &series, targets.as_ref(), &tuning, false);
    let log = search
        .log
        .map(open)
        .transpose()
        .map_err(raised)?
        .unwrap_or_default();
    tuning.resume = log.batches().to_vec();

    let duration =
        |seconds: f64| Duration::try_from_secs_f64(seconds.max(0.0)).unwrap_or(Duration::MAX);
    let should_finish = Arc::new(AtomicBool::new(false));
    let supervisor = Supervisor {
        clock: SearchClock::start(search.seconds.map(duration), search.trials),
        should_finish: should_finish.clone(),
        has_improved: true,
    };
    let work = move |engine: &Engine| {
        let mut observers = (log, supervisor);
        let model =
            config.tune_observed(&series, targets.as_ref(), &tuning, engine, &mut observers);
        model.map(|model| (model, observers))
    };
    let (model, (log, supervisor)) = finishable(py, options.engine, Some(&should_finish), work)?;

    let mut warnings = Vec::from_iter(log.close().err().map(|error| error.to_string()));
    if should_finish.load(Ordering::Relaxed) {
        warnings.push("the search was interrupted; this is its best model so far".into());
    }
    if !supervisor.has_improved {
        warnings.push("the search found nothing better than the models that fit tries".into());
    }
    tell(
        py,
        &Vec::from_iter(warnings.into_iter().map(Notice::Warning)),
    )?;
    Ok(model.into())
}
