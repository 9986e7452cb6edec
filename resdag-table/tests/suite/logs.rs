//! Times that repeat, jitter or drift.

use jiff::ToSpan;
use jiff::civil::date;
use resdag::core::random::Stream;

use crate::support::*;

#[test]
fn jittered_times_go_to_their_round_steps_with_one_warning() {
    for (seed, (earliest, latest)) in (0..).zip([(-2, 2), (0, 20), (-60, 60), (-100, 100)]) {
        let mut stream = Stream::new(seed, "jitter", 0);
        let mut jitter =
            || (earliest + stream.below((latest - earliest + 1) as usize) as i64).seconds();
        let times = every(5, date(2024, 5, 1))
            .take(288)
            .map(|time| shown(time + jitter()));
        let text = dated("when", times);
        let data = first(&text, "");
        assert_eq!(times_after(&data, 1), ["2024-05-02 00:00:00"], "{latest}");
        assert!(data.is_whole_table(), "{latest}");
        let warnings = warnings(&text, "");
        assert!(
            warnings.contains("grid of 5 minutes") && warnings.lines().count() == 1,
            "{warnings}"
        );
    }
}

#[test]
fn a_clock_that_restarts_or_drifts_is_followed() {
    let restarted = every(10, date(2024, 5, 1)).take(100).enumerate();
    let restarted =
        restarted.map(|(row, time)| shown(time + (if row < 60 { 0 } else { 4 }).minutes()));
    assert_eq!(
        next_times(&dated("when", restarted), "", 1),
        ["2024-05-01 16:44:00"]
    );

    let start = date(2024, 5, 1).at(0, 0, 0, 0);
    let drifting = |row: i64| shown(start + (row * 603 / 10).seconds());
    let data = first(&dated("when", (0..=1_000).map(drifting)), "");
    assert!(data.is_whole_table());
    assert_eq!(times_after(&data, 10)[9], drifting(1_010));
}

#[test]
fn a_few_repeated_times_are_averaged() {
    let mut rows = Vec::from_iter(days().take(20).map(|day| format!("{day},4,1\n")));
    rows.insert(3, "2024-01-03,6,\n".into());
    let text = format!("day,a,b\n{}", rows.concat());
    assert_eq!(values(&text, "")[2..8], [4.0, 1.0, 5.0, 1.0, 4.0, 1.0]);
    assert!(warnings(&text, "").contains("1 row averaged"));
    let twice = dated("day", days().take(9))
        .replace("day,y\n", "")
        .repeat(2);
    assert_eq!(
        values(&twice, ""),
        values(&dated("day", days().take(9)), "")
    );
}

#[test]
fn several_series_are_never_merged() {
    let rows_of = |ids: [&str; 2], starts: [usize; 2]| {
        let each = ids.into_iter().zip(starts);
        let rows = each.flat_map(|(id, start)| {
            days()
                .skip(start)
                .take(30)
                .map(move |day| format!("{id},{day}"))
        });
        dated("id,day", rows)
    };
    for text in [
        rows_of(["a", "b"], [0, 0]),
        rows_of(["7", "9"], [0, 0]),
        rows_of(["7", "9"], [0, 28]),
    ] {
        let message = refusal(&text, "");
        assert!(
            message.contains("--series-column id") && !message.contains("none"),
            "{message}"
        );
        assert_eq!(
            fitting(&text, "series_column = 'id'")
                .unwrap()
                .data
                .members
                .len(),
            2
        );
    }
    assert!(
        refusal(&rows_of(["a", "b"], [0, 0]), "resample = '1w'").contains("--series-column id")
    );

    let counted = (0..40).map(|row| format!("{},{}", ["a", "b"][row / 20], row % 20));
    assert!(refusal(&dated("id,t", counted), "").contains("--series-column id"));
    let without_key = dated("day", days().take(30).chain(days().take(30)));
    assert!(refusal(&without_key, "").contains("--series-column if"));

    let two_keys = days()
        .take(9)
        .flat_map(|day| ["a,x", "a,y", "b,x", "b,y"].map(|key| format!("{key},{day}")));
    let text = dated("shop,item,day", two_keys);
    assert!(refusal(&text, "series_column = 'item'").contains("--series-column item,shop"));
    let members = fitting(&text, "series_column = ['shop', 'item']")
        .unwrap()
        .data
        .members;
    assert_eq!(keys(&members), ["a/x", "a/y", "b/x", "b/y"]);
}

#[test]
fn events_have_no_step_until_one_is_given() {
    let mut stream = Stream::new(0, "events", 0);
    let mut seconds = Vec::from_iter((0..500).map(|_| stream.below(86_400) as i64));
    seconds.sort_unstable();
    let start = date(2024, 5, 1).at(0, 0, 0, 0);
    let rows = seconds
        .iter()
        .map(|&own| format!("{},{}\n", shown(start + own.seconds()), own / 3_600));
    let text = format!("when,y\n{}", String::from_iter(rows));
    assert!(refusal(&text, "").contains("--resample"));
    assert_eq!(
        values(&text, "resample = '1h'"),
        Vec::from_iter((0..24).map(f64::from))
    );
    assert_eq!(warnings(&text, "resample = 'h'"), "");
}

#[test]
fn resampling_takes_means_from_the_start_of_each_step() {
    let rows = days()
        .take(91)
        .map(|day| format!("{day},{}\n", day.month()));
    let text = format!("day,y\n{}", String::from_iter(rows));
    for (step, rows, next) in [
        ("month", 3, "2024-04-01"),
        ("MS", 3, "2024-04-01"),
        ("quarter", 1, "2024-04-01"),
        ("2 weeks", 7, "2024-04-08"),
        ("24h", 91, "2024-04-01"),
    ] {
        let data = first(&text, &format!("resample = '{step}'"));
        assert_eq!(
            (data.series.len(), &*times_after(&data, 1)[0]),
            (rows, next),
            "{step}"
        );
    }
    assert_eq!(values(&text, "resample = '1mo'"), [1.0, 2.0, 3.0]);
    assert_eq!(
        values("t,y\n0.1,1\n0.2,3\n0.3,5\n0.55,9\n", "resample = 0.3"),
        [2.0, 7.0]
    );
    assert!(refusal(&text, "resample = 5").contains("a unit"));
    assert!(refusal(&text, "resample = 'often'").contains("15min"));
    assert!(refusal(&text, "time_zone = 'Berlin'").contains("Europe/Berlin"));
    assert!(refusal("y\n1\n5\n2\n", "resample = '1h'").contains("has no time"));
}

#[test]
fn a_stretch_at_another_rate_leaves_the_step_as_it_is() {
    let slow = every(10, date(2024, 1, 1)).take(1_008);
    let text = dated(
        "when",
        slow.chain(every(5, date(2024, 1, 8)).take(73)).map(shown),
    );
    assert_eq!(
        next_times(&text, "", 2),
        ["2024-01-08 06:10:00", "2024-01-08 06:20:00"]
    );
    assert!(warnings(&text, "").contains("36 rows averaged"));
}
