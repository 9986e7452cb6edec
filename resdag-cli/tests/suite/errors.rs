use std::process::Stdio;

use crate::support::*;

#[test]
fn wrong_usage_exits_with_2_and_other_failures_with_1() {
    let folder = Folder::with_lorenz();
    folder.ok("fit lorenz.csv --units 5 -o model");
    folder.write("typo.toml", "unitz = 5");
    for (options, status, phrase) in [
        ("--leak-rate 1.1", 2, "leak_rate is 1.1"),
        ("--leak-rate NaN", 2, "leak_rate is NaN"),
        ("--spectral-radius -1", 2, "spectral_radius is -1"),
        ("--ridge -1e-3", 2, "ridge is -0.001"),
        ("--activation tan", 2, "tanh"),
        ("--cell ngrc --units 5", 2, "units does not apply"),
        ("--model model --units 5", 2, "--units does not apply"),
        (
            "--future lorenz.csv --units 5",
            2,
            "--future does not apply",
        ),
        ("--plot out.pdf", 2, ".png or .svg"),
        ("--threads 0", 2, "--threads"),
        ("--config typo.toml", 1, "unitz"),
        ("--columns w", 1, "x, y, z"),
        ("--model lorenz.csv", 1, "not a valid resdag model file"),
        ("--model absent", 1, "cannot read absent"),
        ("--cell esn --units 3000000", 1, "memory"),
    ] {
        folder.fails(
            &format!("forecast lorenz.csv --horizon 5 {options}"),
            status,
            &[phrase],
        );
    }
}

#[test]
fn a_failed_run_loses_nothing() {
    let folder = Folder::with_lorenz();
    let data = folder.read("lorenz.csv");
    folder.fails(
        "forecast lorenz.csv --horizon 5 -o ./lorenz.csv",
        2,
        &["already an input"],
    );
    folder.fails("generate lorenz --steps 5 --dt 9 -o lorenz.csv", 2, &["dt"]);
    assert_eq!(folder.read("lorenz.csv"), data);
    let unwritable = folder.run("fit lorenz.csv -o absent/model");
    assert!(
        String::from_utf8_lossy(&unwritable.stderr).starts_with("error: cannot write absent/model"),
        "found first"
    );
    assert_eq!(std::fs::read_dir(folder.path("")).unwrap().count(), 1);
}

#[test]
fn the_rows_before_a_divergence_are_kept_beside_the_output() {
    let folder = Folder::new();
    folder.write("doubling.csv", "1\n2\n4\n8\n16\n32\n");
    folder.write("out.csv", "earlier");
    let command =
        "forecast doubling.csv --cell ngrc --delays 1 --degree 1 --ridge 0 --horizon 2000";
    folder.fails(
        &format!("{command} -o out.csv"),
        1,
        &["diverged at step 10", "out.partial.csv"],
    );
    assert_eq!(folder.text("out.csv"), "earlier");
    assert_eq!(folder.run(command).stdout, folder.read("out.partial.csv"));
    assert!((numbers(&folder.text("out.partial.csv"))[1] - 128.0).abs() < 1e-9);
}

#[test]
fn a_closed_pipe_is_not_an_error() {
    let folder = Folder::new();
    let mut child = folder
        .command("generate lorenz --steps 100000")
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty());
}

#[test]
fn a_name_that_promises_another_format_is_refused() {
    let folder = Folder::with_lorenz();
    folder.ok("fit lorenz.csv --cell ngrc -o model.bin");
    for words in [
        "fit lorenz.csv -o model.onnx",
        "export model.bin -o model.onnx",
        "predict lorenz.csv --model model.bin -o rows.parquet",
        "generate lorenz --steps 5 -o rows.json.gz",
    ] {
        folder.fails(words, 2, &["cannot be written as"]);
    }
}

#[test]
fn a_message_says_its_cause_once_and_briefly() {
    let folder = Folder::with_lorenz();
    folder.write("typo.toml", "unitz = 5");
    let said = |words: &str| String::from_utf8(folder.run(words).stderr).unwrap();
    assert_eq!(
        said("fit lorenz.csv --config typo.toml -o model")
            .matches("TOML parse error")
            .count(),
        1
    );
    let formula = "x+".repeat(5_000);
    assert!(
        said(&format!(
            "fit lorenz.csv --cell esn --equations {formula};y;z -o model"
        ))
        .len()
            < 500
    );
}

#[cfg(unix)]
#[test]
fn a_link_to_a_new_file_is_followed() {
    let folder = Folder::new();
    std::os::unix::fs::symlink("new.csv", folder.path("link.csv")).unwrap();
    folder.ok("generate lorenz --steps 2 -o link.csv");
    assert!(folder.path("link.csv").is_symlink() && folder.text("new.csv").starts_with("x,y,z"));
}
