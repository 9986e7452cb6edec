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
fn time_is_continued_by_the_calendar() {
    let folder = Folder::new();
    for (header, times, expected) in [
        (
            "date",
            "2020-02-25|2020-02-26|2020-02-27|2020-02-28",
            "2020-02-29|2020-03-01",
        ),
        (
            "date",
            "2020-02-28|2020-02-27|2020-02-26|2020-02-25",
            "2020-02-29|2020-03-01",
        ),
        (
            "date",
            "2023-09-30|2023-10-31|2023-11-30|2023-12-31",
            "2024-01-31|2024-02-29",
        ),
        (
            "date",
            "2023-10-30|2023-11-30|2023-12-30|2024-01-30",
            "2024-02-29|2024-03-30",
        ),
        (
            "date",
            "2020-01-01|2020-04-01|2020-07-01|2020-10-01",
            "2021-01-01|2021-04-01",
        ),
        (
            "date",
            "2017-01-01|2018-01-01|2019-01-01|2020-01-01",
            "2021-01-01|2022-01-01",
        ),
        (
            "date",
            "2024-01-01|2024-01-29|2024-02-26|2024-03-25",
            "2024-04-22|2024-05-20",
        ),
        (
            "date",
            "2024-01-05|2024-01-08|2024-01-09|2024-01-11",
            "2024-01-12|2024-01-15",
        ),
        (
            "month",
            "2020-08|2020-09|2020-10|2020-11",
            "2020-12|2021-01",
        ),
        (
            "month",
            "April 2020|May 2020|June 2020|July 2020",
            "2020-08|2020-09",
        ),
        ("quarter", "2020Q1|2020Q2|2020Q3|2020Q4", "2021-Q1|2021-Q2"),
        (
            "week",
            "2020-W51|2020-W52|2020-W53|2021-W01",
            "2021-01-11|2021-01-18",
        ),
        (
            "date",
            "11/01/2020|12/01/2020|13/01/2020|14/01/2020",
            "2020-01-15|2020-01-16",
        ),
        (
            "date",
            "1/11/20|1/12/20|1/13/20|1/14/20",
            "2020-01-15|2020-01-16",
        ),
        (
            "date",
            "01.11.2020|01.12.2020|01.01.2021|01.02.2021",
            "2021-03-01|2021-04-01",
        ),
        (
            "date",
            "\"Jan 5, 2020\"|\"Jan 6, 2020\"|\"Jan 7, 2020\"",
            "2020-01-08|2020-01-09",
        ),
        (
            "",
            "20200130|20200131|20200201|20200202",
            "2020-02-03|2020-02-04",
        ),
        (
            "when",
            "2020-01-01 22:00|2020-01-01 23:00|2020-01-02",
            "2020-01-02 01:00:00|2020-01-02 02:00:00",
        ),
        (
            "when",
            "1/13/2020 11:00 AM|1/13/2020 12:00 PM|1/13/2020 1:00 PM",
            "2020-01-13 14:00:00|2020-01-13 15:00:00",
        ),
        (
            "when",
            "2020-10-25T01:00:00+02:00|2020-10-25T02:00:00+02:00|2020-10-25T02:00:00+01:00",
            "2020-10-25 03:00:00+01:00|2020-10-25 04:00:00+01:00",
        ),
        (
            "clock",
            "23:59:59.5|00:00:00|00:00:00.5",
            "00:00:01.000|00:00:01.500",
        ),
        (
            "Date,Time",
            "31/12/2004,22.00.00|31/12/2004,23.00.00|31/12/2004,24:00",
            "2005-01-01 01:00:00|2005-01-01 02:00:00",
        ),
        (
            "No,year,month,day,hour",
            "1,2010,1,31,21|2,2010,1,31,22|3,2010,1,31,23",
            "2010-02-01 00:00:00|2010-02-01 01:00:00",
        ),
        (
            "Year,Month",
            "1999,Oct|1999,Nov|1999,Dec",
            "2000-01|2000-02",
        ),
        (
            "",
            "1999,10,1999.79|1999,11,1999.88|1999,12,1999.96|2000,1,2000.04|2000,2,2000.13",
            "2000-03|2000-04",
        ),
        ("year", "2003|2002|2001", "2004|2005"),
        (",t", "1,0.25|2,0.5|3,1.0|4,1.25", "1.50|1.75"),
        ("", "0.1|0.2|0.30000000000000004|0.4|0.5|0.7", "0.8|0.9"),
        ("id", "1|2|3|4|5", "|"),
    ] {
        assert_eq!(
            next_times(&folder, &table(header, times), ""),
            expected,
            "{times}"
        );
    }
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
            "2020-01-01|2020-01-03|2020-01-02|2020-01-04",
            "out of order",
        ),
        ("time", "0|1|2.5|3.5|4.5", "not a whole number"),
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
fn future_drivers_must_follow_the_history() {
    let folder = Folder::new();
    folder.write(
        "data.csv",
        "day,u,y\n2020-01-01,1,2\n2020-01-02,3,1\n2020-01-03,2,5\n",
    );
    folder.write("future.csv", "day,u\n2020-01-03,1\n2020-01-04,3\n");
    folder.fails(
        &format!("forecast data.csv --drivers u --future future.csv {MODEL}"),
        1,
        &["2020-01-03", "2020-01-04"],
    );
}
