use pulp::{Arch, Simd};
use strum::VariantArray;

/// An instruction set for the kernels. One binary holds all those of its architecture.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
    strum::VariantNames,
)]
#[strum(serialize_all = "lowercase")]
pub enum SimdLevel {
    /// 512-bit vectors on x86-64.
    Avx512,
    /// 256-bit vectors with fused multiply-add on x86-64.
    Avx2,
    /// 128-bit vectors on 64-bit Arm.
    Neon,
    /// One value at a time, on any CPU.
    Scalar,
}

impl SimdLevel {
    /// The levels that this CPU can run, widest first.
    pub fn available() -> impl Iterator<Item = Self> {
        Self::VARIANTS
            .iter()
            .copied()
            .filter(|level| level.is_available())
    }

    /// The widest level that this CPU can run.
    pub fn best() -> Self {
        Self::available().next().unwrap_or(Self::Scalar)
    }

    /// Whether this CPU can run the level.
    pub fn is_available(self) -> bool {
        self.arch().is_some()
    }

    fn arch(self) -> Option<Arch> {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Avx512 => pulp::x86::V4::try_new().map(Arch::V4),
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 => pulp::x86::V3::try_new().map(Arch::V3),
            #[cfg(target_arch = "aarch64")]
            Self::Neon => pulp::aarch64::Neon::try_new().map(Arch::Neon),
            Self::Scalar => Some(Arch::Scalar),
            _ => None,
        }
    }
}

/// Work that is compiled once for each instruction set. Everything that `run` calls must be inlined
/// into it.
pub(crate) trait Kernel: Sized {
    fn run<S: Simd>(&mut self, simd: S);

    /// Calls `run` with the dispatcher's instruction set. A large kernel overrides this to call its
    /// [`Precompiled`](super::Precompiled) copy.
    #[inline]
    fn dispatch(&mut self, dispatcher: Dispatcher) {
        dispatcher.instantiate(self);
    }
}

/// Runs kernels on one instruction set.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Dispatcher(Arch);

impl Dispatcher {
    pub(crate) fn new(level: SimdLevel) -> Self {
        Self(level.arch().unwrap_or(Arch::Scalar))
    }

    /// Compiles plain loops for this instruction set. `work` must be marked to be inlined.
    #[inline]
    pub(crate) fn vectorise(self, work: impl FnOnce()) {
        self.0.dispatch(work);
    }

    #[inline]
    pub(crate) fn run(self, kernel: &mut impl Kernel) {
        kernel.dispatch(self);
    }

    /// Compiles the kernel for every instruction set in the calling crate, and runs it on this one.
    #[inline]
    pub(super) fn instantiate(self, kernel: &mut impl Kernel) {
        // By reference: copying the arguments costs as much as a small kernel.
        struct Call<'a, K>(&'a mut K);

        impl<K: Kernel> pulp::WithSimd for Call<'_, K> {
            type Output = ();

            #[inline(always)]
            fn with_simd<S: Simd>(self, simd: S) {
                self.0.run(simd);
            }
        }

        self.0.dispatch(Call(kernel));
    }
}
