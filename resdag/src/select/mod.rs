//! Automatic fitting: try models on held-out rows, keep the best or an ensemble of the best, and
//! fit that to everything.

mod challenge;
mod choice;
mod contest;
mod families;
mod long_run;
mod observer;
mod outcome;
mod row_classes;
mod screen;
mod search;
mod sequences;
mod suggest;
mod tune;
mod tune_labelled;

use resdag_core::Engine;

use contest::Contest;
pub use observer::{SearchClock, SearchObserver};
pub(crate) use row_classes::{calibrate_rows, with_class_marks};
pub use search::Tuning;
pub(crate) use sequences::choose_for_sequences;
pub(crate) use tune::tune;
pub(crate) use tune_labelled::{Labelled, tune_labelled};

use crate::base::{Result, Series};
use crate::model::Model;
use crate::options::{Constraints, Outline};
use crate::train::Threads;

/// Chooses a model for rows in time, and fits it.
pub(crate) fn choose(
    constraints: &Constraints,
    series: &[Series],
    engine: &Engine,
) -> Result<Model> {
    let fit =
        |resolved, series: &[Series]| Model::fit(resolved, series.into(), engine, Threads::Shared);
    let Some(direct) = constraints.direct()? else {
        return match held_contest(constraints, series, engine)? {
            Some(contest) => contest.finish(series, Vec::new(), Threads::Shared),
            None => fit(constraints.unvalidated_model()?, series),
        };
    };
    let columns = &constraints.data.columns;
    let series = &*screen::with_values(series, columns);
    let long_series = &*screen::without_stubs(series);
    if screen::may_suit_a_reservoir(long_series, columns)? {
        let constraints = constraints.on(Outline::of(long_series)?)?;
        if let Some(contest) = held_contest(&constraints, long_series, engine)? {
            return contest.finish(long_series, Vec::new(), Threads::Shared);
        }
    }
    fit(direct, series)
}

/// The contest after all its rounds. `None` if the series are too short for one.
fn held_contest<'a>(
    constraints: &'a Constraints,
    series: &'a [Series],
    engine: &'a Engine,
) -> Result<Option<Contest<'a>>> {
    let mut contest = Contest::new(constraints, series, None, engine)?;
    contest.iter_mut().try_for_each(families::enter_all)?;
    Ok(contest)
}
