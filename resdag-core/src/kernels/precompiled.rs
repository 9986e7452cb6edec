//! The large kernels, compiled here once for each precision.
//!
//! Cells are generic, and a generic function is compiled again in every crate that uses it, with
//! that crate's level of optimisation. These entry points are not generic, so other crates call
//! this crate's copy.

use super::operator::pack_as;
use super::{Activate, Dispatcher, Operator};
use crate::{SimdLevel, Values, Weights};

/// The kernels of `f32` or of `f64`.
pub(crate) trait Precompiled: Sized {
    fn pack(weights: &Weights, level: SimdLevel) -> Box<dyn Operator<Self>>;
    fn activate(kernel: &mut Activate<'_, Self>, dispatcher: Dispatcher);
}

impl Precompiled for f32 {
    #[inline(never)]
    fn pack(weights: &Weights, level: SimdLevel) -> Box<dyn Operator<f32>> {
        pack_as::<f32, f32>(weights, level)
    }

    #[inline(never)]
    fn activate(kernel: &mut Activate<'_, f32>, dispatcher: Dispatcher) {
        dispatcher.instantiate(kernel);
    }
}

impl Precompiled for f64 {
    #[inline(never)]
    fn pack(weights: &Weights, level: SimdLevel) -> Box<dyn Operator<f64>> {
        match weights.values() {
            Values::Narrow(_) => pack_as::<f64, f32>(weights, level),
            Values::Wide(_) => pack_as::<f64, f64>(weights, level),
        }
    }

    #[inline(never)]
    fn activate(kernel: &mut Activate<'_, f64>, dispatcher: Dispatcher) {
        dispatcher.instantiate(kernel);
    }
}
