//! What the environment says of the job that this process is a rank of.

use std::env;
use std::io::IsTerminal;

/// What `mpirun` of Open MPI, the launchers of MPICH and its relatives, and `srun` call the number
/// of ranks.
const SIZE_VARIABLES: [&str; 3] = ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"];
/// Some launchers tell a rank only its own number.
const RANK_VARIABLES: [&str; 2] = ["PMIX_RANK", "PMI_ID"];
/// Open MPI's and MPICH's own launchers set these, and Slurm does not.
const MPIRUN_VARIABLES: [&str; 2] = ["OMPI_COMM_WORLD_SIZE", "MPI_LOCALNRANKS"];

/// The ranks that a launcher has started.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Launched {
    /// No launcher, or one that has started only this process.
    Alone,
    /// This many, or perhaps more if the launcher has told only the rank's own number.
    AtLeast(usize),
}

fn first_number(names: &[&str]) -> Option<usize> {
    names
        .iter()
        .find_map(|name| env::var(name).ok()?.parse().ok())
}

fn is_set(name: &str) -> bool {
    env::var_os(name).is_some()
}

/// Whether the task that Slurm has started, of which this process is a part, is a batch script or a
/// shell on a terminal. `None` if that cannot be seen.
fn is_task_a_shell() -> Option<bool> {
    let task = first_number(&["SLURM_TASK_PID"])?;
    let input = std::fs::read_link(format!("/proc/{task}/fd/0")).ok()?;
    let status = std::fs::read_to_string(format!("/proc/{task}/status")).ok()?;
    let parent = status.lines().find_map(|line| line.strip_prefix("PPid:"))?;
    // The parent calls itself `slurmstepd: [JOB.STEP]`. A site may hide it.
    let title = std::fs::read_to_string(format!("/proc/{}/cmdline", parent.trim()));
    Some(input.starts_with("/dev/pts") || title.is_ok_and(|title| title.contains(".batch]")))
}

/// Whether the variables of ranks are those of tasks that are not running this command. A shell from
/// `srun --pty` has such variables, and so does a job that was submitted from one.
fn has_stale_variables() -> bool {
    let looks_interactive = || {
        is_set("SLURM_PTY_PORT") || is_set("SLURM_STEP_NUM_TASKS") && std::io::stdin().is_terminal()
    };
    !MPIRUN_VARIABLES.into_iter().any(is_set) && is_task_a_shell().unwrap_or_else(looks_interactive)
}

pub(super) fn launched() -> Launched {
    // A rank can start MPI only once, so a script that is its job's only rank must not start it at all.
    match (first_number(&SIZE_VARIABLES), first_number(&RANK_VARIABLES)) {
        (Some(0 | 1), _) | (None, None) => Launched::Alone,
        _ if has_stale_variables() => Launched::Alone,
        (Some(size), _) => Launched::AtLeast(size),
        (None, Some(rank)) => Launched::AtLeast(rank.saturating_add(1)),
    }
}
