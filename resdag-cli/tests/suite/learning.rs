//! Streams, updates and long tables.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use crate::support::*;

#[test]
fn each_prediction_comes_before_the_next_row_is_sent() {
    let folder = Folder::with_lorenz();
    folder.ok("fit lorenz.csv --cell esn --units 20 -o model");
    let mut child = folder
        .command("stream --model model")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut input = child.stdin.take().unwrap();
    let mut output = BufReader::new(child.stdout.take().unwrap());
    let mut streamed = String::new();
    writeln!(input, "# from the logger\r\nwhen;z;y;x\r").unwrap();
    for (index, row) in numbers(&folder.text("lorenz.csv")).chunks(3).enumerate() {
        writeln!(
            input,
            "{}",
            format!("noon;{};{};{}\r", row[2], row[1], row[0]).replace('.', ",")
        )
        .unwrap();
        (0..1 + usize::from(index == 0)).for_each(|_| _ = output.read_line(&mut streamed).unwrap());
    }
    drop(input);
    assert!(child.wait().unwrap().success());
    assert_numbers(
        &unmarked(&streamed),
        &numbers(&unmarked(&folder.ok("predict lorenz.csv --model model"))),
        1e-7,
    );
}

#[cfg(unix)]
#[test]
fn a_stream_ends_when_nobody_reads_it_and_fails_on_a_full_disk() {
    let folder = Folder::with_lorenz();
    folder.ok("fit lorenz.csv --cell esn --units 20 -o model");
    let output = folder
        .shell("yes 1.5,2.5,30.5 | { resdag stream --model model; echo $? >status; } | head -n 2");
    assert!(
        !String::from_utf8_lossy(&output.stderr).contains("error")
            && folder.text("status") == "0\n",
        "{output:?}"
    );
    let output = folder.shell("resdag stream --model model <lorenz.csv >/dev/full");
    assert!(
        String::from_utf8_lossy(&output.stderr).contains("cannot write to standard output"),
        "{output:?}"
    );
}

#[test]
fn what_a_stream_learnt_is_saved_even_if_a_row_is_refused() {
    let folder = Folder::with_lorenz();
    folder.ok("generate lorenz --steps 300 --seed 1 -o more.csv");
    folder.ok(
        "fit lorenz.csv --cell esn --units 20 --targets z --ridge 1e-4 --keep-accumulator -o model",
    );
    folder.write("broken.csv", folder.text("more.csv") + "1,oops,3\n");
    let output = folder
        .command("stream --model model --update -o streamed")
        .stdin(std::fs::File::open(folder.path("broken.csv")).unwrap())
        .output()
        .unwrap();
    assert!(
        String::from_utf8_lossy(&output.stderr).contains("line 302: expected a number in column 2"),
        "{output:?}"
    );
    folder.ok("update more.csv --model model -o updated");
    let predictions = |model: &str| folder.ok(&format!("predict lorenz.csv --model {model}"));
    assert_ne!(predictions("updated"), predictions("model"));
    assert_numbers(
        &predictions("streamed"),
        &numbers(&predictions("updated")),
        1e-6,
    );
}

/// Twelve series whose rows take turns, with a wave's rate by label.
fn long_table(labels: [&str; 2]) -> String {
    let row = |(t, id): (usize, usize)| {
        format!(
            "s{id},{t},{},{}\n",
            labels[id % 2],
            ((0.3 + 0.7 * (id % 2) as f64) * (t + id) as f64).sin()
        )
    };
    let places = (0..40)
        .flat_map(|t| (0..12).map(move |id| (t, id)))
        .filter(|&(t, id)| t < 25 + id);
    places
        .map(row)
        .fold("id,t,kind,y\n".to_owned(), |text, row| text + &row)
}

#[test]
fn a_long_table_is_classified_or_regressed() {
    let folder = Folder::new();
    let command =
        "fit long.csv --series-column id --label-column kind --cell esn --units 30 -o model";
    folder.write("long.csv", long_table(["01", "\"=a,b\""]));
    assert_eq!(folder.json(command)["series"], 12);
    let output = folder.run("predict long.csv --model model");
    let text = String::from_utf8_lossy(&output.stdout);
    assert!(
        text.starts_with("id,kind,p_01,\"p_=a,b\"\ns0,01,0.") && text.contains("\ns1,\"'=a,b\",0.")
    );
    assert!(String::from_utf8_lossy(&output.stderr).contains("12 of 12"));
    folder.write(
        "one.csv",
        String::from_iter((0..30).map(|t| format!("{}\n", f64::from(t).sin()))),
    );
    assert!(
        folder
            .ok("predict one.csv --model model")
            .contains("\n\"'=a,b\",0.")
    );

    folder.write("long.csv", long_table(["0.5", "2"]));
    folder.ok(command);
    assert_numbers(
        &folder
            .ok("predict long.csv --model model")
            .replace("\ns", "\n")[..],
        &Vec::from_iter((0..12).flat_map(|id| [f64::from(id), [0.5, 2.0][id as usize % 2]])),
        0.2,
    );
    folder.write("long.csv", long_table(["a", "b"]) + "s0,25,b,0\n");
    folder.fails(command, 1, &["differs", "column 3", "--row-labels"]);
}

#[test]
fn a_classifier_is_cross_validated_and_its_confusion_is_drawn() {
    let folder = Folder::new();
    folder.write("long.csv", long_table(["none", "<fast>"]));
    let data = "long.csv --series-column id --label-column kind";
    let text = folder.ok(&format!("evaluate {data} --folds 3 --plot matrix.svg"));
    let words = Vec::from_iter(text.split_whitespace()).join(" ");
    assert!(
        words.contains("<fast> 6 0 100.0% none 0 6 100.0%"),
        "{text}"
    );
    assert!(folder.text("matrix.svg").contains("&lt;fast&gt;"));

    folder.ok(&format!("fit {data} -o model"));
    folder.write("swapped.csv", long_table(["<fast>", "other"]));
    let scores = folder.json("evaluate swapped.csv --model model");
    assert_eq!(scores["accuracy"], 0.0);
    assert_eq!(scores["classes"][1]["name"], "none");
    folder.fails("evaluate long.csv", 2, &["--horizon", "--label-column"]);
    folder.fails(&format!("evaluate {data} --folds 13"), 2, &["folds is 13"]);
}

#[test]
fn a_first_row_of_names_and_gaps_is_not_taken_for_the_header() {
    let folder = Folder::new();
    for gap in ["NaN", ""] {
        let rows = "s0,a,1\ns0,a,2\ns1,b,5\ns1,b,3\n";
        folder.write("gap.csv", format!("id,kind,y\ns0,a,{gap}\n{rows}"));
        let fit = folder.json("fit gap.csv --series-column id --label-column kind -o model");
        assert_eq!(fit["series"], 2);
    }
}

#[test]
fn each_row_gets_a_class_at_its_own_time() {
    let state = |t: u32| {
        if (t / 50).is_multiple_of(2) {
            "idle"
        } else {
            "busy"
        }
    };
    let row = |t: u32| {
        let level = if state(t) == "idle" { 0.0 } else { 3.0 };
        let label = if t.is_multiple_of(7) { "" } else { state(t) };
        format!("{t},{label},{}\n", level + f64::from(t).sin())
    };
    let folder = Folder::new();
    let rows = String::from_iter((0..600).rev().filter(|&t| t != 333).map(row));
    folder.write("log.csv", format!("time,state,load\n{rows}"));
    folder.ok("fit log.csv --label-column state --row-labels --cell esn --units 20 -o model");
    let text = folder.ok("predict log.csv --model model --plot states.svg");
    assert!(text.starts_with("time,state,p_busy,p_idle\n"));
    let is_right = |line: &&str| {
        let cells = Vec::from_iter(line.split(','));
        cells[1] == state(cells[0].parse().unwrap())
    };
    assert_eq!(text.lines().count(), 600);
    assert!(text.lines().skip(1).filter(is_right).count() > 585);
    let scores = folder.json("evaluate log.csv --model model");
    assert!(scores["count"] == 513 && scores["accuracy"].as_f64() > Some(0.98));
    folder.fails("fit log.csv --row-labels -o model", 2, &["--label-column"]);
}

#[test]
fn each_series_of_a_long_table_is_forecast() {
    let folder = Folder::new();
    folder.write(
        "long.csv",
        "shop,day,sales\nA,2020-01-01,1\nA,2020-01-02,2\nA,2020-01-03,3\nB,2020-03-02,8\nB,2020-03-01,7\n",
    );
    let forecast =
        folder.ok("forecast long.csv --series-column shop --cell ngrc --delays 1 --degree 1 --ridge 0 --horizon 1");
    assert!(forecast.starts_with("shop,day,sales\n"));
    assert_numbers(
        &forecast
            .replace("A,2020-01-04,", "")
            .replace("B,2020-03-03,", ""),
        &[4.0, 9.0],
        1e-9,
    );
    let states = folder.ok(&format!("states long.csv --series-column shop {ECHO}"));
    assert_eq!(states, "shop,sales\nA,1.0\nA,2.0\nA,3.0\nB,7.0\nB,8.0\n");
    let report = folder.ok("evaluate long.csv --series-column shop --horizon 1");
    assert!(
        report.contains("Mean absolute error over 1 row"),
        "{report}"
    );
}

#[test]
fn parameters_are_flags_too() {
    let folder = Folder::with_lorenz();
    folder.ok("fit lorenz.csv --cell resesn --units 20 --alpha -0.3 --topology watts-strogatz --links 4 -o model");
    let config = &folder.json("inspect model")["config"];
    assert!(
        config["alpha"] == -0.3 && config["links"] == 4 && config["beta"] == 0.9,
        "{config}"
    );
    folder.fails(
        "fit lorenz.csv --cell lif --reset never -o model",
        2,
        &["'never' for '--reset", "subtract, zero"],
    );
    folder.fails("generate henon --steps 3 --dt 1", 2, &["henon has only"]);
    assert_eq!(
        folder
            .ok("generate lorenz96 --steps 1 --set points=5")
            .lines()
            .next(),
        Some("x1,x2,x3,x4,x5")
    );
}

#[test]
fn a_hybrid_whose_equation_was_misread_says_so_when_it_is_loaded() {
    let folder = Folder::with_lorenz();
    let saved = |name: &str| {
        let data = concat!(env!("CARGO_MANIFEST_DIR"), "/../resdag/tests/data");
        std::fs::read(format!("{data}/version-2/{name}.safetensors")).unwrap()
    };
    let warnings = |name: &str| {
        folder.write("model", saved(name));
        let output = folder.run("predict lorenz.csv --model model");
        assert!(output.status.success());
        let messages = String::from_utf8(output.stderr).unwrap();
        let warnings = messages.lines().filter(|line| line.starts_with("warning"));
        Vec::from_iter(warnings.map(String::from))
    };
    assert_eq!(warnings("hybrid"), [""; 0]);
    let [warning] = warnings("misread").try_into().unwrap();
    assert!(
        warning.contains(r#""sqrt(x^2+y^2+1)" as "x^2+sqrt(y^2+1)""#),
        "{warning}"
    );
}

#[test]
fn a_collection_is_forecast_with_bands_scored_and_drawn() {
    let folder = Folder::new();
    let table = |days: std::ops::Range<u32>| {
        let row = |day: u32| {
            let sales = 20 + 9 * (day % 7) + day * day % 31 / 6;
            let mistyped = if day == 9 { 9_000 } else { sales };
            let date = format!("2024-{:02}-{:02}", 1 + day / 31, 1 + day % 31);
            format!("A,{date},{mistyped}\nB,{date},{}\n", 1_000 * sales)
        };
        format!("shop,day,sales\n{}", days.map(row).collect::<String>())
    };
    folder.write("long.csv", table(0..53));
    folder.write("truth.csv", table(53..60));
    let output = folder.run(
        "forecast long.csv --series-column shop --horizon 7 --interval 0.95,0.8 --truth truth.csv --plot shops.svg",
    );
    let told = String::from_utf8_lossy(&output.stderr);
    for phrase in [
        "a direct model to 106 rows of 2 series with a season of 7 rows",
        "1 outlier left out: 9000 in sales at line 20 (2024-01-10)",
        "Mean absolute error over 14 rows",
        "smaller than that of repeating the last value",
    ] {
        assert!(told.contains(phrase), "{told}");
    }
    let header = "shop,day,sales,sales_lower_80,sales_upper_80,sales_lower_95,sales_upper_95\n";
    assert!(output.stdout.starts_with(header.as_bytes()));
    assert!(folder.text("shops.svg").contains("B: sales"));
}

#[test]
fn denoise_fills_a_dated_table_and_diagnose_draws_a_long_run() {
    let folder = Folder::with_lorenz();
    let wave = |day: usize| (0.5 * day as f64).sin();
    let days = (1..=31).filter(|&day| day != 20);
    let rows = String::from_iter(days.map(|day| format!("2026-01-{day:02},{}\n", wave(day))));
    folder.write("wave.csv", format!("day,level\n{rows}"));
    let options = "--cell ngrc --degree 1 --cumulative --learning smoothing";
    let clean = folder.ok(&format!("denoise wave.csv {options} --plot wave.svg"));
    let filled = clean
        .lines()
        .find_map(|line| line.strip_prefix("2026-01-20,"));
    assert!(
        (filled.unwrap().parse::<f64>().unwrap() - wave(20)).abs() < 1e-3,
        "{clean}"
    );

    folder.ok(&format!("fit wave.csv {options} -o model"));
    assert!(folder.ok("inspect model").contains("Noise"));
    folder.ok("diagnose wave.csv --model model --steps 500 --plot run.svg");
    assert!(folder.text("run.svg").contains("Return map: model"));
}
