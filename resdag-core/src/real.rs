use crate::kernels::{Element, Precompiled};
use crate::{Backend, Engine};

/// A floating-point type that cells and backends compute in: `f32` or `f64`.
#[expect(private_bounds, reason = "only this crate implements the trait")]
pub trait Real: nalgebra::RealField + Element + Precompiled + Default {
    /// The distance from 1 to the next value.
    const PRECISION: f64;

    /// The nearest value to an `f64`.
    fn narrow(value: f64) -> Self;

    /// The same value as an `f64`.
    fn widen(self) -> f64;

    /// The engine's backend in this precision.
    fn backend(engine: &Engine) -> &dyn Backend<Self>;
}

macro_rules! impl_real {
    ($float:ty) => {
        impl Real for $float {
            const PRECISION: f64 = <$float>::EPSILON as f64;

            #[inline(always)]
            fn narrow(value: f64) -> Self {
                value as $float
            }

            #[inline(always)]
            fn widen(self) -> f64 {
                f64::from(self)
            }

            fn backend(engine: &Engine) -> &dyn Backend<Self> {
                &*engine.backend
            }
        }
    };
}

impl_real!(f32);
impl_real!(f64);
