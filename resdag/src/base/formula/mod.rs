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
}
