//! Reads a formula by this grammar, which orders operations as mathematics and Python do.
//!
//! ```text
//! sum     = product { ("+" | "-") product }
//! product = signed { ("*" | "/") signed }
//! signed  = ("+" | "-") signed | power
//! power   = operand [ ("^" | "**") signed ]
//! operand = number | name | "{" any name "}" | "(" sum ")" | name "(" sum [ "," sum ] ")"
//! ```

use super::operations::constant;
use super::{Formula, Function, Operator};
use crate::base::{Error, Result};

/// A message shows this many bytes of a formula.
const LONGEST_SHOWN: usize = 200;
/// Reading and evaluating are recursive, so these two limits protect the stack.
const MOST_CHARACTERS: usize = 10_000;
const DEEPEST_NESTING: usize = 256;

/// A part of a formula, or what the user should change.
type Parsed<T = Formula> = std::result::Result<T, String>;

struct Parser<'a> {
    /// The text that has not been read.
    rest: &'a str,
    columns: &'a [String],
    nesting: usize,
}

impl Formula {
    /// Reads a formula in which these names stand for the values of a row.
    pub(crate) fn parse(text: &str, columns: &[String]) -> Result<Self> {
        let length = text.chars().count();
        if length > MOST_CHARACTERS {
            let cure = format!("use at most {MOST_CHARACTERS} characters");
            return Err(Error::invalid("an equation's length", length, cure));
        }
        let mut parser = Parser {
            rest: text,
            columns,
            nesting: 0,
        };
        parser.whole().map_err(|cure| {
            let start = &text[..text.floor_char_boundary(LONGEST_SHOWN)];
            let more = if start.len() < text.len() { "…" } else { "" };
            Error::invalid("an equation", format_args!("{start:?}{more}"), cure)
        })
    }
}

fn is_in_a_word(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

/// Whether a formula can name this column without braces.
pub(super) fn is_plain_name(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name.chars().all(is_in_a_word)
        && constant(name).is_none()
}

impl<'a> Parser<'a> {
    /// Reads `sign` if it comes next.
    fn accept(&mut self, sign: &str) -> bool {
        self.rest = self.rest.trim_start();
        let after = self.rest.strip_prefix(sign);
        self.rest = after.unwrap_or(self.rest);
        after.is_some()
    }

    /// Reads one of these operators if it comes next.
    fn accept_any(&mut self, operators: &[Operator]) -> Option<Operator> {
        operators
            .iter()
            .copied()
            .find(|&operator| self.accept(operator.into()))
    }

    fn expect(&mut self, sign: &str) -> Parsed<()> {
        if self.accept(sign) {
            return Ok(());
        }
        Err(self.missing(&format!("an operator or {sign:?}")))
    }

    fn missing(&self, what: &str) -> String {
        match self.rest.trim() {
            "" => format!("it needs {what} at its end"),
            rest => format!("it needs {what} before {rest:?}"),
        }
    }

    fn take_while(&mut self, is_wanted: fn(char) -> bool) -> &'a str {
        let length = self.rest.len() - self.rest.trim_start_matches(is_wanted).len();
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest;
        taken
    }

    fn whole(&mut self) -> Parsed {
        let formula = self.sum()?;
        if self.accept(")") {
            return Err("it closes a bracket that is not open".into());
        }
        if !self.rest.is_empty() {
            return Err(self.missing("an operator"));
        }
        Ok(formula)
    }

    fn sum(&mut self) -> Parsed {
        let mut formula = self.product()?;
        while let Some(operator) = self.accept_any(&[Operator::Plus, Operator::Minus]) {
            formula = formula.joined(operator, self.product()?);
        }
        Ok(formula)
    }

    fn product(&mut self) -> Parsed {
        let mut formula = self.signed()?;
        while let Some(operator) = self.accept_any(&[Operator::Times, Operator::Over]) {
            formula = formula.joined(operator, self.signed()?);
        }
        Ok(formula)
    }

    /// Every recursion passes through here, so this counts the nesting.
    fn signed(&mut self) -> Parsed {
        if self.nesting == DEEPEST_NESTING {
            return Err(format!("nest it at most {DEEPEST_NESTING} deep"));
        }
        self.nesting += 1;
        let formula = match self.accept_any(&[Operator::Plus, Operator::Minus]) {
            Some(Operator::Minus) => self.signed()?.negated(),
            Some(_) => self.signed()?,
            None => self.power()?,
        };
        self.nesting -= 1;
        Ok(formula)
    }

    fn power(&mut self) -> Parsed {
        let base = self.operand()?;
        if self.accept("^") || self.accept("**") {
            return Ok(base.joined(Operator::Power, self.signed()?));
        }
        Ok(base)
    }

    fn operand(&mut self) -> Parsed {
        if self.accept("(") {
            let inner = self.sum()?;
            self.expect(")")?;
            return Ok(inner);
        }
        if self.accept("{") {
            let (name, rest) = self
                .rest
                .split_once('}')
                .ok_or("it opens a brace that it does not close")?;
            self.rest = rest;
            return self.column(name);
        }
        if self.rest.starts_with(is_in_a_decimal) {
            return self.number();
        }
        match self.take_while(is_in_a_word) {
            "" => Err(self.missing("a number, a column or a bracket")),
            name if self.accept("(") => self.call(name),
            name => self.constant_or_column(name),
        }
    }

    fn number(&mut self) -> Parsed {
        let start = self.rest;
        self.take_while(is_in_a_decimal);
        let exponent = self.rest.strip_prefix(['e', 'E']);
        let digits = exponent.map(|after| after.strip_prefix(['+', '-']).unwrap_or(after));
        if let Some(digits) = digits.filter(|digits| digits.starts_with(is_in_a_decimal)) {
            self.rest = digits;
            self.take_while(is_in_a_decimal);
        }
        let text = &start[..start.len() - self.rest.len()];
        match text.parse::<f64>() {
            Ok(number) if number.is_finite() => Ok(Formula::Number(number)),
            _ => Err(format!("{text} is not a finite number")),
        }
    }

    /// Reads the arguments of a function, after their opening bracket.
    fn call(&mut self, name: &str) -> Parsed {
        let mut arguments = vec![self.sum()?];
        while self.accept(",") {
            arguments.push(self.sum()?);
        }
        self.expect(")")?;
        if let Ok(function) = name.parse::<Function>() {
            let [argument] = arguments
                .try_into()
                .map_err(|_| format!("{name} takes one argument"))?;
            return Ok(Formula::passed_to(argument, function));
        }
        let operator = name
            .parse()
            .map_err(|_| format!("{name} is not a function"))?;
        let [left, right] = arguments
            .try_into()
            .map_err(|_| format!("{name} takes two arguments"))?;
        Ok(Formula::joined(left, operator, right))
    }

    fn constant_or_column(&self, name: &str) -> Parsed {
        match (constant(name), self.column(name)) {
            (Some(value), Ok(_)) => Err(format!(
                "{name} is both a column and a constant; write {{{name}}} or {value}"
            )),
            (Some(value), Err(_)) => Ok(Formula::Number(value)),
            (None, Err(_))
                if name.parse::<Function>().is_ok() || name.parse::<Operator>().is_ok() =>
            {
                Err(format!("put brackets after {name}"))
            }
            (None, column) => column,
        }
    }

    fn column(&self, name: &str) -> Parsed {
        let position = self.columns.iter().position(|column| column == name);
        position
            .map(Formula::Column)
            .ok_or_else(|| format!("{name} is not a column that the model reads"))
    }
}

fn is_in_a_decimal(letter: char) -> bool {
    letter.is_ascii_digit() || letter == '.'
}
