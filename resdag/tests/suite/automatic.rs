//! Automatic fitting, ensembles, training noise and the search.

use std::ops::ControlFlow;

use resdag::prelude::*;
use resdag::{Combine, EnsembleFeedback, Space, Trial, Tuning};

use crate::support::*;

fn of(rows: usize, value: impl Fn(f64) -> f64) -> Series {
    (0..rows)
        .map(|t| value(t as f64))
        .collect::<Vec<_>>()
        .into()
}

fn random_walk(rows: usize, seed: u64) -> Series {
    let positions = noise(rows, 1, seed)
        .into_values()
        .into_iter()
        .scan(0.0, |position, step| {
            *position += step;
            Some(*position)
        });
    positions.collect::<Vec<_>>().into()
}

#[test]
fn with_no_options_lorenz_is_forecast_far_and_the_chosen_config_repeats_it() {
    let (train, test) = lorenz(4_500).split_at(3_000);
    for engine in engines() {
        let model = Config::default()
            .fit_on(std::slice::from_ref(&train), &engine)
            .unwrap();
        let forecast = model.forecast(&train, 1_500).unwrap();
        assert!(
            valid_time(&forecast, &test, 0.3, 0.02).unwrap() * Lorenz::LYAPUNOV_EXPONENT > 15.0
        );
        let again = fit(&model.config().to_toml().unwrap(), &train, &engine).unwrap();
        assert_eq!(again.forecast(&train, 1_500).unwrap(), forecast);
    }
}

#[test]
fn a_seasonal_trend_is_continued_even_from_thirty_rows() {
    for rows in [30, 400] {
        let (train, test) = of(rows + 8, |t| 0.5 * t + 3.0 * (1.1 * t).sin()).split_at(rows);
        assert_close(
            resdag::fit(&train)
                .unwrap()
                .forecast(&train, 8)
                .unwrap()
                .values(),
            test.values(),
            1e-4,
            rows,
        );
    }
}

#[test]
fn a_random_walk_is_forecast_about_as_well_as_by_its_last_value() {
    for seed in 0..4 {
        let evaluation = Config::default()
            .evaluate_on(&random_walk(900, seed), &Backtest::new(10), &engine())
            .unwrap();
        assert!(
            evaluation.model.overall < 1.2 * evaluation.last_value.overall,
            "seed {seed}: {evaluation:?}"
        );
    }
}

#[test]
fn an_automatic_forecast_never_runs_away_and_is_deterministic() {
    let spiky = mapped(&noise(90, 2, 1), |x| x.powi(5));
    let growing = [of(60, |t| 1.3f64.powf(t)), of(200, |t| t * t)];
    let steady = [spiky, of(9, |_| 2.0), noise(300, 1, 0)];
    for data in growing
        .iter()
        .chain(&steady)
        .chain(&[lorenz(120), noise(3, 1, 0)])
    {
        let model = resdag::fit(data).unwrap();
        assert_eq!(
            model.to_bytes().unwrap(),
            resdag::fit(data).unwrap().to_bytes().unwrap()
        );
        let forecast = model.forecast(data, 20_000).unwrap();
        // The bounds lie outside the data's range, so a forecast that only they hold back fails
        // these.
        let peak = data.view().amax();
        if growing.contains(data) {
            assert!(
                forecast
                    .values()
                    .iter()
                    .all(|value| (peak..=4.0 * peak).contains(value))
            );
        } else if steady.contains(data) {
            assert!(forecast.view().amax() <= peak);
        } else {
            assert!(
                forecast.slice(..1).view().amax() <= peak && forecast.view().amax() <= 7.0 * peak
            );
        }
    }
}

#[test]
fn given_options_stay_fixed_and_drivers_targets_and_several_series_work() {
    let data = lorenz(500);
    let trials = |config: Config| {
        config
            .fit(&data)
            .unwrap()
            .report()
            .selection
            .clone()
            .unwrap()
            .trials
    };
    assert!(
        trials(Config {
            units: Some(25),
            ..Config::default()
        })
        .iter()
        .all(|trial| trial.config.units == Some(25))
    );
    assert!(
        trials(Config {
            degree: Some(2),
            ..Config::default()
        })
        .iter()
        .all(|trial| trial.config.degree == Some(2) || trial.config.is_last_value())
    );
    assert_refused(
        Config {
            units: Some(9),
            degree: Some(2),
            ..Config::default()
        }
        .fit(&data),
        &["does not apply"],
    );
    assert_refused(
        Config {
            leak_rate: Some(1.1.into()),
            ..Config::default()
        }
        .fit(&data),
        &["leak_rate is 1.1"],
    );

    let driver = noise(300, 1, 0);
    let load = mapped(&driver, |x| 2.0 * x + 1.0).beside(&driver).unwrap();
    let model = Config {
        drivers: Some(vec![2.into()]),
        ..Config::default()
    }
    .fit(&load)
    .unwrap();
    assert_eq!(model.config().driver_lead, Some(1));
    assert_close(
        model
            .forecast_with_drivers(&load, &vec![0.5, -1.0].into(), 2)
            .unwrap()
            .values(),
        &[2.0, -1.0],
        1e-6,
        "lead",
    );

    let pieces = [data.slice(..200), data.slice(200..)];
    let model = Config {
        targets: Some(vec!["z".into()]),
        ..Config::default()
    }
    .fit_on(&pieces, &engine())
    .unwrap();
    let truth = Series::from(data.column(2).skip(100).collect::<Vec<_>>());
    assert!(nrmse(&model.predict(&data).unwrap().slice(100..), &truth).unwrap() < 0.05);
}

#[test]
fn an_ensemble_joins_its_members_as_stated() {
    let (data, future) = lorenz(420).split_at(400);
    let esn = Esn::new(30)
        .ridge(1e-3)
        .drivers(["z"])
        .learn(Learn::Increment);
    let members = [5, 6, 7].map(|seed| esn.clone().seed(seed).fit(&data).unwrap());
    let forecast = |model: &Model| {
        model
            .forecast_with_drivers(&data, &future, 20)
            .unwrap()
            .into_values()
    };
    for combine in [Combine::Mean, Combine::Median] {
        let join = |mut values: [f64; 3]| {
            values.sort_by(f64::total_cmp);
            if combine == Combine::Mean {
                values.iter().sum::<f64>() / 3.0
            } else {
                values[1]
            }
        };
        let joined = |all: [Vec<f64>; 3]| {
            (0..all[0].len())
                .map(|at| join([0, 1, 2].map(|member| all[member][at])))
                .collect::<Vec<_>>()
        };
        let ensemble = esn.clone().seed(5).ensemble(3).combine(combine);
        let independent =
            Model::from_bytes(&ensemble.fit(&data).unwrap().to_bytes().unwrap(), &engine())
                .unwrap();
        assert_close(
            &forecast(&independent),
            &joined(members.each_ref().map(forecast)),
            1e-10,
            combine,
        );

        let mut steppers = members.each_ref().map(Model::stepper);
        let mut expected = Vec::new();
        let mut output = Vec::new();
        for row in data.rows() {
            output = joined(
                steppers
                    .each_mut()
                    .map(|stepper| stepper.step(row).unwrap().to_vec()),
            );
        }
        for driver in future.column(2) {
            expected.extend(&output);
            output = joined(steppers.each_mut().map(|stepper| {
                stepper
                    .step(&[output[0], output[1], driver])
                    .unwrap()
                    .to_vec()
            }));
        }
        assert_close(
            &forecast(
                &ensemble
                    .ensemble_feedback(EnsembleFeedback::Joint)
                    .fit(&data)
                    .unwrap(),
            ),
            &expected,
            1e-8,
            combine,
        );
    }
    assert_refused(
        esn.clone().combine(Combine::Median).fit(&data),
        &["combine does not apply"],
    );
    assert_refused(esn.ensemble(0).fit(&data), &["ensemble is 0"]);
    assert_refused(
        fit("[[members]]; scaler = 'none'", &data, &engine()),
        &["scaler does not apply"],
    );
}

#[test]
fn training_noise_reaches_only_the_inputs_of_the_fit() {
    let data = lorenz(600);
    let fitted = |deviation| {
        Esn::new(30)
            .ridge(1e-6)
            .training_noise(deviation)
            .fit(&data)
            .unwrap()
    };
    let clean = fitted(0.0);
    let noisy = fitted(0.01);
    assert_eq!(
        clean.reservoir().states(&data).unwrap(),
        noisy.reservoir().states(&data).unwrap()
    );
    assert_ne!(
        clean.forecast(&data, 5).unwrap(),
        noisy.forecast(&data, 5).unwrap()
    );
    assert_eq!(noisy.to_bytes().unwrap(), fitted(0.01).to_bytes().unwrap());

    // For x′ = −x of variance 1, input noise of variance 1 halves the fitted slope, whichever is
    // learnt.
    let flips = of(40_000, |t| if t % 2.0 == 0.0 { 1.0 } else { -1.0 });
    for learn in [Learn::Value, Learn::Increment] {
        let model = Ngrc::new()
            .delays(1)
            .degree(1)
            .ridge(1e-6)
            .learn(learn)
            .training_noise(1.0)
            .fit(&flips)
            .unwrap();
        assert_close(
            model.forecast(&flips, 1).unwrap().values(),
            &[0.5],
            0.02,
            learn,
        );
    }
}

#[test]
fn a_search_is_the_same_on_any_threads_and_after_an_interruption() {
    let data = [MackeyGlass::default().generate(260).unwrap()];
    let search = |threads, resume: Vec<Vec<Trial>>, stop_after: usize| {
        let tuning = Tuning {
            trials: Some(20),
            resume: resume.clone(),
            ..Default::default()
        };
        let mut log = resume;
        let report = |batch: &[Trial]| {
            log.push(batch.to_vec());
            if log.len() == stop_after {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        };
        let model = Config::default()
            .tune_on(&data, &tuning, &engine().with_threads(threads), report)
            .unwrap();
        (model.to_bytes().unwrap(), log)
    };
    let whole = search(2, Vec::new(), usize::MAX);
    assert_eq!(whole.1[1..].iter().map(Vec::len).sum::<usize>(), 20);
    assert!(whole == search(1, Vec::new(), usize::MAX));
    assert!(whole == search(3, search(2, Vec::new(), 2).1, usize::MAX));
}

#[test]
fn a_search_keeps_to_its_space_and_ranks_a_diverging_trial_last() {
    let space = Space::from_toml("spectral_radius = [0.5, 0.8, 40]\n units = [10, 20]").unwrap();
    let tuning = Tuning {
        space: Some(space),
        ..Tuning::default()
    };
    let mut trials = Vec::new();
    let linear = Config {
        activation: Some(Activation::Identity),
        ..Config::default()
    };
    let model = linear.tune_on(&[lorenz(400)], &tuning, &engine(), |batch| {
        trials.extend_from_slice(batch);
        ControlFlow::Continue(())
    });
    assert!(
        model.is_ok() && (4..=6).contains(&trials.len()),
        "{} trials",
        trials.len()
    );
    assert!(
        trials
            .iter()
            .all(|trial| (trial.error == f64::MAX) == (trial.config.spectral_radius == Some(40.0)))
    );
    assert!(trials.iter().any(|trial| trial.error == f64::MAX));
    assert_refused(Space::from_toml("unitz = [1]"), &["unitz"]);
    assert_refused(
        Space::from_toml("leak_rate = { low = 0, high = 1, log = true }"),
        &["leak_rate"],
    );
}

#[test]
fn a_search_on_a_noisy_trend_keeps_to_linear_models() {
    let jitter = noise(300, 1, 0).into_values();
    let data = of(300, |t| {
        0.1 * t + (0.5 * t).sin() + 0.05 * jitter[t as usize]
    });
    let tuning = Tuning {
        trials: Some(24),
        ..Tuning::default()
    };
    let mut batches = Vec::new();
    let report = |batch: &[Trial]| {
        batches.push(batch.to_vec());
        ControlFlow::Continue(())
    };
    let model = Config::default()
        .tune_on(std::slice::from_ref(&data), &tuning, &engine(), report)
        .unwrap();
    assert!(
        batches.len() > 1
            && batches[1..]
                .iter()
                .flatten()
                .all(|trial| trial.config.degree == Some(1))
    );
    assert_close(
        &model.forecast(&data, 101).unwrap().values()[100..],
        &[40.0 + 200f64.sin()],
        0.05,
        "far ahead",
    );
}

#[test]
fn noisy_seasons_on_a_trend_are_left_to_linear_models() {
    for (seed, rows) in [(0, 400), (1, 1_600)] {
        let noise = noise(rows + 150, 1, seed);
        let clean = |t: f64| 0.02 * t + 3.0 * (t * std::f64::consts::TAU / 52.0).sin();
        let (train, _) =
            of(rows + 150, |t| clean(t) + 0.3 * noise.values()[t as usize]).split_at(rows);
        let model = resdag::fit(&train).unwrap();
        let mut chosen = model
            .report()
            .selection
            .iter()
            .flat_map(|selection| &selection.trials)
            .filter(|t| t.is_chosen);
        assert!(
            chosen.all(|trial| trial.config.degree == Some(1) || trial.config.direct == Some(true))
        );
        let forecast = model.forecast(&train, 150).unwrap();
        assert!(
            forecast
                .values()
                .iter()
                .zip(rows..)
                .all(|(value, t)| (value - clean(t as f64)).abs() < 1.0)
        );
    }
}

#[test]
fn costly_models_are_tried_only_where_cheap_ones_give_them_a_chance() {
    let tried = |data: &Series| {
        let model = resdag::fit(data).unwrap();
        let trials = &model.report().selection.as_ref().unwrap().trials;
        Vec::from_iter(trials.iter().map(|trial| trial.config.clone()))
    };
    let has_long_taps = |configs: &[Config]| configs.iter().any(|own| own.delays > Some(50));
    let has_high_degrees = |configs: &[Config]| configs.iter().any(|own| own.degree > Some(7));

    let on_chaos = tried(&lorenz(1_200));
    assert!(has_high_degrees(&on_chaos) && !has_long_taps(&on_chaos));
    // Only many taps see through this much noise to the wave.
    let jitter = noise(1_200, 3, 0).into_values();
    let wave = |index: usize| (0.2 * (index / 3) as f64 + index as f64 % 3.0).sin();
    let values = (0..jitter.len()).map(|index| wave(index) + jitter[index]);
    assert!(has_long_taps(&tried(
        &Series::new(values.collect(), 3).unwrap()
    )));
}

#[test]
fn patches_are_tried_only_on_columns_that_are_related() {
    let tries_patches = |rate_apart: f64| {
        let angle = |row: usize, column: usize| {
            (0.1 + rate_apart * column as f64) * row as f64 + 0.3 * column as f64
        };
        let values = (0..200 * 16).map(|index| angle(index / 16, index % 16).sin());
        let data = Series::new(values.collect(), 16).unwrap();
        let model = resdag::fit(&data).unwrap();
        let trials = &model.report().selection.as_ref().unwrap().trials;
        trials.iter().any(|trial| trial.config.patch.is_some())
    };
    assert!(tries_patches(0.0));
    // Each column then makes one more whole cycle than the one before.
    assert!(!tries_patches(std::f64::consts::TAU / 200.0));
}

#[test]
fn a_simulator_compares_its_networks_at_their_full_size() {
    let driven = Config {
        drivers: Some(vec!["x".into()]),
        ..Config::default()
    };
    let model = driven.fit(&lorenz(450)).unwrap();
    let trials = &model.report().selection.as_ref().unwrap().trials;
    let embedded = Vec::from_iter(trials.iter().filter(|own| own.config.embedding.is_some()));
    assert!(embedded.len() >= 4);
    assert!(embedded.iter().all(|own| own.config.units == Some(150)));
}

#[test]
fn a_larger_network_is_passed_over_unless_it_is_clearly_better() {
    let trials_on = |data: &Series| {
        let model = resdag::fit(data).unwrap();
        let trials = model.report().selection.clone().unwrap().trials;
        let larger = trials.iter().find(|own| own.config.units == Some(800));
        (larger.unwrap().clone(), trials)
    };
    // Here its error alone would earn it a place in the ensemble.
    let (larger, trials) = trials_on(&MackeyGlass::default().generate(2_400).unwrap());
    assert!(
        trials
            .iter()
            .any(|own| own.is_chosen && own.error > larger.error)
    );
    assert!(!larger.is_chosen);

    let (larger, _) = trials_on(&Series::from(Vec::from_iter(lorenz(2_400).column(0))));
    assert!(larger.is_chosen);
}
