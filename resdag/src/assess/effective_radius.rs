//! How strongly an ESN's step stretches a small change of its state, on the states that data leads
//! it to.

use std::ops::Range;

use resdag_core::cell::CellSpec;
use resdag_core::sweep::{Feed, Place};
use resdag_core::{Runner, Team, Weights, spectral};

use crate::base::{Error, Result, Series};
use crate::model::Reservoir;
use crate::run::starts_at;

const SAMPLES: usize = 32;
/// Very large reservoirs get fewer samples, to stay within this many multiply-adds.
const BUDGET: f64 = 4e10;
/// The columns of a Jacobian that one tangent step gives.
const DIRECTIONS: usize = 31;

/// The Jacobian of some entries of the state by themselves, in the step from `state` on the input
/// that the runner has.
fn jacobian(
    runner: &mut Runner<f64>,
    state: &[f64],
    own: Range<usize>,
) -> resdag_core::Result<Weights> {
    let lanes = runner.lanes();
    let mut entries = Vec::new();
    for first in (0..own.len()).step_by(DIRECTIONS) {
        let columns = first..own.len().min(first + DIRECTIONS);
        let (_, slots) = runner.input_and_state();
        slots.fill(0.0);
        (columns.clone().zip(1..))
            .for_each(|(column, lane)| slots[(own.start + column) * lanes + lane] = 1.0);
        runner.set_state(0, state)?;
        runner.advance_tangent(Team::alone());
        let after = runner.input_and_state().1.chunks_exact(lanes);
        for (row, slots) in after.skip(own.start).take(own.len()).enumerate() {
            let slopes = columns.clone().zip(&slots[1..]).filter(|own| *own.1 != 0.0);
            entries.extend(slopes.map(|(column, &slope)| (row, column, slope)));
        }
    }
    Weights::from_triplets(own.len(), own.len(), entries)
}

impl Reservoir {
    /// The mean spectral radius of the Jacobian of an ESN's step,
    /// `diag(1 − α) + diag(α · f′) · W_rec`, at up to 32 evenly spaced rows of `series`. Saturation
    /// makes it less than the matrix's own radius suggests. For an ensemble it is that of the first
    /// ESN, and `None` if there is none.
    ///
    /// # Errors
    /// If the series lacks a column, is empty or not finite, or a radius cannot be found.
    pub fn effective_spectral_radius(&self, series: &Series) -> Result<Option<f64>> {
        let mut nodes = self.graph.nodes().iter();
        let Some((node, spec)) = nodes
            .find_map(|node| Some((node, node.spec.kind.as_cell().and_then(CellSpec::as_esn)?)))
        else {
            return Ok(None);
        };
        let engine = self.graph.engine();
        let cell = self.graph.cell_for(std::slice::from_ref(&node.spec.name))?;
        let rows = self.encoding.steppable_rows(std::slice::from_ref(series))?;
        let length = rows.lengths()[0];
        resdag_core::Error::check_positive("the number of rows", length)?;
        let work = cell.cost(1 + DIRECTIONS) as f64 * spec.units.div_ceil(DIRECTIONS) as f64;
        let count = ((BUDGET / work) as usize).clamp(2, SAMPLES).min(length);
        let first = self.graph.state_before(&node.spec.name);
        let places = Vec::from_iter((1..=count).map(|index| Place {
            series: 0,
            row: index * length / count - 1,
        }));

        let radii = engine.map(
            starts_at(&cell, &rows, &places, engine)?,
            |start, engine| {
                let mut runner = Runner::new(cell.clone(), 1 + DIRECTIONS);
                let state = start.state.unwrap_or_else(|| runner.state(0));
                rows.write(start.place, runner.input_and_output().0, 1 + DIRECTIONS);
                spectral::radius(
                    &jacobian(&mut runner, &state, first..first + spec.units)?,
                    engine,
                )
            },
        );
        let sum = radii.into_iter().sum::<resdag_core::Result<f64>>();
        Ok(Some(sum.map_err(Error::from_run)? / count as f64))
    }
}
