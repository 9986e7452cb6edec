//! The user's approximate model of the system, which works in the data's own units (Pathak et al.
//! 2018, Chaos).

use std::sync::Arc;

use exmex::Express;
use resdag_core::{Cell, Step};

use crate::base::{Code, Error, Result, RowFn, runge_kutta};
use crate::data::Scaling;
use crate::plan::{Law, Physics};

const MOST_VARIABLES: usize = 32;
/// The parser is recursive, so a longer equation could overflow the stack.
const LONGEST_EQUATION: usize = 1_000;

/// The parser would square the minus of `-x^2` too, so a leading minus is made a subtraction.
fn with_binary_minus(equation: &str) -> Option<String> {
    let mut text = String::new();
    let mut before = '(';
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

/// An equation, and the position in the input row of each of its variables.
struct Formula {
    expression: exmex::FlatEx<f64>,
    positions: Vec<usize>,
}

impl Formula {
    fn parse(equation: &str, names: &[String]) -> Result<Self> {
        let refusal =
            |cure: String| Error::invalid("an equation", format_args!("{equation:?}"), cure);
        if equation.len() > LONGEST_EQUATION || !equation.is_ascii() {
            return Err(refusal(format!(
                "use at most {LONGEST_EQUATION} ASCII characters"
            )));
        }
        let text = with_binary_minus(equation)
            .ok_or_else(|| refusal("put brackets around a negated term".into()))?;
        let expression = exmex::parse::<f64>(&text).map_err(|error| refusal(error.msg().into()))?;
        let position = |variable: &String| {
            let position = names.iter().position(|name| name == variable);
            position
                .ok_or_else(|| refusal(format!("{variable} is not a column that the model reads")))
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
        Ok(Self {
            expression,
            positions,
        })
    }

    fn value(&self, row: &[f64]) -> f64 {
        let mut variables = [0.0; MOST_VARIABLES];
        for (variable, &position) in variables.iter_mut().zip(&self.positions) {
            *variable = row[position];
        }
        self.expression
            .eval(&variables[..self.positions.len()])
            .unwrap_or(f64::NAN)
    }
}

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
