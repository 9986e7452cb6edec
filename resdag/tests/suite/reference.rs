//! Outputs of Python resdag and of the NG-RC paper's code.

use std::sync::Arc;

use resdag::core::cell::{EsnCell, NgrcCell, NgrcSpec};
use resdag::core::esp::esp_index;
use resdag::core::readout::{Accumulator, Solver};
use resdag::core::{Cell, Runner, spectral};
use resdag::prelude::*;
use resdag::{Engine, EsnWeights, LeakRate, Weights};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::support::*;

fn read(file: &str) -> String {
    std::fs::read_to_string(format!(
        "{}/tests/data/reference/{file}",
        env!("CARGO_MANIFEST_DIR")
    ))
    .unwrap()
}

pub fn cases(name: &str) -> Vec<Value> {
    let cases: Vec<Value> = serde_json::from_str(&read(&format!("{name}.json"))).unwrap();
    assert!(!cases.is_empty());
    cases
}

pub fn get<T: DeserializeOwned>(case: &Value, key: &str) -> T {
    serde_json::from_value(case[key].clone()).unwrap_or_else(|error| panic!("{key}: {error}"))
}

pub fn table(case: &Value, key: &str) -> Series {
    Series::from_rows(&get::<Vec<Vec<f64>>>(case, key)).unwrap()
}

/// The columns under `key`, followed by the driver's if there is one.
pub fn with_driver(case: &Value, key: &str) -> Series {
    if case["driver"].is_null() {
        table(case, key)
    } else {
        table(case, key).beside(&table(case, "driver")).unwrap()
    }
}

fn esn_weights(case: &Value) -> EsnWeights {
    let matrix = |key| {
        Arc::new(Weights::from_matrix(table(case, key).view().transpose().as_view()).unwrap())
    };
    EsnWeights {
        recurrent: matrix("weight_hh"),
        feedback: matrix("weight_feedback"),
        driver: (!case["weight_input"].is_null()).then(|| matrix("weight_input")),
        bias: get(case, "bias_h"),
    }
}

fn esn_cell(case: &Value, engine: &Engine) -> Arc<dyn Cell<f64>> {
    Arc::new(
        EsnCell::new(
            &esn_weights(case),
            get(case, "activation"),
            &get(case, "leak_rate"),
            engine,
        )
        .unwrap(),
    )
}

#[test]
fn esn_states_alone_and_in_a_batch() {
    for (engine, case) in all_steppers()
        .iter()
        .flat_map(|engine| cases("esn").into_iter().map(move |case| (engine, case)))
    {
        let cell = esn_cell(&case, engine);
        let sequences = get::<Vec<Value>>(&case, "sequences");
        let inputs: Vec<Series> = sequences
            .iter()
            .map(|sequence| with_driver(sequence, "feedback"))
            .collect();
        // Twice over, so that there are several lanes in every case.
        let lanes = 2 * sequences.len();
        let mut batch = Runner::new(cell.clone(), lanes);
        for (lane, (sequence, inputs)) in sequences
            .iter()
            .zip(&inputs)
            .cycle()
            .take(lanes)
            .enumerate()
        {
            let mut alone = Runner::new(cell.clone(), 1);
            alone
                .set_state(0, &get::<Vec<f64>>(sequence, "initial_state"))
                .unwrap();
            batch.set_state(lane, &alone.state(0)).unwrap();
            let states = alone.run(inputs.view()).unwrap();
            assert_close(
                states.as_slice(),
                table(sequence, "states").values(),
                1e-12,
                (&case["name"], engine),
            );
        }
        for row in 0..inputs[0].len() {
            let value = |at: usize| inputs[at % lanes % inputs.len()].view()[(at / lanes, row)];
            batch
                .step(
                    &(0..lanes * cell.input_width())
                        .map(value)
                        .collect::<Vec<_>>(),
                )
                .unwrap();
            for lane in 0..lanes {
                let want = table(&sequences[lane % sequences.len()], "states").slice(row..=row);
                assert_close(
                    &batch.state(lane),
                    want.values(),
                    1e-12,
                    (&case["name"], engine, lane),
                );
            }
        }
    }
}

#[test]
fn ngrc_features() {
    for case in cases("ngrc") {
        let spec = NgrcSpec {
            delays: get(&case, "k"),
            stride: get(&case, "s"),
            degree: get(&case, "p"),
            cumulative: get(&case, "cumulative"),
            include_constant: get(&case, "include_constant"),
            include_linear: get(&case, "include_linear"),
        };
        let input = table(&case, "input");
        let want = table(&case, "features");
        assert_eq!(spec.width(input.width()).unwrap(), want.width());
        for (engine, lanes) in all_steppers()
            .iter()
            .flat_map(|engine| [(engine, 1), (engine, 11)])
        {
            let mut runner = Runner::new(
                Arc::new(NgrcCell::new(spec, input.width(), engine).unwrap()),
                lanes,
            );
            let repeated = |row: &[f64]| {
                row.iter()
                    .flat_map(|&value| vec![value; lanes])
                    .collect::<Vec<f64>>()
            };
            for (input, want) in input.rows().zip(want.rows()) {
                assert_close(
                    runner.step(&repeated(input)).unwrap(),
                    &repeated(want),
                    1e-12,
                    (&case["name"], engine),
                );
            }
        }
    }
}

#[test]
fn spectral_radii() {
    for case in cases("spectral") {
        let (size, want, tolerance): (usize, f64, f64) =
            (get(&case, "n"), get(&case, "radius"), get(&case, "rtol"));
        let sparse = Weights::from_triplets(size, size, get::<Vec<_>>(&case, "triplets")).unwrap();
        for weights in [
            Weights::from_matrix(sparse.to_matrix().as_view()).unwrap(),
            sparse,
        ] {
            for engine in engines() {
                let got = spectral::radius(&weights, &engine).unwrap();
                assert!(
                    (got - want).abs() <= tolerance * want,
                    "{}: {got} on {engine:?}",
                    case["name"]
                );
            }
        }
    }
}

#[test]
fn esp_indices() {
    for case in cases("esp") {
        for (expected, engine) in get::<Vec<Value>>(&case, "expected")
            .iter()
            .flat_map(|e| all_steppers().into_iter().map(move |s| (e, s)))
        {
            let options = EspOptions {
                transient: get(expected, "transient"),
                window: get(expected, "window"),
                relative: get(expected, "relative"),
                start_states: get(&case, "start_states"),
                ..EspOptions::default()
            };
            let inputs = with_driver(&case, "feedback");
            let esp = esp_index(
                &esn_cell(&case, &engine),
                &[inputs.view()],
                &options,
                &engine,
            )
            .unwrap();
            assert_close(
                &[esp.index / get::<f64>(expected, "index")],
                &[1.0],
                1e-8,
                (&case["name"], &engine),
            );
            assert_eq!(
                esp.history[0].shape(),
                (3, inputs.len() - options.transient)
            );
        }
    }
}

#[test]
fn ridge_solutions() {
    for case in cases("ridge") {
        let [x, y, x_test] = ["x", "y", "x_test"].map(|key| table(&case, key).view().transpose());
        for (engine, solver) in engines()
            .iter()
            .flat_map(|engine| [(engine, Solver::Cholesky), (engine, Solver::Qr)])
        {
            let mut sums = Accumulator::new(
                solver,
                x.ncols(),
                y.ncols(),
                get(&case, "fit_intercept"),
                engine,
            )
            .unwrap();
            sums.add_pairs(x.as_view(), y.as_view(), engine).unwrap();
            let from_path = sums
                .solve_each(&[get(&case, "alpha")], engine)
                .unwrap()
                .remove(0)
                .unwrap();
            for readout in [from_path, sums.solve(get(&case, "alpha"), engine).unwrap()] {
                let context = (&case["name"], solver, engine);
                assert_close(
                    readout.coefficients.transpose().as_slice(),
                    table(&case, "coefficients").values(),
                    1e-7,
                    context,
                );
                assert_close(
                    readout.intercept.as_slice(),
                    &get::<Vec<f64>>(&case, "intercept"),
                    1e-7,
                    context,
                );
                let mut predictions = (&x_test * &readout.coefficients).transpose();
                predictions
                    .column_iter_mut()
                    .for_each(|mut row| row += &readout.intercept);
                assert_close(
                    predictions.as_slice(),
                    table(&case, "predictions").values(),
                    1e-7,
                    context,
                );
            }
        }
    }
}

fn forecast_config(case: &Value) -> Config {
    let readout_input = match case["readout_input"].as_str().unwrap() {
        "state" => ReadoutInput::State,
        "input_state" => ReadoutInput::InputState,
        "input_state_even_squared" => ReadoutInput::Ott,
        _ => {
            let ngrc = Ngrc::new()
                .delays(get(case, "k"))
                .stride(get(case, "s"))
                .degree(get(case, "p"));
            return ngrc
                .no_constant(!get::<bool>(case, "include_constant"))
                .config()
                .clone();
        }
    };
    let esn = Esn::from_weights(esn_weights(case)).activation(get(case, "activation"));
    let drivers = table(case, "series").width() + 1..=with_driver(case, "series").width();
    esn.leak_rate(get::<LeakRate>(case, "leak_rate"))
        .readout_input(readout_input)
        .drivers(drivers)
        .config()
        .clone()
}

#[test]
fn fits_and_forecasts() {
    for (engine, case) in all_steppers().iter().flat_map(|engine| {
        cases("forecast")
            .into_iter()
            .map(move |case| (engine, case))
    }) {
        let config = Config {
            ridge: Some(Ridge::Fixed(get(&case, "alpha"))),
            washout: Some(get(&case, "warmup")),
            scaler: Some(ScalerKind::None),
            ..forecast_config(&case)
        };
        let history = with_driver(&case, "series");
        let horizon = get(&case, "horizon");
        let model = config
            .fit_on(std::slice::from_ref(&history), engine)
            .unwrap();
        let forecast = match case["future_driver"] {
            Value::Null => model.forecast(&history, horizon),
            _ => model.forecast_with_drivers(&history, &table(&case, "future_driver"), horizon),
        };
        let context = (&case["name"], engine);
        assert_close(
            forecast.unwrap().values(),
            table(&case, "forecast").values(),
            1e-7,
            context,
        );
        let exported = |name| {
            model
                .export()
                .unwrap()
                .into_iter()
                .find(|array| array.name == name)
                .unwrap()
                .values
        };
        assert_close(
            &exported("readout_weight"),
            table(&case, "coefficients").view().transpose().as_slice(),
            1e-7,
            context,
        );
        assert_close(
            &exported("readout_intercept"),
            &get::<Vec<f64>>(&case, "intercept"),
            1e-7,
            context,
        );
    }
}

#[test]
fn the_ngrc_papers_lorenz_trial() {
    let case = &cases("gauthier")[0];
    let text = read("gauthier_lorenz.csv");
    let values = text
        .lines()
        .skip(1)
        .flat_map(|line| line.split(','))
        .map(|cell| cell.parse().unwrap())
        .collect();
    let data = Series::new(values, 3).unwrap();
    let train = data.slice(..600);
    let expected = &case["first_trial_stable_solver"];
    // The paper's error: over all columns together, relative to their summed variance.
    let error = |got: &Series, truth: &Series, rows: usize| {
        ((got.view() - truth.view()).norm_squared()
            / (3 * rows) as f64
            / get::<f64>(case, "total_variance"))
        .sqrt()
    };
    for engine in engines() {
        let ngrc = Ngrc::new()
            .ridge(get::<f64>(case, "ridge"))
            .washout(199)
            .learn(Learn::Increment);
        let model = ngrc
            .scaler(ScalerKind::None)
            .engine(engine)
            .fit(&train)
            .unwrap();
        assert_eq!((model.report().rows, model.report().features), (400, 28));
        // The paper scores 44 rows, of which the first is given and has no error.
        let test = error(
            &model.forecast(&train, 43).unwrap(),
            &data.slice(600..643),
            44,
        );
        assert_close(
            &[test / get::<f64>(expected, "test_nrmse")],
            &[1.0],
            1e-4,
            "test NRMSE",
        );
        assert_eq!(format!("{test:.3e}"), "9.503e-4");
        let training = error(
            &model.predict(&train).unwrap().slice(199..599),
            &data.slice(200..600),
            400,
        );
        assert_close(
            &[training / get::<f64>(expected, "train_nrmse")],
            &[1.0],
            get(expected, "rtol"),
            "training NRMSE",
        );
    }
}
