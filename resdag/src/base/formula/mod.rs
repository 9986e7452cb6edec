//! Arithmetic on the columns of a row, as users write it in `equations`.

mod operations;
mod parse;
#[cfg(test)]
pub(crate) mod tests;
mod text;

pub(crate) use operations::{Function, Operator};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Formula {
    Number(f64),
    /// The value at this position in the row.
    Column(usize),
    Negated(Box<Self>),
    Call(Function, Box<Self>),
    Operation {
        operator: Operator,
        left: Box<Self>,
        right: Box<Self>,
    },
}

impl Formula {
    pub(crate) fn negated(self) -> Self {
        Self::Negated(self.into())
    }

    pub(crate) fn passed_to(self, function: Function) -> Self {
        Self::Call(function, self.into())
    }

    pub(crate) fn joined(self, operator: Operator, right: Self) -> Self {
        Self::Operation {
            operator,
            left: self.into(),
            right: right.into(),
        }
    }

    /// The formula's value for a row that has every column that it was parsed with.
    pub(crate) fn value(&self, row: &[f64]) -> f64 {
        match self {
            Self::Number(number) => *number,
            Self::Column(position) => row[*position],
            Self::Negated(inner) => -inner.value(row),
            Self::Call(function, argument) => function.apply(argument.value(row)),
            Self::Operation {
                operator,
                left,
                right,
            } => operator.apply(left.value(row), right.value(row)),
        }
    }

    /// The formula's value, and the rate at which that changes as the row moves in a direction.
    pub(crate) fn value_and_change(&self, row: &[f64], direction: &[f64]) -> (f64, f64) {
        // What does not move adds nothing, even where its slope is not finite.
        let scaled = |change: f64, slope: f64| if change == 0.0 { 0.0 } else { change * slope };
        match self {
            Self::Number(number) => (*number, 0.0),
            Self::Column(position) => (row[*position], direction[*position]),
            Self::Negated(inner) => {
                let (value, change) = inner.value_and_change(row, direction);
                (-value, -change)
            }
            Self::Call(function, argument) => {
                let (x, change) = argument.value_and_change(row, direction);
                (function.apply(x), scaled(change, function.slope(x)))
            }
            Self::Operation {
                operator,
                left,
                right,
            } => {
                let (left, left_change) = left.value_and_change(row, direction);
                let (right, right_change) = right.value_and_change(row, direction);
                let [by_left, by_right] = operator.slopes(left, right);
                let change = scaled(left_change, by_left) + scaled(right_change, by_right);
                (operator.apply(left, right), change)
            }
        }
    }
}
