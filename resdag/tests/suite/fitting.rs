use resdag::prelude::*;

use crate::support::*;

const CELLS: [&str; 2] = ["units = 60; ridge = 1e-3", "cell = 'ngrc'; ridge = 1e-3"];

#[test]
fn series_of_unequal_length_fit_the_same_in_any_order() {
    let data = lorenz(250);
    let [a, b, c] = [data.slice(..50), data.slice(50..130), data.slice(130..)];
    for (engine, ridge) in engines()
        .into_iter()
        .flat_map(|e| [(e.clone(), Ridge::Fixed(1e-3)), (e, Ridge::Auto)])
    {
        let esn = Esn::new(20).washout(10).ridge(ridge).engine(engine);
        let models = [[&a, &b, &c], [&c, &a, &b]]
            .map(|order| esn.fit_many(&order.map(Clone::clone)).unwrap());
        assert!(models.iter().all(|model| model.report().rows == 217));
        let [first, second] = models.map(|model| model.forecast(&c, 10).unwrap());
        assert_close(first.values(), second.values(), 1e-6, ridge);
        assert_refused(
            esn.fit_many(&[a.clone(), data.slice(..5)]),
            &["series 2", "5 rows", "washout of 10"],
        );
        assert_refused(
            esn.fit_many(&[a.clone(), data.slice(..5).with_label("short.csv")]),
            &["short.csv"],
        );
    }
}

#[test]
fn each_series_in_a_batch_equals_its_run_alone() {
    let batch: Vec<Series> = (0..37)
        .map(|index| noise([90, 1, 40, 0, 65][index % 5], 3, index as u64))
        .collect();
    // Radius 3 is chaotic, so it also shows any difference in rounding.
    for toml in [
        CELLS[0],
        CELLS[1],
        "units = 130; density = 0.1; spectral_radius = 3; input_scaling = 0.01; ridge = 1",
    ] {
        for engine in engines() {
            let model = fit(toml, &noise(200, 3, 99), &engine).unwrap();
            for count in [3, batch.len()] {
                let states = model.reservoir().states_many(&batch[..count]).unwrap();
                for (index, prediction) in model
                    .predict_many(&batch[..count])
                    .unwrap()
                    .iter()
                    .enumerate()
                {
                    assert_eq!(
                        states[index],
                        model.reservoir().states(&batch[index]).unwrap(),
                        "{toml}"
                    );
                    assert_close(
                        prediction.values(),
                        model.predict(&batch[index]).unwrap().values(),
                        1e-12,
                        toml,
                    );
                }
            }
        }
    }
}

#[test]
fn a_stepper_gives_the_predictions_row_by_row() {
    let data = lorenz(1_200);
    for (toml, engine) in CELLS
        .into_iter()
        .flat_map(|toml| engines().into_iter().map(move |engine| (toml, engine)))
    {
        let model = fit(
            &format!("{toml}; learn = 'increment'; drivers = ['z']"),
            &data,
            &engine,
        )
        .unwrap();
        let mut stepper = model.stepper();
        let stepped: Vec<f64> = data
            .rows()
            .flat_map(|row| stepper.step(row).unwrap().to_vec())
            .collect();
        assert_close(
            &stepped,
            model.predict(&data).unwrap().values(),
            1e-10,
            toml,
        );
    }
}

#[test]
fn an_open_loop_model_estimates_separate_targets() {
    let (train, test) = lorenz(3_000).split_at(2_000);
    let pick = |series: &Series, columns: std::ops::Range<usize>| {
        Series::from_rows(
            &series
                .rows()
                .map(|row| &row[columns.clone()])
                .collect::<Vec<_>>(),
        )
        .unwrap()
    };
    for engine in engines() {
        let esn = Esn::new(150).engine(engine);
        let by_name = esn.clone().targets(["z"]).fit(&train).unwrap();
        let estimate = by_name.predict(&test).unwrap();
        assert_eq!(
            (estimate.len(), estimate.names()),
            (test.len(), vec!["z".to_owned()])
        );
        assert!(nrmse(&estimate.slice(100..), &pick(&test, 2..3).slice(100..)).unwrap() < 0.1);
        let apart = esn
            .fit_to(&pick(&train, 0..2), &pick(&train, 2..3))
            .unwrap();
        assert_eq!(
            apart.predict(&pick(&test, 0..2)).unwrap().values(),
            estimate.values()
        );
        assert_refused(by_name.forecast(&test, 5), &["targets", "predict"]);
    }
}

#[test]
fn constant_columns_stay_constant_and_harm_nothing() {
    let rows: Vec<[f64; 3]> = (0..450)
        .map(|t| [(0.2 * f64::from(t)).sin(), 0.0, 5.0])
        .collect();
    let (train, test) = Series::from_rows(&rows).unwrap().split_at(400);
    for toml in [
        "units = 100",
        "cell = 'ngrc'",
        "units = 100; scaler = 'minmax'",
        "units = 100; learn = 'increment'",
    ] {
        for engine in engines() {
            let forecast = fit(toml, &train, &engine)
                .unwrap()
                .forecast(&train, 50)
                .unwrap();
            assert_close(forecast.values(), test.values(), 1e-4, toml);
            assert!(forecast.rows().all(|row| row[1..] == [0.0, 5.0]));
        }
    }
}

#[test]
fn forecasts_follow_a_change_of_units() {
    let data = lorenz(800);
    let change = |x: f64| 1_000.0 * x + 50_000.0;
    for toml in [
        CELLS[0],
        CELLS[1],
        "units = 60",
        "units = 60; scaler = 'minmax'",
    ] {
        for engine in engines() {
            let forecast = |data: &Series| {
                fit(toml, data, &engine)
                    .unwrap()
                    .forecast(data, 20)
                    .unwrap()
            };
            assert_close(
                forecast(&mapped(&data, change)).values(),
                mapped(&forecast(&data), change).values(),
                1e-7,
                toml,
            );
        }
    }
}

#[test]
fn fits_in_threads_equal_fits_in_turn() {
    let data = lorenz(1_500);
    for engine in engines() {
        let bytes = |seed| {
            fit(
                &format!("units = 340; seed = {seed}; ridge = 1e-6"),
                &data,
                &engine,
            )
            .unwrap()
            .to_bytes()
            .unwrap()
        };
        let together: Vec<_> = std::thread::scope(|scope| {
            let threads: Vec<_> = (0..8)
                .map(|seed| scope.spawn(move || bytes(seed)))
                .collect();
            threads
                .into_iter()
                .map(|thread| thread.join().unwrap())
                .collect()
        });
        assert!((0..8).map(bytes).eq(together));
    }
}

#[test]
fn a_seed_gives_the_same_weights_on_every_engine() {
    let weights = |engine: &resdag::Engine| {
        fit("units = 200; ridge = 1", &lorenz(50), engine)
            .unwrap()
            .export()
            .unwrap()[..3]
            .to_vec()
    };
    let expected = weights(&engine());
    assert!(
        all_steppers()
            .into_iter()
            .all(|engine| weights(&engine.with_threads(1)) == expected)
    );
}

#[test]
fn an_automatic_ridge_is_small_for_clean_data_and_large_for_noise() {
    for (engine, units) in engines()
        .into_iter()
        .flat_map(|engine| [(engine.clone(), 100), (engine, 1_150)])
    {
        let esn = Esn::new(units)
            .topology(TopologyKind::Diagonals)
            .horizon(10)
            .engine(engine);
        assert!(esn.fit(&lorenz(1_500)).unwrap().report().ridge <= 1e-2);
        assert!(esn.fit(&noise(1_500, 1, 0)).unwrap().report().ridge >= 1.0);
    }
}

#[test]
fn an_automatic_ridge_ends_by_fitting_all_rows() {
    let data = lorenz(900);
    for engine in engines() {
        let automatic = Esn::new(40).engine(engine.clone()).fit(&data).unwrap();
        let fixed = Esn::new(40)
            .engine(engine)
            .ridge(automatic.report().ridge)
            .fit(&data)
            .unwrap();
        assert_eq!(automatic.report().rows, 799);
        assert_close(
            automatic.predict(&data).unwrap().slice(100..).values(),
            fixed.predict(&data).unwrap().slice(100..).values(),
            1e-6,
            "refit",
        );
    }
}

#[test]
fn very_short_series_fit_or_say_why_not() {
    for toml in [
        "units = 30",
        "cell = 'ngrc'; delays = 1",
        "units = 30; targets = [2]",
    ] {
        for rows in 2..25 {
            let data = noise(rows, 2, 0);
            let prediction = fit(toml, &data, &engine()).unwrap().predict(&data).unwrap();
            assert!(
                prediction.len() == rows
                    && prediction.values().iter().all(|value| value.is_finite())
            );
        }
        assert_refused(fit(toml, &noise(0, 2, 0), &engine()), &["0 rows"]);
    }
    assert_refused(Esn::new(5).fit_many(&[]), &["number of series"]);
}

#[test]
fn bad_data_is_named() {
    let data = Series::from_rows(&[[1.0, 2.0], [3.0, f64::INFINITY], [4.0, 1.0]])
        .unwrap()
        .with_names(["a", "b"])
        .unwrap();
    assert_refused(Esn::new(5).fit(&data), &["inf", "row 2", "column b"]);
    assert!(
        Esn::new(5).columns(["a"]).fit(&data).is_ok(),
        "an unused column is not checked"
    );
    assert_refused(Esn::new(5).columns(["c"]).fit(&data), &["\"c\"", "a, b"]);
    assert_refused(Esn::new(5).columns([0]).fit(&data), &["no column 0"]);
    assert_refused(
        Esn::new(5).columns(["a"]).drivers(["a"]).fit(&data),
        &["\"a\"", "once"],
    );
    assert_refused(Esn::new(5).drivers([1, 2]).fit(&data), &["columns"]);
    let unbounded = Esn::new(20)
        .activation(Activation::Identity)
        .spectral_radius(3.0);
    assert_refused(
        unbounded.clone().ridge(1.0).fit(&lorenz(2_000)),
        &["overflows"],
    );
    assert_refused(unbounded.fit(&lorenz(500)), &["overflows"]);
    assert_refused(
        unbounded
            .reservoir(&lorenz(9))
            .unwrap()
            .states(&lorenz(2_000)),
        &["overflows"],
    );
}

#[test]
fn oversized_requests_are_refused_before_any_work() {
    let engine = engine().with_memory_limit(16_000_000_000);
    assert_refused(
        fit(
            "units = 100000; density = 1e-4; ridge = 1",
            &lorenz(200),
            &engine,
        ),
        &["100003 features", "80.0 GB"],
    );
    assert_refused(
        fit("units = 9223372036854775807", &lorenz(200), &engine),
        &["memory"],
    );
    assert_refused(Esn::new(usize::MAX).reservoir(&lorenz(9)), &["memory"]);
    let wide = noise(30, 50, 0);
    assert_refused(
        fit("cell = 'ngrc'; delays = 20; degree = 8", &wide, &engine),
        &["features", "2.550e19"],
    );
    assert_refused(Ngrc::new().degree(usize::MAX).fit(&wide), &["features"]);
    assert_refused(
        Ngrc::new().delays(usize::MAX).reservoir(&wide),
        &["features"],
    );
    assert_refused(Ngrc::new().stride(usize::MAX).reservoir(&wide), &["memory"]);
    assert_refused(
        fit(CELLS[0], &wide, &engine)
            .unwrap()
            .forecast(&wide, usize::MAX),
        &["horizon", "memory"],
    );
}

#[test]
fn penalties_are_judged_alike_from_the_states_of_the_fit_and_from_a_replay() {
    let data = lorenz(900);
    let errors = |options: &str| {
        let options = format!("cell = 'esn'; units = 30; {options}");
        let model = fit(&options, &data, &engine()).unwrap();
        let validation = model.report().validation.as_ref().unwrap();
        Vec::from_iter(validation.candidates.iter().map(|own| own.error))
    };
    // Any training noise calls for a replay, and this much changes no bit of a row.
    let replayed = errors("training_noise = 1e-300");
    assert!(replayed.len() >= 2);
    assert_close(&errors(""), &replayed, 1e-4, "errors");
}

#[test]
fn hundreds_of_features_with_a_penalty_near_their_rounding_go_straight_to_qr() {
    // White noise is so well conditioned that the normal equations would have been trusted.
    let data = noise(3_000, 1, 0);
    for (ridge, solver) in [(1e-10, "QR"), (1e-6, "Cholesky")] {
        let options = format!(
            "cell = 'ngrc'; delays = 200; degree = 1; no_constant = true; ridge = {ridge:e}"
        );
        let model = fit(&options, &data, &engine()).unwrap();
        assert_eq!(model.report().solver.to_string(), solver);
    }
}

#[test]
fn an_automatic_ridge_takes_qr_only_where_tiny_penalties_help() {
    let chosen = |options: &str, data: &Series| {
        let model = fit(options, data, &engine()).unwrap();
        (model.report().solver.to_string(), model.report().ridge)
    };
    let esn = "cell = 'esn'; units = 40; spectral_radius = 0.3; input_scaling = 0.2";
    let clean = lorenz(1_500);
    let jitter = noise(1_500, 3, 0).into_values();
    let noisy = clean.values().iter().zip(jitter).map(|(a, b)| a + b);
    let noisy = Series::new(noisy.collect(), 3).unwrap();
    assert_eq!(chosen(esn, &clean).0, "QR");
    assert_eq!(chosen(esn, &noisy).0, "Cholesky");

    // A map is as rough as noise, and yet needs a tiny penalty.
    let orbit = std::iter::successors(Some(0.3f64), |x| Some(3.9 * x * (1.0 - x)));
    let map = Series::from(Vec::from_iter(orbit.take(800)));
    let (solver, ridge) = chosen(esn, &map);
    assert!(solver == "QR" && ridge < 1e-8, "{solver} with {ridge}");

    // So do features that are tiny themselves.
    let taps = "cell = 'ngrc'; degree = 1; no_constant = true; scaler = 'none'";
    let jitter = noise(800, 1, 0).into_values();
    let wave = (0..800).map(|row| 1e-8 * ((0.5 * row as f64).sin() + 0.003 * jitter[row]));
    assert!(chosen(taps, &Series::from(Vec::from_iter(wave))).1 < 1e-12);
}
