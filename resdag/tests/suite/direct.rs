//! Direct models, and measured series under the default options.

use std::f64::consts::TAU;

use resdag::prelude::*;
use resdag::{Attempt, Member, Remark, Scorecard};

use crate::support::*;

const WEEK: [f64; 7] = [0.0, 2.0, 3.0, 1.0, 6.0, 12.0, -9.0];

/// `shape` at each row, plus uniform noise of this size.
fn measured(rows: usize, seed: u64, size: f64, shape: impl Fn(usize) -> f64) -> Series {
    let noise = noise(rows, 1, seed);
    let at = |row: usize| shape(row) + size * noise.values()[row];
    Vec::from_iter((0..rows).map(at)).into()
}

fn weekly(row: usize) -> f64 {
    50.0 + WEEK[row % 7]
}

fn with_value(series: &Series, row: usize, value: f64) -> Series {
    let mut values = series.values().to_vec();
    values[row] = value;
    values.into()
}

fn direct(options: &str, series: &Series) -> Model {
    fit(&format!("direct = true\n{options}"), series, &engine()).unwrap()
}

fn assert_follows(model: &Model, history: &Series, shape: impl Fn(usize) -> f64, within: f64) {
    let forecast = model.forecast(history, 28).unwrap();
    for (value, row) in forecast.values().iter().zip(history.len()..) {
        let wanted = shape(row);
        assert!(
            (value - wanted).abs() <= within,
            "{value}, not {wanted}, at {row}"
        );
    }
}

#[test]
fn constants_lines_and_exact_seasons_go_on() {
    let shapes: [fn(usize) -> f64; 4] = [
        |_| 0.1,
        |row| 3.0 - 2.0 * row as f64,
        weekly,
        |row| WEEK[row % 7] + 0.5 * row as f64,
    ];
    for shape in shapes {
        let history = measured(140, 0, 0.0, shape);
        assert_follows(&direct("", &history), &history, shape, 1e-6);
    }
    let line = measured(100, 0, 0.0, |row| row as f64);
    let far = resdag::fit(&line).unwrap().forecast(&line, 5_000).unwrap();
    assert_close(&far.values()[4_999..], &[5_099.0], 1e-6, "far ahead");
}

#[test]
fn seasons_are_found_in_the_rows_and_not_in_noise() {
    let seasons_of = |series: &Series| direct("", series).mixture().unwrap().seasons;
    for seed in 0..5 {
        assert_eq!(seasons_of(&measured(120, seed, 2.0, weekly)), [7]);
        assert_eq!(seasons_of(&measured(400, seed, 1.0, |_| 5.0)), [0; 0]);
    }
    let hourly = |row: usize| (TAU * row as f64 / 24.0).sin() + f64::from(row / 24 % 7 == 6);
    assert_eq!(seasons_of(&measured(1_700, 0, 0.2, hourly)), [24, 168]);
    let dated = measured(40, 0, 1.0, |_| 5.0).with_seasons([7, 365]);
    assert_eq!(seasons_of(&dated), [7]);
    assert_eq!(
        direct("season = [1]", &dated).mixture().unwrap().seasons,
        [0; 0]
    );
}

#[test]
fn a_season_grows_with_its_level() {
    let shape = |row: usize| (20.0 + row as f64) * (1.0 + WEEK[row % 7] / 20.0);
    let history = measured(70, 1, 0.5, shape).with_seasons([7]);
    assert_follows(&resdag::fit(&history).unwrap(), &history, shape, 4.0);
}

#[test]
fn an_outlier_is_left_out_and_reported_but_a_shift_of_level_is_followed() {
    let clean = measured(200, 2, 2.0, weekly);
    for row in [0, 80, 198, 199] {
        let history = with_value(&clean, row, 900.0);
        let model = resdag::fit(&history).unwrap();
        assert_follows(&model, &history, weekly, 2.0);
        let forecast = model.forecast(&history, 1).unwrap();
        let column = "x1".into();
        let outlier = Remark::Outlier {
            row,
            column,
            value: 900.0,
        };
        assert_eq!(model.remarks(&history, &forecast).unwrap(), [outlier]);
    }
    // It takes a whole cycle to show whether the swings have grown too.
    for start in [170, 186, 193] {
        let added = |row: usize| weekly(row) + 60.0 * f64::from(row >= start);
        let tripled = |row: usize| weekly(row) * if row >= start { 3.0 } else { 1.0 };
        for shifted in [&added as &dyn Fn(usize) -> f64, &tripled] {
            let history = measured(200, 2, 1.0, shifted);
            assert_follows(&resdag::fit(&history).unwrap(), &history, shifted, 7.0);
        }
    }
}

#[test]
fn gaps_anywhere_keep_the_seasons_in_step() {
    let whole = measured(150, 3, 1.0, weekly);
    for missing in [0..20, 60..90, 140..147, 141..150] {
        let at = |row: usize| {
            if missing.contains(&row) {
                f64::NAN
            } else {
                whole.values()[row]
            }
        };
        let history = Series::from(Vec::from_iter((0..150).map(at))).with_seasons([7]);
        assert_follows(&direct("", &history), &history, weekly, 1.5);
    }
}

#[test]
fn a_change_of_units_changes_the_forecast_in_proportion() {
    let history = measured(90, 4, 3.0, weekly);
    let forecast = direct("", &history).forecast(&history, 10).unwrap();
    for unit in [1e-200, 3.0, 1e200] {
        let scaled = mapped(&history, |value| value * unit);
        let own = direct("", &scaled).forecast(&scaled, 10).unwrap();
        let own = mapped(&own, |value| value / unit);
        assert_close(own.values(), forecast.values(), 1e-6, unit);
    }
}

#[test]
fn any_history_gets_a_finite_forecast_inside_nested_bands() {
    for rows in 1..40 {
        let sparse = mapped(&noise(rows, 1, rows as u64), |value| {
            (4.0 * value).max(0.0).floor()
        });
        for history in [sparse, measured(rows, 0, 3.0, weekly).with_seasons([7])] {
            let model = resdag::fit(&history).unwrap();
            let forecast = model.forecast(&history, 9).unwrap();
            let bands = model.intervals(&history, &forecast, &[0.5, 0.99]).unwrap();
            let nested = [
                &bands[1].lower,
                &bands[0].lower,
                &forecast,
                &bands[0].upper,
                &bands[1].upper,
            ];
            for lead in 0..9 {
                let values = nested.map(|own| own.values()[lead]);
                let is_sound = values.is_sorted() && values[0] >= 0.0 && values[4].is_finite();
                assert!(
                    is_sound && values[1] < values[3],
                    "{values:?} from {rows} rows"
                );
            }
        }
    }
}

#[test]
fn only_a_bounded_forecast_stays_above_zero() {
    let falling = measured(40, 5, 0.5, |row| 45.0 - row as f64);
    let last = |options| {
        direct(options, &falling)
            .forecast(&falling, 20)
            .unwrap()
            .values()[19]
    };
    assert_eq!(last(""), 0.0);
    assert!(last("bounded = false") < -10.0);

    let options = "cell = 'ngrc'\n degree = 1\n learn = 'increment'\n ridge = 1e3\n bounded = true";
    let model = fit(options, &falling, &engine()).unwrap();
    let loaded = Model::from_bytes(&model.to_bytes().unwrap(), &engine()).unwrap();
    let end = loaded.forecast(&falling, 20).unwrap().values()[19];
    assert!((0.0..1e-9).contains(&end), "{end}");

    let rising = mapped(&falling, |value| 100.0 - value);
    let model = fit(options, &rising, &engine()).unwrap();
    let remarks_at = |rows| {
        model
            .remarks(&rising, &model.forecast(&rising, rows).unwrap())
            .unwrap()
    };
    assert_eq!(remarks_at(20), []);
    assert!(matches!(
        remarks_at(500)[..],
        [Remark::Bounded { row: 100..140, .. }]
    ));
}

#[test]
fn bands_hold_their_share_of_a_collection_of_any_sizes() {
    let walk = |seed: u64| {
        let mut level = 100.0;
        let steps = noise(72, 1, seed).into_values().into_iter().map(|step| {
            level += step;
            level * 10f64.powi(seed as i32 % 7)
        });
        Series::from(Vec::from_iter(steps))
    };
    let (histories, truths): (Vec<_>, Vec<_>) =
        (0..300).map(|seed| walk(seed).split_at(66)).unzip();
    let options = Config {
        horizon: Some(6),
        ..Config::default()
    };
    let model = options.fit_on(&histories, &engine()).unwrap();
    let forecasts = model.forecast_many(&histories, 6).unwrap();
    let band = |at: usize| model.interval(&histories[at], &forecasts[at], 0.8).unwrap();
    let bands = Vec::from_iter((0..300).map(band));
    let attempt = |at: usize| Attempt {
        history: &histories[at],
        forecast: &forecasts[at],
        interval: Some(&bands[at]),
        truth: &truths[at],
    };
    let scorecard = Scorecard::new(&Vec::from_iter((0..300).map(attempt))).unwrap();
    assert!(
        (0.75..0.85).contains(&scorecard.coverage.unwrap()),
        "{scorecard:?}"
    );
    assert!(scorecard.against_last_value < 1.03, "{scorecard:?}");
}

#[test]
fn a_stub_or_an_empty_series_does_not_cost_the_others_their_model() {
    let (flow, truth) = lorenz(1_100).split_at(1_000);
    let empty = mapped(&flow.slice(..500), |_| f64::NAN)
        .with_names(flow.names())
        .unwrap();
    let all = [flow.clone(), flow.slice(..2), empty];
    let model = Config::default().fit_on(&all, &engine()).unwrap();
    let forecasts = model.forecast_many(&all[..2], 100).unwrap();
    assert_eq!(valid_steps(&forecasts[0], &truth, 0.3).unwrap(), 100);
}

#[test]
fn the_shared_readout_learns_from_other_series_what_one_cannot_show() {
    let wave = |seed: u64| {
        let shape = |row: usize| 5.0 + (0.61 * row as f64 + seed as f64).sin();
        measured(66, seed, 0.7, shape)
    };
    let all = Vec::from_iter((0..60).map(wave));
    let options = Config::from_toml("direct = true\n season = [1]\n horizon = 12").unwrap();
    let model = options.fit_on(&all, &engine()).unwrap();
    assert_eq!(model.mixture().unwrap().shares[0].0, Member::SharedReadout);
    // The readout has 12 leads, and goes on past them.
    assert_follows(
        &model,
        &wave(99),
        |row| 5.0 + (0.61 * row as f64 + 99.0).sin(),
        0.5,
    );

    let loaded = Model::from_bytes(&model.to_bytes().unwrap(), &engine()).unwrap();
    assert_eq!(
        loaded.forecast(&all[0], 30).unwrap(),
        model.forecast(&all[0], 30).unwrap()
    );
}

#[test]
fn drivers_act_alike_in_a_forecast_a_backtest_and_a_prediction() {
    let promotions = mapped(&noise(130, 1, 6), |value| f64::from(value > 0.7));
    let shape = |row: usize| weekly(row) + 40.0 * promotions.values()[row];
    let data = measured(130, 7, 1.0, shape).beside(&promotions).unwrap();
    let (history, future) = data.split_at(120);
    let model = direct("drivers = [2]\n season = [7]", &history);
    let forecast = model.forecast_with_drivers(&history, &future, 10).unwrap();
    for (value, row) in forecast.values().iter().zip(120..) {
        assert!((value - shape(row)).abs() < 1.5, "{value} at {row}");
    }
    let backtest = model.forecasts_from(&data, &[120], 10).unwrap();
    assert_close(backtest[0].values(), forecast.values(), 1e-12, "backtest");
    let predicted = model.predict(&data).unwrap();
    assert_close(
        &predicted.values()[119..120],
        &forecast.values()[..1],
        1e-3,
        "prediction",
    );
}

#[test]
fn a_stream_gives_the_first_row_of_each_forecast() {
    let data = measured(1_060, 8, 2.0, weekly);
    let model = direct("", &data.slice(..100));
    let mut streamer = model.learner(&Default::default()).unwrap();
    for (row, values) in data.rows().enumerate() {
        let next = streamer.push(values).unwrap().to_vec();
        if row % 53 == 52 {
            assert_eq!(
                next,
                model.forecast(&data.slice(..=row), 1).unwrap().values()
            );
        }
    }
}

#[test]
fn options_that_a_direct_model_cannot_have_are_refused() {
    let data = measured(30, 0, 1.0, weekly);
    let attempt = |options: &str| toml::from_str::<Config>(options).unwrap().fit(&data);
    assert_refused(
        attempt("direct = true\n units = 5"),
        &["units", "a direct model"],
    );
    assert_refused(attempt("season = [7]\n units = 5"), &["season"]);
    assert_refused(attempt("season = [7]\n cell = 'esn'"), &["season"]);
    assert_refused(attempt("season = [0, 7]"), &["season", "2 to"]);
    assert!(attempt("direct = false").unwrap().mixture().is_none());
    assert_refused(
        direct("", &data).reservoir().states(&data),
        &["a direct model"],
    );
}

#[test]
fn a_scorecard_has_the_errors_of_its_definitions() {
    let history = Series::from(vec![1.0, 5.0, 3.0, 7.0]).with_seasons([2]);
    let scorecard = Scorecard::new(&[Attempt {
        history: &history,
        forecast: &vec![4.0, 9.0, 10.0].into(),
        interval: None,
        truth: &vec![5.0, f64::NAN, 7.0].into(),
    }])
    .unwrap();
    let errors = &scorecard.columns[0];
    assert_eq!(
        [errors.mae, errors.rmse, errors.mase],
        [2.0, 5f64.sqrt(), 1.0]
    );
    assert_eq!(
        scorecard.to_string(),
        "The error is 2.0 times as large as that of repeating the last value, and 33% smaller than \
         that of repeating the last 2 rows."
    );
}

#[test]
fn a_year_or_two_of_months_is_about_as_good_as_the_last_season() {
    let year = [
        30.0, 28.0, 33.0, 32.0, 36.0, 38.0, 30.0, 16.0, 42.0, 52.0, 78.0, 100.0,
    ];
    let shape = |row: usize| year[row % 12];
    for rows in 12..40 {
        let history = measured(rows, rows as u64, 2.0, shape);
        if rows >= 36 {
            assert_follows(&resdag::fit(&history).unwrap(), &history, shape, 8.0);
        }
        let dated = history.with_seasons([12]);
        let within = if rows < 15 { 30.0 } else { 15.0 };
        assert_follows(&resdag::fit(&dated).unwrap(), &dated, shape, within);
    }
}

#[test]
fn a_short_run_of_outliers_is_left_out() {
    let spiked = |row: usize| 50.0 + 5e4 * f64::from((20..23).contains(&row));
    let history = measured(100, 9, 2.0, spiked);
    let model = resdag::fit(&history).unwrap();
    assert_follows(&model, &history, |_| 50.0, 1.5);
    let forecast = model.forecast(&history, 1).unwrap();
    assert_eq!(model.remarks(&history, &forecast).unwrap().len(), 3);
}

#[test]
fn a_short_spell_of_growth_is_no_law_but_a_short_orbit_is() {
    let jitter = noise(40, 1, 0);
    let growth = measured(40, 0, 0.0, |row| {
        1.15f64.powi(row as i32) * (1.0 + 0.002 * jitter.values()[row])
    });
    assert!(resdag::fit(&growth).unwrap().mixture().is_some());
    let orbit = std::iter::successors(Some(0.3), |x| Some(3.9 * x * (1.0 - x)));
    let (history, truth) = Series::from(Vec::from_iter(orbit.take(45))).split_at(40);
    let forecast = resdag::fit(&history).unwrap().forecast(&history, 5);
    assert_close(forecast.unwrap().values(), truth.values(), 1e-6, "orbit");
}

#[test]
fn a_series_unlike_the_rest_of_its_collection_gets_shares_of_its_own() {
    let walk = |seed: u64| {
        let steps = noise(600, 1, seed);
        let levels = steps.values().iter().scan(0.0, |level, step| {
            *level += step;
            Some(*level)
        });
        Series::from(Vec::from_iter(levels))
    };
    let walks = Vec::from_iter((0..12).map(walk));
    let config = Config {
        direct: Some(true),
        horizon: Some(28),
        ..Config::default()
    };
    let model = config.fit_on(&walks, &engine()).unwrap();
    // No season is known, so only the seasonal taps and the autoregression can follow these waves.
    let waves = |row: usize| (0.7 * row as f64).sin() + (0.23 * row as f64).sin();
    assert_follows(&model, &measured(600, 20, 0.01, waves), waves, 0.15);
}

#[test]
fn a_short_cycle_without_a_fixed_period_is_not_carried_on_as_a_trend() {
    let mut ratios = 0.0;
    for seed in 0..8 {
        let shocks = noise(140, 1, seed);
        let mut values = vec![0.0, 0.0];
        for shock in shocks.values() {
            values.push(1.55 * values[values.len() - 1] - 0.85 * values[values.len() - 2] + shock);
        }
        let series = Series::from(values.clone());
        let model = direct("horizon = 10", &series.slice(..80));
        let mut squares = [0.0; 2];
        for origin in 80..130 {
            let forecast = model.forecast(&series.slice(..origin), 10).unwrap();
            for (guess, truth) in forecast.values().iter().zip(&values[origin..]) {
                squares[0] += (guess - truth).powi(2);
                squares[1] += truth * truth;
            }
        }
        ratios += (squares[0] / squares[1]).sqrt() / 8.0;
    }
    assert!(ratios < 1.05, "{ratios} times the error of the mean");
}
