//! The activation and the leak, for every kind of stepping.

use pulp::Simd;

use super::{Kernel, Vector};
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
        let zero = Vector::constant(simd, 0.0);
        match self.activation {
            Activation::Tanh => self.apply(
                simd,
                #[inline(always)]
                |x| tanh(simd, x),
            ),
            Activation::Sigmoid => self.apply(
                simd,
                #[inline(always)]
                |x| sigmoid(simd, x),
            ),
            Activation::Relu => self.apply(
                simd,
                #[inline(always)]
                |x| x.at_least(zero),
            ),
            Activation::Identity => self.apply(
                simd,
                #[inline(always)]
                |x| x,
            ),
        }
    }
}

impl<T: Real> Activate<'_, T> {
    #[inline(always)]
    fn apply<S: Simd>(&mut self, simd: S, f: impl Fn(Vector<T, S>) -> Vector<T, S> + Copy) {
        let width = Vector::<T, S>::WIDTH;
        match self.leak {
            LeakRates::None => {
                for values in self.values.chunks_mut(width) {
                    f(Vector::load(simd, values)).store(values);
                }
            }
            LeakRates::Shared(rate) => leak_at_one_rate(simd, f, rate, self.previous, self.values),
            LeakRates::PerUnit(rates) if self.lanes == 1 => {
                let units = self.previous.chunks(width).zip(self.values.chunks_mut(width));
                for (rates, (previous, values)) in rates.chunks(width).zip(units) {
                    leak(simd, f, Vector::load(simd, rates), previous, values);
                }
            }
            LeakRates::PerUnit(rates) => {
                let units = self.previous.chunks(self.lanes).zip(self.values.chunks_mut(self.lanes));
                for (&rate, (previous, values)) in rates.iter().zip(units) {
                    leak_at_one_rate(simd, f, rate, previous, values);
                }
            }
        }
    }
}

#[inline(always)]
fn leak_at_one_rate<T: Real, S: Simd>(
    simd: S,
    f: impl Fn(Vector<T, S>) -> Vector<T, S> + Copy,
    rate: T,
    previous: &[T],
    values: &mut [T],
) {
    let width = Vector::<T, S>::WIDTH;
    for (previous, values) in previous.chunks(width).zip(values.chunks_mut(width)) {
        leak(simd, f, Vector::splat(simd, rate), previous, values);
    }
}

#[inline(always)]
fn leak<T: Real, S: Simd>(
    simd: S,
    f: impl Fn(Vector<T, S>) -> Vector<T, S>,
    rate: Vector<T, S>,
    previous: &[T],
    values: &mut [T],
) {
    let previous = Vector::load(simd, previous);
    (f(Vector::load(simd, values)) - previous).mul_add(rate, previous).store(values);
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
fn exponential<T: Real, S: Simd>(simd: S, x: Vector<T, S>) -> Exponential<Vector<T, S>> {
    // ln 2 in two parts; the first is short enough to be multiplied by any exponent without rounding.
    const LN2_HIGH: f64 = 0.693_145_751_953_125;
    const LN2_LOW: f64 = 1.428_606_820_309_417_3e-6;
    let is_double = size_of::<T>() == 8;
    let constant = Vector::<T, S>::constant;
    // Adding this rounds to a whole number and leaves that number's biased exponent in the lowest bits.
    let rounder = constant(simd, 1.5 / T::PRECISION + if is_double { 1023.0 } else { 127.0 });
    let shifted = x.mul_add(constant(simd, std::f64::consts::LOG2_E), rounder);
    let exponent = shifted - rounder;
    let rest = exponent.mul_add(constant(simd, -LN2_LOW), exponent.mul_add(constant(simd, -LN2_HIGH), x));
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
        power: Vector::from_fn(simd, |slot| shifted.get(slot).mantissa_to_exponent()),
        even: even.mul_add(square, constant(simd, 1.0)),
        odd: odd.mul_add(square, constant(simd, 0.5)) * rest,
    }
}

/// Exactly odd, and accurate relative to its value however small.
#[inline(always)]
fn tanh<T: Real, S: Simd>(simd: S, x: Vector<T, S>) -> Vector<T, S> {
    const ROUNDS_TO_ONE: f64 = 20.0;
    let size = x.times_sign_of(x).at_most(Vector::constant(simd, ROUNDS_TO_ONE));
    let Exponential { power, even, odd } = exponential(simd, size + size);
    let one = Vector::constant(simd, 1.0);
    let (below, above) = (power - one, power + one);
    (below.mul_add(even, above * odd) / above.mul_add(even, below * odd)).times_sign_of(x)
}

#[inline(always)]
fn sigmoid<T: Real, S: Simd>(simd: S, x: Vector<T, S>) -> Vector<T, S> {
    let limit = if size_of::<T>() == 8 { 700.0 } else { 85.0 };
    let x = x.at_most(Vector::constant(simd, limit)).at_least(Vector::constant(simd, -limit));
    let Exponential { power, even, odd } = exponential(simd, x);
    let numerator = power * (even + odd);
    numerator / (numerator + (even - odd))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::SimdLevel;
    use crate::kernels::Dispatcher;

    fn activate<T: Real>(level: SimdLevel, activation: Activation, inputs: &[f64]) -> Vec<f64> {
        let mut values: Vec<T> = inputs.iter().map(|&x| T::narrow(x)).collect();
        let mut kernel = Activate { activation, leak: LeakRates::None, lanes: 1, previous: &[], values: &mut values };
        Dispatcher::new(level).run(&mut kernel);
        values.into_iter().map(T::widen).collect()
    }

    fn check_accuracy<T: Real>() {
        let grid = (-40_000..=40_000).map(|i| f64::from(i) * 0.001_003);
        let inputs: Vec<f64> = grid.chain((1..30).map(|i| 0.1f64.powi(i))).map(|x| T::narrow(x).widen()).collect();
        let exact: [(Activation, fn(f64) -> f64); 4] = [
            (Activation::Tanh, f64::tanh),
            (Activation::Sigmoid, |x| 1.0 / (1.0 + (-x).exp())),
            (Activation::Relu, |x| x.max(0.0)),
            (Activation::Identity, |x| x),
        ];
        for level in SimdLevel::available() {
            for (activation, f) in exact {
                for (&x, got) in inputs.iter().zip(activate::<T>(level, activation, &inputs)) {
                    assert!((got - f(x)).abs() <= 4.0 * T::PRECISION * f(x).abs(), "{activation}({x}) on {level}");
                }
                assert!(activate::<T>(level, activation, &[f64::NAN])[0].is_nan());
            }
            let extremes = [f64::NEG_INFINITY, -1e30, 0.0, 1e30, f64::INFINITY];
            assert_eq!(activate::<T>(level, Activation::Tanh, &extremes), [-1.0, -1.0, 0.0, 1.0, 1.0]);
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
