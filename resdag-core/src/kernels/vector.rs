//! One vector type over `f32` and `f64`, so that each kernel is written once.

use std::ops::{Add, Div, Mul, Sub};

use bytemuck::Pod;
use pulp::Simd;

use crate::Real;

/// The `pulp` operations on one float type. Its path is private, which seals [`Real`].
pub trait Element: Pod + Send + Sync {
    type Raw<S: Simd>: Pod;

    fn raw_splat<S: Simd>(simd: S, value: Self) -> Self::Raw<S>;
    fn raw_load_partial<S: Simd>(simd: S, values: &[Self]) -> Self::Raw<S>;
    fn raw_store_partial<S: Simd>(simd: S, slots: &mut [Self], a: Self::Raw<S>);
    fn raw_add<S: Simd>(simd: S, a: Self::Raw<S>, b: Self::Raw<S>) -> Self::Raw<S>;
    fn raw_sub<S: Simd>(simd: S, a: Self::Raw<S>, b: Self::Raw<S>) -> Self::Raw<S>;
    fn raw_mul<S: Simd>(simd: S, a: Self::Raw<S>, b: Self::Raw<S>) -> Self::Raw<S>;
    fn raw_div<S: Simd>(simd: S, a: Self::Raw<S>, b: Self::Raw<S>) -> Self::Raw<S>;
    fn raw_and<S: Simd>(simd: S, a: Self::Raw<S>, b: Self::Raw<S>) -> Self::Raw<S>;
    fn raw_xor<S: Simd>(simd: S, a: Self::Raw<S>, b: Self::Raw<S>) -> Self::Raw<S>;
    fn raw_fma<S: Simd>(simd: S, a: Self::Raw<S>, b: Self::Raw<S>, c: Self::Raw<S>)
    -> Self::Raw<S>;
    fn raw_total<S: Simd>(simd: S, a: Self::Raw<S>) -> Self;
    /// `then` where `a > b`, else `otherwise`.
    fn raw_if_greater<S: Simd>(
        simd: S,
        compared: [Self::Raw<S>; 2],
        choices: [Self::Raw<S>; 2],
    ) -> Self::Raw<S>;
    /// Every bit set where `a > b`, and none elsewhere.
    fn raw_greater_bits<S: Simd>(simd: S, a: Self::Raw<S>, b: Self::Raw<S>) -> Self::Raw<S>;
    /// `a − b`, with the bits of each slot taken as a whole number.
    fn raw_sub_bits<S: Simd>(simd: S, a: Self::Raw<S>, b: Self::Raw<S>) -> Self::Raw<S>;
    /// The bits as a whole number, which must be small.
    fn bits_as_count(self) -> i32;
    /// Shifts the lowest bits of the mantissa into the exponent.
    fn mantissa_to_exponent(self) -> Self;
}

macro_rules! forward {
    ($($name:ident($($argument:ident),+) = $target:ident;)+) => {$(
        #[inline(always)]
        fn $name<S: Simd>(simd: S, $($argument: Self::Raw<S>),+) -> Self::Raw<S> {
            simd.$target($($argument),+)
        }
    )+};
}

macro_rules! impl_element {
    ($float:ident, $raw:ident, $splat:ident, $load:ident, $store:ident, $total:ident, $greater:ident, $select:ident,
     $add:ident, $sub:ident, $mul:ident, $div:ident, $and:ident, $xor:ident, $fma:ident,
     $sub_bits:ident) => {
        impl Element for $float {
            type Raw<S: Simd> = S::$raw;

            forward! {
                raw_add(a, b) = $add;
                raw_sub(a, b) = $sub;
                raw_mul(a, b) = $mul;
                raw_div(a, b) = $div;
                raw_and(a, b) = $and;
                raw_xor(a, b) = $xor;
                raw_fma(a, b, c) = $fma;
            }

            #[inline(always)]
            fn raw_splat<S: Simd>(simd: S, value: Self) -> S::$raw {
                simd.$splat(value)
            }

            #[inline(always)]
            fn raw_load_partial<S: Simd>(simd: S, values: &[Self]) -> S::$raw {
                simd.$load(values)
            }

            #[inline(always)]
            fn raw_store_partial<S: Simd>(simd: S, slots: &mut [Self], a: S::$raw) {
                simd.$store(slots, a);
            }

            #[inline(always)]
            fn raw_total<S: Simd>(simd: S, a: S::$raw) -> Self {
                simd.$total(a)
            }

            #[inline(always)]
            fn raw_if_greater<S: Simd>(
                simd: S,
                [a, b]: [S::$raw; 2],
                [then, otherwise]: [S::$raw; 2],
            ) -> S::$raw {
                simd.$select(simd.$greater(a, b), then, otherwise)
            }

            #[inline(always)]
            fn raw_greater_bits<S: Simd>(simd: S, a: S::$raw, b: S::$raw) -> S::$raw {
                let mask = simd.$greater(a, b);
                // Where a mask is as wide as a vector it already has those bits.
                bytemuck::try_cast(mask).unwrap_or(simd.$select(
                    mask,
                    simd.$splat(Self::from_bits(!0)),
                    simd.$splat(0.0),
                ))
            }

            #[inline(always)]
            fn raw_sub_bits<S: Simd>(simd: S, a: S::$raw, b: S::$raw) -> S::$raw {
                bytemuck::cast(simd.$sub_bits(bytemuck::cast(a), bytemuck::cast(b)))
            }

            #[inline(always)]
            fn bits_as_count(self) -> i32 {
                self.to_bits() as i32
            }

            #[inline(always)]
            fn mantissa_to_exponent(self) -> Self {
                Self::from_bits(self.to_bits() << (Self::MANTISSA_DIGITS - 1))
            }
        }
    };
}

impl_element! {
    f32, f32s, splat_f32s, partial_load_f32s, partial_store_f32s, reduce_sum_f32s, greater_than_f32s, select_f32s,
    add_f32s, sub_f32s, mul_f32s, div_f32s, and_f32s, xor_f32s, mul_add_e_f32s, sub_u32s
}
impl_element! {
    f64, f64s, splat_f64s, partial_load_f64s, partial_store_f64s, reduce_sum_f64s, greater_than_f64s, select_f64s,
    add_f64s, sub_f64s, mul_f64s, div_f64s, and_f64s, xor_f64s, mul_add_e_f64s, sub_u64s
}

/// `N` registers of `T` values on instruction set `S`. Their instructions interleave, which hides
/// their latency.
#[derive(Clone, Copy)]
pub(crate) struct Vector<T: Real, S: Simd, const N: usize = 1> {
    simd: S,
    raw: [T::Raw<S>; N],
}

/// A vector whose register `$index` is `$register`. A closure would not inherit the instruction
/// set.
macro_rules! each {
    ($simd:expr, |$index:ident| $register:expr) => {{
        let mut raw = [bytemuck::Zeroable::zeroed(); N];
        #[allow(clippy::needless_range_loop)]
        for $index in 0..N {
            raw[$index] = $register;
        }
        Vector { simd: $simd, raw }
    }};
}

impl<T: Real, S: Simd, const N: usize> Vector<T, S, N> {
    const REGISTER: usize = size_of::<T::Raw<S>>() / size_of::<T>();
    /// The values in the vector.
    pub(crate) const WIDTH: usize = N * Self::REGISTER;

    #[inline(always)]
    pub(crate) fn splat(simd: S, value: T) -> Self {
        Self {
            simd,
            raw: [T::raw_splat(simd, value); N],
        }
    }

    /// A stored value in every slot.
    #[inline(always)]
    pub(crate) fn splat_from<W: Real>(simd: S, value: &W) -> Self {
        #[cfg(target_arch = "x86_64")]
        if size_of::<W>() < size_of::<T>() && size_of::<T::Raw<S>>() == 64 {
            // SAFETY: `W` is `f32`, and only AVX-512 has registers of this size.
            return Self::from_registers(
                simd,
                [unsafe { widen_to_all(std::ptr::from_ref(value).cast()) }; N],
            );
        }
        Self::splat(simd, T::narrow(value.widen()))
    }

    #[inline(always)]
    pub(crate) fn constant(simd: S, value: f64) -> Self {
        Self::splat(simd, T::narrow(value))
    }

    /// `pulp` has no portable widening, gather or shift. The compiler makes them from this loop
    /// over the slots.
    #[inline(always)]
    pub(crate) fn from_fn(simd: S, value: impl Fn(usize) -> T) -> Self {
        each!(simd, |register| {
            let mut raw: T::Raw<S> = bytemuck::Zeroable::zeroed();
            let slots: &mut [T] = bytemuck::cast_slice_mut(std::slice::from_mut(&mut raw));
            for (index, slot) in slots.iter_mut().enumerate() {
                *slot = value(register * Self::REGISTER + index);
            }
            raw
        })
    }

    #[inline(always)]
    pub(crate) fn slots(&self) -> &[T] {
        bytemuck::cast_slice(&self.raw)
    }

    /// Reads `WIDTH` values, converting them from their storage type.
    ///
    /// # Safety
    /// `values` must be valid for reading `WIDTH` values.
    #[inline(always)]
    pub(crate) unsafe fn read<W: Real>(simd: S, values: *const W) -> Self {
        if size_of::<W>() == size_of::<T>() {
            // SAFETY: `W` is `T`, and the caller vouches for the range.
            each!(simd, |index| unsafe {
                values.cast::<T::Raw<S>>().add(index).read_unaligned()
            })
        } else {
            Self::from_fn(simd, |index| {
                // SAFETY: the caller vouches for the range.
                T::narrow(unsafe { *values.add(index) }.widen())
            })
        }
    }

    /// The first `WIDTH` values, padded with zeros if there are fewer.
    #[inline(always)]
    pub(crate) fn load(simd: S, values: &[T]) -> Self {
        if values.len() >= Self::WIDTH {
            // SAFETY: the length was just checked.
            unsafe { Self::read(simd, values.as_ptr()) }
        } else {
            each!(simd, |index| T::raw_load_partial(
                simd,
                &values[values.len().min(index * Self::REGISTER)..]
            ))
        }
    }

    /// Fills the first `WIDTH` slots, or all if there are fewer.
    #[inline(always)]
    pub(crate) fn store(self, slots: &mut [T]) {
        let len = slots.len();
        #[allow(clippy::needless_range_loop)]
        if len >= Self::WIDTH {
            for index in 0..N {
                // SAFETY: the length was just checked.
                unsafe {
                    slots
                        .as_mut_ptr()
                        .cast::<T::Raw<S>>()
                        .add(index)
                        .write_unaligned(self.raw[index])
                }
            }
        } else {
            for index in 0..N {
                T::raw_store_partial(
                    self.simd,
                    &mut slots[len.min(index * Self::REGISTER)..],
                    self.raw[index],
                );
            }
        }
    }

    /// `self * factor + addend`, fused where the instruction set can.
    #[inline(always)]
    pub(crate) fn mul_add(self, factor: Self, addend: Self) -> Self {
        each!(self.simd, |i| T::raw_fma(
            self.simd,
            self.raw[i],
            factor.raw[i],
            addend.raw[i]
        ))
    }

    /// The sum of the slots.
    #[inline(always)]
    pub(crate) fn total(self) -> T {
        let mut sum = self.raw[0];
        for &register in &self.raw[1..] {
            sum = T::raw_add(self.simd, sum, register);
        }
        T::raw_total(self.simd, sum)
    }

    /// Unlike the CPU's minimum and maximum, these two keep a NaN in `self` on every instruction
    /// set.
    #[inline(always)]
    pub(crate) fn at_most(self, limit: Self) -> Self {
        each!(self.simd, |i| T::raw_if_greater(
            self.simd,
            [self.raw[i], limit.raw[i]],
            [limit.raw[i], self.raw[i]]
        ))
    }

    #[inline(always)]
    pub(crate) fn at_least(self, limit: Self) -> Self {
        each!(self.simd, |i| T::raw_if_greater(
            self.simd,
            [limit.raw[i], self.raw[i]],
            [limit.raw[i], self.raw[i]]
        ))
    }

    /// A mask of the slots that are above `limit`, which no NaN is.
    #[inline(always)]
    pub(crate) fn is_above(self, limit: Self) -> Self {
        each!(self.simd, |i| T::raw_greater_bits(
            self.simd,
            self.raw[i],
            limit.raw[i]
        ))
    }

    /// The slots of the mask as they are, and the others as 0.
    #[inline(always)]
    pub(crate) fn only_in(self, mask: Self) -> Self {
        each!(self.simd, |i| T::raw_and(
            self.simd,
            self.raw[i],
            mask.raw[i]
        ))
    }

    /// Adds one to each slot of the mask, in a vector whose bits are whole numbers. As such a
    /// number a slot of a mask is −1, so this takes one instruction.
    #[inline(always)]
    pub(crate) fn counting(self, mask: Self) -> Self {
        each!(self.simd, |i| T::raw_sub_bits(
            self.simd,
            self.raw[i],
            mask.raw[i]
        ))
    }

    /// Flips the sign of each slot in which `other` is negative.
    #[inline(always)]
    pub(crate) fn times_sign_of(self, other: Self) -> Self {
        let sign_bit = T::raw_splat(self.simd, T::narrow(-0.0));
        each!(self.simd, |i| T::raw_xor(
            self.simd,
            self.raw[i],
            T::raw_and(self.simd, other.raw[i], sign_bit)
        ))
    }

    /// The vector of these registers.
    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    pub(super) fn from_registers(simd: S, registers: [impl Pod; N]) -> Self {
        each!(simd, |index| bytemuck::cast(registers[index]))
    }
}

/// Loads, broadcasts and widens in one instruction. The compiler would use three, even for the
/// intrinsics.
///
/// # Safety
/// `value` must be valid for reading, and the CPU must have AVX-512.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512f")]
#[inline]
unsafe fn widen_to_all(value: *const f32) -> std::arch::x86_64::__m512d {
    let wide;
    // SAFETY: the instruction only reads the four bytes at `value`.
    unsafe {
        std::arch::asm!(
            "vcvtps2pd {wide}, dword ptr [{value}]{{1to8}}",
            wide = lateout(zmm_reg) wide,
            value = in(reg) value,
            options(pure, readonly, nostack, preserves_flags),
        );
    }
    wide
}

macro_rules! impl_operator {
    ($($operator:ident, $method:ident, $target:ident;)+) => {$(
        impl<T: Real, S: Simd, const N: usize> $operator for Vector<T, S, N> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                each!(self.simd, |i| T::$target(self.simd, self.raw[i], other.raw[i]))
            }
        }
    )+};
}

impl_operator! {
    Add, add, raw_add;
    Sub, sub, raw_sub;
    Mul, mul, raw_mul;
    Div, div, raw_div;
}
