//! Closed-loop states, Jacobians, and streams that go on from bytes.

use resdag::datasets::Henon;
use resdag::prelude::*;
use resdag::{Parameters, Reservoir, Streamer};

use crate::support::*;

#[test]
fn a_trajectory_is_the_forecast_with_a_steppers_states() {
    let data = lorenz(300);
    let model = fit(
        "units = 20; leak_rate = 0.5; ridge = 1e-4",
        &data,
        &engine(),
    )
    .unwrap();
    let run = model.trajectory(&data, None, 8, None).unwrap();
    assert_eq!(run.forecast, model.forecast(&data, 8).unwrap());
    let mut stepper = model.stepper();
    data.rows().for_each(|row| _ = stepper.step(row).unwrap());
    for (row, state) in run.forecast.rows().zip(run.states.rows()) {
        assert_close(&stepper.state(), state, 1e-9, "state");
        stepper.step(row).unwrap();
    }
    assert_refused(
        model.trajectory(&data, None, 8, Some(&[0.0; 3])),
        &["state", "20"],
    );

    let reservoir = model.reservoir();
    let whole = reservoir.states(&data).unwrap();
    let rest = reservoir.states_from(&data.slice(5..), whole.slice(4..5).values());
    assert_close(
        rest.unwrap().values(),
        whole.slice(5..).values(),
        1e-12,
        "from a state",
    );
}

#[test]
fn the_jacobian_of_a_learnt_map_is_the_maps() {
    let data = Henon::default().generate(300).unwrap();
    let model = fit("cell = 'ngrc'; delays = 1; ridge = 0", &data, &engine()).unwrap();
    let jacobian = model.jacobian(&data, None).unwrap();
    let x = data.slice(299..).values()[0];
    assert_close(
        jacobian.as_slice(),
        &[-2.8 * x, 0.3, 1.0, 0.0],
        1e-9,
        "by columns",
    );
}

#[test]
fn an_esns_jacobians_match_differences() {
    let data = lorenz(200);
    let model = fit(
        "units = 40; activation = 'sin'; leak_rate = 0.7; ridge = 1e-2",
        &data,
        &engine(),
    )
    .unwrap();
    let point = noise(1, 43, 3).into_values();
    let next = |point: &[f64]| {
        let mut stepper = model.stepper();
        stepper.set_state(&point[3..]).unwrap();
        [stepper.step(&point[..3]).unwrap().to_vec(), stepper.state()].concat()
    };
    let row = Series::new(point[..3].to_vec(), 3).unwrap();
    let jacobian = model.jacobian(&row, Some(&point[3..])).unwrap();
    for (index, column) in jacobian.column_iter().enumerate() {
        let [ahead, behind] = [1e-5, -1e-5].map(|distance| {
            let mut moved = point.clone();
            moved[index] += distance;
            next(&moved)
        });
        let slopes = Vec::from_iter(ahead.iter().zip(behind).map(|(a, b)| (a - b) / 2e-5));
        assert_close(column.as_slice(), &slopes, 1e-6, index);
    }
    let driven = model.reservoir().jacobian(&row, Some(&point[3..])).unwrap();
    assert_eq!(driven, jacobian.view((3, 3), (40, 40)));
}

#[test]
fn a_stream_goes_on_from_its_bytes_bit_for_bit() {
    let data = lorenz(260);
    let mut rows = Vec::from_iter(data.rows().skip(200).map(<[f64]>::to_vec));
    rows.iter_mut().step_by(7).for_each(|row| row[0] = f64::NAN);
    let forgetful = Parameters::default().with("forgetting", 0.98);
    for (toml, learning) in [
        ("units = 12; washout = 5", None),
        (
            "units = 12; washout = 5; keep_accumulator = true",
            Some(forgetful.clone()),
        ),
        (
            "cell = 'ngrc'; drivers = ['z']; driver_lead = 1; learn = 'increment'",
            Some(forgetful),
        ),
        (
            "units = 12; washout = 5; targets = ['z']; learning = 'lms'",
            Some(Parameters::default()),
        ),
    ] {
        let model = fit(toml, &data.slice(..200), &engine()).unwrap();
        let start = || {
            learning
                .as_ref()
                .map_or(model.streamer(), |own| model.learner(own).unwrap())
        };
        let mut unbroken = start();
        let mut restarted = start();
        for row in &rows {
            restarted = Streamer::from_bytes(&restarted.to_bytes().unwrap(), &engine()).unwrap();
            let outputs =
                [&mut unbroken, &mut restarted].map(|own| format!("{:?}", own.push(row).unwrap()));
            assert_eq!(outputs[0], outputs[1], "{toml}");
        }
        assert_eq!(unbroken.to_bytes().unwrap(), restarted.to_bytes().unwrap());
    }
}

#[test]
fn a_reservoir_is_the_same_from_its_bytes_and_is_no_model() {
    let data = lorenz(50);
    let reservoir = Network::new([Node::cell("a", &[], Esn::new(7))])
        .reservoir(&data)
        .unwrap();
    let bytes = reservoir.to_bytes().unwrap();
    let copy = Reservoir::from_bytes(&bytes, &engine()).unwrap();
    assert_eq!(
        copy.states(&data).unwrap(),
        reservoir.states(&data).unwrap()
    );
    assert_refused(Model::from_bytes(&bytes, &engine()), &["another kind"]);
}

#[test]
fn the_whole_memory_capacity_is_not_capped_at_100_delays() {
    let ring = Esn::new(150)
        .topology(TopologyKind::Ring)
        .spectral_radius(0.99)
        .activation(Activation::Identity);
    let capacity = ring
        .reservoir(&noise(10, 1, 0))
        .unwrap()
        .memory_capacity(None)
        .unwrap();
    assert!((140.0..151.0).contains(&capacity), "{capacity}");
}
