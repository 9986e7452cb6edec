//! The user's approximate model of the system, which works in the data's own units (Pathak et al.
//! 2018, Chaos).

use resdag_core::cell::{by_differences, read_lane, write_lane};
use resdag_core::{Cell, Step};

use super::batch;
use crate::base::formula::Formula;
use crate::base::{BatchFn, Code, Error, Result, RowFn, runge_kutta};
use crate::data::Scaling;
use crate::plan::{BatchFunction, Law, Physics};

fn parsed(equations: &[String], physics: &Physics) -> Result<Vec<Formula>> {
    resdag_core::Error::check_size(
        "equations, one for each column to forecast",
        physics.outputs,
        equations.len(),
    )?;
    let formulas = equations
        .iter()
        .map(|equation| Formula::parse(equation, &physics.names));
    formulas.collect()
}

enum ReadyLaw {
    Formulas(Vec<Formula>),
    Function(Code<RowFn>),
    Batch(Code<BatchFn>),
}

impl ReadyLaw {
    /// Applies the law to interleaved rows. `scratch` must hold one lane's input and output.
    fn apply(&self, lanes: usize, rows: &[f64], output: &mut [f64], scratch: &mut [f64]) {
        match self {
            Self::Batch(function) => batch::apply(&**function, lanes, rows, output),
            Self::Function(function) if lanes == 1 => function(rows, output),
            Self::Formulas(formulas) if lanes == 1 => {
                for (slot, formula) in output.iter_mut().zip(formulas) {
                    *slot = formula.value(rows);
                }
            }
            _ => {
                let (row, result) = scratch.split_at_mut(rows.len() / lanes);
                let result = &mut result[..output.len() / lanes];
                for lane in 0..lanes {
                    read_lane(rows, lanes, lane, row);
                    self.apply(1, row, result, &mut []);
                    write_lane(output, lanes, lane, result);
                }
            }
        }
    }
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
        Law::Equations(equations) => ReadyLaw::Formulas(parsed(equations, physics)?),
        Law::Function(function) => ReadyLaw::Function(function.clone()),
        Law::Batch(function) => {
            let as_transform = BatchFunction {
                function: function.clone(),
                units: None,
            };
            let found = as_transform.output_width(physics.scaler.len())?;
            let what = "columns in the physical model's result, one for each to forecast";
            resdag_core::Error::check_size(what, physics.outputs, found)?;
            ReadyLaw::Batch(function.clone())
        }
    };
    Ok(PhysicsCell {
        law,
        scaler: physics.scaler.clone(),
        outputs: physics.outputs,
        time_step: physics.time_step,
    })
}

struct PhysicsCell {
    law: ReadyLaw,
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

    fn step(&self, step: Step<'_, f64>) {
        self.step_batch(step);
    }

    fn step_batch(&self, step: Step<'_, f64>) {
        let Step {
            lanes,
            input,
            output,
            ..
        } = step;
        let (rows, scratch) = step.scratch.split_at_mut(input.len());
        let (of_one_lane, scratch) = scratch.split_at_mut(self.scaler.len() + self.outputs);
        rows.copy_from_slice(input);
        for (column, scaling) in rows.chunks_exact_mut(lanes).zip(&self.scaler) {
            column
                .iter_mut()
                .for_each(|value| *value = scaling.undo(*value));
        }
        if self.time_step > 0.0 {
            output.copy_from_slice(&rows[..output.len()]);
            runge_kutta::step(output, self.time_step, scratch, |_, point, slope| {
                rows[..point.len()].copy_from_slice(point);
                self.law.apply(lanes, rows, slope, of_one_lane);
            });
        } else {
            self.law.apply(lanes, rows, output, of_one_lane);
        }
        for (column, scaling) in output.chunks_exact_mut(lanes).zip(&self.scaler) {
            column
                .iter_mut()
                .for_each(|value| *value = scaling.apply(*value));
        }
    }

    fn cost(&self, lanes: usize) -> usize {
        let is_batch = matches!(self.law, ReadyLaw::Batch(_));
        100 * lanes * (self.scaler.len() + self.outputs) + usize::from(is_batch) * batch::CALL_COST
    }

    fn step_tangent(&self, step: Step<'_, f64>) {
        let ReadyLaw::Formulas(formulas) = &self.law else {
            return by_differences(self, step);
        };
        let Step {
            lanes,
            input,
            output,
            ..
        } = step;
        let entries = || input.chunks_exact(lanes).zip(&self.scaler);
        for lane in 0..lanes {
            let mut row = Vec::from_iter(entries().map(|(own, scaling)| scaling.undo(own[0])));
            let mut direction =
                Vec::from_iter(entries().map(|(own, scaling)| scaling.scale * own[lane]));
            // The outputs, and then their changes, which are integrated together.
            let mut both = [&row[..self.outputs], &direction[..self.outputs]].concat();
            let mut law = |_: f64, both: &[f64], result: &mut [f64]| {
                row[..self.outputs].copy_from_slice(&both[..self.outputs]);
                direction[..self.outputs].copy_from_slice(&both[self.outputs..]);
                for (index, formula) in formulas.iter().enumerate() {
                    (result[index], result[self.outputs + index]) =
                        formula.value_and_change(&row, &direction);
                }
            };
            if self.time_step > 0.0 {
                runge_kutta::step(
                    &mut both,
                    self.time_step,
                    &mut vec![0.0; 6 * self.outputs],
                    law,
                );
            } else {
                law(0.0, &both.clone(), &mut both);
            }
            for (index, scaling) in self.scaler[..self.outputs].iter().enumerate() {
                output[index * lanes + lane] = match lane {
                    0 => scaling.apply(both[index]),
                    _ => both[self.outputs + index] / scaling.scale,
                };
            }
        }
    }
}
