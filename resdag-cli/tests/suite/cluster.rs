//! Jobs of several ranks, all on this machine.
#![cfg(unix)]

use crate::support::*;

#[cfg(not(feature = "mpi"))]
#[test]
fn without_mpi_several_ranks_are_refused() {
    let folder = Folder::new();
    let output = folder.shell("OMPI_COMM_WORLD_SIZE=2 resdag generate lorenz --steps 1 -o out.csv");
    assert!(
        String::from_utf8_lossy(&output.stderr).contains("--features mpi")
            && !folder.path("out.csv").exists()
    );
    assert!(
        !folder
            .shell("PMI_ID=1 resdag generate lorenz --steps 1")
            .status
            .success()
    );
    assert!(
        folder
            .shell("SLURM_STEP_NUM_TASKS=2 resdag generate lorenz --steps 1 --alone")
            .status
            .success()
    );
}

#[test]
fn a_command_in_an_interactive_slurm_shell_runs_alone() {
    let shell = "SLURM_STEP_NUM_TASKS=4 SLURM_PTY_PORT=1 PMI_SIZE=4 resdag info </dev/null";
    assert!(Folder::new().shell(shell).status.success());
}

#[cfg(feature = "mpi")]
mod with_mpi {
    use std::process::Output;

    use super::*;

    const MPIRUN: &str = "timeout 120 mpirun --allow-run-as-root --oversubscribe --mca btl self,vader --mca oob_tcp_if_include lo";

    fn launch(folder: &Folder, ranks: usize, words: &str) -> Output {
        let backend = resdag::BackendKind::built().last().unwrap();
        folder.shell(&format!(
            "{MPIRUN} -n {ranks} resdag {words} --backend {backend} --threads 1"
        ))
    }

    #[track_caller]
    fn on(folder: &Folder, ranks: usize, words: &str) -> String {
        let output = launch(folder, ranks, words);
        assert!(
            output.status.success(),
            "{ranks} ranks, {words}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8(output.stdout).unwrap()
    }

    #[test]
    fn a_script_that_is_the_only_rank_may_run_several_commands() {
        let output =
            Folder::new().shell(&format!("{MPIRUN} -n 1 sh -c 'resdag info && resdag info'"));
        assert!(output.status.success(), "{output:?}");
    }

    #[test]
    fn ranks_share_a_collections_forecasts() {
        let folder = Folder::new();
        let row = |at: u32| {
            format!(
                "s{},{}\n",
                at / 20,
                (1 + at / 20).pow(4) * (9 + at * at % 11)
            )
        };
        folder.write(
            "long.csv",
            format!("shop,y\n{}", (0..100).map(row).collect::<String>()),
        );
        let words = "forecast long.csv --series-column shop --horizon 3";
        let single = on(&folder, 1, words);
        assert_eq!(single.lines().count(), 16);
        assert_eq!(on(&folder, 3, words), single);
    }

    /// One rank runs as a single process does.
    #[track_caller]
    fn assert_agree(folder: &Folder, words: &str, tolerance: f64) {
        let single = numbers(&on(folder, 1, words));
        assert!(!single.is_empty());
        (2..=3).for_each(|ranks| assert_numbers(&on(folder, ranks, words), &single, tolerance));
    }

    #[test]
    fn much_data_gives_the_same_model() {
        let folder = Folder::with_lorenz();
        folder.ok("generate lorenz --steps 9000 -o long.npy");
        for options in [
            "--cell esn --units 60 --horizon 9",
            "--cell ngrc --ridge 1e-12",
            "--units 30",
            "--cell esn --units 20 --leak-rate 0.002 --ridge 1 --ensemble 2",
        ] {
            assert_agree(
                &folder,
                &format!(
                    "forecast long.npy {options} {}",
                    if options.contains("horizon") {
                        ""
                    } else {
                        "--horizon 5"
                    }
                ),
                1e-5,
            );
        }
        let fitted = |ranks| {
            on(
                &folder,
                ranks,
                "fit lorenz.csv lorenz.csv long.npy --cell esn --units 40 --ridge 1e-3 -o model",
            );
            folder.ok("forecast lorenz.csv --model model --horizon 5")
        };
        assert_numbers(&fitted(3), &numbers(&fitted(1)), 1e-6);
        assert!(on(&folder, 3, "info").contains("Ranks     3"));
    }

    #[test]
    fn many_trials_give_the_same_search_and_none_is_lost() {
        let folder = Folder::with_lorenz();
        let search = |ranks: usize| {
            on(
                &folder,
                ranks,
                &format!("tune lorenz.csv --trials 16 --log log{ranks} -o model"),
            );
            (
                folder.text(&format!("log{ranks}")),
                folder.ok("forecast lorenz.csv --model model --horizon 5"),
            )
        };
        let batches = |log: &str| {
            Vec::from_iter(
                log.lines()
                    .filter(|line| line.contains(",[{"))
                    .map(str::to_owned),
            )
        };
        let (log, forecast) = search(1);
        for (other_log, other) in [search(2), search(3)] {
            assert_eq!(batches(&other_log), batches(&log));
            assert_numbers(&other, &numbers(&forecast), 1e-5);
        }
        // As if killed three trials before the end, in the middle of a line.
        let kept = Vec::from_iter(log.lines().take(log.lines().count() - 4));
        folder.write("log2", kept.join("\n") + "\n{\"config\":");
        let resumed = search(2).0;
        assert!(
            resumed.lines().count() == log.lines().count() && batches(&resumed) == batches(&log)
        );
    }

    #[test]
    fn large_fields_give_the_same_forecast() {
        let folder = Folder::new();
        folder.ok("generate kuramoto-sivashinsky --steps 300 -o field.npy");
        for options in [
            "--patch 8 --halo 10 --units 50",
            "--patch 32 --halo 4 --units 30 --readouts per-patch --boundary bounded",
            "--grid 8,8 --patch 2 --halo 1 --cell ngrc --delays 1 --ridge 1",
        ] {
            assert_agree(
                &folder,
                &format!("forecast field.npy {options} --horizon 5"),
                1e-5,
            );
        }
    }

    #[test]
    fn an_error_on_any_rank_ends_the_job_with_its_message() {
        let folder = Folder::with_lorenz();
        let values = (0..900).map(|row| {
            if row > 897 {
                -999.0
            } else {
                f64::from(row).sin()
            }
        });
        folder.write(
            "late.npy",
            npy(
                "<f8",
                false,
                "(900,)",
                &Vec::from_iter(values.flat_map(f64::to_le_bytes)),
            ),
        );
        for (words, phrase) in [
            ("fit late.npy -o model", "rank 2: late.npy, row 899"),
            ("fit lorenz.csv -o absent/model", "cannot write"),
            ("fit lorenz.csv --leak-rate 2 -o model", "leak_rate is 2"),
        ] {
            let output = launch(&folder, 3, words);
            let message = String::from_utf8_lossy(&output.stderr);
            assert!(
                matches!(output.status.code(), Some(1 | 2)) && message.matches(phrase).count() == 1,
                "{words}: {message}"
            );
        }
        assert!(!folder.path("model").exists());
    }
}
