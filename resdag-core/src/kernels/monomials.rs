//! All monomials up to a degree, each as one product of two earlier terms.

use std::ops::Range;

use pulp::Simd;

use super::{Dispatcher, Kernel, Vector};
use crate::{Real, SimdLevel};

/// The terms are the variables, then the monomials of degree 2, 3 and so on, each degree in
/// lexicographic order.
pub(crate) struct Monomials {
    variables: usize,
    /// The two factors of each term after the variables. Both come before it.
    factors: Vec<[u32; 2]>,
    highest: Range<usize>,
    dispatcher: Dispatcher,
}

impl Monomials {
    /// The number of terms must fit in memory and in 32 bits.
    pub(crate) fn new(variables: usize, degree: usize, level: SimdLevel) -> Self {
        // The monomials that start with variable i are that variable times a tail of the degree
        // below.
        let mut factors = Vec::new();
        let mut tails = Vec::from_iter(0..variables);
        let mut highest = 0..variables;
        for _ in 1..degree {
            for (variable, tail) in tails.iter_mut().enumerate() {
                let others = std::mem::replace(tail, variables + factors.len())..highest.end;
                factors.extend(others.map(|other| [variable as u32, other as u32]));
            }
            highest = highest.end..variables + factors.len();
        }
        Self {
            variables,
            factors,
            highest,
            dispatcher: Dispatcher::new(level),
        }
    }

    pub(crate) fn term_count(&self) -> usize {
        self.highest.end
    }

    /// The terms of the highest degree.
    pub(crate) fn highest(&self) -> Range<usize> {
        self.highest.clone()
    }

    /// Computes the interleaved `terms` from the variables at their start.
    #[inline]
    pub(crate) fn fill<T: Real>(&self, lanes: usize, terms: &mut [T]) {
        assert!(self.term_count().checked_mul(lanes) == Some(terms.len()));
        if lanes > 1 {
            return self.dispatcher.run(&mut Batch {
                monomials: self,
                lanes,
                terms,
            });
        }
        for (index, &[a, b]) in (self.variables..).zip(&self.factors) {
            // SAFETY: all three are terms, and the length was just checked.
            unsafe {
                *terms.get_unchecked_mut(index) =
                    *terms.get_unchecked(a as usize) * *terms.get_unchecked(b as usize)
            };
        }
    }

    /// As [`fill`](Self::fill) for lane 0, with the product rule for the other lanes.
    pub(crate) fn fill_tangent<T: Real>(&self, lanes: usize, terms: &mut [T]) {
        for (index, factors) in (self.variables..).zip(&self.factors) {
            let (known, rest) = terms.split_at_mut(index * lanes);
            let [a, b] = factors.map(|factor| &known[factor as usize * lanes..][..lanes]);
            for (product, (&along_a, &along_b)) in rest.iter_mut().zip(a.iter().zip(b)) {
                *product = a[0] * along_b + b[0] * along_a;
            }
            rest[0] = a[0] * b[0];
        }
    }
}

struct Batch<'a, T> {
    monomials: &'a Monomials,
    lanes: usize,
    terms: &'a mut [T],
}

impl<T: Real> Kernel for Batch<'_, T> {
    #[inline(always)]
    fn run<S: Simd>(&mut self, simd: S) {
        let lanes = self.lanes;
        let width = Vector::<T, S>::WIDTH;
        for (index, factors) in (self.monomials.variables..).zip(&self.monomials.factors) {
            let (known, rest) = self.terms.split_at_mut(index * lanes);
            let [a, b] =
                factors.map(|factor| known[factor as usize * lanes..][..lanes].chunks(width));
            for (product, (a, b)) in rest[..lanes].chunks_mut(width).zip(a.zip(b)) {
                (Vector::<T, S>::load(simd, a) * Vector::load(simd, b)).store(product);
            }
        }
    }
}
