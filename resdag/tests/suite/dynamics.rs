//! The claims of docs/dynamics.md.

use std::sync::Arc;

use resdag::core::cell::{EsnCell, EsnSpec, NgrcSpec};
use resdag::core::{Runner, Topology, spectral};
use resdag::prelude::*;
use resdag::{Warning, relaxation_time};

use crate::support::*;

fn unscaled(units: usize) -> Esn {
    Esn::new(units).scaler(ScalerKind::None)
}

#[test]
fn without_a_bias_negating_the_input_negates_every_state() {
    let input = noise(60, 3, 0);
    let negated = mapped(&noise(60, 3, 0), |x| -x);
    for (engine, precision) in all_steppers()
        .into_iter()
        .flat_map(|e| [(e.clone(), Precision::F64), (e, Precision::F32)])
    {
        let esn = unscaled(37)
            .drivers([3])
            .leak_rate(0.4)
            .precision(precision)
            .engine(engine);
        let mirrored = |esn: Esn| {
            let reservoir = esn.reservoir(&input).unwrap();
            reservoir.states(&input).unwrap().view() + reservoir.states(&negated).unwrap().view()
        };
        assert_eq!(mirrored(esn.clone().bias_scaling(0.0)).amax(), 0.0);
        assert!(
            mirrored(esn).row_iter().all(|unit| unit.amax() > 1e-3),
            "a bias breaks the symmetry at every unit"
        );
    }
}

#[test]
fn above_radius_one_only_a_driven_reservoir_keeps_the_esp() {
    let late = EspOptions {
        window: Some(100),
        ..EspOptions::default()
    };
    let strong = mapped(&noise(600, 2, 0), |x| 5.0 * x);
    let silent = mapped(&noise(600, 2, 0), |_| 0.0);
    for engine in engines() {
        let index = |radius: f64, input: &Series| {
            let esn = unscaled(100)
                .bias_scaling(0.0)
                .spectral_radius(radius)
                .engine(engine.clone());
            esn.reservoir(input)
                .unwrap()
                .esp(input, &late)
                .unwrap()
                .index
        };
        assert!(index(1.5, &strong) < 1e-12);
        assert!(index(1.5, &silent) > 1.0);
        assert!(index(0.9, &silent) < 1e-12);
    }
}

#[test]
fn a_state_decays_by_e_in_the_relaxation_time() {
    let spec = EsnSpec {
        topology: Topology::Zero,
        bias_scaling: 0.0,
        ..EsnSpec::new(4)
    };
    let (weights, _) = spec.draw(1, 0, 0, 0, &engine()).unwrap();
    let rates = vec![0.0, 0.1, 0.5, 1.0];
    let cell =
        EsnCell::<f64>::new(&weights, Activation::Tanh, &rates.clone().into(), &engine()).unwrap();
    let mut runner = Runner::new(Arc::new(cell), 1);
    runner.set_state(0, &[1.0; 4]).unwrap();
    (0..7).for_each(|_| _ = runner.step(&[0.0]).unwrap());
    let expected: Vec<f64> = rates
        .into_iter()
        .map(|rate| (-7.0 / relaxation_time(rate)).exp())
        .collect();
    assert_close(&runner.state(0), &expected, 1e-15, "decay");
}

#[test]
fn a_bare_cell_is_unscaled_and_a_preset_has_radius_0_9() {
    let (weights, _) = EsnSpec::new(300).draw(1, 0, 0, 0, &engine()).unwrap();
    assert_eq!(weights.recurrent.scale(), 1.0);
    // The circular law, for entries of variance 1/3.
    assert_close(
        &[spectral::radius(&weights.recurrent, &engine()).unwrap()],
        &[10.0],
        0.1,
        "bare",
    );
    let radius = Esn::new(300)
        .reservoir(&lorenz(10))
        .unwrap()
        .spectral_radius()
        .unwrap()
        .unwrap();
    assert_close(&[radius], &[0.9], 1e-10, "preset");
}

#[test]
fn input_and_bias_scalings_bound_their_weights() {
    let spec = EsnSpec {
        input_scaling: 0.1,
        bias_scaling: 3.0,
        ..EsnSpec::new(400)
    };
    let (weights, _) = spec.draw(2, 1, 0, 0, &engine()).unwrap();
    let largest =
        [weights.feedback, weights.driver.unwrap()].map(|matrix| matrix.to_matrix::<f64>().amax());
    assert!(largest.iter().all(|largest| (0.098..0.1).contains(largest)));
    assert!(
        (2.9..3.0).contains(
            &weights
                .bias
                .iter()
                .fold(0.0, |largest, bias| bias.abs().max(largest))
        )
    );
}

#[test]
fn a_state_can_be_read_set_reset_and_drawn() {
    let data = lorenz(200);
    let mut stepper = Esn::new(900)
        .density(0.01)
        .ridge(1.0)
        .fit(&data)
        .unwrap()
        .stepper();
    let first = stepper.step(&[1.0, 2.0, 3.0]).unwrap().to_vec();
    let saved = stepper.state();
    let second = stepper.step(&[1.0, 2.0, 3.0]).unwrap().to_vec();
    assert_ne!(first, second);

    stepper.set_state(&saved).unwrap();
    assert_refused(stepper.step(&[1.0, f64::NAN, 3.0]), &["NaN"]);
    assert_refused(stepper.step(&[1.0]), &["3", "1"]);
    assert_refused(stepper.set_state(&[0.0]), &["900", "1"]);
    assert_eq!(stepper.step(&[1.0, 2.0, 3.0]).unwrap(), second);
    stepper.reset();
    assert_eq!(stepper.step(&[1.0, 2.0, 3.0]).unwrap(), first);

    stepper.randomize(1);
    let state = Series::from(stepper.state());
    assert_close(
        &[state.view().mean(), state.view().variance()],
        &[0.0, 1.0],
        0.15,
        "moments",
    );
}

#[test]
fn ngrc_width_follows_the_formula_and_warns_above_ten_thousand() {
    let binomial = |n: usize, k: usize| (1..=k).fold(1, |count, i| count * (n - k + i) / i);
    for (inputs, delays, degree) in [(1, 1, 1), (3, 2, 1), (3, 2, 2), (2, 3, 4), (1, 1, 5)] {
        for (no_constant, no_linear) in [(false, false), (true, false), (false, true), (true, true)]
        {
            let data = noise(9, inputs, 0);
            let taps = inputs * delays;
            let ngrc = Ngrc::new()
                .delays(delays)
                .degree(degree)
                .no_constant(no_constant)
                .no_linear(no_linear);
            let expected = usize::from(!no_constant)
                + usize::from(!no_linear) * taps
                + binomial(taps + degree - 1, degree);
            assert_eq!(
                ngrc.reservoir(&data)
                    .unwrap()
                    .states(&data)
                    .unwrap()
                    .width(),
                expected
            );
        }
    }
    let warnings = |delays| {
        Ngrc::new()
            .delays(delays)
            .degree(1)
            .cumulative(true)
            .reservoir(&noise(5, 1, 0))
            .unwrap()
            .warnings()
            .to_vec()
    };
    assert_eq!(warnings(9_999), []);
    assert_eq!(
        warnings(10_000),
        [Warning::ManyFeatures { features: 10_001 }]
    );
}

#[test]
fn ngrc_outputs_mix_in_zeros_for_exactly_the_warm_up() {
    assert_eq!(
        NgrcSpec {
            delays: 3,
            stride: 4,
            ..NgrcSpec::default()
        }
        .warm_up(),
        8
    );
    let ngrc = Ngrc::new().delays(3).stride(4).scaler(ScalerKind::None);
    let data = noise(30, 2, 0);
    let features = ngrc.reservoir(&data).unwrap().states(&data).unwrap();
    assert!(
        features
            .rows()
            .enumerate()
            .all(|(row, features)| features.contains(&0.0) == (row < 8))
    );
    assert_eq!(ngrc.fit(&data).unwrap().report().washout, 8);
}

#[test]
fn esp_options_are_checked_and_restarts_do_not_depend_on_their_batch() {
    let data = noise(40, 1, 0);
    let reservoir = Esn::new(20).reservoir(&data).unwrap();
    let esp = |iterations, transient, window| {
        reservoir.esp(
            &data,
            &EspOptions {
                iterations,
                transient,
                window,
                ..Default::default()
            },
        )
    };
    assert_refused(esp(0, 0, None), &["iterations"]);
    assert_refused(esp(1, 40, None), &["transient", "40"]);
    assert_refused(esp(1, 10, Some(31)), &["window", "30"]);
    assert_refused(esp(1, 0, Some(0)), &["window"]);
    let few = esp(17, 0, None).unwrap();
    let many = esp(40, 0, None).unwrap();
    assert_eq!(few.history[0], many.history[0].rows(0, 17));
    assert_close(&[many.index], &[many.history[0].mean()], 1e-15, "index");
}

#[test]
fn threads_change_no_distance_of_the_esp_index() {
    let data = lorenz(2_000);
    let esp = |threads| {
        let reservoir = Esn::new(60)
            .engine(engine().with_threads(threads))
            .reservoir(&data)
            .unwrap();
        reservoir
            .esp(
                &data,
                &EspOptions {
                    iterations: 17,
                    transient: 3,
                    ..Default::default()
                },
            )
            .unwrap()
    };
    assert_eq!(esp(1), esp(2));
}
