use resdag::core::cell::EsnSpec;
use resdag::prelude::*;

use crate::support::*;

/// Each changes one option of the base that it follows.
const CHANGES: [(&str, &[&str]); 5] = [
    (
        "units = 30; ridge = 1e-3",
        &[
            "units = 31",
            "ridge = 1e-2",
            "ridge = 'auto'",
            "seed = 1",
            "washout = 7",
            "scaler = 'minmax'",
            "scaler = 'none'",
            "learn = 'increment'",
            "precision = 'f32'",
            "spectral_radius = 0.5",
            "leak_rate = 0.5",
            "leak_rate = 0",
            "input_scaling = 0.5",
            "bias_scaling = 0",
            "activation = 'relu'",
            "activation = 'sigmoid'",
            "activation = 'identity'",
            "topology = 'erdos-renyi'",
            "topology = 'diagonals'",
            "topology = 'ring'",
            "topology = 'delay-line'",
            "topology = 'zero'",
            "density = 0.5",
            "readout_input = 'state'",
            "readout_input = 'ott'",
            "training_noise = 0.1",
            "no_intercept = true",
            "ensemble = 2",
            "columns = ['x']",
            "drivers = ['z']",
            "targets = ['z']",
        ],
    ),
    (
        "cell = 'ngrc'; ridge = 1e-3; degree = 3",
        &[
            "delays = 3",
            "stride = 2",
            "degree = 2",
            "cumulative = true",
            "no_linear = true",
            "precision = 'f32'",
        ],
    ),
    ("units = 30; topology = 'diagonals'", &["density = 0.1"]),
    (
        "units = 30; topology = 'delay-line'",
        &["link_weight = 0.9"],
    ),
    ("units = 30; drivers = ['z']", &["driver_lead = 1"]),
];

#[test]
fn every_option_changes_the_output() {
    let data = lorenz(300);
    let config = |toml: &str| Config::from_toml(&toml.replace(';', "\n")).unwrap();
    let output = |config: Config| {
        config
            .fit(&data)
            .unwrap()
            .predict(&data)
            .unwrap()
            .slice(..299)
            .into_values()
    };
    for (base, changes) in CHANGES {
        let mut seen = vec![output(config(base))];
        for change in changes {
            let changed = output(
                Config {
                    cell: None,
                    ..config(change)
                }
                .or(config(base)),
            );
            assert!(!seen.contains(&changed), "{change}");
            seen.push(changed);
        }
    }
}

#[test]
fn values_out_of_range_and_options_that_cannot_apply_are_named() {
    for (toml, field) in [
        ("leak_rate = 1.1", "leak_rate is 1.1"),
        ("leak_rate = nan", "leak_rate is NaN"),
        ("leak_rate = -0.1", "leak_rate"),
        ("leak_rate = [0.1, 0.2]", "500 units"),
        ("leak_rate = []", "leak_rate"),
        ("leak_rate = 'fast'", "leak_rate"),
        ("leek_rate = 0.5", "leek_rate"),
        ("units = 0", "units"),
        ("units = -1", "units"),
        ("spectral_radius = -1", "spectral_radius"),
        ("spectral_radius = inf", "spectral_radius"),
        ("input_scaling = nan", "input_scaling"),
        ("bias_scaling = -1", "bias_scaling"),
        ("density = 0", "density"),
        ("density = 1.5", "density"),
        ("ridge = -1", "ridge"),
        ("ridge = 'best'", "ridge"),
        ("horizon = 0", "horizon"),
        ("activation = 'tan'", "tanh"),
        ("cell = 'ngrc'; delays = 0", "delays"),
        ("cell = 'ngrc'; stride = 0", "stride"),
        ("cell = 'ngrc'; degree = 0", "degree"),
        ("drivers = [1]; driver_lead = 2", "driver_lead"),
        ("delays = 3", "delays does not apply"),
        ("cell = 'ngrc'; units = 9", "units does not apply"),
        ("cell = 'ngrc'; density = 0.1", "density does not apply"),
        ("topology = 'ring'; density = 0.1", "density does not apply"),
        ("link_weight = 0.5", "link_weight does not apply"),
        ("driver_lead = 1", "driver_lead does not apply"),
        ("targets = [1]; learn = 'increment'", "learn does not apply"),
    ] {
        assert_refused(fit(toml, &lorenz(50), &engine()), &[field]);
    }
    assert_refused(
        Esn::new(5).ridge(1.0).reservoir(&lorenz(50)),
        &["ridge does not apply"],
    );
}

#[test]
fn supplied_weights_are_used_as_given_unless_a_radius_is_set() {
    let (data, (weights, _)) = (
        lorenz(100),
        EsnSpec::new(12).draw(3, 0, 0, 0, &engine()).unwrap(),
    );
    let radius = |esn: Esn| {
        esn.reservoir(&data)
            .unwrap()
            .spectral_radius()
            .unwrap()
            .unwrap()
    };
    let esn = Esn::from_weights(weights.clone());
    assert_eq!(
        radius(esn.clone()),
        resdag::core::spectral::radius(&weights.recurrent, &engine()).unwrap()
    );
    assert_close(
        &[radius(esn.clone().spectral_radius(0.5))],
        &[0.5],
        1e-10,
        "rescaled",
    );
    assert_refused(
        esn.clone().input_scaling(2.0).fit(&data),
        &["input_scaling does not apply"],
    );
    assert_refused(
        esn.clone().columns([1, 2]).fit(&data),
        &["weight_feedback", "2", "3"],
    );
    assert_refused(esn.drivers([4]).fit(&noise(50, 4, 0)), &["weight_input"]);
}

#[test]
fn a_models_config_fits_the_same_model_again() {
    let data = lorenz(200);
    for toml in [
        "units = 25; topology = 'diagonals'; drivers = [3]",
        "cell = 'ngrc'; no_constant = true; ridge = 0",
    ] {
        let model = fit(toml, &data, &engine()).unwrap();
        let again = fit(&model.config().to_toml().unwrap(), &data, &engine()).unwrap();
        assert_eq!(again.to_bytes().unwrap(), model.to_bytes().unwrap());
    }
}
