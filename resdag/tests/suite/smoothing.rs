//! Systems that are seen through noise.

use resdag::prelude::*;

use crate::support::*;

const QUARTIC: &str = "cell = 'ngrc'; delays = 1; degree = 4; cumulative = true; learn = 'increment'; learning = 'smoothing'";

/// The series with noise of these deviations on its columns.
fn noisy(clean: &Series, deviations: &[f64]) -> Series {
    let jitter = noise(clean.len(), clean.width(), 3).into_values();
    let each = clean
        .values()
        .iter()
        .zip(jitter)
        .zip(deviations.iter().cycle());
    Series::new(
        each.map(|((value, jitter), size)| value + size * jitter)
            .collect(),
        clean.width(),
    )
    .unwrap()
}

fn distance(a: &Series, b: &Series) -> f64 {
    let squares = a
        .values()
        .iter()
        .zip(b.values())
        .map(|(a, b)| (a - b).powi(2));
    (squares.sum::<f64>() / a.values().len() as f64).sqrt()
}

#[test]
fn smoothing_finds_each_columns_noise_and_the_path_through_gaps() {
    let clean = lorenz(2_000);
    let deviations = [0.05, 0.3, 0.1];
    let mut values = noisy(&clean, &deviations).into_values();
    (0..values.len())
        .step_by(23)
        .for_each(|at| values[at] = f64::NAN);
    values[3_000..3_090].fill(f64::NAN);
    let seen = Series::new(values, 3).unwrap();
    for engine in engines() {
        let model = fit(QUARTIC, &seen, &engine).unwrap();
        for (found, wanted) in model.noise().unwrap().iter().zip(deviations) {
            assert!((found / wanted - 1.0).abs() < 0.07, "{found}, not {wanted}");
        }
        let left = distance(&model.denoise(&seen).unwrap(), &clean);
        assert!(left < 0.03, "{left}");
    }
}

#[test]
fn a_forecast_starts_from_the_estimated_state_as_a_stepper_does() {
    let (clean, later) = lorenz(2_050).split_at(2_000);
    let seen = noisy(&clean, &[0.2]);
    let model = fit(QUARTIC, &seen, &engine()).unwrap();
    let forecast = model.forecast(&seen, 50).unwrap();
    assert!(distance(&forecast.slice(..10), &later.slice(..10)) < 0.15);

    let loaded = Model::from_bytes(&model.to_bytes().unwrap(), &engine()).unwrap();
    let mut stepper = loaded.stepper();
    let mut next = Vec::new();
    for row in seen.rows() {
        next = stepper.step(row).unwrap().to_vec();
    }
    for row in forecast.rows() {
        assert_close(&next, row, 1e-7, "the stepper");
        next = stepper.step(&next).unwrap().to_vec();
    }
    assert!(
        model
            .forecast(&seen, 20_000)
            .unwrap()
            .values()
            .iter()
            .all(|own| own.abs() < 60.0)
    );
}

#[test]
fn smoothing_has_none_of_the_bias_of_regression_on_several_driven_series() {
    let series = [0, 1].map(|seed| {
        let mut state = 0.0;
        let pairs = noise(1_500, 2, seed);
        let rows = pairs.rows().flat_map(|row| {
            let seen = state + row[1];
            state = 0.9 * state + row[0];
            [seen, row[0]]
        });
        Series::new(rows.collect(), 2).unwrap()
    });
    let slope_with = |learning: &str| {
        let options = format!(
            "cell = 'ngrc'\ndelays = 1\ndegree = 1\ncumulative = true\ndrivers = [2]\nlearning = '{learning}'"
        );
        let model = Config::from_toml(&options)
            .unwrap()
            .fit_on(&series, &engine())
            .unwrap();
        let after = |value: f64| model.stepper().step(&[value, 0.0]).unwrap()[0];
        after(1.0) - after(0.0)
    };
    assert!((slope_with("smoothing") - 0.9).abs() < 0.005);
    assert!(slope_with("ridge") < 0.8);
}

#[test]
fn any_model_takes_out_some_noise_and_one_of_the_clean_system_most() {
    let clean = lorenz(1_500);
    let seen = noisy(&clean, &[0.2]);
    let left_by = |options: &str, data: &Series| {
        let model = fit(options, data, &engine()).unwrap();
        distance(&model.denoise(&seen).unwrap(), &clean) / 0.2
    };
    assert!(left_by("cell = 'esn'; units = 100; leak_rate = 0.5", &seen) < 0.75);
    assert!(left_by("direct = true", &seen) < 0.7);
    assert!(
        left_by(
            "cell = 'ngrc'; delays = 1; degree = 4; cumulative = true",
            &clean
        ) < 0.12
    );
}

#[test]
fn the_default_smooths_a_noisy_flow() {
    let seen = noisy(&lorenz(1_200), &[0.1]);
    assert!(resdag::fit(&seen).unwrap().noise().is_some());
}

#[test]
fn smoothing_is_refused_where_it_cannot_work() {
    let data = lorenz(200);
    for options in [
        "cell = 'esn'",
        "cell = 'ngrc'; ensemble = 2",
        "cell = 'ngrc'; targets = [3]",
        "cell = 'ngrc'; delays = 30",
        "cell = 'ngrc'; ridge = 1.0",
    ] {
        assert_refused(
            fit(
                &format!("learning = 'smoothing'; {options}"),
                &data,
                &engine(),
            ),
            &["smoothing"],
        );
    }
    let model = fit(QUARTIC, &data, &engine()).unwrap();
    assert_refused(model.learner(&Default::default()), &["smoothing"]);
}

#[test]
fn a_long_gap_spoils_neither_the_measured_rows_nor_its_own() {
    let clean = lorenz(900);
    let seen = noisy(&clean, &[0.8]);
    for options in [
        QUARTIC,
        "direct = true",
        "cell = 'esn'; units = 60; washout = 20",
    ] {
        let model = fit(options, &seen, &engine()).unwrap();
        for gap in [0..25, 60..400, 5..600] {
            let mut values = seen.values().to_vec();
            values[3 * gap.start..3 * gap.end].fill(f64::NAN);
            let path = model.denoise(&Series::new(values, 3).unwrap()).unwrap();
            let left = distance(&path.slice(gap.end..), &clean.slice(gap.end..)) / 0.8;
            assert!(
                left < if options == QUARTIC { 0.3 } else { 0.9 },
                "{left} after {gap:?} with {options}"
            );
            assert!(path.values().iter().all(|own| own.abs() < 100.0));
        }
    }
}

#[test]
fn denoising_leaves_spikes_and_the_steps_of_a_walk() {
    let shocks = noise(1_500, 1, 0);
    let spikes = mapped(&shocks, |shock| if shock > 1.9 { 10.0 } else { 0.0 });
    let walk = shocks.values().iter().scan(0.0, |sum, shock| {
        *sum += shock;
        Some(*sum)
    });
    for clean in [spikes, Vec::from_iter(walk).into()] {
        let model = fit("direct = true", &clean, &engine()).unwrap();
        let moved = distance(&model.denoise(&clean).unwrap(), &clean);
        assert!(moved < 0.15, "{moved}");
        assert_eq!(
            model.denoise(&clean.slice(..1)).unwrap().values(),
            &clean.values()[..1]
        );
    }
}
