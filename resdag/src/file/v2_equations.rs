//! What the equations in a file of version 2 compute.
//!
//! They were read by exmex 0.22, which can apply a function to only the end of its argument, among
//! other faults. A saved hybrid was fitted to those values, and needs them still. So exmex is run
//! on formulas in place of numbers, which spells out each operation that it made.

use std::collections::BTreeMap;
use std::f64::consts::{E, PI, TAU};
use std::num::ParseFloatError;
use std::str::FromStr;

use exmex::{BinOp, Express, FlatEx, MakeOperators};

use super::v1::Scaling;
use super::v2::{Kind, Node};

use crate::base::formula::{Formula, Function, Operator};

/// Version 2 took no longer equation, since exmex is recursive.
const LONGEST_EQUATION: usize = 1_000;
/// The rows on which an equation is compared with what it computed.
const PROBES: u32 = 32;
/// Values that differ by less than this share differ only in the order of their roundings.
const ROUNDING: f64 = 1e-9;

/// A value as exmex sees it: the operations that have led to it.
#[derive(Clone, Debug)]
struct Traced(Formula);

impl Default for Traced {
    fn default() -> Self {
        Self(Formula::Number(0.0))
    }
}

impl FromStr for Traced {
    type Err = ParseFloatError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse().map(Formula::Number).map(Self)
    }
}

/// exmex's own operators, with its priorities.
#[derive(Clone, Debug)]
struct Operators;

impl MakeOperators<Traced> for Operators {
    fn make<'a>() -> Vec<exmex::Operator<'a, Traced>> {
        use exmex::Operator as Entry;
        // exmex takes plain functions, which cannot capture the operation that they stand for.
        macro_rules! binary {
            ($operator:ident, $priority:literal) => {
                BinOp {
                    apply: |Traced(left), Traced(right)| {
                        Traced(left.joined(Operator::$operator, right))
                    },
                    prio: $priority,
                    is_commutative: matches!(Operator::$operator, Operator::Plus | Operator::Times),
                }
            };
        }
        macro_rules! unary {
            ($($function:ident),+) => {
                [$(Entry::make_unary(Function::$function.into(), |Traced(argument)| {
                    Traced(argument.passed_to(Function::$function))
                })),+]
            };
        }
        let mut entries = vec![
            Entry::make_bin("^", binary!(Power, 4)),
            Entry::make_bin("*", binary!(Times, 2)),
            Entry::make_bin("/", binary!(Over, 3)),
            Entry::make_bin_unary("+", binary!(Plus, 0), |value| value),
            Entry::make_bin_unary("-", binary!(Minus, 1), |Traced(value)| {
                Traced(value.negated())
            }),
            Entry::make_bin("atan2", binary!(Atan2, 0)),
            Entry::make_bin("min", binary!(Min, 0)),
            Entry::make_bin("max", binary!(Max, 0)),
        ];
        entries.extend(unary![
            Abs, Signum, Sin, Cos, Tan, Asin, Acos, Atan, Sinh, Cosh, Tanh, Asinh, Acosh, Atanh,
            Floor, Round, Ceil, Trunc, Fract, Exp, Sqrt, Cbrt, Ln, Log2, Log10, Log
        ]);
        for (name, value) in [("PI", PI), ("E", E), ("e", E), ("TAU", TAU)] {
            entries.push(Entry::make_constant(name, Traced(Formula::Number(value))));
        }
        entries
    }
}

/// The text that version 2 gave exmex: a minus at the start of a bracket became a subtraction.
fn with_binary_minus(equation: &str) -> String {
    let mut text = String::new();
    let mut before = '(';
    for sign in equation.chars() {
        if (before, sign) == ('(', '-') {
            text.push('0');
        }
        text.push(sign);
        before = if sign.is_whitespace() { before } else { sign };
    }
    text
}

/// The formula that version 2 computed for an equation, if it accepted the equation.
fn computed(equation: &str, columns: &[String]) -> Option<Formula> {
    if equation.len() > LONGEST_EQUATION || !equation.is_ascii() {
        return None;
    }
    let expression = FlatEx::<Traced, Operators>::parse(&with_binary_minus(equation)).ok()?;
    let variable = |name: &String| {
        let position = columns.iter().position(|column| column == name)?;
        Some(Traced(Formula::Column(position)))
    };
    let variables = expression
        .var_names()
        .iter()
        .map(variable)
        .collect::<Option<Vec<_>>>()?;
    Some(expression.eval(&variables).ok()?.0)
}

/// Whether two formulas differ on rows like those that the scalings were fitted to.
fn differ(one: &Formula, other: &Formula, columns: &[(String, Scaling)]) -> bool {
    (1..=PROBES).any(|probe| {
        let near_data = |(index, (_, scaling)): (u32, &(String, Scaling))| {
            scaling.offset + 2.0 * scaling.scale * f64::from(probe * probe * index).sin()
        };
        let row = Vec::from_iter((1..).zip(columns).map(near_data));
        let first = one.value(&row);
        let second = other.value(&row);
        first.is_finite() != second.is_finite()
            || (first - second).abs() > ROUNDING * first.abs().min(second.abs())
    })
}

/// Rewrites each equation as what it computed. Returns those that did not compute what they say,
/// each with its new text.
pub(super) fn spell_out(nodes: &mut [Node]) -> BTreeMap<String, String> {
    let mut misread = BTreeMap::new();
    for node in nodes {
        match &mut node.kind {
            Kind::Field { nodes, .. } => misread.extend(spell_out(nodes)),
            Kind::Physics {
                equations, columns, ..
            } => {
                let names = Vec::from_iter(columns.iter().map(|(name, _)| name.clone()));
                for equation in equations {
                    let Some(formula) = computed(equation, &names) else {
                        continue;
                    };
                    let written = std::mem::replace(equation, formula.text(&names));
                    let meant = Formula::parse(&written, &names);
                    if meant.is_ok_and(|meant| differ(&meant, &formula, columns)) {
                        misread.insert(written, equation.clone());
                    }
                }
            }
            _ => {}
        }
    }
    misread
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::formula::tests::{ROW, columns, random_formulas};

    #[test]
    fn a_spelled_out_equation_has_the_bits_that_exmex_gives() {
        let columns = columns();
        let mut agreeing = 0;
        let mut misread = 0;
        let known = [
            "sqrt(x^2+y^2+1)",
            "sin(x*2*PI)",
            "tanh(x+y*2+1)",
            "max(x,-y^2)",
            "x^2^3",
        ];
        let known = known.map(|text| Formula::parse(text, &columns).unwrap());
        for meant in random_formulas().chain(known) {
            let written = meant.text(&columns);
            let Ok(old) = exmex::parse::<f64>(&with_binary_minus(&written)) else {
                continue;
            };
            let value_of = |name| ROW[columns.iter().position(|column| column == name).unwrap()];
            let expected = old
                .eval(&Vec::from_iter(old.var_names().iter().map(value_of)))
                .unwrap();
            let text = computed(&written, &columns).unwrap().text(&columns);
            let value = Formula::parse(&text, &columns).unwrap().value(&ROW);
            assert!(
                value.to_bits() == expected.to_bits() || value.is_nan() && expected.is_nan(),
                "{written} became {text}"
            );
            if (value - meant.value(&ROW)).abs() > 1e-6 {
                misread += 1;
            } else {
                agreeing += 1;
            }
        }
        assert!(agreeing > 2_000 && misread >= 5, "{agreeing} and {misread}");
    }
}
