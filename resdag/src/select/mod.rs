//! Automatic fitting: try models on held-out rows, keep the best or an ensemble of the best, and
//! fit that to everything.

mod choice;
mod contest;
mod families;
mod outcome;
mod sequences;
mod suggest;
mod tune;

use resdag_core::Engine;

use contest::Contest;
pub(crate) use sequences::choose_for_sequences;
pub(crate) use tune::tune;
pub use tune::{SearchClock, SearchObserver, Tuning};

use crate::base::{Result, Series};
use crate::model::Model;
use crate::options::Constraints;
use crate::train::Threads;

/// Chooses a model for rows in time, and fits it.
pub(crate) fn choose(
    constraints: &Constraints,
    series: &[Series],
    engine: &Engine,
) -> Result<Model> {
    let Some(mut contest) = Contest::new(constraints, series, engine)? else {
        return Model::fit(
            constraints.unvalidated_model()?,
            series.into(),
            engine,
            Threads::Shared,
        );
    };
    families::enter_all(&mut contest)?;
    contest.finish(series, Vec::new(), Threads::Shared)
}
