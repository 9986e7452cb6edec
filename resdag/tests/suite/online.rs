use resdag::Parameters;
use resdag::core::nalgebra::{DMatrix, DVector};
use resdag::core::readout::{OnlineReadout, Readout};
use resdag::prelude::*;

use crate::reference::{cases, get, table};
use crate::support::*;

fn zero(features: usize, outputs: usize) -> Readout {
    Readout {
        coefficients: DMatrix::zeros(features, outputs),
        intercept: DVector::zeros(outputs),
    }
}

#[test]
fn recursive_least_squares_matches_the_reference() {
    let case = cases("cells")
        .into_iter()
        .find(|case| case["name"] == "rls")
        .unwrap();
    for engine in all_steppers() {
        let mut rls = OnlineReadout::rls(
            &zero(5, 2),
            true,
            get(&case, "forgetting"),
            get(&case, "delta"),
            None,
            &engine,
        )
        .unwrap();
        for (x, y) in table(&case, "x").rows().zip(table(&case, "y").rows()) {
            rls.see(x);
            rls.learn(y);
        }
        assert_close(
            rls.readout().coefficients.transpose().as_slice(),
            table(&case, "coefficients").values(),
            1e-11,
            &engine,
        );
        assert_close(
            rls.readout().intercept.as_slice(),
            &get::<Vec<f64>>(&case, "intercept"),
            1e-11,
            &engine,
        );
    }
}

#[test]
fn without_forgetting_it_is_ridge_and_lms_takes_its_one_step() {
    let data = lorenz(600);
    let esn = Esn::new(37).no_intercept(true).learn(Learn::Increment);
    let online = esn.clone().learning(Learning::Rls).fit(&data).unwrap();
    let ridge = esn.ridge(0.01).fit(&data).unwrap();
    assert_eq!(online.report().rows, ridge.report().rows);
    assert_close(
        online.predict(&data).unwrap().values(),
        ridge.predict(&data).unwrap().values(),
        1e-8,
        "ridge",
    );

    let mut lms = OnlineReadout::lms(&zero(2, 1), true, 0.5);
    lms.see(&[1.0, -2.0]);
    lms.learn(&[4.0]);
    assert_eq!(
        (
            lms.readout().coefficients.as_slice(),
            lms.readout().intercept[0]
        ),
        (&[2.0, -4.0][..], 2.0)
    );
    let model = Esn::new(50)
        .learning(Learning::Lms)
        .fit(&lorenz(5_000))
        .unwrap();
    assert!(
        nrmse(
            &model.predict(&data).unwrap().slice(100..599),
            &data.slice(101..)
        )
        .unwrap()
            < 0.2
    );
}

#[test]
fn forgetting_stays_finite_and_right_over_a_million_rows_that_say_little() {
    let mut rls = OnlineReadout::rls(&zero(20, 1), true, 0.999, 0.01, None, &engine()).unwrap();
    let mut output = [0.0];
    for step in 0..1_000_000 {
        // Twenty features that span two directions, and one change of the rule.
        let x = (0.1 * f64::from(step)).sin();
        let slope = if step < 900_000 { 3.0 } else { -1.0 };
        rls.see(&std::array::from_fn::<_, 20, _>(|index| {
            (index % 3) as f64 * x + 0.5
        }));
        rls.predict(&mut output);
        assert!(
            step % 900_000 < 20_000 || (output[0] - slope * x).abs() < 1e-6,
            "{step}: {output:?}"
        );
        rls.learn(&[slope * x]);
    }
}

#[test]
fn force_training_makes_a_pattern_generator() {
    let wave =
        Series::from(Vec::from_iter((0..3_300).map(|t| {
            (0.15 * f64::from(t)).sin() + 0.5 * (0.3 * f64::from(t)).cos()
        })));
    let (train, test) = wave.split_at(3_000);
    let esn = Esn::new(200)
        .leak_rate(0.3)
        .readout_input(ReadoutInput::State);
    let forced = esn.clone().learning(Learning::Force).fit(&train).unwrap();
    assert!(nrmse(&forced.forecast(&train, 300).unwrap(), &test).unwrap() < 0.05);
    assert_ne!(
        forced.predict(&test).unwrap(),
        esn.learning(Learning::Rls)
            .fit(&train)
            .unwrap()
            .predict(&test)
            .unwrap()
    );
}

fn reloaded(model: Model) -> Model {
    Model::from_bytes(&model.to_bytes().unwrap(), &engine()).unwrap()
}

#[test]
fn more_data_gives_the_fit_to_all_of_it() {
    let data = mapped(&lorenz(900), |value| value / 20.0);
    let esn = Esn::new(40).scaler(ScalerKind::None).washout(50);
    for esn in [
        esn.clone().ridge(1e-6).keep_accumulator(true),
        esn.clone().ridge(1e-6).keep_accumulator(true).ensemble(2),
        esn.learning(Learning::Rls),
    ] {
        let first = reloaded(esn.fit(&data.slice(..400)).unwrap());
        let all = esn.fit(&data).unwrap();
        let expected = all.predict(&data).unwrap();
        let updated = first.update(&[data.slice(349..)]).unwrap();
        assert_eq!(updated.report().rows, all.report().rows);
        assert_close(
            updated.predict(&data).unwrap().values(),
            expected.values(),
            1e-7,
            esn.config(),
        );

        let mut learner = first.learner(&Parameters::default()).unwrap();
        data.slice(349..)
            .rows()
            .for_each(|row| _ = learner.push(row).unwrap());
        assert_close(
            reloaded(learner.model().unwrap())
                .predict(&data)
                .unwrap()
                .values(),
            expected.values(),
            1e-6,
            esn.config(),
        );
    }
    assert_refused(
        Esn::new(5).fit(&data).unwrap().update(&[data]),
        &["keep_accumulator"],
    );
}

#[test]
fn a_streamer_gives_the_predictions_over_gaps_and_leads() {
    let whole = lorenz(300);
    let data = Series::new(
        Vec::from_iter(
            whole
                .values()
                .iter()
                .enumerate()
                .map(|(at, &x)| if at % 97 == 50 { f64::NAN } else { x }),
        ),
        3,
    )
    .unwrap();
    for lead in [0, 1] {
        let model = Esn::new(30)
            .drivers([3])
            .driver_lead(lead)
            .ridge(1e-4)
            .fit(&whole)
            .unwrap();
        let mut streamer = model.streamer();
        assert_refused(streamer.push(&[1.0, f64::INFINITY, 0.0]), &["infinity"]);
        let streamed = Vec::from_iter(
            data.rows()
                .flat_map(|row| streamer.push(row).unwrap().to_vec()),
        );
        assert_close(
            &streamed[2 * lead..],
            &model.predict(&data).unwrap().values()[..600 - 2 * lead],
            1e-8,
            lead,
        );
    }
}
