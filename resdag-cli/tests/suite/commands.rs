use std::io::Write;

use resdag::BackendKind;

use crate::support::*;

#[test]
fn the_demo_forecasts_and_draws_on_every_backend() {
    for backend in BackendKind::built() {
        let folder = Folder::new();
        assert!(
            folder.json(&format!("demo --backend {backend}"))["lyapunov_times"]
                .as_f64()
                .unwrap()
                > 3.0
        );
        assert!(folder.read("resdag-demo.png").starts_with(b"\x89PNG"));
    }
}

#[test]
fn one_seed_gives_the_same_bytes_in_two_processes() {
    let folder = Folder::with_lorenz();
    let options = "--cell esn --units 80 --seed 3 --horizon 20";
    for name in ["a", "b"] {
        folder.ok(&format!("fit lorenz.csv {options} -o {name}"));
    }
    assert_eq!(folder.read("a"), folder.read("b"));
    let forecast = folder.ok("forecast lorenz.csv --model a --horizon 20");
    assert_eq!(
        forecast,
        folder.ok(&format!("forecast lorenz.csv {options}"))
    );
    assert!(forecast.starts_with("x,y,z\n") && forecast.lines().count() == 21);
}

#[test]
fn every_flag_reaches_the_saved_model_and_overrides_the_config_file() {
    let folder = Folder::with_lorenz();
    folder.write("base.toml", "units = 7\nseed = 5\n");
    let esn = "--cell esn --config base.toml --units 2 --ridge 0.5 --washout 9 --scaler minmax --learn increment \
               --precision f32 --spectral-radius 0.7 --leak-rate 0.25,0.5 --input-scaling 0.3 --bias-scaling 0 \
               --activation relu --topology diagonals --density 1 --readout-input ott --columns y --drivers 3 \
               --driver-lead 1 --horizon 4";
    folder.ok(&format!("fit lorenz.csv {esn} -o esn"));
    let report = folder.json("inspect esn");
    let expected = serde_json::json!({
        "cell": "esn", "seed": 5, "units": 2, "ridge": 0.5, "washout": 9, "scaler": "minmax", "learn": "increment",
        "precision": "f32", "spectral_radius": 0.7, "leak_rate": [0.25, 0.5], "input_scaling": 0.3, "bias_scaling": 0.0,
        "activation": "relu", "topology": "diagonals", "density": 1.0, "readout_input": "ott", "columns": ["y"],
        "drivers": ["z"], "driver_lead": 1, "horizon": 4,
    });
    assert_eq!(report["config"], expected);
    assert!((report["spectral_radius"].as_f64().unwrap() - 0.7).abs() < 1e-9);
    assert_eq!(
        folder.ok("forecast lorenz.csv --model esn --future lorenz.csv --horizon 4"),
        folder.ok(&format!("forecast lorenz.csv --future lorenz.csv {esn}"))
    );

    folder.ok("fit lorenz.csv lorenz.csv --cell ngrc --delays 3 --stride 2 --degree 1 --cumulative --no-constant --no-linear -o ngrc");
    let fit = &folder.json("inspect ngrc")["fit"];
    assert_eq!(
        [&fit["features"], &fit["washout"], &fit["rows"]],
        [9, 4, 790]
    );
    folder.write(
        "shown.toml",
        folder
            .ok("inspect ngrc")
            .split("--config:\n")
            .nth(1)
            .unwrap(),
    );
    folder.ok("fit lorenz.csv lorenz.csv --config shown.toml -o again");
    assert_eq!(folder.read("again"), folder.read("ngrc"));
}

#[test]
fn drivers_come_from_the_future_file() {
    let folder = Folder::new();
    let mut rows = String::from("u,y\n");
    let mut y = 0.0;
    for u in (0..60).map(|t| f64::from(t * t % 7)) {
        rows += &format!("{u},{y}\n");
        y = 0.5 * y + u;
    }
    folder.write("train.csv", rows);
    folder.ok("fit train.csv --drivers u --cell ngrc --delays 1 --degree 1 --ridge 1e-14 -o model");
    for (history, future, options) in [
        ("y,u\n0,1\n", "u\n0\n0\n", ""),
        ("1,0\n", "0\n0\n0\n", ""),
        ("u,y\n1,0\n", "date,y,u\n2020-01-01,,0\n2020-01-02,,0\n", ""),
        ("a,b\n0,1\n", "b\n0\n0\n", "--columns a --drivers b"),
        ("a,b\n0,1\n", "0\n0\n", "--columns 1 --drivers 2"),
    ] {
        folder.write("history.csv", history);
        folder.write("future.csv", future);
        let forecast = folder.ok(&format!(
            "forecast history.csv --model model --future future.csv --horizon 3 {options}"
        ));
        assert_numbers(&forecast, &[1.0, 0.5, 0.25], 1e-9);
    }
    folder.fails(
        "forecast train.csv --model model --horizon 3",
        2,
        &["--future", "2 rows of u"],
    );
    folder.fails(
        "forecast train.csv --model model --horizon 4 --future future.csv",
        1,
        &["future.csv", "u for row 3"],
    );
}

#[test]
fn predict_gives_one_row_for_each_input_row() {
    let folder = Folder::with_lorenz();
    folder.ok("fit lorenz.csv --cell esn --targets z --units 100 --leak-rate 0.3 -o model");
    let estimates = unmarked(&folder.ok("predict lorenz.csv --model model --plot z.svg"));
    let truth: Vec<f64> = numbers(&folder.text("lorenz.csv"))
        .into_iter()
        .skip(2)
        .step_by(3)
        .collect();
    assert!(estimates.starts_with("z\n") && numbers(&estimates).len() == 400);
    assert!(
        numbers(&estimates)
            .iter()
            .zip(truth)
            .skip(100)
            .all(|(estimate, truth)| (estimate - truth).abs() < 2.0)
    );
    assert!(folder.text("z.svg").contains("observed"));
    folder.fails(
        "forecast lorenz.csv --model model --horizon 3",
        2,
        &["predict"],
    );
}

#[test]
fn states_follow_the_update_rule_on_supplied_weights() {
    let folder = Folder::new();
    let archive = |bias_name: &str| {
        let mut archive = zip::ZipWriter::new(std::fs::File::create(folder.path("w.npz")).unwrap());
        let arrays: [(&str, &str, &[f64]); 3] = [
            ("weight_hh", "(2, 2)", &[0.0, 0.5, 0.0, 0.0]),
            ("weight_feedback", "(2, 1)", &[0.0, 2.0]),
            (bias_name, "(2,)", &[1.0, 0.0]),
        ];
        for (name, shape, values) in arrays {
            archive
                .start_file(
                    format!("{name}.npy"),
                    zip::write::SimpleFileOptions::default(),
                )
                .unwrap();
            archive
                .write_all(&npy(
                    "<f8",
                    false,
                    shape,
                    &values
                        .iter()
                        .flat_map(|v| v.to_le_bytes())
                        .collect::<Vec<_>>(),
                ))
                .unwrap();
        }
        archive.finish().unwrap();
    };
    folder.write("u.csv", "3\n5\n");
    archive("bias_h");
    let command = "states u.csv --weights w.npz --scaler none --activation identity";
    assert_eq!(folder.ok(command), "h1,h2\n1.0,6.0\n4.0,10.0\n");
    archive("bias");
    folder.fails(command, 1, &["\"bias\"", "bias_h"]);
    assert_eq!(
        folder.ok("states u.csv --cell ngrc --scaler none --no-constant"),
        "x1,x1[t-1],x1^2,x1*x1[t-1],x1[t-1]^2\n3.0,0.0,9.0,0.0,0.0\n5.0,3.0,25.0,15.0,9.0\n"
    );
}

#[test]
fn exported_weights_give_the_same_states() {
    let folder = Folder::with_lorenz();
    folder.ok("fit lorenz.csv --cell esn --units 30 --density 0.2 --drivers z -o model");
    folder.ok("export model -o weights.npz");
    let expected = numbers(&folder.ok("states lorenz.csv --model model"));
    assert_numbers(
        &folder.ok("states lorenz.csv --weights weights.npz --drivers z"),
        &expected,
        1e-12,
    );
    assert_numbers(
        &folder
            .ok("states lorenz.csv --units 30 --density 0.2 --drivers z --simd scalar --threads 1"),
        &expected,
        1e-12,
    );
}

#[test]
fn esp_tells_a_forgetful_reservoir_from_a_chaotic_one() {
    let folder = Folder::with_lorenz();
    let index = |options: &str| {
        folder.json(&format!("esp lorenz.csv --units 60 {options}"))["index"]
            .as_f64()
            .unwrap()
    };
    assert!(index("--window 50") < 1e-12 && index("--transient 300") < 1e-12);
    assert!(
        index("") > 1e-3 && index("--relative") < index("") && index("--iterations 2") != index("")
    );
    assert!(index("--window 50 --spectral-radius 8 --input-scaling 0.01") > 1.0);
    let mean = index("--iterations 3 --transient 10 -o distances.csv --plot esp.png");
    assert!(
        (numbers(&folder.text("distances.csv")).iter().sum::<f64>() / (3.0 * 390.0) - mean).abs()
            < 1e-15
    );
}

#[test]
fn plots_survive_flat_tiny_huge_and_empty_lines() {
    let folder = Folder::new();
    for rows in [
        "5\n5\n5\n5\n",
        "1e-300\n3e-300\n2e-300\n1e-300\n",
        "1e300\n-1e300\n1e299\n0\n",
        "1e15\n1000000000000001\n1e15\n1e15\n",
    ] {
        folder.write("data.csv", rows);
        for horizon in [0, 1] {
            folder.ok(&format!(
                "forecast data.csv --units 3 --horizon {horizon} --plot plot.png"
            ));
        }
    }
    folder.ok("generate mackey-glass --steps 50000 -o long.npy --plot long.svg");
    assert!((10_000..200_000).contains(&folder.read("long.svg").len()));
}

#[test]
fn inspect_shows_the_chosen_model_as_a_config_that_repeats_it() {
    let folder = Folder::new();
    folder.write(
        "noisy.csv",
        (0..150)
            .map(|t| {
                format!(
                    "{}\n",
                    (0.4 * f64::from(t)).sin() + f64::from(t * t % 13) / 9.0
                )
            })
            .collect::<String>(),
    );
    folder.ok("fit noisy.csv --direct false -o chosen");
    let report = folder.ok("inspect chosen");
    assert!(report.contains("\n* ") && report.contains("the last value"));
    folder.write("chosen.toml", report.split("--config:\n").nth(1).unwrap());
    let forecast =
        folder.ok("forecast noisy.csv --model chosen --horizon 4 --interval 0.8 --plot band.svg");
    assert_eq!(
        forecast,
        folder.ok("forecast noisy.csv --config chosen.toml --horizon 4 --interval 0.8")
    );
    assert!(
        forecast.starts_with("x1,x1_lower,x1_upper\n")
            && folder.text("band.svg").contains("<polygon")
    );
    assert!(
        numbers(&forecast)
            .chunks(3)
            .all(|row| row[1] < row[0] && row[0] < row[2])
    );
}

#[test]
fn a_search_goes_on_from_its_log_even_if_the_last_line_is_cut() {
    let folder = Folder::with_lorenz();
    folder.write(
        "space.toml",
        "units = { low = 5, high = 40 }\nleak_rate = { low = 0.1, high = 1 }",
    );
    let tune = |options: &str| format!("tune lorenz.csv --space space.toml {options}");
    folder.ok(&tune("--trials 24 -o whole"));
    let log = folder.read("whole.trials.jsonl");
    folder.write("resumed.trials.jsonl", &log[..log.len() - 50]);
    let resumed = folder.run(&tune("--trials 24 -o resumed --threads 1"));
    assert!(String::from_utf8_lossy(&resumed.stderr).contains("after the 24 trials"));
    assert_eq!(
        (folder.read("resumed"), folder.read("resumed.trials.jsonl")),
        (folder.read("whole"), log)
    );
    folder.fails(
        &tune("--trials 8 --seed 1 -o other --log whole.trials.jsonl"),
        1,
        &["other data, options"],
    );
    let log = folder.text("whole.trials.jsonl");
    folder.write("old.jsonl", log.replacen(r#"trials":2"#, r#"trials":1"#, 1));
    folder.fails(
        &tune("--trials 8 -o other --log old.jsonl"),
        1,
        &["an earlier release"],
    );
    folder.write(
        "flipped.jsonl",
        log.replacen(r#""error":"#, r#""error":1"#, 1),
    );
    folder.fails(
        &tune("--trials 8 -o other --log flipped.jsonl"),
        1,
        &["is damaged; delete"],
    );
    let held = std::fs::File::open(folder.path("whole.trials.jsonl")).unwrap();
    held.lock().unwrap();
    folder.fails(
        &tune("--trials 8 --seed 1 -o whole"),
        1,
        &["another search"],
    );
    assert_eq!(folder.text("whole.trials.jsonl"), log);
}

#[cfg(unix)]
#[test]
fn bash_completes_commands_options_and_values() {
    let folder = Folder::new();
    folder.write("script", folder.ok("completions bash"));
    for (typed, completed) in [
        ("fore", "forecast"),
        ("fit --spectral", "--spectral-radius"),
        ("fit --cell ng", "ngrc"),
    ] {
        let words = format!(
            "COMP_WORDS=(resdag {typed}); COMP_CWORD={}",
            typed.split(' ').count()
        );
        let call = "_resdag resdag ${COMP_WORDS[-1]} ${COMP_WORDS[-2]}; echo $COMPREPLY";
        let output = folder.shell(&format!("bash -c '. ./script; {words}; {call}'"));
        assert_eq!(
            String::from_utf8_lossy(&output.stdout).trim(),
            completed,
            "{output:?}"
        );
    }
}

#[test]
fn every_option_of_the_table_is_a_flag_that_the_model_keeps_or_refuses() {
    use resdag::{Config, OptionGroup, ValueKind};

    let folder = Folder::with_lorenz();
    let mut kept = 0;
    for option in Config::options()
        .iter()
        .filter(|option| option.group != OptionGroup::NodeParameters)
    {
        let value = match option.kind {
            ValueKind::Switch => "",
            ValueKind::Boolean => "true",
            ValueKind::Word(words) => words[usize::from(option.name != "decimal")],
            ValueKind::Count | ValueKind::Counts => "1",
            ValueKind::Number | ValueKind::Numbers | ValueKind::NumberOrAuto => "0.25",
            ValueKind::Formulas => "y;z;x",
            ValueKind::Columns if option.group == OptionGroup::Columns => "z",
            _ => continue,
        };
        let base = match option.group {
            OptionGroup::Taps => "--cell ngrc",
            _ if option.name == "cell" || option.name == "baseline" => "--period 2",
            _ => "--config base.toml",
        };
        folder.write("base.toml", "units = 3");
        let command = format!(
            "fit lorenz.csv {base} --{} {value} -o model",
            option.name.replace('_', "-")
        );
        let outcome = folder.run(&command);
        if !outcome.status.success() {
            let message = String::from_utf8_lossy(&outcome.stderr);
            assert!(message.contains("does not apply"), "{command}: {message}");
            continue;
        }
        let mut expected = Config::default();
        expected
            .set(option.name, if value.is_empty() { "true" } else { value })
            .unwrap();
        let saved = &folder.json("inspect model")["config"];
        if option.name == "ensemble" {
            assert_eq!(saved["members"].as_array().unwrap().len(), 1);
        } else {
            assert_eq!(
                saved[option.name],
                serde_json::to_value(expected).unwrap()[option.name],
                "{command}"
            );
        }
        kept += 1;
    }
    assert!(kept > 35, "only {kept} flags were kept");
}

#[test]
fn damaged_weights_are_refused() {
    let folder = Folder::with_lorenz();
    folder.ok("fit lorenz.csv --cell esn --units 20 -o model");
    folder.ok("export model -o weights.npz");
    let mut bytes = folder.read("weights.npz");
    let name = bytes
        .windows(9)
        .position(|name| name == b"weight_hh")
        .unwrap();
    bytes[name + 1_000] ^= 1;
    folder.write("weights.npz", bytes);
    folder.fails("states lorenz.csv --weights weights.npz", 1, &["checksum"]);
}

#[test]
fn a_backtest_takes_a_model_with_targets_but_not_the_rows_that_it_was_fitted_to() {
    let folder = Folder::with_lorenz();
    let sensor = "--targets z --cell esn --units 50";
    let errors = folder.json(&format!("evaluate lorenz.csv --horizon 20 {sensor}"));
    let overall = |name: &str| errors[name]["overall"].as_f64().unwrap();
    assert!(overall("model") < 0.5 * overall("last_value"), "{errors}");

    let rows = folder.text("lorenz.csv");
    for options in [sensor, "--cell ngrc"] {
        for (fitted, is_fair) in [(400, false), (281, false), (280, true)] {
            folder.write(
                "first.csv",
                String::from_iter(rows.split_inclusive('\n').take(fitted + 1)),
            );
            folder.ok(&format!("fit first.csv {options} -o model"));
            let output = folder.run("evaluate lorenz.csv --horizon 5 --model model");
            let is_refused =
                String::from_utf8_lossy(&output.stderr).contains(&format!("first {fitted} rows"));
            assert_eq!(
                (output.status.success(), is_refused),
                (is_fair, !is_fair),
                "{options} {fitted}"
            );
        }
    }
}

#[test]
fn an_export_carries_the_leak_rate() {
    let folder = Folder::with_lorenz();
    folder.ok("fit lorenz.csv --cell esn --units 5 --leak-rate 0.3 -o model");
    folder.ok("export model -o weights.npz");
    let expected = numbers(&folder.ok("states lorenz.csv --model model"));
    assert_numbers(
        &folder.ok("states lorenz.csv --weights weights.npz"),
        &expected,
        1e-12,
    );
}

#[test]
fn warnings_are_given_where_they_are_due() {
    let folder = Folder::with_lorenz();
    let said = |words: &str| String::from_utf8(folder.run(words).stderr).unwrap();
    let delay_line = "fit lorenz.csv --cell esn --units 5 --topology delay-line -o model";
    assert!(!said(delay_line).contains("warning"));
    assert!(said(&format!("{delay_line} --spectral-radius 0.5")).contains("unscaled"));
    assert!(said("predict lorenz.csv --model model").contains("first 80 rows"));
    assert!(
        said("fit lorenz.csv --cell esn --units 330 --ridge 1 -o model").contains("333 features")
    );
    folder.write("named.csv", folder.text("lorenz.csv").replace('z', "温度"));
    let plot = "forecast named.csv --cell ngrc --horizon 2 --plot";
    assert!(said(&format!("{plot} plot.png")).contains("no '温'"));
    assert!(!said(&format!("{plot} plot.svg")).contains("warning"));
}

#[test]
fn small_changes_of_a_large_value_are_plotted_around_it() {
    let folder = Folder::new();
    folder.write(
        "data.csv",
        String::from_iter((0..50).map(|t| format!("{}\n", 1e15 + f64::from(t * t % 23)))),
    );
    folder.ok("forecast data.csv --baseline last-value --horizon 2 --plot plot.svg");
    let svg = folder.text("plot.svg");
    assert!(svg.contains("x1 -1e15") && svg.contains("\n20\n"), "{svg}");
}

#[test]
fn a_chosen_model_needs_the_drivers_of_every_forecast_row() {
    let folder = Folder::new();
    let row = |day: usize| {
        let price = day * day * day % 101 % 11;
        format!("{price},{}\n", 100 - 5 * price)
    };
    let history = String::from("price,sold\n") + &String::from_iter((0..60).map(row));
    folder.write("data.csv", &history);
    folder.write("all.csv", history + "7,\n2,\n");
    folder.write("two.csv", "price\n7\n2\n");
    let forecast = "forecast data.csv --drivers price --horizon";
    let both = folder.ok(&format!("{forecast} 2 --future two.csv"));
    assert_numbers(&both, &[65.0, 90.0], 1e-3);

    folder.fails(&format!("{forecast} 1"), 2, &["next 1 row of price"]);
    folder.fails(
        &format!("{forecast} 3 --future two.csv"),
        1,
        &["price for row 3"],
    );
    folder.ok(&format!("{forecast} 3 --future two.csv --driver-lead 0"));
    folder.fails(
        "forecast all.csv --drivers price --horizon 3 --future two.csv",
        1,
        &["blank rows"],
    );
}

#[test]
fn a_plot_names_its_band_and_draws_a_gap_faintly() {
    let folder = Folder::new();
    let plot = |gap: std::ops::Range<usize>| {
        let row = |t: usize| match gap.contains(&t) {
            true => "NaN\n".to_string(),
            false => format!("{}\n", t * t % 7),
        };
        folder.write("data.csv", String::from_iter((0..50).map(row)));
        folder.ok("forecast data.csv --horizon 5 --interval 0.8,0.95 --plot plot.svg");
        folder.text("plot.svg")
    };
    let faint_line = r##"opacity="0.25" stroke="#1F5FA8""##;
    assert!(plot(20..30).contains(faint_line));
    let whole = plot(0..0);
    assert!(whole.contains("a band for 95%") && !whole.contains(faint_line));
}
