//! Each calendar goes on as it was, whatever the order of its rows and whichever are absent.

use jiff::ToSpan;
use jiff::civil::{Date, DateTime, Weekday, date};
use resdag::core::random::Stream;

use crate::support::*;

const AHEAD: usize = 30;

/// Cuts the times at several places, shuffles those before the cut and drops a few.
#[track_caller]
fn assert_continued(name: &str, times: impl Iterator<Item = String>, rows: usize, options: &str) {
    let times = Vec::from_iter(times.take(2 * rows + AHEAD));
    for seed in 0..12 {
        let mut stream = Stream::new(seed, "calendar", 0);
        let cut = rows + stream.below(rows);
        let mut given = times[..cut].to_vec();
        for _ in 0..seed % 3 {
            given.remove(1 + stream.below(given.len() - 2));
        }
        match seed % 4 {
            1 => given.reverse(),
            2 => given.sort_by_cached_key(|_| stream.below(1_000)),
            _ => {}
        }
        let text = dated("when", &given);
        let data = first(&text, options);
        let case = format!("{name}, seed {seed}");
        assert_eq!(times_after(&data, AHEAD), times[cut..cut + AHEAD], "{case}");
        assert_eq!(data.series.len(), cut, "{case}");
        assert_eq!(warnings(&text, options), "", "{case}");
    }
}

fn weekday(day: Date) -> i8 {
    day.weekday().to_monday_zero_offset()
}

#[test]
fn days_of_the_week() {
    let patterns: [&[i8]; 6] = [
        &[0, 1, 2, 3, 4, 5, 6],
        &[0, 1, 2, 3, 4],
        &[0, 1, 2, 3, 4, 5],
        &[6, 0, 1, 2, 3],
        &[0, 2, 4],
        &[3],
    ];
    for open in patterns {
        let days = days().filter(|&day| open.contains(&weekday(day)));
        assert_continued(
            &format!("{open:?}"),
            days.map(|day| day.to_string()),
            30,
            "",
        );
    }
}

#[test]
fn opening_hours() {
    type IsOpen = fn(i8, i8) -> bool;
    let patterns: [(&str, i64, IsOpen); 6] = [
        ("every day", 60, |_, hour| (8..18).contains(&hour)),
        ("an office", 30, |day, hour| {
            day < 5 && (9..17).contains(&hour)
        }),
        ("a lunch break", 60, |day, hour| {
            day < 6 && [8, 9, 10, 11, 14, 15].contains(&hour)
        }),
        ("half of Saturday", 60, |day, hour| {
            day < 6 && (9..if day == 5 { 13 } else { 18 }).contains(&hour)
        }),
        ("a bar", 60, |_, hour| !(3..19).contains(&hour)),
        ("three readings", 60, |_, hour| [7, 12, 19].contains(&hour)),
    ];
    for (name, minutes, is_open) in patterns {
        let times = every(minutes, date(2024, 1, 1));
        let open = times.filter(|time| is_open(weekday(time.date()), time.hour()));
        assert_continued(name, open.map(shown), 260, "");
    }
}

#[test]
fn days_of_the_month() {
    type IsDue = fn(Date) -> bool;
    fn is_last_weekday(day: Date) -> bool {
        let mut later = day
            .series(1.day())
            .skip(1)
            .take_while(|own| own.month() == day.month());
        weekday(day) < 5 && later.all(|own| weekday(own) >= 5)
    }
    let patterns: [(&str, IsDue); 10] = [
        ("the 1st and 15th", |day| [1, 15].contains(&day.day())),
        ("the 15th and last", |day| {
            day.day() == 15 || day == day.last_of_month()
        }),
        ("three times", |day| [1, 11, 21].contains(&day.day())),
        ("the 30th", |day| day.day() == day.days_in_month().min(30)),
        ("the last", |day| day == day.last_of_month()),
        ("the last weekday", is_last_weekday),
        ("the first weekday", |day| {
            day.day() == 1 && weekday(day) < 5 || day.day() <= 3 && weekday(day) == 0
        }),
        ("the third Friday", |day| {
            day.weekday() == Weekday::Friday && (15..22).contains(&day.day())
        }),
        ("a quarter's last weekday", |day| {
            day.month() % 3 == 0 && is_last_weekday(day)
        }),
        ("every four weeks", |day| {
            (day - date(2024, 1, 1)).get_days() % 28 == 0
        }),
    ];
    for (name, is_due) in patterns {
        assert_continued(
            name,
            days().filter(|&day| is_due(day)).map(|day| day.to_string()),
            24,
            "",
        );
    }
}

fn hours_in(zone: &str, from: Date) -> impl Iterator<Item = jiff::ZonedDateTime> {
    let start = from.in_tz(zone).unwrap();
    (0..).map(move |hours: i64| &start + hours.hours())
}

#[test]
fn local_times_cross_both_changes_of_the_clock() {
    for zone in [
        "Europe/Berlin",
        "Europe/London",
        "America/Chicago",
        "Australia/Sydney",
    ] {
        let times = Vec::from_iter(hours_in(zone, date(2024, 3, 1)).take(9_700));
        let naive = Vec::from_iter(times.iter().map(|time| shown(time.datetime())));
        // The forecast crosses the next spring's change.
        let cut = 8_900;
        for options in [String::new(), format!("time_zone = '{zone}'")] {
            let rows = naive[..cut].iter().enumerate();
            let mut rows = Vec::from_iter(rows.map(|(row, time)| format!("{time},{row}.5\n")));
            for _ in 0..2 {
                let data = first(&format!("when,y\n{}", rows.concat()), &options);
                assert_eq!(times_after(&data, 800), naive[cut..], "{zone} {options}");
                let expected = Vec::from_iter((0..cut).map(|row| row as f64 + 0.5));
                assert_eq!(data.series.values(), expected, "{zone} {options}");
                rows.reverse();
            }
        }
    }
}

#[test]
fn days_and_opening_hours_follow_the_local_clock() {
    let with_offset = |time: jiff::ZonedDateTime| time.strftime("%F %T%:z").to_string();
    let in_berlin = "time_zone = 'Europe/Berlin'";
    let hours = || hours_in("Europe/Berlin", date(2024, 2, 10));
    assert_continued(
        "midnights",
        hours().filter(|time| time.hour() == 0).map(with_offset),
        35,
        in_berlin,
    );
    let open = hours().filter(|time| (8..18).contains(&time.hour()));
    assert_continued("open", open.map(with_offset), 300, in_berlin);
    assert_continued("hours", hours().map(with_offset), 700, in_berlin);
    // Midnights in UTC are an hour later in summer.
    assert_continued(
        "UTC",
        hours().skip(1).step_by(24).map(with_offset),
        60,
        in_berlin,
    );
}

#[test]
fn rows_that_are_missing_by_chance_close_no_time() {
    for seed in 0..40 {
        let mut stream = Stream::new(seed, "gaps", 0);
        let minutes = [60, 1_440][seed as usize % 2];
        let rows = 60 + stream.below(400);
        let all = Vec::from_iter(every(minutes, date(2024, 5, 1)).take(rows + AHEAD));
        let percent_missing = 5 + stream.below(45);
        let is_kept = |&(row, _): &(usize, &DateTime)| {
            row == 0 || row == rows - 1 || stream.below(100) >= percent_missing
        };
        let kept = all[..rows].iter().enumerate().filter(is_kept);
        let data = first(&dated("when", kept.map(|(_, &time)| shown(time))), "");
        assert_eq!(data.series.len(), rows, "seed {seed}");
    }
}

#[test]
fn short_series_keep_to_the_calendar_of_their_table() {
    let weekdays = days().filter(|&day| weekday(day) < 5).take(20);
    let mut rows = Vec::from_iter(weekdays.map(|day| format!("long,{day}")));
    rows.extend(["one,2024-01-26", "two,2024-01-24", "two,2024-01-26"].map(String::from));
    rows.extend(["01", "02", "03"].map(|month| format!("monthly,2024-{month}-01")));
    let members = fitting(&dated("id,day", rows), "series_column = 'id'")
        .unwrap()
        .data
        .members;
    let next = Vec::from_iter(members.iter().flat_map(|data| times_after(data, 1)));
    assert_eq!(
        next,
        ["2024-01-29", "2024-01-29", "2024-01-29", "2024-04-01"]
    );
}

#[test]
fn a_day_of_stocktaking_opens_no_other_and_is_left_out() {
    let weekdays = || days().filter(|&day| weekday(day) < 5).take(200);
    let text = dated("day", weekdays()) + "2024-03-09,99\n";
    let data = first(&text, "");
    assert_eq!(data.series.values(), values(&dated("day", weekdays()), ""));
    assert_eq!(times_after(&data, 1), ["2024-10-07"]);
    assert!(warnings(&text, "").contains("1 row left out"));

    let newly_open = dated("day", weekdays()) + "2024-09-21,1\n2024-09-28,2\n";
    assert_eq!(next_times(&newly_open, "", 1), ["2024-10-05"]);
}

#[test]
fn round_rows_begin_years_months_weeks_or_hours_as_there_is_room() {
    let ticks = |times: Vec<String>, most: usize| {
        let timeline = first(&dated("when", &times), "").timeline.unwrap();
        let rows = timeline.round_rows(0..times.len(), most).unwrap();
        Vec::from_iter(rows.into_iter().map(|row| times[row].clone()))
    };
    let text = |day: Date| day.to_string();
    let days_from_the_tenth = |count| days().skip(9).take(count).map(text).collect();
    assert_eq!(
        ticks(days_from_the_tenth(800), 3),
        ["2025-01-01", "2026-01-01"]
    );
    assert_eq!(
        ticks(days_from_the_tenth(70), 3),
        ["2024-02-01", "2024-03-01"]
    );
    assert_eq!(
        ticks(days_from_the_tenth(14), 3),
        ["2024-01-15", "2024-01-22"]
    );

    // June 2024 begins on a Saturday.
    let is_open = |day: &Date| day.weekday().to_monday_zero_offset() < 5;
    let open = days().skip(105).filter(is_open).take(50).map(text);
    assert_eq!(ticks(open.collect(), 3), ["2024-05-01", "2024-06-03"]);

    let times = Vec::from_iter(every(10, date(2024, 1, 1)).skip(2).take(40).map(shown));
    assert_eq!(ticks(times.clone(), 3), [&*times[16], &*times[34]]);
}

#[test]
fn round_rows_of_plain_numbers_begin_at_multiples_of_1_2_or_5() {
    let ticks = |times: Vec<String>| {
        let timeline = first(&dated("time", &times), "").timeline.unwrap();
        let rows = timeline.round_rows(0..times.len(), 3).unwrap();
        Vec::from_iter(rows.into_iter().map(|row| times[row].clone()))
    };
    let hundredths = (1..40).map(|count| format!("{:.2}", 0.01 * f64::from(count)));
    assert_eq!(ticks(hundredths.collect()), ["0.10", "0.20", "0.30"]);
    let years = (1871..1970).map(|year| year.to_string());
    assert_eq!(ticks(years.collect()), ["1900", "1950"]);
}
