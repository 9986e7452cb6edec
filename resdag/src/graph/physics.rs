//! The user's approximate model of the system, which works in the data's own units (Pathak et al.
//! 2018, Chaos).

use std::sync::Arc;

use resdag_core::{Cell, Step};

use crate::base::formula::Formula;
use crate::base::{Code, Error, Result, RowFn, runge_kutta};
use crate::data::Scaling;
use crate::plan::{Law, Physics};

fn parsed(equations: &[String], physics: &Physics) -> Result<Code<RowFn>> {
    resdag_core::Error::check_size(
        "equations, one for each column to forecast",
        physics.outputs,
        equations.len(),
    )?;
    let formulas = equations
        .iter()
        .map(|equation| Formula::parse(equation, &physics.names));
    let formulas = formulas.collect::<Result<Vec<_>>>()?;
    Ok(Code(Arc::new(move |row: &[f64], output: &mut [f64]| {
        for (slot, formula) in output.iter_mut().zip(&formulas) {
            *slot = formula.value(row);
        }
    })))
}

pub(super) fn cell(physics: &Physics) -> Result<impl Cell<f64> + use<>> {
    if physics.outputs > physics.scaler.len() {
        return Err(Error::invalid(
            "outputs",
            physics.outputs,
            "a physical model gives only columns that it reads",
        ));
    }
    let law = match &physics.law {
        Law::Equations(equations) => parsed(equations, physics)?,
        Law::Function(function) => function.clone(),
    };
    Ok(PhysicsCell {
        law,
        scaler: physics.scaler.clone(),
        outputs: physics.outputs,
        time_step: physics.time_step,
    })
}

struct PhysicsCell {
    law: Code<RowFn>,
    scaler: Vec<Scaling>,
    outputs: usize,
    time_step: f64,
}

impl Cell<f64> for PhysicsCell {
    fn input_width(&self) -> usize {
        self.scaler.len()
    }

    fn state_width(&self) -> usize {
        0
    }

    fn output_width(&self) -> usize {
        self.outputs
    }

    fn scratch_width(&self) -> usize {
        2 * self.scaler.len() + 4 * self.outputs
    }

    fn step(
        &self,
        Step {
            input,
            output,
            scratch,
            ..
        }: Step<'_, f64>,
    ) {
        let (row, scratch) = scratch.split_at_mut(input.len());
        row.iter_mut()
            .zip(input.iter().zip(&self.scaler))
            .for_each(|(slot, (&value, scaling))| *slot = scaling.undo(value));
        if self.time_step > 0.0 {
            output.copy_from_slice(&row[..self.outputs]);
            runge_kutta::step(output, self.time_step, scratch, |_, point, slope| {
                row[..point.len()].copy_from_slice(point);
                (self.law)(row, slope);
            });
        } else {
            (self.law)(row, output);
        }
        output
            .iter_mut()
            .zip(&self.scaler)
            .for_each(|(value, scaling)| *value = scaling.apply(*value));
    }
}
