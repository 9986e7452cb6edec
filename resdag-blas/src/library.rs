//! What is particular to OpenBLAS: its threads and its description of itself.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int};
use std::sync::{Condvar, LazyLock, Mutex, MutexGuard, OnceLock, PoisonError};

use resdag_core::{Error, Result};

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

/// The calls that may run at once. Each takes a buffer from a table with room for 50, or for two
/// for each of the threads that the library was built for, and its own threads may hold half.
fn most_callers() -> usize {
    // A serial build may lack the locks that concurrent calls need.
    if build() == SERIAL {
        return 1;
    }
    let built_for = config()
        .split(' ')
        .find_map(|word| word.strip_prefix("MAX_THREADS=")?.parse().ok());
    built_for.unwrap_or(0).max(25)
}

static FREE_TURNS: LazyLock<Mutex<usize>> = LazyLock::new(|| Mutex::new(most_callers()));
static TURN_ENDED: Condvar = Condvar::new();

fn free_turns() -> MutexGuard<'static, usize> {
    FREE_TURNS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The right to be inside the library.
pub(crate) struct Turn(());

impl Drop for Turn {
    fn drop(&mut self) {
        *free_turns() += 1;
        TURN_ENDED.notify_one();
    }
}

/// Gives the calling thread one OpenMP thread. Since 0.3.22, OpenBLAS reads that count in every call
/// and no longer sets it.
fn limit_openmp() {
    #[cfg(unix)]
    // SAFETY: the OpenMP standard gives this function this signature. It is looked up by name because
    // only OpenMP builds bring it.
    unsafe {
        let address = libc::dlsym(libc::RTLD_DEFAULT, c"omp_set_num_threads".as_ptr());
        if let Some(set_threads) =
            std::mem::transmute::<*mut libc::c_void, Option<extern "C" fn(c_int)>>(address)
        {
            return set_threads(1);
        }
    }
    openblas_set_num_threads(1);
}

/// Makes the calling thread ready for one call. Keep the result until the call returns.
pub(crate) fn enter() -> Turn {
    thread_local!(static IS_LIMITED: Cell<bool> = const { Cell::new(false) });
    let mut free = TURN_ENDED
        .wait_while(free_turns(), |free| *free == 0)
        .unwrap_or_else(PoisonError::into_inner);
    // OpenMP keeps a count for each thread.
    if build() == OPENMP && !IS_LIMITED.replace(true) {
        limit_openmp();
    }
    *free -= 1;
    Turn(())
}

/// Ends the threads that OpenBLAS starts when it is loaded. resdag never uses them, but they spin
/// on the other cores for their first tenth of a second. Call this first thing in `main`, before
/// anything else can be using them.
pub fn stop_idle_threads() {
    #[cfg(unix)]
    if ![SERIAL, OPENMP].contains(&build()) {
        // SAFETY: this is the function that OpenBLAS itself calls before a fork, and it starts its
        // threads again if it needs them. It is looked up by name because only threaded builds have
        // it.
        unsafe {
            let address = libc::dlsym(libc::RTLD_DEFAULT, c"blas_thread_shutdown_".as_ptr());
            if let Some(shut_down) =
                std::mem::transmute::<*mut libc::c_void, Option<extern "C" fn() -> c_int>>(address)
            {
                shut_down();
            }
        }
    }
}

/// OpenBLAS's version, build options and the kernel that it picked for this CPU.
pub fn description() -> String {
    config()
        + if build() == SERIAL {
            " (a serial build, in which threads take turns)"
        } else {
            ""
        }
}

/// Checks that the library that was loaded takes the integers that this crate passes.
///
/// # Errors
/// If it was built with 64-bit integers.
pub fn check_library() -> Result<()> {
    match config() {
        config if config.contains("USE64BITINT") => Err(Error::invalid(
            "the BLAS library",
            config,
            "load a build with 32-bit integers",
        )),
        _ => Ok(()),
    }
}

fn config() -> String {
    static BUFFER: Mutex<()> = Mutex::new(());
    let _only_reader = BUFFER.lock();
    // SAFETY: OpenBLAS returns a terminated string in a static buffer, which the next call
    // rewrites.
    unsafe { CStr::from_ptr(openblas_get_config()) }
        .to_string_lossy()
        .into_owned()
}
