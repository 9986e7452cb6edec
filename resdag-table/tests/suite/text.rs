//! Files as people save them.

use resdag::core::random::Stream;

use crate::support::*;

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
        let found = values_in(&bytes);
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
        match values_in(&bytes) {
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
        ("0\n101.4\n99.2\n100.7\n", &[101.4, 99.2, 100.7]),
        ("0\n0.8\n0.9\n0.1\n", &[0.0, 0.8, 0.9, 0.1]),
        ("2019,2020\n101,99\n97,104\n", &[101.0, 99.0, 97.0, 104.0]),
        (
            "time,site,kind,v\n2024-03-11 00:00,A,x,2.9\n2024-03-11 01:00,A,x,4.7\n",
            &[2.9, 4.7],
        ),
        (
            "Time stamp,v,note,who\n2024-03-11 00:00,2,a b,c\n2024-03-11 01:00,4,a b,c\n",
            &[2.0, 4.0],
        ),
        ("v,tags\n2,a;b\n7,c;d\n4,a;d\n", &[2.0, 7.0, 4.0]),
        ("a b\n1,5 2,5\n3,25 4,5\n", &[1.5, 2.5, 3.25, 4.5]),
        ("v,w\n3,1\n#4,9\n2,5\n", &[3.0, 1.0, 2.0, 5.0]),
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
        let found = values_in(text.as_bytes());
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
        ("a,note\n1,x\n2,\"\n3,z\n5,\"\n4,y\n", "quote in line 3"),
        ("note,a\nx,1\n\",2\n\",3\ny,5\nz,4\n", "quote in line 3"),
        ("a,b\n1\0\0", "neither"),
    ] {
        let found = values_in(text.as_bytes());
        assert!(
            found.as_ref().is_err_and(|error| error.contains(phrase)),
            "{text}\n{found:?}"
        );
    }
}

#[test]
fn names_that_start_with_a_hash_are_rows_and_comments_are_not() {
    for shops in [["#1", "A2", "#3"], ["#1", "#2", "#3"], ["#1", "007", "8"]] {
        let rows = shops.map(|shop| format!("{shop},5\n# closed, for a day\n#todo\n{shop},7\n"));
        let training = fitting(
            &format!("shop,v\n{}", rows.concat()),
            "series_column = 'shop'",
        );
        let members = training.unwrap().data.members;
        assert_eq!(keys(&members), shops);
        assert!(members.iter().all(|own| own.series.values() == [5.0, 7.0]));
    }
}

#[test]
fn dashes_that_mark_missing_values_are_no_rule() {
    for dashes in ["--", "---"] {
        let text = format!("v,w\n1,3\n{dashes},{dashes}\n5,2\n");
        let found = values(&text, &format!("missing = '{dashes}'"));
        assert!(same(&found, &[1.0, 3.0, f64::NAN, f64::NAN, 5.0, 2.0]));
    }
}

#[test]
fn a_row_of_empty_cells_is_passed_over_with_a_warning_unless_times_show_the_gap() {
    assert!(warnings("a,b\n1,2\n,\n4,3\n", "").contains("line 3 has only empty cells"));
    assert_eq!(warnings("a,b\n1,2\n4,3\n,\n", ""), "");
    assert_eq!(warnings("t,b\n1,2\n,\n2,3\n", ""), "");
}

#[test]
fn the_delimiter_can_be_given() {
    assert_eq!(
        values("a:b\n1:20\n4:30\n", "delimiter = ':'"),
        [1.0, 20.0, 4.0, 30.0]
    );
    assert_eq!(
        values("a,b\n1,x;2\n4,y;3\n", "delimiter = 'comma'"),
        [1.0, 4.0]
    );
    assert!(refusal("a\n1\n", "delimiter = 'commas'").contains("semicolon"));
}

#[test]
fn a_cut_between_threads_may_fall_inside_quotes() {
    // The lone quotes of the sizes leave no way to tell from a count.
    let row = |at: usize| format!("{},5\" disk,\"two\n\n\n\n\n\nlines\"\n", at * at % 1_009);
    let rows = String::from_iter((0..30_000).map(row)).replace(",5\"", ",x 5\"");
    let expected = Vec::from_iter((0..30_000usize).map(|at| (at * at % 1_009) as f64));
    assert_eq!(values(&format!("y,size,note\n{rows}"), ""), expected);
}

#[test]
fn a_row_that_is_commented_out_is_warned_of() {
    assert!(warnings("v,w\n3,1\n#4,9\n2,5\n", "").contains("1 row with #"));
}

#[test]
fn rows_with_names_above_rows_with_numbers_are_no_titles() {
    let rows = ["ann", "ann", "ann", "7", "7", "7", "7", "7", "7"].map(|id| format!("{id},2,5\n"));
    let text = format!("id,a,b\n,(m),(s)\n{}", rows.concat());
    let members = fitting(&text, "series_column = 'id'").unwrap().data.members;
    assert_eq!(keys(&members), ["ann", "7"]);
}
