use std::sync::OnceLock;

use resdag_core::Engine;
use sysinfo::{MemoryRefreshKind, ProcessRefreshKind, ProcessesToUpdate, RefreshKind, System};

use super::{Error, Result};

/// The built-in backends. Each is there if its cargo feature is on.
///
/// ```
/// use resdag::prelude::*;
///
/// let engine = BackendKind::default().engine()?.with_threads(1);
/// let model = Esn::new(50).engine(engine).fit(&Lorenz::default().generate(500)?)?;
/// # Ok::<(), resdag::Error>(())
/// ```
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantNames,
)]
#[strum(serialize_all = "lowercase")]
pub enum BackendKind {
    /// faer, in pure Rust.
    Faer,
    /// The system's OpenBLAS.
    Blas,
}

impl Default for BackendKind {
    /// faer, unless this build has only OpenBLAS.
    fn default() -> Self {
        Self::built().next().unwrap_or(Self::Faer)
    }
}

impl BackendKind {
    /// The backends in this build.
    pub fn built() -> impl Iterator<Item = Self> {
        [
            (Self::Faer, cfg!(feature = "faer")),
            (Self::Blas, cfg!(feature = "blas")),
        ]
        .into_iter()
        .filter_map(|(kind, is_built)| is_built.then_some(kind))
    }

    /// An engine on this backend, limited to the memory of the machine or its control group.
    ///
    /// # Errors
    /// If this build lacks the backend, or its OpenBLAS has 64-bit integers.
    pub fn engine(self) -> Result<Engine> {
        let engine: Option<Engine> = match self {
            #[cfg(feature = "faer")]
            Self::Faer => Some(resdag_faer::engine()),
            #[cfg(feature = "blas")]
            Self::Blas => resdag_blas::check_library().map(|()| Some(resdag_blas::engine()))?,
            #[allow(unreachable_patterns)]
            _ => None,
        };
        Ok(engine
            .ok_or(Error::BackendMissing(self))?
            .with_memory_limit(memory_for_one_of(1)))
    }

    /// The library behind this backend; for OpenBLAS, with its version and the kernel that it
    /// picked.
    pub fn description(self) -> String {
        match self {
            #[cfg(feature = "blas")]
            Self::Blas => resdag_blas::description(),
            _ => self.to_string(),
        }
    }
}

/// In a build with OpenBLAS, ends the threads that it starts when it is loaded. resdag never uses
/// them, but they spin on the other cores for their first tenth of a second. A short-lived program
/// should call this first thing in `main`.
pub fn stop_idle_blas_threads() {
    #[cfg(feature = "blas")]
    resdag_blas::stop_idle_threads();
}

/// The bytes that the machine has, and that this process' control group may use.
#[derive(Clone, Copy)]
struct Memory {
    machine: u64,
    control_group: u64,
}

fn measure_memory() -> Memory {
    let wanted = RefreshKind::nothing().with_memory(MemoryRefreshKind::everything());
    let Ok(mut system) = System::new_with_specifics(wanted) else {
        return Memory {
            machine: u64::MAX,
            control_group: u64::MAX,
        };
    };
    let own_group = sysinfo::get_current_pid().ok().and_then(|id| {
        let own_process = ProcessesToUpdate::Some(&[id]);
        system.refresh_processes_specifics(own_process, false, ProcessRefreshKind::nothing());
        system.process(id)?.cgroup_limits()
    });
    let groups = own_group.into_iter().chain(system.cgroup_limits());
    // Where it cannot read an amount, sysinfo reports 0 bytes.
    let or_unlimited = |bytes: Option<u64>| bytes.filter(|&bytes| bytes > 0).unwrap_or(u64::MAX);
    Memory {
        machine: or_unlimited(Some(system.total_memory())),
        control_group: or_unlimited(groups.map(|limits| limits.total_memory).min()),
    }
}

/// The memory of one of this many processes on the machine. They are taken to share
/// their control group's limit, as the tasks of a Slurm step do.
pub(crate) fn memory_for_one_of(processes: u64) -> u64 {
    static MEMORY: OnceLock<Memory> = OnceLock::new();
    let memory = MEMORY.get_or_init(measure_memory);
    memory.control_group.min(memory.machine) / processes
}
