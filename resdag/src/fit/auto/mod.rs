//! Automatic fitting: try models on held-out rows, keep the best or an ensemble of the best, and fit that to
//! everything.

mod choice;
mod contest;
mod portfolio;
mod space;
mod tune;

use contest::Contest;
pub(crate) use portfolio::rounded;
pub use space::Space;
pub use tune::Tuning;

use super::ensemble;
use crate::{CellKind, Config, Engine, Model, Result, Series};

pub(super) fn fit(given: &Config, series: &[Series], engine: &Engine) -> Result<Model> {
    let Some(mut contest) = Contest::new(given, series, engine)? else {
        // Fitting an ESN says what is wrong, if anything is.
        let bounded = given.bounded.or(given.targets.is_none().then_some(true));
        return ensemble::fit(
            &Config {
                cell: Some(CellKind::Esn),
                bounded,
                ..given.clone()
            },
            series,
            engine,
        );
    };
    contest.run_portfolio()?;
    contest.finish(given, series, Vec::new(), engine)
}
