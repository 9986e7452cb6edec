//! The derivative of one step: that of a model in closed loop, and that of a driven reservoir.

use std::sync::Arc;

use resdag_core::nalgebra::DMatrix;
use resdag_core::sweep::{Feed, Place};
use resdag_core::{Cell, Engine, Runner, Team};

use crate::base::{Error, Result, Series};
use crate::data::Rows;
use crate::model::{Model, Reservoir};
use crate::run::{Start, start_from};

/// With the point, these fill whole vectors.
const DIRECTIONS_AT_ONCE: usize = 31;

/// Puts lane 0 just before the step that takes a start's last true row. Drivers that lead keep their
/// last values.
pub(super) fn place_point(runner: &mut Runner<f64>, rows: &Rows<'_>, start: &Start) -> Result<()> {
    match &start.state {
        Some(state) => runner.set_state(0, state).map_err(Error::from_run)?,
        None => runner.reset(0),
    }
    let lanes = runner.lanes();
    let (input, _) = runner.input_and_output();
    let before = Place {
        row: start.place.row.saturating_sub(1),
        ..start.place
    };
    rows.write_drivers(before, input, lanes);
    rows.write(start.place, input, lanes);
    Ok(())
}

/// The derivative of the first `fed_back` outputs and the next state, by as many inputs and the
/// state, in the step from `start`.
fn jacobian(
    cell: Arc<dyn Cell<f64>>,
    fed_back: usize,
    rows: &Rows<'_>,
    start: &Start,
    engine: &Engine,
) -> Result<DMatrix<f64>> {
    let size = fed_back + cell.state_width();
    let what = format_args!("a Jacobian of {size} × {size}");
    engine.check_memory(what, 16.0 * (size as f64).powi(2))?;
    let lanes = 1 + size.min(DIRECTIONS_AT_ONCE);
    let mut runner = Runner::new(cell, lanes);
    let mut jacobian = DMatrix::zeros(size, size);
    for first in (0..size).step_by(DIRECTIONS_AT_ONCE) {
        let columns = first..size.min(first + DIRECTIONS_AT_ONCE);
        let (input, state) = runner.input_and_state();
        input.fill(0.0);
        state.fill(0.0);
        for (lane, column) in (1..).zip(columns.clone()) {
            match column.checked_sub(fed_back) {
                Some(entry) => state[entry * lanes + lane] = 1.0,
                None => input[column * lanes + lane] = 1.0,
            }
        }
        place_point(&mut runner, rows, start)?;
        runner.advance_tangent(Team::alone());
        for (lane, column) in (1..).zip(columns) {
            let outputs = runner.output()[lane..].iter().step_by(lanes).take(fed_back);
            let changes = outputs.copied().chain(runner.state(lane));
            for (slot, change) in jacobian.column_mut(column).iter_mut().zip(changes) {
                *slot = change;
            }
        }
    }
    resdag_core::Error::check_finite("", &jacobian).map_err(Error::from_run)?;
    Ok(jacobian)
}

impl Model {
    /// The exact derivative of the closed loop, in the step that takes the last row of `history`.
    ///
    /// Its rows and columns are the forecast columns in the data's units, and then the
    /// [state](crate::Stepper::state). `initial_state` is the state before the first row, in place of
    /// zero, so one row and a state give any point. An ensemble is fed its joint output, and no
    /// bounds apply.
    ///
    /// # Errors
    /// As [`trajectory`](Self::trajectory), or if the matrix would not fit in memory.
    pub fn jacobian(
        &self,
        history: &Series,
        initial_state: Option<&[f64]>,
    ) -> Result<DMatrix<f64>> {
        self.reservoir().refuse_direct("a Jacobian")?;
        let history = &*self.prepared_from(history, initial_state)?;
        let rows = self
            .encoding()
            .history_rows(std::slice::from_ref(history))?;
        let cell = self.graph().unfiltered_cell()?;
        let start = start_from(
            &cell,
            initial_state,
            &rows,
            history.len() - 1,
            self.engine(),
        )?;
        let scaler = self.encoding().output_scaler();
        let mut jacobian = jacobian(cell, scaler.len(), &rows, &start, self.engine())?;
        for (column, scaling) in scaler.iter().enumerate() {
            jacobian.row_mut(column).scale_mut(scaling.scale);
            jacobian.column_mut(column).unscale_mut(scaling.scale);
        }
        Ok(jacobian)
    }
}

impl Reservoir {
    /// The exact derivative of the next state by the state, in the step that takes the last row of
    /// `series`. `initial_state` is the state before the first row, in place of zero.
    ///
    /// # Errors
    /// As [`states_from`](Self::states_from), or if the series is empty or the matrix would not fit
    /// in memory.
    pub fn jacobian(&self, series: &Series, initial_state: Option<&[f64]>) -> Result<DMatrix<f64>> {
        resdag_core::Error::check_positive("the number of rows", series.len())?;
        let cell = self.dynamic_cell()?;
        let rows = self.encoding.history_rows(std::slice::from_ref(series))?;
        let start = start_from(&cell, initial_state, &rows, series.len() - 1, self.engine())?;
        jacobian(cell, 0, &rows, &start, self.engine())
    }
}
