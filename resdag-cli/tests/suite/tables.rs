use std::fs::File;

use crate::support::*;

const VALUES: [f64; 10] = [3.0, 7.0, 1.0, 8.0, 4.0, 6.0, 2.0, 9.0, 5.0, 0.0];

fn text(header: &str, row: impl Fn(usize, f64, f64) -> String) -> String {
    VALUES
        .chunks(2)
        .enumerate()
        .fold(header.to_owned(), |text, (at, pair)| {
            text + &row(at, pair[0], pair[1])
        })
}

#[test]
fn usual_forms_of_text_read_the_same() {
    let folder = Folder::new();
    for content in [
        text("a,b\n", |_, a, b| format!("{a},{b}\n")),
        text("", |_, a, b| format!("{a:e}, {b:e}\r\n")),
        text("\u{feff}\"a, in m\";b\r\n", |_, a, b| {
            format!("{a};\"{b}\"\r\n")
        }),
        text("# a note\na\tb\n\n", |_, a, b| format!("{a}\t{b}\n")),
        text("  a   b\n", |_, a, b| format!("  {a}   {b:.3} \n")),
        text("date,a,b\n", |at, a, b| {
            format!("2020-01-0{},{a},{b}\n", at + 1)
        }),
        text("", |at, a, b| format!("2020-01-0{},{a},{b}\n", at + 1)),
        text(",t,a,b\n", |at, a, b| {
            format!("{at},{:.2},{a},{b}\n", 1990.0 + at as f64 / 3.0)
        }),
    ] {
        folder.write("data", &content);
        assert_eq!(
            numbers(&folder.ok(&format!("states data {ECHO}"))),
            VALUES,
            "{content}"
        );
    }
    let piped = folder
        .command(&format!("states - {ECHO}"))
        .stdin(File::open(folder.path("data")).unwrap())
        .output()
        .unwrap();
    assert_eq!(numbers(&String::from_utf8_lossy(&piped.stdout)), VALUES);
    assert!(String::from_utf8_lossy(&piped.stderr).contains("using a, b; skipping"));
}

#[test]
fn npy_of_any_type_and_order_reads_the_same() {
    let folder = Folder::new();
    let by_column = [0, 2, 4, 6, 8, 1, 3, 5, 7, 9].map(|at| VALUES[at]);
    for content in [
        npy(
            "<f8",
            false,
            "(5, 2)",
            VALUES.map(f64::to_le_bytes).as_flattened(),
        ),
        npy(
            "<f8",
            false,
            "(5L, 2L)",
            VALUES.map(f64::to_le_bytes).as_flattened(),
        ),
        npy(
            "<f8",
            true,
            "(5, 2)",
            by_column.map(f64::to_le_bytes).as_flattened(),
        ),
        npy(
            ">f8",
            false,
            "(5, 2)",
            VALUES.map(f64::to_be_bytes).as_flattened(),
        ),
        npy(
            ">f4",
            true,
            "(5, 2)",
            by_column
                .map(|value| (value as f32).to_be_bytes())
                .as_flattened(),
        ),
        npy(
            "<i2",
            false,
            "(10,)",
            VALUES
                .map(|value| (value as i16).to_le_bytes())
                .as_flattened(),
        ),
        npy("|u1", true, "(5, 2)", &by_column.map(|value| value as u8)),
    ] {
        folder.write("data.npy", content);
        assert_eq!(
            numbers(&folder.ok(&format!("states data.npy {ECHO}"))),
            VALUES
        );
    }
}

#[test]
fn written_tables_read_back_exactly() {
    let folder = Folder::with_lorenz();
    folder.ok("generate lorenz --steps 400 -o lorenz.npy");
    let expected = resdag::datasets::Lorenz::default()
        .generate(400)
        .unwrap()
        .into_values();
    for file in ["lorenz.csv", "lorenz.npy"] {
        assert_eq!(
            numbers(&folder.ok(&format!("states {file} {ECHO}"))),
            expected
        );
    }
}

#[test]
fn a_model_finds_its_columns_in_other_files() {
    let folder = Folder::new();
    folder.write("named.csv", text("a,b\n", |_, a, b| format!("{a},{b}\n")));
    folder.write(
        "shuffled.csv",
        text("note,b,junk,a\n", |at, a, b| {
            format!("hi,{b},{},{a}\n", ["1", "?"][at % 2])
        }),
    );
    folder.write("timed.csv", text("", |at, a, b| format!("{at},{a},{b}\n")));
    folder.write(
        "plain.npy",
        npy(
            "<f8",
            false,
            "(5, 2)",
            VALUES.map(f64::to_le_bytes).as_flattened(),
        ),
    );
    for (training, others) in [
        ("named.csv", &["shuffled.csv", "timed.csv", "plain.npy"][..]),
        ("timed.csv", &["plain.npy", "named.csv --columns a,b"]),
        ("plain.npy", &["named.csv", "timed.csv"]),
    ] {
        folder.ok(&format!("fit {training} --units 4 --ridge 1 -o model"));
        let forecast = |file: &str| {
            folder.ok(&format!(
                "forecast {file} --model model --horizon 2 -o out.npy"
            ));
            folder.read("out.npy")
        };
        others.iter().for_each(|other| {
            assert_eq!(forecast(other), forecast(training), "{training}, {other}")
        });
    }
    folder.write("three.csv", text("", |_, a, b| format!("{a},{b},{a}\n")));
    folder.fails(
        "forecast three.csv --model model --horizon 2",
        1,
        &["3 columns", "takes 2"],
    );
}

#[test]
fn column_names_stay_text() {
    let folder = Folder::new();
    folder.write(
        "data.csv",
        text("=1+1,\"<b>&\"\"x\"\",\u{1}\"\n", |_, a, b| {
            format!("{a},{b}\n")
        }),
    );
    folder.ok("fit data.csv --units 4 -o model");
    folder.ok("forecast data.csv --model model --horizon 2 -o out.csv --plot plot.svg");
    assert!(
        folder
            .text("out.csv")
            .starts_with("'=1+1,\"<b>&\"\"x\"\",\u{1}\"\n")
    );
    assert!(
        folder.text("plot.svg").contains("&lt;b&gt;&amp;")
            && !folder.text("plot.svg").contains('\u{1}')
    );
    folder.ok("predict out.csv --model model --plot plot.png");
}

#[test]
fn faults_are_named_with_their_line() {
    let folder = Folder::new();
    let cases: [(&[u8], &[&str]); 11] = [
        (
            b"a,b\n1,2\n3,oops\n5,6\n",
            &["line 3", "column 2 (b)", "\"oops\""],
        ),
        (
            b"# note\r\na,b\r\n1,2\r\n\r\n3,#DIV/0!\r\n5,6\r\n",
            &["line 5", "#DIV/0!"],
        ),
        (b"1 2\n3 4\n5 inf", &["line 3", "inf"]),
        (b"a,b\n1,2\n3", &["line 3", "1 cell"]),
        (b"a,b\n", &["no rows"]),
        (b"", &["no rows"]),
        (b"a,b\nc,d\n", &["no numeric column"]),
        (
            &npy("<f8", false, "(99999999999, 9)", &[0; 8]),
            &["cut off"],
        ),
        (&npy("<f8", false, "(1, 1, 1)", &[0; 8]), &["3 dimensions"]),
        (&npy("<f8", false, &"(".repeat(40), &[0; 8]), &["damaged"]),
        (&npy("<c8", false, "(1,)", &[0; 8]), &["type"]),
    ];
    for (content, phrases) in cases {
        folder.write("data", content);
        folder.fails("forecast data --horizon 1", 1, phrases);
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
