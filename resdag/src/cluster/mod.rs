//! Joins the other processes of an MPI job.

mod launcher;
#[cfg(feature = "mpi")]
mod message_passing;

use launcher::Launched;
use resdag_core::{Engine, Ranks};

use crate::base::{Error, Result, memory_for_one_of};

/// The job that this process is a rank of; without a launcher, it is alone.
///
/// Every rank must make the same calls with the same data and options, from the thread that joined.
/// Fits, searches and forecasts are then shared out, and each rank gets the whole result.
///
/// ```
/// use resdag::prelude::*;
///
/// let cluster = resdag::Cluster::join()?;
/// let engine = cluster.share(BackendKind::default().engine()?)?;
/// let model = Esn::new(100).engine(engine).fit(&Lorenz::default().generate(1_000)?)?;
/// cluster.finish()?;
/// # Ok::<(), resdag::Error>(())
/// ```
#[derive(Default)]
pub struct Cluster {
    ranks: Ranks,
    /// Ending MPI waits for every rank, so one that leaves early must not try.
    #[cfg(feature = "mpi")]
    universe: Option<std::mem::ManuallyDrop<mpi::environment::Universe>>,
}

impl Cluster {
    /// Whether this build has the `mpi` feature.
    pub const HAS_MPI: bool = cfg!(feature = "mpi");

    /// Starts MPI if a launcher has started several ranks.
    ///
    /// # Errors
    /// If there are several but this build cannot join them, so that each would do all the work.
    pub fn join() -> Result<Self> {
        let Launched::AtLeast(launched) = launcher::launched() else {
            return Ok(Self::default());
        };
        #[cfg(feature = "mpi")]
        {
            let universe = mpi::initialize_with_threading(mpi::Threading::Funneled)
                .map(|(universe, _)| std::mem::ManuallyDrop::new(universe));
            let ranks = Ranks::new(message_passing::World::new());
            if ranks.size() >= launched {
                return Ok(Self { ranks, universe });
            }
        }
        if launched > 1 {
            Err(Error::NoMpi { ranks: launched })
        } else {
            Ok(Self::default())
        }
    }

    /// The job's processes.
    pub fn ranks(&self) -> &Ranks {
        &self.ranks
    }

    /// The engine on these ranks, with this one's share of the cores and the memory that it has in
    /// common with others.
    ///
    /// # Errors
    /// If the ranks are out of step.
    pub fn share(&self, engine: Engine) -> Result<Engine> {
        if self.ranks.size() == 1 {
            return Ok(engine);
        }
        let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
        let host = sysinfo::System::host_name().unwrap_or_default() + "\n";
        let place = host.clone()
            + status
                .lines()
                .find(|line| line.starts_with("Cpus_allowed:"))
                .unwrap_or_default();
        let places = self.ranks.gather("places", place.as_bytes())?;
        let on_these_cores = places
            .iter()
            .filter(|other| **other == place.as_bytes())
            .count();
        let on_this_host = places
            .iter()
            .filter(|other| other.starts_with(host.as_bytes()))
            .count();
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let memory = memory_for_one_of(on_this_host as u64);
        Ok(engine
            .with_threads((cores / on_these_cores).max(1))
            .with_memory_limit(memory)
            .with_ranks(self.ranks.clone()))
    }

    /// Waits for the other ranks, and ends MPI. Its engines, and the models on them, must not be
    /// used afterwards. If a rank exits without this, as after an error, the launcher ends the job.
    ///
    /// # Errors
    /// If they are out of step.
    pub fn finish(self) -> Result<()> {
        self.ranks.all("the end", true)?;
        #[cfg(feature = "mpi")]
        drop(self.universe.map(std::mem::ManuallyDrop::into_inner));
        Ok(())
    }

    /// Ends every rank at once, since others may be waiting for this one.
    pub fn abort(&self, status: i32) -> ! {
        #[cfg(feature = "mpi")]
        if let Some(universe) = &self.universe {
            mpi::traits::Communicator::abort(&universe.world(), status);
        }
        std::process::exit(status)
    }
}
