//! Resolves a direct model.

use super::{Goal, Outline, Resolved, take_columns};
use crate::base::{Error, Result};
use crate::data::{DataPlan, Encoding, ScalerKind, Task};
use crate::options::unread::Unread;
use crate::plan::{Body, Direct, DirectPlan, GraphPlan, Plan, Precision};

pub(super) fn resolve(mut options: Unread, outline: &Outline) -> Result<Resolved> {
    options.direct().take();
    let columns = take_columns(&mut options, &Goal::Rows, false, outline)?;
    if columns.is_open_loop() {
        return Err(Error::inapplicable("direct", "to a model with targets"));
    }
    let driver_lead = if columns.drivers.is_empty() {
        options.driver_lead().only_default()
    } else {
        options.driver_lead().take_or(1)
    };
    Encoding::check_driver_lead(driver_lead)?;
    let horizon = options.horizon().take();
    resdag_core::Error::check_positive("horizon", horizon.unwrap_or(1))?;
    let direct = DirectPlan {
        seasons: options.season().take().map(periods).transpose()?,
        keeps_sign: options.bounded().take_or(true),
    };
    let graph = GraphPlan {
        nodes: Vec::new(),
        washout: 0,
        horizon,
        has_named_nodes: false,
    };
    let plan = Plan {
        data: DataPlan {
            columns,
            // Each forecast measures its own rows.
            scaler: ScalerKind::None,
            supplied_scaler: Vec::new(),
            shares_scaling: false,
            weight_column: None,
            task: Task::Forecast {
                driver_lead,
                is_bounded: false,
                pads_history: false,
            },
        },
        precision: Precision::F64,
        body: Body::Direct(direct, graph),
    };
    let config = options.finish("a direct model")?;
    Ok(Resolved { plan, config })
}

/// The user's seasons, shortest first.
fn periods(mut seasons: Vec<usize>) -> Result<Vec<usize>> {
    seasons.sort_unstable();
    seasons.dedup();
    if seasons == [1] {
        seasons.clear();
    }
    Direct::check_seasons(&seasons)?;
    Ok(seasons)
}
