//! Long forecasts, and the exponents that describe them.

use resdag::datasets::Henon;
use resdag::prelude::*;
use resdag::{Climate, EnsembleFeedback, Error, LyapunovOptions};

use crate::support::*;

fn deviation(series: &Series) -> f64 {
    let mean = series.column(0).sum::<f64>() / series.len() as f64;
    (series
        .column(0)
        .map(|value| (value - mean).powi(2))
        .sum::<f64>()
        / series.len() as f64)
        .sqrt()
}

#[test]
fn the_default_forecast_of_a_map_is_an_orbit_with_its_exponents() {
    let data = Henon::default().generate(600).unwrap();
    let model = resdag::fit(&data).unwrap();
    let run = model.forecast(&data, 5_000).unwrap();
    for (row, next) in run.rows().zip(run.rows().skip(1)) {
        assert_close(
            next,
            &[1.0 - 1.4 * row[0] * row[0] + row[1], 0.3 * row[0]],
            1e-9,
            "the map",
        );
    }
    let exponents = model
        .lyapunov_spectrum(&data, &LyapunovOptions::default())
        .unwrap();
    assert_close(&exponents, &[0.419, -1.623], 0.01, "exponents");
    assert_close(
        &[exponents[0] + exponents[1]],
        &[0.3f64.ln()],
        1e-9,
        "the contraction",
    );

    let climate = Climate::of(&run, &data).unwrap();
    let bin = climate.histogram[1].0 - climate.histogram[0].0;
    let mass: f64 = climate.histogram.iter().map(|own| own.1 * bin).sum();
    assert!(!climate.is_flow && (0.98..1.000_001).contains(&mass));
}

#[test]
fn a_chosen_ensemble_of_a_flow_follows_one_trajectory() {
    let data = Series::from(Vec::from_iter(lorenz(1_500).column(0)));
    let config = Config {
        ensemble: Some(3),
        ..Config::default()
    };
    let model = config.fit(&data).unwrap();
    assert_eq!(
        model.config().ensemble_feedback,
        Some(EnsembleFeedback::Joint)
    );
    let run = model.forecast(&data, 6_000).unwrap();
    assert!((deviation(&run.slice(3_000..)) / deviation(&data) - 1.0).abs() < 0.1);
}

#[test]
fn a_model_of_several_settings_works_between_them() {
    let orbit = |rate: f64| {
        let values = std::iter::successors(Some(0.3), |x| Some(1.0 - rate * x * x)).skip(50);
        Series::new(values.take(400).flat_map(|x| [x, rate]).collect(), 2).unwrap()
    };
    let config = Config {
        drivers: Some(vec![2.into()]),
        ..Config::default()
    };
    let model = config
        .fit_on(&[1.6, 1.7, 1.85, 1.95].map(orbit), &engine())
        .unwrap();
    let (history, future) = orbit(1.9).split_at(300);
    let forecast = model.forecast_with_drivers(&history, &future, 5).unwrap();
    assert_close(
        forecast.values(),
        &Vec::from_iter(future.column(0).take(5)),
        0.03,
        "an unseen rate",
    );
    assert!(
        model
            .lyapunov_spectrum(&history, &LyapunovOptions::default())
            .unwrap()[0]
            > 0.4
    );
}

#[test]
fn a_run_that_leaves_the_attractor_has_no_spectrum() {
    let data = lorenz(500);
    let sinking = fit(
        "cell = 'ngrc'; delays = 1; degree = 1; ridge = 100.0",
        &data,
        &engine(),
    )
    .unwrap();
    let growth = Series::from(Vec::from_iter((0..200).map(|row| 1.01f64.powi(row))));
    let rising = fit(
        "cell = 'ngrc'; delays = 1; degree = 1; ridge = 1e-9",
        &growth,
        &engine(),
    )
    .unwrap();
    for (model, history) in [(sinking, data), (rising, growth)] {
        let outcome = model.lyapunov_spectrum(&history, &LyapunovOptions::default());
        assert!(
            matches!(outcome, Err(Error::LeftAttractor { .. })),
            "{outcome:?}"
        );
    }
}

#[test]
fn the_conditional_exponent_of_a_linear_ring_is_the_log_of_its_radius() {
    let data = noise(600, 1, 0);
    let ring = Esn::new(10)
        .activation(Activation::Identity)
        .topology(TopologyKind::Ring);
    let reservoir = ring.spectral_radius(0.8).reservoir(&data).unwrap();
    let exponents = reservoir
        .conditional_exponents(&data, &LyapunovOptions::default())
        .unwrap();
    assert_close(&exponents, &[0.8f64.ln(); 3], 1e-9, "exponents");
}

#[test]
fn an_embedding_lets_units_see_a_velocity() {
    // A mass with dry friction, sampled so finely that its rows differ by a thousandth of their
    // range.
    let mut state = [0.0f64; 2];
    let rows = (0..8_000).flat_map(|row| {
        let force = (0.004 * f64::from(row)).sin() + 0.6 * (0.011 * f64::from(row)).sin();
        let seen = [state[0], force];
        state[1] += 0.02 * (force - state[1] - 0.3 * (8.0 * state[1]).tanh());
        state[0] += 0.001 * state[1];
        seen
    });
    let (history, future) = Series::new(rows.collect(), 2).unwrap().split_at(7_000);
    let error_of = |options: &str| {
        let common =
            "cell = 'esn'; units = 150; spectral_radius = 0.0; learn = 'increment'; drivers = [2]";
        let model = fit(&format!("{common}; {options}"), &history, &engine()).unwrap();
        let forecast = model
            .forecast_with_drivers(&history, &future, 1_000)
            .unwrap();
        forecast
            .column(0)
            .zip(future.column(0))
            .map(|(a, b)| (a - b).abs())
            .fold(0.0, f64::max)
    };
    assert!(error_of("embedding = 2; input_scaling = 3.0") < 0.1 * error_of("input_scaling = 3.0"));
}

#[test]
fn a_choice_that_is_rehearsed_on_the_last_rows_is_then_fitted_to_all() {
    let data = Henon::default().generate(55_000).unwrap();
    let model = resdag::fit(&data).unwrap();
    assert!(model.report().rows > 54_000);
    let run = model.forecast(&data, 5_000).unwrap();
    assert!((deviation(&run) / deviation(&data) - 1.0).abs() < 0.05);
}
