//! An NG-RC in words: the names of its features, and its map as formulas in the data's units.

use std::collections::BTreeMap;

use resdag_core::cell::NgrcSpec;

use super::{Model, Reservoir};
use crate::base::formula::Formula;
use crate::base::{Error, Result};
use crate::data::Scaling;
use crate::graph::readout_of;
use crate::plan::{DRIVER, FEEDBACK, Learn, NodeKind};

/// The digits of a printed number. Later ones are the rounding of the fit.
const DIGITS: usize = 12;
/// Multiplying out `(x − offset)ⁿ` may cost this many digits. Beyond that, the brackets stay.
const MOST_LOST_DIGITS: f64 = 4.0;
/// The most weights that are written out.
const MOST_WEIGHTS: usize = 100_000;

/// The factors of a term, in order, as positions among the taps' values.
type Monomial = Vec<usize>;

/// A term's factors as text, such as `x^2*y`.
fn product_text(factors: &[usize], names: &[String]) -> String {
    let power = |same: &[usize]| match same.len() {
        1 => names[same[0]].clone(),
        exponent => format!("{}^{exponent}", names[same[0]]),
    };
    Vec::from_iter(factors.chunk_by(|a, b| a == b).map(power)).join("*")
}

fn number_text(value: f64) -> String {
    let rounded = format!("{value:.0$e}", DIGITS - 1).parse().unwrap_or(value);
    Formula::Number(rounded).text(&[])
}

/// A sum of terms.
#[derive(Default)]
struct Polynomial(BTreeMap<Monomial, Coefficient>);

#[derive(Default)]
struct Coefficient {
    value: f64,
    /// The sum of the sizes of its parts, which tells a small value from parts that cancel.
    size: f64,
}

/// A scaled input, as `slope · variable + constant`.
#[derive(Clone, Copy)]
struct Line {
    slope: f64,
    constant: f64,
}

impl Polynomial {
    /// Adds `weight` times the product of the lines at `factors`.
    fn add(&mut self, weight: f64, factors: &[usize], lines: &[Line]) {
        let mut product = BTreeMap::from([(Monomial::new(), weight)]);
        for &factor in factors {
            let mut next = BTreeMap::new();
            for (monomial, value) in product {
                *next.entry([&monomial[..], &[factor]].concat()).or_default() +=
                    value * lines[factor].slope;
                if lines[factor].constant != 0.0 {
                    *next.entry(monomial).or_default() += value * lines[factor].constant;
                }
            }
            product = next;
        }
        for (monomial, value) in product {
            let coefficient = self.0.entry(monomial).or_default();
            coefficient.value += value;
            coefficient.size += value.abs();
        }
    }

    /// The terms by rising degree.
    fn text(&self, names: &[String]) -> String {
        let least_share = 0.1f64.powi(DIGITS as i32);
        let mut terms = Vec::from_iter(
            self.0
                .iter()
                .filter(|(_, own)| own.value.abs() > least_share * own.size),
        );
        terms.sort_by_key(|(monomial, _)| monomial.len());
        let mut text = String::new();
        for (monomial, coefficient) in terms {
            text += match (text.is_empty(), coefficient.value < 0.0) {
                (true, true) => "-",
                (true, false) => "",
                (false, true) => " - ",
                (false, false) => " + ",
            };
            let number = number_text(coefficient.value.abs());
            text += &match product_text(monomial, names) {
                product if product.is_empty() => number,
                product if number == "1" => product,
                product => format!("{number}*{product}"),
            };
        }
        if text.is_empty() { "0".into() } else { text }
    }
}

impl Reservoir {
    /// The taps, if the only reservoir is an NG-RC on the data.
    fn lone_taps(&self) -> Option<&NgrcSpec> {
        let first = &self.graph.nodes().first()?.spec;
        let is_alone = self.graph.reservoirs().len() == 1 && first.inputs == [FEEDBACK, DRIVER];
        first.kind.as_cell()?.as_ngrc().filter(|_| is_alone)
    }

    /// The name of each value of the taps: a column's own, and `x[t-1]` for that of a row before.
    fn tap_names(&self, taps: &NgrcSpec) -> Vec<String> {
        let columns = self.columns().input_names();
        let name = |lag: usize, column: &String| match lag {
            0 => column.clone(),
            _ => format!("{column}[t-{lag}]"),
        };
        let lags = (0..taps.delays).map(|tap| tap * taps.stride);
        lags.flat_map(|lag| columns.iter().map(move |column| name(lag, column)))
            .collect()
    }

    /// The name of each column of the [`states`](Self::states). An NG-RC's are its monomials of the
    /// scaled inputs, such as `x*y[t-1]`, unless it has each twice. Any other's are `h1`, `h2`
    /// and so on.
    ///
    /// # Errors
    /// As [`cell`](Self::cell).
    pub fn feature_names(&self) -> Result<Vec<String>> {
        let width = self.cell()?.output_width();
        let has_each_twice =
            |taps: &&NgrcSpec| taps.degree == 1 && taps.include_linear && !taps.cumulative;
        let Some(taps) = self.lone_taps().filter(|taps| !has_each_twice(taps)) else {
            return Ok((1..=width).map(|number| format!("h{number}")).collect());
        };
        let names = self.tap_names(taps);
        let name = |monomial: &Monomial| match monomial.len() {
            0 => "1".into(),
            _ => product_text(monomial, &names),
        };
        Ok(taps
            .monomials(self.encoding.input_width())
            .iter()
            .map(name)
            .collect())
    }
}

impl Model {
    /// An NG-RC's formula for each output, in the data's units: a column's next value, or a target.
    ///
    /// The formulas of one tap are in the syntax of the option `equations`. An earlier tap reads as
    /// a column named like `{x[t-1]}`.
    ///
    /// ```
    /// use resdag::prelude::*;
    ///
    /// let rows = resdag::datasets::Henon::default().generate(500)?;
    /// let model = Config { learning: Some(Learning::Sparse), ..Config::default() }.fit(&rows)?;
    /// assert_eq!(model.equations()?, ["1 + y - 1.4*x^2", "0.3*x"]);
    /// # Ok::<(), resdag::Error>(())
    /// ```
    ///
    /// # Errors
    /// Unless the model is one NG-RC and its readout, with at most 100,000 weights.
    pub fn equations(&self) -> Result<Vec<String>> {
        let refusal = || {
            let reason = "to a model that is not one NG-RC with its readout; fit with `learning` set to sparse";
            Error::inapplicable("writing equations", reason)
        };
        let taps = self.reservoir.lone_taps().ok_or_else(refusal)?;
        let nodes = self.graph().nodes();
        let readout = match Vec::from_iter(self.graph().readouts())[..] {
            [only] if only.node.spec.inputs == [nodes[0].spec.name.as_str()] => only,
            _ => return Err(refusal()),
        };
        let is_increment = readout.plan.learn == Learn::Increment;
        let completes_it = |kind: &NodeKind| is_increment && *kind == NodeKind::Add;
        let is_whole = readout
            .plan
            .columns
            .iter()
            .copied()
            .eq(0..self.cell.output_width());
        if !is_whole
            || !nodes[readout.index + 1..]
                .iter()
                .all(|node| completes_it(&node.spec.kind))
        {
            return Err(refusal());
        }
        let weights = readout_of(&readout.node.arrays)?;
        if weights
            .coefficients
            .iter()
            .filter(|&&weight| weight != 0.0)
            .count()
            > MOST_WEIGHTS
        {
            return Err(Error::inapplicable(
                "writing equations",
                format!("to over {MOST_WEIGHTS} weights"),
            ));
        }

        let encoding = self.encoding();
        let (names, lines) = variables(
            &self.reservoir.tap_names(taps),
            encoding.input_scaler(),
            taps.degree,
        );
        let monomials = taps.monomials(encoding.input_width());
        let equation = |(output, scaling): (usize, &Scaling)| {
            let mut sum = Polynomial::default();
            sum.add(scaling.offset, &[], &lines);
            sum.add(scaling.scale * weights.intercept[output], &[], &lines);
            if is_increment {
                sum.add(scaling.scale, &[output], &lines);
            }
            for (monomial, &weight) in monomials.iter().zip(&weights.coefficients.column(output)) {
                if weight != 0.0 {
                    sum.add(scaling.scale * weight, monomial, &lines);
                }
            }
            sum.text(&names)
        };
        Ok(encoding
            .output_scaler()
            .iter()
            .enumerate()
            .map(equation)
            .collect())
    }
}

/// The text of the variable for each value of the taps, and the scaled value in terms of it.
fn variables(tap_names: &[String], scaler: &[Scaling], degree: usize) -> (Vec<String>, Vec<Line>) {
    let variable = |(position, &Scaling { offset, scale }): (usize, &Scaling)| {
        let name = Formula::Column(position).text(tap_names);
        let line = |constant| Line {
            slope: 1.0 / scale,
            constant,
        };
        if degree as f64 * (offset / scale).abs().log10() <= MOST_LOST_DIGITS {
            return (name, line(-offset / scale));
        }
        let sign = if offset < 0.0 { '+' } else { '-' };
        let size = Formula::Number(offset.abs()).text(&[]);
        (format!("({name} {sign} {size})"), line(0.0))
    };
    (0..tap_names.len())
        .zip(scaler.iter().cycle())
        .map(variable)
        .unzip()
}
