use resdag_core::sweep::{Feed, Place};
use resdag_core::{Runner, Team, Weights, spectral};

use crate::graph::NodeKind;
use crate::model::starts_at;
use crate::{Activation, Error, Reservoir, Result, Series};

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

impl Reservoir {
    /// The mean spectral radius of the Jacobian of an ESN's step, `diag(1 − α) + diag(α · f′) · W_rec`, at 32 evenly
    /// spaced rows of `series`. Saturation makes it less than the matrix's own radius suggests. For an ensemble it is
    /// that of the first ESN, and `None` if there is none.
    ///
    /// # Errors
    /// If the series lacks a column, is empty or not finite, or a radius cannot be found.
    pub fn effective_spectral_radius(&self, series: &Series) -> Result<Option<f64>> {
        let esn = self.graph.nodes().iter().find_map(|node| {
            if let NodeKind::Esn(spec) = &node.spec.kind {
                Some((node, spec))
            } else {
                None
            }
        });
        let Some((node, spec)) = esn else {
            return Ok(None);
        };
        let (recurrent, engine) = (node.arrays.matrix("weight_hh")?, self.graph.engine());
        let (cell, rows) = (
            self.graph.cell_for(std::slice::from_ref(&node.spec.name))?,
            self.steppable_rows(std::slice::from_ref(series))?,
        );
        let (length, units) = (rows.lengths()[0], spec.units);
        resdag_core::Error::check_positive("the number of rows", length)?;
        let count = SAMPLES.min(length);
        let places: Vec<Place> = (1..=count)
            .map(|index| Place {
                series: 0,
                row: index * length / count - 1,
            })
            .collect();

        let radii = engine.map(
            starts_at(&cell, &rows, &places, engine)?,
            |start, engine| {
                let mut runner = Runner::new(cell.clone(), 1);
                start
                    .state
                    .iter()
                    .try_for_each(|state| runner.set_state(0, state))?;
                let before = runner
                    .state(0)
                    .split_off(self.graph.state_before(&node.spec.name));
                rows.write(start.place, runner.input_and_output().0, 1);
                runner.advance(Team::alone());
                let row = |(unit, &leak): (usize, &f64)| {
                    let activated = before[unit]
                        + (runner.output()[unit] - before[unit]) / leak.max(f64::MIN_POSITIVE);
                    let gain = leak * slope(spec.activation, activated) * recurrent.scale();
                    recurrent
                        .row(unit)
                        .map(move |(column, value)| (unit, column, gain * value))
                        .chain([(unit, unit, 1.0 - leak)])
                };
                let entries = (0..units)
                    .zip(spec.leak_rate.rates().iter().cycle())
                    .flat_map(row);
                spectral::radius(&Weights::from_triplets(units, units, entries)?, engine)
            },
        );
        Ok(Some(
            radii
                .into_iter()
                .sum::<resdag_core::Result<f64>>()
                .map_err(Error::from_run)?
                / count as f64,
        ))
    }
}
