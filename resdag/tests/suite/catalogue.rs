//! Cells, topologies, input weights and transforms.

use resdag::core::cell::{CellSpec, CommonOptions, CommonSpec, EsnSpec, InputWidths};
use resdag::core::nalgebra::DMatrix;
use resdag::core::{Arrays, Runner, Topology, spectral};
use resdag::prelude::*;
use resdag::{Parameters, Weights};
use strum::VariantArray;

use crate::reference::{cases, get, table, with_driver};
use crate::support::*;

#[test]
fn cells_match_the_reference_alone_and_in_a_batch() {
    let renamed = [
        ("dt", "time_step"),
        ("v_threshold", "threshold"),
        ("output", "emits"),
    ];
    for case in cases("cells")
        .into_iter()
        .filter(|case| case["name"] != "rls")
    {
        let kind: CellKind = get::<String>(&case, "name")
            .trim_end_matches("_delay")
            .parse()
            .unwrap();
        let mut arrays = Arrays::default();
        let mut parameters = Parameters::default().with("order", 5).with("channels", 3);
        for (key, value) in case.as_object().unwrap() {
            if key.starts_with("weight") || key == "skip_matrix" {
                let matrix =
                    Weights::from_matrix(table(&case, key).view().transpose().as_view()).unwrap();
                arrays = arrays.with(&key.replace("_rec", "_hh"), matrix);
            } else if key.starts_with("bias") {
                arrays = arrays.with(key, get::<Vec<f64>>(&case, key));
            } else if !value.is_array() {
                let name = renamed
                    .iter()
                    .find(|pair| pair.0 == key)
                    .map_or(&**key, |pair| pair.1);
                parameters.0.insert(name.into(), get(&case, key));
            }
        }
        let common = match kind.options().common {
            CommonOptions::Units(units) => CommonSpec::Units(EsnSpec {
                activation: units.activation.unwrap_or_default(),
                ..EsnSpec::new(5)
            }),
            _ => CommonSpec::None,
        };
        let spec = CellSpec {
            kind,
            common,
            parameters,
        };
        let inputs = with_driver(&case, "feedback");
        let widths = InputWidths {
            feedback: 2,
            driver: 1,
        };
        for engine in all_steppers() {
            for (lanes, is_single, tolerance) in
                [(1, false, 1e-11), (11, false, 1e-11), (3, true, 1e-4)]
            {
                let mut runner = Runner::new(
                    spec.build(&arrays, widths, is_single, &engine).unwrap(),
                    lanes,
                );
                for (row, expected) in inputs.rows().zip(table(&case, "outputs").rows()) {
                    let output = runner
                        .step(&Vec::from_iter(
                            row.iter().flat_map(|&value| vec![value; lanes]),
                        ))
                        .unwrap();
                    assert_close(
                        &Vec::from_iter(output[lanes - 1..].iter().step_by(lanes).copied()),
                        expected,
                        tolerance,
                        kind,
                    );
                }
                assert_close(
                    &runner.state(lanes - 1),
                    &get::<Vec<f64>>(&case, "final_state"),
                    tolerance,
                    kind,
                );
            }
        }
    }
}

fn states(toml: &str, series: &Series) -> resdag::Result<Series> {
    Config::from_toml(&toml.replace(';', "\n"))?
        .reservoir_on(std::slice::from_ref(series), &engine())?
        .states(series)
}

#[test]
fn transforms_match_the_reference() {
    let node = |kind: &str| {
        format!("scaler = 'none'; [[nodes]]; name = 'it'; inputs = ['feedback']; kind = {kind}")
    };
    for case in cases("transforms") {
        let kind = match get::<String>(&case, "name").as_str() {
            "pad" => "'pad'; padding = 0.5".into(),
            "signed_power" => "'power'; exponent = 0.5; keep_sign = true".into(),
            "selective_exponentiation" => "'nlat1'".into(),
            "concatenate" => continue,
            name => format!("'{}'", name.replace('_', "-")),
        };
        // Long enough to be run in lanes.
        for repeats in [1, 300] {
            let input = Series::new(table(&case, "input").values().repeat(repeats), 7).unwrap();
            assert_close(
                states(&node(&kind), &input).unwrap().values(),
                &table(&case, "output").values().repeat(repeats),
                1e-12,
                &kind,
            );
        }
    }
    let row = Series::from_rows(&[[1.0, 2.0, 3.0]]).unwrap();
    assert_eq!(
        states(&node("'select'; columns = [3, 1]"), &row)
            .unwrap()
            .values(),
        [3.0, 1.0]
    );
    assert_eq!(
        states(
            &node("'concatenate'").replace("['feedback']", "['x2', 'feedback']"),
            &row
        )
        .unwrap()
        .values(),
        [2.0, 1.0, 2.0, 3.0]
    );
}

#[test]
fn every_cell_fits_saves_and_heeds_each_of_its_parameters() {
    let data = lorenz(400);
    let engine = engine();
    for &kind in CellKind::VARIANTS {
        let options = kind.options();
        if options.parameters.is_empty() {
            continue;
        }
        let has_units = matches!(options.common, CommonOptions::Units(_));
        let size = if has_units {
            "units = 70; input_scaling = 2"
        } else {
            ""
        };
        let base = format!("cell = '{kind}'; {size}");
        let model = fit(
            &format!("{base}; drivers = ['z']; layers = 2; ridge = 1e-4"),
            &data,
            &engine,
        )
        .unwrap();
        let loaded = Model::from_bytes(&model.to_bytes().unwrap(), &engine).unwrap();
        assert_eq!(
            loaded.predict(&data).unwrap(),
            model.predict(&data).unwrap()
        );
        assert_eq!(
            model
                .config()
                .fit_on(std::slice::from_ref(&data), &engine)
                .unwrap()
                .to_bytes()
                .unwrap(),
            model.to_bytes().unwrap()
        );

        let mut stepper = model.stepper();
        let stepped = Vec::from_iter(
            data.rows()
                .flat_map(|row| stepper.step(row).unwrap().to_vec()),
        );
        assert_close(&stepped, model.predict(&data).unwrap().values(), 1e-8, kind);
        for parameter in options.parameters {
            let changed = match parameter.allowed {
                resdag::core::Allowed::Words(words) => format!("'{}'", words[1]),
                resdag::core::Allowed::Count(..) => "2".into(),
                _ => "0.37".into(),
            };
            assert_ne!(
                states(&format!("{base}; {} = {changed}", parameter.name), &data).unwrap(),
                states(&base, &data).unwrap(),
                "{kind}, {}",
                parameter.name
            );
            assert_refused(
                states(&format!("{base}; {} = nan", parameter.name), &data),
                &[parameter.name],
            );
        }
        assert_refused(
            states(&format!("{base}; leak_rate = 0.5"), &data),
            &["leak_rate does not apply"],
        );
    }
    assert_refused(
        states("beta = 0.5", &data),
        &["beta does not apply", "es2n"],
    );
}

fn draw(kind: TopologyKind, parameters: Parameters, units: usize, radius: Option<f64>) -> Weights {
    let spec = EsnSpec {
        topology: kind.with(&parameters).unwrap(),
        spectral_radius: radius,
        ..EsnSpec::new(units)
    };
    Weights::clone(&spec.draw(1, 0, 3, 0, &engine()).unwrap().0.recurrent)
}

fn matrix(kind: TopologyKind, parameters: Parameters, units: usize) -> DMatrix<f64> {
    draw(kind, parameters, units, None).to_matrix()
}

fn none() -> Parameters {
    Parameters::default()
}

fn degrees(matrix: &DMatrix<f64>) -> Vec<usize> {
    matrix
        .row_iter()
        .map(|row| row.iter().filter(|&&entry| entry != 0.0).count())
        .collect()
}

#[test]
fn every_topology_is_brought_to_its_radius() {
    for &kind in TopologyKind::VARIANTS
        .iter()
        .filter(|kind| ![TopologyKind::Zero, TopologyKind::DelayLine].contains(kind))
    {
        for units in [23, 150] {
            let radius =
                spectral::radius(&draw(kind, none(), units, Some(0.9)), &engine()).unwrap();
            assert_close(&[radius], &[0.9], 1e-8, (kind, units));
        }
    }
    let lopsided = draw(
        TopologyKind::DelayLineFeedback,
        none().with("back_weight", 0.025),
        5,
        Some(0.9),
    );
    assert_close(
        &[spectral::radius(&lopsided, &engine()).unwrap()],
        &[0.9],
        1e-8,
        "lopsided",
    );
}

#[test]
fn chains_carry_signal_as_stated() {
    let rows =
        |kind, parameters, units| Vec::from(matrix(kind, parameters, units).transpose().data);
    assert_eq!(
        rows(TopologyKind::Ring, none(), 3),
        [0.0, 0.0, 1.0, 1.0, 0.0, 0.0, 0.0, 1.0, 0.0]
    );
    assert_eq!(
        rows(TopologyKind::DelayLine, none(), 3),
        [0.0, 0.0, 0.0, 0.1, 0.0, 0.0, 0.0, 0.1, 0.0]
    );
    assert_eq!(
        rows(
            TopologyKind::DelayLineFeedback,
            none().with("back_weight", 0.5),
            2
        ),
        [0.0, 0.5, 0.1, 0.0]
    );
    assert_eq!(rows(TopologyKind::Zero, none(), 2), [0.0; 4]);
    let jumps = |units| {
        matrix(
            TopologyKind::CycleJumps,
            none().with("jump_weight", 0.5),
            units,
        )
    };
    assert_eq!(
        (degrees(&jumps(9)), degrees(&jumps(8))),
        (
            vec![3, 1, 1, 3, 1, 1, 3, 1, 1],
            vec![2, 1, 1, 3, 1, 1, 2, 1]
        )
    );
    assert_eq!(
        [jumps(9)[(0, 6)], jumps(9)[(6, 0)], jumps(9)[(0, 8)]],
        [0.5, 0.5, 0.1]
    );
}

#[test]
fn random_topologies_have_their_structure() {
    for (units, density) in [
        (300, 0.001),
        (300, 0.1),
        (200, 0.9),
        (50, 1.0),
        (100_000, 1e-5),
        (10, 1e-300),
    ] {
        let weights = draw(
            TopologyKind::ErdosRenyi,
            none().with("density", density),
            units,
            None,
        );
        let expected = density * (units as f64).powi(2);
        let deviation = (expected * (1.0 - density)).sqrt();
        assert!(
            (weights.non_zeros() as f64 - expected).abs() <= 4.0 * deviation,
            "{units} at {density}"
        );
        let in_first_half = (0..units)
            .flat_map(|row| weights.row(row))
            .filter(|entry| entry.0 < units / 2)
            .count();
        assert!((in_first_half as f64 - expected / 2.0).abs() <= 4.0 * deviation);
    }
    let diagonals = matrix(TopologyKind::Diagonals, none(), 100);
    assert!(
        degrees(&diagonals) == [10; 100]
            && (0..10_000).all(|at| (diagonals[(at / 100, at % 100)] == 0.0)
                == (diagonals[(0, (at + 100 - at / 100) % 100)] == 0.0))
    );
    assert_eq!(
        degrees(&matrix(
            TopologyKind::FixedInDegree,
            none().with("links", 7),
            40
        )),
        [7; 40]
    );
    assert_eq!(
        degrees(&matrix(
            TopologyKind::BlockDiagonal,
            none().with("block_size", 3),
            5
        )),
        [3, 3, 3, 2, 2]
    );

    let small_world = matrix(
        TopologyKind::WattsStrogatz,
        none().with("rewiring", 0.25),
        400,
    );
    let far = (0..160_000)
        .filter(|&at: &usize| {
            small_world[at] != 0.0 && (4..=396).contains(&(at / 400).abs_diff(at % 400))
        })
        .count();
    assert!(
        small_world == small_world.transpose()
            && degrees(&small_world).iter().sum::<usize>() == 2_400
            && (480..720).contains(&far)
    );
    let scale_free = matrix(TopologyKind::BarabasiAlbert, none().with("links", 2), 600);
    let links = degrees(&scale_free);
    assert!(
        scale_free == scale_free.transpose() && links.iter().sum::<usize>() == 2 * (2 * 600 - 3)
    );
    // Half of the units have the least degree, 2 / (m + 2), and the hubs are far above the mean
    // of 4.
    assert!(
        (260..340).contains(&links.iter().filter(|&&count| count == 2).count())
            && links.iter().max() > Some(&25)
    );

    let antisymmetric = matrix(TopologyKind::Antisymmetric, none(), 100);
    assert!(
        antisymmetric == -antisymmetric.transpose()
            && (antisymmetric.norm_squared() / 9_900.0 - 2.0).abs() < 0.15
    );
    assert_refused(
        Esn::new(5)
            .topology(TopologyKind::FixedInDegree)
            .reservoir(&lorenz(9)),
        &["links is 10"],
    );
}

#[test]
fn orthogonal_matrices_follow_haar_and_are_the_same_on_every_engine() {
    let spec = EsnSpec {
        topology: Topology::Orthogonal,
        ..EsnSpec::new(37)
    };
    let draw = |seed, engine: &resdag::Engine| {
        spec.draw(1, 0, seed, 0, engine)
            .unwrap()
            .0
            .recurrent
            .to_matrix::<f64>()
    };
    let engine = engine();
    assert!(
        (draw(0, &engine).tr_mul(&draw(0, &engine)) - DMatrix::identity(37, 37)).amax() < 1e-14
    );
    assert!(
        all_steppers()
            .iter()
            .all(|other| draw(0, other) == draw(0, &engine))
    );
    // Its trace is about standard normal.
    let traces = Vec::from_iter((0..400).map(|seed| draw(seed, &engine).trace()));
    assert!(
        traces.iter().sum::<f64>().abs() < 70.0
            && (traces.iter().map(|trace| trace * trace).sum::<f64>() / 400.0 - 1.0).abs() < 0.25
    );
}

#[test]
fn input_weights_have_their_structure() {
    let draw = |input_weights, units, seed| {
        let spec = EsnSpec {
            topology: Topology::Zero,
            input_weights,
            input_scaling: 2.0,
            ..EsnSpec::new(units)
        };
        let weights = spec.draw(2, 1, seed, 0, &engine()).unwrap().0;
        let mut both = weights.feedback.to_matrix::<f64>().insert_column(2, 0.0);
        both.set_column(2, &weights.driver.unwrap().to_matrix().column(0));
        both
    };
    assert!((draw(InputWeights::Normal, 2_000, 0).norm_squared() / 6_000.0 - 4.0).abs() < 0.25);
    let signs = draw(InputWeights::Sign, 2_000, 0);
    assert!(signs.iter().all(|sign| sign.abs() == 2.0) && signs.mean().abs() < 0.1);
    assert_eq!(
        degrees(&draw(InputWeights::Sparse, 200, 0).transpose()),
        [20; 3]
    );
    assert_eq!(
        draw(InputWeights::Block, 7, 0)
            .map(|entry| u8::from(entry != 0.0))
            .as_slice(),
        [
            1, 1, 0, 0, 0, 0, 0, 0, 0, 1, 1, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1
        ]
    );
    assert_eq!(
        degrees(&draw(InputWeights::Block, 2, 0).transpose()),
        [1; 3]
    );
    // 1, 4, 1, 5, 9, 2.
    assert_eq!(
        draw(InputWeights::Minimal, 2, 5).as_slice(),
        [-2.0, 2.0, -2.0, -2.0, -2.0, 2.0]
    );
}

#[test]
fn plasticity_follows_its_rule_and_gives_the_wanted_spread() {
    let one = Series::from(vec![0.5]);
    let two = |value| std::sync::Arc::new(Weights::dense(1, 1, vec![value]).unwrap());
    let weights = resdag::EsnWeights {
        recurrent: two(0.0),
        feedback: two(2.0),
        driver: None,
        bias: vec![0.0],
    };
    let adapted = Esn::from_weights(weights)
        .scaler(ScalerKind::None)
        .plasticity(1)
        .reservoir(&one)
        .unwrap();
    let y = 1f64.tanh();
    let shift = -1e-3 * y / 0.01 * (0.02 + 1.0 - y * y);
    assert_close(
        adapted.states(&one).unwrap().values(),
        &[(1.0 + 1e-3 + 2.0 * shift).tanh()],
        1e-7,
        "one step",
    );

    let data = noise(3_000, 1, 0);
    let states = states(
        "units = 30; plasticity = 3; plasticity_deviation = 0.2; plasticity_mean = 0.1; plasticity_rate = 5e-4",
        &data,
    )
    .unwrap();
    let means = states.view().column_mean();
    let variances = states.view().column_variance();
    assert!(
        (means.mean() - 0.1).abs() < 0.02 && (variances.map(f64::sqrt).mean() - 0.2).abs() < 0.03,
        "{means} {variances}"
    );
}

#[test]
fn a_legendre_cell_holds_its_window() {
    // A delay of the whole window is the sum of the coefficients.
    let wave = Series::from(Vec::from_iter(
        (0..300).map(|t| (0.05 * f64::from(t)).sin()),
    ));
    let states = states(
        "cell = 'legendre'; theta = 40; order = 10; scaler = 'none'",
        &wave,
    )
    .unwrap();
    let delayed = Vec::from_iter(states.rows().skip(200).map(|row| row.iter().sum()));
    assert_close(
        &delayed,
        &Vec::from_iter((200..300).map(|t| (0.05 * (f64::from(t) - 39.5)).sin())),
        2e-3,
        "delay",
    );
}
