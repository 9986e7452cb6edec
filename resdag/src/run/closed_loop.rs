//! Feeding a model its own output.

use std::ops::ControlFlow;
use std::sync::Arc;

use resdag_core::cell::copy_values;
use resdag_core::sweep::{Feed, Place};
use resdag_core::{Cell, Engine, Runner, Team};

use super::Start;
use crate::base::{Error, Result};
use crate::data::{Rows, Span};

/// The one closed loop. Each step advances the runner and copies its output to the start of its
/// next input. `after_step` then gets the step's number, and may read or change that input, fill in
/// the rest of it, or stop.
#[inline]
pub(crate) fn closed_loop<B>(
    runner: &mut Runner<f64>,
    steps: usize,
    team: Team<'_>,
    mut after_step: impl FnMut(usize, &mut Runner<f64>) -> ControlFlow<B>,
) -> ControlFlow<B> {
    for step in 0..steps {
        runner.advance(team);
        let (input, output) = runner.input_and_output();
        copy_values(&mut input[..output.len()], output);
        after_step(step, runner)?;
    }
    ControlFlow::Continue(())
}

/// Forecasts `horizon` rows from each start, as one batch, with a graph's free-running cell. `take`
/// gets each step's number, its scaled, interleaved outputs and the runner, and may stop the forecast.
pub(crate) fn forecast_batch(
    cell: &Arc<dyn Cell<f64>>,
    rows: &Rows<'_>,
    starts: &[Start],
    horizon: usize,
    engine: &Engine,
    mut take: impl FnMut(usize, &[f64], &Runner<f64>) -> ControlFlow<()>,
) -> Result<()> {
    let lanes = starts.len();
    let widths = rows.encoding().widths();
    // The cell may take and give several copies of the feedback. The last copy lies just before the
    // drivers.
    let copy_len = widths.feedback * lanes;
    let fed_back_len = cell.output_width() * lanes;
    let last_copy = fed_back_len - copy_len;

    let mut runner = Runner::new(cell.clone(), lanes);
    for (lane, start) in starts.iter().enumerate() {
        if let Some(state) = &start.state {
            runner.set_state(lane, state).map_err(Error::from_run)?;
        }
        let (input, _) = runner.input_and_output();
        rows.write(start.place, &mut input[last_copy + lane..], lanes);
    }
    let (input, _) = runner.input_and_output();
    for copy in (0..last_copy).step_by(copy_len) {
        input.copy_within(last_copy..fed_back_len, copy);
    }
    let limits_of = |column: usize| {
        starts
            .iter()
            .filter_map(move |start| start.limits.get(column).copied())
    };
    let limits: Vec<Span> = (0..widths.feedback).flat_map(limits_of).collect();
    let driven_starts = if widths.driver == 0 { &[] } else { starts };

    Team::scope(engine.threads(), cell.cost(lanes), horizon, |team| {
        _ = closed_loop(&mut runner, horizon, team, |step, runner| {
            let (input, _) = runner.input_and_output();
            if !limits.is_empty() {
                for (value, limit) in input[..fed_back_len].iter_mut().zip(limits.iter().cycle()) {
                    // NaN stays, so that a forecast that has failed does not pass for one at a limit.
                    if !value.is_nan() {
                        *value = value.max(limit.low).min(limit.high);
                    }
                }
            }
            take(step, &runner.input()[..copy_len], runner)?;
            let (input, _) = runner.input_and_output();
            for (lane, start) in driven_starts.iter().enumerate() {
                let next = Place {
                    row: start.place.row + step + 1,
                    ..start.place
                };
                rows.write_drivers(next, &mut input[last_copy + lane..], lanes);
            }
            ControlFlow::Continue(())
        });
    });
    Ok(())
}
