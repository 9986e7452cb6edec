//! What is particular to OpenBLAS: its threads and its description of itself.

use std::ffi::{CStr, c_char, c_int};
use std::sync::{Mutex, MutexGuard, PoisonError};

unsafe extern "C" {
    safe fn openblas_set_num_threads(threads: c_int);
    safe fn openblas_get_parallel() -> c_int;
    safe fn openblas_get_config() -> *const c_char;
}

/// Makes the calling thread ready for one call. Keep the result until the call returns.
pub(crate) fn enter() -> Option<MutexGuard<'static, ()>> {
    static TURN: Mutex<()> = Mutex::new(());
    let take_turn = || TURN.lock().unwrap_or_else(PoisonError::into_inner);
    thread_local! {
        // Once for each thread, because an OpenMP build keeps the count for each.
        static IS_SERIAL_BUILD: bool = {
            let _turn = TURN.lock();
            openblas_set_num_threads(1);
            openblas_get_parallel() == 0
        };
    }
    // A serial build may lack the locks that concurrent calls need.
    IS_SERIAL_BUILD.with(|is_serial| is_serial.then(take_turn))
}

/// OpenBLAS's version, build options and the kernel that it picked for this CPU.
pub fn description() -> String {
    static BUFFER: Mutex<()> = Mutex::new(());
    let _only_reader = BUFFER.lock();
    // SAFETY: OpenBLAS returns a terminated string in a static buffer, which the next call rewrites.
    unsafe { CStr::from_ptr(openblas_get_config()) }.to_string_lossy().into_owned()
}
