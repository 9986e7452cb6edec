//! What the system refuses: memory and disk space.
#![cfg(target_os = "linux")]

use crate::support::*;

#[test]
fn requests_beyond_an_address_space_limit_are_refused_with_their_size() {
    let folder = Folder::with_lorenz();
    std::fs::File::create(folder.path("huge.csv"))
        .unwrap()
        .set_len(3 << 30)
        .unwrap();
    for words in [
        "fit lorenz.csv --cell esn --units 20000 -o model",
        "fit lorenz.csv --units 20000 -o model",
        "fit lorenz.csv --cell ngrc --delays 10 --degree 4 -o model",
        "fit lorenz.csv --cell esn --units 1000 --ridge 1 --ensemble 300 -o model",
        "fit lorenz.csv --cell esn --units 1000 --ridge 1 --layers 300 -o model",
        "states lorenz.csv --units 30000",
        "forecast lorenz.csv --horizon 200000000",
        "generate lorenz --steps 200000000",
        "inspect huge.csv",
        "predict lorenz.csv --model huge.csv",
    ] {
        let output = folder.shell(&format!("ulimit -v 2000000; resdag {words} --threads 2"));
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(1) && message.contains("GB"),
            "{words}: {message}"
        );
    }
}

#[test]
fn a_write_that_fails_half_way_leaves_the_earlier_file() {
    let folder = Folder::new();
    folder.write("out.csv", "earlier");
    let output =
        folder.shell("trap '' XFSZ; ulimit -f 8; resdag generate lorenz --steps 5000 -o out.csv");
    assert!(String::from_utf8_lossy(&output.stderr).contains("cannot write out.csv"));
    assert_eq!(
        (
            folder.text("out.csv").as_str(),
            std::fs::read_dir(folder.path("")).unwrap().count()
        ),
        ("earlier", 1)
    );
    folder.fails(
        "generate lorenz --steps 5 -o /dev/full",
        1,
        &["cannot write /dev/full"],
    );
}

#[test]
fn redirected_files_are_not_replaced() {
    let folder = Folder::with_lorenz();
    let data = folder.text("lorenz.csv");
    assert_eq!(
        folder
            .shell("resdag forecast - --horizon 2 -o lorenz.csv < lorenz.csv")
            .status
            .code(),
        Some(2)
    );
    folder.shell("resdag generate lorenz --steps 1 -o /dev/stdout >> lorenz.csv");
    assert!(
        folder.text("lorenz.csv").starts_with(&data)
            && folder.text("lorenz.csv").lines().count() == 403
    );
}
