//! Buffers for the kernels.

use super::Element;

/// A buffer aligned to cache lines, so that no vector load straddles two.
pub(crate) type Buffer<T> = aligned_vec::AVec<T>;

pub(crate) fn zeroed<T: Element>(len: usize) -> Buffer<T> {
    let mut buffer = Buffer::with_capacity(0, len);
    ask_for_huge_pages(buffer.as_mut_ptr(), len);
    buffer.resize(len, T::zeroed());
    buffer
}

/// Zeros that the system has not yet touched, so that the threads which fill them share that cost.
pub(crate) fn untouched_zeros(len: usize) -> Vec<f64> {
    let mut zeros = vec![0.0; len];
    ask_for_huge_pages(zeros.as_mut_ptr(), len);
    zeros
}

/// Pulls values that another core has just written into this core's cache. In order, that is
/// several times faster than in the order of a sparse product.
#[inline]
pub(crate) fn fetch<T: Element>(values: &[T]) {
    for value in values.iter().step_by(super::product::line::<T>()) {
        // SAFETY: it is a reference. The read is volatile only so that it is not optimised away.
        unsafe { std::ptr::read_volatile(value) };
    }
}

/// Asks for a cache line ahead of its use. The address need not be valid.
#[inline(always)]
pub(super) fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, and every x86-64 CPU has it.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(address.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// With small pages, faults and address translation take a tenth or more of a large fit.
#[cfg(target_os = "linux")]
fn ask_for_huge_pages<T>(start: *mut T, len: usize) {
    const HUGE_PAGE: usize = 2 << 20;
    let first = start
        .cast::<u8>()
        .map_addr(|address| address.next_multiple_of(HUGE_PAGE));
    let bytes =
        (start.addr() + len * size_of::<T>()).saturating_sub(first.addr()) / HUGE_PAGE * HUGE_PAGE;
    if bytes > 0 {
        // SAFETY: the range lies within the allocation, and this advice changes no content. Failure
        // is harmless.
        unsafe { libc::madvise(first.cast(), bytes, libc::MADV_HUGEPAGE) };
    }
}

#[cfg(not(target_os = "linux"))]
fn ask_for_huge_pages<T>(_: *mut T, _: usize) {}
