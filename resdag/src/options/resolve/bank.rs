//! The bank of a model that pools by shares: at each dilation, filters and a small reservoir on the
//! values, and the same again on their changes.

use resdag_core::bank::{BankSpec, ScaleSpec};
use resdag_core::cell::{CellKind, CellSpec, CommonOptions, CommonSpec, FILTER_TAPS, FILTERS};
use resdag_core::{Parameters, Setting};

use super::cell::{self, CellPlan, Placement};
use super::graph::NodeDefaults;
use crate::base::{Error, Result};
use crate::options::unread::Unread;
use crate::options::{Config, rounded};
use crate::plan::{BANK, DRIVER, FEEDBACK, NodeKind, NodePlan, WeightSource};

const USUAL_DILATIONS: usize = 8;
const MOST_DILATIONS: usize = 1_000;
/// The units of all the reservoirs together.
const USUAL_UNITS: usize = 256;
/// The size of a unit's summed input, whatever the number of columns.
const INPUT_SIZE: f64 = 1.0;
const BIAS_SCALING: f64 = 0.3;

/// Dilations in equal ratios, up to that at which a filter spans most of a sequence of this many
/// rows.
fn usual_dilations(rows: usize) -> Vec<usize> {
    let longest = (rows as f64 / (FILTER_TAPS + 1) as f64).max(1.0);
    let dilation = |index: usize| longest.powf(index as f64 / (USUAL_DILATIONS - 1) as f64);
    (0..USUAL_DILATIONS)
        .map(|index| dilation(index).round() as usize)
        .collect()
}

fn filters(count: usize) -> CellSpec {
    CellSpec {
        kind: CellKind::Filters,
        common: CommonSpec::None,
        parameters: Parameters::default().with(FILTERS.name, Setting::Whole(count as i64)),
    }
}

/// The cell that is drawn anew at each of `places`, with its share of the units.
fn take_reservoir(
    options: &mut Unread,
    kind: CellKind,
    places: usize,
    defaults: &NodeDefaults<'_>,
) -> Result<CellPlan> {
    if let CommonOptions::Units(_) = kind.options().common {
        let inputs = defaults.context.columns.widths().total();
        options.suggest(Config {
            units: Some(USUAL_UNITS),
            input_scaling: Some(rounded(INPUT_SIZE / (inputs as f64).sqrt())),
            bias_scaling: Some(BIAS_SCALING),
            ..Config::default()
        });
    }
    let placement = Placement {
        usage: defaults.context.usage,
        seed: defaults.seed,
        is_layer: true,
    };
    let mut cell = cell::take(options, kind, placement)?;
    let refusal = |option| Err(Error::inapplicable(option, "to pooling by shares"));
    if cell.weights.source != WeightSource::Drawn {
        return refusal("custom_topology");
    }
    if cell.weights.column_scaling.is_some() {
        return refusal("column_scaling");
    }
    if cell.weights.plasticity.is_some() {
        return refusal("plasticity");
    }
    if let CommonSpec::Units(units) = &mut cell.spec.common {
        if units.leak_rate.rates().len() > 1 {
            return refusal("a leak_rate for each unit");
        }
        units.units = units.units.div_ceil(places);
    }
    Ok(cell)
}

pub(super) fn take(
    options: &mut Unread,
    kind: CellKind,
    defaults: &NodeDefaults<'_>,
) -> Result<NodePlan> {
    let dilations = options
        .dilations()
        .take_or(usual_dilations(defaults.context.median));
    if !(1..=MOST_DILATIONS).contains(&dilations.len()) || dilations.contains(&0) {
        let cure = format!("use 1 to {MOST_DILATIONS} numbers of 1 or more");
        return Err(Error::invalid(
            "dilations",
            format_args!("{dilations:?}"),
            cure,
        ));
    }
    let reservoir = take_reservoir(options, kind, 2 * dilations.len(), defaults)?;
    // The cell `filters` has taken this option for its own.
    let all_filters = match kind {
        CellKind::Filters => reservoir.spec.parameters.get(&FILTERS)?,
        _ => options.take_parameter(FILTERS)?,
    };
    let filters_each = (all_filters as usize).div_ceil(dilations.len());

    let mut scales = Vec::new();
    // Changes hold more noise than values, so they get a third of the filters.
    let on_changes = filters_each / 3;
    for (reads_changes, count) in [(false, filters_each - on_changes), (true, on_changes)] {
        let own_filters = (count > 0).then(|| filters(count));
        let own_reservoir = (kind != CellKind::Filters).then(|| reservoir.spec.clone());
        for cell in own_filters.into_iter().chain(own_reservoir) {
            scales.extend(dilations.iter().map(|&dilation| ScaleSpec {
                cell: cell.clone(),
                dilation,
                reads_changes,
            }));
        }
    }
    Ok(NodePlan {
        weights: Some(reservoir.weights),
        ..NodePlan::new(
            BANK,
            &[FEEDBACK, DRIVER],
            NodeKind::Bank(BankSpec { scales }),
        )
    })
}
