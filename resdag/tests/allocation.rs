//! What is allocated, counted by a global allocator. It is one test, so that nothing else runs
//! meanwhile.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use resdag::prelude::*;

thread_local!(static CALLS: std::cell::Cell<usize> = const { std::cell::Cell::new(0) });
static LIVE: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);

struct Counting;

// SAFETY: every call goes on to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        CALLS.set(CALLS.get() + 1);
        PEAK.fetch_max(
            LIVE.fetch_add(layout.size(), Relaxed) + layout.size(),
            Relaxed,
        );
        // SAFETY: the caller's promises are the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        LIVE.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the caller's promises are the same.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn peak_bytes(work: impl FnOnce()) -> usize {
    let before = LIVE.load(Relaxed);
    PEAK.store(before, Relaxed);
    work();
    PEAK.load(Relaxed) - before
}

#[test]
fn steps_allocate_nothing_and_memory_follows_the_weights() {
    let data = Lorenz::default().generate(300).unwrap();
    for toml in [
        "units = 70",
        "units = 70\n density = 0.05\n precision = 'f32'\n readout_input = 'ott'\n learn = 'increment'",
        "units = 70\n topology = 'diagonals'\n drivers = ['z']",
        "cell = 'ngrc'\n degree = 3",
    ] {
        let mut stepper = Config::from_toml(toml)
            .unwrap()
            .fit(&data)
            .unwrap()
            .stepper();
        let before = CALLS.get();
        data.rows().for_each(|row| _ = stepper.step(row).unwrap());
        assert_eq!(CALLS.get(), before, "{toml}");
    }

    let fit_bytes = |rows| {
        let data = Lorenz::default().generate(rows).unwrap();
        peak_bytes(|| _ = Esn::new(50).ridge(1e-3).fit(&data).unwrap())
    };
    assert!(
        fit_bytes(20_000) + 100_000 > fit_bytes(200_000),
        "a fit's memory grows with the rows"
    );

    let huge = Esn::new(100_000).density(1e-4);
    let bytes = peak_bytes(|| {
        assert_eq!(
            huge.reservoir(&data)
                .unwrap()
                .states(&data.slice(..5))
                .unwrap()
                .len(),
            5
        )
    });
    assert!(bytes < 200_000_000, "{bytes} bytes");
}
