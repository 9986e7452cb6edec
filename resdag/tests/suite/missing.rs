use resdag::prelude::*;

use crate::support::*;

fn without(series: &Series, is_missing: impl Fn(usize) -> bool) -> Series {
    let values = series
        .values()
        .iter()
        .enumerate()
        .map(|(at, &value)| if is_missing(at) { f64::NAN } else { value });
    Series::new(values.collect(), series.width()).unwrap()
}

fn wave(rows: usize) -> Series {
    Series::from(Vec::from_iter(
        (0..rows).map(|t| 5.0 + (0.7 * t as f64).sin()),
    ))
}

#[test]
fn filled_values_are_never_fitted_and_a_gap_at_the_end_is_bridged() {
    let (whole, truth) = wave(210).split_at(200);
    let holed = without(&whole, |row| {
        [0, 1, 50, 90, 91, 92, 196, 198, 199].contains(&row)
    });
    let exact = Ngrc::new()
        .degree(1)
        .cumulative(true)
        .ridge(1e-14)
        .fit(&holed)
        .unwrap();
    // A step needs its two taps and the row after them.
    let complete = holed
        .values()
        .windows(3)
        .filter(|rows| rows.iter().all(|value| !value.is_nan()))
        .count();
    assert_eq!(exact.report().rows, complete);
    for model in [exact, resdag::fit(&holed).unwrap()] {
        assert_close(
            model.forecast(&holed, 10).unwrap().values(),
            truth.values(),
            1e-6,
            model.config(),
        );
        assert_close(
            &model.predict(&holed).unwrap().values()[60..199],
            &whole.values()[61..],
            1e-6,
            "open loop",
        );
    }
}

#[test]
fn a_flow_with_scattered_gaps_is_still_forecast_far() {
    let (train, test) = lorenz(4_000).split_at(3_200);
    let holed = without(&train, |at| at % 211 == 7);
    assert!(
        valid_steps(
            &resdag::fit(&holed).unwrap().forecast(&holed, 800).unwrap(),
            &test,
            0.3
        )
        .unwrap()
            > 500
    );
}

#[test]
fn a_gap_is_filled_from_no_row_after_the_origin() {
    let data = without(&noise(120, 2, 3), |at| (196..206).contains(&at));
    let changed = Series::new([&data.values()[..206], &[50.0; 34]].concat(), 2).unwrap();
    let model = Esn::new(20)
        .drivers([2])
        .ridge(1.0)
        .fit(&data.slice(..80))
        .unwrap();
    let forecast = |series| model.forecasts_from(series, &[100], 3).unwrap();
    assert_eq!(forecast(&data), forecast(&changed));
}

#[test]
fn a_backtest_and_an_interval_score_only_known_values() {
    let data = without(&wave(400), |row| row % 23 == 11);
    let config = Ngrc::new().degree(1).cumulative(true).ridge(1e-14);
    let evaluation = config
        .config()
        .evaluate_on(&data, &Backtest::new(5), &engine())
        .unwrap();
    assert!(evaluation.model.overall < 1e-6 && (1.0..2.0).contains(&evaluation.last_value.overall));
    let model = config.fit(&data).unwrap();
    let forecast = model.forecast(&data, 5).unwrap();
    assert_close(
        model
            .interval(&data, &forecast, 0.9)
            .unwrap()
            .upper
            .values(),
        forecast.values(),
        1e-6,
        "band",
    );
}

#[test]
fn missing_targets_are_left_out_and_hopeless_gaps_are_named() {
    let inputs = noise(100, 1, 0);
    let targets = without(&mapped(&inputs, |x| 2.0 * x), |row| row % 4 > 0);
    let model = Ngrc::new()
        .delays(1)
        .ridge(1e-12)
        .fit_to(&inputs, &targets)
        .unwrap();
    assert_eq!(model.report().rows, 25);
    assert_close(
        model.predict(&inputs).unwrap().values(),
        mapped(&inputs, |x| 2.0 * x).values(),
        1e-9,
        "estimates",
    );
    assert_refused(
        resdag::fit(&without(&noise(100, 2, 0), |at| at % 2 == 1)),
        &["no value in column x2"],
    );
    assert_refused(
        Ngrc::new().fit(&without(&inputs, |row| row % 2 == 1)),
        &["missing value"],
    );
}

#[test]
fn a_column_that_ends_early_leaves_the_rows_before() {
    let whole = wave(12_000).beside(&wave(12_000)).unwrap();
    let reservoirs = Config {
        direct: Some(false),
        ..Config::default()
    };
    let model = reservoirs
        .fit(&without(&whole, |at| at > 600 && at % 2 == 1))
        .unwrap();
    assert_close(
        model.forecast(&whole.slice(..200), 5).unwrap().values(),
        whole.slice(200..205).values(),
        1e-5,
        "early",
    );
}

#[test]
fn a_padded_history_starts_from_rest() {
    let data = wave(100);
    let padded = Ngrc::new()
        .delays(4)
        .pad_history(true)
        .ridge(1e-3)
        .fit(&data)
        .unwrap();
    let at_rest = Series::from(vec![4.5; 4]);
    assert_eq!(
        padded.forecast(&at_rest.slice(..1), 6).unwrap(),
        padded.forecast(&at_rest, 6).unwrap()
    );
    assert_refused(padded.forecast(&at_rest.slice(..0), 6), &["0 rows"]);
}
