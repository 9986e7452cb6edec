//! `stream` as a service: restarts, signals, bad rows and surprises.

use crate::support::*;

/// A folder with a model that can learn, and the lines of a table with a time.
fn service() -> (Folder, Vec<String>) {
    let folder = Folder::with_lorenz();
    folder.ok("fit lorenz.csv --cell esn --units 20 --washout 10 --ridge 1e-4 --keep-accumulator -o model");
    let text = folder.text("lorenz.csv");
    let with_time = |(index, line): (usize, &str)| match index {
        0 => format!("when,{line}\n"),
        _ => format!("2026-03-01 {:02}:{:02},{line}\n", index / 60, index % 60),
    };
    let lines = text.lines().enumerate().map(with_time).collect();
    (folder, lines)
}

/// What the stream prints, and what it says.
fn stream(folder: &Folder, flags: &str, input: impl AsRef<[u8]>) -> (String, String) {
    folder.write("input", input);
    let mut command = folder.command(&format!("stream --model model {flags}"));
    let output = command
        .stdin(std::fs::File::open(folder.path("input")).unwrap())
        .output()
        .unwrap();
    let [printed, said] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success(), "{said}");
    (printed, said)
}

fn column(csv: &str, name: &str) -> Vec<String> {
    let mut rows = csv.lines().map(|line| line.split(','));
    let position = rows.next().unwrap().position(|own| own == name).unwrap();
    rows.map(|mut cells| cells.nth(position).unwrap().into())
        .collect()
}

#[test]
fn a_stream_goes_on_after_restarts_as_if_never_stopped() {
    let (folder, lines) = service();
    let (whole, _) = stream(
        &folder,
        "--update --forgetting 0.99 -o whole",
        lines.concat(),
    );
    let mut pieces = String::new();
    for rows in [&lines[1..6], &lines[6..200], &lines[200..]] {
        let flags = "--update --forgetting 0.99 --state state -o pieces";
        let (printed, _) = stream(&folder, flags, lines[0].clone() + &rows.concat());
        pieces += printed.split_once('\n').unwrap().1;
    }
    assert_eq!(whole, format!("when,x,y,z,surprise,warm_up\n{pieces}"));
    assert_eq!(folder.read("whole"), folder.read("pieces"));

    assert_eq!(column(&whole, "when")[60], "2026-03-01 01:01");
    let marks = column(&whole, "warm_up");
    assert_eq!(marks, [vec!["1"; 10], vec!["0"; 390]].concat());
    assert_eq!(
        column(&folder.ok("predict input --model model"), "warm_up"),
        marks[..201]
    );

    let state = folder.read("state");
    folder.fails(
        "stream --model model --state state",
        1,
        &["another --model, --update"],
    );
    folder.fails("stream --model model --state whole", 1, &["another kind"]);
    assert_eq!(folder.read("state"), state);
}

#[test]
fn a_garbled_or_wild_row_is_reported_and_counts_as_a_missing_one() {
    let (folder, lines) = service();
    let with_row = |row: &[u8]| {
        let (before, after) = (lines[..200].concat(), lines[201..].concat());
        [
            before.as_bytes(),
            b"2026-03-01 03:20,",
            row,
            b"\n",
            after.as_bytes(),
        ]
        .concat()
    };
    let (expected, _) = stream(&folder, "--update -o missing", with_row(b"NaN,NaN,NaN"));
    let too_long = vec![b'7'; 17 << 20];
    for row in [
        &b"-9999,-9999,-9999"[..],
        b"1e300,inf,500",
        b"\"4,5,6",
        b"1,2",
        b"1,2,3,4",
        b"a,\xff,\0",
        &too_long,
    ] {
        let (printed, said) = stream(&folder, "--update -o learnt", with_row(row));
        assert!(
            said.contains("line 201") && !said.contains("line 202"),
            "{said}"
        );
        assert_eq!(column(&printed, "x"), column(&expected, "x"));
        assert_eq!(folder.read("learnt"), folder.read("missing"));
    }
    let (printed, said) = stream(
        &folder,
        "",
        [&lines[..200], &lines[..1], &lines[200..]]
            .concat()
            .concat(),
    );
    assert!(
        printed.lines().count() == lines.len() && !said.contains("warning"),
        "{said}"
    );
}

#[test]
fn a_surprise_is_an_error_in_usual_errors_and_a_new_level_is_taken_up() {
    let folder = Folder::new();
    let table = |values: &[f64]| String::from_iter(values.iter().map(|value| format!("{value}\n")));
    // The last value is always wrong by 2.
    let steady = [1.0, -1.0].repeat(30);
    folder.write("data.csv", table(&steady));
    folder.ok("fit data.csv --baseline last-value -o model");
    let (printed, _) = stream(&folder, "", table(&[&steady[..], &[6.0]].concat()));
    let surprises = column(&printed, "surprise");
    assert_eq!(
        [&surprises[20], &surprises[21], &surprises[60]],
        ["NaN", "1.0", "3.5"]
    );

    let shifted = Vec::from_iter(steady.iter().map(|value| value + 500.0));
    let (printed, said) = stream(
        &folder,
        "",
        table(&[steady.clone(), shifted, vec![-9e4; 60]].concat()),
    );
    assert_eq!(said.matches("warning").count(), 19 + 60);
    assert_eq!(column(&printed, "x1").last().unwrap(), "499.0");
}

#[cfg(unix)]
#[test]
fn a_stream_is_saved_on_a_signal_and_at_intervals() {
    use std::io::{BufRead, BufReader, Write};
    use std::process::Stdio;

    let (folder, lines) = service();
    stream(&folder, "--update --state expected", lines[..50].concat());
    for (signal, flags) in [
        ("TERM", ""),
        ("INT", ""),
        ("HUP", ""),
        ("KILL", "--save-every 10ms"),
    ] {
        // A test that runs in the background may have been told to ignore some signals.
        if folder.shell(&format!("kill -{signal} $$")).status.success() {
            continue;
        }
        let mut command = folder.command(&format!(
            "stream --model model --update --state {signal} {flags}"
        ));
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut input = child.stdin.take().unwrap();
        write!(input, "{}2026-03-01 00:50,1.5,2", lines[..50].concat()).unwrap();
        let mut printed = BufReader::new(child.stdout.take().unwrap()).lines();
        assert!(printed.nth(49).is_some());
        let is_saved = || {
            std::fs::read(folder.path(signal)).is_ok_and(|bytes| bytes == folder.read("expected"))
        };
        for _ in (0..1_000).take_while(|_| signal == "KILL" && !is_saved()) {
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
        folder.shell(&format!("kill -{signal} {}", child.id()));
        assert_eq!(child.wait().unwrap().success(), signal != "KILL");
        assert!(is_saved(), "{signal}");
    }
}

#[test]
fn a_stream_takes_one_series_of_a_long_table_and_refuses_a_second() {
    let folder = Folder::new();
    folder.write("shops.csv", "shop,sold\na,1\nb,50\na,2\nb,60\na,3\nb,70\n");
    folder.ok("fit shops.csv --series-column shop --baseline last-value -o model");
    let (printed, _) = stream(&folder, "", "shop,sold\nb,50\n,NaN\nb,60\n");
    assert_eq!(column(&printed, "sold").len(), 3);

    let mut command = folder.command("stream --model model");
    let input = std::fs::File::open(folder.path("shops.csv")).unwrap();
    let output = command.stdin(input).output().unwrap();
    let said = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(1));
    assert!(
        said.contains(r#"line 3: the series "b" follows "a""#),
        "{said}"
    );
    assert_eq!(String::from_utf8_lossy(&output.stdout).lines().count(), 2);
}
