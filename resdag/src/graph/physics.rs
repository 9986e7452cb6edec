//! The user's approximate model of the system, which works in the data's own units (Pathak et al. 2018, Chaos).

use std::sync::Arc;

use exmex::Express;
use resdag_core::{Allowed, Cell, Parameter, Step};
use serde::{Deserialize, Serialize};

use crate::scaler::Scaling;
use crate::{Code, Error, Result, RowFn, runge_kutta};

pub(crate) const EQUATION_STEP: Parameter = Parameter::new(
    "equation_step",
    0.0,
    Allowed::NonNegative,
    "makes the equations rates of change, with this time between rows; with 0 they give the next row",
);
const MOST_VARIABLES: usize = 32;
/// The parser is recursive.
const LONGEST_EQUATION: usize = 1_000;

/// From the scaled feedback and drivers to an estimate of the next scaled feedback.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Physics {
    /// One for each feedback column, unless there is a `function`.
    pub equations: Vec<String>,
    #[serde(skip)]
    pub function: Option<Code<RowFn>>,
    pub time_step: f64,
    /// The names and scalings of the inputs.
    pub columns: Vec<(String, Scaling)>,
    pub outputs: usize,
}

/// The parser would square the minus of `-x^2` too, so a leading minus is made a subtraction.
fn with_binary_minus(equation: &str) -> Option<String> {
    let (mut text, mut before) = (String::new(), '(');
    for (at, sign) in equation.char_indices() {
        match (before, sign) {
            ('(', '-') => text.push('0'),
            ('*' | '/' | '+' | '-', '-') if equation[at..].contains('^') => return None,
            _ => {}
        }
        text.push(sign);
        before = if sign.is_whitespace() { before } else { sign };
    }
    Some(text)
}

impl Physics {
    fn parsed(&self) -> Result<Code<RowFn>> {
        resdag_core::Error::check_size(
            "equations, one for each column to forecast",
            self.outputs,
            self.equations.len(),
        )?;
        let parse = |equation: &String| {
            let refusal =
                |cure: String| Error::invalid("an equation", format_args!("{equation:?}"), cure);
            if equation.len() > LONGEST_EQUATION || !equation.is_ascii() {
                return Err(refusal(format!(
                    "use at most {LONGEST_EQUATION} ASCII characters"
                )));
            }
            let text = with_binary_minus(equation)
                .ok_or_else(|| refusal("put brackets around a negated term".into()))?;
            let expression =
                exmex::parse::<f64>(&text).map_err(|error| refusal(error.msg().into()))?;
            let position = |name: &String| {
                let position = self.columns.iter().position(|column| column.0 == *name);
                position
                    .ok_or_else(|| refusal(format!("{name} is not a column that the model reads")))
            };
            let positions = expression
                .var_names()
                .iter()
                .map(position)
                .collect::<Result<Vec<usize>>>()?;
            if positions.len() > MOST_VARIABLES {
                return Err(refusal(format!(
                    "use at most {MOST_VARIABLES} columns in it"
                )));
            }
            Ok((expression, positions))
        };
        let parsed = self
            .equations
            .iter()
            .map(parse)
            .collect::<Result<Vec<_>>>()?;
        Ok(Code(Arc::new(move |row: &[f64], output: &mut [f64]| {
            for (slot, (expression, positions)) in output.iter_mut().zip(&parsed) {
                let values: [f64; MOST_VARIABLES] =
                    std::array::from_fn(|at| positions.get(at).map_or(0.0, |&at| row[at]));
                *slot = expression
                    .eval(&values[..positions.len()])
                    .unwrap_or(f64::NAN);
            }
        })))
    }

    pub(super) fn cell(&self) -> Result<impl Cell<f64> + use<>> {
        if self.outputs > self.columns.len() {
            return Err(Error::invalid(
                "outputs",
                self.outputs,
                "a physical model gives only columns that it reads",
            ));
        }
        let law = self.function.clone().map_or_else(|| self.parsed(), Ok)?;
        let scaler = self.columns.iter().map(|column| column.1).collect();
        Ok(PhysicsCell {
            law,
            scaler,
            outputs: self.outputs,
            time_step: self.time_step,
        })
    }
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
