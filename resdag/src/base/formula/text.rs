//! Writes a formula with only the brackets that it needs to be read back the same.

use super::parse::is_plain_name;
use super::{Formula, Operator};

/// The rules of the grammar, from the one that binds most loosely.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Binding {
    Sum,
    Product,
    Signed,
    Power,
    Operand,
}

impl Formula {
    /// The formula as a user would write it, with these names for the columns.
    pub(crate) fn text(&self, columns: &[String]) -> String {
        let part = |formula: &Self, needed: Binding| {
            let text = formula.text(columns);
            if formula.binding() < needed {
                format!("({text})")
            } else {
                text
            }
        };
        match self {
            Self::Number(number) => format!("{number:?}").trim_end_matches(".0").into(),
            &Self::Column(at) if is_plain_name(&columns[at]) => columns[at].clone(),
            &Self::Column(at) => format!("{{{}}}", columns[at]),
            Self::Negated(inner) => format!("-{}", part(inner, Binding::Signed)),
            Self::Call(function, argument) => {
                format!("{}({})", <&str>::from(function), argument.text(columns))
            }
            Self::Operation {
                operator,
                left,
                right,
            } => {
                let name = <&str>::from(operator);
                let between = |on_left, on_right| {
                    format!("{}{name}{}", part(left, on_left), part(right, on_right))
                };
                match self.binding() {
                    Binding::Sum => between(Binding::Sum, Binding::Product),
                    Binding::Product => between(Binding::Product, Binding::Signed),
                    Binding::Power => between(Binding::Operand, Binding::Signed),
                    _ => format!("{name}({},{})", left.text(columns), right.text(columns)),
                }
            }
        }
    }

    fn binding(&self) -> Binding {
        match self {
            Self::Number(number) if number.is_sign_negative() => Binding::Signed,
            Self::Negated(_) => Binding::Signed,
            Self::Number(_) | Self::Column(_) | Self::Call(..) => Binding::Operand,
            Self::Operation { operator, .. } => match operator {
                Operator::Plus | Operator::Minus => Binding::Sum,
                Operator::Times | Operator::Over => Binding::Product,
                Operator::Power => Binding::Power,
                Operator::Min | Operator::Max | Operator::Atan2 => Binding::Operand,
            },
        }
    }
}
