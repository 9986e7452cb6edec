use rand_xoshiro::Xoshiro256PlusPlus;
use rand_xoshiro::rand_core::{Rng, SeedableRng};
use strum::VariantArray;

use super::*;

pub(crate) const ROW: [f64; 6] = [3.1, 4.0, 7.0, 0.5, 9.0, 20.0];

pub(crate) fn columns() -> Vec<String> {
    ["x", "y", "max_t", "wind speed", "E", "température"]
        .map(String::from)
        .into()
}

fn random_formula(random: &mut Xoshiro256PlusPlus, depth: usize) -> Formula {
    let pick = random.next_u32() as usize;
    let kind = random.next_u32() % if depth == 0 { 2 } else { 9 };
    let mut inner = || random_formula(random, depth - 1);
    match kind {
        0 => Formula::Number([0.25, 1.0, 2.0, 9.81, 10.0][pick % 5]),
        1 => Formula::Column([0, 1, 3, 4][pick % 4]),
        2 => inner().negated(),
        3 | 4 => inner().passed_to(Function::VARIANTS[pick % Function::VARIANTS.len()]),
        _ => inner().joined(Operator::VARIANTS[pick % Operator::VARIANTS.len()], inner()),
    }
}

pub(crate) fn random_formulas() -> impl Iterator<Item = Formula> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(0);
    (0..3_000).map(move |index| random_formula(&mut random, 1 + index % 5))
}

#[test]
fn formulas_mean_what_they_say() {
    let [x, y, ..] = ROW;
    for (text, expected) in [
        ("sqrt(x^2+y^2+1)", (x * x + y * y + 1.0).sqrt()),
        ("sin(x*2*PI/24)", (x * std::f64::consts::PI / 12.0).sin()),
        ("tanh(x+y*2-12)", (-0.9_f64).tanh()),
        ("max(x,-y^2)", x),
        ("max(0, min(x, 1))", 1.0),
        ("atan2(y, -y)", 0.75 * std::f64::consts::PI),
        ("y^2^3", 65_536.0),
        ("-y**2", -16.0),
        ("y^-1*2", 0.5),
        ("2*-y^2", -32.0),
        ("y-2-1", 1.0),
        ("y/2/2", 1.0),
        ("1e-3*y + 2.E+1 + .5", 20.504),
        ("ln(e) + TAU/PI", 3.0),
        ("\tmax_t * {wind speed} + {E} + température\n", 32.5),
    ] {
        let value = Formula::parse(text, &columns()).unwrap().value(&ROW);
        assert!((value - expected).abs() < 1e-12, "{text} gives {value}");
    }
}

#[test]
fn a_refusal_says_what_to_change() {
    for (text, words) in [
        ("", "a column or a bracket at its end"),
        ("x + * y", "before \"* y\""),
        ("2x", "an operator before \"x\""),
        ("1,5*x", "an operator before \",5*x\""),
        ("(x + 1", "\")\" at its end"),
        ("x + 1)", "not open"),
        ("{x", "does not close"),
        ("1.2.3", "1.2.3 is not a finite number"),
        ("1e999", "not a finite number"),
        ("w", "w is not a column"),
        ("E * x", "write {E} or 2.718"),
        ("sin x", "brackets after sin"),
        ("sine(x)", "sine is not a function"),
        ("log(x, 2)", "log takes one argument"),
        ("max(x)", "max takes two arguments"),
        (&"(".repeat(5_000), "at most 256 deep"),
        (&"x+".repeat(5_001), "at most 10000 characters"),
    ] {
        let message = Formula::parse(text, &columns()).unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
}

#[test]
fn the_longest_formula_fits_the_stack() {
    let text = format!("y{}", "+1".repeat(4_999));
    assert_eq!(
        Formula::parse(&text, &columns()).unwrap().value(&ROW),
        5_003.0
    );
    let text = format!("{}y{}", "abs(".repeat(255), ")".repeat(255));
    assert_eq!(Formula::parse(&text, &columns()).unwrap().value(&ROW), 4.0);
}

#[test]
fn a_formulas_text_reads_back_the_same() {
    for formula in random_formulas() {
        let text = formula.text(&columns());
        assert_eq!(
            Formula::parse(&text, &columns()).unwrap(),
            formula,
            "{text}"
        );
    }
}
