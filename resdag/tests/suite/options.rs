use resdag::core::cell::EsnSpec;
use resdag::prelude::*;
use resdag::{OptionInfo, ValueKind};

use crate::support::*;

/// Small models, among which every option has one that takes it.
const MODELS: [&str; 28] = [
    "ridge = 1",
    "units = 8",
    "units = 8; drivers = ['y']",
    "units = 8; ensemble = 3",
    "units = 8; layers = 2; plasticity = 1; input_weights = 'sparse'; readout_input = 'power'; exponent = 2",
    "units = 8; equations = ['y', 'z', 'x']",
    "units = 8; learning = 'rls'",
    "units = 8; learning = 'lms'",
    "units = 8; topology = 'cycle-jumps'",
    "units = 8; topology = 'watts-strogatz'; links = 2",
    "units = 8; topology = 'delay-line-feedback'",
    "units = 8; topology = 'block-diagonal'",
    "units = 8; cell = 'resesn'",
    "units = 8; cell = 'cornn'",
    "units = 8; cell = 'gated'",
    "units = 8; cell = 'lif'; tau_mem = 2; threshold = 0.1",
    "units = 8; patch = [1]",
    "units = 8; label_column = 1",
    "units = 8; label_column = 1; pooling = 'shares'; dilations = [2]; filters = 3",
    "cell = 'legendre'; order = 4",
    "cell = 'ngrc'; degree = 3; no_intercept = true",
    "cell = 'ngrc'; delays = 1; degree = 1; columns = ['z']; scaler = 'none'; learn = 'increment'; ridge = 1e6; no_intercept = false",
    "baseline = 'last-season'",
    "direct = true",
    "columns = ['x']",
    "nodes = [{ name = 'a', kind = 'pad', inputs = ['x'], OPTION }, { name = 'b', kind = 'readout', inputs = ['a'], no_intercept = true }]",
    "nodes = [{ name = 'a', kind = 'partial-square', inputs = ['feedback'], OPTION }, { name = 'b', kind = 'readout', inputs = ['a'] }]",
    "units = 8; spectral_radius = 3; ridge = 1e-9",
];

/// Two values of an option as TOML, or none if it cannot be typed.
fn two_values(option: &OptionInfo) -> Option<[String; 2]> {
    let values = match (option.kind, option.name) {
        (_, "driver_lead") => ["0", "1"],
        (_, "grid") => return None,
        (_, "column_scaling") => ["[1, 2, 3]", "[3, 2, 1]"],
        (_, "exponent") => ["2", "3"],
        (ValueKind::Word(words), _) => {
            return Some([0, 1].map(|index| format!("'{}'", words[index])));
        }
        (ValueKind::Switch | ValueKind::Boolean, _) => ["true", "false"],
        (ValueKind::Count, _) => ["2", "3"],
        (ValueKind::Counts, _) => ["[1]", "[3]"],
        (ValueKind::Number | ValueKind::Numbers | ValueKind::NumberOrAuto, _) => ["0.25", "0.7"],
        (ValueKind::Formulas, _) => ["['y', 'z', 'x']", "['x * y', 'z', 'x']"],
        (ValueKind::Columns, _) => ["['x']", "['z']"],
        _ => return None,
    };
    Some(values.map(String::from))
}

/// All that a user can see a model do, as text.
fn behaviour(config: &Config, data: &Series) -> resdag::Result<String> {
    let model = match config.label_column {
        None => config.fit(data)?,
        Some(_) => config.fit_classes_on(
            &[data.slice(..30), data.slice(30..)],
            &["early", "late"],
            &engine(),
        )?,
    };
    let history = data.slice(..4);
    let can_update = model.update(std::slice::from_ref(data)).is_ok();
    let horizon = model
        .report()
        .validation
        .as_ref()
        .map(|validation| validation.horizon);
    Ok(format!(
        "{:?} {:?} {can_update} {horizon:?}",
        model.predict(data),
        model.forecast(&history, 200)
    ))
}

#[test]
fn every_option_in_the_table_changes_what_some_model_does() {
    let data = lorenz(80);
    let with = |model: &str, setting: String| {
        let parsed = |text: &str| toml::from_str::<Config>(&text.replace(';', "\n")).unwrap();
        if model.contains("OPTION") {
            return parsed(&model.replace("OPTION", &setting));
        }
        let mut config = parsed(&setting).or(parsed(model));
        config.cell = config
            .cell
            .or(config.is_automatic().then_some(CellKind::Esn));
        config
    };
    let mut untried = Vec::new();
    let mut idle = Vec::new();
    // resdag-table tests the options that it reads tables by.
    let options = Config::options().iter();
    for option in options.filter(|option| option.group != resdag::OptionGroup::Reading) {
        let Some(values) = two_values(option) else {
            untried.push(option.name);
            continue;
        };
        let is_changed = |model: &&str| {
            let behaviours = values
                .each_ref()
                .map(|value| behaviour(&with(model, format!("{} = {value}", option.name)), &data));
            matches!(behaviours, [Ok(first), Ok(second)] if first != second)
        };
        if !MODELS.iter().any(is_changed) {
            idle.push(option.name);
        }
    }
    assert!(idle.is_empty(), "{idle:?} change nothing");
    // Each of these has tests of its own.
    assert_eq!(
        untried,
        [
            "physical_model",
            "batch_model",
            "nodes",
            "supplied",
            "readout_arrays",
            "class_weight",
            "weight_column",
            "scaler_arrays",
            "members",
            "weights",
            "partial_weights",
            "custom_topology",
            "grid"
        ]
    );
}

#[test]
fn a_refusal_says_what_the_option_is_for() {
    let refusal = |toml| fit(toml, &lorenz(50), &engine());
    assert_refused(
        refusal("cell = 'ngrc'; leak_rate = 0.5"),
        &["leak_rate does not apply to an NG-RC", "for the cell esn"],
    );
    assert_refused(
        refusal("learning = 'lms'; ridge = 1"),
        &["that learns by lms", "ridge regression"],
    );
    assert_refused(
        refusal("targets = [1]; bounded = true"),
        &["with targets", "forecasts"],
    );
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
        ("units = 9; members = [{ units = 5 }]", "members all set it"),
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
    let data = lorenz(100);
    let (weights, _) = EsnSpec::new(12).draw(3, 0, 0, 0, &engine()).unwrap();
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
