//! Backtests, intervals and diagnostics.

use resdag::prelude::*;
use resdag::{LyapunovOptions, Warning, kaplan_yorke_dimension};

use crate::support::*;

/// x′ = 0.8·x + N(0, 1).
fn autoregressive(rows: usize) -> Series {
    let values = noise(rows, 1, 0)
        .into_values()
        .into_iter()
        .scan(0.0, |x, shock| {
            *x = 0.8 * *x + shock;
            Some(*x)
        });
    values.collect::<Vec<_>>().into()
}

fn linear() -> Ngrc {
    Ngrc::new().delays(1).degree(1).ridge(1e-6)
}

#[test]
fn backtest_errors_match_their_closed_forms() {
    let backtest = Backtest {
        origins: 3_000,
        ..Backtest::new(3)
    };
    let evaluation = linear()
        .config()
        .evaluate_on(&autoregressive(20_000), &backtest, &engine())
        .unwrap();
    let by_lead = |error: fn(f64) -> f64| [1, 2, 3].map(|lead| error(0.8f64.powi(lead)).sqrt());
    assert_close(
        &evaluation.model.by_lead,
        &by_lead(|kept| 1.0 - kept * kept),
        0.05,
        "model",
    );
    assert_close(
        &evaluation.last_value.by_lead,
        &by_lead(|kept| 2.0 - 2.0 * kept),
        0.05,
        "last value",
    );

    let weekly = Series::from((0..300).map(|t| f64::from(t * t % 7)).collect::<Vec<_>>());
    let evaluation = linear()
        .config()
        .evaluate_on(&weekly, &Backtest::new(10), &engine())
        .unwrap();
    assert_eq!(
        (
            evaluation.season,
            evaluation.seasonal.overall,
            evaluation.seasonal.valid_steps
        ),
        (7, 0.0, 10)
    );
    assert_refused(
        linear()
            .config()
            .evaluate_on(&weekly, &Backtest::new(100), &engine()),
        &["300 rows", "334"],
    );
}

#[test]
fn a_backtest_does_not_look_ahead() {
    // The one forecast is of rows 140 to 144. Whatever they hold, it must be that of a model that
    // never saw them.
    let backtest = Backtest {
        origins: 1,
        ..Backtest::new(5)
    };
    let past = autoregressive(140);
    let blind = Config {
        horizon: Some(5),
        ..Config::default()
    }
    .fit(&past)
    .unwrap();
    let forecast = blind.forecast(&past, 5).unwrap();
    let mean = past.values().iter().sum::<f64>() / 140.0;
    let deviation = (past
        .values()
        .iter()
        .map(|value| (value - mean).powi(2))
        .sum::<f64>()
        / 139.0)
        .sqrt();
    for later in [0.5, 1e6] {
        let data = Series::from([past.values(), &[later; 60]].concat());
        let evaluation = Config::default()
            .evaluate_on(&data, &backtest, &engine())
            .unwrap();
        let expected = Vec::from_iter(
            forecast
                .values()
                .iter()
                .map(|value| (value - later).abs() / deviation),
        );
        assert_close(&evaluation.model.by_lead, &expected, 1e-10, later);
    }
}

#[test]
fn a_batch_of_forecasts_equals_each_alone() {
    let data = lorenz(700);
    let model = Esn::new(40)
        .ridge(1e-4)
        .drivers(["z"])
        .bounded(true)
        .ensemble(2)
        .fit(&data)
        .unwrap();
    let origins: Vec<usize> = (1..680).step_by(30).collect();
    for (forecast, &origin) in model
        .forecasts_from(&data, &origins, 10)
        .unwrap()
        .iter()
        .zip(&origins)
    {
        let (history, future) = data.split_at(origin);
        assert_close(
            forecast.values(),
            model
                .forecast_with_drivers(&history, &future, 10)
                .unwrap()
                .values(),
            1e-8,
            origin,
        );
    }
}

#[test]
fn an_interval_has_the_width_of_the_true_errors() {
    let data = autoregressive(4_000);
    let model = linear().fit(&data).unwrap();
    let forecast = model.forecast(&data, 12).unwrap();
    let interval = model.interval(&data, &forecast, 0.9).unwrap();
    let expected: Vec<f64> = (1..=12)
        .map(|lead| 1.645 * ((1.0 - 0.64f64.powi(lead)) / 0.36).sqrt())
        .collect();
    assert_close(
        (interval.upper.view() - forecast.view()).as_slice(),
        &expected,
        0.15,
        "upper",
    );
    assert_close(
        (forecast.view() - interval.lower.view()).as_slice(),
        &expected,
        0.15,
        "lower",
    );
    assert_refused(model.interval(&data, &forecast, 90.0), &["interval is 90"]);
    assert_refused(
        model.interval(&data.slice(..40), &forecast, 0.9),
        &["40 rows", "interval"],
    );
}

#[test]
fn a_model_of_lorenz_has_its_lyapunov_spectrum() {
    let data = lorenz(3_000);
    let model = Ngrc::new()
        .delays(1)
        .degree(6)
        .cumulative(true)
        .learn(Learn::Increment)
        .fit(&data)
        .unwrap();
    let exponents = model
        .lyapunov_spectrum(
            &data,
            &LyapunovOptions {
                dt: 0.02,
                steps: 100_000,
                ..Default::default()
            },
        )
        .unwrap();
    assert_close(&exponents, &[0.906, 0.0, -14.57], 0.04, "exponents");
    assert_close(
        &[kaplan_yorke_dimension(&exponents).unwrap()],
        &[2.062],
        0.005,
        "dimension",
    );
}

#[test]
fn memory_capacity_and_effective_radius_match_closed_forms() {
    let data = noise(100, 1, 0);
    let linear = Esn::new(20)
        .activation(Activation::Identity)
        .bias_scaling(0.0);
    // Twenty taps hold the present input and 19 past ones.
    let line = Ngrc::new().delays(20).degree(1).reservoir(&data).unwrap();
    assert_close(
        &[line.memory_capacity(40).unwrap()],
        &[19.0],
        0.02,
        "capacity",
    );

    let radius = |esn: Esn| {
        esn.reservoir(&data)
            .unwrap()
            .effective_spectral_radius(&data)
            .unwrap()
            .unwrap()
    };
    assert_close(&[radius(linear.clone())], &[0.9], 1e-8, "linear");
    assert_close(
        &[radius(linear.topology(TopologyKind::Ring).leak_rate(0.3))],
        &[0.7 + 0.3 * 0.9],
        1e-8,
        "leaky ring",
    );
    assert!(
        radius(Esn::new(50).input_scaling(3.0)) < 0.7,
        "saturation lowers it"
    );
}

#[test]
fn a_fit_says_when_its_reservoir_has_lost_the_esp() {
    for rows in [300, 3_000] {
        let warnings = |radius| {
            Esn::new(100)
                .input_scaling(0.05)
                .spectral_radius(radius)
                .ridge(1.0)
                .fit(&lorenz(rows))
                .unwrap()
                .warnings()
                .to_vec()
        };
        assert!(matches!(warnings(4.0)[..], [Warning::LostEsp { .. }]));
        assert_eq!(warnings(0.9), []);
    }
}

#[test]
fn an_interval_follows_errors_that_grow() {
    let shocks = noise(3_000, 1, 0).into_values().into_iter().zip(0..);
    let data = Series::from(
        shocks
            .map(|(shock, t)| shock * (f64::from(t) / 1_000.0).exp())
            .collect::<Vec<_>>(),
    );
    let model = linear().fit(&data).unwrap();
    let forecast = model.forecast(&data, 1).unwrap();
    let half_width = model
        .interval(&data, &forecast, 0.9)
        .unwrap()
        .upper
        .values()[0]
        - forecast.values()[0];
    assert_close(&[half_width], &[1.645 * 3f64.exp()], 0.12, "half-width");
}
