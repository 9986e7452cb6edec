use resdag::Error;
use resdag::prelude::*;

use crate::support::*;

const LINEAR: &str = "cell = 'ngrc'; degree = 1; ridge = 1e-14";

/// Columns y and u, where y′ = 0.5·y + u. With `lead`, u is that of the next row.
fn driven(lead: usize) -> Series {
    let u = noise(201, 1, 0).into_values();
    let mut y = 0.0;
    let row = |t: usize| {
        let row = [y, u[t]];
        y = 0.5 * y + u[t + lead];
        row
    };
    Series::from_rows(&(0..200).map(row).collect::<Vec<_>>())
        .unwrap()
        .with_names(["y", "u"])
        .unwrap()
}

#[test]
fn a_ramp_is_continued_from_the_row_after_the_last() {
    let ramp = Series::from((0..100).map(f64::from).collect::<Vec<_>>());
    for engine in engines() {
        for options in ["", "learn = 'increment'", "delays = 1", "scaler = 'none'"] {
            let model = fit(&format!("{LINEAR}; {options}"), &ramp, &engine).unwrap();
            for horizon in [0, 1, 3] {
                assert_close(
                    model.forecast(&ramp, horizon).unwrap().values(),
                    &[100.0, 101.0, 102.0][..horizon],
                    1e-9,
                    options,
                );
            }
        }
        assert_refused(
            fit(LINEAR, &ramp, &engine)
                .unwrap()
                .forecast(&ramp.slice(..1), 1),
            &["1 row", "at least 2"],
        );
    }
}

#[test]
fn drivers_act_one_row_later() {
    for engine in engines() {
        let model = fit(
            &format!("{LINEAR}; delays = 1; drivers = ['u']"),
            &driven(0),
            &engine,
        )
        .unwrap();
        let history = Series::from_rows(&[[0.0, 1.0]]).unwrap();
        let forecast =
            |future: &[f64]| model.forecast_with_drivers(&history, &future.to_vec().into(), 3);
        assert_close(
            forecast(&[0.0, 0.0]).unwrap().values(),
            &[1.0, 0.5, 0.25],
            1e-9,
            "H − 1 rows",
        );
        assert_close(
            forecast(&[0.0, 2.0, f64::NAN]).unwrap().values(),
            &[1.0, 0.5, 2.25],
            1e-9,
            "H rows",
        );
        assert_refused(forecast(&[0.0]), &["1 row", "at least 2"]);
        assert_refused(model.forecast(&history, 3), &["future", "2 rows of u"]);
        assert_close(
            model.forecast(&history, 1).unwrap().values(),
            &[1.0],
            1e-9,
            "no rows",
        );
    }
}

#[test]
fn with_a_lead_drivers_act_in_their_own_row() {
    let data = driven(1);
    for (engine, ridge) in engines()
        .into_iter()
        .flat_map(|e| [(e.clone(), Ridge::Fixed(1e-14)), (e, Ridge::Auto)])
    {
        let ngrc = Ngrc::new()
            .degree(1)
            .delays(1)
            .drivers(["u"])
            .driver_lead(1)
            .ridge(ridge);
        let model = ngrc.engine(engine).fit(&data).unwrap();
        let history = Series::from_rows(&[[0.0, 7.0]]).unwrap();
        let forecast =
            |future: &[f64]| model.forecast_with_drivers(&history, &future.to_vec().into(), 3);
        assert_close(
            forecast(&[1.0, 0.0, 0.0]).unwrap().values(),
            &[1.0, 0.5, 0.25],
            1e-9,
            ridge,
        );
        assert_refused(forecast(&[1.0, 0.0]), &["2 rows", "at least 3"]);
        let predictions = model.predict(&data).unwrap().into_values();
        assert_close(
            &predictions[..199],
            &data.column(0).skip(1).collect::<Vec<_>>(),
            1e-9,
            ridge,
        );
        assert!(predictions[199].is_nan());
    }
}

#[test]
fn a_divergence_names_its_step_and_keeps_the_rows_before() {
    let doubling = Series::from((0..20).map(|power| 2f64.powi(power)).collect::<Vec<_>>());
    for engine in engines() {
        let model = fit(&format!("{LINEAR}; delays = 1"), &doubling, &engine).unwrap();
        let Err(Error::Diverged { step, rows }) = model.forecast(&doubling, 2_000) else {
            panic!("no divergence")
        };
        // The first row is 2²⁰, and 2¹⁰²⁴ is past the largest float by a rounding.
        assert!(
            (1_005..=1_006).contains(&step) && rows.len() == step - 1,
            "step {step}"
        );
        assert_close(
            &rows.values()[..2],
            &[2f64.powi(20), 2f64.powi(21)],
            1e-9,
            "rows",
        );
        let in_a_batch = model.forecast_many(&[doubling.slice(..2), doubling.clone()], 1_010);
        assert_refused(
            in_a_batch,
            &["forecast of series 2", &format!("step {step}")],
        );
    }
}

#[test]
fn a_batch_of_histories_is_forecast_as_each_is_alone() {
    let data = lorenz(900);
    let mut histories = Vec::from_iter(
        (0..40).map(|index| data.slice(7 * index..7 * index + 7 + index * index / 5)),
    );
    histories.push(mapped(&data.slice(..80), |value| 3.0 * value));
    histories.push(mapped(&data.slice(..200), |value| {
        if value > 40.0 { f64::NAN } else { value }
    }));
    for options in [
        "cell = 'esn'; units = 30; pad_history = true; bounded = true",
        "cell = 'ngrc'; delays = 3; stride = 3; bounded = true",
        "cell = 'esn'; units = 20; ensemble = 4; combine = 'median'",
    ] {
        let model = fit(&format!("{options}; ridge = 1e-2"), &data, &engine()).unwrap();
        for (history, forecast) in histories
            .iter()
            .zip(model.forecast_many(&histories, 6).unwrap())
        {
            assert_close(
                forecast.values(),
                model.forecast(history, 6).unwrap().values(),
                1e-8,
                options,
            );
        }
        let origins = [300, 301, 305, 600, 900];
        for (origin, forecast) in origins
            .into_iter()
            .zip(model.forecasts_from(&data, &origins, 1).unwrap())
        {
            let stepped = model
                .predict(&data.slice(..origin))
                .unwrap()
                .slice(origin - 1..);
            assert_close(forecast.values(), stepped.values(), 1e-8, (options, origin));
        }
        assert_refused(
            model.forecast_many(&[data.clone(), noise(50, 2, 0)], 6),
            &["series 2 has 2 columns"],
        );
    }
}

#[test]
fn columns_are_found_by_name_or_by_position() {
    let data = lorenz(300);
    let reordered = |order: &[usize]| {
        Series::from_rows(
            &data
                .rows()
                .map(|row| order.iter().map(|&at| row[at]).collect::<Vec<_>>())
                .collect::<Vec<_>>(),
        )
        .unwrap()
    };
    let model = Esn::new(20).columns(["z", "x"]).fit(&data).unwrap();
    let expected = model.forecast(&data, 5).unwrap();
    assert_eq!(expected.names(), ["z", "x"]);
    for same in [
        reordered(&[1, 2, 0]).with_names(["y", "z", "x"]).unwrap(),
        reordered(&[0, 1, 2]),
        reordered(&[0, 2]),
    ] {
        assert_eq!(model.forecast(&same, 5).unwrap(), expected);
    }
    assert_refused(
        model.forecast(&reordered(&[0, 2]).with_names(["x", "w"]).unwrap(), 5),
        &["\"z\"", "x, w"],
    );

    let four_inputs = Esn::new(20).fit(&noise(50, 4, 0)).unwrap();
    assert_refused(four_inputs.forecast(&data, 5), &["3 columns", "takes 4"]);
    assert_refused(
        four_inputs.predict(&noise(9, 5, 0)),
        &["5 columns", "takes 4"],
    );
}

#[test]
fn the_default_model_forecasts_lorenz_in_both_precisions() {
    let (train, test) = lorenz(3_500).split_at(3_000);
    for (engine, precision) in engines()
        .into_iter()
        .flat_map(|e| [(e.clone(), Precision::F64), (e, Precision::F32)])
    {
        let model = Esn::new(300)
            .precision(precision)
            .engine(engine)
            .fit(&train)
            .unwrap();
        let time = valid_time(
            &model.forecast(&train, 500).unwrap(),
            &test,
            0.3,
            Lorenz::default().dt,
        )
        .unwrap();
        assert!(
            time * Lorenz::LYAPUNOV_EXPONENT > 2.0,
            "{time} in {precision}"
        );
    }
}

#[test]
fn metrics_match_hand_calculations() {
    // The columns' deviations are 2 and, being constant, 1.
    let truth = Series::from_rows(&[[2.0, 5.0], [-2.0, 5.0]]).unwrap();
    let forecast = Series::from_rows(&[[2.0, 5.2], [0.0, 6.0]]).unwrap();
    assert_close(
        &[nrmse(&forecast, &truth).unwrap()],
        &[(2.04f64 / 4.0).sqrt()],
        1e-12,
        "NRMSE",
    );
    assert_eq!(
        [0.1, 0.3, 1.1].map(|threshold| valid_steps(&forecast, &truth, threshold).unwrap()),
        [0, 1, 2]
    );
    assert_eq!(
        valid_steps(&mapped(&truth, |_| f64::NAN), &truth, 0.3).unwrap(),
        0
    );
    assert_refused(nrmse(&forecast.slice(..1), &truth), &["2", "1"]);
}
