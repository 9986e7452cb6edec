//! Files as people save them.

use resdag::core::random::Stream;
use resdag::{BackendKind, Config};
use resdag_cli::table::{ReadOptions, Table, for_fitting};

use crate::support::*;

fn read(bytes: &[u8]) -> anyhow::Result<Vec<f64>> {
    let table = Table::parse(
        "data".into(),
        bytes,
        &ReadOptions::default(),
        &BackendKind::default().engine()?,
    )?;
    Ok(for_fitting(vec![table], &mut Config::default())?
        .swap_remove(0)
        .series
        .into_values())
}

fn same(found: &[f64], expected: &[f64]) -> bool {
    found.len() == expected.len()
        && found
            .iter()
            .zip(expected)
            .all(|(a, b)| a == b || a.is_nan() && b.is_nan())
}

fn pick<T: Copy>(stream: &mut Stream, choices: &[T]) -> T {
    choices[stream.below(choices.len())]
}

/// A random table in a random dress, and its values.
fn random_table(stream: &mut Stream) -> (Vec<u8>, Vec<f64>) {
    let rows = 15 + stream.below(30);
    let width = 2 + stream.below(3);
    let delimiter = pick(stream, &[",", ";", "\t", "  ", ", ", "|"]);
    let [
        has_header,
        has_dates,
        has_commas,
        is_quoted,
        has_title,
        is_reversed,
    ] = [(); 6].map(|()| stream.below(2) == 0);
    let has_commas = has_commas && !delimiter.starts_with(',');
    let is_quoted = is_quoted && delimiter != ", ";
    let gap = if delimiter == "  " {
        "NA"
    } else {
        pick(stream, &["", "NA", "NaN", "null", "#N/A"])
    };
    let mut values =
        Vec::from_iter((0..rows * width).map(|_| (stream.normal() * 1e4).round() / 100.0));
    (0..stream.below(4)).for_each(|_| values[width * stream.below(rows) + 1] = f64::NAN);

    let cell = |value: &f64| {
        if value.is_nan() {
            gap.into()
        } else {
            format!("{value:.2}").replace('.', if has_commas { "," } else { "." })
        }
    };
    let line = |cells: Vec<String>| {
        Vec::from_iter(cells.iter().map(|cell| {
            if is_quoted {
                format!("\"{cell}\"")
            } else {
                cell.clone()
            }
        }))
        .join(delimiter)
    };
    let date =
        |row: usize| has_dates.then(|| format!("{}-{:02}-15", 2001 + row / 12, row % 12 + 1));
    let mut lines = Vec::from_iter(
        values
            .chunks(width)
            .enumerate()
            .map(|(row, own)| line(date(row).into_iter().chain(own.iter().map(cell)).collect())),
    );
    if has_dates && is_reversed {
        lines.reverse();
    }
    lines.insert(
        stream.below(rows),
        pick(stream, &["", "# a \"note, here", "   "]).into(),
    );
    if has_header {
        lines.insert(
            0,
            line(
                date(0)
                    .map(|_| "date".into())
                    .into_iter()
                    .chain((0..width).map(|at| format!("v{at}")))
                    .collect(),
            ),
        );
        lines.splice(
            0..0,
            ["Readings of station 5".to_owned(), String::new()]
                .into_iter()
                .filter(|_| has_title),
        );
    }
    let ending = pick(stream, &["\n", "\r\n", "\r"]);
    let text = lines.join(ending) + pick(stream, &["", ending]);
    let bytes = match stream.below(3) {
        0 => text.into_bytes(),
        1 => format!("\u{feff}{text}").into_bytes(),
        _ => format!("\u{feff}{text}")
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect(),
    };
    (bytes, values)
}

#[test]
fn a_table_reads_the_same_in_any_dress() {
    for seed in 0..400 {
        let (bytes, values) = random_table(&mut Stream::new(seed, "table", 0));
        let found = read(&bytes);
        assert!(
            found.as_ref().is_ok_and(|found| same(found, &values)),
            "{}\n{found:?}",
            String::from_utf8_lossy(&bytes)
        );
    }
}

#[test]
fn a_damaged_table_gives_numbers_or_an_error() {
    let mut refusals = 0;
    for seed in 0..400 {
        let mut stream = Stream::new(seed, "damage", 0);
        let (mut bytes, _) = random_table(&mut stream);
        for _ in 0..3 {
            let at = stream.below(bytes.len());
            bytes[at] = pick(&mut stream, b"\",;\n\r#-e9 :\xff");
        }
        match read(&bytes) {
            Ok(values) => {
                assert!(!values.is_empty() && values.iter().all(|value| !value.is_infinite()))
            }
            Err(_) => refusals += 1,
        }
    }
    assert!(refusals > 200, "{refusals}");
}

#[test]
fn numbers_are_read_as_people_write_them() {
    let nan = f64::NAN;
    for (text, expected) in [
        (
            "a,b\n\"1,234.5\",(2)\n−3,4-\n1.5D+02,\"1 000\"\n",
            &[1234.5, -2.0, -3.0, -4.0, 150.0, 1000.0][..],
        ),
        ("a;b\n1.234,5;2\n1.000;0,25\n", &[1234.5, 2.0, 1000.0, 0.25]),
        (
            "a,b\n$5,12 kg\n-$2.5,13 kg\n$1,11 kg\n",
            &[5.0, 12.0, -2.5, 13.0, 1.0, 11.0],
        ),
        ("a,b\n987,1\n\"1,024\",2\n", &[987.0, 1.0, 1024.0, 2.0]),
        ("level\n1,5\n2,25\n3\n", &[1.5, 2.25, 3.0]),
        ("1,5\n2,25\n3,7\n", &[1.0, 5.0, 2.0, 25.0, 3.0, 7.0]),
        ("y\n1\n\"\"\n\n3\n", &[1.0, nan, 3.0]),
        ("y\nNA\n2\n3\n", &[nan, 2.0, 3.0]),
        ("a,b\n#N/A,1\n2,3\n", &[nan, 1.0, 2.0, 3.0]),
        ("0,1\n0.5,2.5\n1.5,0.5\n", &[0.5, 2.5, 1.5, 0.5]),
        (",0\n0,7\n1,3\n2,4\n", &[7.0, 3.0, 4.0]),
        (
            "\"a\" \"b\"\n\"1\" 5 6\n\"2\" 3 8\n\"3\" 4 1\n\"4\" 1 1\n\"5\" 2 9\n",
            &[5.0, 6.0, 3.0, 8.0, 4.0, 1.0, 1.0, 1.0, 2.0, 9.0],
        ),
        (
            "sep=;\na;b;;\n(m);(s);;\n---;---;;\n1;2;;\n;;;\n4;3;;\n",
            &[1.0, 2.0, 4.0, 3.0],
        ),
        (
            "a,note\n1\n5,\"two\nlines\"\n3\n2,\n",
            &[1.0, 5.0, 3.0, 2.0],
        ),
    ] {
        let found = read(text.as_bytes());
        assert!(
            found.as_ref().is_ok_and(|found| same(found, expected)),
            "{text}\n{found:?}"
        );
    }
}

#[test]
fn what_is_ambiguous_or_broken_is_named() {
    for (text, phrase) in [
        ("a\tb\n1,234\t5\n2,345\t6\n", "--decimal"),
        ("a;b\n987;5\n1.024;6\n", "--decimal"),
        ("a,b\n1,5%\n2,0.06\n3,7%\n", "line 2"),
        ("1,oops\n2,3\n5,4\n1,1\n", "line 1"),
        ("#DIV/0!,2\n2,3\n5,4\n1,1\n", "line 1"),
        ("a,b\noops,2\n2,3\n5,4\n1,1\n", "line 2"),
        ("a,note\n1,x\n2,y\n3,z\n5,\"open\n4,y\n", "quote"),
        ("a b c\n1 2 3\n4 5\n6 7 8\n", "line 3"),
        ("PK\u{3}\u{4}\0\0", "neither"),
    ] {
        let found = read(text.as_bytes()).map_err(|error| format!("{error:#}"));
        assert!(
            found.as_ref().is_err_and(|error| error.contains(phrase)),
            "{text}\n{found:?}"
        );
    }
}

#[test]
fn a_missing_value_code_stops_the_run_until_it_is_declared() {
    let folder = Folder::new();
    folder.write(
        "data.csv",
        "a;b\n10,5;-100\n-200;100\n12;-100\n-200,0;100\n10,5;?\n11;100\n",
    );
    folder.fails(
        "forecast data.csv --columns a --horizon 1",
        1,
        &["line 3", "--missing -200"],
    );
    folder.fails("inspect data.csv --missing -200", 1, &["line 6", "\"?\""]);
    let columns = &folder.json("inspect data.csv --missing -200 --missing ?")["columns"];
    assert!(
        columns[0]["mean"] == 11.0 && columns[0]["missing"] == 2 && columns[1]["missing"] == 1,
        "{columns}"
    );
    assert_eq!(
        folder.json("inspect data.csv --columns a --missing none")["columns"][0]["missing"],
        0
    );
    folder.write(
        "data.npy",
        npy(
            "<f4",
            false,
            "(5,)",
            [1.0, -99.99f32, 2.0, 3.0, -99.99]
                .map(f32::to_le_bytes)
                .as_flattened(),
        ),
    );
    folder.fails("inspect data.npy", 1, &["row 2", "--missing -99.99 "]);
    assert_eq!(
        folder.json("inspect data.npy --missing -99.99")["columns"][0]["mean"],
        2.0
    );
}

#[test]
fn a_config_file_may_come_from_windows() {
    let folder = Folder::with_lorenz();
    folder.write(
        "wide.toml",
        Vec::from_iter(
            "\u{feff}units = 7\r\n"
                .encode_utf16()
                .flat_map(u16::to_be_bytes),
        ),
    );
    assert_eq!(
        folder.json("fit lorenz.csv --config wide.toml -o model")["features"],
        10
    );
}

#[test]
fn a_long_file_is_read_in_pieces_that_keep_rows_and_lines() {
    let row = |at: usize| format!("\"two\nlines\",{}\r\n", at * at % 1_009);
    let text = String::from("note,y\r\n") + &String::from_iter((0..60_000).map(row));
    let folder = Folder::new();
    folder.write("data.csv", &text);
    let found = numbers(&folder.ok(&format!("states data.csv {ECHO} --threads 3")));
    assert_eq!(
        found,
        Vec::from_iter((0..60_000usize).map(|at| (at * at % 1_009) as f64))
    );
    folder.write(
        "data.csv",
        text.replace('"', "").replace("o\nl", "") + "last,oops\r\n",
    );
    folder.fails("inspect data.csv --threads 3", 1, &["line 60002", "oops"]);
}
