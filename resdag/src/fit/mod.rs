//! Fitting: choose the model if asked to, then fit it or each of its members.

mod auto;
mod collect;
mod ensemble;
mod field;
mod hold_out;
mod report;
mod ridge_search;
mod sequences;
mod single;
mod staged;
mod update;

pub use auto::{Space, Tuning};
pub use report::{Candidate, FitReport, Selection, Trial, Validation};

use crate::{Config, Engine, Model, Result, Series};

pub(crate) fn fit(config: &Config, series: &[Series], engine: &Engine) -> Result<Model> {
    let series = &Series::checked_by(series, engine.ranks())?;
    match config {
        Config { patch: Some(_), .. } => field::fit(config, series, engine),
        _ if config.is_automatic() => auto::fit(config, series, engine),
        _ => ensemble::fit(config, series, engine),
    }
}
