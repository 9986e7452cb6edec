//! Row weights and state noise, against closed forms.

use resdag::core::random::Stream;
use resdag::prelude::*;

use crate::support::*;

const LINEAR: &str =
    "cell = 'ngrc'; delays = 1; degree = 1; cumulative = true; no_constant = true; scaler = 'none'";

fn readout(model: &Model) -> Vec<f64> {
    let arrays = model.export().unwrap().into_iter();
    arrays
        .filter(|array| array.name.starts_with("readout"))
        .flat_map(|array| array.values)
        .collect()
}

#[test]
fn a_row_of_weight_k_counts_as_k_rows() {
    let data = mapped(&noise(1_500, 3, 1), |value| value + 3.0);
    let mut stream = Stream::new(0, "weights", 0);
    let counts = Vec::from_iter((0..data.len()).map(|_| stream.below(4)));
    let weights = Series::from(Vec::from_iter(counts.iter().map(|&count| count as f64)));
    let repeats = data
        .rows()
        .zip(&counts)
        .flat_map(|(row, &count)| row.repeat(count));
    let repeated = Series::new(repeats.collect(), 3).unwrap();
    for engine in engines() {
        for options in ["ridge = 50", "ridge = 0", "ridge = 50; no_intercept = true"] {
            let toml = format!("{LINEAR}; targets = [3]; {options}");
            let weighed = fit(
                &format!("{toml}; weight_column = 4"),
                &data.beside(&weights).unwrap(),
                &engine,
            )
            .unwrap();
            let plain = fit(&toml, &repeated, &engine).unwrap();
            assert_close(&readout(&weighed), &readout(&plain), 1e-10, options);
            assert_eq!(
                weighed.report().rows,
                counts.iter().filter(|&&count| count > 0).count()
            );
        }
    }
}

#[test]
fn rows_without_weight_do_not_teach_a_chosen_model() {
    // The law changes after 200 rows.
    let row = |time: usize| match time < 200 {
        true => [(0.9 * time as f64).sin(), 0.0],
        false => [(0.3 * time as f64).sin(), f64::from(time > 230)],
    };
    let data = Series::from_rows(&Vec::from_iter((0..600).map(row))).unwrap();
    let model = Config {
        weight_column: Some(2.into()),
        ..Config::default()
    };
    let model = model.fit(&data).unwrap();
    let history = Series::from(Vec::from_iter(data.column(0)));
    let forecast = model.forecast(&history, 20).unwrap();
    let truth = Vec::from_iter((600..620).map(|time| row(time)[0]));
    assert_close(forecast.values(), &truth, 1e-6, "the later law");
    assert!(model.interval(&history, &forecast, 0.9).is_ok());
}

#[test]
fn weights_that_cannot_be_used_are_refused() {
    let with_weight = |weight: f64| lorenz(50).beside(&vec![weight; 50].into()).unwrap();
    let refusal = |toml: &str, weight| {
        fit(
            &format!("{toml}; weight_column = 4"),
            &with_weight(weight),
            &engine(),
        )
    };
    assert_refused(refusal("units = 5", -1.0), &["weight is -1 in row 1"]);
    assert_refused(refusal("units = 5", 0.0), &["every weight is zero"]);
    for toml in [
        "learning = 'rls'",
        "keep_accumulator = true",
        "direct = true",
        "patch = [1]",
    ] {
        assert_refused(refusal(toml, 1.0), &["weight_column does not apply"]);
    }
}

#[test]
fn state_noise_shrinks_a_readout_as_errors_in_variables_do() {
    // One linear unit holds w·x plus noise, so its coefficient for x is w / (w² + σ²).
    let input = noise(40_000, 1, 2);
    let data = input.beside(&input).unwrap();
    let toml = "units = 1; spectral_radius = 0; activation = 'identity'; readout_input = 'state'; \
                scaler = 'none'; targets = [2]; ridge = 0; state_noise = 0.5";
    let models = [1, 2].map(|threads| fit(toml, &data, &engine().with_threads(threads)).unwrap());
    let arrays = models[0].export().unwrap();
    let weight = arrays
        .iter()
        .find(|array| array.name == "weight_feedback")
        .unwrap()
        .values[0];
    assert_close(
        &readout(&models[0])[1..],
        &[weight / (weight * weight + 0.25)],
        0.02,
        "shrunk",
    );
    assert_close(
        &readout(&models[0]),
        &readout(&models[1]),
        1e-10,
        "on any threads",
    );

    let clean = fit("cell = 'ngrc'; state_noise = 0.1", &data, &engine());
    assert_refused(clean, &["state_noise does not apply"]);
}
