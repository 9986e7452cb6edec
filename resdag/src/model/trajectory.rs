//! A forecast together with the states that made it.

use std::ops::ControlFlow;

use resdag_core::Runner;

use super::Model;
use super::forecast::whole;
use crate::base::{Error, Result, Series};
use crate::run::{forecast_batch, start_from};

/// A model's run in closed loop.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Trajectory {
    /// The rows that [`Model::forecast`] gives.
    pub forecast: Series,
    /// For each of those rows, the [state](crate::Stepper::state) after the step that gave it.
    pub states: Series,
}

impl Model {
    /// A forecast and its states. `future` holds any drivers, as in
    /// [`forecast_with_drivers`](Self::forecast_with_drivers). `initial_state` is the state before
    /// the first row of `history`, in place of zero.
    ///
    /// ```
    /// use resdag::prelude::*;
    ///
    /// let data = Lorenz::default().generate(500)?;
    /// let model = Esn::new(50).ridge(1e-6).fit(&data)?;
    /// let run = model.trajectory(&data, None, 10, None)?;
    /// // Any row and its state go on to the rows after it.
    /// let state = run.states.slice(4..5);
    /// let rest = model.trajectory(&run.forecast.slice(4..5), None, 5, Some(state.values()))?;
    /// assert!(nrmse(&rest.forecast, &run.forecast.slice(5..))? < 1e-9);
    /// # Ok::<(), resdag::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`forecast`](Self::forecast); if the model has no state or is a direct one; or if
    /// `initial_state` has the wrong length or is not finite.
    pub fn trajectory(
        &self,
        history: &Series,
        future: Option<&Series>,
        horizon: usize,
        initial_state: Option<&[f64]>,
    ) -> Result<Trajectory> {
        self.reservoir.refuse_direct("a trajectory")?;
        let engine = self.engine();
        let state_width = self.cell.state_width();
        if state_width == 0 {
            let reason = "to a model without a state, whose forecast is all that it has";
            return Err(Error::inapplicable("a trajectory", reason));
        }
        let bytes = 8.0 * horizon as f64 * (state_width + self.cell.output_width()) as f64;
        engine.check_memory(format_args!("the states of {horizon} rows"), bytes)?;

        let history = &*self.prepared_from(history, initial_state)?;
        let rows = self.rows_ahead(history, future, horizon)?;
        let start = start_from(&self.cell, initial_state, &rows, history.len() - 1, engine)?;
        let mut outputs = Vec::new();
        let mut states = Vec::with_capacity(horizon * state_width);
        let take = |_, output: &[f64], runner: &Runner<f64>| {
            outputs.extend_from_slice(output);
            states.extend(runner.state(0));
            ControlFlow::Continue(())
        };
        forecast_batch(&self.free_running, &rows, &[start], horizon, engine, take)?;
        Ok(Trajectory {
            forecast: whole(self.encoding().decode(outputs)?)?,
            states: Series::new(states, state_width)?,
        })
    }
}
