//! Feeding a model its own output.

use std::sync::Arc;

use resdag_core::cell::copy_values;
use resdag_core::sweep::{Feed, Place};
use resdag_core::{Cell, Engine, Runner, Team};

use super::Start;
use crate::encoding::Rows;
use crate::{Error, Result};

/// Forecasts `horizon` rows from each start, as one batch, with a graph's free-running cell. `take(step, outputs)` gets
/// each step's scaled, interleaved outputs, and returns whether to go on.
pub(crate) fn closed_loop(
    cell: &Arc<dyn Cell<f64>>,
    rows: &Rows<'_>,
    starts: &[Start],
    horizon: usize,
    engine: &Engine,
    mut take: impl FnMut(usize, &[f64]) -> bool,
) -> Result<()> {
    let (lanes, [width, drivers]) = (starts.len(), rows.encoding().widths());
    // The cell may take and give several copies of the feedback. The last lies before the drivers.
    let (one_copy, last_copy) = (width * lanes, (cell.output_width() - width) * lanes);
    let mut runner = Runner::new(cell.clone(), lanes);
    for (lane, start) in starts.iter().enumerate() {
        if let Some(state) = &start.state {
            runner.set_state(lane, state).map_err(Error::from_run)?;
        }
        rows.write(
            start.place,
            &mut runner.input_and_output().0[last_copy + lane..],
            lanes,
        );
    }
    for copy in (0..last_copy).step_by(one_copy) {
        runner
            .input_and_output()
            .0
            .copy_within(last_copy..last_copy + one_copy, copy);
    }
    let limits: Vec<[f64; 2]> = (0..width)
        .flat_map(|column| {
            starts
                .iter()
                .filter_map(move |start| start.limits.get(column).copied())
        })
        .collect();
    let driven = if drivers == 0 { &[] } else { starts };

    Team::scope(engine.threads(), cell.cost(lanes), horizon, |team| {
        for step in 0..horizon {
            runner.advance(team);
            let (input, output) = runner.input_and_output();
            let fed_back = &mut input[..output.len()];
            copy_values(fed_back, output);
            if !limits.is_empty() {
                // `max` also replaces NaN.
                fed_back
                    .iter_mut()
                    .zip(limits.iter().cycle())
                    .for_each(|(value, [low, high])| *value = value.max(*low).min(*high));
            }
            if !take(step, &fed_back[..one_copy]) {
                break;
            }
            for (lane, Start { place, .. }) in driven.iter().enumerate() {
                rows.write_drivers(
                    Place {
                        row: place.row + step + 1,
                        ..*place
                    },
                    &mut input[last_copy + lane..],
                    lanes,
                );
            }
        }
    });
    Ok(())
}
