//! The model of whole sequences where the user names no cell: a bank, or if the options rule that
//! out, the reservoir with the least leave-one-out error.

use resdag_core::Engine;

use crate::base::{Result, Series};
use crate::data::{SequenceTargets, TrainingData};
use crate::model::{Model, Selection};
use crate::options::{Constraints, Entrant, Proposal, ProposedCell, ProposedUnits, rounded};
use crate::train::{Threads, score_sequences};

const UNITS: usize = 400;
const SPECTRAL_RADIUS: f64 = 0.9;
const LEAK_RATES: [f64; 4] = [0.05, 0.2, 0.5, 1.0];
/// The sizes of a unit's summed input, whatever the number of columns.
const INPUT_SIZES: [f64; 3] = [0.3, 1.0, 2.5];

/// Reservoirs across time scales and input sizes. Those that the user's options make alike appear
/// once.
fn entrants(constraints: &Constraints) -> Vec<Entrant> {
    let inputs = constraints.data.columns.widths().total();
    let mut entrants = Vec::new();
    for leak_rate in LEAK_RATES {
        for size in INPUT_SIZES {
            let units = ProposedUnits {
                units: UNITS,
                spectral_radius: SPECTRAL_RADIUS,
                leak_rate,
                input_scaling: rounded(size / (inputs as f64).sqrt()),
                bias_scaling: None,
                embedding: None,
            };
            let entrant = constraints.entrant(Proposal::of(ProposedCell::Units(units)));
            if !entrants.contains(&entrant) {
                entrants.push(entrant);
            }
        }
    }
    entrants
}

pub(crate) fn choose_for_sequences(
    constraints: &Constraints,
    series: &[Series],
    targets: SequenceTargets<'_>,
    engine: &Engine,
) -> Result<Model> {
    let data = TrainingData {
        series,
        sequence_targets: Some(targets),
    };
    if let Some(bank) = constraints.bank()? {
        return Model::fit(bank, data, engine, Threads::Shared);
    }
    let entrants = entrants(constraints);
    let plans = entrants
        .iter()
        .map(|entrant| constraints.plan(entrant)?)
        .collect::<Result<Vec<_>>>()?;
    let scores = score_sequences(&plans, series, targets, engine)?;
    let mut trials = Vec::from_iter(
        entrants
            .iter()
            .zip(scores)
            .map(|(entrant, score)| entrant.trial(score.ridge, score.error)),
    );
    trials.sort_by(|a, b| a.error.total_cmp(&b.error));
    trials[0].is_chosen = true;

    let model = Model::fit(
        constraints.final_model(&trials[..1], false)?,
        data,
        engine,
        Threads::Shared,
    )?;
    Ok(model.with_selection(Selection {
        origins: 0,
        horizon: 0,
        trials,
    }))
}
