//! What is particular to OpenBLAS: its threads and its description of itself.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

unsafe extern "C" {
    safe fn openblas_set_num_threads(threads: c_int);
    safe fn openblas_get_parallel() -> c_int;
    safe fn openblas_get_config() -> *const c_char;
}

/// What `openblas_get_parallel` returns for these builds.
const SERIAL: c_int = 0;
const OPENMP: c_int = 2;

/// Sets OpenBLAS to one thread, and tells how it was built.
fn build() -> c_int {
    static BUILD: OnceLock<c_int> = OnceLock::new();
    *BUILD.get_or_init(|| {
        openblas_set_num_threads(1);
        openblas_get_parallel()
    })
}

/// Makes the calling thread ready for one call. Keep the result until the call returns.
pub(crate) fn enter() -> Option<MutexGuard<'static, ()>> {
    static TURN: Mutex<()> = Mutex::new(());
    let take_turn = || TURN.lock().unwrap_or_else(PoisonError::into_inner);
    thread_local!(static IS_LIMITED: Cell<bool> = const { Cell::new(false) });
    // OpenMP keeps a count for each thread.
    if build() == OPENMP && !IS_LIMITED.replace(true) {
        let _turn = take_turn();
        openblas_set_num_threads(1);
    }
    // A serial build may lack the locks that concurrent calls need.
    (build() == SERIAL).then(take_turn)
}

/// Ends the threads that OpenBLAS starts when it is loaded. resdag never uses them, but they spin on the other cores
/// for their first tenth of a second. Call this first thing in `main`, before anything else can be using them.
pub fn stop_idle_threads() {
    #[cfg(unix)]
    if ![SERIAL, OPENMP].contains(&build()) {
        // SAFETY: this is the function that OpenBLAS itself calls before a fork, and it starts its threads again if
        // it needs them. It is looked up by name because only threaded builds have it.
        unsafe {
            let address = libc::dlsym(libc::RTLD_DEFAULT, c"blas_thread_shutdown_".as_ptr());
            if let Some(shut_down) = std::mem::transmute::<*mut libc::c_void, Option<extern "C" fn() -> c_int>>(address)
            {
                shut_down();
            }
        }
    }
}

/// OpenBLAS's version, build options and the kernel that it picked for this CPU.
pub fn description() -> String {
    static BUFFER: Mutex<()> = Mutex::new(());
    let _only_reader = BUFFER.lock();
    // SAFETY: OpenBLAS returns a terminated string in a static buffer, which the next call rewrites.
    unsafe { CStr::from_ptr(openblas_get_config()) }.to_string_lossy().into_owned()
}
