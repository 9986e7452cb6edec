//! Features in pairs, where one must not undo another.

use std::ops::ControlFlow;
use std::sync::Arc;

use resdag::core::readout::Solver;
use resdag::prelude::*;
use resdag::{BaselineKind, Monitor, Parameters, Space, Trial, Tuning};

use crate::support::*;

fn noisy_lorenz(rows: usize) -> Series {
    let flow = lorenz(rows);
    let jitter = noise(rows, 3, 0);
    let values = flow
        .values()
        .iter()
        .zip(jitter.values())
        .map(|(value, jitter)| value + 0.1 * jitter);
    Series::new(values.collect(), 3).unwrap()
}

fn trials_of(model: &Model) -> &[Trial] {
    &model.report().selection.as_ref().unwrap().trials
}

fn array(model: &Model, name: &str) -> Vec<f64> {
    let mut arrays = model.export().unwrap().into_iter();
    arrays.find(|array| array.name == name).unwrap().values
}

#[test]
fn the_members_of_a_chosen_ensemble_have_the_weights_that_were_tried() {
    let data = noisy_lorenz(400);
    let networks = Config {
        units: Some(30),
        ..Config::default()
    };
    let model = networks.fit(&data).unwrap();
    let chosen = Vec::from_iter(trials_of(&model).iter().filter(|trial| trial.is_chosen));
    assert!(chosen.len() > 1);
    for (number, trial) in (1..).zip(chosen) {
        let alone = trial.config.fit(&data).unwrap();
        assert_eq!(
            array(&model, &format!("member{number}.reservoir.weight_hh")),
            array(&alone, "weight_hh")
        );
        assert_eq!(
            model.report().members[number - 1].ridge,
            alone.report().ridge
        );
    }
    let seeded = Config {
        seed: Some(0),
        ..networks
    }
    .fit(&data)
    .unwrap();
    assert_eq!(seeded.to_bytes().unwrap(), model.to_bytes().unwrap());
}

#[test]
fn a_field_has_an_interval_also_after_it_is_saved() {
    let data = noise(9_000, 4, 0);
    let fitted = fit(
        "patch = [2]; cell = 'ngrc'; delays = 1; degree = 1; ridge = 1",
        &data,
        &engine(),
    )
    .unwrap();
    let loaded = Model::from_bytes(&fitted.to_bytes().unwrap(), &engine()).unwrap();
    for model in [fitted, loaded] {
        let forecast = model.forecast(&data, 3).unwrap();
        let band = model.interval(&data, &forecast, 0.9).unwrap();
        let edges = band.upper.values().iter().zip(band.lower.values());
        // 90% of standard normal noise lies within 1.645 of its mean.
        assert_close(
            &Vec::from_iter(edges.map(|(upper, lower)| (upper - lower) / 2.0)),
            &[1.645; 12],
            0.25,
            "half widths",
        );
    }
}

#[test]
fn an_update_keeps_to_the_intercept_of_its_node() {
    let graph = "keep_accumulator = true; scaler = 'none'; ridge = 0.1; washout = 10; nodes = [\
                 { name = 'units', kind = 'esn', units = 10, input_scaling = 0.02 }, \
                 { name = 'out', kind = 'readout', inputs = ['units'], no_intercept = true }]";
    let config = Config::from_toml(&graph.replace(';', "\n")).unwrap();
    let (first, second) = lorenz(300).split_at(150);
    let saved = config.fit(&first).unwrap().to_bytes().unwrap();
    let updated = Model::from_bytes(&saved, &engine())
        .unwrap()
        .update(std::slice::from_ref(&second))
        .unwrap();
    let at_once = config.fit_on(&[first, second], &engine()).unwrap();
    assert_eq!(array(&updated, "readout_intercept"), [0.0; 3]);
    assert_close(
        &array(&updated, "readout_weight"),
        &array(&at_once, "readout_weight"),
        1e-8,
        "weights",
    );
}

#[test]
fn options_of_training_leave_the_last_value_in_the_contest() {
    let data = noise(200, 1, 3);
    let error_of_last_value = |options: &str| {
        let config: Config = toml::from_str(options).unwrap();
        let model = config.fit(&data).unwrap();
        trials_of(&model)
            .iter()
            .find(|trial| trial.config.is_last_value())
            .map(|trial| trial.error)
    };
    let usual = error_of_last_value("direct = false");
    assert!(usual.is_some());
    for options in [
        "ridge = 1e-6",
        "learn = 'value'",
        "no_intercept = false",
        "training_noise = 0.1",
        "delays = 3",
    ] {
        assert_eq!(error_of_last_value(options), usual, "{options}");
    }
    assert_eq!(error_of_last_value("units = 20"), None);
}

#[test]
fn baselines_repeat_rows_exactly_and_can_go_on_to_learn() {
    let data = noise(40, 3, 0);
    let forecast = |options: &str| {
        let saved = fit(
            &format!("{options}; scaler = 'none'; drivers = [2]"),
            &data,
            &engine(),
        )
        .unwrap()
        .to_bytes()
        .unwrap();
        let model = Model::from_bytes(&saved, &engine()).unwrap();
        model
            .forecast_with_drivers(&data, &data, 6)
            .unwrap()
            .into_values()
    };
    let repeated = |period: usize| {
        let rows = (0..6).map(|lead| data.rows().nth(40 - period + lead % period).unwrap());
        Vec::from_iter(rows.flat_map(|row| [row[0], row[2]]))
    };
    assert_eq!(forecast("baseline = 'last-value'"), repeated(1));
    for period in [1, 2, 4] {
        assert_eq!(
            forecast(&format!("baseline = 'last-season'; period = {period}")),
            repeated(period)
        );
    }
    assert_refused(
        fit("baseline = 'last-value'; ridge = 1", &data, &engine()),
        &["ridge does not apply", "the last value"],
    );

    let flips = Series::from(Vec::from_iter(
        (0..200).map(|t| if t % 2 == 0 { 1.0 } else { -1.0 }),
    ));
    let last_value = Config {
        baseline: Some(BaselineKind::LastValue),
        ..Config::default()
    };
    let mut learner = last_value
        .fit(&flips)
        .unwrap()
        .learner(&Parameters::default())
        .unwrap();
    let predictions = Vec::from_iter(flips.rows().map(|row| learner.push(row).unwrap()[0]));
    assert_close(
        &[predictions[0], predictions[199]],
        &[1.0, 1.0],
        0.02,
        "from repeating to flipping",
    );
}

#[test]
fn any_option_may_be_set_as_a_parameter() {
    let data = lorenz(100);
    let bytes = |esn: Esn| esn.ridge(1.0).fit(&data).unwrap().to_bytes().unwrap();
    let cycle = Esn::new(20).topology(TopologyKind::CycleJumps);
    assert_eq!(
        bytes(cycle.clone().parameter("link_weight", 0.5)),
        bytes(cycle.clone().link_weight(0.5))
    );
    assert_ne!(
        bytes(cycle.clone().parameter("link_weight", 0.5)),
        bytes(cycle)
    );
    assert_eq!(
        bytes(Esn::new(20).parameter("density", 0.3)),
        bytes(Esn::new(20).density(0.3))
    );
    assert_eq!(
        bytes(Esn::new(20).parameter("activation", "relu")),
        bytes(Esn::new(20).activation(Activation::Relu))
    );
    assert_refused(
        Esn::new(20).parameter("link_weight", 0.5).fit(&data),
        &["link_weight does not apply"],
    );
    assert_refused(
        Esn::new(20).parameter("units", 30).fit(&data),
        &["units is given twice"],
    );
    assert_refused(Esn::new(20).parameter("unitz", 30).fit(&data), &["unitz"]);
}

#[test]
fn an_online_ensemble_is_updated_as_its_members_would_be() {
    let (first, second) = lorenz(400).split_at(200);
    for learning in [Learning::Lms, Learning::Rls] {
        let esn = Esn::new(15).learning(learning);
        let updated = |esn: Esn| {
            esn.fit(&first)
                .unwrap()
                .update(std::slice::from_ref(&second))
                .unwrap()
        };
        let ensemble = updated(esn.clone().ensemble(2));
        for seed in 0..2 {
            let weight = array(
                &ensemble,
                &format!("member{}.readout.readout_weight", seed + 1),
            );
            assert_eq!(
                weight,
                array(&updated(esn.clone().seed(seed)), "readout_weight"),
                "{learning}"
            );
        }
    }
}

#[test]
fn missing_rows_neither_count_as_valid_steps_nor_end_them() {
    let with_gaps = |series: Series, is_missing: fn(usize) -> bool| {
        let values = series.values().iter().enumerate();
        Series::from(Vec::from_iter(
            values.map(|(row, &value)| if is_missing(row) { f64::NAN } else { value }),
        ))
    };
    let valid_steps = |series: &Series| {
        let linear = Ngrc::new().degree(1).ridge(1e-12);
        linear
            .config()
            .evaluate_on(series, &Backtest::new(20), &engine())
            .unwrap()
            .model
            .valid_steps
    };
    assert_eq!(
        valid_steps(&with_gaps(noise(1_000, 1, 0), |row| (750..980).contains(&row))),
        0
    );
    let wave = Series::from(Vec::from_iter(
        (0..1_000).map(|t| (0.3 * f64::from(t)).sin()),
    ));
    assert_eq!(
        valid_steps(&with_gaps(wave, |row| row >= 700 && row % 10 == 5)),
        18
    );
}

#[test]
fn a_tuned_model_keeps_all_the_threads_of_its_engine() {
    for trials in [Some(2), None] {
        let tuning = Tuning {
            trials,
            ..Tuning::default()
        };
        let model =
            Config::default().tune_on(
                &[lorenz(60)],
                &tuning,
                &engine(),
                |_| ControlFlow::Break(()),
            );
        assert_eq!(model.unwrap().engine().threads(), 2);
    }
}

#[test]
fn every_cell_can_be_tuned() {
    let wave = Series::from(Vec::from_iter((0..200).map(|t| (0.3 * f64::from(t)).sin())));
    for &cell in <CellKind as strum::VariantArray>::VARIANTS {
        let config = Config {
            cell: Some(cell),
            ..Config::default()
        };
        let tuning = Tuning {
            trials: Some(4),
            ..Tuning::default()
        };
        let mut later_trials = Vec::new();
        let report = |batch: &[Trial]| {
            later_trials = batch.to_vec();
            ControlFlow::Continue(())
        };
        let model = config
            .tune_on(std::slice::from_ref(&wave), &tuning, &engine(), report)
            .unwrap();
        assert!(
            trials_of(&model)
                .iter()
                .all(|trial| trial.config.cell == Some(cell) || trial.config.is_last_value())
        );
        assert_eq!(later_trials.len(), 4, "{cell}");
    }
}

#[test]
fn a_stopped_contest_says_so() {
    let monitor = Arc::new(Monitor::default());
    monitor.stop();
    assert_refused(
        Config::default().fit_on(&[lorenz(300)], &engine().with_monitor(monitor)),
        &["interrupted"],
    );
}

#[test]
fn a_field_reports_the_solver_that_it_fell_back_on() {
    // Each patch's halo repeats its own point, so the features are collinear, and large beside the
    // penalty.
    let data = mapped(&noise(300, 1, 0), |x| 1e4 * x);
    let data = data.beside(&data).unwrap();
    for readouts in ["shared", "per-patch"] {
        let solver = |ridge: f64| {
            let options = format!(
                "patch = [1]; cell = 'ngrc'; degree = 1; scaler = 'none'; readouts = '{readouts}'; ridge = {ridge:e}"
            );
            fit(&options, &data, &engine()).unwrap().report().solver
        };
        assert_eq!([solver(1e9), solver(1e-9)], [Solver::Cholesky, Solver::Qr]);
    }
}

#[test]
fn the_width_of_a_delay_is_found_at_once_however_the_graph_branches() {
    let mut nodes = vec![
        Node::new("before", "delay", &["mean60"]),
        Node::new("mean0", "mean", &["feedback"]),
    ];
    for number in 1..=60 {
        let earlier = format!("mean{}", number - 1);
        nodes.push(Node::new(
            &format!("mean{number}"),
            "mean",
            &[&earlier, &earlier],
        ));
    }
    nodes.push(Node::readout("out", &["before", "mean60"]));
    assert_eq!(
        Network::new(nodes)
            .ridge(1e-3)
            .fit(&lorenz(50))
            .unwrap()
            .report()
            .features,
        6
    );
}

#[test]
fn the_last_value_does_not_stand_in_for_a_model_that_cannot_be_fitted() {
    let data = lorenz(400);
    for (options, words) in [
        ("delays = 500; degree = 1", "needs at least 501"),
        ("delays = 9; degree = 40", "NG-RC features"),
        ("delays = 30; degree = 4", "would need"),
        ("units = 8; halo = 1", "halo does not apply"),
        ("delays = 3; halo = 1", "halo does not apply"),
    ] {
        let config: Config = toml::from_str(&options.replace(';', "\n")).unwrap();
        assert_refused(config.fit(&data), &[words]);
    }
}

#[test]
fn a_search_varies_the_seed_but_not_the_size_of_an_ensemble() {
    let tuning = Tuning {
        trials: Some(8),
        space: Some(Space::from_toml("seed = [1, 2, 3]").unwrap()),
        ..Tuning::default()
    };
    let model = Esn::new(10)
        .config()
        .tune_on(&[lorenz(200)], &tuning, &engine(), |_| {
            ControlFlow::Continue(())
        })
        .unwrap();
    let mut seeds = Vec::from_iter(trials_of(&model).iter().map(|trial| trial.config.seed));
    seeds.sort();
    assert_eq!(seeds, [Some(1), Some(2), Some(3)]);
    assert_refused(
        Space::from_toml("ensemble = [2, 3]"),
        &["ensemble does not apply"],
    );
}

#[test]
fn an_update_counts_its_rows_although_a_member_learns_nothing() {
    let (first, second) = lorenz(300).split_at(200);
    let members =
        "members = [{ baseline = 'last-value' }, { cell = 'ngrc', keep_accumulator = true }]";
    let model = Config::from_toml(members).unwrap().fit(&first).unwrap();
    let updated = model.update(&[second]).unwrap();
    // Of 100 rows, the first only fills a tap, and the last has no next row to learn.
    assert_eq!(updated.report().rows, model.report().rows + 98);
}
