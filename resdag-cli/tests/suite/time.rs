use crate::support::*;

const MODEL: &str = "--cell ngrc --delays 1 --degree 1 --ridge 1 --horizon 2";

/// A table with these time cells, separated by `|`, and one column of values.
fn table(header: &str, times: &str) -> String {
    let rows = times
        .split('|')
        .enumerate()
        .map(|(row, time)| format!("{time},{}.5\n", row * row % 7));
    [header.to_owned()]
        .into_iter()
        .filter(|header| !header.is_empty())
        .map(|header| header + ",y\n")
        .chain(rows)
        .collect()
}

fn next_times(folder: &Folder, content: &str, options: &str) -> String {
    folder.write("data.csv", content);
    let forecast = folder.ok(&format!("forecast data.csv {MODEL} {options}"));
    Vec::from_iter(
        forecast
            .lines()
            .skip(1)
            .map(|line| line.split_once(',').map_or("", |cells| cells.0)),
    )
    .join("|")
}

#[test]
fn day_and_month_are_never_guessed() {
    let folder = Folder::new();
    let content = table("date", "01/02/2020|01/03/2020|01/04/2020");
    assert_eq!(
        next_times(&folder, &content, "--date-order dmy"),
        "2020-05-01|2020-06-01"
    );
    assert_eq!(
        next_times(&folder, &content, "--date-order mdy"),
        "2020-01-05|2020-01-06"
    );
    folder.fails(
        &format!("forecast data.csv {MODEL}"),
        1,
        &["line 2", "--date-order"],
    );
}

#[test]
fn faults_of_time_name_their_line_and_can_be_overruled() {
    let folder = Folder::new();
    for (header, times, phrase) in [
        (
            "date",
            "2020-01-01|2020-01-02|2020-01-02|2020-01-03",
            "repeated",
        ),
        ("", "0|0.5|1|1|1.5|2|2.5", "repeated"),
        (
            "date",
            "2020-01-01|2020-01-02|2120-01-03|2120-01-04",
            "absent",
        ),
        (
            "date",
            "2020-02-28|2020-02-29|2020-02-30|2020-03-01",
            "\"2020-02-30\"",
        ),
        ("date", "2020-01-01|2020-01-02||2020-01-04", "missing"),
        ("date", "2020-01-01|2020-01-02|Total", "\"Total\""),
    ] {
        assert_eq!(
            next_times(&folder, &table(header, times), "--time-column none"),
            "|"
        );
        folder.fails(
            &format!("forecast data.csv {MODEL}"),
            1,
            &["line 4", phrase, "--time-column none"],
        );
    }
}

#[test]
fn absent_rows_are_missing_and_predictions_keep_to_the_file() {
    let folder = Folder::new();
    folder.write(
        "data.csv",
        "day,y\n2020-01-07,7\n2020-01-06,6\n2020-01-05,5\n2020-01-03,3\n2020-01-02,2\n2020-01-01,1\n",
    );
    assert_eq!(
        numbers(&folder.ok(&format!("states data.csv {ECHO}"))),
        [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0]
    );
    let time = &folder.json("inspect data.csv")["time"];
    assert!(
        time["absent_rows"] == 1 && time["newest_first"] == true && time["step"] == "1 day",
        "{time}"
    );
    assert_eq!(
        folder.json("fit data.csv --cell ngrc --delays 1 --degree 1 --ridge 0 -o model")["rows"],
        4
    );
    let predictions = folder
        .ok("predict data.csv --model model --plot plot.svg")
        .replace("2020-01-0", "");
    assert_numbers(
        &predictions,
        &[2, 2, 3, 3, 4, 4, 6, 6, 7, 7, 8, 8].map(f64::from),
        1e-9,
    );
    assert!(folder.text("plot.svg").contains("2020-01-04"));
}

#[test]
fn what_is_wrong_with_the_rows_to_come_is_refused_before_the_fit() {
    let folder = Folder::new();
    folder.write(
        "data.csv",
        "day,u,y\n2020-01-01,1,2\n2020-01-02,3,1\n2020-01-03,2,5\n",
    );
    folder.write("early.csv", "day,u,y\n2020-01-02,1,1\n2020-01-03,3,1\n");
    folder.write("next.csv", "day,u\n2020-01-04,1\n");
    for (options, phrase) in [
        (
            "--drivers u --future early.csv",
            "no value of u for 2020-01-04",
        ),
        ("--drivers u", "--future"),
        ("--truth early.csv", "start at 2020-01-04"),
        ("--truth next.csv", "no column \"y\""),
        ("--truth absent.csv", "cannot read"),
        ("--interval 0.9 --cell esn", "needs at least"),
        ("--interval 90", "between 0 and 1"),
        ("--ensemble 1001", "1 to 1000"),
        ("-o out.xlsx", "name it .csv"),
    ] {
        let output = folder.run(&format!("forecast data.csv --horizon 2 {options}"));
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(
            !output.status.success() && message.contains(phrase),
            "{options}: {message}"
        );
        assert!(!message.contains("Fitted"), "{options}: {message}");
    }
}

#[test]
fn a_long_table_takes_its_drivers_and_its_truth_by_key_and_time() {
    let folder = Folder::new();
    let row = |shop: usize, day: usize| {
        let weather = ["sun", "rain", "snow"][(day * day + shop) % 7 % 3];
        format!(
            "#{shop},2024-01-{day:02},{weather},{}\n",
            weather.len() * 10 + usize::from(weather == "snow")
        )
    };
    let rows = |days: &[usize]| {
        let rows = days.iter().flat_map(|&day| [row(2, day), row(1, day)]);
        String::from("shop,day,weather,y\n") + &String::from_iter(rows)
    };
    folder.write("data.csv", rows(&Vec::from_iter(1..=28)));
    folder.write("next.csv", rows(&[30, 28, 29]));
    let output = folder.run(
        "forecast data.csv --series-column shop --drivers weather --future next.csv --truth next.csv \
         --horizon 2 --cell ngrc --delays 1 --degree 1 --driver-lead 1 --ridge 1e-9 -o out.tsv",
    );
    let message = String::from_utf8_lossy(&output.stderr);
    let error = message
        .split("error over 4 rows: ")
        .nth(1)
        .and_then(|rest| rest.split(' ').next());
    assert!(
        error.is_some_and(|error| error.parse::<f64>().unwrap() < 1e-6),
        "{message}"
    );
    assert!(
        folder
            .text("out.tsv")
            .starts_with("shop\tday\ty\n\"#2\"\t2024-01-29\t")
    );
}

#[test]
fn one_series_that_fails_leaves_the_forecasts_of_the_others() {
    let folder = Folder::new();
    let rows = String::from_iter((0..80).map(|t| format!("long,{}\n", t * t % 11)));
    folder.write(
        "data.csv",
        format!("id,y\n{rows}short,1\nshort,4\nshort,2\n"),
    );
    folder.fails(
        &format!("forecast data.csv --series-column id --interval 0.8 {MODEL} -o out.csv"),
        1,
        &["1 of 2 series", "series short", "out.partial.csv"],
    );
    let kept = folder.text("out.partial.csv");
    let lacks_band = Vec::from_iter(kept.lines().skip(1).map(|line| line.ends_with("NaN")));
    assert_eq!(lacks_band, [false, false, true, true]);
}
