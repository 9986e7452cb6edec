//! How strongly an ESN's step stretches a small change of its state, on the states that data leads
//! it to.

use resdag_core::cell::{Activation, EsnSpec};
use resdag_core::sweep::{Feed, Place};
use resdag_core::{Runner, Team, Weights, spectral};

use crate::base::{Error, Result, Series};
use crate::model::Reservoir;
use crate::run::starts_at;

const SAMPLES: usize = 32;

/// The activation's slope where its value is `value`.
fn slope(activation: Activation, value: f64) -> f64 {
    match activation {
        Activation::Tanh => 1.0 - value * value,
        Activation::Sigmoid => value * (1.0 - value),
        // The value is recovered through the leak, so a zero may be off by a rounding.
        Activation::Relu => f64::from(value > 1e-6),
        Activation::Identity => 1.0,
    }
}

/// The Jacobian of the step that led from the state `before` to the state `after`.
fn jacobian(
    spec: &EsnSpec,
    recurrent: &Weights,
    before: &[f64],
    after: &[f64],
) -> resdag_core::Result<Weights> {
    let mut entries = Vec::new();
    for (unit, &leak) in (0..spec.units).zip(spec.leak_rate.rates().iter().cycle()) {
        let activated = before[unit] + (after[unit] - before[unit]) / leak.max(f64::MIN_POSITIVE);
        let gain = leak * slope(spec.activation, activated) * recurrent.scale();
        entries.extend(
            recurrent
                .row(unit)
                .map(|(column, value)| (unit, column, gain * value)),
        );
        entries.push((unit, unit, 1.0 - leak));
    }
    Weights::from_triplets(spec.units, spec.units, entries)
}

impl Reservoir {
    /// The mean spectral radius of the Jacobian of an ESN's step,
    /// `diag(1 − α) + diag(α · f′) · W_rec`, at 32 evenly spaced rows of `series`. Saturation makes
    /// it less than the matrix's own radius suggests. For an ensemble it is that of the first ESN,
    /// and `None` if there is none.
    ///
    /// # Errors
    /// If the series lacks a column, is empty or not finite, or a radius cannot be found.
    pub fn effective_spectral_radius(&self, series: &Series) -> Result<Option<f64>> {
        let mut nodes = self.graph.nodes().iter();
        let Some((node, spec)) =
            nodes.find_map(|node| Some((node, node.spec.kind.as_cell()?.as_esn()?)))
        else {
            return Ok(None);
        };
        let engine = self.graph.engine();
        let recurrent = node.arrays.matrix("weight_hh")?;
        let cell = self.graph.cell_for(std::slice::from_ref(&node.spec.name))?;
        let rows = self.encoding.steppable_rows(std::slice::from_ref(series))?;
        let length = rows.lengths()[0];
        resdag_core::Error::check_positive("the number of rows", length)?;
        let count = SAMPLES.min(length);
        let places = Vec::from_iter((1..=count).map(|index| Place {
            series: 0,
            row: index * length / count - 1,
        }));

        let radii = engine.map(
            starts_at(&cell, &rows, &places, engine)?,
            |start, engine| {
                let mut runner = Runner::new(cell.clone(), 1);
                if let Some(state) = &start.state {
                    runner.set_state(0, state)?;
                }
                let before = runner
                    .state(0)
                    .split_off(self.graph.state_before(&node.spec.name));
                rows.write(start.place, runner.input_and_output().0, 1);
                runner.advance(Team::alone());
                spectral::radius(
                    &jacobian(spec, recurrent, &before, runner.output())?,
                    engine,
                )
            },
        );
        let sum = radii.into_iter().sum::<resdag_core::Result<f64>>();
        Ok(Some(sum.map_err(Error::from_run)? / count as f64))
    }
}
