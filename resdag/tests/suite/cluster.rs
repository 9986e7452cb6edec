//! A program of the user's own on several ranks. This test is that program too.
#![cfg(feature = "mpi")]

use std::process::Command;

const MPIRUN: &str = "60 mpirun --allow-run-as-root --oversubscribe --mca btl self,vader --mca oob_tcp_if_include lo -n 2";
const TIMED_OUT: i32 = 124;

#[test]
fn a_rank_that_leaves_early_ends_the_job() {
    if let Ok(leaver) = std::env::var("LEAVING_RANK") {
        let cluster = resdag::Cluster::join().unwrap();
        assert_ne!(cluster.ranks().rank().to_string(), leaver);
        return cluster.finish().unwrap();
    }
    let status = |leaver: &str| {
        let mut command = Command::new("timeout");
        command
            .args(MPIRUN.split(' '))
            .arg(std::env::current_exe().unwrap())
            .arg("a_rank_that_leaves_early");
        command
            .env("LEAVING_RANK", leaver)
            .output()
            .unwrap()
            .status
            .code()
            .unwrap()
    };
    assert_eq!(status("none"), 0);
    assert!(![0, TIMED_OUT].contains(&status("1")));
}
