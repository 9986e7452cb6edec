//! The activation and the leak, for every kind of stepping.

use pulp::Simd;

use super::{Dispatcher, Kernel, Vector};
use crate::Real;
use crate::cell::Activation;

/// The leak rates of a run of units.
#[derive(Clone, Copy)]
pub(crate) enum LeakRates<'a, T> {
    /// Every rate is 1, so the mix is skipped.
    None,
    Shared(T),
    PerUnit(&'a [T]),
}

/// Turns pre-activations into next states, in place: `h + leak · (f(values) − h)`.
pub(crate) struct Activate<'a, T> {
    pub activation: Activation,
    pub leak: LeakRates<'a, T>,
    pub lanes: usize,
    pub previous: &'a [T],
    pub values: &'a mut [T],
}

impl<T: Real> Kernel for Activate<'_, T> {
    #[inline(always)]
    fn run<S: Simd>(&mut self, simd: S) {
        match self.activation {
            Activation::Tanh => self.apply::<S, { Activation::Tanh as u8 }>(simd),
            Activation::Sigmoid => self.apply::<S, { Activation::Sigmoid as u8 }>(simd),
            Activation::Relu => self.apply::<S, { Activation::Relu as u8 }>(simd),
            Activation::Identity => self.apply::<S, { Activation::Identity as u8 }>(simd),
            Activation::Sin => self.apply::<S, { Activation::Sin as u8 }>(simd),
        }
    }

    #[inline]
    fn dispatch(&mut self, dispatcher: Dispatcher) {
        T::activate(self, dispatcher);
    }
}

impl<T: Real> Activate<'_, T> {
    #[inline(always)]
    fn apply<S: Simd, const F: u8>(&mut self, simd: S) {
        // Rates of their own can be loaded beside the values only if there is one lane.
        let (leak, run) = match self.leak {
            LeakRates::PerUnit(_) if self.lanes > 1 => (None, self.lanes),
            leak => (Some(leak), usize::MAX),
        };
        for (unit, (values, previous)) in self
            .values
            .chunks_mut(run)
            .zip(self.previous.chunks(run))
            .enumerate()
        {
            let leak = leak.unwrap_or_else(|| self.leak.of_unit(unit));
            let mut at = 0;
            while values.len() - at >= Vector::<T, S, 4>::WIDTH {
                at += advance::<T, S, F, 4>(simd, leak, at, previous, values);
            }
            while at < values.len() {
                at += advance::<T, S, F, 1>(simd, leak, at, previous, values);
            }
        }
    }
}

impl<T: Real> LeakRates<'_, T> {
    #[inline(always)]
    fn of_unit(self, unit: usize) -> Self {
        if let Self::PerUnit(rates) = self {
            Self::Shared(rates[unit])
        } else {
            self
        }
    }
}

/// Finishes one vector of values from `at` on, with activation number `F`. Returns the vector's
/// width.
#[inline(always)]
fn advance<T: Real, S: Simd, const F: u8, const N: usize>(
    simd: S,
    leak: LeakRates<'_, T>,
    at: usize,
    previous: &[T],
    values: &mut [T],
) -> usize {
    let previous = &previous[at..values.len()];
    let values = &mut values[at..];
    let sums = Vector::<T, S, N>::load(simd, values);
    let activated = match F {
        _ if F == Activation::Tanh as u8 => tanh(simd, sums),
        _ if F == Activation::Sigmoid as u8 => sigmoid(simd, sums),
        _ if F == Activation::Relu as u8 => sums.at_least(Vector::constant(simd, 0.0)),
        _ if F == Activation::Sin as u8 => sine(simd, sums),
        _ => sums,
    };
    let rates = match leak {
        LeakRates::None => None,
        LeakRates::Shared(rate) => Some(Vector::splat(simd, rate)),
        LeakRates::PerUnit(rates) => Some(Vector::load(simd, &rates[at..])),
    };
    match rates {
        None => activated.store(values),
        Some(rates) => {
            let previous = Vector::load(simd, previous);
            (activated - previous)
                .mul_add(rates, previous)
                .store(values);
        }
    }
    Vector::<T, S, N>::WIDTH
}

/// `exp(x) = power · (even + odd) / (even − odd)`: a power of two times a Padé approximant.
///
/// Left as a fraction, it lets tanh and the sigmoid get by with one division.
struct Exponential<V> {
    power: V,
    even: V,
    odd: V,
}

/// `x` must be small enough for `exp(x)` to be a normal number.
#[inline(always)]
fn exponential<T: Real, S: Simd, const N: usize>(
    simd: S,
    x: Vector<T, S, N>,
) -> Exponential<Vector<T, S, N>> {
    // ln 2 in two parts; the first is short enough to be multiplied by any exponent without
    // rounding.
    const LN2_HIGH: f64 = 0.693_145_751_953_125;
    const LN2_LOW: f64 = 1.428_606_820_309_417_3e-6;
    let is_double = size_of::<T>() == 8;
    let constant = Vector::<T, S, N>::constant;
    // Adding this rounds to a whole number and leaves that number's biased exponent in the lowest
    // bits.
    let rounder = constant(
        simd,
        1.5 / T::PRECISION + if is_double { 1023.0 } else { 127.0 },
    );
    let shifted = x.mul_add(constant(simd, std::f64::consts::LOG2_E), rounder);
    let exponent = shifted - rounder;
    let rest = exponent.mul_add(
        constant(simd, -LN2_LOW),
        exponent.mul_add(constant(simd, -LN2_HIGH), x),
    );
    let square = rest * rest;
    let (even, odd) = if is_double {
        (
            square
                .mul_add(constant(simd, 1.0 / 665_280.0), constant(simd, 1.0 / 792.0))
                .mul_add(square, constant(simd, 5.0 / 44.0)),
            square.mul_add(constant(simd, 1.0 / 15_840.0), constant(simd, 1.0 / 66.0)),
        )
    } else {
        (constant(simd, 1.0 / 10.0), constant(simd, 1.0 / 120.0))
    };
    Exponential {
        power: Vector::from_fn(simd, |slot| shifted.slots()[slot].mantissa_to_exponent()),
        even: even.mul_add(square, constant(simd, 1.0)),
        odd: odd.mul_add(square, constant(simd, 0.5)) * rest,
    }
}

/// Exactly odd, and accurate relative to its value however small.
#[inline(always)]
fn tanh<T: Real, S: Simd, const N: usize>(simd: S, x: Vector<T, S, N>) -> Vector<T, S, N> {
    const ROUNDS_TO_ONE: f64 = 20.0;
    let size = x
        .times_sign_of(x)
        .at_most(Vector::constant(simd, ROUNDS_TO_ONE));
    let Exponential { power, even, odd } = exponential(simd, size + size);
    let one = Vector::constant(simd, 1.0);
    let below = power - one;
    let above = power + one;
    (below.mul_add(even, above * odd) / above.mul_add(even, below * odd)).times_sign_of(x)
}

#[inline(always)]
fn sigmoid<T: Real, S: Simd, const N: usize>(simd: S, x: Vector<T, S, N>) -> Vector<T, S, N> {
    let limit = if size_of::<T>() == 8 { 700.0 } else { 85.0 };
    let x = x
        .at_most(Vector::constant(simd, limit))
        .at_least(Vector::constant(simd, -limit));
    let Exponential { power, even, odd } = exponential(simd, x);
    let numerator = power * (even + odd);
    numerator / (numerator + (even - odd))
}

/// Accurate to a few roundings up to a size of 10⁴ in `f32` and 10⁷ in `f64`, and bounded beyond.
#[inline(always)]
fn sine<T: Real, S: Simd, const N: usize>(simd: S, x: Vector<T, S, N>) -> Vector<T, S, N> {
    // π in three parts; the first two are short enough to be multiplied without rounding.
    const DOUBLE_PI: [f64; 3] = [
        3.141_592_651_605_606,
        1.984_187_158_327_044_3e-9,
        1.034_036_596_358_821e-18,
    ];
    const SINGLE_PI: [f64; 3] = [
        3.140_625,
        9.675_025_939_941_406e-4,
        1.509_957_990_978_376_5e-7,
    ];
    const A_LITTLE_OVER_HALF_PI: f64 = 1.6;
    let is_double = size_of::<T>() == 8;
    let constant = Vector::<T, S, N>::constant;
    // Adding this and taking it away again rounds to a whole number.
    let rounder = constant(simd, 1.5 / T::PRECISION);
    let half_turns = x.mul_add(constant(simd, std::f64::consts::FRAC_1_PI), rounder) - rounder;
    let mut rest = x;
    for part in if is_double { DOUBLE_PI } else { SINGLE_PI } {
        rest = half_turns.mul_add(constant(simd, -part), rest);
    }
    let rest = rest
        .at_most(constant(simd, A_LITTLE_OVER_HALF_PI))
        .at_least(constant(simd, -A_LITTLE_OVER_HALF_PI));

    // The Taylor series, as 1 − r²/(2·3) · (1 − r²/(4·5) · (…)).
    let square = rest * rest;
    let one = constant(simd, 1.0);
    let mut series = one;
    for term in (1..=if is_double { 10 } else { 6 }).rev() {
        let factor = constant(simd, -1.0 / f64::from(2 * term * (2 * term + 1)));
        series = (square * factor).mul_add(series, one);
    }

    let turns = half_turns * constant(simd, 0.5);
    let half_if_odd = turns - ((turns + rounder) - rounder);
    let sign = constant(simd, 0.125) - half_if_odd * half_if_odd;
    (rest * series).times_sign_of(sign)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::SimdLevel;

    fn activate<T: Real>(level: SimdLevel, activation: Activation, inputs: &[f64]) -> Vec<f64> {
        let mut values: Vec<T> = inputs.iter().map(|&x| T::narrow(x)).collect();
        let previous = &values.clone();
        let mut kernel = Activate {
            activation,
            leak: LeakRates::None,
            lanes: 1,
            previous,
            values: &mut values,
        };
        Dispatcher::new(level).run(&mut kernel);
        values.into_iter().map(T::widen).collect()
    }

    fn check_accuracy<T: Real>() {
        let grid = (-40_000..=40_000).map(|i| f64::from(i) * 0.001_003);
        let inputs: Vec<f64> = grid
            .chain((1..30).map(|i| 0.1f64.powi(i)))
            .map(|x| T::narrow(x).widen())
            .collect();
        let exact = [
            (Activation::Tanh, f64::tanh as fn(f64) -> f64),
            (Activation::Sigmoid, |x| 1.0 / (1.0 + (-x).exp())),
            (Activation::Relu, |x| x.max(0.0)),
            (Activation::Identity, |x| x),
            (Activation::Sin, f64::sin),
        ];
        for level in SimdLevel::available() {
            for (activation, f) in exact {
                for (&x, got) in inputs.iter().zip(activate::<T>(level, activation, &inputs)) {
                    assert!(
                        (got - f(x)).abs() <= 4.0 * T::PRECISION * f(x).abs(),
                        "{activation}({x}) on {level}"
                    );
                }
                assert!(activate::<T>(level, activation, &[f64::NAN])[0].is_nan());
            }
            let extremes = [f64::NEG_INFINITY, -1e30, 0.0, 1e30, f64::INFINITY];
            assert_eq!(
                activate::<T>(level, Activation::Tanh, &extremes),
                [-1.0, -1.0, 0.0, 1.0, 1.0]
            );
            let far = activate::<T>(level, Activation::Sin, &[-1e30, 3e9, 1e17]);
            assert!(far.iter().all(|value| value.abs() <= 1.0));
            let sigmoid = activate::<T>(level, Activation::Sigmoid, &extremes);
            assert!(sigmoid[0] < 1e-36 && sigmoid[1] < 1e-36 && sigmoid[2..] == [0.5, 1.0, 1.0]);
        }
    }

    #[test]
    fn activations_match_the_standard_library_at_every_level() {
        check_accuracy::<f64>();
        check_accuracy::<f32>();
    }
}
