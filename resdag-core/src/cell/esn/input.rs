//! The ways to draw input weights.

use std::ops::Range;

use crate::random::Stream;
use crate::{Allowed, Parameter, Result, Weights};

/// The signs of minimal weights repeat after this many, since each further digit of π costs more.
const MOST_DIGITS: usize = 20_000;

crate::choice! {
    /// How the weights of the feedback and the driver are drawn, before `input_scaling` multiplies
    /// them.
    #[non_exhaustive]
    pub enum InputWeights {
        /// U(−1, 1).
        #[default]
        Uniform,
        /// N(0, 1).
        Normal,
        /// −1 or 1, at random.
        Sign,
        /// U(−1, 1) for a random `input_density` of the units, chosen anew for each input.
        Sparse,
        /// U(−1, 1) for one block of consecutive units for each input (Lu et al. 2017).
        Block,
        /// −1 or 1 by the digits of π, whatever the seed (Rodan and Tiňo 2011).
        Minimal,
    }
}

impl InputWeights {
    /// The option of [`Sparse`](Self::Sparse).
    pub const DENSITY: Parameter = Parameter::new(
        "input_density",
        0.1,
        Allowed::PositiveShare,
        "the share of units that each input reaches",
    );

    /// The weights of some `inputs`, of which the cell has `all_inputs`.
    pub(super) fn draw(
        self,
        units: usize,
        inputs: Range<usize>,
        all_inputs: usize,
        density: f64,
        stream: &mut Stream,
    ) -> Result<Weights> {
        let first = inputs.start;
        let width = inputs.len();
        let count = units * width;
        match self {
            Self::Uniform => Weights::dense(units, width, stream.weights(count)),
            Self::Normal => Weights::dense(
                units,
                width,
                Vec::from_iter((0..count).map(|_| stream.normal() as f32)),
            ),
            Self::Sign => Weights::dense(
                units,
                width,
                Vec::from_iter((0..count).map(|_| stream.weight().signum())),
            ),
            Self::Sparse => {
                let mut rows = Vec::from_iter(0..units);
                let mut entries = Vec::new();
                for column in 0..width {
                    let chosen = stream.choose(
                        &mut rows,
                        ((density * units as f64).round() as usize).clamp(1, units),
                    );
                    entries.extend(
                        chosen
                            .iter()
                            .map(|&row| (row, column, f64::from(stream.weight()))),
                    );
                }
                Weights::from_triplets(units, width, entries)
            }
            Self::Block => {
                // With more inputs than units, neighbouring inputs share a unit.
                let block = |input: usize| {
                    let start = input * units / all_inputs;
                    let end = (input + 1) * units / all_inputs;
                    start..end.max(start + 1)
                };
                let places = (0..width)
                    .flat_map(|column| block(first + column).map(move |row| (row, column)));
                Weights::from_triplets(
                    units,
                    width,
                    places.map(|(row, column)| (row, column, f64::from(stream.weight()))),
                )
            }
            Self::Minimal => {
                let digits = decimals_of_pi((units * (first + width)).min(MOST_DIGITS));
                let sign = |at: usize| {
                    let unit = at / width;
                    let input = first + at % width;
                    let digit = digits[(input * units + unit) % MOST_DIGITS];
                    if digit.is_multiple_of(2) {
                        1.0_f32
                    } else {
                        -1.0
                    }
                };
                Weights::dense(units, width, Vec::from_iter((0..count).map(sign)))
            }
        }
    }
}

/// 1, 4, 1, 5, …, from π = 2 + ⅓·(2 + ⅖·(2 + …)) in fixed point.
fn decimals_of_pi(count: usize) -> Vec<u8> {
    const BASE: u64 = 1_000_000_000;
    // The whole part comes first, and two spare words take the rounding.
    let mut words = vec![0; count / 9 + 4];
    for term in (1..=(count as u64 + 30) * 10 / 3).rev() {
        // Later terms halve this one's share each, so its last words cannot matter.
        let needed = words.len() - (term as usize / 30).min(words.len() - 2);
        let mut carry = 0;
        let mut rest = 0;
        for word in words[1..needed].iter_mut().rev() {
            (*word, carry) = ((*word * term + carry) % BASE, (*word * term + carry) / BASE);
        }
        words[0] = words[0] * term + carry;
        for word in &mut words[..needed] {
            (*word, rest) = (
                (rest * BASE + *word) / (2 * term + 1),
                (rest * BASE + *word) % (2 * term + 1),
            );
        }
        words[0] += 2;
    }
    words[1..]
        .iter()
        .flat_map(|word| format!("{word:09}").into_bytes())
        .map(|digit| digit - b'0')
        .take(count)
        .collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_digits_are_those_of_pi() {
        let digits = super::decimals_of_pi(1_000);
        assert_eq!(digits[..10], [1, 4, 1, 5, 9, 2, 6, 5, 3, 5]);
        assert_eq!(
            (&digits[761..767], &digits[994..]),
            (&[9; 6][..], &[2, 0, 1, 9, 8, 9][..])
        );
    }
}
